// SPDX-License-Identifier: GPL-2.0
/*
 * In the child, fetcher threads take the tids in turn, and the main thread watches the fetchers.
 * One fetcher is enough on a healthy node. Whenever all fetchers sleep, their number doubles, so
 * that a thousand stuck processes are reached in ten steps.
 */
#include "source/procfs/fetch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/child.h"
#include "source/parse/task.h"
#include "source/sysfile.h"

#define TICK_MS		5
/* Shorter sleeps are ordinary lock contention, and do not add up towards the timeout. */
#define LONG_SLEEP_NS	(50 * NSEC_PER_MSEC)
#define FETCHER_STACK	(256 * 1024)
#define ABANDONED	UINT64_MAX

enum message_type {
	FETCHER_TEXT,
	FETCHER_LAST_TEXT,
	FETCHER_WAIT,
	FETCHER_RESULT,
};

struct fetcher_header {
	size_t index;
	enum message_type type;
	struct fetch_result result;	/* a text message sets only .file */
};

struct fetcher_message {
	struct fetcher_header header;
	char text[32768];
};

struct fetcher {
	/* This is the serial number of the current system call, 0 between calls, or ABANDONED. */
	_Atomic uint64_t call;
	_Atomic size_t index;
	_Atomic unsigned int file;
	_Atomic pid_t tid;
	uint64_t calls;
	/* Only the main thread uses the members below. */
	size_t watched_index;
	uint64_t sleeping_call, sleep_start, sleep_ns, earlier_sleeps_ns;
	bool announced;
};

enum fetcher_state {
	FETCHER_BUSY,
	FETCHER_ASLEEP,
	FETCHER_ABANDONED,
};

static const struct fetch *request;
static _Atomic size_t next_index;

static void send_to_parent(const void *message, size_t size)
{
	if (!child_send(PARENT_SOCKET, message, size))
		_exit(1);
}

static void enter_call(struct fetcher *fetcher)
{
	fetcher->call = ++fetcher->calls;
}

/* Returns the call's result or negative errno, or -ECANCELED if the main thread timed it out. */
static ssize_t leave_call(struct fetcher *fetcher, ssize_t result)
{
	if (atomic_exchange(&fetcher->call, 0) == ABANDONED)
		return -ECANCELED;
	return result < 0 ? -errno : result;
}

static int send_contents(struct fetcher *fetcher, int fd, size_t limit)
{
	struct fetcher_message message;
	size_t length = 0;
	ssize_t got;

	message.header = (struct fetcher_header){ fetcher->index, FETCHER_TEXT,
						  { .file = fetcher->file } };
	while (limit) {
		enter_call(fetcher);
		got = leave_call(fetcher, read(fd, message.text + length,
					      min64(limit, sizeof(message.text) - length)));
		if (got < 0)
			return got;
		length += got;
		limit = got ? limit - got : 0;
		if (!limit)
			message.header.type = FETCHER_LAST_TEXT;
		if (!limit || length == sizeof(message.text)) {
			send_to_parent(&message, sizeof(message.header) + length);
			length = 0;
		}
	}
	return 0;
}

static int send_file(struct fetcher *fetcher, pid_t tid, const struct fetch_file *file)
{
	char path[64];
	int fd, error;

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, file->name);
	enter_call(fetcher);
	fd = open(path, O_RDONLY);
	error = leave_call(fetcher, fd);
	if (error >= 0)
		error = send_contents(fetcher, fd, file->limit);
	if (fd >= 0)
		close(fd);
	return error;
}

static void *read_files(void *argument)
{
	struct fetcher *fetcher = argument;
	size_t index;

	fetcher->tid = syscall(SYS_gettid);
	/* A private file table keeps sleeping threads' descriptors from exceeding RLIMIT_NOFILE. */
	unshare(CLONE_FILES);
	while ((index = next_index++) < request->count) {
		struct fetcher_header header = { .index = index, .type = FETCHER_RESULT };
		struct fetch_result *result = &header.result;

		fetcher->index = index;
		for (; result->file < request->file_count; result->file++) {
			fetcher->file = result->file;
			result->error = send_file(fetcher, request->tids[index],
						  &request->files[result->file]);
			if (result->error)
				break;
		}
		if (result->error != -ECANCELED)
			send_to_parent(&header, sizeof(header));
	}
	return NULL;
}

static bool is_running(const struct fetcher *fetcher)
{
	struct task_stat stat;

	return parse_stat(sysfile_read("/proc/self/task/%d/stat", fetcher->tid), &stat) &&
	       stat.state == 'R';
}

/* Updates how long the fetcher has slept on its current tid. Returns false if it is awake. */
static bool time_sleep(struct fetcher *fetcher, uint64_t call)
{
	size_t index = fetcher->index;

	if (call && call == fetcher->sleeping_call) {
		fetcher->sleep_ns = monotonic_ns() - fetcher->sleep_start;
		return true;
	}
	if (fetcher->sleep_ns >= LONG_SLEEP_NS)
		fetcher->earlier_sleeps_ns += fetcher->sleep_ns;
	fetcher->sleep_ns = 0;
	if (index != fetcher->watched_index) {
		fetcher->watched_index = index;
		fetcher->earlier_sleeps_ns = 0;
		fetcher->announced = false;
	}
	if (!call || is_running(fetcher))
		return false;
	fetcher->sleeping_call = call;
	fetcher->sleep_start = monotonic_ns();
	return true;
}

static enum fetcher_state watch(struct fetcher *fetcher)
{
	struct fetcher_header header = { .type = FETCHER_WAIT };
	struct fetch_result *result = &header.result;
	uint64_t call = fetcher->call;

	if (call == ABANDONED)
		return FETCHER_ABANDONED;
	if (!time_sleep(fetcher, call))
		return FETCHER_BUSY;

	header.index = fetcher->watched_index;
	result->waited_ms = (fetcher->earlier_sleeps_ns + fetcher->sleep_ns) / NSEC_PER_MSEC;
	if (!fetcher->announced && result->waited_ms >= request->patience_ms / 10) {
		fetcher->announced = true;
		send_to_parent(&header, sizeof(header));
	}
	if (result->waited_ms < request->patience_ms)
		return FETCHER_ASLEEP;

	header.type = FETCHER_RESULT;
	result->error = -ETIMEDOUT;
	result->file = fetcher->file;
	result->unbroken = fetcher->sleep_ns > fetcher->earlier_sleeps_ns;
	/* A call may have got the lock after a short sleep, and now be walking a huge mapping. */
	if (is_running(fetcher) ||
	    !atomic_compare_exchange_strong(&fetcher->call, &call, ABANDONED)) {
		fetcher->sleeping_call = 0;
		fetcher->sleep_ns = 0;
		return FETCHER_BUSY;
	}
	send_to_parent(&header, sizeof(header));
	return FETCHER_ABANDONED;
}

static size_t start_fetchers(struct fetcher *fetchers, size_t count)
{
	pthread_attr_t attributes;
	pthread_t thread;
	size_t started = 0;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, FETCHER_STACK);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	while (started < count && next_index < request->count &&
	       !pthread_create(&thread, &attributes, read_files, &fetchers[started]))
		started++;
	pthread_attr_destroy(&attributes);
	return started;
}

static void watch_fetchers(const void *context)
{
	const struct fetch *fetch = context;
	struct fetcher *fetchers = xzalloc(fetch->count * sizeof(*fetchers));
	struct pollfd parent = { .fd = PARENT_SOCKET, .events = POLLIN };
	size_t count = 0, abandoned;

	request = fetch;
	do {
		bool busy = false;

		abandoned = 0;
		for (size_t i = 0; i < count; i++) {
			enum fetcher_state state = watch(&fetchers[i]);

			busy |= state == FETCHER_BUSY;
			abandoned += state == FETCHER_ABANDONED;
		}
		if (!busy)
			count += start_fetchers(fetchers + count,
					       min64(count ?: 1, fetch->count - count));
	} while (abandoned < count && poll(&parent, 1, TICK_MS) <= 0);
}

struct delivery {
	char *unused;			/* text that on_text() has not consumed yet */
	size_t length;
	bool done;
};

static void deliver_text(const struct fetch *fetch, struct delivery *delivery,
			 const struct fetcher_header *header, struct span text)
{
	bool last = header->type == FETCHER_LAST_TEXT;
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

/* The parent sets no deadline, since only the child can tell a sleeping fetcher from a busy one. */
static void receive(const struct fetch *fetch, struct delivery *deliveries, int socket)
{
	size_t left = fetch->count;
	void *message = NULL;
	ssize_t size;

	while (left && (size = child_receive(socket, 0, &message)) > 0) {
		const struct fetcher_header *header = message;
		struct delivery *delivery = &deliveries[header->index];
		struct span text = { (const char *)(header + 1), size - sizeof(*header) };

		if (delivery->done)
			continue;
		if (header->type == FETCHER_RESULT) {
			deliver_result(fetch, delivery, header->index, &header->result);
			left--;
		} else if (header->type != FETCHER_WAIT) {
			deliver_text(fetch, delivery, header, text);
		} else if (fetch->on_wait) {
			fetch->on_wait(fetch->context, header->index);
		}
	}
	free(message);
}

void fetch_run(const struct fetch *fetch)
{
	struct delivery *deliveries = xzalloc(fetch->count * sizeof(*deliveries));
	const struct fetch_result no_fetcher = { .error = -EAGAIN };
	struct child child;

	if (fetch->count && child_start(&child, watch_fetchers, fetch)) {
		receive(fetch, deliveries, child.socket);
		child_stop(&child, false);
	}
	for (size_t i = 0; i < fetch->count; i++)
		if (!deliveries[i].done)
			deliver_result(fetch, &deliveries[i], i, &no_fetcher);
	free(deliveries);
}
