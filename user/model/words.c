// SPDX-License-Identifier: GPL-2.0
#include "model/words.h"

#include <inttypes.h>
#include <linux/ptrace.h>
#include <string.h>
#include <sys/syscall.h>

#include "lib/system.h"

#define LONGEST_LIST	2048
#define SHORT_LIST	400

struct name {
	uint64_t number;
	const char *text;
};

#define REQUEST(name)	{ PTRACE_##name, "PTRACE_" #name }
#define SYSCALL(name)	{ SYS_##name, #name }

static const struct name ptrace_requests[] = {
	REQUEST(TRACEME), REQUEST(PEEKTEXT), REQUEST(PEEKDATA), REQUEST(PEEKUSR),
	REQUEST(POKETEXT), REQUEST(POKEDATA), REQUEST(POKEUSR), REQUEST(CONT), REQUEST(KILL),
	REQUEST(SINGLESTEP), REQUEST(ATTACH), REQUEST(DETACH), REQUEST(SYSCALL),
	REQUEST(SETOPTIONS), REQUEST(GETEVENTMSG), REQUEST(GETSIGINFO), REQUEST(GETREGSET),
	REQUEST(SETREGSET), REQUEST(SEIZE), REQUEST(INTERRUPT), REQUEST(LISTEN),
#ifdef PTRACE_GETREGS
	REQUEST(GETREGS), REQUEST(SETREGS),
#endif
	{}
};

/* Names the calls that a child may pass its parent's data to, that vmpin watches, or that sleep. */
static const struct name syscalls[] = {
	SYSCALL(read), SYSCALL(write), SYSCALL(pread64), SYSCALL(pwrite64), SYSCALL(readv),
	SYSCALL(writev), SYSCALL(execve), SYSCALL(execveat), SYSCALL(openat), SYSCALL(chdir),
	SYSCALL(sendto), SYSCALL(sendmsg), SYSCALL(recvfrom), SYSCALL(recvmsg), SYSCALL(ioctl),
	SYSCALL(futex), SYSCALL(ptrace), SYSCALL(process_vm_readv), SYSCALL(process_vm_writev),
	{ CALL_PIDFD_GETFD, "pidfd_getfd" }, SYSCALL(clone), { CALL_CLONE3, "clone3" },
	SYSCALL(wait4), SYSCALL(waitid), SYSCALL(nanosleep), SYSCALL(clock_nanosleep), SYSCALL(ppoll),
	SYSCALL(pselect6), SYSCALL(epoll_pwait), SYSCALL(accept), SYSCALL(accept4), SYSCALL(connect),
	SYSCALL(fcntl), SYSCALL(flock), SYSCALL(fsync), SYSCALL(close), SYSCALL(mmap), SYSCALL(munmap),
	SYSCALL(rt_sigsuspend), SYSCALL(rt_sigtimedwait), SYSCALL(restart_syscall), SYSCALL(msgrcv),
	SYSCALL(io_getevents), SYSCALL(newfstatat), SYSCALL(getdents64), SYSCALL(fdatasync),
	SYSCALL(fstat), SYSCALL(statx), SYSCALL(statfs), SYSCALL(ftruncate), SYSCALL(fallocate),
	SYSCALL(preadv), SYSCALL(pwritev), SYSCALL(faccessat), SYSCALL(mkdirat), SYSCALL(unlinkat),
	SYSCALL(renameat2), SYSCALL(readlinkat), SYSCALL(kill), SYSCALL(tgkill), SYSCALL(sched_yield),
#ifdef SYS_fork
	SYSCALL(fork), SYSCALL(vfork), SYSCALL(poll), SYSCALL(select), SYSCALL(epoll_wait),
	SYSCALL(pause), SYSCALL(open), SYSCALL(stat), SYSCALL(lstat), SYSCALL(access), SYSCALL(mkdir),
	SYSCALL(unlink), SYSCALL(rename),
#endif
#ifdef SYS_recv
	SYSCALL(recv), SYSCALL(send),
#endif
	{}
};

static const char *look_up(const struct name *names, uint64_t number, const char *kind)
{
	for (; names->text; names++)
		if (names->number == number)
			return names->text;
	return scratch("%s %" PRIu64, kind, number);
}

const char *words_number(uint64_t number)
{
	const char *groups = "";

	for (; number >= 1000; number /= 1000)
		groups = scratch(",%03u%s", (unsigned int)(number % 1000), groups);
	return scratch("%u%s", (unsigned int)number, groups);
}

const char *words_count(uint64_t number, const char *noun)
{
	return scratch("%s %s%s", words_number(number), noun, number == 1 ? "" : "s");
}

const char *words_size(uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	uint64_t unit = 1024;
	size_t i = 0;

	/* Small sizes stay exact, because a reader compares them with the page size. */
	if (!bytes || (bytes < 100000 && bytes % unit))
		return words_count(bytes, "byte");
	for (; i + 1 < ARRAY_SIZE(units) && bytes / unit >= 1024; i++)
		unit *= 1024;
	if (bytes % unit)
		return scratch("%.1f %s", (double)bytes / (double)unit, units[i]);
	return scratch("%" PRIu64 " %s", bytes / unit, units[i]);
}

const char *words_size_limit(struct maybe limit)
{
	if (!limit.known)
		return "unknown";
	return limit.value == UNLIMITED ? "unlimited" : words_size(limit.value);
}

const char *words_duration(uint64_t ns)
{
	uint64_t seconds = ns / NSEC_PER_SEC;

	if (!seconds)
		return "under 1 s";
	if (seconds < 120)
		return scratch("%" PRIu64 " s", seconds);
	if (seconds < 7200)
		return scratch("%" PRIu64 " min", seconds / 60);
	return scratch("%" PRIu64 " h %" PRIu64 " min", seconds / 3600, seconds / 60 % 60);
}

const char *words_address(uint64_t address)
{
	return scratch("0x%" PRIx64, address);
}

const char *words_errno(uint32_t error)
{
	return system_error_name(error) ?: scratch("errno %u", error);
}

const char *words_signal(int signal)
{
	return system_signal_name(signal) ?: scratch("signal %d", signal);
}

const char *words_syscall(uint64_t number)
{
	return look_up(syscalls, number, "system call");
}

const char *words_call(const struct event *event)
{
	static const char *const calls[] = VMPIN_CALL_NAMES;

	switch (event->call) {
	case VMPIN_CALL_THREAD:
		return "thread creation";
	case VMPIN_CALL_PTRACE:
		return scratch("ptrace(%s)", look_up(ptrace_requests, event->request, "request"));
	case VMPIN_CALL_MEM_OPEN:
		return scratch("open of /proc/%d/mem", event->target_pid);
	case VMPIN_CALL_MEM_READ:
		return scratch("read of /proc/%d/mem", event->target_pid);
	case VMPIN_CALL_MEM_WRITE:
		return scratch("write to /proc/%d/mem", event->target_pid);
	case VMPIN_CALL_FD_OPEN:
		return scratch("open of /proc/%d/fd/N", event->target_pid);
	case VMPIN_CALL_SYSCALL:
		return words_syscall(event->request);
	case VMPIN_CALL_MADVISE:
		return "madvise(MADV_DONTFORK)";
	case VMPIN_CALL_PIN:
	case VMPIN_CALL_DRIVER:
		return scratch("%s registration", event->owner ?: "a");
	default:
		return event->call < ARRAY_SIZE(calls) ? calls[event->call] : "a call";
	}
}

const char *words_pin_kind(uint32_t kind)
{
	static const char *const kinds[] = VMPIN_PIN_KIND_NAMES;

	return kind < ARRAY_SIZE(kinds) ? kinds[kind] : "unknown";
}

const char *words_in(const struct site *site)
{
	const char *label = stack_label(site_stack(site));

	return label ? scratch(" in %s", label) : "";
}

const char *words_after(const struct starts *starts)
{
	enum { TOLD = 3 };
	const char *list = NULL;

	for (size_t i = 0; i < min64(starts->count, TOLD); i++)
		list = words_append(list, starts->items[i]);
	return list ? scratch(", after %s%s", list, starts->count > TOLD ? " and others" : "") : "";
}

const char *words_shorten(const char *list, size_t count)
{
	const char *comma = strlen(list) > SHORT_LIST ? memrchr(list, ',', SHORT_LIST) : NULL;

	return comma ? scratch("%.*s,... (%s in all; --json lists them)", (int)(comma - list), list,
			       words_number(count)) : list;
}

const char *words_append(const char *list, const char *item)
{
	/* Each item costs a copy of the list, and a saved answer can hold any number of items. */
	if (list && strlen(list) > LONGEST_LIST)
		return strcmp(list + strlen(list) - strlen(", ..."), ", ...") ?
		       scratch("%s, ...", list) : list;
	return list ? scratch("%s, %s", list, item) : item;
}
