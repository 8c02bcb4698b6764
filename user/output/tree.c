// SPDX-License-Identifier: GPL-2.0
#include "output/tree.h"

#include <stdlib.h>
#include <string.h>

#include "lib/escape.h"
#include "model/words.h"
#include "output/fold.h"
#include "output/jobs.h"
#include "output/ranges.h"

/* Deeper branches are no longer indented, and longer stacks from a file are cut. */
#define MOST_INDENTS	20
#define MOST_STEPS	300

/* An entry as the steps from the root: its program, its frames from the outermost, and its wait. */
struct path {
	const json_t *entry;
	ARRAY(const char *) steps;
};

/* Paths that agree so far. */
struct branch {
	struct path *paths;
	size_t count;
	json_t *ranks;
	uint64_t threads;
};

struct branches {
	struct branch *items;
	size_t count, capacity;
};

static const char *text_at(const json_t *entry, const char *key)
{
	return json_get_text(entry, key) ?: "";
}

static const char *describe_wait(const json_t *entry)
{
	const char *call = text_at(entry, "call"), *on = text_at(entry, "waits_on");

	return scratch("[%s%s%s%s%s%s", *text_at(entry, "gil") ? "holds the GIL, " : "",
		       text_at(entry, "state"), *call ? " in " : "", call, *on ? ", on " : "", on);
}

static struct path path_of(const json_t *entry, bool whole)
{
	const json_t *frames = json_object_get(entry, "frames");
	size_t hidden = whole ? 0 : json_get_number(entry, "mpi_frames");
	struct path path = { .entry = entry };
	size_t count = json_array_size(frames);

	*array_add(&path.steps) = scratch("%s\n%s\n%d", fold_job_key(entry), text_at(entry, "comm"),
					  json_is_true(json_object_get(entry, "killed")));
	if (!json_is_true(json_object_get(entry, "complete")))
		*array_add(&path.steps) = count ? "... (the stack is cut)" : "(no stack)";
	for (size_t i = min64(count, MOST_STEPS); i > hidden; i--)
		*array_add(&path.steps) = json_string_value(json_array_get(frames, i - 1)) ?: "??";
	*array_add(&path.steps) = !hidden ? describe_wait(entry) :
				  *text_at(entry, "gil") ? "[holds the GIL, inside MPI" : "[inside MPI";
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

	return compare64(json_array_size(b->ranks), json_array_size(a->ranks)) ?:
	       compare64(b->threads, a->threads) ?: compare_paths(a->paths, b->paths);
}

/* The first paths, which agree at @depth. */
static struct branch branch_at(struct path *paths, size_t count, size_t depth)
{
	struct branch branch = { .paths = paths, .ranks = json_array() };

	while (branch.count < count &&
	       !strcmp(step_at(paths, depth), step_at(&paths[branch.count], depth))) {
		const json_t *entry = paths[branch.count++].entry;

		json_array_extend(branch.ranks, json_object_get(entry, "ranks"));
		branch.threads += json_get_number(entry, "threads");
	}
	ranges_sort_numbers(branch.ranks);
	return branch;
}

static const char *describe_who(const struct branch *branch)
{
	const json_t *entry = branch->paths->entry;
	size_t ranks = json_array_size(branch->ranks);
	const char *who = ranks ? ranges_name_ranks(branch->ranks) : NULL;

	if (branch->threads == 1)
		return words_append(who, scratch("%s %lld", json_get_number(entry, "tid") ==
						 json_get_number(entry, "pid") ? "pid" : "thread",
						 json_get_number(entry, "tid")));
	return branch->threads == ranks ? who : words_append(who, words_count(branch->threads, "thread"));
}

static const char *describe_program(const struct branch *branch)
{
	const json_t *entry = branch->paths->entry;
	json_t *set = json_object(), *nodes, *node;
	const char *text;
	size_t i;

	for (const struct path *path = branch->paths; path < branch->paths + branch->count; path++)
		json_array_foreach(json_object_get(path->entry, "nodes"), i, node)
			json_put(set, json_string_value(node) ?: "", json_true());
	nodes = ranges_sorted_keys(set);
	text = scratch("%s on %s%s%s%s", text_at(entry, "comm"), ranges_name_hosts(nodes),
		       jobs_name(entry) ? ", job " : "", jobs_name(entry) ?: "",
		       json_is_true(json_object_get(entry, "killed")) ? ", when killed" : "");
	json_decref(nodes);
	json_decref(set);
	return text;
}

/* Ends the step that tells the wait. */
static const char *describe_time(const struct branch *branch)
{
	uint64_t least = UINT64_MAX;

	for (const struct path *path = branch->paths; path < branch->paths + branch->count; path++) {
		if (!json_is_integer(json_object_get(path->entry, "asleep_ns")))
			return "]";
		least = min64(least, json_get_number(path->entry, "asleep_ns"));
	}
	return scratch(", for %s%s]", words_duration(least),
		       branch->threads > 1 && least >= NSEC_PER_SEC ? " or more" : "");
}

static void print_step(const struct page *page, const struct branch *branch, size_t depth,
		       const char *margin, const char *remark)
{
	bool last = depth + 1 == branch->paths->steps.count;
	const char *step = depth ? step_at(branch->paths, depth) : describe_program(branch);

	fprintf(page->to, "%s%s%s%s\n", margin, page_style(page, depth ? NULL : STYLE_BOLD, escape(step)),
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

static bool is_odd(const struct branch *branch, const struct branch *parent)
{
	size_t ranks = json_array_size(branch->ranks);

	return ranks && 2 * ranks < json_array_size(parent->ranks);
}

static void print_branches(const struct page *page, const struct branch *parent, size_t depth,
			   int level)
{
	const char *margin = scratch("%*s", 2 * (int)min64(level, MOST_INDENTS), "");
	struct branches branches = branches_of(parent, depth);

	array_for_each(branch, &branches) {
		const struct path *first = branch->paths, *last = first + branch->count - 1;
		bool odd = is_odd(branch, parent);
		size_t next = depth + 1;

		print_step(page, branch, depth, depth ? scratch("%s+ ", margin + 2) : "",
			   scratch("  %s%s", page_style(page, STYLE_BLUE,
							scratch("(%s)", describe_who(branch))),
				   odd ? page_style(page, STYLE_YELLOW, "  <- odd one out") : ""));
		/* The paths are in order, so all agree where the first and the last do. */
		for (; next < first->steps.count && !strcmp(step_at(first, next), step_at(last, next));
		     next++)
			print_step(page, branch, next, depth ? margin : "  ", "");
		if (next < last->steps.count)
			print_branches(page, branch, next, depth ? level + 1 : 2);
		if (!depth)
			fputc('\n', page->to);
		json_decref(branch->ranks);
	}
	free(branches.items);
}

static struct branch root_of(const json_t *stacks, bool whole)
{
	ARRAY(struct path) paths = {};
	const json_t *entry;
	size_t i;

	json_array_foreach(stacks, i, entry)
		*array_add(&paths) = path_of(entry, whole);
	array_sort(paths.items, paths.count, sizeof(*paths.items), compare_paths);
	return (struct branch){ .paths = paths.items, .count = paths.count };
}

static void free_root(const struct branch *root)
{
	for (size_t i = 0; i < root->count; i++)
		free(root->paths[i].steps.items);
	free(root->paths);
}

void tree_print(const struct page *page, const json_t *stacks, bool verbose)
{
	struct branch root = root_of(stacks, verbose);

	print_branches(page, &root, 0, 0);
	free_root(&root);
}

/* The first step of a whole path that lies inside its MPI call, or its count of steps. */
static size_t first_inside(const struct path *path)
{
	size_t frames = json_get_number(path->entry, "mpi_frames"), count = path->steps.count;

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
	if (inside || is_odd(branch, parent))
		json_put(node, inside ? "inside" : "odd", json_true());
	if (!depth)
		json_put(node, "job", json_text(fold_job_key(first->entry)));
	if (next < last->steps.count)
		json_put(node, "branches", branches_json(branch, next, most));
	else
		json_put(node, "ranks", json_text(ranges_of_numbers(branch->ranks)));
	return node;
}

static json_t *branches_json(const struct branch *parent, size_t depth, size_t most)
{
	struct branches branches = branches_of(parent, depth);
	json_t *nodes = json_array();

	/* The commonest and the rarest tell the most. */
	array_for_each(branch, &branches) {
		size_t at = branch - branches.items;

		if (at < most / 2 || branches.count - at <= most / 2)
			json_array_append_new(nodes, branch_json(branch, parent, depth, most));
		else if (at == most / 2)
			json_array_append_new(nodes, json_pack("{so,sb}",
							       "left_out", json_count(branches.count - most),
							       "inside", depth >= first_inside(branch->paths)));
		json_decref(branch->ranks);
	}
	free(branches.items);
	return nodes;
}

json_t *tree_json(const json_t *stacks, size_t most)
{
	struct branch root = root_of(stacks, true);
	json_t *nodes = branches_json(&root, 0, most);

	free_root(&root);
	return nodes;
}

/* A semicolon parts the frames, and has no escape. */
static void print_folded_step(FILE *to, const char *step)
{
	for (step = escape(step ?: "??"); *step; step++)
		fputc(*step == ';' ? ':' : *step, to);
}

void tree_print_folded(FILE *to, const json_t *stacks)
{
	const json_t *entry;
	size_t i;

	json_array_foreach(stacks, i, entry) {
		const json_t *frames = json_object_get(entry, "frames");

		print_folded_step(to, json_get_text(entry, "comm"));
		for (size_t frame = json_array_size(frames); frame--;) {
			fputc(';', to);
			print_folded_step(to, json_string_value(json_array_get(frames, frame)));
		}
		fprintf(to, " %lld\n", json_get_number(entry, "threads"));
	}
}
