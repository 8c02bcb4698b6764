// SPDX-License-Identifier: GPL-2.0
#include "lib/child.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/system.h"

#define MAX_MESSAGE		(16 << 20)
#define EXIT_TIMEOUT_NS	(500 * NSEC_PER_MSEC)
#define EXIT_POLL_US		200

static ARRAY(pid_t) unreaped;

bool child_start(struct child *child, void (*run)(const void *context), const void *context)
{
	return child_start_keeping(child, run, context, -1);
}

bool child_start_keeping(struct child *child, void (*run)(const void *context), const void *context, int fd)
{
	sigset_t all, before;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return false;
	/* The caller's signal handlers must not run in the child. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	*child = (struct child){ fork(), ends[0] };
	if (!child->pid) {
		if (dup2(ends[1], PARENT_SOCKET) < 0 || (fd >= 0 && dup2(fd, KEPT_DESCRIPTOR) < 0) ||
		    !system_close_from(KEPT_DESCRIPTOR + (fd >= 0)))
			_exit(1);
		run(context);
		_exit(0);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	if (child->pid < 0)
		close(ends[0]);
	return child->pid > 0;
}

void child_stop(const struct child *child, bool stuck)
{
	uint64_t deadline = stuck ? 0 : monotonic_ns() + EXIT_TIMEOUT_NS;

	for (size_t i = unreaped.count; i--;)
		if (waitpid(unreaped.items[i], NULL, WNOHANG))
			unreaped.items[i] = unreaped.items[--unreaped.count];
	close(child->socket);
	while (!waitpid(child->pid, NULL, WNOHANG)) {
		/* The kill is delayed, as the module would record it and most children exit. */
		if (monotonic_ns() + EXIT_TIMEOUT_NS / 2 >= deadline)
			kill(child->pid, SIGKILL);
		if (monotonic_ns() >= deadline) {
			*array_add(&unreaped) = child->pid;
			return;
		}
		usleep(EXIT_POLL_US);
	}
}

bool child_send(int socket, const void *message, size_t size)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct iovec parts[] = { { &size, sizeof(size) }, { (void *)message, size } };
	const struct msghdr header = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
	ssize_t sent = 0;

	pthread_mutex_lock(&lock);
	/* sendmsg() returns early from a long message if the job is suspended and resumed. */
	while (sent >= 0 && (parts[0].iov_len || parts[1].iov_len)) {
		sent = TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL));
		for (struct iovec *part = parts; sent > 0; part++) {
			size_t done = min64(sent, part->iov_len);

			part->iov_base += done;
			part->iov_len -= done;
			sent -= done;
		}
	}
	pthread_mutex_unlock(&lock);
	return sent >= 0;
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

ssize_t child_receive(int socket, uint64_t deadline, void **message)
{
	size_t size;
	int error = receive_bytes(socket, deadline, &size, sizeof(size));

	if (error || size > MAX_MESSAGE)
		return error ?: -EPIPE;
	*message = xrealloc(*message, size ?: 1);
	return receive_bytes(socket, deadline, *message, size) ?: (ssize_t)size;
}
