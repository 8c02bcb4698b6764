// SPDX-License-Identifier: GPL-2.0
#include "diagnose/fork/python.h"

#include "model/python.h"

/* From this minor version of Python 3 on, multiprocessing forks only on request. */
#define FORKSERVER_IS_DEFAULT 14

static const char *remedy(const struct stack *stack)
{
	if (stack_find_python_file(stack, "*/torch/utils/data/*"))
		return "Give the DataLoader multiprocessing_context=\"forkserver\", and "
		       "persistent_workers=True so that its workers, which then start slowly, start only once.";
	if (stack_find_python_file(stack, "*/multiprocessing/popen_fork.py"))
		return "Call multiprocessing.set_start_method(\"forkserver\"), or \"spawn\", or take the "
		       "workers from multiprocessing.get_context(\"forkserver\").";
	return "Start workers with multiprocessing's start method \"forkserver\" or \"spawn\", not with "
	       "\"fork\" or os.fork.";
}

bool fix_start_method(json_t *finding, const struct site *site)
{
	const struct stack *stack = site_stack(site);

	if (!stack_python_frame(stack))
		return false;
	if (stack_find_python_file(stack, "*/multiprocessing/forkserver.py")) {
		finding_fix(finding, NEEDS_NOBODY, "The fork server itself has threads, which a module that it "
			    "imports has started. Call multiprocessing.set_forkserver_preload([]), or use the "
			    "start method \"spawn\".");
		return true;
	}
	finding_fix(finding, NEEDS_NOBODY,
		    "%s A worker then imports the script anew and gets its arguments pickled, so keep MPI "
		    "and the main code under if __name__ == \"__main__\". Python 3.%d made \"forkserver\" "
		    "the default%s.", remedy(stack), FORKSERVER_IS_DEFAULT,
		    stack->python >= FORKSERVER_IS_DEFAULT ? ", so something here asks for a fork" :
		    stack->python ? scratch("; this is 3.%u", stack->python) : "");
	return true;
}
