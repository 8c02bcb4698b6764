// SPDX-License-Identifier: GPL-2.0
/*
 * List the dumps that are under way. Netlink keeps the module loaded until each dump is read to its
 * end or its socket is closed, and cannot cancel a dump. The list tells an administrator whom to
 * ask.
 */
#include <linux/mutex.h>

#include "query/unread.h"

#define MAX_LISTED 16
/* A dump younger than this is assumed to be still being read. */
#define MIN_AGE_NS NSEC_PER_SEC

static LIST_HEAD(dumps);
static DEFINE_MUTEX(dumps_lock);

void vmpin_unread_add(struct vmpin_unread *unread, struct sock *socket,
		      const struct vmpin_account *account)
{
	*unread = (struct vmpin_unread){
		.account = account,
		.uid = current_uid(),
		.socket = SOCK_INODE(socket->sk_socket)->i_ino,
		.time = ktime_get_real_ns(),
	};
	get_task_comm(unread->comm, current);
	rcu_read_lock();
	unread->pid = vmpin_pid_of(current, PIDTYPE_TGID);
	rcu_read_unlock();

	mutex_lock(&dumps_lock);
	list_add_tail(&unread->node, &dumps);
	mutex_unlock(&dumps_lock);
}

void vmpin_unread_remove(struct vmpin_unread *unread)
{
	mutex_lock(&dumps_lock);
	list_del(&unread->node);
	mutex_unlock(&dumps_lock);
}

void vmpin_unread_list(const struct vmpin_account *account,
		       int (*sink)(const struct vmpin_unread *unread, void *context), void *context)
{
	u64 latest = ktime_get_real_ns() - MIN_AGE_NS;
	const struct vmpin_unread *unread;
	int listed = 0;

	mutex_lock(&dumps_lock);
	list_for_each_entry(unread, &dumps, node)
		if ((!account || unread->account == account) && unread->time < latest &&
		    (sink(unread, context) || ++listed == MAX_LISTED))
			break;
	mutex_unlock(&dumps_lock);
}
