/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_ENV_H
#define _VMPIN_TASK_ENV_H

#include "base/quota.h"

/*
 * Return the variables of VMPIN_ENV_NAMES that the current mm was started with, as a counted object
 * of NAME=value strings, or NULL if there are none. This does not sleep.
 */
const char *vmpin_env_read(struct vmpin_pool *pool);

/* Return the value that follows @prefix, which ends in '=', or NULL. @env may be NULL. */
const char *vmpin_env_find(const char *env, const char *prefix);
bool vmpin_env_names_job(const char *env);

void vmpin_env_init(void);

#endif
