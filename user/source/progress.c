// SPDX-License-Identifier: GPL-2.0
/*
 * A rank stands still if its call does not return, and nothing shows that the call is doing work.
 * The looks are unwound together at the end, so that each library is read once.
 */
#include "source/progress.h"

#include <poll.h>
#include <sys/syscall.h>

#include "job/wait/wait.h"
#include "lib/arena.h"
#include "model/call.h"
#include "model/rank.h"
#include "source/enrich.h"
#include "source/node.h"
#include "source/sysfile.h"
#include "source/transfers.h"
#include "symbols/symbols.h"

#define LOOKS		12
#define RETAKES		4
/* Polling loops read an event counter now and then, and an idle fabric carries some packets too. */
#define IDLE_BYTES	4096
#define IDLE_PACKETS	100

struct watched {
	struct process *process;
	const struct sample *own;	/* the rank's own thread, at the first look */
	struct breakpoint breakpoint;	/* it has no address if the rank is in no call */
	uint64_t began, last_look, io_bytes, digest;
	ARRAY(struct threads) looks;
	bool moved, has_breakpoint;
};

struct watch {
	struct watched *items;
	size_t count, capacity;
	struct transfers *transfers;	/* at the index of each rank */
};

static const struct sample *own_thread(const struct process *process)
{
	return threads_main(&process->threads, process->actor.pid);
}

/* Neither a clock nor a busy child will end such a call. */
static bool sleeps_for_good(const struct sample *sample)
{
	return wait_may_be_endless(sample) || stack_find_function(site_stack(sample->site), "pause") ||
	       stack_find_function(site_stack(sample->site), "__libc_pause") ||
	       (sample->syscall.known && sample->syscall.value == SYS_rt_sigsuspend);
}

/* The C library exports all that a polling loop calls, but not its variants of memcpy(). */
static bool copies_memory(const struct stack *stack)
{
	const struct frame *top = stack->items;

	return stack->count > 1 && frame_in_c_library(top) && !frame_in_c_library(top + 1) &&
	       matches_any(top->function ?: "memcpy", NAMES("*memcpy*", "*memmove*", "process_vm_*"));
}

/* The library has called the program back, as for a reduction of the program's own. */
static bool is_in_callback(const struct stack *whole)
{
	struct stack stack = stack_steady_part(whole);
	const struct frame *own = stack_application_frame(&stack), *call = stack_mpi_frame(&stack);

	for (const struct frame *frame = own; call && frame < call; frame++)
		if (frame_in_transport(frame))
			return frame != own;
	return false;
}

static bool moves_data(const struct sample *sample)
{
	const struct stack *stack = site_stack(sample->site);

	array_for_each(frame, stack)
		if (matches_any(frame_symbol(frame), NAMES("ompi_op_*", "opal_convertor_*pack",
							   "MPIR_Reduce_local*", "MPIR_Localcopy*")) ||
		    frame_in(frame, "mca_op_"))
			return true;
	if (sample->state == 'R')
		return copies_memory(stack) || is_in_callback(stack);
	return sample->state == 'D' && !sample_is_stopped(sample);
}

/* On a busy CPU, a thread that a timer wakes is often runnable, but still in the call that it slept in. */
static bool is_waking(const struct stack *stack)
{
	array_for_each(frame, stack) {
		if (!frame_in_c_library(frame))
			break;
		if (matches_any(frame_symbol(frame), NAMES("*poll*", "*select*", "*sleep*", "*wait*")))
			return true;
	}
	return false;
}

static bool computes(const struct sample *sample)
{
	struct stack stack = stack_steady_part(site_stack(sample->site));

	return sample->state == 'R' && stack.complete && !stack_mpi_frame(&stack) &&
	       !stack_transport_frame(&stack) && !is_waking(site_stack(sample->site));
}

static uint64_t io_bytes_of(pid_t pid)
{
	struct span text = sysfile_read("/proc/%d/io", pid);
	struct span read = span_field(text, "rchar:"), written = span_field(text, "wchar:");

	return span_take_number(&read).value + span_take_number(&written).value;
}

static bool look_again(struct source *source, const struct process *process, struct process *again)
{
	*again = *process;
	again->threads = (struct threads){};
	return !source_read_threads_of(source, again) && again->threads.count;
}

/* A look at the wrong instruction, such as one in a PLT, gives a stack that does not unwind. */
static void retake_cut_stacks(struct source *source, struct processes *processes)
{
	for (int tries = 0; tries < RETAKES; tries++) {
		struct processes retaken = {};

		array_for_each(process, processes)
			if (rank_uses_mpi(&process->actor, &process->threads) &&
			    !stack_place(site_stack(own_thread(process)->site)) &&
			    !look_again(source, process, arena_add(&retaken)))
				retaken.count--;
		enrich_threads(source, &retaken);
		array_for_each(again, &retaken)
			array_for_each(process, processes)
				if (process->actor.pid == again->actor.pid)
					process->threads = again->threads;
	}
}

static void begin(struct source *source, struct watch *watch, struct process *process)
{
	struct watched rank = { process, .own = own_thread(process) };

	process->threads.watch.progress = PROGRESS_MOVING;
	rank.breakpoint.tid = rank.own->tid;
	if (!sample_is_stopped(rank.own))
		rank.breakpoint.address = stack_return_address(site_stack(rank.own->site));
	if (!rank.breakpoint.address && !sample_is_stopped(rank.own) && !sleeps_for_good(rank.own))
		return;
	rank.has_breakpoint = rank.breakpoint.address && source_poll_breakpoint(source, &rank.breakpoint).known;
	rank.began = monotonic_ns();
	rank.io_bytes = io_bytes_of(process->actor.pid);
	*arena_add(watch) = rank;
}

static void look(struct source *source, struct watched *rank)
{
	struct process again;

	rank->moved = !look_again(source, rank->process, &again);
	*arena_add(&rank->looks) = again.threads;
	rank->last_look = monotonic_ns();
	if (rank->has_breakpoint) {
		struct maybe unreached = source_poll_breakpoint(source, &rank->breakpoint);

		rank->moved |= unreached.value < rank->last_look - rank->began;
		rank->process->threads.unreturned = unreached.value;
	}
}

/* Returns false if the watch was cut short. */
static bool take_looks(struct source *source, const struct watch *watch, struct watch_plan plan)
{
	struct pollfd stop = { .fd = plan.stop_fd, .events = POLLIN };
	bool any = true;

	for (int i = 0; any && i < LOOKS; i++) {
		if (poll(&stop, 1, (int)(plan.duration / LOOKS / NSEC_PER_MSEC)) > 0)
			return false;
		any = false;
		array_for_each(rank, watch) {
			if (!rank->moved)
				look(source, rank);
			any |= !rank->moved;
		}
	}
	return true;
}

/* A stack that did not unwind as far as the call says nothing, so the result is then unknown. */
static struct maybe is_where_it_was(const struct watched *rank, const struct sample *now)
{
	const struct stack *stack = site_stack(now->site);

	if (!rank->breakpoint.address)
		return known(now->state == rank->own->state && now->futex.value == rank->own->futex.value &&
			     sample_is_stopped(now) == sample_is_stopped(rank->own) &&
			     (!now->asleep.known || now->asleep.value >= rank->own->asleep.value));
	if (!stack_return_address(stack) && !stack->complete)
		return (struct maybe){};
	return known(stack_return_address(stack) == rank->breakpoint.address);
}

/* One look at a thread that works may be chance, such as a library's keep-alive. Two are not. */
static bool stayed(const struct watched *rank)
{
	size_t in_place = 0, at_work = 0;

	array_for_each(threads, &rank->looks) {
		bool works = false;

		array_for_each(sample, threads) {
			struct maybe same = sample->tid == rank->own->tid ? is_where_it_was(rank, sample) :
									    (struct maybe){};

			if (same.known && !same.value)
				return false;
			in_place += same.known;
			works |= moves_data(sample) || computes(sample);
		}
		at_work += works;
	}
	return 2 * in_place > rank->looks.count && at_work < 2;
}

static void judge(const struct watched *rank, const struct transfers *transfers, bool fabric_is_busy,
		  uint64_t since)
{
	struct process *process = rank->process;
	bool goes_on = since && process->threads.unreturned >= rank->last_look - since;

	if (rank->moved || !stayed(rank) || transfers->digest != rank->digest ||
	    (fabric_is_busy && process->usage.rdma_pins.value && rank->breakpoint.address) ||
	    io_bytes_of(process->actor.pid) > rank->io_bytes + IDLE_BYTES)
		return;
	process->threads.watch = (struct rank_watch){
		rank->has_breakpoint ? PROGRESS_STUCK : PROGRESS_STILL,
		rank->last_look - (goes_on ? since : rank->began), transfers->message
	};
}

static void read_transfers(struct source *source, struct watch *watch)
{
	watch->transfers = arena_alloc(watch->count * sizeof(*watch->transfers));
	for (size_t i = 0; i < watch->count; i++)
		if (watch->items[i].breakpoint.address)
			transfers_prepare(source, watch->items[i].process, &watch->transfers[i]);
	symbols_resolve();
	transfers_read(watch->transfers, watch->count);
	for (size_t i = 0; i < watch->count; i++)
		watch->items[i].digest = watch->transfers[i].digest;
}

void progress_watch(struct source *source, struct processes *processes, struct watch_plan plan)
{
	uint64_t packets = node_rdma_packets();
	struct watch watch = {};
	bool whole;

	retake_cut_stacks(source, processes);
	array_for_each(process, processes)
		if (rank_uses_mpi(&process->actor, &process->threads))
			begin(source, &watch, process);
	if (!watch.count)
		return;
	read_transfers(source, &watch);
	whole = take_looks(source, &watch, plan);
	packets = node_rdma_packets() - packets;
	array_for_each(rank, &watch) {
		rank->moved |= !whole;
		if (rank->moved)
			watch.transfers[rank - watch.items].process = NULL;
		for (size_t i = 0; !rank->moved && i < rank->looks.count; i++)
			array_for_each(sample, &rank->looks.items[i])
				symbols_unwind(sample->site);
	}
	transfers_read(watch.transfers, watch.count);
	symbols_resolve();
	array_for_each(rank, &watch)
		judge(rank, &watch.transfers[rank - watch.items],
		      packets > IDLE_PACKETS * plan.duration / NSEC_PER_SEC, plan.since);
}
