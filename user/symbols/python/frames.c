// SPDX-License-Identifier: GPL-2.0
#include "symbols/python/frames.h"

#include <string.h>

#include "lib/arena.h"
#include "model/python.h"
#include "symbols/location.h"
#include "symbols/python/link.h"

struct interpreter {
	const struct object *object;	/* NULL if no interpreter was found */
	unsigned int version;
	bool is_known;
	struct python_layout layout;
};

struct calls {
	struct python_call *items;
	size_t count, capacity;
};

static struct interpreter interpreter_at(const struct image *image, uint64_t address)
{
	struct location location = location_find(image, address);
	struct interpreter interpreter = {};
	struct cursor reply = {};

	if (location.object)
		reply = object_ask(location.object, REQUEST_PYTHON, 0, 0);
	if (!reply.left)
		return interpreter;
	interpreter.object = location.object;
	interpreter.version = wire_get_number(&reply);
	interpreter.is_known = python_layout_find(interpreter.version, wire_get_blob(&reply),
						  &interpreter.layout);
	return interpreter;
}

static struct interpreter interpreter_by_name(const struct image *image)
{
	struct interpreter interpreter = {};

	for (size_t i = 0; image && !interpreter.object && i < image->code.count; i++)
		if (python_is_interpreter(image->code.items[i].name))
			interpreter = interpreter_at(image, image->code.items[i].start);
	return interpreter;
}

const struct vmpin_recipe *python_recipe(const struct image *image)
{
	struct interpreter interpreter = interpreter_by_name(image);
	struct vmpin_recipe recipe;

	if (!interpreter.is_known)
		return NULL;
	recipe = python_layout_recipe(&interpreter.layout);
	return arena_memdup(&recipe, sizeof(recipe));
}

static bool evaluates(const struct frame *frame)
{
	return !frame->inlined && starts_with(frame->function, "_PyEval_EvalFrameDefault");
}

/* Selects the interpreter's frames to hide. A program that embeds CPython keeps its own frames. */
static bool is_folded(const struct frame *frame, const char *interpreter)
{
	return python_is_interpreter(frame->object) ||
	       (frame->object == interpreter &&
		(starts_with(frame->function, "Py") || starts_with(frame->function, "_Py")));
}

static const char *why_no_frames(const struct interpreter *interpreter, const struct interp_frames *interp)
{
	if (!interpreter->is_known)
		return "vmpin does not know this version or build of Python, and shows only native frames";
	if (!interp->flags.known)
		return "Python's lines are recorded only under 'vmpin run': start the job with that";
	if (interp->flags.value & VMPIN_CHAIN_WITHHELD)
		return "Python's lines are only for a reader who could attach with ptrace: ask as root, "
		       "or see the answer of 'vmpin run' itself";
	if (interp->recipe != python_layout_recipe(&interpreter->layout).name || !interp->links.count)
		return "Python's frames could not be read, so only native ones are shown";
	return NULL;
}

/* From 3.13 on, a built-in code object with no line is CPython's trampoline for __init__. */
static struct calls read_calls(const struct interpreter *interpreter, const struct site *site)
{
	struct calls calls = {};

	array_for_each(link, &site->interp.links) {
		struct python_call call = python_read_link(&interpreter->layout, *link);

		call.is_shim |= interpreter->version >= 13 && !call.frame.line &&
				location_find(site->image, call.code).object == interpreter->object;
		*arena_add(&calls) = call;
	}
	return calls;
}

static size_t count_groups(const struct calls *calls)
{
	size_t groups = 0;
	bool begun = false;

	array_for_each(call, calls) {
		groups += !begun && !call->is_shim;
		begun = !call->ends_group && (begun || !call->is_shim);
	}
	return groups;
}

/* Moves the first group of @calls to the stack, or with @all every group. */
static void add_calls(struct stack *stack, struct calls *calls, uint64_t address, bool all)
{
	size_t before = stack->count;

	for (bool ended = false; calls->count && !ended; calls->items++, calls->count--) {
		calls->items->frame.address = address;
		if (!calls->items->is_shim)
			*arena_add(stack) = calls->items->frame;
		ended = !all && calls->items->ends_group && stack->count > before;
	}
}

/*
 * Each native _PyEval_EvalFrameDefault frame runs one group of Python calls. If a stripped build
 * hides such a frame, the outermost takes the rest. One that is starting or ending has no group.
 */
static void merge(struct stack *stack, const char *interpreter, struct calls calls,
		  size_t evaluators, bool cut)
{
	const struct stack native = *stack;
	size_t groups = count_groups(&calls);
	size_t idle = native.complete && !cut ? evaluators - min64(groups, evaluators) : 0;

	stack->items = NULL;
	stack->count = stack->capacity = 0;
	array_for_each(frame, &native) {
		if (frame == native.items || frame->interrupted || !is_folded(frame, interpreter))
			*arena_add(stack) = *frame;
		if (!evaluates(frame))
			continue;
		evaluators--;
		if (idle)
			idle--;
		else
			add_calls(stack, &calls, frame->address, !evaluators && native.complete);
		if (cut && !calls.count)
			break;
	}
	add_calls(stack, &calls, 0, true);
	stack->complete &= !cut;
}

/* If Python's frames are missing, one frame with the script's name follows the first evaluator. */
static void name_script(struct stack *stack, const struct image *image, size_t evaluator)
{
	struct frame *frame;

	arena_add(stack);
	frame = &stack->items[evaluator + 1];
	memmove(frame + 1, frame, (stack->count - evaluator - 2) * sizeof(*frame));
	*frame = (struct frame){
		.address = frame[-1].address, .python = true,
		.file = arena_strdup(python_script(image->command)),
		.problem = arena_strdup(stack->python_problem),
	};
}

void python_add_frames(struct site *site)
{
	const struct interp_frames *interp = &site->interp;
	struct stack *stack = &site->stack;
	const struct frame *first = NULL;
	struct interpreter interpreter;
	size_t evaluators = 0;

	array_for_each(frame, stack) {
		first = first ?: evaluates(frame) ? frame : NULL;
		evaluators += evaluates(frame);
	}
	if (!first && !interp->links.count)
		return;
	interpreter = first ? interpreter_at(site->image, first->address) : interpreter_by_name(site->image);
	if (!interpreter.object)
		return;
	stack->python = interpreter.version;
	stack->python_problem = why_no_frames(&interpreter, interp);
	if (stack->python_problem) {
		if (first)
			name_script(stack, site->image, first - stack->items);
		return;
	}
	if (interp->flags.value & VMPIN_CHAIN_CUT)
		stack->python_problem = "Python's stack is cut: it is too deep, or damaged";
	stack->holds_gil = interp->flags.value & VMPIN_CHAIN_MARKED;
	merge(stack, interpreter.object->path, read_calls(&interpreter, site), evaluators,
	      interp->flags.value & VMPIN_CHAIN_CUT);
}
