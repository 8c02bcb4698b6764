/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VMPIN_LIB_COMPLAIN_H
#define VMPIN_LIB_COMPLAIN_H

#include "lib/util.h"

/* Both print an escaped line on stderr. After fail_as_json(), fail() also prints JSON on stdout. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1, 2);
void fail_as_json(void);

#endif
