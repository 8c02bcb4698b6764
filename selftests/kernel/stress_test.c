// SPDX-License-Identifier: GPL-2.0
/* Everything at once, for a bounded time. The kernel's own checkers judge it, and the unload. */
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "lib/provoke.h"
#include "lib/query.h"
#include "lib/reload.h"
#include "lib/test.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#define TARGETS 2
#define READERS 2
#define ARENA_BYTES (6 * MIB)
#define SLEEPERS_A_CALL 4
#define QUICK_SECONDS 3
#define LONG_SECONDS 100

/* Shared by all the workers. */
static struct tally {
	pid_t targets[TARGETS];
	_Atomic unsigned long changes, answers, provocations, kills;
	_Atomic bool over;
} *tally;

static unsigned int seconds;

static void count(_Atomic unsigned long *counter)
{
	++*counter;
}

static void change_memory(char *arena)
{
	static const int advice[] = {
		MADV_DONTFORK, MADV_DOFORK, MADV_DONTNEED, MADV_HUGEPAGE, MADV_PAGEOUT,
	};
	const int flags = MAP_FIXED | MAP_ANONYMOUS | (random() % 4 ? MAP_PRIVATE : MAP_SHARED);
	size_t offset = random() % (ARENA_BYTES / PAGE_BYTES / 2) * PAGE_BYTES;
	size_t length = (1 + random() % 32) * PAGE_BYTES;
	const unsigned long node = 1;
	char *start = arena + offset;

	/* Any of these may fail: the other thread works on the same range. */
	switch (random() % 8) {
	case 0:
		/* Replacing all of it frees page tables under the readers. */
		if (!(random() % 8)) {
			start = arena;
			length = ARENA_BYTES;
		}
		must(mmap(start, length, PROT_READ | PROT_WRITE, flags, -1, 0) == start);
		break;
	case 1:
		madvise(arena, ARENA_BYTES, MADV_COLLAPSE);
		break;
	case 2:
		syscall(SYS_mbind, start, length, MPOL_BIND, &node, 2, MPOL_MF_MOVE);
		break;
	case 3:
		munmap(map_pages(4), 2 * PAGE_BYTES);
		break;
	case 4:
		memset(arena + random() % (ARENA_BYTES - length), 1, length);
		break;
	default:
		madvise(start, length, advice[random() % ARRAY_SIZE(advice)]);
	}
	count(&tally->changes);
}

static void *keep_changing(void *arena)
{
	for (;;)
		change_memory(arena);
	return NULL;
}

static void change_pins(char *arena)
{
	static struct ibv_mr *regions[8];
	static int rings[8];
	char *start = arena + random() % (ARENA_BYTES - MIB);
	long slot = random() % 8;

	if (rings[slot] > 0)
		close(rings[slot]);
	rings[slot] = pin_anyhow(start, 1 + random() % (MIB / 8));
	if (regions[slot])
		must(!ibv_dereg_mr(regions[slot]));
	if (rdma_is_present())
		regions[slot] = rdma_try_register(start, 1 + random() % MIB, RDMA_WRITABLE);
}

static void be_target(void)
{
	char *arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_t thread;
	pid_t child;

	become_user(USER_ID);
	must(arena != MAP_FAILED && !pthread_create(&thread, NULL, keep_changing, arena));
	do {
		change_pins(arena);
		change_memory(arena);
		child = fork();
		if (!child)
			_exit(arena[random() % ARENA_BYTES]);
		if (child > 0)
			wait_for(child);
	} while (random() % 32);
	execle("/bin/sleep", "sleep", "1000", NULL, (const char *[]){ "SLURM_PROCID=1", NULL });
	fail("cannot run sleep: %m");
}

/* Ranges come in order, and none is empty, whatever the target does meanwhile. */
static void check_order(const struct query *query, int type)
{
	uint64_t last_end = 0;
	struct nlattr *item;
	int left;

	query_for_each(item, query, type, left) {
		uint64_t end = nested_number(item, VMPIN_VMA_END);

		must(nested_number(item, VMPIN_VMA_START) < end && end > last_end);
		last_end = end;
	}
}

static bool has_notification(const struct query *query)
{
	struct {
		struct nlmsghdr netlink;
		struct genlmsghdr generic;
	} first;
	ssize_t size;

	/* The socket reports each overflow before its messages. */
	do {
		size = recv(nl_socket_get_fd(query->socket), &first, sizeof(first),
			    MSG_PEEK | MSG_DONTWAIT);
	} while (size < 0 && errno == ENOBUFS);
	return size == sizeof(first) && first.netlink.nlmsg_type == query->family &&
	       first.generic.cmd == VMPIN_CMD_NOTIFY;
}

static void ask_netlink(pid_t pid)
{
	enum vmpin_cmd command = VMPIN_CMD_GET_STATUS + random() % (__VMPIN_CMD_COUNT - 1);
	bool has_pid = command != VMPIN_CMD_GET_STATUS && command != VMPIN_CMD_GET_ORPHANS && command != VMPIN_CMD_LISTEN;
	struct nl_msg *request;
	struct query query;
	int error;

	if (command == VMPIN_CMD_NOTIFY || !query_open(&query))
		return;
	request = query_request(&query, command, has_pid ? pid : 0);
	if (command == VMPIN_CMD_GET_PROCESS)
		must(!nla_put_flag(request, VMPIN_A_CENSUS));
	else if (command == VMPIN_CMD_GET_MAPS)
		must(!nla_put_flag(request, VMPIN_A_FILE_DETAILS));
	else if (command == VMPIN_CMD_GET_ACCESS)
		must(!nla_put_u32(request, VMPIN_A_TRACER_PID, tally->targets[0]));
	else if (command == VMPIN_CMD_GET_EVENTS)
		must(!nla_put_flag(request, VMPIN_A_KILLS));
	else if (command == VMPIN_CMD_LISTEN)
		must(!nla_put_flag(request, VMPIN_A_NOTIFY));
	else if (command == VMPIN_CMD_WATCH_RETURN)
		must(!nla_put_u64(request, VMPIN_A_START, random() % 2 ? (uintptr_t)mmap : (uintptr_t)munmap));
	query_send(&query, request);

	error = random() % 8 ? query_read_rest(&query) : ECANCELED;
	/* Notifications can fill the socket while the probes are being armed. */
	if (command == VMPIN_CMD_LISTEN && error == ENOBUFS && has_notification(&query))
		error = ECANCELED;
	errno = error;
	/* The last two are what netlink says of a module that is going. */
	must(!error || error == ECANCELED || error == ESRCH || error == EBUSY || error == ENOENT ||
	     error == EPROTONOSUPPORT);
	check_order(&query, VMPIN_A_VMA);
	check_order(&query, VMPIN_A_PINNED);
	if (!error)
		count(&tally->answers);
	query_close(&query);
}

/* The files come and go with the module, and the target may have died. */
static void read_debugfs(pid_t pid)
{
	static const char *const files[] = {
		DEBUGFS "status", DEBUGFS "processes", DEBUGFS "pins", DEBUGFS "events",
		DEBUGFS "maps", DEBUGFS "pinned",
	};
	int fd = open(DEBUGFS "pid", O_WRONLY);
	char text[BUFSIZ];

	dprintf(fd, "%d\n", pid);
	close(fd);
	fd = open(files[random() % ARRAY_SIZE(files)], O_RDONLY);
	while (read(fd, text, 1 + random() % sizeof(text)) > 0 && random() % 16)
		;
	close(fd);
}

static void be_reader(void)
{
	for (;;) {
		pid_t pid = tally->targets[random() % TARGETS];

		if (random() % 4)
			ask_netlink(pid);
		else
			read_debugfs(pid);
		/* Leaves moments in which nothing holds the module. */
		usleep(random() % 4000);
	}
}

static void be_provoker(void)
{
	while (!tally->over) {
		provoke(&provocations[random() % provocation_count]);
		count(&tally->provocations);
	}
}

static pid_t start_worker(void (*work)(void))
{
	unsigned int seed = random();
	pid_t child = fork();

	must(child >= 0);
	if (!child) {
		srandom(seed);
		work();
		_exit(0);
	}
	return child;
}

static void kill_worker(pid_t pid)
{
	must(!kill(pid, SIGKILL) && wait_for(pid) == 128 + SIGKILL);
	count(&tally->kills);
}

static void be_killer(void)
{
	pid_t readers[READERS], provoker = start_worker(be_provoker), *victim;

	for (int i = 0; i < TARGETS; i++)
		tally->targets[i] = start_worker(be_target);
	for (int i = 0; i < READERS; i++)
		readers[i] = start_worker(be_reader);
	while (!tally->over) {
		bool reader = random() % 2;

		usleep(random() % 600000);
		victim = reader ? &readers[random() % READERS] : &tally->targets[random() % TARGETS];
		kill_worker(*victim);
		*victim = start_worker(reader ? be_reader : be_target);
	}
	for (int i = 0; i < TARGETS; i++)
		kill_worker(tally->targets[i]);
	for (int i = 0; i < READERS; i++)
		kill_worker(readers[i]);
	must(!wait_for(provoker));
}

/* Repeats meanwhile() until the time is up and every kind of worker has done something. */
static void under_load(void (*meanwhile)(void))
{
	time_t end = time(NULL) + seconds;
	unsigned int rounds = 0;
	pid_t killer;

	use_two_cpus();
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(tally != MAP_FAILED);
	srandom(seconds);
	killer = start_worker(be_killer);
	do {
		meanwhile();
		rounds++;
		must(!waitpid(killer, NULL, WNOHANG));
	} while (time(NULL) < end || !tally->changes || !tally->answers || !tally->provocations);
	tally->over = true;
	must(!wait_for(killer));
	printf("# %u rounds, %lu changes, %lu answers, %lu provocations, %lu kills\n", rounds,
	       tally->changes, tally->answers, tally->provocations, tally->kills);
}

static void rest(void)
{
	sleep(1);
}

static void race_queries(void)
{
	under_load(rest);
	must(status_number(VMPIN_STATUS_EVENTS));
}

TEST(queries_race_with_their_targets)
{
	REQUIRE_RELOAD_EVEN_IF_BRIEF();
	seconds = QUICK_SECONDS;
	EXPECT_TRUE(run_and_reload(race_queries));
}

TEST(queries_race_for_long)
{
	REQUIRE_SLOW();
	REQUIRE_RELOAD();
	seconds = LONG_SECONDS;
	EXPECT_TRUE(run_and_reload(race_queries));
}

/* Whoever touches this page sleeps until the descriptor is closed. */
static char *trap;
static int trap_fd;

static void set_trap(void)
{
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = { .mode = UFFDIO_REGISTER_MODE_MISSING };

	trap = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	trap_fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
	range.range = (struct uffdio_range){ (uintptr_t)trap, PAGE_BYTES };
	must(trap != MAP_FAILED && trap_fd >= 0);
	must(!ioctl(trap_fd, UFFDIO_API, &api) && !ioctl(trap_fd, UFFDIO_REGISTER, &range));
}

static void *sleep_in_vm_read(void *unused)
{
	must(read_process(getpid(), &trap, trap, 1) == 1);
	return NULL;
}

static void *sleep_in_mem_read(void *unused)
{
	int fd = open("/proc/self/mem", O_RDONLY);

	must(pread(fd, trap, 1, (off_t)&trap) == 1 && !close(fd));
	return NULL;
}

static int touch_trap(void *unused)
{
	return *(volatile char *)trap & 0;
}

static void *sleep_in_clone(void *unused)
{
	char *stack = map_pages(4);

	must(!wait_for(clone(touch_trap, stack + 4 * PAGE_BYTES,
			     CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, NULL)));
	return NULL;
}

static void reload_over_sleepers(void)
{
	void *(*const calls[])(void *) = { sleep_in_vm_read, sleep_in_mem_read, sleep_in_clone };
	pthread_t threads[SLEEPERS_A_CALL * ARRAY_SIZE(calls)];
	int held = open(DEBUGFS "events", O_RDONLY);
	struct uffd_msg fault;

	set_trap();
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		must(!pthread_create(&threads[i], NULL, calls[i % ARRAY_SIZE(calls)], NULL));
		must(read(trap_fd, &fault, sizeof(fault)) == sizeof(fault));
	}
	must(held >= 0 && module_try_unload() == EWOULDBLOCK && !close(held));
	module_unload();

	/* They return either to no module at all, or to a new one that never saw them enter. */
	bool late = random() % 2;

	must(!late || !module_try_load());
	close(trap_fd);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		must(!pthread_join(threads[i], NULL));
	must(late || !module_try_load());
}

static void reload_under_load(void)
{
	under_load(reload_over_sleepers);
}

TEST(reloads_under_load)
{
	REQUIRE_RELOAD();
	seconds = QUICK_SECONDS;
	EXPECT_TRUE(run_and_reload(reload_under_load));
}

TEST(reloads_for_long)
{
	REQUIRE_SLOW();
	REQUIRE_RELOAD();
	seconds = LONG_SECONDS;
	EXPECT_TRUE(run_and_reload(reload_under_load));
}

static void expect_pin_recorded(void)
{
	struct query query;

	rdma_register(map_pages(1), PAGE_BYTES);
	must(query_open(&query));
	must(!query_ask(&query, query_request(&query, VMPIN_CMD_GET_PINS, getpid())));
	must(query_count(&query, VMPIN_A_PIN) == 1);
}

static void reload_providers(void)
{
	const char *netdev = strtok(file_read("/sys/class/infiniband/rxe0/parent"), "\n");
	const char *restore = text_of("modprobe -a rdma_rxe rdma_ucm && rdma link add rxe0 type rxe "
				      "netdev %s && chmod 666 /dev/infiniband/*", netdev);
	time_t end = time(NULL) + seconds;
	unsigned int rounds = 0;

	do {
		int removed = run_command("sh", "-c", "rdma link delete rxe0 && "
					  "modprobe -r rdma_ucm rdma_rxe ib_uverbs")->status;
		const char *without = file_read(DEBUGFS "status");

		must(!run_command("sh", "-c", restore)->status && !removed);
		must(strstr(without, "feature rdma no-provider"));
		must(!wait_for(start_worker(expect_pin_recorded)));
		rounds++;
	} while (time(NULL) < end);
	printf("# %u rounds\n", rounds);
}

TEST(probes_return_with_their_provider)
{
	REQUIRE_RELOAD();
	REQUIRE(!access("/sys/class/infiniband/rxe0", F_OK), "needs Soft-RoCE");
	seconds = node_runs_slow_cases() ? LONG_SECONDS / 3 : 0;
	EXPECT_TRUE(run_and_reload(reload_providers));
}

TEST_HARNESS_MAIN
