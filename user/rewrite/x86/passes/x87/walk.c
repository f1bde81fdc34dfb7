// SPDX-License-Identifier: LGPL-2.1-or-later
/* Translate block by block, and handle the edges between them. */
#include "rewrite/x86/passes/x87/machine.h"

/* A block with only one way in starts as its predecessor ends. */
struct pending_block {
	uint32_t block;
	struct x87_state machine;
};

struct x87_walk {
	struct translator t;
	const struct code *code;
	ARRAY(struct pending_block) pending;
	struct liveness *after; /* each instruction of the block at hand */
};

static bool is_join(const struct block *block)
{
	return block->predecessors + (block->entry != ENTRY_NONE) > 1;
}

static int follow_edge(struct x87_walk *walk, uint32_t target)
{
	struct join join;

	if (is_join(&walk->code->blocks.items[target])) {
		join_plan(walk->t.facts, target, &join);
		join_enter(&walk->t, &join);
		return 0;
	}
	return array_append(&walk->pending,
			    (struct pending_block){ target, *walk->t.machine });
}

static void leave(struct translator *t, const struct liveness *live)
{
	struct join nothing = { .live = live };

	join_enter(t, &nothing);
	rewrite_assert(t->rewrite, !t->machine->depth);
}

/* On a copy of the machine, since the other edge starts from the same state. */
static int take_branch(struct x87_walk *walk, const struct block *block,
		       const struct instruction *branch)
{
	struct x87_state *machine = walk->t.machine, copy = *machine;
	struct liveness outside;
	int ret = 0;

	walk->t.machine = &copy;
	if (block->taken == NO_BLOCK) {
		live_outside(walk->t.facts, branch, &outside);
		leave(&walk->t, &outside);
	} else {
		ret = follow_edge(walk, block->taken);
	}
	walk->t.machine = machine;
	return ret;
}

/* The low bit of a condition negates it. loop and jrcxz have no opposite. */
static ZydisMnemonic opposite_of(const struct instruction *branch)
{
	const uint8_t bytes[] = { 0x70 | (branch->opcode % 16 ^ 1), 0 };
	struct instruction opposite;

	if (branch->opcode / 16 != (branch->opcode_map ? 8 : 7) ||
	    !instruction_decode(&opposite, bytes, sizeof(bytes), 0))
		return ZYDIS_MNEMONIC_INVALID;
	return opposite.mnemonic;
}

/* Code for the taken edge goes in line if that closes a loop, or else aside. */
static void reroute_branch(struct x87_walk *walk, const struct block *block,
			   const struct instruction *branch)
{
	struct rewrite *rewrite = walk->t.rewrite;
	bool in_line = block->taken <= branch->block && opposite_of(branch);
	struct instruction detour = *branch;
	uint32_t label = label_new(rewrite);

	edit_replace(rewrite, branch);
	detour.operands[0] = op_label(label);
	if (in_line) {
		emit_mnemonic(rewrite, opposite_of(branch), op_label(label));
		take_branch(walk, block, branch);
		emit(rewrite, JMP, branch->operands[0]);
		label_place(rewrite, label);
		return;
	}
	emit_copy(rewrite, &detour);
	edit_cold_begin(rewrite, label);
	take_branch(walk, block, branch);
	edit_cold_end(rewrite, branch->operands[0]);
}

static int end_with_branch(struct x87_walk *walk, const struct block *block,
			   const struct instruction *branch)
{
	int ret;

	walk->t.is_trial = true;
	walk->t.emitted = 0;
	ret = take_branch(walk, block, branch);
	walk->t.is_trial = false;
	if (walk->t.emitted)
		reroute_branch(walk, block, branch);
	return ret;
}

static void prepare_call(struct x87_walk *walk, const struct block *block,
			 const struct instruction *call)
{
	struct translator *t = &walk->t;
	bool is_wanted = false, is_passed_on = call->flow != FLOW_CALL;

	if (block->next != NO_BLOCK) {
		const struct liveness *after = &t->facts->live[block->next];

		is_wanted = result_wanted_width(after);
		is_passed_on = after->kinds[0] & LIVE_RESULT;
	}
	if (!t->facts->passes_long_results || (!is_wanted && !is_passed_on))
		return;
	if (libm_offer_result(t, call)) {
		edit_prefer(t->rewrite, call);
	} else if (is_wanted) {
		/* A callee that offers nothing must not seem to offer an old one. */
		result_withdraw(t);
		edit_prefer(t->rewrite, call);
	}
}

static int end_block(struct x87_walk *walk, const struct block *block)
{
	const struct instruction *last = block_last(walk->code, block);
	int ret = 0;

	if (last->flow == FLOW_BRANCH)
		ret = end_with_branch(walk, block, last);
	if (falls_through(last)) {
		edit_after(walk->t.rewrite, last);
		values_settle(&walk->t);
		if (ret || block->next == NO_BLOCK)
			return ret;
		return follow_edge(walk, block->next);
	}
	if (block->taken != NO_BLOCK)
		return follow_edge(walk, block->taken);
	leave(&walk->t, walk->t.live);
	if (last->flow != FLOW_RETURN && last->flow != FLOW_STOP)
		prepare_call(walk, block, last);
	return 0;
}

static int translate_block(struct x87_walk *walk, uint32_t index)
{
	const struct block *block = &walk->code->blocks.items[index];
	const struct instruction *first = block_first(walk->code, block);
	const struct x87_step *steps = &walk->t.facts->steps[block->first];
	uint32_t count = block->end - block->first;
	struct translator *t = &walk->t;

	live_at_end(t->facts, block, &walk->after[count - 1]);
	for (uint32_t i = count - 1; i; i--) {
		walk->after[i - 1] = walk->after[i];
		live_step_back(&steps[i], &walk->after[i - 1]);
	}
	t->live = t->live_before = &t->facts->live[index];
	t->free_depth = steps->free_depth;
	t->selection = (struct selection){ 0 };
	edit_before(t->rewrite, first);
	cells_drop_dead(t);
	for (uint32_t i = 0; i < count; i++) {
		if (i)
			machine_describe(t, &first[i]);
		edit_before(t->rewrite, &first[i]);
		t->free_depth = steps[i].free_depth;
		if (steps[i].kind == STEP_OTHER || steps[i].kind == STEP_X87)
			values_settle(t);
		/* Soon there may be no register left to round numbers in. */
		if (steps[i].kind == STEP_X87 && t->free_depth < FREE_DEPTH_MIN)
			leave(t, t->live);
		t->live = &walk->after[i];
		step_translate(t, &steps[i]);
		t->live_before = t->live;
		selection_track(t, &steps[i]);
	}
	return end_block(walk, block);
}

static void arrive(struct translator *t, uint32_t index)
{
	const struct block *block = &t->facts->code->blocks.items[index];
	unsigned int width = result_wanted_width(&t->facts->live[index]);
	uint16_t flags = flags_live_before(block_first(t->facts->code, block));

	*t->machine = (struct x87_state){ 0 };
	if (!width || !is_return_site(t->facts, block) ||
	    t->free_depth < FREE_DEPTH_MIN)
		return;
	/* A branch may lead here too, after a call that never returns. */
	flags_save(t->rewrite, flags);
	result_accept(t, &t->facts->live[index]);
	flags_restore(t->rewrite, flags);
}

/* The edge from a call is not a way in: control comes back by the entry. */
static bool has_only_entry(const struct code *code, const struct block *block)
{
	bool after_call = block->first && block[-1].reachable &&
			  ends_in_call(code, block - 1);

	return block->entry && block->predecessors == after_call;
}

static void start_root(struct x87_walk *walk, uint32_t index)
{
	const struct block *block = &walk->code->blocks.items[index];
	struct translator *t = &walk->t;
	struct join join;

	t->free_depth = t->facts->steps[block->first].free_depth;
	if (has_only_entry(walk->code, block)) {
		edit_before(t->rewrite, block_first(walk->code, block));
		arrive(t, index);
		return;
	}
	join_plan(t->facts, index, &join);
	if (block->entry && (join.count || join.homed)) {
		edit_entry(t->rewrite, block);
		arrive(t, index);
		join_enter(t, &join);
	}
	join_assume(t, &join);
	machine_describe(t, block_first(walk->code, block));
}

static int translate_blocks(struct x87_walk *walk)
{
	struct x87_state *machine = walk->t.machine;
	int ret = 0;

	for (uint32_t i = 0; !ret && i < walk->code->blocks.count; i++) {
		const struct block *block = &walk->code->blocks.items[i];

		if (!block->entry && !is_join(block))
			continue;
		start_root(walk, i);
		ret = translate_block(walk, i);
		while (!ret && walk->pending.count) {
			const struct pending_block *next =
				&walk->pending.items[--walk->pending.count];

			*machine = next->machine;
			machine_describe(
				&walk->t,
				block_first(
					walk->code,
					&walk->code->blocks.items[next->block]));
			ret = translate_block(walk, next->block);
		}
	}
	return ret;
}

int x87_translate(struct flow_facts *facts)
{
	struct x87_state machine;
	struct x87_walk walk = {
		.t = { facts, facts->rewrite, &machine },
		.code = facts->code,
	};
	uint32_t longest = 1;
	int ret;

	array_for_each(instruction, &facts->code->instructions)
		walk.t.changes_xmm1 |= instruction->vectors_written & BIT(1);
	array_for_each(block, &facts->code->blocks)
		longest = MAX(longest, block->end - block->first);
	walk.after = rewrite_array(facts->rewrite, longest, struct liveness);
	ret = walk.after ? translate_blocks(&walk) : -ENOMEM;
	array_free(&walk.pending);
	return ret;
}
