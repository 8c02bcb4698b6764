// SPDX-License-Identifier: GPL-2.0
/* Waits on pipes, FIFOs and Unix sockets: for one of them, or in poll, select or epoll for several. */
#include <fcntl.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "source/sysfile.h"
#include "source/waits/follow.h"

/* Returns the inode at the other end of a Unix socket, or 0 without a connection. Any other socket is unknown. */
static struct maybe socket_peer(uint32_t inode)
{
	struct unix_diag_req request = {
		.sdiag_family = AF_UNIX, .udiag_ino = inode, .udiag_show = UDIAG_SHOW_PEER,
		.udiag_cookie = { ~0U, ~0U },
	};
	struct nl_sock *link = nl_socket_alloc();
	unsigned char *reply = NULL;
	struct maybe peer = {};

	if (link && !nl_connect(link, NETLINK_SOCK_DIAG) &&
	    nl_send_simple(link, SOCK_DIAG_BY_FAMILY, 0, &request, sizeof(request)) > 0 &&
	    nl_recv(link, &(struct sockaddr_nl){}, &reply, NULL) > 0) {
		struct nlmsghdr *header = (struct nlmsghdr *)reply;
		const struct unix_diag_msg *socket = nlmsg_data(header);
		struct nlattr *attr;

		peer.known = header->nlmsg_type == SOCK_DIAG_BY_FAMILY;
		attr = peer.known ? nlmsg_find_attr(header, sizeof(*socket), UNIX_DIAG_PEER) : NULL;
		if (attr && socket->udiag_type != SOCK_DGRAM)
			peer.value = nla_get_u32(attr);
	}
	free(reply);
	nl_socket_free(link);
	return peer;
}

static bool is_unix_socket(const struct following *wait, int fd)
{
	char protocol[32] = {};

	getxattr(scratch("/proc/%d/fd/%d", wait->thread->tid, fd), "system.sockprotoname", protocol,
		 sizeof(protocol) - 1);
	return starts_with(protocol, "UNIX");
}

/* The flag keeps a network file system from asking its server. */
static bool is_fifo(const struct following *wait, int fd)
{
	struct statx file;

	return !statx(AT_FDCWD, scratch("/proc/%d/fd/%d", wait->thread->tid, fd), AT_STATX_DONT_SYNC,
		      STATX_TYPE, &file) && S_ISFIFO(file.stx_mode);
}

static uint64_t flags_of(const struct descriptor *held)
{
	return span_number(span_field(sysfile_read("/proc/%d/fdinfo/%d", held->process->pid, held->fd),
				      "flags:"), 8).value;
}

/* Adds the processes that have the other end. Returns what @fd is, or NULL if it has no other end. */
static const char *add_other_ends(struct following *wait, int fd, bool writes)
{
	const char *link = following_link(wait, fd), *noun = "a pipe";
	bool is_socket = starts_with(link, "socket:["), any = false;

	if (is_socket) {
		struct maybe peer = socket_peer(strtoul(link + strlen("socket:["), NULL, 10));

		if (peer.known ? !peer.value : !is_unix_socket(wait, fd))
			return NULL;
		/* Nobody holds inode 0, so such a wait stays open. */
		wait->target.lacks_peer |= !peer.known;
		link = scratch("socket:[%u]", (uint32_t)peer.value);
		noun = "a Unix socket";
	} else if (!starts_with(link, "pipe:[")) {
		if (!starts_with(link, "/") || starts_with(link, "/dev/") || !is_fifo(wait, fd))
			return NULL;
		noun = scratch("the FIFO %s", link);
	}
	array_for_each(held, node_view_holders(wait->view, link)) {
		uint64_t flags = flags_of(held);
		bool is_own = held->process->pid == wait->process->actor.pid;

		if (!is_socket && (flags & O_ACCMODE) == (writes ? O_WRONLY : O_RDONLY))
			continue;
		any = true;
		target_add_holder(&wait->target, held->process->pid, held->fd, held->process->comm);
		/* Anybody may open a FIFO to give its reader work. */
		wait->target.is_open |= *link == '/' && (is_own || !writes);
		/* A signal's handler writes to such a pipe. */
		wait->target.is_open |= is_own && wait->process->threads.handlers &&
					((flags & O_NONBLOCK) || wait->target.kind == TARGET_POLL);
		wait->target.is_open |= node_view_has_hidden_heir(wait->view, held->process);
	}
	wait->target.is_open |= !any;
	return noun;
}

static bool follow_one(struct following *wait)
{
	bool writes = matches_any(wait->call, NAMES("write*", "send*"));
	const char *noun;

	wait->target.kind = TARGET_PIPE;
	wait->target.writes = writes;
	noun = add_other_ends(wait, (int)wait->arguments[0], writes);
	wait->target.name = noun ? target_pipe_name(noun, writes) : NULL;
	return noun;
}

const struct follower follow_pipe = {
	NAMES("read", "readv", "write", "writev", "recv", "recvfrom", "recvmsg", "send", "sendto", "sendmsg"),
	.follow = follow_one
};

/* Returns false if the descriptor is one that the world outside can make ready. */
static bool add_polled(struct following *wait, int fd, bool writes)
{
	const char *noun;

	wait->target.kind = TARGET_POLL;
	wait->target.writes |= writes;
	noun = add_other_ends(wait, fd, writes);
	wait->target.name = wait->target.name ? "one of several pipes and sockets" :
			    noun ? target_pipe_name(noun, writes) : NULL;
	return noun;
}

static size_t poll_needs(const struct following *wait, uint64_t *address)
{
	bool timed = same_text(wait->call, "poll") ? (int)wait->arguments[2] >= 0 : wait->arguments[2] != 0;

	*address = wait->arguments[0];
	return timed ? 0 : (uint32_t)wait->arguments[1] * sizeof(struct pollfd);
}

static bool follow_pollfds(struct following *wait)
{
	const struct pollfd *fds = wait->memory.data;

	for (size_t i = 0; i < wait->memory.size / sizeof(*fds); i++)
		if (fds[i].fd >= 0 && !add_polled(wait, fds[i].fd, fds[i].events & POLLOUT))
			return false;
	return wait->target.name;
}

const struct follower follow_poll = { NAMES("poll", "ppoll"), poll_needs, follow_pollfds };

/* A set of descriptors to write to is followed only if it is the only set. */
static size_t select_needs(const struct following *wait, uint64_t *address)
{
	*address = wait->arguments[1] ?: wait->arguments[2];
	return wait->arguments[4] || !*address ? 0 : ((uint32_t)wait->arguments[0] + 63) / 64 * sizeof(long);
}

static bool follow_fd_set(struct following *wait)
{
	const unsigned long *bits = wait->memory.data;

	if (wait->arguments[1] && wait->arguments[2])
		return false;
	for (size_t fd = 0; fd < 8 * wait->memory.size; fd++)
		if ((bits[fd / 64] >> fd % 64 & 1) && !add_polled(wait, (int)fd, !wait->arguments[1]))
			return false;
	return wait->target.name;
}

const struct follower follow_select = { NAMES("select", "pselect6"), select_needs, follow_fd_set };

static bool follow_epoll_set(struct following *wait)
{
	struct span info;

	if ((int)wait->arguments[3] >= 0)
		return false;
	info = sysfile_read("/proc/%d/fdinfo/%d", wait->thread->tid, (int)wait->arguments[0]);
	for (info = span_of(span_copy(info)); info.length;) {
		struct span line = span_take(&info, '\n');
		int fd;

		if (!span_skip(&line, "tfd:"))
			continue;
		fd = (int)span_take_number(&line).value;
		span_take_word(&line);
		if (!add_polled(wait, fd, span_number(span_take_word(&line), 16).value & POLLOUT))
			return false;
	}
	return wait->target.name;
}

const struct follower follow_epoll = { NAMES("epoll_wait", "epoll_pwait"), .follow = follow_epoll_set };
