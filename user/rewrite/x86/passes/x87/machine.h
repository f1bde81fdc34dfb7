/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_X87_MACHINE_H
#define FPMODE_REWRITE_X86_PASSES_X87_MACHINE_H

/*
 * While a block is translated, a "machine" says where each number will be at
 * that point when the code runs. A cell without a value has its number in the
 * real register. A value is on the x87 stack, in a slot in the thread's area, or
 * in both; moves between registers only pass it from cell to cell.
 */
#include "rewrite/x86/flow/vectors.h"
#include "rewrite/x86/passes/x87/flow.h"

#define VALUES_MAX (FIRST_INTEGER_CELL + POSTPONED_MAX + 80)
#define LONG_SIZE 10
#define POSTPONED_LANES_MIN 4
#define POSTPONED_MAX 96
#define SNAPSHOTS_MAX 32

/* At a join, a cell's number may wait in the slot of the same index. */
enum {
	JOIN_SLOTS = FIRST_INTEGER_CELL,
	SLOT_COUNT = JOIN_SLOTS + VALUES_MAX,
	SLOT_SIZE = 16,
	NO_SLOT = -1,
};

/* The pass's part of the thread's area. */
enum {
	AREA_RESULT_WIDTH = THREAD_RESULT_PENDING,
	AREA_RESULT_BITS = THREAD_X87 + 8,
	AREA_RESULT = THREAD_X87 + 16,
	AREA_RAX = THREAD_X87 + 32,
	AREA_NUMBER = THREAD_X87 + 40,
	AREA_HIGH_HALF = THREAD_X87 + 48,
	AREA_VECTOR = THREAD_X87 + 64,
	AREA_MASK = THREAD_X87 + 128,
	AREA_CONTROLS = THREAD_X87 + 192, /* for directed.c */
	AREA_WIDENED = THREAD_X87 + 240,
	AREA_HOMES = THREAD_X87 + 256, /* copies of the vector registers */
	AREA_SNAPSHOTS = AREA_HOMES + FIRST_INTEGER_CELL * CELL_SIZE,
	AREA_SLOTS = AREA_SNAPSHOTS + SNAPSHOTS_MAX * XMM_SIZE,
};

_Static_assert(AREA_SLOTS + SLOT_COUNT * SLOT_SIZE <=
		       THREAD_X87 + THREAD_X87_SIZE,
	       "the slots do not fit");

struct x87_value {
	uint8_t width; /* zero if it is not in use */
	bool is_long; /* it may be more precise than its width allows */
	bool is_locked; /* on the stack */
	uint16_t cells; /* how many hold it, counting one for a double */
	uint16_t pins; /* how many inputs of the step at hand wait for it */
	int16_t slot; /* 80 bits if it is long, or else its own width */
};

/* A bit for each 128 bits of the vector registers. */
typedef unsigned __int128 quarter_set;

static inline quarter_set quarter_bit(unsigned int cell)
{
	return (quarter_set)1 << cell % FIRST_INTEGER_CELL / XMM_CELLS;
}

struct x87_state {
	struct x87_value values[VALUES_MAX]; /* the first means "none" */
	uint16_t value_in[CELL_COUNT]; /* only in a double's first cell */
	bool is_stale[CELL_COUNT]; /* the real register lacks that value */
	quarter_set homed; /* those whose home is up to date */
	uint16_t stack[X87_REGISTERS]; /* from the bottom */
	uint8_t depth;
	uint16_t filled; /* how many cells have a value */
	bool slot_used[SLOT_COUNT];
};

/* A number that a step is about to use: a pinned value, or else in memory. */
struct x87_input {
	uint16_t value;
	struct operand memory;
};

struct postponed {
	struct x87_input inputs[2];
	uint16_t value; /* that it will give; zero once it has */
	uint8_t kind;
};

/* Sets of vector registers, by what the block's last mask did to them. */
struct selection {
	unsigned int width,
		cells; /* of a lane, and of all; it is at AREA_MASK */
	uint32_t masks;
	uint32_t if_set, if_clear; /* they are zero otherwise */
};

struct translator {
	struct flow_facts *facts;
	struct rewrite *rewrite;
	struct x87_state *machine;
	const struct liveness *live; /* after the step at hand */
	const struct liveness
		*live_before; /* for inputs that are not yet pinned */
	unsigned int free_depth;
	bool at_join; /* the join slots are being filled */
	bool is_trial; /* emit nothing */
	unsigned int emitted;
	bool is_directed; /* the step at hand has a rounding of its own */
	bool changes_xmm1;
	uint8_t fma_kind; /* the enum fp_kind whose sum is being computed */
	struct selection selection;
	struct postponed postponed[POSTPONED_MAX];
	unsigned int postponed_count;
	uint8_t snapshots[SNAPSHOTS_MAX]; /* which 128 bits each holds */
	unsigned int snapshot_count;
};

#define put(translator, name, ...) \
	put_mnemonic(translator, ZYDIS_MNEMONIC_##name, __VA_ARGS__)
#define put_mnemonic(translator, mnemonic, ...)               \
	put_operands(translator, mnemonic,                    \
		     (const struct operand[]){ __VA_ARGS__ }, \
		     ARRAY_SIZE(((const struct operand[]){ __VA_ARGS__ })))

static inline struct x87_value *value_of(const struct translator *t,
					 unsigned int id)
{
	return &t->machine->values[id];
}

/* The value that starts at @source, or zero. */
static inline unsigned int value_at(const struct translator *t,
				    unsigned int source)
{
	return is_cell(source) ? t->machine->value_in[source] : 0;
}

/* stack.c: the x87 stack and the slots. */
void put_operands(struct translator *t, ZydisMnemonic mnemonic,
		  const struct operand *operands, unsigned int count);
struct operand op_slot(int slot, unsigned int size);
/* How far below the top @id is, or -1. */
int stack_position(const struct translator *t, unsigned int id);
void stack_exchange(struct translator *t, unsigned int below_top);
void stack_make_room(struct translator *t);
/* A value starts with one pin. The second is for one that was just pushed. */
unsigned int value_new(struct translator *t, unsigned int width, bool is_long);
unsigned int value_pushed(struct translator *t, unsigned int width,
			  bool is_long);
/* An instruction has just popped the top. */
void stack_popped(struct translator *t);
void value_load(struct translator *t, unsigned int id);
void slot_free(struct translator *t, unsigned int id);
/* Move the value on top into a slot, rounding it if it is not long. */
void stack_spill(struct translator *t);
void stack_clear(struct translator *t);
void value_unpin(struct translator *t, unsigned int id);
void value_release(struct translator *t, unsigned int id);
bool input_is_last(const struct translator *t, const struct x87_input *input);
/* Use up @input, and leave its number on top as a value that may be changed. */
unsigned int x87_take(struct translator *t, const struct x87_input *input);
/* Use up @input by storing it, rounded to the size of @memory. */
void x87_store(struct translator *t, const struct x87_input *input,
	       struct operand memory);

/* cells.c: the real registers. */
/* @cell takes the pinned value @id, in place of that pin. */
void cell_set(struct translator *t, unsigned int cell, unsigned int id,
	      bool is_stale);
void cell_clear(struct translator *t, unsigned int cell);
/* The first cell of the value that covers @cell, or NOWHERE. */
unsigned int cell_owner(const struct translator *t, unsigned int cell);
uint8_t live_kinds(const struct liveness *live, unsigned int cell,
		   unsigned int width);
void cells_drop_dead(struct translator *t);
/* Bring the real register up to date in these cells. */
void cells_refresh(struct translator *t, unsigned int first,
		   unsigned int count);
void vectors_refresh(struct translator *t, unsigned int vectors);
/* The same for the value in @cell, which then no longer holds it. */
void cell_retire(struct translator *t, unsigned int cell);
void cell_insert(struct translator *t, unsigned int cell,
		 struct operand memory);
void quarter_copy(struct translator *t, unsigned int quarter,
		  unsigned int offset);
void homes_forget(struct translator *t, unsigned int vectors);
struct operand cell_home(struct translator *t, unsigned int cell,
			 unsigned int width);
struct x87_input input_from_cell(struct translator *t, unsigned int cell,
				 unsigned int width);
/* Carry out the moves of @step on the values. Computed cells are left empty. */
void step_move_values(struct translator *t, const struct x87_step *step);
/* What must be done in the real registers before those moves. */
void step_prepare_moves(struct translator *t, const struct x87_step *step);

/* One instruction of arithmetic, on the top of the stack and @other. */
struct x87_operation {
	enum fp_kind kind;
	unsigned int width;
	struct operand other;
	bool reversed; /* the top is the second input */
	bool pops; /* the result goes to @other, and not to the top */
};

/* describe.c: the machine is as it will be just before @at. */
void machine_describe(struct translator *t, const struct instruction *at);

/* placebo.c */
void placebo_operation(struct translator *t, const struct x87_operation *what);
/* In a placebo, round the top of the stack. */
void placebo_round(struct translator *t, unsigned int width);

/* arithmetic.c: each uses up its inputs, and gives a pinned value. */
unsigned int x87_compute(struct translator *t, enum fp_kind kind,
			 const struct x87_input *first,
			 const struct x87_input *second);
void x87_compare(struct translator *t, const struct x87_input *first,
		 const struct x87_input *second, bool signalling);
void x87_mask(struct translator *t, const struct x87_input *inputs,
	      unsigned int predicate, struct operand result);
/* The first input if that @cell of AREA_MASK is set, or else the second. */
unsigned int x87_select(struct translator *t, const struct x87_input *inputs,
			unsigned int cell);
unsigned int x87_fuse(struct translator *t, const struct x87_input *inputs,
		      bool negates_product, bool subtracts);
/* Round the pinned value @id, which no cell holds yet. */
void value_round(struct translator *t, unsigned int id, unsigned int width);
void effect_apply(struct translator *t, enum effect effect);
/* Set the status flags by @bits and as many at @offset in the thread's area. */
void bits_compare(struct translator *t, struct operand bits,
		  unsigned int offset);
void rax_borrow(struct translator *t);
void rax_return(struct translator *t);

/* directed.c: bracket the lanes of a step that has embedded rounding. */
void directed_begin(struct translator *t, enum embedded_rounding rounding);
void directed_end(struct translator *t);

/* postpone.c */
bool step_may_wait(struct translator *t, const struct x87_step *step);
/* Fill in the inputs of those @lanes. */
void inputs_snapshot(struct translator *t, const struct x87_step *step,
		     unsigned int lanes,
		     struct x87_input (*inputs)[INPUTS_MAX]);
/* Like x87_compute(), but the value is nowhere until it is settled. */
unsigned int value_postpone(struct translator *t, enum fp_kind kind,
			    const struct x87_input *inputs, unsigned int width);
void value_settle(struct translator *t, unsigned int id);
/* All that reads the program's memory, or just all. */
void loads_settle(struct translator *t);
void values_settle(struct translator *t);

/* long_inputs.c */
/* Keep the pinned value @id, which @step has computed, for after a call. */
void spill_keep_long(struct translator *t, const struct x87_step *step,
		     unsigned int id);
/* Put the long ones among @inputs in place of what was gathered. */
void inputs_lengthen(struct translator *t, const struct x87_step *step,
		     unsigned int lane, struct x87_input *inputs);

/* widening.c: false unless @step is such a load, and its input is long. */
bool widening_translate(struct translator *t, const struct x87_step *step);

/* transfers.c */
struct x87_input input_from(struct translator *t, const struct x87_step *step,
			    unsigned int source, unsigned int width);
void step_move_rest(struct translator *t, const struct x87_step *step);
void step_run_natively(struct translator *t, const struct x87_step *step);
/* Between memory and the x87. False, with nothing done, if that is no gain. */
bool transfer_load(struct translator *t, const struct x87_step *step);
bool transfer_store(struct translator *t, const struct x87_step *step);

/* select.c: false, with nothing done, unless the step chooses a long number. */
bool selection_translate(struct translator *t, const struct x87_step *step);
/* Call this after every step. */
void selection_track(struct translator *t, const struct x87_step *step);

/* bitwise.c and translate.c */
void bitwise_translate(struct translator *t, const struct x87_step *step);

void step_translate(struct translator *t, const struct x87_step *step);

/* joins.c: where the numbers are at the start of a block with several ways in. */
struct join {
	struct join_item {
		uint16_t cell;
		uint8_t width;
		uint8_t distance; /* to its next use */
		bool in_slot; /* perhaps as well as on the stack */
	} items[FIRST_INTEGER_CELL];
	unsigned int count;
	unsigned int stacked; /* the first items, from the bottom of the stack */
	/* For a cell that shares an item's value: that item's cell, plus one. */
	uint16_t sharing[FIRST_INTEGER_CELL];
	bool has_sharing;
	quarter_set homed; /* as in struct x87_state */
	const struct liveness *live;
};

void join_plan(const struct flow_facts *facts, uint32_t block,
	       struct join *join);
void join_assume(struct translator *t, const struct join *join);
void join_enter(struct translator *t, const struct join *join);

/* results.c: a function's result keeps its precision on the way back. */
void result_offer(struct translator *t);
/* The same for what is on top of the stack, which the code pops. */
void result_offer_top(struct translator *t, unsigned int width);
void result_withdraw(struct translator *t);
/* The width in which @live wants a callee's result, or zero. */
unsigned int result_wanted_width(const struct liveness *live);
void result_accept(struct translator *t, const struct liveness *live);

/* libm.c: before a call or a tail call. False unless it is to libm. */
bool libm_offer_result(struct translator *t, const struct instruction *call);

#endif
