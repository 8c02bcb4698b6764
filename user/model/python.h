/* SPDX-License-Identifier: GPL-2.0 */
/* Which frames of a Python program are the interpreter's, a package's, or the user's own. */
#ifndef VMPIN_MODEL_PYTHON_H
#define VMPIN_MODEL_PYTHON_H

#include "model/frame.h"
#include "model/mapping.h"

/* Whether the file is a python program or a libpython. @path may be NULL. */
bool python_is_interpreter(const char *path);
/* The interpreter, a native module of its standard library, or the libffi that ctypes uses. */
bool frame_in_python_itself(const struct frame *frame);
/* Whether it is part of the standard library or of an installed package. */
bool frame_in_python_library(const struct frame *frame);

/* "step (train.py:73)", for a frame of Python. */
const char *frame_python_label(const struct frame *frame);

/* These return NULL if there is no such frame. */
const struct frame *stack_python_frame(const struct stack *stack);
/* The innermost Python frame of the user's; failing that, of a package; failing that, any. */
const struct frame *stack_python_user_frame(const struct stack *stack);
/* The user's next Python frame outside @frame. */
const struct frame *stack_python_caller(const struct stack *stack, const struct frame *frame);
/* The innermost Python frame whose file matches the shell's @pattern. */
const struct frame *stack_find_python_file(const struct stack *stack, const char *pattern);

/* "train.py" or "-m torch.distributed.run", from the interpreter's arguments; or NULL. */
const char *python_script(struct blob command);

#endif
