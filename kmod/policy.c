// SPDX-License-Identifier: GPL-2.0-only
/* Carries a policy across fork, exec and the start of a signal handler. */
#include <linux/binfmts.h>
#include <linux/pid.h>
#include <linux/sched.h>

#include "fpu.h"
#include "hooks.h"
#include "pending.h"
#include "record.h"
#include "rules.h"

void fpmode_policy_get(struct fpmode_policy *policy)
{
	struct fpmode_record *record = fpmode_record_lock(current);

	*policy = (struct fpmode_policy){};
	if (record) {
		*policy = record->policy;
		fpmode_record_unlock(record);
	}
}

/* Unlocks @record. */
static void replace_policy(struct fpmode_record *record,
			   const struct fpmode_policy *policy)
{
	struct fpmode_rules *old_rules = record->policy.rules;

	record->policy = *policy;
	fpmode_rules_get(policy->rules);
	fpmode_record_unlock(record);
	fpmode_rules_put(old_rules);
}

int fpmode_policy_set(const struct fpmode_policy *policy)
{
	struct fpmode_record *record = fpmode_record_lock(current);
	int err;

	if (record) {
		replace_policy(record, policy);
		return 0;
	}
	if (fpmode_change_is_empty(&policy->change))
		return 0;

	err = fpmode_hooks_get(&fpmode_task_hooks);
	if (err)
		return err;
	record = fpmode_record_create(current, GFP_KERNEL);
	if (!IS_ERR(record))
		replace_policy(record, policy);
	fpmode_hooks_put(&fpmode_task_hooks);
	return PTR_ERR_OR_ZERO(record);
}

/* What a child takes from its parent's record. */
struct inheritance {
	struct fpmode_policy policy;
	struct fpmode_change active;
	struct fpmode_change recent; /* see struct fpmode_watch */
	struct fpmode_change catch_up;
	bool dormant;
};

static void bequeath(struct fpmode_record *parent, struct inheritance *out)
{
	struct fpmode_state state;

	*out = (struct inheritance){
		.policy = parent->policy,
		.active = parent->active,
		.dormant = parent->dormant,
	};
	if (parent->watch.stage == FPMODE_WATCH_OFF)
		return;

	/* A set may have come since the kernel copied the registers. */
	fpmode_flush_current(parent);
	fpmode_fpu_read_current(&state);
	out->recent = parent->watch.change;
	out->catch_up = parent->watch.change;
	fpmode_for_each_register(r)
		out->catch_up.value[r] = state.control[r] & out->recent.mask[r];
}

void fpmode_policy_fork(struct task_struct *child)
{
	struct fpmode_record *record = fpmode_record_lock(current);
	struct inheritance inherited;
	bool watched;

	if (!record)
		return;
	bequeath(record, &inherited);
	fpmode_record_unlock(record);

	/* A new process has a copy of the stack, signal frames and all. */
	watched = child->mm != current->mm &&
		  !fpmode_change_is_empty(&inherited.recent);

	record = fpmode_record_create(child, GFP_ATOMIC);
	if (IS_ERR(record)) {
		pr_warn_ratelimited("no memory: task %d loses its policy\n",
				    task_pid_nr(child));
		return;
	}

	/* The child is visible already, and a set that has found it wins. */
	fpmode_change_merge(&inherited.policy.change, &record->active);
	fpmode_change_merge(&inherited.active, &record->active);
	fpmode_change_merge(&inherited.recent, &record->active);
	fpmode_change_merge(&inherited.catch_up, &record->active);

	fpmode_fpu_change_saved(child, &inherited.catch_up);
	record->active = inherited.active;
	record->dormant = inherited.dormant;
	if (watched)
		fpmode_watch_start(record, &inherited.recent);
	replace_policy(record, &inherited.policy);
	if (watched)
		fpmode_watch_schedule_review();
}

void fpmode_policy_exec(const struct linux_binprm *exec)
{
	struct fpmode_record *record;
	struct fpmode_policy policy;
	bool selected;

	/* Matching may take a while, so it is done with interrupts on. */
	fpmode_policy_get(&policy);
	selected = policy.exempt_next ||
		   fpmode_rules_select(policy.rules, exec);

	record = fpmode_record_lock(current);
	if (!record)
		return;
	if (exec->secureexec)
		record->policy.change = (struct fpmode_change){};
	record->policy.exempt_next = false;
	record->dormant = !selected;
	record->active = selected ? record->policy.change :
				    (struct fpmode_change){};
	record->watch.change = (struct fpmode_change){};

	/* Every bit is written, for a set may have come since the reset. */
	fpmode_for_each_register(r) {
		record->pending.mask[r] = fpmode_fpu_writable[r];
		record->pending.value[r] = fpmode_fpu_defaults[r] &
					   fpmode_fpu_writable[r];
	}
	fpmode_change_merge(&record->pending, &record->active);
	fpmode_flush_current(record);

	if (fpmode_change_is_empty(&record->policy.change))
		fpmode_record_remove(record);
	else
		fpmode_record_unlock(record);
}

static void finish_entering_handler(struct fpmode_record *record)
{
	if (record->entering_handler)
		fpmode_fpu_change_current(&record->active);
	record->entering_handler = false;
}

/* The kernel is about to save the registers in a frame. */
void fpmode_policy_deliver_signal(void)
{
	struct fpmode_record *record = fpmode_record_lock(current);

	if (!record)
		return;

	/* A signal may interrupt a handler before its first instruction. */
	finish_entering_handler(record);
	fpmode_flush_current(record);
	fpmode_watch_note_frame(record);

	if (FPMODE_FPU_RESETS_FOR_HANDLER &&
	    !fpmode_change_is_empty(&record->active)) {
		record->entering_handler = true;
		fpmode_fpu_notify_on_return(true);
	}
	fpmode_record_unlock(record);
}

void fpmode_policy_return_to_user(void)
{
	struct fpmode_record *record = fpmode_record_lock(current);

	if (!record)
		return;
	finish_entering_handler(record);
	fpmode_flush_current(record);
	fpmode_record_unlock(record);
}
