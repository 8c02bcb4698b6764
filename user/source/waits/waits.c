// SPDX-License-Identifier: GPL-2.0
#include "source/waits.h"

#include <string.h>

#include "job/wait/wait.h"
#include "lib/arena.h"
#include "model/words.h"
#include "source/sysfile.h"
#include "source/waits/follow.h"

/* The first row that has the call is asked for the memory. Each is then tried in turn. */
static const struct follower *const followers[] = {
	&follow_pipe, &follow_poll, &follow_select, &follow_epoll, &follow_child, &follow_file_lock,
	&follow_shared_futex, &follow_file_system, NULL
};

const char *following_link(const struct following *wait, int fd)
{
	struct span link = sysfile_link("/proc/%d/fd/%d", wait->thread->tid, fd);

	return link.at ? span_copy(link) : NULL;
}

static const struct follower *next_follower(const char *call, const struct follower *after)
{
	for (const struct follower *const *row = followers; *row; row++) {
		if (!after && matches_any(call, (*row)->calls))
			return *row;
		after = after == *row ? NULL : after;
	}
	return NULL;
}

static bool is_settled(const struct sample *thread)
{
	return thread->state != 'R' && !sample_is_stopped(thread) && thread->syscall.known &&
	       thread->arguments.size == sizeof(uint64_t[6]) && thread->asleep.value >= WAIT_SETTLED_NS;
}

static void find_targets(struct node_view *view, struct process *processes, size_t count)
{
	ARRAY(const struct follower *) first = {};
	ARRAY(struct following) waits = {};

	for (struct process *process = processes; process < processes + count; process++) {
		array_for_each(thread, &process->threads) {
			const char *call = is_settled(thread) ? words_syscall(thread->syscall.value) : NULL;

			if (process->lock || !next_follower(call, NULL))
				continue;
			*arena_add(&first) = next_follower(call, NULL);
			*arena_add(&waits) = (struct following){ view, process, thread, .call = call };
			memcpy(waits.items[waits.count - 1].arguments, thread->arguments.data, thread->arguments.size);
		}
	}
	following_read_memory(waits.items, first.items, waits.count);
	array_for_each(wait, &waits) {
		for (const struct follower *row = NULL; (row = next_follower(wait->call, row));) {
			wait->target = (struct target){ wait->thread->tid, .asleep = wait->thread->asleep.value };
			if (row->follow(wait)) {
				*arena_add(&processes[wait->process - processes].targets) = wait->target;
				break;
			}
		}
	}
}

struct processes waits_follow(struct source *source, struct processes *processes)
{
	json_t *listed = json_object();
	struct node_view view = {};
	struct processes all = {};

	array_for_each(process, processes) {
		*arena_add(&all) = *process;
		json_put(listed, scratch("%d", process->actor.pid), json_true());
	}
	for (size_t done = 0; done < all.count;) {
		struct reading reading;
		struct pids more = {};

		find_targets(&view, all.items + done, all.count - done);
		for (; done < all.count; done++) {
			array_for_each(target, &all.items[done].targets) {
				array_for_each(holder, &target->holders) {
					const char *key = scratch("%d", holder->pid);

					if (!target->is_open && !json_object_get(listed, key))
						*arena_add(&more) = holder->pid;
					if (!target->is_open)
						json_put(listed, key, json_true());
				}
			}
		}
		source_read(source, &more, PART_THREADS, &reading);
		array_for_each(process, &reading.processes)
			*arena_add(&all) = *process;
	}
	for (size_t i = 0; all.items && i < processes->count; i++)
		processes->items[i].targets = all.items[i].targets;
	json_decref(listed);
	node_view_close(&view);
	return all;
}
