/* SPDX-License-Identifier: GPL-2.0 */
/* Rows are JSON objects. They go out as they are, or through columns with util-linux's habits. */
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

/* An array of these ends with one that has no name. */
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

/* The caller frees it. @raw leaves sizes and ages as numbers. */
char *table_cell_text(const struct column *column, const json_t *value, bool raw);
void table_print_help(const struct column *columns, FILE *to);

#endif
