// SPDX-License-Identifier: GPL-2.0
#include "lib/complain.h"

#include <stdlib.h>

#include "lib/escape.h"
#include "lib/json.h"

static bool json_errors;

void complain(const char *format, ...)
{
	fprintf(stderr, "vmpin: %s\n", escape(scratch_arguments(format)));
}

void fail_as_json(void)
{
	json_errors = true;
}

static void print_as_json(const char *message)
{
	json_t *error = json_pack("{si,so}", "schema", JSON_SCHEMA, "error", json_text(message));

	json_print(error, stdout);
	json_decref(error);
}

_Noreturn void fail(const char *format, ...)
{
	const char *text = scratch_arguments(format);

	complain("%s", text);
	if (json_errors)
		print_as_json(text);
	exit(EXIT_NO_ANSWER);
}
