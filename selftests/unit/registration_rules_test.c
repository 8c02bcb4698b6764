// SPDX-License-Identifier: GPL-2.0
/* The rules for refused registrations, in the cases that a guest cannot readily make. */
#include <linux/magic.h>
#include <sys/stat.h>

#include "diagnose/diagnose.h"
#include "lib/answer.h"
#include "lib/arena.h"
#include "lib/harness.h"

#define PAGE 4096UL
#define START 0x10000000UL
#define MAP_LIMIT 65530
#define READ_WRITE (VMPIN_VM(READ) | VMPIN_VM(WRITE))

static struct event refusal(const char *owner, uint32_t error, struct mapping *mapping)
{
	return (struct event){
		.kind = VMPIN_EVENT_KIND_PIN, .call = VMPIN_CALL_PIN, .wanted = true, .count = 1,
		.flags = VMPIN_EVENT_WRITE | VMPIN_EVENT_EXAMINED,
		.actor = { .pid = 100, .comm = "solver" },
		.owner = (char *)owner, .error = error,
		.address = known(START), .length = 8 * PAGE,
		.maps = { mapping, !!mapping, 0 },
		.usage = { .memlock = known(UNLIMITED), .memlock_hard = known(UNLIMITED) },
	};
}

static struct event over_the_limit(uint64_t hard)
{
	struct event event = refusal("rdma", ENOMEM, NULL);

	event.usage.vm_pin = known(0);
	event.usage.memlock = known(2 * PAGE);
	event.usage.memlock_hard = known(hard);
	event.usage.memlock_from = 7;
	return event;
}

static struct mapping file_on_disk(void)
{
	return (struct mapping){
		.start = START, .end = START + 4 * PAGE, .flags = READ_WRITE | VMPIN_VM(MAYSHARE),
		.name = "/data/mesh", .inode = 1, .fs_magic = EXT4_SUPER_MAGIC, .file_mode = S_IFREG,
	};
}

static json_t *explain_on(const struct node *node, struct event event)
{
	const struct events events = { .items = &event, .count = 1 };
	json_t *findings = json_array();

	diagnose_events(node, &events, findings);
	must(json_array_size(findings) == 1);
	return json_array_get(findings, 0);
}

static json_t *explain(struct event event)
{
	return explain_on(&(struct node){ .page_size = PAGE, .max_map_count = known(MAP_LIMIT) }, event);
}

static bool advises(const json_t *finding, const char *text)
{
	return strstr(text_at(finding, "fix"), text);
}

TEST(hard_limit_is_offered_only_if_it_is_enough)
{
	EXPECT_TRUE(advises(explain(over_the_limit(8 * PAGE)), "ulimit -l hard"));
	EXPECT_FALSE(advises(explain(over_the_limit(UNLIMITED)), "administrator"));
	json_t *finding = explain(over_the_limit(7 * PAGE));

	EXPECT_FALSE(advises(finding, "ulimit"));
	EXPECT_TRUE(json_is_true(json_at(finding, "needs_administrator")));
}

TEST(limit_of_a_service_is_raised_in_its_unit)
{
	struct event event = over_the_limit(2 * PAGE);

	event.cgroup = "/system.slice/slurmd.service/job_1";
	EXPECT_TRUE(advises(explain(event), "LimitMEMLOCK=infinity for slurmd.service"));
	event.cgroup = "/user.slice/user-1.slice/user@1.service/app.slice";
	EXPECT_TRUE(advises(explain(event), "limits.conf"));
}

#define SET_ENV(actor, text) ((actor).env = (struct blob){ text, sizeof(text) })

TEST(slurm_passes_on_the_soft_limit)
{
	struct event event = over_the_limit(UNLIMITED);

	SET_ENV(event.actor, "SLURM_JOB_ID=8");
	event.cgroup = "/system.slice/slurmstepd.scope/job_8/step_0/user/task_0";
	EXPECT_TRUE(advises(explain(event), "PropagateResourceLimitsExcept=MEMLOCK"));
	EXPECT_FALSE(advises(explain(event), "LimitMEMLOCK"));
	event.usage.memlock_hard = known(4 * PAGE);
	event.usage.memlock_from = event.actor.pid;
	EXPECT_TRUE(advises(explain(event), "LimitMEMLOCK=infinity for slurmd.service"));
	EXPECT_FALSE(advises(explain(event), "setrlimit"));
}

TEST(limit_of_a_container_is_raised_by_its_runtime)
{
	static char *const containers[] = {
		"/system.slice/docker-1f.scope", "/docker/1f",
		"/user.slice/user-1.slice/user@1.service/user.slice/libpod-1f.scope/container",
	};
	struct event event = over_the_limit(2 * PAGE);

	event.usage.memlock_from = event.actor.pid;
	for (size_t i = 0; i < ARRAY_SIZE(containers); i++) {
		event.cgroup = containers[i];
		EXPECT_TRUE(advises(explain(event), "Start the container with '--ulimit memlock"));
		EXPECT_FALSE(advises(explain(event), "setrlimit"));
	}
	event.cgroup = "/";
	EXPECT_TRUE(advises(explain(event), "--ulimit memlock"));
	event.cgroup = "/kubepods.slice/kubepods-pod1f.slice/docker-1f.scope";
	EXPECT_TRUE(advises(explain(event), "containerd"));
	EXPECT_FALSE(advises(explain(event), "--ulimit"));
}

TEST(vmpin_is_not_the_source_of_a_limit)
{
	struct event event = over_the_limit(UNLIMITED);
	uint64_t tag = 1;

	event.usage.memlock_from_comm = "sshd";
	EXPECT_TRUE(mentions(explain(event), "from pid 7 (sshd)"));
	event.usage.memlock_from_comm = "vmpin";
	EXPECT_FALSE(mentions(explain(event), "vmpin"));
	EXPECT_TRUE(json_is_null(json_at(explain(event), "evidence.limit_from.pid")));

	/* Asked after "vmpin run" has ended. */
	event.usage.memlock_from_comm = NULL;
	event.actor.tags.items = &tag;
	event.actor.tags.count = 1;
	EXPECT_FALSE(mentions(explain(event), "pid 7"));
}

static struct site *call_through(const char *library)
{
	static struct frame frames[] = { { .object = "libc.so.6" }, {}, { .object = "/solver" } };
	static struct site site = { .stack = { .items = frames, .count = ARRAY_SIZE(frames) } };

	frames[1].object = (char *)library;
	return &site;
}

TEST(the_switch_for_huge_pages_belongs_to_the_library)
{
	struct mapping huge = { .start = START, .end = 2 * START, .huge_page_size = 512 * PAGE };
	struct event event = refusal(NULL, EINVAL, &huge);

	event.call = VMPIN_CALL_MADVISE;
	event.site = call_through("libibverbs.so.1");
	EXPECT_TRUE(advises(explain(event), "RDMAV_HUGEPAGES_SAFE=1"));
	event.site = call_through("libcxi.so.1");
	EXPECT_STREQ("error", text_at(explain(event), "severity"));
	EXPECT_TRUE(advises(explain(event), "CXI_FORK_SAFE_HP=1"));
	event.site = call_through("libibverbs.so.1");
	SET_ENV(event.actor, "FI_EFA_FORK_SAFE=1");
	EXPECT_FALSE(advises(explain(event), "RDMAV_HUGEPAGES_SAFE"));
}

static json_t *predict(const struct process *process, bool copies_pins)
{
	const struct node node = {
		.page_size = PAGE, .copies_pins = known(copies_pins),
		.max_map_count = known(MAP_LIMIT),
	};
	json_t *findings = json_array();

	diagnose_process(&node, process, findings);
	must(json_array_size(findings));
	return json_array_get(findings, json_array_size(findings) - 1);
}

TEST(only_rdma_has_a_switch_that_hides_huge_pages)
{
	struct mapping huge = { .start = START, .end = 2 * START, .flags = VMPIN_VM(HUGETLB) };
	struct pin pin = { .start = START, .length = PAGE, .owner = "rdma" };
	struct process process = { .maps = { &huge, 1, 0 }, .pins = { &pin, 1, 0 } };

	EXPECT_TRUE(advises(predict(&process, false), "RDMAV_HUGEPAGES_SAFE=1"));
	SET_ENV(process.actor, "FI_EFA_FORK_SAFE=1");
	EXPECT_FALSE(advises(predict(&process, false), "RDMAV"));
	process.actor.env.size = 0;
	pin.owner = "io_uring";
	EXPECT_FALSE(advises(predict(&process, false), "RDMAV"));
}

TEST(each_provider_has_its_own_cache_switch)
{
	struct pin pin = {
		.start = START, .length = PAGE, .owner = "rdma", .state = VMPIN_PIN_STALE,
		.replaced_pages = 1, .site = call_through("libfabric.so.1"),
	};
	json_t *finding = predict(&(struct process){ .pins = { &pin, 1, 0 } }, true);

	EXPECT_TRUE(advises(finding, "FI_EFA_MR_CACHE_ENABLE=0 for efa"));
}

TEST(one_mark_does_not_fill_the_table_of_mappings)
{
	struct process process = { .usage.map_count = known(MAP_LIMIT) };
	struct hole hole = {
		.start = START, .end = START + PAGE, .parent = &process.actor,
		.mapping = &(struct mapping){},
	};

	process.hidden.items = &hole;
	process.hidden.count = 1;
	json_t *finding = predict(&process, true);

	EXPECT_STREQ("pin.map-count", text_at(finding, "cause"));
	EXPECT_FALSE(advises(finding, "fork-safe"));
}

TEST(limit_mentions_the_next_refusal)
{
	struct event event = over_the_limit(UNLIMITED);

	event.gap = known(START + PAGE);
	json_t *finding = explain(event);

	EXPECT_STREQ("pin.memlock", text_at(finding, "cause"));
	EXPECT_TRUE(mentions(json_at(finding, "explanation"), "Nothing is mapped at 0x10001000"));
}

static struct event refusal_on_gpu(struct mapping *reserved, uint32_t flags)
{
	struct event event = refusal("rdma", EFAULT, reserved);

	*reserved = (struct mapping){ .start = START, .end = START + 8192 * PAGE };
	*arena_add(&event.mapped_devices) = arena_strdup("/dev/infiniband/uverbs0");
	*arena_add(&event.mapped_devices) = arena_strdup("/dev/nvidiactl");
	event.flags |= flags;
	return event;
}

TEST(gpu_memory_is_told_with_what_is_missing)
{
	struct node node = { .page_size = PAGE, .nvidia_is_open = known(true) };
	struct mapping mapping;
	json_t *finding = explain_on(&node, refusal_on_gpu(&mapping, VMPIN_EVENT_PEERS_ASKED));

	EXPECT_STREQ("pin.gpu-memory", text_at(finding, "cause"));
	EXPECT_STREQ("peer-memory module", text_at(finding, "evidence.missing"));
	EXPECT_TRUE(advises(finding, "modprobe nvidia-peermem"));

	finding = explain_on(&node, refusal_on_gpu(&mapping, 0));
	EXPECT_FALSE(advises(finding, "modprobe"));
	EXPECT_TRUE(advises(finding, "NCCL_DMABUF_ENABLE=1"));

	node.peer_memory_module = "nvidia_peermem";
	node.nvidia_is_open = known(false);
	finding = explain_on(&node, refusal_on_gpu(&mapping, VMPIN_EVENT_PEERS_ASKED));
	EXPECT_FALSE(advises(finding, "modprobe") || advises(finding, "NCCL_DMABUF_ENABLE"));
	EXPECT_TRUE(advises(finding, "open kernel modules"));
}

TEST(managed_memory_is_not_sent_to_a_peer_memory_module)
{
	struct mapping mapping = {
		.start = START, .end = START + 8 * PAGE, .flags = READ_WRITE | VMPIN_VM(MIXEDMAP),
		.name = "/dev/nvidia-uvm", .file_mode = S_IFCHR,
	};
	json_t *finding = explain(refusal("rdma", EFAULT, &mapping));

	EXPECT_STREQ("pin.gpu-memory", text_at(finding, "cause"));
	EXPECT_TRUE(advises(finding, "cudaMallocManaged") && !advises(finding, "dma-buf"));
}

TEST(guard_pages_and_overruns_are_no_gpu_memory)
{
	struct mapping mapping;
	struct event event = refusal_on_gpu(&mapping, 0);

	mapping.end = START + PAGE;
	EXPECT_STREQ("pin.unpinnable", text_at(explain(event), "cause"));

	event = refusal_on_gpu(&mapping, 0);
	mapping.start += PAGE;
	EXPECT_STREQ("pin.unpinnable", text_at(explain(event), "cause"));

	event = refusal_on_gpu(&mapping, 0);
	event.mapped_devices.count = 1;
	EXPECT_STREQ("pin.unpinnable", text_at(explain(event), "cause"));
}

TEST(a_refusal_at_an_unseen_step_rules_nothing_out)
{
	struct event event = over_the_limit(UNLIMITED);

	event.call = VMPIN_CALL_DRIVER;
	EXPECT_STREQ("pin.memlock", text_at(explain(event), "cause"));
	event.address = (struct maybe){};
	event.length = 0;
	EXPECT_FALSE(mentions(json_at(explain(event), "explanation"), "to blame"));
}

TEST(file_is_not_blamed_for_a_gap_or_for_lack_of_memory)
{
	struct mapping mapping = file_on_disk();
	struct event event = refusal("rdma", EFAULT, &mapping);

	EXPECT_STREQ("file-backed", text_at(explain(event), "evidence.property"));
	event.gap = known(mapping.end);
	EXPECT_STREQ("absent", text_at(explain(event), "evidence.property"));
	EXPECT_STREQ("pin.unknown", text_at(explain(refusal("rdma", ENOMEM, &mapping)), "cause"));
}

TEST(dropping_write_access_is_offered_only_where_it_helps)
{
	struct mapping mapping = file_on_disk();
	struct event event = refusal("rdma", EFAULT, &mapping);

	mapping.flags = VMPIN_VM(READ);
	EXPECT_TRUE(advises(explain(event), "without write access"));
	EXPECT_FALSE(advises(explain(refusal("io_uring", EFAULT, &mapping)), "without write access"));
	mapping.flags |= VMPIN_VM(MAYSHARE);
	EXPECT_FALSE(advises(explain(event), "without write access"));
	event.flags &= ~VMPIN_EVENT_WRITE;
	EXPECT_TRUE(advises(explain(event), "MAP_PRIVATE"));
}

TEST(driver_that_refuses_after_pinning)
{
	struct event event = refusal("rdma", ENOMEM, NULL);

	event.call = VMPIN_CALL_DRIVER;
	event.flags |= VMPIN_EVENT_PINNED;
	event.usage.rdma_pins = known(70000);
	json_t *finding = explain(event);

	EXPECT_STREQ("pin.device", text_at(finding, "cause"));
	EXPECT_EQ(70000, number_at(finding, "evidence.regions_held"));
	EXPECT_TRUE(json_is_true(json_at(finding, "evidence.after_pinning")));
	EXPECT_TRUE(advises(finding, "max_mr"));
}

TEST(older_kernels_say_enomem_at_the_map_limit)
{
	struct event event = refusal(NULL, ENOMEM, NULL);

	event.call = VMPIN_CALL_MADVISE;
	event.usage.map_count = known(MAP_LIMIT);
	EXPECT_STREQ("pin.map-count", text_at(explain(event), "cause"));

	/* The limit may have been raised since. */
	event.usage.map_count = known(MAP_LIMIT / 4);
	EXPECT_STREQ("pin.unknown", text_at(explain(event), "cause"));
	EXPECT_FALSE(mentions(json_at(explain(event), "evidence.ruled_out"), "max_map_count"));

	event.usage.map_count = known(MAP_LIMIT);
	event.gap = known(START);
	EXPECT_STREQ("absent", text_at(explain(event), "evidence.property"));
}

TEST(the_map_limit_at_the_failure_counts)
{
	struct event event = refusal(NULL, ENOMEM, NULL);

	event.call = VMPIN_CALL_MADVISE;
	event.usage.map_count = known(1000);
	event.usage.max_map_count = known(1000);
	json_t *finding = explain(event);

	EXPECT_STREQ("pin.map-count", text_at(finding, "cause"));
	EXPECT_TRUE(mentions(finding, "vm.max_map_count was 1,000."));

	/* It has been lowered since. */
	event.usage.map_count = known(MAP_LIMIT);
	event.usage.max_map_count = known(2UL * MAP_LIMIT);
	finding = explain(event);
	EXPECT_STREQ("pin.unknown", text_at(finding, "cause"));
	EXPECT_TRUE(mentions(json_at(finding, "evidence.ruled_out"), "max_map_count"));
}

TEST_HARNESS_MAIN
