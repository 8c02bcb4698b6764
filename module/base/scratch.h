/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_BASE_SCRATCH_H
#define _VMPIN_BASE_SCRATCH_H

#include <linux/types.h>

/* Return a buffer for use within one probe or query, or NULL. It is not zeroed. Any context may call. */
void *vmpin_scratch_alloc(size_t size);
/* @size is the size that was asked for. @buffer may be NULL. */
void vmpin_scratch_free(void *buffer, size_t size);

void vmpin_scratch_uninit(void);

#endif
