/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_FEATURES_H
#define _VMPIN_PROBE_FEATURES_H

#include "ledger/owner.h"
#include "probe/probe.h"

/* hook/ defines these features. Each comes after the feature that it needs; owner/ comes last. */
#define VMPIN_HOOKS(X) \
	X(lifetime) X(marks) X(holes) X(signals) X(kills) X(efault) X(oom) X(mappings) X(fork) \
	X(fork_stages) X(ptrace) X(pidfd) X(yama) X(proc_mem) X(proc_open) X(seccomp) \
	X(verbs) X(rdma_cm) X(verbs_child) X(kfd_child) X(page_ranges)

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

/* Return false if @index is past the last feature. */
bool vmpin_features_report(unsigned int index, struct vmpin_feature_report *report);
/* Return the latest time at which a probe may have missed a call that is charged to @account. */
u64 vmpin_features_missed_at(const struct vmpin_account *account);
/* Attach or detach the feature's probes, after a condition that the feature needs has changed. */
void vmpin_features_update(struct vmpin_feature *feature);
void vmpin_features_set_listening(bool listening);

int vmpin_features_init(void);
void vmpin_features_uninit(void);

#endif
