// SPDX-License-Identifier: GPL-2.0
/* Single calls for which a user has chosen as much work for a probe as there can be. */
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "bench/measure.h"
#include "lib/crowd.h"
#include "lib/must.h"
#include "lib/process.h"
#include "lib/rdma.h"

#define FILES		30000
#define LIBRARIES	1000
#define DEPTH		1900
#define MOUNTS		3000
#define VARIABLES	20000

static char *area;

/* With this priority the module's worker does not run meanwhile, so only the probes are counted. */
static void measure_once(const char *name, void (*work)(void))
{
	uint64_t began;

	sleep(2);
	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	began = monotonic_ns();
	work();
	began = monotonic_ns() - began;
	must(!sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }));
	figure(name, began);
}

static void in_child(void (*work)(void))
{
	pid_t child = fork();

	if (!child) {
		work();
		_exit(0);
	}
	must(waitpid(child, NULL, 0) == child);
}

static void nothing(void)
{
}

static void fork_and_exit(void)
{
	in_child(nothing);
}

static void hide_all(void)
{
	must(!madvise(area, FILES * PAGE_BYTES, MADV_DONTFORK));
}

static void with_many_files(void)
{
	area = crowd_map_files(FILES, PROT_READ);
	measure_once("worst_madvise", hide_all);
	must(!madvise(area, FILES * PAGE_BYTES, MADV_DOFORK));
	for (size_t i = 0; i < FILES; i++)
		must(!madvise(area + i * PAGE_BYTES, PAGE_BYTES, MADV_DONTFORK));
	measure_once("worst_fork", fork_and_exit);
}

/* The stack points into every library. */
static void crash(void)
{
	char *volatile words[LIBRARIES];

	for (size_t i = 0; i < LIBRARIES; i++)
		words[i] = area + i * PAGE_BYTES + 1;
	*words[0] = 1;
}

static void fork_and_crash(void)
{
	in_child(crash);
}

static void with_many_libraries(void)
{
	area = crowd_map_files(LIBRARIES, PROT_READ | PROT_EXEC);
	measure_once("worst_crash", fork_and_crash);
}

/* A file's name has nothing of the mounts that its own mount is stacked on. */
static void with_stacked_mounts(void)
{
	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	crowd_enter_deep_folder(1);
	for (int i = 0; i < MOUNTS; i++)
		must(!mount("/dev/shm/d", "/dev/shm/d", NULL, MS_BIND, NULL));
	crowd_enter_deep_folder(1);
	area = crowd_map_files(FILES, PROT_READ);
	measure_once("worst_mounts", hide_all);
}

static void run_program(void)
{
	static char *variables[VARIABLES + 1];

	for (size_t i = 0; i < VARIABLES; i++)
		variables[i] = "SLURM_JOB_X=";
	execle("/dev/shm/true", "true", NULL, variables);
}

static void fork_and_run(void)
{
	in_child(run_program);
}

static void register_all(void)
{
	rdma_register(area, GIB);
}

static void with_much_memory(void)
{
	area = map_pages(GIB / PAGE_BYTES);
	must(!ibv_dereg_mr(rdma_register(area, PAGE_BYTES)));
	measure_once("worst_register", register_all);
}

int main(void)
{
	set_limit(RLIMIT_CORE, 0);
	crowd_enter_deep_folder(DEPTH);
	in_child(with_many_files);
	in_child(with_many_libraries);
	in_child(with_stacked_mounts);
	measure_once("worst_exec", fork_and_run);
	in_child(with_much_memory);
	return 0;
}
