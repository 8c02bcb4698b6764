/* SPDX-License-Identifier: GPL-2.0 */
/* What vmpin says when it cannot do as it was asked. */
#ifndef VMPIN_LIB_COMPLAIN_H
#define VMPIN_LIB_COMPLAIN_H

#include "lib/util.h"

/* One escaped line on stderr; in JSON mode fail() also prints an error object on stdout. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1, 2);
void fail_as_json(void);

#endif
