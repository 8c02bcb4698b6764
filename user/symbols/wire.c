// SPDX-License-Identifier: GPL-2.0
#include "symbols/wire.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/arena.h"

#define MAX_MESSAGE	(16 << 20)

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

bool wire_send(int socket, const struct message *message)
{
	uint64_t size = message->size;
	struct iovec parts[] = { { &size, sizeof(size) }, { message->data, size } };
	struct msghdr header = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };

	return sendmsg(socket, &header, MSG_NOSIGNAL) == (ssize_t)(sizeof(size) + size);
}

static int receive_bytes(int socket, uint64_t deadline, void *buffer, size_t size)
{
	struct pollfd input = { .fd = socket, .events = POLLIN };
	size_t done = 0;

	while (done < size) {
		ssize_t got = recv(socket, (char *)buffer + done, size - done,
				   deadline ? MSG_DONTWAIT : 0);
		uint64_t now;

		if (got > 0) {
			done += got;
			continue;
		}
		if (!got || (errno != EAGAIN && errno != EINTR))
			return -EPIPE;
		if (!deadline)
			continue;
		now = monotonic_ns();
		if (now >= deadline)
			return -ETIMEDOUT;
		poll(&input, 1, (deadline - now) / NSEC_PER_MSEC + 1);
	}
	return 0;
}

int wire_receive(int socket, uint64_t deadline, struct cursor *cursor)
{
	uint64_t size;
	int error = receive_bytes(socket, deadline, &size, sizeof(size));

	if (error)
		return error;
	if (size > MAX_MESSAGE)
		return -EPIPE;
	*cursor = (struct cursor){ arena_alloc(size), size };
	return receive_bytes(socket, deadline, cursor->next, size);
}
