// SPDX-License-Identifier: GPL-2.0
/* Explains pin.unpinnable: the range has an unmapped part, or memory that cannot be pinned. */
#include <errno.h>
#include <linux/magic.h>
#include <sys/stat.h>

#include "diagnose/pin/registration.h"
#include "model/device.h"

static struct obstacle obstacle_of(const struct mapping *mapping, const char *property,
				   const char *reason, const char *fix)
{
	return (struct obstacle){
		property,
		scratch("The mapping at %s (%s) %s.", words_address(mapping->start),
			mapping_label(mapping), reason),
		fix, mapping
	};
}

/* Checks the mapping for the properties that every kernel refuses to pin. */
static struct obstacle obstacle_in(const struct event *event, const struct mapping *mapping,
				   uint64_t page_size)
{
	bool write = event->flags & VMPIN_EVENT_WRITE, shared = mapping->flags & VMPIN_VM(MAYSHARE);
	uint64_t end = min64(event->address.value + event->length, mapping->end);
	const struct owner *owner = owner_of(event);
	bool optional = owner->may_only_read || (owner->is_verbs && !shared);

	if (owner->maps_frames && (mapping->flags & VMPIN_VM(PFNMAP)))
		return (struct obstacle){};
	if (device_is_gpu(device_at(mapping->name)))
		return obstacle_of(mapping, "GPU", "belongs to a GPU's driver",
				   "Register it as a dma-buf, or stage the data in host memory.");
	if (mapping_is_device(mapping))
		return obstacle_of(mapping, "I/O",
				   scratch("is %s, and has no pages that can be pinned",
					   mapping_forbids(mapping, ROUTE_PTRACE, false)),
				   "Copy the data into ordinary memory, and register that.");
	if (!(mapping->flags & (VMPIN_VM(READ) | VMPIN_VM(WRITE))))
		return obstacle_of(mapping, "inaccessible",
				   "is PROT_NONE, as guard pages, reserved space and a GPU's "
				   "addresses are",
				   "Check the length, or mprotect the range before registering "
				   "it.");
	if (write && !(mapping->flags & VMPIN_VM(WRITE)))
		return obstacle_of(mapping, "read-only",
				   "is read-only, and the registration lets the device write",
				   optional ?
				   "Register it without write access, or make it writable first." :
				   "Make it writable first, or register a writable copy.");
	if (mapping->file_size.known && S_ISREG(mapping->file_mode) &&
	    ((mapping->offset + (end - 1 - mapping->start)) & ~(page_size - 1)) >=
	    mapping->file_size.value)
		return obstacle_of(mapping, "past the end of the file",
				   "reaches past the end of its file",
				   "Extend the file with ftruncate before registering it.");
	return (struct obstacle){};
}

/* Checks for properties that only some kernels refuse. They are blamed only as a last resort. */
static struct obstacle likely_obstacle_in(const struct event *event, const struct mapping *mapping)
{
	bool in_memory = mapping->fs_magic == TMPFS_MAGIC || mapping->fs_magic == HUGETLBFS_MAGIC;
	bool write = event->flags & VMPIN_EVENT_WRITE, shared = mapping->flags & VMPIN_VM(MAYSHARE);

	if (owner_of(event)->is_verbs && shared && !(mapping->flags & VMPIN_VM(WRITE)))
		return obstacle_of(mapping, "read-only",
				   "is shared and read-only, and before Linux 6.2 RDMA asks for "
				   "write access even to read",
				   "Map it MAP_PRIVATE, or make it writable first.");
	if (S_ISREG(mapping->file_mode) && !in_memory &&
	    ((shared && write) || event->error == EOPNOTSUPP))
		return obstacle_of(mapping, "file-backed",
				   "is a file's, which this kernel does not let a device hold for "
				   "long",
				   "Use anonymous memory, or a file on tmpfs or hugetlbfs, and "
				   "copy to and from the file.");
	return (struct obstacle){};
}

struct obstacle first_obstacle(const struct event *event, uint64_t page_size)
{
	array_for_each(mapping, &event->maps) {
		struct obstacle obstacle = obstacle_in(event, mapping, page_size);

		/* madvise fails only on an unmapped gap, whatever the mappings are. */
		if (obstacle.property && event->call == VMPIN_CALL_PIN &&
		    (!event->gap.known || mapping->start < event->gap.value))
			return obstacle;
	}
	if (!event->gap.known)
		return (struct obstacle){};
	return (struct obstacle){
		.property = "absent",
		.reason = scratch("Nothing is mapped at %s, %s.", words_address(event->gap.value),
				  event->gap.value == event->address.value ?
					  "where the range starts" :
					  scratch("%s into the range",
						  words_size(event->gap.value -
							     event->address.value))),
		.fix = "Check the address and the length: all of the range must be mapped while it "
		       "is registered.",
	};
}

static struct obstacle blamed_obstacle(const struct event *event, uint64_t page_size)
{
	struct obstacle obstacle = {};

	if (event->error != EOPNOTSUPP)
		obstacle = first_obstacle(event, page_size);
	if (event->error == ENOMEM && !owner_of(event)->says_enobufs)
		return obstacle.mapping ? (struct obstacle){} : obstacle;
	array_for_each(mapping, &event->maps)
		if (!obstacle.property)
			obstacle = likely_obstacle_in(event, mapping);
	return obstacle;
}

static json_t *explain_empty(const struct inquiry *inquiry, enum severity severity)
{
	json_t *finding = finding_add(inquiry, CAUSE_PIN_UNPINNABLE, severity);

	finding_sign_text(finding, "empty");
	finding_note(finding, "property", json_text("empty"));
	finding_say(finding, "The length is 0 bytes, and the kernel registers no empty range.");
	finding_fix(finding, NEEDS_NOBODY, "Skip the registration of an empty buffer, or give it at least one byte.");
	return finding;
}

static json_t *explain_unpinnable(const struct inquiry *inquiry, enum severity severity)
{
	const struct event *event = inquiry->event;
	struct obstacle obstacle = blamed_obstacle(event, inquiry->node->page_size);
	json_t *finding;

	if (event->address.known && !event->length && event->error == EINVAL)
		return explain_empty(inquiry, severity);
	if (!obstacle.property || event->call == VMPIN_CALL_DRIVER ||
	    (event->error != EFAULT && event->error != EOPNOTSUPP && event->error != ENOMEM))
		return NULL;
	finding = finding_add(inquiry, CAUSE_PIN_UNPINNABLE, severity);
	finding_sign_text(finding, obstacle.property);
	finding_note(finding, "property", json_text(obstacle.property));
	if (obstacle.mapping)
		finding_note(finding, "mapping", evidence_mapping(obstacle.mapping));
	else
		finding_note(finding, "first_unmapped", json_address(event->gap.value));
	finding_say(finding, "%s", obstacle.reason);
	finding_fix(finding, NEEDS_NOBODY, "%s", obstacle.fix);
	return finding;
}

const struct rule rule_unpinnable = { .registration = explain_unpinnable };
