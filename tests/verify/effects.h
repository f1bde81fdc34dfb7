/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_VERIFY_EFFECTS_H
#define FPMODE_TESTS_VERIFY_EFFECTS_H

/* What an instruction reads and writes, from its bytes and without the copier. */
#include "base/array.h"
#include "binary/elf/functions.h"
#include "lanes.h"

#define REGISTERS 32 /* for vectors */
#define FIRST_MASK 16 /* the k registers count as general ones */
#define INTEGERS 24
#define FLAGS 6
#define ALL_FLAGS 0x3f
#define OVERFLOW_FLAG 0x20

enum control {
	GOES_ON,
	BRANCHES,
	JUMPS,
	JUMPS_INDIRECTLY,
	CALLS,
	RETURNS,
	TRAPS,
};

enum argument_kind {
	IS_OTHER,
	IS_INTEGER,
	IS_VECTOR,
	IS_MEMORY, /* the program's */
	IS_SCRATCH, /* at a fixed place in the thread's area */
	IS_IMMEDIATE,
};

struct argument {
	uint8_t kind;
	uint8_t number; /* of a register */
	uint8_t size;
};

struct effects {
	uint64_t address;
	uint64_t target; /* of a branch, or of memory relative to RIP */
	int64_t immediate;
	int32_t displacement;
	const uint8_t *bytes;
	const struct lanes *lanes; /* or NULL */
	struct argument arguments[LANE_OPERANDS];
	/* By register. Lanes that are only passed on are not read. */
	uint16_t lanes_read[REGISTERS], lanes_written[REGISTERS];
	uint32_t vectors; /* those with a bit in either */
	uint32_t integers_read, integers_written, address_registers;
	uint16_t mnemonic;
	uint8_t flags_read, flags_written;
	uint8_t control, condition, length, displacement_offset;
	bool is_relative; /* it has a @target */
	bool is_logic; /* each lane depends on the same lane of its inputs */
	uint8_t widest; /* the lanes of its widest vector register */
	bool is_x87, converts;
	bool is_fma4; /* it computes, though no probe can show that */
	bool loads, stores, has_thread_memory;
};

typedef ARRAY(struct effects) effects_list;

bool effects_decode(struct effects *effects, const uint8_t *bytes, size_t size,
		    uint64_t address);

/* Replace @list with the function's instructions, as far as they decode. */
void effects_of_function(effects_list *list, const struct binary *binary,
			 const struct function *function, uint64_t bias);

/* The index of the instruction at @address, or -1. */
long effects_find(const effects_list *list, uint64_t address);

/* The verifier gives up when it has no memory. */
void *must(void *memory);

#endif
