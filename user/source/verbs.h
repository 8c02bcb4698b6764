/* SPDX-License-Identifier: GPL-2.0 */
/* Calls libibverbs, which alone knows each vendor's requests. It is loaded late, as a node may lack it. */
#ifndef VMPIN_SOURCE_VERBS_H
#define VMPIN_SOURCE_VERBS_H

#include "model/adapter.h"

/* Returns the function of libibverbs, or NULL without the library. */
void *verbs_function(const char *name);
/* Returns the struct ibv_context of @device. Else *@problem says why, and errno is ENOPKG without a provider. */
void *verbs_open(const char *device, const char **problem);
/* Asks in a child, since a broken device may never answer. */
struct adapter_attributes verbs_query(const char *device, uint32_t port);

#endif
