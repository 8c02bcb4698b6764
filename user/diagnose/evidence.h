/* SPDX-License-Identifier: GPL-2.0 */
/* Converts the model's objects to JSON. A NULL site, mapping or creds becomes null. */
#ifndef VMPIN_DIAGNOSE_EVIDENCE_H
#define VMPIN_DIAGNOSE_EVIDENCE_H

#include "lib/json.h"
#include "model/event.h"

json_t *evidence_frames(const struct frame *frames, size_t count);
json_t *evidence_stack(const struct site *site);
json_t *evidence_flags(uint64_t flags);
json_t *evidence_mapping(const struct mapping *mapping);
/* Leaves out the pin's stack. */
json_t *evidence_pin(const struct pin *pin);
json_t *evidence_process(pid_t pid, const struct actor *actor);
json_t *evidence_creds(const struct creds *creds);
json_t *evidence_override(const struct override *override);
/* Lists the objects, other than the C library, that define the allocator or the mapping calls. */
json_t *evidence_interposers(const struct process *process);

#endif
