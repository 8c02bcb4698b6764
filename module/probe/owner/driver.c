// SPDX-License-Identifier: GPL-2.0
/*
 * Watch the pins of any module that calls pin_user_pages() itself. Direct I/O and
 * process_vm_readv() use the same functions, but from the kernel's own code, so the return address
 * tells them apart.
 */
#include <linux/jhash.h>
#include <linux/moduleparam.h>
#include <linux/uaccess.h>

#include "compat/mm.h"
#include "compat/probed.h"
#include "probe/caller.h"
#include "probe/features.h"
#include "probe/owner/reg_request.h"

#define DIGESTED_BYTES 128

struct gup_call {
	struct vmpin_pin_request request;
	struct page **pages;
	unsigned int driver;
};

/* True if unpin_user_pages_dirty_lock() passes clean pages to unpin_user_pages() in a tail call. */
static bool clean_pages_come_twice;
static struct page *no_pages[1];
static bool driver_has_pinned;

static void follow_ranges(struct work_struct *work)
{
	vmpin_features_update(&vmpin_feature_page_ranges);
}

static DECLARE_WORK(following_ranges, follow_ranges);

static bool is_from_driver(struct pt_regs *regs)
{
	const struct vmpin_thread *thread;

	if (!vmpin_caller_driver(vmpin_arch_caller(regs)))
		return false;
	thread = vmpin_thread_find();
	return current->mm && !(current->flags & PF_KTHREAD) &&
	       !(thread && thread->registration.active);
}

/* @at has the positions of the start address, the flags and the pages among the arguments. */
static int begin(struct kretprobe_instance *instance, struct pt_regs *regs, const u8 at[3])
{
	unsigned int flags = regs_get_kernel_argument(regs, at[1]);
	struct gup_call *call = (struct gup_call *)instance->data;

	call->driver = vmpin_caller_driver(vmpin_arch_caller(regs));
	call->pages = (void *)regs_get_kernel_argument(regs, at[2]);
	call->request = (struct vmpin_pin_request){
		.start = untagged_addr(regs_get_kernel_argument(regs, at[0])) & PAGE_MASK,
		.device = vmpin_registration_device(),
		.owner = VMPIN_OWNER_DRIVER,
		.writable = flags & FOLL_WRITE,
	};
	/* Some file systems pin for direct I/O themselves, and some devices omit FOLL_LONGTERM. */
	if (!call->pages || !((flags & FOLL_LONGTERM) || call->request.device))
		return 1;
	/* An unknown driver's releases cannot be followed, so report this pin as missed. */
	if (call->driver == VMPIN_CALLER_UNKNOWN) {
		vmpin_registration_missed();
		return 1;
	}
	call->request.driver = vmpin_caller_name(call->driver);
	return 0;
}

static int on_pin_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return begin(instance, regs, (u8[]){ 0, 2, 3 });
}

static int on_unlocked_pin_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return begin(instance, regs, (u8[]){ 0, 3, 2 });
}

static int on_remote_pin_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const u8 mm = VMPIN_REMOTE_PIN_MM;

	return (void *)regs_get_kernel_argument(regs, mm) != current->mm ||
	       begin(instance, regs, (u8[]){ mm + 1, mm + 3, mm + 4 });
}

static u32 digest_memory(unsigned long address, u32 digest)
{
	size_t size = min_t(size_t, DIGESTED_BYTES, PAGE_SIZE - offset_in_page(address));
	u8 bytes[DIGESTED_BYTES];

	if (copy_from_user_nofault(bytes, (const void __user *)address, size))
		return digest;
	return jhash(bytes, size, digest);
}

/*
 * Nothing numbers a thread's system calls, so hash each call. Two calls that ask for different
 * buffers differ in their registers, in the memory that those point to, or in the caller's stack.
 */
static u32 digest_system_call(void)
{
	u32 digest = jhash2((u32 *)current_pt_regs(), sizeof(struct pt_regs) / sizeof(u32), 0);
	int nr = vmpin_arch_syscall_nr();

	if (nr == __NR_ioctl)
		digest = digest_memory(vmpin_arch_syscall_arg(2), digest);
	else if (nr == __NR_write)
		digest = digest_memory(vmpin_arch_syscall_arg(1), digest);
	return digest_memory(user_stack_pointer(current_pt_regs()), digest);
}

/* Pages pinned during a request belong to the request's owner, and take its exact range. */
static void fit_to_request(struct vmpin_pin_request *pages, struct vmpin_reg_request *reg)
{
	unsigned long end = pages->start + pages->length;
	unsigned long asked_end = reg->pin.start + reg->pin.length;

	reg->seen = true;
	pages->owner = reg->pin.owner;
	if (pages->start == (reg->pin.start & PAGE_MASK) && reg->pin.length) {
		pages->start = reg->pin.start;
		pages->writable = reg->pin.writable;
	}
	if (end == PAGE_ALIGN(asked_end) && reg->pin.length) {
		end = asked_end;
		reg->pinned = true;
	}
	pages->length = end - pages->start;
}

static int on_pin_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct gup_call *call = (struct gup_call *)instance->data;
	struct vmpin_reg_request *reg = vmpin_reg_request_current();
	int pinned = vmpin_arch_result(regs);
	struct vmpin_thread *thread;
	unsigned long key;
	u32 digest;

	if (pinned <= 0) {
		if (reg)
			reg->pin_failed = true;
		return 0;
	}
	call->request.length = (unsigned long)pinned << PAGE_SHIFT;
	if (reg)
		fit_to_request(&call->request, reg);
	thread = vmpin_thread_make();
	digest = reg ? 0 : digest_system_call();
	key = thread && thread->latest.digest == digest ? thread->latest.key : 0;
	key = vmpin_pin_add_pages(&call->request, call->driver, call->pages, key);
	if (thread) {
		thread->latest.key = key;
		thread->latest.digest = digest;
	}
	if (READ_ONCE(vmpin_feature_page_ranges.state) == VMPIN_FEATURE_NO_PROVIDER) {
		WRITE_ONCE(driver_has_pinned, true);
		queue_work(vmpin_worker, &following_ranges);
	}
	return 0;
}

/* Keep this out of line, so that the kernel's own calls pay only for the test of their caller. */
static noinline void release(unsigned int driver, unsigned long pages, unsigned long first,
			     unsigned long count)
{
	const struct vmpin_page_batch batch = { driver, (void *)pages, (void *)first, count };

	if (batch.pages == no_pages)
		WRITE_ONCE(clean_pages_come_twice, true);
	else if (!IS_ERR_VALUE(count))
		vmpin_pin_release_pages(&batch);
}

#define argument(n) ftrace_regs_get_argument(regs, n)

static void on_unpin_page(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			  struct ftrace_regs *regs)
{
	unsigned int driver = vmpin_caller_driver(caller);

	if (driver)
		release(driver, 0, argument(0), 1);
}

static void on_unpin_pages(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			   struct ftrace_regs *regs)
{
	unsigned int driver = vmpin_caller_driver(caller);

	if (driver)
		release(driver, argument(0), 0, argument(1));
}

static void on_unpin_dirty(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			   struct ftrace_regs *regs)
{
	unsigned int driver = vmpin_caller_driver(caller);

	if (driver && argument(1) && ((u8)argument(2) || !READ_ONCE(clean_pages_come_twice)))
		release(driver, argument(0), 0, argument(1));
}

/* Test whether the compiler made a tail call. The barrier keeps this call from becoming one too. */
static void learn_how_pages_come(void)
{
	unpin_user_pages_dirty_lock(no_pages, 0, false);
	barrier();
}

#define PIN_PROBE(name, entry) \
	.symbol = name, .wanted = is_from_driver, .enter = entry, .after = on_pin_return, \
	.data_size = sizeof(struct gup_call)

static struct vmpin_probe driver_probes[] = {
	VMPIN_CALLBACK(unpin_user_page, on_unpin_page),
	VMPIN_CALLBACK(unpin_user_pages, on_unpin_pages),
	VMPIN_CALLBACK(unpin_user_pages_dirty_lock, on_unpin_dirty),
	{ PIN_PROBE("pin_user_pages", on_pin_entry) },
	{ PIN_PROBE("pin_user_pages_fast", on_pin_entry) },
	{ PIN_PROBE("pin_user_pages_unlocked", on_unlocked_pin_entry), .optional = true },
	{ PIN_PROBE("pin_user_pages_remote", on_remote_pin_entry), .frequent = true },
};

struct vmpin_feature vmpin_feature_drivers = {
	.name = "drivers",
	.sees = VMPIN_BLIND_TO_PINS,
	.needs = &vmpin_feature_lifetime,
	.armed = learn_how_pages_come,
	VMPIN_PROBES(driver_probes),
};

static void __maybe_unused on_unpin_range(unsigned long ip, unsigned long caller,
					  struct ftrace_ops *ops, struct ftrace_regs *regs)
{
	unsigned int driver = vmpin_caller_driver(caller);

	if (driver)
		release(driver, 0, argument(0), argument(1));
}

static struct vmpin_probe range_probes[] = {
#ifdef HAVE_UNPIN_RANGE
	VMPIN_CALLBACK(unpin_user_page_range_dirty_lock, on_unpin_range),
#endif
};

/* RDMA calls the probed function for every scattered page, so attach only when a driver pins. */
struct vmpin_feature vmpin_feature_page_ranges = {
	.name = "page-ranges",
	.provider = "iommufd",
	.needed = &driver_has_pinned,
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(range_probes),
};
