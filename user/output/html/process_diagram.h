/* SPDX-License-Identifier: GPL-2.0 */
/* The waits of processes and threads in a finding's evidence, as a diagram. */
#ifndef VMPIN_OUTPUT_HTML_PROCESS_DIAGRAM_H
#define VMPIN_OUTPUT_HTML_PROCESS_DIAGRAM_H

#include "lib/json.h"

/* Returns JSON null if the evidence lists no waits. @blame is the word for the one at fault. */
json_t *process_diagram(const json_t *finding, const char *blame);

#endif
