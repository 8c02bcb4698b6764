// SPDX-License-Identifier: GPL-2.0
#include "model/stack.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "model/call.h"
#include "model/python.h"

/* These libraries underlie every program, and call back its main(), threads and comparisons. */
static const char *const language_runtimes[] = {
	"[[]vdso]", "ld-linux*", "ld-2.*", "ld64.so*", "libc.so*", "libc-2.*", "libpthread*",
	"libdl[.-]*", "libstdc++*", "libgcc_s*", "libgfortran*", "libgomp*", NULL
};

bool image_has_mpi(const struct image *image)
{
	for (size_t i = 0; image && i < image->code.count; i++)
		if (image->code.items[i].name && strstr(base_name(image->code.items[i].name), "libmpi"))
			return true;
	return false;
}

bool stack_interrupted_at(const struct stack *stack, uint64_t ip)
{
	/* A sent signal may interrupt a system call, whose restart then moves the pc. */
	enum { RESTART_BYTES = 4 };

	array_for_each(frame, stack)
		if (frame->interrupted && frame->address + RESTART_BYTES - ip <= 2 * RESTART_BYTES)
			return true;
	return false;
}

/* Returns whether a transport called the frame's library, which did not call the transport. */
static bool serves_transport(const struct stack *stack, const struct frame *frame)
{
	const struct frame *end = stack->items + stack->count, *caller;
	bool called = false;

	if (!frame->object || !strstr(base_name(frame->object), ".so"))
		return false;
	for (caller = frame + 1; caller < end && !caller->interrupted; caller++) {
		if (frame_in_transport(caller))
			called = true;
		else if (called && caller->object && !strcmp(caller->object, frame->object))
			return false;
	}
	return called;
}

/* Returns whether the frame only acts for the application. Users want their own line instead. */
static bool is_runtime(const struct stack *stack, const struct frame *frame)
{
	if (frame->python)
		return false;
	/* A system header may have inlined this function into the application. */
	if (starts_with(frame->file, "/usr/include/"))
		return true;
	if (!frame->object || frame_in_any(frame, language_runtimes) ||
	    frame_in_transport(frame) || frame_is_call(frame))
		return true;
	/* The innermost frame is not skipped, so that a library that faults is named. */
	return frame != stack->items && serves_transport(stack, frame);
}

struct stack stack_steady_part(const struct stack *stack)
{
	struct stack part = *stack;

	while (part.count && !is_runtime(&part, part.items) && serves_transport(&part, part.items)) {
		part.items++;
		part.count--;
	}
	return part;
}

const struct frame *stack_application_frame(const struct stack *stack)
{
	const struct frame *in_python = stack_python_user_frame(stack);

	array_for_each(frame, stack) {
		if (frame->python)
			return in_python;
		if (!is_runtime(stack, frame) &&
		    (!in_python || (frame->file && !frame_in_python_itself(frame) &&
				    !frame_in_python_library(frame))))
			return frame;
	}
	return stack->count ? stack->items : NULL;
}

const struct frame *stack_transport_frame(const struct stack *stack)
{
	array_for_each(frame, stack) {
		if (frame_in_transport(frame))
			return frame;
		if (!is_runtime(stack, frame))
			break;
	}
	return NULL;
}

/* One MPI call may make others. The application made the outermost. */
const struct frame *stack_mpi_frame(const struct stack *stack)
{
	const struct frame *call = NULL;

	array_for_each(frame, stack) {
		if (frame_is_call(frame))
			call = frame;
		else if (call && !is_runtime(stack, frame))
			break;
	}
	return call;
}

const struct frame *stack_allocator(const struct stack *stack)
{
	static const char *const functions[] = {
		"realloc", "calloc", "posix_memalign", "aligned_alloc", "memalign", "valloc",
		"malloc_trim", "malloc_usable_size", "malloc", "free", "cfree",
		/* This glibc function stays on the stack after a tail call. */
		"malloc_printerr",
	};
	const struct frame *frame = NULL;

	for (size_t i = 0; !frame && i < ARRAY_SIZE(functions); i++)
		frame = stack_find_function(stack, functions[i]);
	if (!frame)
		return NULL;
	/* A watchdog's handler can abort while the allocator merely happened to be running. */
	for (size_t i = frame - stack->items; i && !frame_is(&stack->items[i], "abort"); i--)
		if (stack->items[i].interrupted)
			return NULL;
	return frame;
}

const char *stack_mpi_call(const struct stack *stack)
{
	const struct frame *call = stack_mpi_frame(stack);

	return call ? call_name(stack, call) : NULL;
}

uint64_t stack_return_address(const struct stack *stack)
{
	const struct frame *frame = stack_mpi_frame(stack), *end = stack->items + stack->count;

	while (frame && frame < end && frame->inlined)
		frame++;
	return frame && frame + 1 < end && !frame[1].interrupted ? frame[1].address : 0;
}

const char *frame_label(const struct frame *frame)
{
	const char *place;

	if (frame->python)
		return frame_python_label(frame);
	if (frame->file)
		place = scratch("%s:%u", base_name(frame->file), frame->line);
	else if (frame->object)
		place = scratch("%s+0x%" PRIx64, base_name(frame->object), frame->offset.value);
	else
		place = scratch("0x%" PRIx64, frame->address);
	return frame->function ? scratch("%s (%s)", frame->function, place) : place;
}

const char *frame_steady_label(const struct frame *frame)
{
	if (frame->python)
		return frame_python_label(frame);
	if (frame->file && !frame_in_c_library(frame))
		return scratch("%s (%s:%u)", frame->function ?: "??", base_name(frame->file), frame->line);
	if (!frame->object)
		return "??";
	if (frame->function)
		return scratch("%s (%s)", frame->function, base_name(frame->object));
	return scratch("?? (%s+0x%" PRIx64 ")", base_name(frame->object), frame->offset.value);
}

bool frame_is_shown(const struct frame *frame)
{
	return !frame->inlined || !frame_in_c_library(frame);
}

bool frame_is_scaffolding(const struct stack *stack, const struct frame *frame)
{
	if (frame->python)
		return frame_in_python_standard_library(frame);
	return is_runtime(stack, frame) || frame_in_python_itself(frame) || frame_in_python_library(frame) ||
	       frame_is(frame, "_start") || (frame == stack->items && serves_transport(stack, frame));
}

bool stack_has_own_code(const struct stack *stack)
{
	array_for_each(frame, stack)
		if (!frame_is_scaffolding(stack, frame))
			return true;
	return false;
}

bool frame_is_folded(const struct stack *stack, const struct frame *frame)
{
	return frame_is_scaffolding(stack, frame) && !frame->interrupted &&
	       (frame + 1 == stack->items + stack->count || frame_is_scaffolding(stack, frame + 1));
}

static bool has_own_frame(const struct frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!frames[i].inlined)
			return true;
	return false;
}

static bool in_header(const struct frame *frame)
{
	const char *extension = frame->file ? strrchr(frame->file, '.') : NULL;

	return extension && extension[1] == 'h';
}

static const char *application_label(const struct stack *stack, const struct frame *frame)
{
	const struct frame *caller = stack_python_user_frame(stack) ?: frame;

	while (!caller->python && in_header(caller) && caller + 1 < stack->items + stack->count)
		caller++;
	if (caller == frame || is_runtime(stack, caller))
		return frame_label(frame);
	return scratch("%s, from %s", frame_label(frame), frame_label(caller));
}

/* Returns the user's frame that called into the library that @frame is in, or NULL. */
static const struct frame *library_caller(const struct stack *stack, const struct frame *frame)
{
	bool is_installed = !frame->file || starts_with(frame->object, "/usr/");

	if (frame->python || !is_installed || !frame->object || !strstr(base_name(frame->object), ".so"))
		return NULL;
	for (const struct frame *caller = frame + 1; caller < stack->items + stack->count; caller++)
		if (caller->file && !caller->python && !starts_with(caller->object, "/usr/") &&
		    !is_runtime(stack, caller))
			return caller[-1].function ? caller : NULL;
	return NULL;
}

const char *stack_label(const struct stack *stack)
{
	const struct frame *frame = stack_application_frame(stack), *call = stack_mpi_frame(stack);

	if (!frame)
		return NULL;
	if (call && is_runtime(stack, frame))
		return stack_mpi_call(stack);
	if (call && frame_in_python_itself(frame))
		return scratch("%s" FROM_PYTHON_ITSELF, stack_mpi_call(stack));
	if (call && call < frame && library_caller(stack, frame))
		return scratch("%s, which is in %s, from %s", library_caller(stack, frame)[-1].function,
			       stack_mpi_call(stack), application_label(stack, library_caller(stack, frame)));
	if (call && call < frame)
		return scratch("%s, from %s", stack_mpi_call(stack),
			       application_label(stack, frame));
	return application_label(stack, frame);
}

const char *stack_place(const struct stack *whole)
{
	struct stack stack = stack_steady_part(whole);

	return stack_return_address(&stack) || stack.complete ||
	       (stack.count > 1 && !stack_transport_frame(&stack) && !stack_mpi_frame(&stack)) ?
	       stack_label(&stack) : NULL;
}

static uint32_t hash_text(const char *text, uint32_t before)
{
	return text ? crc32(before, (const Bytef *)text, strlen(text)) : before;
}

/* Identifies a call. Python's calls share addresses, which also change as the code warms up. */
static uint64_t frame_identity(const struct frame *frame)
{
	if (!frame->python)
		return frame->address * 2 + frame->inlined;
	return (uint64_t)frame->line << 32 | hash_text(frame->function, hash_text(frame->file, 0));
}

bool frames_are_same(const struct frame *a, const struct frame *b)
{
	return frame_identity(a) == frame_identity(b);
}

/* Recursion that overflowed the stack runs to the end of what was captured. */
struct loop stack_find_loop(const struct stack *stack)
{
	const struct frame *frames = stack->items;
	size_t count = stack->count;
	struct loop best = {};

	/* Python's frames go on past the captured stack, so ignore the trailing ones. */
	while (count && frames[count - 1].python)
		count--;
	for (size_t length = 1; !stack->complete && 2 * length <= count; length++) {
		size_t first = count - length;

		while (first && frames_are_same(&frames[first - 1], &frames[first - 1 + length]))
			first--;
		/* Calls that were inlined into one frame share its address, and are no loop. */
		if (count - first >= 2 * length && (!best.length || first < best.first) &&
		    has_own_frame(&frames[first], length))
			best = (struct loop){ first, length };
	}
	return best;
}

uint64_t stack_path(const struct stack *stack)
{
	uint64_t path = 0;

	array_for_each(frame, stack)
		path = path * 1000003 + frame_identity(frame);
	return path;
}

const struct stack *site_stack(const struct site *site)
{
	static const struct stack empty;

	return site ? &site->stack : &empty;
}
