// SPDX-License-Identifier: GPL-2.0
/* Users get full answers about their own jobs and none about others', and names stay text. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "lib/provoke.h"
#include "lib/test.h"

#define SECRET "hunter2-of-the-owner"
#define OWNER_NAME "owners-solver"
#define ODD_NAME "a\n\033[2J\"\xff\xc2\x9b"
#define ODD_NAME_ESCAPED "a\\x0a\\x1b[2J\"\\xff\\xc2\\x9b"

#define AS_OWNER "setpriv", "--reuid=4242", "--regid=4242", "--clear-groups"
#define AS_OTHER "setpriv", "--reuid=4243", "--regid=4243", "--clear-groups"
#define OTHER_PREFIX "setpriv --reuid=4243 --regid=4243 --clear-groups"
#define IN_CONTAINER "unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--net"

#define REQUIRE_USER_NAMESPACES() \
	REQUIRE(!run_command(AS_OTHER, IN_CONTAINER, "true")->status, "needs user namespaces")

static char *hide_page(void)
{
	char *page = map_pages(1);

	must(!madvise(page, PAGE_BYTES, MADV_DONTFORK));
	return page;
}

/* Leaves a pin, a hidden page, a mapped file and a child's crash, all under the name arg. */
SCENARIO(fail_and_stay)
{
	int file = memfd_create(arg, 0);
	char *page = hide_page();
	pid_t child;

	must(!prctl(PR_SET_NAME, arg) && pin_anyhow(page, 1) >= 0);
	must(mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0) != MAP_FAILED);
	child = fork();
	if (!child)
		_exit(*(volatile char *)page);
	must(wait_for(child) == 128 + SIGSEGV);
	truth("parent", getpid());
	truth("child", child);
	truth("page", page);
	hold();
}

#define JOB(name) realpath("/proc/self/exe", NULL), "--scenario", "fail_and_stay", name
#define start_job(...) scenario_await_hold(command_start(ARGS(__VA_ARGS__)))

static const char *pid_of(const struct command *job, const char *who)
{
	return text_of("%lu", truth_of(job, who));
}

/* What every question about the job prints, in each of the forms, if asked through prefix. */
static const char *all_answers(const char *prefix, const char *forms, const struct command *job)
{
	static const char script[] =
		"exec 2>&1; for form in $4; do form=${form#text}; "
		"$0 ps $form; $0 pins $form $1; $0 maps $form $1; $0 addr $form $1 $3; "
		"$0 check $form -v $1; $0 why $form -v --pid $2; done; "
		"$0 ps --source procfs --json; $0 maps --source procfs $1; $0 pins --by site";

	return run_command("sh", "-c", text_of("exec %s sh -c \"$@\"", prefix), "sh", script,
			   vmpin_path(), pid_of(job, "parent"), pid_of(job, "child"),
			   text_of("%#lx", truth_of(job, "page")), forms)->out;
}

static const char *debugfs_answers(const struct command *job)
{
	return run_command("sh", "-c", "cd $0 && echo $1 >pid && cat processes pins events maps",
			   "/sys/kernel/debug/vmpin", pid_of(job, "parent"))->out;
}

static void must_learn_nothing(const char *answers, const struct command *job)
{
	must(strstr(answers, "not allowed to see process"));
	must(!strstr(answers, OWNER_NAME) && !strstr(answers, SECRET));
	must(!strstr(answers, text_of("%lx", truth_of(job, "page"))));
	must(!strstr(answers, "hide_page") && !strstr(answers, "fork.dontcopy"));
}

TEST(another_user_learns_nothing)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	setenv("SLURM_JOB_ID", SECRET, 1);
	struct command *job = start_job(AS_OWNER, JOB(OWNER_NAME));

	unsetenv("SLURM_JOB_ID");
	must_learn_nothing(all_answers(OTHER_PREFIX, "--json", job), job);
	EXPECT_EQ(2, run_command(AS_OTHER, vmpin_path(), "maps", pid_of(job, "parent"))->status);
	EXPECT_NE(0, run_command(AS_OTHER, "cat", "/sys/kernel/debug/vmpin/events")->status);
}

TEST(root_of_a_user_namespace_learns_nothing)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	REQUIRE_USER_NAMESPACES();
	setenv("SLURM_JOB_ID", SECRET, 1);
	struct command *job = start_job(AS_OWNER, JOB(OWNER_NAME));

	unsetenv("SLURM_JOB_ID");
	must_learn_nothing(all_answers(OTHER_PREFIX " unshare -rn", "--json", job), job);
}

static void must_explain_in_full(const struct command *answer, pid_t child, pid_t parent)
{
	json_t *finding = find_finding(answer, "fork.dontcopy", child);

	must(finding && number_at(finding, "evidence.hole.parent.pid") == parent);
	must(number_at(finding, "forked_from") == parent);
	must(mentions(json_at(finding, "evidence.hole.mark_stack"), "hide_page"));
	must(!strcmp(text_at(finding, "evidence.hole.registrations.0.owner"), anyhow_owner()));
}

TEST(the_owner_learns_all)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	struct command *job = start_job(AS_OWNER, JOB(OWNER_NAME));
	struct command *maps = run_command(AS_OWNER, vmpin_path(), "maps", "--json", "--pinned",
					   pid_of(job, "parent"));

	EXPECT_EQ(PAGE_BYTES, number_at(find_mapping(maps, truth_of(job, "page")), "pinned"));
	must_explain_in_full(run_command(AS_OWNER, vmpin_path(), "why", "--json"),
			     (pid_t)truth_of(job, "child"), job->pid);
}

TEST(run_answers_in_a_container_with_its_pids)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	REQUIRE_USER_NAMESPACES();
	char *answer = scratch_path("answer");
	struct command *run = run_command(AS_OWNER, IN_CONTAINER, vmpin_path(), "run", "-o", answer,
					  JOB(OWNER_NAME));

	run->json = json_load_file(answer, 0, NULL);
	EXPECT_EQ(2, truth_of(run, "parent"));
	must_explain_in_full(run, (pid_t)truth_of(run, "child"), 2);
}

static pid_t only_child_of(pid_t pid)
{
	return (pid_t)strtol(file_read(text_of("/proc/%d/task/%d/children", pid, pid)), NULL, 10);
}

TEST(a_container_is_seen_from_both_sides)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	REQUIRE_USER_NAMESPACES();
	struct command *job = start_job(AS_OWNER, IN_CONTAINER, JOB(OWNER_NAME));
	pid_t outer = only_child_of(job->pid);
	const char *target = text_of("--target=%d", outer);
	struct command *inside = run_command("nsenter", target, "--all", vmpin_path(), "pins",
					     "--json");
	struct command *outside = run_command(AS_OWNER, vmpin_path(), "pins", "--json");
	struct command *why = run_command(AS_OWNER, vmpin_path(), "why", "--json");
	json_t *findings = json_at(why->json, "findings");
	json_t *latest = json_array_get(findings, json_array_size(findings) - 1);

	EXPECT_EQ(1, number_at(find_pin(inside, truth_of(job, "page")), "pid"));
	EXPECT_EQ(outer, number_at(find_pin(outside, truth_of(job, "page")), "pid"));
	EXPECT_EQ(truth_of(job, "page"), number_at(latest, "address"));
	must_explain_in_full(why, (pid_t)number_at(latest, "pid"), outer);
}

static void must_be_harmless(const char *text)
{
	for (const char *c = text; *c; c++)
		if ((*c < ' ' || *c > '~') && *c != '\n')
			fail("a raw byte %#x in: %.80s", (unsigned char)*c, c);
	must(strstr(text, "../" ODD_NAME_ESCAPED) && !strstr(text, "a\n\\x1b"));
	must(!strstr(text, SECRET) && !strstr(text, "API_TOKEN"));
}

TEST(odd_names_stay_text_and_other_variables_stay_private)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	REQUIRE(!access("/sys/kernel/debug/vmpin", F_OK), "needs debugfs");
	struct command *job = start_job("env", "API_TOKEN=" SECRET, "SLURM_JOB_IDS=" SECRET,
					"X=SLURM_JOB_ID=" SECRET, "SLURM_PROCID=5",
					"SLURM_JOB_ID=../" ODD_NAME, "SLURMD_NODENAME=" ODD_NAME,
					JOB(ODD_NAME));
	struct command *why = vmpin("why", "--json", text_of("--job=../%s", ODD_NAME));

	must_be_harmless(all_answers("env LC_ALL=C", "--json text", job));
	must_be_harmless(debugfs_answers(job));
	EXPECT_STREQ(ODD_NAME_ESCAPED, text_at(why->json, "findings.0.comm"));
	EXPECT_EQ(5, number_at(why->json, "findings.0.rank"));
}

TEST_HARNESS_MAIN
