// SPDX-License-Identifier: GPL-2.0
/* An I/O tracer that allocates its log inside the first call that it wraps. */
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static int (*real_access)(const char *path, int mode);
static char *traced_paths;

int access(const char *name, int type)
{
	/* So large a frame lets few rounds of a loop fit in the stack that is captured. */
	volatile char resolved[PATH_MAX];

	resolved[0] = *name;
	if (!real_access) {
		traced_paths = calloc(1, PATH_MAX);
		real_access = dlsym(RTLD_NEXT, "access");
	}
	*traced_paths = resolved[0];
	return real_access(name, type);
}
