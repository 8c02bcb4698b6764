// SPDX-License-Identifier: GPL-2.0
#include "lib/ancestor.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#define PATIENCE_SECONDS	5
#define CONTEXT_BYTES		2048

/* Both sides are one program that has forked, so a function has the same address in each. */
struct request {
	void (*run)(int socket, const void *context);
	int socket;
	uint64_t context[CONTEXT_BYTES / sizeof(uint64_t)];
};

static int requests = -1, to_ancestor = -1;
static pid_t ancestor;

/* Sends or receives a message that carries a descriptor. Returns that descriptor, or -1. */
static int pass(int socket, void *data, size_t size, int fd, int flags)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} control = { .header = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ data, size }, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = sizeof(control),
	};

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	if (fd >= 0)
		return sendmsg(socket, &message, MSG_NOSIGNAL) > 0 ? fd : -1;
	if (recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC) > 0 && message.msg_controllen)
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

void ancestor_listen(void)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;
	requests = ends[0];
	to_ancestor = ends[1];
	ancestor = getpid();
	fcntl(requests, F_SETOWN, ancestor);
	fcntl(requests, F_SETFL, O_ASYNC);
}

static void *carry_out(void *argument)
{
	const struct request *request = argument;

	request->run(request->socket, request->context);
	close(request->socket);
	scratch_release();
	return NULL;
}

/* The caller must not wait for its children meanwhile, or it would take the stops of one that is traced. */
void ancestor_serve(void)
{
	static struct request request;
	struct timespec deadline;
	pthread_t thread;
	int socket;

	while (requests >= 0 && (socket = pass(requests, &request, sizeof(request), -1, MSG_DONTWAIT)) >= 0) {
		request.socket = socket;
		clock_gettime(CLOCK_REALTIME, &deadline);
		deadline.tv_sec += PATIENCE_SECONDS;
		if (pthread_create(&thread, NULL, carry_out, &request)) {
			close(socket);
		} else if (pthread_timedjoin_np(thread, NULL, &deadline)) {
			shutdown(requests, SHUT_RDWR);
			requests = -1;
		}
	}
}

int ancestor_socket(void)
{
	return to_ancestor;
}

void ancestor_set_socket(int socket)
{
	to_ancestor = socket;
}

pid_t ancestor_pid(void)
{
	return getpid() == ancestor ? 0 : ancestor;
}

int ancestor_start(void (*run)(int socket, const void *context), const void *context, size_t size)
{
	struct request request = { .run = run };
	int ends[2];

	if (size > sizeof(request.context) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -1;
	memcpy(request.context, context, size);
	if (pass(to_ancestor, &request, sizeof(request), ends[1], 0) < 0)
		shutdown(ends[1], SHUT_RDWR);
	close(ends[1]);
	return ends[0];
}

static void open_file(int socket, const void *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	pass(socket, &fd, sizeof(fd), fd, 0);
	close(fd);
}

int ancestor_open(const char *path)
{
	int socket = ancestor_start(open_file, path, strlen(path) + 1), fd = -1;

	if (socket >= 0) {
		fd = pass(socket, &fd, sizeof(fd), -1, 0);
		close(socket);
	}
	return fd;
}
