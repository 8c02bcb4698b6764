/* SPDX-License-Identifier: GPL-2.0 */
/* A set of node names, and its short spelling. */
#ifndef VMPIN_MODEL_HOSTS_H
#define VMPIN_MODEL_HOSTS_H

#include "lib/json.h"

/* In the arena. Call hosts_sort() after adding names. */
struct hosts {
	const char **items;
	size_t count, capacity;
};

/* @name may be NULL. */
void hosts_add(struct hosts *hosts, const char *name);
/* Adds a JSON string, or an array of strings. Other values are ignored. */
void hosts_add_json(struct hosts *hosts, const json_t *value);
/* Also drops repeats. */
void hosts_sort(struct hosts *hosts);
/* Both sets must be sorted. */
struct hosts hosts_without(const struct hosts *hosts, const struct hosts *others);
struct hosts hosts_of_json(const json_t *value);

json_t *hosts_json(const struct hosts *hosts);
/* "login1,node[01-64]", as a scratch string. The second function cuts a long list. */
const char *hosts_list(const struct hosts *names);
const char *hosts_name(const struct hosts *hosts);

#endif
