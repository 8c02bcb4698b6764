// SPDX-License-Identifier: GPL-2.0
#include "diagnose/pin/sites.h"

#include <string.h>

#include "diagnose/evidence.h"
#include "model/python.h"

#define SITES_LISTED	8
#define SITES_SAID	3

const char *sites_label(const struct site *site)
{
	const struct stack *stack = site_stack(site);
	const struct frame *caller = stack_python_caller(stack, stack_python_user_frame(stack));

	return caller ? scratch("%s, from %s", stack_label(stack), frame_python_label(caller)) :
			stack_label(stack);
}

const char *sites_name(const struct history *site)
{
	const char *label = sites_label(site->site);

	if (site->mixed)
		return "other sites";
	if (!site->caller || strstr(label, frame_label(site->caller)))
		return label;
	return scratch("%s, from %s", label, frame_label(site->caller));
}

/* Returns the points [age, bytes] of a history, without the inner points of level runs. */
static json_t *line_of(const struct history *history, uint64_t page_size)
{
	const struct points points = history_points(history);
	json_t *line = json_array();
	size_t count = points.count;

	while (count > 1 && !points.items[count - 1].pages && !points.items[count - 2].pages)
		count--;
	for (size_t i = count; i--;)
		if (!i || i + 1 == count || points.items[i].pages != points.items[i + 1].pages ||
		    points.items[i].pages != points.items[i - 1].pages)
			json_array_append_new(line, json_pack("[oo]", json_count(points.items[i].age),
							      json_count(points.items[i].pages * page_size)));
	return line;
}

json_t *sites_entry(const struct node *node, const struct actor *actor, const struct history *history)
{
	struct sighting who = sighting_of(actor, node->host);
	json_t *entry;

	entry = json_pack("{so,so,so,so,so,so,so,so,so}",
			  "site", json_text(sites_name(history)),
			  "time", json_time(history->time),
			  "pins", json_count(history->pins),
			  "bytes", json_count(history->bytes),
			  "peak", json_count(history->peak),
			  "made", json_count(history->made),
			  "pinned", json_count(history->pinned),
			  "released", json_count(history->pinned - min64(history->bytes, history->pinned)),
			  "line", line_of(history, node->page_size));
	sighting_put_json(entry, job_id_of(actor), &who, actor->comm);
	return entry;
}

void sites_list(json_t *entries, const struct node *node, const struct actor *actor,
		const struct histories *stacks)
{
	struct histories sites = histories_by_site(stacks, node->page_size);

	histories_sort(&sites, true);
	for (size_t i = 0; i < min64(sites.count, SITES_LISTED); i++)
		json_array_append_new(entries, sites_entry(node, actor, &sites.items[i]));
}

const char *sites_say_largest(const struct inquiry *inquiry, json_t *finding)
{
	struct histories sites = histories_by_site(&inquiry->event->histories, inquiry->node->page_size);
	json_t *largest = json_array();
	const char *text = NULL;

	histories_sort(&sites, false);
	for (size_t i = 0; i < min64(sites.count, SITES_SAID) && sites.items[i].pins; i++) {
		const struct history *site = &sites.items[i];
		json_t *entry = sites_entry(inquiry->node, inquiry->actor, site);

		json_put(entry, "stack", evidence_stack(site->mixed ? NULL : site->site));
		json_array_append_new(largest, entry);
		text = scratch("%s%s in %s by %s", text ? scratch("%s; ", text) : "", words_size(site->bytes),
			       words_count(site->pins, "pin"), sites_name(site) ?: "an unknown site");
	}
	finding_note(finding, "largest_sites", largest);
	if (!text)
		return NULL;
	finding_say(finding, "At that moment it held %s.", text);
	return sites_name(sites.items) ?: "that site";
}
