/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the file systems that a stuck process may be waiting for, without accessing any of them. */
#ifndef VMPIN_SOURCE_PROCFS_MOUNTS_H
#define VMPIN_SOURCE_PROCFS_MOUNTS_H

#include "model/process.h"
#include "source/parse/span.h"

/* Whether a file system of this type asks a server: a network's, or FUSE's. */
bool mount_has_server(struct span type);
/* Fills lock->mounts, likeliest first, from the descriptors and mounts of the thread @tid. */
void mounts_read_suspects(pid_t tid, struct lock *lock);

#endif
