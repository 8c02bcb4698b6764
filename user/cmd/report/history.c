// SPDX-License-Identifier: GPL-2.0
#include "cmd/report/history.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cmd/report/curve.h"
#include "diagnose/fold.h"
#include "job/job.h"

/* Call sites beyond this number share one entry for each job. */
#define MOST_SITES	4096
#define OTHER_SITES	"(other sites)"
#define USEC_PER_SEC	1000000
#define USEC_PER_TICK	(USEC_PER_SEC / CURVE_TICKS_PER_SEC)

enum { PINS, BYTES, PEAK, MADE, PINNED, RELEASED, TOTALS };

static const char *const total_names[TOTALS] = { "pins", "bytes", "peak", "made", "pinned", "released" };

static const char *const identity[] = { "node", "pid", "start_time", "site", NULL };

/* A snapshot holds the totals of one call site in one process at one time. */
struct site_totals {
	uint64_t key, usec, totals[TOTALS];
};

struct site_totals_list {
	struct site_totals *items;
	size_t count, capacity;
};

struct site_sum {
	json_t *process;
	struct curve curve;
	struct site_totals *table;		/* open addressing; a free slot has usec == 0 */
	size_t slots, used;
	bool approximate;
};

/* Returns the entry's time in microseconds since the epoch, or 0 if the entry has no time. */
static uint64_t usec_of(const json_t *entry)
{
	return json_get_time(entry, "time") / (NSEC_PER_SEC / USEC_PER_SEC);
}

static struct site_totals *slot_of(const struct site_sum *site, uint64_t key)
{
	size_t at = key % site->slots;

	while (site->table[at].usec && site->table[at].key != key)
		at = (at + 1) % site->slots;
	return &site->table[at];
}

static void grow_table(struct site_sum *site, size_t more)
{
	struct site_totals *old = site->table;
	size_t slots = site->slots, needed = site->used + more;

	if (needed * 8 < slots * 7)
		return;
	site->slots = needed * 3 / 2 + 1;
	site->table = xzalloc(site->slots * sizeof(*old));
	for (size_t i = 0; i < slots; i++)
		if (old[i].usec)
			*slot_of(site, old[i].key) = old[i];
	free(old);
}

/* Breaks ties by rank, node and pid, so that the order of the inputs does not matter. */
static int compare_processes(const json_t *a, const json_t *b)
{
	return compare64(json_get_number(a, "rank"), json_get_number(b, "rank")) ?:
	       strcmp(json_get_text(a, "node") ?: "", json_get_text(b, "node") ?: "") ?:
	       compare64(json_get_number(a, "pid"), json_get_number(b, "pid"));
}

static json_t *process_of(const json_t *entry, const char *name)
{
	static const char *const members[] = {
		"pid", "comm", "uid", "rank", "job", "scheduler_job", "launcher", "step", "node", "start_time",
	};
	json_t *process = json_pack("{so}", "site", json_text(name));

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		json_object_set(process, members[i],
				json_object_get(entry, members[i]) ?: json_null());
	return process;
}

static struct site_sum *site_of(struct history_sum *sum, const json_t *entry)
{
	const char *name = json_get_text(entry, "site"), *job = job_key(job_id_of_json(entry));
	const char *key = scratch("%s\n%s", job, name ?: "");
	struct site_sum *site;
	size_t index;

	if (!json_object_get(sum->index, key) && sum->sites.count >= MOST_SITES) {
		name = OTHER_SITES;
		key = scratch("%s\n%s", job, name);
	}
	sum->index = sum->index ?: json_object();
	index = json_key_index(sum->index, key);
	site = index < sum->sites.count ? &sum->sites.items[index] : array_add(&sum->sites);
	if (!site->process || compare_processes(entry, site->process) < 0) {
		json_decref(site->process);
		site->process = process_of(entry, name);
	}
	return site;
}

static uint64_t total_of(const json_t *entry, int total)
{
	json_int_t number = json_get_number(entry, total_names[total]);

	return number > 0 ? number : 0;
}

/* Returns the snapshots listed in an entry's "fingerprints", or else the entry as one snapshot. */
static struct site_totals_list snapshots_of(const json_t *entry, uint64_t usec)
{
	struct site_totals_list snapshots = {};
	struct site_totals one = {};
	const json_t *fingerprint;
	size_t i;

	json_array_foreach(json_object_get(entry, "fingerprints"), i, fingerprint) {
		char *rest;

		one.key = strtoull(json_string_value(fingerprint) ?: "", &rest, 16);
		one.usec = min64(strtoull(rest, &rest, 16), usec);
		for (int total = 0; total < TOTALS; total++)
			one.totals[total] = min64(strtoull(rest, &rest, 16), INT64_MAX);
		if (one.usec)
			*array_add(&snapshots) = one;
	}
	if (snapshots.count)
		return snapshots;
	one = (struct site_totals){ .key = fold_hash(entry, identity), .usec = usec };
	for (int total = 0; total < TOTALS; total++)
		one.totals[total] = total_of(entry, total);
	*array_add(&snapshots) = one;
	return snapshots;
}

/* Selects a @share of an entry's line after tick @since. The bytes start at @from, end at @to. */
struct part {
	uint64_t since;
	double share, from, to;
};

static void add_line(struct curve *curve, const json_t *line, uint64_t now, const struct part *part)
{
	double level = part->from;
	const json_t *point;
	size_t i;

	json_array_foreach(line, i, point) {
		double ago = json_number_value(json_array_get(point, 0)) * CURVE_TICKS_PER_SEC;
		double bytes = json_number_value(json_array_get(point, 1)) * part->share;

		if (json_array_size(point) != 2 || ago < 0 || ago >= (double)(now - part->since) ||
		    bytes < 0 || bytes > 0x1p63 || (i && bytes == level))
			continue;
		curve_add(curve, now - (uint64_t)ago, bytes - level);
		level = bytes;
	}
	if (level != part->to)
		curve_add(curve, now, part->to - level);
}

static void add_snapshots(struct site_sum *site, const json_t *entry, uint64_t usec,
			  const struct site_totals_list *snapshots)
{
	size_t before = site->used, shared = 0, renewed = 0, stale = 0;
	double all_peaks = 0, new_peaks = 0, all_bytes = 0;
	struct part part = { .share = 1 };
	uint64_t since = 0;

	grow_table(site, snapshots->count);
	array_for_each(snapshot, snapshots) {
		struct site_totals *old = slot_of(site, snapshot->key);

		all_peaks += (double)snapshot->totals[PEAK];
		all_bytes += (double)snapshot->totals[BYTES];
		shared += !!old->usec;
		stale += old->usec > snapshot->usec;
		if (old->usec >= snapshot->usec)
			continue;
		renewed++;
		site->used += !old->usec;
		new_peaks += old->usec ? 0 : (double)snapshot->totals[PEAK];
		part.from += (double)old->totals[BYTES];
		part.to += (double)snapshot->totals[BYTES];
		since = old->usec / USEC_PER_TICK;
		*old = *snapshot;
	}
	if (!renewed)
		return;
	if (shared == before && !stale) {
		/* The entry covers every process seen so far, so its line replaces the curve. */
		curve_clear(&site->curve);
		site->approximate = false;
		part = (struct part){ .share = 1, .to = all_bytes };
	} else if (snapshots->count == 1) {
		part.since = since;
	} else if (shared) {
		/* A summed line cannot be split, so new processes get a share by their peaks. */
		site->approximate = true;
		part = (struct part){
			.share = all_peaks > 0 ? new_peaks / all_peaks : 0,
			.to = part.to - part.from
		};
	}
	site->approximate |= json_is_true(json_object_get(entry, "approximate"));
	add_line(&site->curve, json_object_get(entry, "line"), usec / USEC_PER_TICK, &part);
}

static void join(json_t *entry, const json_t *other)
{
	const json_t *const both[] = { entry, other };
	uint64_t now = usec_of(entry) / USEC_PER_TICK;
	struct curve curve = {};

	for (size_t i = 0; i < ARRAY_SIZE(both); i++)
		add_line(&curve, json_object_get(both[i], "line"), now,
			 &(struct part){ .share = 1, .to = (double)total_of(both[i], BYTES) });
	for (int total = 0; total < TOTALS; total++)
		json_put(entry, total_names[total],
			 json_count(total_of(entry, total) + total_of(other, total)));
	json_put(entry, "line", curve_line(&curve, now, total_of(entry, BYTES)));
	curve_clear(&curve);
}

bool history_sum_add(struct history_sum *sum, const json_t *entries)
{
	json_t *by_snapshot = json_object(), *entry;
	bool all_valid = true;
	const char *key;
	size_t i;

	/* Two stacks of one process can have the same site name. Such entries are added. */
	json_array_foreach(entries, i, entry) {
		key = scratch("%s %" PRIx64 " %" PRIx64, job_key(job_id_of_json(entry)),
			      fold_hash(entry, identity), usec_of(entry));
		if (!usec_of(entry) || !json_is_array(json_object_get(entry, "line")))
			all_valid = false;
		else if (json_object_get(by_snapshot, key))
			join(json_object_get(by_snapshot, key), entry);
		else
			json_put(by_snapshot, key, json_incref(entry));
	}
	json_object_foreach(by_snapshot, key, entry) {
		uint64_t usec = usec_of(entry);
		struct site_totals_list snapshots = snapshots_of(entry, usec);

		add_snapshots(site_of(sum, entry), entry, usec, &snapshots);
		free(snapshots.items);
	}
	json_decref(by_snapshot);
	return all_valid;
}

static int compare_snapshots(const void *first, const void *second)
{
	const struct site_totals *a = first, *b = second;

	return compare64(a->key, b->key);
}

static json_t *fingerprint_of(const struct site_totals *snapshot)
{
	const uint64_t *totals = snapshot->totals;

	return json_sprintf("%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64
			    " %" PRIx64 " %" PRIx64, snapshot->key, snapshot->usec, totals[PINS],
			    totals[BYTES], totals[PEAK], totals[MADE], totals[PINNED], totals[RELEASED]);
}

static json_t *finish_site(struct site_sum *site, bool fingerprints)
{
	json_t *entry = site->process, *list = fingerprints ? json_array() : NULL;
	bool several = !strcmp(json_get_text(entry, "site") ?: "", OTHER_SITES);
	struct site_totals sum = {};

	array_sort(site->table, site->slots, sizeof(sum), compare_snapshots);
	for (const struct site_totals *one = site->table; one < site->table + site->slots; one++) {
		sum.usec = max64(sum.usec, one->usec);
		for (int total = 0; total < TOTALS; total++)
			sum.totals[total] = min64(sum.totals[total] + one->totals[total], INT64_MAX);
		if (list && one->usec)
			json_array_append_new(list, fingerprint_of(one));
	}
	json_put(entry, "time", json_time(sum.usec * (NSEC_PER_SEC / USEC_PER_SEC)));
	json_put(entry, "processes", several ? json_null() : json_count(site->used));
	for (int total = 0; total < TOTALS; total++)
		json_put(entry, total_names[total], json_count(sum.totals[total]));
	json_put(entry, "line", curve_line(&site->curve, sum.usec / USEC_PER_TICK, sum.totals[BYTES]));
	if (site->approximate)
		json_put(entry, "approximate", json_true());
	if (list)
		json_put(entry, "fingerprints", list);
	curve_clear(&site->curve);
	free(site->table);
	return entry;
}

static int compare_entries(const void *first, const void *second)
{
	const json_t *a = *(json_t *const *)first, *b = *(json_t *const *)second;

	return compare64(json_get_number(b, "peak"), json_get_number(a, "peak")) ?:
	       strcmp(json_get_text(a, "site") ?: "", json_get_text(b, "site") ?: "") ?:
	       strcmp(job_key(job_id_of_json(a)), job_key(job_id_of_json(b)));
}

json_t *history_sum_finish(struct history_sum *sum, bool fingerprints)
{
	json_t *entries = json_array();

	array_for_each(site, &sum->sites)
		json_array_append_new(entries, finish_site(site, fingerprints));
	free(sum->sites.items);
	json_decref(sum->index);
	json_sort(entries, compare_entries);
	return entries;
}
