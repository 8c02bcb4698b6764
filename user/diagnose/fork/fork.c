// SPDX-License-Identifier: GPL-2.0
/* Explains a failed fork by the stage that the module saw. A prediction tries every stage. */
#include <errno.h>
#include <linux/sched.h>
#include <string.h>
#include <sys/syscall.h>

#include "diagnose/aftermath.h"
#include "diagnose/rules.h"
#include "lib/system.h"

#define OVERCOMMIT_GUESS	0
#define OVERCOMMIT_NEVER	2
/* The kernel does not hand out the lowest pids a second time. */
#define RESERVED_PIDS		300
/* Up to this many threads may exit between a refused fork and the module's count of threads. */
#define COUNT_SLACK		8

#define SPAWN "Start the child with posix_spawn (or system or popen), which copies no memory"

struct parent {
	const struct inquiry *inquiry;
	const struct node *node;
	const struct fork_limits *limits;
	const struct totals *totals;
	bool copies_memory;
};

static uint64_t room(struct maybe used, struct maybe limit)
{
	if (!used.known || !is_finite(limit))
		return UNLIMITED;
	return limit.value - min64(used.value, limit.value);
}

static uint64_t nproc_room(const struct parent *parent)
{
	return parent->limits->nproc_exempt ? UNLIMITED :
					      room(parent->limits->user, parent->limits->nproc);
}

static struct maybe node_threads(const struct parent *parent)
{
	return parent->limits->node.known ? parent->limits->node : parent->node->threads;
}

static struct maybe committed(const struct parent *parent)
{
	return parent->inquiry->event ? parent->limits->committed : parent->node->committed;
}

static bool nearly_full(uint64_t count, uint64_t left)
{
	return left <= max64(count / 8, min64(count, COUNT_SLACK));
}

static bool nproc_refuses(const struct parent *parent)
{
	return !nproc_room(parent);
}

static void say_nproc(const struct parent *parent, json_t *finding)
{
	const struct fork_limits *limits = parent->limits;

	finding_note(finding, "RLIMIT_NPROC", json_limit(limits->nproc));
	finding_note(finding, "user_threads", json_maybe(limits->user));
	finding_say(finding,
		    "User %u %s %s on this node, in all their jobs and logins, and RLIMIT_NPROC is "
		    "%s%s.",
		    parent->inquiry->actor->uid, parent->inquiry->event ? "had" : "has",
		    words_count(limits->user.value, "thread"), words_number(limits->nproc.value),
		    limits->nproc_outer ? " for the process that made this user namespace" : "");
	finding_fix(finding, NEEDS_NOBODY,
		    "Raise the limit with bash's 'ulimit -u' before the %s starts, or run fewer "
		    "threads (OMP_NUM_THREADS, OPENBLAS_NUM_THREADS). Above the hard limit an "
		    "administrator must raise nproc in limits.conf, or LimitNPROC= of the daemon "
		    "that starts jobs.", limits->nproc_outer ? "container" : "job");
}

static bool threads_max_refuses(const struct parent *parent)
{
	return !room(node_threads(parent), parent->node->threads_max);
}

static void say_node_limit(const struct parent *parent, json_t *finding, const char *setting,
			   struct maybe limit, uint64_t reserved)
{
	struct maybe threads = node_threads(parent);

	finding_sign_text(finding, setting);
	finding_note(finding, "limit", json_text(setting));
	finding_note(finding, "node_threads", json_maybe(threads));
	finding_note_now(finding, setting, json_maybe(limit));
	finding_say(finding, "The node %s %s, and %s is%s %s.",
		    parent->inquiry->event ? "had" : "has", words_count(threads.value, "thread"),
		    setting, if_later(parent->inquiry),
		    limit.known ? words_number(limit.value) : "unknown");
	if (parent->inquiry->event && limit.known &&
	    !nearly_full(threads.value + reserved, room(known(threads.value + reserved), limit)))
		finding_say(finding, "That leaves room, so it seems to have been raised since.");
	finding_fix(finding, NEEDS_ADMINISTRATOR,
		    "End what holds so many ('ps -eo nlwp,pid,comm --sort -nlwp'), or have an "
		    "administrator raise it with 'sysctl %s=N'.",
		    setting);
}

static void say_threads_max(const struct parent *parent, json_t *finding)
{
	say_node_limit(parent, finding, "kernel.threads-max", parent->node->threads_max, 0);
}

static bool pid_max_refuses(const struct parent *parent)
{
	return room(node_threads(parent), parent->node->pid_max) <= 1;
}

static void say_pid_max(const struct parent *parent, json_t *finding)
{
	say_node_limit(parent, finding, "kernel.pid_max", parent->node->pid_max, RESERVED_PIDS);
	finding_say(finding, "%sPids below %d are not reused, and zombies keep theirs.",
		    parent->inquiry->event ? "No pid was free. " : "", RESERVED_PIDS);
}

static struct maybe cgroup_count(const struct fork_limits *limits, size_t level)
{
	uint32_t count;

	if ((level + 1) * sizeof(count) > limits->cgroup_counts.size)
		return limits->levels.items[level].current;
	memcpy(&count, (const uint32_t *)limits->cgroup_counts.data + level, sizeof(count));
	return known(count);
}

/* Returns the cgroup level that is nearest its pids.max, or levels.count if none has a limit. */
static size_t tightest_level(const struct fork_limits *limits, uint64_t *least_room)
{
	size_t tightest = limits->levels.count;

	*least_room = UNLIMITED;
	for (size_t level = 0; level < limits->levels.count; level++) {
		uint64_t left = room(cgroup_count(limits, level), limits->levels.items[level].max);

		if (left < *least_room) {
			*least_room = left;
			tightest = level;
		}
	}
	return tightest;
}

static bool cgroup_refuses(const struct parent *parent)
{
	uint64_t left;

	tightest_level(parent->limits, &left);
	return !left;
}

static void say_cgroup(const struct parent *parent, json_t *finding)
{
	const struct fork_limits *limits = parent->limits;
	const char *path = limits->cgroup ?: "its cgroup";
	uint64_t left;
	size_t level = tightest_level(limits, &left);

	if (parent->inquiry->event && (parent->inquiry->event->request & CLONE_FLAG_INTO_CGROUP)) {
		finding_say(finding,
			    "The child was to start in another cgroup (CLONE_INTO_CGROUP), and "
			    "pids.max of that one or of one above it refused.");
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "Raise that pids.max, which needs an administrator unless the cgroup "
			    "is yours.");
		return;
	}
	/* A cgroup that is far below its limit now cannot be the one that refused the fork. */
	if (level < limits->levels.count && nearly_full(cgroup_count(limits, level).value, left)) {
		path = limits->levels.items[level].path;
		finding_note(finding, "pids.current", json_maybe(cgroup_count(limits, level)));
		finding_note_now(finding, "pids.max", json_limit(limits->levels.items[level].max));
		finding_say(finding, "The cgroup %s %s %s, and its pids.max is%s %s.", path,
			    parent->inquiry->event ? "had" : "has",
			    words_count(cgroup_count(limits, level).value, "thread"),
			    if_later(parent->inquiry),
			    words_number(limits->levels.items[level].max.value));
	} else {
		struct maybe count = limits->levels.count ? cgroup_count(limits, 0) :
							   (struct maybe){};

		finding_note(finding, "pids.current", json_maybe(count));
		finding_note_now(finding, "pids.max", json_null());
		finding_say(finding,
			    "A cgroup controller refused, which is pids.max of %s or of one above "
			    "it%s. That limit has since been removed or raised, or cannot be seen "
			    "from here.",
			    path,
			    count.known ?
				    scratch(", with %s in it", words_count(count.value, "thread")) :
				    "");
	}
	finding_note(finding, "cgroup", json_text(path));
	finding_fix(finding, NEEDS_ADMINISTRATOR,
		    "Raise pids.max of %s, which needs an administrator unless the cgroup is yours "
		    "(TasksMax= under systemd, --pids-limit for a container), or run fewer "
		    "threads.", path);
}

static bool overcommit_refuses(const struct parent *parent)
{
	const struct mappings *largest = &parent->totals->largest;
	const struct node *node = parent->node;

	if (!parent->copies_memory || !node->overcommit_memory.known ||
	    !parent->totals->charge.known)
		return false;
	if (node->overcommit_memory.value == OVERCOMMIT_NEVER)
		return parent->totals->charge.value > room(committed(parent), node->commit_limit);
	return node->overcommit_memory.value == OVERCOMMIT_GUESS && largest->count &&
	       node->memory.known &&
	       largest->items->end - largest->items->start > node->memory.value + node->swap.value;
}

static void say_overcommit(const struct parent *parent, json_t *finding)
{
	const struct inquiry *inquiry = parent->inquiry;
	const struct totals *totals = parent->totals;
	const struct node *node = parent->node;
	struct maybe before = committed(parent);
	json_t *largest = json_array();
	const char *list = NULL;

	array_for_each(mapping, &totals->largest) {
		json_array_append_new(largest, evidence_mapping(mapping));
		list = words_append(list,
				    scratch("%s of %s", words_size(mapping->end - mapping->start),
					    mapping_label(mapping)));
	}
	finding_note(finding, "charge", json_maybe(totals->charge));
	finding_note(finding, "Committed_AS", json_maybe(before));
	finding_note(finding, "largest_mappings", largest);
	finding_note_now(finding, "CommitLimit", json_maybe(node->commit_limit));
	finding_note_now(finding, "vm.overcommit_memory", json_maybe(node->overcommit_memory));
	finding_note_now(finding, "vm.overcommit_ratio", json_maybe(node->overcommit_ratio));
	finding_note_now(finding, "vm.overcommit_kbytes", json_maybe(node->overcommit_kbytes));

	finding_say(finding,
		    "A child is charged for all of its parent's private writable memory, used or "
		    "not: %s%s.",
		    words_size_limit(totals->charge), list ? scratch(", above all %s", list) : "");
	if (node->overcommit_memory.value == OVERCOMMIT_NEVER)
		finding_say(finding,
			    "vm.overcommit_memory is%s 2 (strict), with a CommitLimit of %s, of "
			    "which %s %s committed already.",
			    if_later(inquiry), words_size_limit(node->commit_limit),
			    words_size_limit(before), inquiry->event ? "was" : "is");
	else if (overcommit_refuses(parent))
		finding_say(finding,
			    "vm.overcommit_memory is%s 0, which refuses any one mapping larger "
			    "than memory and swap together (%s).",
			    if_later(inquiry), words_size(node->memory.value + node->swap.value));
	else
		finding_say(finding,
			    "The cause is inferred: the fork failed while it copied the mappings, "
			    "and the kernel was not out of memory. %s was committed then; "
			    "vm.overcommit_memory is now %s, so the settings seem to have changed.",
			    words_size_limit(before), words_number(node->overcommit_memory.value));
	if (node->overcommit_memory.value == OVERCOMMIT_NEVER && !overcommit_refuses(parent))
		finding_say(finding, "The kernel also holds back vm.admin_reserve_kbytes and "
				     "vm.user_reserve_kbytes. If those do not make up the "
				     "difference, the limit has been raised since.");
	finding_fix(finding, NEEDS_NOBODY,
		    SPAWN ", or mark large buffers that it does not need MADV_DONTFORK. Failing "
			  "that, an administrator can add swap or relax vm.overcommit_memory.");
}

static uint64_t huge_pages_needed(const struct totals *totals)
{
	return totals->huge_page_size.value ?
		       totals->huge_pinned.value / totals->huge_page_size.value :
		       0;
}

static uint64_t huge_pages_spare(const struct huge_pool *pool)
{
	return pool->free - min64(pool->reserved, pool->free) + pool->overcommit -
	       min64(pool->surplus, pool->overcommit);
}

static bool hugetlb_refuses(const struct parent *parent)
{
	const struct huge_pool *pool = node_huge_pool(parent->node,
						      parent->totals->huge_page_size.value);

	return parent->copies_memory && parent->node->copies_pins.value && pool &&
	       huge_pages_needed(parent->totals) > huge_pages_spare(pool);
}

static void say_hugetlb(const struct parent *parent, json_t *finding)
{
	const struct totals *totals = parent->totals;
	const struct huge_pool *pool = node_huge_pool(parent->node, totals->huge_page_size.value);
	uint64_t needed = huge_pages_needed(totals);

	finding_note(finding, "pinned_huge_pages", needed ? json_count(needed) : json_null());
	finding_note(finding, "huge_page_size", json_maybe(totals->huge_page_size));
	finding_say(finding,
		    "A fork copies pinned private huge pages at once, so that the parent keeps "
		    "those that the device uses.%s",
		    needed ? scratch(" That takes %s of %s.", words_count(needed, "page"),
				     words_size(totals->huge_page_size.value)) :
			     "");
	if (pool) {
		finding_note_now(finding, "HugePages_Free", json_count(pool->free));
		finding_note_now(finding, "HugePages_Rsvd", json_count(pool->reserved));
		finding_note_now(finding, "HugePages_Total", json_count(pool->total));
		finding_say(finding, "The pool%s has %s to spare, of %s%s.",
			    if_later(parent->inquiry), words_number(huge_pages_spare(pool)),
			    words_number(pool->total),
			    parent->inquiry->event ?
				    "; if the process has ended, its own are among them" :
				    "");
	}
	finding_fix(finding, NEEDS_NOBODY,
		    SPAWN ", or map the buffer MAP_SHARED or mark it MADV_DONTFORK. Failing that, "
			  "an administrator can raise vm.nr_hugepages.");
}

/* The steps are in the order in which copy_process() checks them. */
static const struct step {
	enum cause cause;
	const char *name;
	bool (*refuses)(const struct parent *parent);
	void (*say)(const struct parent *parent, json_t *finding);
} steps[] = {
	{ CAUSE_FORK_NPROC, "RLIMIT_NPROC", nproc_refuses, say_nproc },
	{ CAUSE_FORK_THREAD_LIMIT, "kernel.threads-max", threads_max_refuses, say_threads_max },
	{ CAUSE_FORK_OVERCOMMIT, "the commit limit", overcommit_refuses, say_overcommit },
	{ CAUSE_FORK_PINNED_HUGETLB, "the huge page pool", hugetlb_refuses, say_hugetlb },
	{ CAUSE_FORK_THREAD_LIMIT, "kernel.pid_max", pid_max_refuses, say_pid_max },
	{ CAUSE_FORK_CGROUP_PIDS, "pids.max", cgroup_refuses, say_cgroup },
};

enum {
	STEP_NPROC, STEP_THREADS_MAX, STEP_OVERCOMMIT, STEP_HUGETLB, STEP_PID_MAX, STEP_CGROUP,
	STEP_NONE
};

static size_t first_refusing(const struct parent *parent, size_t from)
{
	while (from < STEP_NONE && !steps[from].refuses(parent))
		from++;
	return from;
}

static json_t *report(const struct parent *parent, size_t step)
{
	json_t *finding = finding_add(parent->inquiry, steps[step].cause,
				      certain(parent->inquiry));
	size_t next = first_refusing(parent, step + 1);

	steps[step].say(parent, finding);
	if (next != STEP_NONE) {
		finding_note(finding, "next", json_text(cause_name(steps[next].cause)));
		finding_say(finding, "Once that is fixed, %s would refuse next [%s].",
			    steps[next].name, cause_name(steps[next].cause));
	}
	return finding;
}

static size_t step_that_failed(const struct parent *parent, const struct event *event)
{
	bool limit = event->error == EAGAIN, memory = event->error == ENOMEM;
	size_t step;

	switch (event->fork_stage) {
	case VMPIN_STAGE_LIMITS:
		if (!limit)
			return STEP_NONE;
		/* The counts lag behind the failure, so the nearer limit is blamed. */
		if (nearly_full(parent->limits->user.value, nproc_room(parent)) &&
		    nproc_room(parent) <= room(node_threads(parent), parent->node->threads_max))
			return STEP_NPROC;
		return STEP_THREADS_MAX;
	case VMPIN_STAGE_MEMORY:
		return memory ? STEP_OVERCOMMIT : STEP_NONE;
	case VMPIN_STAGE_HUGETLB:
		return STEP_HUGETLB;
	case VMPIN_STAGE_PID:
		return limit ? STEP_PID_MAX : STEP_NONE;
	case VMPIN_STAGE_CGROUP:
		return limit ? STEP_CGROUP : STEP_NONE;
	case VMPIN_STAGE_UNKNOWN:
		step = first_refusing(parent, 0);
		return (step == STEP_OVERCOMMIT || step == STEP_HUGETLB ? memory : limit) ?
			       step :
			       STEP_NONE;
	default:
		return STEP_NONE;
	}
}

static json_t *report_deadline(const struct inquiry *inquiry)
{
	json_t *finding = finding_add(inquiry, CAUSE_FORK_UNKNOWN, certain(inquiry));

	finding_say(finding,
		    "The thread runs under SCHED_DEADLINE, which may not fork. No limit is "
		    "involved.");
	finding_fix(finding, NEEDS_NOBODY, "Set SCHED_FLAG_RESET_ON_FORK ('chrt -R').");
	return finding;
}

static json_t *report_seccomp(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const char *call = event->syscall ? words_syscall(event->syscall) : "the call";
	bool recovered = event->flags & VMPIN_EVENT_RECOVERED;
	/* Sandboxes try to create namespaces only to learn whether that is allowed. */
	bool probing = event->request && !aftermath_gave_up(inquiry);
	json_t *finding = finding_add(inquiry, CAUSE_FORK_SECCOMP,
				      recovered || probing ? SEVERITY_INFO : SEVERITY_ERROR);

	finding_note(finding, "syscall", event->syscall ? json_text(call) : json_null());
	finding_say(finding, "A seccomp filter answered %s with %s before the kernel looked at it, "
			     "so no limit is involved.%s", call, words_errno(event->error),
		    recovered ? " The thread then succeeded in another way." :
		    event->request ? " It asked for new namespaces or another cgroup." : "");
	if (event->syscall == CALL_CLONE3 && !event->request) {
		finding_say(finding, "The C library uses clone3 from version 2.34 on, and falls back "
				     "to clone only if the answer is ENOSYS. Old container runtimes "
				     "refuse every call that they do not know.");
		finding_fix(finding, NEEDS_NOBODY,
			    "Have the seccomp profile of the container or service allow clone3, or "
			    "answer it with ENOSYS, as newer container runtimes do.");
	} else {
		finding_fix(finding, NEEDS_NOBODY,
			    "Allow %s in the container's or service's seccomp profile.", call);
	}
	return finding;
}

static json_t *report_unknown(const struct parent *parent, const struct event *event)
{
	/* Sandboxes try namespaces and new flags to learn what the kernel allows. */
	bool probing = event->error != EAGAIN && event->error != ENOMEM;
	json_t *finding, *ruled_out;
	const char *list = NULL;

	if (event->error == EAGAIN && parent->limits->deadline)
		return report_deadline(parent->inquiry);
	ruled_out = json_array();
	finding = finding_add(parent->inquiry, CAUSE_FORK_UNKNOWN,
			      probing ? SEVERITY_INFO : SEVERITY_ERROR);
	if (event->fork_stage == VMPIN_STAGE_OUT_OF_MEMORY) {
		finding_say(finding, "The kernel, or the job's memory cgroup, had no memory left "
				     "for the child's tables.");
		finding_fix(finding, NEEDS_NOBODY, SPAWN ", or ask for more memory.");
	} else if (event->fork_stage == VMPIN_STAGE_PID && event->error == ENOMEM) {
		finding_say(finding, "It failed when it took a pid, as it does once the first "
				     "process of the pid namespace has exited.");
		finding_fix(finding, NEEDS_NOBODY,
			    "Keep that process alive: 'unshare --pid' needs --fork.");
	} else {
		if (event->request & ~CLONE_FLAG_INTO_CGROUP)
			finding_say(finding,
				    "It asked for new namespaces, which user.max_*_namespaces or a "
				    "missing capability can refuse.");
		finding_fix(finding, NEEDS_NOBODY,
			    "Check the call's flags against clone(2), and look in dmesg.");
	}
	for (size_t step = 0; step < STEP_NONE; step++) {
		json_array_append_new(ruled_out, json_text(steps[step].name));
		list = words_append(list, steps[step].name);
	}
	finding_note(finding, "ruled_out", ruled_out);
	finding_say(finding, "%s: %s.",
		    event->fork_stage ? "Ruled out, by the step at which it failed" :
					"By their values now, none of these fits",
		    list);
	return finding;
}

static void explain_fork(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const struct parent parent = { inquiry, inquiry->node, &event->limits, &event->totals,
					 event->call == VMPIN_CALL_FORK };
	size_t step = step_that_failed(&parent, event);

	finding_what(event->fork_stage == VMPIN_STAGE_SECCOMP ? report_seccomp(inquiry) :
		     step == STEP_NONE ? report_unknown(&parent, event) : report(&parent, step),
		     "%s failed with %s%s", words_call(event), words_errno(event->error),
		     words_in(event->site));
}

static void predict_fork(const struct inquiry *inquiry, const struct process *process)
{
	const struct parent parent = {
		inquiry, inquiry->node, &process->limits, &process->totals, true
	};
	size_t step = first_refusing(&parent, 0);

	if (process->limits.deadline && step > STEP_THREADS_MAX)
		finding_what(report_deadline(inquiry), "a fork now would fail with EAGAIN");
	else if (step != STEP_NONE)
		finding_what(report(&parent, step), "a fork now would fail with %s",
			     step == STEP_OVERCOMMIT || step == STEP_HUGETLB ? "ENOMEM" : "EAGAIN");
	/* Up to RESERVED_PIDS of the free pids may be unusable, so a failure is only possible. */
	else if (room(node_threads(&parent), parent.node->pid_max) <= RESERVED_PIDS)
		finding_what(report(&parent, STEP_PID_MAX), "a fork now may fail with EAGAIN");
}

const struct rule rule_fork = {
	.kind = VMPIN_EVENT_KIND_FORK, .explain = explain_fork, .predict = predict_fork
};
