/* SPDX-License-Identifier: GPL-2.0 */
/* A hidden range drawn to scale, with its registrations and the address that failed. */
#ifndef VMPIN_OUTPUT_PICTURE_H
#define VMPIN_OUTPUT_PICTURE_H

#include "lib/json.h"
#include "output/terminal.h"

/* @hole is a finding's evidence.hole. @address may be NULL. */
void picture_print(const struct terminal *term, const json_t *hole, const char *address);

#endif
