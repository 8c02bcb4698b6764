/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_NETLINK_DUMP_H
#define _VMPIN_QUERY_NETLINK_DUMP_H

#include "mm/scan.h"
#include "query/netlink/put.h"
#include "query/unread.h"

/* A dump in progress. Between messages, a dump holds no lock and no user of the target's mm. */
struct vmpin_dump {
	struct vmpin_out out;
	struct vmpin_reader reader;
	struct vmpin_target target;
	struct vmpin_unread unread;
	u8 command;

	struct xarray ids;
	u32 last_id, last_link_id;
	/* An image can be longer than a message. */
	const struct vmpin_image *open_image;
	unsigned long open_position;

	struct vmpin_cursor cursor;
	u64 any_flags;
	struct vmpin_file_buffer *buffer;
	struct vmpin_scan scan;
	struct vmpin_pin_cursor pin_cursor;
	struct vmpin_event_cursor events;
	struct {
		u64 tag;
		pid_t pid;
		bool exits, kills;
	} filter;

	struct xarray pfns;		/* the pfns of the pins so far */
	const struct vmpin_histories *histories;
	unsigned int histories_sent;
	struct {
		unsigned long begun, done;	/* orphan ids */
	} orphans;

	u64 own_tag;			/* the tag that was made through this socket */
	bool with_memory;		/* the reader could attach to the process being sent */
	/* The threads of one process can fill several messages. */
	struct {
		bool begun;
		const struct vmpin_kill *kill;
		const struct vmpin_sample *next;
		/* The rest is used only for a live process. */
		const struct vmpin_image *image;
		const struct vmpin_recipe *recipes;
		struct vmpin_sample *unsent;
		pid_t *tids;
		unsigned int count, position;
	} threads;
};

static inline bool vmpin_dump_has_stacks(const struct vmpin_dump *dump)
{
	return dump->command != VMPIN_CMD_GET_MAPS && dump->command != VMPIN_CMD_GET_PINNED;
}

/* Call from a start callback. Return the new dump or an ERR_PTR, and the request's @attrs. */
struct vmpin_dump *vmpin_dump_start(struct netlink_callback *cb, struct nlattr **attrs);


/* Write the definitions that an item will refer to, unless the dump has sent them already. */
int vmpin_dump_define_site(struct vmpin_dump *dump, const struct vmpin_site *site);
int vmpin_dump_define_hole(struct vmpin_dump *dump, const struct vmpin_range *hole);

#endif
