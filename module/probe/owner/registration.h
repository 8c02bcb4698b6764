/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_OWNER_REGISTRATION_H
#define _VMPIN_PROBE_OWNER_REGISTRATION_H

#include <linux/kprobes.h>

#include "ledger/pin.h"
#include "probe/thread.h"

/* An owner's entry handler keeps the request in its kretprobe instance. */
#define VMPIN_REGISTRATION_PROBE(name, entry, handler) \
	.symbol = name, .enter = entry, .after = handler, \
	.data_size = sizeof(struct vmpin_pin_request)

static inline struct vmpin_pin_request *vmpin_registration_request(struct kretprobe_instance *instance)
{
	return (struct vmpin_pin_request *)instance->data;
}

/* Record that the current task starts to pin. An entry handler returns this function's result. */
int vmpin_registration_begin(struct kretprobe_instance *instance,
			     const struct vmpin_pin_request *request);
/* Call from the return handler. @key names the new pin, or is an ERR_PTR, or NULL without a pin. */
int vmpin_registration_end(struct kretprobe_instance *instance, const void *key);

/* @flags are enum vmpin_event_flags. A request's length is 0 if its range is unknown. */
void vmpin_registration_failed(const struct vmpin_pin_request *request, enum vmpin_call call, int err,
			       u32 flags);

/* Mark the refusals that @request retries as recovered, because the library has made no error. */
void vmpin_registration_succeeded(const struct vmpin_pin_request *request);

/* Record that the current task may have made a pin that the ledger lacks. */
void vmpin_registration_unseen(void);
/* Record that the current task is making a pin that neither the ledger nor VmPin may show. */
void vmpin_registration_missed(void);

/* Return the character device of the current task's ioctl or write, or 0. */
u32 vmpin_registration_device(void);

#endif
