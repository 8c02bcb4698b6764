// SPDX-License-Identifier: GPL-2.0
#include "output/tree.h"

#include <stdlib.h>
#include <string.h>

#include "lib/escape.h"
#include "model/words.h"

/* Deeper branches are no longer indented, and longer stacks from a file are cut. */
#define MOST_INDENTS	20
#define MOST_STEPS	300

#define HELPERS "[helper threads of libraries, which -v shows"

/*
 * A path lists the steps of a class of threads: the program, the frames from the outermost, and the
 * wait.
 */
struct path {
	const struct job *job;
	struct sightings run;
	bool odd;
	ARRAY(const char *) steps;
};

/* A branch holds the paths that agree so far. */
struct branch {
	struct path *paths;
	size_t count;
	struct ranks ranks;
	uint64_t threads;
	bool odd, has_place, helps;
};

struct branches {
	struct branch *items;
	size_t count, capacity;
};

static const char *describe_wait(const struct thread_class *class)
{
	const char *call = class->waits_on && same_text(class->call, "futex") ? NULL : class->call;

	return scratch("[%s%s%s%s%s%s", class->holds_gil ? "holds the GIL, " : "", class->state,
		       call ? " in " : "", call ?: "", !class->waits_on ? "" : call ? ", on " : " on ",
		       class->waits_on ?: "");
}

/* Returns the text of the user's line if it is that of the frame, or else NULL. */
static const char *source_of(const struct thread_class *class, const char *frame)
{
	const char *text = class->source ? strstr(class->source, ": ") : NULL;

	return text && strstr(frame, scratch("(%.*s)", (int)(text - class->source), class->source)) ?
	       scratch("  |%s", text + 1) : NULL;
}

static struct path path_of(const struct job_verdict *verdict, struct sightings run, bool whole)
{
	const struct thread_class *class = run.items->class;
	struct path path = { verdict->job, run, .odd = verdict_is_odd(verdict, class) };
	size_t hidden = whole ? 0 : class->mpi_frames;

	*array_add(&path.steps) = scratch("%s\n%s\n%d", path.job->key, class->comm ?: "", class->killed);
	if (class->is_helper && !whole) {
		*array_add(&path.steps) = HELPERS;
		return path;
	}
	if (!class->complete)
		*array_add(&path.steps) = class->frames.count ? "... (the stack is cut)" : "(no stack)";
	for (size_t i = min64(class->frames.count, MOST_STEPS); i-- > hidden;) {
		const char *source = whole ? NULL : source_of(class, class->frames.items[i]);

		if (whole || !class_folds(class, i) || (hidden && i == hidden))
			*array_add(&path.steps) = class->frames.items[i];
		if (source)
			*array_add(&path.steps) = source;
	}
	*array_add(&path.steps) = !hidden ? describe_wait(class) :
				  class->holds_gil ? "[holds the GIL, inside MPI" : "[inside MPI";
	return path;
}

static const char *step_at(const struct path *path, size_t depth)
{
	return depth < path->steps.count ? path->steps.items[depth] : "";
}

static int compare_paths(const void *first, const void *second)
{
	const struct path *a = first, *b = second;
	int order = 0;

	for (size_t i = 0; !order && i < max64(a->steps.count, b->steps.count); i++)
		order = strcmp(step_at(a, i), step_at(b, i));
	return order;
}

static int compare_branches(const void *first, const void *second)
{
	const struct branch *a = first, *b = second;

	return b->has_place - a->has_place ?: a->helps - b->helps ?: compare64(b->ranks.count, a->ranks.count) ?:
	       compare64(b->threads, a->threads) ?: compare_paths(a->paths, b->paths);
}

/* Returns the branch of the first paths, which agree at @depth. */
static struct branch branch_at(struct path *paths, size_t count, size_t depth)
{
	struct branch branch = { .paths = paths, .odd = true, .helps = true };

	while (branch.count < count &&
	       !strcmp(step_at(paths, depth), step_at(&paths[branch.count], depth))) {
		const struct path *path = &paths[branch.count++];

		branch.threads += sightings_count(&path->run, &branch.ranks, NULL);
		branch.odd &= path->odd;
		branch.has_place |= !!path->run.items->class->place;
		branch.helps &= path->run.items->class->is_helper;
	}
	ranks_sort(&branch.ranks);
	return branch;
}

static const char *describe_who(const struct branch *branch)
{
	const struct sighting *one = sightings_example(&branch->paths->run);
	const char *who = branch->ranks.count ? ranks_name(&branch->ranks) : NULL;

	if (branch->threads == 1 && one->tid)
		return words_append(who, scratch("%s %d", one->tid == one->pid ? "pid" : "thread", one->tid));
	return who && branch->threads == branch->ranks.count ? who :
	       words_append(who, words_count(branch->threads, "thread"));
}

static const char *describe_program(const struct branch *branch)
{
	const struct thread_class *class = branch->paths->run.items->class;
	const char *job = job_label(branch->paths->job->id);
	struct hosts nodes = {};

	for (const struct path *path = branch->paths; path < branch->paths + branch->count; path++)
		sightings_count(&path->run, &(struct ranks){}, &nodes);
	hosts_sort(&nodes);
	return scratch("%s%s%s%s%s%s", class->comm ?: "", nodes.count ? " on " : "", hosts_name(&nodes), job ? ", job " : "",
		       job ?: "", class->killed ? ", when killed" : "");
}

/* Returns the end of the step that describes the wait: the time asleep, and the bracket. */
static const char *describe_time(const struct branch *branch)
{
	uint64_t least = UINT64_MAX;

	for (const struct path *path = branch->paths; path < branch->paths + branch->count; path++) {
		struct maybe asleep = sightings_shortest_sleep(&path->run);

		if (!asleep.known || same_text(step_at(path, 1), HELPERS))
			return "]";
		least = min64(least, asleep.value);
	}
	return scratch(", for %s%s]", words_duration(least),
		       branch->threads > 1 && least >= NSEC_PER_SEC ? " or more" : "");
}

static void print_step(const struct terminal *term, const struct branch *branch, size_t depth,
		       const char *margin, const char *remark)
{
	bool last = depth + 1 == branch->paths->steps.count;
	const char *step = depth ? step_at(branch->paths, depth) : describe_program(branch);

	fprintf(term->to, "%s%s%s%s\n", margin, term_style(term, depth ? NULL : STYLE_BOLD, escape(step)),
		last ? describe_time(branch) : "", remark);
}

static struct branches branches_of(const struct branch *parent, size_t depth)
{
	struct branches branches = {};

	for (size_t at = 0; at < parent->count; at += branches.items[branches.count - 1].count)
		*array_add(&branches) = branch_at(parent->paths + at, parent->count - at, depth);
	array_sort(branches.items, branches.count, sizeof(*branches.items), compare_branches);
	return branches;
}

static void print_branches(const struct terminal *term, const struct branch *parent, size_t depth,
			   int level)
{
	const char *margin = scratch("%*s", 2 * (int)min64(level, MOST_INDENTS), "");
	struct branches branches = branches_of(parent, depth);

	array_for_each(branch, &branches) {
		const struct path *first = branch->paths, *last = first + branch->count - 1;
		bool odd = branch->odd && !parent->odd;
		size_t next = depth + 1;

		print_step(term, branch, depth, depth ? scratch("%s+ ", margin + 2) : "",
			   scratch("  %s%s", term_style(term, STYLE_BLUE,
							scratch("(%s)", describe_who(branch))),
				   odd ? term_style(term, STYLE_YELLOW, "  <- odd one out") : ""));
		/* The paths are sorted, so all agree wherever the first and the last agree. */
		for (; next < first->steps.count && !strcmp(step_at(first, next), step_at(last, next));
		     next++)
			print_step(term, branch, next, depth ? margin : "  ", "");
		if (next < last->steps.count)
			print_branches(term, branch, next, depth ? level + 1 : 2);
		if (!depth)
			fputc('\n', term->to);
	}
	free(branches.items);
}

static struct branch root_of(const struct verdict *verdict, bool whole)
{
	ARRAY(struct path) paths = {};

	array_for_each(job, &verdict->jobs)
		for (struct sightings run = {}; job_next_class(job->job, &run);)
			*array_add(&paths) = path_of(job, run, whole);
	array_sort(paths.items, paths.count, sizeof(*paths.items), compare_paths);
	return (struct branch){ .paths = paths.items, .count = paths.count };
}

static void free_root(const struct branch *root)
{
	for (size_t i = 0; i < root->count; i++)
		free(root->paths[i].steps.items);
	free(root->paths);
}

void tree_print(const struct terminal *term, const struct verdict *verdict, bool verbose)
{
	struct branch root = root_of(verdict, verbose);

	print_branches(term, &root, 0, 0);
	free_root(&root);
}

/* Returns the first step of a whole path that lies inside its MPI call, or the number of steps. */
static size_t first_inside(const struct path *path)
{
	size_t frames = path->run.items->class->mpi_frames, count = path->steps.count;

	return frames && frames < count - 2 ? count - 1 - frames : count;
}

static json_t *branches_json(const struct branch *parent, size_t depth, size_t most);

static json_t *branch_json(const struct branch *branch, const struct branch *parent, size_t depth,
			   size_t most)
{
	const struct path *first = branch->paths, *last = first + branch->count - 1;
	json_t *steps = json_array(), *node;
	bool inside = depth >= first_inside(first);
	size_t next = depth;

	do {
		const char *step = next ? step_at(first, next) : describe_program(branch);

		if (++next == first->steps.count)
			step = scratch("%s%s", step, describe_time(branch));
		json_array_append_new(steps, json_text(step));
	} while (depth && next < first->steps.count && next != first_inside(first) &&
		 !strcmp(step_at(first, next), step_at(last, next)));
	node = json_pack("{so,so}", "steps", steps, "who", json_text(describe_who(branch)));
	if (inside || (branch->odd && !parent->odd))
		json_put(node, inside ? "inside" : "odd", json_true());
	if (!depth)
		json_put(node, "job", json_text(first->job->key));
	if (next < last->steps.count)
		json_put(node, "branches", branches_json(branch, next, most));
	else
		json_put(node, "ranks", json_text(ranks_list(&branch->ranks)));
	return node;
}

static json_t *branches_json(const struct branch *parent, size_t depth, size_t most)
{
	struct branches branches = branches_of(parent, depth);
	json_t *nodes = json_array();

	/* Keep the commonest and the rarest branches, which tell the most. */
	array_for_each(branch, &branches) {
		size_t at = branch - branches.items;

		if (at < most / 2 || branches.count - at <= most / 2)
			json_array_append_new(nodes, branch_json(branch, parent, depth, most));
		else if (at == most / 2)
			json_array_append_new(nodes, json_pack("{so,sb}",
							       "left_out", json_count(branches.count - most),
							       "inside", depth >= first_inside(branch->paths)));
	}
	free(branches.items);
	return nodes;
}

json_t *tree_json(const struct verdict *verdict, size_t most)
{
	struct branch root = root_of(verdict, true);
	json_t *nodes = branches_json(&root, 0, most);

	free_root(&root);
	return nodes;
}
