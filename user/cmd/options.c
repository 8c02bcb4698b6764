// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "cmd/command.h"
#include "cmd/values.h"
#include "lib/util.h"
#include "symbols/find.h"

#define ALWAYS			(TAKES(HELP) | TAKES(JSON))
#define FIRST_LONG_ONLY		256
#define LONGEST_SUGGESTED	32
#define SHORTEST_INTERVAL	(10 * NSEC_PER_MSEC)

static const struct spec {
	const char *name;
	char letter;
	const char *value, *help;
} specs[OPTION_COUNT] = {
	[OPTION_HELP] = { "help", 'h', NULL, "show this help" },
	[OPTION_JSON] = { "json", 'J', NULL, "answer in JSON, on one line" },
	[OPTION_VERBOSE] = { "verbose", 'v', NULL, "show harmless findings and every stack" },
	[OPTION_FAIL_ON] = { "fail-on", 0, "LEVEL",
			     "exit 1 from 'warning' (the default) or 'error'" },
	[OPTION_SOURCE] = { "source", 0, "NAME", "use only 'module' or only 'procfs'" },
	[OPTION_FILE] = { "output", 'o', "FILE", "also save the JSON; %h host, %r rank, %j job" },
	[OPTION_CHECK] = { "check", 0, "INTERVAL",
			   "also check the job as it runs, such as every 10s" },
	[OPTION_KILL_HUNG] = { "kill-hung", 0, "TIME", "end the job once it has provably hung for so long" },
	[OPTION_ALL_NODES] = { "all-nodes", 0, NULL, "with --job: ask each of its nodes through srun" },
	[OPTION_TIMEOUT] = { "timeout", 0, "TIME", "wait so long for the nodes' answers (30s)" },
	[OPTION_CORE] = { "core", 0, NULL, "the arguments are core files" },
	[OPTION_SYSROOT] = { "sysroot", 0, "FOLDER", "also seek programs and libraries under it" },
	[OPTION_PID] = { "pid", 'p', "PID", "only the latest process with this pid" },
	[OPTION_JOB] = { "job", 'j', "ID", "only this job, by its launcher's or scheduler's id" },
	[OPTION_USER] = { "user", 'u', "USER", "only this user, by name or uid" },
	[OPTION_NODE] = { "node", 0, "NAME", "only processes that Slurm started on this node" },
	[OPTION_SINCE] = { "since", 'S', "TIME", "10m, '1 hour ago', today, '2026-12-25 08:00'" },
	[OPTION_TRACER] = { "tracer", 0, "PID", "also predict whether this process could attach" },
	[OPTION_PINNED] = { "pinned", 0, NULL, "scan the page tables for pinned pages" },
	[OPTION_BY] = { "by", 0, "WHAT", "one row for each 'site', 'process', 'job' or 'user'" },
	[OPTION_FORMAT] = { "format", 0, "NAME", "'text', 'json' or 'prometheus'" },
	[OPTION_STACK_FORMAT] = { "format", 0, "NAME",
				  "'text', 'json', or 'folded' stacks for flame graphs" },
	[OPTION_HTML] = { "html", 0, "FILE", "also save the job as one page, for a browser" },
	[OPTION_QUICK] = { "quick", 0, NULL, "leave out the metrics that take every pin and failure" },
	[OPTION_COLUMNS] = { "output", 'o', "LIST",
			     "the columns to show; +LIST adds to the default" },
	[OPTION_NOHEADINGS] = { "noheadings", 'n', NULL, "print only the rows" },
	[OPTION_BYTES] = { "bytes", 'b', NULL, "sizes in bytes, ages in seconds" },
	[OPTION_SORT] = { "sort", 'x', "COLUMN", "sort by a column; -COLUMN for descending" },
};

/* Counts insertions, deletions, substitutions and swaps of adjacent letters as one edit each. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows = strlen(a), columns = strlen(b);
	size_t cost[LONGEST_SUGGESTED + 1][LONGEST_SUGGESTED + 1];

	if (rows > LONGEST_SUGGESTED || columns > LONGEST_SUGGESTED)
		return SIZE_MAX;
	for (size_t i = 0; i <= rows; i++)
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			cost[i][j] = min64(min64(cost[i - 1][j], cost[i][j - 1]) + 1,
					   cost[i - 1][j - 1] +
						   (tolower((unsigned char)a[i - 1]) != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				cost[i][j] = min64(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	return cost[rows][columns];
}

const char *options_suggest(const char *word, const char *const *candidates, size_t count)
{
	size_t least = strlen(word) > 3 ? 3 : 2;
	const char *best = NULL;

	for (size_t i = 0; i < count; i++) {
		size_t shared = min64(strlen(word), strlen(candidates[i]));
		size_t edits = edit_distance(word, candidates[i]);

		if (shared >= 3 && !strncasecmp(word, candidates[i], shared))
			edits = min64(edits, 1);
		if (edits < least) {
			least = edits;
			best = candidates[i];
		}
	}
	return best;
}

static bool takes(const struct command *command, enum option_id id)
{
	return (command->options | ALWAYS) >> id & 1;
}

static void print_help(const struct command *command)
{
	printf("Usage: vmpin %s [OPTION...]%s%s\n\n%s\n%s\nOptions:\n", command->name,
	       *command->arguments ? " " : "", command->arguments, command->summary,
	       command->details ? scratch("%s\n", command->details) : "");
	for (enum option_id id = OPTION_COUNT; id-- > 0;) {
		const struct spec *spec = &specs[id];

		if (takes(command, id))
			printf("  %s --%-16s %s\n",
			       spec->letter ? scratch("-%c,", spec->letter) : "   ",
			       scratch("%s %s", spec->name, spec->value ?: ""), spec->help);
	}
	if (command->columns) {
		puts("\nColumns:");
		table_print_help(command->columns, stdout);
	}
}

static int index_of(const struct spec *spec, const char *value, const char *const *choices)
{
	const char *list = NULL;

	for (int i = 0; choices[i]; i++) {
		if (!strcasecmp(value_trim(value), choices[i]))
			return i;
		list = list ? scratch("%s or '%s'", list, choices[i]) : scratch("'%s'", choices[i]);
	}
	fail("--%s cannot be '%s': use %s", spec->name, value, list);
}

static const char *parse_user(const char *text, struct maybe *uid)
{
	const struct passwd *entry;
	char *end;

	*uid = known(strtoul(text, &end, 10));
	if (isdigit((unsigned char)*text) && !*end && uid->value <= UINT32_MAX)
		return NULL;
	entry = getpwnam(text);
	if (!entry)
		return "is no user here: give a name that 'id' knows, or a uid";
	*uid = known(entry->pw_uid);
	return NULL;
}

static const char *parse_name(const char *text, const char **name)
{
	*name = xstrdup(value_trim(text));
	return **name ? NULL : "is empty: is the variable that should hold it set?";
}

static const char *parse_sysroot(const char *path)
{
	struct stat folder;

	if (stat(path, &folder))
		return scratch("cannot be read (%s)", strerror(errno));
	if (!S_ISDIR(folder.st_mode))
		return "is no folder: unpack or mount an image first";
	find_add_root(path);
	return NULL;
}

#define CHOICES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const char *apply(enum option_id id, const char *value, struct options *options)
{
	const struct spec *spec = &specs[id];
	int choice;

	switch (id) {
	case OPTION_JSON:
		options->json = true;
		break;
	case OPTION_VERBOSE:
		options->verbose = true;
		break;
	case OPTION_FAIL_ON:
		options->fail_on = SEVERITY_WARNING +
				   index_of(spec, value, CHOICES("warning", "error"));
		break;
	case OPTION_SOURCE:
		options->only_procfs = index_of(spec, value, CHOICES("module", "procfs"));
		options->only_module = !options->only_procfs;
		break;
	case OPTION_FILE:
		options->file = value;
		return *value ? NULL : "is empty: name a file";
	case OPTION_HTML:
		options->html = value;
		return *value ? NULL : "is empty: name a file";
	case OPTION_CHECK:
		return value_parse_duration(value, &options->check_interval) ?:
		       options->check_interval < SHORTEST_INTERVAL ? "is under 10ms" : NULL;
	case OPTION_KILL_HUNG:
		return value_parse_duration(value, &options->kill_hung) ?:
		       options->kill_hung < NSEC_PER_SEC ? "is under 1s" : NULL;
	case OPTION_ALL_NODES:
		options->all_nodes = true;
		break;
	case OPTION_TIMEOUT:
		return value_parse_duration(value, &options->timeout) ?:
		       options->timeout < NSEC_PER_SEC ? "is under 1s" : NULL;
	case OPTION_CORE:
		options->core = true;
		break;
	case OPTION_SYSROOT:
		return parse_sysroot(value);
	case OPTION_PID:
		return value_parse_pid(value, &options->pid);
	case OPTION_JOB:
		return parse_name(value, &options->job);
	case OPTION_USER:
		return parse_user(value_trim(value), &options->user);
	case OPTION_NODE:
		return parse_name(value, &options->node);
	case OPTION_SINCE:
		return value_parse_time(value, wall_ns(), &options->since);
	case OPTION_TRACER:
		return value_parse_pid(value, &options->tracer);
	case OPTION_PINNED:
		options->pinned = true;
		break;
	case OPTION_BY:
		options->by = BY_SITE +
			      index_of(spec, value, CHOICES("site", "process", "job", "user"));
		break;
	case OPTION_QUICK:
		options->quick = true;
		break;
	case OPTION_FORMAT:
		choice = index_of(spec, value, CHOICES("text", "json", "prometheus"));
		options->json = choice == 1;
		options->prometheus = choice == 2;
		break;
	case OPTION_STACK_FORMAT:
		choice = index_of(spec, value, CHOICES("text", "json", "folded"));
		options->json = choice == 1;
		options->folded = choice == 2;
		break;
	case OPTION_COLUMNS:
		options->table.columns = value;
		break;
	case OPTION_NOHEADINGS:
		options->table.noheadings = true;
		break;
	case OPTION_BYTES:
		options->table.bytes = true;
		break;
	case OPTION_SORT:
		options->table.sort = value;
		break;
	default:
		break;
	}
	return NULL;
}

struct grammar {
	struct option longs[OPTION_COUNT + 1];
	const char *names[OPTION_COUNT];
	char shorts[2 * OPTION_COUNT + 3];
	size_t count;
};

static int code_of(enum option_id id)
{
	return specs[id].letter ?: FIRST_LONG_ONLY + (int)id;
}

static void build_grammar(const struct command *command, struct grammar *grammar)
{
	char *letters = stpcpy(grammar->shorts, command->runs_arguments ? "+:" : ":");

	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		const struct spec *spec = &specs[id];

		if (!takes(command, id))
			continue;
		grammar->names[grammar->count] = spec->name;
		grammar->longs[grammar->count++] = (struct option){
			spec->name, spec->value ? required_argument : no_argument, NULL, code_of(id)
		};
		if (spec->letter)
			letters = stpcpy(letters,
					 scratch("%c%s", spec->letter, spec->value ? ":" : ""));
	}
}

static const char *reject(const struct command *command, const struct grammar *grammar,
			  const char *word, int code)
{
	const char *name = scratch("%.*s", (int)strcspn(word, "="), word), *guess;

	if (code == ':')
		return scratch("%s needs a value: see 'vmpin %s --help'", word, command->name);
	if (optopt && strncmp(word, "--", 2))
		return scratch("%s has no option -%c: see 'vmpin %s --help'", command->name, optopt,
			       command->name);
	if (optopt)
		return scratch("%s takes no value: see 'vmpin %s --help'", name, command->name);
	guess = options_suggest(name + strspn(name, "-"), grammar->names, grammar->count);
	if (guess)
		return scratch("%s has no option %s: did you mean --%s?", command->name, name,
			       guess);
	return scratch("%s has no option %s: see 'vmpin %s --help'", command->name, name,
		       command->name);
}

/* Finds --json in a first pass, so that an error in an earlier option is also printed as JSON. */
static void look_for_json(const struct grammar *grammar, int argc, char **argv)
{
	char **copy = xcopy(argv, (argc + 1) * sizeof(*argv));
	int code;

	optind = 0;
	while ((code = getopt_long(argc, copy, grammar->shorts, grammar->longs, NULL)) != -1)
		if (code == code_of(OPTION_JSON))
			fail_as_json();
	free(copy);
}

void options_parse(const struct command *command, int argc, char **argv, struct options *options)
{
	struct grammar grammar = {};
	int code;

	*options = (struct options){ .fail_on = SEVERITY_WARNING };
	build_grammar(command, &grammar);
	/* The standard output of "run" belongs to the job, so no JSON error may go there. */
	if (!command->runs_arguments)
		look_for_json(&grammar, argc, argv);

	optind = 0;
	while ((code = getopt_long(argc, argv, grammar.shorts, grammar.longs, NULL)) != -1) {
		enum option_id id = 0;
		const char *problem;

		if (code == ':' || code == '?')
			fail("%s", reject(command, &grammar, argv[optind - 1], code));
		while (!takes(command, id) || code_of(id) != code)
			id++;
		if (id == OPTION_HELP) {
			print_help(command);
			exit(EXIT_CLEAN);
		}
		problem = apply(id, optarg, options);
		if (problem)
			fail("--%s '%s' %s", specs[id].name, optarg, problem);
	}
	if (options->timeout && !options->all_nodes)
		fail("--timeout is for --all-nodes: add that, or drop it");
	options->table.json = options->json;
	options->arguments = argv + optind;
	options->count = argc - optind;
	if (options->count < command->fewest)
		fail("%s needs an argument: vmpin %s %s", command->name, command->name,
		     command->arguments);
	if (command->most >= 0 && options->count > command->most)
		fail("%s does not take '%s': see 'vmpin %s --help'", command->name,
		     options->arguments[command->most], command->name);
}
