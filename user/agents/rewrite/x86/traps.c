// SPDX-License-Identifier: LGPL-2.1-or-later
/* A thread has run into a trap: is it ours, and where should it go on? */
#include "agents/rewrite/x86/rewriter.h"

#define OPCODE_INT 0xcd
#define OPCODE_ESCAPE 0x0f /* with which ud2 begins */

/* The entry that starts at @pc, or whose jump covers it. */
static const struct copy_entry *entry_over(const struct rewrite_target *target,
					   uint64_t pc)
{
	const struct installed_copy *installed = target_copy(target);

	return installed ? copy_entry_over(installed, pc) : NULL;
}

/* An entry that is too short for a jump stays a trap. */
static bool enter_by_trap(const struct rewrite_target *target, uint64_t *pc)
{
	const struct copy_entry *entry = entry_over(target, *pc);

	if (!entry || entry->is_jump)
		return false;
	*pc = target_copy(target)->start + entry->offset;
	return true;
}

static bool is_covered(const struct rewrite_target *target, uint64_t pc)
{
	const struct copy_entry *entry = entry_over(target, pc);

	return entry && entry->original != pc - target_start(target);
}

/* Another thread may have arrived there a moment sooner. */
static bool was_covered(const struct rewrite_target *target, uint32_t offset)
{
	const struct installed_copy *installed = target_copy(target);

	if (!installed)
		return false;
	array_for_each(arrival, &installed->shared->arrivals)
		if (*arrival == offset)
			return true;
	return false;
}

int arrive_at(struct rewriter *rewriter, struct task *task, uint64_t pc)
{
	struct rewrite_target target = { rewriter, task,
					 .task_must_rest = true };

	if (space_of(rewriter, task)->is_native || !target_find(&target, pc) ||
	    !is_covered(&target, pc))
		return 0;
	return install_function(&target, pc - target_start(&target));
}

static int first_use(struct rewrite_target *target)
{
	uint8_t interest = interest_in(target->image, target->function);
	int ret = interest & INTEREST_GS ? gs_examine(target) : 0;

	if (ret || space_of(target->rewriter, target->task)->is_native)
		return ret;
	if (!(interest & INTEREST_PASS))
		return restore_function(target);
	return install_function(target, 0);
}

static bool is_ours(const struct rewrite_target *target, uint64_t pc,
		    int signal)
{
	const struct image *image = target->image;
	uint32_t offset = pc - target_start(target);
	const uint8_t *original =
		binary_bytes(image->binary, pc - target->object->bias, 1);

	if (!interest_in(image, target->function))
		return false;
	if (signal == SIGILL)
		return is_covered(target, pc) || (was_covered(target, offset) &&
						  *original != OPCODE_ESCAPE);
	/* The program may have traps of its own, in either encoding. */
	if (*original == TRAP_BYTE ||
	    (offset && original[-1] == OPCODE_INT && *original == 3))
		return false;
	return offset < trapped_size(target->function) || target_copy(target);
}

static int redirect(struct rewrite_target *target, uint64_t *pc, int signal)
{
	uint32_t offset = *pc - target_start(target);
	uint8_t byte;
	int ret = task_read(target->task, *pc, &byte, 1);

	if (ret)
		return ret;
	/* Another thread may have got here first. */
	if (signal == SIGTRAP ? byte != TRAP_BYTE : !is_covered(target, *pc))
		return 0;
	if (enter_by_trap(target, pc))
		return 0;
	if (offset && target_copy(target))
		return install_function(target, offset);
	return first_use(target);
}

int serve_trap(struct rewriter *rewriter, struct task *task,
	       const siginfo_t *info, struct user_regs_struct *regs)
{
	struct rewrite_target target = { .rewriter = rewriter, .task = task };
	int signal = info->si_signo, ret;
	uint64_t pc = regs->rip - (signal == SIGTRAP);

	if (!(signal == SIGTRAP && info->si_code == SI_KERNEL) &&
	    !(signal == SIGILL && info->si_code > 0))
		return SIGNAL_DELIVER;
	if (!target_find(&target, pc) || !is_ours(&target, pc, signal))
		return SIGNAL_DELIVER;

	if (dispositions_repair(task, signal) == -ESRCH)
		return -ESRCH;
	ret = gs_check(rewriter, task, regs) ?: redirect(&target, &pc, signal);
	regs->rip = pc;
	return ret ?: task_set_registers(task, regs) ?: SIGNAL_CONSUMED;
}
