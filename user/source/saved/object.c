// SPDX-License-Identifier: GPL-2.0
#include "source/saved/skim.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "escape.h"
#include "json.h"
#include "util.h"

#define DEEPEST		32
/* yajl reads an unfinished token again for each line, and a cut string may never finish. */
#define LONGEST_BROKEN_TOKEN	(64 << 10)

struct word {
	char *items;
	size_t capacity;
};

struct level {
	json_t *container;
	const struct pick *pick;
};

struct skim {
	yajl_handle parser;
	json_t *root;
	struct pick top;
	struct level levels[DEEPEST];
	int depth, skipped_depth;
	const struct pick *next;	/* for the coming value; NULL to skip it */
	const char *key;
	size_t offset, since_token;
	bool done;
	struct word word, own_key;
};

static const struct pick everything;

static const char *terminate(struct word *word, const void *text, size_t length)
{
	if (length >= word->capacity) {
		free(word->items);
		word->capacity = 2 * length + 1;
		word->items = xzalloc(word->capacity);
	}
	*(char *)mempcpy(word->items, text, length) = '\0';
	return word->items;
}

static bool wanted(struct skim *skim)
{
	skim->since_token = 0;
	return skim->next;
}

static int add(struct skim *skim, json_t *value)
{
	json_t *parent = skim->depth ? skim->levels[skim->depth - 1].container : NULL;

	if (!parent)
		skim->root = value;
	else if (json_is_array(parent))
		json_array_append_new(parent, value);
	else
		json_put(parent, skim->key, value);
	return true;
}

static int on_null(void *skim)
{
	return !wanted(skim) || add(skim, json_null());
}

static int on_boolean(void *skim, int value)
{
	return !wanted(skim) || add(skim, json_boolean(value));
}

static int on_number(void *context, const char *text, size_t length)
{
	struct skim *skim = context;
	json_int_t integer;
	double real;
	char *end;

	if (!wanted(skim))
		return true;
	text = terminate(&skim->word, text, length);
	errno = 0;
	integer = strtoll(text, &end, 10);
	if (!*end && !errno)
		return add(skim, json_integer(integer));
	/* Tools that keep numbers as doubles write 2.0 and 1e+17. */
	real = strtod(text, NULL);
	if (real > -0x1p63 && real < 0x1p63 && real == (double)(json_int_t)real)
		return add(skim, json_integer((json_int_t)real));
	return add(skim, json_real(real) ?: json_null());
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
	struct skim *skim = context;

	return !wanted(skim) ||
	       add(skim, json_string_nocheck(escape(terminate(&skim->word, text, length))));
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct skim *skim = context;
	const struct pick *pick;

	if (skim->skipped_depth)
		return true;
	pick = skim->levels[skim->depth - 1].pick->inner;
	if (!pick) {
		const char *key = escape(terminate(&skim->word, text, length));

		skim->key = terminate(&skim->own_key, key, strlen(key));
		skim->next = &everything;
		return true;
	}
	while (pick->key && !(length && *pick->key == (char)*text &&
			      strlen(pick->key) == length && !memcmp(pick->key, text, length)))
		pick++;
	skim->key = pick->key;
	skim->next = pick->key ? pick : NULL;
	return true;
}

static void locate(const struct skim *skim, const char *key, int adjustment)
{
	const struct level *level = &skim->levels[skim->depth - 1];

	if (level->pick->located && json_is_object(level->container))
		json_put(level->container, key,
			 json_count(skim->offset + yajl_get_bytes_consumed(skim->parser) +
				    adjustment));
}

static int enter(struct skim *skim, json_t *(*make)(void))
{
	json_t *container;

	if (skim->depth + skim->skipped_depth == DEEPEST)
		return false;
	if (!wanted(skim)) {
		skim->skipped_depth++;
		return true;
	}
	container = make();
	add(skim, container);
	skim->levels[skim->depth++] = (struct level){ container, skim->next };
	locate(skim, SKIM_START, -1);
	return true;
}

static int on_object(void *skim)
{
	return enter(skim, json_object);
}

static int on_array(void *skim)
{
	return enter(skim, json_array);
}

static int on_end(void *context)
{
	struct skim *skim = context;

	if (skim->skipped_depth) {
		skim->skipped_depth--;
		return true;
	}
	locate(skim, SKIM_END, 0);
	skim->done = !--skim->depth;
	if (!skim->done)
		skim->next = skim->levels[skim->depth - 1].pick;
	return !skim->done;
}

struct skim *skim_open(const struct pick *picks)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null, .yajl_boolean = on_boolean, .yajl_number = on_number,
		.yajl_string = on_string, .yajl_map_key = on_key,
		.yajl_start_map = on_object, .yajl_end_map = on_end,
		.yajl_start_array = on_array, .yajl_end_array = on_end,
	};
	struct skim *skim = xzalloc(sizeof(*skim));

	skim->top.inner = picks;
	skim->next = &skim->top;
	skim->parser = yajl_alloc(&callbacks, NULL, skim);
	yajl_config(skim->parser, yajl_dont_validate_strings, 1);
	return skim;
}

enum skim_state skim_feed(struct skim *skim, const char *text, size_t length, size_t *offset)
{
	for (const char *end = text + length; text < end;) {
		const char *line_end = memchr(text, '\n', end - text);
		size_t size = (line_end ?: end) - text, step = size + !!line_end;

		skim->since_token += size;
		if (yajl_parse(skim->parser, (const unsigned char *)text, size) != yajl_status_ok) {
			*offset += yajl_get_bytes_consumed(skim->parser);
			return skim->done ? SKIM_DONE : SKIM_BAD;
		}
		if (skim->since_token > LONGEST_BROKEN_TOKEN)
			return SKIM_BAD;
		skim->offset += step;
		*offset += step;
		text += step;
	}
	return SKIM_MORE;
}

json_t *skim_close(struct skim *skim)
{
	json_t *root = skim->root;

	yajl_free(skim->parser);
	free(skim->word.items);
	free(skim->own_key.items);
	free(skim);
	return root;
}

json_t *skim_whole(const char *text, size_t length)
{
	struct skim *skim = skim_open(NULL);
	size_t offset = 0;

	skim_feed(skim, text, length, &offset);
	return skim_close(skim);
}
