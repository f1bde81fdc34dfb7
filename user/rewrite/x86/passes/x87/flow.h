/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The x87 pass's analyses, and what they learn about the cells of a function. */
#ifndef FPMODE_REWRITE_X86_PASSES_X87_FLOW_H
#define FPMODE_REWRITE_X86_PASSES_X87_FLOW_H

#include "rewrite/x86/passes/x87/step.h"

#define X87_REGISTERS 8
/* Two inputs and a result. With fewer, an instruction is left as it is. */
#define FREE_DEPTH_MIN 3

/* How a cell may be used later. The first two equal the widths. */
enum live_kind {
	LIVE_FLOAT = FLOAT,
	LIVE_DOUBLE = DOUBLE,
	LIVE_NUMBER = LIVE_FLOAT | LIVE_DOUBLE,
	LIVE_BITS = 4,
	LIVE_RESULT = 8, /* it may be what the function returns */
	LIVE_SOON = 16, /* as a number, and certainly: within the block */
};

#define DISTANCE_MAX UINT8_MAX
#define DISTANCE_FAR 128 /* added on leaving a loop */

struct liveness {
	uint8_t kinds[CELL_COUNT];
	uint8_t distances[CELL_COUNT]; /* to the next use, in steps */
};

/* What a cell may hold. The first two equal the widths. */
enum cell_class {
	MAY_BE_LONG_FLOAT = FLOAT,
	MAY_BE_LONG_DOUBLE = DOUBLE,
	MAY_BE_LONG = FLOAT | DOUBLE, /* more precise than the cell's bits */
	/* A mask is known if just one of the rest is set. */
	MAY_BE_ZEROS = 4,
	MAY_BE_ONES = 8,
	MAY_BE_SIGN = 16,
	MAY_BE_MAGNITUDE = 32,
	MAY_BE_ANYTHING = MAY_BE_ZEROS | MAY_BE_ONES,
};

struct precision {
	uint8_t of[CELL_COUNT];
};

struct copies {
	uint16_t first[FIRST_INTEGER_CELL]; /* with the same contents as each */
	bool is_known;
	bool is_pending; /* the block has not been walked since they changed */
	bool is_repair; /* the block ends in a call that they outlast */
};

struct loop {
	uint32_t blocks; /* zero if there is none */
	uint32_t vectors_written;
};

/* So that an analysis walks a block again only if there is news for it. */
struct block_visit {
	uint32_t walked_at, changed_at; /* by flow_facts.clock */
};

/* What is known of a function. The arrays go by instruction or by block. */
struct flow_facts {
	struct rewrite *rewrite;
	const struct code *code;
	struct x87_step *steps; /* and last, one without an instruction */
	bool *follows_call; /* by origin */
	struct precision *precision; /* at the start of each block */
	struct liveness *live; /* likewise */
	struct copies *copies; /* likewise */
	struct loop *loops; /* the innermost around each block */
	struct block_visit *visits;
	uint32_t clock;
	bool passes_long_results;
	bool spills_round; /* in the build that it imitates, though not here */
	unsigned int widest; /* the cells of its widest vector register */
	/* The cells that it names, in order: few functions have a use for all. */
	uint16_t cells[CELL_COUNT];
	unsigned int vector_cell_count, cell_count;
};

#define for_each_cell_up_to(cell, facts, count) \
	for (unsigned int n_ = 0, cell;         \
	     n_ < (facts)->count && (cell = (facts)->cells[n_], true); n_++)
#define for_each_cell(cell, facts) for_each_cell_up_to(cell, facts, cell_count)
#define for_each_vector_cell(cell, facts) \
	for_each_cell_up_to(cell, facts, vector_cell_count)

/* Add the bits of @news to @known, cell by cell. Gives whether any was new. */
static inline bool accumulate(uint8_t *restrict known,
			      const uint8_t *restrict news)
{
	uint8_t added = 0;

	for (unsigned int cell = 0; cell < CELL_COUNT; cell++) {
		added |= news[cell] & ~known[cell];
		known[cell] |= news[cell];
	}
	return added;
}

static inline bool is_return_site(const struct flow_facts *facts,
				  const struct block *block)
{
	return facts->passes_long_results && block->entry &&
	       facts->follows_call[block_first(facts->code, block)->origin];
}

/* Is a result of this width stored at once, as under -ffloat-store? */
static inline bool is_stored_at_once(const struct flow_facts *facts,
				     unsigned int width)
{
	enum float_store store =
		facts->rewrite->arithmetic->of[SETTING_FLOAT_STORE];

	return store == FLOAT_STORE_ALL ||
	       (store == FLOAT_STORE_FLOAT && width == FLOAT);
}

#define KNOWN_SPILLS 256

/*
 * The bits that seem to be set in each cell, and in cells that were spilled. This
 * is a guess, from reading a function straight through whatever its branches.
 */
struct known_bits {
	const struct rewrite *rewrite;
	uint32_t of[CELL_COUNT];
	struct known_spill {
		int64_t key;
		uint32_t bits;
	} spills[KNOWN_SPILLS];
};

/* known_bits.c: those at a @source of @step, which has yet to run. */
uint32_t known_at(const struct known_bits *known, const struct x87_step *step,
		  unsigned int source);
void known_step_forward(struct known_bits *known, const struct x87_step *step);

/* idioms.c: exclude the steps that an i386 compiler would not have written. */
void idioms_exclude(struct flow_facts *facts);

/* widening.c: give an input to each of the program's loads that converts one. */
void widenings_find(struct flow_facts *facts);

/* dialect.c */
bool code_uses_mmx(const struct code *code);
bool dialect_uses_x87(const struct rewrite *rewrite);
/* An enum excess_precision, or -ENOMEM. */
int dialect_excess(const struct flow_facts *facts);

/* two_sum.c: whether there is one with volatile variables, or -ENOMEM. */
int two_sum_find(const struct flow_facts *facts);

/* expressions.c: apply ISO C's rules to the steps, once their masks are known. */
int expressions_find(struct flow_facts *facts, enum excess_precision rules);

/* literals.c: what the source is likely to have said for this @number. */
long double literal_guess(double number, unsigned int width);

/* free_depth.c: fill in each step's free depth. */
int free_depth_find(struct flow_facts *facts);

/* precision.c: also turns logic with known masks into moves. */
void precision_find(struct flow_facts *facts);

/* copies.c */
void copies_find(struct flow_facts *facts);

/* joins.c */
void loops_find(struct flow_facts *facts);

/* liveness.c */
void liveness_find(struct flow_facts *facts);
void live_at_end(const struct flow_facts *facts, const struct block *block,
		 struct liveness *live);
/* Turn what is live after @step into what is live before it. */
void live_step_back(const struct x87_step *step, struct liveness *live);
/* What the code that @instruction leaves for may need. */
void live_outside(const struct flow_facts *facts,
		  const struct instruction *instruction, struct liveness *live);
/* The lanes of @step that are worth computing, as bits. */
unsigned int step_live_lanes(const struct x87_step *step,
			     const struct liveness *after);

/* walk.c: make the edits, once all of the above is known. */
int x87_translate(struct flow_facts *facts);

#endif
