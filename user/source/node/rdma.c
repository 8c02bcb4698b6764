// SPDX-License-Identifier: GPL-2.0
#include "source/node/rdma.h"

#include <glob.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "lib/arena.h"
#include "model/stack.h"
#include "source/node.h"
#include "source/sysfile.h"

#define DEVICES	"/sys/class/infiniband/"

/* A kernel that does not copy leaves the attribute out. */
static int take_system_reply(struct nl_msg *reply, void *answer)
{
	struct nlattr *copies = nlmsg_find_attr(nlmsg_hdr(reply), 0,
						RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK);

	*(struct maybe *)answer = known(copies && nla_get_u8(copies));
	return NL_STOP;
}

struct maybe rdma_copies_pins(void)
{
	const int request = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_SYS_GET);
	struct maybe answer = {};
	struct nl_sock *socket;

	/* Merely opening the socket would load ib_core. */
	if (access(DEVICES, F_OK))
		return answer;
	socket = nl_socket_alloc();
	if (!socket)
		return answer;
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, take_system_reply, &answer);
	if (!nl_connect(socket, NETLINK_RDMA) && nl_send_simple(socket, request, 0, NULL, 0) >= 0)
		nl_recvmsgs_default(socket);
	nl_socket_free(socket);
	return answer;
}

/* The name in "4: ACTIVE". */
static char *read_state(const char *port, const char *name)
{
	struct span text = sysfile_read("%s/%s", port, name);

	span_take_word(&text);
	return text.length ? span_copy(span_take(&text, '\n')) : NULL;
}

void node_read_ports(struct node *node)
{
	glob_t found = {};

	node->ports = (typeof(node->ports)){};
	glob(DEVICES "*/ports/*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		struct span device = span_of(path);

		span_skip(&device, DEVICES);
		*arena_add(&node->ports) = (struct rdma_port){
			.device = span_copy(span_take(&device, '/')),
			.number = span_number(span_of(base_name(path)), 10).value,
			.state = read_state(path, "state"),
			.physical_state = read_state(path, "phys_state"),
			.link_layer = sysfile_string("%s/link_layer", path),
		};
	}
	globfree(&found);
}

const char *node_device_name(uint32_t device)
{
	const char *path = scratch("/sys/dev/char/%u:%u", major(device), minor(device));
	const char *name = sysfile_string("%s/ibdev", path);
	struct span link;

	if (name)
		return name;
	link = sysfile_link("%s", path);
	return link.at ? base_name(span_copy(link)) : NULL;
}
