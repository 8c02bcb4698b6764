/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_EVENT_THREADS_H
#define _VMPIN_EVENT_THREADS_H

#include "ledger/fork_info.h"
#include "task/signal_note.h"

/* A sample is one thread at one moment, as a counted object. See enum vmpin_thread_attr. */
struct vmpin_sample {
	const struct vmpin_sample *next;	/* the next thread of the same kill */
	struct vmpin_pid tid;
	pid_t own_tid, child;
	char comm[TASK_COMM_LEN];
	char state;
	bool has_futex_bytes;
	u32 flags;				/* enum vmpin_thread_flags */
	int syscall, fd;			/* negative if there is none */
	int fault_signal, stop_signal;
	u64 asleep, fault_age;
	unsigned long futex, exit_futex, fault_address;
	unsigned long arguments[6];
	const struct vmpin_site *site, *fault_site;
	u8 futex_bytes[VMPIN_FUTEX_BYTES];
};

/* See enum vmpin_threads_attr. This structure holds a reference to @fork_info. */
struct vmpin_threads {
	unsigned int count;
	bool some_exited;
	u64 caught;
	const struct vmpin_fork_info *fork_info;
};

/* A counted object. Each thread adds its own sample as it dies, under the event's bucket lock. */
struct vmpin_kill {
	struct vmpin_signal_note notes[2];
	struct vmpin_threads threads;
	unsigned int nr_samples, nr_interp_frames;
	const struct vmpin_sample *samples;	/* read it with vmpin_kill_samples() */
	unsigned int nr_pipe_ends;
	struct vmpin_pipe_end pipe_ends[];
};

/* Only a caller that may sleep can drop the last reference to a large kill. */
static inline bool vmpin_kill_is_large(const struct vmpin_kill *kill)
{
	return kill && (kill->nr_samples > 16 || kill->nr_interp_frames > 256);
}

static inline const struct vmpin_sample *vmpin_kill_samples(const struct vmpin_kill *kill)
{
	/* Pairs with vmpin_recorder_add_sample(). */
	return smp_load_acquire(&kill->samples);
}

#endif
