// SPDX-License-Identifier: GPL-2.0
#include "symbols/unwind.h"

#include <elf.h>
#include <string.h>

#include "lib/arena.h"
#include "model/call.h"
#include "model/python.h"
#include "symbols/location.h"
#include "symbols/step.h"

#define MAX_FRAMES	256

/* Describes a stack frame before its names and inlined calls are looked up. */
struct call {
	struct location location;
	uint64_t address, lookup;
	bool interrupted;
};

static bool is_in_c_library(const struct call *call)
{
	return call->location.object && object_is_c_library(call->location.object);
}

static bool is_in_python(const struct call *call)
{
	return call->location.object && python_is_interpreter(call->location.object->path);
}

/* The dynamic linker's entry code, which runs constructors, is its only caller without CFI. */
static bool is_linker_entry(const struct location *location)
{
	return location->object && !location->object->problem && is_dynamic_linker(location->object->path);
}

/* No frame exists yet after a call through a bad pointer, or in clone(), whose CFI ends early. */
static bool is_as_at_entry(const struct thread *thread, const struct location *location)
{
	const struct image *image = thread->site->image;

	if (!image || thread->in_call)
		return false;
	return !mappings_find(&image->code, thread->ip) ||
	       (location->object && !location->object->problem && object_is_c_library(location->object));
}

static bool step_without_rules(struct thread *thread, const struct location *location)
{
	const struct image *image = thread->site->image;

	if (location->object && !strcmp(location->object->path, "[vdso]")) {
		if (!step_from_vdso(thread))
			return false;
	} else if (is_as_at_entry(thread, location)) {
		step_from_entry(thread);
	} else {
		return false;
	}
	/* A step without CFI is a guess, so it counts only if the return address is in code. */
	return !thread->in_call || mappings_find(&image->code, thread->ip);
}

/* Fills in @call, and moves @thread to the caller. Returns false if no caller is found. */
static bool step(struct thread *thread, struct call *call, bool *complete)
{
	struct cursor rules, head;
	enum frame_kind kind;

	call->address = thread->ip;
	call->lookup = thread->ip - thread->in_call;
	call->location = location_find(thread->site->image, call->lookup);
	if (!thread->machine)
		return false;
	rules = location_ask(&call->location, REQUEST_RULES, call->lookup, 0);
	if (!rules.left) {
		*complete = thread->in_call && is_linker_entry(&call->location);
		return step_without_rules(thread, &call->location);
	}
	head = rules;
	kind = wire_get_number(&head);
	/* The kernel made up a signal trampoline's return address, so no call precedes it. */
	if (kind == FRAME_SIGNAL)
		call->lookup = call->address;
	*complete = kind == FRAME_OUTERMOST;
	/* A signal may interrupt a thread at address 0, but return address 0 ends the stack. */
	return !*complete && step_by_rules(thread, rules) && (thread->ip || !thread->in_call);
}

static size_t find_calls(struct site *site, struct call calls[MAX_FRAMES])
{
	struct thread thread;
	size_t count = 0;

	step_begin(&thread, site);
	do {
		calls[count].interrupted = count && !thread.in_call;
	} while (step(&thread, &calls[count++], &site->stack.complete) && count < MAX_FRAMES);
	return count;
}

/* On POWER, CFI does not mark a thread's first function, and _start leaves no frame. */
static bool ends_in_first_function(const struct stack *stack)
{
	static const char *const names[] = { "__libc_start_main", "clone", "clone3", NULL };
	const struct frame *last = &stack->items[stack->count - 1];

	return stack->count > 1 && last->function && matches_any(last->function, names);
}

/* A library's function that ends in a jump leaves no frame, but the caller's instruction still names it. */
static void add_lost_call(struct stack *stack, const struct call *caller)
{
	struct frame lost = stack->items[stack->count - 1];
	struct frame outside = { .object = caller->location.object ? caller->location.object->path : NULL };
	bool is_openmp = frame_in(&lost, "libgomp") && !lost.function;
	struct cursor reply;

	if (caller->interrupted || same_text(outside.object, lost.object) ||
	    !(is_openmp || (frame_in(&lost, "libmpi") && !frame_is_call(&lost) && !frame_in_transport(&outside))))
		return;
	reply = location_ask(&caller->location, REQUEST_CALLEE, caller->address, 0);
	lost.function = wire_get_text(&reply);
	lost.file = NULL;
	lost.interrupted = false;
	if (is_openmp ? lost.function != NULL : frame_is_call(&lost))
		*arena_add(stack) = lost;
}

void unwind_site(struct site *site)
{
	struct stack *stack = &site->stack;
	struct call calls[MAX_FRAMES];
	size_t count = find_calls(site, calls);
	/*
	 * Decompressing the C library's DWARF is the slowest step. Most stacks have only its
	 * start-up code and one system call wrapper, for which symbol names are enough.
	 */
	bool deep_in_libc = count > 1 && is_in_c_library(&calls[0]) && is_in_c_library(&calls[1]);

	for (const struct call *call = calls; call < calls + count; call++) {
		size_t first = stack->count;
		/* The interpreter's frames need no lines, since Python's frames replace them. */
		bool with_lines = is_in_c_library(call) ? deep_in_libc : call == calls || !is_in_python(call);

		location_add_frames(&call->location, call->address, call->lookup, with_lines, stack);
		stack->items[first].interrupted = call->interrupted;
		if (call + 1 < calls + count)
			add_lost_call(stack, call + 1);
		if (stack->count > MAX_FRAMES) {
			stack->count = MAX_FRAMES;
			stack->complete = false;
			return;
		}
	}
	if (site->machine == EM_PPC64 && ends_in_first_function(stack))
		stack->complete = true;
}
