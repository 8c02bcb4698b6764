// SPDX-License-Identifier: GPL-2.0
#include "model/stack.h"

#include <inttypes.h>
#include <string.h>

/* Libraries that act on the application's behalf: a user wants their own line, not these. */
static const char *const runtime_objects[] = {
	"[vdso]", "ld-linux", "ld-2.", "ld64.so", "libc.so", "libc-2.", "libpthread", "libdl",
	"libstdc++", "libgcc_s", "libgfortran", "libgomp", "libibverbs", "librdmacm", "liburing",
	"libmlx", "librxe", "libefa", "libuc", "libmpi", "libopen-", "libmca_", "mca_", "libpmix",
	"libfabric", "libpsm", "libnccl", "libxdp", "libbpf",
};

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool frame_in(const struct frame *frame, const char *prefix)
{
	return frame->object && !strncmp(base_name(frame->object), prefix, strlen(prefix));
}

bool frame_in_c_library(const struct frame *frame)
{
	return frame_in(frame, "libc.so") || frame_in(frame, "libc-2.") ||
	       frame_in(frame, "libpthread") || frame_in(frame, "[vdso]");
}

bool frame_is(const struct frame *frame, const char *function)
{
	return frame->function && !strcmp(frame->function, function);
}

const struct frame *stack_find_object(const struct stack *stack, const char *prefix)
{
	array_for_each(frame, stack)
		if (frame_in(frame, prefix))
			return frame;
	return NULL;
}

const struct frame *stack_find_function(const struct stack *stack, const char *function)
{
	array_for_each(frame, stack)
		if (frame_is(frame, function))
			return frame;
	return NULL;
}

static bool is_runtime(const struct frame *frame)
{
	/* Functions that a system header inlined into the application. */
	if (frame->file && !strncmp(frame->file, "/usr/include/", strlen("/usr/include/")))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(runtime_objects); i++)
		if (frame_in(frame, runtime_objects[i]))
			return true;
	return !frame->object;
}

const struct frame *stack_application_frame(const struct stack *stack)
{
	array_for_each(frame, stack)
		if (!is_runtime(frame))
			return frame;
	return stack->count ? stack->items : NULL;
}

/* "load_settings (solver.c:88)", or "libfoo.so+0x1234" without symbols. */
static const char *frame_label(const struct frame *frame)
{
	const char *place;

	if (frame->file)
		place = scratch("%s:%u", base_name(frame->file), frame->line);
	else if (frame->object)
		place = scratch("%s+0x%" PRIx64, base_name(frame->object), frame->offset.value);
	else
		place = scratch("0x%" PRIx64, frame->address);
	return frame->function ? scratch("%s (%s)", frame->function, place) : place;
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

const char *stack_label(const struct stack *stack)
{
	const struct frame *frame = stack_application_frame(stack), *caller = frame;

	if (!frame)
		return NULL;
	while (in_header(caller) && caller + 1 < stack->items + stack->count)
		caller++;
	if (caller == frame || is_runtime(caller))
		return frame_label(frame);
	return scratch("%s, from %s", frame_label(frame), frame_label(caller));
}

/* Recursion that overflowed the stack runs to the end of what was captured. */
struct loop stack_find_loop(const struct stack *stack)
{
	const struct frame *frames = stack->items;
	struct loop best = {};

	for (size_t length = 1; !stack->complete && 2 * length <= stack->count; length++) {
		size_t first = stack->count - length;

		while (first && frames[first - 1].address == frames[first - 1 + length].address &&
		       frames[first - 1].inlined == frames[first - 1 + length].inlined)
			first--;
		/* Calls that were inlined into one frame share its address, and are no loop. */
		if (stack->count - first >= 2 * length && (!best.length || first < best.first) &&
		    has_own_frame(&frames[first], length))
			best = (struct loop){ first, length };
	}
	return best;
}

uint64_t stack_path(const struct stack *stack)
{
	uint64_t path = 0;

	array_for_each(frame, stack)
		path = path * 1000003 + frame->address;
	return path;
}

const struct stack *site_stack(const struct site *site)
{
	static const struct stack empty;

	return site ? &site->stack : &empty;
}
