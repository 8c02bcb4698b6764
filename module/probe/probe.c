// SPDX-License-Identifier: GPL-2.0
/* Attach and detach one probe. */
#include "base/state.h"
#include "probe/probe.h"
#include "probe/spare.h"

#define MAX_PROLOGUE 16

static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct vmpin_probe *probe = data;

	if (!strcmp(tracepoint->name, probe->symbol))
		probe->tracepoint = tracepoint;
}

static int attach_tracepoint(struct vmpin_probe *probe)
{
	for_each_kernel_tracepoint(match_tracepoint, probe);
	if (!probe->tracepoint)
		return -ENOENT;
	return tracepoint_probe_register(probe->tracepoint, probe->trace, NULL);
}

/* Only a kprobe can look up a function that is not exported. Return 0 for a missing function. */
static unsigned long address_of(const char *symbol)
{
	struct kprobe trial = { .symbol_name = symbol, .flags = KPROBE_FLAG_DISABLED };
	unsigned long address;

	if (register_kprobe(&trial))
		return 0;
	address = (unsigned long)trial.addr;
	unregister_kprobe(&trial);
	return address;
}

static int attach_callback(struct vmpin_probe *probe)
{
	unsigned long start = (unsigned long)probe->function ?: address_of(probe->symbol), site = start;
	int err = start ? -EINVAL : -ENOENT;

	probe->ftrace = (struct ftrace_ops){ .func = probe->called, .flags = VMPIN_FTRACE_FLAGS };
	/* Before 5.18 ftrace needs the exact call site, which follows a prologue on some CPUs. */
	for (; err == -EINVAL && site <= start + MAX_PROLOGUE; site += 4)
		err = ftrace_set_filter_ip(&probe->ftrace, site, 0, 0);
	err = err ?: register_ftrace_function(&probe->ftrace);
	if (err)
		vmpin_ftrace_free_filter(&probe->ftrace);
	return err;
}

/* The probe that is asking for an instance on this CPU. Handlers of kprobes do not nest. */
static DEFINE_PER_CPU(struct vmpin_probe *, asking);

static int on_instance(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct vmpin_probe *probe = __this_cpu_read(asking);

	__this_cpu_write(asking, NULL);
	return probe->enter ? probe->enter(instance, regs) : 0;
}

static noinline void follow_with_spare(struct vmpin_probe *probe, struct pt_regs *regs)
{
	const struct vmpin_return_handlers handlers = { probe->enter, probe->after, &probe->attached };

	if (vmpin_spare_follow(&handlers, regs))
		return;
	atomic_long_inc(&probe->missed);
	vmpin_quota_call_missed();
}

/*
 * This handler replaces the kretprobe's own entry handler. An unwanted call then takes no instance
 * from the pool that all CPUs share, and a call that finds no instance can have a spare.
 */
static int on_entry(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct vmpin_probe *probe = container_of(kprobe, struct vmpin_probe, kretprobe.kp);

	if (probe->wanted && !probe->wanted(regs))
		return 0;
	__this_cpu_write(asking, probe);
	probe->take_return(kprobe, regs);
	if (unlikely(__this_cpu_read(asking)))
		follow_with_spare(probe, regs);
	return 0;
}

static int enable(struct vmpin_probe *probe)
{
	struct kprobe *kprobe = &probe->kretprobe.kp;
	int err;

	if (probe->frequent && vmpin_entry_attach(&probe->entry, kprobe, probe->in_call))
		return 0;
	err = enable_kprobe(kprobe);
	/*
	 * Enabling succeeds while all kprobes are off. Older kernels then leave the probe off for
	 * good. Newer ones start it with the others, and nothing tells of the calls that it missed.
	 */
	return !err && (kprobe_disabled(kprobe) || vmpin_kprobes_are_silenced()) ? -EPERM : err;
}

static int attach_before(struct vmpin_probe *probe)
{
	struct kprobe *kprobe = &probe->kretprobe.kp;
	int err;

	kprobe->pre_handler = probe->before;
	kprobe->flags = probe->frequent ? KPROBE_FLAG_DISABLED : 0;
	err = register_kprobe(kprobe);
	if (err || !probe->frequent)
		return err;
	err = enable(probe);
	if (err)
		unregister_kprobe(kprobe);
	return err;
}

static int attach_function(struct vmpin_probe *probe, const char *symbol)
{
	struct kretprobe *kretprobe = &probe->kretprobe;
	int err;

	memset(kretprobe, 0, sizeof(*kretprobe));
	probe->nested_seen = 0;
	atomic_long_set(&probe->missed, 0);
	kretprobe->kp.symbol_name = symbol;
	if (probe->before)
		return attach_before(probe);
	if (WARN_ON(probe->data_size > VMPIN_MAX_CALL_DATA))
		return -E2BIG;
	kretprobe->entry_handler = on_instance;
	kretprobe->handler = probe->after;
	kretprobe->data_size = probe->data_size;
	kretprobe->maxactive = vmpin_active_calls();
	kretprobe->kp.flags = KPROBE_FLAG_DISABLED;
	err = register_kretprobe(kretprobe);
	/* Before 5.11 a kretprobe on a missing function is refused with EINVAL. */
	if (err)
		return err == -EINVAL && !address_of(symbol) ? -ENOENT : err;
	probe->take_return = kretprobe->kp.pre_handler;
	WRITE_ONCE(kretprobe->kp.pre_handler, on_entry);
	err = enable(probe);
	if (err)
		unregister_kretprobe(kretprobe);
	return err;
}

int vmpin_probe_attach(struct vmpin_probe *probe)
{
	int err = probe->trace ? attach_tracepoint(probe) :
		  probe->called ? attach_callback(probe) : attach_function(probe, probe->symbol);

	if (err == -ENOENT && probe->alias)
		err = attach_function(probe, probe->alias);
	WRITE_ONCE(probe->attached, !err);
	return err == -ENOENT && probe->optional ? 0 : err;
}

void vmpin_probe_detach(struct vmpin_probe *probe)
{
	WRITE_ONCE(probe->attached, false);
	vmpin_entry_detach(&probe->entry);
	if (probe->trace) {
		tracepoint_probe_unregister(probe->tracepoint, probe->trace, NULL);
		tracepoint_synchronize_unregister();
	} else if (probe->called) {
		unregister_ftrace_function(&probe->ftrace);
		vmpin_ftrace_free_filter(&probe->ftrace);
	} else if (probe->before) {
		unregister_kprobe(&probe->kretprobe.kp);
	} else {
		unregister_kretprobe(&probe->kretprobe);
	}
}
