// SPDX-License-Identifier: GPL-2.0
/*
 * stall HOW [fixed]: a process that hangs, or only looks so. With "fixed" it follows vmpin's advice
 * and ends. A child does the work; the parent prints its pid and waits for it.
 */
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/must.h"

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER, log_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t work_done = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t met;
static sem_t posted, *tasks;
static bool fixed;

static void *idle(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static pthread_t start(void *(*work)(void *))
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, work, NULL));
	return thread;
}

static void *flush_cache(void *unused)
{
	pthread_mutex_lock(&cache_lock);
	pthread_rwlock_wrlock(&table_lock);
	pthread_barrier_wait(&met);
	if (!fixed)
		idle(NULL);
	usleep(100000);
	pthread_mutex_unlock(&cache_lock);
	return NULL;
}

static void look_up(void)
{
	pthread_mutex_lock(&cache_lock);
}

static void release_cache(void)
{
	pthread_mutex_unlock(&cache_lock);
}

static void renew_cache(void)
{
	pthread_mutex_init(&cache_lock, NULL);
}

static void hold_locks(void)
{
	start(flush_cache);
	pthread_barrier_wait(&met);
	if (fixed)
		pthread_atfork(look_up, release_cache, renew_cache);
}

/* glibc waits for this kind as if other processes could share it, and so does libstdc++ for its own. */
static void hold_robust_lock(void)
{
	pthread_mutexattr_t kind;

	must(!pthread_mutexattr_init(&kind) && !pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST));
	must(!pthread_mutex_init(&cache_lock, &kind));
	hold_locks();
}

static void read_table(void)
{
	pthread_rwlock_rdlock(&table_lock);
}

static void look_up_beside_helper(void)
{
	start(idle);
	look_up();
}

static void stay_inside(int number)
{
	pthread_barrier_wait(&met);
	idle(NULL);
}

/* It faults with the generator's lock held, and stays there. */
static void *seed_badly(void *unused)
{
	setstate(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	return NULL;
}

static void hold_libc_lock(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = stay_inside }, NULL);
	start(seed_badly);
	pthread_barrier_wait(&met);
}

static void draw_number(void)
{
	random();
}

static void do_nothing(void *unused)
{
}

static void *gomp(const char *function)
{
	void *address = dlsym(dlopen("libgomp.so.1", RTLD_NOW), function);

	must(address);
	return address;
}

static void brighten(void)
{
	void (*parallel)(void (*work)(void *), void *data, unsigned int threads,
			 unsigned int flags) = gomp("GOMP_parallel");

	parallel(do_nothing, NULL, 4, 0);
}

static void use_openmp(void)
{
	enum { OMP_PAUSE_HARD = 2 };
	int (*pause_all)(int kind) = gomp("omp_pause_resource_all");

	brighten();
	if (fixed)
		must(!pause_all(OMP_PAUSE_HARD));
}

static void *do_work(void *unused)
{
	pthread_mutex_lock(&log_lock);
	pthread_cond_signal(&work_done);
	pthread_mutex_unlock(&log_lock);
	return NULL;
}

static void start_new_pool(void)
{
	start(do_work);
}

static void start_pool(void)
{
	start(idle);
	pthread_mutex_lock(&log_lock);
	if (fixed)
		pthread_atfork(NULL, NULL, start_new_pool);
}

static void await_result(void)
{
	pthread_cond_wait(&work_done, &log_lock);
}

static void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	if (!fixed)
		pthread_barrier_wait(&met);
	pthread_mutex_lock(second);
	pthread_mutex_unlock(second);
	pthread_mutex_unlock(first);
}

static void *write_log(void *unused)
{
	take_both(fixed ? &cache_lock : &log_lock, fixed ? &log_lock : &cache_lock);
	return NULL;
}

static void start_helper(void)
{
	start(idle);
}

static void fill_cache(void)
{
	start(write_log);
	take_both(&cache_lock, &log_lock);
}

static void fill_cache_beside_helper(void)
{
	start_helper();
	fill_cache();
}

static void look_up_twice(void)
{
	look_up();
	look_up();
}

static void *leave_locked(void *unused)
{
	look_up();
	return NULL;
}

static void look_up_after_exit(void)
{
	pthread_join(start(leave_locked), NULL);
	look_up();
}

static void print_trace(int number)
{
	void *frames[32];
	int count = backtrace(frames, 32);

	if (fixed)
		backtrace_symbols_fd(frames, count, STDERR_FILENO);
	else
		free(backtrace_symbols(frames, count));
	_exit(0);
}

static void grow_table(void)
{
	static char other_stack[1 << 17];
	long *volatile old;
	void *frame;

	backtrace(&frame, 1);
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = print_trace, .sa_flags = SA_ONSTACK },
		  NULL);
	start_helper();
	old = malloc(8192);
	must(malloc(8192));
	free(old);
	old[1] = 0x40;
	must(malloc(16384));
}

static void wait_for_task(void)
{
	tasks = mmap(NULL, sizeof(*tasks), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(!sem_init(tasks, 1, 0));
	sem_wait(tasks);
}

static void join_own_thread(void)
{
	pthread_join(start(idle), NULL);
}

static void *hold_cache_for_long(void *unused)
{
	look_up();
	pthread_barrier_wait(&met);
	return idle(NULL);
}

static void wait_for_slow_thread(void)
{
	start(hold_cache_for_long);
	pthread_barrier_wait(&met);
	look_up();
}

static void *want_cache(void *unused)
{
	look_up();
	return NULL;
}

static void fork_with_cache_lock(void)
{
	start_helper();
	look_up();
}

static void keep_own_thread_waiting(void)
{
	start(want_cache);
	idle(NULL);
}

static void post(int number)
{
	sem_post(&posted);
}

static void wait_for_signal(void)
{
	signal(SIGTERM, post);
	while (sem_wait(&posted))
		;
}

static void *hold_cache_until_signal(void *unused)
{
	look_up();
	pthread_barrier_wait(&met);
	while (sem_wait(&posted))
		;
	release_cache();
	return NULL;
}

/* Both wait for ever, but for the handler. */
static void shut_down_on_signal(void)
{
	pthread_t worker = start(hold_cache_until_signal);

	signal(SIGTERM, post);
	pthread_barrier_wait(&met);
	look_up();
	pthread_join(worker, NULL);
}

static void join_with_lock(void)
{
	look_up();
	pthread_join(start(want_cache), NULL);
}

/* A new thread's stack is mapped right below the library that was loaded last. */
static void start_below_library(void)
{
	void *(*wait_in_library)(void *lock);

	wait_in_library = dlsym(dlopen(selftests_path("programs/libsolver.so"), RTLD_NOW), "solver_wait");
	look_up();
	must(wait_in_library && !pthread_create(&(pthread_t){ 0 }, NULL, wait_in_library, &cache_lock));
	idle(NULL);
}

static void spin(void)
{
	for (volatile int going = 1; going;)
		;
}

static void start_many(void)
{
	for (int i = 0; i < 200; i++)
		start(idle);
	idle(NULL);
}

static const struct way {
	const char *name;
	void (*before_fork)(void);
	void (*in_child)(void);
} ways[] = {
	{ "mutex", hold_locks, look_up },
	{ "mutex_beside_helper", hold_locks, look_up_beside_helper },
	{ "robust_mutex", hold_robust_lock, look_up },
	{ "rwlock", hold_locks, read_table },
	{ "libc_lock", hold_libc_lock, draw_number },
	{ "openmp", use_openmp, brighten },
	{ "own_pool", start_pool, await_result },
	{ "cycle", start_helper, fill_cache },
	{ "cycle_beside_helper", start_helper, fill_cache_beside_helper },
	{ "twice", start_helper, look_up_twice },
	{ "holder_exited", start_helper, look_up_after_exit },
	{ "handler", NULL, grow_table },
	{ "idle_worker", start_helper, wait_for_task },
	{ "join", start_helper, join_own_thread },
	{ "slow_holder", start_helper, wait_for_slow_thread },
	{ "forker_holds", fork_with_cache_lock, keep_own_thread_waiting },
	{ "signal", start_helper, wait_for_signal },
	{ "shutdown", NULL, shut_down_on_signal },
	{ "join_with_lock", NULL, join_with_lock },
	{ "library", NULL, start_below_library },
	{ "spin", NULL, spin },
	{ "many", NULL, start_many },
	{}
};

static pid_t start_worker(const struct way *way)
{
	pid_t child = fork();

	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	way->in_child();
	_exit(0);
}

int main(int argc, char **argv)
{
	const struct way *way = ways;
	int status;

	while (way->name && argc > 1 && strcmp(way->name, argv[1]) != 0)
		way++;
	must(argc > 1 && way->name);
	fixed = argc > 2;
	must(!pthread_barrier_init(&met, NULL, 2) && !sem_init(&posted, 0, 0));
	if (way->before_fork)
		way->before_fork();
	dprintf(STDOUT_FILENO, "truth pid=%d\n", start_worker(way));
	must(wait(&status) > 0);
	return status != 0;
}
