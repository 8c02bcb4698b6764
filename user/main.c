// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "cmd/command.h"
#include "lib/util.h"

static const struct command *const commands[] = {
	&command_run, &command_why, &command_watch, &command_check, &command_stacks, &command_ps,
	&command_maps, &command_pins, &command_addr, &command_report, &command_status,
	&command_selftest,
};

static void print_help(void)
{
	puts("Usage: vmpin COMMAND [OPTION...] [ARGUMENT...]\n\n"
	     "Names the cause when a job hangs, or fork, ptrace or pinned memory fails.\n\nCommands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-8s %s\n", commands[i]->name, commands[i]->summary);
	puts("\n'vmpin COMMAND --help' lists a command's options, and --version the release.\n"
	     "Exit status: 0 nothing found, 1 a warning or error found, 2 could not answer.");
}

static const struct command *find_command(const char *name)
{
	const char *names[ARRAY_SIZE(commands)], *guess;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcasecmp(name, commands[i]->name))
			return commands[i];
		names[i] = commands[i]->name;
	}
	if (name[0] == '-')
		fail("%s is no option of vmpin itself: put it after a command, or see "
		     "'vmpin --help'", name);
	guess = options_suggest(name, names, ARRAY_SIZE(names));
	if (guess)
		fail("there is no command '%s': did you mean 'vmpin %s'?", name, guess);
	fail("there is no command '%s': see 'vmpin --help'", name);
}

/* Keeps a socket from taking the place of a closed stream. A job still finds it closed. */
static void occupy_standard_descriptors(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

static int dispatch(int argc, char **argv)
{
	static struct options options;
	const struct command *command;
	bool help;

	if (argc < 2)
		fail("no command was given: see 'vmpin --help'");
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts("vmpin " VMPIN_VERSION);
		return EXIT_CLEAN;
	}
	help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
	if (help && argc == 2) {
		print_help();
		return EXIT_CLEAN;
	}
	command = find_command(argv[help ? 2 : 1]);
	if (help)
		options_parse(command, 2, (char *[]){ argv[2], "--help", NULL }, &options);
	options_parse(command, argc - 1, argv + 1, &options);
	return command->run(&options);
}

int main(int argc, char **argv)
{
	int status;

	occupy_standard_descriptors();
	setlocale(LC_CTYPE, "");
	tzset();
	status = dispatch(argc, argv);
	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE) {
		complain("cannot write the answer: %s", strerror(errno));
		return EXIT_NO_ANSWER;
	}
	return status;
}
