/* SPDX-License-Identifier: GPL-2.0 */
/* Ranks that failed alike become one finding: by cause and call site, never by address. */
#ifndef VMPIN_DIAGNOSE_FOLD_H
#define VMPIN_DIAGNOSE_FOLD_H

#include "lib/group.h"

/* A zeroed fold is empty. */
struct fold {
	struct groups classes;
	size_t most_whole;		/* later alarms are cut down to who failed of what; 0 keeps all whole */
	ARRAY(struct fold_class *) whole;
};

/* This member marks a finding that was cut down. */
#define FOLD_ABRIDGED "abridged"

/* Adds a finding, folded or not. A finding that is added twice counts once. */
void fold_add(struct fold *fold, json_t *finding);

/*
 * Frees @fold and returns a new array, earliest failure first. Each element is a copy of the
 * earliest finding of its class, with "ranks" (numbers), "nodes" (names), "processes", the sum of
 * "count", and "odd" if most ranks failed in one other way. With @fingerprints, each element also
 * lists its failures, so that the element can be folded again.
 */
json_t *fold_finish(struct fold *fold, bool fingerprints);

/* Folds an array of findings with fold_add() and fold_finish(). */
json_t *fold_findings(const json_t *findings);

/* Hashes the texts and numbers under these keys. The hash is the same in every release. */
uint64_t fold_hash(const json_t *object, const char *const *keys);

/* Returns, as a scratch string, a signature for a finding that has none. */
const char *fold_signature(const json_t *finding);

#endif
