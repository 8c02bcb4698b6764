/* SPDX-License-Identifier: GPL-2.0 */
/* The DWARF expressions that compilers and C libraries use in call frame information. */
#ifndef VMPIN_SYMBOLS_EXPRESSION_H
#define VMPIN_SYMBOLS_EXPRESSION_H

#include "model/stack.h"

struct result {
	uint64_t value;
	bool is_address;		/* of the stack word that holds the value */
};

/* 0 for a word that was not captured. */
uint64_t expression_read_stack(const struct site *site, uint64_t address);
/* @ops is Dwarf_Op[], and @regs has the general registers. */
bool expression_evaluate(struct blob ops, const struct site *site, const uint64_t *regs,
			 uint64_t cfa, struct result *result);

#endif
