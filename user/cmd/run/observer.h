/* SPDX-License-Identifier: GPL-2.0 */
/* Whatever goes wrong in vmpin's own work must not cost the job's exit status, so a child does it all. */
#ifndef VMPIN_CMD_RUN_OBSERVER_H
#define VMPIN_CMD_RUN_OBSERVER_H

#include "cmd/run/session.h"

/*
 * Forks the observer, which gives the answer. With @socket, the job still runs, and its messages come
 * through that. Returns -1 without a child.
 */
pid_t observer_start(struct session *session, const int socket[2]);

#endif
