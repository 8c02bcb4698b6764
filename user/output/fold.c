// SPDX-License-Identifier: GPL-2.0
#include "output/fold.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/cause.h"
#include "output/ranges.h"

#define FNV_BASIS	0xcbf29ce484222325ULL
#define FNV_PRIME	0x100000001b3ULL
/* A class is odd if another one of its job has this many times its ranks. */
#define ODD_RATIO	3

/* One failure: hashes of who failed, and of when and where. */
struct member {
	uint64_t process, failure;
	uint32_t count;
};

struct fold_class {
	json_t *first, *ranks, *nodes;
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

#define HASH(object, ...) fold_hash(object, (const char *const[]){ __VA_ARGS__, NULL })

/* Of each stack, the innermost frame that has a source line. A sum, as keys come in any order. */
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

const char *fold_job_key(const json_t *object)
{
	const char *job = json_get_text(object, "scheduler_job");

	/* Without a scheduler, PMI's job is its launcher's pid, which differs on each node. */
	if (!job && strcmp(json_get_text(object, "launcher") ?: "", "PMI"))
		job = json_get_text(object, "job");
	return scratch("%lld %s", json_get_number(object, "uid"), job ?: "");
}

static int compare_texts(const json_t *a, const json_t *b, const char *key)
{
	/* One without comes last: what happened goes before what is only predicted. */
	return strcmp(json_get_text(a, key) ?: "~", json_get_text(b, key) ?: "~");
}

/* Ties are broken, so that the order of the inputs never shows. */
static int compare_failures(const json_t *a, const json_t *b)
{
	return compare_texts(a, b, "time") ?:
	       compare64(json_get_number(a, "rank"), json_get_number(b, "rank")) ?:
	       compare_texts(a, b, "node") ?:
	       compare64(json_get_number(a, "pid"), json_get_number(b, "pid"));
}

static enum severity severity_of(const json_t *finding)
{
	return severity_from_name(json_get_text(finding, "severity"));
}

static size_t count_ranks(const json_t *finding)
{
	return json_array_size(json_object_get(finding, "ranks"));
}

static int compare_classes(const void *first, const void *second)
{
	const json_t *a = *(json_t *const *)first, *b = *(json_t *const *)second;

	return compare_texts(a, b, "time") ?: compare64(severity_of(b), severity_of(a)) ?:
	       compare64(count_ranks(a), count_ranks(b)) ?: compare_failures(a, b) ?:
	       compare_texts(a, b, "cause") ?: compare_texts(a, b, "signature");
}

static struct fold_class *class_of(struct fold *fold, const json_t *finding)
{
	const char *key = scratch("%s\n%d\n%s\n%s", fold_job_key(finding), severity_of(finding),
				  json_get_text(finding, "cause") ?: "",
				  json_get_text(finding, "signature") ?: "");
	const json_t *index = json_object_get(fold->index, key);
	struct fold_class *class;

	if (index)
		return &fold->classes.items[json_integer_value(index)];
	if (!fold->index)
		fold->index = json_object();
	json_put(fold->index, key, json_count(fold->classes.count));
	class = array_add(&fold->classes);
	*class = (struct fold_class){ .ranks = json_array(), .nodes = json_object() };
	return class;
}

static void add_place(struct fold_class *class, json_t *rank, const json_t *node)
{
	if (json_is_integer(rank) && json_integer_value(rank) >= 0)
		json_array_append(class->ranks, rank);
	if (json_is_string(node))
		json_put(class->nodes, json_string_value(node), json_true());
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

void fold_add(struct fold *fold, json_t *finding)
{
	struct fold_class *class = class_of(fold, finding);
	json_t *item;
	size_t i;

	add_place(class, json_object_get(finding, "rank"), json_object_get(finding, "node"));
	json_array_foreach(json_object_get(finding, "ranks"), i, item)
		add_place(class, item, NULL);
	json_array_foreach(json_object_get(finding, "nodes"), i, item)
		add_place(class, NULL, item);
	add_members(class, finding);
	if (class->first && compare_failures(finding, class->first) >= 0)
		return;
	json_decref(class->first);
	class->first = json_incref(finding);
}

/* A failure that was saved twice may have repeated in between, so the higher count leads. */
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
	ranges_sort_numbers(class->ranks);
	json_put(folded, "ranks", class->ranks);
	json_put(folded, "nodes", ranges_sorted_keys(class->nodes));
	json_put(folded, "processes", json_count(max64(processes, count_ranks(folded))));
	json_put(folded, "count", json_count(max64(count, count_ranks(folded))));
	json_object_del(folded, "fingerprints");
	if (list)
		json_put(folded, "fingerprints", list);
	json_decref(class->first);
	json_decref(class->nodes);
	free(class->members.items);
	return folded;
}

static void mark_odd_classes(const json_t *folded)
{
	json_t *most = json_object(), *class;
	size_t i;

	json_array_foreach(folded, i, class)
		if (severity_of(class) != SEVERITY_INFO &&
		    count_ranks(class) > (size_t)json_get_number(most, fold_job_key(class)))
			json_put(most, fold_job_key(class), json_count(count_ranks(class)));
	json_array_foreach(folded, i, class)
		json_put(class, "odd",
			 json_boolean(severity_of(class) != SEVERITY_INFO && count_ranks(class) &&
				      count_ranks(class) * ODD_RATIO <=
				      (size_t)json_get_number(most, fold_job_key(class))));
	json_decref(most);
}

json_t *fold_finish(struct fold *fold, bool fingerprints)
{
	json_t *folded = json_array();

	array_for_each(class, &fold->classes)
		json_array_append_new(folded, finish_class(class, fingerprints));
	free(fold->classes.items);
	json_decref(fold->index);
	mark_odd_classes(folded);
	ranges_sort(folded, compare_classes, false);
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
