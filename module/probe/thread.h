/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_THREAD_H
#define _VMPIN_PROBE_THREAD_H

#include "event/record.h"
#include "probe/fault.h"

/* Notes that one probe leaves for another. Only the thread itself changes them. */
struct vmpin_thread {
	struct rcu_head rcu;
	struct hlist_node node;
	struct task_struct *task;

	struct {
		bool active, out_of_memory;
		enum vmpin_fork_stage stage;
	} fork;

	/* Inside the function in which a known owner pins, and gets its key. */
	struct {
		bool active, peers_asked;
		const void *key;
		unsigned long start, length;
	} registration;

	/* Inside an order to a driver that may pin in any way, or refuse before or after. */
	struct vmpin_reg_request {
		struct vmpin_pin_request pin;
		/* Fills in the range, which most orders never need. */
		void (*describe)(struct vmpin_pin_request *pin);
		bool active, seen, pinned, pin_failed, reported;
	} reg;

	/* Its latest pin that has no owner's key, and a digest of the system call that made it. */
	struct {
		unsigned long key;
		u32 digest;
	} latest;

	struct {
		const struct signal_struct *yama_target;	/* only compared */
		unsigned long yama_time;
		bool mem_open_reported, link_refused;
		pid_t pidfd_target;
		/* The mm that the kernel has let the present transfer into. It is only compared. */
		const struct mm_struct *granted;
	} denial;

	/* The last refusal that may be tried again, and the places of those just before it. */
	struct {
		struct vmpin_failure failure;
		unsigned long tokens[8];
		unsigned int count;
	} retry;

	/* The last fault that went to a handler, and the first one in whose handler it seemed to come. */
	struct vmpin_fault fault, outer_fault;

	struct {
		struct vmpin_account *account;
		int count;
	} spares;

	/* Where it was when it caught a signal that told the process to end. */
	struct {
		struct vmpin_sample *sample;
		int signal, threads;
		u64 time;
	} caught;
};

/* The current thread's. Both give NULL in an interrupt. */
struct vmpin_thread *vmpin_thread_find(void);
struct vmpin_thread *vmpin_thread_make(void);
/* Any thread's, under RCU. */
struct vmpin_thread *vmpin_thread_of(const struct task_struct *task);
/* These count the instances of probe/spare.c that the current user holds, who may have @most. */
bool vmpin_thread_take_spare(int most);
void vmpin_thread_give_spare(void);
/* The current thread exits or calls exec. */
void vmpin_thread_forget(void);

void vmpin_thread_init(void);
void vmpin_thread_uninit(void);

#endif
