/* SPDX-License-Identifier: GPL-2.0 */
/* What "run" knows of its job. */
#ifndef VMPIN_CMD_RUN_SESSION_H
#define VMPIN_CMD_RUN_SESSION_H

#include "cmd/command.h"
#include "cmd/hang_watch.h"
#include "cmd/run/first_error.h"
#include "cmd/run/launch.h"
#include "cmd/run/members.h"
#include "cmd/run/roots.h"
#include "cmd/run/sampler.h"
#include "cmd/run/steps.h"

struct session {
	const struct options *options;
	struct source source;
	struct launch job;
	struct sampler sampler;
	struct first_error first_error;
	struct hang_watch hang_watch;
	struct members members;
	struct roots roots;
	struct steps steps;
	json_t *last_look;		/* at the job just before its end; or NULL */
	struct port_errors port_errors;	/* as they were before the job began */
	uint64_t kill_time;		/* when --kill-hung sent SIGTERM; or 0 */
	bool ended;			/* false in an observer whose parent was killed */
	int status;			/* the job's wait status, once it has ended */
	char *file_name;
	char *node;			/* the scheduler's name for it, or NULL */
	int file;
	bool is_rank;
};

#endif
