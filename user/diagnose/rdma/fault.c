// SPDX-License-Identifier: GPL-2.0
/* rdma.fault */
#include "diagnose/rdma/verb.h"

#define CHECK_THE_DEVICE "Read the driver's messages in dmesg, and check the link with 'vmpin status'."

static const struct {
	const char *name, *meaning, *fix;
	enum needs needs;
} events[] = {
	[VMPIN_ASYNC_CQ_ERR] = { "IBV_EVENT_CQ_ERR", "A completion queue overran",
		"Make it as long as all the work queues that use it together, or poll it more often.", NEEDS_NOBODY },
	[VMPIN_ASYNC_QP_FATAL] = { "IBV_EVENT_QP_FATAL", "A queue pair went into its error state",
		"Look at the status of the first work completion that failed, on both sides.", NEEDS_NOBODY },
	[VMPIN_ASYNC_QP_REQ_ERR] = { "IBV_EVENT_QP_REQ_ERR", "A peer sent a request that the queue pair cannot serve",
		"Check that both sides agree on the access flags, the number of reads and the messages' lengths.",
		NEEDS_NOBODY },
	[VMPIN_ASYNC_QP_ACCESS_ERR] = { "IBV_EVENT_QP_ACCESS_ERR", "A peer's access did not fit a registration",
		"Keep the memory registered until the peer is done, and check the key, the range and the access "
		"flags. 'vmpin pins' lists what a live process has registered.", NEEDS_NOBODY },
	[VMPIN_ASYNC_DEVICE_FATAL] = { "IBV_EVENT_DEVICE_FATAL", "The device failed", CHECK_THE_DEVICE,
		NEEDS_ADMINISTRATOR },
	[VMPIN_ASYNC_PORT_ERR] = { "IBV_EVENT_PORT_ERR", "A port's link went down", CHECK_THE_DEVICE,
		NEEDS_ADMINISTRATOR },
	[VMPIN_ASYNC_SRQ_ERR] = { "IBV_EVENT_SRQ_ERR", "A shared receive queue went into its error state",
		CHECK_THE_DEVICE, NEEDS_NOBODY },
};

json_t *explain_rdma_fault(const struct failed_verb *failed)
{
	bool gave_up = failed->severity == SEVERITY_ERROR;
	enum severity severity = gave_up ? SEVERITY_ERROR : SEVERITY_WARNING;
	uint32_t type = failed->verb->command;
	json_t *finding;

	if (failed->verb->name != VMPIN_VERB_ASYNC_EVENT || type >= ARRAY_SIZE(events) || !events[type].name)
		return NULL;
	/* A queue's error is never provoked on purpose. Every process is told of every port, used or not. */
	if (type == VMPIN_ASYNC_PORT_ERR)
		severity = gave_up ? SEVERITY_WARNING : SEVERITY_INFO;
	finding = finding_add(failed->inquiry, CAUSE_RDMA_FAULT, severity);
	if (failed->verb->port)
		finding_note(finding, "port", json_count(failed->verb->port));
	finding_sign_text(finding, events[type].name);
	finding_note(finding, "event", json_text(events[type].name));
	finding_what(finding, "was told of %s%s", events[type].name, words_in(failed->event->site));
	finding_say(finding, "%s. The stack is where the event was read, not where it was caused.", events[type].meaning);
	finding_fix(finding, events[type].needs, "%s", events[type].fix);
	return finding;
}
