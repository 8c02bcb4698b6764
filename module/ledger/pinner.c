// SPDX-License-Identifier: GPL-2.0
/* Who pins, and through which file: what an orphan is known by. */
#include <linux/file.h>

#include "base/counted.h"
#include "compat/task.h"
#include "ledger/history.h"
#include "ledger/pinner.h"

unsigned long vmpin_pinner_file(void)
{
	int nr = vmpin_arch_syscall_nr();
	struct vmpin_syscall call;
	unsigned long key = 0;
	struct file *file;

	if (!current->files || in_compat_syscall())
		return 0;
	vmpin_arch_syscall(&call);
	/* With that bit, io_uring takes no descriptor but the number of a registered ring. */
	if (nr != __NR_ioctl && nr != __NR_write && nr != __NR_setsockopt &&
	    (nr != VMPIN_NR_IO_URING_REGISTER || (call.arg[1] & BIT(31))))
		return 0;
	file = fget(call.arg[0]);
	if (file) {
		key = vmpin_history_file_key(file);
		fput(file);
	}
	return key;
}

/* Who may be told of an orphan is decided by this, so it follows a change of ids. */
void vmpin_pinner_note(struct vmpin_space *space, struct vmpin_pool *pool)
{
	const struct vmpin_actor *pinner;
	struct vmpin_identity identity;
	bool outdated;

	vmpin_identity_read(&identity, current, current->mm);
	rcu_read_lock();
	pinner = READ_ONCE(space->pinner);
	outdated = !pinner || memcmp(&pinner->identity, &identity, sizeof(identity));
	rcu_read_unlock();
	if (!outdated)
		return;
	pinner = vmpin_actor_of(current, current->mm, pool);
	if (!pinner)
		vmpin_quota_detail_lost(pool->account);
	vmpin_counted_put(xchg(&space->pinner, pinner));
}
