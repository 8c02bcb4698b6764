// SPDX-License-Identifier: GPL-2.0
/* The evidence for an event that needs the mmap lock. Nothing here sleeps. */
#include <linux/magic.h>
#include <linux/major.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/statfs.h>

#include "base/counted.h"
#include "event/examine.h"

/* How far below its top the main stack is searched for holes. */
#define STACK_DEPTH	(1UL << 30)

struct survey {
	struct vmpin_event *event;
	struct vmpin_file_buffer *buffer;
};

/* tmpfs only reads its counters. Any other file system might not answer. */
static void read_memory_fs(struct vmpin_examination *examination, const struct file *file)
{
	struct dentry *dentry = file->f_path.dentry;
	struct kstatfs fs = {};

	if (dentry->d_sb->s_magic == TMPFS_MAGIC && dentry->d_sb->s_op->statfs &&
	    !dentry->d_sb->s_op->statfs(dentry, &fs)) {
		examination->fs_size = fs.f_blocks * fs.f_bsize;
		examination->fs_free = fs.f_bfree * fs.f_bsize;
	}
}

static void note_gap(struct vmpin_examination *examination, unsigned long next_mapped)
{
	if (examination->covered < next_mapped && !examination->has_gap) {
		examination->has_gap = true;
		examination->gap = examination->covered;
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
	struct vmpin_examination *examination = &event->examination;

	note_gap(examination, vma->vm_start);
	examination->covered = vma->vm_end;
	if (examination->nr_vmas == ARRAY_SIZE(examination->vmas) ||
	    (event->failure.kind == VMPIN_EVENT_KIND_PIN && is_plain(vma)))
		return 0;
	if (vmpin_vma_keep(&examination->vmas[examination->nr_vmas], vma, survey->buffer,
			   vmpin_counted_pool(event)))
		return -ENOMEM;
	examination->nr_vmas++;
	if (vma->vm_file && (event->signal == SIGBUS || event->fault_signal == SIGBUS))
		read_memory_fs(examination, vma->vm_file);
	return 0;
}

static int survey_address(struct vmpin_event *event, struct mm_struct *mm, struct vmpin_budget *budget)
{
	unsigned long length = event->failure.kind == VMPIN_EVENT_KIND_PIN ? event->length : 1;
	unsigned long end = event->address + min(max(length, 1UL), ULONG_MAX - event->address);
	struct vmpin_examination *examination = &event->examination;
	struct vmpin_cursor cursor = { mm, max(event->address, examination->covered), end };
	struct survey survey = { event, vmpin_file_buffer_alloc(true, budget) };
	int err;

	if (!survey.buffer)
		return -ENOMEM;
	examination->covered = cursor.addr;
	err = vmpin_vma_slice(&cursor, budget, survey_vma, &survey);
	kfree(survey.buffer);
	if (err)
		return err;
	/* The very last address has no range, and nothing is mapped there. */
	if (end == event->address)
		examination->covered = 0;
	note_gap(examination, end);
	examination->gap = max(examination->gap, event->address);
	examination->walked = true;
	return 0;
}

static int survey_device(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	const struct inode *inode = vma->vm_file ? file_inode(vma->vm_file) : NULL;
	struct survey *survey = context;
	struct vmpin_examination *examination = &survey->event->examination;
	struct vmpin_vma kept;
	unsigned int i;
	dev_t driver;

	if (!inode || !S_ISCHR(inode->i_mode))
		return 0;
	driver = imajor(inode) == MISC_MAJOR ? inode->i_rdev : MKDEV(imajor(inode), 0);
	for (i = 0; i < examination->nr_devices; i++)
		if (examination->devices[i].driver == driver)
			return 0;
	if (i == ARRAY_SIZE(examination->devices))
		return 0;
	if (vmpin_vma_keep(&kept, vma, survey->buffer, vmpin_counted_pool(survey->event)))
		return -ENOMEM;
	examination->devices[i].file = kept.file;
	examination->devices[i].driver = driver;
	examination->nr_devices += !!kept.file;
	return 0;
}

/* Drivers keep addresses for their device's memory by mapping them without any access. */
static int survey_devices(struct vmpin_event *event, struct mm_struct *mm, struct vmpin_budget *budget)
{
	struct vmpin_examination *examination = &event->examination;
	struct vmpin_cursor cursor = { mm, examination->devices_sought, ULONG_MAX };
	struct survey survey = { event };
	int err;

	if (!examination->nr_vmas || (examination->vmas[0].flags & (VMPIN_VM(READ) | VMPIN_VM(WRITE))))
		return 0;
	survey.buffer = vmpin_file_buffer_alloc(false, budget);
	if (!survey.buffer)
		return -ENOMEM;
	err = vmpin_vma_slice(&cursor, budget, survey_device, &survey);
	examination->devices_sought = cursor.addr;
	kfree(survey.buffer);
	return err;
}

static int survey_stack(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	struct vmpin_examination *examination = context;
	const struct vmpin_origin *origin;
	struct vmpin_range hole;

	if (!(vma->vm_flags & VM_GROWSDOWN) ||
	    !vmpin_hole_find(vma->vm_mm, vma->vm_start, vma->vm_end, &hole))
		return 0;
	origin = hole.value;
	if (origin->vma.flags & VMPIN_VM(GROWSDOWN))
		examination->regrown = hole;
	else
		vmpin_counted_put(origin);
	return VMPIN_VMA_YIELD;
}

/* A hole in the main stack gives no fault: the stack grows into it, and the child reads zeroes. */
static void find_regrown_hole(struct vmpin_examination *examination, struct mm_struct *mm,
			      struct vmpin_budget *budget)
{
	struct vmpin_cursor cursor = {
		mm, mm->start_stack - min(mm->start_stack, STACK_DEPTH), PAGE_ALIGN(mm->env_end)
	};

	if (vmpin_hole_any(vmpin_space_find(mm)))
		vmpin_vma_slice(&cursor, budget, survey_stack, examination);
}

int vmpin_examine_step(struct vmpin_event *event, struct mm_struct *mm, struct vmpin_budget *budget)
{
	struct vmpin_examination *examination = &event->examination;
	int err = event->has_address && !examination->walked ? survey_address(event, mm, budget) : 0;

	if (err)
		return err;
	switch (event->failure.kind) {
	case VMPIN_EVENT_KIND_CRASH:
		find_regrown_hole(examination, mm, budget);
		return 0;
	case VMPIN_EVENT_KIND_PIN:
	case VMPIN_EVENT_KIND_UNREADABLE:
		return survey_devices(event, mm, budget);
	case VMPIN_EVENT_KIND_FORK:
	case VMPIN_EVENT_KIND_MAPPING:
		if (!examination->totals)
			examination->totals = vmpin_totals_new(vmpin_counted_pool(event));
		if (!examination->totals)
			return -ENOMEM;
		return vmpin_totals_step(examination->totals, mm, budget);
	default:
		return 0;
	}
}

void vmpin_examine_put(const struct vmpin_examination *examination)
{
	int i;

	for (i = 0; i < examination->nr_vmas; i++)
		vmpin_counted_put(examination->vmas[i].file);
	for (i = 0; i < examination->nr_devices; i++)
		vmpin_counted_put(examination->devices[i].file);
	vmpin_counted_put(examination->regrown.value);
	vmpin_counted_put(examination->totals);
}
