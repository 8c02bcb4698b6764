// SPDX-License-Identifier: GPL-2.0
#include "source/saved/journal.h"

#include <stdlib.h>
#include <string.h>

/* journald's LineMax: a longer line becomes several entries, each without its trailing spaces. */
#define PIECE_LENGTH	(48 << 10)
#define MOST_SPACES	4
#define LONGEST_PREFIX	(LONGEST_LABEL + 128)
#define LONGEST_STATUS	256
#define PATTERNS(...)	((const char *const[]){ __VA_ARGS__, NULL })
#define CLOCK		"[0-9][0-9]:[0-9][0-9]:[0-9][0-9]"
#define SECONDS		"[0-9].[0-9][0-9][0-9][0-9][0-9][0-9]"

/* A prefix reads "Dec 25 10:07:46 node1 vmpin[812]: ", with the time in any short format. */
struct prefix {
	char text[LONGEST_PREFIX + 1];
	const char *host, *program;
	size_t length;
};

/* Returns the host that follows the time in @start, or "" after "journalctl --no-hostname". */
static const char *host_in(const char *start)
{
	const char *last = strrchr(start, ' ');

	if (!last || matches_any(last, PATTERNS("*" CLOCK "*", "*]")))
		return "";
	/* In short-full, the time ends with its zone. */
	if (matches_any(start, PATTERNS("* *-*-* " CLOCK " *")) &&
	    !matches_any(start, PATTERNS("* " CLOCK " * *")))
		return "";
	return last + 1;
}

static bool parse_prefix(struct prefix *prefix, const char *text, size_t length)
{
	const char *end = memmem(text, min64(length, LONGEST_PREFIX), ": ", 2);
	char *space;

	if (!end || end == text || end[-1] != ']' || memchr(text, '"', end - text))
		return false;
	*(char *)mempcpy(prefix->text, text, end - text) = '\0';
	if (!matches_any(prefix->text, PATTERNS("*" CLOCK "* *\\[*[0-9]]", "*" SECONDS "* *\\[*[0-9]]")))
		return false;
	prefix->length = end + 2 - text;
	*strrchr(prefix->text, '[') = '\0';
	space = strrchr(prefix->text, ' ');
	if (!space)
		return false;
	*space = '\0';
	prefix->program = space + 1;
	prefix->host = host_in(prefix->text);
	return true;
}

static void drop_label(struct line *line)
{
	line->length += line->text - line->start;
	line->text = line->start;
	line->label[0] = '\0';
}

/* Returns the program that wrote the line, or NULL if the line has no journal prefix. */
static const char *take_prefix(struct prefix *prefix, struct line *line)
{
	/* The text before the first colon of a time may have been taken for a label. */
	if (line->start != line->text &&
	    parse_prefix(prefix, line->start, line->text + line->length - line->start))
		drop_label(line);
	else if (!parse_prefix(prefix, line->text, line->length))
		return NULL;
	if (!*line->label)
		snprintf(line->label, sizeof(line->label), "%s", prefix->host);
	line->text += prefix->length;
	line->length -= prefix->length;
	return prefix->program;
}

static json_t *answer_of(const char *host, const char *gap, bool left_open)
{
	return json_pack("{si,so,s[],s{so,sb}}", "schema", JSON_SCHEMA, "host", json_text(host),
			 "findings", "coverage",
			 "gaps", gap ? json_pack("[o]", json_text(gap)) : json_array(),
			 "left_open", left_open);
}

/* A journal without findings proves nothing unless the watcher ran and missed no event. */
static json_t *answer_from_status(struct journal *journal, const char *host, const char *text)
{
	if (starts_with(text, "incomplete: ")) {
		journal->incomplete = journal->incomplete ?: json_object();
		json_put(journal->incomplete, host, json_true());
		return NULL;
	}
	if (starts_with(text, "vmpin: watching for failures"))
		return answer_of(host, json_object_del(journal->incomplete, host) ? NULL :
				 "the watcher could not see everything: its lines after 'incomplete:' in "
				 "the journal say why", false);
	if (matches_any(text, PATTERNS("vmpin: * failures were lost to the quota",
				       "vmpin: the module was unloaded*")))
		return answer_of(host, scratch("the watcher said: %s", strchr(text, ' ') + 1), false);
	if (matches_any(text, PATTERNS("Suppressed * messages from *vmpin*")))
		return answer_of(host, "journald dropped some of the watcher's lines, as there were too many",
				 true);
	if (!strcmp(text, "-- No entries --"))
		return answer_of(host, "the journal has no entries: nothing failed in that time, the "
				 "watcher was off, or you may not read them", true);
	return NULL;
}

static struct journal_status status_of(struct journal *journal, const struct line *line,
				       const char *host, bool ours)
{
	struct journal_status status = {};
	char text[LONGEST_STATUS + 1];
	const char *start = line->text;
	size_t length;

	/* Without a prefix, a status line's first word has been taken for a label. */
	if (!host && (!strcmp(line->label, "vmpin") || !strcmp(line->label, "incomplete"))) {
		start = line->start;
		host = "";
	}
	length = line->text + line->length - start;
	if (!length || length > LONGEST_STATUS || !strchr("iv[S-", *start))
		return status;
	*(char *)mempcpy(text, start, length) = '\0';
	if (ours && matches_any(text, PATTERNS("\\[*[BKM] blob data]")))
		status.problem = "journalctl left out a long line: give it --all";
	else if (ours || *text == 'S')
		status.answer = answer_from_status(journal, host ?: line->label, text);
	return status;
}

/* Pads a piece that journald cut and trimmed. Spaces after the end of an answer are harmless. */
static void restore_spaces(struct journal *journal, struct line *line)
{
	bool cut = line->length <= PIECE_LENGTH && line->length >= PIECE_LENGTH - MOST_SPACES;

	journal->cut = cut && !*line->label;
	if (!cut)
		return;
	journal->piece = journal->piece ?: xzalloc(PIECE_LENGTH);
	memset(mempcpy(journal->piece, line->text, line->length), ' ', PIECE_LENGTH - line->length);
	line->text = journal->piece;
	line->length = PIECE_LENGTH;
}

struct journal_status journal_unwrap(struct journal *journal, struct line *line)
{
	struct prefix prefix;
	const char *program = take_prefix(&prefix, line);
	struct journal_status status;
	bool ours = !program || matches_any(program, PATTERNS("vmpin", "vmpin-watch*")) ||
		    memmem(line->text, line->length, "{\"schema\":", strlen("{\"schema\":"));

	/* In "-o cat", the next piece of a cut line may start with what looks like a label. */
	if (!program && journal->cut)
		drop_label(line);
	status = status_of(journal, line,
			   !program ? NULL : *prefix.host ? prefix.host : line->label, ours);
	if (!ours || status.answer || status.problem)
		line->length = 0;
	if (ours)
		restore_spaces(journal, line);
	return status;
}

void journal_entry_line(struct journal *journal, const json_t *entry, struct line *line)
{
	const json_t *message = json_object_get(entry, "MESSAGE"), *byte;
	const char *host = json_get_text(entry, "_HOSTNAME") ?: "";
	FILE *to;
	size_t i;

	free(journal->message);
	to = xmemstream(&journal->message, &line->length);
	/* A message is null if it is long, and an array of bytes if it ends inside a character. */
	fprintf(to, "0.000000 %s %s[0]: %s", host,
		json_get_text(entry, "SYSLOG_IDENTIFIER") ?: "vmpin",
		json_is_null(message) ? "[0B blob data]" : json_string_value(message) ?: "");
	json_array_foreach(message, i, byte)
		fputc((unsigned char)json_integer_value(byte), to);
	fclose(to);
	line->start = journal->message;
	line->text = journal->message;
	snprintf(line->label, sizeof(line->label), "journal%s%s", *host ? " of " : "", host);
}

void journal_free(struct journal *journal)
{
	json_decref(journal->incomplete);
	free(journal->message);
	free(journal->piece);
}
