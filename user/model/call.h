/* SPDX-License-Identifier: GPL-2.0 */
/* The calls of communication libraries: which frames are one, and what each waits for. */
#ifndef VMPIN_MODEL_CALL_H
#define VMPIN_MODEL_CALL_H

#include "lib/json.h"
#include "model/frame.h"

enum call_kind {
	CALL_COLLECTIVE,		/* and any call that is not listed */
	CALL_RECEIVE,
	CALL_SEND,
	CALL_COMPLETION,		/* it waits for sends or receives that were started before */
	CALL_FINALIZE,
	CALL_ABORT,
	CALL_EXTERNAL,			/* it waits for the launcher or for another job */
};

/* What a nonblocking call starts. */
enum call_start { START_NONE, START_MESSAGE, START_COLLECTIVE };

/* Whether the frame is in a library through which an application reaches a transport. */
bool frame_in_transport(const struct frame *frame);
bool frame_is_call(const struct frame *frame);
/* Names the call in @frame as its users know it, whatever the language: "MPI_Recv". */
const char *call_name(const struct stack *stack, const struct frame *frame);
enum call_kind call_kind_of(const char *name);
/* @name may be followed by its place. */
enum call_start call_start_of(const char *name);
bool starts_are_collective(const struct starts *starts);
json_t *starts_json(const struct starts *starts);
/* Whether the stack is inside MPI_Abort(), or inside the handler that makes MPI's errors fatal. */
bool stack_is_aborting(const struct stack *stack);

#endif
