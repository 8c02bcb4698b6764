// SPDX-License-Identifier: GPL-2.0
/* Finds which of the kernel's ptrace checks refuses one process access to another. */
#include <errno.h>
#include <linux/capability.h>
#include <linux/ptrace.h>

#include "diagnose/ptrace/single_copy.h"
#include "diagnose/rules.h"

#define HAS(fact)	(!!(request->access->facts & VMPIN_FACT_##fact))

struct request {
	const struct inquiry *inquiry;
	const struct access *access;
	enum vmpin_call call;
	bool traceme;			/* PTRACE_TRACEME: the caller is the target */
	const char *target;		/* its name in sentences, such as "pid 12" */
	enum recovery recovery;
};

static bool attaches(const struct request *request)
{
	return request->call == VMPIN_CALL_PTRACE;
}

/* The files of /proc/PID belong to the target's user, or to root if the target is not dumpable. */
static bool file_mode_applies(const struct request *request)
{
	return HAS(MODE_REFUSED) || request->call == VMPIN_CALL_FD_OPEN;
}

/* Returns whether a /proc file's owner and mode stop the caller, even with CAP_SYS_PTRACE. */
static bool owner_matters(const struct request *request)
{
	const uint64_t overriding = 1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH;
	const struct creds *own = request->access->tracer;

	return HAS(MODE_REFUSED) ||
	       (request->call == VMPIN_CALL_FD_OPEN && own && !(own->effective & overriding));
}

static bool goes_through_procfs(const struct request *request)
{
	return request->call >= VMPIN_CALL_MEM_OPEN && request->call <= VMPIN_CALL_FD_OPEN;
}

/* The module withholds the facts about another user's process, so later checks cannot be judged. */
static bool is_withheld(const struct request *request)
{
	return !request->traceme && !request->access->target && !HAS(SAME_IDS) && !HAS(CAPABLE);
}

static void say_recovery(const struct request *request, json_t *finding)
{
	bool probe = request->recovery == RECOVERY_PROBE;

	finding_note(finding, "recovery", json_text(probe ? "probe" : "fallback"));
	if (request->call == VMPIN_CALL_FD_OPEN)
		finding_say(finding, "The library was testing whether it can share this peer's "
				     "memory. It takes another transport, which may be slower.");
	else
		finding_say(finding,
			    "The library %s, so single copy is off for this peer: large messages "
			    "are copied twice, which is slower.",
			    probe ? "was testing whether it can reach its peer's memory" :
				    "sent the data another way");
}

static void offer_library_switch(const struct request *request, json_t *finding)
{
	const struct event *event = request->inquiry->event;
	const char *setting = event ? single_copy_switch(event) : NULL;

	if (!setting)
		return;
	if (request->recovery == RECOVERY_NONE)
		finding_fix(finding, NEEDS_NOBODY,
			    "The MPI library can do without this call, at some cost in speed: %s. "
			    "Or,", setting);
	else if (request->recovery == RECOVERY_FALLBACK)
		finding_fix(finding, NEEDS_NOBODY,
			    "To spare the library the attempt, %s. To regain the speed,", setting);
	else if (request->call == VMPIN_CALL_FD_OPEN)
		finding_fix(finding, NEEDS_NOBODY, "To share the memory by name, %s. Or,", setting);
}

static bool seccomp_refuses(const struct request *request)
{
	return HAS(SECCOMP_REFUSED);
}

static void say_seccomp(const struct request *request, json_t *finding)
{
	finding_say(finding, "The caller's seccomp filter refused the call before any ptrace check "
			     "ran. Container runtimes, sandboxes and systemd's SystemCallFilter= "
			     "install such filters.");
	finding_fix(finding, NEEDS_NOBODY,
		    "Allow %s in the filter of whatever started the process: for Docker and "
		    "Podman, --cap-add SYS_PTRACE or a profile of your own. That needs an "
		    "administrator where the site sets the profile.",
		    attaches(request) ? "ptrace" : "the call");
}

static bool ids_refuse(const struct request *request)
{
	return !request->traceme && !HAS(SAME_IDS) && (!HAS(CAPABLE) || owner_matters(request));
}

static void say_ids(const struct request *request, json_t *finding)
{
	const struct creds *own = request->access->tracer, *other = request->access->target;
	bool by_fs_ids = goes_through_procfs(request);
	const char *caller = "The caller";

	if (own)
		caller = scratch("The caller has uid %u and gid %u, and",
				 by_fs_ids ? own->fsuid : own->uid,
				 by_fs_ids ? own->fsgid : own->gid);
	if (other)
		finding_say(finding,
			    "%s %s has uids %u/%u/%u and gids %u/%u/%u (real/effective/saved). All "
			    "must match unless the caller has CAP_SYS_PTRACE over it%s.",
			    caller, request->target, other->uid, other->euid, other->suid,
			    other->gid, other->egid, other->sgid,
			    HAS(CAPABLE) ? ", and CAP_DAC_OVERRIDE for its /proc files" : "");
	else
		finding_say(finding,
			    "%s does not share all of its uids and gids with %s, nor have "
			    "CAP_SYS_PTRACE over it.",
			    caller, request->target);
	finding_fix(finding, NEEDS_NOBODY,
		    "Run both as the same user and primary group (newgrp and sg change the group). "
		    "Across users it takes CAP_SYS_PTRACE%s, from an administrator.",
		    by_fs_ids ? " and CAP_DAC_OVERRIDE" : "");
}

static bool dumpable_refuses(const struct request *request)
{
	return !request->traceme && !HAS(DUMPABLE) && !HAS(KERNEL_THREAD) &&
	       (!HAS(CAPABLE_MM) || owner_matters(request));
}

static void say_dumpable(const struct request *request, json_t *finding)
{
	finding_note(finding, "PR_GET_DUMPABLE", json_integer(0));
	finding_say(finding,
		    "The kernel makes a process not dumpable when it changes its ids, or runs a "
		    "program that is set-id, has file capabilities or is execute-only (its "
		    "user may not read it); PR_SET_DUMPABLE does it too. Only CAP_SYS_PTRACE "
		    "reaches %s then%s.",
		    request->target,
		    goes_through_procfs(request) ? ", and its /proc files belong to root" : "");
	finding_fix(finding, NEEDS_NOBODY,
		    "Have the target call prctl(PR_SET_DUMPABLE, 1) after its last change of ids, "
		    "or run a plain copy of its program. If that program is execute-only, it is "
		    "enough that its owner makes it readable ('chmod a+r').");
}

static bool namespace_refuses(const struct request *request)
{
	return !HAS(SAME_USER_NS) && !HAS(CAPABLE);
}

static void say_namespace(const struct request *request, json_t *finding)
{
	const struct creds *own = request->access->tracer, *other = request->access->target;

	finding_say(finding,
		    "The tracer's user namespace%s is not that of %s%s, and gives it no capability "
		    "there. Ranks that each start their own container are apart like this.",
		    own ? scratch(" (%llu)", (unsigned long long)own->user_ns) : "",
		    request->target,
		    other ? scratch(" (%llu)", (unsigned long long)other->user_ns) : "");
	finding_fix(finding, NEEDS_NOBODY,
		    "Put both in one user namespace (one container instance a node, or 'nsenter "
		    "--user --preserve-credentials -t PID'), or trace from the namespace in which "
		    "it was made.");
}

static bool capabilities_refuse(const struct request *request)
{
	return HAS(SAME_USER_NS) && !HAS(CAPS_COVER) && !HAS(CAPABLE);
}

static void say_capabilities(const struct request *request, json_t *finding)
{
	const struct creds *own = request->access->tracer, *other = request->access->target;

	finding_say(finding, "The ids match, but %s has capabilities that the tracer lacks%s.",
		    request->target, own && other ?
		    scratch(" (mask %s; 'capsh --decode' names them)",
			    words_address(other->permitted & ~(goes_through_procfs(request) ?
							own->effective : own->permitted))) : "");
	finding_fix(finding, NEEDS_NOBODY,
		    "Have the target drop those capabilities, or start the tracer with the same "
		    "ones.");
}

static bool yama_would_refuse(const struct request *request)
{
	uint64_t scope = request->inquiry->node->ptrace_scope.value;

	if (request->call == VMPIN_CALL_FD_OPEN || !scope || (scope < 3 && HAS(CAPABLE)))
		return false;
	if (scope > 1)
		return true;
	return !request->traceme && !HAS(DESCENDANT) && !HAS(PTRACER_ALLOWS) &&
	       !HAS(TRACED_BY_PROCESS);
}

static bool yama_refuses(const struct request *request)
{
	return HAS(YAMA_REFUSED) || yama_would_refuse(request);
}

static void say_yama(const struct request *request, json_t *finding)
{
	const struct inquiry *inquiry = request->inquiry;
	struct maybe scope = inquiry->node->ptrace_scope;

	finding_note_now(finding, "kernel.yama.ptrace_scope", json_maybe(scope));
	finding_note(finding, "target_is_descendant", json_boolean(HAS(DESCENDANT)));
	finding_note(finding, "PR_SET_PTRACER_allows",
		     HAS(PTRACER_KNOWN) ? json_boolean(HAS(PTRACER_ALLOWS)) : json_null());
	if (HAS(YAMA_REFUSED) && scope.known && !yama_would_refuse(request))
		finding_say(finding, "Yama was seen to refuse. Its setting has been lowered since, "
				     "and would allow this now.");
	if (scope.value > 1 || HAS(DESCENDANT) || HAS(PTRACER_ALLOWS) || request->traceme) {
		finding_say(finding,
			    "kernel.yama.ptrace_scope is%s %s. At 2 only CAP_SYS_PTRACE may trace, "
			    "and at 3 nobody; PR_SET_PTRACER has no effect at either.",
			    if_later(inquiry), words_number(scope.value));
		finding_fix(finding, NEEDS_ADMINISTRATOR, "%s",
			    scope.value == 3 ?
				    "An administrator must lower kernel.yama.ptrace_scope in "
				    "sysctl.conf and reboot: 3 cannot be undone." :
				    "An administrator can give the tracer CAP_SYS_PTRACE, or run "
				    "'sysctl kernel.yama.ptrace_scope=1'.");
		return;
	}
	if (!inquiry->event && !HAS(PTRACER_KNOWN))
		json_put(finding, "summary", json_text("Yama may refuse this tracer"));
	finding_say(finding,
		    "kernel.yama.ptrace_scope is%s %s. At 1 a process reaches only its "
		    "descendants, and %s is not one; %s.",
		    if_later(inquiry), words_number(scope.value), request->target,
		    HAS(PTRACER_KNOWN) || inquiry->event ?
			    "nor has it named the caller with PR_SET_PTRACER" :
			    "it may have named the tracer with PR_SET_PTRACER, which vmpin did not "
			    "see");
	finding_fix(finding, NEEDS_NOBODY,
		    "Have the target call prctl(PR_SET_PTRACER, pid) for the caller or one of its "
		    "ancestors (or PR_SET_PTRACER_ANY)%s. For the whole node an administrator can "
		    "run 'sysctl kernel.yama.ptrace_scope=0'.",
		    attaches(request) ? ", or start it under the debugger" : "");
}

static bool tracer_refuses(const struct request *request)
{
	return attaches(request) && HAS(TRACED);
}

static void say_tracer(const struct request *request, json_t *finding)
{
	pid_t holder = request->access->traced_by;

	finding_note(finding, "TracerPid", holder ? json_count(holder) : json_null());
	finding_say(finding, "A thread has one tracer at a time, and %s has %s.", request->target,
		    holder ? scratch("pid %d", holder) : "one");
	finding_fix(finding, NEEDS_NOBODY,
		    "Detach or end that tracer first: a debugger, strace -f or a profiler.");
}

/* The checks are in the kernel's order. A security module, which is unpredictable, follows Yama. */
static const struct check {
	enum cause cause;
	const char *name;
	bool (*refuses)(const struct request *request);
	void (*say)(const struct request *request, json_t *finding);
} checks[] = {
	{ CAUSE_PTRACE_SECCOMP, "seccomp", seccomp_refuses, say_seccomp },
	{ CAUSE_PTRACE_CREDENTIALS, "the user and group ids", ids_refuse, say_ids },
	{ CAUSE_PTRACE_NOT_DUMPABLE, "dumpability", dumpable_refuses, say_dumpable },
	{ CAUSE_PTRACE_USER_NAMESPACE, "the user namespace", namespace_refuses, say_namespace },
	{ CAUSE_PTRACE_CREDENTIALS, "the capabilities", capabilities_refuse, say_capabilities },
	{ CAUSE_PTRACE_YAMA, "Yama", yama_refuses, say_yama },
	{ CAUSE_PTRACE_ALREADY_TRACED, "the other tracer", tracer_refuses, say_tracer },
};

enum { CHECK_SECCOMP, CHECK_IDS, CHECK_YAMA = 5, CHECK_TRACER, CHECK_NONE };

static size_t first_refusing(const struct request *request, size_t from)
{
	for (; from < CHECK_NONE; from++) {
		/* Apart from seccomp, no check applies to a process's access to itself. */
		if (from > CHECK_SECCOMP && HAS(SAME_PROCESS))
			break;
		if (from > CHECK_IDS && is_withheld(request))
			break;
		if (checks[from].refuses(request))
			return from;
	}
	return CHECK_NONE;
}

static json_t *add(const struct request *request, enum cause cause, enum severity severity)
{
	json_t *finding = finding_add(request->inquiry, cause,
				      request->recovery ? SEVERITY_INFO : severity);

	if (request->recovery)
		say_recovery(request, finding);
	finding_note(finding, "tracer_credentials", evidence_creds(request->access->tracer));
	finding_note(finding, "target_credentials", evidence_creds(request->access->target));
	offer_library_switch(request, finding);
	return finding;
}

static json_t *report(const struct request *request, size_t check, enum severity severity)
{
	json_t *finding = add(request, checks[check].cause, severity);
	size_t next = first_refusing(request, check + 1);

	checks[check].say(request, finding);
	if (next != CHECK_NONE) {
		finding_note(finding, "next", json_text(cause_name(checks[next].cause)));
		finding_say(finding, "Once that is fixed, %s would refuse next [%s].",
			    checks[next].name, cause_name(checks[next].cause));
	}
	return finding;
}

static const char *labels_of(const struct access *access)
{
	const char *labels = NULL;

	if (access->tracer && access->tracer->label)
		labels = scratch("the tracer is confined as %s", access->tracer->label);
	if (access->target && access->target->label)
		labels = words_append(labels, scratch("the target is confined as %s",
						      access->target->label));
	return labels;
}

static json_t *report_security_module(const struct request *request, enum severity severity)
{
	const char *module = request->inquiry->node->security_module;
	json_t *finding = add(request, CAUSE_PTRACE_LSM, severity);
	const char *labels = labels_of(request->access);

	finding_note_now(finding, "security_module", json_text(module));
	finding_say(finding,
		    "The ids, dumpability, namespaces, capabilities and Yama all allow it, which "
		    "leaves a security module. This node has %s%s.",
		    module ?: "one",
		    labels ? scratch(", and%s %s", if_later(request->inquiry), labels) : "");
	if (!labels)
		finding_say(finding, "Neither process shows a label now: it has ended, or the "
				     "caller is in a Landlock sandbox, which has none.");
	finding_fix(finding, NEEDS_ADMINISTRATOR,
		    "Find the denial in the audit log or dmesg. An administrator can then allow it "
		    "in the policy: a 'ptrace' rule in both AppArmor profiles, or SELinux's "
		    "deny_ptrace.%s",
		    labels ? "" : " Under Landlock, start the target inside the caller's sandbox.");
	return finding;
}

static json_t *report_unknown(const struct request *request)
{
	json_t *finding = add(request, CAUSE_PTRACE_UNKNOWN, certain(request->inquiry));
	json_t *ruled_out = json_array();
	const char *list = NULL;

	if (HAS(KERNEL_THREAD) || (HAS(SAME_PROCESS) && attaches(request))) {
		json_decref(ruled_out);
		finding_say(finding, "The target is %s, which cannot be traced.",
			    HAS(KERNEL_THREAD) ? "a kernel thread" : "the caller's own process");
		finding_fix(finding, NEEDS_NOBODY,
			    "Check the pid, and trace from another process.");
		return finding;
	}
	for (size_t check = 0; check < CHECK_NONE; check++) {
		json_array_append_new(ruled_out, json_text(checks[check].name));
		list = words_append(list, checks[check].name);
	}
	finding_note(finding, "ruled_out", ruled_out);
	finding_say(finding, "Ruled out: %s.%s", list, file_mode_applies(request) ?
		    " That leaves the permissions of the file itself, or a security module." : "");
	finding_fix(finding, NEEDS_NOBODY, "Look for a denial in dmesg and the audit log.");
	return finding;
}

/* Debuggers send these requests to a tracee that may be running, and expect ESRCH if it is. */
static bool is_control(uint64_t ptrace_request)
{
	return ptrace_request == PTRACE_DETACH || ptrace_request == PTRACE_KILL ||
	       ptrace_request == PTRACE_INTERRUPT || ptrace_request == PTRACE_LISTEN;
}

/* A program that ignores a refused attach fails again at each later ptrace request. */
static bool follows_refused_attach(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;

	array_for_each(earlier, inquiry->history)
		if (earlier->kind == VMPIN_EVENT_KIND_DENIED &&
		    earlier->call == VMPIN_CALL_PTRACE && earlier->error != ESRCH &&
		    earlier->target_pid == event->target_pid &&
		    earlier->first_time <= event->first_time &&
		    actor_same(&earlier->actor, &event->actor))
			return true;
	return false;
}

static json_t *report_not_stopped(const struct request *request)
{
	const struct event *event = request->inquiry->event;
	bool harmless = is_control(event->request) ||
			(!HAS(TRACED_BY_PROCESS) && follows_refused_attach(request->inquiry));
	json_t *finding = add(request, CAUSE_PTRACE_NOT_STOPPED,
			      harmless ? SEVERITY_INFO : SEVERITY_ERROR);

	if (HAS(TRACED_BY_THREAD)) {
		finding_say(finding, "The caller traces %s, but that was not in a ptrace stop.",
			    request->target);
		finding_fix(finding, NEEDS_NOBODY,
			    "Stop it (PTRACE_INTERRUPT after PTRACE_SEIZE), and wait for the stop "
			    "with waitpid before the request.");
	} else if (HAS(TRACED_BY_PROCESS)) {
		finding_say(finding,
			    "Another thread of the caller traces %s, and only that thread may.",
			    request->target);
		finding_fix(finding, NEEDS_NOBODY,
			    "Make every request from the thread that attached.");
	} else {
		finding_say(finding,
			    "The caller was not attached to %s. Each thread needs its own attach.",
			    request->target);
		finding_fix(finding, NEEDS_NOBODY,
			    "Attach with PTRACE_ATTACH, and wait for the stop with waitpid before "
			    "the request.");
	}
	return finding;
}

static json_t *judge(const struct request *request)
{
	const struct event *event = request->inquiry->event;
	const struct node *node = request->inquiry->node;
	size_t check = first_refusing(request, 0);

	if (event->error == ESRCH && check != CHECK_SECCOMP)
		return report_not_stopped(request);
	if (HAS(KERNEL_THREAD) && attaches(request) && check != CHECK_SECCOMP)
		return report_unknown(request);
	/* A refusal by Yama that the module saw overrides the current settings. */
	if (HAS(YAMA_REFUSED))
		check = CHECK_YAMA;
	/* PTRACE_TRACEME checks for an existing tracer first, while an attach checks that last. */
	else if (request->traceme && HAS(TRACED) && check != CHECK_SECCOMP)
		check = CHECK_TRACER;
	else if (check == CHECK_YAMA && node_watches(node, "yama"))
		check = first_refusing(request, CHECK_TRACER);
	/* strace -f attaches to new threads that it traces already, which is harmless. */
	if (check == CHECK_TRACER && event->error == EPERM)
		return report(request, check,
			      HAS(TRACED_BY_THREAD) && !request->traceme ? SEVERITY_INFO :
									   SEVERITY_ERROR);
	if (check < CHECK_TRACER)
		return report(request, check, SEVERITY_ERROR);
	if (!HAS(SAME_PROCESS) && (labels_of(request->access) ||
				   (node->security_module && !file_mode_applies(request))))
		return report_security_module(request, SEVERITY_ERROR);
	return report_unknown(request);
}

static const char *name_target(const struct event *event)
{
	return scratch("pid %d%s", event->target_pid,
		       event->target ? scratch(" (%s)", event->target->comm) : "");
}

static void explain_denial(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	bool traceme = event->call == VMPIN_CALL_PTRACE && event->request == PTRACE_TRACEME;
	const struct request request = {
		inquiry, &event->access, event->call, traceme,
		traceme ? "the caller" : name_target(event), single_copy_recovery(inquiry)
	};
	bool names_pid = goes_through_procfs(&request);

	/* No ptrace check stands between a process and its own descriptors. */
	if (event->call == VMPIN_CALL_FD_OPEN && (event->access.facts & VMPIN_FACT_SAME_PROCESS))
		return;
	finding_what(judge(&request), "%s%s failed with %s%s", words_call(event),
		     traceme || names_pid || event->target_pid == event->actor.pid ? "" :
		     scratch(" on %s", request.target), words_errno(event->error),
		     words_in(event->site));
}

void explain_seccomp(const struct inquiry *inquiry, json_t *finding)
{
	const struct request request = { .inquiry = inquiry };

	say_seccomp(&request, finding);
}

static void predict_denial(const struct inquiry *inquiry, const struct process *process)
{
	const struct request whole = {
		inquiry, process->access, VMPIN_CALL_PTRACE, false, "this process", RECOVERY_NONE
	};
	const struct request *request = &whole;
	json_t *finding;
	size_t check;

	if (!process->access)
		return;
	check = first_refusing(request, 0);
	if (HAS(SAME_PROCESS)) {
		finding = report_unknown(request);
	} else if (check != CHECK_NONE) {
		finding = report(request, check, SEVERITY_WARNING);
	} else if (labels_of(request->access)) {
		finding = report_security_module(request, SEVERITY_INFO);
	} else if (HAS(TRACER_SECCOMP)) {
		finding = add(request, CAUSE_PTRACE_SECCOMP, SEVERITY_INFO);
		finding_say(finding, "Every other check allows it. The tracer has a seccomp "
				     "filter, whose rules cannot be read.");
		finding_fix(finding, NEEDS_NOBODY,
			    "Try it under 'vmpin run', which sees the filter refuse.");
	} else {
		return;
	}
	finding_note(finding, "tracer", evidence_process(process->tracer, NULL));
	finding_what(finding, "if pid %d attaches to it", process->tracer);
}

const struct rule rule_denial = {
	.kind = VMPIN_EVENT_KIND_DENIED, .explain = explain_denial, .predict = predict_denial
};
