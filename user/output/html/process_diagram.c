// SPDX-License-Identifier: GPL-2.0
#include "output/html/process_diagram.h"

#include "output/html/diagram.h"
#include "output/text.h"

/* The rules list at most this many waits, so a list of this length may be only a part of a cycle. */
#define MOST_WAITS 8

static bool is_in_runtime(const json_t *frame)
{
	return matches_any(json_get_text(frame, "object") ?: "",
			   NAMES("*/libc.so*", "*/libc-*.so", "*/libpthread*", "*/libstdc++*", "*/libpython*")) ||
	       matches_any(json_get_text(frame, "file") ?: "", NAMES("/usr/include/*", "*/lib/python3*"));
}

/* Returns "in" and the place, or else the innermost frame of the program's own code. May be NULL. */
static const char *where_of(const json_t *waiter)
{
	const json_t *frame;
	size_t i;

	if (json_get_text(waiter, "place"))
		return scratch("in %s", json_get_text(waiter, "place"));
	json_array_foreach(json_object_get(waiter, "stack"), i, frame)
		if (json_get_number(frame, "line") && !is_in_runtime(frame))
			return scratch("in %s", text_describe_frame(frame));
	return NULL;
}

static const char *name_of(const json_t *waiter)
{
	const char *comm = json_get_text(waiter, "comm");

	if (!json_get_number(waiter, "pid"))
		return scratch("thread %lld", json_get_number(waiter, "tid"));
	return scratch("pid %lld%s", json_get_number(waiter, "pid"), comm ? scratch(" (%s)", comm) : "");
}

static struct arrow arrow_of(const json_t *wait, size_t from)
{
	return (struct arrow){ from, .call = json_get_text(wait, "call"),
			       .detail = json_get_text(wait, "object") ?: json_get_text(wait, "waits_on") };
}

/* Draws the finding's process, which waits for one that is dead or stopped. */
static json_t *draw_absent_peer(const json_t *finding, const json_t *peer, const char *state, const char *blame)
{
	const json_t *evidence = json_object_get(finding, "evidence");
	const json_t *listed = json_array_get(json_object_get(evidence, "waits"), 0);
	struct arrow arrow = arrow_of(listed ?: evidence, 1);
	json_t *diagram = diagram_new();

	diagram_add_box(diagram, &(struct box){ .name = name_of(peer), .blame = blame,
						.where = scratch("%s %s", state, where_of(peer) ?: "") });
	diagram_add_box(diagram, &(struct box){ .name = name_of(finding), .where = where_of(listed ?: evidence) });
	arrow.to = known(0);
	arrow.inferred = !listed;
	diagram_add_arrow(diagram, &arrow);
	return diagram;
}

/* Returns the box of the thread that @wait waits for, which it adds if that thread is not listed. */
static struct maybe box_of_holder(json_t *diagram, json_t *box_by_tid, const json_t *wait)
{
	json_int_t tid = json_get_number(wait, "waits_for");
	const char *name = scratch("thread %lld", tid);

	if (tid && !json_object_get(box_by_tid, name))
		json_put(box_by_tid, name, json_count(diagram_add_box(diagram, &(struct box){ .name = name })));
	return json_as_count(json_object_get(box_by_tid, name));
}

/* In a cycle of processes each one waits for the next, and the rule puts the one to be fixed first. */
static json_t *draw_waits(const json_t *waits, bool is_process_cycle, const char *blame)
{
	size_t count = min64(json_array_size(waits), MOST_WAITS);
	json_t *diagram = diagram_new(), *box_by_tid = json_object();

	for (size_t i = 0; i < count; i++) {
		const json_t *wait = json_array_get(waits, i);

		diagram_add_box(diagram, &(struct box){ .name = name_of(wait), .where = where_of(wait),
							.blame = is_process_cycle && !i ? blame : NULL });
		if (json_get_number(wait, "tid"))
			json_put(box_by_tid, scratch("thread %lld", json_get_number(wait, "tid")), json_count(i));
	}
	for (size_t i = 0; i < count; i++) {
		struct arrow arrow = arrow_of(json_array_get(waits, i), i);

		if (is_process_cycle && i + 1 < MOST_WAITS)
			arrow.to = known((i + 1) % count);
		else
			arrow.to = box_of_holder(diagram, box_by_tid, json_array_get(waits, i));
		diagram_add_arrow(diagram, &arrow);
	}
	if (json_array_size(waits) > count)
		json_put(diagram, "left_out", json_count(json_array_size(waits) - count));
	json_decref(box_by_tid);
	return diagram;
}

json_t *process_diagram(const json_t *finding, const char *blame)
{
	const json_t *evidence = json_object_get(finding, "evidence");
	const json_t *dead = json_object_get(evidence, "dead"), *stopped = json_object_get(evidence, "stopped");
	const json_t *cycle = json_object_get(evidence, "cycle"), *waits = cycle ?: json_object_get(evidence, "waits");
	const json_t *first = json_array_get(waits, 0);

	if (json_is_object(dead))
		return draw_absent_peer(finding, dead, "died", blame);
	if (json_is_object(stopped))
		return draw_absent_peer(finding, stopped,
					scratch("stopped by %s", json_get_text(evidence, "stopped_by") ?: "a signal"), blame);
	if (!json_get_number(first, "pid") && !json_get_number(first, "tid"))
		return json_null();
	return draw_waits(waits, cycle && json_get_number(first, "pid"), blame);
}
