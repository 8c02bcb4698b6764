// SPDX-License-Identifier: GPL-2.0
/*
 * Reader threads take the tids in turn, and the main thread watches them. One reader serves a
 * healthy node. Whenever all are asleep their number doubles, so that a thousand stuck processes
 * are reached in ten steps.
 */
#include "source/procfs/fetcher.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "source/parse/task.h"
#include "source/sysfile.h"

#define TICK_MS		5
/* Shorter sleeps are ordinary contention, of which a large process may have any amount. */
#define LONG_SLEEP_NS	(50 * NSEC_PER_MSEC)
#define READER_STACK	(256 * 1024)
#define ABANDONED	UINT64_MAX

struct reader {
	/* The number of the call that it is in; 0 between calls; or ABANDONED. */
	_Atomic uint64_t call;
	_Atomic size_t index;
	_Atomic unsigned int file;
	_Atomic pid_t tid;
	uint64_t calls;
	/* The rest is the main thread's. */
	size_t watched_index;
	uint64_t sleeping_call, sleep_start, sleep_ns, earlier_sleeps_ns;
	bool announced;
};

enum reader_state {
	READER_BUSY,
	READER_ASLEEP,
	READER_ABANDONED,
};

static const struct fetch *order;
static _Atomic size_t next_index;
static int parent;

static void tell(const void *message, size_t size)
{
	if (send(parent, message, size, MSG_NOSIGNAL) < 0)
		_exit(1);
}

static void enter_call(struct reader *reader)
{
	reader->call = ++reader->calls;
}

/* The call's result or negative errno; -ECANCELED if the main thread has given up on it. */
static ssize_t leave_call(struct reader *reader, ssize_t result)
{
	if (atomic_exchange(&reader->call, 0) == ABANDONED)
		return -ECANCELED;
	return result < 0 ? -errno : result;
}

static int send_contents(struct reader *reader, int fd, size_t limit)
{
	struct fetcher_message message;
	size_t length = 0;
	ssize_t got;

	message.header = (struct fetcher_header){ reader->index, FETCHER_TEXT,
						  { .file = reader->file } };
	while (limit) {
		enter_call(reader);
		got = leave_call(reader, read(fd, message.text + length,
					      min64(limit, sizeof(message.text) - length)));
		if (got < 0)
			return got;
		length += got;
		limit = got ? limit - got : 0;
		if (!limit)
			message.header.news = FETCHER_LAST_TEXT;
		if (!limit || length == sizeof(message.text)) {
			tell(&message, offsetof(struct fetcher_message, text) + length);
			length = 0;
		}
	}
	return 0;
}

static int send_file(struct reader *reader, pid_t tid, const struct fetch_file *file)
{
	char path[64];
	int fd, error;

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, file->name);
	enter_call(reader);
	fd = open(path, O_RDONLY);
	error = leave_call(reader, fd);
	if (error >= 0)
		error = send_contents(reader, fd, file->limit);
	if (fd >= 0)
		close(fd);
	return error;
}

static void *read_files(void *argument)
{
	struct reader *reader = argument;
	size_t index;

	reader->tid = syscall(SYS_gettid);
	/* With a table each, the descriptors of sleeping readers do not add up to RLIMIT_NOFILE. */
	unshare(CLONE_FILES);
	while ((index = next_index++) < order->count) {
		struct fetcher_header header = { .index = index, .news = FETCHER_RESULT };
		struct fetch_result *result = &header.result;

		reader->index = index;
		for (; result->file < order->file_count; result->file++) {
			reader->file = result->file;
			result->error = send_file(reader, order->tids[index],
						  &order->files[result->file]);
			if (result->error)
				break;
		}
		if (result->error != -ECANCELED)
			tell(&header, sizeof(header));
	}
	return NULL;
}

static bool is_running(const struct reader *reader)
{
	struct task_stat stat;

	return parse_stat(sysfile_read("/proc/self/task/%d/stat", reader->tid), &stat) &&
	       stat.state == 'R';
}

/* Keeps count of the reader's sleep over its present tid. False if it is awake. */
static bool time_sleep(struct reader *reader, uint64_t call)
{
	size_t index = reader->index;

	if (call && call == reader->sleeping_call) {
		reader->sleep_ns = monotonic_ns() - reader->sleep_start;
		return true;
	}
	if (reader->sleep_ns >= LONG_SLEEP_NS)
		reader->earlier_sleeps_ns += reader->sleep_ns;
	reader->sleep_ns = 0;
	if (index != reader->watched_index) {
		reader->watched_index = index;
		reader->earlier_sleeps_ns = 0;
		reader->announced = false;
	}
	if (!call || is_running(reader))
		return false;
	reader->sleeping_call = call;
	reader->sleep_start = monotonic_ns();
	return true;
}

static enum reader_state watch(struct reader *reader)
{
	struct fetcher_header header = { .news = FETCHER_WAIT };
	struct fetch_result *result = &header.result;
	uint64_t call = reader->call;

	if (call == ABANDONED)
		return READER_ABANDONED;
	if (!time_sleep(reader, call))
		return READER_BUSY;

	header.index = reader->watched_index;
	result->waited_ms = (reader->earlier_sleeps_ns + reader->sleep_ns) / NSEC_PER_MSEC;
	if (!reader->announced && result->waited_ms >= order->patience_ms / 10) {
		reader->announced = true;
		tell(&header, sizeof(header));
	}
	if (result->waited_ms < order->patience_ms)
		return READER_ASLEEP;

	header.news = FETCHER_RESULT;
	result->error = -ETIMEDOUT;
	result->file = reader->file;
	result->unbroken = reader->sleep_ns > reader->earlier_sleeps_ns;
	/* One call may get the lock after a short sleep, and then walk a huge mapping. */
	if (is_running(reader) ||
	    !atomic_compare_exchange_strong(&reader->call, &call, ABANDONED)) {
		reader->sleeping_call = 0;
		reader->sleep_ns = 0;
		return READER_BUSY;
	}
	tell(&header, sizeof(header));
	return READER_ABANDONED;
}

/* Returns how many were started. */
static size_t start_readers(struct reader *readers, size_t count)
{
	pthread_attr_t attributes;
	pthread_t thread;
	size_t started = 0;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, READER_STACK);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	while (started < count && next_index < order->count &&
	       !pthread_create(&thread, &attributes, read_files, &readers[started]))
		started++;
	pthread_attr_destroy(&attributes);
	return started;
}

_Noreturn void fetcher_main(const struct fetch *fetch, int socket)
{
	struct reader *readers = xzalloc(fetch->count * sizeof(*readers));
	struct pollfd dismissal = { .fd = socket, .events = POLLIN };
	size_t count = 0, abandoned;

	order = fetch;
	parent = socket;
	/* Whoever reads vmpin's output must not have to wait for a reader that cannot die. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fd != socket)
			close(fd);
	do {
		bool busy = false;

		abandoned = 0;
		for (size_t i = 0; i < count; i++) {
			enum reader_state state = watch(&readers[i]);

			busy |= state == READER_BUSY;
			abandoned += state == READER_ABANDONED;
		}
		if (!busy)
			count += start_readers(readers + count,
					       min64(count ?: 1, fetch->count - count));
	} while (abandoned < count && poll(&dismissal, 1, TICK_MS) <= 0);
	_exit(0);
}
