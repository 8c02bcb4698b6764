// SPDX-License-Identifier: GPL-2.0
#include "source/procfs/fetch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_PATIENCE_MS	500

struct delivery {
	char *unused;			/* text that on_text() has left for later */
	size_t length;
	bool done;
};

static void deliver_text(const struct fetch *fetch, struct delivery *delivery,
			 const struct fetcher_header *header, struct span text)
{
	bool last = header->news == FETCHER_LAST_TEXT;
	char *joined = NULL;
	size_t used;

	if (delivery->length) {
		joined = xzalloc(delivery->length + text.length);
		memcpy(mempcpy(joined, delivery->unused, delivery->length), text.at, text.length);
		text = (struct span){ joined, delivery->length + text.length };
	}
	used = fetch->on_text(fetch->context, header->index, header->result.file, text, last);
	free(delivery->unused);
	delivery->length = last ? 0 : text.length - used;
	delivery->unused = xcopy(text.at + used, delivery->length);
	free(joined);
}

static void deliver_result(const struct fetch *fetch, struct delivery *delivery, size_t index,
			   const struct fetch_result *result)
{
	free(delivery->unused);
	*delivery = (struct delivery){ .done = true };
	if (fetch->on_result)
		fetch->on_result(fetch->context, index, result);
}

static void receive(const struct fetch *fetch, struct delivery *deliveries, int socket)
{
	struct fetcher_message message;
	const struct fetcher_header *header = &message.header;
	size_t left = fetch->count;

	while (left) {
		ssize_t size = TEMP_FAILURE_RETRY(recv(socket, &message, sizeof(message), 0));
		struct delivery *delivery;
		struct span text;

		if (size <= 0)
			return;
		delivery = &deliveries[header->index];
		if (delivery->done)
			continue;
		switch (header->news) {
		case FETCHER_TEXT:
		case FETCHER_LAST_TEXT:
			text.at = message.text;
			text.length = size - offsetof(struct fetcher_message, text);
			deliver_text(fetch, delivery, header, text);
			break;
		case FETCHER_WAIT:
			if (fetch->on_wait)
				fetch->on_wait(fetch->context, header->index);
			break;
		case FETCHER_RESULT:
			deliver_result(fetch, delivery, header->index, &header->result);
			left--;
			break;
		}
	}
}

/* The caller's signal handlers must not run in the child. */
static pid_t start_fetcher(const struct fetch *fetch, const int ends[2])
{
	sigset_t all, before;
	pid_t child;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	child = fork();
	if (!child) {
		close(ends[0]);
		fetcher_main(fetch, ends[1]);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return child;
}

/* A fetcher that even a fatal signal cannot wake keeps its end open, and is not waited for. */
static void stop_fetcher(pid_t child, int socket)
{
	struct pollfd hangup = { .fd = socket };

	shutdown(socket, SHUT_WR);
	if (TEMP_FAILURE_RETRY(poll(&hangup, 1, EXIT_PATIENCE_MS)) > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

void fetch_run(const struct fetch *fetch)
{
	struct delivery *deliveries = xzalloc(fetch->count * sizeof(*deliveries));
	const struct fetch_result no_fetcher = { .error = -EAGAIN };
	int ends[2];

	if (fetch->count && !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		pid_t child = start_fetcher(fetch, ends);

		close(ends[1]);
		if (child > 0) {
			receive(fetch, deliveries, ends[0]);
			stop_fetcher(child, ends[0]);
		}
		close(ends[0]);
	}
	for (size_t i = 0; i < fetch->count; i++)
		if (!deliveries[i].done)
			deliver_result(fetch, &deliveries[i], i, &no_fetcher);
	free(deliveries);
}
