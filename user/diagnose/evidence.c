// SPDX-License-Identifier: GPL-2.0
#include "diagnose/evidence.h"

#include "model/rank.h"

static void put_text(json_t *object, const char *key, const char *text)
{
	if (text)
		json_put(object, key, json_text(text));
}

static json_t *evidence_frame(const struct frame *frame)
{
	json_t *object = json_object();

	json_put(object, "address", json_address(frame->address));
	put_text(object, "function", frame->function);
	put_text(object, "file", frame->file);
	if (frame->line)
		json_put(object, "line", json_count(frame->line));
	put_text(object, "object", frame->object);
	if (frame->offset.known)
		json_put(object, "offset", json_address(frame->offset.value));
	put_text(object, "build_id", frame->build_id);
	put_text(object, "no_symbols", frame->problem);
	if (frame->python)
		json_put(object, "language", json_text("python"));
	if (frame->inlined)
		json_put(object, "inlined", json_true());
	if (frame->interrupted)
		json_put(object, "interrupted", json_true());
	return object;
}

json_t *evidence_frames(const struct frame *frames, size_t count)
{
	const struct stack stack = { (struct frame *)frames, .count = count };
	bool folds = stack_has_own_code(&stack);
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++) {
		json_array_append_new(array, evidence_frame(&frames[i]));
		if (folds && frame_is_folded(&stack, &frames[i]))
			json_put(json_array_get(array, i), "folded", json_true());
	}
	return array;
}

json_t *evidence_stack(const struct site *site)
{
	return site ? evidence_frames(site->stack.items, site->stack.count) : json_null();
}

json_t *evidence_flags(uint64_t flags)
{
	json_t *array = json_array();

	for (unsigned int bit = 0; flag_name(bit); bit++)
		if (flags >> bit & 1)
			json_array_append_new(array, json_string_nocheck(flag_name(bit)));
	return array;
}

json_t *evidence_mapping(const struct mapping *mapping)
{
	if (!mapping)
		return json_null();
	return json_pack("{so,so,so,so,so}",
			 "start", json_address(mapping->start), "end", json_address(mapping->end),
			 "size", json_count(mapping->end - mapping->start),
			 "path", json_text(mapping->name), "flags", evidence_flags(mapping->flags));
}

json_t *evidence_pin(const struct pin *pin)
{
	json_t *object = json_object();

	json_put(object, "start", json_address(pin->start));
	json_put(object, "length", json_count(pin->length));
	json_put(object, "owner", json_text(pin->owner));
	json_put(object, "device", json_text(pin->device_name));
	json_put(object, "writable", pin->time.known ? json_boolean(pin->writable) : json_null());
	json_put(object, "time", pin->time.known ? json_time(pin->time.value) : json_null());
	return object;
}

json_t *evidence_process(pid_t pid, const struct actor *actor)
{
	if (!actor)
		return json_pack("{si}", "pid", pid);
	return json_pack("{si,so,so,so}",
			 "pid", pid, "comm", json_text(actor->comm), "uid", json_count(actor->uid),
			 "rank", json_maybe(rank_of(actor).number));
}

json_t *evidence_creds(const struct creds *creds)
{
	if (!creds)
		return json_null();
	return json_pack("{so,so,so,so,so,so,so,so,so,so,so,so}",
			 "uid", json_count(creds->uid),
			 "euid", json_count(creds->euid),
			 "suid", json_count(creds->suid),
			 "fsuid", json_count(creds->fsuid),
			 "gid", json_count(creds->gid),
			 "egid", json_count(creds->egid),
			 "sgid", json_count(creds->sgid),
			 "fsgid", json_count(creds->fsgid),
			 "CapPrm", json_address(creds->permitted),
			 "CapEff", json_address(creds->effective),
			 "user_namespace", json_count(creds->user_ns),
			 "label_now", json_text(creds->label));
}

json_t *evidence_override(const struct override *override)
{
	json_t *objects = json_array();

	array_for_each(object, &override->objects)
		json_array_append_new(objects, json_text(*object));
	return json_pack("{so,so}", "symbol", json_text(override->symbol), "objects", objects);
}

/* Clashes between hooks on these functions make registration caches miss an unmap. */
static bool concerns_memory(const struct override *override)
{
	static const char *const symbols[] = {
		"malloc", "calloc", "realloc", "free", "posix_memalign", "mmap", "mmap64", "munmap",
		"mremap", "madvise", "brk", "sbrk", "shmat", "shmdt", NULL
	};

	return matches_any(override->symbol, symbols);
}

json_t *evidence_interposers(const struct process *process)
{
	json_t *interposers = json_array(), *by_object = json_object();

	array_for_each(override, &process->overrides) {
		/* The last object is the C library. */
		for (size_t i = 0; concerns_memory(override) && i + 1 < override->objects.count;
		     i++) {
			const char *object = override->objects.items[i];
			json_t *symbols = json_object_get(by_object, object);

			if (!symbols) {
				symbols = json_array();
				json_put(by_object, object, symbols);
				json_array_append_new(interposers,
						      json_pack("{si,so,sO}",
								"pid", process->actor.pid,
								"object", json_text(object),
								"symbols", symbols));
			}
			json_array_append_new(symbols, json_text(override->symbol));
		}
	}
	json_decref(by_object);
	return interposers;
}
