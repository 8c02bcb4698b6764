// SPDX-License-Identifier: GPL-2.0
/* What "vmpin run" counts as its job, and what it does when the module cannot serve it. */
#include <fcntl.h>
#include <linux/genetlink.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/reload.h"
#include "lib/test.h"
#include "uapi/vmpin.h"

#define CRASH "sh", "-c", "sh -c 'kill -ABRT $$'; exit 3"

TEST(a_healthy_job_is_silent)
{
	REQUIRE_MODULE();
	struct command *run = vmpin("run", "sh", "-c", "echo out; ls /proc/self/fd");

	EXPECT_EQ(0, run->status);
	EXPECT_STREQ(run_command("sh", "-c", "echo out; ls /proc/self/fd")->out, run->out);
	EXPECT_STREQ("", run->err);
}

TEST(a_neighbours_crash_is_not_the_jobs)
{
	REQUIRE_MODULE();
	struct command *run = command_start(ARGS(vmpin_path(), "run", "sh", "-c", "echo up; cat"));

	command_await(run, "up");
	EXPECT_CONTAINS(vmpin("run", CRASH)->err, "[crash.fault]");
	EXPECT_STREQ("", command_wait(run)->err);
}

TEST(nested_runs_each_report_the_crash_once)
{
	REQUIRE_MODULE();
	char *outer = scratch_path("outer"), *inner = scratch_path("inner");
	struct command *run = vmpin("run", "-o", outer, vmpin_path(), "run", "-o", inner,
				    "sh", "-c", "kill -ABRT $$");
	pid_t crashed;

	EXPECT_EQ(128 + SIGABRT, run->status);
	run->json = json_load_file(inner, 0, NULL);
	EXPECT_EQ(1, count_alarms(run));
	crashed = (pid_t)number_at(run->json, "findings.0.pid");
	run->json = json_load_file(outer, 0, NULL);
	EXPECT_EQ(1, count_alarms(run));
	EXPECT_NE(NULL, find_finding(run, "crash.fault", crashed));
}

TEST(nesting_past_the_limit_still_runs_the_job)
{
	REQUIRE_MODULE();
	const char *prefix = "";
	struct command *run;

	for (int i = 0; i <= VMPIN_MAX_TAGS; i++)
		prefix = text_of("%s \"$0\" run", prefix);
	run = run_command("sh", "-c", text_of("%s sh -c 'exit 5'", prefix), vmpin_path());
	EXPECT_EQ(5, run->status);
	EXPECT_CONTAINS(run->err, "are nested");
}

TEST(an_unwritable_output_leaves_the_text_answer)
{
	REQUIRE_MODULE();
	struct command *run = vmpin("run", "--output", "/dev/full", CRASH);

	EXPECT_EQ(3, run->status);
	EXPECT_CONTAINS(run->err, "No space left");
	EXPECT_CONTAINS(run->err, "[crash.fault]");
}

/* The last signal ends it. vmpin passes signals on in order, so no other is on its way by then. */
SCENARIO(count_signals)
{
	int count = 0;
	sigset_t both;

	sigemptyset(&both);
	sigaddset(&both, SIGRTMIN);
	sigaddset(&both, SIGRTMAX);
	sigprocmask(SIG_BLOCK, &both, NULL);
	truth("pid", getpid());
	truth("ready", 1);
	while (sigwaitinfo(&both, NULL) != SIGRTMAX)
		count++;
	truth("count", count);
}

static unsigned long count_delivered(bool to_job_before, bool to_job_after)
{
	struct command *run = SCENARIO_CALL(scenario_watched, count_signals);
	pid_t job;

	command_await(run, "ready");
	job = (pid_t)truth_of(run, "pid");
	must(!to_job_before || !kill(job, SIGRTMIN));
	must(!kill(run->pid, SIGRTMIN));
	must(!to_job_after || !kill(job, SIGRTMIN));
	must(!kill(run->pid, SIGRTMAX));
	return truth_of(command_wait(run), "count");
}

TEST(a_signal_to_vmpin_and_to_the_job_arrives_once)
{
	REQUIRE_MODULE();
	EXPECT_EQ(1, count_delivered(false, false));
	EXPECT_EQ(1, count_delivered(true, false));
	EXPECT_EQ(1, count_delivered(false, true));
}

/* In struct genl_family, the version follows the name. */
static void load_with_next_protocol(void)
{
	const struct {
		char name[GENL_NAMSIZ];
		unsigned int version;
	} family = { VMPIN_GENL_NAME, VMPIN_GENL_VERSION };
	int file = open(selftests_path("vmpin.ko"), O_RDONLY);
	size_t size = lseek(file, 0, SEEK_END);
	char *image = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
	char *found = memmem(image, size, &family, sizeof(family));

	must(found);
	++*(unsigned int *)(found + GENL_NAMSIZ);
	must(!syscall(SYS_init_module, image, size, ""));
}

static void meet_another_protocol(void)
{
	const char *message = text_of("the module speaks protocol %d", VMPIN_GENL_VERSION + 1);
	struct command *maps, *run;

	module_unload();
	load_with_next_protocol();
	maps = vmpin("maps", "1");
	run = vmpin("run", "sh", "-c", "echo ran; exit 6");
	must(maps->status == 2 && !*maps->out && strstr(maps->err, message));
	must(run->status == 6 && !strcmp(run->out, "ran\n") && strstr(run->err, message));
}

TEST(a_module_of_another_release_is_named)
{
	REQUIRE_RELOAD();
	EXPECT_TRUE(run_and_reload(meet_another_protocol));
}

TEST_HARNESS_MAIN
