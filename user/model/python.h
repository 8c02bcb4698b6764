/* SPDX-License-Identifier: GPL-2.0 */
/* Tells which frames of a Python program are the interpreter's, a package's, or the user's own. */
#ifndef VMPIN_MODEL_PYTHON_H
#define VMPIN_MODEL_PYTHON_H

#include "model/frame.h"
#include "model/mapping.h"

/* Whether the file is a python program or a libpython. @path may be NULL. */
bool python_is_interpreter(const char *path);
/* Counts the interpreter, its standard library's native modules, and the libffi of ctypes. */
bool frame_in_python_itself(const struct frame *frame);
/* Returns whether the frame is in the standard library or in an installed package. */
bool frame_in_python_library(const struct frame *frame);
bool frame_in_python_standard_library(const struct frame *frame);

/* Returns a label such as "step (train.py:73)" for a Python frame. */
const char *frame_python_label(const struct frame *frame);

/* These return NULL if there is no such frame. */
const struct frame *stack_python_frame(const struct stack *stack);
/* Returns the innermost Python frame of the user's code, else of a package, else of any code. */
const struct frame *stack_python_user_frame(const struct stack *stack);
/* Returns the nearest caller of @frame that is in the user's Python code. */
const struct frame *stack_python_caller(const struct stack *stack, const struct frame *frame);
/* Returns the innermost Python frame whose file matches the shell @pattern. */
const struct frame *stack_find_python_file(const struct stack *stack, const char *pattern);

/* Returns "train.py" or "-m torch.distributed.run" from the interpreter's arguments, or NULL. */
const char *python_script(struct blob command);

#endif
