/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_PROBE_H
#define _VMPIN_PROBE_PROBE_H

#include <linux/kprobes.h>
#include <linux/tracepoint.h>

#include "base/quota.h"
#include "base/state.h"
#include "compat/arch.h"
#include "compat/ftrace.h"
#include "probe/entry.h"
#include "uapi/vmpin.h"

/*
 * A probe is a kprobe (@before), kretprobe (@after), tracepoint (@trace) or ftrace callback
 * (@called). A callback costs least, and also fires inside a kprobe's handler. No handler may
 * sleep.
 */
struct vmpin_probe {
	const char *symbol;
	const char *alias;		/* the symbol's name in other kernels */
	bool optional;			/* some kernels lack the symbol, and miss nothing */
	bool nests;			/* hits inside other handlers are no loss */
	bool frequent;			/* see entry.c; only for what no handler or interrupt calls */
	bool (*in_call)(int nr);	/* the system calls in which a frequent probe is wanted */
	kprobe_pre_handler_t before;
	bool (*wanted)(struct pt_regs *regs);	/* unwanted calls take no instance */
	kretprobe_handler_t enter;	/* returns nonzero to skip @after */
	kretprobe_handler_t after;
	size_t data_size;
	void *trace;
	const void *function;		/* a callback's function, if it is exported */
	ftrace_func_t called;

	bool attached;
	struct kretprobe kretprobe;
	struct vmpin_entry entry;
	kprobe_pre_handler_t take_return;	/* the kretprobe's own entry handler */
	atomic_long_t missed;		/* calls that got no instance */
	unsigned long nested_seen;
	struct tracepoint *tracepoint;
	struct ftrace_ops ftrace;
};

#define VMPIN_TRACEPOINT(name, handler) { \
	.symbol = #name, \
	.trace = (void *)(handler) + 0 * sizeof(check_trace_callback_type_##name(handler), 0) }

#define VMPIN_CALLBACK(name, handler) { .symbol = #name, .function = name, .called = handler }

/* A feature's probes work only together. They attach in order, and detach in reverse. */
struct vmpin_feature {
	const char *name;
	struct vmpin_probe *probes;
	unsigned int nr_probes;
	const struct vmpin_feature *needs;
	const char *provider;		/* the module that holds the first probe's symbol */
	unsigned int sees;		/* enum vmpin_blind: what records lack while it is off */
	bool absent;			/* this kernel has nothing for the feature to watch */
	bool listening_only;		/* slows unrelated work, so it waits for a listener */
	const bool *needed;		/* if set, wait until *@needed or @provider is loaded */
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
