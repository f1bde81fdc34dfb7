/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Rewritten code leaves the stack and its red zone alone. Each thread has an
 * area at %gs instead, aligned to a page and laid out as follows.
 */
#ifndef FPMODE_REWRITE_X86_THREAD_AREA_H
#define FPMODE_REWRITE_X86_THREAD_AREA_H

#include <stddef.h>

#include "rewrite/x86/ir/instruction.h"

enum {
	/* For any pass. Calls overwrite it; signal handlers do not. */
	THREAD_SCRATCH = 0,
	THREAD_SCRATCH_SIZE = 9216,
	/* The same for the x87 pass, which works on the others' output. */
	THREAD_X87 = THREAD_SCRATCH + THREAD_SCRATCH_SIZE,
	/* Its first word: nonzero while a function's result is waiting there. */
	THREAD_RESULT_PENDING = THREAD_X87,
	THREAD_X87_SIZE = 22528,
	/* For system_calls.c: the signal mask, or all ones, and four registers. */
	THREAD_BLOCKED = THREAD_X87 + THREAD_X87_SIZE,
	THREAD_CALL_REGISTERS = THREAD_BLOCKED + 8,
	THREAD_MATHS_CALL = THREAD_CALL_REGISTERS + 4 * 8, /* see nudge.h */
	THREAD_CONTROLS = THREAD_MATHS_CALL + 8, /* a struct thread_controls */
	/* Everything up to here is put back after a signal handler. */
	THREAD_SAVED_SIZE = THREAD_CONTROLS + 16,
	THREAD_BLOCKED_ADDRESS = THREAD_SAVED_SIZE,
	/* For memory_calls.c: the address of a list that all threads share. */
	THREAD_CODE_RANGES = THREAD_BLOCKED_ADDRESS + 8,
	/* A byte: it has run arithmetic whose rounding no pass can change. */
	THREAD_RAN_UNREACHED = THREAD_CODE_RANGES + 8,
	/* For values that prove their own validity. It may hold anything. */
	THREAD_CACHE = THREAD_BLOCKED + 128,
	THREAD_CACHE_SIZE = 16384 + ZMM_SIZE,
	/* The states of random rounding's generators, which the agent seeds. */
	THREAD_RANDOM = THREAD_CACHE + THREAD_CACHE_SIZE,
	THREAD_RANDOM_SIZE = 16 * XMM_SIZE,
	/* As many bytes as rewrite_options.thread_size asks for. */
	THREAD_EXTRA = THREAD_RANDOM + THREAD_RANDOM_SIZE,
};

/*
 * While a copy has controls of its own, the program's are kept here, so that the
 * agent can show them to a signal handler.
 */
struct thread_controls {
	uint32_t mxcsr;
	uint32_t mxcsr_mask; /* the bits that may differ; zero if none can */
	uint16_t control_word, control_word_mask; /* the same for the x87 */
	uint32_t next; /* on its way into a register */
};

#define CONTROLS(member) \
	(THREAD_CONTROLS + offsetof(struct thread_controls, member))

#define PASSES_MAX 48
#define SPARES_MAX 3
#define SPILLS_MAX 5

/* What a pass's temporaries keep in the thread's area. */
struct temporaries_area {
	/* There is room for one more, for temporaries_take_upper(). */
	_Alignas(ZMM_SIZE) uint8_t spares[SPARES_MAX + 1][ZMM_SIZE];
	uint8_t spills[SPILLS_MAX][ZMM_SIZE];
	uint64_t integers[2], mask;
};

/*
 * How the passes divide THREAD_SCRATCH among them. A later pass works between an
 * earlier one's instructions, so none shares.
 */
struct thread_scratch {
	struct temporaries_area unmask, legalise, fma, convert, nan, min_max;
	uint8_t factors[6][ZMM_SIZE], permuted[2][ZMM_SIZE];
	uint8_t upper_half[ZMM_SIZE];
	struct temporaries_area rounding, embedded;
	uint8_t rounding_scale[ZMM_SIZE], rounding_result[ZMM_SIZE];
	uint64_t controls_rax;
	union {
		struct {
			uint8_t convert_input[ZMM_SIZE],
				convert_output[ZMM_SIZE];
		};
		struct {
			uint32_t cpuid_leaf, cpuid_subleaf;
		};
		struct {
			uint64_t rounding_rax;
			uint32_t mxcsr, control_word;
		};
	};
	uint8_t nan_inputs[24][ZMM_SIZE];
	struct {
		uint8_t vector[XMM_SIZE], top[16];
		uint64_t operands[2];
	} long_double;
	struct {
		uint8_t operand[ZMM_SIZE];
		uint32_t mxcsr, trial, had_input;
	} count;
	uint64_t flags[PASSES_MAX], rax;
	struct {
		uint8_t fma[2][ZMM_SIZE];
		/* For the x87 pass. */
		uint8_t vectors[2][ZMM_SIZE];
		uint64_t numbers[4];
	} placebo;
};

_Static_assert(sizeof(struct thread_scratch) <= THREAD_SCRATCH_SIZE,
	       "it must fit");

#define SCRATCH(member) \
	(THREAD_SCRATCH + offsetof(struct thread_scratch, member))

#endif
