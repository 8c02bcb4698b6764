// SPDX-License-Identifier: GPL-2.0
#include "source/parse/task.h"

#include <string.h>

#include "lib/arena.h"

/* The fields are numbered as in proc(5). */
enum stat_field {
	STAT_PPID = 4,
	STAT_FLAGS = 9,
	STAT_MAJFLT = 12,
	STAT_UTIME = 14,
	STAT_STIME = 15,
	STAT_STARTTIME = 22,
	STAT_VSIZE = 23,
	STAT_RSS = 24,
	STAT_STARTSTACK = 28,
	STAT_START_BRK = 47,
};

static const char *const env_names[] = VMPIN_ENV_NAMES;

bool parse_stat(struct span text, struct task_stat *stat)
{
	uint64_t fields[STAT_START_BRK + 1];
	struct span state;
	const char *end;

	/* The command name may hold any character, but no later field has a parenthesis. */
	span_take(&text, '(');
	end = text.length ? memrchr(text.at, ')', text.length) : NULL;
	if (!end)
		return false;
	stat->comm = (struct span){ text.at, end - text.at };
	text = (struct span){ end + 1, text.length - stat->comm.length - 1 };
	state = span_take_word(&text);
	for (size_t i = STAT_PPID; i < ARRAY_SIZE(fields); i++) {
		if (!text.length)
			return false;
		fields[i] = span_take_number(&text).value;
	}
	stat->state = *state.at;
	stat->flags = fields[STAT_FLAGS];
	stat->major_faults = fields[STAT_MAJFLT];
	stat->user_ticks = fields[STAT_UTIME];
	stat->system_ticks = fields[STAT_STIME];
	stat->start_ticks = fields[STAT_STARTTIME];
	stat->size = fields[STAT_VSIZE];
	stat->resident_pages = fields[STAT_RSS];
	stat->stack_start = fields[STAT_STARTSTACK];
	stat->heap_start = fields[STAT_START_BRK];
	return true;
}

static bool parse_ids(struct span line, uint32_t *real, uint32_t *effective, uint32_t *saved,
		      uint32_t *fs)
{
	uint32_t *const ids[] = { real, effective, saved, fs };

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		struct maybe id = span_take_number(&line);

		if (!id.known || id.value > UINT32_MAX)
			return false;
		*ids[i] = id.value;
	}
	return true;
}

bool parse_status(struct span text, struct task_status *status)
{
	struct creds *creds = &status->creds;
	bool has_uids = false, has_gids = false;

	*status = (struct task_status){};
	while (text.length) {
		struct span line = span_take(&text, '\n'), name = span_take_word(&line);

		if (span_is(name, "State:") && line.length)
			status->state = *line.at;
		else if (span_is(name, "Tgid:"))
			status->tgid = span_number(line, 10).value;
		else if (span_is(name, "PPid:"))
			status->ppid = span_number(line, 10).value;
		else if (span_is(name, "TracerPid:"))
			status->tracer = span_number(line, 10).value;
		else if (span_is(name, "Uid:"))
			has_uids = parse_ids(line, &creds->uid, &creds->euid, &creds->suid,
					     &creds->fsuid);
		else if (span_is(name, "Gid:"))
			has_gids = parse_ids(line, &creds->gid, &creds->egid, &creds->sgid,
					     &creds->fsgid);
		else if (span_is(name, "VmSize:"))
			status->size = span_kilobytes(line);
		else if (span_is(name, "VmLck:"))
			status->locked = span_kilobytes(line);
		else if (span_is(name, "VmPin:"))
			status->pinned = span_kilobytes(line);
		else if (span_is(name, "VmRSS:"))
			status->resident = span_kilobytes(line);
		else if (span_is(name, "VmExe:"))
			status->code = span_kilobytes(line);
		else if (span_is(name, "Threads:"))
			status->threads = span_number(line, 10).value;
		else if (span_is(name, "CapPrm:"))
			creds->permitted = span_number(line, 16).value;
		else if (span_is(name, "CapEff:"))
			creds->effective = span_number(line, 16).value;
		else if (span_is(name, "NSpid:"))
			while (line.length)
				status->own_tid = span_take_number(&line).value;
		else if (span_is(name, "SigCgt:"))
			status->caught = span_number(line, 16).value;
		else if (span_is(name, "voluntary_ctxt_switches:"))
			status->switches = span_number(line, 10).value;
		else if (span_is(name, "Seccomp:"))
			status->seccomp = span_number(line, 10).value;
	}
	return status->state && status->tgid > 0 && has_uids && has_gids;
}

static struct maybe take_limit(struct span *line)
{
	struct span word = span_take_word(line);

	return span_is(word, "unlimited") ? known(UNLIMITED) : span_number(word, 10);
}

struct task_limits parse_limits(struct span text)
{
	struct span memlock = span_field(text, "Max locked memory");
	struct span stack = span_field(text, "Max stack size");
	struct span nproc = span_field(text, "Max processes");
	struct task_limits limits = { .stack = take_limit(&stack), .nproc = take_limit(&nproc) };

	limits.memlock = take_limit(&memlock);
	limits.memlock_hard = take_limit(&memlock);
	return limits;
}

struct blob parse_environ(struct span text)
{
	struct span kept[ARRAY_SIZE(env_names)];
	bool seen[ARRAY_SIZE(env_names)] = {};
	struct blob env = {};
	size_t count = 0;
	char *to;

	while (text.length) {
		struct span setting = span_take(&text, '\0');

		for (size_t i = 0; setting.length && i < ARRAY_SIZE(env_names); i++) {
			struct span rest = setting;

			if (seen[i] || !span_skip(&rest, env_names[i]) || !span_skip(&rest, "="))
				continue;
			seen[i] = true;
			kept[count++] = setting;
			env.size += setting.length + 1;
		}
	}
	if (!count)
		return env;
	to = arena_alloc(env.size);
	env.data = to;
	for (size_t i = 0; i < count; i++)
		to = (char *)mempcpy(to, kept[i].at, kept[i].length) + 1;
	return env;
}

char *parse_cgroup(struct span text)
{
	struct span unified = {};

	while (text.length) {
		struct span line = span_take(&text, '\n');
		struct span id = span_take(&line, ':'), controllers = span_take(&line, ':');

		if (!line.length || *line.at != '/')
			continue;
		/* If a v1 hierarchy has the pids controller, the unified hierarchy lacks it. */
		if (span_lists(controllers, "pids"))
			return span_copy(line);
		if (span_is(id, "0"))
			unified = line;
	}
	return unified.length ? span_copy(unified) : NULL;
}

char *parse_label(struct span text)
{
	struct span line = span_take(&text, '\n'), label = span_take(&line, '\0'), context = label;

	/* These labels mean unconfined in AppArmor, in SELinux without a policy, and in Smack. */
	if (!label.length || span_is(label, "unconfined") || span_is(label, "kernel") ||
	    span_is(label, "_"))
		return NULL;
	/* An SELinux context reads "user:role:type". */
	span_take(&context, ':');
	span_take(&context, ':');
	return span_is(span_take(&context, ':'), "unconfined_t") ? NULL : span_copy(label);
}

struct maybe parse_syscall_argument(struct span text)
{
	/* Outside a system call the number is -1, or "running". */
	if (!span_take_number(&text).known || !span_skip(&text, "0x"))
		return (struct maybe){};
	return span_number(span_take_word(&text), 16);
}

void parse_kernel_stack(struct span text, struct sleeper *sleeper)
{
	while (text.length) {
		struct span line = span_take(&text, '\n'), address = span_take_word(&line);

		/* On POWER, frames up to __switch_to are the task switch and a stale word. */
		if (span_skip(&line, "__switch_to+"))
			sleeper->kernel_stack.count = 0;
		/* A frame without a symbol is a bare kernel address, and is left out. */
		else if (span_skip(&address, "[<") && line.length && !span_skip(&line, "0x"))
			*arena_add(&sleeper->kernel_stack) = span_copy(line);
	}
}
