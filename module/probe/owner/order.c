// SPDX-License-Identifier: GPL-2.0
/*
 * An order to register memory, from where the driver takes it to where it answers. That gives the
 * range and the outcome, whichever function pins in between.
 */
#include "probe/owner/order.h"

int vmpin_order_begin(const struct vmpin_pin_request *pin,
			void (*describe)(struct vmpin_pin_request *pin))
{
	struct vmpin_thread *thread = current->mm ? vmpin_thread_make() : NULL;

	if (!thread)
		return 1;
	thread->order = (struct vmpin_order){ *pin, describe, .active = true };
	thread->order.pin.start = untagged_addr(pin->start);
	thread->latest.key = 0;
	return 0;
}

struct vmpin_order *vmpin_order_current(void)
{
	struct vmpin_thread *thread = vmpin_thread_find();
	struct vmpin_order *order;

	if (!thread || !thread->order.active)
		return NULL;
	order = &thread->order;
	if (order->describe)
		order->describe(&order->pin);
	order->describe = NULL;
	return order;
}

void vmpin_order_end(int err, enum vmpin_call step, bool may_pin_later)
{
	struct vmpin_order *order = vmpin_order_current();

	if (!order)
		return;
	order->active = false;
	container_of(order, struct vmpin_thread, order)->latest.key = 0;
	/* Libraries ask for the dma-buf -1, to learn whether the driver knows such requests. */
	if (order->reported || (order->pin.kind == VMPIN_KIND_DMA_BUF && err == -EBADF))
		return;
	if (err >= 0) {
		vmpin_registration_succeeded(&order->pin);
		if (order->pin.length && !order->pinned && !order->seen && !may_pin_later)
			vmpin_registration_unseen();
		return;
	}
	if (order->pin_failed)
		step = VMPIN_CALL_PIN;
	else if (err != -ENOMEM && err != -EPERM)
		step = VMPIN_CALL_DRIVER;
	vmpin_registration_failed(&order->pin, step, err, order->pinned ? VMPIN_EVENT_PINNED : 0);
}
