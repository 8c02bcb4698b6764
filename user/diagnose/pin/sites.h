/* SPDX-License-Identifier: GPL-2.0 */
/* Histories as answers carry them. Each function needs their stacks unwound. */
#ifndef VMPIN_DIAGNOSE_PIN_SITES_H
#define VMPIN_DIAGNOSE_PIN_SITES_H

#include "diagnose/finding.h"

/* Python pins through a helper of its own as a rule, so there the caller is named too. */
const char *sites_label(const struct site *site);
/* Its label, and the caller that tells it from the others. NULL without a stack. */
const char *sites_name(const struct history *site);
json_t *sites_entry(const struct node *node, const struct actor *actor, const struct history *history);
/* Appends to @entries the sites of a process that had the highest peaks. */
void sites_list(json_t *entries, const struct node *node, const struct actor *actor,
		const struct histories *stacks);
/* Says which sites held most at the inquiry's event. Returns the largest one's label, or NULL. */
const char *sites_say_largest(const struct inquiry *inquiry, json_t *finding);

#endif
