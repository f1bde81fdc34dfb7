// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A signal handler has returned to another address than it was shown. The copy
 * that it interrupted may hold numbers that the original knows nothing of.
 */

#include "agents/rewrite/x86/rewriter.h"

#define STEPS_MAX 1000
#define X87_EXCEPTION_PENDING 0x80

struct skip {
	const struct rewrite_target *target;
	const struct interruption *at;
	struct instruction original;
	bool has_new_vectors; /* from the handler */
};

static int refuse(const struct rewrite_target *target, uint64_t pc,
		  const char *what)
{
	return task_fail(
		target->task, -ENOTSUP,
		"a signal handler %s at %s+0x%llx, which rewritten code cannot follow; --skip that function",
		what, target->image->binary->path,
		(unsigned long long)(pc - target->object->bias));
}

/* Whether a register may lack its number from one instruction to the next. */
static bool defers_numbers(const struct rewrite_target *target)
{
	const struct arithmetic *arithmetic =
		&target->rewriter->plan->arithmetic;

	return arithmetic->of[SETTING_X87] || arithmetic->of[SETTING_FMA] ||
	       arithmetic->of[SETTING_ROUND] ||
	       arithmetic->of[SETTING_PRECISION] ||
	       routine_in(target->image, target->function).pass;
}

static bool is_same_instruction(const struct instruction *a,
				const struct instruction *b)
{
	for (unsigned int i = 0; i < a->operand_count; i++)
		if (!op_equal(&a->operands[i], &b->operands[i]))
			return false;
	return a->mnemonic == b->mnemonic;
}

static bool is_store(const struct instruction *instruction)
{
	const struct operand *memory = instruction_memory(instruction);

	return memory && memory->written && !memory->read;
}

/* With it left out, the top of the x87 stack is what the register held. */
static bool computes_in_place(const struct skip *skip,
			      const struct instruction *now)
{
	return !is_vex(&skip->original) && !skip->has_new_vectors &&
	       instruction_memory(&skip->original) &&
	       instruction_memory(&skip->original)->size <= sizeof(double) &&
	       (now->mnemonic == ZYDIS_MNEMONIC_FADD ||
		now->mnemonic == ZYDIS_MNEMONIC_FSUB ||
		now->mnemonic == ZYDIS_MNEMONIC_FMUL ||
		now->mnemonic == ZYDIS_MNEMONIC_FDIV);
}

/* The passes do not keep a number that they expect to be overwritten. */
static bool uncovers_lost_number(const struct skip *skip)
{
	const struct instruction *original = &skip->original;

	return defers_numbers(skip->target) && !skip->has_new_vectors &&
	       original->vectors_written & ~original->vectors_read;
}

enum progress {
	SKIP_IMPOSSIBLE,
	SKIP_GOES_ON, /* the instruction itself is yet to come */
	SKIP_DONE,
};

/* What it would come to if @now, which faults, were left out. */
static enum progress judge(const struct skip *skip,
			   const struct instruction *now)
{
	if (is_same_instruction(now, &skip->original))
		return uncovers_lost_number(skip) ? SKIP_IMPOSSIBLE : SKIP_DONE;
	if ((is_store(now) && is_store(&skip->original)) ||
	    computes_in_place(skip, now))
		return SKIP_DONE;
	/* The other passes only look at an operand before it is used. */
	return defers_numbers(skip->target) ? SKIP_IMPOSSIBLE : SKIP_GOES_ON;
}

static int read_instruction(const struct task *task, uint64_t pc,
			    struct instruction *instruction)
{
	struct instruction_bytes code;
	int ret = task_read_instruction(task, pc, &code);

	if (ret)
		return ret;
	return instruction_decode(instruction, code.bytes, code.size, pc) ?
		       0 :
		       -EILSEQ;
}

static int leave_out(const struct skip *skip, const struct instruction *now,
		     struct user_regs_struct *regs)
{
	static const struct instruction_bytes pop = { { 0xdd, 0xd8 }, 2 };
	struct task *task = skip->target->task;
	int ret = 0;

	if (now->mnemonic == ZYDIS_MNEMONIC_FSTP &&
	    !is_same_instruction(now, &skip->original))
		ret = remote_step_instead(task, &pop) ? -EIO : 0;
	regs->rip = now->address + now->length;
	return ret ?: task_set_registers(task, regs);
}

static bool is_within_translation(const struct skip *skip, uint64_t pc)
{
	return task_original_address(skip->target->task, pc) ==
	       skip->at->shown_pc;
}

/*
 * Run the rest of what stands for the instruction, so that the copy's state is
 * as its next instruction expects, but leave out whatever faults.
 */
static int skip_in_copy(const struct skip *skip, struct user_regs_struct *regs)
{
	struct task *task = skip->target->task;
	enum progress progress = SKIP_GOES_ON;
	int ret = 1; /* the first has faulted already */

	regs->rip = skip->at->pc;
	for (int steps = 0; steps < STEPS_MAX && progress &&
			    is_within_translation(skip, regs->rip);
	     steps++) {
		struct instruction now;
		bool faults = ret > 0;

		ret = read_instruction(task, regs->rip, &now);
		if (ret)
			return ret;
		if (faults || is_same_instruction(&now, &skip->original)) {
			progress = judge(skip, &now);
			ret = leave_out(skip, &now, regs);
			if (progress &&
			    is_same_instruction(&now, &skip->original))
				return ret;
		} else {
			ret = remote_step(task);
		}
		if (ret < 0 || task_get_registers(task, regs))
			return ret < 0 ? ret : -ESRCH;
	}
	if (progress == SKIP_DONE)
		return dispositions_put_back(task, SIGTRAP, false);
	return refuse(skip->target, skip->at->shown_pc,
		      "skipped the instruction");
}

/* Whether the original could go on from @at with just the registers. */
static bool is_all_in_registers(const struct rewrite_target *target,
				const struct skip *skip)
{
	const struct installed_copy *installed =
		task_copy_at(target->task, skip->at->pc);

	/* The counting pass keeps one register aside. */
	return skip->original.flow == FLOW_STOP || !installed ||
	       !installed->shared->copy.sites ||
	       !(defers_numbers(target) || target->rewriter->options.pass);
}

static bool decode_original(const struct rewrite_target *target, uint64_t pc,
			    struct instruction *instruction)
{
	uint32_t offset = pc - target_start(target);

	return instruction_decode(
		instruction,
		function_bytes(target->image, target->function) + offset,
		target->function->size - offset, pc);
}

int divert(struct rewriter *rewriter, struct task *task,
	   const struct interruption *at, struct user_regs_struct *regs)
{
	struct rewrite_target target = { .rewriter = rewriter, .task = task };
	struct skip skip = { .target = &target, .at = at };
	uint64_t pc = regs->rip;
	struct fxsave fpu;
	int ret = fxsave_get(task, &fpu);

	if (ret)
		return ret;
	if (target_find(&target, at->shown_pc) &&
	    pc - target_start(&target) < target.function->size &&
	    decode_original(&target, at->shown_pc, &skip.original)) {
		skip.has_new_vectors = memcmp(fpu.vectors, at->vectors,
					      sizeof(fpu.vectors)) != 0;
		if (at->is_fault && skip.original.flow == FLOW_NEXT &&
		    pc == at->shown_pc + skip.original.length)
			return skip_in_copy(&skip, regs);
		if (!is_all_in_registers(&target, &skip))
			return refuse(&target, at->shown_pc,
				      "went on elsewhere in the function");
	}
	if (rewriter->plan->arithmetic.of[SETTING_X87] &&
	    skip.original.flow != FLOW_STOP) {
		fpu.control.tags = 0;
		ret = fxsave_set(task, &fpu);
	}
	return ret ?: arrive_at(rewriter, task, pc);
}

/*
 * The x87 reports an exception at a later instruction, and does not repeat the
 * one that raised it. A handler written for SSE would be called for ever.
 */
int check_retry(struct rewriter *rewriter, struct task *task,
		const struct interruption *at)
{
	struct rewrite_target target = { .rewriter = rewriter, .task = task };
	struct fxsave fpu;

	if (at->signal != SIGFPE || !at->is_fault ||
	    !rewriter->plan->arithmetic.of[SETTING_X87] ||
	    fxsave_get(task, &fpu) ||
	    !(fpu.control.sw & X87_EXCEPTION_PENDING) ||
	    !target_find(&target, at->shown_pc))
		return 0;
	return refuse(&target, at->shown_pc,
		      "returned to an exception that the x87 had raised");
}
