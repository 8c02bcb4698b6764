/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_OWNER_REG_REQUEST_H
#define _VMPIN_PROBE_OWNER_REG_REQUEST_H

#include "probe/owner/registration.h"

/*
 * Record that the current task asks a driver to register @pin. @describe may be NULL. Call this
 * from an entry handler, and return the result from the handler.
 */
int vmpin_reg_request_begin(const struct vmpin_pin_request *pin,
			void (*describe)(struct vmpin_pin_request *pin));
/* Return the current task's request, with its range filled in, or NULL if there is no request. */
struct vmpin_reg_request *vmpin_reg_request_current(void);
/*
 * Call from the return handler. ENOMEM and EPERM are blamed on @step, unless the pin itself was
 * seen to fail. A success without any pin marks the ledger as partial, unless @may_pin_later.
 */
void vmpin_reg_request_end(int err, enum vmpin_call step, bool may_pin_later);

#endif
