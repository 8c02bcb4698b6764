/* SPDX-License-Identifier: GPL-2.0 */
/* Long lists of ranks and hosts, in order and in few characters. */
#ifndef VMPIN_OUTPUT_RANGES_H
#define VMPIN_OUTPUT_RANGES_H

#include "lib/json.h"

/* "0-62,64", for an array of numbers in order. A scratch string. */
const char *ranges_of_numbers(const json_t *numbers);
/* The same for those from 0 to @size - 1 that it lacks. NULL if there are none. */
const char *ranges_of_missing(const json_t *numbers, json_int_t size);
/* "node[01-64],login1", for an array of names. A scratch string. */
const char *ranges_of_hosts(const json_t *names);
/* For people: "ranks 0-62,64", and hosts likewise. Long lists are cut. */
const char *ranges_name_ranks(const json_t *ranks);
const char *ranges_name_hosts(const json_t *names);

/* @compare gets pointers to json_t pointers. @unique drops repeats. */
void ranges_sort(json_t *array, int (*compare)(const void *, const void *), bool unique);
/* Sorts an array of numbers and drops repeats. */
void ranges_sort_numbers(json_t *numbers);
/* A new array of an object's keys, with node9 before node10. */
json_t *ranges_sorted_keys(const json_t *set);

#endif
