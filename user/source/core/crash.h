/* SPDX-License-Identifier: GPL-2.0 */
/* Makes of a core file the event that the module would have recorded, as far as the file tells. */
#ifndef VMPIN_SOURCE_CORE_CRASH_H
#define VMPIN_SOURCE_CORE_CRASH_H

#include "model/event.h"
#include "source/core/file.h"

/* Returns NULL, or why there is no event. symbols_resolve() must follow. */
const char *core_read_crash(const struct core *core, struct event *event);

#endif
