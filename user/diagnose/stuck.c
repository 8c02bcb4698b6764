// SPDX-License-Identifier: GPL-2.0
/* Explains mm.lock-stuck: a thread holds a process's mmap lock and makes no progress. */
#include <string.h>

#include "diagnose/rules.h"

#define QUEUED_NAMED 5

static json_t *json_texts(char *const *texts, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, json_text(texts[i]));
	return array;
}

static json_t *json_sleeper(const struct sleeper *sleeper)
{
	return json_pack("{si,si,so,so,so,so,so}",
			 "pid", sleeper->pid,
			 "tid", sleeper->tid,
			 "comm", json_text(sleeper->comm),
			 "state", json_text(scratch("%c", sleeper->state)),
			 "wchan", json_text(sleeper->wchan),
			 "reading", json_text(sleeper->reading),
			 "kernel_stack",
			 json_texts(sleeper->kernel_stack.items, sleeper->kernel_stack.count));
}

static json_t *json_sleepers(const struct sleeper *sleepers, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, json_sleeper(&sleepers[i]));
	return array;
}

/* Returns the first kernel module in the stack, whose frames read "function+0x1/0x2 [module]". */
static const char *module_of(const struct sleeper *sleeper)
{
	array_for_each(frame, &sleeper->kernel_stack) {
		const char *name = strchr(*frame, '[');

		if (name)
			return scratch("%.*s", (int)strcspn(name + 1, "] "), name + 1);
	}
	return NULL;
}

static void say_holder(json_t *finding, const struct lock *lock)
{
	const struct sleeper *holder = NULL;
	const char *module, *place;

	array_for_each(thread, &lock->threads)
		if (thread->tid == lock->holder)
			holder = thread;
	finding_note(finding, "holder", holder ? json_sleeper(holder) : json_null());
	finding_note(finding, "holder_is_guess", json_boolean(!lock->writer));
	if (!holder) {
		finding_say(finding,
			    "The holder is %s. The evidence has the kernel stacks of the sleeping "
			    "threads, where they could be read.",
			    lock->holder ? scratch("%sthread %d", lock->writer ? "" : "probably ",
						   lock->holder) :
					   "not known");
		return;
	}
	module = module_of(holder);
	place = holder->wchan ?: "the kernel";
	finding_sign_text(finding, place);
	finding_note(finding, "module", json_text(module));
	finding_say(finding, "Thread %d (%s) %s, and sleeps in %s%s.%s", holder->tid,
		    holder->comm ?: "?", lock->writer ? "holds it for writing" :
		    "is the likely holder (the kernel does not record readers)", place,
		    module ? scratch(", under the module %s", module) : "",
		    holder->kernel_stack.count ? "" : " Root can see its whole kernel stack.");
}

static void say_queue(json_t *finding, const struct lock *lock)
{
	const char *names = NULL;

	for (size_t i = 0; i < lock->queued.count && i < QUEUED_NAMED; i++) {
		const struct sleeper *waiter = &lock->queued.items[i];

		names = words_append(names, scratch("%d (%s)", waiter->tid, waiter->comm ?: "?"));
	}
	finding_note(finding, "queued", json_sleepers(lock->queued.items, lock->queued.count));
	if (lock->queued.count > QUEUED_NAMED)
		names = scratch("%s and %zu more", names, lock->queued.count - QUEUED_NAMED);
	finding_say(finding, "%sWhatever reads its cmdline, environ or maps waits too, as ps, top "
			     "and htop do.", names ? scratch("Queued behind it: %s. ", names) : "");
}

static void say_mounts(json_t *finding, const struct lock *lock)
{
	const struct suspect_mount *first = lock->mounts.count ? lock->mounts.items : NULL;
	json_t *mounts = json_array();

	array_for_each(mount, &lock->mounts)
		json_array_append_new(mounts,
				      json_pack("{so,so,so,so,so}",
						"mount_point", json_text(mount->mount_point),
						"type", json_text(mount->type),
						"source", json_text(mount->source),
						"waiting", json_maybe(mount->waiting),
						"open_files", json_texts(mount->files.items,
									 mount->files.count)));
	finding_note(finding, "suspect_mounts", mounts);
	/* A writer seldom waits for a file, so a mount is blamed only with unanswered requests. */
	if (!first || (lock->writer && !first->waiting.value)) {
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "The lock is freed when what the holder waits for comes. Try 'kill "
			    "-KILL' on the holder; if it stays, an administrator must revive that "
			    "driver or file system, or drain and reboot the node. 'vmpin ps' works "
			    "meanwhile.");
		return;
	}
	finding_say(finding, "It may be waiting for the %s file system at %s%s%s.", first->type,
		    first->mount_point,
		    first->files.count ?
			    scratch(", where the process has %s open", first->files.items[0]) :
			    "",
		    first->waiting.value ? scratch("; that has %s unanswered",
						   words_count(first->waiting.value, "request")) :
					   "");
	finding_fix(finding, NEEDS_ADMINISTRATOR,
		    "Bring back the server of %s%s. 'vmpin ps' works meanwhile.",
		    first->mount_point,
		    strncmp(first->type, "fuse", strlen("fuse")) ?
			    ", or have an administrator force the unmount ('umount -f')" :
			    ", or end that server; an administrator can also abort the connection "
			    "in /sys/fs/fuse/connections");
}

static void predict_stuck(const struct inquiry *inquiry, const struct process *process)
{
	const struct lock *lock = process->lock;
	json_t *finding;

	if (!lock || !lock->stuck)
		return;
	finding = finding_add(inquiry, CAUSE_MM_LOCK_STUCK, SEVERITY_ERROR);
	finding_what(finding, "its mmap lock was taken and nothing moved for %s ms",
		     words_number(lock->waited_ms));
	finding_note(finding, "waited_ms", json_count(lock->waited_ms));
	finding_note(finding, "threads", json_sleepers(lock->threads.items, lock->threads.count));
	say_holder(finding, lock);
	say_mounts(finding, lock);
	say_queue(finding, lock);
}

const struct rule rule_stuck = { .predict = predict_stuck };
