/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_ADOPT_H
#define _VMPIN_PROBE_ADOPT_H

/* Once the probes are armed, so that no process falls between the two. */
void vmpin_adopt_all(void);

#endif
