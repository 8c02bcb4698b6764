/* SPDX-License-Identifier: GPL-2.0 */
/* A report as one page for a browser. */
#ifndef VMPIN_OUTPUT_HTML_HTML_H
#define VMPIN_OUTPUT_HTML_HTML_H

#include "diagnose/verdict.h"

/* The "embed" script builds this string from page.html, its style and its scripts. */
extern const char html_template[];

/* The caller frees the result. */
char *html_page(const json_t *report, const struct verdict *verdict);

#endif
