/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the rules write with. A finding is its JSON object from the start, so that one from a
 * saved answer is as good as a new one.
 */
#ifndef VMPIN_DIAGNOSE_FINDING_H
#define VMPIN_DIAGNOSE_FINDING_H

#include "job/job.h"
#include "model/cause.h"
#include "model/event.h"
#include "model/rank.h"
#include "model/words.h"

/* The subject of a rule: an event that happened, or a live process to predict for. */
struct inquiry {
	const struct node *node;
	const struct actor *actor;
	const struct event *event;	/* NULL for a prediction */
	const struct events *history;
	json_t *findings;
	const struct rule *const *rules;	/* by cause */
	const struct rank *ranks;	/* of the history's actors, each at its event's index */
	json_t *failed_call;		/* for a death: the error in that thread just before it */
};

enum needs { NEEDS_NOBODY, NEEDS_ADMINISTRATOR };

/* Appends a finding. For an event it already has the count, call, address and stack. */
json_t *finding_add(const struct inquiry *inquiry, enum cause cause, enum severity severity);

/* Appends a finding about no one process. The caller says whom it is about. */
json_t *finding_new(json_t *findings, enum cause cause, enum severity severity, bool predicted);

enum severity finding_severity(const json_t *finding);
bool finding_is_alarm(const json_t *finding);
bool finding_has_cause(const json_t *finding, enum cause cause);

/* An error if it happened, and a warning if it will. */
static inline enum severity certain(const struct inquiry *inquiry)
{
	return inquiry->event ? SEVERITY_ERROR : SEVERITY_WARNING;
}

/* The line under the summary, after who it was. */
void finding_what(json_t *finding, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds a paragraph. */
void finding_say(json_t *finding, const char *format, ...) PRINTF_LIKE(2, 3);
/*
 * Adds to the fix; after a comma it goes on in the same sentence. @needs is about the first,
 * narrowest step, so only the first call's counts.
 */
void finding_fix(json_t *finding, enum needs needs, const char *format, ...) PRINTF_LIKE(3, 4);
/* Takes over @value. */
void finding_note(json_t *finding, const char *key, json_t *value);
/* A setting that was read when vmpin ran, which for an event is later. */
void finding_note_now(json_t *finding, const char *key, json_t *value);
/* Notes them, and returns "pid 12 (app, 4 MiB), ..." or NULL. */
const char *finding_holders(json_t *finding, const char *key, const struct holders *holders);
void finding_set_address(json_t *finding, uint64_t address);
/* Findings fold when their signatures are equal. This adds a call site, and what it lacks. */
void finding_sign(json_t *finding, const struct site *site);
void finding_sign_text(json_t *finding, const char *text);
const char *finding_signature_without_site(const json_t *finding, const struct site *site);

/* " now" after a setting's value, if it was read after the event. */
static inline const char *if_later(const struct inquiry *inquiry)
{
	return inquiry->event ? " now" : "";
}

#endif
