// SPDX-License-Identifier: GPL-2.0
#include "source/enrich.h"

#include <signal.h>
#include <string.h>

#include "job/wait/wait.h"
#include "lib/arena.h"
#include "model/pins.h"
#include "model/rank.h"
#include "model/words.h"
#include "source/adapter.h"
#include "source/node.h"
#include "source/procfs.h"
#include "source/procfs/sleepers.h"
#include "source/procfs/task.h"
#include "source/python.h"
#include "source/source_line.h"
#include "source/sysfile.h"
#include "symbols/symbols.h"

/* A process may hide tens of thousands of ranges, and only the first are shown in full. */
#define MAX_RANGES_WITH_VARIABLES 256

struct device {
	uint32_t number;
	const char *name;
};

/* Caches the names for one answer, in which a million pins may share a few devices. */
static ARRAY(struct device) devices;

static const char *name_device(uint32_t number)
{
	const char *name;

	if (!number)
		return NULL;
	array_for_each(device, &devices)
		if (device->number == number)
			return device->name;
	name = node_device_name(number);
	*array_add(&devices) = (struct device){ number, name };
	return name;
}

static void name_devices(struct pins *pins)
{
	array_for_each(pin, pins)
		pin->device_name = name_device(pin->device);
}

/* The devices' names are in the arena, which may be released before the next answer. */
static void resolve(void)
{
	symbols_resolve();
	devices.count = 0;
}

static bool may_hold_variables(const struct hole *hole)
{
	return hole->mapping && !(hole->mapping->flags & VMPIN_VM(MAYSHARE)) &&
	       (!hole->mapping->name || hole->mapping->name[0] != '[');
}

static void ask_about_hole(struct hole *hole, const struct image *image)
{
	symbols_unwind(hole->mark_site);
	array_for_each(pin, &hole->pins)
		symbols_unwind(pin->site);
	name_devices(&hole->pins);
	if (image && may_hold_variables(hole))
		symbols_list_variables(image, hole->start, hole->end, &hole->variables);
}

static void name_memlock_origin(struct usage *usage)
{
	if (usage->memlock_from && is_finite(usage->memlock))
		usage->memlock_from_comm = procfs_read_comm(usage->memlock_from);
}

static void ask_about_histories(struct histories *histories)
{
	array_for_each(history, histories)
		symbols_unwind(history->site);
}

static void ask_about_threads(struct threads *threads)
{
	symbols_unwind(threads->fork_site);
	array_for_each(sample, threads) {
		symbols_unwind(sample->site);
		symbols_unwind(sample->fault_site);
		sample->variable.address = sample->futex.value;
		if (sample->futex.known && sample->site && sample->site->image)
			symbols_describe(sample->site->image, &sample->variable);
	}
}

/* Unwinding reads every library, which is worth the cost only if the process may hang. */
static bool may_hang(const struct process *process)
{
	const struct threads *threads = &process->threads;

	array_for_each(sample, threads)
		if (sample->fault_signal || wait_needs_sibling(threads, sample) ||
		    (threads->at_fork && threads->total == 1 && sample->state == 'R'))
			return true;
	return false;
}

static void ask_about_event(struct event *event)
{
	struct hole *hole = event->hole;

	symbols_unwind(event->site);
	symbols_unwind(event->fault_site);
	ask_about_threads(&event->threads);
	if (event->kind != VMPIN_EVENT_KIND_EXIT)
		ask_about_histories(&event->histories);
	if (hole && hole->mark_site)
		ask_about_hole(hole, hole->mark_site->image);
	else if (hole)
		ask_about_hole(hole, event->site && !event->target_pid ? event->site->image : NULL);

	if (event->kind == VMPIN_EVENT_KIND_PIN || event->kind == VMPIN_EVENT_KIND_FORK) {
		name_memlock_origin(&event->usage);
		node_read_pids_levels(event->limits.cgroup, &event->limits.levels);
	}
	event->device_name = name_device(event->device);
	if (event->kind == VMPIN_EVENT_KIND_DENIED && event->access.tracer)
		event->access.tracer->label = procfs_read_label(event->actor.pid);
	if (event->kind == VMPIN_EVENT_KIND_DENIED && event->access.target)
		event->access.target->label = procfs_read_label(event->target_pid);
}

static bool suggests_interposers(const struct site *site)
{
	const struct stack *stack = site_stack(site);

	return site && site->image &&
	       (stack_find_loop(stack).length || stack_find_function(stack, "dlsym") ||
		stack_find_function(stack, "dlvsym"));
}

/* Unwinding reads every library of the process, and a script may have thousands of failed tests. */
static bool may_be_abort(const struct event *event)
{
	return event->site && event->site->image && event->site->words.size &&
	       (image_has_mpi(event->site->image) || event_is_exit_of_linker(event) || event->descriptors.size ||
		(event->exit_status && event->actor.ppid == event->actor.launcher) ||
		(event->actor.tags.count && event->exit_status && rank_of(&event->actor).number.known));
}

static void read_lines(struct threads *threads)
{
	array_for_each(sample, threads)
		source_line_read(sample->site);
}

static void resolve_threads(struct processes *processes)
{
	resolve();
	array_for_each(process, processes)
		read_lines(&process->threads);
}

static void ask_about_death(struct event *event)
{
	const struct site *site = event->fault_signal == SIGILL ? event->fault_site : event->site;

	if (event_is_exit_of_linker(event))
		event->missing_library = symbols_missing_library(event->site->image);
	if (event->kind != VMPIN_EVENT_KIND_CRASH || !site || (event->signal != SIGILL && event->fault_signal != SIGILL))
		return;
	symbols_read_code(site->image, site->ip, event->instruction, sizeof(event->instruction));
	if (site->image && site->image->pid)
		event->cpu_flags = node_cpu_flags();
}

void enrich_events(struct events *events)
{
	array_for_each(event, events)
		if (event->wanted && !event_is_verb_probe(event) &&
		    (event->kind != VMPIN_EVENT_KIND_EXIT || may_be_abort(event)))
			ask_about_event(event);
	resolve();
	adapters_read(events);

	array_for_each(event, events) {
		if (!event->wanted)
			continue;
		source_line_read(event->site);
		source_line_read(event->fault_site);
		read_lines(&event->threads);
		ask_about_death(event);
		if (event->kind != VMPIN_EVENT_KIND_CRASH)
			continue;
		if (suggests_interposers(event->fault_site))
			symbols_list_overrides(event->fault_site->image, &event->overrides);
		else if (suggests_interposers(event->site))
			symbols_list_overrides(event->site->image, &event->overrides);
	}
	resolve();
}

static bool fork_spoils(const struct process *process, const struct pin *pin)
{
	const struct mapping *mapping = mappings_find(&process->maps, pin->start);

	return mapping && (mapping->flags & (VMPIN_VM(WIPEONFORK) | VMPIN_VM(HUGETLB)));
}

static void ask_about_process(struct source *source, struct process *process, bool named)
{
	size_t asked = 0;

	if (may_hang(process)) {
		python_read_threads(source, process);
		ask_about_threads(&process->threads);
	}
	pins_find_hidden(process);
	array_for_each(hole, &process->hidden) {
		asked += may_hold_variables(hole);
		ask_about_hole(hole, asked <= MAX_RANGES_WITH_VARIABLES ? &process->image : NULL);
	}
	if (process->holes.count)
		ask_about_hole(process->holes.items, NULL);
	if (process->pins.count >= FEWEST_LEAKED_PINS)
		ask_about_histories(&process->histories);
	else
		process->histories.count = 0;
	name_devices(&process->pins);
	array_for_each(pin, &process->pins)
		if (pin->state == VMPIN_PIN_STALE || fork_spoils(process, pin))
			symbols_unwind(pin->site);
	/* Reading every library of every daemon would make a check of the whole node slow. */
	if (process->image.code.count && (named || process->actor.env.size || process->pins.count ||
					  process->usage.vm_pin.value))
		symbols_list_overrides(&process->image, &process->overrides);
}

void enrich_for_check(struct source *source, struct processes *processes, bool named)
{
	const struct fork_limits *last = NULL;
	bool any_lock = false;

	array_for_each(process, processes) {
		struct fork_limits *limits = &process->limits;

		any_lock |= process->lock && process->lock->stuck;
		ask_about_process(source, process, named);
		name_memlock_origin(&process->usage);
		if (last && limits->cgroup && !strcmp(last->cgroup, limits->cgroup))
			limits->levels = last->levels;
		else
			node_read_pids_levels(limits->cgroup, &limits->levels);
		last = limits->cgroup ? limits : last;
	}
	if (any_lock)
		sleepers_read(processes->items, processes->count);
	resolve_threads(processes);
}

void enrich_for_hangs(struct source *source, struct processes *processes)
{
	array_for_each(process, processes) {
		if (may_hang(process)) {
			python_read_threads(source, process);
			ask_about_threads(&process->threads);
		}
	}
	resolve_threads(processes);
}

void enrich_pins(struct processes *processes)
{
	array_for_each(process, processes) {
		name_devices(&process->pins);
		name_devices(&process->unpinned);
		ask_about_histories(&process->histories);
		array_for_each(pin, &process->pins)
			symbols_unwind(pin->site);
		array_for_each(pin, &process->unpinned)
			symbols_unwind(pin->site);
	}
	resolve();
}

void enrich_orphans(struct orphans *orphans)
{
	array_for_each(orphan, orphans) {
		name_devices(&orphan->pins);
		array_for_each(pin, &orphan->pins)
			symbols_unwind(pin->site);
	}
	resolve();
}

void enrich_histories(struct events *events)
{
	array_for_each(event, events)
		ask_about_histories(&event->histories);
	resolve();
}

/* Leaves out the inode numbers of pipes and sockets, so that ranks that wait alike fold. */
static char *name_descriptor(const struct sample *sample)
{
	struct span link = sysfile_link("/proc/%d/fd/%d", sample->tid, (int)sample->fd.value);
	char *name = link.at ? span_copy(link) : NULL;

	if (starts_with(name, "pipe:["))
		return arena_strdup("a pipe");
	return starts_with(name, "socket:[") ? arena_strdup("a socket") : name;
}

static const char *name_stopper(const struct sample *sample)
{
	struct task_status status = {};

	if (sample->flags & VMPIN_THREAD_FROZEN)
		return STOPPED_BY_FREEZER;
	if (sample->state == 'T')
		return sample->stop_signal ? arena_strdup(words_signal(sample->stop_signal)) : "a signal";
	task_read_status(sample->tid, &status);
	return !status.tracer ? STOPPED_BY_TRACER :
	       arena_strdup(scratch(STOPPED_BY_TRACER ", %s (pid %d)", procfs_read_comm(status.tracer) ?: "",
				    status.tracer));
}

void enrich_threads(struct source *source, struct processes *processes)
{
	array_for_each(process, processes) {
		python_read_threads(source, process);
		ask_about_threads(&process->threads);
		array_for_each(sample, &process->threads) {
			if (sample->fd.known)
				sample->file = name_descriptor(sample);
			if (sample_is_stopped(sample))
				sample->stopped_by = name_stopper(sample);
		}
	}
	resolve_threads(processes);
}
