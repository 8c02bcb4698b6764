// SPDX-License-Identifier: GPL-2.0
/* process_vm_readv on two CPUs at once, by wall time: only that shows what the CPUs share. */
#include <sched.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/measure.h"
#include "lib/must.h"

#define CALLS 20000

static void read_own_memory(int cpu)
{
	long from = 0, to;
	pid_t pid = getpid();
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	must(!sched_setaffinity(0, sizeof(cpus), &cpus));
	for (int i = 0; i < CALLS; i++)
		must(process_vm_readv(pid, &(struct iovec){ &to, sizeof(to) }, 1,
				      &(struct iovec){ &from, sizeof(from) }, 1, 0) == sizeof(to));
}

static void on_one_cpu(void)
{
	read_own_memory(0);
}

static void on_two_cpus(void)
{
	pid_t child = fork();

	read_own_memory(!child);
	if (!child)
		_exit(0);
	must(waitpid(child, NULL, 0) == child);
}

int main(void)
{
	measure("readv_one_cpu", 2, on_one_cpu);
	measure("readv_two_cpus", 2, on_two_cpus);
	return 0;
}
