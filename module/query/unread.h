/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_UNREAD_H
#define _VMPIN_QUERY_UNREAD_H

#include <net/sock.h>

#include "base/pid.h"
#include "base/quota.h"

/* See enum vmpin_unread_attr. */
struct vmpin_unread {
	struct list_head node;
	const struct vmpin_account *account;
	struct vmpin_pid pid;
	kuid_t uid;
	char comm[TASK_COMM_LEN];
	unsigned long socket;
	u64 time;
};

/* Record that the current task has asked for a dump through @socket. */
void vmpin_unread_add(struct vmpin_unread *unread, struct sock *socket,
		      const struct vmpin_account *account);
void vmpin_unread_remove(struct vmpin_unread *unread);
/* Pass the oldest dumps of @account, or of all for NULL, to @sink until it returns an errno. */
void vmpin_unread_list(const struct vmpin_account *account,
		       int (*sink)(const struct vmpin_unread *unread, void *context), void *context);

#endif
