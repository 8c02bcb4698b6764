// SPDX-License-Identifier: GPL-2.0
#include "source/procfs/lock_role.h"

#include <stdio.h>
#include <string.h>

/* Most kernels count these functions as scheduler code, and hide them from stacks and wchan. */
static const char *const semaphore_functions[] = {
	"rwsem_down_*", "call_rwsem_down_*", "down_read*", "down_write*", "__down_read*",
	"__down_write*", NULL
};

/* These callers identify a waiter instead: they sleep directly only on the mmap lock. */
static const char *const lock_takers[] = {
	"*mmap_read_lock*", "*mmap_write_lock*", "*lock_mm_and_find_vma", "get_mmap_lock_carefully",
	"do_user_addr_fault", "do_page_fault", "vm_mmap_pgoff", "*vm_munmap", "*sys_brk",
	"*sys_mremap", "do_mremap", "do_mprotect_pkey", "do_madvise", "madvise_lock",
	"*sys_madvise", "do_mlock", "*sys_munlock*", "*sys_mlockall", "__mm_populate", "*sys_msync",
	"*sys_mincore", "do_mbind", "do_get_mempolicy", "do_shmat", "ksys_shmdt", "dup_mm",
	"dup_mmap", "exit_mm", "do_exit", "exec_mmap", "acct_collect", "task_numa_work",
	"*access_remote_vm", "process_vm_rw*", "m_start", "show_smaps_rollup", "pagemap_read",
	"*get_user_pages_fast", "get_user_pages_unlocked", "__gup_longterm_*", "gup_fast_fallback",
	"*vma_start_write*", "lock_next_vma", NULL
};

static const char *const page_getters[] = {
	"*get_user_pages*", "pin_user_pages*", "__gup_longterm_*", "*access_remote_vm",
	"populate_vma_page_range", NULL
};

static const char *const fault_handlers[] = {
	"*handle_mm_fault", "do_user_addr_fault", "do_page_fault", "hugetlb_fault", NULL
};

static const char *const page_waits[] = {
	"folio_wait_bit*", "wait_on_page_bit*", "__folio_lock*", "__lock_page*", "filemap_fault",
	NULL
};

/* handle_userfault() always drops the mmap lock before it sleeps. */
static const char *const userfault[] = { "handle_userfault", NULL };

static bool is_among(const char *frame, const char *const *patterns)
{
	char function[128];

	/* Drop the offset, and any compiler suffix such as ".constprop.0". */
	snprintf(function, sizeof(function), "%.*s", (int)strcspn(frame, "+. "), frame);
	return matches_any(function, patterns);
}

static bool stack_has(const struct sleeper *sleeper, const char *const *patterns)
{
	array_for_each(frame, &sleeper->kernel_stack)
		if (is_among(*frame, patterns))
			return true;
	return false;
}

static bool stack_is_queued(const struct sleeper *sleeper)
{
	array_for_each(frame, &sleeper->kernel_stack)
		if (!is_among(*frame, semaphore_functions))
			return is_among(*frame, lock_takers);
	return false;
}

static enum lock_role role_of_wchan(const char *wchan)
{
	if (is_among(wchan, semaphore_functions) || is_among(wchan, lock_takers))
		return ROLE_QUEUED;
	return is_among(wchan, page_waits) ? ROLE_PAGE_WAIT : ROLE_OTHER;
}

enum lock_role lock_role_of(const struct sleeper *sleeper)
{
	bool uninterruptible = sleeper->state == 'D';

	if (!sleeper->kernel_stack.count)
		return uninterruptible && sleeper->wchan ? role_of_wchan(sleeper->wchan) :
							   ROLE_OTHER;
	if (uninterruptible && stack_is_queued(sleeper))
		return ROLE_QUEUED;
	if (stack_has(sleeper, userfault))
		return ROLE_OTHER;
	if (stack_has(sleeper, page_getters))
		return ROLE_GET_PAGES;
	return stack_has(sleeper, fault_handlers) ? ROLE_FAULT : ROLE_OTHER;
}
