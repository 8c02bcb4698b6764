// SPDX-License-Identifier: GPL-2.0
/* Arms each feature when it can work: at load, when its driver comes, or while someone listens. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/mutex.h>

#include "feature_list.h"

/* Callers sleep inside the probed functions, so the default of two a CPU runs out. */
#define MIN_ACTIVE_CALLS 512

/* A feature comes after the one it needs. */
static struct vmpin_feature *const features[] = {
	&vmpin_feature_lifetime,
	&vmpin_feature_marks,
	&vmpin_feature_holes,
	&vmpin_feature_signals,
	&vmpin_feature_efault,
	&vmpin_feature_oom,
	&vmpin_feature_mappings,
	&vmpin_feature_fork,
	&vmpin_feature_fork_stages,
	&vmpin_feature_ptrace,
	&vmpin_feature_pidfd,
	&vmpin_feature_yama,
	&vmpin_feature_proc_mem,
	&vmpin_feature_proc_open,
	&vmpin_feature_seccomp,
	&vmpin_feature_rdma,
	&vmpin_feature_io_uring,
	&vmpin_feature_vfio,
	&vmpin_feature_xdp,
	&vmpin_feature_drivers,
};

static DEFINE_MUTEX(features_lock);
static bool running, listening;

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

static int attach_function(struct vmpin_probe *probe, const char *symbol)
{
	struct kretprobe *kretprobe = &probe->kretprobe;

	memset(kretprobe, 0, sizeof(*kretprobe));
	kretprobe->kp.symbol_name = symbol;
	if (probe->before) {
		kretprobe->kp.pre_handler = probe->before;
		return register_kprobe(&kretprobe->kp);
	}
	kretprobe->entry_handler = probe->enter;
	kretprobe->handler = probe->after;
	kretprobe->data_size = probe->data_size;
	kretprobe->maxactive = max_t(int, MIN_ACTIVE_CALLS, 2 * num_present_cpus());
	return register_kretprobe(kretprobe);
}

static int attach(struct vmpin_probe *probe)
{
	int err = probe->trace ? attach_tracepoint(probe) : attach_function(probe, probe->symbol);

	if (err == -ENOENT && probe->alias)
		err = attach_function(probe, probe->alias);
	WRITE_ONCE(probe->attached, !err);
	return err == -ENOENT && probe->optional ? 0 : err;
}

static u64 missed_by(const struct vmpin_probe *probe)
{
	if (!READ_ONCE(probe->attached) || probe->nests)
		return 0;
	return READ_ONCE(probe->kretprobe.nmissed) + READ_ONCE(probe->kretprobe.kp.nmissed);
}

static void detach(struct vmpin_probe *probe)
{
	if (probe->trace) {
		tracepoint_probe_unregister(probe->tracepoint, probe->trace, NULL);
		tracepoint_synchronize_unregister();
	} else if (probe->before) {
		unregister_kprobe(&probe->kretprobe.kp);
	} else {
		unregister_kretprobe(&probe->kretprobe);
	}
}

/* Without the lock the sum can be too small for a moment, but never too large. */
static u64 missed(const struct vmpin_feature *feature)
{
	/* Pairs with disarm(). */
	u64 count = smp_load_acquire(&feature->missed_before);
	unsigned int i;

	for (i = 0; i < feature->nr_probes; i++)
		count += missed_by(&feature->probes[i]);
	return count;
}

u64 vmpin_probe_missed(void)
{
	u64 count = 0;
	int i;

	for (i = 0; i < ARRAY_SIZE(features); i++)
		count += missed(features[i]);
	return count;
}

bool vmpin_probe_sees_pins(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(features); i++)
		if (features[i]->finds_pins && READ_ONCE(features[i]->state) == VMPIN_FEATURE_OFF)
			return false;
	return true;
}

static void disarm(struct vmpin_feature *feature, enum vmpin_feature_state state)
{
	struct vmpin_probe *probe = feature->probes + feature->nr_probes;
	u64 count;

	WRITE_ONCE(feature->state, state);
	while (probe-- > feature->probes) {
		if (!probe->attached)
			continue;
		detach(probe);
		count = feature->missed_before + missed_by(probe);
		WRITE_ONCE(probe->attached, false);
		/* Pairs with missed(). */
		smp_store_release(&feature->missed_before, count);
	}
}

/* Every module has its folder beside this one's, in /sys/module. */
static bool is_loaded(const char *module)
{
	struct kobject *folder = kset_find_obj(THIS_MODULE->mkobj.kobj.kset, module);

	kobject_put(folder);
	return folder;
}

static void arm(struct vmpin_feature *feature)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < feature->nr_probes && !err; i++)
		err = attach(&feature->probes[i]);
	if (!err) {
		WRITE_ONCE(feature->state, VMPIN_FEATURE_ON);
	} else if (i == 1 && err == -ENOENT && feature->provider && !is_loaded(feature->provider)) {
		WRITE_ONCE(feature->state, VMPIN_FEATURE_NO_PROVIDER);
	} else {
		if (feature->error != err)
			pr_notice("%s is off: cannot probe %s (%d)\n", feature->name,
				  feature->probes[i - 1].symbol, err);
		feature->failed_symbol = feature->probes[i - 1].symbol;
		feature->error = err;
		disarm(feature, VMPIN_FEATURE_OFF);
	}
}

static enum vmpin_feature_state wanted_state(const struct vmpin_feature *feature)
{
	if (!running || (feature->needs && !vmpin_feature_on(feature->needs)))
		return VMPIN_FEATURE_OFF;
	if (feature->enabled && !*feature->enabled)
		return VMPIN_FEATURE_DISABLED;
	if (feature->listening_only && !listening)
		return VMPIN_FEATURE_NO_LISTENER;
	return VMPIN_FEATURE_ON;
}

static void update(struct vmpin_feature *feature)
{
	enum vmpin_feature_state wanted = wanted_state(feature);

	lockdep_assert_held(&features_lock);
	if (wanted != VMPIN_FEATURE_ON)
		disarm(feature, wanted);
	else if (!vmpin_feature_on(feature))
		arm(feature);
}

static bool probes_module(const struct vmpin_feature *feature, const struct module *module)
{
	const struct vmpin_probe *probe;

	if (!strcmp(module->name, feature->provider))
		return true;
	for (probe = feature->probes; probe < feature->probes + feature->nr_probes; probe++)
		if (probe->attached &&
		    within_module((unsigned long)probe->kretprobe.kp.addr, module))
			return true;
	return false;
}

/* A kprobe dies with its module, silently, and does not return with it. */
static int module_changed(struct notifier_block *block, unsigned long state, void *module)
{
	int i;

	mutex_lock(&features_lock);
	for (i = 0; i < ARRAY_SIZE(features); i++) {
		if (!features[i]->provider)
			continue;
		if (state == MODULE_STATE_LIVE)
			update(features[i]);
		else if (state == MODULE_STATE_GOING && probes_module(features[i], module))
			disarm(features[i], VMPIN_FEATURE_NO_PROVIDER);
	}
	mutex_unlock(&features_lock);
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = { .notifier_call = module_changed };

void vmpin_probe_set_listening(bool now)
{
	int i;

	mutex_lock(&features_lock);
	if (listening != now) {
		listening = now;
		for (i = 0; i < ARRAY_SIZE(features); i++)
			if (features[i]->listening_only)
				update(features[i]);
	}
	mutex_unlock(&features_lock);
}

bool vmpin_probe_report(unsigned int index, struct vmpin_feature_report *report)
{
	const struct vmpin_feature *feature;

	if (index >= ARRAY_SIZE(features))
		return false;
	feature = features[index];

	mutex_lock(&features_lock);
	*report = (struct vmpin_feature_report){
		.name = feature->name,
		.provider = feature->provider,
		.state = feature->state,
		.missed = missed(feature),
	};
	if (feature->state == VMPIN_FEATURE_OFF) {
		report->failed_symbol = feature->failed_symbol;
		report->error = -feature->error;
	}
	mutex_unlock(&features_lock);
	return true;
}

int __init vmpin_probe_init(void)
{
	int i, err;

	for (i = 0; i < ARRAY_SIZE(features); i++)
		features[i]->state = VMPIN_FEATURE_OFF;
	err = register_module_notifier(&module_notifier);
	if (err)
		return err;

	mutex_lock(&features_lock);
	running = true;
	for (i = 0; i < ARRAY_SIZE(features); i++)
		update(features[i]);
	mutex_unlock(&features_lock);
	return 0;
}

void vmpin_probe_uninit(void)
{
	int i = ARRAY_SIZE(features);

	mutex_lock(&features_lock);
	running = false;
	while (i--)
		update(features[i]);
	mutex_unlock(&features_lock);
	unregister_module_notifier(&module_notifier);
}
