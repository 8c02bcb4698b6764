/* SPDX-License-Identifier: GPL-2.0 */
/* The gaps and notes of many nodes' coverage, each said once with the hosts that it concerns. */
#ifndef VMPIN_OUTPUT_REMARKS_H
#define VMPIN_OUTPUT_REMARKS_H

#include "lib/json.h"

/* @remarks is an object, empty at first. @host is NULL for a remark about the input itself. */
void remarks_add(json_t *remarks, const char *text, const char *host);
/* Adds the remarks from a saved result of remarks_by_host(). */
void remarks_add_saved(json_t *remarks, const json_t *by_host);

/* Returns a new array of {"text", "hosts"}. */
json_t *remarks_by_host(const json_t *remarks);
/*
 * Returns a new array of sentences, such as "node[1-4]: these probes are off". With @briefly,
 * remarks that differ only in their numbers become one sentence, and a remark that holds on all
 * @host_count hosts names no host.
 */
json_t *remarks_sentences(const json_t *remarks, bool briefly, size_t host_count);

#endif
