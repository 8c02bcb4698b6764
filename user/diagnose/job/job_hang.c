// SPDX-License-Identifier: GPL-2.0
#include "diagnose/job/job_hang.h"

#include <inttypes.h>

#include "lib/arena.h"

/* Ranks at one place are listed by peer and tag, unless that would make more groups than this. */
#define MOST_GROUPS 16

struct waiters {
	const struct rank_wait *first;
	struct message_wait message;
	struct ranks ranks;
};

bool rank_stands_in_call(const struct rank_wait *wait)
{
	const struct sighting *rank = wait->sighting;

	return rank->class->mpi_call && !rank->class->stopped_by &&
	       (rank->class->killed || rank->watch.progress >= PROGRESS_STILL);
}

static int64_t or_any(struct maybe number)
{
	return number.known ? (int64_t)number.value : -1;
}

/* @detail is 2 to part the ranks by peer and tag, 1 by tag alone, and 0 by neither. */
static struct groups group_waiters(const struct job_hang *hang, int detail)
{
	struct groups groups = {};

	array_for_each(wait, &hang->waits) {
		struct message_wait message = wait->sighting->watch.message;
		struct waiters *group;
		char key[96];

		message.peer.known &= detail > 1;
		message.tag.known &= detail > 0;
		snprintf(key, sizeof(key), "%p %d %" PRId64 " %" PRId64, wait->place, message.direction,
			 or_any(message.peer), or_any(message.tag));
		group = groups_get(&groups, key, sizeof(*group));
		if (!group->first)
			*group = (struct waiters){ wait, .message = message };
		ranks_add(&group->ranks, wait->sighting->rank);
		if (detail && groups.count > MOST_GROUPS)
			break;
	}
	groups_close(&groups);
	return detail && groups.count > MOST_GROUPS ? group_waiters(hang, detail - 1) : groups;
}

static const char *describe_wait(const struct waiters *group)
{
	const struct thread_class *class = group->first->place->class;
	const struct message_wait *message = &group->message;
	bool one = group->ranks.count == 1;

	if (class->stopped_by)
		return scratch("%s stopped by %s, in %s", one ? "is" : "are", class->stopped_by, class->place);
	if (!class->mpi_call || group->first->call == CALL_FINALIZE)
		return scratch("%s in %s", class->killed ? one ? "was" : "were" : one ? "is" : "are", class->place);
	return scratch("%s%s%s in %s%s", class->killed ? "waited" : one ? "waits" : "wait",
		       !message->peer.known ? "" :
		       scratch(" for rank %" PRIu64 " to %s", message->peer.value,
			       message->direction == MESSAGE_SEND ? "receive" : "send"),
		       message->tag.known ? scratch(" with tag %" PRIu64 ",", message->tag.value) : "",
		       class->place, words_after(&class->starts));
}

static json_t *waiters_json(const struct waiters *group)
{
	const struct thread_class *class = group->first->place->class;

	return json_pack("{so,so,so,so,so,so,so,so,so}", "ranks", ranks_json(&group->ranks),
			 "call", json_text(class->mpi_call), "place", json_text(class->place),
			 "what", json_text(describe_wait(group)),
			 "direction", json_text(!group->message.direction ? NULL :
						group->message.direction == MESSAGE_SEND ? "send" : "receive"),
			 "peer", json_maybe(group->message.peer), "tag", json_maybe(group->message.tag),
			 "nonblocking_calls", starts_json(&class->starts), "stack", class_frames_json(class));
}

/* The suspect's group comes first. */
static json_t *waits_json(const struct job_hang *hang, const struct rank_wait *suspect)
{
	struct groups groups = group_waiters(hang, 2);
	json_t *waits = json_array();

	array_for_each(item, &groups) {
		const struct waiters *group = *item;
		bool has_suspect = suspect && ranks_have(&group->ranks, suspect->sighting->rank.value);

		json_array_insert_new(waits, has_suspect ? 0 : json_array_size(waits), waiters_json(group));
	}
	return waits;
}

json_t *job_hang_finding(const struct job_hang *hang, enum cause cause, enum severity severity,
			 const struct rank_wait *suspect)
{
	json_t *finding = finding_new(hang->findings, cause, severity, severity == SEVERITY_INFO);
	const struct sighting *who = suspect ? suspect->sighting : hang->waits.items->sighting;
	struct ranks ranks = {};
	struct hosts nodes = {};

	array_for_each(wait, &hang->waits) {
		if (suspect ? wait->place == suspect->place && !wait->peer == !suspect->peer &&
			      (!wait->peer || wait == suspect) : rank_stands_in_call(wait)) {
			ranks_add(&ranks, wait->sighting->rank);
			hosts_add(&nodes, wait->sighting->node);
		}
	}
	hosts_sort(&nodes);
	sighting_put_json(finding, hang->job->id, who, who->class->comm);
	if (!suspect) {
		json_put(finding, "rank", json_null());
		json_put(finding, "pid", json_null());
	}
	json_put(finding, "ranks", ranks_json(&ranks));
	json_put(finding, "nodes", hosts_json(&nodes));
	json_put(finding, "of_job", json_true());
	json_put(finding, "notable", json_true());
	if (hang->places.killed)
		json_put(finding, "time", json_time(who->time));
	finding_sign_text(finding, who->class->place);
	if (suspect)
		finding_note(finding, "source", json_text(who->class->source));
	finding_note(finding, "waits", waits_json(hang, suspect));
	return finding;
}

static struct rank_watch weakest_watch(const struct job_hang *hang)
{
	struct rank_watch weakest = { PROGRESS_STUCK, .duration = UINT64_MAX };

	array_for_each(wait, &hang->waits) {
		if (rank_stands_in_call(wait)) {
			weakest.progress = min64(weakest.progress, wait->sighting->watch.progress);
			weakest.duration = min64(weakest.duration, wait->sighting->watch.duration);
		}
	}
	return weakest;
}

bool job_hang_is_proven(const struct job_hang *hang)
{
	return !hang->places.killed && weakest_watch(hang).progress == PROGRESS_STUCK;
}

void job_hang_say_proof(const struct job_hang *hang, json_t *finding)
{
	struct rank_watch weakest = weakest_watch(hang);
	const char *time = weakest.duration ? words_duration(weakest.duration) : "the whole watch";
	struct ranks waiting = {};

	array_for_each(wait, &hang->waits)
		if (rank_stands_in_call(wait))
			ranks_add(&waiting, wait->sighting->rank);
	finding_note(finding, "proven", json_boolean(job_hang_is_proven(hang)));
	if (hang->places.killed) {
		finding_say(finding, "That is one moment, at the kill: a job that communicates much can look "
				     "the same. 'vmpin check' can tell while the job runs.");
		return;
	}
	finding_note(finding, "watched_ns", json_count(weakest.duration));
	if (job_hang_is_proven(hang))
		finding_say(finding, "No call has returned on %s for %s, and no data was seen to move.",
			    waiting.count >= hang->job->size ? "any rank" : ranks_name(&waiting), time);
	else
		finding_say(finding, "Every look for %s found %s in the same call. That is weaker than proof: "
				     "without a hardware breakpoint, a tight loop can look the same.", time,
			    ranks_name(&waiting));
}
