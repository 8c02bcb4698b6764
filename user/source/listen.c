// SPDX-License-Identifier: GPL-2.0
#include "source/listen.h"

#include <poll.h>

#include "symbols/python/layout.h"

int source_begin_job(struct source *source, bool trial, uint64_t *tag)
{
	return module_take_tag(&source->link, trial ? (struct blob){} : python_layout_all_recipes(), tag);
}

/* The process is empty if it cannot be read. */
static struct process read_apart(pid_t pid)
{
	struct process process = { .actor.pid = pid };
	struct netlink link;

	if (!netlink_open(&link)) {
		module_read_process(&link, false, &process, 0);
		netlink_close(&link);
	}
	return process;
}

bool source_is_tagged(pid_t pid, uint64_t tag)
{
	struct process process = read_apart(pid);

	return actor_has_tag(&process.actor, tag);
}

struct vmpin_signal source_count_signal(pid_t pid, int number)
{
	struct blob counts = read_apart(pid).signals_sent;

	return counts.data && number * sizeof(struct vmpin_signal) <= counts.size ?
	       ((const struct vmpin_signal *)counts.data)[number - 1] : (struct vmpin_signal){};
}

int bell_open(struct bell *bell)
{
	int err = netlink_open(&bell->link) ?: module_listen(&bell->link);

	bell->fd = err ? -1 : netlink_fd(&bell->link);
	return err;
}

/* A socket that overflowed has rung all the same, so errors are ignored. */
bool bell_drain(struct bell *bell)
{
	struct pollfd ready = { .fd = bell->fd, .events = POLLIN };
	struct decoder decoder = {};

	while (poll(&ready, 1, 0) > 0 && !(ready.revents & POLLNVAL))
		netlink_receive(&bell->link, &decoder);
	return decoder.unloading;
}

void bell_close(struct bell *bell)
{
	netlink_close(&bell->link);
}
