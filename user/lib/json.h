/* SPDX-License-Identifier: GPL-2.0 */
/* In vmpin's JSON, text is escaped, addresses are "0x...", and an unknown value is null. */
#ifndef VMPIN_LIB_JSON_H
#define VMPIN_LIB_JSON_H

#include <jansson.h>
#include <stdio.h>

#include "lib/util.h"

#define JSON_SCHEMA 1

/* Returns JSON null if @text is NULL. */
json_t *json_text(const char *text);
json_t *json_address(uint64_t address);
json_t *json_count(uint64_t count);
json_t *json_maybe(struct maybe number);
/* Returns a number, null, or "unlimited". */
json_t *json_limit(struct maybe limit);
/* Returns ISO 8601 in UTC with microseconds, so that times can be compared as text. */
json_t *json_time(uint64_t wall_ns);
/* Converts the text of json_time() to the local zone, to the second. Returns a scratch string. */
const char *json_local_time(const char *time);

/* Takes over the caller's reference to @value. */
void json_put(json_t *object, const char *key, json_t *value);
/* Returns NULL unless @key holds a string. */
const char *json_get_text(const json_t *object, const char *key);

/* Returns 0 unless @key holds an integer. */
json_int_t json_get_number(const json_t *object, const char *key);
/* The result is unknown unless @value is an integer from 0 up. */
struct maybe json_as_count(const json_t *value);
/* Returns nanoseconds since 1970, or 0 unless @key holds an ISO 8601 time with a zone. */
uint64_t json_get_time(const json_t *object, const char *key);
bool json_get_flag(const json_t *object, const char *key);

/* @compare gets pointers to json_t pointers. */
void json_sort(json_t *array, int (*compare)(const void *, const void *));
/* Returns a new array of an object's keys, in the order of compare_texts(). */
json_t *json_sorted_keys(const json_t *object);
/* Numbers keys from 0 in the order of their first use, and keeps the numbers in @indexes. */
size_t json_key_index(json_t *indexes, const char *key);
/* Returns 0 or a negative errno. */
int json_print(const json_t *value, FILE *to);

#endif
