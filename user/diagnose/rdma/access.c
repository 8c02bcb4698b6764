// SPDX-License-Identifier: GPL-2.0
/* rdma.access */
#include <errno.h>
#include <inttypes.h>

#include "diagnose/rdma/verb.h"

/* The process's groups are not recorded, so a mode that lets a group in may be the cause. */
static bool mode_may_refuse(const struct device_node *node, uid_t uid)
{
	return uid && (~node->mode.value & (uid == node->uid ? 0600 : 06));
}

json_t *explain_rdma_access(const struct failed_verb *failed)
{
	const struct device_node *node = &failed->adapter->node;
	json_t *finding;

	if (!node->path)
		return NULL;
	finding = finding_add(failed->inquiry, CAUSE_RDMA_ACCESS, failed->severity);
	finding_note(finding, "node", json_text(node->path));
	finding_note_now(finding, "mode", json_text(node->mode.known ? scratch("%04" PRIo64, node->mode.value) : NULL));
	if (!node->mode.known) {
		finding_say(finding, "%s does not exist now.", node->path);
		finding_fix(finding, NEEDS_ADMINISTRATOR, "Load %s, and let udev make the node. A container must be "
			    "given /dev/infiniband.", failed->verb->name == VMPIN_VERB_OPEN_MANAGER ? "rdma_ucm" : "ib_uverbs");
	} else if (mode_may_refuse(node, failed->event->actor.uid)) {
		finding_say(finding, "%s has mode %04" PRIo64 " now, with owner %u and group %u, and the process's "
				     "user is %u.", node->path, node->mode.value, node->uid, node->gid,
			    failed->event->actor.uid);
		finding_fix(finding, NEEDS_ADMINISTRATOR, "Run 'chmod 666 %s', and install rdma-core's udev rules "
			    "to keep it so.", node->path);
	} else if (node->error == EPERM) {
		finding_say(finding, "The mode of %s allows it, and a device cgroup refuses it to vmpin too.", node->path);
		finding_fix(finding, NEEDS_ADMINISTRATOR, "Allow the device in the job's cgroup, as --device does "
			    "for a container.");
	} else {
		finding_say(finding, "%s, as vmpin sees it now, would let this user in. So the process had another "
				     "node there, as in a container, or its device cgroup or the driver refused.", node->path);
		finding_fix(finding, NEEDS_ADMINISTRATOR, "Where the job runs, 'ls -l %s' must show mode 0666. Give a "
			    "container the device with --device or a bind mount of /dev/infiniband.", node->path);
	}
	finding_say(finding, "libibverbs may report this as ENOENT, since it tries another path next.");
	return finding;
}
