/* SPDX-License-Identifier: GPL-2.0 */
/* An object is the client's view of a mapped file. All images that map the file share one. */
#ifndef VMPIN_SYMBOLS_OBJECT_H
#define VMPIN_SYMBOLS_OBJECT_H

#include "model/stack.h"
#include "symbols/wire.h"

struct object {
	char *path;
	char *build_id;
	char *problem;
	bool is_program;
	/* Empty if no file was found. With @problem set, they lack valid file offsets. */
	const struct segment *segments;
	size_t segment_count;

	/* The members below are private to object.c. */
	uint64_t number;
	const struct image *image;	/* the image through which the file was sought */
	const struct mapping *mapping;
	struct client *client;		/* the server that has the file open */
	bool given_up;
	void *replies;
};

/* Returns the object for a named mapping, and opens the file on first use. */
struct object *object_get(const struct image *image, const struct mapping *mapping);
/* Sends a request to the server, and caches the reply. The reply is empty on any failure. */
struct cursor object_ask(struct object *object, enum request type, uint64_t first, uint64_t second);
struct cursor object_ask_common_exports(struct object *object, struct object *other);
void objects_forget(void);

bool object_is_c_library(const struct object *object);
/* Returns true for libm, librt and the dynamic linker. */
bool object_comes_with_c_library(const struct object *object);

#endif
