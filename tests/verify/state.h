/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_VERIFY_STATE_H
#define FPMODE_TESTS_VERIFY_STATE_H

/*
 * What each location holds at one point of a copy, as a tag. A location is a
 * general register, a flag, a lane of a vector register or four bytes of scratch
 * space. It is sound while its tag is its own number: it then holds what it would
 * in the original.
 */
#include "verify.h"

#define SCRATCH_CELLS (THREAD_SAVED_SIZE / 4)

enum location {
	FIRST_FLAG = INTEGERS,
	FIRST_LANE = 32,
	FIRST_CELL = FIRST_LANE + REGISTERS * LANES,
};

/* A tag below these is the program's value of that location. */
enum tag {
	TAG_OTHER = FIRST_CELL, /* something that emitted code has made */
	TAG_ROUNDED, /* the same, from the x87 */
	TAG_ZERO,
	TAG_TABLE, /* an address in memory of the pass's own */
	/* The instruction that should have written it has been replaced. */
	TAG_OWED,
	TAG_FLAGS = 0xffc0, /* with a bit for each flag that it preserves */
};

struct state {
	uint32_t heading; /* the instruction that a branch has chosen, plus one */
	uint64_t upper_zeros; /* the upper_part() of registers that should be zero */
	int8_t x87_depth; /* of emitted code's numbers */
	uint16_t tags[]; /* by location */
};

/* What is the same for every state of one copy. */
struct layout {
	struct subject *subject;
	uint16_t cells[SCRATCH_CELLS]; /* the location of each, or zero */
	unsigned int locations;
	unsigned int lanes; /* of the function's widest register */
	uint32_t borrowed; /* the vector registers that emitted code writes */
};

static inline size_t state_size(const struct layout *layout)
{
	return sizeof(struct state) + layout->locations * sizeof(uint16_t);
}

static inline unsigned int lane_at(unsigned int vector, unsigned int lane)
{
	return FIRST_LANE + vector * LANES + lane;
}

/* A bit for the upper half of a ymm register, and another for that of a zmm. */
static inline uint64_t upper_part(unsigned int vector, unsigned int lane)
{
	return (uint64_t)(lane >= XMM_LANES)
	       << (vector + (lane >= YMM_LANES ? REGISTERS : 0));
}

/* What narrowing leaves in its second lane is no number at all. */
static inline bool leaves_half_a_double(const struct effects *original)
{
	return original->converts && original->lanes &&
	       original->lanes->from[1] < FROM_ZERO;
}

/* Make every register sound. */
void state_init(const struct layout *layout, struct state *state);
/* Scratch space does not outlast the copy. Gives whether all else is sound. */
bool state_leave_copy(const struct layout *layout, struct state *state);
/* Keep in @known what also holds in @other. Gives whether it changed. */
bool state_meet(const struct layout *layout, struct state *known,
		const struct state *other);

/* Report at @address whatever is unsound in a set as in struct contract. */
void state_require(const struct layout *layout, const struct state *state,
		   uint64_t address, uint64_t set, const char *purpose);
/* Take that set as sound, since other code has written it. */
void state_renew(const struct layout *layout, struct state *state,
		 uint64_t set);

/* The program's own instruction runs, or is passed over for emitted code. */
void state_run(const struct layout *layout, struct state *state,
	       const struct effects *original);
void state_skip(const struct layout *layout, struct state *state,
		const struct effects *original);

/* An instruction that a pass has emitted for @original runs. */
void state_run_emitted(const struct layout *layout, struct state *state,
		       const struct effects *emitted,
		       const struct effects *original, bool replaces);

#endif
