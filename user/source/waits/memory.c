// SPDX-License-Identifier: GPL-2.0
/* Reads the arguments that waits keep in memory. A child does that, since such a read can block. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

#include "lib/arena.h"
#include "source/memory.h"
#include "source/sysfile.h"
#include "source/waits/follow.h"

#define PATIENCE_NS	NSEC_PER_SEC
#define MOST_BYTES	8192

struct need {
	struct following *wait;
	uint64_t address;
	size_t size;
};

struct needs {
	struct need *items;
	size_t count, capacity;
};

/* The maker of a named semaphore maps it under a first name, which it then deletes. */
static bool has_name(pid_t tid, uint64_t inode)
{
	DIR *folder = opendir(scratch("/proc/%d/root/dev/shm", tid));
	const struct dirent *entry;
	bool found = !folder;

	while (!found && (entry = readdir(folder)))
		found = entry->d_ino == inode;
	if (folder)
		closedir(folder);
	return found;
}

/* A shared mapping that has no name any more can only be had by a fork. */
static bool is_inherited(const struct need *need)
{
	struct span maps = sysfile_read("/proc/%d/maps", need->wait->thread->tid);

	while (maps.length) {
		struct span line = span_take(&maps, '\n');
		uint64_t start = span_number(span_take(&line, '-'), 16).value;

		if (start > need->address || need->address >= span_number(span_take_word(&line), 16).value)
			continue;
		if (!matches_any(span_copy(line), NAMES("*/dev/shm/sem.* (deleted)")))
			return matches_any(span_copy(line), NAMES("*/dev/zero (deleted)"));
		/* The inode follows the permissions, the offset and the device. */
		for (int field = 0; field < 3; field++)
			span_take_word(&line);
		return !has_name(need->wait->thread->tid, span_take_number(&line).value);
	}
	return false;
}

/* Each reply is one byte for is_inherited(), and then the memory. */
static void read_in_child(const void *context)
{
	const struct needs *needs = context;
	char reply[1 + MOST_BYTES];

	array_for_each(need, needs) {
		struct memory memory = memory_open(need->wait->thread->tid);
		size_t size = memory_read(&memory, need->address, reply + 1, need->size);

		memory_close(&memory);
		reply[0] = (char)(need->wait->thread->futex.known && is_inherited(need));
		if (!child_send(PARENT_SOCKET, reply, 1 + size))
			break;
	}
}

void following_read_memory(struct following *waits, const struct follower *const *followers, size_t count)
{
	struct needs needs = {};
	struct child reader;
	char *reply = NULL;
	ssize_t size = 0;

	for (size_t i = 0; i < count; i++) {
		struct need need = { .wait = &waits[i] };

		need.size = followers[i]->needs ? followers[i]->needs(need.wait, &need.address) : 0;
		if (need.size && need.size <= MOST_BYTES)
			*arena_add(&needs) = need;
	}
	if (!needs.count || !memory_start_reader(&reader, read_in_child, &needs))
		return;
	for (size_t i = 0; i < needs.count && size >= 0; i++) {
		size = child_receive(reader.socket, monotonic_ns() + PATIENCE_NS, (void **)&reply);
		if (size <= 1)
			continue;
		needs.items[i].wait->is_inherited = reply[0];
		needs.items[i].wait->memory = (struct blob){ arena_memdup(reply + 1, size - 1), size - 1 };
	}
	child_stop(&reader, size == -ETIMEDOUT);
	free(reply);
}
