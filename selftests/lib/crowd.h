/* SPDX-License-Identifier: GPL-2.0 */
/* Processes that give the module's probes as much work as a user can. */
#ifndef SELFTESTS_CROWD_H
#define SELFTESTS_CROWD_H

#include <stddef.h>

#define CROWD_FILE "shard"

/* Makes @depth nested folders in /dev/shm, and enters the innermost. */
void crowd_enter_deep_folder(int depth);
/* Makes @count mappings of one page, side by side. Two files take turns; CROWD_FILE is the second. */
char *crowd_map_files(size_t count, int protection);

#endif
