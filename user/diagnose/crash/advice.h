/* SPDX-License-Identifier: GPL-2.0 */
/* What a crash's signal means, and what to do about it in the program's own language. */
#ifndef VMPIN_DIAGNOSE_CRASH_ADVICE_H
#define VMPIN_DIAGNOSE_CRASH_ADVICE_H

#include "diagnose/rules.h"

/* These add a paragraph and the fix. */
void advise_on_arithmetic(const struct death *death, json_t *finding);
void advise_on_instruction(const struct inquiry *inquiry, const struct death *death, json_t *finding);
/* These add only the fix. */
void advise_on_bad_access(const struct death *death, json_t *finding);
void advise_on_local_array(const struct death *death, json_t *finding);
void advise_on_damaged_heap(const struct death *death, json_t *finding);

#endif
