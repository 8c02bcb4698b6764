// SPDX-License-Identifier: GPL-2.0
/*
 * Only in the static program. A static glibc still loads the node's name services, character sets
 * and libraries. Those belong to another glibc and would crash it, so the linker sends every call
 * that could load one here.
 */
#include <grp.h>
#include <langinfo.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define GETENT "/usr/bin/getent"

/* A cluster's users are seldom in /etc/passwd, and the node's own program knows where they are. */
static struct passwd *ask_for_account(const char *key)
{
	static struct passwd entry;
	static char texts[4096];
	struct passwd *account = NULL;
	FILE *answer;
	int ends[2];
	pid_t child;

	if (pipe(ends))
		return NULL;
	child = fork();
	if (!child) {
		if (dup2(ends[1], STDOUT_FILENO) >= 0)
			execl(GETENT, "getent", "--", "passwd", key, NULL);
		_exit(1);
	}
	close(ends[1]);
	answer = fdopen(ends[0], "r");
	if (answer) {
		fgetpwent_r(answer, &entry, texts, sizeof(texts), &account);
		fclose(answer);
	} else {
		close(ends[0]);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
	return account;
}

struct passwd *__wrap_getpwnam(const char *name)
{
	/* getent would take "+0" for a uid. */
	return name[strspn(name, " \t+-0123456789")] ? ask_for_account(name) : NULL;
}

struct passwd *__wrap_getpwuid(uid_t uid)
{
	char key[sizeof("4294967295")];

	snprintf(key, sizeof(key), "%u", uid);
	return ask_for_account(key);
}

/* Without the user's other groups, root reads less on that user's behalf, and never more. */
int __wrap_initgroups(const char *user, gid_t group)
{
	return setgroups(1, &group);
}

char *__wrap_setlocale(int category, const char *locale)
{
	return "C";
}

/* The program asks only for the character set, which a locale's name tells. */
char *__wrap_nl_langinfo(nl_item item)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG", NULL };
	const char *locale = "";

	for (int i = 0; variables[i] && !*locale; i++)
		locale = getenv(variables[i]) ?: "";
	return strcasestr(locale, "UTF-8") || strcasestr(locale, "UTF8") ? "UTF-8" : "ASCII";
}

void *__wrap_dlopen(const char *file, int flags)
{
	return NULL;
}

char *__wrap_dlerror(void)
{
	return "a static program cannot load the node's libraries";
}
