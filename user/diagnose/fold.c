// SPDX-License-Identifier: GPL-2.0
#include "diagnose/fold.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "diagnose/finding.h"
#include "diagnose/job/odd_one_out.h"
#include "job/job.h"
#include "lib/arena.h"

#define FNV_BASIS	0xcbf29ce484222325ULL
#define FNV_PRIME	0x100000001b3ULL

/* One failure, as a hash of the process that failed and a hash of the time and address. */
struct member {
	uint64_t process, failure;
	uint32_t count;
};

struct fold_class {
	json_t *first;
	struct ranks ranks;
	struct hosts nodes;
	ARRAY(struct member) members;
};

/* Saved reports hold these hashes, so they must never change. */
static uint64_t hash_member(uint64_t hash, const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	uint64_t number = json_integer_value(value);

	for (const char *text = json_string_value(value); text && *text; text++)
		hash = (hash ^ (unsigned char)*text) * FNV_PRIME;
	for (int shift = 0; shift < 64; shift += 8)
		hash = (hash ^ (number >> shift & 0xff)) * FNV_PRIME;
	return hash;
}

uint64_t fold_hash(const json_t *object, const char *const *keys)
{
	uint64_t hash = FNV_BASIS;

	for (; *keys; keys++)
		hash = hash_member(hash, object, *keys);
	return hash;
}

#define HASH(object, ...) fold_hash(object, NAMES(__VA_ARGS__))

/* Hashes the call sites in the evidence. The hashes are added, so key order does not matter. */
static uint64_t hash_sites(const json_t *value)
{
	const json_t *inner;
	const char *key;
	uint64_t sum = 0;
	size_t i;

	json_array_foreach(value, i, inner)
		if (json_get_text(inner, "file"))
			return hash_sites(inner);
	if (json_is_array(value))
		return hash_sites(json_array_get(value, 0));
	if (json_is_integer(json_object_get(value, "line")))
		return HASH(value, "function", "file", "line");
	if (json_get_text(value, "function") || json_get_text(value, "build_id"))
		return HASH(value, "function", "offset");
	json_object_foreach((json_t *)value, key, inner)
		sum += json_is_string(inner) && strstr(key, "site") ? HASH(value, key) :
								      hash_sites(inner);
	return sum;
}

const char *fold_signature(const json_t *finding)
{
	return scratch("%s|%" PRIx64, json_get_text(finding, "cause") ?: "",
		       hash_sites(json_object_get(finding, "evidence")));
}

static int compare_texts_at(const json_t *a, const json_t *b, const char *key)
{
	/* A missing text sorts last, so that predictions, which have no time, follow failures. */
	return strcmp(json_get_text(a, key) ?: "~", json_get_text(b, key) ?: "~");
}

/* Ties are broken, so that the order of the inputs never shows. */
static int compare_failures(const json_t *a, const json_t *b)
{
	return compare_texts_at(a, b, "time") ?:
	       compare64(json_get_number(a, "rank"), json_get_number(b, "rank")) ?:
	       compare_texts_at(a, b, "node") ?:
	       compare64(json_get_number(a, "pid"), json_get_number(b, "pid"));
}

static size_t count_ranks(const json_t *finding)
{
	return json_array_size(json_object_get(finding, "ranks"));
}

static int compare_classes(const void *first, const void *second)
{
	const json_t *a = *(json_t *const *)first, *b = *(json_t *const *)second;

	return compare_texts_at(a, b, "time") ?: compare64(finding_severity(b), finding_severity(a)) ?:
	       compare64(count_ranks(a), count_ranks(b)) ?: compare_failures(a, b) ?:
	       compare_texts_at(a, b, "cause") ?: compare_texts_at(a, b, "signature");
}

static void add_members(struct fold_class *class, const json_t *finding)
{
	size_t before = class->members.count, i;
	const json_t *fingerprint;

	json_array_foreach(json_object_get(finding, "fingerprints"), i, fingerprint) {
		struct member member;
		char *rest;

		member.process = strtoull(json_string_value(fingerprint) ?: "", &rest, 16);
		member.failure = strtoull(rest, &rest, 16);
		member.count = strtoul(rest, NULL, 10);
		if (member.count)
			*array_add(&class->members) = member;
	}
	if (class->members.count == before)
		*array_add(&class->members) = (struct member){
			HASH(finding, "node", "pid", "start_time", "rank"),
			HASH(finding, "time", "address", "what"),
			min64(max64(json_get_number(finding, "count"), 1), UINT32_MAX),
		};
}

static int compare_alarms(const void *first, const void *second)
{
	const json_t *a = (*(struct fold_class *const *)first)->first, *b = (*(struct fold_class *const *)second)->first;

	return compare64(finding_severity(b), finding_severity(a)) ?: compare_failures(a, b) ?:
	       compare_texts_at(a, b, "cause") ?: compare_texts_at(a, b, "signature");
}

static void abridge_later_alarms(struct fold *fold)
{
	const char *const *keys = NAMES("cause", "severity", "signature", "time", "rank", "node", "pid", "job",
					"scheduler_job", "launcher", "uid", "step");

	array_sort(fold->whole.items, fold->whole.count, sizeof(struct fold_class *), compare_alarms);
	while (fold->whole.count > fold->most_whole) {
		struct fold_class *class = fold->whole.items[--fold->whole.count];
		json_t *abridged = json_pack("{sb}", FOLD_ABRIDGED, true);

		for (const char *const *key = keys; *key; key++)
			json_object_set_nocheck(abridged, *key, json_object_get(class->first, *key));
		json_decref(class->first);
		class->first = abridged;
	}
}

void fold_add(struct fold *fold, json_t *finding)
{
	const char *key = scratch("%s\n%d\n%s\n%s", job_key(job_id_of_json(finding)),
				  finding_severity(finding), json_get_text(finding, "cause") ?: "",
				  json_get_text(finding, "signature") ?: "");
	struct fold_class *class = groups_get(&fold->classes, key, sizeof(*class));

	ranks_add_json(&class->ranks, json_object_get(finding, "rank"));
	ranks_add_json(&class->ranks, json_object_get(finding, "ranks"));
	hosts_add_json(&class->nodes, json_object_get(finding, "node"));
	hosts_add_json(&class->nodes, json_object_get(finding, "nodes"));
	add_members(class, finding);
	if (class->first && compare_failures(finding, class->first) >= 0)
		return;
	if (fold->most_whole && finding_is_alarm(finding) && (!class->first || json_get_flag(class->first, FOLD_ABRIDGED)))
		*arena_add(&fold->whole) = class;
	json_decref(class->first);
	class->first = json_incref(finding);
	if (fold->whole.count > 2 * fold->most_whole)
		abridge_later_alarms(fold);
}

/* A failure that was saved twice may have repeated in between, so the higher count sorts first. */
static int compare_members(const void *first, const void *second)
{
	const struct member *a = first, *b = second;

	return compare64(a->process, b->process) ?: compare64(a->failure, b->failure) ?:
	       compare64(b->count, a->count);
}

static json_t *finish_class(struct fold_class *class, bool fingerprints)
{
	json_t *folded = json_copy(class->first), *list = fingerprints ? json_array() : NULL;
	const struct member *last = NULL;
	uint64_t processes = 0, count = 0;

	array_sort(class->members.items, class->members.count, sizeof(*last), compare_members);
	array_for_each(member, &class->members) {
		bool same_process = last && last->process == member->process;

		if (same_process && last->failure == member->failure)
			continue;
		last = member;
		processes += !same_process;
		count += member->count;
		if (list)
			json_array_append_new(list, json_sprintf("%" PRIx64 " %" PRIx64 " %" PRIu32,
								 member->process, member->failure,
								 member->count));
	}
	ranks_sort(&class->ranks);
	hosts_sort(&class->nodes);
	json_put(folded, "ranks", ranks_json(&class->ranks));
	json_put(folded, "nodes", hosts_json(&class->nodes));
	json_put(folded, "processes", json_count(max64(processes, count_ranks(folded))));
	json_put(folded, "count", json_count(max64(count, count_ranks(folded))));
	json_object_del(folded, "fingerprints");
	if (list)
		json_put(folded, "fingerprints", list);
	json_decref(class->first);
	free(class->members.items);
	return folded;
}

static struct tally *tally_of(struct groups *by_job, const json_t *finding)
{
	return groups_get(by_job, job_key(job_id_of_json(finding)), sizeof(struct tally));
}

/* Marks a class as odd if most of its job's failed ranks are in one other class. */
static void mark_odd_classes(const json_t *folded)
{
	struct groups by_job = {};
	json_t *class;
	size_t i;

	json_array_foreach(folded, i, class)
		if (finding_is_alarm(class))
			tally_add(tally_of(&by_job, class), count_ranks(class));
	json_array_foreach(folded, i, class)
		json_put(class, "odd", json_boolean(finding_is_alarm(class) &&
						    is_odd_one_out(tally_of(&by_job, class), count_ranks(class))));
	groups_close(&by_job);
}

json_t *fold_finish(struct fold *fold, bool fingerprints)
{
	json_t *folded = json_array();

	abridge_later_alarms(fold);
	array_for_each(class, &fold->classes)
		json_array_append_new(folded, finish_class(*class, fingerprints));
	groups_close(&fold->classes);
	mark_odd_classes(folded);
	json_sort(folded, compare_classes);
	return folded;
}

json_t *fold_findings(const json_t *findings)
{
	struct fold fold = {};
	json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding)
		fold_add(&fold, finding);
	return fold_finish(&fold, false);
}
