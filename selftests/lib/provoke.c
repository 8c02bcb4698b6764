// SPDX-License-Identifier: GPL-2.0
#include "lib/provoke.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>

#include "lib/file.h"
#include "lib/must.h"
#include "lib/owner.h"
#include "lib/process.h"
#include "lib/rdma.h"

const char *anyhow_owner(void)
{
	return any_owner()->name;
}

/* A context of its own, so that closing one descriptor ends the registration. */
static int pin_by_rdma(void *address, size_t length)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = devices && *devices ? ibv_open_device(*devices) : NULL;
	struct ibv_pd *domain = context ? ibv_alloc_pd(context) : NULL;
	int error;

	must(domain);
	ibv_free_device_list(devices);
	close(context->async_fd);
	if ((ibv_reg_mr)(domain, address, length, RDMA_WRITABLE))
		return context->cmd_fd;
	error = errno;
	close(context->cmd_fd);
	errno = error;
	return -1;
}

static int pin_by_ring(void *address, size_t length)
{
	const struct iovec buffer = { address, length };
	struct io_uring_params parameters = {};
	int ring = (int)syscall(SYS_io_uring_setup, 1, &parameters), error;

	must(ring >= 0);
	if (!syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &buffer, 1))
		return ring;
	error = errno;
	close(ring);
	errno = error;
	return -1;
}

int pin_anyhow(void *address, size_t length)
{
	return !strcmp(anyhow_owner(), "rdma") ? pin_by_rdma(address, length) :
						 pin_by_ring(address, length);
}

long read_process(pid_t pid, const void *address, void *to, size_t length)
{
	const struct iovec local = { to, length }, remote = { (void *)address, length };
	long count = process_vm_readv(pid, &local, 1, &remote, 1, 0);

	return count < 0 ? -errno : count;
}

static char *hidden_page(void)
{
	char *page = map_pages(1);

	must(!madvise(page, PAGE_BYTES, MADV_DONTFORK));
	return page;
}

static void touch_hole(void)
{
	volatile char *page = hidden_page();
	pid_t child;

	must(pin_anyhow((void *)page, PAGE_BYTES) >= 0);
	child = fork();
	if (!child) {
		must(access((const char *)page, F_OK) && errno == EFAULT);
		_exit(*page);
	}
	must(wait_for(child) == 128 + SIGSEGV);
}

static void split_marks(void)
{
	char *pages = map_pages(5);

	must(!madvise(pages, 5 * PAGE_BYTES, MADV_DONTFORK));
	must(!madvise(pages + PAGE_BYTES, PAGE_BYTES, MADV_DOFORK));
	must(!munmap(pages + 3 * PAGE_BYTES, PAGE_BYTES));
	must(madvise(pages, 5 * PAGE_BYTES, MADV_DONTFORK) && errno == ENOMEM);
}

static void crash_in_handler(void)
{
	pid_t child = fork();

	if (!child) {
		volatile char *page = map_pages(1);

		must(signal(SIGSEGV, (sighandler_t)abort) != SIG_ERR);
		must(!munmap((void *)page, PAGE_BYTES));
		_exit(*page);
	}
	must(wait_for(child) == 128 + SIGABRT);
}

static void end_child(int signal, int status)
{
	pid_t child = fork_sleeper(NULL);

	must(!kill(child, signal) && wait_for(child) == status);
}

static void kill_child(void)
{
	end_child(SIGKILL, 128 + SIGKILL);
}

static void exit_in_handler(void)
{
	must(signal(SIGTERM, _exit) != SIG_ERR);
	end_child(SIGTERM, SIGTERM);
}

static void exec_rank(void)
{
	pid_t child = fork();

	if (!child) {
		execle("/bin/true", "true", NULL, (const char *[]){ "PMI_RANK=3", NULL });
		fail("cannot run /bin/true: %m");
	}
	must(!wait_for(child));
}

static void exceed_nproc(void)
{
	set_limit(RLIMIT_NPROC, 1);
	must(fork() < 0 && errno == EAGAIN);
}

/* Each half is allowed, but they merge into one mapping that is too large to charge again. */
static void exceed_commit(void)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	struct sysinfo node;
	size_t half;
	char *start;

	must(!sysinfo(&node));
	half = (node.totalram + node.totalswap) * node.mem_unit / MIB * 3 / 4 * MIB;
	start = mmap(NULL, 2 * half, PROT_NONE, flags, -1, 0);
	must(start != MAP_FAILED);
	for (char *part = start; part < start + 2 * half; part += half)
		must(mmap(part, half, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0) == part);
	must(fork() < 0 && errno == ENOMEM);
}

static void trace_init(void)
{
	char byte;

	must(ptrace(PTRACE_SEIZE, 1, 0, 0) && errno == EPERM);
	must(read_process(1, &byte, &byte, 1) == -EPERM);
}

static void name_tracer(void)
{
	/* Refused only without Yama. */
	prctl(PR_SET_PTRACER, getppid());
}

static void read_hole(void)
{
	char *page = hidden_page(), byte;
	pid_t child = fork_sleeper(name_tracer);
	int memory = open(text_of("/proc/%d/mem", child), O_RDONLY);

	must(read_process(child, page, &byte, 1) == -EFAULT);
	must(memory >= 0 && pread(memory, &byte, 1, (off_t)page) < 0 && errno == EIO);
	must(!kill(child, SIGKILL) && wait_for(child) == 128 + SIGKILL);
}

static void pin_unwritable(void)
{
	char *page = map_pages(1);

	must(!mprotect(page, PAGE_BYTES, PROT_READ));
	must(pin_anyhow(page, PAGE_BYTES) < 0 && errno == EFAULT);
}

static void register_region(void)
{
	char *pages = map_pages(64);

	if (!rdma_is_present())
		return;
	must(!ibv_dereg_mr(rdma_register(pages, 64 * PAGE_BYTES)));
	must(!munmap(pages, PAGE_BYTES));
	must(!rdma_try_register(pages, PAGE_BYTES, RDMA_WRITABLE) && errno == EFAULT);
}

#define PROVOCATION(function) { #function, function }

const struct provocation provocations[] = {
	PROVOCATION(touch_hole),
	PROVOCATION(split_marks),
	PROVOCATION(crash_in_handler),
	PROVOCATION(kill_child),
	PROVOCATION(exit_in_handler),
	PROVOCATION(exec_rank),
	PROVOCATION(exceed_nproc),
	PROVOCATION(exceed_commit),
	PROVOCATION(trace_init),
	PROVOCATION(read_hole),
	PROVOCATION(pin_unwritable),
	PROVOCATION(register_region),
};

const size_t provocation_count = sizeof(provocations) / sizeof(*provocations);

void provoke(const struct provocation *provocation)
{
	pid_t child = fork();

	if (!child) {
		become_user(USER_ID);
		provocation->act();
		_exit(0);
	}
	if (wait_for(child))
		fail("%s did not go as it does without the module", provocation->name);
}
