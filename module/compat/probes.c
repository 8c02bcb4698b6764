// SPDX-License-Identifier: GPL-2.0
/*
 * Kbuild compiles each section to learn what the kernel has. The comments name the release that
 * brought each change, but only for the reader: enterprise kernels backport freely.
 */
#include <linux/fs.h>
#include <linux/mm.h>

/* 5.1 */
#ifdef PROBE_ALL_SYSCALL_ARGUMENTS
#include <asm/syscall.h>
static inline void probe(struct pt_regs *regs, unsigned long *arguments)
{
	syscall_get_arguments(NULL, regs, arguments);
}
#endif

/* 5.0, on x86 */
#ifdef PROBE_FIXUP_ADDRESS
#include <linux/uaccess.h>
int (*probe)(struct pt_regs *, int, unsigned long, unsigned long) = fixup_exception;
#endif

/* 5.4 */
#ifdef PROBE_PID_HAS_TASK
#include <linux/pid.h>
void *probe = pid_has_task;
#endif

/* 5.5 */
#ifdef PROBE_START_BOOTTIME
int probe = offsetof(struct task_struct, start_boottime);
#endif

/* 5.8 */
#ifdef PROBE_COPY_NOFAULT
#include <linux/uaccess.h>
void *probe = copy_from_user_nofault;
#endif
#ifdef PROBE_PROC_PID_NS_OF_SB
#include <linux/proc_fs.h>
struct pid_namespace *(*probe)(struct super_block *) = proc_pid_ns;
#endif

/* Until 5.9 */
#ifdef PROBE_REMOTE_PIN_TASK
static inline long probe(struct task_struct *task, struct mm_struct *mm)
{
	return pin_user_pages_remote(task, mm, 0, 0, 0, NULL, NULL, NULL);
}
#endif

/* 5.10 */
#ifdef PROBE_KERNEL_CLONE
#include <linux/sched/task.h>
void *probe = kernel_clone;
#endif

/* 6.1: VMAs live in a maple tree. */
#ifdef PROBE_VMA_ITERATOR
static inline void *probe(struct mm_struct *mm)
{
	VMA_ITERATOR(vmi, mm, 0);
	return vma_find(&vmi, 1);
}
#endif

/* 5.18 */
#ifdef PROBE_FOLIO_PINNED
void *probe = folio_maybe_dma_pinned;
#endif

/* 5.12: fork copies pinned huge pages too. 6.8 renamed the helper. */
#ifdef PROBE_PAGE_NEEDS_COW
void *probe = page_needs_cow_for_dma;
#endif
#ifdef PROBE_FOLIO_NEEDS_COW
void *probe = folio_needs_cow_for_dma;
#endif

/* Until 5.13. A kernel that has this field and no helper above copies only small pinned pages. */
#ifdef PROBE_MM_HAS_PINNED
int probe = offsetof(struct mm_struct, has_pinned);
#endif

/* 5.11 */
#ifdef PROBE_TASK_KRETPROBES
int probe = offsetof(struct task_struct, kretprobe_instances);
#endif

/* Every kernel but RHEL 8 has this field in task_struct. */
#ifdef PROBE_SELF_EXEC_ID
int probe = offsetof(struct task_struct, self_exec_id);
#endif

/* 5.13 */
#ifdef PROBE_UNPIN_RANGE
void *probe = unpin_user_page_range_dirty_lock;
#endif

/* 5.11: an ftrace callback's registers have a type of their own. 6.2 added accessors. */
#ifdef PROBE_FTRACE_REGS
#include <linux/ftrace.h>
int probe = FTRACE_OPS_FL_RECURSION;
#endif
#ifdef PROBE_FTRACE_REGS_ARGUMENT
#include <linux/ftrace.h>
static inline unsigned long probe(struct ftrace_regs *regs)
{
	return ftrace_regs_get_argument(regs, 0);
}
#endif

/* 6.7: f_path of a file on overlayfs names the layer below. */
#ifdef PROBE_FILE_USER_PATH
void *probe = file_user_path;
#endif

/* Ubuntu's 5.15: on overlayfs vm_file names the lower layer, and vm_prfile the mapped file. */
#ifdef PROBE_VM_PRFILE
size_t probe = offsetof(struct vm_area_struct, vm_prfile);
#endif

/* 6.7 */
#ifdef PROBE_INODE_GET_MTIME
void *probe = inode_get_mtime;
#endif

/* 6.11: only a kernel with version 1 of the memory controller has this counter. */
#ifdef PROBE_MEMCG_KMEM
#include <linux/memcontrol.h>
int probe = offsetof(struct mem_cgroup, kmem);
#endif

/* 5.14: RLIMIT_NPROC is counted for each user namespace. 6.1 split the counters. */
#ifdef PROBE_UCOUNT_NPROC
#include <linux/user_namespace.h>
int probe = UCOUNT_RLIMIT_NPROC;
#endif
#ifdef PROBE_UCOUNT_RLIMIT
#include <linux/user_namespace.h>
void *probe = get_rlimit_value;
#endif

/* 6.13: a registered io_uring buffer is returned as a resource node. */
#ifdef PROBE_IO_RSRC_NODES
#include <linux/io_uring_types.h>
int probe = offsetof(struct io_rsrc_data, nodes);
#endif

/* 6.16 */
#ifdef PROBE_EXIT_GROUP_DEAD
#include <trace/events/sched.h>
static inline void probe(void (*handler)(void *, struct task_struct *, bool))
{
	check_trace_callback_type_sched_process_exit(handler);
}
#endif

/* 7.x: dumpability moved from the mm to the task. */
#ifdef PROBE_EXEC_STATE
#include <linux/sched/exec_state.h>
#endif

/* 7.x: the seccomp entry point says whether the call may go on. */
#ifdef PROBE_SECCOMP_PERMIT
#include <linux/seccomp.h>
void *probe = __seccomp_permit_syscall;
#endif

/* 7.x: a task's futex state has a structure of its own. */
#ifdef PROBE_TASK_FUTEX
int probe = offsetof(struct task_struct, futex.robust_list);
#endif
