// SPDX-License-Identifier: GPL-2.0
/*
 * Keep the sockets that wait for events. Nothing is multicast: a listener gets an empty message
 * when there are events that it may see, and then asks for the events like any other reader.
 */
#include <linux/hashtable.h>
#include <linux/netlink.h>
#include <linux/rculist.h>
#include <net/sock.h>

#include "probe/features.h"
#include "query/netlink/family.h"
#include "query/netlink/listener.h"
#include "query/reader.h"

/* A user may have a listener for each rank of a node, but fewer that each event must notify. */
#define MAX_LISTENERS	4096
#define MAX_NOTIFIED	64
/*
 * The probes stay attached for a while after the last listener has gone. Switching them patches the
 * kernel's text and interrupts every CPU, which an ordinary user may cause only once a minute.
 */
#define ADMIN_LINGER	(2 * HZ)
#define USER_LINGER	(60 * HZ)

struct listener {
	struct hlist_node by_port;
	struct list_head node;		/* in the notified list, if @notify is set */
	struct vmpin_reader reader;
	struct sock *socket;		/* a reference, because port ids are reused */
	u32 portid;
	u64 tag;
	bool notify, due;
};

static void notify_due(struct work_struct *work);
static void stop_lingering(struct work_struct *work);

static DEFINE_HASHTABLE(listeners, 10);
static LIST_HEAD(notified);		/* also read under RCU */
static unsigned int nr_listeners;
static u64 linger_until;		/* jiffies */
static DEFINE_MUTEX(listeners_lock);
static bool closed;
static DECLARE_WORK(notify_work, notify_due);
static DECLARE_DELAYED_WORK(linger_work, stop_lingering);

static struct listener *find(const struct sock *socket, u32 portid)
{
	struct listener *listener;

	hash_for_each_possible(listeners, listener, by_port, portid)
		if (listener->socket == socket)
			break;
	return listener;
}

static unsigned int *count_of(const struct listener *listener)
{
	return &listener->reader.account->listeners[listener->notify];
}

static void destroy(struct listener *listener)
{
	sock_put(listener->socket);
	vmpin_reader_put(&listener->reader);
	kfree(listener);
}

/* Patch without listeners_lock: patching is slow, and every genetlink close takes that lock. */
static void update_probes(void)
{
	static DEFINE_MUTEX(update_lock);
	bool any;

	mutex_lock(&update_lock);
	mutex_lock(&listeners_lock);
	any = nr_listeners || time_before64(get_jiffies_64(), linger_until);
	mutex_unlock(&listeners_lock);
	vmpin_features_set_listening(any);
	mutex_unlock(&update_lock);
}

static void link_listener(struct listener *listener)
{
	hash_add(listeners, &listener->by_port, listener->portid);
	if (listener->notify)
		list_add_rcu(&listener->node, &notified);
	++*count_of(listener);
	WRITE_ONCE(nr_listeners, nr_listeners + 1);
}

static void unlink_listener(struct listener *listener)
{
	hash_del(&listener->by_port);
	if (listener->notify)
		list_del_rcu(&listener->node);
	--*count_of(listener);
	WRITE_ONCE(nr_listeners, nr_listeners - 1);
}

int vmpin_listener_add(struct sock *socket, u32 portid, bool notify, u64 tag)
{
	struct listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL_ACCOUNT);
	int err = 0;

	if (!listener)
		return -ENOMEM;
	*listener = (struct listener){ .socket = socket, .portid = portid, .tag = tag, .notify = notify };
	sock_hold(socket);
	vmpin_reader_get(&listener->reader);

	mutex_lock(&listeners_lock);
	if (closed)
		err = -ENOENT;
	else if (find(socket, portid))
		err = -EALREADY;
	else if (*count_of(listener) >= (notify ? MAX_NOTIFIED : MAX_LISTENERS))
		err = -EUSERS;
	else
		link_listener(listener);
	mutex_unlock(&listeners_lock);
	if (err)
		destroy(listener);
	else
		update_probes();
	return err;
}

u64 vmpin_listener_tag(const struct sock *socket, u32 portid)
{
	const struct listener *listener;
	u64 tag;

	mutex_lock(&listeners_lock);
	listener = find(socket, portid);
	tag = listener ? listener->tag : 0;
	mutex_unlock(&listeners_lock);
	return tag;
}

static void stop_lingering(struct work_struct *work)
{
	update_probes();
}

static void linger_after(const struct listener *listener)
{
	u64 now = get_jiffies_64();

	linger_until = max(linger_until, now + (listener->reader.sees_all ? ADMIN_LINGER : USER_LINGER));
	mod_delayed_work(vmpin_worker, &linger_work, linger_until - now + 1);
}

/* The kernel tells only the port id, which a new socket may have taken already. */
static int socket_closed(struct notifier_block *block, unsigned long action, void *data)
{
	const struct netlink_notify *closing = data;
	struct listener *listener;

	if (action != NETLINK_URELEASE || closing->protocol != NETLINK_GENERIC || !READ_ONCE(nr_listeners))
		return NOTIFY_DONE;

	mutex_lock(&listeners_lock);
	hash_for_each_possible(listeners, listener, by_port, closing->portid)
		if (listener->portid == closing->portid && sock_flag(listener->socket, SOCK_DEAD) &&
		    net_eq(sock_net(listener->socket), closing->net))
			break;
	if (listener) {
		unlink_listener(listener);
		linger_after(listener);
	}
	mutex_unlock(&listeners_lock);

	if (listener && listener->notify)
		synchronize_rcu();
	if (listener)
		destroy(listener);
	return NOTIFY_DONE;
}

static struct notifier_block socket_notifier = { .notifier_call = socket_closed };

static void notify(const struct listener *listener, bool unloading)
{
	if (!sock_flag(listener->socket, SOCK_DEAD))
		vmpin_family_notify(sock_net(listener->socket), listener->portid, unloading);
}

void vmpin_listener_announce(const struct vmpin_actor *actor)
{
	struct listener *listener;

	rcu_read_lock();
	list_for_each_entry_rcu(listener, &notified, node)
		if (!READ_ONCE(listener->due) && vmpin_reader_sees(&listener->reader, actor)) {
			WRITE_ONCE(listener->due, true);
			queue_work(vmpin_worker, &notify_work);
		}
	rcu_read_unlock();
}

static void notify_due(struct work_struct *work)
{
	struct listener *listener;

	mutex_lock(&listeners_lock);
	list_for_each_entry(listener, &notified, node)
		if (READ_ONCE(listener->due)) {
			WRITE_ONCE(listener->due, false);
			notify(listener, false);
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
	struct listener *listener;
	struct hlist_node *next;
	int bucket;

	mutex_lock(&listeners_lock);
	closed = true;
	hash_for_each_safe(listeners, bucket, next, listener, by_port) {
		if (listener->notify)
			notify(listener, true);
		unlink_listener(listener);
		destroy(listener);
	}
	mutex_unlock(&listeners_lock);
}

void vmpin_listener_uninit(void)
{
	netlink_unregister_notifier(&socket_notifier);
	cancel_delayed_work_sync(&linger_work);
	cancel_work_sync(&notify_work);
}
