/* SPDX-License-Identifier: GPL-2.0 */
/* A mapped file as the program knows it: one for all the images that share it. */
#ifndef VMPIN_SYMBOLS_OBJECT_H
#define VMPIN_SYMBOLS_OBJECT_H

#include "model/stack.h"
#include "symbols/wire.h"

struct object {
	char *path;
	char *build_id;
	char *problem;
	bool is_program;
	/* None if no file was found. With a problem they are the debug file's: no offsets. */
	const struct segment *segments;
	size_t segment_count;

	/* Private */
	uint64_t number;
	const struct image *image;	/* through which it was sought */
	const struct mapping *mapping;
	struct client *client;		/* that has it open */
	bool given_up;
	void *replies;
};

/* Opens the file of a mapping that has a name. */
struct object *object_get(const struct image *image, const struct mapping *mapping);
/* Each question reaches the server once. The reply is empty if the file gives none. */
struct cursor object_ask(struct object *object, enum request type, uint64_t first, uint64_t second);
struct cursor object_ask_common_exports(struct object *object, struct object *other);
void objects_forget(void);

bool object_is_c_library(const struct object *object);
bool object_is_dynamic_linker(const struct object *object);
/* Its other parts, such as libm. */
bool object_comes_with_c_library(const struct object *object);

#endif
