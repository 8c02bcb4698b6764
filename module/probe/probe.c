// SPDX-License-Identifier: GPL-2.0
/* Attaches one probe. */
#include "probe/probe.h"

/* Callers sleep inside the probed functions, so the default of two a CPU runs out. */
#define MIN_ACTIVE_CALLS 512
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

/* ftrace_free_filter() is exported only since 6.2. An empty filter takes no memory either. */
static void free_filter(struct vmpin_probe *probe)
{
	ftrace_set_filter(&probe->ftrace, NULL, 0, 1);
}

static int attach_callback(struct vmpin_probe *probe)
{
	unsigned long site = (unsigned long)probe->function;
	int err = -EINVAL;

	probe->ftrace = (struct ftrace_ops){ .func = probe->called, .flags = VMPIN_FTRACE_FLAGS };
	/* Before 5.18 ftrace wants the very instruction, which some CPUs have after a prologue. */
	for (; err == -EINVAL && site <= (unsigned long)probe->function + MAX_PROLOGUE; site += 4)
		err = ftrace_set_filter_ip(&probe->ftrace, site, 0, 0);
	err = err ?: register_ftrace_function(&probe->ftrace);
	if (err)
		free_filter(probe);
	return err;
}

/*
 * Runs in place of the kretprobe's own entry. An unwanted call then takes no instance from the pool
 * that all CPUs share, and a call for which there is none is known to be this user's.
 */
static int on_entry(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct vmpin_probe *probe = container_of(kprobe, struct vmpin_probe, kretprobe.kp);
	int missed;

	if (probe->wanted && !probe->wanted(regs))
		return 0;
	missed = READ_ONCE(probe->kretprobe.nmissed);
	probe->take_return(kprobe, regs);
	if (unlikely(missed != READ_ONCE(probe->kretprobe.nmissed)))
		vmpin_quota_call_missed();
	return 0;
}

/* Before 5.11 a kretprobe is refused with EINVAL for that too. */
static bool is_missing(const char *symbol)
{
	struct kprobe trial = { .symbol_name = symbol, .flags = KPROBE_FLAG_DISABLED };
	int err = register_kprobe(&trial);

	if (!err)
		unregister_kprobe(&trial);
	return err == -ENOENT;
}

static int attach_function(struct vmpin_probe *probe, const char *symbol)
{
	struct kretprobe *kretprobe = &probe->kretprobe;
	int err;

	memset(kretprobe, 0, sizeof(*kretprobe));
	probe->nested_noticed = 0;
	kretprobe->kp.symbol_name = symbol;
	if (probe->before) {
		kretprobe->kp.pre_handler = probe->before;
		return register_kprobe(&kretprobe->kp);
	}
	kretprobe->entry_handler = probe->enter;
	kretprobe->handler = probe->after;
	kretprobe->data_size = probe->data_size;
	kretprobe->maxactive = max_t(int, MIN_ACTIVE_CALLS, 2 * num_present_cpus());
	kretprobe->kp.flags = KPROBE_FLAG_DISABLED;
	err = register_kretprobe(kretprobe);
	if (err)
		return err == -EINVAL && is_missing(symbol) ? -ENOENT : err;
	probe->take_return = kretprobe->kp.pre_handler;
	WRITE_ONCE(kretprobe->kp.pre_handler, on_entry);
	err = enable_kretprobe(kretprobe);
	/* While all kprobes are switched off, that succeeds and leaves this one off for good. */
	if (!err && kprobe_disabled(&kretprobe->kp))
		err = -EPERM;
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
	probe->attached = !err;
	return err == -ENOENT && probe->optional ? 0 : err;
}

void vmpin_probe_detach(struct vmpin_probe *probe)
{
	if (probe->trace) {
		tracepoint_probe_unregister(probe->tracepoint, probe->trace, NULL);
		tracepoint_synchronize_unregister();
	} else if (probe->called) {
		unregister_ftrace_function(&probe->ftrace);
		free_filter(probe);
	} else if (probe->before) {
		unregister_kprobe(&probe->kretprobe.kp);
	} else {
		unregister_kretprobe(&probe->kretprobe);
	}
	probe->attached = false;
}
