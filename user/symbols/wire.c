// SPDX-License-Identifier: GPL-2.0
#include "symbols/wire.h"

#include <stdlib.h>
#include <string.h>

#include "lib/arena.h"
#include "lib/child.h"

/* Every item is padded, so that arrays can be read in place. */
static size_t padded(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static void append(struct message *message, const void *data, size_t size)
{
	for (size_t i = 0; i < padded(size); i++) {
		char *byte = array_grow(&message->data, &message->size, &message->capacity, 1);

		if (i < size)
			*byte = ((const char *)data)[i];
	}
}

void wire_put_number(struct message *message, uint64_t number)
{
	append(message, &number, sizeof(number));
}

void wire_put_blob(struct message *message, const void *data, size_t size)
{
	wire_put_number(message, size);
	append(message, data, size);
}

void wire_put_text(struct message *message, const char *text)
{
	wire_put_blob(message, text, text ? strlen(text) + 1 : 0);
}

static void *take(struct cursor *cursor, uint64_t size)
{
	char *item = cursor->next;

	if (size > cursor->left || padded(size) > cursor->left) {
		cursor->left = 0;
		return NULL;
	}
	cursor->next += padded(size);
	cursor->left -= padded(size);
	return item;
}

uint64_t wire_get_number(struct cursor *cursor)
{
	const uint64_t *number = take(cursor, sizeof(*number));

	return number ? *number : 0;
}

struct blob wire_get_blob(struct cursor *cursor)
{
	uint64_t size = wire_get_number(cursor);
	void *data = size ? take(cursor, size) : NULL;

	return (struct blob){ data, data ? size : 0 };
}

char *wire_get_text(struct cursor *cursor)
{
	struct blob blob = wire_get_blob(cursor);
	char *text = blob.data;

	return text && !text[blob.size - 1] ? text : NULL;
}

int wire_receive(int socket, uint64_t deadline, struct cursor *cursor)
{
	void *message = NULL;
	ssize_t size = child_receive(socket, deadline, &message);

	cursor->left = size < 0 ? 0 : size;
	cursor->next = arena_memdup(message, cursor->left);
	free(message);
	return size < 0 ? size : 0;
}
