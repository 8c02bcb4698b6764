/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a site from a thread's registers and stack, as ptrace or a core file gives them. */
#ifndef VMPIN_SOURCE_REGISTERS_H
#define VMPIN_SOURCE_REGISTERS_H

#include "model/stack.h"

#define STACK_WORDS	16384
#define REGISTERS	33

struct registers {
	uint32_t machine;		/* EM_* */
	uint64_t ip, sp;
	uint64_t all[REGISTERS];	/* in DWARF order */
	uint64_t thread_pointer;	/* 0 if the set does not have it */
};

/* The machine that vmpin itself runs on. */
extern const uint32_t own_machine;

/* Takes an elf_gregset_t of that machine. Returns false for another machine or size. */
bool registers_take(struct registers *to, uint32_t machine, const uint64_t *set, size_t size);
/* Keeps those of the @count words at the stack pointer that the module would keep. */
struct site *registers_site(const struct registers *registers, const uint64_t *stack, size_t count,
			    const struct image *image);

#endif
