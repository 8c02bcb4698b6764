// SPDX-License-Identifier: GPL-2.0
/* A library that crashes in a static function, and interposes on the C library. */
#include <string.h>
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

static __attribute__((constructor)) void plugin_start(int argc, char **argv)
{
	if (argc > 1 && strstr(argv[1], "early"))
		*plugin_data[0] = 2;
}

int munlockall(void)
{
	return 0;
}
