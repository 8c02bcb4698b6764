/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_FEATURES_H
#define _VMPIN_PROBE_FEATURES_H

#include "ledger/owner.h"
#include "probe/probe.h"

/* The features that hook/ defines, each after the one that it needs. Those of owner/ follow. */
#define VMPIN_HOOKS(X) \
	X(lifetime) X(marks) X(holes) X(signals) X(kills) X(efault) X(oom) X(mappings) X(fork) \
	X(fork_stages) X(ptrace) X(pidfd) X(yama) X(proc_mem) X(proc_open) X(seccomp) \
	X(verbs_child) X(kfd_child) X(page_ranges)

#define __VMPIN_HOOK(name) vmpin_feature_##name,
#define __VMPIN_OWNER_HOOK(constant, name, feature, ...) __VMPIN_HOOK(feature)
extern struct vmpin_feature VMPIN_HOOKS(__VMPIN_HOOK) VMPIN_OWNERS(__VMPIN_OWNER_HOOK)
	vmpin_feature_lifetime;

struct vmpin_feature_report {
	const char *name, *provider, *failed_symbol;
	enum vmpin_feature_state state;
	int error;
	u64 missed;
};

/* False past the last feature. */
bool vmpin_features_report(unsigned int index, struct vmpin_feature_report *report);
/* The latest time at which a call of that user, or of the node's account, may have been missed. */
u64 vmpin_features_missed_at(const struct vmpin_account *account);
/* After what it waits for has changed. */
void vmpin_features_update(struct vmpin_feature *feature);
void vmpin_features_set_listening(bool listening);

int vmpin_features_init(void);
void vmpin_features_uninit(void);

#endif
