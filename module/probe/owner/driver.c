// SPDX-License-Identifier: GPL-2.0
/*
 * Any other driver's long-term pins, named after the caller of pin_user_pages(). Direct I/O uses
 * the same functions, so this is off unless asked for. The key is the first page.
 */
#include <linux/kallsyms.h>
#include <linux/moduleparam.h>

#include "base/counted.h"
#include "probe/features.h"
#include "probe/owner/registration.h"

static bool name_drivers;
module_param(name_drivers, bool, 0444);
MODULE_PARM_DESC(name_drivers, "Name the driver behind any long-term pin; slows direct I/O (off)");

struct gup_call {
	unsigned long start, caller;
	struct page **pages;
	bool writable;
};

/* @first is the position of the start address; the count, the flags and the pages follow it. */
static int begin(struct kretprobe_instance *instance, struct pt_regs *regs, unsigned int first)
{
	unsigned int flags = regs_get_kernel_argument(regs, first + 2);
	const struct vmpin_thread *thread;

	if (!(flags & FOLL_LONGTERM) || !current->mm)
		return 1;
	thread = vmpin_thread_find();
	*(struct gup_call *)instance->data = (struct gup_call){
		.start = untagged_addr(regs_get_kernel_argument(regs, first)) & PAGE_MASK,
		.caller = vmpin_arch_caller(regs),
		.pages = (void *)regs_get_kernel_argument(regs, first + 3),
		.writable = flags & FOLL_WRITE,
	};
	return thread && thread->registration.active;
}

static int on_pin_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return begin(instance, regs, 0);
}

static int on_remote_pin_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return (void *)regs_get_kernel_argument(regs, 0) != current->mm || begin(instance, regs, 1);
}

/* A symbol prints as "function [module]", or as "function" if it is built in. */
static const char *share_name(unsigned long caller)
{
	char symbol[128], *name = symbol, *module;

	snprintf(symbol, sizeof(symbol), "%ps", (void *)caller);
	module = strchr(symbol, '[');
	if (module)
		name = module + 1;
	/* Without a symbol it prints the address, which is not for users. */
	if (str_has_prefix(name, "0x"))
		return NULL;
	name[strcspn(name, "] ")] = '\0';
	return vmpin_counted_string(vmpin_quota_pool(VMPIN_POOL_STATE), name);
}

static int on_pin_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct gup_call *call = (struct gup_call *)instance->data;
	int pinned = vmpin_arch_result(regs);
	struct vmpin_pin_request request = {
		.owner = VMPIN_OWNER_DRIVER,
		.start = call->start,
		.length = (unsigned long)pinned << PAGE_SHIFT,
		.writable = call->writable,
	};

	if (pinned <= 0 || !call->pages)
		return 0;
	request.driver = share_name(call->caller);
	vmpin_pin_add(&request, (unsigned long)call->pages[0]);
	vmpin_counted_put(request.driver);
	return 0;
}

static int on_unpin_page(struct kprobe *probe, struct pt_regs *regs)
{
	vmpin_pin_release(VMPIN_OWNER_DRIVER, regs_get_kernel_argument(regs, 0));
	return 0;
}

/* A driver may pin in pieces and unpin at once. */
static int on_unpin_pages(struct kprobe *probe, struct pt_regs *regs)
{
	struct page **pages = (void *)regs_get_kernel_argument(regs, 0);
	unsigned long count = regs_get_kernel_argument(regs, 1), i;

	for (i = 0; i < count && !IS_ERR_VALUE(count); i++)
		vmpin_pin_release(VMPIN_OWNER_DRIVER, (unsigned long)pages[i]);
	return 0;
}

#define PIN_PROBE(name, entry) \
	{ .symbol = name, .enter = entry, .after = on_pin_return, \
	  .data_size = sizeof(struct gup_call) }

static struct vmpin_probe driver_probes[] = {
	{ .symbol = "unpin_user_page", .before = on_unpin_page },
	{ .symbol = "unpin_user_page_range_dirty_lock", .before = on_unpin_page, .optional = true },
	{ .symbol = "unpin_user_folio", .before = on_unpin_page, .optional = true },
	{ .symbol = "unpin_user_pages", .before = on_unpin_pages },
	{ .symbol = "unpin_user_pages_dirty_lock", .before = on_unpin_pages },
	PIN_PROBE("pin_user_pages", on_pin_entry),
	PIN_PROBE("pin_user_pages_fast", on_pin_entry),
	PIN_PROBE("pin_user_pages_remote", on_remote_pin_entry),
};

struct vmpin_feature vmpin_feature_drivers = {
	.name = "drivers",
	.enabled = &name_drivers,
	.sees = VMPIN_BLIND_TO_PINS,
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(driver_probes),
};
