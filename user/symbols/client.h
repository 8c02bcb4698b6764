/* SPDX-License-Identifier: GPL-2.0 */
/* The life of the processes that read files, one for each user. */
#ifndef VMPIN_SYMBOLS_CLIENT_H
#define VMPIN_SYMBOLS_CLIENT_H

#include "model/stack.h"
#include "symbols/wire.h"

struct client;

/* The server for the image's files, started if need be; NULL if none can be. */
struct client *client_for(const struct image *image);
/* Returns as wire_receive(). After an error, reader_for() gives a new server. */
int client_call(struct client *client, const struct message *request, unsigned int seconds,
		struct cursor *reply);
void clients_dismiss(void);

#endif
