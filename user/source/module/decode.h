/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the module's messages into the model, in the arena. */
#ifndef VMPIN_SOURCE_MODULE_DECODE_H
#define VMPIN_SOURCE_MODULE_DECODE_H

#include "model/event.h"

/* The replies to one request fill in these members. Attributes for a NULL member are skipped. */
struct decoder {
	struct module_status *status;
	struct process *process;
	struct events *events;
	struct orphans *orphans;
	struct access *access;
	uint64_t tag;
	struct maybe unreached;
	bool unloading;

	/* Images and sites share one series of ids, which starts at 1 and indexes this array. */
	ARRAY(struct definition { struct image *image; struct site *site; }) definitions;
	ARRAY(struct blob) links;
	struct image *open_image;
};

/* Decodes one message's attributes. Returns 0, or -EBADMSG if they are malformed. */
int decode_message(struct decoder *decoder, const void *attributes, size_t length);

#endif
