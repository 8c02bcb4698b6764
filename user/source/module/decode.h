/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the module's messages into the model, in the arena. */
#ifndef VMPIN_SOURCE_MODULE_DECODE_H
#define VMPIN_SOURCE_MODULE_DECODE_H

#include "model/event.h"

/* What one request's replies fill in. Whatever comes for a NULL member is skipped. */
struct decoder {
	struct module_status *status;
	struct process *process;
	struct events *events;
	struct orphans *orphans;
	struct access *access;
	uint64_t tag;
	struct maybe unreached;
	bool unloading;

	/* By id, which the module counts from 1 for images and sites together. */
	ARRAY(struct definition { struct image *image; struct site *site; }) definitions;
	ARRAY(struct blob) links;
	struct image *open_image;
};

/* Takes one message's attributes. Returns 0, or -EBADMSG if they are malformed. */
int decode_message(struct decoder *decoder, const void *attributes, size_t length);

#endif
