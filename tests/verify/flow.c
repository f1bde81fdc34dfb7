// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Follow every path through a copy, in step with the original. Where it leaves
 * with a register unsound, follow the original too, until that register is either
 * written or needed.
 */
#include <fnmatch.h>

#include "binary/elf/linking.h"
#include "walk.h"

#define M(name) ZYDIS_MNEMONIC_##name
#define ALL_VECTORS UINT32_MAX
#define ARGUMENT_VECTORS 0xff
#define RESULT_VECTORS 0x3
#define ALL_LIVE (ALL_VECTORS | SET_OF_FLAGS(ALL_FLAGS))

static void merge_into(struct walk *walk, uint32_t index,
		       const struct state *state)
{
	struct node *node = &walk->nodes.items[index];
	size_t size = state_size(&walk->layout);
	bool changed = !node->state;

	if (changed)
		node->state = memcpy(must(malloc(size)), state, size);
	else
		changed = state_meet(&walk->layout, node->state, state);
	if (node->state->x87_depth != state->x87_depth)
		report(walk->subject, original_of(walk, index)->address,
		       "paths meet with different x87 stacks");
	if (changed && !node->is_queued) {
		node->is_queued = true;
		*(uint32_t *)must(array_push(&walk->queue)) = index;
	}
}

/* The copy goes from instruction @from to @to: those between must be left out. */
static void pass_over(struct walk *walk, struct state *state, long from,
		      uint32_t to)
{
	state->heading = 0;
	for (; from >= 0 && from <= to; from++) {
		const struct node *node = &walk->nodes.items[from];
		bool is_plain = node->effects->control == GOES_ON;

		if (from < to && (node->is_kept || !is_plain))
			break;
		if (!node->is_kept && is_plain)
			state_skip(&walk->layout, state, node->effects);
		if (from == to)
			return;
	}
	report(walk->subject, walk->nodes.items[to].effects->address,
	       "the copy comes here where the original would not");
}

/* The instruction that the original runs after @origin, or -1 if it leaves. */
static long successor(const struct walk *walk, const struct state *state,
		      uint32_t origin)
{
	const struct effects *original = walk->nodes.items[origin].effects;

	if (original->control == JUMPS)
		return origin_at(walk, original->target);
	if (original->control == GOES_ON || original->control == TRAPS)
		return origin + 1;
	return (long)state->heading - 1;
}

/* Gives @to if the caller is to go on there with @state. */
static uint32_t go_within_copy(struct walk *walk, struct state *state,
			       uint32_t from, uint32_t to)
{
	uint32_t origin = walk->nodes.items[from].origin;

	if (to == NO_NODE) {
		report(walk->subject, original_of(walk, from)->address,
		       "the copy runs into bytes that are not code");
		return NO_NODE;
	}
	if (walk->nodes.items[to].origin != origin)
		pass_over(walk, state, successor(walk, state, origin),
			  walk->nodes.items[to].origin);
	if (!walk->nodes.items[to].is_join)
		return to;
	merge_into(walk, to, state);
	return NO_NODE;
}

static void enter_copy(struct walk *walk, struct state *state, uint32_t origin)
{
	uint32_t node = walk->nodes.items[origin].entry;

	pass_over(walk, state, origin, walk->nodes.items[node].origin);
	merge_into(walk, node, state);
}

static const struct contract *callee_of(const struct walk *walk,
					const struct effects *effects)
{
	if (effects->arguments[0].kind != IS_IMMEDIATE)
		return NULL;
	return contract_at(walk->subject->survey,
			   effects->target - walk->subject->bias);
}

/* No function takes flags unless the survey has seen it do so. */
static uint64_t live_after_jump(const struct walk *walk, uint64_t address)
{
	const struct subject *subject = walk->subject;
	const struct contract *callee =
		contract_at(subject->survey, address - subject->bias);

	if (callee)
		return ALL_VECTORS | callee->arguments;
	if (import_slot(subject->binary, address - subject->bias))
		return ALL_VECTORS;
	return ALL_LIVE;
}

/* Control goes from the instruction @from to @address, outside the copy. */
static void arrive(struct walk *walk, struct state *state,
		   const struct effects *from, uint64_t address)
{
	long origin = effects_find(walk->subject->original, address);
	const struct node *node = &walk->nodes.items[MAX(origin, 0)];
	uint32_t offset = address - walk->copy->original;

	state_require(&walk->layout, state, from->address,
		      origin < 0 ? live_after_jump(walk, address) : 0,
		      "control leaves the copy");
	if (origin < 0 || state_leave_copy(&walk->layout, state))
		return;
	state->heading = 0;
	if (node->entry != NO_NODE)
		enter_copy(walk, state, origin);
	else if (walk->copy->patched.items[offset] == *node->effects->bytes)
		merge_into(walk, origin, state);
	else
		state_require(&walk->layout, state, address, ALL_LIVE,
			      "control comes to a trap");
}

/* The survey cannot tell the functions in text without a table apart. */
static bool is_surveyed(const struct walk *walk)
{
	return !(walk->subject->function->flags & FUNCTION_UNLISTED);
}

static bool is_branch_target(const effects_list *code, uint64_t address)
{
	array_for_each(branch, code)
		if (branch->is_relative && branch->target == address)
			return true;
	return false;
}

/* What al holds at @call on every path; or else the most that it can mean. */
static unsigned int count_in_al(const effects_list *code,
				const struct effects *call)
{
	for (const struct effects *at = call;
	     at > code->items && !is_branch_target(code, at->address) &&
	     (--at)->control == GOES_ON;) {
		if (at->length == 2 && (at->bytes[0] | 2) == 0x33 &&
		    at->bytes[1] == 0xc0)
			return 0; /* xor %eax, %eax */
		if (at->bytes[0] == 0xb8) /* mov $N, %eax */
			return MIN(at->bytes[1], 8);
		if (at->integers_written & 1)
			break;
	}
	return 8;
}

/* The C standard says what these functions of other files take. */
static uint32_t standard_arguments(const struct subject *subject,
				   const struct effects *call)
{
	uint64_t slot = call->is_relative ? call->target - subject->bias : 0;
	const char *name;

	if (call->arguments[0].kind == IS_IMMEDIATE)
		slot = import_slot(subject->binary, slot);
	name = import_name(subject->binary, slot) ?: "";
	if (!fnmatch("?(__)?(f|s|sn)printf?(_chk)", name, FNM_EXTMATCH))
		return BIT(count_in_al(subject->original, call)) - 1;
	return fnmatch("sqrt?(f)", name, FNM_EXTMATCH) ? ARGUMENT_VECTORS : 1;
}

/* The callee may leave a register alone, and its caller may know that. */
static void call(struct walk *walk, struct state *state,
		 const struct effects *original)
{
	const struct contract *callee = callee_of(walk, original);
	uint64_t live = callee ? ARGUMENT_VECTORS | callee->arguments :
				 standard_arguments(walk->subject, original);
	uint64_t back = original->address + original->length;

	if (!is_surveyed(walk))
		live |= ALL_VECTORS;
	state_run(&walk->layout, state, original);
	state_require(&walk->layout, state, original->address, live,
		      "a callee may read it");
	state_renew(&walk->layout, state,
		    (callee ? callee->changes : 0) | SET_OF_FLAGS(ALL_FLAGS));
	/* A call that ends its function does not return. */
	if (effects_find(walk->subject->original, back) >= 0)
		arrive(walk, state, original, back);
}

static bool stores_half(const struct effects *move, unsigned int half,
			uint64_t address)
{
	return move->mnemonic == M(MOV) && move->stores &&
	       move->displacement == 4 * (int)half &&
	       (uint32_t)move->immediate == (uint32_t)(address >> 32 * half);
}

/* A call in the copy only pushes; the real return address is stored over that. */
static void imitate_call(struct walk *walk, struct state *state, uint32_t index)
{
	const struct effects *original = original_of(walk, index);
	uint64_t back = original->address + original->length;
	uint32_t first =
		node_in_copy(walk, walk->nodes.items[index].effects->target);
	const struct node *rest = &walk->nodes.items[first];

	if (original->control != CALLS || first >= walk->nodes.count - 2 ||
	    !stores_half(rest[0].effects, 0, back) ||
	    !stores_half(rest[1].effects, 1, back) ||
	    rest[2].effects->mnemonic != M(JMP) ||
	    rest[2].effects->target != original->target)
		report(walk->subject, original->address,
		       "a call is not imitated rightly");
	else
		call(walk, state, original);
}

static void return_from(struct walk *walk, const struct state *state,
			const struct effects *original)
{
	const struct subject *subject = walk->subject;
	const struct survey *survey = subject->survey;
	const struct contract *own =
		&survey->contracts[subject->function - survey->functions->items];

	state_require(&walk->layout, state, original->address,
		      is_surveyed(walk) ? RESULT_VECTORS | own->results :
					  ALL_VECTORS,
		      "a caller may read it");
}

/* Another pass may have put code between the two. */
static const struct effects *comparison_before(const struct node *branch)
{
	const struct node *node = branch - 1;

	while (node->effects->mnemonic != M(CMP) &&
	       node[-1].origin == branch->origin)
		node--;
	return node->effects;
}

/* The branch is the original's, its opposite, or one to a case of a switch. */
static void choose_heading(const struct walk *walk, struct state *state,
			   uint32_t index, bool is_taken)
{
	const struct node *node = &walk->nodes.items[index];
	const struct effects *original = original_of(walk, index);
	const struct effects *comparison = comparison_before(node);
	uint64_t address = comparison->immediate;

	if (node->is_original) {
		bool is_opposite = node->effects->condition !=
				   original->condition;

		address = is_taken != is_opposite ?
				  original->target :
				  original->address + original->length;
	} else if (original->control != JUMPS_INDIRECTLY ||
		   node->effects->mnemonic != (is_taken ? M(JZ) : M(JNZ))) {
		return;
	} else if (is_in_copy(walk, comparison->target)) {
		memcpy(&address,
		       walk->copy->bytes.items +
			       (comparison->target - walk->copy->address),
		       sizeof(address));
	}
	state->heading = origin_at(walk, address) + 1;
}

static uint32_t jump(struct walk *walk, struct state *state, uint32_t index,
		     uint64_t address)
{
	const struct effects *original = original_of(walk, index);
	uint64_t expected = original->target;

	if (is_in_copy(walk, address))
		return go_within_copy(walk, state, index,
				      node_in_copy(walk, address));
	if (original->control == CALLS)
		expected = original->address;
	else if (original->control == TRAPS)
		expected = original->address + original->length;
	if (index >= walk->originals && address != expected)
		report(walk->subject, original->address,
		       "the copy leaves for another place than the original");
	arrive(walk, state, original, address);
	return NO_NODE;
}

static void take_branch(struct walk *walk, const struct state *state,
			uint32_t index)
{
	size_t size = state_size(&walk->layout);
	struct state *taken = memcpy(must(malloc(size)), state, size);

	if (index >= walk->originals)
		choose_heading(walk, taken, index, true);
	jump(walk, taken, index, walk->nodes.items[index].effects->target);
	free(taken);
}

/* Gives the node to go on with, if that is not left to the queue. */
static uint32_t visit(struct walk *walk, struct state *state, uint32_t index)
{
	const struct node *node = &walk->nodes.items[index];
	const struct effects *effects = node->effects;

	if (effects->control == CALLS) {
		if (index < walk->originals)
			call(walk, state, effects);
		else
			imitate_call(walk, state, index);
		return NO_NODE;
	}
	if (node->is_original)
		state_run(&walk->layout, state, original_of(walk, index));
	else
		state_run_emitted(&walk->layout, state, effects,
				  original_of(walk, index),
				  !walk->nodes.items[node->origin].is_kept);
	if (effects->control == RETURNS)
		return_from(walk, state, original_of(walk, index));
	else if (effects->control == JUMPS_INDIRECTLY)
		state_require(&walk->layout, state,
			      original_of(walk, index)->address,
			      effects->is_relative ? ALL_VECTORS : ALL_LIVE,
			      "the jump may lead anywhere");
	else if (effects->control == JUMPS)
		return jump(walk, state, index, effects->target);
	if (effects->control == BRANCHES) {
		take_branch(walk, state, index);
		if (index >= walk->originals)
			choose_heading(walk, state, index, false);
	} else if (effects->control != GOES_ON && effects->control != TRAPS) {
		return NO_NODE;
	}
	return jump(walk, state, index, effects->address + effects->length);
}

/* In the order of the queue, so that most joins are seen only once or twice. */
static void follow_paths(struct walk *walk)
{
	size_t size = state_size(&walk->layout);
	struct state *state = must(malloc(size));

	for (uint32_t i = 0; i < walk->originals; i++) {
		if (walk->nodes.items[i].entry == NO_NODE)
			continue;
		state_init(&walk->layout, state);
		enter_copy(walk, state, i);
	}
	for (size_t i = 0; i < walk->queue.count && !walk->subject->has_finding;
	     i++) {
		uint32_t index = walk->queue.items[i];

		walk->nodes.items[index].is_queued = false;
		memcpy(state, walk->nodes.items[index].state, size);
		while (index != NO_NODE)
			index = visit(walk, state, index);
	}
	free(state);
}

void verify_flow(struct subject *subject)
{
	struct walk walk;

	walk_init(&walk, subject);
	follow_paths(&walk);
	walk_free(&walk);
}
