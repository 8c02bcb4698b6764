// SPDX-License-Identifier: GPL-2.0
/* Why a registration failed, and the limits that a process is nearing. */
#include <errno.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>

#include "diagnose/rules.h"

/* "Near" a limit is within a tenth of it. */
#define NEAR(limit) ((limit) - (limit) / 10)

/* What RLIMIT_MEMLOCK is held against, which differs between owners. */
struct budget {
	const char *counter, *scope;
	struct maybe charged;
};

static bool owned_by(const struct event *event, const char *owner)
{
	return event->owner && !strcmp(event->owner, owner);
}

static struct budget budget_of(const char *owner, const struct usage *usage)
{
	if (!strcmp(owner, "io_uring") || !strcmp(owner, "xdp"))
		return (struct budget){ "user_locked_vm", "user", usage->user_locked };
	if (!strcmp(owner, "vfio"))
		return (struct budget){ "VmLck", "process", usage->vm_lck };
	return (struct budget){ "VmPin", "process", usage->vm_pin };
}

static uint64_t rounded(const struct event *event, uint64_t unit)
{
	uint64_t start = event->address.value;

	return ((start + event->length + unit - 1) & ~(unit - 1)) - (start & ~(unit - 1));
}

static const char *service_of(const char *cgroup)
{
	const char *end = cgroup ? strstr(cgroup, ".service") : NULL, *start = end;

	if (!end)
		return NULL;
	while (start > cgroup && start[-1] != '/')
		start--;
	/* The user's own manager did go through PAM. */
	if (!strncmp(start, "user@", strlen("user@")))
		return NULL;
	return scratch("%.*s.service", (int)(end - start), start);
}

static void say_memlock_source(json_t *finding, const struct actor *actor,
			       const struct usage *usage, const char *cgroup, uint64_t needed)
{
	const char *service = service_of(cgroup);
	bool own = usage->memlock_from == actor->pid;
	const char *from = scratch("pid %d%s", usage->memlock_from, usage->memlock_from_comm ?
				   scratch(" (%s)", usage->memlock_from_comm) : "");

	finding_note(finding, "RLIMIT_MEMLOCK", json_limit(usage->memlock));
	finding_note(finding, "RLIMIT_MEMLOCK_hard", json_limit(usage->memlock_hard));
	finding_note(finding, "limit_from",
		     json_pack("{so,so,so}",
			       "pid",
			       usage->memlock_from ? json_count(usage->memlock_from) : json_null(),
			       "comm_now", json_text(usage->memlock_from_comm),
			       "service", json_text(service)));
	if (own)
		finding_say(finding, "Its parent has another limit, so the process set this one "
				     "itself, or was given it as it started.");
	else if (usage->memlock_from)
		finding_say(finding, "It inherited the limit from %s.%s", from,
			    !service ? "" :
				       scratch(" It runs under %s, and what systemd starts ignores "
					       "limits.conf.",
					       service));

	if (usage->memlock_hard.value > usage->memlock.value && usage->memlock_hard.value >= needed)
		finding_fix(finding, NEEDS_NOBODY,
			    "Run 'ulimit -l hard' just before the program starts: the hard limit "
			    "is %s.",
			    words_size_limit(usage->memlock_hard));
	else if (own)
		finding_fix(finding, NEEDS_NOBODY,
			    "Drop the setrlimit or 'ulimit -l' that lowers it, if that is yours.");
	if (usage->memlock_hard.value == UNLIMITED)
		return;
	if (service)
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "An administrator can set LimitMEMLOCK=infinity for %s ('systemctl "
			    "edit') and restart it.",
			    service);
	else
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "An administrator can set 'memlock unlimited' in "
			    "/etc/security/limits.conf for logins, and LimitMEMLOCK=infinity for a "
			    "daemon that systemd starts, such as slurmd.");
	if (actor_getenv(actor, "SLURM_JOB_ID"))
		finding_fix(finding, NEEDS_ADMINISTRATOR,
			    "Slurm also copies the limit of the submitting shell, unless "
			    "slurm.conf has PropagateResourceLimitsExcept=MEMLOCK.");
}

struct obstacle {
	const char *property, *reason, *fix;
	const struct mapping *mapping;
};

static bool is_gpu(const struct mapping *mapping)
{
	static const char *const devices[] = { "/dev/nvidia", "/dev/kfd", "/dev/dri/" };

	for (size_t i = 0; mapping->name && i < ARRAY_SIZE(devices); i++)
		if (!strncmp(mapping->name, devices[i], strlen(devices[i])))
			return true;
	return false;
}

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

/* What every kernel refuses. */
static struct obstacle obstacle_in(const struct event *event, const struct mapping *mapping,
				   uint64_t page_size)
{
	bool write = event->flags & VMPIN_EVENT_WRITE, shared = mapping->flags & VMPIN_VM(MAYSHARE);
	uint64_t end = min64(event->address.value + event->length, mapping->end);
	bool optional = owned_by(event, "vfio") || (owned_by(event, "rdma") && !shared);

	/* VFIO can map raw frames without pinning them. */
	if (owned_by(event, "vfio") && (mapping->flags & VMPIN_VM(PFNMAP)))
		return (struct obstacle){};
	if (is_gpu(mapping))
		return obstacle_of(mapping, "GPU", "belongs to a GPU's driver",
				   "Register it as a dma-buf (ibv_reg_dmabuf_mr), or stage the "
				   "data in host memory. Peer memory needs an administrator to "
				   "load the GPU's module for it.");
	if (mapping_is_device(mapping))
		return obstacle_of(mapping, "I/O",
				   scratch("is %s, and has no pages that can be pinned",
					   mapping_forbids(mapping, READER_PTRACE, false)),
				   "Copy the data into ordinary memory, and register that.");
	if (!(mapping->flags & (VMPIN_VM(READ) | VMPIN_VM(WRITE))))
		return obstacle_of(
			mapping, "inaccessible",
			"is PROT_NONE, as guard pages, reserved space and a GPU's addresses are",
			"Check the length, or mprotect the range before registering it.");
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

/* What only some kernels refuse, and so is blamed only when nothing else is in the way. */
static struct obstacle likely_obstacle_in(const struct event *event, const struct mapping *mapping)
{
	bool in_memory = mapping->fs_magic == TMPFS_MAGIC || mapping->fs_magic == HUGETLBFS_MAGIC;
	bool write = event->flags & VMPIN_EVENT_WRITE, shared = mapping->flags & VMPIN_VM(MAYSHARE);

	if (owned_by(event, "rdma") && shared && !(mapping->flags & VMPIN_VM(WRITE)))
		return obstacle_of(mapping, "read-only",
				   "is shared and read-only, and before Linux 6.2 RDMA asks for "
				   "write access even to read",
				   "Map it MAP_PRIVATE, or make it writable first.");
	if (S_ISREG(mapping->file_mode) && !in_memory &&
	    ((shared && write) || event->error == EOPNOTSUPP))
		return obstacle_of(
			mapping, "file-backed",
			"is a file's, which this kernel does not let a device hold for long",
			"Use anonymous memory, or a file on tmpfs or hugetlbfs, and copy to and "
			"from the file.");
	return (struct obstacle){};
}

static struct obstacle first_obstacle(const struct event *event, uint64_t page_size)
{
	array_for_each(mapping, &event->maps) {
		struct obstacle obstacle = obstacle_in(event, mapping, page_size);

		/* madvise minds nothing but a gap. */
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

static json_t *memlock(const struct inquiry *inquiry, enum severity severity)
{
	const struct event *event = inquiry->event;
	const struct usage *usage = &event->usage;
	uint64_t page = inquiry->node->page_size, asked = rounded(event, page), most = asked;
	struct budget budget = budget_of(event->owner ?: "", usage);
	uint32_t refusal = owned_by(event, "xdp") ? ENOBUFS : ENOMEM;
	struct obstacle next = first_obstacle(event, page);
	const char *holders;
	json_t *finding;

	/* io_uring charges each huge page whole. */
	if (owned_by(event, "io_uring"))
		most = rounded(event, event->maps.count && event->maps.items->huge_page_size ?
					      event->maps.items->huge_page_size :
					      page / sizeof(uint64_t) * page);
	if (event->call != VMPIN_CALL_PIN || usage->ipc_lock || !is_finite(usage->memlock) ||
	    !(event->error == refusal || (event->error == EPERM && !usage->memlock.value)) ||
	    budget.charged.value + most <= usage->memlock.value)
		return NULL;

	finding = finding_add(inquiry, CAUSE_PIN_MEMLOCK, severity);
	finding_note(finding, "asked", json_count(asked));
	finding_note(finding, "charged", json_maybe(budget.charged));
	finding_note(finding, "counter", json_text(budget.counter));
	finding_note(finding, "budget_of", json_text(budget.scope));
	finding_note(finding, "pins", json_maybe(usage->pins));
	holders = name_holders(finding, event);
	finding_say(
		finding,
		"It asked for %s, the %s had %s charged already (%s), and RLIMIT_MEMLOCK is "
		"%s.%s%s%s",
		words_size(asked), budget.scope, words_size_limit(budget.charged), budget.counter,
		words_size(usage->memlock.value),
		budget.charged.value + asked <= usage->memlock.value ?
			" io_uring charges a huge page whole, however little of it is registered." :
			"",
		usage->pins.value ?
			scratch(" This process held %s of %s in all, and overlaps count twice.",
				words_count(usage->pins.value, "pin"),
				words_size(usage->pin_bytes.value)) :
			"",
		holders ? scratch(" The budget is shared with %s.", holders) : "");
	if (next.property) {
		finding_say(finding, "A higher limit alone would not do. %s", next.reason);
		finding_fix(finding, NEEDS_NOBODY, "%s", next.fix);
	}
	say_memlock_source(finding, inquiry->actor, usage, event->cgroup,
			   budget.charged.value + asked);
	if (usage->pins.value && asked <= usage->memlock.value)
		finding_fix(finding, NEEDS_NOBODY,
			    "Or deregister what is no longer used: 'vmpin pins --by site' shows "
			    "leaks.");
	return finding;
}

static void say_map_count(const struct inquiry *inquiry, json_t *finding, const struct usage *usage,
			  bool fork_safe)
{
	struct maybe limit = inquiry->node->max_map_count;

	finding_note(finding, "map_count", json_maybe(usage->map_count));
	finding_note_now(finding, "vm.max_map_count", json_maybe(limit));
	finding_say(finding, "The process %s %s, and vm.max_map_count is%s %s. %s",
		    inquiry->event ? "had" : "has", words_count(usage->map_count.value, "mapping"),
		    if_later(inquiry), limit.known ? words_number(limit.value) : "unknown",
		    fork_safe ?
			    "In fork-safe mode each registration can split a mapping in three." :
			    "At the limit mmap, mprotect and madvise fail.");
	finding_fix(finding, NEEDS_NOBODY, "%s fewer, larger buffers%s.",
		    fork_safe ? "Register" : "Map",
		    fork_safe && inquiry->node->copies_pins.value ?
			    ", or turn fork-safe mode off, which this kernel does not need "
			    "(UCX_IB_FORK_INIT=n under UCX; else no RDMAV_FORK_SAFE and no "
			    "ibv_fork_init())" :
			    "");
	finding_fix(finding, NEEDS_ADMINISTRATOR,
		    "Or an administrator can raise the limit with 'sysctl vm.max_map_count=%" PRIu64
		    "'.",
		    min64(4 * max64(limit.value, usage->map_count.value), INT32_MAX));
}

static json_t *map_count(const struct inquiry *inquiry, enum severity severity)
{
	const struct event *event = inquiry->event;
	json_t *finding;

	/* madvise reports a split that the limit refuses as EAGAIN. */
	if (event->call != VMPIN_CALL_MADVISE || event->error != EAGAIN)
		return NULL;
	finding = finding_add(inquiry, CAUSE_PIN_MAP_COUNT, severity);
	say_map_count(inquiry, finding, &event->usage, true);
	return finding;
}

static json_t *hugetlb_alignment(const struct inquiry *inquiry, enum severity severity)
{
	const struct event *event = inquiry->event;

	if (event->call != VMPIN_CALL_MADVISE || event->error != EINVAL)
		return NULL;
	array_for_each(mapping, &event->maps) {
		json_t *finding;

		if (!mapping->huge_page_size ||
		    rounded(event, mapping->huge_page_size) == event->length)
			continue;
		finding = finding_add(inquiry, CAUSE_PIN_HUGETLB_ALIGNMENT, severity);
		finding_note(finding, "mapping", evidence_mapping(mapping));
		finding_note(finding, "huge_page_size", json_count(mapping->huge_page_size));
		finding_say(finding,
			    "The buffer lies in huge pages of %s. libibverbs rounded it to small "
			    "pages for MADV_DONTFORK, and the kernel cannot split a huge page. No "
			    "driver saw the request.",
			    words_size(mapping->huge_page_size));
		finding_fix(finding, NEEDS_NOBODY,
			    "Set RDMAV_HUGEPAGES_SAFE=1, or register whole huge pages%s.",
			    inquiry->node->copies_pins.value ?
			    ", or turn fork-safe mode off, which this kernel does not need" : "");
		return finding;
	}
	return NULL;
}

static struct obstacle blamed_obstacle(const struct event *event, uint64_t page_size)
{
	struct obstacle obstacle = {};

	if (event->error != EOPNOTSUPP)
		obstacle = first_obstacle(event, page_size);
	/* Only XDP says ENOMEM for a page that it could not pin. */
	if (event->error == ENOMEM && !owned_by(event, "xdp"))
		return obstacle.mapping ? (struct obstacle){} : obstacle;
	array_for_each(mapping, &event->maps)
		if (!obstacle.property)
			obstacle = likely_obstacle_in(event, mapping);
	return obstacle;
}

static json_t *unpinnable(const struct inquiry *inquiry, enum severity severity)
{
	const struct event *event = inquiry->event;
	struct obstacle obstacle = blamed_obstacle(event, inquiry->node->page_size);
	json_t *finding;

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

static const char *driver_fix(const struct event *event)
{
	static const struct {
		const char *owner;
		uint32_t error;
		const char *fix;
	} fixes[] = {
		{ "rdma", EINVAL,
		  "Check the access flags (remote write and atomics need IBV_ACCESS_LOCAL_WRITE), "
		  "and the length against max_mr_size in 'ibv_devinfo -v'. Some drivers also say "
		  "EINVAL when they are out of regions." },
		{ "rdma", EOPNOTSUPP,
		  "Drop the access flags that this device lacks, such as IBV_ACCESS_ON_DEMAND." },
		{ "rdma", EAGAIN,
		  "This is how a cgroup's hca_object limit refuses. Deregister what is no longer "
		  "used, or have an administrator raise it in rdma.max." },
		{ "vfio", EEXIST,
		  "Choose an IOVA range that overlaps no other, or unmap the old one first." },
		{ "vfio", EINVAL,
		  "Align the address, the IOVA and the size to the IOMMU's page size, and keep the "
		  "IOVA inside the ranges that VFIO_IOMMU_GET_INFO gives." },
		{ "vfio", ENOSPC,
		  "Unmap what is no longer used, or map fewer, larger buffers. An administrator "
		  "can raise dma_entry_limit of vfio_iommu_type1." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fixes); i++)
		if (owned_by(event, fixes[i].owner) && event->error == fixes[i].error)
			return fixes[i].fix;
	return scratch("Deregister what is no longer used ('vmpin pins --by site' shows leaks), or "
		       "register fewer, larger buffers.%s",
		       owned_by(event, "rdma") ? " 'ibv_devinfo -v' gives max_mr and max_mr_size." :
						 "");
}

static json_t *driver_refusal(const struct inquiry *inquiry, enum severity severity)
{
	const struct event *event = inquiry->event;
	const struct usage *usage = &event->usage;
	bool rdma = owned_by(event, "rdma"), pinned = event->flags & VMPIN_EVENT_PINNED;
	struct maybe regions = rdma ? usage->rdma_pins : usage->pins;
	struct maybe bytes = rdma ? usage->rdma_bytes : usage->pin_bytes;
	json_t *finding;

	if (event->call != VMPIN_CALL_DRIVER && !(rdma && event->error == EOPNOTSUPP))
		return NULL;
	finding = finding_add(inquiry, CAUSE_PIN_DEVICE, severity);
	finding_note(finding, "after_pinning", json_boolean(pinned));
	finding_note(finding, "regions_held", json_maybe(regions));
	finding_note(finding, "bytes_held", json_maybe(bytes));
	finding_say(finding,
		    "The driver%s refused %s, so neither RLIMIT_MEMLOCK nor the mapping is to "
		    "blame. This process held %s.%s",
		    event->device_name ? scratch(" of %s", event->device_name) : "",
		    pinned ? "after the pages had been pinned" : "before any page was pinned",
		    !regions.value ? "no other region" :
				     scratch("%s, %s in all", words_count(regions.value, "region"),
					     words_size(bytes.value)),
		    rdma ? " Other processes share the device's tables." : "");
	finding_fix(finding, NEEDS_NOBODY, "%s", driver_fix(event));
	return finding;
}

static json_t *unknown(const struct inquiry *inquiry, enum severity severity)
{
	json_t *finding = finding_add(inquiry, CAUSE_PIN_UNKNOWN, severity);
	bool examined = inquiry->event->flags & VMPIN_EVENT_EXAMINED;

	finding_note(finding, "ruled_out",
		     examined ? json_pack("[ssss]", "RLIMIT_MEMLOCK", "vm.max_map_count",
					  "an unmapped part", "the kind of mapping") :
				json_pack("[ss]", "RLIMIT_MEMLOCK", "vm.max_map_count"));
	finding_say(finding, "Ruled out: RLIMIT_MEMLOCK, vm.max_map_count%s.",
		    examined ? ", an unmapped part, and the kind of mapping" : "");
	finding_fix(finding, NEEDS_NOBODY,
		    "Check the length and alignment, and that the memory can be had (free pages, "
		    "huge pages, room in /dev/shm). dmesg may have the driver's reason.");
	return finding;
}

static const char *why_harmless(const struct event *event)
{
	const struct stack *stack = site_stack(event->site);

	if (event->flags & VMPIN_EVENT_RECOVERED)
		return "A later registration succeeded, so this was a retry or a probe.";
	if (event->call == VMPIN_CALL_MADVISE && stack->count > 1 &&
	    !stack_find_object(stack, "libibverbs") &&
	    !stack_find_function(stack, "ibv_dontfork_range"))
		return "The call did not come from libibverbs, so no registration is known to have "
		       "failed.";
	if (event->error == EOPNOTSUPP && !event->address.value)
		return "Libraries try this to learn what the device supports.";
	return NULL;
}

void explain_registration(const struct inquiry *inquiry)
{
	static json_t *(*const rules[])(const struct inquiry *, enum severity) = {
		memlock, map_count, hugetlb_alignment, unpinnable, driver_refusal, unknown,
	};
	const struct event *event = inquiry->event;
	const char *harmless = why_harmless(event);
	json_t *finding = NULL;

	for (size_t i = 0; !finding; i++)
		finding = rules[i](inquiry, harmless ? SEVERITY_INFO : SEVERITY_ERROR);
	if (harmless)
		finding_say(finding, "%s", harmless);
	finding_note(finding, "owner", json_text(event->owner));
	finding_note(finding, "device", json_text(event->device_name));
	finding_note(finding, "length",
		     event->address.known ? json_count(event->length) : json_null());
	finding_what(finding, "%s%s failed with %s%s", words_call(event),
		     !event->address.known ? "" :
					     scratch(" of %s at %s", words_size(event->length),
						     words_address(event->address.value)),
		     words_errno(event->error), words_in(event->site));
}

static void predict_memlock(const struct inquiry *inquiry, const struct process *process)
{
	const struct usage *usage = &process->usage;
	struct budget budget = budget_of("rdma", usage);
	json_t *finding;

	array_for_each(pin, &process->pins) {
		struct budget other = budget_of(pin->owner, usage);

		if (other.charged.value > budget.charged.value)
			budget = other;
	}
	if (usage->ipc_lock || !is_finite(usage->memlock) || !budget.charged.value ||
	    budget.charged.value < NEAR(usage->memlock.value))
		return;
	finding = finding_add(inquiry, CAUSE_PIN_MEMLOCK, SEVERITY_WARNING);
	finding_what(finding, "%s of %s is charged to the %s (%s)",
		     words_size(budget.charged.value), words_size(usage->memlock.value),
		     budget.scope, budget.counter);
	finding_note(finding, "charged", json_maybe(budget.charged));
	finding_note(finding, "counter", json_text(budget.counter));
	finding_say(finding, "A registration that goes over RLIMIT_MEMLOCK will fail. Overlapping "
			     "ones count twice.");
	say_memlock_source(finding, inquiry->actor, usage, process->tasks.cgroup,
			   usage->memlock.value);
}

void predict_pin_limits(const struct inquiry *inquiry, const struct process *process)
{
	struct maybe limit = inquiry->node->max_map_count;
	json_t *finding;

	predict_memlock(inquiry, process);
	if (!limit.known || process->usage.map_count.value < NEAR(limit.value))
		return;
	finding = finding_add(inquiry, CAUSE_PIN_MAP_COUNT, SEVERITY_WARNING);
	finding_what(finding, "%s of %s mappings are in use",
		     words_number(process->usage.map_count.value), words_number(limit.value));
	say_map_count(inquiry, finding, &process->usage, process->hidden.count);
}
