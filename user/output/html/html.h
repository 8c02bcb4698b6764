/* SPDX-License-Identifier: GPL-2.0 */
/* A report as one page for a browser. */
#ifndef VMPIN_OUTPUT_HTML_HTML_H
#define VMPIN_OUTPUT_HTML_HTML_H

#include "diagnose/verdict.h"

/* page.html with its style and script, which the build makes with "embed". */
extern const char html_template[];

/* The caller frees the result. */
char *html_page(const json_t *report, const struct verdict *verdict);

#endif
