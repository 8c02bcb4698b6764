// SPDX-License-Identifier: GPL-2.0
#include "source/python.h"

#include <unistd.h>

#include "symbols/python/frames.h"

/* A refused attempt would be in the kernel's log, and a finding about vmpin itself. */
static bool yama_allows(struct source *source, pid_t pid)
{
	uint64_t scope = source->node.ptrace_scope.value;
	struct access access = {};

	if (!scope)
		return true;
	if (scope > 2 || source_read_access(source, getpid(), pid, &access))
		return false;
	return (access.facts & VMPIN_FACT_CAPABLE) ||
	       (scope == 1 && (access.facts & (VMPIN_FACT_DESCENDANT | VMPIN_FACT_PTRACER_ALLOWS)));
}

void python_read_threads(struct source *source, struct process *process)
{
	const struct site *first = process->threads.count ? process->threads.items->site : NULL;
	const struct vmpin_recipe *recipe;
	bool refused;

	if (!source->node.module || !first || first->stack.count)
		return;
	recipe = python_recipe(first->image);
	/* Under 'vmpin run' the module has a recipe already. */
	if (!recipe || first->interp.recipe == recipe->name)
		return;
	refused = !yama_allows(source, process->actor.pid) ||
		  module_read_interp_frames(&source->link, source->status.sees_all, process, recipe);
	array_for_each(sample, &process->threads)
		if (sample->site && !sample->site->interp.flags.known)
			sample->site->interp.flags = known(refused ? VMPIN_CHAIN_WITHHELD : 0);
}
