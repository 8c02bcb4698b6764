// SPDX-License-Identifier: GPL-2.0
/* threads [VMPIN]: forks and kills of threaded processes; with VMPIN, stacks beside its peers. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/measure.h"
#include "lib/must.h"
#include "lib/query.h"

#define PROCESSES	64
#define THREADS		16
/* gdb starts anew for each process, and would take minutes for all. */
#define GDB_PROCESSES	8

static volatile uint64_t *longest_pause;

static void *idle(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

/* At a real-time priority, so that it is late only while something holds it. */
static void *keep_time(void *unused)
{
	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	for (uint64_t last = monotonic_ns(), now;; last = now) {
		usleep(200);
		now = monotonic_ns();
		*longest_pause = max64(*longest_pause, now - last - 200000);
	}
	return NULL;
}

static pid_t start_target(int threads, void *(*work)(void *))
{
	pthread_t thread;
	int ready[2];
	pid_t target;

	must(!pipe(ready));
	target = fork();
	if (!target) {
		while (--threads)
			must(!pthread_create(&thread, NULL, idle, NULL));
		close(ready[1]);
		work(NULL);
	}
	close(ready[1]);
	must(!read(ready[0], &thread, 1));
	close(ready[0]);
	usleep(100000);
	return target;
}

static uint64_t end_target(pid_t target)
{
	uint64_t began = monotonic_ns();

	must(!kill(target, SIGKILL) && waitpid(target, NULL, 0) == target);
	return monotonic_ns() - began;
}

static void fork_and_exit(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	must(waitpid(child, NULL, 0) == child);
}

static void *do_nothing(void *unused)
{
	return NULL;
}

static void create_and_join(void)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, do_nothing, NULL) && !pthread_join(thread, NULL));
}

static void measure_while_listening(void)
{
	struct query query;

	if (query_open(&query))
		must(!query_ask(&query, query_request(&query, VMPIN_CMD_LISTEN, 0)));
	measure("thread_listening", 500, create_and_join);
}

static uint64_t children_ns(void)
{
	struct rusage usage;

	must(!getrusage(RUSAGE_CHILDREN, &usage));
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NSEC_PER_SEC +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000ULL;
}

/* CPU time, as the clock jumps while the guest waits for the host's files. */
static uint64_t cost_of(const char *command, const pid_t *pids, int count)
{
	uint64_t before = children_ns();
	const char *list = "";

	for (int i = 0; i < count; i++)
		list = scratch("%s %d", list, pids[i]);
	must(!system(scratch("(%s) >/dev/null 2>&1", scratch(command, list))));
	return children_ns() - before;
}

static void compare(const char *name, const char *command, const pid_t *pids, int count)
{
	pid_t clock = start_target(THREADS, keep_time);

	/* The first run reads the program and its libraries from the host. */
	cost_of(command, &clock, 1);
	*longest_pause = 0;
	cost_of(command, &clock, 1);
	usleep(10000);
	figure(scratch("pause_%s", name), *longest_pause);
	end_target(clock);
	figure(scratch("stacks_%s", name), cost_of(command, pids, count) * PROCESSES / count);
}

int main(int argc, char **argv)
{
	uint64_t best = UINT64_MAX;
	pid_t pids[PROCESSES];
	pthread_t thread;

	if (argc > 1) {
		longest_pause = mmap(NULL, sizeof(*longest_pause), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
		for (int i = 0; i < PROCESSES; i++)
			pids[i] = start_target(THREADS, idle);
		compare("vmpin", scratch("%s stacks%%s", argv[1]), pids, PROCESSES);
		compare("eu_stack", "for pid in%s; do eu-stack -p $pid; done", pids, PROCESSES);
		compare("gdb", "for pid in%s; do gdb -batch -ex 'thread apply all bt' -p $pid; done", pids,
			GDB_PROCESSES);
		for (int i = 0; i < PROCESSES; i++)
			end_target(pids[i]);
		return 0;
	}
	for (int round = 0; round < 3; round++)
		best = min64(best, end_target(start_target(1000, idle)));
	figure("kill_threads", best);
	must(!pthread_create(&thread, NULL, idle, NULL));
	measure("fork_threaded", 100, fork_and_exit);
	measure_while_listening();
	return 0;
}
