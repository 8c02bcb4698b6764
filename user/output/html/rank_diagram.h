/* SPDX-License-Identifier: GPL-2.0 */
/* The waits of a job's ranks, folded into a diagram of a few boxes however large the job is. */
#ifndef VMPIN_OUTPUT_HTML_RANK_DIAGRAM_H
#define VMPIN_OUTPUT_HTML_RANK_DIAGRAM_H

#include "diagnose/verdict.h"

/* If @finding names a rank, its ranks are marked with the word @blame. @finding may be NULL. */
json_t *rank_diagram(const struct job_verdict *verdict, const struct weighed *finding, const char *blame);

#endif
