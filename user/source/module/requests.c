// SPDX-License-Identifier: GPL-2.0
#include "source/module.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/arena.h"

/* Once the mmap lock has been seen free, a dump waits this long each time it needs the lock. */
#define DUMP_TIMEOUT_MS 500
#define LISTEN_REPEATS 3

/* Secret memory has no flag of its own, but is always VM_DONTDUMP. */
#define FLAGS_FOR_CHECK (VMPIN_VM(DONTCOPY) | VMPIN_VM(WIPEONFORK) | VMPIN_VM(IO) | \
			 VMPIN_VM(PFNMAP) | VMPIN_VM(HUGETLB) | VMPIN_VM(EXEC) | VMPIN_VM(DONTDUMP))

/* A process, and the open file that proves to the module that the reader may see it. */
struct subject {
	pid_t pid;
	int proof;			/* negative if not needed, or if the open failed */
};

/* Tries each thread, because a first thread that has exited no longer has the address space. */
static int open_proof(pid_t pid)
{
	DIR *threads = opendir(scratch("/proc/%d/task", pid));
	const struct dirent *entry;
	int fd = -1;
	char byte;

	while (threads && fd < 0 && (entry = readdir(threads))) {
		if (entry->d_name[0] == '.')
			continue;
		fd = openat(dirfd(threads), scratch("%s/auxv", entry->d_name),
			    O_RDONLY | O_CLOEXEC);
		if (fd >= 0 && read(fd, &byte, 1) != 1) {
			close(fd);
			fd = -1;
		}
	}
	if (threads)
		closedir(threads);
	return fd;
}

static struct subject subject_open(pid_t pid, bool sees_all)
{
	return (struct subject){ pid, sees_all ? -1 : open_proof(pid) };
}

static void subject_close(const struct subject *subject)
{
	if (subject->proof >= 0)
		close(subject->proof);
}

static struct nl_msg *request_about(const struct netlink *link, enum vmpin_cmd command,
				    const struct subject *subject, uint32_t timeout_ms)
{
	bool dump = command != VMPIN_CMD_GET_PROCESS && command != VMPIN_CMD_GET_ACCESS &&
		    command != VMPIN_CMD_WATCH_RETURN;
	struct nl_msg *request = netlink_request(link, command, dump);

	nla_put_u32(request, VMPIN_A_PID, subject->pid);
	nla_put_u32(request, VMPIN_A_TIMEOUT_MS, timeout_ms);
	if (subject->proof >= 0)
		nla_put_u32(request, VMPIN_A_PROOF_FD, subject->proof);
	return request;
}

int module_read_status(struct netlink *link, struct module_status *status)
{
	*status = (struct module_status){};
	return netlink_call(link, netlink_request(link, VMPIN_CMD_GET_STATUS, false),
			    &(struct decoder){ .status = status });
}

static void adopt_image(struct image *image, const struct actor *actor)
{
	image->pid = actor->pid;
	image->start_time = actor->start_time;
	image->uid = actor->uid;
}

static int call_for(struct netlink *link, struct nl_msg *request, struct process *process)
{
	struct decoder decoder = { .process = process };
	int err = netlink_call(link, request, &decoder);

	array_for_each(definition, &decoder.definitions)
		if (definition->image)
			adopt_image(definition->image, &process->actor);
	return err;
}

static int read_summary(struct netlink *link, const struct subject *subject,
			struct process *process, bool totals)
{
	struct nl_msg *request = request_about(link, VMPIN_CMD_GET_PROCESS, subject, 0);
	int err;

	*process = (struct process){ .actor.pid = subject->pid };
	err = call_for(link, request, process);
	if (err || process->lock || !totals)
		return err;
	request = request_about(link, VMPIN_CMD_GET_PROCESS, subject, DUMP_TIMEOUT_MS);
	nla_put_flag(request, VMPIN_A_CENSUS);
	*process = (struct process){ .actor.pid = subject->pid };
	return call_for(link, request, process);
}

static int read_maps(struct netlink *link, const struct subject *subject, struct process *process,
		     unsigned int parts)
{
	struct nl_msg *request = request_about(link, VMPIN_CMD_GET_MAPS, subject, DUMP_TIMEOUT_MS);
	int err;

	if (!(parts & PART_MAPS))
		nla_put_u64(request, VMPIN_A_ANY_FLAGS, FLAGS_FOR_CHECK);
	if (parts & PART_IMAGE)
		nla_put_flag(request, VMPIN_A_FILE_DETAILS);
	err = call_for(link, request, process);
	process->maps_changed = link->interrupted;

	adopt_image(&process->image, &process->actor);
	array_for_each(mapping, &process->maps)
		if ((parts & PART_IMAGE) && (mapping->flags & VMPIN_VM(EXEC)) && mapping->name &&
		    (mapping->device || !(mapping->flags & VMPIN_VM(WRITE))))
			*arena_add(&process->image.code) = *mapping;
	return err;
}

static int read_parts(struct netlink *link, const struct subject *subject, struct process *process,
		      unsigned int parts)
{
	const struct {
		enum vmpin_cmd command;
		bool wanted;
	} dumps[] = {
		{ VMPIN_CMD_GET_PINNED, parts & PART_SCAN },
		{ VMPIN_CMD_GET_PINS,
		  (parts & PART_PINS) && (process->usage.pins.value || process->usage.unpinned.value) },
		{ VMPIN_CMD_GET_HISTORY, (parts & PART_HISTORY) && process->usage.pins_made.value },
		{ VMPIN_CMD_GET_MARKS,
		  (parts & PART_MARKS) && process->totals.hidden_ranges.value },
		{ VMPIN_CMD_GET_HOLES, (parts & PART_HOLES) && process->usage.holes.value },
		{ VMPIN_CMD_GET_THREADS, parts & PART_THREADS },
	};
	int err = 0;

	if (parts & (PART_MAPS | PART_NOTABLE_MAPS))
		err = read_maps(link, subject, process, parts);
	for (size_t i = 0; i < ARRAY_SIZE(dumps) && !err; i++)
		if (dumps[i].wanted)
			err = call_for(link, request_about(link, dumps[i].command, subject,
							   DUMP_TIMEOUT_MS), process);
	process->scanned = !err && (parts & PART_SCAN);
	return err;
}

int module_read_process(struct netlink *link, bool sees_all, struct process *process,
			unsigned int parts)
{
	struct subject subject = subject_open(process->actor.pid, sees_all);
	int err = read_summary(link, &subject, process, parts & PART_TOTALS);

	if (!err && !process->lock)
		err = read_parts(link, &subject, process, parts);
	/* The mmap lock was taken in the middle of a dump, so the process was only partly read. */
	if (err == -EBUSY) {
		err = read_summary(link, &subject, process, false);
		process->lock = process->lock ?: arena_alloc(sizeof(*process->lock));
	}
	subject_close(&subject);
	return err;
}

int module_read_unlocked(struct netlink *link, bool sees_all, struct process *process,
			 unsigned int parts)
{
	struct subject subject = subject_open(process->actor.pid, sees_all);
	int err = 0;

	if ((parts & PART_PINS) && process->usage.pins.value)
		err = call_for(link, request_about(link, VMPIN_CMD_GET_PINS, &subject, 0), process);
	if (!err && (parts & PART_THREADS))
		err = call_for(link, request_about(link, VMPIN_CMD_GET_THREADS, &subject, 0), process);
	subject_close(&subject);
	return err;
}

int module_read_interp_frames(struct netlink *link, bool sees_all, struct process *process,
		       const struct vmpin_recipe *recipe)
{
	struct process again = { .actor = process->actor };
	int memory = open(scratch("/proc/%d/mem", process->threads.items->tid), O_RDONLY | O_CLOEXEC);
	struct subject subject;
	struct nl_msg *request;
	int err;

	if (memory < 0)
		return -errno;
	subject = subject_open(process->actor.pid, sees_all);
	request = request_about(link, VMPIN_CMD_GET_THREADS, &subject, DUMP_TIMEOUT_MS);
	nla_put_u32(request, VMPIN_A_MEMORY_FD, memory);
	nla_put(request, VMPIN_A_RECIPES, sizeof(*recipe), recipe);
	err = call_for(link, request, &again);
	if (!err)
		process->threads = again.threads;
	subject_close(&subject);
	close(memory);
	return err;
}

struct maybe module_watch_return(struct netlink *link, bool sees_all, pid_t tid, uint64_t address)
{
	struct subject subject = subject_open(tid, sees_all);
	struct nl_msg *request = request_about(link, VMPIN_CMD_WATCH_RETURN, &subject, 0);
	struct decoder decoder = {};

	nla_put_u64(request, VMPIN_A_START, address);
	netlink_call(link, request, &decoder);
	subject_close(&subject);
	return decoder.unreached;
}

int module_read_access(struct netlink *link, bool sees_all, pid_t tracer, pid_t target,
		       struct access *access)
{
	struct subject first = subject_open(tracer, sees_all),
		       second = subject_open(target, sees_all);
	struct nl_msg *request = request_about(link, VMPIN_CMD_GET_ACCESS, &second, 0);
	int err;

	nla_put_u32(request, VMPIN_A_TRACER_PID, tracer);
	if (first.proof >= 0)
		nla_put_u32(request, VMPIN_A_TRACER_PROOF_FD, first.proof);
	err = netlink_call(link, request, &(struct decoder){ .access = access });
	subject_close(&first);
	subject_close(&second);
	return err;
}

/* The decoder allocated every image, so casting away const is safe. */
static void adopt_site(const struct site *site, const struct actor *actor)
{
	if (site && site->image && actor)
		adopt_image((struct image *)site->image, actor);
}

int module_read_events(struct netlink *link, const struct event_filter *filter,
		       struct events *events)
{
	struct nl_msg *request = netlink_request(link, VMPIN_CMD_GET_EVENTS, true);
	int err;

	nla_put_u64(request, VMPIN_A_TAG, filter->tag);
	nla_put_u64(request, VMPIN_A_SINCE, filter->since);
	nla_put_u64(request, VMPIN_A_AFTER_STAMP, filter->after_stamp);
	if (filter->pid)
		nla_put_u32(request, VMPIN_A_PID, filter->pid);
	if (filter->exits)
		nla_put_flag(request, VMPIN_A_EXITS);
	if (filter->kills)
		nla_put_flag(request, VMPIN_A_KILLS);
	err = netlink_call(link, request, &(struct decoder){ .events = events });

	array_for_each(event, events) {
		adopt_site(event->site, &event->actor);
		adopt_site(event->fault_site, &event->actor);
		adopt_site(event->threads.fork_site, &event->actor);
		array_for_each(sample, &event->threads) {
			adopt_site(sample->site, &event->actor);
			adopt_site(sample->fault_site, &event->actor);
		}
		array_for_each(history, &event->histories)
			adopt_site(history->site, &event->actor);
		if (!event->hole)
			continue;
		adopt_site(event->hole->mark_site, event->hole->parent);
		array_for_each(pin, &event->hole->pins)
			adopt_site(pin->site, event->hole->parent);
	}
	return err;
}

int module_read_orphans(struct netlink *link, struct orphans *orphans)
{
	int err;

	*orphans = (struct orphans){};
	err = netlink_call(link, netlink_request(link, VMPIN_CMD_GET_ORPHANS, true),
			   &(struct decoder){ .orphans = orphans });
	array_for_each(orphan, orphans)
		array_for_each(pin, &orphan->pins)
			adopt_site(pin->site, &orphan->actor);
	return err;
}

static int ask_to_listen(struct netlink *link)
{
	struct nl_msg *request = netlink_request(link, VMPIN_CMD_LISTEN, false);

	nla_put_flag(request, VMPIN_A_NOTIFY);
	return netlink_call(link, request, &(struct decoder){});
}

/*
 * ENOBUFS says only that the reply was lost. In a flood, notifications have filled the socket, and
 * they prove success because only a listener gets any. Otherwise the kernel had no memory for its
 * acknowledgement, which may have been a refusal, so the request is repeated.
 */
int module_listen(struct netlink *link)
{
	int err = ask_to_listen(link);

	for (int repeats = 0; err == -ENOBUFS; repeats++) {
		if (netlink_skip_to_message(link))
			return 0;
		if (repeats == LISTEN_REPEATS)
			break;
		err = ask_to_listen(link);
		if (err == -EALREADY)
			return 0;
	}
	return err;
}

int module_take_tag(struct netlink *link, struct blob recipes, uint64_t *tag)
{
	struct nl_msg *request = netlink_request(link, VMPIN_CMD_LISTEN, false);
	struct decoder decoder = {};
	int err;

	nla_put_flag(request, VMPIN_A_NEW_TAG);
	if (recipes.size)
		nla_put(request, VMPIN_A_RECIPES, (int)recipes.size, recipes.data);
	else
		nla_put_flag(request, VMPIN_A_TRIAL);
	err = netlink_call(link, request, &decoder);
	*tag = decoder.tag;
	return err;
}
