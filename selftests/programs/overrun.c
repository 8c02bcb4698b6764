// SPDX-License-Identifier: GPL-2.0
/* Writes past a buffer, so that realloc aborts. Prints a line and waits for the end of its input. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TABLE_BYTES 2000UL

static char *grow_table(char *table)
{
	return realloc(table, 4 * TABLE_BYTES);
}

int main(void)
{
	volatile size_t written = TABLE_BYTES + 40;
	char *table;

	printf("truth grow_table=%p\n", grow_table);
	fflush(stdout);
	while (getchar() != EOF)
		;
	table = malloc(TABLE_BYTES);
	memset(table, 0x7f, written);
	free(grow_table(table));
	return 0;
}
