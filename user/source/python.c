// SPDX-License-Identifier: GPL-2.0
#include "source/python.h"

#include "symbols/python/frames.h"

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
	refused = !source_may_attach(source, process->actor.pid) ||
		  module_read_interp_frames(&source->link, source->status.sees_all, process, recipe);
	array_for_each(sample, &process->threads)
		if (sample->site && !sample->site->interp.flags.known)
			sample->site->interp.flags = known(refused ? VMPIN_CHAIN_WITHHELD : 0);
}
