/* SPDX-License-Identifier: GPL-2.0 */
/* A trial is a harmless failure or small registration that a feature of the module must notice. */
#ifndef VMPIN_CMD_SELFTEST_TRIAL_H
#define VMPIN_CMD_SELFTEST_TRIAL_H

#include "model/event.h"

/* The module reported this about the trial's child, while the child was still alive. */
struct observed {
	struct process process;
	struct access access;		/* vmpin's ptrace access to the child */
	struct events events;
};

struct trial {
	const char *feature;
	/* Runs in a child. Returns NULL, or the reason why the trial was skipped. */
	const char *(*provoke)(const struct node *node, const char *device);
	/* If this is NULL, each nonzero entry of @calls must have recorded an event. */
	bool (*noticed)(const struct trial *trial, const struct observed *observed);
	uint32_t calls[2];
	bool each_rdma_device;
	const char *why_not;		/* why @provoke is NULL */
};

/* Never returns NULL. An unknown feature gets a trial that is always skipped. */
const struct trial *trial_of(const char *feature);
bool trial_noticed(const struct trial *trial, const struct observed *observed);

#endif
