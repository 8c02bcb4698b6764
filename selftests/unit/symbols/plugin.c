// SPDX-License-Identifier: GPL-2.0
/* A library that crashes in a static function, and interposes on the C library. */
#include <sys/mman.h>

int *volatile plugin_data[64];

static __attribute__((noinline)) void plugin_helper(void)
{
	*plugin_data[0] = 1; /* plugin_helper */
}

void plugin_entry(void)
{
	plugin_helper();
	plugin_data[1] = 0;
}

int munlockall(void)
{
	return 0;
}
