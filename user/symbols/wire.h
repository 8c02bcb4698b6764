/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Defines the messages between vmpin and its symbol server, the child that opens files. A message
 * is a sequence of numbers, texts and blobs. Addresses in a message are the file's own, so that one
 * reply serves every process that maps the file.
 */
#ifndef VMPIN_SYMBOLS_WIRE_H
#define VMPIN_SYMBOLS_WIRE_H

#include "model/mapping.h"

#define MAX_VARIABLES	64

/* A request holds its type, a timeout in seconds, a file's number, and the arguments below. */
enum request {
	/*
	 * Takes a pid, start time, name and struct identity. Returns a problem and, if a file was
	 * found, its build id, whether it is a program, and struct segment[].
	 */
	REQUEST_OPEN,
	/* Takes an address. Returns nothing, or a frame_kind, the CFA, (column, expression)... */
	REQUEST_RULES,
	/* Takes an address and a DWARF flag. Returns a symbol's address, (name, file, line)... */
	REQUEST_DESCRIBE,
	/* Takes a start and an end address. Returns (name, address, size)... */
	REQUEST_VARIABLES,
	/* Takes another file's number. Returns the name of each function that both files export. */
	REQUEST_COMMON_EXPORTS,
	/* Returns nothing, or CPython's minor version (0: unknown) and the start of _PyRuntime. */
	REQUEST_PYTHON,
	/* Returns nothing, or the addresses of Open MPI's lists of receives and of sends. */
	REQUEST_OPEN_MPI,
	/* Takes a return address. Returns the name of the imported function that was called. */
	REQUEST_CALLEE,
	/* Takes an address in a function. Returns (name, return address) for its calls of MPI. */
	REQUEST_MPI_CALLEES,
	/* Takes an address and a size. Returns the bytes there. */
	REQUEST_BYTES,
	/* Takes a tag of the dynamic section. Returns the text of each such entry. */
	REQUEST_DYNAMIC,
};

enum frame_kind {
	FRAME_CALLED,
	FRAME_SIGNAL,
	FRAME_OUTERMOST,
};

/* The server checks a file against these facts about the file that was mapped. */
struct identity {
	uint64_t start, end;		/* the range of one mapping of the file */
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

struct message {
	char *data;
	size_t size, capacity;
};

/* Reads a message. Past the end, or in a malformed message, every item is 0 or NULL. */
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

/* Receives into the arena. Returns 0, or an error of child_receive() with an empty @cursor. */
int wire_receive(int socket, uint64_t deadline, struct cursor *cursor);

#endif
