// SPDX-License-Identifier: GPL-2.0
/* Code for all owners of pins: a success goes into the ledger, and a failure becomes an event. */
#include <linux/file.h>
#include <linux/fs.h>

#include "base/counted.h"
#include "event/event.h"
#include "event/recorder.h"
#include "probe/owner/registration.h"
#include "task/cgroup.h"

#define REMEMBERED_FAILURES 8

/* These bits make up vmpin_failure.detail. */
#define FOR_WRITING	BIT(0)
#define ANY_RETRY	BIT(1)
#define OWNER_SHIFT	2

/* A space's latest refusals. Only the keys are kept, so that the events can be evicted. */
struct vmpin_failed_pins {
	unsigned int count;		/* all refusals so far; the array is a ring */
	struct vmpin_failure failures[REMEMBERED_FAILURES];
};

u32 vmpin_registration_device(void)
{
	int nr = vmpin_arch_syscall_nr();
	struct vmpin_syscall call;
	struct file *file;
	u32 device = 0;

	/* A vhost worker has no files, and the registers of the call that made it. */
	if (!current->files || in_compat_syscall() || (nr != __NR_ioctl && nr != __NR_write))
		return 0;
	vmpin_arch_syscall(&call);
	file = fget(call.arg[0]);
	if (!file)
		return 0;
	if (S_ISCHR(file_inode(file)->i_mode))
		device = new_encode_dev(file_inode(file)->i_rdev);
	fput(file);
	return device;
}

static void remember(struct vmpin_failed_pins *failed, const struct vmpin_failure *failure)
{
	int i;

	for (i = 0; i < REMEMBERED_FAILURES; i++)
		if (!memcmp(&failed->failures[i], failure, sizeof(*failure)))
			return;
	failed->failures[failed->count++ % REMEMBERED_FAILURES] = *failure;
}

static void keep_for_retry(const struct vmpin_failure *failure)
{
	struct vmpin_space *space = vmpin_space_current();
	struct vmpin_pool *pool;
	unsigned long flags;

	if (!space)
		return;
	pool = vmpin_quota_pool_of(space);
	spin_lock_irqsave(&space->lock, flags);
	if (!space->failed_pins)
		WRITE_ONCE(space->failed_pins,
			   vmpin_quota_alloc(pool, sizeof(*space->failed_pins)));
	if (space->failed_pins)
		remember(space->failed_pins, failure);
	else
		vmpin_quota_detail_lost(pool->account);
	spin_unlock_irqrestore(&space->lock, flags);
}

/* Libraries learn what a device supports by asking for it, with a buffer that they never use. */
static bool may_be_a_trial(enum vmpin_call call, int err, u32 flags)
{
	return call == VMPIN_CALL_DRIVER && err != -ENOMEM && !(flags & VMPIN_EVENT_PINNED);
}

void vmpin_registration_failed(const struct vmpin_pin_request *request, enum vmpin_call call, int err,
			       u32 flags)
{
	struct vmpin_failure failure = {
		.kind = VMPIN_EVENT_KIND_PIN,
		.call = call,
		.where = request->start,
		.request = request->length,
		.detail = request->owner << OWNER_SHIFT | (request->writable ? FOR_WRITING : 0) |
			  (may_be_a_trial(call, err, flags) ? ANY_RETRY : 0),
		.error = -err,
	};
	struct vmpin_event *event;

	if (err == -EINTR || err <= -ERESTARTSYS || fatal_signal_pending(current))
		return;
	event = vmpin_event_begin(&failure, VMPIN_FAILURE);
	keep_for_retry(&failure);
	if (!event)
		return;
	event->pin = *request;
	event->has_address = (request->length || request->empty) && request->kind != VMPIN_KIND_DMA_BUF;
	event->address = request->start;
	event->length = request->length;
	event->flags = flags | (request->writable ? VMPIN_EVENT_WRITE : 0);
	event->cgroup = vmpin_cgroup_own_path(vmpin_counted_pool(event));
	if (call == VMPIN_CALL_PIN && (VMPIN_OWNERS_BY_USER & BIT(request->owner)))
		vmpin_event_find_holders(event);
	vmpin_event_submit(event, current->mm);
}

static bool is_retry(const struct vmpin_pin_request *request, const struct vmpin_failure *failure)
{
	unsigned long start = failure->where, length = failure->request;

	if (!failure->pid || failure->detail >> OWNER_SHIFT != request->owner)
		return false;
	return !length || (failure->detail & ANY_RETRY) ||
	       (request->start < start + length && start < request->start + request->length);
}

void vmpin_registration_succeeded(const struct vmpin_pin_request *request)
{
	struct vmpin_space *space = vmpin_space_find(current->mm);
	struct vmpin_failure failure;
	unsigned long flags;
	int i;

	if (!space || !READ_ONCE(space->failed_pins))
		return;
	for (i = 0; i < REMEMBERED_FAILURES; i++) {
		spin_lock_irqsave(&space->lock, flags);
		failure = space->failed_pins->failures[i];
		spin_unlock_irqrestore(&space->lock, flags);
		if (is_retry(request, &failure))
			vmpin_recorder_set_recovered(&failure);
	}
}

void vmpin_registration_unseen(void)
{
	struct vmpin_space *space = vmpin_space_current();

	if (space)
		set_bit(VMPIN_PARTIAL_PINS, &space->partial);
}

void vmpin_registration_missed(void)
{
	struct vmpin_space *space = vmpin_space_current();

	if (space) {
		set_bit(VMPIN_PARTIAL_PINS, &space->partial);
		set_bit(VMPIN_PARTIAL_MISSED_PINS, &space->partial);
	}
	vmpin_quota_call_missed();
}

int vmpin_registration_begin(struct kretprobe_instance *instance,
			     const struct vmpin_pin_request *request)
{
	struct vmpin_thread *thread;

	if (!current->mm || (current->flags & PF_KTHREAD))
		return 1;
	*vmpin_registration_request(instance) = *request;
	vmpin_registration_request(instance)->start = untagged_addr(request->start);
	thread = vmpin_thread_make();
	if (thread) {
		thread->registration.active = true;
		thread->registration.peers_asked = false;
		thread->registration.key = NULL;
	}
	return 0;
}

int vmpin_registration_end(struct kretprobe_instance *instance, const void *key)
{
	struct vmpin_pin_request *request = vmpin_registration_request(instance);
	struct vmpin_thread *thread = vmpin_thread_find();
	bool peers_asked = thread && thread->registration.peers_asked;

	if (thread)
		thread->registration.active = false;
	if (IS_ERR(key)) {
		vmpin_registration_failed(request, VMPIN_CALL_PIN, PTR_ERR(key),
					  peers_asked ? VMPIN_EVENT_PEERS_ASKED : 0);
	} else if (key) {
		request->kind = peers_asked ? VMPIN_KIND_PEER : request->kind;
		vmpin_pin_add(request, (unsigned long)key);
	}

	if (thread && thread->reg.active)
		thread->reg = (struct vmpin_reg_request){
			*request, .active = true, .pinned = !IS_ERR(key), .reported = IS_ERR(key)
		};
	else if (!IS_ERR_OR_NULL(key) && request->owner != VMPIN_OWNER_RDMA)
		vmpin_registration_succeeded(request);
	return 0;
}
