/* SPDX-License-Identifier: GPL-2.0 */
/* The rules, by the file that holds them. explain_ is for an event, predict_ for a process. */
#ifndef VMPIN_DIAGNOSE_RULES_H
#define VMPIN_DIAGNOSE_RULES_H

#include "diagnose/evidence.h"
#include "diagnose/finding.h"

/* dontcopy.c */
void explain_hole_fault(const struct inquiry *inquiry);
void predict_holes(const struct inquiry *inquiry, const struct process *process);

/* inherit.c */
void predict_inheritance(const struct inquiry *inquiry, const struct process *process);

/* fork.c */
void explain_fork(const struct inquiry *inquiry);
void predict_fork(const struct inquiry *inquiry, const struct process *process);

/* denial.c */
void explain_denial(const struct inquiry *inquiry);
void explain_seccomp(const struct inquiry *inquiry, json_t *finding);
void predict_denial(const struct inquiry *inquiry, const struct process *process);

/* unreadable.c */
void explain_unreadable(const struct inquiry *inquiry);
void predict_unreadable(const struct inquiry *inquiry, const struct process *process);

/* registration.c */
void explain_registration(const struct inquiry *inquiry);
void predict_map_count(const struct inquiry *inquiry, const struct process *process);

/* mapping.c */
void explain_mapping(const struct inquiry *inquiry);

/* too_long.c */
void explain_too_long(const struct inquiry *inquiry);

/* abort.c */
void explain_exit(const struct inquiry *inquiry);

/* memlock.c */
void predict_memlock(const struct inquiry *inquiry, const struct process *process);

/* stale.c */
void predict_stale(const struct inquiry *inquiry, const struct process *process);

/* stuck.c */
void predict_stuck(const struct inquiry *inquiry, const struct process *process);

/* crash.c: how a process died, seen through the handler that raised the signal again. */
struct death {
	int signal, code;
	const struct site *site;
	struct maybe address;
	const struct mapping *mapping;	/* at the address */
	struct loop loop;		/* the recursion that it died in */
	bool handled;
};

json_t *crash_finding(const struct inquiry *inquiry, const struct death *death, enum cause cause,
		      enum severity severity);
void explain_crash(const struct inquiry *inquiry);

/* Each of these returns whether its cause fits. preload.c, heap.c and bus.c */
bool explain_preload(const struct inquiry *inquiry, const struct death *death);
#define FIX_FOR_DAMAGED_HEAP \
	"Find the first bad write: rebuild with -fsanitize=address, or run the same binary " \
	"under valgrind."
/* The allocator function that was running, or NULL. */
const struct frame *allocator_in(const struct stack *stack);
bool explain_heap(const struct inquiry *inquiry, const struct death *death);
bool explain_bus(const struct inquiry *inquiry, const struct death *death);

/* oom.c */
void explain_oom(const struct inquiry *inquiry);
/* "pid 12 (app) with 4 MiB, ...", or NULL; also notes them. */
const char *name_holders(json_t *finding, const struct event *event);

#endif
