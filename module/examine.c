// SPDX-License-Identifier: GPL-2.0
/* The evidence for an event that a probe cannot gather itself. */
#include <linux/magic.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/statfs.h>

#include "examine.h"
#include "share.h"

/* How far below its top the main stack is searched for holes. */
#define STACK_DEPTH (1UL << 30)

struct survey {
	struct vmpin_event *event;
	struct vmpin_file_buffer *buffer;
	unsigned long covered;		/* all below is mapped, or the gap is known */
};

/* These keep their counts in memory. Any other file system might not answer. */
static void read_memory_fs(struct vmpin_findings *findings, const struct file *file)
{
	struct kstatfs fs;

	if (file->f_path.dentry->d_sb->s_magic == TMPFS_MAGIC && !vfs_statfs(&file->f_path, &fs)) {
		findings->fs_size = fs.f_blocks * fs.f_bsize;
		findings->fs_free = fs.f_bfree * fs.f_bsize;
	}
}

static void note_gap(struct survey *survey, unsigned long next_mapped)
{
	struct vmpin_findings *findings = &survey->event->findings;

	if (survey->covered < next_mapped && !findings->has_gap) {
		findings->has_gap = true;
		findings->gap = survey->covered;
	}
}

static bool is_plain(const struct vm_area_struct *vma)
{
	return !vma->vm_ops && (vma->vm_flags & (VM_READ | VM_WRITE)) == (VM_READ | VM_WRITE);
}

static int survey_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	struct survey *survey = context;
	struct vmpin_event *event = survey->event;
	struct vmpin_findings *findings = &event->findings;

	note_gap(survey, vma->vm_start);
	survey->covered = vma->vm_end;
	if (findings->nr_vmas == ARRAY_SIZE(findings->vmas) ||
	    (event->failure.kind == VMPIN_EVENT_KIND_PIN && is_plain(vma)))
		return 0;
	if (vmpin_vma_keep(&findings->vmas[findings->nr_vmas], vma, survey->buffer,
			   vmpin_share_pool(event)))
		return -ENOMEM;
	findings->nr_vmas++;
	if (vma->vm_file && (event->signal == SIGBUS || event->fault_signal == SIGBUS))
		read_memory_fs(findings, vma->vm_file);
	return 0;
}

static int survey_address(struct vmpin_event *event, struct mm_struct *mm, bool may_sleep)
{
	unsigned long length = event->failure.kind == VMPIN_EVENT_KIND_PIN ? event->length : 1;
	unsigned long end = event->address + min(max(length, 1UL), ULONG_MAX - event->address);
	struct vmpin_cursor cursor = { mm, event->address, end, VMPIN_CAPTURE_PATIENCE };
	struct survey survey = {
		.event = event,
		.buffer = vmpin_file_buffer_alloc(may_sleep ? GFP_KERNEL : GFP_ATOMIC, true),
		.covered = event->address,
	};
	int err;

	if (!survey.buffer)
		return -ENOMEM;
	err = may_sleep ? vmpin_vma_walk(&cursor, survey_vma, &survey) :
			  vmpin_vma_walk_now(&cursor, survey_vma, &survey);
	if (!err) {
		/* The very last address has no range, and nothing is mapped there. */
		if (end == event->address)
			survey.covered = 0;
		note_gap(&survey, end);
		event->findings.gap = max(event->findings.gap, event->address);
		event->findings.walked = true;
	}
	kfree(survey.buffer);
	return err;
}

void vmpin_examine_refused_range(struct vmpin_event *event)
{
	int err = event->has_address ? survey_address(event, current->mm, false) : 0;

	if (!err)
		return;
	/* The worker looks again, but by then the range may have changed. */
	if (err == -ENOMEM)
		vmpin_event_detail_lost(event);
	vmpin_examine_put(&event->findings);
	memset(&event->findings, 0, sizeof(event->findings));
}

static int stop_at_stack(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	return vma->vm_flags & VM_GROWSDOWN ? -EEXIST : 0;
}

/* A hole in the main stack gives no fault: the stack grows into it, and the child reads zeroes. */
static void find_regrown_hole(struct vmpin_findings *findings, struct mm_struct *mm)
{
	struct vmpin_range hole = { .end = mm->start_stack - min(mm->start_stack, STACK_DEPTH) };
	struct vmpin_cursor cursor = VMPIN_CURSOR(mm, VMPIN_CAPTURE_PATIENCE);

	while (vmpin_hole_find(mm, hole.end, PAGE_ALIGN(mm->env_end), &hole)) {
		const struct vmpin_origin *origin = hole.value;

		cursor.addr = hole.start;
		cursor.end = hole.end;
		if ((origin->vma.flags & VMPIN_VM(GROWSDOWN)) &&
		    vmpin_vma_walk(&cursor, stop_at_stack, NULL) == -EEXIST) {
			findings->regrown = hole;
			return;
		}
		vmpin_share_put(origin);
		cond_resched();
	}
}

static u64 bytes_held(const struct vmpin_event *event, struct mm_struct *mm)
{
	const struct vmpin_space *space = vmpin_space_find(mm);

	if (event->failure.kind == VMPIN_EVENT_KIND_OOM)
		return atomic64_read(&mm->pinned_vm) << PAGE_SHIFT;
	if (!space)
		return 0;
	return (u64)(READ_ONCE(space->pin_pages[VMPIN_OWNER_IO_URING]) +
		     READ_ONCE(space->pin_pages[VMPIN_OWNER_XDP])) << PAGE_SHIFT;
}

static void find_holders(struct vmpin_event *event)
{
	struct task_struct *process;
	struct mm_struct *mm;

	rcu_read_lock();
	for_each_process(process) {
		if (task_tgid(process) == event->actor->pid ||
		    !uid_eq(__task_cred(process)->uid, event->actor->uid))
			continue;
		mm = get_task_mm(process);
		if (mm) {
			vmpin_holders_offer(&event->findings.holders, vmpin_share_pool(event),
					    process, mm, bytes_held(event, mm));
			mmput_async(mm);
		}
	}
	rcu_read_unlock();
}

static bool shares_budget(const struct vmpin_event *event)
{
	return event->failure.kind == VMPIN_EVENT_KIND_OOM ||
	       (event->failure.call == VMPIN_CALL_PIN &&
		(event->pin.owner == VMPIN_OWNER_IO_URING || event->pin.owner == VMPIN_OWNER_XDP));
}

void vmpin_examine(struct vmpin_event *event, struct mm_struct *mm)
{
	struct vmpin_findings *findings = &event->findings;
	const struct vmpin_census *census;

	if (shares_budget(event))
		find_holders(event);
	if (!mm) {
		if (event->capture.mm)
			vmpin_event_detail_lost(event);
		return;
	}

	if (event->has_address && !findings->walked && survey_address(event, mm, true))
		vmpin_event_detail_lost(event);
	switch (event->failure.kind) {
	case VMPIN_EVENT_KIND_CRASH:
		find_regrown_hole(findings, mm);
		break;
	case VMPIN_EVENT_KIND_UNREADABLE:
		/* Debuggers probe unmapped addresses as a habit, but not mapped ones. */
		if (findings->nr_vmas)
			vmpin_event_set_weight(event, VMPIN_FAILURE);
		break;
	case VMPIN_EVENT_KIND_FORK:
	case VMPIN_EVENT_KIND_MAPPING:
		census = vmpin_census_take(mm, VMPIN_CAPTURE_PATIENCE, vmpin_share_pool(event));
		if (IS_ERR(census))
			vmpin_event_detail_lost(event);
		else
			findings->census = census;
		break;
	}
}

void vmpin_examine_put(const struct vmpin_findings *findings)
{
	int i;

	for (i = 0; i < findings->nr_vmas; i++)
		vmpin_share_put(findings->vmas[i].file);
	vmpin_holders_put(&findings->holders);
	vmpin_share_put(findings->regrown.value);
	vmpin_share_put(findings->census);
}
