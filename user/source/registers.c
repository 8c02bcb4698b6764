// SPDX-License-Identifier: GPL-2.0
#include "source/registers.h"

#include <elf.h>

#include "lib/arena.h"

#if defined(__x86_64__)
const uint32_t own_machine = EM_X86_64;
#elif defined(__aarch64__)
const uint32_t own_machine = EM_AARCH64;
#else
const uint32_t own_machine = EM_PPC64;
#endif

#define X86_64_FS_BASE	21

/* This is where a register set has rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, and rip. */
static const uint8_t x86_64_order[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 };

/* The members are places in a register set. arm64 and ppc64 have the general registers in order. */
static const struct layout {
	uint32_t machine;
	size_t count, ip, sp, link, thread_pointer;
} layouts[] = {
	{ EM_X86_64, 27, .ip = 16, .sp = 19, .thread_pointer = X86_64_FS_BASE },
	{ EM_AARCH64, 34, .ip = 32, .sp = 31, .link = 30 },
	{ EM_PPC64, 44, .ip = 32, .sp = 1, .link = 36, .thread_pointer = 13 },
};

bool registers_take(struct registers *to, uint32_t machine, const uint64_t *set, size_t size)
{
	const struct layout *layout = layouts;

	while (layout->machine != machine)
		if (++layout == layouts + ARRAY_SIZE(layouts))
			return false;
	if (size < layout->count * sizeof(*set))
		return false;
	*to = (struct registers){
		machine, set[layout->ip], set[layout->sp],
		.thread_pointer = layout->thread_pointer ? set[layout->thread_pointer] : 0,
	};
	for (size_t i = 0; i < (layout->link ? REGISTERS - 1 : ARRAY_SIZE(x86_64_order)); i++)
		to->all[i] = set[layout->link ? i : x86_64_order[i]];
	if (layout->link)
		to->all[REGISTERS - 1] = set[layout->link];
	return true;
}

/* On arm64 the bits above a return address's 48 may sign it. */
static uint64_t without_signature(uint32_t machine, uint64_t word)
{
	return machine == EM_AARCH64 ? word & ((1ULL << 48) - 1) : word;
}

struct site *registers_site(const struct registers *registers, const uint64_t *stack, size_t count,
			    const struct image *image)
{
	struct site *site = arena_alloc(sizeof(*site));
	uint64_t *all = arena_alloc(sizeof(registers->all));
	ARRAY(struct vmpin_stack_word) words = {};

	for (size_t i = 0; i < REGISTERS; i++)
		all[i] = without_signature(registers->machine, registers->all[i]);
	for (size_t i = 0; i < count; i++) {
		uint64_t word = without_signature(registers->machine, stack[i]);

		if (word - registers->sp <= STACK_WORDS * sizeof(word) || mappings_find(&image->code, word))
			*arena_add(&words) = (struct vmpin_stack_word){ i * sizeof(word), word, word >> 32 };
	}
	*site = (struct site){
		.image = image, .machine = registers->machine, .ip = registers->ip, .sp = registers->sp,
		.regs = { all, sizeof(registers->all) },
		.words = { words.items, words.count * sizeof(*words.items) },
	};
	return site;
}
