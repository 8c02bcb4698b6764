// SPDX-License-Identifier: GPL-2.0
/*
 * Provide spare instances for the return probes.
 *
 * A return probe holds an instance while its caller sleeps, so one user's sleepers can take all the
 * instances. Counting each user's instances would slow every call. Instead, a call that finds no
 * instance gets a spare, and only the spares are counted by user.
 */
#include "probe/spare.h"
#include "probe/thread.h"

/* The spares run out only if this many users each take their whole share. */
#define USERS 8

struct spare_call {
	u8 data[VMPIN_MAX_CALL_DATA];	/* the handlers expect their data first */
	struct vmpin_return_handlers handlers;
};

static DEFINE_PER_CPU(const struct vmpin_return_handlers *, asking);

static struct spare_call *call_of(struct kretprobe_instance *instance)
{
	return (struct spare_call *)instance->data;
}

static int on_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct vmpin_return_handlers *handlers = __this_cpu_xchg(asking, NULL);

	call_of(instance)->handlers = *handlers;
	if (!handlers->enter || !handlers->enter(instance, regs))
		return 0;
	vmpin_thread_give_spare();
	return 1;
}

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct vmpin_return_handlers *handlers = &call_of(instance)->handlers;

	if (READ_ONCE(*handlers->attached))
		handlers->after(instance, regs);
	vmpin_thread_give_spare();
	return 0;
}

/* A kretprobe must be registered on some function. The probe on this function is never enabled. */
static noinline void vmpin_spare_anchor(void)
{
	barrier();
}

static struct kretprobe spares = {
	.kp = { .symbol_name = "vmpin_spare_anchor", .flags = KPROBE_FLAG_DISABLED },
	.entry_handler = on_entry,
	.handler = on_return,
	.data_size = sizeof(struct spare_call),
};

bool vmpin_spare_follow(const struct vmpin_return_handlers *handlers, struct pt_regs *regs)
{
	if (!vmpin_thread_take_spare(spares.maxactive / USERS))
		return false;
	__this_cpu_write(asking, handlers);
	spares.kp.pre_handler(&spares.kp, regs);
	if (!__this_cpu_read(asking))
		return true;
	vmpin_thread_give_spare();
	return false;
}

int __init vmpin_spare_init(void)
{
	/* Taking the anchor's address keeps the function and its symbol. */
	barrier_data(vmpin_spare_anchor);
	spares.maxactive = USERS * vmpin_active_calls();
	return register_kretprobe(&spares);
}

void vmpin_spare_uninit(void)
{
	unregister_kretprobe(&spares);
}
