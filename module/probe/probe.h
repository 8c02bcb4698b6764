/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_PROBE_H
#define _VMPIN_PROBE_PROBE_H

#include <linux/kprobes.h>
#include <linux/tracepoint.h>

#include "base/quota.h"
#include "base/state.h"
#include "compat/arch.h"
#include "compat/ftrace.h"
#include "uapi/vmpin.h"

/*
 * A kprobe (@before), a kretprobe (@after), a tracepoint (@trace) or an ftrace callback
 * (@called). The last costs least, and also fires inside a kprobe's handler. No handler may sleep.
 */
struct vmpin_probe {
	const char *symbol;
	const char *alias;		/* its name in other kernels */
	bool optional;			/* some kernels have nothing there to watch */
	bool nests;			/* other handlers run into it, which is no loss */
	kprobe_pre_handler_t before;
	bool (*wanted)(struct pt_regs *regs);	/* other calls skip the cost of a kretprobe */
	kretprobe_handler_t enter;	/* returns nonzero to skip @after */
	kretprobe_handler_t after;
	size_t data_size;
	void *trace;
	const void *function;		/* for a callback, if it is exported */
	ftrace_func_t called;

	bool attached;
	struct kretprobe kretprobe;
	kprobe_pre_handler_t take_return;	/* the kretprobe's own */
	atomic_long_t missed;		/* calls that got no instance */
	unsigned long nested_seen;
	struct tracepoint *tracepoint;
	struct ftrace_ops ftrace;
};

#define VMPIN_TRACEPOINT(name, handler) { \
	.symbol = #name, \
	.trace = (void *)(handler) + 0 * sizeof(check_trace_callback_type_##name(handler), 0) }

#define VMPIN_CALLBACK(name, handler) { .symbol = #name, .function = name, .called = handler }

/* Probes that are useful only together. They attach in order, and detach in reverse. */
struct vmpin_feature {
	const char *name;
	struct vmpin_probe *probes;
	unsigned int nr_probes;
	const struct vmpin_feature *needs;
	const char *provider;		/* the module that holds the first probe's symbol */
	unsigned int sees;		/* enum vmpin_blind: what is lacking without it */
	bool absent;			/* this kernel lacks what it watches */
	bool listening_only;		/* it taxes unrelated work */
	const bool *needed;		/* so does this one, which waits for that or its provider */
	void (*armed)(void);

	enum vmpin_feature_state state;
	const char *failed_symbol;
	int error;
	u64 missed_before;
};

#define VMPIN_PROBES(array)	.probes = (array), .nr_probes = ARRAY_SIZE(array)

static inline bool vmpin_feature_on(const struct vmpin_feature *feature)
{
	return READ_ONCE(feature->state) == VMPIN_FEATURE_ON;
}

int vmpin_probe_attach(struct vmpin_probe *probe);
void vmpin_probe_detach(struct vmpin_probe *probe);

#endif
