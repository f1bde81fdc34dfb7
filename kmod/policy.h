/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef FPMODE_POLICY_H
#define FPMODE_POLICY_H

#include "registers.h"

struct linux_binprm;
struct task_struct;

struct fpmode_policy {
	struct fpmode_change change;

	/* Only the task, or its parent during the fork, touches these. */
	struct fpmode_rules *rules;
	bool exempt_next;
};

/* The current task's. The rules stay valid while it is in this system call. */
void fpmode_policy_get(struct fpmode_policy *policy);

/* Takes a reference of its own to the rules. */
int fpmode_policy_set(const struct fpmode_policy *policy);

/* What happens to the current task. None of these may sleep. */
void fpmode_policy_fork(struct task_struct *child);
void fpmode_policy_exec(const struct linux_binprm *exec);
void fpmode_policy_deliver_signal(void);
void fpmode_policy_return_to_user(void);

#endif
