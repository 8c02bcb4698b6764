// SPDX-License-Identifier: GPL-2.0
#include "source/saved/scan.h"

#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#include "lib/escape.h"

/* Their text is kept under the second key. No key of the input is like it, as keys are escaped. */
static const struct {
	const char *key, *unparsed;
} bulky[] = { { "evidence", "\1evidence" }, { "explanation", "\1explanation" } };

static bool is_bulky_key(const char *text, size_t end)
{
	for (size_t i = 0; i < ARRAY_SIZE(bulky); i++) {
		size_t length = strlen(bulky[i].key);

		if (end > length && text[end - length - 1] == '"' &&
		    !memcmp(text + end - length, bulky[i].key, length))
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
	scan->after_bulky_key = !scan->bulk_depth && is_bulky_key(text, at);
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
	if (scan->after_bulky_key && scan->last == ':') {
		array_add(&scan->bulks)->start = scan->length - 1;
		scan->bulk_depth = scan->depth;
	}
	scan->after_bulky_key = false;
	return SCAN_OPEN;
}

static enum scan_state leave(struct scan *scan, bool array)
{
	if ((scan->arrays & 1) != array)
		return SCAN_BAD;
	if (scan->depth == scan->bulk_depth) {
		scan->bulks.items[scan->bulks.count - 1].end = scan->length;
		scan->bulk_depth = 0;
	}
	scan->arrays >>= 1;
	return --scan->depth ? SCAN_OPEN : SCAN_CLOSED;
}

/* It knows enough grammar to stop soon after a cut, where other text goes on. */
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

/* jansson refuses bytes that are not UTF-8. */
static void spell_out(FILE *to, const uint8_t *text, const uint8_t *end)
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

/* Each bulk gives way to an array that holds its index. */
static json_t *load_without_bulks(const struct scan *scan, const char *text)
{
	size_t size, at = 0;
	json_t *value;
	char *joined;
	FILE *to = xmemstream(&joined, &size);

	array_for_each(bulk, &scan->bulks) {
		join_lines(to, text + at, bulk->start - at);
		fprintf(to, "[%td]", bulk - scan->bulks.items);
		at = bulk->end;
	}
	join_lines(to, text + at, scan->length - at);
	fclose(to);
	if (u8_check((uint8_t *)joined, size)) {
		uint8_t *raw = (uint8_t *)joined, *end = raw + size;

		to = xmemstream(&joined, &size);
		spell_out(to, raw, end);
		fclose(to);
		free(raw);
	}
	value = load(joined, size);
	free(joined);
	return value;
}

static void keep_bulks(json_t *value, const struct scan *scan, const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(bulky); i++) {
		const json_t *index = json_array_get(json_object_get(value, bulky[i].key), 0);
		const struct bulk *bulk;

		if (!json_is_integer(index) ||
		    (size_t)json_integer_value(index) >= scan->bulks.count)
			continue;
		bulk = &scan->bulks.items[json_integer_value(index)];
		json_put(value, bulky[i].unparsed,
			 json_stringn_nocheck(text + bulk->start, bulk->end - bulk->start));
		json_put(value, bulky[i].key, json_null());
	}
}

/* Returns @value as vmpin would have written it, in a new reference. */
static json_t *tidy(json_t *value, const struct scan *scan, const char *text)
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
		json_array_set_new(value, i, tidy(inner, scan, text));
	if (!json_is_object(value))
		return json_incref(value);
	json_object_foreach_safe(value, next, key, inner) {
		inner = tidy(inner, scan, text);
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
	keep_bulks(value, scan, text);
	return json_incref(value);
}

json_t *scan_parse(const struct scan *scan, const char *text)
{
	json_t *raw = load_without_bulks(scan, text);
	json_t *value = raw ? tidy(raw, scan, text) : NULL;

	json_decref(raw);
	return value;
}

bool scan_parse_details(json_t *finding)
{
	bool valid = true;

	for (size_t i = 0; i < ARRAY_SIZE(bulky); i++) {
		const json_t *text = json_object_get(finding, bulky[i].unparsed);
		const struct scan whole = { .length = json_string_length(text) };
		json_t *value;

		if (!text)
			continue;
		value = scan_parse(&whole, json_string_value(text));
		valid &= value != NULL;
		json_put(finding, bulky[i].key, value ?: json_null());
		json_object_del(finding, bulky[i].unparsed);
	}
	return valid;
}

void scan_reset(struct scan *scan)
{
	free(scan->bulks.items);
	*scan = (struct scan){};
}
