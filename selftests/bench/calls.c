// SPDX-License-Identifier: GPL-2.0
/* The calls that the module's probes sit on, and some that they should not touch. */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/measure.h"
#include "lib/must.h"
#include "lib/rdma.h"

static char *buffer;
static size_t length;
static pid_t peer;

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

static void map_touch_unmap(void)
{
	char *pages = map(length);

	for (size_t at = 0; at < length; at += getpagesize())
		pages[at] = 1;
	must(!munmap(pages, length));
}

static void register_and_deregister(void)
{
	must(!ibv_dereg_mr(rdma_register(buffer, MIB)));
}

static void measure_at(const char *name, size_t size, unsigned int calls, void (*work)(void))
{
	length = size;
	measure(name, calls, work);
}

int main(void)
{
	buffer = memset(map(MIB), 1, MIB);
	measure("syscall", 20000, unrelated_call);
	measure("fork", 100, fork_and_exit);
	measure_at("map_4k", 4096, 1000, map_touch_unmap);
	measure_at("map_64k", 65536, 200, map_touch_unmap);

	peer = fork();
	if (!peer)
		pause();
	measure_at("readv_8", 8, 4000, read_peer);
	measure_at("readv_4k", 4096, 2000, read_peer);
	measure_at("readv_64k", 65536, 200, read_peer);
	must(!kill(peer, SIGKILL) && waitpid(peer, NULL, 0) == peer);

	measure("register", 100, register_and_deregister);

	must(!madvise(buffer, MIB, MADV_DONTFORK));
	measure_at("map_4k_marked", 4096, 1000, map_touch_unmap);
	return 0;
}
