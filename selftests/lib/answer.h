/* SPDX-License-Identifier: GPL-2.0 */
/* Reading vmpin's JSON. A path is keys and indexes joined by dots: "evidence.stack.0.function". */
#ifndef SELFTESTS_ANSWER_H
#define SELFTESTS_ANSWER_H

#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

#include "lib/command.h"

#define ANY_CAUSE NULL
#define ANY_PID 0

/*
 * The first that matches, or NULL. A pid matches only a process that began during the case.
 * These fail if the command gave no list of findings.
 */
json_t *find_finding(const struct command *command, const char *cause, pid_t pid);
size_t count_findings(const struct command *command, const char *cause, pid_t pid);

/* Findings that are warnings or errors. */
size_t count_alarms(const struct command *command);

/* The entry of "maps" or of "pins" that holds address, or NULL. */
json_t *find_mapping(const struct command *command, unsigned long address);
json_t *find_pin(const struct command *command, unsigned long address);
bool has_flag(const json_t *mapping, const char *flag);

/* NULL if absent. */
json_t *json_at(const json_t *json, const char *path);

/* These fail if the value is absent. A number may be a "0x..." string. */
const char *text_at(const json_t *json, const char *path);
unsigned long number_at(const json_t *json, const char *path);

/* Whether text is anywhere in the JSON form. */
bool mentions(const json_t *json, const char *text);

#endif
