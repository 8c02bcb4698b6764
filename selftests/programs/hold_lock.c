// SPDX-License-Identifier: GPL-2.0
/* Holds its own mmap lock until it is killed. The fixture module must be loaded. */
#include "lib/fixture.h"

#define TEN_MINUTES_MS 600000

int main(void)
{
	fixture_hold_mmap_lock(TEN_MINUTES_MS);
	return 0;
}
