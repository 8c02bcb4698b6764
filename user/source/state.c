// SPDX-License-Identifier: GPL-2.0
#include "source/state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define RETRY_EVERY_US	10000
/* O_NONBLOCK keeps a FIFO from stalling the open. */
#define OPEN_FLAGS	(O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

/*
 * XDG_RUNTIME_DIR would not do: cron has none, and a logout empties the folder. Nor would /tmp,
 * where anyone can take a name.
 */
const char *state_folder(void)
{
	const char *chosen = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

	if (!geteuid())
		return "/run/vmpin";
	if (starts_with(chosen, "/"))
		return scratch("%s/vmpin", chosen);
	return starts_with(home, "/") ? scratch("%s/.local/state/vmpin", home) : NULL;
}

static const char *failed_to(const char *verb, const struct state *state, const char *name)
{
	return scratch("cannot %s %s/%s (%s)", verb, state->path, name, strerror(errno));
}

static bool is_private(int fd, mode_t type)
{
	struct stat file;

	return !fstat(fd, &file) && (file.st_mode & S_IFMT) == type && file.st_uid == geteuid() &&
	       !(file.st_mode & 0022);
}

static void make_parents(const char *path)
{
	for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/'))
		mkdir(scratch("%.*s", (int)(slash - path), path), 0700);
}

static const char *open_folder(struct state *state)
{
	make_parents(state->path);
	if (mkdir(state->path, 0700) && errno != EEXIST)
		return scratch("cannot make %s (%s)", state->path, strerror(errno));
	state->folder = open(state->path, O_RDONLY | OPEN_FLAGS);
	if (state->folder < 0 && errno != ELOOP)
		return scratch("cannot open %s (%s)", state->path, strerror(errno));
	if (!is_private(state->folder, S_IFDIR))
		return scratch("%s must be a folder that only you can write to, and no link",
			       state->path);
	return NULL;
}

static const char *not_private(const struct state *state, const char *name)
{
	return scratch("%s/%s must be a plain file that only you can write to: remove it",
		       state->path, name);
}

/* The lock has a file of its own, because each save replaces the other file. */
static const char *take_lock(struct state *state, unsigned int patience_ms)
{
	uint64_t deadline = monotonic_ns() + patience_ms * NSEC_PER_MSEC;
	const char *name = scratch("%s.lock", state->name);

	state->lock = openat(state->folder, name, O_RDWR | O_CREAT | OPEN_FLAGS, 0600);
	if (state->lock < 0 && errno != ELOOP)
		return failed_to("open", state, name);
	if (!is_private(state->lock, S_IFREG))
		return not_private(state, name);
	while (flock(state->lock, LOCK_EX | LOCK_NB)) {
		if (errno != EWOULDBLOCK)
			return failed_to("lock", state, name);
		if (monotonic_ns() >= deadline)
			return scratch("another vmpin still holds %s/%s", state->path, name);
		usleep(RETRY_EVERY_US);
	}
	return NULL;
}

static const char *load(struct state *state)
{
	int fd = openat(state->folder, state->name, O_RDONLY | OPEN_FLAGS);
	FILE *file;

	if (fd < 0 && errno == ENOENT) {
		state->json = json_object();
		return NULL;
	}
	if (fd < 0)
		return errno == ELOOP ? not_private(state, state->name) :
					failed_to("open", state, state->name);
	file = is_private(fd, S_IFREG) ? fdopen(fd, "r") : NULL;
	if (!file) {
		close(fd);
		return not_private(state, state->name);
	}
	state->json = json_loadf(file, 0, NULL);
	fclose(file);
	if (!json_is_object(state->json))
		return scratch("%s/%s is damaged: remove it", state->path, state->name);
	return NULL;
}

const char *state_open(struct state *state, const char *folder, const char *name,
		       unsigned int patience_ms)
{
	*state = (struct state){ .path = folder, .name = name, .folder = -1, .lock = -1 };
	return open_folder(state) ?: take_lock(state, patience_ms) ?: load(state);
}

static bool write_new(const struct state *state, const char *name)
{
	int fd = openat(state->folder, name, O_WRONLY | O_CREAT | O_EXCL | OPEN_FLAGS, 0600);
	FILE *file;
	bool written;

	if (fd < 0)
		return false;
	file = fdopen(fd, "w");
	if (!file) {
		close(fd);
		return false;
	}
	written = !json_print(state->json, file) && !fsync(fd);
	return !fclose(file) && written;
}

const char *state_save(const struct state *state)
{
	const char *draft = scratch("%s.new", state->name), *problem;

	/* A process that was killed may have left its draft. */
	unlinkat(state->folder, draft, 0);
	if (write_new(state, draft) && !renameat(state->folder, draft, state->folder, state->name))
		return NULL;
	problem = failed_to("write", state, state->name);
	unlinkat(state->folder, draft, 0);
	return problem;
}

void state_close(struct state *state)
{
	json_decref(state->json);
	if (state->lock >= 0)
		close(state->lock);
	if (state->folder >= 0)
		close(state->folder);
}
