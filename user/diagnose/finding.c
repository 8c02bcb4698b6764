// SPDX-License-Identifier: GPL-2.0
#include "diagnose/finding.h"

#include <ctype.h>
#include <string.h>

#include "diagnose/evidence.h"

static void add_event(json_t *finding, const struct event *event)
{
	json_put(finding, "time", json_time(event->first_time));
	json_put(finding, "count", json_count(event_occurrences(event)));
	if (event_occurrences(event) > 1)
		json_put(finding, "last_time", json_time(event->last_time));
	if (event->address.known)
		finding_set_address(finding, event->address.value);
	if (event->call)
		finding_note(finding, "call", json_text(words_call(event)));
	if (event->error)
		finding_note(finding, "errno", json_text(words_errno(event->error)));
	if (event->target_pid)
		finding_note(finding, "target", evidence_process(event->target_pid, event->target));
	if (event->site && event->kind != VMPIN_EVENT_KIND_CRASH) {
		finding_note(finding, "stack", evidence_stack(event->site));
		finding_sign(finding, event->site);
	}
}

json_t *finding_new(json_t *findings, enum cause cause, enum severity severity, bool predicted)
{
	json_t *finding = json_pack("{ss,ss,ss,ss,ss,si,s[],s{}}",
				    "cause", cause_name(cause),
				    "severity", severity_name(severity),
				    "summary", cause_summary(cause, predicted),
				    "fix", "",
				    "signature", cause_name(cause),
				    "count", 1,
				    "explanation",
				    "evidence");

	json_array_append_new(findings, finding);
	return finding;
}

enum severity finding_severity(const json_t *finding)
{
	return severity_from_name(json_get_text(finding, "severity"));
}

bool finding_is_alarm(const json_t *finding)
{
	return finding_severity(finding) != SEVERITY_INFO;
}

bool finding_has_cause(const json_t *finding, enum cause cause)
{
	return same_text(json_get_text(finding, "cause"), cause_name(cause));
}

json_t *finding_add(const struct inquiry *inquiry, enum cause cause, enum severity severity)
{
	const struct actor *actor = inquiry->actor;
	json_t *finding = finding_new(inquiry->findings, cause, severity, !inquiry->event);
	struct sighting who = sighting_of(actor, inquiry->node->host);

	sighting_put_json(finding, job_id_of(actor), &who, actor->comm);
	if (actor->forked && actor->ppid)
		json_put(finding, "forked_from", json_count(actor->ppid));
	if (inquiry->event)
		add_event(finding, inquiry->event);
	return finding;
}

void finding_what(json_t *finding, const char *format, ...)
{
	json_put(finding, "what", json_text(scratch_arguments(format)));
}

void finding_say(json_t *finding, const char *format, ...)
{
	json_array_append_new(json_object_get(finding, "explanation"),
			      json_text(scratch_arguments(format)));
}

void finding_fix(json_t *finding, enum needs needs, const char *format, ...)
{
	const char *before = json_get_text(finding, "fix"), *text = scratch_arguments(format);

	if (!*before)
		json_put(finding, "needs_administrator",
			 json_boolean(needs == NEEDS_ADMINISTRATOR));
	if (!*before)
		json_put(finding, "fix", json_text(text));
	else if (before[strlen(before) - 1] == ',' && (islower(text[1]) || text[1] == ' '))
		json_put(finding, "fix",
			 json_text(scratch("%s %c%s", before, tolower(*text), text + 1)));
	else
		json_put(finding, "fix", json_text(scratch("%s %s", before, text)));
}

void finding_note(json_t *finding, const char *key, json_t *value)
{
	json_put(json_object_get(finding, "evidence"), key, value);
}

void finding_note_now(json_t *finding, const char *key, json_t *value)
{
	json_t *evidence = json_object_get(finding, "evidence");

	if (!json_object_get(evidence, "now"))
		json_put(evidence, "now", json_object());
	json_put(json_object_get(evidence, "now"), key, value);
}

const char *finding_holders(json_t *finding, const char *key, const struct holders *holders)
{
	json_t *entries = json_array();
	const char *names = NULL;

	array_for_each(holder, holders) {
		json_t *entry = evidence_process(holder->actor.pid, &holder->actor);

		json_put(entry, "bytes", json_count(holder->bytes));
		json_array_append_new(entries, entry);
		names = words_append(names, scratch("pid %d (%s, %s)", holder->actor.pid,
						    holder->actor.comm, words_size(holder->bytes)));
	}
	finding_note(finding, key, entries);
	return names;
}

void finding_set_address(json_t *finding, uint64_t address)
{
	json_put(finding, "address", json_address(address));
}

void finding_sign_text(json_t *finding, const char *text)
{
	json_put(finding, "signature",
		 json_text(scratch("%s|%s", json_get_text(finding, "signature"), text)));
}

static const char *site_signature(const struct site *site)
{
	const struct frame *frame = stack_application_frame(site_stack(site));

	/* A raw address differs from rank to rank. */
	return frame && (frame->object || frame->python) ? stack_label(site_stack(site)) : "?";
}

void finding_sign(json_t *finding, const struct site *site)
{
	finding_sign_text(finding, site_signature(site));
	if (site_stack(site)->source && !json_object_get(json_object_get(finding, "evidence"), "source"))
		finding_note(finding, "source", json_text(site_stack(site)->source));
	if (site_stack(site)->python_problem)
		finding_note(finding, "python_problem", json_text(site_stack(site)->python_problem));
}

const char *finding_signature_without_site(const json_t *finding, const struct site *site)
{
	const char *signature = json_get_text(finding, "signature");
	const char *part = scratch("|%s", site_signature(site)), *at = strstr(signature, part);

	return at ? scratch("%.*s%s", (int)(at - signature), signature, at + strlen(part)) : signature;
}

bool is_finding_of_job_rule(const json_t *finding)
{
	return json_get_flag(finding, "of_job") || finding_has_cause(finding, CAUSE_HANG_ODD_RANK);
}
