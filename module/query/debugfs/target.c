// SPDX-License-Identifier: GPL-2.0
/* Fill the debugfs files that describe the selected process. */
#include <linux/sched/mm.h>

#include "mm/lock.h"
#include "query/debugfs/files.h"

#define FLAG_NAME(bit, NAME, name)	\
	[bit] = #name,

static const char *const flag_names[] = { VMPIN_VM_FLAGS(FLAG_NAME) };

static int print_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context)
{
	struct vmpin_listing *listing = context;
	const char *separator = "";
	struct vmpin_vma described;
	int bit;

	vmpin_vma_describe(&described, vma, listing->buffer);
	vmpin_listing_printf(listing, "%08lx-%08lx %08llx ", described.start, described.end,
			     described.offset);
	for (bit = 0; bit < ARRAY_SIZE(flag_names); bit++)
		if (described.flags & BIT_ULL(bit)) {
			vmpin_listing_printf(listing, "%s%s", separator, flag_names[bit]);
			separator = ",";
		}
	if (!described.flags)
		vmpin_listing_printf(listing, "-");
	if (described.file) {
		vmpin_listing_printf(listing, " ");
		vmpin_listing_name(listing, described.file->name, true);
	}
	return vmpin_listing_end_line(listing);
}

static int walk_maps(struct vmpin_listing *listing)
{
	return vmpin_vma_walk(&listing->cursor, print_vma, listing);
}

static int print_pinned(const struct vmpin_pinned *range, void *context)
{
	vmpin_listing_printf(context, "%08lx-%08lx %lu %s %s", range->start, range->end,
			     range->end - range->start,
			     range->flags & VMPIN_PINNED_UPPER_BOUND ? "upper-bound" : "exact",
			     range->flags & VMPIN_PINNED_SHARED ? "shared" : "private");
	return vmpin_listing_end_line(context);
}

static int walk_pinned(struct vmpin_listing *listing)
{
	listing->scan.sink = print_pinned;
	listing->scan.context = listing;
	return vmpin_scan_run(&listing->scan, &listing->cursor);
}

static int with_mm(struct vmpin_listing *listing, int (*walk)(struct vmpin_listing *))
{
	int err;

	if (!mmget_not_zero(listing->target.mm))
		return -ESRCH;
	listing->cursor.waited = 0;
	err = walk(listing);
	vmpin_lock_put_mm(listing->target.mm);
	return err;
}

int vmpin_list_maps(struct vmpin_listing *listing)
{
	if (!listing->buffer)
		listing->buffer = vmpin_file_buffer_alloc(false, NULL);
	if (!listing->buffer)
		return -ENOMEM;
	vmpin_listing_heading(listing, "# range offset flags name");
	return with_mm(listing, walk_maps);
}

int vmpin_list_pinned(struct vmpin_listing *listing)
{
	vmpin_listing_heading(listing, "# range bytes precision sharing");
	return with_mm(listing, walk_pinned);
}
