// SPDX-License-Identifier: GPL-2.0
#include "symbols/reader.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/arena.h"
#include "symbols/server.h"

#define START_SECONDS	5
#define NO_GROUP	65534

struct reader {
	uid_t uid;
	enum { READER_READY, READER_GONE, READER_NEVER_STARTED } state;
	int socket;
};

static ARRAY(struct reader *) readers;

/* For a user without an account, as in a container. */
static gid_t process_group(const struct image *image)
{
	struct stat process;

	if (stat(scratch("/proc/%d", image->pid), &process) || process.st_uid != image->uid)
		return NO_GROUP;
	return process.st_gid;
}

static bool become_owner(const struct image *image)
{
	const struct passwd *account = getpwuid(image->uid);
	gid_t gid = account ? account->pw_gid : process_group(image);

	if (account ? initgroups(account->pw_name, gid) : setgroups(0, NULL))
		return false;
	return !setresgid(gid, gid, gid) && !setresuid(image->uid, image->uid, image->uid);
}

static void restore_signals(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void run_reader(int socket, uid_t uid, const struct image *image)
{
	restore_signals();
	alarm(START_SECONDS + 1);
	if (dup2(socket, STDIN_FILENO) < 0)
		_exit(1);
	closefrom(STDIN_FILENO + 1);
	if (setsid() < 0 || chdir("/") || (uid != geteuid() && !become_owner(image)))
		_exit(1);
	/* It has a copy of the program's memory, with other users' evidence in it. */
	if (prctl(PR_SET_DUMPABLE, 0))
		_exit(1);
	server_run(STDIN_FILENO);
	_exit(0);
}

/*
 * The reader is an orphan from birth, so nobody waits for one that is stuck and the caller's own
 * wait() never meets it. It ends when its socket closes, or by its own alarm.
 */
static bool start(struct reader *reader, const struct image *image)
{
	struct cursor greeting;
	int ends[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return false;
	child = fork();
	if (!child) {
		if (!fork())
			run_reader(ends[1], reader->uid, image);
		_exit(0);
	}
	close(ends[1]);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	if (wire_receive(ends[0], monotonic_ns() + START_SECONDS * NSEC_PER_SEC, &greeting)) {
		close(ends[0]);
		return false;
	}
	reader->socket = ends[0];
	return true;
}

struct reader *reader_for(const struct image *image)
{
	uid_t uid = geteuid() ?: image->uid;
	struct reader *reader;

	array_for_each(old, &readers)
		if ((*old)->uid == uid && (*old)->state != READER_GONE)
			return (*old)->state == READER_READY ? *old : NULL;
	reader = arena_alloc(sizeof(*reader));
	*array_add(&readers) = reader;
	reader->uid = uid;
	reader->state = start(reader, image) ? READER_READY : READER_NEVER_STARTED;
	return reader->state == READER_READY ? reader : NULL;
}

static void dismiss(struct reader *reader)
{
	if (reader->state == READER_READY)
		close(reader->socket);
	reader->state = READER_GONE;
}

int reader_call(struct reader *reader, const struct message *request, unsigned int seconds,
		struct cursor *reply)
{
	uint64_t deadline = monotonic_ns() + seconds * NSEC_PER_SEC;
	int error = -EPIPE;

	if (reader->state == READER_READY && wire_send(reader->socket, request))
		error = wire_receive(reader->socket, deadline, reply);
	if (error) {
		dismiss(reader);
		*reply = (struct cursor){ 0 };
	}
	return error;
}

void readers_dismiss(void)
{
	array_for_each(reader, &readers)
		dismiss(*reader);
	readers.count = 0;
}
