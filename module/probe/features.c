// SPDX-License-Identifier: GPL-2.0
/* Attach each feature when it can work: at load, with its driver, or while someone listens. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/mutex.h>

#include "probe/caller.h"
#include "probe/features.h"
#include "probe/spare.h"

#define HOOK(feature) &vmpin_feature_##feature,
#define OWNER(constant, name, feature, ...) HOOK(feature)

static struct vmpin_feature *const features[] = { VMPIN_HOOKS(HOOK) VMPIN_OWNERS(OWNER) };

static DEFINE_MUTEX(features_lock);
static bool running, listening;

static u64 missed(const struct vmpin_feature *feature)
{
	const struct vmpin_probe *probe;
	u64 count = feature->missed_before;

	for (probe = feature->probes; probe < feature->probes + feature->nr_probes; probe++)
		if (probe->attached && !probe->nests)
			count += atomic_long_read(&probe->missed) + probe->kretprobe.kp.nmissed;
	return count;
}

/* A probe hit inside another handler is only counted, so date the miss now and blame every user. */
static u64 date_nested_misses(void)
{
	static u64 latest;
	struct vmpin_probe *probe;
	int i;

	lockdep_assert_held(&features_lock);
	for (i = 0; i < ARRAY_SIZE(features); i++)
		for (probe = features[i]->probes;
		     probe < features[i]->probes + features[i]->nr_probes; probe++)
			if (!probe->nests && probe->nested_seen != probe->kretprobe.kp.nmissed) {
				probe->nested_seen = probe->kretprobe.kp.nmissed;
				latest = ktime_get_real_ns();
			}
	return latest;
}

u64 vmpin_features_missed_at(const struct vmpin_account *account)
{
	u64 anyones;

	mutex_lock(&features_lock);
	anyones = date_nested_misses();
	mutex_unlock(&features_lock);
	return max(anyones, READ_ONCE(account->missed_at));
}

static void set_state(struct vmpin_feature *feature, enum vmpin_feature_state state)
{
	unsigned int blindness = 0;
	int i;

	WRITE_ONCE(feature->state, state);
	for (i = 0; i < ARRAY_SIZE(features); i++)
		if (features[i]->state == VMPIN_FEATURE_OFF)
			blindness |= features[i]->sees;
	WRITE_ONCE(vmpin_blindness, blindness);
}

static void disarm(struct vmpin_feature *feature, enum vmpin_feature_state state)
{
	unsigned int i = feature->nr_probes;

	date_nested_misses();
	feature->missed_before = missed(feature);
	set_state(feature, state);
	while (i--)
		if (feature->probes[i].attached)
			vmpin_probe_detach(&feature->probes[i]);
}

/* Every module has a folder in /sys/module, beside vmpin's own folder. */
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
		err = vmpin_probe_attach(&feature->probes[i]);
	if (!err) {
		if (feature->armed)
			feature->armed();
		set_state(feature, VMPIN_FEATURE_ON);
	} else if (i == 1 && err == -ENOENT && feature->provider && !is_loaded(feature->provider)) {
		set_state(feature, VMPIN_FEATURE_NO_PROVIDER);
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
	if (feature->absent)
		return VMPIN_FEATURE_ABSENT;
	if (!running || (feature->needs && !vmpin_feature_on(feature->needs)))
		return VMPIN_FEATURE_OFF;
	if (feature->needed && !READ_ONCE(*feature->needed) && !is_loaded(feature->provider))
		return VMPIN_FEATURE_NO_PROVIDER;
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

/* A kprobe dies silently with its module, and does not come back when the module is reloaded. */
static int module_changed(struct notifier_block *block, unsigned long state, void *module)
{
	int i;

	vmpin_caller_forget_all();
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

void vmpin_features_update(struct vmpin_feature *feature)
{
	mutex_lock(&features_lock);
	update(feature);
	mutex_unlock(&features_lock);
}

void vmpin_features_set_listening(bool now)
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

bool vmpin_features_report(unsigned int index, struct vmpin_feature_report *report)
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
	} else if (vmpin_feature_on(feature) && vmpin_kprobes_are_silenced()) {
		report->state = VMPIN_FEATURE_OFF;
		report->failed_symbol = "anything";
		report->error = EPERM;
	}
	mutex_unlock(&features_lock);
	return true;
}

int __init vmpin_features_init(void)
{
	int i, err;

	for (i = 0; i < ARRAY_SIZE(features); i++)
		features[i]->state = VMPIN_FEATURE_OFF;
	err = vmpin_spare_init();
	if (err)
		return err;
	err = register_module_notifier(&module_notifier);
	if (err) {
		vmpin_spare_uninit();
		return err;
	}

	mutex_lock(&features_lock);
	running = true;
	for (i = 0; i < ARRAY_SIZE(features); i++)
		update(features[i]);
	mutex_unlock(&features_lock);
	return 0;
}

void vmpin_features_uninit(void)
{
	int i = ARRAY_SIZE(features);

	mutex_lock(&features_lock);
	running = false;
	while (i--)
		update(features[i]);
	mutex_unlock(&features_lock);
	unregister_module_notifier(&module_notifier);
	vmpin_spare_uninit();
}
