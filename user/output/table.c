// SPDX-License-Identifier: GPL-2.0
#include "output/table.h"

#include <inttypes.h>
#include <libsmartcols.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/complain.h"
#include "lib/util.h"
#include "model/words.h"

#define NARROWEST_WRAP	24
/* libsmartcols takes about a kilobyte a row, so a longer table is printed in parts. */
#define ROWS_A_PART	16384

struct shown_column {
	const struct column *column;
	size_t width;
};

struct waiting_row {
	char *order;
	union {
		json_t *row;
		char *cells;		/* for text output; see pack_cells() */
	};
};

struct table {
	struct table_options options;
	const char *key;
	size_t rows;
	struct libscols_table *text;
	ARRAY(struct shown_column) shown;
	ARRAY(struct waiting_row) waiting;	/* to be sorted */
	const struct column *sorted_by;
	bool descends;
};

static const struct column *find_column(const struct column *columns, const char *name,
					size_t length)
{
	const char *names = NULL;

	for (const struct column *column = columns; column->name; column++) {
		if (strlen(column->name) == length && !strncasecmp(column->name, name, length))
			return column;
		names = words_append(names, column->name);
	}
	fail("there is no column '%.*s': choose from %s", (int)length, name, names);
}

static void add_columns(struct table *table, const struct column *columns, const char *list)
{
	static const char separators[] = ", \t\r\n+";

	for (list += strspn(list, separators); *list; list += strspn(list, separators)) {
		size_t length = strcspn(list, separators);
		const struct column *column = find_column(columns, list, length);

		*array_add(&table->shown) = (struct shown_column){ column, strlen(column->name) };
		list += length;
	}
}

static void open_text(struct table *table)
{
	static const int flags[] = {
		[COLUMN_WIDE_TEXT] = SCOLS_FL_WRAP, [COLUMN_NUMBER] = SCOLS_FL_RIGHT,
		[COLUMN_SIZE] = SCOLS_FL_RIGHT, [COLUMN_ADDRESS] = SCOLS_FL_RIGHT,
		[COLUMN_AGE] = SCOLS_FL_RIGHT,
	};

	table->text = scols_new_table();
	if (!table->text)
		fail("out of memory");
	scols_table_enable_noheadings(table->text, table->options.noheadings || table->rows);
	/* The cells have been escaped already. */
	scols_table_enable_noencoding(table->text, true);
	array_for_each(shown, &table->shown) {
		const struct column *column = shown->column;
		/* A hint of 1 or more is a minimum width, which keeps a later part aligned. */
		double hint = table->rows ? (double)shown->width : 0;

		if (column->kind == COLUMN_WIDE_TEXT)
			hint = 0.2;
		scols_table_new_column(table->text, column->name, hint, flags[column->kind]);
	}
}

struct table *table_open(const struct column *columns, const char *defaults, const char *key,
			 const struct table_options *options)
{
	struct table *table = xzalloc(sizeof(*table));
	const char *chosen = options->columns, *sort = options->sort;

	table->options = *options;
	table->key = key;
	if (!chosen || chosen[strspn(chosen, " ")] == '+')
		add_columns(table, columns, defaults);
	if (chosen)
		add_columns(table, columns, chosen);
	if (!table->shown.count)
		fail("--output names no column: --help lists them");
	if (sort) {
		table->descends = *sort == '-';
		sort += strspn(sort, "+- ");
		table->sorted_by = find_column(columns, sort, strcspn(sort, " \r\n"));
	}
	if (!options->json)
		open_text(table);
	return table;
}

static char *short_size(uint64_t bytes)
{
	uint64_t unit = 1;
	size_t i = 0;

	for (; bytes / unit >= 1024; i++)
		unit *= 1024;
	if (bytes % unit)
		return xasprintf("%.1f%c", (double)bytes / (double)unit, "BKMGTPE"[i]);
	return xasprintf("%" PRIu64 "%c", bytes / unit, "BKMGTPE"[i]);
}

static char *short_age(uint64_t seconds)
{
	if (seconds < 120)
		return xasprintf("%" PRIu64 "s", seconds);
	if (seconds < 7200)
		return xasprintf("%" PRIu64 "m", seconds / 60);
	return seconds < 172800 ? xasprintf("%" PRIu64 "h", seconds / 3600) :
				  xasprintf("%" PRIu64 "d", seconds / 86400);
}

static char *join_texts(const json_t *array)
{
	size_t size = sizeof("-"), i;
	const json_t *item;
	char *text, *end;

	json_array_foreach(array, i, item)
		size += json_string_length(item) + 1;
	text = xzalloc(size);
	text[0] = '-';
	end = text;
	json_array_foreach(array, i, item)
		end = stpcpy(i ? stpcpy(end, ",") : end, json_string_value(item));
	return text;
}

char *table_cell_text(const struct column *column, const json_t *value, bool raw)
{
	uint64_t number = json_integer_value(value);

	if (json_is_string(value))
		return xstrdup(json_string_value(value));
	if (json_is_array(value))
		return join_texts(value);
	if (json_is_boolean(value))
		return xstrdup(json_is_true(value) ? "yes" : "no");
	if (!json_is_integer(value))
		return xstrdup("-");
	if (column->kind == COLUMN_SIZE && !raw)
		return short_size(number);
	if (column->kind == COLUMN_AGE && !raw)
		return short_age(number);
	return xasprintf("%" PRIu64, number);
}

static char *sort_text(const struct column *column, const json_t *value)
{
	if (column->kind == COLUMN_ADDRESS && json_is_string(value))
		return xasprintf("%llu", strtoull(json_string_value(value), NULL, 16));
	return table_cell_text(column, value, true);
}

static void begin_json(const struct table *table)
{
	printf("{\"schema\":%d,\"%s\":[", JSON_SCHEMA, table->key);
}

/* Returns the texts of the shown columns, each ended by a NUL. The caller frees the result. */
static char *pack_cells(const struct table *table, const json_t *row)
{
	char *cells = NULL;
	size_t size = 0;

	array_for_each(shown, &table->shown) {
		const struct column *column = shown->column;
		char *text = table_cell_text(column, json_object_get(row, column->key),
					     table->options.bytes);

		cells = xrealloc(cells, size + strlen(text) + 1);
		size = stpcpy(cells + size, text) + 1 - cells;
		free(text);
	}
	return cells;
}

/* Whole lines that the terminal folds read better than a path in a column four letters wide. */
static bool has_room_to_wrap(const struct table *table)
{
	size_t needed = 0;

	array_for_each(shown, &table->shown)
		needed += 1 + (shown->column->kind == COLUMN_WIDE_TEXT ?
			       min64(shown->width, NARROWEST_WRAP) : shown->width);
	return needed <= scols_table_get_termwidth(table->text);
}

static void print_part(struct table *table)
{
	if (!has_room_to_wrap(table))
		scols_table_set_termforce(table->text, SCOLS_TERMFORCE_NEVER);
	scols_print_table(table->text);
	scols_unref_table(table->text);
}

/* Takes over @cells. */
static void emit_cells(struct table *table, char *cells)
{
	struct libscols_line *line;
	const char *text = cells;
	size_t i = 0;

	if (table->rows && !(table->rows % ROWS_A_PART)) {
		print_part(table);
		open_text(table);
	}
	table->rows++;
	line = scols_table_new_line(table->text, NULL);
	if (!line)
		fail("out of memory");
	array_for_each(shown, &table->shown) {
		shown->width = max64(shown->width, strlen(text));
		scols_line_refer_data(line, i++, xstrdup(text));
		text += strlen(text) + 1;
	}
	free(cells);
}

static void emit(struct table *table, const struct waiting_row *waiting)
{
	if (!table->options.json) {
		emit_cells(table, waiting->cells);
		return;
	}
	if (table->rows++)
		putchar(',');
	else
		begin_json(table);
	json_dumpf(waiting->row, stdout, JSON_COMPACT);
	json_decref(waiting->row);
}

void table_add(struct table *table, json_t *row)
{
	const struct column *column = table->sorted_by;
	struct waiting_row waiting = { .row = row };

	if (column)
		waiting.order = sort_text(column, json_object_get(row, column->key));
	if (!table->options.json) {
		waiting.cells = pack_cells(table, row);
		json_decref(row);
	}
	if (column)
		*array_add(&table->waiting) = waiting;
	else
		emit(table, &waiting);
}

static int ascending(const void *a, const void *b)
{
	const struct waiting_row *first = a, *second = b;

	return strverscmp(first->order, second->order);
}

static int descending(const void *a, const void *b)
{
	return -ascending(a, b);
}

static void emit_sorted(struct table *table)
{
	array_sort(table->waiting.items, table->waiting.count, sizeof(*table->waiting.items),
		   table->descends ? descending : ascending);
	array_for_each(waiting, &table->waiting) {
		emit(table, waiting);
		free(waiting->order);
	}
	free(table->waiting.items);
}

void table_close(struct table *table, const json_t *answer)
{
	emit_sorted(table);
	if (table->options.json) {
		json_t *rest = json_copy((json_t *)answer);

		if (!table->rows)
			begin_json(table);
		json_object_del(rest, "schema");
		fputs("],", stdout);
		json_dumpf(rest, stdout, JSON_COMPACT | JSON_EMBED);
		puts("}");
		json_decref(rest);
	} else {
		print_part(table);
	}
	free(table->shown.items);
	free(table);
}

void table_print_help(const struct column *columns, FILE *to)
{
	for (; columns->name; columns++)
		fprintf(to, "  %-10s %s\n", columns->name, columns->help);
}
