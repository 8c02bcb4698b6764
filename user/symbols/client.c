// SPDX-License-Identifier: GPL-2.0
#include "symbols/client.h"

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

struct client {
	uid_t uid;
	enum { CLIENT_READY, CLIENT_GONE, CLIENT_NEVER_STARTED } state;
	int socket;
};

static ARRAY(struct client *) clients;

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

static _Noreturn void run_server(int socket, uid_t uid, const struct image *image)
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
 * The server is an orphan from birth, so nobody waits for one that is stuck and the caller's own
 * wait() never meets it. It ends when its socket closes, or by its own alarm.
 */
static bool start(struct client *client, const struct image *image)
{
	struct cursor greeting;
	int ends[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return false;
	child = fork();
	if (!child) {
		if (!fork())
			run_server(ends[1], client->uid, image);
		_exit(0);
	}
	close(ends[1]);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	if (wire_receive(ends[0], monotonic_ns() + START_SECONDS * NSEC_PER_SEC, &greeting)) {
		close(ends[0]);
		return false;
	}
	client->socket = ends[0];
	return true;
}

struct client *client_for(const struct image *image)
{
	uid_t uid = geteuid() ?: image->uid;
	struct client *client;

	array_for_each(old, &clients)
		if ((*old)->uid == uid && (*old)->state != CLIENT_GONE)
			return (*old)->state == CLIENT_READY ? *old : NULL;
	client = arena_alloc(sizeof(*client));
	*array_add(&clients) = client;
	client->uid = uid;
	client->state = start(client, image) ? CLIENT_READY : CLIENT_NEVER_STARTED;
	return client->state == CLIENT_READY ? client : NULL;
}

static void dismiss(struct client *client)
{
	if (client->state == CLIENT_READY)
		close(client->socket);
	client->state = CLIENT_GONE;
}

int client_call(struct client *client, const struct message *request, unsigned int seconds,
		struct cursor *reply)
{
	uint64_t deadline = monotonic_ns() + seconds * NSEC_PER_SEC;
	int error = -EPIPE;

	if (client->state == CLIENT_READY && wire_send(client->socket, request))
		error = wire_receive(client->socket, deadline, reply);
	if (error) {
		dismiss(client);
		*reply = (struct cursor){ 0 };
	}
	return error;
}

void clients_dismiss(void)
{
	array_for_each(client, &clients)
		dismiss(*client);
	clients.count = 0;
}
