// SPDX-License-Identifier: GPL-2.0
#include "model/python.h"

#include <string.h>

#include "lib/arena.h"

enum origin { ORIGIN_USER, ORIGIN_PACKAGE, ORIGIN_STANDARD };

bool python_is_interpreter(const char *path)
{
	static const char *const names[] = {
		"python", "python[23]*", "libpython[23]*", "platform-python*", NULL
	};

	return path && matches_any(base_name(path), names);
}

static enum origin origin_of(const char *path)
{
	static const char *const packages[] = { "*/site-packages/*", "*/dist-packages/*", NULL };
	static const char *const standard[] = {
		"*/lib/python3.*/*", "*/lib64/python3.*/*", "<frozen *", NULL
	};

	if (matches_any(path, packages))
		return ORIGIN_PACKAGE;
	return !path || matches_any(path, standard) ? ORIGIN_STANDARD : ORIGIN_USER;
}

bool frame_in_python_itself(const struct frame *frame)
{
	return frame->object && (python_is_interpreter(frame->object) || frame_in(frame, "libffi.") ||
				 origin_of(frame->object) == ORIGIN_STANDARD);
}

bool frame_in_python_library(const struct frame *frame)
{
	return origin_of(frame->python ? frame->file : frame->object) != ORIGIN_USER;
}

bool frame_in_python_standard_library(const struct frame *frame)
{
	return frame->python && frame->file && origin_of(frame->file) == ORIGIN_STANDARD;
}

const char *frame_python_label(const struct frame *frame)
{
	const char *file = frame->file ? base_name(frame->file) : "??";

	if (frame->problem)
		return scratch("%s (line unknown)", !frame->file ? "Python" :
			       *file == '-' ? scratch("python %s", file) : file);
	return scratch("%s (%s%s)", frame->function ?: "??", file,
		       frame->line ? scratch(":%u", frame->line) : "");
}

const struct frame *stack_python_frame(const struct stack *stack)
{
	array_for_each(frame, stack)
		if (frame->python)
			return frame;
	return NULL;
}

const struct frame *stack_python_user_frame(const struct stack *stack)
{
	const struct frame *best = NULL;

	array_for_each(frame, stack)
		if (frame->python && (!best || origin_of(frame->file) < origin_of(best->file)))
			best = frame;
	return best;
}

const struct frame *stack_python_caller(const struct stack *stack, const struct frame *frame)
{
	while (frame && ++frame < stack->items + stack->count)
		if (frame->python && origin_of(frame->file) == ORIGIN_USER)
			return frame;
	return NULL;
}

const struct frame *stack_find_python_file(const struct stack *stack, const char *pattern)
{
	array_for_each(frame, stack)
		if (frame->python && frame->file && matches(frame->file, pattern))
			return frame;
	return NULL;
}

/* A module such as mpi4py or cProfile runs the script that follows it. */
const char *python_script(struct blob command)
{
	static const char *const scripts[] = { "*.py", NULL };
	static const char *const with_value[] = { "-W", "-X", "--check-hash-based-pycs", NULL };
	const char *text = arena_strndup(command.data ?: "", command.size), *module = NULL, *last = text;

	for (size_t at = strlen(text) + 1; at < command.size; at += strlen(text) + 1, last = text) {
		text = arena_strndup((const char *)command.data + at, command.size - at);
		if (module) {
			if (matches_any(text, scripts))
				return text;
		} else if (starts_with(text, "-c")) {
			return "-c";
		} else if (!strcmp(last, "-m") || (starts_with(text, "-m") && text[2])) {
			module = arena_strdup(scratch("-m %s", *text == '-' ? text + 2 : text));
		} else if (*text && *text != '-' && !matches_any(last, with_value)) {
			return text;
		}
	}
	return module;
}
