/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_NETLINK_PUT_H
#define _VMPIN_QUERY_NETLINK_PUT_H

#include <linux/sizes.h>
#include <linux/xarray.h>
#include <net/netlink.h>

#include "event/recorder.h"
#include "query/reader.h"

/* The largest item is a site with all its words. */
#define VMPIN_LARGEST_ITEM (28 * SZ_1K)

/* A message that is being written. The first error sticks, so one check covers a whole item. */
struct vmpin_out {
	struct sk_buff *skb;
	const struct vmpin_reader *reader;
	struct sock *asker;		/* the sender's socket, for a request that is not a dump */
	struct xarray *ids;		/* the ids of the objects that a dump has defined */
	int err;
};

static inline void vmpin_put_bytes(struct vmpin_out *out, int type, const void *data, size_t size)
{
	out->err = out->err ?: nla_put(out->skb, type, size, data);
}

static inline void vmpin_put_u32(struct vmpin_out *out, int type, u32 value)
{
	vmpin_put_bytes(out, type, &value, sizeof(value));
}

static inline void vmpin_put_u64(struct vmpin_out *out, int type, u64 value)
{
	out->err = out->err ?: nla_put_u64_64bit(out->skb, type, value, VMPIN_PAD);
}

static inline void vmpin_put_nonzero_u32(struct vmpin_out *out, int type, u32 value)
{
	if (value)
		vmpin_put_u32(out, type, value);
}

static inline void vmpin_put_nonzero_u64(struct vmpin_out *out, int type, u64 value)
{
	if (value)
		vmpin_put_u64(out, type, value);
}

static inline void vmpin_put_flag(struct vmpin_out *out, int type, bool set)
{
	if (set)
		vmpin_put_bytes(out, type, NULL, 0);
}

static inline void vmpin_put_string(struct vmpin_out *out, int type, const char *text)
{
	if (text)
		vmpin_put_bytes(out, type, text, strlen(text) + 1);
}

/* Return NULL if even the nest's header did not fit. */
static inline struct nlattr *vmpin_put_open(struct vmpin_out *out, int type)
{
	struct nlattr *nest = out->err ? NULL : nla_nest_start(out->skb, type);

	if (!nest)
		out->err = out->err ?: -EMSGSIZE;
	return nest;
}

/* After an error, remove the whole nest from the message. */
static inline int vmpin_put_close(struct vmpin_out *out, struct nlattr *nest)
{
	if (out->err)
		nla_nest_cancel(out->skb, nest);
	else
		nla_nest_end(out->skb, nest);
	return out->err;
}

static inline unsigned long vmpin_put_id_key(const void *object)
{
	return (unsigned long)object / sizeof(u64);
}

/* Nothing is written for a pid outside the reader's namespace, or for a NULL site. */
void vmpin_put_pid(struct vmpin_out *out, int type, const struct vmpin_pid *pid);
void vmpin_put_id(struct vmpin_out *out, int type, const void *site_or_image);
void vmpin_put_actor(struct vmpin_out *out, int type, const struct vmpin_actor *actor,
		     bool with_env);
int vmpin_put_vma(struct vmpin_out *out, int type, const struct vmpin_vma *vma);
int vmpin_put_pin(struct vmpin_out *out, int type, const struct vmpin_pin_report *pin);
int vmpin_put_hole(struct vmpin_out *out, int type, const struct vmpin_range *hole);
/* Write only the holders that the reader may see. */
void vmpin_put_holders(struct vmpin_out *out, int type, const struct vmpin_holders *holders);
void vmpin_put_usage(struct vmpin_out *out, int type, const struct vmpin_usage *usage);
void vmpin_put_totals(struct vmpin_out *out, int type, const struct vmpin_totals *totals);
void vmpin_put_fork_limits(struct vmpin_out *out, int type, const struct vmpin_fork_limits *limits);

enum vmpin_sides { VMPIN_BOTH_SIDES, VMPIN_TRACER_SIDE, VMPIN_TARGET_SIDE };

void vmpin_put_relation(struct vmpin_out *out, int type, const struct vmpin_relation *relation,
			enum vmpin_sides sides);

#endif
