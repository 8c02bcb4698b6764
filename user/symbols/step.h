/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Computes a caller's registers from a frame's registers. libdwfl could do this, but would load
 * every file again for each process. Here the CFI rules are read once and serve all ranks.
 */
#ifndef VMPIN_SYMBOLS_STEP_H
#define VMPIN_SYMBOLS_STEP_H

#include "model/stack.h"
#include "symbols/cfi.h"

struct machine {
	uint32_t number;		/* EM_* */
	unsigned int word_size;
	unsigned int sp;		/* the stack pointer's index in the registers */
	unsigned int link;		/* the link register's index, or 0 if there is none */
};

/* Holds a thread's registers in one frame. An unknown register is 0. */
struct thread {
	const struct site *site;
	const struct machine *machine;
	uint64_t ip;
	uint64_t regs[LINK_COLUMN + 1];
	bool in_call;			/* ip is a return address */
};

/* Leaves thread->machine NULL for an unknown architecture. */
void step_begin(struct thread *thread, const struct site *site);

/* The three functions below move @thread to its caller. @rules is a reply to REQUEST_RULES. */
bool step_by_rules(struct thread *thread, struct cursor rules);
/* Assumes that the function has not yet run an instruction. */
void step_from_entry(struct thread *thread);
/* Handles the parts of a vDSO that have no CFI available. */
bool step_from_vdso(struct thread *thread);

#endif
