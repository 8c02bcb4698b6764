/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_THREAD_H
#define _VMPIN_PROBE_THREAD_H

#include "event/record.h"
#include "probe/fault.h"

/* Per-thread state that one probe leaves for another. Only the thread itself changes the state. */
struct vmpin_thread {
	struct rcu_head rcu;
	struct hlist_node node;
	struct task_struct *task;

	struct {
		bool active, out_of_memory;
		enum vmpin_fork_stage stage;
	} fork;

	/* Active inside the function in which a known owner pins, and gets the pin's key. */
	struct {
		bool active, peers_asked;
		const void *key;
		unsigned long start, length;
	} registration;

	/* Active during a request to a driver, which may pin in any way or refuse at any point. */
	struct vmpin_reg_request {
		struct vmpin_pin_request pin;
		/* This callback fills in the range, which most requests never need. */
		void (*describe)(struct vmpin_pin_request *pin);
		bool active, seen, pinned, pin_failed, reported;
	} reg;

	/* The thread's latest pin without an owner's key, and a digest of the call that made it. */
	struct {
		unsigned long key;
		u32 digest;
	} latest;

	struct {
		const struct signal_struct *yama_target;	/* only compared */
		unsigned long yama_time;
		bool mem_open_reported, link_refused;
		pid_t pidfd_target;
		/* The mm that the kernel let the present transfer access. It is only compared. */
		const struct mm_struct *granted;
	} denial;

	/* The connection manager's id that the thread last resolved an address for, and that address. */
	struct {
		u32 id;
		u8 peer[16];
	} connecting;

	/* The last refusal that may be retried, and the tokens of the latest refusals. */
	struct {
		struct vmpin_failure failure;
		unsigned long tokens[8];
		unsigned int count;
	} retry;

	/* The last fault that went to a handler, and the first whose handler still ran then. */
	struct vmpin_fault fault, outer_fault;

	struct {
		struct vmpin_account *account;
		int count;
	} spares;

	/* Where the thread was when it caught a signal that told the process to end. */
	struct {
		struct vmpin_sample *sample;
		int signal, threads;
		u64 time;
	} caught;
};

/* Both functions return the current thread's state, or NULL in an interrupt. */
struct vmpin_thread *vmpin_thread_find(void);
struct vmpin_thread *vmpin_thread_make(void);
/* Return any thread's state, or NULL. Call under RCU. */
struct vmpin_thread *vmpin_thread_of(const struct task_struct *task);
/* Count the spare kretprobe instances that the current user holds. A user may hold @most. */
bool vmpin_thread_take_spare(int most);
void vmpin_thread_give_spare(void);
/* Call when the current thread exits or calls exec. */
void vmpin_thread_forget(void);

void vmpin_thread_init(void);
void vmpin_thread_uninit(void);

#endif
