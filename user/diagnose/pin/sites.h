/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the pin histories of call sites into JSON and text. The stacks must be unwound first. */
#ifndef VMPIN_DIAGNOSE_PIN_SITES_H
#define VMPIN_DIAGNOSE_PIN_SITES_H

#include "diagnose/finding.h"

/* Also names the calling function for Python, where programs usually pin through a helper. */
const char *sites_label(const struct site *site);
/* Returns the site's label plus the caller that distinguishes it, or NULL without a stack. */
const char *sites_name(const struct history *site);
json_t *sites_entry(const struct node *node, const struct actor *actor, const struct history *history);
/* Appends to @entries the sites of a process that had the highest peaks. */
void sites_list(json_t *entries, const struct node *node, const struct actor *actor,
		const struct histories *stacks);
/* Says which sites held the most at the failure. Returns the largest site's name, or NULL. */
const char *sites_say_largest(const struct inquiry *inquiry, json_t *finding);

#endif
