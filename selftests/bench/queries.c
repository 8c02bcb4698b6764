// SPDX-License-Identifier: GPL-2.0
/* queries VMPIN: what it costs to ask the module, beside what it replaces. */
#include <fcntl.h>
#include <liburing.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/measure.h"
#include "lib/arena.h"
#include "lib/must.h"
#include "source/module.h"

#define MANY_VMAS	50000
#define PINS_A_RING	10000

/* struct procmap_query of Linux 6.11, as words: older headers lack it. */
enum { QUERY_SIZE, QUERY_FLAGS, QUERY_ADDRESS, QUERY_START, QUERY_END, QUERY_WORDS = 13 };
#define QUERY_IOCTL		_IOWR('f', 17, uint64_t[QUERY_WORDS])
#define QUERY_COVERING_OR_NEXT	0x10

static struct netlink module;
static const char *program, *command;
static pid_t target;
static size_t nr_pins, pin_size;
static volatile uint64_t *longest_stall;

static char *map(size_t size, int flags)
{
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);

	must(pages != MAP_FAILED);
	return pages;
}

static char *resident(size_t size)
{
	char *pages = map(size, MAP_PRIVATE);

	must(!madvise(pages, size, MADV_NOHUGEPAGE));
	for (size_t at = 0; at < size; at += getpagesize())
		pages[at] = 1;
	return pages;
}

static void make_many_vmas(void)
{
	size_t page = getpagesize();
	char *pages = map(MANY_VMAS * page, MAP_PRIVATE);

	for (size_t i = 0; i < MANY_VMAS; i += 2)
		must(!mprotect(pages + i * page, page, PROT_READ));
}

static void make_one_gib(void)
{
	resident(GIB);
}

static void make_two_gib(void)
{
	resident(2 * GIB);
}

/* Every other page is released and taken again, so that the frames are not consecutive. */
static void make_pins(void)
{
	size_t count = min64(nr_pins, PINS_A_RING), page = getpagesize();
	struct iovec *ranges = xzalloc(count * sizeof(*ranges));
	char *pages = resident(count * pin_size);

	for (size_t at = 0; pin_size > page && at < count * pin_size; at += 2 * page)
		must(!madvise(pages + at, page, MADV_DONTNEED));
	for (size_t i = 0; i < count; i++)
		ranges[i] = (struct iovec){ pages + i * pin_size, pin_size };
	for (size_t made = 0; made < nr_pins; made += count) {
		struct io_uring ring;

		must(!io_uring_queue_init(1, &ring, 0));
		must(!io_uring_register_buffers(&ring, ranges, count));
	}
	free(ranges);
}

static void idle(void)
{
	pause();
}

/* At a real-time priority, so that it waits for the lock and for nothing else. */
static void keep_mapping(void)
{
	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	for (;;) {
		uint64_t began = monotonic_ns();

		munmap(map(getpagesize(), MAP_PRIVATE), getpagesize());
		*longest_stall = max64(*longest_stall, monotonic_ns() - began);
		usleep(500);
	}
}

static void start_target(void (*prepare)(void), void (*then)(void))
{
	int ready[2];
	char byte;

	must(!pipe(ready));
	target = fork();
	if (!target) {
		prepare();
		must(write(ready[1], "", 1) == 1);
		then();
	}
	close(ready[1]);
	must(read(ready[0], &byte, 1) == 1);
	close(ready[0]);
}

static void end_target(void)
{
	must(!kill(target, SIGKILL) && waitpid(target, NULL, 0) == target);
}

static void read_smaps(void)
{
	static char text[128 << 10];
	int fd = open(scratch("/proc/%d/smaps", target), O_RDONLY);

	must(fd >= 0);
	while (read(fd, text, sizeof(text)) > 0)
		;
	close(fd);
}

static size_t query_each_vma(void)
{
	int fd = open(scratch("/proc/%d/maps", target), O_RDONLY);
	uint64_t query[QUERY_WORDS] = { sizeof(query), QUERY_COVERING_OR_NEXT };
	size_t count = 0;

	for (; !ioctl(fd, QUERY_IOCTL, query); count++)
		query[QUERY_ADDRESS] = query[QUERY_END];
	close(fd);
	return count;
}

static void query_all(void)
{
	query_each_vma();
}

/* Like the text of smaps, the replies are received and not decoded. */
static void dump(enum vmpin_cmd which)
{
	struct nl_msg *request = netlink_request(&module, which, true);

	nla_put_u32(request, VMPIN_A_PID, target);
	must(!netlink_call(&module, request, &(struct decoder){}));
}

static void dump_maps(void)
{
	dump(VMPIN_CMD_GET_MAPS);
}

static void dump_pinned(void)
{
	dump(VMPIN_CMD_GET_PINNED);
}

static void run_command(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		const char *name = *command == '-' ? "pmap" : program;

		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		execlp(name, name, command, scratch("%d", target), NULL);
		_exit(127);
	}
	must(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) < 2);
}

static uint64_t children_ns(void)
{
	struct rusage usage;

	must(!getrusage(RUSAGE_CHILDREN, &usage));
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NSEC_PER_SEC +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000ULL;
}

/*
 * A command of vmpin, or an option of pmap. The clock jumps while the guest waits for the host's
 * files, so this takes CPU time, and that of vmpin's orphaned symbol readers too.
 */
static void measure_command(const char *name, const char *word)
{
	uint64_t before = children_ns();

	command = word;
	run_command();
	usleep(100000);
	while (waitpid(-1, NULL, WNOHANG) > 0)
		;
	figure(name, children_ns() - before);
}

static void measure_stall(const char *name, void (*work)(void))
{
	*longest_stall = 0;
	work();
	usleep(10000);
	figure(name, *longest_stall);
}

static uint64_t state_bytes(void)
{
	struct module_status status;

	usleep(100000);
	must(!module_read_status(&module, &status));
	return status.state_bytes;
}

static void measure_pins(const char *name, size_t count, size_t size)
{
	uint64_t before = state_bytes();

	nr_pins = count;
	pin_size = size;
	start_target(make_pins, idle);
	figure(scratch("%s_bytes", name), state_bytes() - before);
	measure_command(name, "pins");
	end_target();
	sleep(1);
}

static void make_one_pin(void)
{
	nr_pins = 1;
	pin_size = getpagesize();
	make_pins();
}

static void measure_shell(const char *name, const char *line)
{
	uint64_t before;

	/* The first run reads the program and its libraries from the host. */
	must(!system(line));
	before = children_ns();
	must(!system(line));
	figure(name, children_ns() - before);
}

static void measure_totals(void)
{
	pid_t targets[1000];

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		start_target(make_one_pin, idle);
		targets[i] = target;
	}
	measure_shell("by_user", scratch("%s pins --by user >/dev/null", program));
	measure_shell("ps_aux", "ps aux >/dev/null");
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		target = targets[i];
		end_target();
	}
}

int main(int argc, char **argv)
{
	must(argc == 2 && !netlink_open(&module) && !prctl(PR_SET_CHILD_SUBREAPER, 1));
	program = argv[1];
	longest_stall = (uint64_t *)map(sizeof(uint64_t), MAP_SHARED);

	start_target(make_many_vmas, idle);
	/* The first run reads the program and its libraries from the host. */
	measure_command("cold_check", "check");
	measure("many_smaps", 1, read_smaps);
	measure("many_dump", 1, dump_maps);
	if (query_each_vma())
		measure("many_query", 1, query_all);
	measure_command("many_pmap", "-XX");
	measure_command("many_maps", "maps");
	measure_command("many_check", "check");
	end_target();

	start_target(make_one_gib, idle);
	measure("gib_smaps", 1, read_smaps);
	measure("gib_dump", 1, dump_maps);
	measure("gib_scan", 1, dump_pinned);
	end_target();

	start_target(make_two_gib, keep_mapping);
	measure_stall("stall_smaps", read_smaps);
	measure_stall("stall_scan", dump_pinned);
	end_target();

	measure_pins("pins_10k", 10000, getpagesize());
	measure_pins("pins_100k", 100000, getpagesize());
	measure_pins("pin_256m", 1, 256 * MIB);
	measure_totals();
	arena_release();
	return 0;
}
