/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An instruction of any architecture, lifted to what scan needs to know: where
 * it goes, and what it does to memory and to the low 32 bits of registers.
 */
#ifndef FPMODE_ANALYSIS_SCAN_LIFT_H
#define FPMODE_ANALYSIS_SCAN_LIFT_H

#include "binary/elf/binary.h"

#define GENERAL_REGISTERS 32
#define NO_BASE GENERAL_REGISTERS
#define ACTIONS_MAX 8

enum ref_kind {
	REF_UNKNOWN,
	REF_CONSTANT,
	REF_REGISTER,
	REF_MEMORY, /* at a register, or NO_BASE, plus the value */
	REF_CONTROL, /* enum fp_register */
};

struct ref {
	enum ref_kind kind;
	uint8_t number;
	uint8_t size; /* in bytes */
	uint8_t first_byte; /* of a register */
	uint32_t value;
};

enum action_kind {
	ACTION_MOVE,
	ACTION_AND,
	ACTION_OR,
	ACTION_XOR,
	ACTION_ADD,
	ACTION_SHIFT_LEFT,
	ACTION_SHIFT_RIGHT,
};

struct action {
	enum action_kind kind;
	struct ref to, a, b;
};

enum lift_flow {
	FLOW_NEXT,
	FLOW_BRANCH,
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_RETURN,
	FLOW_STOP,
};

struct lift {
	unsigned int length;
	enum lift_flow flow;
	uint64_t target; /* zero if it is indirect */
	uint64_t slot; /* then where the target is kept, if that is known */
	unsigned int action_count;
	struct action actions[ACTIONS_MAX];
};

/* What the analysis needs to know of an architecture. */
struct isa {
	/* @table is the address of the global offset table. */
	bool (*lift_instruction)(const struct binary *binary, uint64_t table,
				 uint64_t address, struct lift *lift);
	uint8_t stack_pointer;
	uint8_t return_size; /* what a call pushes */
	uint32_t scratch; /* the registers that calls do not preserve */
	struct ref argument; /* the first, as the caller sees it */
};

extern const struct isa x86_64_isa, i386_isa, arm64_isa;

static inline struct ref ref_constant(uint32_t value)
{
	return (struct ref){ .kind = REF_CONSTANT, .size = 4, .value = value };
}

static inline struct ref ref_register(unsigned int number)
{
	return (struct ref){ .kind = REF_REGISTER,
			     .number = number,
			     .size = 4 };
}

static inline struct ref ref_control(unsigned int number)
{
	return (struct ref){ .kind = REF_CONTROL, .number = number, .size = 4 };
}

static inline struct ref ref_memory(unsigned int base, uint32_t offset,
				    unsigned int size)
{
	return (struct ref){ REF_MEMORY, base, size, 0, offset };
}

static inline void lift_add(struct lift *lift, enum action_kind kind,
			    struct ref to, struct ref a, struct ref b)
{
	if (lift->action_count < ACTIONS_MAX)
		lift->actions[lift->action_count++] =
			(struct action){ kind, to, a, b };
}

static inline void lift_move(struct lift *lift, struct ref to, struct ref from)
{
	lift_add(lift, ACTION_MOVE, to, from, (struct ref){});
}

static inline void lift_clobber(struct lift *lift, struct ref to)
{
	lift_move(lift, to, (struct ref){});
}

/* Add @amount to the register @number. */
static inline void lift_adjust(struct lift *lift, unsigned int number,
			       int32_t amount)
{
	lift_add(lift, ACTION_ADD, ref_register(number), ref_register(number),
		 ref_constant(amount));
}

#endif
