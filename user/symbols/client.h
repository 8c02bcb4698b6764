/* SPDX-License-Identifier: GPL-2.0 */
/* Starts, calls and stops the symbol servers: child processes that read files, one per user. */
#ifndef VMPIN_SYMBOLS_CLIENT_H
#define VMPIN_SYMBOLS_CLIENT_H

#include "model/stack.h"
#include "symbols/wire.h"

struct client;

/* Returns the connection to the server for the image's user, or NULL if none can be started. */
struct client *client_for(const struct image *image);
/* Returns what wire_receive() does. After an error, client_for() starts a new server. */
int client_call(struct client *client, const struct message *request, unsigned int seconds,
		struct cursor *reply);
void clients_stop(void);

#endif
