// SPDX-License-Identifier: GPL-2.0
#include "output/html/html.h"

#include <stdlib.h>
#include <string.h>

#include "lib/util.h"
#include "output/html/view.h"
#include "output/text.h"

/* These limits keep a page, with its template, under 5 MiB. */
#define LONGEST_VIEW	(4608 << 10)
#define LONGEST_TEXT	(128 << 10)
/* A list in the view starts with the larger limit, which shrinks until the view fits. */
#define MOST_ITEMS	4096
#define FEWEST_ITEMS	4

/* Both the script's data and the plain text may contain "<", which must not become markup. */
static void print_replacing(FILE *to, const char *text, const char *less, const char *ampersand)
{
	for (; *text; text++) {
		if (*text == '<' || *text == '&')
			fputs(*text == '<' ? less : ampersand, to);
		else
			fputc(*text, to);
	}
}

static char *dump_view(const json_t *report, const struct verdict *verdict, size_t most, size_t *size)
{
	json_t *view = view_of(report, verdict, most);
	char *dump, *safe;
	FILE *to = xmemstream(&dump, size);

	json_print(view, to);
	fclose(to);
	to = xmemstream(&safe, size);
	print_replacing(to, dump, "\\u003c", "&");
	fclose(to);
	free(dump);
	json_decref(view);
	return safe;
}

static void print_view(FILE *to, const json_t *report, const struct verdict *verdict)
{
	size_t size, most = MOST_ITEMS;
	char *view = dump_view(report, verdict, most, &size);

	while (size > LONGEST_VIEW && most > FEWEST_ITEMS) {
		free(view);
		most /= 4;
		view = dump_view(report, verdict, most, &size);
	}
	fputs(view, to);
	free(view);
}

/* Prints the text report for viewers that run no scripts, as in many ticket systems. */
static void print_text(FILE *to, const json_t *report, const struct verdict *verdict)
{
	size_t size;
	char *text, *end;
	struct terminal term = term_open(xmemstream(&text, &size));

	term.dated = true;
	text_print_answer(&term, report, verdict, false);
	fclose(term.to);
	end = size > LONGEST_TEXT ? memrchr(text, '\n', LONGEST_TEXT) ?: text : NULL;
	if (end)
		*end = '\0';
	print_replacing(to, text, "&lt;", "&amp;");
	if (end)
		fputs("\n\n(cut here: 'vmpin report' prints the rest)\n", to);
	free(text);
}

/* Prints @template up to @mark, and returns the text after @mark. */
static const char *print_up_to(FILE *to, const char *template, const char *mark)
{
	const char *end = strstr(template, mark);

	fwrite(template, 1, end - template, to);
	return end + strlen(mark);
}

char *html_page(const json_t *report, const struct verdict *verdict)
{
	size_t size;
	char *page;
	FILE *to = xmemstream(&page, &size);
	const char *rest = print_up_to(to, html_template, "@TEXT@");

	print_text(to, report, verdict);
	rest = print_up_to(to, rest, "@VIEW@");
	print_view(to, report, verdict);
	fputs(rest, to);
	fclose(to);
	return page;
}
