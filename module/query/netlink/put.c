// SPDX-License-Identifier: GPL-2.0
/* Write the module's structures as attributes, with ids in the reader's namespaces. */
#include <linux/user_namespace.h>

#include "base/counted.h"
#include "query/netlink/put.h"

static u32 uid_for(const struct vmpin_out *out, kuid_t uid)
{
	return from_kuid_munged(out->reader->cred->user_ns, uid);
}

static u32 gid_for(const struct vmpin_out *out, kgid_t gid)
{
	return from_kgid_munged(out->reader->cred->user_ns, gid);
}

void vmpin_put_pid(struct vmpin_out *out, int type, const struct vmpin_pid *pid)
{
	vmpin_put_nonzero_u32(out, type, vmpin_reader_pid(out->reader, pid));
}

void vmpin_put_id(struct vmpin_out *out, int type, const void *site_or_image)
{
	void *id = site_or_image ? xa_load(out->ids, vmpin_put_id_key(site_or_image)) : NULL;

	if (id)
		vmpin_put_u32(out, type, xa_to_value(id));
}

void vmpin_put_actor(struct vmpin_out *out, int type, const struct vmpin_actor *actor,
		     bool with_env)
{
	const struct vmpin_lineage *lineage = &actor->lineage;
	struct nlattr *nest = vmpin_put_open(out, type);
	int i;

	vmpin_put_pid(out, VMPIN_ACTOR_PID, &actor->pid);
	vmpin_put_pid(out, VMPIN_ACTOR_TID, &actor->tid);
	vmpin_put_pid(out, VMPIN_ACTOR_PPID, &actor->parent);
	vmpin_put_u64(out, VMPIN_ACTOR_START_TIME, actor->start_time);
	vmpin_put_u32(out, VMPIN_ACTOR_UID, uid_for(out, actor->identity.uid));
	vmpin_put_string(out, VMPIN_ACTOR_COMM, actor->comm);
	if (with_env && lineage->env)
		vmpin_put_bytes(out, VMPIN_ACTOR_ENV, lineage->env, vmpin_counted_size(lineage->env));
	for (i = 0; i < VMPIN_MAX_TAGS && lineage->tags[i]; i++)
		vmpin_put_u64(out, VMPIN_ACTOR_TAG, lineage->tags[i]);
	vmpin_put_pid(out, VMPIN_ACTOR_LAUNCHER, &lineage->launcher);
	vmpin_put_nonzero_u64(out, VMPIN_ACTOR_LAUNCHER_START_TIME, lineage->launcher_start_time);
	vmpin_put_flag(out, VMPIN_ACTOR_FORKED, actor->forked);
	vmpin_put_close(out, nest);
}

static void put_file(struct vmpin_out *out, const struct vmpin_vma *vma)
{
	const struct vmpin_file *file = vma->file;

	vmpin_put_string(out, VMPIN_VMA_NAME, file->name);
	if (!file->device)
		return;
	vmpin_put_u64(out, VMPIN_VMA_OFFSET, vma->offset);
	vmpin_put_u64(out, VMPIN_VMA_INODE, file->inode);
	vmpin_put_u32(out, VMPIN_VMA_DEVICE, file->device);
	vmpin_put_u32(out, VMPIN_VMA_FS_MAGIC, file->fs_magic);
	vmpin_put_u32(out, VMPIN_VMA_FILE_MODE, file->mode);
	if (file->has_details) {
		vmpin_put_u64(out, VMPIN_VMA_FILE_SIZE, file->size);
		vmpin_put_u64(out, VMPIN_VMA_FILE_MTIME, file->mtime);
	}
	if (file->build_id_size)
		vmpin_put_bytes(out, VMPIN_VMA_BUILD_ID, file->build_id, file->build_id_size);
}

int vmpin_put_vma(struct vmpin_out *out, int type, const struct vmpin_vma *vma)
{
	struct nlattr *nest = vmpin_put_open(out, type);

	vmpin_put_u64(out, VMPIN_VMA_START, vma->start);
	vmpin_put_u64(out, VMPIN_VMA_END, vma->end);
	vmpin_put_u64(out, VMPIN_VMA_FLAGS, vma->flags);
	vmpin_put_nonzero_u64(out, VMPIN_VMA_HUGE_PAGE_SIZE, vma->huge_page_size);
	if (vma->file)
		put_file(out, vma);
	return vmpin_put_close(out, nest);
}

int vmpin_put_pin(struct vmpin_out *out, int type, const struct vmpin_pin_report *pin)
{
	const struct vmpin_pin_request *request = &pin->facts.request;
	const struct vmpin_staleness *staleness = &pin->staleness;
	struct nlattr *nest = vmpin_put_open(out, type);

	vmpin_put_u64(out, VMPIN_PIN_START, request->start);
	vmpin_put_u64(out, VMPIN_PIN_LENGTH, request->length);
	vmpin_put_string(out, VMPIN_PIN_OWNER, vmpin_pin_owner_name(request));
	vmpin_put_flag(out, VMPIN_PIN_WRITABLE, request->writable);
	vmpin_put_nonzero_u32(out, VMPIN_PIN_DEVICE, request->device);
	vmpin_put_u64(out, VMPIN_PIN_TIME, pin->facts.time);
	vmpin_put_id(out, VMPIN_PIN_SITE, pin->facts.site);
	vmpin_put_u32(out, VMPIN_PIN_STATE, pin->state);
	if (request->kind != VMPIN_KIND_PINNED)
		vmpin_put_u32(out, VMPIN_PIN_KIND, request->kind);
	vmpin_put_nonzero_u64(out, VMPIN_PIN_RELEASED_PAGES, pin->released_pages);
	vmpin_put_nonzero_u64(out, VMPIN_PIN_REPEATED_PAGES, pin->repeated_pages);
	if (staleness->replaced) {
		vmpin_put_u64(out, VMPIN_PIN_REPLACED_PAGES, staleness->replaced);
		vmpin_put_u64(out, VMPIN_PIN_FIRST_REPLACED, staleness->first_replaced);
	}
	if (staleness->unmapped) {
		vmpin_put_u64(out, VMPIN_PIN_UNMAPPED_PAGES, staleness->unmapped);
		vmpin_put_u64(out, VMPIN_PIN_FIRST_UNMAPPED, staleness->first_unmapped);
	}
	return vmpin_put_close(out, nest);
}

static void put_origin(struct vmpin_out *out, const struct vmpin_origin *origin)
{
	unsigned int i;

	vmpin_put_actor(out, VMPIN_HOLE_PARENT, origin->parent, true);
	if (origin->described)
		vmpin_put_vma(out, VMPIN_HOLE_VMA, &origin->vma);
	vmpin_put_id(out, VMPIN_HOLE_MARK_SITE, origin->mark_site);
	vmpin_put_flag(out, VMPIN_HOLE_MARKED, origin->marked);
	for (i = 0; i < origin->nr_pins && i < VMPIN_ORIGIN_PINS; i++)
		vmpin_put_pin(out, VMPIN_HOLE_PIN, &(struct vmpin_pin_report){ origin->pins[i] });
	if (origin->pins_complete) {
		vmpin_put_u64(out, VMPIN_HOLE_PINS, origin->nr_pins);
		vmpin_put_u64(out, VMPIN_HOLE_PINNED_BYTES, origin->pinned_bytes);
	}
}

int vmpin_put_hole(struct vmpin_out *out, int type, const struct vmpin_range *hole)
{
	const struct vmpin_origin *origin = hole->value;
	struct nlattr *nest = vmpin_put_open(out, type);

	vmpin_put_u64(out, VMPIN_HOLE_START, hole->start);
	vmpin_put_u64(out, VMPIN_HOLE_END, hole->end);
	if (vmpin_reader_sees(out->reader, origin->parent))
		put_origin(out, origin);
	return vmpin_put_close(out, nest);
}

void vmpin_put_usage(struct vmpin_out *out, int type, const struct vmpin_usage *usage)
{
	struct nlattr *nest = vmpin_put_open(out, type);

	vmpin_put_u64(out, VMPIN_USAGE_MAP_COUNT, usage->map_count);
	vmpin_put_u64(out, VMPIN_USAGE_VM_PIN, usage->vm_pin);
	vmpin_put_u64(out, VMPIN_USAGE_VM_LCK, usage->vm_lck);
	vmpin_put_u64(out, VMPIN_USAGE_RSS, usage->rss);
	vmpin_put_u64(out, VMPIN_USAGE_USER_LOCKED, usage->user_locked);
	vmpin_put_u64(out, VMPIN_USAGE_MEMLOCK, usage->memlock);
	vmpin_put_u64(out, VMPIN_USAGE_MEMLOCK_HARD, usage->memlock_hard);
	vmpin_put_pid(out, VMPIN_USAGE_MEMLOCK_FROM, &usage->memlock_from);
	vmpin_put_flag(out, VMPIN_USAGE_IPC_LOCK, usage->ipc_lock);
	vmpin_put_u64(out, VMPIN_USAGE_PINS, usage->pins);
	vmpin_put_u64(out, VMPIN_USAGE_PINS_MADE, usage->pins_made);
	vmpin_put_u64(out, VMPIN_USAGE_PIN_BYTES, usage->pin_bytes);
	vmpin_put_u64(out, VMPIN_USAGE_RDMA_PINS, usage->rdma_pins);
	vmpin_put_u64(out, VMPIN_USAGE_RDMA_BYTES, usage->rdma_bytes);
	vmpin_put_u64(out, VMPIN_USAGE_UNPINNED, usage->unpinned);
	vmpin_put_u64(out, VMPIN_USAGE_PEER_BYTES, usage->peer_bytes);
	vmpin_put_flag(out, VMPIN_USAGE_PINS_COMPLETE, usage->pins_complete);
	vmpin_put_flag(out, VMPIN_USAGE_PINS_MISSED, usage->pins_missed);
	vmpin_put_u64(out, VMPIN_USAGE_HOLES, usage->holes);
	vmpin_put_flag(out, VMPIN_USAGE_HOLES_COMPLETE, usage->holes_complete);
	vmpin_put_u64(out, VMPIN_USAGE_HEAP_START, usage->heap_start);
	vmpin_put_u64(out, VMPIN_USAGE_HEAP_END, usage->heap_end);
	vmpin_put_u64(out, VMPIN_USAGE_HEAP_PINS, usage->heap_pins);
	vmpin_put_u64(out, VMPIN_USAGE_HEAP_HOLES, usage->heap_holes);
	vmpin_put_u64(out, VMPIN_USAGE_STACK_START, usage->stack_start);
	vmpin_put_u64(out, VMPIN_USAGE_STACK_LIMIT, usage->stack_limit);
	vmpin_put_u64(out, VMPIN_USAGE_VM_SIZE, usage->vm_size);
	vmpin_put_u64(out, VMPIN_USAGE_VM_DATA, usage->vm_data);
	vmpin_put_u64(out, VMPIN_USAGE_SIZE_LIMIT, usage->size_limit);
	vmpin_put_u64(out, VMPIN_USAGE_DATA_LIMIT, usage->data_limit);
	if (usage->max_map_count != INT_MAX)
		vmpin_put_u64(out, VMPIN_USAGE_MAX_MAP_COUNT, usage->max_map_count);
	vmpin_put_close(out, nest);
}

void vmpin_put_totals(struct vmpin_out *out, int type, const struct vmpin_totals *totals)
{
	struct nlattr *nest;
	int i;

	if (!totals)
		return;
	nest = vmpin_put_open(out, type);
	vmpin_put_u64(out, VMPIN_CENSUS_ANONYMOUS, totals->anonymous);
	vmpin_put_u64(out, VMPIN_CENSUS_GUARDS, totals->guards);
	vmpin_put_u64(out, VMPIN_CENSUS_FILES, totals->files);
	if (totals->typical_file.file)
		vmpin_put_vma(out, VMPIN_CENSUS_TYPICAL_FILE, &totals->typical_file);
	if (!totals->complete) {
		vmpin_put_close(out, nest);
		return;
	}
	vmpin_put_u64(out, VMPIN_CENSUS_HIDDEN_BYTES, totals->hidden_bytes);
	vmpin_put_u64(out, VMPIN_CENSUS_HIDDEN_RANGES, totals->hidden_ranges);
	vmpin_put_u64(out, VMPIN_CENSUS_CHARGE, totals->charge);
	for (i = 0; i < ARRAY_SIZE(totals->largest) && totals->largest[i].end; i++)
		vmpin_put_vma(out, VMPIN_CENSUS_LARGEST, &totals->largest[i]);
	vmpin_put_u64(out, VMPIN_CENSUS_HUGE_PINNED, totals->huge_pinned);
	vmpin_put_nonzero_u64(out, VMPIN_CENSUS_HUGE_PAGE_SIZE, totals->huge_page_size);
	vmpin_put_close(out, nest);
}

void vmpin_put_fork_limits(struct vmpin_out *out, int type, const struct vmpin_fork_limits *limits)
{
	struct nlattr *nest;

	if (!limits)
		return;
	nest = vmpin_put_open(out, type);
	vmpin_put_u64(out, VMPIN_TASKS_USER, limits->user);
	vmpin_put_u64(out, VMPIN_TASKS_NPROC, limits->nproc);
	vmpin_put_flag(out, VMPIN_TASKS_NPROC_OUTER, limits->nproc_outer);
	vmpin_put_flag(out, VMPIN_TASKS_NPROC_EXEMPT, limits->nproc_exempt);
	vmpin_put_nonzero_u64(out, VMPIN_TASKS_NODE, limits->node);
	vmpin_put_string(out, VMPIN_TASKS_CGROUP, limits->cgroup);
	if (limits->nr_levels)
		vmpin_put_bytes(out, VMPIN_TASKS_CGROUP_COUNTS, limits->cgroup_counts,
				limits->nr_levels * sizeof(*limits->cgroup_counts));
	vmpin_put_u64(out, VMPIN_TASKS_COMMITTED, limits->committed);
	vmpin_put_flag(out, VMPIN_TASKS_DEADLINE, limits->deadline);
	vmpin_put_close(out, nest);
}

static void put_creds(struct vmpin_out *out, int type, const struct vmpin_creds *creds)
{
	struct nlattr *nest = vmpin_put_open(out, type);

	vmpin_put_u32(out, VMPIN_CREDS_UID, uid_for(out, creds->uid));
	vmpin_put_u32(out, VMPIN_CREDS_EUID, uid_for(out, creds->euid));
	vmpin_put_u32(out, VMPIN_CREDS_SUID, uid_for(out, creds->suid));
	vmpin_put_u32(out, VMPIN_CREDS_FSUID, uid_for(out, creds->fsuid));
	vmpin_put_u32(out, VMPIN_CREDS_GID, gid_for(out, creds->gid));
	vmpin_put_u32(out, VMPIN_CREDS_EGID, gid_for(out, creds->egid));
	vmpin_put_u32(out, VMPIN_CREDS_SGID, gid_for(out, creds->sgid));
	vmpin_put_u32(out, VMPIN_CREDS_FSGID, gid_for(out, creds->fsgid));
	vmpin_put_u64(out, VMPIN_CREDS_PERMITTED, creds->permitted);
	vmpin_put_u64(out, VMPIN_CREDS_EFFECTIVE, creds->effective);
	vmpin_put_u64(out, VMPIN_CREDS_USER_NS, creds->user_ns);
	vmpin_put_close(out, nest);
}

/* A caller learns of another user's process only that the process is another user's. */
static u32 visible_facts(u32 facts, enum vmpin_sides sides)
{
	if (sides != VMPIN_TRACER_SIDE || (facts & (VMPIN_FACT_SAME_IDS | VMPIN_FACT_CAPABLE)))
		return facts;
	return facts & (VMPIN_FACT_DESCENDANT | VMPIN_FACT_KERNEL_THREAD |
			VMPIN_FACT_TRACER_SECCOMP | VMPIN_FACT_SECCOMP_REFUSED |
			VMPIN_FACT_MODE_REFUSED);
}

void vmpin_put_relation(struct vmpin_out *out, int type, const struct vmpin_relation *relation,
			enum vmpin_sides sides)
{
	struct nlattr *nest = vmpin_put_open(out, type);

	vmpin_put_u32(out, VMPIN_ACCESS_FACTS, visible_facts(relation->facts, sides));
	if (sides != VMPIN_TARGET_SIDE)
		put_creds(out, VMPIN_ACCESS_TRACER, &relation->tracer);
	if (sides != VMPIN_TRACER_SIDE) {
		put_creds(out, VMPIN_ACCESS_TARGET, &relation->target);
		vmpin_put_pid(out, VMPIN_ACCESS_TRACED_BY, &relation->traced_by);
	}
	vmpin_put_close(out, nest);
}

void vmpin_put_holders(struct vmpin_out *out, int type, const struct vmpin_holders *holders)
{
	struct nlattr *nest;
	int i;

	for (i = 0; i < ARRAY_SIZE(holders->top) && holders->top[i].actor; i++) {
		if (!vmpin_reader_sees(out->reader, holders->top[i].actor))
			continue;
		nest = vmpin_put_open(out, type);
		vmpin_put_actor(out, VMPIN_HOLDER_ACTOR, holders->top[i].actor, false);
		vmpin_put_u64(out, VMPIN_HOLDER_BYTES, holders->top[i].bytes);
		vmpin_put_close(out, nest);
	}
}
