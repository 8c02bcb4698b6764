/* SPDX-License-Identifier: GPL-2.0 */
/* Makes the answer of "run", and gives it. */
#ifndef VMPIN_CMD_RUN_EXPLAIN_H
#define VMPIN_CMD_RUN_EXPLAIN_H

#include "cmd/run/session.h"

#define BLIND_BECAUSE "this run sees hangs, but is blind to crashes, refused calls and pins, because "

/* Returns the actor of vmpin itself, which is a rank when srun starts it. */
struct actor own_actor(void);
/* Gives the answer for a job that has ended, or whose end vmpin will not see. */
void explain_job(struct session *session);
/* Saves what is known so far, in case vmpin is killed with the job. With @preamble, tells it too. */
void explain_so_far(struct session *session, const char *preamble);

#endif
