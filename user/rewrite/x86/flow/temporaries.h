/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_FLOW_TEMPORARIES_H
#define FPMODE_REWRITE_X86_FLOW_TEMPORARIES_H

#include "rewrite/x86/flow/vectors.h"

/*
 * Vector registers for emitted code to work in. First choice is one that the
 * function does not need at that point. Second is a spare: one that it never
 * names, which is saved on the way in and restored on the way out. Last, a
 * register is saved and restored on the spot.
 */

struct temporaries {
	struct rewrite *rewrite;
	unsigned int area; /* SCRATCH() of a struct temporaries_area */
	/* For each instruction, the registers that matter after it... */
	uint32_t *live;
	uint32_t *reserved; /* ...and those that were handed out across it. */
	uint32_t usable, named, spares, spares_used;
	uint8_t masks_named, spare_mask; /* the second by number, once in use */
	bool vex, clears_upper_halves; /* of the function as compiled */
	/* Since the last temporaries_return(). */
	uint32_t borrowed;
	uint8_t spilled[SPILLS_MAX], spill_count, spilled_mask;
};

int temporaries_init(struct temporaries *temporaries, struct rewrite *rewrite,
		     unsigned int area);
/* Emit the saving and restoring of spares. */
void temporaries_finish(struct temporaries *temporaries);

/*
 * Make @count of the last 16 registers spares for the whole function, whether or not
 * it has AVX-512 code; at most SPARES_MAX + 1. Gives them as a set, which is empty
 * if there are too few.
 */
uint32_t temporaries_take_upper(struct temporaries *temporaries,
				unsigned int count);

/* The registers that nothing needs from before @from until after @to. */
uint32_t temporaries_idle(const struct temporaries *temporaries, uint32_t from,
			  uint32_t to);

/*
 * Hand out a register from just before instruction @from until instruction @to
 * has read it, or give -1. Control must run straight from one to the other.
 */
int temporaries_reserve(struct temporaries *temporaries, uint32_t from,
			uint32_t to);

/* Leave a source of @from as it is until then; false if it will not last. */
bool temporaries_keep(struct temporaries *temporaries,
		      const struct operand *operand, uint32_t from,
		      uint32_t to);

/*
 * A register of @size bytes for the code around instruction @at, which is none
 * of that instruction's or in @avoid. It may emit, but leaves the flags alone.
 * Code that is @rare never makes the whole function save a spare. At most
 * SPILLS_MAX may be out at once.
 */
struct operand temporaries_borrow(struct temporaries *temporaries, uint32_t at,
				  unsigned int size, uint32_t avoid, bool rare);
/* @operand if it is a register; otherwise a borrowed one that is loaded from it. */
struct operand temporaries_load(struct temporaries *temporaries, uint32_t at,
				struct operand operand, bool vex,
				uint32_t avoid);
/* Likewise one k register, which is none of that instruction's, and not k0. */
struct operand temporaries_borrow_mask(struct temporaries *temporaries,
				       uint32_t at);
/* Give back all that was borrowed. No branch may lie between the two. */
void temporaries_return(struct temporaries *temporaries);

/* Keep a @set of one or two general registers in the thread's area. */
void temporaries_keep_integers(struct temporaries *temporaries,
			       enum keeping way, uint16_t set);

#endif
