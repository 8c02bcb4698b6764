// SPDX-License-Identifier: GPL-2.0
/* A child is the tracer. A stuck child is killed, and the kernel then lets the thread go. */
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
#include <uapi/vmpin_call.h>

#include "lib/arena.h"
#include "lib/child.h"
#include "model/words.h"
#include "source/procfs/interp_frames.h"
#include "source/procfs/task.h"
#include "source/sysfile.h"
#include "symbols/python/frames.h"

#define STACK_WORDS	16384
#define REGISTERS	33
#define PATIENCE_NS	NSEC_PER_SEC

struct errand {
	struct pids tids;
	const struct vmpin_recipe *recipe;	/* NULL unless the process runs Python */
};

/*
 * The child sends this struct for each thread, cut after the last stack word that was read. The
 * interpreter's frames come next.
 */
struct traced_thread {
	pid_t tid;
	int error;
	char state;
	long syscall;
	uint64_t arguments[6], ip, sp, regs[REGISTERS], words[STACK_WORDS];
};

#if defined(__x86_64__)
#define MACHINE EM_X86_64
static void take_registers(struct traced_thread *to, const void *from)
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
/* arm64 and ppc64 both have the general registers in order, and then the pc. */
static void take_registers(struct traced_thread *to, const void *from)
{
	const uint64_t *regs = from;

	memcpy(to->regs, regs, sizeof(to->regs));
	to->regs[REGISTERS - 1] = regs[LINK];
	to->ip = regs[REGISTERS - 1];
	to->sp = regs[STACK_POINTER];
}
#endif

/* On arm64 a return address may be signed. The instruction is xpaclri, which older CPUs ignore. */
static uint64_t without_signature(uint64_t word)
{
#ifdef __aarch64__
	__asm__("mov x30, %0; hint #7; mov %0, x30" : "+r"(word) : : "x30");
#endif
	return word;
}

/* The kernel restarts these calls after a stop. Others, such as epoll_wait, fail or end short. */
static bool survives_stop(const struct traced_thread *thread)
{
	static const char *const calls[] = {
		"futex", "wait4", "waitid", "*nanosleep", "poll", "ppoll", "select", "pselect6", "pause",
		"rt_sigsuspend", "restart_syscall", NULL
	};

	return thread->state == 'R' ||
	       (thread->state == 'S' && matches_any(words_syscall(thread->syscall), calls));
}

static int read_call(struct traced_thread *thread)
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

static size_t read_stack(struct traced_thread *thread, const struct vmpin_recipe *recipe,
			 struct message *interp)
{
	ssize_t size = process_vm_readv(thread->tid, &(struct iovec){ thread->words, sizeof(thread->words) },
					1, &(struct iovec){ (void *)thread->sp, sizeof(thread->words) }, 1, 0);

	if (recipe)
		interp_frames_put(thread->tid, recipe, interp);
	return size > 0 ? size : 0;
}

static size_t read_stopped(struct traced_thread *thread, const struct vmpin_recipe *recipe,
			   struct message *interp)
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
		size = read_stack(thread, recipe, interp);
	}
	/* If a signal stopped the thread before the interrupt did, the signal must still arrive. */
	ptrace(PTRACE_DETACH, thread->tid, 0, status >> 16 ? 0L : (long)WSTOPSIG(status));
	return size;
}

static void trace(const void *context)
{
	struct traced_thread *thread = xzalloc(sizeof(*thread));
	const struct errand *errand = context;
	struct message interp = {};

	array_for_each(tid, &errand->tids) {
		struct task_status status = {};
		size_t size = 0;

		memset(thread, 0, offsetof(struct traced_thread, words));
		interp.size = 0;
		thread->tid = *tid;
		thread->syscall = -1;
		thread->error = task_read_status(*tid, &status);
		thread->state = status.state;
		thread->error = thread->error ?: status.state == 'Z' ? -ESRCH : read_call(thread);
		if (!thread->error)
			size = survives_stop(thread) ? read_stopped(thread, errand->recipe, &interp) :
						       read_stack(thread, errand->recipe, &interp);
		if (!child_send(PARENT_SOCKET, thread, offsetof(struct traced_thread, words) + size) ||
		    !child_send(PARENT_SOCKET, interp.data, interp.size))
			break;
	}
	free(interp.data);
	free(thread);
}

static struct site *site_of(const struct traced_thread *thread, size_t count, const struct image *image)
{
	struct site *site = arena_alloc(sizeof(*site));
	uint64_t *regs = arena_alloc(sizeof(thread->regs));
	ARRAY(struct vmpin_stack_word) words = {};

	for (size_t i = 0; i < REGISTERS; i++)
		regs[i] = without_signature(thread->regs[i]);
	for (size_t i = 0; i < count; i++) {
		uint64_t word = without_signature(thread->words[i]);

		if (word - thread->sp <= sizeof(thread->words) || mappings_find(&image->code, word))
			*arena_add(&words) = (struct vmpin_stack_word){ i * sizeof(word), word, word >> 32 };
	}
	*site = (struct site){
		.image = image, .machine = MACHINE, .ip = thread->ip, .sp = thread->sp,
		.regs = { regs, sizeof(thread->regs) },
		.words = { words.items, words.count * sizeof(*words.items) },
	};
	return site;
}

static void add_sample(struct process *process, const struct traced_thread *thread, size_t size,
		       struct cursor interp, const struct image *image)
{
	struct sample *sample = arena_add(&process->threads);
	struct vmpin_call_wait wait;

	*sample = (struct sample){ .tid = thread->tid, .state = (unsigned char)thread->state };
	if (thread->error)
		return;
	sample->site = site_of(thread, (size - offsetof(struct traced_thread, words)) / sizeof(uint64_t),
			       image);
	sample->site->interp = interp_frames_get(&interp);
	if (thread->syscall < 0)
		return;
	wait = vmpin_call_wait_of(thread->syscall, thread->arguments);
	sample->syscall = known(thread->syscall);
	sample->arguments = (struct blob){
		arena_memdup(thread->arguments, sizeof(thread->arguments)), sizeof(thread->arguments)
	};
	sample->flags = wait.flags;
	sample->child = wait.child;
	sample->futex = (struct maybe){ wait.futex, wait.futex };
	sample->fd = (struct maybe){ wait.fd, wait.fd >= 0 };
}

/* Nobody saw the fork, so the parent's current thread count stands in for the count at the fork. */
static void guess_at_fork(struct process *process)
{
	struct task_status parent = {};

	if (process->actor.forked && !task_read_status(process->actor.ppid, &parent) && parent.threads > 1)
		process->threads.at_fork = parent.threads;
	process->threads.fork_unseen = true;
	process->threads.handlers = true;
}

int trace_read_threads(struct process *process)
{
	const struct errand errand = {
		sysfile_list_numbers("/proc/%d/task", process->actor.pid), python_recipe(&process->image)
	};
	struct traced_thread *thread = NULL;
	/* The sites outlive this copy of the process. */
	const struct image *image = arena_memdup(&process->image, sizeof(*image));
	struct child tracer;
	ssize_t size = 0;
	int error = 0;

	if (!child_start(&tracer, trace, &errand)) {
		free(errand.tids.items);
		return -EAGAIN;
	}
	for (size_t i = 0; i < errand.tids.count && size >= 0; i++) {
		uint64_t deadline = monotonic_ns() + PATIENCE_NS;
		struct cursor interp = {};

		size = child_receive(tracer.socket, deadline, (void **)&thread);
		size = size < 0 ? size : wire_receive(tracer.socket, deadline, &interp) ?: size;
		if (size >= 0 && (thread->error == -ESRCH || thread->error == -ENOENT))
			continue;
		error = error ?: size < 0 ? (int)size : thread->error;
		if (size >= 0)
			add_sample(process, thread, size, interp, image);
	}
	guess_at_fork(process);
	process->threads.total = process->threads.count;
	child_stop(&tracer, size == -ETIMEDOUT);
	free(thread);
	free(errand.tids.items);
	return error;
}
