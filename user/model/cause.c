// SPDX-License-Identifier: GPL-2.0
#include "model/cause.h"

#include <string.h>

#define CAUSE_ENTRY(constant, name, rule, happened, predicted) { name, happened, predicted },

static const struct {
	const char *name, *happened, *predicted;
} causes[] = { CAUSES(CAUSE_ENTRY) };

static const char *const severities[] = { "info", "warning", "error" };

const char *cause_name(enum cause cause)
{
	return causes[cause].name;
}

const char *cause_summary(enum cause cause, bool predicted)
{
	if (predicted && causes[cause].predicted)
		return causes[cause].predicted;
	return causes[cause].happened ?: causes[cause].predicted;
}

const char *severity_name(enum severity severity)
{
	return severities[severity];
}

enum severity severity_from_name(const char *name)
{
	for (enum severity severity = SEVERITY_INFO; name && severity < SEVERITY_ERROR; severity++)
		if (!strcmp(name, severities[severity]))
			return severity;
	return SEVERITY_ERROR;
}
