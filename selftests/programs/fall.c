// SPDX-License-Identifier: GPL-2.0
/* fall HOW [later]: crashes in that way, beside a thread that idles. With "later" it waits a while first. */
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static pthread_barrier_t started;
static volatile int zero;

static void *idle(void *unused)
{
	pthread_barrier_wait(&started);
	pause();
	return NULL;
}

static void follow_null(void)
{
	((volatile long *)(long)zero)[1] = 1;
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

static void raised_at_once(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = raise_again, .sa_flags = SA_NODEFER }, NULL);
	follow_null();
}

static void raised_on_return(void)
{
	signal(SIGSEGV, raise_again);
	follow_null();
}

static void free_twice(void)
{
	void *volatile block = malloc(32);
	void (*volatile release)(void *) = free;

	release(block);
	release(block);
}

static void allocate(void)
{
	free(malloc(1 << 20));
}

static void descend(void)
{
	volatile char cells[200];

	cells[0] = 1;
	if (cells[0])
		descend();
}

static void recurse(void)
{
	setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 20, 1 << 20 });
	descend();
}

static void huge(void)
{
	*(char *)mmap(NULL, 10UL << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
	follow_null();
}

static void divide(void)
{
	zero = getpid() / zero;
}

static void divide_floats(void)
{
	/* An emulator may not trap for SSE, which a double would use. */
	volatile long double ratio = 1;

	feenableexcept(FE_DIVBYZERO);
	ratio = ratio / zero;
#ifdef __x86_64__
	__asm__ volatile("fwait");
#endif
}

static void trap(void)
{
	__builtin_trap();
}

/* This is vpxord zmm0, zmm0, zmm0. */
static void use_avx512(void)
{
	__asm__ volatile(".long 0x487df162, 0x9090c0ef");
}

#define WAY(name) { #name, name }

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "null", follow_null }, WAY(raised_at_once), WAY(raised_on_return), WAY(free_twice), WAY(allocate),
		WAY(recurse), WAY(huge), WAY(divide), WAY(divide_floats), WAY(trap), WAY(use_avx512),
	};
	pthread_t thread;

	pthread_barrier_init(&started, NULL, 2);
	pthread_create(&thread, NULL, idle, NULL);
	pthread_barrier_wait(&started);
	sleep(argc > 2 ? 3 : 0);
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
		if (!strcmp(argv[1], ways[i].name))
			ways[i].run();
	return 0;
}
