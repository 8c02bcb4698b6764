// SPDX-License-Identifier: GPL-2.0
/* vmpin collects the kernel state behind fork, ptrace and pinning failures. It explains nothing. */
#include <linux/module.h>

#include "adopt.h"
#include "capture.h"
#include "debugfs/files.h"
#include "event.h"
#include "listener.h"
#include "netlink/family.h"
#include "probe.h"
#include "sysctl.h"
#include "thread.h"

/* Once the probes and the interfaces are gone, nothing else can reach the records. */
static void forget_all(void)
{
	vmpin_capture_drain();
	vmpin_space_uninit();
	vmpin_event_uninit();
	vmpin_thread_uninit();
	vmpin_process_uninit();
}

static int __init vmpin_init(void)
{
	int err;

	vmpin_vma_init();
	vmpin_sysctl_init();
	err = vmpin_quota_init();
	if (err)
		return err;
	err = vmpin_capture_init();
	if (err)
		goto err_capture;
	err = vmpin_listener_init();
	if (err)
		goto err_listener;
	err = vmpin_probe_init();
	if (err)
		goto err_probe;
	vmpin_process_init();
	vmpin_adopt_all();
	err = vmpin_family_init();
	if (err)
		goto err_family;
	vmpin_debugfs_init();
	return 0;

err_family:
	vmpin_probe_uninit();
	forget_all();
err_probe:
	vmpin_listener_uninit();
err_listener:
	vmpin_capture_uninit();
err_capture:
	vmpin_quota_uninit();
	return err;
}

static void __exit vmpin_exit(void)
{
	vmpin_debugfs_uninit();
	vmpin_probe_uninit();
	vmpin_listener_dismiss_all();
	vmpin_family_uninit();
	vmpin_listener_uninit();
	forget_all();
	vmpin_capture_uninit();
	vmpin_quota_uninit();
}

module_init(vmpin_init);
module_exit(vmpin_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Exposes pinned pages, fork-hidden memory and the failures that they cause");
