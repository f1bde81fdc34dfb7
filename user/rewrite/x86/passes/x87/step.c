// SPDX-License-Identifier: LGPL-2.1-or-later
/* Describe an instruction by what it does to the cells. */
#include "rewrite/x86/passes/x87/step.h"

#include <string.h>

#include "rewrite/x86/ir/simd.h"

#define LOGIC FP_KINDS(FP_AND, FP_BLEND)

/* The kinds that a step describes as another, with changes of sign. */
static const struct {
	uint16_t kind, subtracting_lanes;
	bool negates_product;
} variants[FP_KIND_COUNT] = {
	[FP_ADD_ALTERNATING] = { FP_ADD, 0x5555, false },
	[FP_ADD_HORIZONTAL] = { FP_ADD, 0, false },
	[FP_SUBTRACT_HORIZONTAL] = { FP_SUBTRACT, 0, false },
	[FP_FMS] = { FP_FMA, 0xffff, false },
	[FP_FNMA] = { FP_FMA, 0, true },
	[FP_FNMS] = { FP_FMA, 0xffff, true },
	[FP_FMADDSUB] = { FP_FMA, 0x5555, false },
	[FP_FMSUBADD] = { FP_FMA, 0xaaaa, false },
	[FP_AND... FP_BLEND] = { STEP_BITWISE, 0, false },
};

unsigned int cell_of(const struct operand *operand)
{
	int vector = vector_number(operand), integer = integer_number(operand);

	if (vector >= 0)
		return vector * VECTOR_CELLS;
	if (integer >= 0)
		return FIRST_INTEGER_CELL + integer * INTEGER_CELLS;
	return operand->kind == OPERAND_MEMORY ? IN_MEMORY : NOWHERE;
}

bool cell_read_constant(const struct rewrite *rewrite,
			const struct x87_step *step, unsigned int source,
			uint32_t *bits)
{
	unsigned int offset = (source - IN_MEMORY) * CELL_SIZE;
	const struct operand *memory;
	const uint8_t *bytes;

	*bits = source == ALL_ONES ? UINT32_MAX : 0;
	if (source == SIGN_ONLY)
		*bits = SIGN_BIT;
	if (!is_in_memory(source))
		return *bits || source == ALL_ZEROS;
	memory = instruction_memory(step->instruction);
	bytes = rewrite_read_constant(rewrite, memory);
	if (!bytes || offset >= memory->size)
		return false;
	memcpy(bits, bytes + offset, sizeof(*bits));
	return true;
}

static void fill_cells(struct x87_step *step, unsigned int source,
		       unsigned int count)
{
	while (count--)
		step->from[count] = source;
}

void step_set_target(struct x87_step *step)
{
	const struct operand *target = step->instruction->operands;
	bool is_vector = vector_number(target) >= 0;

	step->target = cell_of(target);
	if (step->target == IN_MEMORY)
		step->target_cells = target->size / CELL_SIZE;
	else
		step->target_cells = is_vector ? VECTOR_CELLS : INTEGER_CELLS;
	fill_cells(step, ALL_ZEROS, step->target_cells);
	if (is_vector && !is_vex(step->instruction))
		for (unsigned int cell = XMM_CELLS; cell < VECTOR_CELLS; cell++)
			step->from[cell] = step->target + cell;
}

unsigned int cells_in(const struct operand *operand)
{
	if (operand->kind == OPERAND_MEMORY || integer_number(operand) >= 0)
		return operand->size / CELL_SIZE;
	return MAX(vector_size(operand) / CELL_SIZE, XMM_CELLS);
}

/* A scalar takes the rest of its 128 bits from the register at @rest. */
static void set_results(struct x87_step *step, unsigned int rest)
{
	step_set_target(step);
	for (unsigned int cell = 0; cell < step->target_cells; cell++) {
		if (cell < step->lanes * step->width)
			step->from[cell] = COMPUTED;
		else if (cell < XMM_CELLS && is_cell(rest) &&
			 step->target < FIRST_INTEGER_CELL)
			step->from[cell] = rest + cell;
	}
}

/* In each 128 bits, the pairs of the first source and then the second's. */
static void pair_neighbours(struct x87_step *step, unsigned int first,
			    unsigned int second)
{
	for (unsigned int lane = 0; lane < step->lanes; lane++) {
		unsigned int cell = lane * step->width;

		step->inputs[lane][0] = (cell & 2 ? second : first) +
					(cell & XMM_CELLS) + cell % 2 * 2;
		step->inputs[lane][1] = step->inputs[lane][0] + step->width;
	}
}

/* Gives how many there are. */
static unsigned int find_inputs(const struct instruction *instruction,
				enum fp_kind kind,
				const struct operand *in[INPUTS_MAX])
{
	if (FP_KIND(kind) & FP_UNARY) {
		in[0] = last_operand(instruction);
		return 1;
	}
	if (FP_KIND(kind) & FP_FUSED) {
		for (unsigned int i = 0; i < INPUTS_MAX; i++)
			in[i] = instruction->operands +
				simd_fma_roles(simd_classify(instruction))[i];
		return INPUTS_MAX;
	}
	in[0] = kind == FP_COMPARE ? instruction->operands :
				     source_of(instruction, 0);
	in[1] = in[0] + 1;
	return 2;
}

static void describe_computation(struct x87_step *step,
				 const struct fp_instruction *row)
{
	const struct operand *target = step->instruction->operands,
			     *in[INPUTS_MAX];

	step->kind = variants[row->kind].kind ?: row->kind;
	step->subtracting_lanes = variants[row->kind].subtracting_lanes;
	step->negates_product = variants[row->kind].negates_product;
	step->input_count = find_inputs(step->instruction, row->kind, in);
	step->input_width = row->input / CELL_SIZE ?: cells_in(in[0]);
	step->width = row->result / CELL_SIZE ?: cells_in(target);
	/* A conversion has as many lanes as its wider side holds. */
	if (!row->is_packed)
		step->lanes = 1;
	else if (step->input_width > step->width)
		step->lanes = cells_in(in[0]) / step->input_width;
	else
		step->lanes = cells_in(target) / step->width;
	for (unsigned int lane = 0; lane < step->lanes; lane++)
		for (unsigned int i = 0; i < step->input_count; i++)
			step->inputs[lane][i] =
				cell_of(in[i]) + lane * step->input_width;
	if (row->kind == FP_ADD_HORIZONTAL ||
	    row->kind == FP_SUBTRACT_HORIZONTAL)
		pair_neighbours(step, step->inputs[0][0], step->inputs[0][1]);
	/* Of what has a rounding of its own, only arithmetic could differ there. */
	step->is_excluded = step->instruction->evex.rounding &&
			    !fp_is(row, FP_ARITHMETIC);
	if (step->kind == STEP_BITWISE ||
	    (step->kind == FP_FROM_INTEGER && row->is_packed))
		step->vectors_seen = step->instruction->vectors_read;
	if (row->is_packed)
		set_results(step, NOWHERE);
	else if (step->kind != FP_COMPARE)
		set_results(step,
			    cell_of(step->kind == FP_FMA ?
					    target :
					    source_of(step->instruction, 0)));
}

/* Logic works cell by cell, whatever type its name has. */
static void describe_logic(struct x87_step *step, enum fp_kind kind)
{
	const struct fp_instruction row = { .kind = kind,
					    .input = CELL_SIZE,
					    .result = CELL_SIZE,
					    .is_packed = true };

	describe_computation(step, &row);
	step->logic = kind;
}

/* A masked move is a blend. Its second input is the one that the mask chooses. */
static bool describe_masked(struct x87_step *step)
{
	const struct instruction *instruction = step->instruction;
	const struct fp_instruction *row = fp_row_unmasked(instruction);
	const struct operand *target = instruction->operands;
	unsigned int chosen = cell_of(last_operand(instruction));
	unsigned int other = cell_of(target + (row->kind == FP_BLEND));

	if (!fp_is(row, FP_KIND(FP_MOVE) | FP_KIND(FP_BLEND)) ||
	    !vector_bit(target) || !host_has_avx512())
		return false;
	describe_logic(step, FP_BLEND);
	for (unsigned int cell = 0; cell < step->lanes; cell++) {
		uint16_t *inputs = step->inputs[cell];

		inputs[0] = instruction->evex.zeroes ? ALL_ZEROS : other + cell;
		inputs[1] = chosen + cell;
		if (row->is_packed || cell < row->input / CELL_SIZE)
			continue;
		inputs[0] = ALL_ZEROS;
		inputs[1] = is_cell(chosen) ? cell_of(target + 1) + cell :
					      ALL_ZEROS;
	}
	return true;
}

/* These depend on no input, though they name one. */
static bool describe_constant(struct x87_step *step)
{
	const struct instruction *instruction = step->instruction;
	bool ones = instruction->mnemonic == ZYDIS_MNEMONIC_PCMPEQD ||
		    instruction->mnemonic == ZYDIS_MNEMONIC_VPCMPEQD;

	if ((!ones && fp_row(instruction)->kind != FP_XOR) ||
	    source_of(instruction, 0)->reg != source_of(instruction, 1)->reg)
		return false;
	step->kind = STEP_MOVE;
	step_set_target(step);
	fill_cells(step, ones ? ALL_ONES : ALL_ZEROS,
		   cells_in(instruction->operands));
	return true;
}

/* Unoptimised code from LLVM negates a number in a general register. */
static bool describe_integer_sign(struct x87_step *step)
{
	const struct operand *target = step->instruction->operands,
			     *source = target + 1;
	bool is_xor = step->instruction->mnemonic == ZYDIS_MNEMONIC_XOR;
	bool is_immediate = source->kind == OPERAND_IMMEDIATE;

	if (integer_number(target) < 0)
		return false;
	if (is_xor && target->size == 4 && is_immediate &&
	    (uint32_t)source->value == SIGN_BIT) {
		step->kind = STEP_MOVE;
		step_set_target(step);
		step->from[0] = step->target;
		step->effects[0] = EFFECT_NEGATE;
	} else if (is_xor && target->size == 8 && integer_number(source) >= 0) {
		describe_logic(step, FP_XOR);
	} else if (step->instruction->mnemonic == ZYDIS_MNEMONIC_MOV &&
		   is_immediate && source->value == INT64_MIN) {
		step->kind = STEP_MOVE;
		step_set_target(step);
		step->from[1] = SIGN_ONLY;
	}
	return step->kind;
}

static void describe_other(struct x87_step *step)
{
	const struct instruction *instruction = step->instruction;
	const struct operand *target = instruction->operands;
	int number = vector_number(target);

	step->vectors_seen = instruction->vectors_read |
			     instruction->vectors_written;
	if (number < 0 || !target->written)
		return;
	if (!(instruction->vectors_read & BIT(number)) &&
	    (is_vex(instruction) || target->size >= XMM_CELLS * CELL_SIZE))
		step->vectors_seen &= ~BIT(number);
	step_set_target(step);
	fill_cells(step, COMPUTED, cells_in(target));
}

static bool uses_x87_registers(const struct instruction *instruction)
{
	return instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
	       (instruction->opcode & 0xf8) == 0xd8 &&
	       instruction->mnemonic != ZYDIS_MNEMONIC_FLDCW &&
	       instruction->mnemonic != ZYDIS_MNEMONIC_FNSTCW;
}

static void describe_vector(struct x87_step *step)
{
	const struct fp_instruction *row = fp_row(step->instruction);

	if (step->instruction->is_opaque ?
		    describe_masked(step) :
		    describe_constant(step) || move_describe(step))
		return;
	if (fp_is(row, LOGIC))
		describe_logic(step, row->kind);
	else if (fp_is(row, FP_KINDS(FP_ADD, FP_TRUNCATE)) && !row->is_unsigned)
		describe_computation(step, row);
	else
		describe_other(step);
}

struct x87_step step_describe(const struct instruction *instruction)
{
	struct x87_step step = { instruction, .target = NOWHERE };

	if (uses_x87_registers(instruction))
		step.kind = STEP_X87;
	else if (instruction->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER)
		step.kind = STEP_ZERO_UPPER;
	else if (instruction->vectors_read | instruction->vectors_written)
		describe_vector(&step);
	else if (!describe_integer_sign(&step))
		describe_other(&step);
	return step;
}
