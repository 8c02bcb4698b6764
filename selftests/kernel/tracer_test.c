// SPDX-License-Identifier: GPL-2.0
/* check --tracer against the kernel, over seeded families of processes. */
#include <sched.h>
#include <semaphore.h>
#include <sys/prctl.h>

#include "lib/identity.h"
#include "lib/reach.h"
#include "lib/reload.h"
#include "lib/test.h"

#define MEMBERS 14
#define NOBODY (-1)
#define ANYBODY (-2)
#define PICK(...) ({							\
	const long _choices[] = { __VA_ARGS__ };			\
	_choices[random() % ARRAY_SIZE(_choices)];			\
})

struct member {
	int parent, ptracer;		/* members, or NOBODY; the ptracer may be ANYBODY */
	bool inherits;			/* its parent's ids and namespace */
	bool unshares, dumpable;
	uid_t uid;
	gid_t gid;
	uint32_t permitted, effective;

	pid_t pid;
	sem_t go;
	int errors[MEMBERS];		/* of its attach to each of the others */
};

static struct family {
	struct member members[MEMBERS];
	sem_t done;
} *family;

static void live(int index) __attribute__((noreturn));

static void fork_members(int parent, bool inheriting)
{
	for (int i = 0; i < MEMBERS; i++)
		if (family->members[i].parent == parent &&
		    family->members[i].inherits == inheriting && !fork())
			live(i);
}

static void finish_step(struct member *self)
{
	must(!sem_post(&family->done));
	must(!TEMP_FAILURE_RETRY(sem_wait(&self->go)));
}

static void live(int index)
{
	struct member *self = &family->members[index];

	self->pid = getpid();
	fork_members(index, false);
	if (!self->inherits) {
		become(self->uid, self->gid, ~0U);
		must(!self->unshares || !unshare(CLONE_NEWUSER));
	}
	fork_members(index, true);
	keep_capabilities(self->permitted, self->effective);
	must(!prctl(PR_SET_DUMPABLE, self->dumpable));
	finish_step(self);

	if (self->ptracer != NOBODY)
		must(!prctl(PR_SET_PTRACER, self->ptracer == ANYBODY ? PR_SET_PTRACER_ANY :
			    family->members[self->ptracer].pid));
	for (;;) {
		finish_step(self);
		for (int i = 0; i < MEMBERS; i++)
			if (i != index)
				self->errors[i] = reach(WAY_PEEK, family->members[i].pid, family);
	}
}

static void take_step(struct member *member)
{
	must(!sem_post(&member->go) && !TEMP_FAILURE_RETRY(sem_wait(&family->done)));
}

/* Most members are alike, or the first check would refuse nearly every pair. */
static void draw(struct member *member, int index)
{
	member->parent = index && random() % 4 ? random() % index : NOBODY;
	/* One who inherits was never root, so its children have no choice. */
	member->inherits = member->parent != NOBODY &&
			   (random() % 3 == 0 || family->members[member->parent].inherits);
	member->ptracer = PICK(NOBODY, NOBODY, ANYBODY, random() % MEMBERS, random() % MEMBERS);
	member->unshares = random() % 5 == 0;
	member->dumpable = random() % 5;
	member->uid = PICK(USER_ID, USER_ID, USER_ID, USER_ID, USER_ID, OTHER_USER_ID, 0);
	member->gid = PICK(USER_ID, USER_ID, USER_ID, USER_ID, USER_ID, USER_ID, OTHER_USER_ID);
	member->permitted = PICK(0, 0, 0, CAPABILITY(IPC_LOCK), CAPABILITY(SYS_PTRACE), ~0U);
	member->effective = PICK(~0U, ~0U, 0);
	must(!sem_init(&member->go, 1, 0));
}

static void found_family(unsigned int seed)
{
	family = mmap(NULL, sizeof(*family), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	must(family != MAP_FAILED && !sem_init(&family->done, 1, 0));
	srandom(seed);
	for (int i = 0; i < MEMBERS; i++)
		draw(&family->members[i], i);
	fork_members(NOBODY, false);
	for (int i = 0; i < MEMBERS; i++)
		must(!TEMP_FAILURE_RETRY(sem_wait(&family->done)));
	for (int i = 0; i < MEMBERS; i++)
		take_step(&family->members[i]);
}

static struct command *check_all_from(int tracer)
{
	const char *argv[MEMBERS + 6] = {
		vmpin_path(), "check", "--json", "--tracer",
		text_of("%d", family->members[tracer].pid)
	};
	size_t count = 5;

	for (int i = 0; i < MEMBERS; i++)
		if (i != tracer)
			argv[count++] = text_of("%d", family->members[i].pid);
	return command_wait(command_start(argv));
}

/* The cause of the warning or error whose @path holds @pid, or "none". */
static const char *cause_for(const struct command *answer, const char *path, pid_t pid)
{
	json_t *finding;
	size_t i;

	must(answer->json);
	json_array_foreach(json_at(answer->json, "findings"), i, finding)
		if (strcmp(text_at(finding, "severity"), "info") && number_at(finding, path) == pid)
			return text_at(finding, "cause");
	return "none";
}

static void compare(struct __test_metadata *_metadata, unsigned int seed, int tracers, json_t *seen)
{
	set_sysctl("kernel.yama.ptrace_scope", text_of("%u", seed % 3));
	found_family(seed);
	for (int tracer = 0; tracer < tracers; tracer++) {
		struct member *member = &family->members[tracer];
		struct command *why, *check = check_all_from(tracer);

		take_step(member);
		why = why_pid(member->pid);
		for (int target = 0; target < MEMBERS; target++) {
			pid_t pid = family->members[target].pid;
			const char *foreseen = cause_for(check, "pid", pid);

			EXPECT_EQ(!member->errors[target], !strcmp(foreseen, "none"))
				TH_LOG("seed %u: pid %d to %d: %s", seed, member->pid, pid, foreseen);
			EXPECT_STREQ(foreseen, cause_for(why, "evidence.target.pid", pid));
			if (target != tracer)
				json_object_set_new(seen, foreseen, json_true());
		}
	}
	for (int i = 0; i < MEMBERS; i++)
		must(!kill(family->members[i].pid, SIGKILL));
}

static void compare_seeds(struct __test_metadata *_metadata, unsigned int first, unsigned int last,
			  int tracers)
{
	static const char *const outcomes[] = {
		"none", "ptrace.credentials", "ptrace.not-dumpable", "ptrace.user-namespace",
		"ptrace.yama"
	};
	json_t *seen = json_object();

	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	for (unsigned int seed = first; seed <= last; seed++)
		compare(_metadata, seed, tracers, seen);
	for (size_t i = 0; i < ARRAY_SIZE(outcomes); i++) {
		EXPECT_NE(NULL, json_object_get(seen, outcomes[i]))
			TH_LOG("no pair gave %s", outcomes[i]);
	}
}

TEST(agrees_with_the_kernel)
{
	compare_seeds(_metadata, 1, 4, 3);
}

TEST(agrees_over_whole_families)
{
	REQUIRE_SLOW();
	compare_seeds(_metadata, 5, 10, MEMBERS);
}

static void user(void)
{
	become_user(USER_ID);
}

static const char *summary_for(pid_t tracer, pid_t target)
{
	return text_at(find_finding(vmpin("check", "--json", "--tracer", text_of("%d", tracer),
					  text_of("%d", target)), "ptrace.yama", target), "summary");
}

static void ask_about_old_and_new(void)
{
	pid_t tracer = fork_sleeper(user), old = fork_sleeper(user);

	module_unload();
	must(!module_try_load());
	must(strstr(summary_for(tracer, old), "may refuse"));
	must(strstr(summary_for(tracer, fork_sleeper(user)), "would refuse"));
}

TEST(says_may_of_a_process_older_than_the_module)
{
	REQUIRE_RELOAD();
	set_sysctl("kernel.yama.ptrace_scope", "1");
	EXPECT_TRUE(run_and_reload(ask_about_old_and_new));
}

TEST_HARNESS_MAIN
