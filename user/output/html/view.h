/* SPDX-License-Identifier: GPL-2.0 */
/* The view is the data for the page's script. It has the text's words, and ranks as "0-62,64". */
#ifndef VMPIN_OUTPUT_HTML_VIEW_H
#define VMPIN_OUTPUT_HTML_VIEW_H

#include "diagnose/verdict.h"

/* Returns a new object. Lists are cut at @most items, and "left_out" names the cut lists. */
json_t *view_of(const json_t *report, const struct verdict *verdict, size_t most);

#endif
