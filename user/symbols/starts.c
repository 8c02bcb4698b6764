// SPDX-License-Identifier: GPL-2.0
#include "symbols/starts.h"

#include "lib/arena.h"
#include "model/call.h"
#include "symbols/location.h"

struct mpi_call {
	const char *name;
	uint32_t line;
};

struct mpi_calls {
	struct mpi_call *items;
	size_t count, capacity;
};

static int by_line(const void *a, const void *b)
{
	return compare64(((const struct mpi_call *)a)->line, ((const struct mpi_call *)b)->line);
}

/* A compiler reorders code, so it is the lines that tell which calls come first. */
static struct mpi_calls calls_before(const struct site *site, const struct frame *wait)
{
	const struct frame *caller = wait + 1;
	struct location location = location_find(site->image, caller->address - 1);
	struct cursor reply = location_ask(&location, REQUEST_MPI_CALLEES, caller->address - 1, 0);
	struct mpi_calls calls = {};

	while (reply.left) {
		struct frame callee = { .object = wait->object, .function = wire_get_text(&reply) };
		uint64_t address = wire_get_number(&reply) + location.bias.value;
		struct stack at = {};

		location_add_frames(&location, address, address - 1, true, &at);
		if (frame_is_call(&callee) && at.items->line < caller->line &&
		    same_text(at.items->function, caller->function) && same_text(at.items->file, caller->file))
			*arena_add(&calls) = (struct mpi_call){ call_name(&at, &callee), at.items->line };
	}
	array_sort_unique(&calls, by_line);
	return calls;
}

static bool completes_requests(const char *call)
{
	return matches_any(call, NAMES("MPI_Wait*", "MPI_Test*"));
}

void starts_find(struct site *site)
{
	struct stack *stack = &site->stack;
	const struct frame *wait = stack_mpi_frame(stack);
	struct mpi_calls calls;
	size_t first = 0;

	if (!stack_return_address(stack) || !wait[1].file || !completes_requests(stack_mpi_call(stack)))
		return;
	calls = calls_before(site, wait);
	if (!calls.items)
		return;
	while (calls.count && call_start_of(calls.items[calls.count - 1].name) == START_NONE)
		calls.count--;
	/* What was started before an earlier wait has most likely been completed by it. */
	for (size_t i = 0; i < calls.count; i++)
		first = completes_requests(calls.items[i].name) ? i : first;
	for (const struct mpi_call *call = calls.items + first; call < calls.items + calls.count; call++)
		if (call_start_of(call->name) != START_NONE)
			*arena_add(&stack->starts) = arena_strdup(scratch("%s (%s:%u)", call->name,
									  base_name(wait[1].file), call->line));
}
