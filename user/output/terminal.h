/* SPDX-License-Identifier: GPL-2.0 */
/* A stream for people: its width, its colours, and wrapped paragraphs. */
#ifndef VMPIN_OUTPUT_TERMINAL_H
#define VMPIN_OUTPUT_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

struct terminal {
	FILE *to;
	int width;
	bool colour, utf8;
	bool dated;			/* findings say when they happened */
};

#define STYLE_BOLD	"1"
#define STYLE_RED	"1;31"
#define STYLE_GREEN	"1;32"
#define STYLE_YELLOW	"1;33"
#define STYLE_BLUE	"1;34"

struct terminal term_open(FILE *to);
/* Returns @text in @style as a scratch string, or @text itself if there is no colour. */
const char *term_style(const struct terminal *term, const char *style, const char *text);
/* Escapes and wraps @text, which hangs after @label. @style is the label's, or NULL. */
void term_paragraph(const struct terminal *term, const char *label, const char *style,
		    const char *text);

#endif
