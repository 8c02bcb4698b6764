/* SPDX-License-Identifier: GPL-2.0 */
/* The JSON conventions: escaped text, "0x..." addresses, null for an unknown, one line. */
#ifndef VMPIN_LIB_JSON_H
#define VMPIN_LIB_JSON_H

#include <jansson.h>
#include <stdio.h>

#include "lib/util.h"

#define JSON_SCHEMA 1

/* null for NULL */
json_t *json_text(const char *text);
json_t *json_address(uint64_t address);
json_t *json_count(uint64_t count);
json_t *json_maybe(struct maybe number);
/* A number, null, or "unlimited" */
json_t *json_limit(struct maybe limit);
/* ISO 8601 in UTC, with microseconds, so that text order is time order */
json_t *json_time(uint64_t wall_ns);
/* Such a time in the local zone, to the second. A scratch string. */
const char *json_local_time(const char *time);

/* Takes over @value. */
void json_put(json_t *object, const char *key, json_t *value);
/* NULL unless @key holds a string */
const char *json_get_text(const json_t *object, const char *key);

/* 0 unless @key holds an integer */
json_int_t json_get_number(const json_t *object, const char *key);
/* Returns 0 or a negative errno. */
int json_print(const json_t *value, FILE *to);

#endif
