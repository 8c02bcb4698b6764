// SPDX-License-Identifier: GPL-2.0
/* Whom fork.dontcopy blames, what it advises, and when a prediction is a warning. */
#include "diagnose/rules.h"
#include "lib/test.h"

#define START 0x7f0000001000UL
#define PAGE 4096
#define PRIVATE_DATA (VMPIN_VM(READ) | VMPIN_VM(WRITE) | VMPIN_VM(DONTCOPY))

FIXTURE(rule) {
	struct module_status module;
	struct node node;
	struct process parent;
	struct mapping mapping;
	struct frame frames[8];
	struct site site;
	struct pin pin;
	struct hole hole;
	json_t *findings;
};

/* A parent that registered 256 bytes in the middle of a heap page. */
FIXTURE_SETUP(rule)
{
	self->node = (struct node){
		.page_size = PAGE, .module = &self->module, .copies_pins = known(true)
	};
	self->parent.actor.pid = 10;
	self->mapping = (struct mapping){
		.start = START, .end = START + PAGE, .flags = PRIVATE_DATA, .name = "[heap]"
	};
	self->site.stack.items = self->frames;
	self->pin = (struct pin){ .start = START + 1024, .length = 256, .site = &self->site };
	self->hole = (struct hole){
		.start = START, .end = START + PAGE, .parent = &self->parent.actor,
		.mapping = &self->mapping, .mark_site = &self->site, .marked = true,
		.pins = { .items = &self->pin, .count = 1 }, .pinned_bytes = known(256),
	};
	self->findings = json_array();
}

FIXTURE_TEARDOWN(rule)
{
	json_decref(self->findings);
}

/* The libraries between the C library's madvise and the application, innermost first. */
static void marked_through(FIXTURE_DATA(rule) *stage, const char *const libraries[])
{
	struct frame *frame = stage->frames;

	*frame++ = (struct frame){ .object = "/lib/libc.so.6" };
	for (; *libraries; libraries++)
		*frame++ = (struct frame){ .object = (char *)*libraries };
	*frame++ = (struct frame){
		.object = "/solver", .function = "halo", .file = "solver.c", .line = 41
	};
	stage->site.stack.count = frame - stage->frames;
}

static const json_t *fault_at(FIXTURE_DATA(rule) *stage, uint64_t address)
{
	const struct event event = {
		.kind = VMPIN_EVENT_KIND_HOLE_FAULT, .actor = { .pid = 11, .ppid = 10 },
		.signal = SIGSEGV, .address = known(address), .hole = &stage->hole,
	};

	json_array_clear(stage->findings);
	explain_hole_fault(&(struct inquiry){ .node = &stage->node, .actor = &event.actor,
					      .event = &event, .findings = stage->findings });
	return json_array_get(stage->findings, 0);
}

static const char *fix_under(FIXTURE_DATA(rule) *stage, const char *const libraries[])
{
	marked_through(stage, libraries);
	return text_at(fault_at(stage, START), "fix");
}

static const json_t *predicted(FIXTURE_DATA(rule) *stage)
{
	stage->parent.hidden.items = &stage->hole;
	stage->parent.hidden.count = 1;
	json_array_clear(stage->findings);
	predict_holes(&(struct inquiry){ .node = &stage->node, .actor = &stage->parent.actor,
					 .findings = stage->findings }, &stage->parent);
	return json_array_get(stage->findings, 0);
}

#define VERBS "/lib/libibverbs.so.1"

TEST_F(rule, tells_the_registration_and_the_bystanders)
{
	marked_through(self, ARGS(VERBS));
	EXPECT_STREQ("The parent registered 256 bytes here in halo (solver.c:41), and libibverbs marked the whole page MADV_DONTFORK. 3,840 other heap bytes went with it.",
		     text_at(fault_at(self, START), "explanation.0"));
}

TEST_F(rule, the_switch_belongs_to_the_library_that_registered)
{
	EXPECT_CONTAINS(fix_under(self, ARGS(VERBS)), "drop the call of ibv_fork_init()");
	EXPECT_CONTAINS(fix_under(self, ARGS(VERBS, "libuct_ib.so.0")), "UCX_IB_FORK_INIT=n");
	EXPECT_CONTAINS(fix_under(self, ARGS(VERBS, "mca_btl_openib.so")), "want_fork_support 0");
	EXPECT_CONTAINS(fix_under(self, ARGS(VERBS, "libnccl.so.2")), "libibverbs 51");
}

TEST_F(rule, a_setting_that_is_already_off_is_not_advised)
{
	char env[] = "UCX_IB_FORK_INIT=n\0IBV_FORK_SAFE=0";

	self->parent.actor.env = (struct blob){ .data = env, .size = sizeof(env) };
	EXPECT_CONTAINS(fix_under(self, ARGS(VERBS, "libuct_ib.so.0")), "unset IBV_FORK_SAFE");
	EXPECT_FALSE(mentions(self->findings, "UCX_IB_FORK_INIT"));
}

TEST_F(rule, only_the_programs_own_madvise_can_be_dropped)
{
	EXPECT_CONTAINS(fix_under(self, ARGS(NULL)), "Drop that madvise");
	EXPECT_CONTAINS(fix_under(self, ARGS("libucm.so.0")), "Drop that madvise");
	EXPECT_CONTAINS(fix_under(self, ARGS("libcuda.so.1")), "GPU runtime");
	EXPECT_CONTAINS(fix_under(self, ARGS("libucm.so.0", "libpsm2.so.2")), "that library");
	EXPECT_TRUE(mentions(self->findings, "libpsm2.so.2 marked"));
}

TEST_F(rule, an_old_kernel_keeps_fork_safe_mode)
{
	self->node.copies_pins = known(false);
	EXPECT_CONTAINS(fix_under(self, ARGS(VERBS)), "has a purpose here: give the buffer pages");
}

TEST_F(rule, pages_of_its_own_do_not_cure_a_touch_of_the_buffer)
{
	marked_through(self, ARGS(VERBS));
	EXPECT_CONTAINS(text_at(fault_at(self, self->pin.start), "fix"), "give the child a copy");
}

TEST_F(rule, an_unseen_mark_blames_nobody)
{
	self->hole.marked = false;
	self->hole.mark_site = NULL;
	EXPECT_CONTAINS(text_at(fault_at(self, START), "explanation.0"), "did not see it marked");
}

TEST_F(rule, warns_only_where_bystanders_are_lost)
{
	marked_through(self, ARGS(VERBS));
	EXPECT_STREQ("warning", text_at(predicted(self), "severity"));
	self->hole.pinned_bytes = known(PAGE);
	EXPECT_STREQ("info", text_at(predicted(self), "severity"));
	EXPECT_FALSE(mentions(self->findings, "pages of its own"));
	self->hole.pinned_bytes = known(256);
	self->mapping.name = NULL;
	EXPECT_STREQ("info", text_at(predicted(self), "severity"));
}

TEST_F(rule, an_unreserved_pool_is_no_thread_heap)
{
	self->mapping.name = NULL;
	self->mapping.flags |= VMPIN_VM(NORESERVE);
	marked_through(self, ARGS(VERBS));
	EXPECT_STREQ("warning", text_at(predicted(self), "severity"));
	self->hole.pins.count = 0;
	self->hole.pinned_bytes = known(0);
	marked_through(self, ARGS("libcuda.so.1"));
	EXPECT_STREQ("info", text_at(predicted(self), "severity"));
}

TEST_HARNESS_MAIN
