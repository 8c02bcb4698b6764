// SPDX-License-Identifier: GPL-2.0
#include "output/terminal.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <uniwidth.h>

#include "lib/escape.h"
#include "lib/util.h"

#define WIDEST		92
#define NARROWEST	40

struct terminal term_open(FILE *to)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
	struct terminal term = {
		.to = to,
		.width = WIDEST,
		.utf8 = !strcmp(nl_langinfo(CODESET), "UTF-8"),
		.colour = isatty(fileno(to)) && !(no_colour && *no_colour) &&
			  !(terminal && !strcmp(terminal, "dumb")),
	};
	struct winsize window;

	if (!ioctl(fileno(to), TIOCGWINSZ, &window) && window.ws_col)
		term.width = (int)max64(min64(window.ws_col, WIDEST), NARROWEST);
	return term;
}

const char *term_style(const struct terminal *term, const char *style, const char *text)
{
	return term->colour && style ? scratch("\033[%sm%s\033[0m", style, text) : text;
}

void term_paragraph(const struct terminal *term, const char *label, const char *style, const char *text)
{
	int indent = (int)strlen(label), column = indent;

	fputs(term_style(term, style, label), term->to);
	for (text = escape(text); *text; text += strspn(text, " ")) {
		int length = (int)strcspn(text, " ");
		int width = u8_width((const uint8_t *)text, length, "UTF-8");

		if (column > indent && column + 1 + width > term->width) {
			fprintf(term->to, "\n%*s", indent, "");
			column = indent;
		}
		fprintf(term->to, "%s%.*s", column > indent ? " " : "", length, text);
		column += width + (column > indent);
		text += length;
	}
	fputc('\n', term->to);
}
