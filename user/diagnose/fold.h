/* SPDX-License-Identifier: GPL-2.0 */
/* Ranks that failed alike become one finding: by cause and call site, never by address. */
#ifndef VMPIN_DIAGNOSE_FOLD_H
#define VMPIN_DIAGNOSE_FOLD_H

#include "lib/group.h"

/* All zeroes is an empty one. */
struct fold {
	struct groups classes;
};

/* Takes a finding, folded or not. One that was added before counts once. */
void fold_add(struct fold *fold, json_t *finding);

/*
 * Frees @fold and returns a new array, earliest failure first. Each element is a copy of the
 * earliest finding of its class, with "ranks" (numbers), "nodes" (names), "processes", the sum of
 * "count", and "odd" if most ranks failed in one other way. With @fingerprints, it also lists
 * what went into it, so that it can be folded again.
 */
json_t *fold_finish(struct fold *fold, bool fingerprints);

/* Both steps, for an array. */
json_t *fold_findings(const json_t *findings);

/* Hashes the texts and numbers under these keys. The hash is the same in every release. */
uint64_t fold_hash(const json_t *object, const char *const *keys);

/* A stand-in for the "signature" of a finding that has none. A scratch string. */
const char *fold_signature(const json_t *finding);

#endif
