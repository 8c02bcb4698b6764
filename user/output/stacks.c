// SPDX-License-Identifier: GPL-2.0
#include "output/stacks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/python.h"
#include "model/rank.h"
#include "model/words.h"
#include "output/fold.h"
#include "output/ranges.h"

/* A process, live or killed. */
struct subject {
	const struct actor *actor;
	const struct threads *threads;
	uint64_t time;
	bool killed, still;
};

struct subjects {
	struct subject *items;
	size_t count, capacity;
};

/* Without addresses, which differ from rank to rank, and within a function from moment to moment. */
static const char *label_of(const struct frame *frame)
{
	if (frame->python)
		return frame_python_label(frame);
	if (frame->file && !frame_in_c_library(frame))
		return scratch("%s (%s:%u)", frame->function ?: "??", base_name(frame->file), frame->line);
	if (!frame->object)
		return "??";
	if (frame->function)
		return scratch("%s (%s)", frame->function, base_name(frame->object));
	return scratch("?? (%s+0x%" PRIx64 ")", base_name(frame->object), frame->offset.value);
}

/* Only some stacks have the C library's lines, so those would part threads that are alike. */
static void add_frames(json_t *labels, const struct frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!frames[i].inlined || !frame_in_c_library(&frames[i]))
			json_array_append_new(labels, json_text(label_of(&frames[i])));
}

json_t *stacks_labels(const struct stack *stack)
{
	json_t *labels = json_array();

	add_frames(labels, stack->items, stack->count);
	return labels;
}

static void put_frames(json_t *entry, const struct sample *sample)
{
	const struct stack *stack = site_stack(sample->site), *fault = site_stack(sample->fault_site);
	const struct frame *call = stack_mpi_frame(stack);
	size_t inside = call ? call - stack->items : 0, end = inside;
	json_t *labels = json_array();

	add_frames(labels, stack->items, inside);
	json_put(entry, "mpi_call", json_text(stack_mpi_call(stack)));
	json_put(entry, "mpi_frames", json_count(json_array_size(labels)));
	/* A handler may run on a stack of its own, and the rest is then on the other. */
	while (end < stack->count && !(stack->items[end].interrupted && fault->count &&
				       stack->items[end].address == fault->items->address))
		end++;
	add_frames(labels, stack->items + inside, end - inside);
	if (end < stack->count)
		add_frames(labels, fault->items, fault->count);
	json_put(entry, "frames", labels);
	json_put(entry, "complete", json_boolean(end < stack->count ? fault->complete : stack->complete));
}

static const char *state_of(const struct sample *sample)
{
	switch (sample->state) {
	case 'R':
		return "running";
	case 'T':
	case 't':
		return "stopped";
	case 'D':
		return "blocked in the kernel";
	default:
		return "asleep";
	}
}

static json_t *entry_of(const struct subject *subject, const struct sample *sample, const char *host)
{
	struct rank rank = rank_of(subject->actor);
	json_t *entry;

	entry = json_pack("{so,so,so,so,so,so,s[],so,s[o],so,si,si,sI,so,sb,si,ss,so,so,so}",
			  "job", json_text(rank.job),
			  "scheduler_job", json_text(rank.scheduler_job),
			  "launcher", json_text(rank.launcher),
			  "uid", json_count(subject->actor->uid),
			  "size", json_maybe(rank.size),
			  "rank", json_maybe(rank.number),
			  "ranks",
			  "node", json_text(rank.node ?: host),
			  "nodes", json_text(rank.node ?: host),
			  "comm", json_text(subject->actor->comm),
			  "pid", subject->actor->pid,
			  "tid", sample->tid,
			  "start_time", (json_int_t)subject->actor->start_time,
			  "time", json_time(subject->time),
			  "killed", subject->killed,
			  "threads", 1,
			  "state", state_of(sample),
			  "call", json_text(sample->syscall.known ? words_syscall(sample->syscall.value) : NULL),
			  "waits_on", json_text(sample_waits_on(subject->threads, sample)),
			  "asleep_ns", json_maybe(sample->asleep));
	if (rank.number.known)
		json_array_append_new(json_object_get(entry, "ranks"), json_maybe(rank.number));
	put_frames(entry, sample);
	if (site_stack(sample->site)->holds_gil)
		json_put(entry, "gil", json_text("held"));
	if (site_stack(sample->site)->python_problem)
		json_put(entry, "python_problem", json_text(site_stack(sample->site)->python_problem));
	return entry;
}

static const struct stack *main_stack(const struct subject *subject)
{
	const struct sample *sample = threads_main(subject->threads, subject->actor->pid);

	return site_stack(sample ? sample->site : NULL);
}

/* Scripts, launchers and children have a rank's variables too. A static program has no libmpi. */
static bool is_mpi_rank(const struct subject *subject, const json_t *mpi_programs)
{
	const struct sample *first = subject->threads->items;

	return first && !subject->actor->forked && rank_of(subject->actor).number.known &&
	       ((first->site && image_has_mpi(first->site->image)) ||
		json_object_get(mpi_programs, subject->actor->comm ?: ""));
}

static json_t *stacks_of(const struct subjects *subjects, const char *host)
{
	json_t *by_key = json_object(), *mpi_programs = json_object();

	array_for_each(subject, subjects)
		if (stack_mpi_call(main_stack(subject)))
			json_put(mpi_programs, subject->actor->comm ?: "", json_true());
	array_for_each(subject, subjects) {
		const struct sample *leader = threads_main(subject->threads, subject->actor->pid);
		struct stack stack = stack_steady_part(main_stack(subject));

		array_for_each(sample, subject->threads) {
			json_t *entries = json_pack("[o]", entry_of(subject, sample, host));

			/* A stack that was cut may be inside any call. */
			if (sample == leader && is_mpi_rank(subject, mpi_programs) &&
			    (stack_mpi_call(&stack) || stack.complete ||
			     (stack.count > 1 && !stack_transport_frame(&stack)))) {
				json_put(json_array_get(entries, 0), "place", json_text(stack_label(&stack)));
				json_put(json_array_get(entries, 0), "still", json_boolean(subject->still));
			}
			stacks_merge(by_key, entries);
			json_decref(entries);
		}
	}
	json_decref(mpi_programs);
	free(subjects->items);
	return stacks_finish(by_key);
}

json_t *stacks_of_processes(const struct processes *processes, const char *host, uint64_t time)
{
	struct subjects subjects = {};

	array_for_each(process, processes)
		*array_add(&subjects) = (struct subject){
			&process->actor, &process->threads, time, false, process->still
		};
	return stacks_of(&subjects, host);
}

json_t *stacks_of_kills(const struct events *events, const char *host)
{
	struct subjects subjects = {};

	array_for_each(event, events)
		if (event->wanted && event->kind == VMPIN_EVENT_KIND_KILL)
			*array_add(&subjects) = (struct subject){
				&event->actor, &event->threads, event->first_time, true, false
			};
	return stacks_of(&subjects, host);
}

static void keep_least(json_t *known, const json_t *entry, const char *key)
{
	json_t *value = json_object_get(entry, key);

	if (!json_is_integer(value) || json_integer_value(value) < json_get_number(known, key))
		json_object_set(known, key, json_is_integer(value) ? value : json_null());
}

void stacks_merge_as(json_t *by_key, const char *key, json_t *entry)
{
	json_t *known = json_object_get(by_key, key), *item;
	size_t i;

	if (!known) {
		known = json_copy(entry);
		json_put(known, "ranks", json_array());
		/* It is a set until stacks_finish(). */
		json_put(known, "nodes", json_object());
		json_put(known, "threads", json_count(0));
		json_put(by_key, key, known);
	}
	json_array_foreach(json_object_get(entry, "ranks"), i, item)
		if (json_is_integer(item) && json_integer_value(item) >= 0)
			json_array_append(json_object_get(known, "ranks"), item);
	json_array_foreach(json_object_get(entry, "nodes"), i, item)
		if (json_is_string(item))
			json_put(json_object_get(known, "nodes"), json_string_value(item), json_true());
	json_integer_set(json_object_get(known, "threads"),
			 json_get_number(known, "threads") + (uint32_t)json_get_number(entry, "threads"));
	keep_least(known, entry, "asleep_ns");
	if (json_object_get(known, "still") && !json_is_true(json_object_get(entry, "still")))
		json_put(known, "still", json_false());
}

void stacks_merge(json_t *by_key, const json_t *entries)
{
	static const char *const members[] = { "comm", "place", "state", "call", "waits_on", "gil" };
	json_t *entry, *frame;
	size_t i, j, size;

	json_array_foreach(entries, i, entry) {
		char *key;
		FILE *to;

		if (!json_is_array(json_object_get(entry, "frames")))
			continue;
		to = xmemstream(&key, &size);
		fprintf(to, "%s\n%d", fold_job_key(entry), json_is_true(json_object_get(entry, "killed")));
		for (j = 0; j < ARRAY_SIZE(members); j++)
			fprintf(to, "\n%s", json_get_text(entry, members[j]) ?: "");
		json_array_foreach(json_object_get(entry, "frames"), j, frame)
			fprintf(to, "\n%s", json_string_value(frame) ?: "");
		fclose(to);
		stacks_merge_as(by_key, key, entry);
		free(key);
	}
}

json_t *stacks_finish(json_t *by_key)
{
	json_t *entries = ranges_sorted_keys(by_key), *key;
	size_t i;

	json_array_foreach(entries, i, key) {
		json_t *entry = json_object_get(by_key, json_string_value(key));

		ranges_sort_numbers(json_object_get(entry, "ranks"));
		json_put(entry, "nodes", ranges_sorted_keys(json_object_get(entry, "nodes")));
		json_array_set(entries, i, entry);
	}
	json_decref(by_key);
	return entries;
}
