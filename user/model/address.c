// SPDX-License-Identifier: GPL-2.0
#include "model/address.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/arena.h"

#define HEX_DIGITS	"0123456789abcdefABCDEF"
#define WORD_CHARS	HEX_DIGITS "ghijklmnopqrstuvwxyzGHIJKLMNOPQRSTUVWXYZ_+#./-"
/* Among other words, a shorter number without "0x" is a pid, a line or an error code. */
#define SHORTEST_BARE	8

struct word {
	const char *text;
	size_t length;
};

static bool next_word(const char **line, struct word *word)
{
	*line += strcspn(*line, WORD_CHARS);
	*word = (struct word){ *line, strspn(*line, WORD_CHARS) };
	*line += word->length;
	/* A trailing full stop ends a sentence, and is not part of the word. */
	if (word->length > 1 && word->text[word->length - 1] == '.')
		word->length--;
	return word->length;
}

static bool is_prefixed(struct word word)
{
	return word.length > 2 && !strncasecmp(word.text, "0x", 2);
}

static bool is_hex(struct word word)
{
	size_t prefix = is_prefixed(word) ? 2 : 0;

	return prefix + strspn(word.text + prefix, HEX_DIGITS) == word.length;
}

static bool names_address(struct word word)
{
	static const char *const labels[] = { "at", "ip", "pc", "sp", "rip", "addr", "address" };

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (word.length == strlen(labels[i]) &&
		    !strncasecmp(word.text, labels[i], word.length))
			return true;
	return false;
}

int address_parse_line(const char *line, struct addresses *addresses)
{
	bool only_hex = true, any_prefixed = false;
	struct word word, before = { "", 0 };
	const char *rest = line;
	int found = 0;

	while (next_word(&rest, &word)) {
		only_hex &= is_hex(word);
		any_prefixed |= is_prefixed(word) && is_hex(word);
	}
	for (rest = line; next_word(&rest, &word); before = word) {
		/* "0033:0x7f..." starts with a segment, and "1: 0x7f..." with a rank. */
		bool is_label = *rest == ':' && word.length < SHORTEST_BARE && !is_prefixed(word) &&
				(any_prefixed || rest[1]);

		if (!is_hex(word) || is_label)
			continue;
		if (!is_prefixed(word) && !only_hex && !names_address(before) &&
		    (any_prefixed || word.length < SHORTEST_BARE))
			continue;
		errno = 0;
		*arena_add(addresses) = strtoull(word.text, NULL, 16);
		if (errno)
			return -ERANGE;
		found++;
	}
	return found;
}

const char *address_region(uint64_t address, unsigned int user_bits)
{
#if defined(__x86_64__)
	if (address >> 12 == 0xffffffffff600)
		return "vsyscall";
#endif
	if (!(address >> user_bits))
		return NULL;
#if defined(__powerpc64__)
	return address >> 60 == 0xc ? "kernel" : "non-canonical";
#else
	return ~address >> user_bits ? "non-canonical" : "kernel";
#endif
}
