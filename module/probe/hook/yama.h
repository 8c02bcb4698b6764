/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_HOOK_YAMA_H
#define _VMPIN_PROBE_HOOK_YAMA_H

#include <linux/sched.h>

/* Whether Yama has just refused the current task for @tracee. True once for each refusal. */
bool vmpin_yama_refused(const struct task_struct *tracee);

#endif
