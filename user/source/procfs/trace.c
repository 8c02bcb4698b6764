// SPDX-License-Identifier: GPL-2.0
/* A child is the tracer. If it gets stuck it is killed, and the kernel then lets the thread go. */
#include "source/procfs/trace.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "lib/arena.h"
#include "lib/child.h"
#include "model/words.h"
#include "source/procfs/task.h"
#include "source/sysfile.h"

#define STACK_WORDS	16384
#define REGISTERS	33
#define PATIENCE_NS	NSEC_PER_SEC

/* What the child tells of one thread. Only the words that could be read follow. */
struct message {
	pid_t tid;
	int error;
	char state;
	long syscall;
	uint64_t arguments[6], ip, sp, regs[REGISTERS], words[STACK_WORDS];
};

#if defined(__x86_64__)
#define MACHINE EM_X86_64
static void take_registers(struct message *to, const void *from)
{
	const struct user_regs_struct *r = from;
	const uint64_t regs[] = {
		r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9, r->r10,
		r->r11, r->r12, r->r13, r->r14, r->r15, r->rip
	};

	memcpy(to->regs, regs, sizeof(regs));
	to->ip = r->rip;
	to->sp = r->rsp;
}
#else
#ifdef __aarch64__
enum { MACHINE = EM_AARCH64, STACK_POINTER = 31, LINK = 30 };
#else
enum { MACHINE = EM_PPC64, STACK_POINTER = 1, LINK = 36 };
#endif
/* Both have the general registers in order, and then the pc. */
static void take_registers(struct message *to, const void *from)
{
	const uint64_t *regs = from;

	memcpy(to->regs, regs, sizeof(to->regs));
	to->regs[REGISTERS - 1] = regs[LINK];
	to->ip = regs[REGISTERS - 1];
	to->sp = regs[STACK_POINTER];
}
#endif

/* The kernel restarts these after a stop. Others, such as epoll_wait, would fail or end short. */
static bool survives_stop(const struct message *thread)
{
	static const char *const calls[] = {
		"futex", "wait4", "waitid", "*nanosleep", "poll", "ppoll", "select", "pselect6", "pause",
		"rt_sigsuspend", "restart_syscall", NULL
	};

	return thread->state == 'R' ||
	       (thread->state == 'S' && matches_any(words_syscall(thread->syscall), calls));
}

static int read_call(struct message *thread)
{
	char *text = sysfile_string("/proc/%d/syscall", thread->tid);
	uint64_t numbers[8];
	size_t count = 0;

	if (!text)
		return errno == EACCES ? -EPERM : -errno;
	if (starts_with(text, "running")) {
		thread->state = 'R';
		return 0;
	}
	thread->syscall = strtol(text, &text, 10);
	while (*text == ' ' && count < ARRAY_SIZE(numbers))
		numbers[count++] = strtoull(text, &text, 16);
	if (count < 2)
		return -ESRCH;
	memcpy(thread->arguments, numbers, (count - 2) * sizeof(*numbers));
	thread->sp = numbers[count - 2];
	thread->ip = numbers[count - 1];
	return 0;
}

static size_t read_stack(struct message *thread)
{
	ssize_t size = process_vm_readv(thread->tid, &(struct iovec){ thread->words, sizeof(thread->words) },
					1, &(struct iovec){ (void *)thread->sp, sizeof(thread->words) }, 1, 0);

	return size > 0 ? size : 0;
}

static size_t read_stopped(struct message *thread)
{
	elf_gregset_t regs;
	struct iovec room = { &regs, sizeof(regs) };
	size_t size = 0;
	int status = 0;

	if (ptrace(PTRACE_SEIZE, thread->tid, 0, 0) || ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0) ||
	    waitpid(thread->tid, &status, __WALL) < 0 ||
	    ptrace(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS, &room)) {
		thread->error = -errno;
	} else if (room.iov_len != sizeof(regs)) {
		thread->error = -ENOEXEC;
	} else {
		take_registers(thread, &regs);
		size = read_stack(thread);
	}
	/* If a signal came first, it was that which stopped the thread, and it must still arrive. */
	ptrace(PTRACE_DETACH, thread->tid, 0, status >> 16 ? 0L : (long)WSTOPSIG(status));
	return size;
}

static void trace(const void *context)
{
	struct message *thread = xzalloc(sizeof(*thread));

	array_for_each(tid, (const struct pids *)context) {
		struct task_status status = {};
		size_t size = 0;

		memset(thread, 0, offsetof(struct message, words));
		thread->tid = *tid;
		thread->syscall = -1;
		thread->error = task_read_status(*tid, &status);
		thread->state = status.state;
		thread->error = thread->error ?: status.state == 'Z' ? -ESRCH : read_call(thread);
		if (!thread->error)
			size = survives_stop(thread) ? read_stopped(thread) : read_stack(thread);
		if (!child_send(PARENT_SOCKET, thread, offsetof(struct message, words) + size))
			break;
	}
	free(thread);
}

static struct site *site_of(const struct message *thread, size_t count, const struct image *image)
{
	struct site *site = arena_alloc(sizeof(*site));
	ARRAY(struct vmpin_stack_word) words = {};

	for (size_t i = 0; i < count; i++) {
		uint64_t word = thread->words[i];

		if (word - thread->sp <= sizeof(thread->words) || mappings_find(&image->code, word))
			*arena_add(&words) = (struct vmpin_stack_word){ i * sizeof(word), word, word >> 32 };
	}
	*site = (struct site){
		.image = image, .machine = MACHINE, .ip = thread->ip, .sp = thread->sp,
		.regs = { arena_memdup(thread->regs, sizeof(thread->regs)), sizeof(thread->regs) },
		.words = { words.items, words.count * sizeof(*words.items) },
	};
	return site;
}

static void add_sample(struct process *process, const struct message *thread, size_t size)
{
	struct sample *sample = arena_add(&process->threads);

	*sample = (struct sample){ .tid = thread->tid, .state = (unsigned char)thread->state };
	if (thread->error)
		return;
	sample->site = site_of(thread, (size - offsetof(struct message, words)) / sizeof(uint64_t),
			       &process->image);
	if (thread->syscall >= 0)
		sample->syscall = known(thread->syscall);
	if (thread->syscall == SYS_futex)
		sample->futex = known(thread->arguments[0]);
	if (thread->syscall == SYS_read || thread->syscall == SYS_write)
		sample->fd = known(thread->arguments[0]);
}

int trace_read_threads(struct process *process)
{
	struct pids tids = sysfile_list_numbers("/proc/%d/task", process->actor.pid);
	struct message *thread = NULL;
	struct child tracer;
	ssize_t size = 0;
	int error = 0;

	if (!child_start(&tracer, trace, &tids)) {
		free(tids.items);
		return -EAGAIN;
	}
	for (size_t i = 0; i < tids.count && size >= 0; i++) {
		size = child_receive(tracer.socket, monotonic_ns() + PATIENCE_NS, (void **)&thread);
		if (size >= 0 && (thread->error == -ESRCH || thread->error == -ENOENT))
			continue;
		error = error ?: size < 0 ? (int)size : thread->error;
		if (size >= 0)
			add_sample(process, thread, size);
	}
	process->threads.total = process->threads.count;
	child_stop(&tracer, size == -ETIMEDOUT);
	free(thread);
	free(tids.items);
	return error;
}
