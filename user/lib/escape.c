// SPDX-License-Identifier: GPL-2.0
#include "lib/escape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#include "lib/util.h"

static bool harmful(ucs4_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

const char *escape(const char *text)
{
	const uint8_t *at = (const uint8_t *)text, *end;
	const char *result;
	char *escaped, *to;

	while (*at >= ' ' && *at <= '~')
		at++;
	if (!*at)
		return text;

	at = (const uint8_t *)text;
	end = at + strlen(text);
	escaped = xzalloc(4 * (end - at) + 1);
	for (to = escaped; at < end;) {
		ucs4_t code;
		int length = u8_mbtoucr(&code, at, end - at);

		if (length > 0 && !harmful(code)) {
			to = mempcpy(to, at, length);
			at += length;
		} else {
			to += sprintf(to, "\\x%02x", *at++);
		}
	}
	result = scratch("%s", escaped);
	free(escaped);
	return result;
}
