// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/json.h"
#include "source/saved.h"
#include "source/saved/journal.h"

#define LONGEST_ANSWER	((uint64_t)SAVED_ANSWER_MIB << 20)
#define LONGEST_FILE	((uint64_t)SAVED_FILE_GIB << 30)
#define PROBLEMS_NAMED	100

struct line_start {
	size_t offset;
	uint64_t number;
};

/* The lines that share a label. */
struct stream {
	char *label, *text;
	size_t length, capacity;
	ARRAY(struct line_start) lines;
	struct scan scan;		/* the one that is open, if it has a length */
	size_t start, at;		/* of that object, and of what is not yet parsed */
	bool outermost;			/* that object is surely not part of another */
	bool damaged;			/* what follows may be the remains of a cut answer */
	bool too_deep;			/* what follows may be the rest of deep nesting */
	bool heard;			/* it has given an answer or a problem */
	uint64_t first_line;
};

struct file {
	const struct saved_visitor *visitor;
	const char *name;
	ARRAY(struct stream) streams;
	json_t *labels;			/* indexes into @streams */
	struct journal journal;
	uint64_t answers, problems;
};

static void name_problem(struct file *file, uint64_t line, const char *label, const char *text)
{
	if (++file->problems > PROBLEMS_NAMED)
		return;
	file->visitor->problem(file->visitor->context,
			       scratch("%s, line %" PRIu64 "%s: %s", file->name, line,
				       *label ? scratch(" (%s)", label) : "", text));
}

static uint64_t line_at(const struct stream *stream, size_t offset)
{
	const struct line_start *lines = stream->lines.items;
	size_t line = partition_point(i, stream->lines.count - 1, lines[i + 1].offset <= offset);

	return lines[line].number;
}

/* One cut is one problem, however many pieces it leaves. */
static void note_damage(struct file *file, struct stream *stream, const char *text)
{
	if (!stream->damaged || (stream->outermost && !stream->too_deep))
		name_problem(file, line_at(stream, stream->start), stream->label, text);
	stream->damaged = true;
	stream->heard = true;
}

/* Banners have braces too, so the place of the brace and what follows it must both fit. */
static bool opens_object(struct stream *stream, const char *brace)
{
	const char *next = brace + 1 + strspn(brace + 1, " \t\r\n"), *before = brace;
	bool has_schema = !strncmp(next, "\"schema\"", strlen("\"schema\""));

	while (before > stream->text + stream->at && strchr(" \t[,", before[-1]))
		before--;
	/* An answer that was cut after its first byte, and the next one. */
	if (*next == '{')
		next += 1 + strspn(next + 1, " \t\r\n");
	stream->outermost = has_schema || brace == stream->text || brace[-1] == '\n';
	return (*next == '"' || !*next) && (stream->outermost || !stream->too_deep) &&
	       (has_schema || stream->damaged || before == stream->text + stream->at ||
		before[-1] == '\n');
}

static bool find_object(struct file *file, struct stream *stream)
{
	const char *from = stream->text + stream->at, *end = stream->text + stream->length;
	const char *brace = from, *remains;

	while ((brace = memchr(brace, '{', end - brace)) && !opens_object(stream, brace))
		brace++;
	remains = memmem(from, (brace ?: end) - from, "\"findings\"", strlen("\"findings\"")) ?:
		  memmem(from, (brace ?: end) - from, "\"cause\"", strlen("\"cause\""));
	if (remains && !stream->damaged) {
		stream->start = remains - stream->text;
		note_damage(file, stream, "this is part of an answer whose start is missing");
	}
	if (!brace)
		return false;
	stream->start = brace - stream->text;
	stream->at = stream->start;
	return true;
}

static void deliver(struct file *file, struct stream *stream, json_t *object)
{
	const struct saved_answer answer = { object, stream->label };
	const json_t *schema = json_object_get(object, "schema");
	bool lone_finding = json_object_get(object, "cause") && json_object_get(object, "severity");
	const char *problem;

	if (!schema && journal_keep_entry(&file->journal, object)) {
		stream->damaged = false;
		stream->heard = true;
		return;
	}
	if (schema ? json_integer_value(schema) < 1 : !lone_finding || !stream->outermost) {
		note_damage(file, stream,
			    "this JSON is not an answer of vmpin: it has no schema number");
		return;
	}
	if (json_integer_value(schema) > JSON_SCHEMA)
		problem = scratch("the answer has schema %lld, and vmpin " VMPIN_VERSION
				  " reads up to schema %d: use a newer vmpin",
				  json_integer_value(schema), JSON_SCHEMA);
	else
		problem = file->visitor->answer(file->visitor->context, &answer);
	if (problem)
		name_problem(file, line_at(stream, stream->start), stream->label, problem);
	file->answers++;
	stream->damaged = false;
	stream->too_deep = false;
	stream->heard = true;
}

static void forget_text(struct stream *stream)
{
	free(stream->text);
	free(stream->lines.items);
	*stream = (struct stream){
		.label = stream->label, .damaged = stream->damaged, .heard = stream->heard,
		.too_deep = stream->too_deep, .first_line = stream->first_line,
	};
}

static void pass_cut_answer(struct file *file, struct stream *stream, enum scan_state state)
{
	/* In one that closed, the fault may be anywhere. */
	uint64_t line = line_at(stream, state == SCAN_CLOSED ? stream->start : stream->at - 1);

	note_damage(file, stream,
		    scratch("the answer is cut off%s%s, and was left out",
			    state != SCAN_OPEN ? " or is not valid JSON" : "",
			    line == line_at(stream, stream->start) ? "" :
			    scratch(" at line %" PRIu64, line)));
	/* The next answer may have been taken for a part of this one. */
	stream->at = stream->start + 1;
}

/* It does not go back as after a cut, which would read each level once for each one above it. */
static void pass_deep_nesting(struct file *file, struct stream *stream)
{
	if (!stream->too_deep)
		name_problem(file, line_at(stream, stream->start), stream->label,
			     scratch("this JSON is nested over the limit of %d levels deep, and was "
				     "left out", SAVED_DEPTH));
	stream->too_deep = true;
	stream->damaged = true;
	stream->heard = true;
}

static void parse(struct file *file, struct stream *stream, bool last)
{
	while (stream->scan.length || find_object(file, stream)) {
		const char *text = stream->text + stream->start;
		enum scan_state state = scan_text(&stream->scan, text,
						  stream->length - stream->start);
		json_t *value;

		if (state == SCAN_OPEN && !last)
			return;
		stream->at = stream->start + stream->scan.length;
		value = state == SCAN_CLOSED ? scan_parse(&stream->scan, text) : NULL;
		scan_reset(&stream->scan);
		if (value)
			deliver(file, stream, value);
		else if (state == SCAN_TOO_DEEP)
			pass_deep_nesting(file, stream);
		else
			pass_cut_answer(file, stream, state);
		json_decref(value);
		scratch_release();
	}
	forget_text(stream);
}

static struct stream *stream_of(struct file *file, const char *label, uint64_t line)
{
	const json_t *index = json_object_get(file->labels, label);
	struct stream *stream;

	if (index)
		return &file->streams.items[json_integer_value(index)];
	json_put(file->labels, label, json_count(file->streams.count));
	stream = array_add(&file->streams);
	*stream = (struct stream){ .label = xstrdup(label), .first_line = line };
	return stream;
}

static void take_news(struct file *file, struct stream *stream, const struct journal_news *news,
		      uint64_t number)
{
	if (news->problem)
		name_problem(file, number, stream->label, news->problem);
	if (news->answer) {
		file->visitor->answer(file->visitor->context, &(struct saved_answer){ news->answer, "" });
		file->answers++;
		json_decref(news->answer);
	}
	stream->heard |= news->problem || news->answer;
}

static int take_line(struct file *file, struct line *line, uint64_t number)
{
	const struct journal_news news = journal_unwrap(&file->journal, line);
	struct stream *stream = stream_of(file, line->label, number);
	size_t needed = stream->length + line->length + sizeof("\n");

	take_news(file, stream, &news, number);
	if (needed > LONGEST_ANSWER)
		return -EMSGSIZE;
	if (needed > stream->capacity) {
		stream->capacity = needed + stream->length;
		stream->text = xrealloc(stream->text, stream->capacity);
	}
	*array_add(&stream->lines) = (struct line_start){ stream->length, number };
	memcpy(mempcpy(stream->text + stream->length, line->text, line->length), "\n",
	       sizeof("\n"));
	stream->length = needed - 1;
	parse(file, stream, false);
	return 0;
}

static const char *without_digits(const char *label)
{
	char shape[LONGEST_LABEL + 1] = {}, *end = shape;

	for (; *label; label++)
		if (!isdigit((unsigned char)*label))
			*end++ = *label;
	return scratch("%s", shape);
}

/* "node7: No route to host" is a missing node if node6 answered. "Warning: ..." is a banner. */
static void name_silent_streams(struct file *file)
{
	json_t *shapes = json_object();

	array_for_each(stream, &file->streams)
		if (stream->heard && *stream->label)
			json_put(shapes, without_digits(stream->label), json_true());
	array_for_each(stream, &file->streams)
		if (!stream->heard && *stream->label &&
		    json_object_get(shapes, without_digits(stream->label)))
			name_problem(file, stream->first_line, stream->label,
				     "the lines with this prefix hold no answer");
	json_decref(shapes);
}

static const char *describe_error(int err)
{
	switch (err) {
	case -EMSGSIZE:
		return scratch("a line or an answer is over the limit of %d MiB; the rest was not "
			       "read", SAVED_ANSWER_MIB);
	case -EFBIG:
		return scratch("the file is over the limit of %d GiB: split it", SAVED_FILE_GIB);
	case -EILSEQ:
		return "the file is compressed or in UTF-16: pipe it through zcat or "
		       "'iconv -f UTF-16'";
	case -EISDIR:
		return "this is a folder: name the files in it";
	default:
		return scratch("cannot read it: %s", strerror(-err));
	}
}

static void end_streams(struct file *file)
{
	array_for_each(stream, &file->streams)
		if (stream->scan.length)
			parse(file, stream, true);
}

static void read_lines(struct file *file, int fd)
{
	struct lines lines = { .fd = fd,
			       .longest_line = LONGEST_ANSWER,
			       .longest_file = LONGEST_FILE };
	uint64_t reached = 0;
	struct stat status;
	struct line line;
	int err = !fstat(fd, &status) && (uint64_t)status.st_size > LONGEST_FILE ? -EFBIG : 0;

	while (!err && (err = lines_next(&lines, &line)) > 0) {
		err = take_line(file, &line, lines.number);
		while (!err && journal_next(&file->journal, &line))
			err = take_line(file, &line, lines.number);
		reached += !err;
	}
	lines_free(&lines);
	if (err)
		name_problem(file, reached + 1, "", describe_error(err));
	end_streams(file);
	/* An entry of the journal that was cut may have hidden others until now. */
	while (journal_next(&file->journal, &line))
		take_line(file, &line, reached);
	end_streams(file);
	name_silent_streams(file);
	if (!file->answers && !file->problems)
		name_problem(file, 1, "",
			     lines.total ? "there is no answer of vmpin in it: save one with "
					   "--json or 'run --output'" :
					   "it is empty: was vmpin ended before it could answer?");
}

void saved_read(const struct saved_visitor *visitor, const char *path)
{
	bool standard = !strcmp(path, "-");
	struct file file = { .visitor = visitor, .name = standard ? "standard input" : path };
	int fd = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0) {
		visitor->problem(visitor->context, scratch("%s: %s", path, describe_error(-errno)));
		return;
	}
	file.labels = json_object();
	read_lines(&file, fd);
	if (file.problems > PROBLEMS_NAMED)
		visitor->problem(visitor->context,
				 scratch("%s: %" PRIu64 " more problems", file.name,
					 file.problems - PROBLEMS_NAMED));
	array_for_each(stream, &file.streams)
		free(stream->label);
	free(file.streams.items);
	json_decref(file.labels);
	journal_free(&file.journal);
	if (!standard)
		close(fd);
}
