/* SPDX-License-Identifier: GPL-2.0 */
/* Each row of model/cause.h names a rule, which the rule's file defines as rule_NAME. */
#ifndef VMPIN_DIAGNOSE_RULES_H
#define VMPIN_DIAGNOSE_RULES_H

#include "diagnose/evidence.h"
#include "diagnose/finding.h"

/* Describes how a process died. If a handler raised the signal again, this is the first fault. */
struct death {
	int signal, code;
	const struct site *site;
	struct maybe address;
	const struct mapping *mapping;	/* at the address */
	struct loop loop;		/* the recursion that the process died in */
	bool handled;
};

/* Any of the functions may be NULL. */
struct rule {
	uint32_t kind;			/* of the events that explain() takes */
	void (*explain)(const struct inquiry *inquiry);
	/* Explains a failed registration. Returns NULL if the rule's cause does not fit. */
	json_t *(*registration)(const struct inquiry *inquiry, enum severity severity);
	/* Explains a crash. Returns whether the rule's cause fits. */
	bool (*crash)(const struct inquiry *inquiry, const struct death *death);
	void (*predict)(const struct inquiry *inquiry, const struct process *process);
	void (*orphan)(const struct inquiry *inquiry, const struct orphan *orphan);
};

/* Declares every rule. The final rule_crash only closes the list. */
#define RULE_NAME(constant, name, id, ...) rule_##id,
extern const struct rule CAUSES(RULE_NAME) rule_crash;

/* crash/crash.c */
json_t *crash_finding(const struct inquiry *inquiry, const struct death *death, enum cause cause,
		      enum severity severity);

/* fork/device.c and gpu.c. Each returns NULL if its cause does not fit. */
json_t *explain_device_hole(const struct inquiry *inquiry, const struct hole *hole);
json_t *explain_gpu_transfer(const struct inquiry *inquiry);

/* ptrace/denial.c */
void explain_seccomp(const struct inquiry *inquiry, json_t *finding);

#endif
