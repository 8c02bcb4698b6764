// SPDX-License-Identifier: GPL-2.0
/* What all owners of pins share: a success goes into the ledger, and a failure is an event. */
#include <linux/file.h>
#include <linux/fs.h>

#include "examine.h"
#include "owner/attempt.h"
#include "share.h"

u32 vmpin_attempt_device(void)
{
	int nr = vmpin_arch_syscall_nr();
	struct vmpin_syscall call;
	struct file *file;
	u32 device = 0;

	if (in_compat_syscall() || (nr != __NR_ioctl && nr != __NR_write))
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

static void keep_for_retry(struct vmpin_event *event)
{
	struct vmpin_space *space = vmpin_space_current();
	unsigned long flags;

	if (!space)
		return;
	vmpin_share_get(event);
	spin_lock_irqsave(&space->lock, flags);
	swap(space->failed_pins[space->nr_failed_pins % VMPIN_FAILED_PINS], event);
	space->nr_failed_pins++;
	spin_unlock_irqrestore(&space->lock, flags);
	vmpin_share_put(event);
}

void vmpin_attempt_failed(const struct vmpin_pin_request *request, enum vmpin_call call, int err,
			  u32 flags)
{
	struct vmpin_failure failure = {
		.kind = VMPIN_EVENT_KIND_PIN,
		.call = call,
		.where = request->start,
		.request = request->length,
		.detail = request->owner << 1 | request->writable,
		.error = -err,
	};
	struct vmpin_event *event;

	if (err == -EINTR || err <= -ERESTARTSYS || fatal_signal_pending(current))
		return;
	event = vmpin_event_begin(&failure, false);
	if (!event)
		return;
	event->pin = *request;
	event->has_address = request->length;
	event->address = request->start;
	event->length = request->length;
	event->flags = flags | (request->writable ? VMPIN_EVENT_WRITE : 0);
	event->cgroup = vmpin_tasks_own_cgroup(vmpin_share_pool(event));
	vmpin_examine_refused_range(event);
	keep_for_retry(event);
	vmpin_event_submit(event, current->mm);
}

static bool is_retry(const struct vmpin_pin_request *request, const struct vmpin_event *failed)
{
	const struct vmpin_pin_request *first = &failed->pin;

	if (first->owner != request->owner)
		return false;
	return !first->length || (request->start < first->start + first->length &&
				  first->start < request->start + request->length);
}

void vmpin_attempt_succeeded(const struct vmpin_pin_request *request)
{
	struct vmpin_space *space = vmpin_space_find(current->mm);
	struct vmpin_event *failed;
	unsigned long flags;
	int i;

	if (!space || !READ_ONCE(space->nr_failed_pins))
		return;
	for (i = 0; i < VMPIN_FAILED_PINS; i++) {
		spin_lock_irqsave(&space->lock, flags);
		failed = space->failed_pins[i];
		failed = failed && is_retry(request, failed) ? vmpin_share_get(failed) : NULL;
		spin_unlock_irqrestore(&space->lock, flags);
		if (failed)
			vmpin_event_set_recovered(failed);
		vmpin_share_put(failed);
	}
}

int vmpin_attempt_begin(struct kretprobe_instance *instance,
			const struct vmpin_pin_request *request)
{
	struct vmpin_thread *thread;

	if (!current->mm || (current->flags & PF_KTHREAD))
		return 1;
	*vmpin_attempt_request(instance) = *request;
	vmpin_attempt_request(instance)->start = untagged_addr(request->start);
	thread = vmpin_thread_make();
	if (thread) {
		thread->attempt.active = true;
		thread->attempt.key = NULL;
	}
	return 0;
}

int vmpin_attempt_end(struct kretprobe_instance *instance, const void *key)
{
	const struct vmpin_pin_request *request = vmpin_attempt_request(instance);
	struct vmpin_thread *thread = vmpin_thread_find();

	if (thread)
		thread->attempt.active = false;
	if (IS_ERR(key))
		vmpin_attempt_failed(request, VMPIN_CALL_PIN, PTR_ERR(key), 0);
	else if (key)
		vmpin_pin_add(request, (unsigned long)key);
	/* RDMA has yet to hear from the driver. */
	if (!IS_ERR_OR_NULL(key) && request->owner != VMPIN_OWNER_RDMA)
		vmpin_attempt_succeeded(request);
	return 0;
}
