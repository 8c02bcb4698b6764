// SPDX-License-Identifier: GPL-2.0
#include "symbols/client.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/arena.h"
#include "lib/child.h"
#include "symbols/server.h"

#define START_SECONDS	5
#define NO_GROUP	65534

struct client {
	uid_t uid;
	enum { CLIENT_READY, CLIENT_GONE, CLIENT_NEVER_STARTED } state;
	struct child server;
};

static ARRAY(struct client *) clients;

/* Returns the group to use for a user who has no account, as in a container. */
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

/* Root reads each user's files as that user. */
static uid_t uid_for(const struct image *image)
{
	return geteuid() ?: image->uid;
}

static void run_server(const void *image)
{
	restore_signals();
	alarm(START_SECONDS + 1);
	if (setsid() < 0 || chdir("/") || (uid_for(image) != geteuid() && !become_owner(image)))
		return;
	/* The server inherits vmpin's memory, which may hold other users' evidence. */
	if (!prctl(PR_SET_DUMPABLE, 0))
		server_run();
}

static int receive(struct client *client, unsigned int seconds, struct cursor *reply)
{
	int error = wire_receive(client->server.socket, monotonic_ns() + seconds * NSEC_PER_SEC,
				 reply);

	if (error) {
		child_stop(&client->server, error == -ETIMEDOUT);
		client->state = CLIENT_GONE;
	}
	return error;
}

struct client *client_for(const struct image *image)
{
	uid_t uid = uid_for(image);
	struct cursor greeting;
	struct client *client;

	array_for_each(old, &clients)
		if ((*old)->uid == uid && (*old)->state != CLIENT_GONE)
			return (*old)->state == CLIENT_READY ? *old : NULL;
	client = arena_alloc(sizeof(*client));
	*array_add(&clients) = client;
	client->uid = uid;
	if (child_start(&client->server, run_server, image) &&
	    !receive(client, START_SECONDS, &greeting))
		return client;
	client->state = CLIENT_NEVER_STARTED;
	return NULL;
}

int client_call(struct client *client, const struct message *request, unsigned int seconds,
		struct cursor *reply)
{
	*reply = (struct cursor){ 0 };
	if (client->state != CLIENT_READY)
		return -EPIPE;
	/* If the server has died, receive() reports the error. */
	child_send(client->server.socket, request->data, request->size);
	return receive(client, seconds, reply);
}

void clients_stop(void)
{
	array_for_each(client, &clients)
		if ((*client)->state == CLIENT_READY)
			child_stop(&(*client)->server, false);
	clients.count = 0;
}
