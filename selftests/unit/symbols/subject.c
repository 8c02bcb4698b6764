// SPDX-License-Identifier: GPL-2.0
/* Stops in the way that its argument names. Tests find lines by the comments that end them. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEPT	__attribute__((noinline))
#define INLINED	inline __attribute__((always_inline))

int first_counter = 1;
char big_table[1 << 20];
static const char greeting[] = "constant";
int *volatile nowhere;
void (*volatile callback)(void);
static volatile int after;

static INLINED void inner(void)
{
	*nowhere = 1; /* inner */
}

static INLINED void outer(void)
{
	after++;
	inner(); /* outer */
	after++;
}

static KEPT void crash(void)
{
	outer(); /* crash */
}

static KEPT void with_array(int size)
{
	volatile char room[size];

	room[0] = 1;
	crash(); /* with_array */
	after = room[0] == 1;
}

static KEPT void call_back(void)
{
	callback(); /* call_back */
	after++;
}

static KEPT void recurse(void)
{
	volatile char room[200];

	room[0] = 1;
	if (after >= 0)
		recurse();
	after = room[0] == 1;
}

static KEPT void damage_heap(void)
{
	size_t *volatile block = malloc(100);

	((volatile size_t *)block)[-1] = 1;
	nowhere = realloc(block, 1000); /* damage_heap */
}

static KEPT void ask_time(void)
{
	after = clock_getres(CLOCK_MONOTONIC, (struct timespec *)(nowhere + 1));
}

static void handler(int number)
{
	(void)number;
	abort(); /* handler */
}

static void handle_faults(int flags)
{
	static char room[1 << 16];
	const stack_t stack = { .ss_sp = room, .ss_size = sizeof(room) };
	const struct sigaction action = { .sa_handler = handler, .sa_flags = flags };

	sigaltstack(&stack, NULL);
	sigaction(SIGSEGV, &action, NULL);
}

static void *in_thread(void *unused)
{
	crash();
	return unused;
}

/* The addresses that a test asks about, on standard output. */
static void tell(const char *name, const void *address)
{
	printf("%s=%p\n", name, address);
	fflush(stdout);
}

static void load_plugin(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);

	tell("plugin_data", dlsym(plugin, "plugin_data"));
	callback = dlsym(plugin, "plugin_entry");
	tell("plugin_entry", callback);
}

int main(int argc, char **argv)
{
	const char *how = argv[1];
	pthread_t thread;

	tell("first_counter", &first_counter);
	tell("big_table", big_table);
	tell("greeting", greeting);
	if (strstr(how, "handled"))
		handle_faults((strstr(how, "aside") ? SA_ONSTACK : 0) |
			      (strstr(how, "info") ? SA_SIGINFO : 0));
	if (strstr(how, "wild"))
		callback = (void *)big_table;
	if (strstr(how, "plugin"))
		load_plugin(argv[2]);
	if (strstr(how, "call"))
		call_back();
	if (strstr(how, "overflow"))
		recurse();
	if (strstr(how, "heap"))
		damage_heap();
	if (strstr(how, "vdso"))
		ask_time();
	if (strstr(how, "thread") && !pthread_create(&thread, NULL, in_thread, NULL))
		pthread_join(thread, NULL);
	with_array(argc * 100); /* main */
	return after;
}
