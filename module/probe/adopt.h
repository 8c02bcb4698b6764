/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_ADOPT_H
#define _VMPIN_PROBE_ADOPT_H

/* Call once the probes are attached, so that each process is either adopted or seen to start. */
void vmpin_adopt_all(void);

#endif
