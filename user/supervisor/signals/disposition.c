// SPDX-License-Identifier: LGPL-2.1-or-later
/* Repairs the signal actions and masks that our traps make the kernel reset. */
#include "supervisor/signals/disposition.h"

#include "base/proc.h"
#include "supervisor/core/core.h"
#include "supervisor/space/remote.h"

#define STANDARD_SIGNALS 0x7fffffff
#define NEARLY_ALL_SIGNALS 20

/* Only the rewriter's traps raise the last two, and it reports every change. */
static const int trap_signals[TRAP_SIGNALS] = { SIGTRAP, SIGFPE, SIGILL,
						SIGSEGV };

/* The stack may be a small one, with other data below, so leave it as it was. */
static int exchange_action(struct task *task, int signal,
			   struct disposition *disposition, bool set)
{
	struct system_call call = { SYS_rt_sigaction,
				    { signal, 0, 0, sizeof(uint64_t) } };
	uint64_t *action = disposition->action, buffer;
	uint8_t saved[sizeof(disposition->action)];
	struct user_regs_struct regs;
	int ret = task_get_registers(task, &regs);

	if (ret)
		return ret;
	buffer = (REGS_SP(&regs) - RED_ZONE - sizeof(saved)) & -16ULL;
	call.args[set ? 1 : 2] = buffer;
	ret = task_read(task, buffer, saved, sizeof(saved));
	if (ret)
		return ret;
	ret = task_write(task, buffer, action, sizeof(saved));
	ret = ret ?: (int)remote_syscall(task, &call);
	ret = ret ?: task_read(task, buffer, action, sizeof(saved));
	task_write(task, buffer, saved, sizeof(saved));
	return ret;
}

static unsigned int kind_in(const struct proc_status *status, int signal)
{
	if (status->caught_signals & SIGNAL_BIT(signal))
		return ACTION_CATCH;
	if (status->ignored_signals & SIGNAL_BIT(signal))
		return ACTION_IGNORE;
	return ACTION_DEFAULT;
}

static struct disposition *disposition_of(const struct task *task, int signal)
{
	for (size_t i = 0; i < TRAP_SIGNALS; i++)
		if (trap_signals[i] == signal)
			return &task->process->dispositions.all[i];
	return NULL;
}

static int learn(struct task *task, const struct proc_status *status,
		 int signal)
{
	struct disposition *disposition = disposition_of(task, signal);
	int ret;

	*disposition = (struct disposition){ .kind = kind_in(status, signal) };
	if (disposition->kind == ACTION_IGNORE)
		disposition->action[0] = (uintptr_t)SIG_IGN;
	if (disposition->kind != ACTION_CATCH)
		return 0;
	ret = exchange_action(task, signal, disposition, false);
	if (ret)
		disposition->kind = ACTION_DEFAULT;
	return ret == -ESRCH ? ret : 0;
}

void dispositions_init(struct task *task)
{
	struct dispositions *known = &task->process->dispositions;
	struct proc_status status;

	proc_status(task->tid, &status);
	status.caught_signals = 0;
	known->followed = known->reported = known->expects_faults = false;
	/* An ignored signal stays so through exec. */
	for (size_t i = 0; i < TRAP_SIGNALS; i++)
		if (!known->all[i].is_postponed ||
		    known->all[i].kind != ACTION_IGNORE)
			learn(task, &status, trap_signals[i]);
}

int dispositions_read(struct task *task)
{
	struct proc_status status;

	if (task->process->dispositions.reported)
		return 0;
	if (proc_status(task->tid, &status))
		return -ESRCH;
	if (task->process->dispositions.expects_faults &&
	    learn(task, &status, SIGSEGV))
		return -ESRCH;
	return learn(task, &status, SIGTRAP) ?: learn(task, &status, SIGFPE);
}

void dispositions_note_handler(struct task *task, int signal)
{
	struct disposition *disposition = disposition_of(task, signal);
	uint32_t flags;

	if (!disposition || disposition->kind != ACTION_CATCH)
		return;
	memcpy(&flags, (const char *)disposition->action + task_word_size(task),
	       sizeof(flags));
	if (flags & SA_RESETHAND)
		disposition->kind = ACTION_DEFAULT;
}

int dispositions_record_mask(const struct task *task)
{
	uint64_t blocked;

	if (!task->mask_record)
		return 0;
	return remote_get_blocked(task, &blocked) ?:
		       task_write(task, task->mask_record, &blocked,
				  sizeof(blocked));
}

/*
 * One if @signal was blocked until a trap raised it, or else zero. It is -ENODATA
 * without a record, and if code that nobody follows has changed the mask.
 */
static int recall_blocking(const struct task *task, int signal)
{
	uint64_t recorded, blocked;

	if (!task->process->dispositions.reported || !task->mask_record ||
	    task_read_word(task, task->mask_record, &recorded) ||
	    remote_get_blocked(task, &blocked) ||
	    (recorded & ~SIGNAL_BIT(signal)) != blocked)
		return -ENODATA;
	return recorded != blocked;
}

static int restore_action(struct task *task, int signal)
{
	struct disposition *disposition = disposition_of(task, signal);
	/* To ignore a signal discards it, even while it is blocked. */
	bool is_discarded = disposition->kind == ACTION_IGNORE &&
			    remote_is_pending(task, signal);
	int ret = exchange_action(task, signal, disposition, true);

	if (is_discarded)
		remote_send_signal(task, signal);
	disposition->is_postponed = ret;
	return ret;
}

/*
 * A sandbox may kill the program for our call. If we will hear when the action
 * matters, the call can wait until then, and that is mostly for ever.
 */
static int restore_when_safe(struct task *task, int signal)
{
	struct disposition *disposition = disposition_of(task, signal);

	if (!disposition->is_postponed &&
	    !(task->process->dispositions.reported &&
	      remote_is_sandboxed(task)))
		return restore_action(task, signal);
	disposition->is_postponed = true;
	return 0;
}

/* The kernel keeps one instance of a signal, so the trap's has been dropped. */
static bool stands_for_trap(const struct task *task, int signal)
{
	siginfo_t info = { 0 };

	trace_request(PTRACE_GETSIGINFO, task->tid, 0, (uintptr_t)&info);
	return info.si_signo == signal && info.si_code <= 0;
}

void dispositions_uncover_trap(const struct task *task, siginfo_t *info)
{
	struct user_regs_struct regs;

	/* After a handler's return the record is behind, but nothing has run. */
	if ((info->si_signo == SIGTRAP || info->si_signo == SIGILL) &&
	    info->si_code <= 0 && recall_blocking(task, info->si_signo) > 0 &&
	    !task_get_registers(task, &regs) && REGS_CAN_RUN(&regs))
		info->si_code = SI_KERNEL;
}

int dispositions_put_back(struct task *task, int signal, bool was_blocked)
{
	unsigned int kind = disposition_of(task, signal)->kind;
	uint64_t blocked = 0;
	int ret = 0;

	if (was_blocked) {
		ret = remote_get_blocked(task, &blocked);
		blocked |= SIGNAL_BIT(signal);
		ret = ret ?: remote_set_blocked(task, blocked);
		if (!ret && stands_for_trap(task, signal))
			ret = remote_requeue_signal(task, signal);
	}
	if (ret || kind == ACTION_DEFAULT ||
	    (kind == ACTION_CATCH && !was_blocked))
		return ret;
	return restore_when_safe(task, signal);
}

/*
 * With the default action and no record, nothing tells whether the signal was
 * blocked. It is left unblocked unless the thread has shut out nearly all others.
 */
static bool blocks_everything(uint64_t blocked, int signal)
{
	return __builtin_popcountll(blocked & STANDARD_SIGNALS) >=
		       NEARLY_ALL_SIGNALS &&
	       (signal != SIGFPE || blocked & SIGNAL_BIT(SIGILL));
}

static int repair_without_record(struct task *task, int signal)
{
	struct disposition *before = disposition_of(task, signal);
	bool followed = task->process->dispositions.followed, was_blocked;
	struct proc_status status = { 0 };
	uint64_t blocked;
	int ret = remote_get_blocked(task, &blocked);

	if (ret)
		return ret;
	if ((!followed || before->kind != ACTION_DEFAULT) &&
	    proc_status(task->tid, &status))
		return -ESRCH;
	/* The trap has done no harm. */
	if (kind_in(&status, signal) != ACTION_DEFAULT) {
		if (followed && before->kind == kind_in(&status, signal))
			return 0;
		return learn(task, &status, signal);
	}
	was_blocked = blocks_everything(blocked, signal) ||
		      (before->kind == ACTION_CATCH && followed &&
		       !before->is_postponed);
	/* The program has given up its handler since we last looked. */
	if (before->kind == ACTION_CATCH && !was_blocked && !followed)
		before->kind = ACTION_DEFAULT;
	return dispositions_put_back(task, signal, was_blocked);
}

int dispositions_repair(struct task *task, int signal)
{
	int was_blocked = recall_blocking(task, signal);

	if (was_blocked < 0)
		return repair_without_record(task, signal);
	return dispositions_put_back(task, signal, was_blocked);
}

/* By our choice, or by a trap in another thread that is yet to be served. */
static bool is_reset(const struct task *task, int signal)
{
	const struct disposition *disposition = disposition_of(task, signal);
	struct proc_status status;

	if (!disposition || disposition->kind == ACTION_DEFAULT ||
	    !task->process->dispositions.reported)
		return false;
	return disposition->is_postponed ||
	       (signal == SIGTRAP && !proc_status(task->tid, &status) &&
		kind_in(&status, signal) == ACTION_DEFAULT);
}

int dispositions_serve_call(struct task *task, int signal, uint64_t action)
{
	struct disposition new = { .kind = ACTION_CATCH };
	long result;

	/* If this is refused, so is the program's own call. */
	if (is_reset(task, signal) && restore_action(task, signal) == -ESRCH)
		return -ESRCH;
	if (!action || task_read(task, action, new.action, sizeof(new.action)))
		return 0;
	/* At once, so that no other thread's trap is served in between. */
	result = remote_step_call(task);
	if (result)
		return result == -ESRCH ? -ESRCH : 0;
	if (new.action[0] == (uintptr_t)SIG_DFL)
		new.kind = ACTION_DEFAULT;
	if (new.action[0] == (uintptr_t)SIG_IGN)
		new.kind = ACTION_IGNORE;
	*disposition_of(task, signal) = new;
	return 0;
}

int dispositions_prepare_delivery(struct task *task, const siginfo_t *info)
{
	int signal = info->si_signo, ret;
	bool is_forced = info->si_code > 0;

	if (!is_reset(task, signal))
		return SIGNAL_DELIVER;
	if (disposition_of(task, signal)->kind == ACTION_IGNORE)
		return is_forced ? SIGNAL_DELIVER : SIGNAL_CONSUMED;
	/* The program's own trap has reset it, as it would have anyway. */
	if (is_forced && recall_blocking(task, signal) > 0)
		return SIGNAL_DELIVER;
	ret = remote_requeue_signal(task, signal);
	ret = ret ?: restore_action(task, signal);
	if (ret && ret != -ESRCH) {
		task_kill(
			task,
			"its seccomp filter forbids the rt_sigaction() with which fpmode puts back a signal handler");
		return -ESRCH;
	}
	return ret ?: SIGNAL_CONSUMED;
}
