/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VMPIN_SOURCE_USERS_H
#define VMPIN_SOURCE_USERS_H

#include <sys/types.h>

/* Its name, or else its number. The directory may be far away, so each is looked up once. */
const char *user_name(uid_t uid);

#endif
