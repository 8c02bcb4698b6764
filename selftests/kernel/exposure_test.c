// SPDX-License-Identifier: GPL-2.0
/* A user learns nothing from the module that procfs would not have told them at the time. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>

#include "lib/identity.h"
#include "lib/provoke.h"
#include "lib/query.h"
#include "lib/test.h"

#ifndef SECCOMP_USER_NOTIF_FLAG_CONTINUE
#define SECCOMP_USER_NOTIF_FLAG_CONTINUE 1
#endif

#define YAMA_SCOPE "kernel.yama.ptrace_scope"
#define NEXT_PROGRAM "next-program"
#define LAST_STATUS 7
#define STAGING_TRIES 20
#define THREAD_STACK_BYTES (256 << 10)
/* Enough for a dump of several parts. */
#define MANY_THREADS 500

#define REQUIRE_USERS() do {	\
	REQUIRE_MODULE();	\
	REQUIRE_ROOT();		\
} while (0)

#define REQUIRE_YAMA(scope) do {						\
	REQUIRE_MODULE();							\
	REQUIRE_DISPOSABLE();							\
	REQUIRE(!access("/proc/sys/kernel/yama", F_OK), "needs Yama");		\
	set_sysctl(YAMA_SCOPE, scope);						\
} while (0)

#define REQUIRE_SET_UID() do {						\
	REQUIRE_DISPOSABLE();						\
	REQUIRE(honours_set_uid(), "needs set-uid programs in /tmp");	\
} while (0)

/* What the processes of a case tell each other. */
static volatile struct {
	pid_t stranger, target;
	uint32_t port;
	bool ready, may_close, closed;
} *shared;

static void share_memory(void)
{
	shared = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(shared != MAP_FAILED);
}

static void await_flag(const volatile bool *flag)
{
	while (!*flag)
		usleep(1000);
}

static void become_first_user(void)
{
	become_user(USER_ID);
}

static pid_t run_child(void (*act)(void), int status)
{
	pid_t child = fork();

	if (!child) {
		act();
		_exit(0);
	}
	must(wait_for(child) == status);
	return child;
}

/* The process is an orphan, so that Yama does not take the caller for its ancestor. */
static pid_t start_stranger(void (*prepare)(void), void (*then)(void))
{
	pid_t parent;

	share_memory();
	parent = fork();
	if (!parent) {
		pid_t child = fork();

		if (child) {
			shared->stranger = child;
			_exit(child < 0);
		}
		prepare();
		shared->ready = true;
		if (then)
			then();
		for (;;)
			pause();
	}
	must(!wait_for(parent));
	while (!shared->ready)
		must(!kill(shared->stranger, 0) && !usleep(1000));
	return shared->stranger;
}

static void start_thread(void *(*run)(void *), void *argument)
{
	pthread_attr_t small;
	pthread_t thread;

	must(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, THREAD_STACK_BYTES));
	must(!pthread_create(&thread, &small, run, argument));
}

static void *sleep_for_good(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

/* The caller's later children share its CPU, and cannot run while it can if it is real-time. */
static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	must(!sched_setaffinity(0, sizeof(cpus), &cpus));
}

static void become_real_time(void)
{
	must(!sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){ 1 }));
}

static struct query *new_query(void)
{
	struct query *query = malloc(sizeof(*query));

	must(query && query_open(query));
	return query;
}

static uint64_t stamp_now(void)
{
	return status_number(VMPIN_STATUS_STAMP);
}

/* The stamp leaves out the events of earlier processes that had the same pid. */
static struct query *events_of(pid_t pid, uint64_t stamp)
{
	struct query *query = new_query();
	struct nl_msg *request = query_request(query, VMPIN_CMD_GET_EVENTS, pid);

	must(!nla_put_u64(request, VMPIN_A_AFTER_STAMP, stamp) && !nla_put_flag(request, VMPIN_A_KILLS));
	must(!query_ask(query, request));
	return query;
}

static struct nl_msg *with_proof(const struct query *query, int command, pid_t pid, int proof)
{
	struct nl_msg *request = query_request(query, command, pid);

	must(proof >= 0 && !nla_put_u32(request, VMPIN_A_PROOF_FD, proof));
	return request;
}

static struct query *ask_about(pid_t pid, int command)
{
	struct query *query = new_query();

	must(!query_ask(query, with_proof(query, command, pid, open_proof(pid))));
	return query;
}

static unsigned int count_having(const struct query *query, int type, int attribute)
{
	unsigned int count = 0;
	struct nlattr *item;
	int left;

	query_for_each(item, query, type, left)
		count += !!nested(item, attribute);
	return count;
}

static bool honours_set_uid(void)
{
	struct statvfs folder;

	must(!statvfs(scratch_path(""), &folder));
	return !(folder.f_flag & ST_NOSUID) && !prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
}

static const char *next_program, *this_program;

/*
 * The next program is the other user's copy of the dynamic loader, which then loads this program.
 * Its exec opens no second file, and so does not sleep on a guest's shared file system.
 */
static void install_next_program(mode_t mode)
{
	Dl_info loader;

	this_program = realpath("/proc/self/exe", NULL);
	next_program = scratch_path(NEXT_PROGRAM);
	must(this_program && dladdr((void *)getauxval(AT_BASE), &loader));
	must(!run_command("cp", loader.dli_fname, next_program)->status);
	must(!chown(next_program, OTHER_USER_ID, USER_ID) && !chmod(next_program, mode));
}

/* Each call is the same failure, whichever program makes it. */
static void fail_to_mark(void)
{
	must(madvise((void *)(PAGE_BYTES + 1), PAGE_BYTES, MADV_DONTFORK));
}

SCENARIO(fail_and_exit)
{
	fail_to_mark();
	_exit(LAST_STATUS);
}

static void exec_next_program(void)
{
	execl(next_program, NEXT_PROGRAM, this_program, "--scenario", "fail_and_exit", "", NULL);
	fail("cannot run %s: %m", next_program);
}

static void stop_being_dumpable(void)
{
	must(!prctl(PR_SET_DUMPABLE, 0));
}

static void (*between_failures)(void);

static void fail_twice(void)
{
	become_user(USER_ID);
	fail_to_mark();
	if (between_failures)
		between_failures();
	fail_and_exit("");
}

/* The first failure of a process that fails twice and exits, as its user is told of it. */
static struct nlattr *first_failure(void (*between)(void))
{
	uint64_t stamp = stamp_now();
	pid_t child;

	between_failures = between;
	child = run_child(fail_twice, LAST_STATUS);
	become_user(USER_ID);
	return query_item(events_of(child, stamp), VMPIN_A_EVENT);
}

TEST(an_event_counts_the_repeats_and_the_ending_of_its_own_program)
{
	REQUIRE_USERS();
	struct nlattr *event = first_failure(NULL);

	EXPECT_EQ(2, nested_number(event, VMPIN_EVENT_COUNT));
	EXPECT_EQ(W_EXITCODE(LAST_STATUS, 0), nested_number(event, VMPIN_EVENT_ENDING));
}

static void *exec_and_exit(void *unused)
{
	execl("/bin/sh", "sh", "-c", text_of("exit %d", LAST_STATUS), NULL);
	return NULL;
}

static void exec_from_a_second_thread(void)
{
	start_thread(exec_and_exit, NULL);
	sleep_for_good(NULL);
}

/* An exec ends the other threads with a SIGKILL of the kernel's own. */
TEST(an_exec_by_another_thread_is_no_ending)
{
	REQUIRE_USERS();
	struct nlattr *event = first_failure(exec_from_a_second_thread);

	ASSERT_NE(NULL, event);
	EXPECT_EQ(NULL, nested(event, VMPIN_EVENT_ENDING));
}

FIXTURE(after) {};
FIXTURE_SETUP(after) {}
FIXTURE_TEARDOWN(after) {}

FIXTURE_VARIANT(after) { void (*change)(void); mode_t mode; };
FIXTURE_VARIANT_ADD(after, exec) { exec_next_program, 0750 };
FIXTURE_VARIANT_ADD(after, set_uid_exec) { exec_next_program, S_ISUID | 0750 };
FIXTURE_VARIANT_ADD(after, turning_undumpable) { stop_being_dumpable, 0 };

TEST_F(after, an_earlier_event_gains_nothing)
{
	struct nlattr *event;

	REQUIRE_USERS();
	if (variant->mode) {
		REQUIRE_SET_UID();
		install_next_program(variant->mode);
	}
	event = first_failure(variant->change);

	ASSERT_NE(NULL, event);
	EXPECT_EQ(1, nested_number(event, VMPIN_EVENT_COUNT));
	EXPECT_EQ(nested_number(event, VMPIN_EVENT_FIRST_TIME),
		  nested_number(event, VMPIN_EVENT_LAST_TIME));
	EXPECT_EQ(NULL, nested(event, VMPIN_EVENT_ENDING));
	EXPECT_EQ(NULL, nested(event, VMPIN_EVENT_ENDING_TIME));
}

/* Has the calling thread wait at the entry of a system call, until the descriptor lets it go on. */
static int gate_call(int number)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	must(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			    &(struct sock_fprog){ ARRAY_SIZE(code), code });
}

static void *exit_through_gate(void *gate)
{
	*(volatile int *)gate = gate_call(SYS_exit_group);
	_exit(0);
}

static void ignore(int number)
{
}

/*
 * One thread is let into exit_group(), but gets the CPU only once the other is too far into its exec
 * to be stopped. If the exec sleeps before that point, the exit wins, and the status is 0.
 */
static void exit_during_exec(void)
{
	struct seccomp_notif_resp reply = { .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
	struct seccomp_notif call = {};
	static volatile int gate;

	stay_on_this_cpu();
	become_real_time();
	become_user(USER_ID);
	signal(SIGTERM, ignore);
	raise(SIGTERM);
	start_thread(exit_through_gate, (void *)&gate);
	while (!gate)
		usleep(1000);
	must(!ioctl(gate, SECCOMP_IOCTL_NOTIF_RECV, &call));
	reply.id = call.id;
	must(!ioctl(gate, SECCOMP_IOCTL_NOTIF_SEND, &reply));
	exec_next_program();
}

/* A kernel that knows the flag looks for the call, and finds none. */
static bool can_gate_calls(void)
{
	struct seccomp_notif_resp reply = { .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
	pid_t child = fork();

	if (!child)
		_exit(ioctl(gate_call(SYS_getppid), SECCOMP_IOCTL_NOTIF_SEND, &reply) ? errno : 0);
	return wait_for(child) == ENOENT;
}

static bool names_next_program(const struct nlattr *name)
{
	return name && !strcmp(nla_get_string(name), NEXT_PROGRAM);
}

FIXTURE(racing) {};
FIXTURE_SETUP(racing) {}
FIXTURE_TEARDOWN(racing) {}

FIXTURE_VARIANT(racing) { mode_t mode; };
FIXTURE_VARIANT_ADD(racing, exec) { 0750 };
FIXTURE_VARIANT_ADD(racing, set_uid_exec) { S_ISUID | 0750 };

TEST_F(racing, a_kill_gets_no_thread_of_the_next_program)
{
	struct query *events;
	struct nlattr *item;
	bool is_next = false;
	int status = 0, left;
	uint64_t stamp = 0;
	pid_t child = 0;

	REQUIRE_MODULE();
	REQUIRE_SET_UID();
	REQUIRE(can_gate_calls(), "needs seccomp's user notification");
	install_next_program(variant->mode);
	for (int tries = 0; !status && tries < STAGING_TRIES; tries++) {
		stamp = stamp_now();
		child = fork();
		if (!child)
			exit_during_exec();
		status = wait_for(child);
	}
	ASSERT_EQ(LAST_STATUS, status);

	become_user(USER_ID);
	events = events_of(child, stamp);
	nla_for_each_attr(item, (struct nlattr *)events->attributes, (int)events->size, left) {
		if (nla_type(item) == VMPIN_A_EVENT) {
			is_next = names_next_program(nested(nested(item, VMPIN_EVENT_ACTOR),
							    VMPIN_ACTOR_COMM));
			EXPECT_FALSE(is_next && (variant->mode & S_ISUID));
			EXPECT_EQ(1, nested_number(item, VMPIN_EVENT_COUNT));
		} else if (nla_type(item) == VMPIN_A_THREAD) {
			EXPECT_EQ(is_next, names_next_program(nested(item, VMPIN_THREAD_COMM)));
		}
	}
}

/* In the target of a read, these pages are a mapping without access, a hole and a gap. */
enum { FORBIDDEN_PAGE, HIDDEN_PAGE, UNMAPPED_PAGE, BAD_PAGES };
static char *bad_pages;
static pid_t read_target;

static void unmap_bad_page(void)
{
	must(!munmap(bad_pages + UNMAPPED_PAGE * PAGE_BYTES, PAGE_BYTES));
}

static void start_read_target(void)
{
	become_user(USER_ID);
	bad_pages = map_pages(BAD_PAGES);
	must(!mprotect(bad_pages + FORBIDDEN_PAGE * PAGE_BYTES, PAGE_BYTES, PROT_NONE));
	must(!madvise(bad_pages + HIDDEN_PAGE * PAGE_BYTES, PAGE_BYTES, MADV_DONTFORK));
	read_target = fork_sleeper(unmap_bad_page);
}

static void read_with_a_bad_vector(void)
{
	char byte;

	must(read_process(read_target, bad_pages, &byte, 1) == -EPERM);
	for (size_t page = 0; page < BAD_PAGES; page++) {
		const struct iovec remote = { bad_pages + page * PAGE_BYTES, 1 };

		must(process_vm_readv(read_target, (void *)1, 1, &remote, 1, 0) < 0 && errno == EFAULT);
	}
}

TEST(a_bad_vector_tells_nothing_of_a_target_that_yama_guards)
{
	REQUIRE_YAMA("1");
	uint64_t stamp = stamp_now();

	start_read_target();
	struct query *events = events_of(run_child(read_with_a_bad_vector, 0), stamp);

	EXPECT_EQ(0, count_having(events, VMPIN_A_EVENT, VMPIN_EVENT_VMA));
	EXPECT_EQ(0, count_having(events, VMPIN_A_EVENT, VMPIN_EVENT_HOLE));
	EXPECT_EQ(0, count_having(events, VMPIN_A_EVENT, VMPIN_EVENT_GAP));
}

TEST(a_permitted_read_that_faults_tells_what_is_at_the_address)
{
	REQUIRE_YAMA("1");
	uint64_t stamp = stamp_now();
	struct query *events;
	char byte;

	start_read_target();
	for (size_t page = 0; page < BAD_PAGES; page++)
		must(read_process(read_target, bad_pages + page * PAGE_BYTES, &byte, 1) == -EFAULT);
	events = events_of(getpid(), stamp);

	EXPECT_EQ(BAD_PAGES, query_count(events, VMPIN_A_EVENT));
	EXPECT_EQ(1, count_having(events, VMPIN_A_EVENT, VMPIN_EVENT_VMA));
	EXPECT_EQ(1, count_having(events, VMPIN_A_EVENT, VMPIN_EVENT_HOLE));
	EXPECT_LE(1, count_having(events, VMPIN_A_EVENT, VMPIN_EVENT_GAP));
}

static void join_other_group(void)
{
	become(USER_ID, OTHER_USER_ID, 0);
}

static void crash_in_other_group(void)
{
	join_other_group();
	abort();
}

static void crash_as_user(void)
{
	become_user(USER_ID);
	abort();
}

TEST(events_of_the_same_user_in_another_group_are_withheld)
{
	REQUIRE_USERS();
	uint64_t stamp = stamp_now();
	pid_t live = fork_sleeper(join_other_group), own = run_child(crash_as_user, 128 + SIGABRT);
	pid_t other = run_child(crash_in_other_group, 128 + SIGABRT);

	become_user(USER_ID);
	ASSERT_EQ(-1, open_proof(live));
	EXPECT_EQ(1, query_count(events_of(own, stamp), VMPIN_A_EVENT));
	EXPECT_EQ(0, query_count(events_of(other, stamp), VMPIN_A_EVENT));
	EXPECT_EQ(1, query_count(events_of(other, stamp), VMPIN_A_WITHHELD));
}

static void open_pipe_as_user(void)
{
	int ends[2];

	become_user(USER_ID);
	must(!pipe(ends));
}

static void open_pipe_in_secret(void)
{
	open_pipe_as_user();
	stop_being_dumpable();
}

TEST(the_pipes_of_a_killed_process_are_for_whoever_could_list_its_descriptors)
{
	REQUIRE_USERS();
	uint64_t stamp = stamp_now();
	pid_t plain = fork_sleeper(open_pipe_as_user), secret = fork_sleeper(open_pipe_in_secret);

	must(!kill(plain, SIGTERM) && !kill(secret, SIGTERM) && wait_for(plain) && wait_for(secret));
	EXPECT_EQ(1, count_having(events_of(secret, stamp), VMPIN_A_EVENT, VMPIN_EVENT_PIPE_ENDS));
	become_user(USER_ID);
	EXPECT_EQ(1, count_having(events_of(plain, stamp), VMPIN_A_EVENT, VMPIN_EVENT_PIPE_ENDS));
	EXPECT_EQ(0, count_having(events_of(secret, stamp), VMPIN_A_EVENT, VMPIN_EVENT_PIPE_ENDS));
}

TEST(a_user_namespace_is_shown_no_events_from_outside)
{
	REQUIRE_USERS();
	uint64_t stamp = stamp_now();
	pid_t live = fork_sleeper(become_first_user);
	pid_t outside = run_child(crash_as_user, 128 + SIGABRT);

	become_user(USER_ID);
	REQUIRE(!unshare(CLONE_NEWUSER), "needs user namespaces");
	file_write("/proc/self/uid_map", text_of("0 %d 1", USER_ID));
	ASSERT_EQ(-1, open_proof(live));
	EXPECT_EQ(0, query_count(events_of(outside, stamp), VMPIN_A_EVENT));
	EXPECT_EQ(1, query_count(events_of(run_child(abort, 128 + SIGABRT), stamp), VMPIN_A_EVENT));
}

struct waiter {
	long call, arguments[3];
	volatile pid_t tid;
};

static void *make_call(void *context)
{
	struct waiter *waiter = context;

	waiter->tid = (pid_t)syscall(SYS_gettid);
	syscall(waiter->call, waiter->arguments[0], waiter->arguments[1], waiter->arguments[2], 0L);
	return NULL;
}

static void start_waiter(struct waiter waiter)
{
	start_thread(make_call, &waiter);
	while (!waiter.tid)
		usleep(1000);
	await_syscall(waiter.tid, waiter.call);
}

static void start_futex_waiter(void)
{
	start_waiter((struct waiter){ .call = SYS_futex, .arguments = {
		(long)map_pages(1), FUTEX_WAIT_PRIVATE, 0x01010101
	} });
}

/* Leaves one thread each waiting for a descriptor, for a child and on a futex. */
static void start_waiters(void)
{
	static struct iovec byte;
	int silent[2];

	become_user(USER_ID);
	byte = (struct iovec){ map_pages(1), 1 };
	must(!pipe(silent));
	start_waiter((struct waiter){ .call = SYS_wait4, .arguments = { fork_sleeper(NULL) } });
	start_waiter((struct waiter){ .call = SYS_readv, .arguments = { silent[0], (long)&byte, 1 } });
	start_futex_waiter();
}

static void start_waiters_for_any_tracer(void)
{
	start_waiters();
	must(!prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY));
}

static bool procfs_tells_the_call_of(pid_t pid)
{
	char byte;

	return read(open(text_of("/proc/%d/syscall", pid), O_RDONLY), &byte, 1) == 1;
}

FIXTURE(stranger) {};
FIXTURE_SETUP(stranger) {}
FIXTURE_TEARDOWN(stranger) {}

FIXTURE_VARIANT(stranger) { const char *scope; bool opens_memory, may_attach; };
FIXTURE_VARIANT_ADD(stranger, under_yama) { "1", false, false };
FIXTURE_VARIANT_ADD(stranger, without_yama) { "0", false, true };
FIXTURE_VARIANT_ADD(stranger, with_open_memory) { "1", true, true };

TEST_F(stranger, gets_calls_and_arguments_only_if_it_may_attach)
{
	REQUIRE_YAMA(variant->scope);
	pid_t target = start_stranger(variant->opens_memory ? start_waiters_for_any_tracer :
							      start_waiters, NULL);
	struct nl_msg *request;
	struct query *threads;

	become_user(USER_ID);
	ASSERT_EQ(variant->may_attach, procfs_tells_the_call_of(target));
	threads = new_query();
	request = with_proof(threads, VMPIN_CMD_GET_THREADS, target, open_proof(target));
	if (variant->opens_memory)
		must(!nla_put_u32(request, VMPIN_A_MEMORY_FD,
				  open(text_of("/proc/%d/mem", target), O_RDONLY)));
	ASSERT_EQ(0, query_ask(threads, request));

	EXPECT_EQ(4, query_count(threads, VMPIN_A_THREAD));
	EXPECT_EQ(variant->may_attach, !!count_having(threads, VMPIN_A_THREAD, VMPIN_THREAD_SYSCALL));
	EXPECT_EQ(variant->may_attach, count_having(threads, VMPIN_A_THREAD, VMPIN_THREAD_FD));
	EXPECT_EQ(variant->may_attach, count_having(threads, VMPIN_A_THREAD, VMPIN_THREAD_CHILD));
	EXPECT_EQ(variant->may_attach, count_having(threads, VMPIN_A_THREAD, VMPIN_THREAD_FUTEX));
}

TEST_F(stranger, sets_a_breakpoint_only_if_it_may_attach)
{
	REQUIRE_YAMA(variant->scope);
	pid_t target = start_stranger(variant->opens_memory ? start_waiters_for_any_tracer :
							      start_waiters, NULL);
	struct nl_msg *request;
	struct query *watch;

	become_user(USER_ID);
	watch = new_query();
	request = with_proof(watch, VMPIN_CMD_WATCH_RETURN, target, open_proof(target));
	must(!nla_put_u64(request, VMPIN_A_START, (uintptr_t)abort));
	EXPECT_EQ(variant->may_attach ? 0 : EPERM, query_ask(watch, request));
}

static void turn_undumpable(int number)
{
	stop_being_dumpable();
}

static void obey_signal(void)
{
	must(!sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = turn_undumpable }, NULL));
}

static void obey_signal_with_many_threads(void)
{
	obey_signal();
	for (int i = 1; i < MANY_THREADS; i++)
		start_thread(sleep_for_good, NULL);
}

static void make_undumpable(pid_t target)
{
	int proof;

	must(!kill(target, SIGUSR1));
	while ((proof = open_proof(target)) >= 0)
		must(!close(proof) && !usleep(1000));
}

TEST(an_old_proof_gets_no_thread_of_an_undumpable_process)
{
	REQUIRE_USERS();
	become_user(USER_ID);
	pid_t target = fork_sleeper(obey_signal);
	struct query *threads = new_query();
	int proof = open_proof(target);

	ASSERT_EQ(0, query_ask(threads, with_proof(threads, VMPIN_CMD_GET_THREADS, target, proof)));
	make_undumpable(target);
	EXPECT_EQ(EACCES, query_ask(threads, with_proof(threads, VMPIN_CMD_GET_THREADS, target, proof)));
	EXPECT_EQ(0, query_count(threads, VMPIN_A_THREAD));
}

TEST(a_dump_of_threads_stops_when_the_process_turns_undumpable)
{
	REQUIRE_USERS();
	become_user(USER_ID);
	pid_t target = fork_sleeper(obey_signal_with_many_threads);
	struct query *threads = new_query();
	unsigned int earlier;

	/* The kernel makes the first part at once, and each later one when the last has been read. */
	query_send(threads, with_proof(threads, VMPIN_CMD_GET_THREADS, target, open_proof(target)));
	make_undumpable(target);
	query_read_part(threads);
	earlier = query_count(threads, VMPIN_A_THREAD);
	ASSERT_FALSE(threads->ended);
	ASSERT_GT(MANY_THREADS, earlier);

	EXPECT_EQ(EACCES, query_read_rest(threads));
	EXPECT_EQ(earlier, query_count(threads, VMPIN_A_THREAD));
}

/* A stack is taken either by root, who then becomes the user, or by the user all along. */
FIXTURE(taken) {};
FIXTURE_SETUP(taken) {}
FIXTURE_TEARDOWN(taken) {}

FIXTURE_VARIANT(taken) { bool by_user; };
FIXTURE_VARIANT_ADD(taken, by_root) { false };
FIXTURE_VARIANT_ADD(taken, by_user) { true };

static bool starts_as_user;

static void be_user(void)
{
	if (getuid() != USER_ID)
		become_user(USER_ID);
}

static void fork_with_threads(void)
{
	if (starts_as_user)
		be_user();
	start_thread(sleep_for_good, NULL);
	shared->target = fork_sleeper(be_user);
}

static pid_t start_child_of_threads(bool as_user)
{
	starts_as_user = as_user;
	start_stranger(fork_with_threads, NULL);
	return shared->target;
}

static bool has_fork_stack(const struct query *reply)
{
	const struct nlattr *threads = query_item(reply, VMPIN_A_THREADS) ?:
				       nested(query_item(reply, VMPIN_A_EVENT), VMPIN_EVENT_THREADS);

	must(threads);
	return nested(threads, VMPIN_THREADS_FORK_SITE);
}

TEST_F(taken, the_fork_stack_of_a_live_child_is_for_whoever_saw_the_parent)
{
	REQUIRE_USERS();
	pid_t child = start_child_of_threads(variant->by_user);
	struct query *threads;

	EXPECT_TRUE(has_fork_stack(ask_about(child, VMPIN_CMD_GET_THREADS)));
	become_user(USER_ID);
	threads = ask_about(child, VMPIN_CMD_GET_THREADS);
	EXPECT_EQ(variant->by_user, has_fork_stack(threads));
	EXPECT_EQ(count_having(threads, VMPIN_A_THREAD, VMPIN_THREAD_SITE) + variant->by_user,
		  query_count(threads, VMPIN_A_SITE));
}

TEST_F(taken, the_fork_stack_of_a_killed_child_is_for_whoever_saw_the_parent)
{
	REQUIRE_USERS();
	uint64_t stamp = stamp_now();
	pid_t child = start_child_of_threads(variant->by_user);
	struct query *events;

	must(!kill(child, SIGTERM));
	while (!strstr(file_read(text_of("/proc/%d/status", child)), "State:\tZ"))
		usleep(1000);
	EXPECT_TRUE(has_fork_stack(events_of(child, stamp)));
	become_user(USER_ID);
	events = events_of(child, stamp);
	EXPECT_EQ(variant->by_user, has_fork_stack(events));
	EXPECT_EQ(count_having(events, VMPIN_A_THREAD, VMPIN_THREAD_SITE) + variant->by_user,
		  query_count(events, VMPIN_A_SITE));
}

static void mark_pin_and_fork(void)
{
	char *page = map_pages(1);

	if (starts_as_user)
		be_user();
	must(!madvise(page, PAGE_BYTES, MADV_DONTFORK) && pin_anyhow(page, PAGE_BYTES) >= 0);
	be_user();
	shared->target = fork_sleeper(NULL);
}

static bool has_stacks(pid_t pid, int command)
{
	return query_count(ask_about(pid, command), VMPIN_A_SITE);
}

TEST_F(taken, the_stacks_of_marks_and_pins_are_for_whoever_saw_the_process_then)
{
	REQUIRE_USERS();
	starts_as_user = variant->by_user;
	pid_t parent = start_stranger(mark_pin_and_fork, NULL), child = shared->target;

	EXPECT_TRUE(has_stacks(parent, VMPIN_CMD_GET_MARKS));
	EXPECT_TRUE(has_stacks(parent, VMPIN_CMD_GET_PINS));
	EXPECT_TRUE(has_stacks(parent, VMPIN_CMD_GET_HISTORY));
	EXPECT_TRUE(has_stacks(child, VMPIN_CMD_GET_HOLES));

	become_user(USER_ID);
	EXPECT_EQ(variant->by_user, has_stacks(parent, VMPIN_CMD_GET_MARKS));
	EXPECT_EQ(variant->by_user, has_stacks(parent, VMPIN_CMD_GET_PINS));
	EXPECT_EQ(variant->by_user, has_stacks(parent, VMPIN_CMD_GET_HISTORY));
	EXPECT_EQ(variant->by_user, has_stacks(child, VMPIN_CMD_GET_HOLES));
	EXPECT_EQ(1, query_count(ask_about(parent, VMPIN_CMD_GET_MARKS), VMPIN_A_MARK));
	EXPECT_EQ(1, query_count(ask_about(parent, VMPIN_CMD_GET_PINS), VMPIN_A_PIN));
}

static struct query *listener;

static bool gets_futex_bytes(struct query *query, pid_t target, int proof)
{
	must(!query_ask(query, with_proof(query, VMPIN_CMD_GET_THREADS, target, proof)));
	return count_having(query, VMPIN_A_THREAD, VMPIN_THREAD_FUTEX_BYTES);
}

static void wait_without_the_socket(void)
{
	query_close(listener);
	start_futex_waiter();
}

/* As "vmpin run" does, this starts a job under the tag of its socket. */
static void listen_to_a_job(void)
{
	struct nl_msg *request;

	become_user(USER_ID);
	listener = new_query();
	request = query_request(listener, VMPIN_CMD_LISTEN, 0);
	must(!nla_put_flag(request, VMPIN_A_NEW_TAG) && !query_ask(listener, request));
	shared->port = nl_socket_get_local_port(listener->socket);
	shared->target = fork_sleeper(wait_without_the_socket);
	must(gets_futex_bytes(listener, shared->target, open_proof(shared->target)));
}

static void close_when_told(void)
{
	await_flag(&shared->may_close);
	query_close(listener);
	shared->closed = true;
}

/* Sending to the listener's socket takes CAP_NET_ADMIN, which the module gives no meaning. */
static void start_listener_on_this_cpu(void)
{
	stay_on_this_cpu();
	start_stranger(listen_to_a_job, close_when_told);
	become_real_time();
	become(USER_ID, USER_ID, CAPABILITY(NET_ADMIN));
}

static bool send_to_listener(const struct query *sender, int flags)
{
	const struct nlmsghdr filler = { .nlmsg_len = sizeof(filler), .nlmsg_type = NLMSG_NOOP };
	const struct sockaddr_nl to = { .nl_family = AF_NETLINK, .nl_pid = shared->port };

	return sendto(nl_socket_get_fd(sender->socket), &filler, sizeof(filler), flags,
		      (const struct sockaddr *)&to, sizeof(to)) > 0;
}

/*
 * A close frees the port id, wakes the senders that wait for room in the socket, and only then tells
 * the module. A real-time sender on the same CPU runs between the last two steps.
 */
static struct query *take_port_during_close(void)
{
	struct query *sender = new_query(), *next = new_query();

	nl_close(next->socket);
	nl_socket_set_local_port(next->socket, shared->port);
	while (send_to_listener(sender, MSG_DONTWAIT))
		;
	must(errno == EAGAIN);
	shared->may_close = true;
	while (send_to_listener(sender, 0))
		;
	must(errno == ECONNREFUSED && !genl_connect(next->socket));
	return next;
}

TEST(a_tag_does_not_pass_to_the_next_socket_with_that_port_id)
{
	REQUIRE_YAMA("1");
	start_listener_on_this_cpu();
	int proof = open_proof(shared->target);

	ASSERT_FALSE(gets_futex_bytes(new_query(), shared->target, proof));
	EXPECT_FALSE(gets_futex_bytes(take_port_during_close(), shared->target, proof));
}

TEST(the_next_socket_with_that_port_id_can_listen)
{
	REQUIRE_YAMA("1");
	start_listener_on_this_cpu();
	struct query *next = take_port_during_close();

	EXPECT_EQ(0, query_ask(next, query_request(next, VMPIN_CMD_LISTEN, 0)));
	/* The rest of the old socket's close must leave the new listener alone. */
	await_flag(&shared->closed);
	EXPECT_EQ(EALREADY, query_ask(next, query_request(next, VMPIN_CMD_LISTEN, 0)));
}

TEST_HARNESS_MAIN
