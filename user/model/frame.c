// SPDX-License-Identifier: GPL-2.0
#include "model/frame.h"

#include <string.h>

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool is_dynamic_linker(const char *path)
{
	return matches_any(base_name(path), NAMES("ld-linux*", "ld-2.*", "ld64.so*"));
}

bool frame_in_any(const struct frame *frame, const char *const *patterns)
{
	return frame->object && matches_any(base_name(frame->object), patterns);
}

bool frame_in(const struct frame *frame, const char *prefix)
{
	return frame->object && starts_with(base_name(frame->object), prefix);
}

bool frame_in_c_library(const struct frame *frame)
{
	return frame_in(frame, "libc.so") || frame_in(frame, "libc-2.") ||
	       frame_in(frame, "libpthread") || frame_in(frame, "[vdso]");
}

const char *frame_symbol(const struct frame *frame)
{
	return frame->python || !frame->function ? "" : frame->function;
}

bool frame_is(const struct frame *frame, const char *function)
{
	return !strcmp(frame_symbol(frame), function);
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

const struct frame *stack_find_any(const struct stack *stack, const char *const *patterns)
{
	array_for_each(frame, stack)
		if (matches_any(frame_symbol(frame), patterns))
			return frame;
	return NULL;
}
