// SPDX-License-Identifier: GPL-2.0-only
/* Starts and stops the parts of the module. */
#include <linux/module.h>

#include "access.h"
#include "fpu.h"
#include "hooks.h"
#include "live.h"
#include "netlink.h"
#include "probes.h"
#include "record.h"
#include "rules.h"

static int __init fpmode_init(void)
{
	int err;

	err = fpmode_fpu_init(fpmode_policy_return_to_user) ?:
		      fpmode_probes_init()		    ?:
							      fpmode_rules_init();
	if (err)
		return err;
	err = fpmode_record_init();
	if (err)
		goto exit_rules;
	err = fpmode_access_init();
	if (err)
		goto exit_record;
	err = genl_register_family(&fpmode_family);
	if (err)
		goto exit_access;
	return 0;

exit_access:
	fpmode_access_exit();
exit_record:
	fpmode_record_exit();
exit_rules:
	fpmode_rules_exit();
	return err;
}

static void __exit fpmode_exit(void)
{
	genl_unregister_family(&fpmode_family);
	fpmode_access_exit();

	/* These two touch tasks, which is safe only while we see them exit. */
	fpmode_watch_stop();
	fpmode_live_exit();
	fpmode_hooks_stop();

	/* A probe may have asked for one more review, which does nothing. */
	fpmode_watch_stop();
	fpmode_fpu_exit();
	fpmode_record_exit();
	fpmode_rules_exit();
	fpmode_hooks_exit();
}

module_init(fpmode_init);
module_exit(fpmode_exit);

MODULE_DESCRIPTION("Floating-point control registers as a policy of a process");
MODULE_LICENSE("GPL");
