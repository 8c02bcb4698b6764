// SPDX-License-Identifier: GPL-2.0
/* Who else uses a budget that has run out. */
#include "holders.h"
#include "share.h"

void vmpin_holders_offer(struct vmpin_holders *holders, struct vmpin_pool *pool,
			 struct task_struct *task, struct mm_struct *mm, u64 bytes)
{
	int i = ARRAY_SIZE(holders->top) - 1;
	const struct vmpin_actor *actor;

	if (bytes <= holders->top[i].bytes)
		return;
	actor = vmpin_actor_of(task, mm, pool);
	if (!actor) {
		vmpin_quota_detail_lost(pool->account);
		return;
	}
	vmpin_share_put(holders->top[i].actor);
	holders->top[i].actor = actor;
	holders->top[i].bytes = bytes;
	for (; i && holders->top[i].bytes > holders->top[i - 1].bytes; i--)
		swap(holders->top[i], holders->top[i - 1]);
}

void vmpin_holders_put(const struct vmpin_holders *holders)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(holders->top); i++)
		vmpin_share_put(holders->top[i].actor);
}
