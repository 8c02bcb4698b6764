// SPDX-License-Identifier: GPL-2.0
/* Holds the manual's page of causes against the table in the code. */
#include <stdlib.h>
#include <string.h>

#include "lib/harness.h"
#include "model/cause.h"

#define PAGE_BYTES 65536

static bool read_page(char *page)
{
	const char *source = getenv("VMPIN_SOURCE");
	char path[4096];
	FILE *file;

	snprintf(path, sizeof(path), "%s/Documentation/causes.rst", source ?: "");
	file = source ? fopen(path, "r") : NULL;
	if (!file)
		return false;
	page[fread(page, 1, PAGE_BYTES - 1, file)] = '\0';
	fclose(file);
	return true;
}

TEST(each_cause_has_a_whole_entry_and_no_other_has_one)
{
	static const char *const fields[] = { ":Symptom:", ":Mechanism:", ":Evidence:", ":Fix:" };
	static char page[PAGE_BYTES];
	int entries = 0;

	if (!getenv("VMPIN_SOURCE"))
		SKIP(return, "the source tree is not here");
	ASSERT_TRUE(read_page(page));

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		const char *entry, *next;
		char heading[64];

		snprintf(heading, sizeof(heading), "\n\n%s\n---", cause_name(cause));
		entry = strstr(page, heading);
		ASSERT_NE(NULL, entry)
			TH_LOG("%s has no entry", cause_name(cause));
		next = strstr(entry + strlen(heading), "\n---") ?: page + strlen(page);
		for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++) {
			EXPECT_NE(NULL, memmem(entry, next - entry, fields[i], strlen(fields[i])))
				TH_LOG("%s lacks %s", cause_name(cause), fields[i]);
		}
	}
	for (const char *at = page; (at = strstr(at, "\n---")); at++)
		entries++;
	EXPECT_EQ(CAUSE_COUNT, entries);
}

TEST_HARNESS_MAIN
