// SPDX-License-Identifier: GPL-2.0
/* crash.oom */
#include "diagnose/rules.h"

const char *name_holders(json_t *finding, const struct event *event)
{
	json_t *holders = json_array();
	const char *names = NULL;

	array_for_each(holder, &event->holders) {
		json_t *entry = evidence_process(holder->actor.pid, &holder->actor);

		json_put(entry, "bytes", json_count(holder->bytes));
		json_array_append_new(holders, entry);
		names = words_append(names, scratch("pid %d (%s, %s)", holder->actor.pid,
						    holder->actor.comm, words_size(holder->bytes)));
	}
	finding_note(finding, "other_holders", holders);
	return names;
}

void explain_oom(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const struct usage *usage = &event->usage;
	uint64_t pinned = max64(usage->vm_pin.value, usage->pin_bytes.value);
	json_t *finding = finding_add(inquiry, CAUSE_CRASH_OOM, SEVERITY_ERROR);
	bool in_cgroup = event->flags & VMPIN_EVENT_IN_CGROUP;
	const char *holders = name_holders(finding, event);
	const char *limit = words_size_limit(event->memory_limit);

	finding_what(finding, "killed when %s ran out of memory",
		     in_cgroup ? "its cgroup" : "the node");
	finding_note(finding, "scope", json_text(in_cgroup ? "cgroup" : "node"));
	finding_note(finding, in_cgroup ? "memory.max" : "memory_and_swap",
		     json_maybe(event->memory_limit));
	finding_note(finding, "cgroup", json_text(event->cgroup));
	finding_note(finding, "VmRSS", json_maybe(usage->rss));
	finding_note(finding, "VmPin", json_maybe(usage->vm_pin));
	finding_note(finding, "pinned", usage->vm_pin.known ? json_count(pinned) : json_null());
	finding_note(finding, "pins", json_maybe(usage->pins));

	if (in_cgroup)
		finding_say(finding, "The cgroup %s reached its memory.max of %s.",
			    event->cgroup ?: "", limit);
	else
		finding_say(finding, "The %s of memory and swap %s were used up.", limit,
			    event->flags & VMPIN_EVENT_RESTRICTED ?
			    "that a cpuset or NUMA policy allowed" : "on the node");
	if (pinned)
		finding_say(finding,
			    "The process had %s resident and %s pinned, in %s. Pinned pages cannot "
			    "be reclaimed%s.",
			    words_size_limit(usage->rss), words_size(pinned),
			    words_count(usage->pins.value, "recorded registration"),
			    pinned > usage->rss.value ?
				    "; as that is more than is resident, buffers were freed while "
				    "still registered, or registered more than once" :
				    "");
	else if (usage->rss.known)
		finding_say(finding, "The process had %s resident, and nothing pinned.",
			    words_size(usage->rss.value));
	if (holders)
		finding_say(finding, "The same user's processes with the most pinned: %s.",
			    holders);

	if (pinned > usage->rss.value)
		finding_fix(finding, NEEDS_NOBODY,
			    "Deregister buffers before freeing them: 'vmpin pins --by site' on the "
			    "running job shows the line that leaks. Otherwise,");
	finding_fix(finding, NEEDS_NOBODY, "%s", in_cgroup ?
		    "Ask for more memory (--mem under Slurm), or use less." :
		    "Use less memory on this node, with fewer ranks on it or a smaller problem.");
}
