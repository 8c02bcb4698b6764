// SPDX-License-Identifier: GPL-2.0
#include "source/adapter.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/arena.h"
#include "source/node.h"
#include "source/sysfile.h"
#include "source/verbs.h"

#define PORT	"/sys/class/infiniband/%s/ports/%u"
#define VERBS	"/sys/class/infiniband_verbs/"
#define NODES	"/dev/infiniband/"

/* A thousand ranks may fail in the same way, so the device is asked once for each of its ports. */
struct known_port {
	const char *device;
	uint32_t number;
	struct adapter adapter;
};

struct known_ports {
	struct known_port *items;
	size_t count, capacity;
	struct node node;
};

/* access() asks the device cgroup too, which refuses with EPERM. */
static struct device_node read_node(const char *name)
{
	struct device_node node = { .path = arena_strdup(scratch(NODES "%s", name)) };
	struct stat status;

	node.error = access(node.path, R_OK | W_OK) ? errno : 0;
	if (!stat(node.path, &status))
		node = (struct device_node){
			node.path, node.error, known(status.st_mode & 0777), status.st_uid, status.st_gid
		};
	return node;
}

static struct device_node node_of(const char *device)
{
	struct device_node node = {};
	glob_t found = {};

	glob(VERBS "uverbs*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (same_text(sysfile_string("%s/ibdev", found.gl_pathv[i]), device))
			node = read_node(base_name(found.gl_pathv[i]));
	globfree(&found);
	return node;
}

const char *adapter_obstacle(const char *device)
{
	struct device_node node = node_of(device);

	if (!node.path)
		return "it has no device node: load ib_uverbs";
	if (node.error == EPERM)
		return scratch("a device cgroup denies you %s", node.path);
	if (node.error)
		return node.mode.known ? scratch("%s has mode %04o", node.path, (unsigned int)node.mode.value) :
					 scratch("%s is missing", node.path);
	return NULL;
}

static void read_gids(struct adapter *adapter, const char *device, uint32_t port)
{
	for (uint32_t index = 0; index <= UINT8_MAX; index++) {
		const char *text = sysfile_string(PORT "/gids/%u", device, port, index);
		struct gid gid = { .index = index };

		/* An empty entry has no interface id. On InfiniBand it still has the subnet's prefix. */
		if (!text || inet_pton(AF_INET6, text, gid.address) != 1 ||
		    !memcmp(gid.address + 8, &in6addr_any, 8))
			continue;
		gid.type = sysfile_string(PORT "/gid_attrs/types/%u", device, port, index);
		gid.netdev = sysfile_string(PORT "/gid_attrs/ndevs/%u", device, port, index);
		*arena_add(&adapter->gids) = gid;
	}
}

static struct adapter read_port(struct known_ports *known, const char *device, uint32_t number)
{
	struct adapter adapter = {};

	array_for_each(port, known)
		if (same_text(port->device, device) && port->number == number)
			return port->adapter;
	if (!known->count)
		node_read_ports(&known->node);
	array_for_each(port, &known->node.ports)
		if (same_text(port->device, device) && port->number == number)
			adapter.port = port;
	if (adapter.port)
		read_gids(&adapter, device, number);
	adapter.is_iwarp = same_text(sysfile_string("/sys/class/infiniband/%s/node_type", device), "4: RNIC");
	adapter.attributes = verbs_query(device, adapter.port ? number : 0);
	*arena_add(known) = (struct known_port){ device, number, adapter };
	return adapter;
}

/* Each line is such as "mlx5_0 hca_handle=2 hca_object=max". */
static struct maybe read_resource(const char *folder, const char *file, const struct event *event)
{
	struct span line = span_field(sysfile_read("%s/%s", folder, file), scratch("%s ", event->device_name));

	while (line.length) {
		struct span word = span_take_word(&line);

		if (span_skip(&word, scratch("%s=", verb_resource(event_verb(event)))))
			return span_number(word, 10);
	}
	return (struct maybe){};
}

static struct rdma_quota read_quota(const struct event *event)
{
	char *cgroup = arena_strdup(event->cgroup);
	struct rdma_quota tightest = {};

	for (char *end = cgroup ? strchr(cgroup, 0) : NULL; end && end > cgroup; end = strrchr(cgroup, '/')) {
		const char *folder;
		struct maybe max, current;

		*end = 0;
		folder = node_cgroup_folder(cgroup);
		max = folder ? read_resource(folder, "rdma.max", event) : (struct maybe){};
		if (!max.known)
			continue;
		current = read_resource(folder, "rdma.current", event);
		if (!tightest.cgroup || max.value + tightest.current.value < tightest.max.value + current.value)
			tightest = (struct rdma_quota){ arena_strdup(cgroup), max, current };
	}
	return tightest;
}

static struct adapter read_adapter(struct known_ports *known, struct event *event)
{
	const struct vmpin_verb *verb = event_verb(event);
	struct adapter adapter = {};
	struct span pkey;

	if (verb->name == VMPIN_VERB_OPEN_MANAGER)
		return (struct adapter){ .node = read_node("rdma_cm") };
	if (verb->name == VMPIN_VERB_OPEN_DEVICE) {
		event->device_name = sysfile_string(VERBS "uverbs%u/ibdev", verb->sizes[0]);
		return (struct adapter){ .node = read_node(scratch("uverbs%u", verb->sizes[0])) };
	}
	if (!event->device_name || !verb->name || verb->name >= VMPIN_VERB_RESOLVE || event->error == EOPNOTSUPP)
		return adapter;
	adapter = read_port(known, event->device_name, verb->port);
	pkey = sysfile_read(PORT "/pkeys/%u", event->device_name, verb->port, verb->pkey_index);
	if (span_skip(&pkey, "0x"))
		adapter.pkey = span_number(span_take_word(&pkey), 16);
	if (event->error == EAGAIN)
		adapter.quota = read_quota(event);
	return adapter;
}

void adapters_read(struct events *events)
{
	struct known_ports known = {};

	array_for_each(event, events) {
		struct adapter adapter;

		if (!event->wanted || !event_verb(event) || event_is_verb_probe(event))
			continue;
		adapter = read_adapter(&known, event);
		event->adapter = arena_memdup(&adapter, sizeof(adapter));
	}
}
