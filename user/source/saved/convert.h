/* SPDX-License-Identifier: GPL-2.0 */
/* Gives an answer of an earlier release, or one that another tool rewrote, today's form. */
#ifndef VMPIN_SOURCE_SAVED_CONVERT_H
#define VMPIN_SOURCE_SAVED_CONVERT_H

#include "lib/json.h"

/* @host is the node that gave the answer, or NULL. */
void saved_convert(json_t *answer, const char *host);

#endif
