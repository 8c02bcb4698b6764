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

/* A stream joins the lines that share a label, since several nodes' lines may be interleaved. */
struct stream {
	char *label, *text;
	size_t length, capacity;
	ARRAY(struct line_start) lines;
	struct scan scan;		/* the open object, if .length is not 0 */
	size_t start, at;		/* the offsets of that object and of the unparsed text */
	bool outermost;			/* that object is certainly not nested in another */
	bool damaged;			/* the next text may be the rest of a cut answer */
	bool too_deep;			/* the next text may be the rest of a deep object */
	bool reported;			/* the stream has given an answer or a problem */
	bool in_entry;			/* the lines come from entries of "journalctl -o json" */
	uint64_t first_line;
};

struct file {
	const struct saved_visitor *visitor;
	const char *name;
	ARRAY(struct stream *) streams;
	json_t *indexes;		/* maps a stream's key to its index in @streams */
	struct lines lines;
	struct journal journal;
	uint64_t answers, problems;
	int error;			/* a negative errno, which ends the reading */
};

static void take_line(struct file *file, struct line *line, bool in_entry);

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

/* Reports a cut answer only once, however many nested objects follow the cut. */
static void note_damage(struct file *file, struct stream *stream, const char *text)
{
	if (!stream->damaged || (stream->outermost && !stream->too_deep))
		name_problem(file, line_at(stream, stream->start), stream->label, text);
	stream->damaged = true;
	stream->reported = true;
}

/* Login banners have braces too, so check the text both before and after the brace. */
static bool opens_object(struct stream *stream, const char *brace)
{
	const char *next = brace + 1 + strspn(brace + 1, " \t\r\n"), *before = brace;
	bool has_schema = !strncmp(next, "\"schema\"", strlen("\"schema\""));

	while (before > stream->text + stream->at && strchr(" \t[,", before[-1]))
		before--;
	/* Two braces in a row are an answer cut after its first byte, and the next answer. */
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

	if (!schema && !stream->in_entry && json_get_text(object, "__CURSOR")) {
		struct line line;

		journal_entry_line(&file->journal, object, &line);
		take_line(file, &line, true);
		stream->damaged = false;
		stream->reported = true;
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
	stream->reported = true;
}

static void forget_text(struct stream *stream)
{
	free(stream->text);
	free(stream->lines.items);
	stream->text = NULL;
	stream->lines = (typeof(stream->lines)){};
	stream->length = 0;
	stream->capacity = 0;
	stream->at = 0;
}

static void pass_cut_answer(struct file *file, struct stream *stream, enum scan_state state)
{
	/* If the object closed but is invalid, the error may be on any of its lines. */
	uint64_t line = line_at(stream, state == SCAN_CLOSED ? stream->start : stream->at - 1);

	note_damage(file, stream,
		    scratch("the answer is cut off%s%s, and was left out",
			    state != SCAN_OPEN ? " or is not valid JSON" : "",
			    line == line_at(stream, stream->start) ? "" :
			    scratch(" at line %" PRIu64, line)));
	/* Go back, since the scan may have taken the next answer for a part of the cut one. */
	stream->at = stream->start + 1;
}

/* Unlike after a cut, the scan does not go back, which would take quadratic time. */
static void pass_deep_nesting(struct file *file, struct stream *stream)
{
	if (!stream->too_deep)
		name_problem(file, line_at(stream, stream->start), stream->label,
			     scratch("this JSON is nested over the limit of %d levels deep, and was "
				     "left out", SAVED_DEPTH));
	stream->too_deep = true;
	stream->damaged = true;
	stream->reported = true;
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

static struct stream *stream_of(struct file *file, const char *label, bool in_entry)
{
	/* No label has a colon, so a stream of entries never feeds itself. */
	size_t index = json_key_index(file->indexes, in_entry ? scratch(":%s", label) : label);

	if (index == file->streams.count) {
		const struct stream stream = {
			.label = xstrdup(label), .in_entry = in_entry,
			.first_line = file->lines.number,
		};

		*array_add(&file->streams) = xcopy(&stream, sizeof(stream));
	}
	return file->streams.items[index];
}

static void take_line(struct file *file, struct line *line, bool in_entry)
{
	const struct journal_status status = journal_unwrap(&file->journal, line);
	struct stream *stream = stream_of(file, line->label, in_entry);
	size_t needed = stream->length + line->length + sizeof("\n");

	if (status.problem)
		name_problem(file, file->lines.number, stream->label, status.problem);
	if (status.answer) {
		file->visitor->answer(file->visitor->context,
				      &(struct saved_answer){ status.answer, "" });
		file->answers++;
		json_decref(status.answer);
	}
	stream->reported |= status.problem || status.answer;
	if (needed > LONGEST_ANSWER) {
		file->error = -EMSGSIZE;
		return;
	}
	if (needed > stream->capacity) {
		stream->capacity = needed + stream->length;
		stream->text = xrealloc(stream->text, stream->capacity);
	}
	*array_add(&stream->lines) = (struct line_start){ stream->length, file->lines.number };
	memcpy(mempcpy(stream->text + stream->length, line->text, line->length), "\n",
	       sizeof("\n"));
	stream->length = needed - 1;
	parse(file, stream, false);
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
		if ((*stream)->reported && *(*stream)->label)
			json_put(shapes, without_digits((*stream)->label), json_true());
	array_for_each(stream, &file->streams)
		if (!(*stream)->reported && *(*stream)->label &&
		    json_object_get(shapes, without_digits((*stream)->label)))
			name_problem(file, (*stream)->first_line, (*stream)->label,
				     "the lines with this prefix hold no answer");
	json_decref(shapes);
}

static const char *describe_error(const struct file *file, int err)
{
	switch (err) {
	case -EMSGSIZE:
		return scratch("a line or an answer is over the limit of %d MiB; the rest was not "
			       "read", SAVED_ANSWER_MIB);
	case -EFBIG:
		return scratch("the file is over the limit of %d GiB: split it", SAVED_FILE_GIB);
	case -EILSEQ:
		return scratch("the file is %s", file->lines.format ?: "not text");
	case -EISDIR:
		return "this is a folder: name the files in it";
	default:
		return scratch("cannot read it: %s", strerror(-err));
	}
}

static void end_streams(struct file *file, bool in_entry)
{
	for (size_t i = 0; i < file->streams.count; i++)
		if (file->streams.items[i]->in_entry == in_entry && file->streams.items[i]->length)
			parse(file, file->streams.items[i], true);
}

static void read_lines(struct file *file)
{
	uint64_t reached = 0;
	struct stat status;
	struct line line;
	int got = 0;

	if (!fstat(file->lines.fd, &status) && (uint64_t)status.st_size > LONGEST_FILE)
		got = -EFBIG;
	while (got >= 0 && !file->error && (got = lines_next(&file->lines, &line)) > 0) {
		take_line(file, &line, false);
		reached += !file->error;
	}
	if (file->error || got)
		name_problem(file, reached + 1, "", describe_error(file, file->error ?: got));
	/* A cut journal entry may have hidden later entries, so their streams end last. */
	end_streams(file, false);
	end_streams(file, true);
	name_silent_streams(file);
	if (!file->answers && !file->problems)
		name_problem(file, 1, "", !file->lines.total ?
			     "it is empty: was vmpin ended before it could answer?" :
			     "there is no answer of vmpin in it: save one with --json or "
			     "'run --output'");
}

void saved_read_descriptor(const struct saved_visitor *visitor, int fd, const char *name)
{
	struct file file = { .visitor = visitor, .name = name };

	file.indexes = json_object();
	file.lines = (struct lines){
		.fd = fd, .longest_line = LONGEST_ANSWER, .longest_file = LONGEST_FILE
	};
	read_lines(&file);
	if (file.problems > PROBLEMS_NAMED)
		visitor->problem(visitor->context,
				 scratch("%s: %" PRIu64 " more problems", file.name,
					 file.problems - PROBLEMS_NAMED));
	array_for_each(stream, &file.streams) {
		free((*stream)->label);
		free(*stream);
	}
	free(file.streams.items);
	json_decref(file.indexes);
	lines_free(&file.lines);
	journal_free(&file.journal);
}

void saved_read(const struct saved_visitor *visitor, const char *path)
{
	int fd;

	if (!strcmp(path, "-"))
		return saved_read_descriptor(visitor, STDIN_FILENO, "standard input");
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return visitor->problem(visitor->context,
					scratch("%s: %s", path, describe_error(&(struct file){}, -errno)));
	saved_read_descriptor(visitor, fd, path);
	close(fd);
}
