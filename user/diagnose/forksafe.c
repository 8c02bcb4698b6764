// SPDX-License-Identifier: GPL-2.0
#include "diagnose/forksafe.h"

#include <string.h>

#define UCX_SWITCH "set UCX_IB_FORK_INIT=n (for mpirun, -x UCX_IB_FORK_INIT=n)"

static bool called_through(struct registrant who, const char *library)
{
	return stack_find_object(site_stack(who.site), library);
}

static bool has_loaded(struct registrant who, const char *library)
{
	if (who.site && who.site->image)
		array_for_each(code, &who.site->image->code)
			if (code->name && starts_with(base_name(code->name), library))
				return true;
	return false;
}

const char *fork_safe_library(const struct site *site)
{
	const struct stack *stack = site_stack(site);

	if (stack_find_object(stack, "libibverbs") ||
	    stack_find_function(stack, "ibv_dontfork_range"))
		return "libibverbs";
	return stack_find_object(stack, "libcxi") ? "libcxi" : NULL;
}

static bool on_slingshot(struct registrant who)
{
	return called_through(who, "libcxi") ||
	       (!fork_safe_library(who.site) && actor_getenv(who.actor, "CXI_FORK_SAFE"));
}

static bool on_efa(struct registrant who)
{
	array_for_each(frame, site_stack(who.site))
		if (frame_in(frame, "libefa") ||
		    starts_with(frame_symbol(frame), "efa_"))
			return true;
	return actor_getenv(who.actor, "FI_EFA_FORK_SAFE");
}

/* A stripped libfabric does not show its provider, and links libefa whatever the device is. */
static bool may_be_on_efa(struct registrant who)
{
	return !on_slingshot(who) &&
	       (on_efa(who) || (called_through(who, "libfabric") && has_loaded(who, "libefa")));
}

/* UCX asks for fork-safe mode unless UCX_IB_FORK_INIT is "n", "no", "off" or "0". */
static bool ucx_asks(struct registrant who)
{
	const char *value = actor_getenv(who.actor, "UCX_IB_FORK_INIT");
	bool off = value && *value && (strchr("nN0", *value) || !strcmp(value, "off"));

	if (off || on_slingshot(who))
		return false;
	return !fork_safe_library(who.site) || called_through(who, "libuct") ||
	       has_loaded(who, "libuct_ib");
}

/* Older libraries take any value as yes, even 0, so the advice is to unset these variables. */
static const char *variables_that_ask(const struct actor *actor)
{
	static const char *const names[] = {
		"RDMAV_FORK_SAFE", "IBV_FORK_SAFE", "FI_EFA_FORK_SAFE", "MV2_SUPPORT_FORK_SAFETY"
	};
	const char *set = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (actor_getenv(actor, names[i]))
			set = words_append(set, names[i]);
	return set;
}

/* NCCL and RCCL always ask for fork-safe mode, and have no setting to stop that. */
static bool asks_regardless(struct registrant who)
{
	return called_through(who, "libnccl") || called_through(who, "librccl");
}

static const char *off_switch(struct registrant who)
{
	const char *variables = variables_that_ask(who.actor), *way;
	const char *and_unset = variables ? scratch(" and unset %s", variables) : "";

	if (on_slingshot(who))
		return "unset CXI_FORK_SAFE and CXI_FORK_SAFE_HP";
	if (called_through(who, "libuct") && ucx_asks(who))
		return scratch(UCX_SWITCH "%s", and_unset);
	/* Open MPI never registers openib's fork parameter, so setting it does nothing. */
	if (called_through(who, "mca_btl_openib"))
		way = scratch("pass '--mca btl ^openib' to mpirun%s (openib always asks for it; "
			      "InfiniBand then needs UCX)", and_unset);
	else if (variables)
		way = scratch("unset %s, and drop ibv_fork_init() if it is called", variables);
	else
		way = "drop the call of ibv_fork_init(), and leave RDMAV_FORK_SAFE unset";
	if (!ucx_asks(who))
		return way;
	return scratch("%s; %s also " UCX_SWITCH, way,
		       has_loaded(who, "libuct_ib") ? "UCX is loaded and asks for it too, so" :
						      "under UCX");
}

static void say_side_effects(json_t *finding, struct registrant who)
{
	if (ucx_asks(who))
		finding_fix(finding, NEEDS_NOBODY,
			    "UCX up to 1.21 then warns at each fork that data corruption might "
			    "occur, which is untrue of pages that the kernel copies.");
	if (may_be_on_efa(who))
		finding_fix(finding, NEEDS_NOBODY,
			    "On EFA, first make sure of Linux 5.13, rdma-core 35 and libfabric "
			    "1.13 or later: otherwise its provider aborts the job at a fork.");
}

void fix_leave_fork_safe(json_t *finding, const char *lead, struct registrant who)
{
	if (asks_regardless(who) && !on_slingshot(who)) {
		finding_fix(finding, NEEDS_NOBODY,
			    "%s: use libibverbs 51 or later, which ignores the request that %s "
			    "makes for it.",
			    lead, called_through(who, "librccl") ? "RCCL" : "NCCL");
		return;
	}
	finding_fix(finding, NEEDS_NOBODY, "%s: %s.", lead, off_switch(who));
	say_side_effects(finding, who);
}

void fix_or_leave_fork_safe(const struct node *node, json_t *finding, struct registrant who)
{
	if (node->copies_pins.value &&
	    (fork_safe_library(who.site) || site_stack(who.site)->count < 2))
		fix_leave_fork_safe(finding, "Or turn fork-safe mode off, which this kernel does "
					     "not need", who);
}

void fix_leave_fork_safe_early(json_t *finding, struct registrant who)
{
	if (may_be_on_efa(who))
		finding_fix(finding, NEEDS_NOBODY,
			    "Keep the mode on%s: without it libfabric's EFA provider aborts the "
			    "job at any fork.", on_efa(who) ? "" : " if the device is EFA");
	else if (!asks_regardless(who))
		fix_leave_fork_safe(finding, "On Linux 5.9 or later, with no hugetlb pages "
					     "registered, it is also safe to turn it off", who);
}

void fix_mark_huge_pages(json_t *finding, struct registrant who, bool turn_on)
{
	if (on_slingshot(who))
		finding_fix(finding, NEEDS_NOBODY,
			    "With %sCXI_FORK_SAFE_HP=1, libcxi marks huge pages whole by itself.",
			    turn_on ? "CXI_FORK_SAFE=1 and " : "");
	else if (!on_efa(who))
		finding_fix(finding, NEEDS_NOBODY,
			    "With %sRDMAV_HUGEPAGES_SAFE=1, libibverbs marks huge pages whole by "
			    "itself, and each registration is slower.%s",
			    turn_on ? "RDMAV_FORK_SAFE=1 and " : "",
			    may_be_on_efa(who) ? " Do not set it on EFA, whose provider then "
						 "refuses to start." : "");
}
