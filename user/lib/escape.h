/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VMPIN_LIB_ESCAPE_H
#define VMPIN_LIB_ESCAPE_H

/*
 * Spells control characters, direction overrides and invalid UTF-8 as \xNN. Escaping twice
 * changes nothing. The result is @text itself or a scratch string.
 */
const char *escape(const char *text);

#endif
