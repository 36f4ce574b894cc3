// SPDX-License-Identifier: GPL-2.0-only
/* Loading and unloading. Every open event and every socket's context holds the module. */
#include <linux/module.h>

#include "core/member.h"
#include "core/probes.h"
#include "core/registry.h"
#include "netlink/netlink.h"
#include "pmu/mm_lock.h"
#include "pmu/pmu.h"

static int __init pp_init(void)
{
	int err;

	pp_mm_lock_init();
	err = pp_probes_init();
	if (err)
		return err;
	err = pp_contexts_init();
	if (err)
		goto exit_probes;
	err = pp_pmu_init();
	if (err)
		goto exit_contexts;
	err = pp_netlink_init();
	if (err)
		goto exit_pmu;
	return 0;

exit_pmu:
	pp_pmu_exit();
	pp_mm_lock_exit();
exit_contexts:
	pp_contexts_exit();
exit_probes:
	pp_probes_exit();
	pp_members_exit();
	return err;
}

static void __exit pp_exit(void)
{
	pp_netlink_exit();
	pp_pmu_exit();
	pp_mm_lock_exit();
	pp_contexts_exit();
	pp_probes_exit();
	pp_members_exit();
}

module_init(pp_init);
module_exit(pp_exit);

MODULE_DESCRIPTION("Counts running threads, and offers the counts as perf events");
MODULE_LICENSE("GPL");
MODULE_VERSION(PP_MODULE_VERSION);
