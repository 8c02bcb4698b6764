// SPDX-License-Identifier: GPL-2.0
/* The rules for refused forks and refused access, in states that a guest cannot hold or undo. */
#include <linux/ptrace.h>

#include "diagnose/diagnose.h"

#include "lib/answer.h"
#include "lib/harness.h"

#define GIB (1ULL << 30)
#define FACT(name) VMPIN_FACT_##name
#define PEER (FACT(SAME_IDS) | FACT(DUMPABLE) | FACT(SAME_USER_NS) | FACT(CAPS_COVER))
#define ROOT (FACT(DUMPABLE) | FACT(SAME_USER_NS) | FACT(CAPABLE) | FACT(CAPABLE_MM))

static struct node node = { .host = "node", .page_size = 4096 };
/* Static, so that what the rules return stays reachable. */
static json_t *findings;

static json_t *only_finding(void)
{
	must(json_array_size(findings) <= 1);
	return json_array_get(findings, 0);
}

static json_t *explain(struct event event)
{
	const struct events events = { .items = &event, .count = 1 };

	event.wanted = true;
	event.count = 1;
	json_decref(findings);
	findings = json_array();
	diagnose_events(&node, &events, findings);
	return only_finding();
}

static json_t *predict(struct process process)
{
	json_decref(findings);
	findings = json_array();
	diagnose_process(&node, &process, findings);
	return only_finding();
}

static json_t *predict_attach(uint32_t facts)
{
	struct access access = { .facts = facts };

	return predict((struct process){ .tracer = 2, .access = &access });
}

static struct event refused_attach(uint32_t facts)
{
	return (struct event){
		.kind = VMPIN_EVENT_KIND_DENIED, .call = VMPIN_CALL_PTRACE, .error = EPERM,
		.request = PTRACE_ATTACH, .target_pid = 2, .access.facts = facts,
	};
}

static struct event refused_fork(enum vmpin_fork_stage stage, int error)
{
	return (struct event){
		.kind = VMPIN_EVENT_KIND_FORK, .call = VMPIN_CALL_FORK, .error = error,
		.fork_stage = stage, .limits.node = known(500),
	};
}

TEST(yama_3_refuses_root_and_needs_a_reboot)
{
	json_t *finding;

	node.ptrace_scope = known(2);
	EXPECT_EQ(NULL, predict_attach(ROOT));
	node.ptrace_scope = known(3);
	EXPECT_STREQ("ptrace.yama", text_at(predict_attach(ROOT | FACT(DESCENDANT)), "cause"));
	finding = explain(refused_attach(ROOT | FACT(YAMA_REFUSED)));
	EXPECT_STREQ("ptrace.yama", text_at(finding, "cause"));
	EXPECT_TRUE(mentions(json_at(finding, "fix"), "reboot"));
	EXPECT_TRUE(json_is_true(json_at(finding, "needs_administrator")));
}

TEST(yama_turned_on_later_is_not_blamed)
{
	struct feature yama = { .name = "yama", .state = VMPIN_FEATURE_ON };
	const struct module_status module = { .features = { &yama, 1, 1 } };

	node.module = &module;
	node.ptrace_scope = known(1);
	EXPECT_STREQ("ptrace.already-traced",
		     text_at(explain(refused_attach(PEER | FACT(TRACED))), "cause"));
	EXPECT_STREQ("ptrace.unknown", text_at(explain(refused_attach(PEER)), "cause"));
}

TEST(traceme_meets_the_other_tracer_first)
{
	struct event event = refused_attach(FACT(TRACED) | FACT(SAME_USER_NS));

	event.request = PTRACE_TRACEME;
	EXPECT_STREQ("ptrace.already-traced", text_at(explain(event), "cause"));
}

TEST(the_mask_of_missing_capabilities_is_the_one_that_the_call_uses)
{
	struct creds tracer = { .permitted = 1 }, target = { .permitted = 3 };
	struct event event = refused_attach(PEER & ~FACT(CAPS_COVER));

	event.access.tracer = &tracer;
	event.access.target = &target;
	EXPECT_TRUE(mentions(explain(event), "mask 0x2;"));
	event.call = VMPIN_CALL_MEM_OPEN;
	EXPECT_TRUE(mentions(explain(event), "mask 0x3;"));
}

TEST(a_half_used_nproc_is_not_blamed_once_threads_max_is_raised)
{
	struct event event = refused_fork(VMPIN_STAGE_LIMITS, EAGAIN);

	node.threads_max = known(100000);
	event.limits.nproc = known(400);
	event.limits.user = known(250);
	EXPECT_STREQ("fork.thread-limit", text_at(explain(event), "cause"));
	event.limits.user = known(398);
	EXPECT_STREQ("fork.nproc", text_at(explain(event), "cause"));
}

TEST(memory_is_mentioned_next_by_what_was_committed_then)
{
	struct event event = refused_fork(VMPIN_STAGE_LIMITS, EAGAIN);

	node.overcommit_memory = known(2);
	node.commit_limit = known(4 * GIB);
	node.committed = known(0);
	event.limits.nproc = known(4);
	event.limits.user = known(4);
	event.limits.committed = known(3 * GIB);
	event.totals.charge = known(2 * GIB);
	EXPECT_STREQ("fork.overcommit", text_at(explain(event), "evidence.next"));
}

TEST(a_node_within_the_reserved_pids_of_pid_max_may_refuse)
{
	node.pid_max = known(32768);
	node.threads = known(32000);
	EXPECT_EQ(NULL, predict((struct process){}));
	node.threads = known(32600);
	EXPECT_TRUE(mentions(predict((struct process){}), "may fail"));
	node.threads = known(32767);
	EXPECT_TRUE(mentions(predict((struct process){}), "would fail"));
}

TEST(no_limit_is_blamed_for_the_scheduler_or_for_real_shortage)
{
	struct event event = refused_fork(VMPIN_STAGE_SCHEDULER, EAGAIN);

	event.limits.deadline = true;
	EXPECT_TRUE(mentions(explain(event), "SCHED_DEADLINE"));
	node.overcommit_memory = known(2);
	EXPECT_STREQ("fork.unknown",
		     text_at(explain(refused_fork(VMPIN_STAGE_OUT_OF_MEMORY, ENOMEM)), "cause"));
}

TEST(vvar_is_unreadable_without_the_io_flag_too)
{
	struct mapping vvar = {
		.start = 0x7000, .end = 0x9000, .name = "[vvar]",
		.flags = VMPIN_VM(READ) | VMPIN_VM(MAYREAD) | VMPIN_VM(MIXEDMAP),
	};
	json_t *finding = explain((struct event){
		.kind = VMPIN_EVENT_KIND_UNREADABLE, .call = VMPIN_CALL_PTRACE,
		.request = PTRACE_PEEKDATA, .error = EIO, .address = known(vvar.start),
		.access.facts = PEER, .maps = { &vvar, 1, 1 },
	});

	EXPECT_STREQ("ptrace.io-mapping", text_at(finding, "cause"));
	EXPECT_STREQ("error", text_at(finding, "severity"));
}

TEST_HARNESS_MAIN
