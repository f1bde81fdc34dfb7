// SPDX-License-Identifier: LGPL-2.1-or-later
/* Where paths meet, each number that may be long is held in an agreed way. */
#include "rewrite/x86/passes/x87/machine.h"

/* Registers left free at a join, for the block's first temporaries. */
#define HEADROOM 2
#define LOOP_BLOCKS_MAX 64

/* Taken to be all that lies between a branch back and its target. */
void loops_find(struct flow_facts *facts)
{
	const struct code *code = facts->code;

	for (uint32_t last = 0; last < code->blocks.count; last++) {
		const struct block *block = &code->blocks.items[last];
		struct loop loop = { .blocks = last + 1 - block->taken };

		if (block->taken > last || loop.blocks > LOOP_BLOCKS_MAX)
			continue;
		for (uint32_t i = code->blocks.items[block->taken].first;
		     i < block->end; i++) {
			const struct instruction *instruction =
				&code->instructions.items[i];

			loop.vectors_written |= instruction->vectors_written;
			if (instruction->flow == FLOW_CALL)
				loop.vectors_written = UINT32_MAX;
		}
		for (uint32_t i = block->taken; i <= last; i++)
			if (!facts->loops[i].blocks ||
			    facts->loops[i].blocks > loop.blocks)
				facts->loops[i] = loop;
	}
}

/* Storing 80 bits is slow, so what a loop does not change is stored before it. */
static void choose_slots(const struct loop *loop, struct join *join)
{
	for (unsigned int i = 0; i < join->count; i++) {
		struct join_item *item = &join->items[i];

		item->in_slot =
			i >= join->stacked ||
			(loop->blocks &&
			 (join->count > HEADROOM || join->has_sharing) &&
			 !(loop->vectors_written &
			   BIT(item->cell / VECTOR_CELLS)));
	}
}

/* Nor need a loop copy the same register to its home each time round. */
static void choose_homes(const struct flow_facts *facts,
			 const struct loop *loop,
			 const struct precision *precision, struct join *join)
{
	for_each_vector_cell(cell, facts)
		if (loop->blocks &&
		    !(loop->vectors_written & BIT(cell / VECTOR_CELLS)) &&
		    !(precision->of[cell] & MAY_BE_LONG) &&
		    join->live->kinds[cell] & LIVE_NUMBER &&
		    join->live->distances[cell] < DISTANCE_FAR)
			join->homed |= quarter_bit(cell);
}

static unsigned int width_at_join(const struct precision *precision,
				  const struct liveness *live,
				  unsigned int cell)
{
	unsigned int widths = precision->of[cell] & MAY_BE_LONG;

	if (!widths)
		return 0;
	if (cell % 2 || !(precision->of[cell + 1] & MAY_BE_LONG_DOUBLE))
		widths &= ~MAY_BE_LONG_DOUBLE;
	/*
	 * %xmm0 may hold anything in a function that returns no number, and must
	 * not be loaded as one. Its precision goes by result_offer() instead.
	 */
	if (!cell || !(live->kinds[cell] & LIVE_RESULT) ||
	    live->kinds[cell] & LIVE_NUMBER)
		widths &= live->kinds[cell];
	return widths == MAY_BE_LONG ? 0 : widths;
}

static struct join_item *find_copy(const struct copies *copies,
				   struct join *join, unsigned int cell,
				   unsigned int width)
{
	unsigned int last = width - 1;

	for (unsigned int i = 0; i < join->count; i++) {
		struct join_item *item = &join->items[i];

		if (item->width == width &&
		    copies->first[item->cell] == copies->first[cell] &&
		    copies->first[item->cell + last] ==
			    copies->first[cell + last])
			return item;
	}
	return NULL;
}

/* The items stay sorted by how soon they are used. */
static void add_item(const struct copies *copies, struct join *join,
		     unsigned int cell, unsigned int width)
{
	struct join_item *at = find_copy(copies, join, cell, width), item;

	if (at) {
		join->sharing[cell] = at->cell + 1;
		join->has_sharing = true;
	} else {
		at = &join->items[join->count++];
		*at = (struct join_item){ cell, width, DISTANCE_MAX, false };
	}
	item = *at;
	item.distance = MIN(item.distance, join->live->distances[cell]);
	for (; at > join->items && at[-1].distance > item.distance; at--)
		*at = at[-1];
	*at = item;
}

void join_plan(const struct flow_facts *facts, uint32_t index,
	       struct join *join)
{
	const struct block *block = &facts->code->blocks.items[index];
	unsigned int free_depth = facts->steps[block->first].free_depth;
	unsigned int next = 0;

	*join = (struct join){ .live = &facts->live[index] };
	/* Go's scheduler moves goroutines at entries, and saves no x87 state. */
	if (free_depth < FREE_DEPTH_MIN ||
	    (facts->rewrite->compiler == COMPILER_GO &&
	     block->entry == ENTRY_CERTAIN))
		return;
	for_each_vector_cell(cell, facts) {
		unsigned int width = width_at_join(&facts->precision[index],
						   join->live, cell);

		if (!width || cell < next)
			continue;
		add_item(&facts->copies[index], join, cell, width);
		next = cell + width;
	}
	join->stacked = MIN(join->count, free_depth - HEADROOM);
	/* What an inner loop does not use should stay out of its way. */
	while (join->stacked > free_depth / 2 &&
	       join->items[join->stacked - 1].distance >= DISTANCE_FAR)
		join->stacked--;
	choose_slots(&facts->loops[index], join);
	choose_homes(facts, &facts->loops[index], &facts->precision[index],
		     join);
}

void join_assume(struct translator *t, const struct join *join)
{
	*t->machine = (struct x87_state){ .homed = join->homed };
	for (unsigned int i = 0; i < join->count; i++) {
		const struct join_item *item = &join->items[i];
		unsigned int id = value_pushed(t, item->width, true);

		if (i >= join->stacked)
			stack_popped(t);
		if (item->in_slot) {
			value_of(t, id)->slot = item->cell;
			t->machine->slot_used[item->cell] = true;
		}
		cell_set(t, item->cell, id, true);
	}
	for_each_vector_cell(cell, t->facts) {
		unsigned int id = value_at(t, join->sharing[cell] - 1);

		if (!id)
			continue;
		value_of(t, id)->pins++;
		cell_set(t, cell, id, true);
	}
}

/* Put back into the real registers what the join does not keep as it is. */
static void retire_others(struct translator *t, const struct join *join)
{
	uint8_t widths[CELL_COUNT] = { 0 };

	for (unsigned int i = 0; i < join->count; i++)
		widths[join->items[i].cell] = join->items[i].width;
	for_each_vector_cell(cell, t->facts) {
		unsigned int id = t->machine->value_in[cell];

		if (join->sharing[cell] &&
		    value_of(t, id)->width == widths[join->sharing[cell] - 1])
			cell_clear(t, cell);
	}
	for_each_cell(cell, t->facts) {
		const struct x87_value *value =
			value_of(t, t->machine->value_in[cell]);

		if (!value->width || value->width == widths[cell])
			continue;
		if (!cell && value->is_long &&
		    join->live->kinds[0] & LIVE_RESULT)
			result_offer(t);
		else
			cell_retire(t, cell);
	}
}

static void vacate_slot(struct translator *t, int slot)
{
	for (unsigned int id = 1;
	     t->machine->slot_used[slot] && id < VALUES_MAX; id++) {
		if (value_of(t, id)->width && value_of(t, id)->slot == slot) {
			value_load(t, id);
			slot_free(t, id);
		}
	}
}

static void fill_slot(struct translator *t, const struct join_item *item,
		      bool is_stacked)
{
	unsigned int id = t->machine->value_in[item->cell];
	struct x87_input input;

	if (id && value_of(t, id)->slot == item->cell) {
		if (!is_stacked)
			cell_clear(t, item->cell);
		return;
	}
	vacate_slot(t, item->cell);
	input = input_from_cell(t, item->cell, item->width);
	if (!is_stacked)
		cell_clear(t, item->cell);
	x87_store(t, &input, op_slot(item->cell, LONG_SIZE));
}

/* Give the item a value of its own on the stack. */
static unsigned int stack_item(struct translator *t,
			       const struct join_item *item)
{
	struct x87_input input = input_from_cell(t, item->cell, item->width);
	unsigned int id = input.value;

	cell_clear(t, item->cell);
	if (!input_is_last(t, &input) || stack_position(t, id) < 0)
		id = x87_take(t, &input);
	value_of(t, id)->is_locked = true;
	return id;
}

/* Each exchange sends the top to its position, or else fetches a stray one. */
static void sort_stack(struct translator *t, const uint16_t *wanted,
		       unsigned int count)
{
	const uint16_t *stack = t->machine->stack;

	for (;;) {
		unsigned int at = 0;

		while (at < count && wanted[at] != stack[count - 1])
			at++;
		if (at + 1 >= count)
			for (at = 0; at < count && wanted[at] == stack[at];)
				at++;
		if (at + 1 >= count)
			return;
		stack_exchange(t, count - 1 - at);
	}
}

void join_enter(struct translator *t, const struct join *join)
{
	uint16_t wanted[X87_REGISTERS];

	t->live = t->live_before = join->live;
	t->at_join = true;
	cells_drop_dead(t);
	retire_others(t, join);
	for (unsigned int i = join->count; i--;)
		if (join->items[i].in_slot)
			fill_slot(t, &join->items[i], i < join->stacked);
	for (unsigned int i = 0; i < join->stacked; i++)
		wanted[i] = stack_item(t, &join->items[i]);
	sort_stack(t, wanted, join->stacked);
	for_each_vector_cell(cell, t->facts)
		if (join->homed & quarter_bit(cell))
			cell_home(t, cell, FLOAT);
	t->at_join = false;
}
