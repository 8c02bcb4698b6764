/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VMPIN_DIAGNOSE_JOB_PLACE_ERROR_H
#define VMPIN_DIAGNOSE_JOB_PLACE_ERROR_H

#include "diagnose/finding.h"
#include "job/place.h"

/* The cause of an error that one of the place's ranks has, or NULL. A NULL @place is any. */
const char *error_at_place(const struct job *job, const struct place *place, const json_t *findings);

#endif
