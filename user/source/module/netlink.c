// SPDX-License-Identifier: GPL-2.0
#include "source/module/netlink.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <netlink/genl/genl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "lib/complain.h"

typedef int (*payload_reader)(void *context, const void *attributes, size_t length);

static int last_error(void)
{
	return -(errno ?: EIO);
}

/* libnl's own loop turns errnos into coarser codes, and misses a dump that fails part way. */
static int final_status(const struct nlmsghdr *header)
{
	int status;

	if (nlmsg_datalen(header) < (int)sizeof(status))
		return -EBADMSG;
	memcpy(&status, nlmsg_data(header), sizeof(status));
	return status > 0 ? -EBADMSG : status;
}

/* Sets *@done at the end of the reply. An error in the payload does not stop the reading. */
static int read_datagram(struct netlink *link, payload_reader reader, void *context, bool *done)
{
	struct sockaddr_nl sender = {};
	unsigned char *buffer = NULL;
	int left, err = 0;

	/* A truncated datagram is an error of libnl's own, which leaves errno as it was. */
	errno = 0;
	left = nl_recv(link->socket, &sender, &buffer, NULL);
	if (left <= 0) {
		*done = true;
		link->broken = last_error();
		return link->broken;
	}
	/* A process with CAP_NET_ADMIN can send to this socket too. */
	for (struct nlmsghdr *header = (void *)buffer; !sender.nl_pid && nlmsg_ok(header, left);
	     header = nlmsg_next(header, &left)) {
		link->interrupted |= header->nlmsg_flags & NLM_F_DUMP_INTR;
		if (header->nlmsg_type == NLMSG_DONE || header->nlmsg_type == NLMSG_ERROR) {
			*done = true;
			err = err ?: final_status(header);
		} else if (!genlmsg_valid_hdr(header, 0)) {
			err = -EBADMSG;
		} else if (!err) {
			err = reader(context, genlmsg_attrdata(genlmsg_hdr(header), 0),
				     genlmsg_attrlen(genlmsg_hdr(header), 0));
		}
	}
	free(buffer);
	return err;
}

static int converse(struct netlink *link, struct nl_msg *request, payload_reader reader,
		    void *context)
{
	int err = link->broken;
	bool done;

	if (!err && nl_send_auto(link->socket, request) < 0)
		err = last_error();
	done = err;
	nlmsg_free(request);
	link->interrupted = false;
	while (!done) {
		int result = read_datagram(link, reader, context, &done);

		err = err ?: result;
	}
	return err;
}

static struct nl_msg *new_request(int family, uint8_t command, uint8_t version, int flags)
{
	struct nl_msg *request = nlmsg_alloc();

	if (!request ||
	    !genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, flags, command, version))
		fail("out of memory");
	return request;
}

static int read_family(void *context, const void *attributes, size_t length)
{
	const struct nlattr *id = nla_find(attributes, (int)length, CTRL_ATTR_FAMILY_ID);
	const struct nlattr *version = nla_find(attributes, (int)length, CTRL_ATTR_VERSION);
	struct netlink *link = context;

	if (!id || !version)
		return -EBADMSG;
	link->family = nla_get_u16(id);
	link->version = nla_get_u32(version);
	return link->version == VMPIN_GENL_VERSION ? 0 : -EPROTONOSUPPORT;
}

int netlink_open(struct netlink *link)
{
	struct nl_msg *request;
	int err;

	*link = (struct netlink){ .socket = nl_socket_alloc() };
	if (!link->socket || genl_connect(link->socket)) {
		err = last_error();
		netlink_close(link);
		return err == -EPROTONOSUPPORT ? -ENOENT : err;
	}
	nl_socket_disable_auto_ack(link->socket);
	nl_socket_disable_msg_peek(link->socket);
	nl_socket_set_msg_buf_size(link->socket, VMPIN_MAX_MESSAGE);

	request = new_request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 1, NLM_F_ACK);
	nla_put_string(request, CTRL_ATTR_FAMILY_NAME, VMPIN_GENL_NAME);
	err = converse(link, request, read_family, link);
	if (err)
		netlink_close(link);
	return err;
}

void netlink_close(struct netlink *link)
{
	nl_socket_free(link->socket);
	link->socket = NULL;
}

int netlink_fd(const struct netlink *link)
{
	return nl_socket_get_fd(link->socket);
}

struct nl_msg *netlink_request(const struct netlink *link, enum vmpin_cmd command, bool dump)
{
	return new_request(link->family, command, VMPIN_GENL_VERSION,
			   dump ? NLM_F_DUMP : NLM_F_ACK);
}

static int read_reply(void *decoder, const void *attributes, size_t length)
{
	return decode_message(decoder, attributes, length);
}

int netlink_call(struct netlink *link, struct nl_msg *request, struct decoder *decoder)
{
	int err = converse(link, request, read_reply, decoder);

	/* That is how the kernel refuses a dump from a module that is unloading. */
	return err == -EPROTONOSUPPORT ? -ENOENT : err;
}

int netlink_receive(struct netlink *link, struct decoder *decoder)
{
	bool done = false;

	return read_datagram(link, read_reply, decoder, &done);
}

static int note_message(void *heard, const void *attributes, size_t length)
{
	(void)attributes;
	(void)length;
	*(bool *)heard = true;
	return 0;
}

bool netlink_skip_to_message(struct netlink *link)
{
	struct pollfd socket = { .fd = netlink_fd(link), .events = POLLIN };
	bool heard = false, done;
	int waiting;

	do {
		waiting = poll(&socket, 1, 0);
		if (waiting > 0)
			read_datagram(link, note_message, &heard, &done);
	} while (waiting > 0 && !heard && link->broken == -ENOBUFS);
	/* Nothing is left of the lost reply, so the next reply will answer the next request. */
	if (!waiting)
		link->broken = 0;
	return heard;
}
