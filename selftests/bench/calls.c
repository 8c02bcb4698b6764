// SPDX-License-Identifier: GPL-2.0
/* The calls that the module's probes sit on, and some that they should not touch. */
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/measure.h"
#include "lib/fixture.h"
#include "lib/must.h"
#include "lib/query.h"
#include "lib/rdma.h"
#include "lib/reach.h"

#define PAGE	4096UL
#define MARKS	10000

static char *buffer, *code;
static size_t length;
static pid_t peer;
static int disk;

static void read_peer(void)
{
	struct iovec range = { buffer, length };

	must(process_vm_readv(peer, &range, 1, &range, 1, 0) == (ssize_t)length);
}

static void fork_and_exit(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	must(waitpid(child, NULL, 0) == child);
}

static void unrelated_call(void)
{
	syscall(SYS_getppid);
}

static char *map(size_t size)
{
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(pages != MAP_FAILED);
	return pages;
}

/* The kernel's cost of a pin depends on how many frames are neighbours. Here hardly any are. */
static char *map_scattered(size_t size)
{
	char *pages = map(size);

	must(!madvise(pages, size, MADV_NOHUGEPAGE));
	for (size_t i = 0; i < size / PAGE; i++)
		pages[i * 101 % (size / PAGE) * PAGE] = 1;
	return pages;
}

static void map_touch_unmap(void)
{
	char *pages = map(length);

	for (size_t at = 0; at < length; at += getpagesize())
		pages[at] = 1;
	must(!munmap(pages, length));
}

static void create_and_destroy_pair(void)
{
	static struct ibv_cq *queue;

	queue = queue ?: ibv_create_cq(rdma_domain()->context, 256, NULL, NULL, 0);
	must(!ibv_destroy_qp(ibv_create_qp(rdma_domain(), &(struct ibv_qp_init_attr){
		.send_cq = queue, .recv_cq = queue, .cap = { 16, 16, 1, 1, 0 }, .qp_type = IBV_QPT_RC })));
}

static void register_and_deregister(void)
{
	must(!ibv_dereg_mr(rdma_register(buffer, length)));
}

static void measure_at(const char *name, size_t size, unsigned int calls, void (*work)(void))
{
	length = size;
	measure(name, calls, work);
}

static void map_and_unmap(void)
{
	must(!munmap(map(PAGE), PAGE));
}

static void drop_page(void)
{
	madvise(buffer, PAGE, MADV_DONTNEED);
}

static void mark_and_unmark(void)
{
	must(!madvise(buffer, PAGE, MADV_DONTFORK) && !madvise(buffer, PAGE, MADV_DOFORK));
}

static void protect_page(void)
{
	must(!mprotect(buffer, PAGE, PROT_READ) && !mprotect(buffer, PAGE, PROT_READ | PROT_WRITE));
}

static void move_break(void)
{
	must(!brk((char *)sbrk(0) + PAGE) && !brk((char *)sbrk(0) - PAGE));
}

static void resize(void)
{
	must(mremap(buffer, MIB, MIB - PAGE, 0) == buffer && mremap(buffer, MIB - PAGE, MIB, 0) == buffer);
}

static void ask_prctl(void)
{
	prctl(PR_GET_DUMPABLE);
}

static void peek(void)
{
	ptrace(PTRACE_PEEKDATA, peer, buffer, 0);
}

static void open_file(void)
{
	close(open("/dev/null", O_RDONLY));
}

static void open_nothing(void)
{
	must(open("/dev/nothing", O_RDONLY) < 0);
}

static void run_program(void)
{
	pid_t child = fork();

	if (!child)
		_exit(execl("/dev/shm/true", "true", NULL));
	must(waitpid(child, NULL, 0) == child);
}

/* As a compiler at run time does. */
static void register_after_new_code(void)
{
	must(!mprotect(code, PAGE, PROT_READ | PROT_EXEC));
	code += PAGE;
	register_and_deregister();
	sched_yield();
}

static void pin_and_unpin(void)
{
	must(!fixture_pin(buffer, MIB, true) && !fixture_unpin(buffer));
}

static void read_directly(void)
{
	must(pread(disk, buffer, length, 0) == (ssize_t)length);
}

/* The disk keeps no data, so that copying does not hide the cost. A driver holds a pin meanwhile. */
static void measure_direct_io(void)
{
	char *held = memset(map(MIB), 1, MIB);

	disk = open("/dev/nullb0", O_RDONLY | O_DIRECT);
	must(disk >= 0 && !fixture_pin(held, MIB, true));
	sleep(1);
	measure_at("direct_4k", PAGE, 1000, read_directly);
	measure_at("direct_1m", MIB, 100, read_directly);
	measure_at("register_beside_driver", MIB, 100, register_and_deregister);
	measure("driver_pin", 100, pin_and_unpin);
}

static void measure_bytes_of_a_drivers_pin(void)
{
	char *pages = map_scattered(64 * MIB);
	struct query query;
	uint64_t before;

	if (!query_open(&query))
		return;
	before = status_number(VMPIN_STATUS_STATE_BYTES);
	must(!fixture_pin(pages, 64 * MIB, true));
	figure("driver_64m_bytes", status_number(VMPIN_STATUS_STATE_BYTES) - before);
}

static void measure_other_processes(void)
{
	peer = fork();
	if (!peer)
		pause();
	measure_at("readv_8", 8, 4000, read_peer);
	measure_at("readv_4k", 4096, 2000, read_peer);
	measure_at("readv_64k", 65536, 200, read_peer);
	must(!seize_and_stop(peer));
	measure("ptrace", 2000, peek);
	must(!kill(peer, SIGKILL) && waitpid(peer, NULL, 0) == peer);
}

static void measure_with_many_marks(void)
{
	char *pages = map(2 * PAGE * MARKS);

	for (size_t i = 0; i < MARKS; i++)
		must(!madvise(pages + 2 * i * PAGE, PAGE, MADV_DONTFORK));
	measure("fork_marked", 3, fork_and_exit);
	code = map(200 * PAGE);
	measure_at("register_new_code", PAGE, 60, register_after_new_code);
}

/* The probes that are on only for a listener do not ask whose the listener is. */
static void measure_while_listening(void)
{
	struct query query;

	if (query_open(&query))
		must(!query_ask(&query, query_request(&query, VMPIN_CMD_LISTEN, 0)));
	measure("syscall_listening", 20000, unrelated_call);
	measure("open_listening", 2000, open_file);
	measure("open_failed_listening", 2000, open_nothing);
	filter_call(SYS_acct, SECCOMP_RET_ERRNO | EPERM);
	measure("filtered_listening", 20000, unrelated_call);
}

int main(void)
{
	buffer = map_scattered(MIB);
	measure("syscall", 20000, unrelated_call);
	measure("fork", 100, fork_and_exit);
	measure("mmap", 1000, map_and_unmap);
	measure_at("map_4k", 4096, 1000, map_touch_unmap);
	measure_at("map_64k", 65536, 200, map_touch_unmap);
	measure("mprotect", 1000, protect_page);
	measure("brk", 1000, move_break);
	measure("prctl", 5000, ask_prctl);
	measure_other_processes();
	measure_at("register", MIB, 100, register_and_deregister);
	measure("queue_pair", 100, create_and_destroy_pair);
	measure("exec", 40, run_program);
	measure("mremap", 1000, resize);
	measure_direct_io();
	measure("dontneed", 5000, drop_page);
	measure("dontfork", 500, mark_and_unmark);

	must(!madvise(buffer, MIB, MADV_DONTFORK));
	measure_at("map_4k_marked", 4096, 1000, map_touch_unmap);
	measure_with_many_marks();
	measure_while_listening();
	measure_bytes_of_a_drivers_pin();
	return 0;
}
