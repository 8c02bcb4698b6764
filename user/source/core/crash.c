// SPDX-License-Identifier: GPL-2.0
#include "source/core/crash.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/procfs.h>

#include "lib/arena.h"
#include "source/core/image.h"
#include "source/interp_frames.h"
#include "source/parse/task.h"
#include "source/registers.h"
#include "symbols/python/frames.h"

#define PAGE_WORDS	512
/* A signal's frame is smaller than this, with the largest set of vector registers. */
#define FRAME_BYTES	(16 << 10)
/* glibc's list of robust futexes is empty and points to itself, and this offset follows it. */
#define ROBUST_OFFSET	(-32)

/* These are places, in words, in the frame that Linux on x86-64 builds for a signal's handler. */
enum {
	FRAME_R8 = 5, FRAME_RSP = 20, FRAME_RIP, FRAME_SEGMENTS = 23, FRAME_ERROR, FRAME_TRAP, FRAME_ADDRESS = 27,
	FRAME_SIGINFO = 38, FRAME_WORDS = 42,
};

enum { TRAP_DIVIDE = 0, TRAP_OPCODE = 6, TRAP_PROTECTION = 13, TRAP_PAGE_FAULT = 14 };
enum { USER_CODE_SEGMENT = 0x33, PAGE_WAS_PRESENT = 1 };

/* This is where that frame has rax, rdx, rcx, rbx, rsi, rdi, rbp and rsp. */
static const uint8_t frame_order[] = { 18, 17, 19, 16, 14, 13, 15, FRAME_RSP };

/* The stack pointer of a stack that has overflowed lies below its memory. */
static void read_stack(const struct core *core, uint64_t sp, uint64_t stack[STACK_WORDS])
{
	size_t size = STACK_WORDS * sizeof(*stack), page = PAGE_WORDS * sizeof(*stack), skipped = 0;

	memset(stack, 0, size);
	while (skipped < size && !memory_read(&core->memory, sp + skipped, (char *)stack + skipped, size - skipped))
		skipped += page - (sp + skipped) % page;
}

static struct site *site_at(const struct core *core, const struct registers *registers, const struct image *image,
			    uint64_t stack[STACK_WORDS])
{
	read_stack(core, registers->sp, stack);
	return registers_site(registers, stack, STACK_WORDS, image);
}

static uint64_t find_anchor(const struct core *core, uint64_t thread_pointer)
{
	uint64_t start = (thread_pointer & ~7ULL) - (core->machine == EM_PPC64 ? 0x7000 : 0) - VMPIN_OWNER_REACH;
	uint64_t words[2];

	for (uint64_t at = start; thread_pointer && at < start + 2 * VMPIN_OWNER_REACH; at += sizeof(*words))
		if (memory_read(&core->memory, at, words, sizeof(words)) == sizeof(words) && words[0] == at &&
		    (int64_t)words[1] == ROBUST_OFFSET)
			return at;
	return 0;
}

static void read_python(const struct core *core, struct site *site, uint64_t thread_pointer)
{
	const struct vmpin_recipe *recipe = python_recipe(site->image);
	struct message message = {};

	if (!recipe)
		return;
	interp_frames_put(&core->memory, find_anchor(core, thread_pointer), recipe, &message);
	site->interp = interp_frames_get(&(struct cursor){ arena_memdup(message.data, message.size), message.size });
	free(message.data);
}

static bool has_address(int signal, int code)
{
	return (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE) && code > 0 &&
	       code != SI_KERNEL;
}

/* Without SA_SIGINFO the frame has no siginfo, but it tells of the trap. */
static bool take_fault(struct event *event, const uint64_t *frame)
{
	siginfo_t info = {};

	memcpy(&info, frame + FRAME_SIGINFO, (FRAME_WORDS - FRAME_SIGINFO) * sizeof(*frame));
	if (frame[FRAME_TRAP] == TRAP_PAGE_FAULT && event->signal == SIGSEGV)
		info = (siginfo_t){
			.si_signo = SIGSEGV, .si_code = frame[FRAME_ERROR] & PAGE_WAS_PRESENT ? SEGV_ACCERR : SEGV_MAPERR,
			.si_addr = (void *)frame[FRAME_ADDRESS],
		};
	else if (frame[FRAME_TRAP] == TRAP_PROTECTION && event->signal == SIGSEGV)
		info = (siginfo_t){ .si_signo = SIGSEGV, .si_code = SI_KERNEL };
	else if (info.si_addr != (void *)frame[FRAME_RIP] && info.si_addr != (void *)frame[FRAME_ADDRESS])
		info = (siginfo_t){
			.si_signo = event->signal, .si_addr = (void *)frame[FRAME_RIP],
			.si_code = (event->signal == SIGFPE && frame[FRAME_TRAP] == TRAP_DIVIDE) ||
				   (event->signal == SIGILL && frame[FRAME_TRAP] == TRAP_OPCODE),
		};
	if (!has_address(info.si_signo, info.si_code > 0))
		return false;
	event->fault_signal = info.si_signo;
	event->fault_code = info.si_code;
	event->address = (struct maybe){ (uint64_t)info.si_addr, info.si_code != SI_KERNEL };
	return true;
}

/*
 * MPI libraries and Fortran catch a fault and raise it again. Either the handler still runs, which the
 * rules check, or it has returned to the fault and its frame lies just below the stack pointer.
 */
static void find_handled_fault(const struct core *core, struct event *event, uint64_t stack[STACK_WORDS])
{
	read_stack(core, event->site->sp - FRAME_BYTES, stack);
	for (const uint64_t *frame = stack; frame + FRAME_WORDS <= stack + STACK_WORDS; frame++) {
		bool returned = frame < stack + FRAME_BYTES / sizeof(*stack);
		struct registers registers;

		if ((frame[0] | 1) != 7 || frame[1] || (frame[FRAME_SEGMENTS] & 0xffff) != USER_CODE_SEGMENT ||
		    (returned && (frame[FRAME_RIP] != event->site->ip || frame[FRAME_RSP] != event->site->sp)) ||
		    !take_fault(event, frame))
			continue;
		registers = (struct registers){ EM_X86_64, .ip = frame[FRAME_RIP], .sp = frame[FRAME_RSP] };
		for (size_t i = 0; i < ARRAY_SIZE(frame_order); i++) {
			registers.all[i] = frame[frame_order[i]];
			registers.all[ARRAY_SIZE(frame_order) + i] = frame[FRAME_R8 + i];
		}
		event->fault_site = site_at(core, &registers, event->site->image, stack);
		event->fault_site->interp = event->site->interp;
		event->flags |= returned ? VMPIN_EVENT_AT_FAULT : VMPIN_EVENT_IN_HANDLER;
		return;
	}
}

static void read_signal(const struct core *core, struct event *event, const struct elf_prstatus *first)
{
	const siginfo_t *info = core_note(core, NT_SIGINFO, sizeof(*info)).data;

	event->signal = info ? info->si_signo : first->pr_cursig;
	event->signal_code = info ? info->si_code : SI_KERNEL;
	if (info && has_address(info->si_signo, info->si_code))
		event->address = known((uint64_t)info->si_addr);
	if (info && info->si_code <= SI_USER && info->si_pid == event->actor.pid)
		event->flags |= VMPIN_EVENT_SELF_SENT;
}

static void read_actor(const struct core *core, struct actor *actor)
{
	const struct elf_prpsinfo *process = core_note(core, NT_PRPSINFO, sizeof(*process)).data;

	if (process)
		*actor = (struct actor){
			.pid = process->pr_pid, .ppid = process->pr_ppid, .uid = process->pr_uid,
			.comm = arena_strndup(process->pr_fname, sizeof(process->pr_fname)),
			.forked = process->pr_flag & PF_FORKNOEXEC,
			/* Two nodes may have given out the same pid, so the file stands for the process. */
			.start_time = core->status.st_ino,
		};
}

/* On arm64 the thread pointer is in a note of its own, which follows the thread's registers. */
static uint64_t thread_pointer_after(const struct core *core, const struct core_note *note)
{
	while (++note < core->notes.items + core->notes.count && note->type != NT_PRSTATUS)
		if (note->type == NT_ARM_TLS && note->data.size >= sizeof(uint64_t))
			return *(const uint64_t *)note->data.data;
	return 0;
}

/* The first thread is the one that took the signal. */
static void read_thread(const struct core *core, struct event *event, const struct image *image,
			const struct core_note *note, uint64_t stack[STACK_WORDS])
{
	const struct elf_prstatus *thread = note->data.data;
	size_t offset = offsetof(struct elf_prstatus, pr_reg);
	struct registers registers;
	struct site *site;

	if (note->data.size < offset ||
	    !registers_take(&registers, core->machine, (const uint64_t *)((const char *)thread + offset),
			    note->data.size - offset))
		return;
	site = site_at(core, &registers, image, stack);
	read_python(core, site, registers.thread_pointer ?: thread_pointer_after(core, note));
	*arena_add(&event->threads) = (struct sample){ thread->pr_pid, thread->pr_pid, .state = 'X', .site = site };
	if (event->threads.total++)
		return;
	event->actor.tid = thread->pr_pid;
	event->site = site;
	read_signal(core, event, thread);
	if (core->machine == EM_X86_64 && (event->flags & VMPIN_EVENT_SELF_SENT))
		find_handled_fault(core, event, stack);
	event->threads.items->fault_site = event->fault_site;
}

const char *core_read_crash(const struct core *core, struct event *event)
{
	uint64_t time = core->status.st_mtim.tv_sec * NSEC_PER_SEC + core->status.st_mtim.tv_nsec;
	uint64_t *stack = xzalloc(STACK_WORDS * sizeof(*stack));
	const struct image *image;
	const GElf_Phdr *segment;

	*event = (struct event){
		.id = time, .first_time = time, .last_time = time, .count = 1, .kind = VMPIN_EVENT_KIND_CRASH,
		.wanted = true,
	};
	read_actor(core, &event->actor);
	image = core_read_image(core, &event->actor, &event->usage);
	array_for_each(note, &core->notes)
		if (note->type == NT_PRSTATUS)
			read_thread(core, event, image, note, stack);
	free(stack);
	segment = event->address.known ? core_segment(core, event->address.value) : NULL;
	if (segment)
		*arena_add(&event->maps) = core_mapping(core, segment);
	return event->site ? NULL : scratch("is from a CPU that vmpin does not know (ELF machine %u): use gdb", core->machine);
}
