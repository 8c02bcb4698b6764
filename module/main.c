// SPDX-License-Identifier: GPL-2.0
/* vmpin collects the kernel state behind fork, ptrace and pinning failures. It explains nothing. */
#include <linux/module.h>
#include <linux/random.h>

#include "base/counted.h"
#include "base/scratch.h"
#include "event/recorder.h"
#include "ledger/ledger.h"
#include "mm/sysctl.h"
#include "probe/adopt.h"
#include "probe/features.h"
#include "probe/return_watch.h"
#include "probe/thread.h"
#include "query/debugfs/files.h"
#include "query/netlink/family.h"
#include "query/netlink/listener.h"
#include "task/env.h"

/* Only a probe keeps the worker away from an mm that is ending, so stop the worker first. */
static void stop_watching(void)
{
	vmpin_mm_work_stop();
	vmpin_features_uninit();
}

/* Once the probes and the interfaces are gone, nothing else can reach the records. */
static void forget_all(void)
{
	vmpin_ledger_uninit();
	vmpin_recorder_uninit();
	vmpin_thread_uninit();
	vmpin_process_uninit();
}

static int __init vmpin_init(void)
{
	int err;

	vmpin_hash_seed = get_random_u32();
	vmpin_counted_init();
	vmpin_vma_init();
	vmpin_env_init();
	vmpin_process_init();
	vmpin_signal_note_init();
	vmpin_ledger_init();
	vmpin_thread_init();
	vmpin_sysctl_init();
	err = vmpin_quota_init();
	if (err)
		return err;
	err = -ENOMEM;
	vmpin_reaper = alloc_workqueue("vmpin_reaper", WQ_UNBOUND, 0);
	if (!vmpin_reaper)
		goto err_reaper;
	vmpin_worker = alloc_workqueue("vmpin", WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!vmpin_worker)
		goto err_worker;
	err = vmpin_listener_init();
	if (err)
		goto err_listener;
	vmpin_recorder_init(vmpin_listener_announce);
	err = vmpin_features_init();
	if (err)
		goto err_probe;
	vmpin_process_begin_epoch();
	vmpin_adopt_all();
	err = vmpin_family_init();
	if (err)
		goto err_family;
	vmpin_debugfs_init();
	return 0;

err_family:
	stop_watching();
	forget_all();
err_probe:
	vmpin_listener_uninit();
err_listener:
	destroy_workqueue(vmpin_worker);
err_worker:
	destroy_workqueue(vmpin_reaper);
err_reaper:
	vmpin_scratch_uninit();
	vmpin_quota_uninit();
	return err;
}

static void __exit vmpin_exit(void)
{
	vmpin_debugfs_uninit();
	stop_watching();
	vmpin_listener_dismiss_all();
	vmpin_family_uninit();
	vmpin_return_watch_uninit();
	vmpin_listener_uninit();
	forget_all();
	destroy_workqueue(vmpin_worker);
	destroy_workqueue(vmpin_reaper);
	vmpin_scratch_uninit();
	vmpin_quota_uninit();
}

module_init(vmpin_init);
module_exit(vmpin_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Exposes pinned pages, fork-hidden memory and the failures that they cause");
