// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * An indirect jump leaves the copy, which is slow and rounds every number in a
 * register. So before the jump of a small switch, its target is compared with
 * the cases, to branch to them directly. The jump stays, and finds the status
 * flags as they were, so a wrong guess at the cases does no harm.
 */
#include "rewrite/x86/copier/session.h"

#define JUMPS_MAX 8
#define CASES_MAX 64
#define TABLE_LENGTH_MAX 4096

struct cases {
	unsigned int count;
	const struct instruction *items[CASES_MAX]; /* by address */
};

/* A table holds addresses, or 32-bit distances from itself. */
static void read_table(struct session *session, uint64_t table,
		       unsigned int size)
{
	const struct rewrite *rewrite = &session->rewrite;

	for (unsigned int i = 0; i < TABLE_LENGTH_MAX; i++) {
		struct operand item = op_memory(
			ZYDIS_REGISTER_RIP, (int64_t)table + i * size, size);
		const uint8_t *bytes = rewrite_read_constant(rewrite, &item);
		uint64_t target = 0;
		size_t index;

		if (!bytes)
			return;
		memcpy(&target, bytes, size);
		if (size == sizeof(int32_t))
			target = table + (int32_t)target;
		/* Some cases may be in the function's cold part, so read on. */
		if (!binary_is_code(rewrite->binary, target - rewrite->bias))
			return;
		index = original_index(session, target);
		if (index != NO_INDEX)
			session->fates[index].is_case = true;
	}
}

void cases_find(struct session *session)
{
	array_for_each(instruction, &session->original.instructions) {
		const struct operand *memory = instruction_memory(instruction);

		if (!memory)
			continue;
		if (instruction->mnemonic == ZYDIS_MNEMONIC_LEA &&
		    memory->base == ZYDIS_REGISTER_RIP) {
			read_table(session, memory->value, sizeof(int32_t));
			read_table(session, memory->value, sizeof(uint64_t));
		} else if (!memory->base && memory->scale == sizeof(uint64_t)) {
			read_table(session, memory->value, sizeof(uint64_t));
		}
	}
}

/* False if there are too many. */
static bool list_cases(const struct session *session, struct cases *cases)
{
	array_for_each(first, &session->original.instructions) {
		if (!session->fates[first->origin].is_case)
			continue;
		if (cases->count == CASES_MAX)
			return false;
		cases->items[cases->count++] = first;
	}
	return cases->count;
}

/* A range of the cases that is still to be searched, at @label. */
struct case_range {
	unsigned int first, end;
	uint32_t label;
};

static void emit_comparison(struct rewrite *rewrite, struct operand target,
			    uint64_t address)
{
	if (target.kind == OPERAND_MEMORY)
		emit(rewrite, CMP, target, op_immediate((int64_t)address));
	else
		emit(rewrite, CMP, target, op_pointer(rewrite, address));
}

/* A compiler may compare before the jump, and branch on that in the cases. */
static void emit_branch_to_case(struct rewrite *rewrite,
				const struct instruction *first)
{
	uint16_t flags = flags_live_before(first);
	uint32_t label = flags ? label_new(rewrite) : first->origin;

	emit(rewrite, JZ, op_label(label));
	if (!flags)
		return;
	edit_cold_begin(rewrite, label);
	flags_restore(rewrite, flags);
	edit_cold_end(rewrite, op_label(first->origin));
}

static void emit_search(struct rewrite *rewrite, struct operand target,
			const struct cases *cases, uint32_t missed)
{
	struct case_range pending[CASES_MAX] = { { 0, cases->count,
						   label_new(rewrite) } };

	for (unsigned int count = 1; count;) {
		struct case_range range = pending[--count];

		label_place(rewrite, range.label);
		while (range.first < range.end) {
			unsigned int middle = (range.first + range.end) / 2;
			const struct instruction *one = cases->items[middle];

			emit_comparison(rewrite, target, one->address);
			emit_branch_to_case(rewrite, one);
			if (middle + 1 < range.end) {
				pending[count] = (struct case_range){
					middle + 1, range.end,
					label_new(rewrite)
				};
				emit(rewrite, JNBE,
				     op_label(pending[count++].label));
			}
			range.end = middle;
		}
		emit(rewrite, JMP, op_label(missed));
	}
}

static bool is_switch(const struct instruction *instruction)
{
	return instruction->flow == FLOW_INDIRECT &&
	       !instruction->operands[0].base;
}

static int switches_run(struct rewrite *rewrite)
{
	struct cases cases = { 0 };
	unsigned int jumps = 0;

	array_for_each(instruction, &rewrite->code->instructions)
		jumps += is_switch(instruction);
	/* Go's loops must pass an entry, where they can be preempted. */
	if (!jumps || jumps > JUMPS_MAX || rewrite->compiler == COMPILER_GO ||
	    !list_cases(session_of(rewrite), &cases))
		return 0;
	array_for_each(jump, &rewrite->code->instructions) {
		uint32_t missed;

		/* Memory can be compared only with a 32-bit number. */
		if (!is_switch(jump) ||
		    (jump->operands[0].kind == OPERAND_MEMORY &&
		     cases.items[cases.count - 1]->address > INT32_MAX))
			continue;
		edit_before(rewrite, jump);
		missed = label_new(rewrite);
		flags_save(rewrite, STATUS_FLAGS);
		emit_search(rewrite, jump->operands[0], &cases, missed);
		label_place(rewrite, missed);
		flags_restore(rewrite, STATUS_FLAGS);
	}
	return 0;
}

const struct pass switches_pass = {
	.name = "switches",
	.states_requirements = true,
	.run = switches_run,
};
