// SPDX-License-Identifier: GPL-2.0
/*
 * Follow a request to register memory, from the driver's entry point to its return. The request
 * gives the range and the outcome, whichever function pins in between.
 */
#include "probe/owner/reg_request.h"

int vmpin_reg_request_begin(const struct vmpin_pin_request *pin,
			void (*describe)(struct vmpin_pin_request *pin))
{
	struct vmpin_thread *thread = current->mm ? vmpin_thread_make() : NULL;

	if (!thread)
		return 1;
	thread->reg = (struct vmpin_reg_request){ *pin, describe, .active = true };
	thread->reg.pin.start = untagged_addr(pin->start);
	thread->latest.key = 0;
	return 0;
}

struct vmpin_reg_request *vmpin_reg_request_current(void)
{
	struct vmpin_thread *thread = vmpin_thread_find();
	struct vmpin_reg_request *reg;

	if (!thread || !thread->reg.active)
		return NULL;
	reg = &thread->reg;
	if (reg->describe)
		reg->describe(&reg->pin);
	reg->describe = NULL;
	return reg;
}

void vmpin_reg_request_end(int err, enum vmpin_call step, bool may_pin_later)
{
	struct vmpin_reg_request *reg = vmpin_reg_request_current();

	if (!reg)
		return;
	reg->active = false;
	container_of(reg, struct vmpin_thread, reg)->latest.key = 0;
	/* Libraries ask for the dma-buf -1, to learn whether the driver knows such requests. */
	if (reg->reported || (reg->pin.kind == VMPIN_KIND_DMA_BUF && err == -EBADF))
		return;
	if (err >= 0) {
		vmpin_registration_succeeded(&reg->pin);
		if (reg->pin.length && !reg->pinned && !reg->seen && !may_pin_later)
			vmpin_registration_unseen();
		return;
	}
	if (reg->pin_failed)
		step = VMPIN_CALL_PIN;
	else if (err != -ENOMEM && err != -EPERM)
		step = VMPIN_CALL_DRIVER;
	vmpin_registration_failed(&reg->pin, step, err, reg->pinned ? VMPIN_EVENT_PINNED : 0);
}
