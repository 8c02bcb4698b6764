// SPDX-License-Identifier: GPL-2.0
/*
 * Sockets that wait for events. Nothing is multicast: each gets a bare doorbell, for events that
 * it may see, and then asks for them like anybody else.
 */
#include <linux/netlink.h>
#include <linux/rculist.h>

#include "probe/features.h"
#include "query/netlink/family.h"
#include "query/netlink/listener.h"
#include "query/reader.h"

/* A user's: one for each rank of a node, and fewer of those that every event has to visit. */
#define MAX_LISTENERS	4096
#define MAX_NOTIFIED	64
/* Patching the kernel's text for each short job would cost more than the probes do. */
#define LINGER		(2 * HZ)

struct listener {
	struct list_head node;
	struct vmpin_reader reader;
	struct net *net;		/* the socket holds it */
	u32 portid;
	u64 tag;
	bool due;
};

static void ring_due(struct work_struct *work);
static void stop_lingering(struct work_struct *work);

static LIST_HEAD(silent);
static LIST_HEAD(notified);		/* also read under RCU */
static DEFINE_MUTEX(listeners_lock);
static bool closed;
static DECLARE_WORK(ring_work, ring_due);
static DECLARE_DELAYED_WORK(linger_work, stop_lingering);

static struct listener *find_in(struct list_head *list, const struct net *net, u32 portid)
{
	struct listener *listener;

	list_for_each_entry(listener, list, node)
		if (listener->portid == portid && net_eq(listener->net, net))
			return listener;
	return NULL;
}

static struct listener *find(const struct net *net, u32 portid)
{
	return find_in(&silent, net, portid) ?: find_in(&notified, net, portid);
}

static unsigned int count_of(const struct list_head *list, const struct vmpin_account *account)
{
	const struct listener *listener;
	unsigned int count = 0;

	list_for_each_entry(listener, list, node)
		count += listener->reader.account == account;
	return count;
}

static void destroy(struct listener *listener)
{
	vmpin_reader_put(&listener->reader);
	kfree(listener);
}

/* Patching waits for grace periods, and every generic netlink close takes the lists' lock. */
static void update_probes(void)
{
	static DEFINE_MUTEX(update_lock);
	bool any;

	mutex_lock(&update_lock);
	mutex_lock(&listeners_lock);
	any = !list_empty(&silent) || !list_empty(&notified);
	mutex_unlock(&listeners_lock);
	vmpin_features_set_listening(any);
	mutex_unlock(&update_lock);
}

int vmpin_listener_add(struct net *net, u32 portid, bool notify, u64 tag)
{
	struct listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL_ACCOUNT);
	struct list_head *list = notify ? &notified : &silent;
	unsigned int limit = notify ? MAX_NOTIFIED : MAX_LISTENERS;
	int err = 0;

	if (!listener)
		return -ENOMEM;
	vmpin_reader_get(&listener->reader);
	listener->net = net;
	listener->portid = portid;
	listener->tag = tag;

	mutex_lock(&listeners_lock);
	if (closed)
		err = -ENOENT;
	else if (find(net, portid))
		err = -EALREADY;
	else if (count_of(list, listener->reader.account) >= limit)
		err = -EUSERS;
	if (!err)
		list_add_rcu(&listener->node, list);
	mutex_unlock(&listeners_lock);
	if (err)
		destroy(listener);
	else
		update_probes();
	return err;
}

u64 vmpin_listener_tag(const struct net *net, u32 portid)
{
	const struct listener *listener;
	u64 tag;

	mutex_lock(&listeners_lock);
	listener = find(net, portid);
	tag = listener ? listener->tag : 0;
	mutex_unlock(&listeners_lock);
	return tag;
}

static void stop_lingering(struct work_struct *work)
{
	update_probes();
}

static int socket_closed(struct notifier_block *block, unsigned long action, void *data)
{
	const struct netlink_notify *closing = data;
	struct listener *listener;
	bool was_notified;

	if (action != NETLINK_URELEASE || closing->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;

	mutex_lock(&listeners_lock);
	was_notified = find_in(&notified, closing->net, closing->portid);
	listener = find(closing->net, closing->portid);
	if (listener) {
		list_del_rcu(&listener->node);
		mod_delayed_work(vmpin_worker, &linger_work, LINGER);
	}
	mutex_unlock(&listeners_lock);

	if (was_notified)
		synchronize_rcu();
	if (listener)
		destroy(listener);
	return NOTIFY_DONE;
}

static struct notifier_block socket_notifier = { .notifier_call = socket_closed };

void vmpin_listener_ring(const struct vmpin_actor *actor)
{
	struct listener *listener;

	rcu_read_lock();
	list_for_each_entry_rcu(listener, &notified, node)
		if (!READ_ONCE(listener->due) && vmpin_reader_sees(&listener->reader, actor)) {
			WRITE_ONCE(listener->due, true);
			queue_work(vmpin_worker, &ring_work);
		}
	rcu_read_unlock();
}

static void ring_due(struct work_struct *work)
{
	struct listener *listener;

	mutex_lock(&listeners_lock);
	list_for_each_entry(listener, &notified, node)
		if (READ_ONCE(listener->due)) {
			WRITE_ONCE(listener->due, false);
			vmpin_family_notify(listener->net, listener->portid, false);
		}
	mutex_unlock(&listeners_lock);
}

int __init vmpin_listener_init(void)
{
	return netlink_register_notifier(&socket_notifier);
}

/* The probes have stopped, so no one reads the lists under RCU. */
void vmpin_listener_dismiss_all(void)
{
	struct listener *listener, *next;

	mutex_lock(&listeners_lock);
	closed = true;
	list_for_each_entry(listener, &notified, node)
		vmpin_family_notify(listener->net, listener->portid, true);
	list_splice_init(&notified, &silent);
	list_for_each_entry_safe(listener, next, &silent, node) {
		list_del(&listener->node);
		destroy(listener);
	}
	mutex_unlock(&listeners_lock);
}

void vmpin_listener_uninit(void)
{
	netlink_unregister_notifier(&socket_notifier);
	cancel_delayed_work_sync(&linger_work);
	cancel_work_sync(&ring_work);
}
