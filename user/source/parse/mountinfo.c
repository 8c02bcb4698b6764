// SPDX-License-Identifier: GPL-2.0
#include "source/parse/mountinfo.h"

/* Fields are split at exactly one space, because the mount's source may be empty. */
static bool parse_line(struct span line, struct mount_entry *entry)
{
	struct maybe id = span_number(span_take(&line, ' '), 10), major, minor;

	span_take(&line, ' ');
	major = span_number(span_take(&line, ':'), 10);
	minor = span_number(span_take(&line, ' '), 10);
	entry->id = id.value;
	entry->major = major.value;
	entry->minor = minor.value;
	entry->root = span_take(&line, ' ');
	entry->point = span_take(&line, ' ');
	while (line.length && !span_is(span_take(&line, ' '), "-"))
		;
	entry->type = span_take(&line, ' ');
	entry->source = span_take(&line, ' ');
	entry->options = line;
	return id.known && major.known && minor.known && entry->type.length;
}

bool parse_mountinfo(struct span *text, struct mount_entry *entry)
{
	while (text->length)
		if (parse_line(span_take(text, '\n'), entry))
			return true;
	return false;
}

char *mountinfo_unescape(struct span field)
{
	return span_unescape(field, " \t\n\\#");
}
