// SPDX-License-Identifier: GPL-2.0
#include "symbols/expression.h"

#include <dwarf.h>
#include <stdlib.h>

#include "symbols/cfi.h"

#define MAX_DEPTH	16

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

uint64_t expression_read_stack(const struct site *site, uint64_t address)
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
		push(state, expression_read_stack(state->site, pop(state)));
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

bool expression_evaluate(struct blob ops, const struct site *site, const uint64_t *regs,
			 uint64_t cfa, struct result *result)
{
	struct evaluation state = { .site = site, .regs = regs, .cfa = cfa, .is_address = true };

	for (size_t i = 0; i < ops.size / sizeof(Dwarf_Op); i++)
		execute(&state, (const Dwarf_Op *)ops.data + i);
	result->value = pop(&state);
	result->is_address = state.is_address;
	return !state.failed;
}
