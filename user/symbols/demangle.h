/* SPDX-License-Identifier: GPL-2.0 */
/* libiberty's header cannot meet util.h: both declare an xmemdup(). */
#ifndef VMPIN_SYMBOLS_DEMANGLE_H
#define VMPIN_SYMBOLS_DEMANGLE_H

/* To be freed; NULL if @name is not a mangled one. */
char *demangle_cplusplus(const char *name);

#endif
