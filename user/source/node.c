// SPDX-License-Identifier: GPL-2.0
#include "source/node.h"

#include <glob.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "lib/arena.h"
#include "model/stack.h"
#include "source/parse/mountinfo.h"
#include "source/sysfile.h"

#define DEVICES			"/sys/class/infiniband/"
#define HUGE_POOL_PREFIX	"/sys/kernel/mm/hugepages/hugepages-"

static void read_memory(struct node *node)
{
	struct span text = sysfile_read("/proc/meminfo");

	node->memory = span_kilobytes(span_field(text, "MemTotal:"));
	node->swap = span_kilobytes(span_field(text, "SwapTotal:"));
	node->commit_limit = span_kilobytes(span_field(text, "CommitLimit:"));
	node->committed = span_kilobytes(span_field(text, "Committed_AS:"));
}

/* /proc/loadavg has the form "0.1 0.2 0.3 running/all last". */
static struct maybe count_threads(void)
{
	struct span text = sysfile_read("/proc/loadavg");

	span_take(&text, '/');
	return span_take_number(&text);
}

static int compare_pools(const void *a, const void *b)
{
	return compare64(((const struct huge_pool *)a)->page_size,
			 ((const struct huge_pool *)b)->page_size);
}

static void read_huge_pools(struct node *node)
{
	glob_t found = {};

	glob(HUGE_POOL_PREFIX "*kB", GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		struct span size = span_of(path);

		span_skip(&size, HUGE_POOL_PREFIX);
		*arena_add(&node->huge_pools) = (struct huge_pool){
			.page_size = span_number(span_take(&size, 'k'), 10).value * 1024,
			.total = sysfile_number("%s/nr_hugepages", path).value,
			.free = sysfile_number("%s/free_hugepages", path).value,
			.reserved = sysfile_number("%s/resv_hugepages", path).value,
			.surplus = sysfile_number("%s/surplus_hugepages", path).value,
			.overcommit = sysfile_number("%s/nr_overcommit_hugepages", path).value,
		};
	}
	globfree(&found);
	array_sort(node->huge_pools.items, node->huge_pools.count, sizeof(struct huge_pool),
		   compare_pools);
}

/* securityfs has the whole list, but containers and small systems do not mount it. */
static const char *read_security_module(void)
{
	static const char *const refusing[] = { "selinux", "apparmor", "smack", "landlock", "bpf" };
	const char *active = sysfile_string("/sys/kernel/security/lsm");
	const char *apparmor = sysfile_string("/sys/module/apparmor/parameters/enabled");

	for (size_t i = 0; active && i < ARRAY_SIZE(refusing); i++)
		if (strstr(active, refusing[i]))
			return refusing[i];
	if (apparmor && *apparmor == 'Y')
		return "apparmor";
	return sysfile_number("/sys/fs/selinux/enforce").value ? "selinux" : NULL;
}

/* A kernel that does not copy pinned pages at fork leaves the attribute out. */
static int take_system_reply(struct nl_msg *reply, void *answer)
{
	struct nlattr *copies = nlmsg_find_attr(nlmsg_hdr(reply), 0,
						RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK);

	*(struct maybe *)answer = known(copies && nla_get_u8(copies));
	return NL_STOP;
}

/* Returns "copy-on-fork" of `rdma system`, which is unknown unless ib_core is loaded. */
static struct maybe rdma_copies_pins(void)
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

/* Returns the name from a state such as "4: ACTIVE". */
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

uint64_t node_rdma_packets(void)
{
	uint64_t packets = 0;
	glob_t found = {};

	glob(DEVICES "*/ports/*/{counters/port_rcv_packets,hw_counters/rcvd_pkts}", GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		packets += sysfile_number("%s", found.gl_pathv[i]).value;
	globfree(&found);
	return packets;
}

struct port_errors node_port_errors(const struct module_status *module)
{
	json_t *errors = json_object();
	glob_t found = {};

	glob(DEVICES "*/ports/*/{counters,hw_counters}/{link_downed,*retr*_exceeded*,*_access_errors,*_cqe_error}",
	     GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct span rest = span_of(found.gl_pathv[i] + strlen(DEVICES));
		const char *device = span_copy(span_take(&rest, '/'));
		struct maybe count = sysfile_number("%s", found.gl_pathv[i]);

		span_skip(&rest, "ports/");
		if (count.known)
			json_put(errors, scratch("%s/%s/%s", device, span_copy(span_take(&rest, '/')),
						 base_name(found.gl_pathv[i])), json_count(count.value));
	}
	globfree(&found);
	return (struct port_errors){ errors, module && module->node_recorded };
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

static void read_gpu_modules(struct node *node)
{
	static const char *const lenders[] = { "nvidia_peermem", "nv_peer_mem" };
	const char *version = sysfile_string("/proc/driver/nvidia/version");

	if (version)
		node->nvidia_is_open = known(!!strstr(version, "Open Kernel Module"));
	for (size_t i = 0; i < ARRAY_SIZE(lenders); i++)
		if (!access(scratch("/sys/module/%s", lenders[i]), F_OK))
			node->peer_memory_module = lenders[i];
	if (!access("/sys/kernel/mm/memory_peers/amdkfd", F_OK))
		node->peer_memory_module = "amdgpu";
}

void node_read(struct node *node)
{
	struct utsname names;

	uname(&names);
	node->host = arena_strdup(names.nodename);
	node->kernel = arena_strdup(names.release);
	node->time = wall_ns();
	node->page_size = sysconf(_SC_PAGESIZE);
	node->copies_pins = rdma_copies_pins();
	node->ptrace_scope = sysfile_number("/proc/sys/kernel/yama/ptrace_scope");
	node->security_module = read_security_module();
	node->overcommit_memory = sysfile_number("/proc/sys/vm/overcommit_memory");
	node->overcommit_ratio = sysfile_number("/proc/sys/vm/overcommit_ratio");
	node->overcommit_kbytes = sysfile_number("/proc/sys/vm/overcommit_kbytes");
	node->max_map_count = sysfile_number("/proc/sys/vm/max_map_count");
	node->threads_max = sysfile_number("/proc/sys/kernel/threads-max");
	node->pid_max = sysfile_number("/proc/sys/kernel/pid_max");
	node->threads = count_threads();
	read_memory(node);
	read_gpu_modules(node);
	node->huge_pools = (typeof(node->huge_pools)){};
	read_huge_pools(node);
}

struct hierarchy {
	const char *mount_point;	/* NULL if the hierarchy is not mounted */
	const char *root;		/* the cgroup at the mount point; "" for the top cgroup */
};

static bool lies_under(const char *cgroup, const char *root)
{
	struct span rest = span_of(cgroup);

	return span_skip(&rest, root) && (!rest.length || *rest.at == '/');
}

/* Returns the mount that shows the most of @cgroup's ancestors, and prefers that of @v1_controller. */
static struct hierarchy find_hierarchy(const char *cgroup, const char *v1_controller)
{
	struct span text = sysfile_read("/proc/self/mountinfo");
	struct hierarchy v1 = {}, v2 = {}, *best;
	struct mount_entry mount;

	while (parse_mountinfo(&text, &mount)) {
		const char *root;

		if (v1_controller && span_is(mount.type, "cgroup") && span_lists(mount.options, v1_controller))
			best = &v1;
		else if (span_is(mount.type, "cgroup2"))
			best = &v2;
		else
			continue;
		root = span_is(mount.root, "/") ? "" : mountinfo_unescape(mount.root);
		if (lies_under(cgroup, root) && (!best->root || strlen(root) < strlen(best->root)))
			*best = (struct hierarchy){ mountinfo_unescape(mount.point), root };
	}
	return v1.mount_point ? v1 : v2;
}

static const char *folder_in(const struct hierarchy *hierarchy, const char *cgroup)
{
	const char *below;

	if (!hierarchy->mount_point || !lies_under(cgroup, hierarchy->root))
		return NULL;
	/* The path of a cgroup outside the reader's namespace starts with "/..". */
	below = cgroup + strlen(hierarchy->root);
	return lies_under(below, "/..") ? NULL : scratch("%s%s", hierarchy->mount_point, below);
}

const char *node_cgroup_folder(const char *cgroup)
{
	struct hierarchy hierarchy = find_hierarchy(cgroup, NULL);

	return folder_in(&hierarchy, cgroup);
}

static void read_level(const struct hierarchy *hierarchy, struct pids_level *level)
{
	const char *directory = folder_in(hierarchy, level->path);
	struct span max;

	if (!directory || access(directory, X_OK))
		return;
	/* The top level has no pids.max, nor has a level without the pids controller. */
	max = sysfile_read("%s/pids.max", directory);
	level->max = !max.at || span_skip(&max, "max") ? known(UNLIMITED) : span_take_number(&max);
	level->current = sysfile_number("%s/pids.current", directory);
}

void node_read_pids_levels(const char *cgroup, struct pids_levels *levels)
{
	struct hierarchy hierarchy;
	size_t length;

	*levels = (struct pids_levels){};
	if (!cgroup || *cgroup != '/')
		return;
	hierarchy = find_hierarchy(cgroup, "pids");
	for (length = strlen(cgroup);;) {
		struct pids_level *level = arena_add(levels);

		level->path = arena_strndup(cgroup, length ?: 1);
		read_level(&hierarchy, level);
		if (length <= 1)
			break;
		length = strrchr(level->path, '/') - level->path;
	}
}

const char *node_cpu_flags(void)
{
	struct span text = sysfile_read("/proc/cpuinfo"), flags = span_field(text, "flags");

	flags = flags.length ? flags : span_field(text, "Features");
	return flags.length ? span_copy(flags) : NULL;
}
