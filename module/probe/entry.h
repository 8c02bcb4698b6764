/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_ENTRY_H
#define _VMPIN_PROBE_ENTRY_H

#include <linux/kprobes.h>

/* An entry has ftrace call the handler of a kprobe that is registered, and stays disabled. */
struct vmpin_entry {
	struct list_head node;
	struct kprobe *kprobe;		/* NULL while the entry is not attached */
};

/*
 * Return false if the kprobe must be enabled instead. The handler runs with interrupts off. With
 * @in_call, it may be skipped in the system calls for which @in_call is false, and in those
 * numbered from 512 on. The caller serialises both functions.
 */
bool vmpin_entry_attach(struct vmpin_entry *entry, struct kprobe *kprobe, bool (*in_call)(int nr));
/* Wait for the handlers that are running. An entry that is not attached is no error. */
void vmpin_entry_detach(struct vmpin_entry *entry);

#endif
