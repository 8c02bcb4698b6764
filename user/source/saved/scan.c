// SPDX-License-Identifier: GPL-2.0
#include "source/saved/scan.h"

#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#include "lib/escape.h"

/* The text of a detail is kept under @unparsed. Keys from the input are escaped, and so differ. */
static const struct {
	const char *key, *unparsed;
} deferred[] = { { "evidence", "\1evidence" }, { "explanation", "\1explanation" } };

static bool is_detail_key(const char *text, size_t end)
{
	for (size_t i = 0; i < ARRAY_SIZE(deferred); i++) {
		size_t length = strlen(deferred[i].key);

		if (end > length && text[end - length - 1] == '"' &&
		    !memcmp(text + end - length, deferred[i].key, length))
			return true;
	}
	return false;
}

static void scan_string(struct scan *scan, const char *text, size_t length)
{
	bool escaped = scan->escaped;
	size_t at = scan->length;

	for (; at < length && (escaped || text[at] != '"'); at++)
		if (text[at] != '\n')
			escaped = !escaped && text[at] == '\\';
	scan->escaped = escaped;
	scan->in_string = at == length;
	scan->after_detail_key = !scan->detail_depth && is_detail_key(text, at);
	scan->length = at + !scan->in_string;
}

static enum scan_state enter(struct scan *scan, bool array)
{
	bool in_array = scan->arrays & 1;

	if (scan->depth && scan->last != ':' &&
	    !(in_array && (scan->last == '[' || scan->last == ',')))
		return SCAN_BAD;
	if (scan->depth == SAVED_DEPTH)
		return SCAN_TOO_DEEP;
	scan->depth++;
	scan->arrays = scan->arrays << 1 | array;
	if (scan->after_detail_key && scan->last == ':') {
		array_add(&scan->details)->start = scan->length - 1;
		scan->detail_depth = scan->depth;
	}
	scan->after_detail_key = false;
	return SCAN_OPEN;
}

static enum scan_state leave(struct scan *scan, bool array)
{
	if ((scan->arrays & 1) != array)
		return SCAN_BAD;
	if (scan->depth == scan->detail_depth) {
		scan->details.items[scan->details.count - 1].end = scan->length;
		scan->detail_depth = 0;
	}
	scan->arrays >>= 1;
	return --scan->depth ? SCAN_OPEN : SCAN_CLOSED;
}

/* Checks just enough grammar to stop soon after the point where an answer was cut. */
enum scan_state scan_text(struct scan *scan, const char *text, size_t length)
{
	enum scan_state state = SCAN_OPEN;

	while (state == SCAN_OPEN && scan->length < length) {
		char next;

		if (scan->in_string) {
			scan_string(scan, text, length);
			continue;
		}
		next = text[scan->length++];
		if (next == ' ' || next == '\t' || next == '\r' || next == '\n')
			continue;
		if (next == '{' || next == '[')
			state = enter(scan, next == '[');
		else if (next == '}' || next == ']')
			state = leave(scan, next == ']');
		else if (next != ',' && next != ':' &&
			 (scan->last == '"' || scan->last == '}' || scan->last == ']'))
			state = SCAN_BAD;
		scan->in_string = next == '"';
		scan->last = next;
	}
	return state;
}

static void join_lines(FILE *to, const char *text, size_t length)
{
	for (const char *end = text + length; text < end; text++) {
		const char *stop = memchr(text, '\n', end - text) ?: end;

		fwrite(text, 1, stop - text, to);
		text = stop;
	}
}

/* Jansson refuses bytes that are not UTF-8. */
static void escape_bad_utf8(FILE *to, const uint8_t *text, const uint8_t *end)
{
	for (const uint8_t *bad; (bad = u8_check(text, end - text)); text = bad + 1) {
		fwrite(text, 1, bad - text, to);
		fprintf(to, "\\\\x%02x", *bad);
	}
	fwrite(text, 1, end - text, to);
}

static json_t *load(const char *text, size_t length)
{
	json_error_t error;
	json_t *value = json_loadb(text, length, JSON_ALLOW_NUL, &error);

	/* Tools that keep numbers as doubles round the largest ones up. */
	if (!value && json_error_code(&error) == json_error_numeric_overflow)
		value = json_loadb(text, length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
	return value;
}

/* Replaces each detail with an array that holds the detail's index, and parses the rest. */
static json_t *load_without_details(const struct scan *scan, const char *text)
{
	size_t size, at = 0;
	json_t *value;
	char *joined;
	FILE *to = xmemstream(&joined, &size);

	array_for_each(detail, &scan->details) {
		join_lines(to, text + at, detail->start - at);
		fprintf(to, "[%td]", detail - scan->details.items);
		at = detail->end;
	}
	join_lines(to, text + at, scan->length - at);
	fclose(to);
	if (u8_check((uint8_t *)joined, size)) {
		uint8_t *raw = (uint8_t *)joined, *end = raw + size;

		to = xmemstream(&joined, &size);
		escape_bad_utf8(to, raw, end);
		fclose(to);
		free(raw);
	}
	value = load(joined, size);
	free(joined);
	return value;
}

static void keep_details(json_t *value, const struct scan *scan, const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(deferred); i++) {
		const json_t *index = json_array_get(json_object_get(value, deferred[i].key), 0);
		const struct detail *detail;

		if (!json_is_integer(index) ||
		    (size_t)json_integer_value(index) >= scan->details.count)
			continue;
		detail = &scan->details.items[json_integer_value(index)];
		json_put(value, deferred[i].unparsed,
			 json_stringn_nocheck(text + detail->start, detail->end - detail->start));
		json_put(value, deferred[i].key, json_null());
	}
}

/* Returns a new reference to @value, with strings escaped and whole reals made integers. */
static json_t *normalize(json_t *value, const struct scan *scan, const char *text)
{
	const char *key, *string = json_string_value(value);
	double real = json_real_value(value);
	json_t *inner, *renamed = NULL;
	void *next;
	size_t i;

	if (string && (escape(string) != string || strlen(string) != json_string_length(value)))
		return json_text(string);
	/* Tools that keep numbers as doubles write 2.0 and 1e+17. */
	if (json_is_real(value) && real > -0x1p63 && real < 0x1p63 &&
	    real == (double)(json_int_t)real)
		return json_integer((json_int_t)real);
	json_array_foreach(value, i, inner)
		json_array_set_new(value, i, normalize(inner, scan, text));
	if (!json_is_object(value))
		return json_incref(value);
	json_object_foreach_safe(value, next, key, inner) {
		inner = normalize(inner, scan, text);
		if (escape(key) == key) {
			json_object_iter_set_new(value, json_object_key_to_iter(key), inner);
			continue;
		}
		renamed = renamed ?: json_object();
		json_put(renamed, escape(key), inner);
		json_object_del(value, key);
	}
	json_object_update(value, renamed);
	json_decref(renamed);
	keep_details(value, scan, text);
	return json_incref(value);
}

json_t *scan_parse(const struct scan *scan, const char *text)
{
	json_t *raw = load_without_details(scan, text);
	json_t *value = raw ? normalize(raw, scan, text) : NULL;

	json_decref(raw);
	return value;
}

bool scan_parse_details(json_t *finding)
{
	bool valid = true;

	for (size_t i = 0; i < ARRAY_SIZE(deferred); i++) {
		const json_t *text = json_object_get(finding, deferred[i].unparsed);
		const struct scan whole = { .length = json_string_length(text) };
		json_t *value;

		if (!text)
			continue;
		value = scan_parse(&whole, json_string_value(text));
		valid &= value != NULL;
		json_put(finding, deferred[i].key, value ?: json_null());
		json_object_del(finding, deferred[i].unparsed);
	}
	return valid;
}

void scan_reset(struct scan *scan)
{
	free(scan->details.items);
	*scan = (struct scan){};
}
