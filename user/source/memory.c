// SPDX-License-Identifier: GPL-2.0
#include "source/memory.h"

#include <sys/prctl.h>
#include <sys/uio.h>

#include "lib/ancestor.h"
#include "source/procfs/task.h"

struct errand {
	void (*run)(const void *context);
	const void *context;
};

static void run_reader(const void *context)
{
	const struct errand *errand = context;

	prctl(PR_SET_NAME, MEMORY_READER_NAME);
	ancestor_set_socket(KEPT_DESCRIPTOR);
	errand->run(errand->context);
}

bool memory_start_reader(struct child *reader, void (*run)(const void *context), const void *context)
{
	return child_start_keeping(reader, run_reader, &(struct errand){ run, context }, ancestor_socket());
}

bool memory_needs_ancestor(pid_t tid)
{
	struct task_status status = { .ppid = tid };

	while (ancestor_pid() && status.ppid > 1 && !task_read_status(status.ppid, &status))
		if (status.ppid == ancestor_pid())
			return true;
	return false;
}

static size_t read_process(const struct memory *memory, uint64_t address, void *to, size_t size)
{
	ssize_t got = memory->fd >= 0 ? pread(memory->fd, to, size, (off_t)address) :
		      process_vm_readv(memory->tid, &(struct iovec){ to, size }, 1,
				       &(struct iovec){ (void *)address, size }, 1, 0);

	return got > 0 ? got : 0;
}

struct memory memory_open(pid_t tid)
{
	return (struct memory){
		read_process, tid, .fd = memory_needs_ancestor(tid) ? ancestor_open(scratch("/proc/%d/mem", tid)) : -1
	};
}

void memory_close(const struct memory *memory)
{
	if (memory->fd >= 0)
		close(memory->fd);
}
