// SPDX-License-Identifier: GPL-2.0
/* Whom fork.dontcopy blames, what it advises, and when a prediction is a warning. */
#include "diagnose/diagnose.h"
#include "diagnose/rules.h"
#include "lib/test.h"

#define START 0x7f0000001000UL
#define PAGE 4096
#define PRIVATE_DATA (VMPIN_VM(READ) | VMPIN_VM(WRITE) | VMPIN_VM(DONTCOPY))

static struct {
	struct module_status module;
	struct node node;
	struct process parent;
	struct mapping mapping;
	struct frame frames[8];
	struct site site;
	struct pin pin;
	struct hole hole;
	json_t *findings;
} stage;

/* Each case starts from a parent that registered 256 bytes in the middle of a heap page. */
static void __attribute__((constructor)) set_stage(void)
{
	stage.node = (struct node){
		.page_size = PAGE, .module = &stage.module, .copies_pins = known(true)
	};
	stage.parent.actor.pid = 10;
	stage.mapping = (struct mapping){
		.start = START, .end = START + PAGE, .flags = PRIVATE_DATA, .name = "[heap]"
	};
	stage.site.stack.items = stage.frames;
	stage.pin = (struct pin){ .start = START + 1024, .length = 256, .site = &stage.site };
	stage.hole = (struct hole){
		.start = START, .end = START + PAGE, .parent = &stage.parent.actor,
		.mapping = &stage.mapping, .mark_site = &stage.site, .marked = true,
		.pins = { .items = &stage.pin, .count = 1 }, .pinned_bytes = known(256),
	};
	stage.findings = json_array();
}

/* The libraries between the C library's madvise and the application, innermost first. */
static void marked_through(const char *const libraries[])
{
	struct frame *frame = stage.frames;

	*frame++ = (struct frame){ .object = "/lib/libc.so.6" };
	for (; *libraries; libraries++)
		*frame++ = (struct frame){ .object = (char *)*libraries };
	*frame++ = (struct frame){
		.object = "/solver", .function = "halo", .file = "solver.c", .line = 41
	};
	stage.site.stack.count = frame - stage.frames;
}

static const json_t *fault_at(uint64_t address)
{
	const struct event event = {
		.kind = VMPIN_EVENT_KIND_HOLE_FAULT, .actor = { .pid = 11, .ppid = 10 },
		.signal = SIGSEGV, .address = known(address), .hole = &stage.hole,
	};

	json_array_clear(stage.findings);
	rule_dontcopy.explain(&(struct inquiry){ .node = &stage.node, .actor = &event.actor,
						 .event = &event, .history = &(struct events){},
						 .findings = stage.findings });
	return json_array_get(stage.findings, 0);
}

static const char *fix_under(const char *const libraries[])
{
	marked_through(libraries);
	return text_at(fault_at(START), "fix");
}

static const json_t *predicted(void)
{
	stage.parent.hidden.items = &stage.hole;
	stage.parent.hidden.count = 1;
	json_array_clear(stage.findings);
	rule_dontcopy.predict(&(struct inquiry){ .node = &stage.node, .actor = &stage.parent.actor,
						 .findings = stage.findings }, &stage.parent);
	return json_array_get(stage.findings, 0);
}

#define VERBS "/lib/libibverbs.so.1"

TEST(tells_the_registration_and_the_bystanders)
{
	marked_through(ARGS(VERBS));
	EXPECT_STREQ("The parent registered 256 bytes here in halo (solver.c:41), and libibverbs marked the whole page MADV_DONTFORK. 3,840 other heap bytes went with it.",
		     text_at(fault_at(START), "explanation.0"));
}

TEST(the_switch_belongs_to_the_library_that_registered)
{
	EXPECT_CONTAINS(fix_under(ARGS(VERBS)), "drop the call of ibv_fork_init()");
	EXPECT_CONTAINS(fix_under(ARGS(VERBS, "libuct_ib.so.0")), "UCX_IB_FORK_INIT=n");
	EXPECT_CONTAINS(fix_under(ARGS(VERBS, "mca_btl_openib.so")), "--mca btl ^openib");
	EXPECT_CONTAINS(fix_under(ARGS(VERBS, "libnccl.so.2")), "libibverbs 51");
	EXPECT_CONTAINS(fix_under(ARGS(VERBS, "librccl.so.1")), "libibverbs 51");
	EXPECT_CONTAINS(fix_under(ARGS("libcxi.so.1", "libfabric.so.1")), "unset CXI_FORK_SAFE");
	EXPECT_FALSE(mentions(stage.findings, "ibv"));
}

#define SET_ENV(text) (stage.parent.actor.env = (struct blob){ text, sizeof(text) })

TEST(ucx_will_warn_once_the_mode_is_off)
{
	EXPECT_CONTAINS(fix_under(ARGS(VERBS, "libuct_ib.so.0")), "data corruption might occur");
	EXPECT_EQ(NULL, strstr(fix_under(ARGS(VERBS)), "corruption"));
	SET_ENV("UCX_IB_FORK_INIT=off");
	EXPECT_EQ(NULL, strstr(fix_under(ARGS(VERBS, "libuct_ib.so.0")), "UCX_IB_FORK_INIT"));
}

TEST(fi_fork_unsafe_never_turned_the_mode_on)
{
	SET_ENV("FI_FORK_UNSAFE=1\0RDMAV_FORK_SAFE=1");
	EXPECT_CONTAINS(fix_under(ARGS(VERBS, "libfabric.so.1")), "unset RDMAV_FORK_SAFE,");
	EXPECT_FALSE(mentions(stage.findings, "FI_FORK_UNSAFE"));
}

TEST(efa_aborts_without_the_mode)
{
	SET_ENV("FI_EFA_FORK_SAFE=1");
	EXPECT_CONTAINS(fix_under(ARGS(VERBS, "libfabric.so.1")), "rdma-core 35");
	stage.node.copies_pins = known(false);
	EXPECT_CONTAINS(fix_under(ARGS(VERBS, "libfabric.so.1")), "Keep the mode on:");
	EXPECT_FALSE(mentions(stage.findings, "unset"));
}

TEST(a_stripped_libfabric_may_be_on_efa)
{
	struct mapping library = { .name = "/lib/libefa.so.1" };

	SET_ENV("RDMAV_FORK_SAFE=1");
	stage.node.copies_pins = known(false);
	EXPECT_CONTAINS(fix_under(ARGS(VERBS, "libfabric.so.1")), "unset RDMAV_FORK_SAFE");
	stage.site.image = &(struct image){ .code = { &library, 1, 0 } };
	EXPECT_CONTAINS(fix_under(ARGS(VERBS, "libfabric.so.1")), "if the device is EFA");
	EXPECT_FALSE(mentions(stage.findings, "unset"));
}

TEST(a_setting_that_is_already_off_is_not_advised)
{
	char env[] = "UCX_IB_FORK_INIT=n\0IBV_FORK_SAFE=0";

	stage.parent.actor.env = (struct blob){ .data = env, .size = sizeof(env) };
	EXPECT_CONTAINS(fix_under(ARGS(VERBS, "libuct_ib.so.0")), "unset IBV_FORK_SAFE");
	EXPECT_FALSE(mentions(stage.findings, "UCX_IB_FORK_INIT"));
}

TEST(only_the_programs_own_madvise_can_be_dropped)
{
	EXPECT_CONTAINS(fix_under(ARGS(NULL)), "Drop that madvise");
	EXPECT_CONTAINS(fix_under(ARGS("libucm.so.0")), "Drop that madvise");
	EXPECT_CONTAINS(fix_under(ARGS("libcuda.so.1")), "GPU runtime");
	EXPECT_CONTAINS(fix_under(ARGS("libucm.so.0", "libpsm2.so.2")), "that library");
	EXPECT_TRUE(mentions(stage.findings, "libpsm2.so.2 marked"));
}

TEST(an_old_kernel_keeps_fork_safe_mode)
{
	stage.node.copies_pins = known(false);
	EXPECT_CONTAINS(fix_under(ARGS(VERBS)), "has a purpose here: give the buffer pages");
	/* libibverbs ignores the request only where the kernel copies. */
	fix_under(ARGS(VERBS, "libnccl.so.2"));
	EXPECT_FALSE(mentions(stage.findings, "libibverbs 51"));
}

TEST(pages_of_its_own_do_not_cure_a_touch_of_the_buffer)
{
	marked_through(ARGS(VERBS));
	EXPECT_CONTAINS(text_at(fault_at(stage.pin.start), "fix"), "give the child a copy");
}

TEST(an_unseen_mark_blames_nobody)
{
	stage.hole.marked = false;
	stage.hole.mark_site = NULL;
	EXPECT_CONTAINS(text_at(fault_at(START), "explanation.0"), "did not see it marked");
}

TEST(a_transfer_into_the_callers_own_hole_is_one_finding)
{
	struct mapping target = { .start = START, .end = START + PAGE, .flags = VMPIN_VM(READ) };
	struct event calls[] = {
		{ .kind = VMPIN_EVENT_KIND_HOLE_FAULT, .site = &stage.site, .hole = &stage.hole },
		{ .kind = VMPIN_EVENT_KIND_UNREADABLE, .site = &stage.site, .error = EFAULT,
		  .maps = { .items = &target, .count = 1 }, .address = known(START) },
	};
	const struct events history = { .items = calls, .count = ARRAY_SIZE(calls) };
	const struct inquiry inquiry = {
		.node = &stage.node, .actor = &calls[1].actor, .event = &calls[1],
		.history = &history, .findings = stage.findings,
	};

	rule_unreadable.explain(&inquiry);
	EXPECT_EQ(0, json_array_size(stage.findings));
	calls[0].actor.pid = 12;
	rule_unreadable.explain(&inquiry);
	EXPECT_EQ(1, json_array_size(stage.findings));
}

TEST(warns_only_where_bystanders_are_lost)
{
	marked_through(ARGS(VERBS));
	EXPECT_STREQ("warning", text_at(predicted(), "severity"));
	stage.hole.pinned_bytes = known(PAGE);
	EXPECT_STREQ("info", text_at(predicted(), "severity"));
	EXPECT_FALSE(mentions(stage.findings, "pages of its own"));
	stage.hole.pinned_bytes = known(256);
	stage.mapping.name = NULL;
	EXPECT_STREQ("info", text_at(predicted(), "severity"));
}

TEST(a_librarys_own_buffers_are_no_alarm)
{
	marked_through(ARGS(VERBS));
	stage.frames[1].function = "ibv_reg_mr";
	EXPECT_STREQ("warning", text_at(predicted(), "severity"));
	stage.frames[1].function = "ibv_create_qp";
	EXPECT_STREQ("info", text_at(predicted(), "severity"));
	marked_through(ARGS(VERBS, "libuct_ib.so.0"));
	EXPECT_STREQ("info", text_at(predicted(), "severity"));
	EXPECT_STREQ("error", text_at(fault_at(START), "severity"));
}

TEST(dead_children_replace_the_forecast_of_their_own_parent)
{
	struct actor ancestor = stage.parent.actor;
	struct hole lost = stage.hole;
	struct event faults[3];
	const struct events events = { .items = faults, .count = ARRAY_SIZE(faults) };

	marked_through(ARGS(VERBS));
	predicted();
	lost.parent = &ancestor;
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		faults[i] = (struct event){
			.kind = VMPIN_EVENT_KIND_HOLE_FAULT, .actor = { .pid = i ? 12 : 11 },
			.signal = SIGSEGV, .address = known(START + i), .hole = &lost,
		};
	json_array_clear(stage.findings);
	diagnose_parent(&stage.node, &stage.parent, &events, stage.findings);
	ASSERT_EQ(1, json_array_size(stage.findings));
	EXPECT_STREQ("error", text_at(stage.findings, "0.severity"));
	EXPECT_EQ(10, number_at(stage.findings, "0.pid"));
	EXPECT_EQ(2, number_at(stage.findings, "0.evidence.children"));

	/* An earlier process with the same pid. */
	ancestor.start_time++;
	json_array_clear(stage.findings);
	diagnose_parent(&stage.node, &stage.parent, &events, stage.findings);
	EXPECT_STREQ("warning", text_at(stage.findings, "0.severity"));
}

TEST(an_unreserved_pool_is_no_thread_heap)
{
	stage.mapping.name = NULL;
	stage.mapping.flags |= VMPIN_VM(NORESERVE);
	marked_through(ARGS(VERBS));
	EXPECT_STREQ("warning", text_at(predicted(), "severity"));
	stage.hole.pins.count = 0;
	stage.hole.pinned_bytes = known(0);
	marked_through(ARGS("libcuda.so.1"));
	EXPECT_STREQ("info", text_at(predicted(), "severity"));
}

TEST_HARNESS_MAIN
