/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_FLOW_SCRATCH_H
#define FPMODE_REWRITE_X86_FLOW_SCRATCH_H

#include "rewrite/x86/pass.h"

/* How the passes divide THREAD_SCRATCH among them. */

#define YMM_SIZE 32
#define ZMM_SIZE 64
#define SPARES_MAX 3
#define SPILLS_MAX 2

/* What a pass's temporaries keep in the thread's area. */
struct temporaries_area {
	uint8_t spares[SPARES_MAX][ZMM_SIZE];
	uint8_t spills[SPILLS_MAX][ZMM_SIZE];
	uint64_t integers[2];
};

/* A later pass works between an earlier one's instructions, so none shares. */
struct scratch {
	struct temporaries_area fma, convert, nan;
	uint8_t factors[6][YMM_SIZE], upper_half[YMM_SIZE];
	union {
		struct {
			uint8_t convert_input[YMM_SIZE],
				convert_output[YMM_SIZE];
		};
		struct {
			uint32_t cpuid_leaf, cpuid_subleaf;
		};
		struct {
			uint64_t rounding_rax;
			uint32_t mxcsr, control_word;
		};
	};
	uint8_t nan_inputs[24][YMM_SIZE];
	uint64_t flags, rax;
	struct {
		uint8_t fma[2][YMM_SIZE];
		/* For the x87 pass. */
		uint8_t vectors[2][ZMM_SIZE];
		uint64_t numbers[4];
	} placebo;
};

_Static_assert(sizeof(struct scratch) <= THREAD_SCRATCH_SIZE, "it must fit");

#define SCRATCH(member) (THREAD_SCRATCH + offsetof(struct scratch, member))

/* Bracket code that changes the status flags, of which @live matter. */
void flags_save(struct rewrite *rewrite, uint16_t live);
void flags_restore(struct rewrite *rewrite, uint16_t live);

/* How much of a vector register the code in between may change. */
enum vector_extent {
	VECTOR_LEGACY, /* SSE leaves all but the low 128 bits alone */
	VECTOR_LOW, /* AVX clears the rest, for which there is no use */
	VECTOR_WHOLE,
};

/* Keep vector register @number in the ZMM_SIZE bytes at @offset for a while. */
void vector_save(struct rewrite *rewrite, unsigned int number,
		 unsigned int offset, enum vector_extent extent);
void vector_restore(struct rewrite *rewrite, unsigned int number,
		    unsigned int offset, enum vector_extent extent);

#endif
