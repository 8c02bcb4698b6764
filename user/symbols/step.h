/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From one frame's registers to its caller's. libdwfl could do this, but only with every file
 * loaded anew for each process; these rules are read once and serve all ranks.
 */
#ifndef VMPIN_SYMBOLS_STEP_H
#define VMPIN_SYMBOLS_STEP_H

#include "model/stack.h"
#include "symbols/cfi.h"

struct machine {
	uint32_t number;		/* EM_* */
	unsigned int word_size;
	unsigned int sp;		/* index in the site's registers */
	unsigned int link;		/* likewise; 0 if a call pushes its return address */
};

/* A thread, as it was in one frame. What is not known is 0. */
struct thread {
	const struct site *site;
	const struct machine *machine;
	uint64_t ip;
	uint64_t regs[LINK_COLUMN + 1];
	bool in_call;			/* ip is a return address */
};

/* The machine stays NULL if it is not known. */
void step_begin(struct thread *thread, const struct site *site);

/* These move to the caller. @rules is a reply to REQUEST_RULES. */
bool step_by_rules(struct thread *thread, struct cursor rules);
/* For a function that has not run one instruction. */
void step_from_entry(struct thread *thread);
/* For the parts of a vDSO that have no rules to be had. */
bool step_from_vdso(struct thread *thread);

#endif
