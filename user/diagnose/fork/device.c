// SPDX-License-Identifier: GPL-2.0
/* Explains fork.inherited-device: a forked child used its parent's RDMA or GPU context. */
#include <signal.h>
#include <string.h>

#include "diagnose/rules.h"
#include "model/device.h"

static const struct device_kind *context_of(const struct mapping *mapping)
{
	const struct device_kind *device = mapping ? device_at(mapping->name) : NULL;

	return device && device->class != DEVICE_ATTACHMENT ? device : NULL;
}

static void fix(json_t *finding, const struct device_kind *device)
{
	finding_note(finding, "runtime", json_text(device->name));
	finding_sign_text(finding, device->name);
	if (device_is_gpu(device))
		finding_fix(finding, NEEDS_NOBODY,
			    "Fork before the first use of the GPU, or start the child with "
			    "posix_spawn; in Python, with multiprocessing's \"spawn\" or "
			    "\"forkserver\".");
	else
		finding_fix(finding, NEEDS_NOBODY,
			    "Make no MPI or verbs call on the parent's objects in a forked child, "
			    "and end it with _exit, which runs no library's clean-up. A child that "
			    "must communicate opens the device for itself.");
}

static void explain_refusal(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	bool verbs = !strcmp(event->owner ?: "", "rdma");
	const struct device_kind *device = device_at(verbs ? "/dev/infiniband/uverbs" : "/dev/kfd");
	json_t *finding = finding_add(inquiry, CAUSE_FORK_INHERITED_DEVICE, SEVERITY_ERROR);

	finding_what(finding, "%s on %s failed with %s%s", words_call(event),
		     event->device_name ?: "the device", words_errno(event->error),
		     words_in(event->site));
	finding_note(finding, "device", json_text(event->device_name));
	finding_say(finding,
		    "This process was forked, and the %s context was opened with credentials "
		    "other than its own, as its parent's are. The driver serves only the process "
		    "that opened it.", device->name);
	fix(finding, device);
}

json_t *explain_device_hole(const struct inquiry *inquiry, const struct hole *hole)
{
	const struct device_kind *device = hole->marked ? NULL : context_of(hole->mapping);
	json_t *finding;

	if (!device)
		return NULL;
	finding = finding_add(inquiry, CAUSE_FORK_INHERITED_DEVICE, SEVERITY_ERROR);
	finding_note(finding, "mapping", evidence_mapping(hole->mapping));
	finding_say(finding,
		    "Its parent had %s mapped there, as part of its %s context. The driver keeps "
		    "that from children (VM_DONTCOPY), whatever the fork-safe settings are.",
		    hole->mapping->name, device->name);
	fix(finding, device);
	return finding;
}

/* Some drivers let a child inherit the mapping, and then raise SIGBUS when the child touches it. */
static bool explain_crash(const struct inquiry *inquiry, const struct death *death)
{
	const struct device_kind *device = context_of(death->mapping);
	json_t *finding;

	if (!device || !inquiry->actor->forked || death->signal != SIGBUS ||
	    death->code != BUS_ADRERR)
		return false;
	finding = crash_finding(inquiry, death, CAUSE_FORK_INHERITED_DEVICE, SEVERITY_ERROR);
	finding_say(finding,
		    "The driver of %s supplied no page, in a child that has not called exec. That "
		    "the mapping is part of its parent's %s context is inferred.",
		    death->mapping->name, device->name);
	fix(finding, device);
	return true;
}

const struct rule rule_inherited_device = {
	.kind = VMPIN_EVENT_KIND_INHERITED, .explain = explain_refusal, .crash = explain_crash
};
