// SPDX-License-Identifier: GPL-2.0
#include "symbols/step.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#define RED_ZONE		512

#define I386_EBP		5
/* __kernel_vsyscall pushes ecx, edx and ebp. */
#define I386_VSYSCALL_FRAME	12
/* These offsets count from the signal number, where sp points when a handler returns. */
#define I386_SIGINFO		12
#define I386_SIGCONTEXT		4
#define I386_RT_SIGCONTEXT	160
/* These offsets are in struct sigcontext, which has the general registers in reverse order. */
#define I386_SAVED_EAX		44
#define I386_SAVED_EIP		56
#define AARCH64_FP		29
/* At this offset, struct rt_sigframe holds x0 to x30, sp and pc. */
#define AARCH64_SAVED_X0	312
/* A function saves its link register at this offset in the caller's frame. */
#define PPC64_SAVED_LINK	16

static const struct machine machines[] = {
	{ .number = EM_X86_64, .word_size = 8, .sp = 7 },
	{ .number = EM_386, .word_size = 4, .sp = 4 },
	{ .number = EM_AARCH64, .word_size = 8, .sp = 31, .link = 30 },
	{ .number = EM_PPC64, .word_size = 8, .sp = 1, .link = LINK_COLUMN },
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

/* The evaluator below handles the DWARF operations that compilers and C libraries use in CFI. */
#define MAX_DEPTH	16

struct result {
	uint64_t value;
	bool is_address;		/* @value is the stack address that holds the result */
};

struct evaluation {
	const struct site *site;
	const uint64_t *regs;
	uint64_t cfa;
	uint64_t values[MAX_DEPTH];
	size_t depth;
	bool is_address, failed;
};

static int compare_offsets(const void *offset, const void *item)
{
	const struct vmpin_stack_word *word = item;

	return compare64(*(const uint64_t *)offset, word->offset);
}

/* Returns 0 for a stack word that the module did not capture. */
static uint64_t read_stack(const struct site *site, uint64_t address)
{
	const struct vmpin_stack_word *word = NULL;
	uint64_t offset = address - site->sp;

	if (site->words.size)
		word = bsearch(&offset, site->words.data, site->words.size / sizeof(*word),
			       sizeof(*word), compare_offsets);
	return word ? (uint64_t)word->high << 32 | word->low : 0;
}

static void push(struct evaluation *state, uint64_t value)
{
	if (state->depth < MAX_DEPTH)
		state->values[state->depth++] = value;
	else
		state->failed = true;
}

static uint64_t pop(struct evaluation *state)
{
	if (state->depth)
		return state->values[--state->depth];
	state->failed = true;
	return 0;
}

static void push_register(struct evaluation *state, uint64_t number, uint64_t offset)
{
	if (number < GENERAL_COLUMNS)
		push(state, state->regs[number] + offset);
	else
		state->failed = true;
}

static void combine(struct evaluation *state, uint8_t atom)
{
	uint64_t right = pop(state), left = pop(state);

	if (atom == DW_OP_plus)
		push(state, left + right);
	else if (atom == DW_OP_minus)
		push(state, left - right);
	else if (atom == DW_OP_mul)
		push(state, left * right);
	else if (atom == DW_OP_and)
		push(state, left & right);
	else if (atom == DW_OP_shl && right < 64)
		push(state, left << right);
	else if (atom == DW_OP_ge)
		push(state, (int64_t)left >= (int64_t)right);
	else
		state->failed = true;
}

static void execute(struct evaluation *state, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(state, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(state, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(state, op->atom - DW_OP_breg0, op->number);
		break;
	case DW_OP_bregx:
		push_register(state, op->number, op->number2);
		break;
	case DW_OP_regx:
		push_register(state, op->number, 0);
		state->is_address = false;
		break;
	case DW_OP_call_frame_cfa:
		push(state, state->cfa);
		break;
	case DW_OP_plus_uconst:
		push(state, pop(state) + op->number);
		break;
	case DW_OP_deref:
		push(state, read_stack(state->site, pop(state)));
		break;
	case DW_OP_drop:
		pop(state);
		break;
	case DW_OP_stack_value:
		state->is_address = false;
		break;
	default:
		combine(state, op->atom);
	}
}

/* @ops is Dwarf_Op[], and @regs has the general registers. */
static bool evaluate(struct blob ops, const struct site *site, const uint64_t *regs,
		     uint64_t cfa, struct result *result)
{
	struct evaluation state = { .site = site, .regs = regs, .cfa = cfa, .is_address = true };

	for (size_t i = 0; i < ops.size / sizeof(Dwarf_Op); i++)
		execute(&state, (const Dwarf_Op *)ops.data + i);
	result->value = pop(&state);
	result->is_address = state.is_address;
	return !state.failed;
}

static bool apply_rule(const struct thread *thread, struct blob rule, uint64_t cfa, uint64_t *value)
{
	struct result result;

	if (!evaluate(rule, thread->site, thread->regs, cfa, &result))
		return false;
	if (!result.is_address)
		*value = result.value;
	/* In an epilogue a rule may name a popped slot. The register is then already restored. */
	else if (result.value >= thread->site->sp || thread->site->sp - result.value > RED_ZONE)
		*value = read_stack(thread->site, result.value);
	return true;
}

static bool counts_from_sp(const struct machine *machine, struct blob rule)
{
	const Dwarf_Op *op = rule.data;

	return rule.size == sizeof(*op) && op->atom == DW_OP_bregx && op->number == machine->sp;
}

bool step_by_rules(struct thread *thread, struct cursor rules)
{
	const struct machine *machine = thread->machine;
	enum frame_kind kind = wire_get_number(&rules);
	struct blob cfa_rule = wire_get_blob(&rules);
	struct thread caller = *thread;
	struct result cfa;

	if (!evaluate(cfa_rule, thread->site, thread->regs, 0, &cfa))
		return false;
	/*
	 * A leaf saves the frame pointer below sp, which the module does not capture. The back
	 * chain replaces only a frame pointer, since each vDSO function makes two frames.
	 */
	if (machine->number == EM_PPC64 && thread->in_call && kind != FRAME_SIGNAL &&
	    !counts_from_sp(machine, cfa_rule))
		cfa.value = read_stack(thread->site, thread->regs[machine->sp]) ?: cfa.value;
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

	thread->ip = read_stack(thread->site, *sp);
	*sp += thread->machine->word_size;
}

void step_from_entry(struct thread *thread)
{
	const struct machine *machine = thread->machine;

	/* The scv instruction overwrites the link register, so the function has saved it. */
	if (machine->number == EM_PPC64 && thread->regs[machine->link] == thread->ip)
		thread->ip = read_stack(thread->site, thread->regs[machine->sp] + PPC64_SAVED_LINK);
	else if (machine->link)
		thread->ip = thread->regs[machine->link];
	else
		pop_return_address(thread);
	thread->in_call = true;
}

static void leave_i386_vsyscall(struct thread *thread)
{
	uint64_t *sp = &thread->regs[thread->machine->sp];

	thread->regs[I386_EBP] = read_stack(thread->site, *sp);
	*sp += I386_VSYSCALL_FRAME;
	step_from_entry(thread);
}

static void leave_i386_signal(struct thread *thread)
{
	const struct site *site = thread->site;
	uint64_t sp = thread->regs[thread->machine->sp];
	bool has_siginfo = read_stack(site, sp + 4) == sp + I386_SIGINFO;
	uint64_t context = sp + (has_siginfo ? I386_RT_SIGCONTEXT : I386_SIGCONTEXT);

	for (int i = 0; i < 8; i++)
		thread->regs[i] = read_stack(site, context + I386_SAVED_EAX - 4 * i);
	thread->ip = read_stack(site, context + I386_SAVED_EIP);
	thread->in_call = false;
}

static void leave_aarch64_signal(struct thread *thread)
{
	uint64_t saved = thread->regs[thread->machine->sp] + AARCH64_SAVED_X0;

	for (int i = 0; i < GENERAL_COLUMNS; i++, saved += 8)
		thread->regs[i] = read_stack(thread->site, saved);
	thread->ip = read_stack(thread->site, saved);
	thread->in_call = false;
}

/* A function that is no leaf has saved the link register beside the frame pointer. */
static bool is_in_aarch64_leaf(const struct thread *thread)
{
	return read_stack(thread->site, thread->regs[AARCH64_FP] + 8) !=
	       thread->regs[thread->machine->link];
}

/* The vDSO calls no outside code, so a return address in the vDSO is a signal trampoline. */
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
