// SPDX-License-Identifier: GPL-2.0
/* The rules that decide which death is a cause, on events made by hand. */
#include <errno.h>
#include <signal.h>

#include "diagnose/diagnose.h"
#include "lib/answer.h"
#include "lib/arena.h"
#include "lib/harness.h"

#define STACK_TOP	0x7ffd00100000
#define STACK_POINTER	(STACK_TOP - 0x800)

/* "object:function" frames, innermost first. A leading '!' marks one that a signal interrupted. */
static struct site *site_of(const char *frames)
{
	struct site *site = arena_alloc(sizeof(*site));
	char *rest = arena_strdup(frames);

	site->sp = STACK_POINTER;
	site->stack.complete = true;
	while (rest) {
		struct frame *frame = arena_add(&site->stack);
		char *word = strsep(&rest, " ");

		frame->interrupted = *word == '!';
		word += frame->interrupted;
		for (const char *letter = word; *letter; letter++)
			frame->address = frame->address * 31 + *letter;
		frame->object = strsep(&word, ":");
		frame->function = word;
	}
	return site;
}

static struct event *add_abort(struct events *events, const char *job, int rank, const char *frames)
{
	struct event *event = arena_add(events);
	char *env = arena_strdup(scratch("SLURM_JOB_ID=%s SLURM_PROCID=%d", job, rank));

	*event = (struct event){
		.id = events->count,
		.count = 1,
		.wanted = true,
		.kind = VMPIN_EVENT_KIND_CRASH,
		.flags = VMPIN_EVENT_SELF_SENT,
		.signal = SIGABRT,
		.signal_code = SI_TKILL,
		.site = site_of(frames),
		.actor = { .pid = 100 + (pid_t)events->count, .env = { env, strlen(env) + 1 } },
		.usage.stack_start = known(STACK_TOP),
	};
	*strchr(env, ' ') = '\0';
	return event;
}

static struct event *add_fault(struct events *events, uint64_t address, const char *frames)
{
	struct event *event = add_abort(events, "8812", 0, frames);

	event->flags = 0;
	event->signal = SIGSEGV;
	event->signal_code = SEGV_MAPERR;
	event->address = known(address);
	return event;
}

static json_t *diagnose(const struct events *events)
{
	const struct node node = { .page_size = 4096 };
	json_t *findings = json_array();

	diagnose_events(&node, events, findings);
	return findings;
}

#define ABORT		"libc.so.6:raise libc.so.6:abort "
#define GIVING_UP	ABORT "libucs.so.0:ucs_fatal_error_message libmpi.so.40:MPI_Wait solver:main"

TEST(ranks_that_give_up_on_a_dead_peer_are_not_causes)
{
	struct events events = {};
	json_t *findings;

	add_fault(&events, 8, "solver:main");
	add_abort(&events, "8812", 1, GIVING_UP);
	add_abort(&events, "8812", 2, ABORT "libstdc++.so.6:terminate libnccl.so.2:watchdog");
	add_abort(&events, "8812", 3, ABORT "libc.so.6:__assert_fail solver:main");
	add_abort(&events, "9000", 1, GIVING_UP);
	add_abort(&events, "8812", 4, GIVING_UP)->first_time = 3600 * NSEC_PER_SEC;
	add_abort(&events, "8812", 5, GIVING_UP)->actor.uid = 1000;
	findings = diagnose(&events);

	for (size_t i = 0; i < events.count; i++)
		EXPECT_STREQ(i == 1 || i == 2 ? "info" : "error",
			     text_at(json_array_get(findings, i), "severity"));
	EXPECT_TRUE(mentions(json_at(findings, "1"), "after rank 0 (pid 101) had died"));
}

/* The process's next event, a second later. */
static struct event *then(struct events *events, struct event *event)
{
	event->actor = events->items->actor;
	event->first_time = event->id * NSEC_PER_SEC;
	event->last_time = event->first_time;
	return event;
}

static struct event *add_refusal(struct events *events, const char *frames)
{
	struct event *event = add_abort(events, "8812", 0, frames);

	event->kind = VMPIN_EVENT_KIND_PIN;
	event->call = VMPIN_CALL_PIN;
	event->owner = "rdma";
	event->error = ENOMEM;
	event->address = known(event->id << 24);
	event->length = 1 << 20;
	event->usage.memlock = known(1 << 16);
	event->usage.vm_pin = known(0);
	return then(events, event);
}

static struct event *add_mpi_abort(struct events *events, int rank)
{
	struct event *event = add_abort(events, "8812", rank,
					"libc.so.6:_exit libmpi.so.40:PMPI_Abort solver:give_up");

	event->kind = VMPIN_EVENT_KIND_EXIT;
	event->signal = 0;
	event->exit_status = 7;
	return event;
}

TEST(refusals_of_one_cause_and_the_crash_after_them_are_one_finding)
{
	struct events events = {};
	json_t *findings;

	add_refusal(&events, "solver:send_halo");
	add_refusal(&events, "solver:open_window");
	add_refusal(&events, "solver:send_result");
	then(&events, add_fault(&events, 8, "solver:send_result"));
	findings = diagnose(&events);

	ASSERT_EQ(1, json_array_size(findings));
	EXPECT_STREQ("pin.memlock", text_at(findings, "0.cause"));
	EXPECT_EQ(3, number_at(findings, "0.count"));
	EXPECT_EQ(2, json_array_size(json_at(findings, "0.evidence.other_sites")));
	EXPECT_EQ(8, number_at(findings, "0.evidence.followed_by.address"));
	EXPECT_FALSE(mentions(findings, "program's own"));
}

TEST(a_crash_stands_alone_after_a_recovery_in_another_thread_or_much_later)
{
	for (int reason = 0; reason < 3; reason++) {
		struct events events = {};
		struct event *crash;

		add_refusal(&events, "solver:send_halo")->flags = reason ? 0 : VMPIN_EVENT_RECOVERED;
		crash = then(&events, add_fault(&events, 8, "solver:main"));
		crash->actor.tid += reason == 1;
		crash->first_time += reason == 2 ? 3600 * NSEC_PER_SEC : 0;
		EXPECT_STREQ("error", text_at(diagnose(&events), "1.severity"));
	}
}

TEST(a_crash_whose_cause_was_told_earlier_points_to_it)
{
	struct events events = {};

	add_refusal(&events, "solver:send_halo")->wanted = false;
	then(&events, add_abort(&events, "8812", 0, GIVING_UP));
	EXPECT_STREQ("info", text_at(diagnose(&events), "0.severity"));
	EXPECT_STREQ("pin.memlock", text_at(diagnose(&events), "0.follows"));
}

TEST(mpi_abort_is_a_finding_until_an_error_explains_it)
{
	struct events alone = {}, events = {};
	json_t *findings;

	add_mpi_abort(&alone, 1);
	EXPECT_STREQ("job.aborted", text_at(diagnose(&alone), "0.cause"));
	EXPECT_STREQ("error", text_at(diagnose(&alone), "0.severity"));
	EXPECT_TRUE(mentions(json_at(diagnose(&alone), "0.what"), "give_up"));

	add_refusal(&events, "solver:send_halo");
	then(&events, add_mpi_abort(&events, 0));
	add_mpi_abort(&events, 1);
	findings = diagnose(&events);
	ASSERT_EQ(2, json_array_size(findings));
	EXPECT_STREQ("job.aborted", text_at(findings, "0.evidence.followed_by.cause"));
	EXPECT_STREQ("info", text_at(findings, "1.severity"));
}

TEST(a_fault_inside_mpi_is_not_called_the_programs_own)
{
	struct events events = {};

	add_fault(&events, 8, "libfabric.so.1:close libmpi.so.12:MPI_Finalize solver:main");
	add_fault(&events, 8, "solver:main");
	EXPECT_FALSE(mentions(json_at(diagnose(&events), "0"), "program's own"));
	EXPECT_TRUE(mentions(json_at(diagnose(&events), "1"), "program's own"));
}

TEST(a_parent_that_aborts_after_its_child_is_no_relay)
{
	struct events events = {};

	add_abort(&events, "8812", 0, ABORT "solver:work")->actor.ppid = 102;
	add_abort(&events, "8812", 0, ABORT "solver:main")->actor.ppid = 103;
	add_abort(&events, "8812", 0, "libc.so.6:raise timeout:main");
	EXPECT_EQ(2, json_array_size(diagnose(&events)));
}

TEST(sudo_relays_the_death_of_a_grandchild)
{
	struct events events = {};

	add_abort(&events, "8812", 0, ABORT "solver:main");
	add_abort(&events, "8812", 0, "libc.so.6:kill sudo:main")->actor.comm = "sudo";
	add_abort(&events, "8812", 0, "libc.so.6:kill solver:main")->actor.comm = "solver";
	EXPECT_EQ(103, number_at(diagnose(&events), "1.pid"));
}

TEST(only_the_allocators_own_abort_is_a_heap_crash)
{
	struct events events = {};
	json_t *findings;

	add_abort(&events, "1", 0, ABORT "solver:watchdog !libc.so.6:_int_malloc libc.so.6:malloc");
	add_abort(&events, "2", 0, "libc.so.6:raise libmpi.so.40:handler !" ABORT "libc.so.6:free");
	add_fault(&events, 0x7f7f7f7f7f7f, "libc.so.6:_int_free libc.so.6:free solver:main");
	findings = diagnose(&events);

	EXPECT_STREQ("crash.fault", text_at(findings, "0.cause"));
	EXPECT_STREQ("crash.heap", text_at(findings, "1.cause"));
	EXPECT_STREQ("crash.fault", text_at(findings, "2.cause"));
	EXPECT_TRUE(mentions(json_at(findings, "2"), "inside free"));
}

TEST(an_overrun_past_the_top_of_the_stack_is_no_overflow)
{
	struct events events = {};
	json_t *findings;

	add_fault(&events, STACK_TOP + 0x2000, "libc.so.6:memset solver:main");
	add_fault(&events, STACK_POINTER - 8, "solver:main");
	findings = diagnose(&events);

	EXPECT_FALSE(mentions(json_at(findings, "0"), "ulimit"));
	EXPECT_TRUE(mentions(json_at(findings, "1"), "ulimit"));
}

TEST(repeated_frames_are_a_loop_only_if_the_stack_ran_out)
{
	static const char frames[] = "a:leaf a:eval a:call a:call a:eval a:call a:call";
	struct events events = {};
	json_t *findings;

	add_fault(&events, 8, frames)->site->stack.complete = false;
	add_fault(&events, STACK_POINTER - 8, frames)->site->stack.complete = false;
	findings = diagnose(&events);

	EXPECT_EQ(NULL, json_at(findings, "0.evidence.loop"));
	EXPECT_EQ(3, json_array_size(json_at(findings, "1.evidence.loop")));
}

TEST(a_null_pointer_without_a_stack_is_no_overflow)
{
	struct events events = {};

	add_fault(&events, 8, "solver:main")->site = NULL;
	EXPECT_TRUE(mentions(diagnose(&events), "null pointer"));
}

TEST(a_fault_whose_stack_was_lost_blames_nobody)
{
	struct events events = {};

	add_fault(&events, 8, "solver:main")->site = NULL;
	add_fault(&events, STACK_POINTER - 8, "solver:main")->site->stack.items[0] = (struct frame){};
	json_t *findings = diagnose(&events);

	EXPECT_TRUE(mentions(json_at(findings, "0.fix"), "again"));
	EXPECT_FALSE(mentions(findings, "program's own"));
	EXPECT_TRUE(mentions(json_at(findings, "1"), "overflowed"));
	EXPECT_TRUE(mentions(json_at(findings, "1"), "preloaded"));
	EXPECT_FALSE(mentions(findings, "large arrays"));
}

TEST(holes_that_were_not_seen_are_not_ruled_out_of_a_heap_crash)
{
	struct events events = {};
	struct event *event = add_abort(&events, "1", 0, ABORT "libc.so.6:free");

	event->usage.pins_complete = true;
	EXPECT_TRUE(mentions(diagnose(&events), "No pin or fork hole"));
	event->actor.forked = true;
	EXPECT_FALSE(mentions(diagnose(&events), "No pin or fork hole"));
}

TEST_HARNESS_MAIN
