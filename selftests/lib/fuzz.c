// SPDX-License-Identifier: GPL-2.0
#include "lib/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unistr.h>

#include "lib/must.h"
#include "lib/node.h"

#define SLOW_FACTOR	20
#define MOST_FAILURES	5
#define MOST_EDITS	6
#define LONGEST_PIECE	24
#define MOST_REPEATS	300
#define HANG_SECONDS	60

static unsigned short state[3];

uint64_t fuzz_below(uint64_t limit)
{
	uint64_t high = nrand48(state), middle = nrand48(state), low = nrand48(state);

	return (high << 42 ^ middle << 21 ^ low) % limit;
}

uint64_t fuzz_number(void)
{
	switch (fuzz_below(8)) {
	case 0:
		return fuzz_below(UINT64_MAX);
	case 1:
		return (1ULL << fuzz_below(64)) - fuzz_below(2);
	case 2:
		return UINT64_MAX - fuzz_below(2);
	case 3:
	case 4:
		return fuzz_below(16) * 4096;
	default:
		return fuzz_below(16);
	}
}

/* Replaces @cut bytes at @at. */
static void replace(struct fuzz_input *input, size_t at, size_t cut, const char *piece,
		    size_t length, size_t repeats)
{
	size_t rest = input->size - at - cut, size = at + length * repeats + rest;
	char *data = malloc(size ?: 1), *end;

	must(data);
	end = mempcpy(data, input->data, at);
	while (repeats--)
		end = mempcpy(end, piece, length);
	memcpy(end, input->data + at + cut, rest);
	free(input->data);
	*input = (struct fuzz_input){ data, size };
}

static size_t piece_length(size_t available)
{
	return fuzz_below((available < LONGEST_PIECE ? available : LONGEST_PIECE) + 1);
}

static void edit(struct fuzz_input *input)
{
	static const char *const words[] = {
		"\n", "\r\n", " ", "\t", ":", "-", "+", ".", ",", "=", "(", ")", "[", "]", "{", "}",
		"\"", "\\", "\\012", "\\0", "%s%n", "\033[2J", "\xc2\x9b", "\xff", "\xe2\x82", "0",
		"-1", "0x", "4294967296", "9223372036854775807", "18446744073709551615",
		"18446744073709551616", "ffffffffffffffff", "1e999", "null",
	};
	size_t at = fuzz_below(input->size + 1), cut = piece_length(input->size - at);
	size_t from = fuzz_below(input->size + 1), length = piece_length(input->size - from);
	const char *word = fuzz_pick(words);
	char byte = (char)fuzz_below(256);

	switch (fuzz_below(8)) {
	case 0:
		replace(input, at, input->size - at, "", 0, 0);
		break;
	case 1:
		replace(input, at, cut, "", 0, 0);
		break;
	case 2:
		replace(input, at, 0, input->data + from, length,
			fuzz_one_in(4) ? fuzz_below(MOST_REPEATS) : 1);
		break;
	case 3:
	case 4:
		replace(input, at, fuzz_one_in(2) ? cut : 0, word, strlen(word), 1);
		break;
	default:
		replace(input, at, at < input->size, &byte, 1, 1);
	}
}

struct fuzz_input fuzz_mutate(const void *data, size_t size)
{
	struct fuzz_input input = { malloc(size ?: 1), size };

	must(input.data);
	memcpy(input.data, data, size);
	for (uint64_t edits = 1 + fuzz_below(1 + fuzz_below(MOST_EDITS)); edits; edits--)
		edit(&input);
	return input;
}

char *fuzz_mutate_string(const char *text)
{
	struct fuzz_input input = fuzz_mutate(text, strlen(text));
	char *string = strndup(input.data, input.size);

	must(string);
	free(input.data);
	return string;
}

bool fuzz_is_plain_text(const char *text, size_t size)
{
	const uint8_t *at = (const uint8_t *)text, *end = at + size;

	if (u8_check(at, size))
		return false;
	while (at < end) {
		ucs4_t code;

		at += u8_mbtouc(&code, at, end - at);
		if ((code < ' ' && code != '\n' && code != '\t') || (code >= 0x7f && code < 0xa0))
			return false;
	}
	return true;
}

static _Noreturn void run_rounds(void (*round)(void), unsigned int *number, unsigned int end)
{
	for (; *number < end; ++*number) {
		/* Neighbouring seeds would start with related numbers. */
		uint64_t seed = (*number + 1ULL) * 0x9e3779b97f4a7c15 >> 16;

		memcpy(state, &seed, sizeof(state));
		alarm(HANG_SECONDS);
		round();
	}
	_exit(0);
}

unsigned int fuzz_failures(void (*round)(void), unsigned int rounds)
{
	unsigned int *number = mmap(NULL, sizeof(*number), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	unsigned int end = rounds * (node_runs_slow_cases() ? SLOW_FACTOR : 1), failures = 0;
	const char *only = getenv("VMPIN_FUZZ_ROUND");

	must(number != MAP_FAILED);
	if (only) {
		*number = strtoul(only, NULL, 10);
		end = *number + 1;
	}
	for (; *number < end && failures < MOST_FAILURES; ++*number) {
		pid_t child = fork();
		int status;

		if (!child)
			run_rounds(round, number, end);
		must(child > 0 && waitpid(child, &status, 0) == child);
		if (status || *number < end) {
			fprintf(stderr, "# VMPIN_FUZZ_ROUND=%u ended with status %#x\n", *number,
				status);
			failures++;
		}
	}
	munmap(number, sizeof(*number));
	return failures;
}
