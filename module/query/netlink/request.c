// SPDX-License-Identifier: GPL-2.0
/* Code for all requests: identify the reader and the target, and send a single reply. */
#include <net/sock.h>

#include "base/counted.h"
#include "mm/interp_frames.h"
#include "query/netlink/family.h"
#include "query/netlink/request.h"

#define DEFAULT_TIMEOUT_MS 1000

int vmpin_request_reader(struct vmpin_reader *reader, const struct sk_buff *request,
			 struct netlink_ext_ack *extack)
{
	const struct socket *socket = NETLINK_CB(request).sk->sk_socket;
	const struct cred *sender = current_cred();
	const struct cred *opener = socket && socket->file ? socket->file->f_cred : NULL;

	/* Without this check, a user could trick a privileged program into sending a request. */
	if (!opener || opener->user_ns != sender->user_ns ||
	    !(cap_raised(opener->cap_effective, CAP_SYS_PTRACE) ||
	      (uid_eq(opener->euid, sender->euid) && uid_eq(opener->fsuid, sender->fsuid) &&
	       cap_issubset(sender->cap_effective, opener->cap_effective)))) {
		NL_SET_ERR_MSG_MOD(extack, "the socket was opened with other credentials");
		return -EPERM;
	}
	vmpin_reader_get(reader);
	return 0;
}

int vmpin_request_target(struct vmpin_target *target, const struct vmpin_reader *reader,
			 const struct nlattr *pid, const struct nlattr *proof_fd,
			 struct netlink_ext_ack *extack)
{
	struct pid *found;
	int err;

	if (!pid) {
		NL_SET_ERR_MSG_MOD(extack, "the request names no pid");
		return -EINVAL;
	}
	found = find_get_pid(nla_get_u32(pid));
	err = vmpin_target_get(target, reader, found, proof_fd ? nla_get_u32(proof_fd) : -1);
	put_pid(found);

	if (err == -ESRCH)
		NL_SET_ERR_MSG_MOD(extack, "no such process");
	else if (err == -ENODATA)
		NL_SET_ERR_MSG_MOD(extack, "a kernel thread has no address space");
	else if (err)
		NL_SET_ERR_MSG_MOD(extack, "that needs the process's open /proc/PID/auxv as proof");
	return err;
}

const struct vmpin_recipe *vmpin_request_recipes(const struct vmpin_reader *reader,
						 const struct nlattr *attr,
						 struct netlink_ext_ack *extack)
{
	const struct vmpin_recipe *recipes;

	if (!attr)
		return NULL;
	recipes = vmpin_counted_intern(&reader->account->pools[VMPIN_POOL_TASKS], nla_data(attr),
				       nla_len(attr), NULL);
	if (!recipes)
		return ERR_PTR(-ENOMEM);
	if (vmpin_recipes_are_valid(recipes, nla_len(attr)))
		return recipes;
	vmpin_counted_put(recipes);
	NL_SET_ERR_MSG_MOD(extack, "a recipe is malformed, or past a limit");
	return ERR_PTR(-EINVAL);
}

unsigned long vmpin_request_timeout(const struct nlattr *timeout_ms)
{
	return msecs_to_jiffies(timeout_ms ? nla_get_u32(timeout_ms) : DEFAULT_TIMEOUT_MS);
}

int vmpin_request_reply(struct sk_buff *request, struct genl_info *info)
{
	struct vmpin_reader reader;
	struct vmpin_out out = { .reader = &reader, .asker = NETLINK_CB(request).sk };
	void *header = NULL;
	int err;

	err = vmpin_request_reader(&reader, request, info->extack);
	if (err)
		return err;
	out.skb = genlmsg_new(VMPIN_LARGEST_ITEM, GFP_KERNEL);
	if (out.skb)
		header = genlmsg_put_reply(out.skb, info, &vmpin_family, 0, info->genlhdr->cmd);
	err = header ? vmpin_reply_writers[info->genlhdr->cmd](&out, info) ?: out.err : -ENOMEM;
	vmpin_reader_put(&reader);
	if (err) {
		nlmsg_free(out.skb);
		/* Netlink takes EINTR to mean that a dump has begun, and would not answer. */
		return err == -EINTR ? -ECANCELED : err;
	}
	genlmsg_end(out.skb, header);
	return genlmsg_reply(out.skb, info);
}
