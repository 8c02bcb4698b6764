// SPDX-License-Identifier: GPL-2.0
#include "cmd/pins/rows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "diagnose/evidence.h"
#include "diagnose/pin/sites.h"
#include "output/flame.h"

static json_t *json_age(struct maybe time, uint64_t now)
{
	return time.known ? json_count((now - min64(time.value, now)) / NSEC_PER_SEC) : json_null();
}

static const char *precision_of(const struct pin *pin)
{
	/* KIND is no default column, so RANGE must show that a registration pins no page. */
	if (pin->kind != VMPIN_KIND_PINNED)
		return words_pin_kind(pin->kind);
	if (pin->time.known)
		return "exact";
	if (pin->scan_flags & VMPIN_PINNED_SHARED)
		return "perhaps another's";
	return pin->scan_flags ? "upper bound" : "pages";
}

/* Consecutive rows of one call site share these JSON members, which are slow to build. */
struct site_members {
	const struct site *site;
	json_t *label, *stack;
};

static void add_pins(struct table *table, pid_t pid, const struct pins *pins, bool with_stacks)
{
	static const char *const states[] = VMPIN_PIN_STATE_NAMES;
	struct site_members last = {};
	uint64_t now = wall_ns();

	array_for_each(pin, pins) {
		json_t *row = json_pack("{si,ss}", "pid", pid, "kind", words_pin_kind(pin->kind));

		if (!last.label || last.site != pin->site) {
			json_decref(last.label);
			json_decref(last.stack);
			last.site = pin->site;
			last.label = json_text(sites_label(pin->site));
			last.stack = evidence_stack(with_stacks ? pin->site : NULL);
		}
		json_object_update_new(row, evidence_pin(pin));
		json_put(row, "age", json_age(pin->time, now));
		json_put(row, "state",
			 json_string(states[pin->state < ARRAY_SIZE(states) ? pin->state : 0]));
		if (pin->state == VMPIN_PIN_STALE)
			json_put(row, "stale_pages",
				 json_count(pin->replaced_pages + pin->unmapped_pages));
		if (pin->released_pages)
			json_put(row, "released_pages", json_count(pin->released_pages));
		json_put(row, "precision", json_string(precision_of(pin)));
		json_put(row, "site", json_incref(last.label));
		json_put(row, "stack", json_incref(last.stack));
		table_add(table, row);
	}
	json_decref(last.label);
	json_decref(last.stack);
}

void rows_of_pins(struct table *table, const struct processes *processes, bool with_stacks)
{
	array_for_each(process, processes) {
		add_pins(table, process->actor.pid, &process->pins, with_stacks);
		add_pins(table, process->actor.pid, &process->unpinned, with_stacks);
	}
}

struct group {
	const struct process *process;
	const struct pin *first;
	uint64_t count, bytes, stale, orphaned;
	struct maybe oldest, newest;
};

struct pin_groups {
	struct group *items;
	size_t count, capacity;
};

static void group_pins(struct pin_groups *groups, const struct process *process, const struct pins *pins)
{
	json_t *positions = json_object();

	array_for_each(pin, pins) {
		uint64_t path = stack_path(site_stack(pin->site));
		struct group *group;
		size_t position;
		char key[96];

		snprintf(key, sizeof(key), "%" PRIx64 " %u %s", path, pin->kind, pin->owner);
		position = json_key_index(positions, key);
		if (position >= groups->count)
			*array_add(groups) = (struct group){
				.process = process, .first = pin, .oldest = pin->time, .newest = pin->time,
			};
		group = &groups->items[position];
		group->count++;
		group->bytes += pin->length;
		group->stale += pin->state == VMPIN_PIN_STALE;
		group->orphaned += pin->state == VMPIN_PIN_ORPHANED ? pin->length : 0;
		group->oldest.value = min64(group->oldest.value, pin->time.value);
		group->newest.value = max64(group->newest.value, pin->time.value);
	}
	json_decref(positions);
}

static int compare_groups(const void *a, const void *b)
{
	const struct group *first = a, *second = b;

	return compare64(second->bytes, first->bytes) ?: compare64(second->count, first->count);
}

static struct pin_groups groups_of(const struct processes *processes)
{
	struct pin_groups groups = {};

	array_for_each(process, processes) {
		group_pins(&groups, process, &process->pins);
		group_pins(&groups, process, &process->unpinned);
	}
	array_sort(groups.items, groups.count, sizeof(*groups.items), compare_groups);
	return groups;
}

static void put_history(json_t *row, const struct group *group, uint64_t page_size)
{
	const struct histories sites = histories_by_site(&group->process->histories, page_size);
	uint64_t path = stack_path(site_stack(group->first->site));

	array_for_each(site, &sites) {
		if (site->mixed || stack_path(site_stack(site->site)) != path)
			continue;
		json_put(row, "peak", json_count(site->peak));
		json_put(row, "released", json_count(site->pinned - min64(site->bytes, site->pinned)));
	}
}

void rows_of_sites(struct table *table, const struct processes *processes, uint64_t page_size)
{
	struct pin_groups groups = groups_of(processes);
	uint64_t now = wall_ns();

	array_for_each(group, &groups) {
		json_t *row = json_pack("{si,ss,so,so,so,so,so,so,so,so,so}",
					"pid", group->process->actor.pid,
					"kind", words_pin_kind(group->first->kind),
					"owner", json_text(group->first->owner),
					"count", json_count(group->count),
					"bytes", json_count(group->bytes),
					"stale", json_count(group->stale),
					"orphaned", json_count(group->orphaned),
					"oldest", json_age(group->oldest, now),
					"newest", json_age(group->newest, now),
					"site", json_text(sites_label(group->first->site)),
					"stack", evidence_stack(group->first->site));

		put_history(row, group, page_size);
		table_add(table, row);
	}
	free(groups.items);
}

void rows_print_folded(FILE *to, const struct processes *processes)
{
	struct pin_groups groups = groups_of(processes);

	array_for_each(group, &groups)
		if (group->first->kind == VMPIN_KIND_PINNED)
			flame_print_stack(to, group->process->actor.comm, site_stack(group->first->site),
					  group->bytes);
	free(groups.items);
}
