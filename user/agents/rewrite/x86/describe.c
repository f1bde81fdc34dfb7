// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Where a stopped thread has the numbers that the original has in its registers.
 * A program that is not debugged should not pay for such a record, so the passes
 * are run again when it is first asked for.
 */
#include "agents/rewrite/x86/rewriter.h"

struct silent_host {
	struct copier_host base;
	const struct rewrite_target *target;
};

static bool host_allows(struct copier_host *host, uint64_t address,
			const char *callee)
{
	return target_allows(
		container_of(host, struct silent_host, base)->target, address,
		callee);
}

static void host_notice(struct copier_host *host __attribute__((unused)),
			const char *text __attribute__((unused)))
{
}

/* No code will use it. */
static uint64_t host_allocate(struct copier_host *host,
			      size_t size __attribute__((unused)),
			      bool executable __attribute__((unused)))
{
	return target_start(
		container_of(host, struct silent_host, base)->target);
}

static int describe_function(const struct rewrite_target *target,
			     struct shared_copy *shared)
{
	struct silent_host host = { .base = { .allows = host_allows,
					      .notice = host_notice,
					      .allocate = host_allocate },
				    .target = target };
	struct copier_job job = target_job(target, shared);
	struct copy copy CLEANUP(copy_free) = {};
	struct pass_list passes = *job.passes;
	const char *refusal;
	int ret;

	if (shared->is_described)
		return 0;
	passes.passes[passes.count++] = &losses_pass;
	job.passes = &passes;
	job.host = &host.base;
	job.displaced = &shared->displaced;
	shared->displaced.count = 0;
	ret = copy_function(&job, &copy, &refusal);
	shared->is_described = !ret;
	return ret;
}

static bool decode_at(const struct task *task, uint64_t address,
		      struct instruction *instruction)
{
	struct instruction_bytes code;

	return !task_read_instruction(task, address, &code) &&
	       instruction_decode(instruction, code.bytes, code.size, address);
}

/* What @instruction, which has run, has done to the place of @number. */
static void follow(const struct instruction *instruction,
		   struct displaced *number)
{
	unsigned int other = instruction->operands[0].reg - ZYDIS_REGISTER_ST0;
	bool is_stacked = number->whereabouts == ON_X87_STACK;

	if (instruction->mnemonic == ZYDIS_MNEMONIC_FLD) {
		number->at += is_stacked;
	} else if (instruction->mnemonic == ZYDIS_MNEMONIC_FXCH) {
		if (is_stacked && (!number->at || number->at == other))
			number->at ^= other;
	} else if (instruction->flow != FLOW_NEXT ||
		   (instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
		    (instruction->opcode & 0xf8) == 0xd8)) {
		number->whereabouts = NOT_KEPT;
	}
}

/* A fault leaves a thread amid the code for one instruction. */
static void follow_up_to(const struct task *task,
			 const struct installed_copy *installed, uint64_t pc,
			 struct copy_state *state)
{
	uint64_t at = copy_address_of(installed, state->pc);
	struct instruction instruction;

	for (; at && at < pc && decode_at(task, at, &instruction);
	     at += instruction.length) {
		array_for_each(number, &state->displaced)
			follow(&instruction, number);
		if (instruction.flow != FLOW_NEXT)
			return;
	}
	array_for_each(number, &state->displaced)
		if (at != pc)
			number->whereabouts = NOT_KEPT;
}

int describe_copy(struct agent *agent, struct task *task,
		  struct copy_state *state)
{
	struct rewrite_target target = { .rewriter = rewriter_of(agent),
					 .task = task };
	const struct installed_copy *installed;
	struct user_regs_struct regs;
	struct instruction call;
	bool is_inside;
	int ret = task_get_registers(task, &regs);

	if (ret || !target_find(&target, state->pc))
		return ret;
	installed = task_copy_at(task, regs.rip);
	is_inside = installed;
	/* It may have left the copy just to make a call, and lost numbers there. */
	if (!is_inside && decode_at(task, regs.rip, &call) &&
	    call.flow == FLOW_CALL)
		installed = target_copy(&target);
	if (!installed)
		return 0;
	ret = describe_function(&target, installed->shared);
	array_for_each(number, &installed->shared->displaced)
		if (!ret &&
		    number->original == state->pc - installed->original &&
		    (is_inside || number->size == ZMM_SIZE))
			ret = array_append(&state->displaced, *number);
	if (is_inside)
		follow_up_to(task, installed, regs.rip, state);
	return ret;
}
