// SPDX-License-Identifier: GPL-2.0
#include "lib/must.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define BROKEN_STATUS 97

void fail_at(const char *file, int line, const char *pattern, ...)
{
	char message[1024];
	va_list arguments;

	va_start(arguments, pattern);
	vsnprintf(message, sizeof(message), pattern, arguments);
	va_end(arguments);
	dprintf(STDERR_FILENO, "# " BROKEN_MARK "%s:%d: %s\n", file, line, message);
	_exit(BROKEN_STATUS);
}
