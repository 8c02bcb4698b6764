/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a JSON object from one run to the next, in a file that only the user can change. */
#ifndef VMPIN_SOURCE_STATE_H
#define VMPIN_SOURCE_STATE_H

#include "lib/json.h"

struct state {
	const char *path, *name;	/* the folder's path, and the file's name */
	int folder, lock;
	json_t *json;			/* empty if nothing was saved yet */
};

/* Returns the folder for this user's state, or NULL if the user has none. */
const char *state_folder(void);

/*
 * Both return NULL, or a message that says what went wrong. Other processes wait from state_open()
 * to state_close(), for their @patience_ms at most. Call state_close() after a failure too.
 */
const char *state_open(struct state *state, const char *folder, const char *name,
		       unsigned int patience_ms);
const char *state_save(const struct state *state);
void state_close(struct state *state);

#endif
