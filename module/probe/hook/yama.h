/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_HOOK_YAMA_H
#define _VMPIN_PROBE_HOOK_YAMA_H

#include <linux/sched.h>

/* Tell whether Yama has just refused @tracee to the current task. Each refusal is reported once. */
bool vmpin_yama_refused(const struct task_struct *tracee);

#endif
