// SPDX-License-Identifier: GPL-2.0
/* Explains and predicts pin.memlock: a registration exceeds RLIMIT_MEMLOCK. */
#include <errno.h>
#include <string.h>

#include "diagnose/pin/registration.h"
#include "diagnose/pin/sites.h"

/* Holds the counter that the kernel compares with RLIMIT_MEMLOCK, which differs between owners. */
struct budget {
	const char *counter, *scope;
	struct maybe charged;
};

static struct budget budget_of(enum counter counter, const struct usage *usage)
{
	if (counter == COUNTER_USER)
		return (struct budget){ "user_locked_vm", "user", usage->user_locked };
	if (counter == COUNTER_VM_LCK)
		return (struct budget){ "VmLck", "process", usage->vm_lck };
	return (struct budget){ "VmPin", "process", usage->vm_pin };
}

static bool cgroup_has(const char *cgroup, const char *text)
{
	return cgroup && strstr(cgroup, text);
}

static const char *service_of(const char *cgroup)
{
	const char *end = cgroup ? strstr(cgroup, ".service") : NULL, *start = end;

	/* With cgroup v2, slurmd moves its jobs out of its own unit. */
	if (cgroup_has(cgroup, "slurmstepd.scope"))
		return "slurmd.service";
	if (!end)
		return NULL;
	while (start > cgroup && start[-1] != '/')
		start--;
	/* A user's systemd manager starts through PAM, so limits.conf does apply under it. */
	if (starts_with(start, "user@"))
		return NULL;
	return scratch("%.*s.service", (int)(end - start), start);
}

static bool in_pod(const char *cgroup)
{
	return cgroup_has(cgroup, "kubepods");
}

/* Apptainer and Enroot pass the caller's limits on, so they do not count as containers here. */
static bool in_container(const char *cgroup)
{
	return in_pod(cgroup) || cgroup_has(cgroup, "/docker-") || cgroup_has(cgroup, "/docker/") ||
	       cgroup_has(cgroup, "/libpod");
}

/*
 * "vmpin run" changes no limit, but it is the oldest ancestor with a limit that was set as the job
 * started. After that ancestor has exited, vmpin cannot tell it from a script of the job.
 */
static bool source_may_be_vmpin(const struct actor *actor, const struct usage *usage)
{
	if (usage->memlock_from == actor->pid)
		return false;
	return usage->memlock_from_comm ? !strcmp(usage->memlock_from_comm, "vmpin") :
					  actor->tags.count;
}

static void say_source(json_t *finding, const struct actor *actor, const struct usage *usage,
		       const char *service)
{
	bool named = usage->memlock_from && !source_may_be_vmpin(actor, usage);
	const char *comm = named ? usage->memlock_from_comm : NULL;

	finding_note(finding, "limit_from",
		     json_pack("{so,so,so}",
			       "pid", named ? json_count(usage->memlock_from) : json_null(),
			       "comm_now", json_text(comm),
			       "service", json_text(service)));
	if (usage->memlock_from == actor->pid)
		finding_say(finding, "Its parent has another limit, so the process set this one "
				     "itself, or was given it as it started.");
	else if (usage->memlock_from)
		finding_say(finding, "It inherited the limit from %s.%s",
			    named ? scratch("pid %d%s", usage->memlock_from,
					    comm ? scratch(" (%s)", comm) : "") :
			    usage->memlock_from_comm ? "whatever started the job" :
						       "whatever started the job, or a script in it",
			    !service || usage->memlock_hard.value == UNLIMITED ? "" :
				    scratch(" It runs under %s, and what systemd starts ignores "
					    "limits.conf.", service));
}

static void fix_hard_limit(json_t *finding, const char *cgroup)
{
	const char *service = service_of(cgroup);

	if (in_pod(cgroup))
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "A Kubernetes pod inherits the limit: an administrator can set "
			    "LimitMEMLOCK=infinity for the containerd or crio service and restart "
			    "it. A container that runs as root can add the capability IPC_LOCK "
			    "instead.");
	else if (in_container(cgroup))
		finding_fix(finding, NEEDS_NOBODY,
			    "Start the container with '--ulimit memlock=-1:-1'. A rootless one "
			    "gets no more than its user's hard limit, which an administrator sets "
			    "in /etc/security/limits.conf.");
	else if (service)
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "An administrator can set LimitMEMLOCK=infinity for %s ('systemctl "
			    "edit') and restart it.",
			    service);
	else
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "An administrator can put '* - memlock unlimited' in "
			    "/etc/security/limits.conf for logins, and set LimitMEMLOCK=infinity "
			    "for a daemon that systemd starts, such as slurmd.");
	/* The cgroup reads "/" inside a container, but also on a node with only cgroup v1. */
	if (cgroup && !strcmp(cgroup, "/"))
		finding_fix(finding, NEEDS_NOBODY,
			    "Under Docker or Podman, pass '--ulimit memlock=-1:-1' instead.");
}

static void say_memlock_source(json_t *finding, const struct actor *actor,
			       const struct usage *usage, const char *cgroup, uint64_t needed)
{
	bool below_hard = usage->memlock.value < usage->memlock_hard.value;
	bool slurm = actor_getenv(actor, "SLURM_JOB_ID");
	/* Container runtimes and Slurm set the limit after fork, as if the process itself had. */
	bool given = in_container(cgroup) || (slurm && below_hard);

	finding_note(finding, "RLIMIT_MEMLOCK", json_limit(usage->memlock));
	finding_note(finding, "RLIMIT_MEMLOCK_hard", json_limit(usage->memlock_hard));
	say_source(finding, actor, usage, in_container(cgroup) ? NULL : service_of(cgroup));

	if (below_hard && usage->memlock_hard.value >= needed)
		finding_fix(finding, NEEDS_NOBODY,
			    "Run 'ulimit -l hard' in bash just before the program starts, on each "
			    "node: the hard limit is %s.",
			    words_size_limit(usage->memlock_hard));
	else if (usage->memlock_from == actor->pid && !given)
		finding_fix(finding, NEEDS_NOBODY,
			    "Drop the setrlimit or 'ulimit -l' that lowers it, if that is yours.");
	if (usage->memlock_hard.value != UNLIMITED)
		fix_hard_limit(finding, cgroup);
	if (slurm)
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "Slurm gives a job the soft limit of the submitting shell, unless "
			    "slurm.conf has PropagateResourceLimitsExcept=MEMLOCK or the job is "
			    "started with --propagate=NONE, which applies to every limit.");
}

/* A driver that pins pages itself checks RLIMIT_MEMLOCK first, where no probe sees the check. */
static bool may_have_charged(const struct event *event)
{
	return event->call == VMPIN_CALL_PIN ||
	       (event->call == VMPIN_CALL_DRIVER && event->pin_kind == VMPIN_KIND_PINNED &&
		event->address.known && !(event->flags & VMPIN_EVENT_PINNED));
}

/* A context gets at most a quarter of the limit, and less if there are several contexts. */
static bool exceeds_share(const struct event *event, uint64_t asked)
{
	return owner_of(event)->gives_a_share && asked > event->usage.memlock.value / 4;
}

/* Before Linux 6.7, siw ignores CAP_IPC_LOCK. The RDMA core honours the capability. */
static bool is_exempt(const struct event *event)
{
	return event->usage.ipc_lock &&
	       (event->call != VMPIN_CALL_DRIVER || owner_of(event) != owner_named("rdma"));
}

static json_t *explain_memlock(const struct inquiry *inquiry, enum severity severity)
{
	const struct event *event = inquiry->event;
	const struct usage *usage = &event->usage;
	uint64_t page = inquiry->node->page_size, asked = rounded(event, page), most = asked;
	const struct owner *owner = owner_of(event);
	struct budget budget = budget_of(owner->counter, usage);
	uint32_t at_limit = owner->says_enobufs ? ENOBUFS : ENOMEM;
	struct obstacle next = first_obstacle(event, page);
	const char *holders, *largest, *details = "";
	json_t *finding;

	if (owner->charges_huge_pages)
		most = rounded(event, event->maps.count && event->maps.items->huge_page_size ?
					      event->maps.items->huge_page_size :
					      page / sizeof(uint64_t) * page);
	if (!may_have_charged(event) || is_exempt(event) || !is_finite(usage->memlock) ||
	    !(event->error == at_limit || (event->error == EPERM && !usage->memlock.value)))
		return NULL;
	if (budget.charged.value + most <= usage->memlock.value && !exceeds_share(event, most))
		return NULL;

	finding = finding_add(inquiry, CAUSE_PIN_MEMLOCK, severity);
	finding_note(finding, "asked", json_count(asked));
	finding_note(finding, "charged", json_maybe(budget.charged));
	finding_note(finding, "counter", json_text(budget.counter));
	finding_note(finding, "budget_of", json_text(budget.scope));
	finding_note(finding, "pins", json_maybe(usage->pins));
	holders = finding_holders(finding, "other_holders", &event->holders);
	if (budget.charged.value + most <= usage->memlock.value)
		details = scratch(" %s lets one context use at most a quarter of that.", event->owner);
	else if (budget.charged.value + asked <= usage->memlock.value)
		details = scratch(" %s charges a huge page whole, however little of it is "
				  "registered.", event->owner);
	else if (usage->ipc_lock)
		details = " The process has CAP_IPC_LOCK, which drivers such as siw ignore.";
	if (usage->pins.value)
		details = scratch("%s This process held %s of %s in all, and overlaps count twice.",
				  details, words_count(usage->pins.value, "pin"),
				  words_size(usage->pin_bytes.value));
	if (usage->vm_pin.value > usage->pin_bytes.value + usage->peer_bytes.value &&
	    usage->pin_bytes.known && !owner->charges_huge_pages)
		details = scratch("%s %s of VmPin is unexplained by the pins that vmpin saw.", details,
				  words_size(usage->vm_pin.value - usage->pin_bytes.value -
					     usage->peer_bytes.value));
	if (holders)
		details = scratch("%s The budget is shared with %s.", details, holders);
	finding_say(finding,
		    "It asked for %s, the %s had %s charged already (%s), and RLIMIT_MEMLOCK "
		    "is %s.%s", words_size(asked), budget.scope, words_size_limit(budget.charged),
		    budget.counter, words_size(usage->memlock.value), details);
	largest = sites_say_largest(inquiry, finding);
	if (next.property) {
		finding_say(finding, "A higher limit alone would not do. %s", next.reason);
		finding_fix(finding, NEEDS_NOBODY, "%s", next.fix);
	}
	say_memlock_source(finding, inquiry->actor, usage, event->cgroup,
			   budget.charged.value + asked);
	if (largest && asked <= usage->memlock.value)
		finding_fix(finding, NEEDS_NOBODY, "Or deregister what is no longer used: most is held by %s.",
			    largest);
	return finding;
}

static void predict_memlock(const struct inquiry *inquiry, const struct process *process)
{
	const struct usage *usage = &process->usage;
	struct budget budget = budget_of(COUNTER_VM_PIN, usage);
	json_t *finding;

	array_for_each(pin, &process->pins) {
		struct budget other = budget_of(owner_named(pin->owner)->counter, usage);

		if (other.charged.value > budget.charged.value)
			budget = other;
	}
	if (usage->ipc_lock || !is_finite(usage->memlock) || !budget.charged.value ||
	    budget.charged.value < NEAR(usage->memlock.value))
		return;
	finding = finding_add(inquiry, CAUSE_PIN_MEMLOCK, SEVERITY_WARNING);
	finding_what(finding, "%s of %s is charged to the %s (%s)",
		     words_size(budget.charged.value), words_size(usage->memlock.value),
		     budget.scope, budget.counter);
	finding_note(finding, "charged", json_maybe(budget.charged));
	finding_note(finding, "counter", json_text(budget.counter));
	finding_say(finding, "A registration that goes over RLIMIT_MEMLOCK will fail. Overlapping "
			     "ones count twice.");
	say_memlock_source(finding, inquiry->actor, usage, process->limits.cgroup,
			   usage->memlock.value);
}

const struct rule rule_memlock = { .registration = explain_memlock, .predict = predict_memlock };
