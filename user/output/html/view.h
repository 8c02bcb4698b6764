/* SPDX-License-Identifier: GPL-2.0 */
/* What the page's script is given: a report in the words of the text, with ranks as "0-62,64". */
#ifndef VMPIN_OUTPUT_HTML_VIEW_H
#define VMPIN_OUTPUT_HTML_VIEW_H

#include "diagnose/verdict.h"

/* A new object. Lists are cut at @most items, and its "left_out" says which. */
json_t *view_of(const json_t *report, const struct verdict *verdict, size_t most);

#endif
