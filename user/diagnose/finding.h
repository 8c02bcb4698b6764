/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rules write findings with these functions. A finding is a JSON object from the start, so a saved
 * finding works like a new one.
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
	json_t *failed_call;		/* for a death: the thread's last error before dying */
};

enum needs { NEEDS_NOBODY, NEEDS_ADMINISTRATOR };

/* Appends a finding, and fills in the count, call, address and stack of the inquiry's event. */
json_t *finding_add(const struct inquiry *inquiry, enum cause cause, enum severity severity);

/* Appends a finding that names no process. The caller adds whom the finding is about. */
json_t *finding_new(json_t *findings, enum cause cause, enum severity severity, bool predicted);

enum severity finding_severity(const json_t *finding);
bool finding_is_alarm(const json_t *finding);
/* Whether a rule made the finding by comparing the ranks of a job. */
bool is_finding_of_job_rule(const json_t *finding);
bool finding_has_cause(const json_t *finding, enum cause cause);

/* Returns an error for a failure that happened, and a warning for a predicted one. */
static inline enum severity certain(const struct inquiry *inquiry)
{
	return inquiry->event ? SEVERITY_ERROR : SEVERITY_WARNING;
}

/* Sets the text that follows the process's name, on the line under the summary. */
void finding_what(json_t *finding, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds a paragraph. */
void finding_say(json_t *finding, const char *format, ...) PRINTF_LIKE(2, 3);
/*
 * Appends to the fix, and continues the sentence if the fix ends in a comma. Only the first call's
 * @needs counts, because the first step of a fix is the narrowest.
 */
void finding_fix(json_t *finding, enum needs needs, const char *format, ...) PRINTF_LIKE(3, 4);
/* Adds @value to the evidence, and takes over the reference. */
void finding_note(json_t *finding, const char *key, json_t *value);
/* Adds to the evidence a setting as vmpin reads it now, which may be after the event. */
void finding_note_now(json_t *finding, const char *key, json_t *value);
/* Adds the holders to the evidence, and returns "pid 12 (app, 4 MiB), ..." or NULL. */
const char *finding_holders(json_t *finding, const char *key, const struct holders *holders);
void finding_set_address(json_t *finding, uint64_t address);
/*
 * Adds a call site to the signature, and notes why any Python frames are missing. Findings fold
 * when their signatures are equal.
 */
void finding_sign(json_t *finding, const struct site *site);
void finding_sign_text(json_t *finding, const char *text);
const char *finding_signature_without_site(const json_t *finding, const struct site *site);

/* Returns " now", to follow a setting's value, if the setting was read after the event. */
static inline const char *if_later(const struct inquiry *inquiry)
{
	return inquiry->event ? " now" : "";
}

#endif
