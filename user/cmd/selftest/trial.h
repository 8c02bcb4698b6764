/* SPDX-License-Identifier: GPL-2.0 */
/* A harmless failure, or a small registration, that one of the module's features must notice. */
#ifndef VMPIN_CMD_SELFTEST_TRIAL_H
#define VMPIN_CMD_SELFTEST_TRIAL_H

#include "model/event.h"

/* What the module knows, while the child that made the trial still lives. */
struct sighting {
	struct process process;
	struct access access;		/* of vmpin itself to the child */
	struct events events;
};

struct trial {
	const char *feature;
	/* Runs in a child. Returns NULL, or why it could not be tried. May be NULL itself. */
	const char *(*provoke)(const struct node *node, const char *device);
	/* By default: whether there is an event of each of these calls, the first of which may be 0. */
	bool (*noticed)(const struct trial *trial, const struct sighting *sighting);
	uint32_t calls[2];
	bool each_rdma_device;
	const char *excuse;		/* without @provoke */
};

/* Never NULL: a feature that this program does not know gets an excuse. */
const struct trial *trial_of(const char *feature);
bool trial_noticed(const struct trial *trial, const struct sighting *sighting);

#endif
