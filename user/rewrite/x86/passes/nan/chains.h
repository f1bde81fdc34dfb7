/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_NAN_CHAINS_H
#define FPMODE_REWRITE_X86_PASSES_NAN_CHAINS_H

#include "rewrite/x86/flow/temporaries.h"

#define NONE UINT32_MAX
/* The default NaN of every platform but x86, whose own also has the sign set. */
#define POSITIVE_NAN 0x7ff8000000000000
#define POSITIVE_NAN_FLOAT 0x7fc00000
#define INPUTS 3
#define NAN_CONVERSIONS FP_KINDS(FP_WIDEN, FP_NARROW)
#define INPUT_SLOTS ARRAY_SIZE(((struct thread_scratch *)NULL)->nan_inputs)
/* A chain lies within this many operations, so its inputs all have a slot. */
#define WINDOW (INPUT_SLOTS / INPUTS)

struct nan_operation {
	uint32_t at;
	const struct instruction *instruction; /* that is there */
	const struct operand *inputs; /* among its operands */
	struct simd simd;
	struct simd result; /* its lanes, which a conversion changes */
	uint32_t parents[INPUTS]; /* operations of the chain that it reads */
	uint32_t loads[INPUTS]; /* or the instruction that wrote the input */
	uint32_t oldest; /* the first operation of its chain */

	bool ends_chain;
	bool has_waited; /* for the test of a later end */
	uint32_t tested_at; /* the instruction that its test follows */
	uint32_t partner; /* the earlier end that shares its test, or NONE */
	uint8_t saved; /* a bit for each input that goes to its slot */
	/* For the end of a chain, from @homes of all chains. */
	uint32_t first_home, end_home;
};

struct chains {
	struct rewrite *rewrite;
	const struct instruction *items;
	uint32_t rules; /* enum nan_rule */
	struct temporaries temporaries;
	ARRAY(struct nan_operation) operations;
	ARRAY(struct operand) homes; /* where the inputs can be read again */
	/* For each register, while a block is followed. */
	uint32_t untested[VECTOR_REGISTERS], writers[VECTOR_REGISTERS];
};

static inline bool keeps_signalling(const struct chains *chains,
				    struct simd simd)
{
	return simd.kind == FP_WIDEN && !(chains->rules & NAN_CANONICAL);
}

/* List the operations, and decide which end a chain and where they are tested. */
int chains_find(struct chains *chains);

/* repair.c: @mask = all ones in those of @lanes where @value is a NaN. */
void emit_find_nans(struct rewrite *rewrite, bool vex, struct simd lanes,
		    struct operand mask, struct operand value);

/* Emit code that gives any NaN in the result of @end the platform's bits. */
void nan_repair(struct chains *chains, const struct nan_operation *end);

#endif
