// SPDX-License-Identifier: LGPL-2.1-or-later
/* Describe an instruction by what it does to the cells. */
#include "rewrite/x86/passes/x87/step.h"

#include <string.h>

#include "rewrite/x86/ir/simd.h"

enum layout {
	ONE_LANE = 1,
	PACKED,
	ALTERNATING, /* subtracts in the even lanes */
	HORIZONTAL,
};

#define ALL_FORMS(name, kind)                                          \
	SSE_AND_AVX(name##SS, kind, ONE_LANE, FLOAT, FLOAT),           \
		SSE_AND_AVX(name##SD, kind, ONE_LANE, DOUBLE, DOUBLE), \
		PACKED_FORMS(name, kind, PACKED)
#define PACKED_FORMS(name, kind, layout)                   \
	SSE_AND_AVX(name##PS, kind, layout, FLOAT, FLOAT), \
		SSE_AND_AVX(name##PD, kind, layout, DOUBLE, DOUBLE)

/* A width of zero is that of the integer operand. */
static const struct computation {
	uint8_t kind, layout, input_width, width;
} computations[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	ALL_FORMS(ADD, STEP_ADD),
	ALL_FORMS(SUB, STEP_SUBTRACT),
	ALL_FORMS(MUL, STEP_MULTIPLY),
	ALL_FORMS(DIV, STEP_DIVIDE),
	ALL_FORMS(SQRT, STEP_ROOT),
	ALL_FORMS(MIN, STEP_MINIMUM),
	ALL_FORMS(MAX, STEP_MAXIMUM),
	ALL_FORMS(CMP, STEP_MASK),
	PACKED_FORMS(ADDSUB, STEP_ADD, ALTERNATING),
	PACKED_FORMS(HADD, STEP_ADD, HORIZONTAL),
	PACKED_FORMS(HSUB, STEP_SUBTRACT, HORIZONTAL),
	SSE_AND_AVX(COMISS, STEP_COMPARE, ONE_LANE, FLOAT, FLOAT),
	SSE_AND_AVX(COMISD, STEP_COMPARE, ONE_LANE, DOUBLE, DOUBLE),
	SSE_AND_AVX(UCOMISS, STEP_COMPARE, ONE_LANE, FLOAT, FLOAT),
	SSE_AND_AVX(UCOMISD, STEP_COMPARE, ONE_LANE, DOUBLE, DOUBLE),
	SSE_AND_AVX(CVTSS2SD, STEP_WIDEN, ONE_LANE, FLOAT, DOUBLE),
	SSE_AND_AVX(CVTPS2PD, STEP_WIDEN, PACKED, FLOAT, DOUBLE),
	SSE_AND_AVX(CVTSD2SS, STEP_NARROW, ONE_LANE, DOUBLE, FLOAT),
	SSE_AND_AVX(CVTPD2PS, STEP_NARROW, PACKED, DOUBLE, FLOAT),
	SSE_AND_AVX(CVTSI2SS, STEP_FROM_INTEGER, ONE_LANE, 0, FLOAT),
	SSE_AND_AVX(CVTSI2SD, STEP_FROM_INTEGER, ONE_LANE, 0, DOUBLE),
	SSE_AND_AVX(CVTDQ2PS, STEP_FROM_INTEGER, PACKED, 1, FLOAT),
	SSE_AND_AVX(CVTSS2SI, STEP_ROUND_TO_INTEGER, ONE_LANE, FLOAT, 0),
	SSE_AND_AVX(CVTSD2SI, STEP_ROUND_TO_INTEGER, ONE_LANE, DOUBLE, 0),
	SSE_AND_AVX(CVTPS2DQ, STEP_ROUND_TO_INTEGER, PACKED, FLOAT, 1),
	SSE_AND_AVX(CVTPD2DQ, STEP_ROUND_TO_INTEGER, PACKED, DOUBLE, 1),
	SSE_AND_AVX(CVTTSS2SI, STEP_TRUNCATE, ONE_LANE, FLOAT, 0),
	SSE_AND_AVX(CVTTSD2SI, STEP_TRUNCATE, ONE_LANE, DOUBLE, 0),
	SSE_AND_AVX(CVTTPS2DQ, STEP_TRUNCATE, PACKED, FLOAT, 1),
	SSE_AND_AVX(CVTTPD2DQ, STEP_TRUNCATE, PACKED, DOUBLE, 1),
};

static const struct computation bitwise = { STEP_BITWISE, PACKED, 1, 1 };

static const struct {
	uint8_t logic;
} logics[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	SSE_AND_AVX(ANDPS, LOGIC_AND),	    SSE_AND_AVX(ANDPD, LOGIC_AND),
	SSE_AND_AVX(PAND, LOGIC_AND),	    SSE_AND_AVX(ANDNPS, LOGIC_AND_NOT),
	SSE_AND_AVX(ANDNPD, LOGIC_AND_NOT), SSE_AND_AVX(PANDN, LOGIC_AND_NOT),
	SSE_AND_AVX(ORPS, LOGIC_OR),	    SSE_AND_AVX(ORPD, LOGIC_OR),
	SSE_AND_AVX(POR, LOGIC_OR),	    SSE_AND_AVX(XORPS, LOGIC_XOR),
	SSE_AND_AVX(XORPD, LOGIC_XOR),	    SSE_AND_AVX(PXOR, LOGIC_XOR),
	SSE_AND_AVX(BLENDVPS, LOGIC_BLEND), SSE_AND_AVX(BLENDVPD, LOGIC_BLEND),
};

uint8_t place_of(const struct operand *operand)
{
	int vector = vector_number(operand), integer = integer_number(operand);

	if (vector >= 0)
		return vector * VECTOR_CELLS;
	if (integer >= 0)
		return FIRST_INTEGER_CELL + integer * INTEGER_CELLS;
	return operand->kind == OPERAND_MEMORY ? IN_MEMORY : NOWHERE;
}

bool read_constant_cell(const struct rewrite *rewrite,
			const struct instruction *instruction,
			unsigned int place, uint32_t *bits)
{
	unsigned int offset = (place - IN_MEMORY) * CELL_SIZE;
	const struct operand *memory;
	const uint8_t *bytes;

	*bits = place == ALL_ONES ? UINT32_MAX : 0;
	if (place == SIGN_ONLY)
		*bits = SIGN_BIT;
	if (!is_in_memory(place))
		return *bits || place == ALL_ZEROS;
	memory = instruction_memory(instruction);
	bytes = rewrite_read_constant(rewrite, memory);
	if (!bytes || offset >= memory->size)
		return false;
	memcpy(bits, bytes + offset, sizeof(*bits));
	return true;
}

void step_set_target(struct step *step, const struct instruction *instruction)
{
	const struct operand *target = instruction->operands;
	bool is_vector = vector_number(target) >= 0;

	step->target = place_of(target);
	if (step->target == IN_MEMORY)
		step->target_cells = target->size / CELL_SIZE;
	else
		step->target_cells = is_vector ? VECTOR_CELLS : INTEGER_CELLS;
	memset(step->from, ALL_ZEROS, step->target_cells);
	if (is_vector && !is_vex(instruction))
		for (unsigned int cell = XMM_CELLS; cell < VECTOR_CELLS; cell++)
			step->from[cell] = step->target + cell;
}

unsigned int cells_in(const struct operand *operand)
{
	if (operand->kind == OPERAND_MEMORY || integer_number(operand) >= 0)
		return operand->size / CELL_SIZE;
	return is_ymm(operand) ? VECTOR_CELLS : XMM_CELLS;
}

/* A scalar takes the rest of its 128 bits from the register at @rest. */
static void set_results(struct step *step,
			const struct instruction *instruction,
			unsigned int rest)
{
	step_set_target(step, instruction);
	for (unsigned int cell = 0; cell < step->target_cells; cell++) {
		if (cell < step->lanes * step->width)
			step->from[cell] = COMPUTED;
		else if (cell < XMM_CELLS && is_cell(rest) &&
			 step->target < FIRST_INTEGER_CELL)
			step->from[cell] = rest + cell;
	}
}

static void set_inputs(struct step *step, const struct operand *const *operands)
{
	for (unsigned int lane = 0; lane < step->lanes; lane++)
		for (unsigned int i = 0; i < step->input_count; i++)
			step->inputs[lane][i] = place_of(operands[i]) +
						lane * step->input_width;
}

/* In each 128 bits, the pairs of the first source and then the second's. */
static void pair_neighbours(struct step *step, unsigned int first,
			    unsigned int second)
{
	for (unsigned int lane = 0; lane < step->lanes; lane++) {
		unsigned int cell = lane * step->width;

		step->inputs[lane][0] = (cell & 2 ? second : first) +
					(cell & XMM_CELLS) + cell % 2 * 2;
		step->inputs[lane][1] = step->inputs[lane][0] + step->width;
	}
}

static bool takes_two_inputs(enum step_kind kind)
{
	return kind == STEP_BITWISE ||
	       (kind >= STEP_ADD && kind <= STEP_DIVIDE) ||
	       kind == STEP_MINIMUM || kind == STEP_MAXIMUM ||
	       kind == STEP_COMPARE || kind == STEP_MASK;
}

/* A conversion has as many as its wider side holds. */
static unsigned int count_lanes(const struct computation *what,
				const struct operand *source,
				const struct operand *target)
{
	if (what->layout == ONE_LANE)
		return 1;
	if (what->width == DOUBLE)
		return cells_in(target) / DOUBLE;
	if (what->input_width == DOUBLE)
		return cells_in(source) / DOUBLE;
	return cells_in(target);
}

static void describe_computation(struct step *step,
				 const struct instruction *instruction,
				 const struct computation *what)
{
	const struct operand *target = instruction->operands;
	const struct operand *in[INPUTS_MAX] = { source_of(instruction, 0),
						 source_of(instruction, 1) };

	step->kind = what->kind;
	step->logic = logics[instruction->mnemonic].logic;
	step->input_count = 1 + takes_two_inputs(what->kind);
	if (what->kind == STEP_COMPARE) {
		in[0] = target;
		in[1] = target + 1;
	} else if (step->input_count == 1) {
		in[0] = last_operand(instruction);
	}
	step->input_width = what->input_width ?: cells_in(in[0]);
	step->width = what->width ?: cells_in(target);
	step->lanes = count_lanes(what, in[0], target);
	set_inputs(step, in);
	if (what->layout == HORIZONTAL)
		pair_neighbours(step, place_of(in[0]), place_of(in[1]));
	if (what->layout == ALTERNATING)
		step->subtracting_lanes = 0x55;
	if (what->kind == STEP_BITWISE ||
	    (what->kind == STEP_FROM_INTEGER && what->layout == PACKED))
		step->vectors_seen = instruction->vectors_read;
	if (what->layout != ONE_LANE)
		set_results(step, instruction, NOWHERE);
	else if (what->kind != STEP_COMPARE)
		set_results(step, instruction,
			    place_of(source_of(instruction, 0)));
}

static void describe_fused(struct step *step,
			   const struct instruction *instruction)
{
	static const uint8_t subtracting_lanes[] = {
		[SIMD_FMS] = 0xff,
		[SIMD_FNMS] = 0xff,
		[SIMD_FMADDSUB] = 0x55,
		[SIMD_FMSUBADD] = 0xaa,
	};
	const struct operand *all = instruction->operands;
	struct simd fma = simd_classify(instruction);
	const uint8_t *role = simd_fma_roles(fma);

	step->kind = STEP_FUSED;
	step->input_count = INPUTS_MAX;
	step->width = step->input_width = simd_element_size(fma) / CELL_SIZE;
	step->lanes = fma.size / simd_element_size(fma);
	step->negates_product = fma.kind == SIMD_FNMA || fma.kind == SIMD_FNMS;
	step->subtracting_lanes = subtracting_lanes[fma.kind];
	set_inputs(step, (const struct operand *[]){
				 all + role[0], all + role[1], all + role[2] });
	set_results(step, instruction,
		    simd_is_scalar(fma) ? place_of(all) : NOWHERE);
}

/* These depend on no input, though they name one. */
static bool describe_constant(struct step *step,
			      const struct instruction *instruction)
{
	bool ones = instruction->mnemonic == ZYDIS_MNEMONIC_PCMPEQD ||
		    instruction->mnemonic == ZYDIS_MNEMONIC_VPCMPEQD;

	if ((!ones && logics[instruction->mnemonic].logic != LOGIC_XOR) ||
	    source_of(instruction, 0)->reg != source_of(instruction, 1)->reg)
		return false;
	step->kind = STEP_MOVE;
	step_set_target(step, instruction);
	memset(step->from, ones ? ALL_ONES : ALL_ZEROS,
	       cells_in(instruction->operands));
	return true;
}

/* Unoptimised code from LLVM negates a number in a general register. */
static bool describe_integer_sign(struct step *step,
				  const struct instruction *instruction)
{
	const struct operand *target = instruction->operands,
			     *source = target + 1;
	bool is_xor = instruction->mnemonic == ZYDIS_MNEMONIC_XOR;
	bool is_immediate = source->kind == OPERAND_IMMEDIATE;

	if (integer_number(target) < 0)
		return false;
	if (is_xor && target->size == 4 && is_immediate &&
	    (uint32_t)source->value == SIGN_BIT) {
		step->kind = STEP_MOVE;
		step_set_target(step, instruction);
		step->from[0] = step->target;
		step->effects[0] = EFFECT_NEGATE;
	} else if (is_xor && target->size == 8 && integer_number(source) >= 0) {
		describe_computation(step, instruction, &bitwise);
		step->logic = LOGIC_XOR;
	} else if (instruction->mnemonic == ZYDIS_MNEMONIC_MOV &&
		   is_immediate && source->value == INT64_MIN) {
		step->kind = STEP_MOVE;
		step_set_target(step, instruction);
		step->from[1] = SIGN_ONLY;
	}
	return step->kind;
}

static void describe_other(struct step *step,
			   const struct instruction *instruction)
{
	const struct operand *target = instruction->operands;
	int number = vector_number(target);

	step->vectors_seen = instruction->vectors_read |
			     instruction->vectors_written;
	if (number < 0 || !target->written || is_evex(instruction))
		return;
	if (!(instruction->vectors_read & BIT(number)) &&
	    (is_vex(instruction) || target->size >= XMM_CELLS * CELL_SIZE))
		step->vectors_seen &= ~BIT(number);
	step_set_target(step, instruction);
	memset(step->from, COMPUTED, cells_in(target));
}

static bool uses_x87_registers(const struct instruction *instruction)
{
	return instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
	       (instruction->opcode & 0xf8) == 0xd8 &&
	       instruction->mnemonic != ZYDIS_MNEMONIC_FLDCW &&
	       instruction->mnemonic != ZYDIS_MNEMONIC_FNSTCW;
}

static void describe_vector(struct step *step,
			    const struct instruction *instruction)
{
	const struct computation *what = &computations[instruction->mnemonic];

	if (describe_constant(step, instruction) ||
	    describe_move(step, instruction))
		return;
	if (logics[instruction->mnemonic].logic)
		describe_computation(step, instruction, &bitwise);
	else if (what->kind)
		describe_computation(step, instruction, what);
	else if (simd_is_fma(simd_classify(instruction)))
		describe_fused(step, instruction);
	else
		describe_other(step, instruction);
}

void step_describe(struct step *step, const struct instruction *instruction)
{
	*step = (struct step){ .target = NOWHERE };
	if (uses_x87_registers(instruction))
		step->kind = STEP_X87;
	else if (instruction->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER)
		step->kind = STEP_ZERO_UPPER;
	else if ((instruction->vectors_read | instruction->vectors_written) &&
		 !is_evex(instruction))
		describe_vector(step, instruction);
	else if (!describe_integer_sign(step, instruction))
		describe_other(step, instruction);
}
