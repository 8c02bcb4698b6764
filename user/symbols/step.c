// SPDX-License-Identifier: GPL-2.0
#include "symbols/step.h"

#include <string.h>

#include "symbols/expression.h"

#define RED_ZONE		512

#define I386_EBP		5
/* __kernel_vsyscall pushes ecx, edx and ebp. */
#define I386_VSYSCALL_FRAME	12
/* From the signal number, where sp is when a handler returns. */
#define I386_SIGINFO		12
#define I386_SIGCONTEXT		4
#define I386_RT_SIGCONTEXT	160
/* In struct sigcontext, which has the general registers in reverse. */
#define I386_SAVED_EAX		44
#define I386_SAVED_EIP		56
#define AARCH64_FP		29
/* In struct rt_sigframe: x0 to x30, sp, pc. */
#define AARCH64_SAVED_X0	312

static const struct machine machines[] = {
	{ .number = EM_X86_64, .word_size = 8, .sp = 7 },
	{ .number = EM_386, .word_size = 4, .sp = 4 },
	{ .number = EM_AARCH64, .word_size = 8, .sp = 31, .link = 30 },
	{ .number = EM_PPC64, .word_size = 8, .sp = 1, .link = 32 },
};

void step_begin(struct thread *thread, const struct site *site)
{
	*thread = (struct thread){ .site = site, .ip = site->ip };
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (machines[i].number == site->machine)
			thread->machine = &machines[i];
	if (!thread->machine)
		return;
	if (site->regs.size)
		memcpy(thread->regs, site->regs.data, min64(site->regs.size, sizeof(thread->regs)));
	thread->regs[thread->machine->sp] = site->sp;
}

static bool apply_rule(const struct thread *thread, struct blob rule, uint64_t cfa, uint64_t *value)
{
	struct result result;

	if (!expression_evaluate(rule, thread->site, thread->regs, cfa, &result))
		return false;
	if (!result.is_address)
		*value = result.value;
	/* Rules still name a slot that an epilogue has popped: the register has its value back. */
	else if (result.value >= thread->site->sp || thread->site->sp - result.value > RED_ZONE)
		*value = expression_read_stack(thread->site, result.value);
	return true;
}

bool step_by_rules(struct thread *thread, struct cursor rules)
{
	const struct machine *machine = thread->machine;
	enum frame_kind kind = wire_get_number(&rules);
	struct thread caller = *thread;
	struct result cfa;

	if (!expression_evaluate(wire_get_blob(&rules), thread->site, thread->regs, 0, &cfa))
		return false;
	caller.regs[machine->sp] = cfa.value;
	caller.ip = machine->link && !thread->in_call ? thread->regs[machine->link] : 0;
	caller.in_call = kind != FRAME_SIGNAL;
	while (rules.left) {
		uint64_t column = wire_get_number(&rules), *value;

		if (column > RETURN_COLUMN)
			return false;
		value = column == RETURN_COLUMN ? &caller.ip : &caller.regs[column];
		if (!apply_rule(thread, wire_get_blob(&rules), cfa.value, value))
			*value = 0;
	}
	*thread = caller;
	return true;
}

static void pop_return_address(struct thread *thread)
{
	uint64_t *sp = &thread->regs[thread->machine->sp];

	thread->ip = expression_read_stack(thread->site, *sp);
	*sp += thread->machine->word_size;
}

void step_from_entry(struct thread *thread)
{
	if (thread->machine->link)
		thread->ip = thread->regs[thread->machine->link];
	else
		pop_return_address(thread);
	thread->in_call = true;
}

static void leave_i386_vsyscall(struct thread *thread)
{
	uint64_t *sp = &thread->regs[thread->machine->sp];

	thread->regs[I386_EBP] = expression_read_stack(thread->site, *sp);
	*sp += I386_VSYSCALL_FRAME;
	step_from_entry(thread);
}

static void leave_i386_signal(struct thread *thread)
{
	const struct site *site = thread->site;
	uint64_t sp = thread->regs[thread->machine->sp];
	bool has_siginfo = expression_read_stack(site, sp + 4) == sp + I386_SIGINFO;
	uint64_t context = sp + (has_siginfo ? I386_RT_SIGCONTEXT : I386_SIGCONTEXT);

	for (int i = 0; i < 8; i++)
		thread->regs[i] = expression_read_stack(site, context + I386_SAVED_EAX - 4 * i);
	thread->ip = expression_read_stack(site, context + I386_SAVED_EIP);
	thread->in_call = false;
}

static void leave_aarch64_signal(struct thread *thread)
{
	uint64_t saved = thread->regs[thread->machine->sp] + AARCH64_SAVED_X0;

	for (int i = 0; i < GENERAL_COLUMNS; i++, saved += 8)
		thread->regs[i] = expression_read_stack(thread->site, saved);
	thread->ip = expression_read_stack(thread->site, saved);
	thread->in_call = false;
}

/* A function with a frame has saved its return address beside the frame pointer. */
static bool is_in_aarch64_leaf(const struct thread *thread)
{
	return expression_read_stack(thread->site, thread->regs[AARCH64_FP] + 8) !=
	       thread->regs[thread->machine->link];
}

/* The vDSO calls nothing outside itself, so a return address in it is a signal handler's. */
bool step_from_vdso(struct thread *thread)
{
	uint32_t machine = thread->machine->number;

	if (machine == EM_386 && thread->in_call)
		leave_i386_signal(thread);
	else if (machine == EM_386)
		leave_i386_vsyscall(thread);
	else if (machine == EM_AARCH64 && thread->in_call)
		leave_aarch64_signal(thread);
	else if (machine == EM_AARCH64 && is_in_aarch64_leaf(thread))
		step_from_entry(thread);
	else
		return false;
	return true;
}
