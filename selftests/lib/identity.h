/* SPDX-License-Identifier: GPL-2.0 */
/* Ids and capabilities, in more detail than become_user() gives. */
#ifndef SELFTESTS_IDENTITY_H
#define SELFTESTS_IDENTITY_H

#include <linux/capability.h>
#include <stdint.h>
#include <sys/types.h>

#define CAPABILITY(name) (1U << CAP_##name)

/* Drops every capability outside the masks, and all those above 31. */
void keep_capabilities(uint32_t permitted, uint32_t effective);

/* For root. The process keeps those capabilities, and stays dumpable. */
void become(uid_t uid, gid_t gid, uint32_t capabilities);

#endif
