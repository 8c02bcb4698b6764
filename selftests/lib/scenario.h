/* SPDX-License-Identifier: GPL-2.0 */
/* A scenario is a function of the test program that runs in a fresh process and tells the truth. */
#ifndef SELFTESTS_SCENARIO_H
#define SELFTESTS_SCENARIO_H

#include "lib/command.h"

struct scenario {
	const char *name;
	void (*stage)(const char *arg);
	struct scenario *next;
};

struct scenario_options {
	const char *arg;		/* the scenario's parameter "arg"; "" by default */
	const char *const *options;	/* for vmpin run: ARGS("--check", "1s") */
};

/* SCENARIO(name) { ... } defines a function of that name, which stacks will show. */
#define SCENARIO(function)							\
	static void function(const char *arg);					\
	static struct scenario function##_scenario = { #function, function, NULL }; \
	static void __attribute__((constructor)) function##_register(void)	\
	{									\
		scenario_register(&function##_scenario);			\
	}									\
	static void function(const char *arg)

#define SCENARIO_CALL(how, function, ...) \
	how(&function##_scenario, (struct scenario_options){ __VA_ARGS__ })

/* To its end under vmpin run: json is the answer, and err holds the text report. */
#define run_scenario(...) command_wait(SCENARIO_CALL(scenario_watched, __VA_ARGS__))

/* To its end, with nobody watching. */
#define run_unwatched(...) command_wait(SCENARIO_CALL(scenario_alone, __VA_ARGS__))

/* With nobody watching, up to its first hold(). command_wait() lets it run to its end. */
#define start_scenario(...) scenario_await_hold(SCENARIO_CALL(scenario_alone, __VA_ARGS__))

/* Lets a held scenario go on to its next hold(). */
void resume_scenario(struct command *scenario);

/* The latest value that the scenario gave for key. Fails if there is none. */
unsigned long truth_of(const struct command *scenario, const char *key);

/* In a scenario or its children: report a number or a pointer. It does not touch the heap. */
#define truth(key, value) scenario_truth(key, (unsigned long)(value))

/* In a scenario: stay as it is, for inspection. */
void hold(void);

void scenario_register(struct scenario *scenario);
void scenario_dispatch(int argc, char **argv);
void scenario_truth(const char *key, unsigned long value);
struct command *scenario_watched(const struct scenario *scenario, struct scenario_options how);
struct command *scenario_alone(const struct scenario *scenario, struct scenario_options how);
struct command *scenario_await_hold(struct command *scenario);

#endif
