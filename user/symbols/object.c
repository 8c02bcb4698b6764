// SPDX-License-Identifier: GPL-2.0
#include "symbols/object.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/arena.h"
#include "symbols/client.h"
#include "symbols/names.h"

#define OPEN_SECONDS	2
#define READ_SECONDS	30
/* A long-running command tries an unresponsive file system again after this time. */
#define DEAD_SECONDS	60

#define DELETED_SUFFIX	" (deleted)"
#define NO_ANSWER	"file system does not answer"

struct reply {
	uint64_t type, first, second;
	struct cursor cursor;
};

/* Opening a deleted file takes its process's mmap lock, so that can hang on a healthy mount too. */
struct dead_mount {
	uint32_t device;
	bool for_deleted_only;
	uint64_t until;
};

static ARRAY(struct object *) objects;
static ARRAY(struct dead_mount) dead_mounts;

static bool is_deleted(const struct object *object)
{
	return strcmp(object->path, object->mapping->name);
}

static bool is_on_dead_mount(const struct object *object)
{
	array_for_each(mount, &dead_mounts)
		if (mount->device == object->mapping->device && monotonic_ns() < mount->until &&
		    (is_deleted(object) || !mount->for_deleted_only))
			return true;
	return false;
}

static void give_up(struct object *object, const char *problem)
{
	object->problem = arena_strdup(problem);
	object->given_up = true;
	object->client = NULL;
}

static struct message begin_request(const struct object *object, enum request type,
				    unsigned int seconds)
{
	struct message request = { 0 };

	wire_put_number(&request, type);
	wire_put_number(&request, seconds);
	wire_put_number(&request, object->number);
	return request;
}

static int call_open(const struct object *object, struct client *client, struct cursor *reply)
{
	struct message request = begin_request(object, REQUEST_OPEN, OPEN_SECONDS);
	const struct mapping *mapping = object->mapping;
	struct identity identity = {
		.start = mapping->start,
		.end = mapping->end,
		.inode = mapping->inode,
		.device = mapping->device,
		.size = mapping->file_size,
		.mtime = mapping->file_mtime,
		.build_id_size = min64(mapping->build_id.size, VMPIN_MAX_BUILD_ID),
		.deleted = is_deleted(object),
	};
	int error;

	if (identity.build_id_size)
		memcpy(identity.build_id, mapping->build_id.data, identity.build_id_size);
	wire_put_number(&request, object->image->pid);
	wire_put_number(&request, object->image->start_time);
	wire_put_text(&request, object->path);
	wire_put_blob(&request, &identity, sizeof(identity));
	error = client_call(client, &request, OPEN_SECONDS, reply);
	free(request.data);
	return error;
}

static void take_file(struct object *object, struct client *client, struct cursor *reply)
{
	struct blob build_id, segments;

	object->problem = wire_get_text(reply);
	object->client = reply->left ? client : NULL;
	build_id = wire_get_blob(reply);
	if (!object->build_id)
		object->build_id = arena_strdup(name_of_build_id(build_id.data, build_id.size));
	object->is_program = wire_get_number(reply);
	segments = wire_get_blob(reply);
	object->segments = segments.data;
	object->segment_count = segments.size / sizeof(*object->segments);
}

static void open_object(struct object *object)
{
	struct client *client;
	struct cursor reply;
	int error;

	if (is_on_dead_mount(object)) {
		give_up(object, NO_ANSWER);
		return;
	}
	client = client_for(object->image);
	if (!client) {
		give_up(object, "no process could be started to read it");
		return;
	}
	error = call_open(object, client, &reply);
	if (error == -ETIMEDOUT)
		*array_add(&dead_mounts) = (struct dead_mount){
			.device = object->mapping->device,
			.for_deleted_only = is_deleted(object),
			.until = monotonic_ns() + DEAD_SECONDS * NSEC_PER_SEC,
		};
	if (error)
		give_up(object, error == -ETIMEDOUT ? NO_ANSWER : "damaged");
	else
		take_file(object, client, &reply);
}

static bool is_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->inode == b->inode && a->device == b->device &&
	       a->file_size.value == b->file_size.value &&
	       a->file_mtime.value == b->file_mtime.value && !strcmp(a->name, b->name) &&
	       a->build_id.size == b->build_id.size &&
	       (!a->build_id.size || !memcmp(a->build_id.data, b->build_id.data, a->build_id.size));
}

/* The server reads its own vDSO in place of a process's, so a 32-bit vDSO is unavailable. */
static bool can_be_opened(const struct mapping *mapping)
{
	return mapping->name[0] == '/' ||
	       (!strcmp(mapping->name, "[vdso]") && mapping->start > UINT32_MAX);
}

static struct object *add_object(const struct image *image, const struct mapping *mapping)
{
	struct object *object = arena_alloc(sizeof(*object));
	size_t length = strlen(mapping->name), suffix = strlen(DELETED_SUFFIX);

	if (length > suffix && !strcmp(mapping->name + length - suffix, DELETED_SUFFIX))
		length -= suffix;
	object->path = arena_strndup(mapping->name, length);
	object->build_id = arena_strdup(name_of_build_id(mapping->build_id.data,
							 mapping->build_id.size));
	object->number = objects.count;
	object->image = image;
	object->mapping = mapping;
	*array_add(&objects) = object;
	if (can_be_opened(mapping))
		open_object(object);
	return object;
}

struct object *object_get(const struct image *image, const struct mapping *mapping)
{
	array_for_each(slot, &objects) {
		struct object *object = *slot;

		if (!is_same_file(object->mapping, mapping) || object->image->uid != image->uid ||
		    can_be_opened(object->mapping) != can_be_opened(mapping))
			continue;
		/* This process may be alive, and lead to a file that an earlier one did not. */
		if (object->problem && !object->client && !object->given_up &&
		    object->image->pid != image->pid) {
			object->image = image;
			object->mapping = mapping;
			open_object(object);
		}
		return object;
	}
	return add_object(image, mapping);
}

/* Reopens the object if its server has died while reading another file. */
static bool is_open(struct object *object)
{
	if (object->client && object->client != client_for(object->image))
		open_object(object);
	return object->client;
}

static int compare_replies(const void *left, const void *right)
{
	const struct reply *a = left, *b = right;

	return compare64(a->first, b->first) ?: compare64(a->second, b->second) ?:
	       compare64(a->type, b->type);
}

struct cursor object_ask(struct object *object, enum request type, uint64_t first, uint64_t second)
{
	struct reply reply = { .type = type, .first = first, .second = second };
	struct reply **old = tfind(&reply, &object->replies, compare_replies);
	struct message request;
	int error;

	if (old)
		return (*old)->cursor;
	if (!is_open(object))
		return reply.cursor;
	request = begin_request(object, type, READ_SECONDS);
	wire_put_number(&request, first);
	wire_put_number(&request, second);
	error = client_call(object->client, &request, READ_SECONDS, &reply.cursor);
	free(request.data);
	if (error)
		give_up(object, error == -ETIMEDOUT ? "takes too long to read" : "damaged");
	else
		tsearch(xcopy(&reply, sizeof(reply)), &object->replies, compare_replies);
	return reply.cursor;
}

struct cursor object_ask_common_exports(struct object *object, struct object *other)
{
	if (!is_open(object) || !is_open(other))
		return (struct cursor){ 0 };
	return object_ask(object, REQUEST_COMMON_EXPORTS, other->number, 0);
}

void objects_forget(void)
{
	array_for_each(object, &objects)
		tdestroy((*object)->replies, free);
	objects.count = 0;
	clients_stop();
}

bool object_is_c_library(const struct object *object)
{
	static const char *const names[] = {
		"libc.so*", "libc-2.*", "libdl.so*", "libdl-2.*", "libpthread.so*",
		"libpthread-2.*", NULL
	};

	return matches_any(base_name(object->path), names);
}

bool object_comes_with_c_library(const struct object *object)
{
	static const char *const names[] = {
		"libm.so*", "libm-2.*", "librt.so*", "librt-2.*", NULL
	};

	return matches_any(base_name(object->path), names) || is_dynamic_linker(object->path);
}
