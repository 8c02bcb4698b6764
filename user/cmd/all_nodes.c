// SPDX-License-Identifier: GPL-2.0
#include "cmd/all_nodes.h"

#include "cmd/answer.h"
#include "cmd/report/report.h"
#include "lib/arena.h"

bool all_nodes_is_idle(const json_t *answer)
{
	return starts_with(json_get_text(answer, "error"), NO_PROCESS_OF_JOB);
}

static const char *take_answer(void *merge, const struct saved_answer *answer)
{
	return all_nodes_is_idle(answer->value) ? NULL : merge_answer(merge, answer);
}

static struct saved_visitor visitor_of(struct merge *merge)
{
	struct saved_visitor visitor = merge_visitor(merge);

	visitor.answer = take_answer;
	return visitor;
}

void all_nodes_merge(struct merge *merge, const struct allocation *allocation, struct inquest inquest)
{
	struct hosts silent;

	merge_start(merge);
	inquest.visitor = visitor_of(merge);
	silent = slurm_ask_nodes(allocation, &inquest);
	merge_silence(merge, &silent);
}

struct hosts all_nodes_ask(const struct options *options, const char *const *words, struct saved_visitor visitor)
{
	ARRAY(const char *) all = {};
	struct allocation allocation;
	const char *problem;

	if (!options->job || options->count || options->tracer)
		fail("--all-nodes needs --job with Slurm's id, and takes no pid");
	problem = slurm_find(options->job, &allocation);
	if (problem)
		fail("cannot ask the nodes of job %s: %s", options->job, problem);
	while (*words)
		*arena_add(&all) = *words++;
	*arena_add(&all) = "--json";
	*arena_add(&all) = scratch("--job=%s", options->job);
	if (options->user.known)
		*arena_add(&all) = scratch("--user=%u", (unsigned int)options->user.value);
	if (options->only_procfs || options->only_module)
		*arena_add(&all) = options->only_procfs ? "--source=procfs" : "--source=module";
	arena_add(&all);
	return slurm_ask_nodes(&allocation, &(struct inquest){
		all.items, options->timeout ?: ALL_NODES_PATIENCE_NS, -1, true, visitor
	});
}

int all_nodes_report(const struct options *options, const char *command)
{
	struct merge merge;
	struct hosts silent;

	merge_start(&merge);
	silent = all_nodes_ask(options, NAMES(command), visitor_of(&merge));
	merge_silence(&merge, &silent);
	if (!merge.answers && !merge.left_open)
		fail(NO_PROCESS_OF_JOB "%s is running on its nodes", options->job);
	return report_print(&merge, options);
}
