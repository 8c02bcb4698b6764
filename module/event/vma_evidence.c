// SPDX-License-Identifier: GPL-2.0
/* Collect the evidence for an event that needs the mmap lock. Nothing here sleeps. */
#include <linux/magic.h>
#include <linux/major.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/statfs.h>

#include "base/counted.h"
#include "event/vma_evidence.h"

/* The main stack is searched for holes down to this depth. */
#define STACK_DEPTH	(1UL << 30)

struct walk {
	struct vmpin_event *event;
	struct vmpin_file_buffer *buffer;
};

/* Ask only tmpfs, which just reads its counters. Any other file system might block. */
static void read_memory_fs(struct vmpin_vma_evidence *evidence, const struct file *file)
{
	struct dentry *dentry = file->f_path.dentry;
	struct kstatfs fs = {};

	if (dentry->d_sb->s_magic == TMPFS_MAGIC && dentry->d_sb->s_op->statfs &&
	    !dentry->d_sb->s_op->statfs(dentry, &fs)) {
		evidence->fs_size = fs.f_blocks * fs.f_bsize;
		evidence->fs_free = fs.f_bfree * fs.f_bsize;
	}
}

static void note_gap(struct vmpin_vma_evidence *evidence, unsigned long next_mapped)
{
	if (evidence->covered < next_mapped && !evidence->has_gap) {
		evidence->has_gap = true;
		evidence->gap = evidence->covered;
	}
}

static bool is_plain(const struct vm_area_struct *vma)
{
	return !vma->vm_ops && (vma->vm_flags & (VM_READ | VM_WRITE)) == (VM_READ | VM_WRITE);
}

static int collect_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	struct walk *walk = context;
	struct vmpin_event *event = walk->event;
	struct vmpin_vma_evidence *evidence = &event->evidence;

	note_gap(evidence, vma->vm_start);
	evidence->covered = vma->vm_end;
	if (evidence->nr_vmas == ARRAY_SIZE(evidence->vmas) ||
	    (event->failure.kind == VMPIN_EVENT_KIND_PIN && is_plain(vma)))
		return 0;
	if (vmpin_vma_keep(&evidence->vmas[evidence->nr_vmas], vma, walk->buffer,
			   vmpin_counted_pool(event)))
		return -ENOMEM;
	evidence->nr_vmas++;
	if (vma->vm_file && (event->signal == SIGBUS || event->fault_signal == SIGBUS))
		read_memory_fs(evidence, vma->vm_file);
	return 0;
}

static int collect_range(struct vmpin_event *event, struct mm_struct *mm,
			 struct vmpin_budget *budget)
{
	unsigned long length = event->failure.kind == VMPIN_EVENT_KIND_PIN ? event->length : 1;
	unsigned long end = event->address + min(max(length, 1UL), ULONG_MAX - event->address);
	struct vmpin_vma_evidence *evidence = &event->evidence;
	struct vmpin_cursor cursor = { mm, max(event->address, evidence->covered), end };
	struct walk walk = { event, vmpin_file_buffer_alloc(true, budget) };
	int err;

	if (!walk.buffer)
		return -ENOMEM;
	evidence->covered = cursor.addr;
	err = vmpin_vma_slice(&cursor, budget, collect_vma, &walk);
	kfree(walk.buffer);
	if (err)
		return err;
	/* The highest address gives an empty range, and nothing is mapped there. */
	if (end == event->address)
		evidence->covered = 0;
	note_gap(evidence, end);
	evidence->gap = max(evidence->gap, event->address);
	evidence->walked = true;
	return 0;
}

static int collect_device(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	const struct inode *inode = vma->vm_file ? file_inode(vma->vm_file) : NULL;
	struct walk *walk = context;
	struct vmpin_vma_evidence *evidence = &walk->event->evidence;
	struct vmpin_vma kept;
	unsigned int i;
	dev_t driver;

	if (!inode || !S_ISCHR(inode->i_mode))
		return 0;
	driver = imajor(inode) == MISC_MAJOR ? inode->i_rdev : MKDEV(imajor(inode), 0);
	for (i = 0; i < evidence->nr_devices; i++)
		if (evidence->devices[i].driver == driver)
			return 0;
	if (i == ARRAY_SIZE(evidence->devices))
		return 0;
	if (vmpin_vma_keep(&kept, vma, walk->buffer, vmpin_counted_pool(walk->event)))
		return -ENOMEM;
	evidence->devices[i].file = kept.file;
	evidence->devices[i].driver = driver;
	evidence->nr_devices += !!kept.file;
	return 0;
}

/* Drivers reserve addresses for device memory with PROT_NONE, so list the mapped drivers. */
static int collect_devices(struct vmpin_event *event, struct mm_struct *mm,
			   struct vmpin_budget *budget)
{
	struct vmpin_vma_evidence *evidence = &event->evidence;
	struct vmpin_cursor cursor = { mm, evidence->devices_sought, ULONG_MAX };
	struct walk walk = { event };
	int err;

	if (!evidence->nr_vmas || (evidence->vmas[0].flags & (VMPIN_VM(READ) | VMPIN_VM(WRITE))))
		return 0;
	walk.buffer = vmpin_file_buffer_alloc(false, budget);
	if (!walk.buffer)
		return -ENOMEM;
	err = vmpin_vma_slice(&cursor, budget, collect_device, &walk);
	evidence->devices_sought = cursor.addr;
	kfree(walk.buffer);
	return err;
}

static int check_stack_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	struct vmpin_vma_evidence *evidence = context;
	const struct vmpin_origin *origin;
	struct vmpin_range hole;

	if (!(vma->vm_flags & VM_GROWSDOWN) ||
	    !vmpin_hole_find(vma->vm_mm, vma->vm_start, vma->vm_end, &hole))
		return 0;
	origin = hole.value;
	if (origin->vma.flags & VMPIN_VM(GROWSDOWN))
		evidence->regrown = hole;
	else
		vmpin_counted_put(origin);
	return VMPIN_VMA_YIELD;
}

/* A hole in the main stack gives no fault: the stack grows into it, and the child reads zeroes. */
static void find_regrown_hole(struct vmpin_vma_evidence *evidence, struct mm_struct *mm,
			      struct vmpin_budget *budget)
{
	struct vmpin_cursor cursor = {
		mm, mm->start_stack - min(mm->start_stack, STACK_DEPTH), PAGE_ALIGN(mm->env_end)
	};

	if (vmpin_hole_any(vmpin_space_find(mm)))
		vmpin_vma_slice(&cursor, budget, check_stack_vma, evidence);
}

int vmpin_vma_evidence_step(struct vmpin_event *event, struct mm_struct *mm,
			    struct vmpin_budget *budget)
{
	struct vmpin_vma_evidence *evidence = &event->evidence;
	int err = event->has_address && !evidence->walked ? collect_range(event, mm, budget) : 0;

	if (err)
		return err;
	switch (event->failure.kind) {
	case VMPIN_EVENT_KIND_CRASH:
		find_regrown_hole(evidence, mm, budget);
		return 0;
	case VMPIN_EVENT_KIND_PIN:
	case VMPIN_EVENT_KIND_UNREADABLE:
		return collect_devices(event, mm, budget);
	case VMPIN_EVENT_KIND_FORK:
	case VMPIN_EVENT_KIND_MAPPING:
		if (!evidence->totals)
			evidence->totals = vmpin_totals_new(vmpin_counted_pool(event));
		if (!evidence->totals)
			return -ENOMEM;
		return vmpin_totals_step(evidence->totals, mm, budget);
	default:
		return 0;
	}
}

void vmpin_vma_evidence_put(const struct vmpin_vma_evidence *evidence)
{
	int i;

	for (i = 0; i < evidence->nr_vmas; i++)
		vmpin_counted_put(evidence->vmas[i].file);
	for (i = 0; i < evidence->nr_devices; i++)
		vmpin_counted_put(evidence->devices[i].file);
	vmpin_counted_put(evidence->regrown.value);
	vmpin_counted_put(evidence->totals);
}
