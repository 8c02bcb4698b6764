/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the program and its server, the process that opens files for it, say to each other.
 * A message is a row of numbers, texts and blobs. Its addresses are the file's own, so that one
 * answer serves every process that maps the file.
 */
#ifndef VMPIN_SYMBOLS_WIRE_H
#define VMPIN_SYMBOLS_WIRE_H

#include "model/mapping.h"

#define MAX_VARIABLES	64

/* A request is: its type, the seconds it may take, a file's number, and what is listed here. */
enum request {
	/*
	 * Pid, start time, name, struct identity. Replies: a problem, then unless no file was
	 * found its build id, whether it is a program, and struct segment[].
	 */
	REQUEST_OPEN,
	/* Address. Replies: nothing, or enum frame_kind, the CFA, (column, expression)... */
	REQUEST_RULES,
	/* Address, whether to read DWARF. Replies: symbol's address, (name, file, line)... */
	REQUEST_DESCRIBE,
	/* Start, end. Replies: (name, address, size)... */
	REQUEST_VARIABLES,
	/* Another file's number. Replies: the name of each function that both export. */
	REQUEST_COMMON_EXPORTS,
	/* Replies: nothing, or CPython's minor version (0 if unknown) and the start of _PyRuntime. */
	REQUEST_PYTHON,
};

enum frame_kind {
	FRAME_CALLED,
	FRAME_SIGNAL,
	FRAME_OUTERMOST,
};

/* What is known of the file that was mapped. */
struct identity {
	uint64_t start, end;		/* of one of its mappings */
	uint64_t inode, device;
	struct maybe size, mtime;
	uint64_t build_id_size;
	uint8_t build_id[VMPIN_MAX_BUILD_ID];
	bool deleted;
};

struct segment {
	uint64_t address, memory_size;
	uint64_t offset, file_size;
	uint64_t flags;			/* PF_* */
};

/* A message being composed. */
struct message {
	char *data;
	size_t size, capacity;
};

/* A message being read. Past its end, or where it is malformed, all is 0 or NULL. */
struct cursor {
	char *next;
	size_t left;
};

void wire_put_number(struct message *message, uint64_t number);
void wire_put_blob(struct message *message, const void *data, size_t size);
/* @text may be NULL. */
void wire_put_text(struct message *message, const char *text);

uint64_t wire_get_number(struct cursor *cursor);
struct blob wire_get_blob(struct cursor *cursor);
char *wire_get_text(struct cursor *cursor);

/* Into the arena. Returns 0, or an error of child_receive() with an empty @cursor. */
int wire_receive(int socket, uint64_t deadline, struct cursor *cursor);

#endif
