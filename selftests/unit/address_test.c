// SPDX-License-Identifier: GPL-2.0
/* Addresses as people paste them. */
#include <errno.h>

#include "model/address.h"

#include "lib/harness.h"

#define CODE	0x55d0c8a41139
#define STACK	0x7ffd1234abc0

static const struct pasted {
	const char *line;
	int count;
	uint64_t addresses[3];
} pastes[] = {
	{ "0x55d0c8a41139", 1, { CODE } },
	{ "0X55D0C8A41139", 1, { CODE } },
	{ "55d0c8a41139", 1, { CODE } },
	{ "401136", 1, { 0x401136 } },
	{ "\xef\xbb\xbf \"0x55d0c8a41139\",\t", 1, { CODE } },
	{ "ip=0x55d0c8a41139 sp=7ffd1234abc0", 2, { CODE, STACK } },
	{ "55d0c8a41139, 0x7ffd1234abc0", 2, { CODE, STACK } },
	{ "it died at 0x55d0c8a41139.", 1, { CODE } },
	{ "17: 0x55d0c8a41139", 1, { CODE } },
	{ "RIP: 0033:0x55d0c8a41139", 1, { CODE } },
	{ "#1  0x000055d0c8a41139 in add () at face.c:12", 1, { CODE } },
	{ "[node17:04182] [ 1] ./solver(+0x1139)[0x55d0c8a41139]", 1, { CODE } },
	{ "==4182==    at 0x55D0C8A41139: add (face.c:12)", 1, { CODE } },
	{ "solver   000055D0C8A41139  MAIN__    12  solver.f90", 1, { CODE } },
	{ "[12345678.901234] a[4182]: segfault at 10 ip 000055d0c8a41139 sp 00007ffd1234abc0 error 4 in a[55d0c8a41000+1000]",
	  3, { 0x10, CODE, STACK } },
	{ "traps: a[4182] general protection fault ip:401136 sp:7ffd1234abc0 error:0", 2,
	  { 0x401136, STACK } },
	{ .line = "rank 12 had a bad feed at 10:15:32" },
	{ .line = "0x55d0c8a4113g" },
	{ .line = "" },
};

TEST(takes_the_addresses_and_no_other_number)
{
	for (const struct pasted *paste = pastes; paste < pastes + ARRAY_SIZE(pastes); paste++) {
		struct addresses found = {};

		ASSERT_EQ(paste->count, address_parse_line(paste->line, &found))
			TH_LOG("in '%s'", paste->line);
		for (int i = 0; i < paste->count; i++)
			EXPECT_EQ(paste->addresses[i], found.items[i]);
	}
}

TEST(refuses_more_than_64_bits)
{
	struct addresses found = {};

	EXPECT_EQ(1, address_parse_line("0xffffffffffffffff", &found));
	EXPECT_EQ(-ERANGE, address_parse_line("0x10000000000000000", &found));
}

TEST(regions_follow_the_width_of_user_addresses)
{
	EXPECT_EQ(NULL, address_region(0x7fffffffffff, 47));
	EXPECT_STREQ("non-canonical", address_region(0x800000000000, 47));
	EXPECT_EQ(NULL, address_region(0x800000000000, 56));
#ifdef __x86_64__
	EXPECT_STREQ("non-canonical", address_region(0xff11000000000000, 47));
	EXPECT_STREQ("kernel", address_region(0xff11000000000000, 56));
	EXPECT_STREQ("vsyscall", address_region(0xffffffffff600400, 47));
#endif
}

TEST_HARNESS_MAIN
