/* SPDX-License-Identifier: GPL-2.0 */
/* Prints rows, which are JSON objects, as JSON or in columns in the manner of util-linux. */
#ifndef VMPIN_OUTPUT_TABLE_H
#define VMPIN_OUTPUT_TABLE_H

#include "lib/json.h"

enum column_kind {
	COLUMN_TEXT,
	COLUMN_WIDE_TEXT,		/* wrapped in a narrow terminal */
	COLUMN_NUMBER,
	COLUMN_SIZE,
	COLUMN_ADDRESS,
	COLUMN_AGE,			/* seconds */
};

/* An array of columns ends with a column that has no name. */
struct column {
	const char *name, *key;
	enum column_kind kind;
	const char *help;
};

struct table_options {
	const char *columns;		/* "A,B", or "+C" to add to the default */
	const char *sort;		/* "A", or "-A" for descending */
	bool json, noheadings, bytes;
};

struct table;

/*
 * Fails on a column that does not exist. In JSON the rows become the member @key of the answer,
 * and are printed as they come.
 */
struct table *table_open(const struct column *columns, const char *defaults, const char *key,
			 const struct table_options *options);
/* Takes over @row. */
void table_add(struct table *table, json_t *row);
/* In JSON, also prints the other members of @answer. */
void table_close(struct table *table, const json_t *answer);

/* The caller frees the result. @raw leaves sizes and ages as numbers. */
char *table_cell_text(const struct column *column, const json_t *value, bool raw);
void table_print_help(const struct column *columns, FILE *to);

#endif
