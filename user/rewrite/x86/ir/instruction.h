/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_IR_INSTRUCTION_H
#define FPMODE_REWRITE_X86_IR_INSTRUCTION_H

#include "base/util.h"
#include "isa/x86_fp.h"

enum operand_kind {
	OPERAND_NONE,
	OPERAND_REGISTER,
	OPERAND_MEMORY,
	OPERAND_IMMEDIATE,
	OPERAND_LABEL, /* a branch to label @value of the same function */
	OPERAND_ADDRESS, /* a branch or call to the address @value */
};

/*
 * Decoded and emitted instructions share this form, so an operand can be moved
 * from one to another. With a @base of ZYDIS_REGISTER_RIP, @value is the
 * absolute address in the process.
 */
struct operand {
	int64_t value; /* the immediate or the displacement */
	uint16_t reg, base, index; /* each a ZydisRegister */
	uint16_t segment; /* ZYDIS_REGISTER_FS, ZYDIS_REGISTER_GS or none */
	uint16_t size; /* in bytes */
	uint8_t kind;
	uint8_t scale;
	bool read, written;
	bool pooled; /* from op_constant(): @value is an offset in the pool */
	/* If set, only so many bytes are in memory, and they repeat up to @size. */
	uint8_t broadcast;
};

enum control_flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* conditional: to operands[0], or on */
	FLOW_JUMP, /* to operands[0], a label or an address */
	FLOW_INDIRECT, /* a jump through a register or memory */
	FLOW_CALL,
	FLOW_RETURN,
	FLOW_STOP, /* ud2, hlt, int3 */
};

#define VECTOR_REGISTERS 32
#define LOW_VECTORS 0xffffU /* those that SSE and VEX can name */
#define XMM_SIZE 16
#define YMM_SIZE 32
#define ZMM_SIZE 64

/* In sets of general registers. */
#define RAX_BIT BIT(0)
#define RCX_BIT BIT(1)
#define RSP_BIT BIT(4)
#define R14_BIT BIT(14)

/* For each register or lane that has its bit set in @mask. */
#define for_each_bit(number, mask)                           \
	for (unsigned int left_ = (mask), number;            \
	     left_ && (number = __builtin_ctz(left_), true); \
	     left_ &= left_ - 1)

#define OPERANDS_MAX 5
#define STATUS_FLAGS                                              \
	(ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | \
	 ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)

/* With any but the first, the instruction raises no exception. */
enum embedded_rounding {
	EMBEDDED_NONE,
	EMBEDDED_NEAREST = ZYDIS_ROUNDING_MODE_RN,
	EMBEDDED_DOWN = ZYDIS_ROUNDING_MODE_RD,
	EMBEDDED_UP = ZYDIS_ROUNDING_MODE_RU,
	EMBEDDED_TO_ZERO = ZYDIS_ROUNDING_MODE_RZ,
	EMBEDDED_QUIET, /* {sae} alone */
};

/* What AVX-512's encoding says beside the operands. */
struct evex {
	uint8_t mask; /* the number of a k register; zero for all lanes */
	bool zeroes; /* the other lanes, which otherwise stay as they are */
	uint8_t rounding;
};

/* What fpmode needs of Zydis's decoded form, at a sixth of its size. */
struct instruction {
	struct operand operands[OPERANDS_MAX]; /* visible, and not the mask */
	uint64_t address; /* in the process, of the instruction it stands for */
	uint32_t origin; /* that instruction's index before any pass ran */
	uint32_t block;
	ZydisMnemonic mnemonic;
	/*
	 * A bit for each register number, with hidden operands and addresses.
	 * Writing part of a register counts as writing, and not as reading.
	 */
	uint32_t vectors_read, vectors_written;
	uint16_t integers_read, integers_written;
	uint16_t flags_read, flags_written; /* of STATUS_FLAGS */
	uint16_t flags_live; /* those that may be read after it */
	uint8_t operand_count;
	uint8_t flow;
	uint8_t encoding; /* ZydisInstructionEncoding */
	uint8_t opcode_map, opcode;
	struct evex evex;
	uint8_t masks_named; /* a bit for each k register */
	/* It is masked or writes a mask, or this processor cannot run it. */
	bool is_opaque;
	/* An AVX form that AVX-512 lacks. It has no bytes: see legalise.c. */
	bool is_abstract;
	bool is_exotic; /* no compiler would write it in a program */
	bool emitted; /* by a pass */
	uint8_t displacement_offset;
	uint8_t length;
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
};

/* Decode 64-bit code. Branch targets come out as OPERAND_ADDRESS. */
bool instruction_decode(struct instruction *instruction, const uint8_t *bytes,
			size_t size, uint64_t address);

/*
 * Encode and decode again. Branches and RIP-relative operands get their
 * displacements when the code is assembled.
 */
bool instruction_build_evex(struct instruction *instruction,
			    ZydisMnemonic mnemonic,
			    const struct operand *operands, unsigned int count,
			    struct evex evex);

static inline bool instruction_build(struct instruction *instruction,
				     ZydisMnemonic mnemonic,
				     const struct operand *operands,
				     unsigned int count)
{
	return instruction_build_evex(instruction, mnemonic, operands, count,
				      (struct evex){ 0 });
}

/* Whether this processor has the parts of AVX-512 that emitted code uses. */
bool host_has_avx512(void);

/* Its memory operand, or NULL. */
const struct operand *instruction_memory(const struct instruction *instruction);

static inline bool falls_through(const struct instruction *instruction)
{
	return instruction->flow == FLOW_NEXT ||
	       instruction->flow == FLOW_BRANCH;
}

/* May the next instruction run after it, perhaps once a call has returned? */
static inline bool goes_on(const struct instruction *instruction)
{
	return falls_through(instruction) || instruction->flow == FLOW_CALL;
}

static inline bool branches_to_label(const struct instruction *instruction)
{
	return instruction->operands[0].kind == OPERAND_LABEL;
}

static inline bool is_legacy(const struct instruction *instruction)
{
	return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
}

static inline bool is_evex(const struct instruction *instruction)
{
	return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
}

/* EVEX extends VEX, and to a pass it is the same with more and wider registers. */
static inline bool is_vex(const struct instruction *instruction)
{
	return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX ||
	       is_evex(instruction);
}

static inline const struct operand *
last_operand(const struct instruction *instruction)
{
	return &instruction->operands[MAX(instruction->operand_count, 1) - 1];
}

/* Its row in the table, even if it is opaque. */
static inline const struct fp_instruction *
fp_row_unmasked(const struct instruction *instruction)
{
	return fp_find(instruction->mnemonic, instruction->opcode_map);
}

static inline const struct fp_instruction *
fp_row(const struct instruction *instruction)
{
	return instruction->is_opaque ? fp_table : fp_row_unmasked(instruction);
}

/* Is it an SSE, AVX or AVX-512 instruction of one of the set @kinds? */
static inline bool has_kind(const struct instruction *instruction,
			    uint64_t kinds)
{
	return fp_is(fp_row(instruction), kinds);
}

static inline bool is_scalar_of(const struct instruction *instruction,
				uint64_t kinds)
{
	return has_kind(instruction, kinds) && !fp_row(instruction)->is_packed;
}

/* The number of an xmm, ymm or zmm operand, or -1. */
int vector_number(const struct operand *operand);
/* The number of a general register operand of any width, or -1. */
int integer_number(const struct operand *operand);

/* The bit of a general register in a set of them, or zero. */
uint32_t integer_bit(ZydisRegister reg);
/* The bit of a vector register operand in a set of them, or zero. */
static inline uint32_t vector_bit(const struct operand *operand)
{
	int number = vector_number(operand);

	return number < 0 ? 0 : BIT(number);
}

/* That of the whole register that it names, or zero. */
static inline unsigned int vector_size(const struct operand *operand)
{
	if (!vector_bit(operand))
		return 0;
	return XMM_SIZE << (operand->reg - ZYDIS_REGISTER_XMM0) /
				   VECTOR_REGISTERS;
}

/* The same register, or an address that is written the same. */
bool op_equal(const struct operand *a, const struct operand *b);

#define REG(name) op_register(ZYDIS_REGISTER_##name)
struct operand op_register(ZydisRegister reg);
/* General register @number, with a @size of 4 or 8 bytes. */
struct operand op_integer(unsigned int number, unsigned int size);
/* The x87 register that lies so far below the top of its stack. */
struct operand op_stack(unsigned int below_top);
/* The narrowest form of vector register @number that holds @size bytes. */
struct operand op_vector(unsigned int number, unsigned int size);
struct operand op_immediate(int64_t value);
struct operand op_memory(ZydisRegister base, int64_t displacement,
			 unsigned int size);
/* @size bytes of memory, @offset into @whole; or the start of a vector register. */
struct operand op_part(struct operand whole, int offset, unsigned int size);
/* Memory at @offset in the thread's own area; see thread_area.h. */
struct operand op_thread(unsigned int offset, unsigned int size);
struct operand op_label(uint32_t label);
struct operand op_address(uint64_t address);

#endif
