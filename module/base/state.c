// SPDX-License-Identifier: GPL-2.0
/* Global state that every layer shares. */
#include <linux/cache.h>

#include "base/state.h"

struct workqueue_struct *vmpin_worker;
struct workqueue_struct *vmpin_reaper;
u32 vmpin_hash_seed __ro_after_init;
unsigned int vmpin_blindness __read_mostly = ~0U;

noinline void vmpin_canary(bool *fired)
{
	barrier_data(fired);
}
