/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_OWNER_REG_REQUEST_H
#define _VMPIN_PROBE_OWNER_REG_REQUEST_H

#include "probe/owner/registration.h"

/*
 * For an entry handler, whose result it returns: the current task asks a driver to register @pin.
 * @describe may be NULL.
 */
int vmpin_reg_request_begin(const struct vmpin_pin_request *pin,
			void (*describe)(struct vmpin_pin_request *pin));
/* The current task's, with its range, or NULL if it is in none. */
struct vmpin_reg_request *vmpin_reg_request_current(void);
/*
 * For the return handler. @step is what refuses with ENOMEM or EPERM where the pin itself was not
 * seen to fail. Success without any pin in sight leaves the ledger partial, unless @may_pin_later.
 */
void vmpin_reg_request_end(int err, enum vmpin_call step, bool may_pin_later);

#endif
