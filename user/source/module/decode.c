// SPDX-License-Identifier: GPL-2.0
#include "source/module/decode.h"

#include <errno.h>
#include <netlink/attr.h>
#include <string.h>

#include "lib/arena.h"

enum field_kind {
	FIELD_UNUSED,
	FIELD_NUMBER,			/* as wide as its member */
	FIELD_MAYBE,
	FIELD_FLAG,
	FIELD_TEXT,
	FIELD_TEXTS,			/* an array of char * */
	FIELD_BLOB,
	FIELD_NUMBERS,			/* an array of uint64_t */
	FIELD_SITE,
	FIELD_IMAGE,
	FIELD_LINKS,			/* an array of struct blob */
	FIELD_NEST,
	FIELD_NEST_POINTER,
	FIELD_NESTS,			/* an array */
};

/* A field says where an attribute is stored. A set's fields are indexed by attribute number. */
struct field {
	enum field_kind kind;
	size_t offset, size;
	const struct set *set;
};

struct set {
	const struct field *fields;
	size_t count, struct_size;
};

/* Every ARRAY() has this layout. */
struct any_array {
	void *items;
	size_t count, capacity;
};

#define FIELD(kind, type, member, set) \
	{ FIELD_##kind, offsetof(struct type, member), \
	  sizeof(typeof(((struct type *)0)->member)), set }
#define PLAIN(kind, type, member)	FIELD(kind, type, member, NULL)
#define SET(name, type) \
	static const struct set name##_set = { \
		name##_fields, ARRAY_SIZE(name##_fields), sizeof(struct type) }

static const struct field feature_fields[] = {
	[VMPIN_FEATURE_NAME] = PLAIN(TEXT, feature, name),
	[VMPIN_FEATURE_STATE] = PLAIN(NUMBER, feature, state),
	[VMPIN_FEATURE_PROVIDER] = PLAIN(TEXT, feature, provider),
	[VMPIN_FEATURE_SYMBOL] = PLAIN(TEXT, feature, symbol),
	[VMPIN_FEATURE_ERRNO] = PLAIN(NUMBER, feature, error),
	[VMPIN_FEATURE_MISSED] = PLAIN(NUMBER, feature, missed),
};

SET(feature, feature);

static const struct field unread_fields[] = {
	[VMPIN_UNREAD_PID] = PLAIN(NUMBER, unread_dump, pid),
	[VMPIN_UNREAD_UID] = PLAIN(NUMBER, unread_dump, uid),
	[VMPIN_UNREAD_COMM] = PLAIN(TEXT, unread_dump, comm),
	[VMPIN_UNREAD_SOCKET] = PLAIN(NUMBER, unread_dump, socket),
	[VMPIN_UNREAD_TIME] = PLAIN(NUMBER, unread_dump, time),
};

SET(unread, unread_dump);

static const struct field status_fields[] = {
	[VMPIN_STATUS_LOADED] = PLAIN(NUMBER, module_status, loaded),
	[VMPIN_STATUS_STAMP] = PLAIN(NUMBER, module_status, stamp),
	[VMPIN_STATUS_COPIES_PINS] = PLAIN(FLAG, module_status, copies_pins),
	[VMPIN_STATUS_SHARES_PINS] = PLAIN(FLAG, module_status, shares_pins),
	[VMPIN_STATUS_FEATURE] = FIELD(NESTS, module_status, features, &feature_set),
	[VMPIN_STATUS_STATE_BYTES] = PLAIN(NUMBER, module_status, state_bytes),
	[VMPIN_STATUS_STATE_LIMIT] = PLAIN(NUMBER, module_status, state_limit),
	[VMPIN_STATUS_EVIDENCE_BYTES] = PLAIN(NUMBER, module_status, evidence_bytes),
	[VMPIN_STATUS_EVIDENCE_LIMIT] = PLAIN(NUMBER, module_status, evidence_limit),
	[VMPIN_STATUS_EVENTS] = PLAIN(NUMBER, module_status, events),
	[VMPIN_STATUS_EVENTS_LOST] = PLAIN(NUMBER, module_status, events_lost),
	[VMPIN_STATUS_EVENTS_LOST_AT] = PLAIN(NUMBER, module_status, events_lost_at),
	[VMPIN_STATUS_DETAILS_LOST] = PLAIN(NUMBER, module_status, details_lost),
	[VMPIN_STATUS_DETAILS_LOST_AT] = PLAIN(NUMBER, module_status, details_lost_at),
	[VMPIN_STATUS_TASK_BYTES] = PLAIN(NUMBER, module_status, task_bytes),
	[VMPIN_STATUS_SEES_ALL] = PLAIN(FLAG, module_status, sees_all),
	[VMPIN_STATUS_MISSED_AT] = PLAIN(MAYBE, module_status, missed_at),
	[VMPIN_STATUS_NODE_PINNED] = PLAIN(NUMBER, module_status, node_pinned),
	[VMPIN_STATUS_NODE_RECORDED] = PLAIN(NUMBER, module_status, node_recorded),
	[VMPIN_STATUS_NODE_CHARGED] = PLAIN(NUMBER, module_status, node_charged),
	[VMPIN_STATUS_UNREAD] = FIELD(NESTS, module_status, unread, &unread_set),
	[VMPIN_STATUS_REVISION] = PLAIN(NUMBER, module_status, revision),
};

SET(status, module_status);

static const struct field vma_fields[] = {
	[VMPIN_VMA_START] = PLAIN(NUMBER, mapping, start),
	[VMPIN_VMA_END] = PLAIN(NUMBER, mapping, end),
	[VMPIN_VMA_FLAGS] = PLAIN(NUMBER, mapping, flags),
	[VMPIN_VMA_NAME] = PLAIN(TEXT, mapping, name),
	[VMPIN_VMA_OFFSET] = PLAIN(NUMBER, mapping, offset),
	[VMPIN_VMA_INODE] = PLAIN(NUMBER, mapping, inode),
	[VMPIN_VMA_DEVICE] = PLAIN(NUMBER, mapping, device),
	[VMPIN_VMA_FS_MAGIC] = PLAIN(NUMBER, mapping, fs_magic),
	[VMPIN_VMA_FILE_MODE] = PLAIN(NUMBER, mapping, file_mode),
	[VMPIN_VMA_HUGE_PAGE_SIZE] = PLAIN(NUMBER, mapping, huge_page_size),
	[VMPIN_VMA_FILE_SIZE] = PLAIN(MAYBE, mapping, file_size),
	[VMPIN_VMA_FILE_MTIME] = PLAIN(MAYBE, mapping, file_mtime),
	[VMPIN_VMA_BUILD_ID] = PLAIN(BLOB, mapping, build_id),
};

SET(vma, mapping);

static const struct field pinned_fields[] = {
	[VMPIN_PINNED_START] = PLAIN(NUMBER, pinned_range, start),
	[VMPIN_PINNED_END] = PLAIN(NUMBER, pinned_range, end),
	[VMPIN_PINNED_FLAGS] = PLAIN(NUMBER, pinned_range, flags),
};

SET(pinned, pinned_range);

static const struct field site_fields[] = {
	[VMPIN_SITE_IMAGE] = { FIELD_IMAGE, offsetof(struct site, image), 0, NULL },
	[VMPIN_SITE_MACHINE] = PLAIN(NUMBER, site, machine),
	[VMPIN_SITE_IP] = PLAIN(NUMBER, site, ip),
	[VMPIN_SITE_SP] = PLAIN(NUMBER, site, sp),
	[VMPIN_SITE_REGS] = PLAIN(BLOB, site, regs),
	[VMPIN_SITE_WORDS] = PLAIN(BLOB, site, words),
	[VMPIN_SITE_CHAIN_FLAGS] = PLAIN(MAYBE, site, interp.flags),
	[VMPIN_SITE_RECIPE] = PLAIN(NUMBER, site, interp.recipe),
	[VMPIN_SITE_LINK] = PLAIN(LINKS, site, interp.links),
};

SET(site, site);

static const struct field image_fields[] = {
	[VMPIN_IMAGE_COMMAND] = PLAIN(BLOB, image, command),
};

SET(image, image);

static const struct field link_fields[] = {
	[VMPIN_LINK_PIECES] = { FIELD_BLOB, 0, 0, NULL },
};

SET(link, blob);

static const struct field actor_fields[] = {
	[VMPIN_ACTOR_PID] = PLAIN(NUMBER, actor, pid),
	[VMPIN_ACTOR_TID] = PLAIN(NUMBER, actor, tid),
	[VMPIN_ACTOR_PPID] = PLAIN(NUMBER, actor, ppid),
	[VMPIN_ACTOR_START_TIME] = PLAIN(NUMBER, actor, start_time),
	[VMPIN_ACTOR_UID] = PLAIN(NUMBER, actor, uid),
	[VMPIN_ACTOR_COMM] = PLAIN(TEXT, actor, comm),
	[VMPIN_ACTOR_ENV] = PLAIN(BLOB, actor, env),
	[VMPIN_ACTOR_TAG] = PLAIN(NUMBERS, actor, tags),
	[VMPIN_ACTOR_LAUNCHER] = PLAIN(NUMBER, actor, launcher),
	[VMPIN_ACTOR_LAUNCHER_START_TIME] = PLAIN(NUMBER, actor, launcher_start_time),
	[VMPIN_ACTOR_FORKED] = PLAIN(FLAG, actor, forked),
};

SET(actor, actor);

static const struct field mark_fields[] = {
	[VMPIN_MARK_START] = PLAIN(NUMBER, mark, start),
	[VMPIN_MARK_END] = PLAIN(NUMBER, mark, end),
	[VMPIN_MARK_SITE] = PLAIN(SITE, mark, site),
};

SET(mark, mark);

static const struct field pin_fields[] = {
	[VMPIN_PIN_START] = PLAIN(NUMBER, pin, start),
	[VMPIN_PIN_LENGTH] = PLAIN(NUMBER, pin, length),
	[VMPIN_PIN_OWNER] = PLAIN(TEXT, pin, owner),
	[VMPIN_PIN_WRITABLE] = PLAIN(FLAG, pin, writable),
	[VMPIN_PIN_DEVICE] = PLAIN(NUMBER, pin, device),
	[VMPIN_PIN_TIME] = PLAIN(MAYBE, pin, time),
	[VMPIN_PIN_SITE] = PLAIN(SITE, pin, site),
	[VMPIN_PIN_STATE] = PLAIN(NUMBER, pin, state),
	[VMPIN_PIN_REPLACED_PAGES] = PLAIN(NUMBER, pin, replaced_pages),
	[VMPIN_PIN_FIRST_REPLACED] = PLAIN(NUMBER, pin, first_replaced),
	[VMPIN_PIN_UNMAPPED_PAGES] = PLAIN(NUMBER, pin, unmapped_pages),
	[VMPIN_PIN_FIRST_UNMAPPED] = PLAIN(NUMBER, pin, first_unmapped),
	[VMPIN_PIN_KIND] = PLAIN(NUMBER, pin, kind),
	[VMPIN_PIN_RELEASED_PAGES] = PLAIN(NUMBER, pin, released_pages),
	[VMPIN_PIN_REPEATED_PAGES] = PLAIN(NUMBER, pin, repeated_pages),
};

SET(pin, pin);

static const struct field hole_fields[] = {
	[VMPIN_HOLE_START] = PLAIN(NUMBER, hole, start),
	[VMPIN_HOLE_END] = PLAIN(NUMBER, hole, end),
	[VMPIN_HOLE_PARENT] = FIELD(NEST_POINTER, hole, parent, &actor_set),
	[VMPIN_HOLE_VMA] = FIELD(NEST_POINTER, hole, mapping, &vma_set),
	[VMPIN_HOLE_MARK_SITE] = PLAIN(SITE, hole, mark_site),
	[VMPIN_HOLE_MARKED] = PLAIN(FLAG, hole, marked),
	[VMPIN_HOLE_PIN] = FIELD(NESTS, hole, pins, &pin_set),
	[VMPIN_HOLE_PINS] = PLAIN(MAYBE, hole, pin_count),
	[VMPIN_HOLE_PINNED_BYTES] = PLAIN(MAYBE, hole, pinned_bytes),
};

SET(hole, hole);

static const struct field usage_fields[] = {
	[VMPIN_USAGE_MAP_COUNT] = PLAIN(MAYBE, usage, map_count),
	[VMPIN_USAGE_VM_PIN] = PLAIN(MAYBE, usage, vm_pin),
	[VMPIN_USAGE_VM_LCK] = PLAIN(MAYBE, usage, vm_lck),
	[VMPIN_USAGE_RSS] = PLAIN(MAYBE, usage, rss),
	[VMPIN_USAGE_USER_LOCKED] = PLAIN(MAYBE, usage, user_locked),
	[VMPIN_USAGE_MEMLOCK] = PLAIN(MAYBE, usage, memlock),
	[VMPIN_USAGE_MEMLOCK_HARD] = PLAIN(MAYBE, usage, memlock_hard),
	[VMPIN_USAGE_MEMLOCK_FROM] = PLAIN(NUMBER, usage, memlock_from),
	[VMPIN_USAGE_IPC_LOCK] = PLAIN(FLAG, usage, ipc_lock),
	[VMPIN_USAGE_PINS] = PLAIN(MAYBE, usage, pins),
	[VMPIN_USAGE_PIN_BYTES] = PLAIN(MAYBE, usage, pin_bytes),
	[VMPIN_USAGE_RDMA_PINS] = PLAIN(MAYBE, usage, rdma_pins),
	[VMPIN_USAGE_RDMA_BYTES] = PLAIN(MAYBE, usage, rdma_bytes),
	[VMPIN_USAGE_PINS_COMPLETE] = PLAIN(FLAG, usage, pins_complete),
	[VMPIN_USAGE_HOLES] = PLAIN(MAYBE, usage, holes),
	[VMPIN_USAGE_HOLES_COMPLETE] = PLAIN(FLAG, usage, holes_complete),
	[VMPIN_USAGE_HEAP_START] = PLAIN(MAYBE, usage, heap_start),
	[VMPIN_USAGE_HEAP_END] = PLAIN(MAYBE, usage, heap_end),
	[VMPIN_USAGE_HEAP_PINS] = PLAIN(MAYBE, usage, heap_pins),
	[VMPIN_USAGE_HEAP_HOLES] = PLAIN(MAYBE, usage, heap_holes),
	[VMPIN_USAGE_STACK_START] = PLAIN(MAYBE, usage, stack_start),
	[VMPIN_USAGE_STACK_LIMIT] = PLAIN(MAYBE, usage, stack_limit),
	[VMPIN_USAGE_PINS_MADE] = PLAIN(MAYBE, usage, pins_made),
	[VMPIN_USAGE_VM_SIZE] = PLAIN(MAYBE, usage, vm_size),
	[VMPIN_USAGE_VM_DATA] = PLAIN(MAYBE, usage, vm_data),
	[VMPIN_USAGE_SIZE_LIMIT] = PLAIN(MAYBE, usage, size_limit),
	[VMPIN_USAGE_DATA_LIMIT] = PLAIN(MAYBE, usage, data_limit),
	[VMPIN_USAGE_MAX_MAP_COUNT] = PLAIN(MAYBE, usage, max_map_count),
	[VMPIN_USAGE_UNPINNED] = PLAIN(MAYBE, usage, unpinned),
	[VMPIN_USAGE_PEER_BYTES] = PLAIN(MAYBE, usage, peer_bytes),
	[VMPIN_USAGE_PINS_MISSED] = PLAIN(FLAG, usage, pins_missed),
};

SET(usage, usage);

static const struct field totals_fields[] = {
	[VMPIN_CENSUS_HIDDEN_BYTES] = PLAIN(MAYBE, totals, hidden_bytes),
	[VMPIN_CENSUS_HIDDEN_RANGES] = PLAIN(MAYBE, totals, hidden_ranges),
	[VMPIN_CENSUS_CHARGE] = PLAIN(MAYBE, totals, charge),
	[VMPIN_CENSUS_LARGEST] = FIELD(NESTS, totals, largest, &vma_set),
	[VMPIN_CENSUS_HUGE_PINNED] = PLAIN(MAYBE, totals, huge_pinned),
	[VMPIN_CENSUS_HUGE_PAGE_SIZE] = PLAIN(MAYBE, totals, huge_page_size),
	[VMPIN_CENSUS_ANONYMOUS] = PLAIN(MAYBE, totals, anonymous),
	[VMPIN_CENSUS_GUARDS] = PLAIN(MAYBE, totals, guards),
	[VMPIN_CENSUS_FILES] = PLAIN(MAYBE, totals, files),
	[VMPIN_CENSUS_TYPICAL_FILE] = FIELD(NEST_POINTER, totals, typical_file, &vma_set),
};

SET(totals, totals);

static const struct field limits_fields[] = {
	[VMPIN_TASKS_USER] = PLAIN(MAYBE, fork_limits, user),
	[VMPIN_TASKS_NPROC] = PLAIN(MAYBE, fork_limits, nproc),
	[VMPIN_TASKS_NPROC_OUTER] = PLAIN(FLAG, fork_limits, nproc_outer),
	[VMPIN_TASKS_NPROC_EXEMPT] = PLAIN(FLAG, fork_limits, nproc_exempt),
	[VMPIN_TASKS_NODE] = PLAIN(MAYBE, fork_limits, node),
	[VMPIN_TASKS_CGROUP] = PLAIN(TEXT, fork_limits, cgroup),
	[VMPIN_TASKS_CGROUP_COUNTS] = PLAIN(BLOB, fork_limits, cgroup_counts),
	[VMPIN_TASKS_COMMITTED] = PLAIN(MAYBE, fork_limits, committed),
	[VMPIN_TASKS_DEADLINE] = PLAIN(FLAG, fork_limits, deadline),
};

SET(limits, fork_limits);

static const struct field lock_fields[] = {
	[VMPIN_LOCK_PROGRESS] = PLAIN(NUMBER, lock, progress),
	[VMPIN_LOCK_HOLDER] = PLAIN(NUMBER, lock, holder),
	[VMPIN_LOCK_WRITER] = PLAIN(FLAG, lock, writer),
};

SET(lock, lock);

static const struct field process_fields[] = {
	[VMPIN_PROCESS_ACTOR] = FIELD(NEST, process, actor, &actor_set),
	[VMPIN_PROCESS_USAGE] = FIELD(NEST, process, usage, &usage_set),
	[VMPIN_PROCESS_CENSUS] = FIELD(NEST, process, totals, &totals_set),
	[VMPIN_PROCESS_TASKS] = FIELD(NEST, process, limits, &limits_set),
	[VMPIN_PROCESS_LOCK] = FIELD(NEST_POINTER, process, lock, &lock_set),
	[VMPIN_PROCESS_SIGNALS_SENT] = PLAIN(BLOB, process, signals_sent),
};

SET(process, process);

static const struct field creds_fields[] = {
	[VMPIN_CREDS_UID] = PLAIN(NUMBER, creds, uid),
	[VMPIN_CREDS_EUID] = PLAIN(NUMBER, creds, euid),
	[VMPIN_CREDS_SUID] = PLAIN(NUMBER, creds, suid),
	[VMPIN_CREDS_FSUID] = PLAIN(NUMBER, creds, fsuid),
	[VMPIN_CREDS_GID] = PLAIN(NUMBER, creds, gid),
	[VMPIN_CREDS_EGID] = PLAIN(NUMBER, creds, egid),
	[VMPIN_CREDS_SGID] = PLAIN(NUMBER, creds, sgid),
	[VMPIN_CREDS_FSGID] = PLAIN(NUMBER, creds, fsgid),
	[VMPIN_CREDS_PERMITTED] = PLAIN(NUMBER, creds, permitted),
	[VMPIN_CREDS_EFFECTIVE] = PLAIN(NUMBER, creds, effective),
	[VMPIN_CREDS_USER_NS] = PLAIN(NUMBER, creds, user_ns),
};

SET(creds, creds);

static const struct field access_fields[] = {
	[VMPIN_ACCESS_FACTS] = PLAIN(NUMBER, access, facts),
	[VMPIN_ACCESS_TRACER] = FIELD(NEST_POINTER, access, tracer, &creds_set),
	[VMPIN_ACCESS_TARGET] = FIELD(NEST_POINTER, access, target, &creds_set),
	[VMPIN_ACCESS_TRACED_BY] = PLAIN(NUMBER, access, traced_by),
};

SET(access, access);

static const struct field holder_fields[] = {
	[VMPIN_HOLDER_ACTOR] = FIELD(NEST, holder, actor, &actor_set),
	[VMPIN_HOLDER_BYTES] = PLAIN(NUMBER, holder, bytes),
};

SET(holder, holder);

static const struct field orphan_fields[] = {
	[VMPIN_ORPHAN_ACTOR] = FIELD(NEST, orphan, actor, &actor_set),
	[VMPIN_ORPHAN_TIME] = PLAIN(NUMBER, orphan, time),
	[VMPIN_ORPHAN_HOLDER] = FIELD(NESTS, orphan, holders, &holder_set),
	[VMPIN_ORPHAN_HOLDERS] = PLAIN(NUMBER, orphan, holder_count),
};

SET(orphan, orphan);

static const struct field history_fields[] = {
	[VMPIN_HISTORY_SITE] = PLAIN(SITE, history, site),
	[VMPIN_HISTORY_MIXED] = PLAIN(FLAG, history, mixed),
	[VMPIN_HISTORY_PINS] = PLAIN(NUMBER, history, pins),
	[VMPIN_HISTORY_BYTES] = PLAIN(NUMBER, history, bytes),
	[VMPIN_HISTORY_PEAK] = PLAIN(NUMBER, history, peak),
	[VMPIN_HISTORY_AT_PEAK] = PLAIN(NUMBER, history, at_peak),
	[VMPIN_HISTORY_MADE] = PLAIN(NUMBER, history, made),
	[VMPIN_HISTORY_PINNED] = PLAIN(NUMBER, history, pinned),
	[VMPIN_HISTORY_TIME] = PLAIN(NUMBER, history, time),
	[VMPIN_HISTORY_SECOND] = PLAIN(NUMBER, history, second),
	[VMPIN_HISTORY_LINE] = PLAIN(NUMBER, history, line),
};

SET(history, history);

static const struct field shortage_fields[] = {
	[VMPIN_SHORTAGE_CHARGED] = PLAIN(MAYBE, shortage, charged),
	[VMPIN_SHORTAGE_KERNEL] = PLAIN(MAYBE, shortage, kernel),
	[VMPIN_SHORTAGE_PROCESSES] = PLAIN(NUMBER, shortage, processes),
	[VMPIN_SHORTAGE_ANONYMOUS] = PLAIN(NUMBER, shortage, anonymous),
	[VMPIN_SHORTAGE_SHMEM] = PLAIN(NUMBER, shortage, shmem),
	[VMPIN_SHORTAGE_FILES] = PLAIN(NUMBER, shortage, files),
	[VMPIN_SHORTAGE_WORKERS] = PLAIN(NUMBER, shortage, workers),
	[VMPIN_SHORTAGE_INHERITED] = PLAIN(NUMBER, shortage, inherited),
	[VMPIN_SHORTAGE_COPIED] = PLAIN(NUMBER, shortage, copied),
	[VMPIN_SHORTAGE_LARGEST] = FIELD(NESTS, shortage, largest, &holder_set),
	[VMPIN_SHORTAGE_COMPLETE] = PLAIN(FLAG, shortage, complete),
};

SET(shortage, shortage);

static const struct field withheld_fields[] = {
	[VMPIN_WITHHELD_PID] = PLAIN(NUMBER, withheld, pid),
	[VMPIN_WITHHELD_COMM] = PLAIN(TEXT, withheld, comm),
	[VMPIN_WITHHELD_EXECUTE_ONLY] = PLAIN(FLAG, withheld, execute_only),
	[VMPIN_WITHHELD_GID] = PLAIN(MAYBE, withheld, gid),
};

SET(withheld, withheld);

static const struct field threads_fields[] = {
	[VMPIN_THREADS_COUNT] = PLAIN(NUMBER, threads, total),
	[VMPIN_THREADS_SOME_EXITED] = PLAIN(FLAG, threads, some_exited),
	[VMPIN_THREADS_HANDLERS] = PLAIN(FLAG, threads, handlers),
	[VMPIN_THREADS_CAUGHT] = PLAIN(NUMBER, threads, caught),
	[VMPIN_THREADS_AT_FORK] = PLAIN(NUMBER, threads, at_fork),
	[VMPIN_THREADS_FORK_SITE] = PLAIN(SITE, threads, fork_site),
	[VMPIN_THREADS_FORKER] = PLAIN(NUMBER, threads, forker),
};

SET(threads, threads);

static const struct field sample_fields[] = {
	[VMPIN_THREAD_TID] = PLAIN(NUMBER, sample, tid),
	[VMPIN_THREAD_OWN_TID] = PLAIN(NUMBER, sample, own_tid),
	[VMPIN_THREAD_COMM] = PLAIN(TEXT, sample, comm),
	[VMPIN_THREAD_STATE] = PLAIN(NUMBER, sample, state),
	[VMPIN_THREAD_FLAGS] = PLAIN(NUMBER, sample, flags),
	[VMPIN_THREAD_SITE] = PLAIN(SITE, sample, site),
	[VMPIN_THREAD_ASLEEP] = PLAIN(MAYBE, sample, asleep),
	[VMPIN_THREAD_SYSCALL] = PLAIN(MAYBE, sample, syscall),
	[VMPIN_THREAD_FD] = PLAIN(MAYBE, sample, fd),
	[VMPIN_THREAD_CHILD] = PLAIN(NUMBER, sample, child),
	[VMPIN_THREAD_FUTEX] = PLAIN(MAYBE, sample, futex),
	[VMPIN_THREAD_FUTEX_BYTES] = PLAIN(BLOB, sample, futex_bytes),
	[VMPIN_THREAD_EXIT_FUTEX] = PLAIN(NUMBER, sample, exit_futex),
	[VMPIN_THREAD_FAULT_SIGNAL] = PLAIN(NUMBER, sample, fault_signal),
	[VMPIN_THREAD_FAULT_ADDRESS] = PLAIN(MAYBE, sample, fault_address),
	[VMPIN_THREAD_FAULT_SITE] = PLAIN(SITE, sample, fault_site),
	[VMPIN_THREAD_FAULT_AGE] = PLAIN(NUMBER, sample, fault_age),
	[VMPIN_THREAD_STOP_SIGNAL] = PLAIN(NUMBER, sample, stop_signal),
	[VMPIN_THREAD_ARGUMENTS] = PLAIN(BLOB, sample, arguments),
};

SET(sample, sample);

static const struct field notice_fields[] = {
	[VMPIN_NOTICE_SIGNAL] = PLAIN(NUMBER, signal_note, signal),
	[VMPIN_NOTICE_TIME] = PLAIN(NUMBER, signal_note, time),
	[VMPIN_NOTICE_PID] = PLAIN(NUMBER, signal_note, pid),
	[VMPIN_NOTICE_UID] = PLAIN(MAYBE, signal_note, uid),
	[VMPIN_NOTICE_COMM] = PLAIN(TEXT, signal_note, comm),
	[VMPIN_NOTICE_PARENT_DEATH] = PLAIN(NUMBER, signal_note, parent_death),
};

SET(notice, signal_note);

static const struct field event_fields[] = {
	[VMPIN_EVENT_ID] = PLAIN(NUMBER, event, id),
	[VMPIN_EVENT_KIND] = PLAIN(NUMBER, event, kind),
	[VMPIN_EVENT_FLAGS] = PLAIN(NUMBER, event, flags),
	[VMPIN_EVENT_FIRST_TIME] = PLAIN(NUMBER, event, first_time),
	[VMPIN_EVENT_LAST_TIME] = PLAIN(NUMBER, event, last_time),
	[VMPIN_EVENT_COUNT] = PLAIN(NUMBER, event, count),
	[VMPIN_EVENT_ACTOR] = FIELD(NEST, event, actor, &actor_set),
	[VMPIN_EVENT_SITE] = PLAIN(SITE, event, site),
	[VMPIN_EVENT_USAGE] = FIELD(NEST, event, usage, &usage_set),
	[VMPIN_EVENT_CALL] = PLAIN(NUMBER, event, call),
	[VMPIN_EVENT_REQUEST] = PLAIN(NUMBER, event, request),
	[VMPIN_EVENT_ERRNO] = PLAIN(NUMBER, event, error),
	[VMPIN_EVENT_ADDRESS] = PLAIN(MAYBE, event, address),
	[VMPIN_EVENT_LENGTH] = PLAIN(NUMBER, event, length),
	[VMPIN_EVENT_SIGNAL] = PLAIN(NUMBER, event, signal),
	[VMPIN_EVENT_SIGNAL_CODE] = PLAIN(NUMBER, event, signal_code),
	[VMPIN_EVENT_FAULT_SIGNAL] = PLAIN(NUMBER, event, fault_signal),
	[VMPIN_EVENT_FAULT_CODE] = PLAIN(NUMBER, event, fault_code),
	[VMPIN_EVENT_FAULT_SITE] = PLAIN(SITE, event, fault_site),
	[VMPIN_EVENT_TARGET_PID] = PLAIN(NUMBER, event, target_pid),
	[VMPIN_EVENT_TARGET] = FIELD(NEST_POINTER, event, target, &actor_set),
	[VMPIN_EVENT_ACCESS] = FIELD(NEST, event, access, &access_set),
	[VMPIN_EVENT_HOLE] = FIELD(NEST_POINTER, event, hole, &hole_set),
	[VMPIN_EVENT_VMA] = FIELD(NESTS, event, maps, &vma_set),
	[VMPIN_EVENT_GAP] = PLAIN(MAYBE, event, gap),
	[VMPIN_EVENT_FS_SIZE] = PLAIN(MAYBE, event, fs_size),
	[VMPIN_EVENT_FS_FREE] = PLAIN(MAYBE, event, fs_free),
	[VMPIN_EVENT_FORK_STAGE] = PLAIN(NUMBER, event, fork_stage),
	[VMPIN_EVENT_TASKS] = FIELD(NEST, event, limits, &limits_set),
	[VMPIN_EVENT_CENSUS] = FIELD(NEST, event, totals, &totals_set),
	[VMPIN_EVENT_OWNER] = PLAIN(TEXT, event, owner),
	[VMPIN_EVENT_DEVICE] = PLAIN(NUMBER, event, device),
	[VMPIN_EVENT_CGROUP] = PLAIN(TEXT, event, cgroup),
	[VMPIN_EVENT_MEMORY_LIMIT] = PLAIN(MAYBE, event, memory_limit),
	[VMPIN_EVENT_HOLDER] = FIELD(NESTS, event, holders, &holder_set),
	[VMPIN_EVENT_EXIT_STATUS] = PLAIN(NUMBER, event, exit_status),
	[VMPIN_EVENT_ENDING] = PLAIN(NUMBER, event, ending),
	[VMPIN_EVENT_ENDING_TIME] = PLAIN(NUMBER, event, ending_time),
	[VMPIN_EVENT_LIMIT] = PLAIN(NUMBER, event, limit),
	[VMPIN_EVENT_ASKED] = PLAIN(NUMBER, event, asked),
	[VMPIN_EVENT_SYSCALL] = PLAIN(NUMBER, event, syscall),
	[VMPIN_EVENT_SHORTAGE] = FIELD(NEST_POINTER, event, shortage, &shortage_set),
	[VMPIN_EVENT_PIN_KIND] = PLAIN(NUMBER, event, pin_kind),
	[VMPIN_EVENT_MAPPED_DEVICE] = PLAIN(TEXTS, event, mapped_devices),
	[VMPIN_EVENT_DESCRIPTORS] = PLAIN(BLOB, event, descriptors),
	[VMPIN_EVENT_VERB] = PLAIN(BLOB, event, verb),
	[VMPIN_EVENT_PIPE_ENDS] = PLAIN(BLOB, event, pipe_ends),
	[VMPIN_EVENT_NOTICE] = FIELD(NESTS, event, signals, &notice_set),
	[VMPIN_EVENT_THREADS] = FIELD(NEST, event, threads, &threads_set),
};

SET(event, event);

/* The items of the dumps about one process. */
static const struct field parts_fields[] = {
	[VMPIN_A_VMA] = FIELD(NESTS, process, maps, &vma_set),
	[VMPIN_A_PINNED] = FIELD(NESTS, process, pinned, &pinned_set),
	[VMPIN_A_MARK] = FIELD(NESTS, process, marks, &mark_set),
	[VMPIN_A_HOLE] = FIELD(NESTS, process, holes, &hole_set),
	[VMPIN_A_UNPINNED] = FIELD(NESTS, process, unpinned, &pin_set),
	[VMPIN_A_THREADS] = FIELD(NEST, process, threads, &threads_set),
};

SET(parts, process);

static int decode_nest(struct decoder *decoder, const struct set *set, const struct nlattr *nest,
		       void *object);

static int copy_number(const struct nlattr *attr, void *to, size_t size)
{
	if ((size_t)nla_len(attr) != size)
		return -EBADMSG;
	memcpy(to, nla_data(attr), size);
	return 0;
}

static const struct definition *find_definition(const struct decoder *decoder,
						const struct nlattr *attr)
{
	uint32_t id;

	if (copy_number(attr, &id, sizeof(id)) || !id || id > decoder->definitions.count)
		return NULL;
	return &decoder->definitions.items[id - 1];
}

static void *append(void *member, size_t item_size)
{
	struct any_array array;
	void *item;

	memcpy(&array, member, sizeof(array));
	item = arena_grow(&array.items, &array.count, &array.capacity, item_size);
	memcpy(member, &array, sizeof(array));
	return item;
}

static int store_pointer(void *member, const void *pointer)
{
	memcpy(member, &pointer, sizeof(pointer));
	return pointer ? 0 : -EBADMSG;
}

static int decode_field(struct decoder *decoder, const struct set *set, const struct nlattr *attr,
			void *object)
{
	size_t type = nla_type(attr), length = nla_len(attr);
	const struct definition *definition;
	const struct field *field;
	void *member, *nested;
	uint32_t id;

	if (type >= set->count)
		return 0;
	field = &set->fields[type];
	member = (char *)object + field->offset;

	switch (field->kind) {
	case FIELD_UNUSED:
		return 0;
	case FIELD_NUMBER:
		return copy_number(attr, member, field->size);
	case FIELD_MAYBE:
		((struct maybe *)member)->known = true;
		return copy_number(attr, &((struct maybe *)member)->value, sizeof(uint64_t));
	case FIELD_FLAG:
		*(bool *)member = true;
		return 0;
	case FIELD_TEXT:
		return store_pointer(member, arena_strndup(nla_data(attr), length));
	case FIELD_TEXTS:
		return store_pointer(append(member, sizeof(char *)),
				     arena_strndup(nla_data(attr), length));
	case FIELD_BLOB:
		*(struct blob *)member = (struct blob){ arena_memdup(nla_data(attr), length),
							length };
		return 0;
	case FIELD_NUMBERS:
		return copy_number(attr, append(member, sizeof(uint64_t)), sizeof(uint64_t));
	case FIELD_SITE:
		definition = find_definition(decoder, attr);
		return store_pointer(member, definition ? definition->site : NULL);
	case FIELD_IMAGE:
		definition = find_definition(decoder, attr);
		return store_pointer(member, definition ? definition->image : NULL);
	case FIELD_LINKS:
		if (copy_number(attr, &id, sizeof(id)) || !id || id > decoder->links.count)
			return -EBADMSG;
		*(struct blob *)append(member, sizeof(struct blob)) = decoder->links.items[id - 1];
		return 0;
	case FIELD_NEST:
		return decode_nest(decoder, field->set, attr, member);
	case FIELD_NEST_POINTER:
		nested = arena_alloc(field->set->struct_size);
		store_pointer(member, nested);
		return decode_nest(decoder, field->set, attr, nested);
	case FIELD_NESTS:
		return decode_nest(decoder, field->set, attr,
				   append(member, field->set->struct_size));
	}
	return 0;
}

static int decode_nest(struct decoder *decoder, const struct set *set, const struct nlattr *nest,
		       void *object)
{
	struct nlattr *attr;
	int left;

	nla_for_each_nested(attr, nest, left)
		if (decode_field(decoder, set, attr, object))
			return -EBADMSG;
	if (set == &pin_set && !((struct pin *)object)->owner)
		return -EBADMSG;
	return left > 0 ? -EBADMSG : 0;
}

static int decode_into(struct decoder *decoder, const struct set *set, const struct nlattr *attr,
		       void *object)
{
	return object ? decode_nest(decoder, set, attr, object) : 0;
}

static struct sample *add_sample(const struct decoder *decoder)
{
	struct events *events = decoder->events;

	if (events && events->count)
		return arena_add(&events->items[events->count - 1].threads);
	return decoder->process ? arena_add(&decoder->process->threads) : NULL;
}

static struct history *add_history(const struct decoder *decoder)
{
	struct events *events = decoder->events;

	if (events && events->count)
		return arena_add(&events->items[events->count - 1].histories);
	return decoder->process ? arena_add(&decoder->process->histories) : NULL;
}

static struct pin *add_pin(const struct decoder *decoder)
{
	struct orphans *orphans = decoder->orphans;

	if (orphans && orphans->count)
		return arena_add(&orphans->items[orphans->count - 1].pins);
	return decoder->process ? arena_add(&decoder->process->pins) : NULL;
}

static int decode_item(struct decoder *decoder, const struct nlattr *attr)
{
	struct site *site;
	int err;

	switch (nla_type(attr)) {
	case VMPIN_A_STATUS:
		return decode_into(decoder, &status_set, attr, decoder->status);
	case VMPIN_A_PROCESS:
		return decode_into(decoder, &process_set, attr, decoder->process);
	case VMPIN_A_ACCESS:
		return decode_into(decoder, &access_set, attr, decoder->access);
	case VMPIN_A_EVENT:
		return decode_into(decoder, &event_set, attr,
				   decoder->events ? arena_add(decoder->events) : NULL);
	case VMPIN_A_WITHHELD:
		return decode_into(decoder, &withheld_set, attr,
				   decoder->events ? arena_add(&decoder->events->withheld) : NULL);
	case VMPIN_A_THREAD:
		return decode_into(decoder, &sample_set, attr, add_sample(decoder));
	case VMPIN_A_HISTORY:
		return decode_into(decoder, &history_set, attr, add_history(decoder));
	case VMPIN_A_PIN:
		return decode_into(decoder, &pin_set, attr, add_pin(decoder));
	case VMPIN_A_ORPHAN:
		return decode_into(decoder, &orphan_set, attr,
				   decoder->orphans ? arena_add(decoder->orphans) : NULL);
	case VMPIN_A_TAG:
		return copy_number(attr, &decoder->tag, sizeof(decoder->tag));
	case VMPIN_A_UNREACHED:
		decoder->unreached.known = true;
		return copy_number(attr, &decoder->unreached.value, sizeof(uint64_t));
	case VMPIN_A_UNLOADING:
		decoder->unloading = true;
		return 0;
	case VMPIN_A_IMAGE:
		decoder->open_image = arena_alloc(sizeof(struct image));
		arena_add(&decoder->definitions)->image = decoder->open_image;
		return decode_nest(decoder, &image_set, attr, decoder->open_image);
	case VMPIN_A_LINK:
		return decode_nest(decoder, &link_set, attr, arena_add(&decoder->links));
	case VMPIN_A_IMAGE_VMA:
		if (!decoder->open_image)
			return -EBADMSG;
		return decode_nest(decoder, &vma_set, attr, arena_add(&decoder->open_image->code));
	case VMPIN_A_SITE:
		site = arena_alloc(sizeof(*site));
		err = decode_nest(decoder, &site_set, attr, site);
		arena_add(&decoder->definitions)->site = site;
		return err;
	default:
		if (!decoder->process)
			return 0;
		return decode_field(decoder, &parts_set, attr, decoder->process);
	}
}

int decode_message(struct decoder *decoder, const void *attributes, size_t length)
{
	const struct nlattr *attr;
	int left;

	nla_for_each_attr(attr, attributes, (int)length, left)
		if (decode_item(decoder, attr))
			return -EBADMSG;
	return left > 0 ? -EBADMSG : 0;
}
