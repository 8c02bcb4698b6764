// SPDX-License-Identifier: GPL-2.0
#include "source/node.h"

#include <glob.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "lib/arena.h"
#include "source/node/rdma.h"
#include "source/sysfile.h"

#define HUGE_POOL_PREFIX	"/sys/kernel/mm/hugepages/hugepages-"

static void read_memory(struct node *node)
{
	struct span text = sysfile_read("/proc/meminfo");

	node->memory = span_kilobytes(span_field(text, "MemTotal:"));
	node->swap = span_kilobytes(span_field(text, "SwapTotal:"));
	node->commit_limit = span_kilobytes(span_field(text, "CommitLimit:"));
	node->committed = span_kilobytes(span_field(text, "Committed_AS:"));
}

/* "0.1 0.2 0.3 running/all last" */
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
	node->huge_pools = (typeof(node->huge_pools)){};
	read_huge_pools(node);
}
