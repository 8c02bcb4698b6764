// SPDX-License-Identifier: GPL-2.0
/* crash.oom */
#include "diagnose/pin/sites.h"
#include "diagnose/rules.h"

/* A part of the memory is worth naming if the part exceeds this share of the whole. */
#define NOTABLE(whole) ((whole) / 10)

static uint64_t less(uint64_t a, uint64_t b)
{
	return a - min64(a, b);
}

/* Page faults have other causes too, so cap the copies at the memory that nothing else explains. */
static uint64_t copied_by_workers(const struct shortage *shortage, uint64_t whole)
{
	uint64_t own = less(shortage->anonymous, shortage->inherited);

	return min64(shortage->copied, less(whole, own + shortage->kernel.value));
}

/* Returns the least memory that is charged to the cgroup and resident in none of its processes. */
static uint64_t unmapped(const struct shortage *shortage)
{
	/* The workers share what they inherited, and their parent may have gone. */
	uint64_t anonymous = less(shortage->anonymous, shortage->inherited) + shortage->copied +
			     shortage->inherited / max64(shortage->workers, 1);

	return !shortage->complete ? 0 :
	       less(shortage->charged.value, min64(anonymous, shortage->anonymous) +
		    shortage->shmem + shortage->files + shortage->kernel.value);
}

static void say_copies(json_t *finding, const struct shortage *shortage, uint64_t copied)
{
	finding_sign_text(finding, "copies");
	finding_note(finding, "forked_workers", json_count(shortage->workers));
	finding_note(finding, "copied_from_parent", json_count(copied));
	finding_say(finding,
		    "About %s went to copy-on-write: %s wrote to the %s that %s forked with, and "
		    "so got a copy of each page. That is inferred from the page faults. In Python, "
		    "merely reading an object writes to its reference count.",
		    words_size(copied), words_count(shortage->workers, "worker"),
		    words_size(shortage->inherited / max64(shortage->workers, 1)),
		    shortage->workers == 1 ? "it was" : "each was");
	finding_fix(finding, NEEDS_NOBODY,
		    "Keep what the workers share in memory that they only read (in Python, an array "
		    "or tensor in place of a list or dict of objects), or start fewer. Otherwise,");
}

static void say_contents(json_t *finding, const struct event *event, uint64_t pinned)
{
	const struct shortage *shortage = event->shortage;
	uint64_t whole = shortage->charged.value ?: event->memory_limit.value;
	uint64_t copied = copied_by_workers(shortage, whole), hidden = unmapped(shortage);
	const char *largest = finding_holders(finding, "largest_processes", &shortage->largest);

	finding_note(finding, "memory.current", json_maybe(shortage->charged));
	finding_note(finding, "kernel_memory", json_maybe(shortage->kernel));
	finding_note(finding, "processes", json_count(shortage->processes));
	finding_note(finding, "RssAnon", json_count(shortage->anonymous));
	finding_note(finding, "RssShmem", json_count(shortage->shmem));
	finding_say(finding,
		    "%s had %s%s process%s, with %s of private and %s of shared memory resident; a "
		    "page that several have counts in each.%s",
		    shortage->charged.known ? "The cgroup" : "Its user",
		    shortage->complete ? "" : "at least ", words_number(shortage->processes),
		    shortage->processes == 1 ? "" : "es", words_size(shortage->anonymous),
		    words_size(shortage->shmem),
		    largest && shortage->processes > 1 ? scratch(" The largest: %s.", largest) : "");
	if (shortage->kernel.value > NOTABLE(whole))
		finding_say(finding, "The kernel held %s for it, such as page tables and pipes.",
			    words_size(shortage->kernel.value));
	if (copied > NOTABLE(whole))
		say_copies(finding, shortage, copied);
	/* Pins that outlive their mapping are reported separately. */
	if (less(hidden, pinned) <= NOTABLE(whole))
		return;
	finding_note(finding, "in_no_process", json_count(hidden));
	finding_say(finding, "At least %s was in no process's memory. What cannot be reclaimed there "
			     "is mostly files in /dev/shm or another tmpfs.", words_size(hidden));
	if (copied <= NOTABLE(whole))
		finding_fix(finding, NEEDS_NOBODY, "Remove the job's files from /dev/shm and any "
			    "other tmpfs once they are done with, or keep them on disk. Otherwise,");
}

/* The kill has an event of its own, with the last stacks. */
static const struct site *last_site(const struct inquiry *inquiry)
{
	array_for_each(kill, inquiry->history)
		if (kill->kind == VMPIN_EVENT_KIND_KILL && kill->threads.count && actor_same(&kill->actor, inquiry->actor))
			return threads_main(&kill->threads, kill->actor.pid)->site;
	return NULL;
}

static void explain_oom(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const struct usage *usage = &event->usage;
	uint64_t pinned = max64(usage->vm_pin.value, usage->pin_bytes.value);
	json_t *finding = finding_add(inquiry, CAUSE_CRASH_OOM, SEVERITY_ERROR);
	bool in_cgroup = event->flags & VMPIN_EVENT_IN_CGROUP;
	const char *holders = finding_holders(finding, "other_holders", &event->holders);
	const char *limit = words_size_limit(event->memory_limit), *largest;

	finding_what(finding, "killed%s when %s ran out of memory", words_in(last_site(inquiry)),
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
	largest = sites_say_largest(inquiry, finding);
	if (holders)
		finding_say(finding, "The same user's processes with the most pinned: %s.",
			    holders);
	if (event->shortage)
		say_contents(finding, event, pinned);

	if (pinned > usage->rss.value)
		finding_fix(finding, NEEDS_NOBODY,
			    "Deregister buffers before freeing them%s. Otherwise,",
			    largest ? scratch(": most is held by %s", largest) : "");
	finding_fix(finding, NEEDS_NOBODY, "%s", in_cgroup ?
		    "Ask for more memory (--mem under Slurm), or use less." :
		    "Use less memory on this node, with fewer ranks on it or a smaller problem.");
}

const struct rule rule_oom = { .kind = VMPIN_EVENT_KIND_OOM, .explain = explain_oom };
