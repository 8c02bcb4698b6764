// SPDX-License-Identifier: GPL-2.0
/*
 * Call the handlers of the most frequent kprobes straight from ftrace, at a third of the cost.
 *
 * All entries share one ftrace_ops. Two on one function would make ftrace search all of its users
 * at each call, and unregistering one waits for every task on the node.
 */
#include <linux/rculist.h>

#include "compat/ftrace.h"
#include "probe/entry.h"

#define MAX_CALLS 512

static LIST_HEAD(entries);

/* One entry may be on a function that every system call passes, and want only a few of the calls. */
static unsigned long selective_site __read_mostly;
static DECLARE_BITMAP(wanted_calls, MAX_CALLS) __read_mostly;

static noinline void run_handlers(unsigned long site, struct pt_regs *regs)
{
	const struct vmpin_entry *entry;
	unsigned long flags;

	/* The kernel does not know that a handler runs, so it would let an interrupt start another. */
	local_irq_save(flags);
	list_for_each_entry_rcu(entry, &entries, node)
		if ((unsigned long)entry->kprobe->addr == site)
			entry->kprobe->pre_handler(entry->kprobe, regs);
	local_irq_restore(flags);
}

static notrace void on_call(unsigned long site, unsigned long caller, struct ftrace_ops *ops,
			    struct ftrace_regs *regs)
{
	/* A higher number may pass for a wanted call, and then the handler lets the call go. */
	if (site != READ_ONCE(selective_site) ||
	    test_bit((unsigned int)vmpin_arch_syscall_nr() % MAX_CALLS, wanted_calls))
		run_handlers(site, (struct pt_regs *)regs);
}

static struct ftrace_ops callback = { .func = on_call, .flags = VMPIN_FTRACE_FLAGS };

static bool has_entry(unsigned long site)
{
	const struct vmpin_entry *entry;

	list_for_each_entry(entry, &entries, node)
		if ((unsigned long)entry->kprobe->addr == site)
			return true;
	return false;
}

static int add_site(unsigned long site)
{
	int err = ftrace_set_filter_ip(&callback, site, 0, 0);

	if (err || !list_empty(&entries))
		return err;
	err = register_ftrace_function(&callback);
	if (err)
		vmpin_ftrace_free_filter(&callback);
	return err;
}

bool vmpin_entry_attach(struct vmpin_entry *entry, struct kprobe *kprobe, bool (*in_call)(int nr))
{
	unsigned long site = (unsigned long)kprobe->addr;
	bool is_first = !has_entry(site);
	int nr;

	if (!VMPIN_FTRACE_SERVES_KPROBES || !kprobe_ftrace(kprobe) || (is_first && add_site(site)))
		return false;
	if (site == selective_site) {
		WRITE_ONCE(selective_site, 0);
	} else if (in_call && is_first && !selective_site) {
		for (nr = 0; nr < MAX_CALLS; nr++)
			assign_bit(nr, wanted_calls, in_call(nr));
		WRITE_ONCE(selective_site, site);
	}
	entry->kprobe = kprobe;
	list_add_rcu(&entry->node, &entries);
	return true;
}

void vmpin_entry_detach(struct vmpin_entry *entry)
{
	unsigned long site;

	if (!entry->kprobe)
		return;
	site = (unsigned long)entry->kprobe->addr;
	list_del_rcu(&entry->node);
	/* An empty filter selects every function, so the last site stays until the callback has gone. */
	if (list_empty(&entries)) {
		unregister_ftrace_function(&callback);
		vmpin_ftrace_free_filter(&callback);
	} else if (!has_entry(site)) {
		ftrace_set_filter_ip(&callback, site, 1, 0);
	}
	if (site == selective_site)
		WRITE_ONCE(selective_site, 0);
	synchronize_rcu();
	entry->kprobe = NULL;
}
