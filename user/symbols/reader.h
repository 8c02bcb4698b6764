/* SPDX-License-Identifier: GPL-2.0 */
/* The life of the processes that read files, one for each user. */
#ifndef VMPIN_SYMBOLS_READER_H
#define VMPIN_SYMBOLS_READER_H

#include "model/stack.h"
#include "symbols/wire.h"

struct reader;

/* The reader for the image's files, started if need be; NULL if none can be. */
struct reader *reader_for(const struct image *image);
/* Returns as wire_receive(). After an error, reader_for() gives a new reader. */
int reader_call(struct reader *reader, const struct message *request, unsigned int seconds,
		struct cursor *reply);
void readers_dismiss(void);

#endif
