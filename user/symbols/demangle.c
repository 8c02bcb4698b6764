// SPDX-License-Identifier: GPL-2.0
#include "symbols/demangle.h"

#include <libiberty/demangle.h>

char *demangle_cplusplus(const char *name)
{
	return cplus_demangle_v3(name, DMGL_PARAMS | DMGL_ANSI);
}
