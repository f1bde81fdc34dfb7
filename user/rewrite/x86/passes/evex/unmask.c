// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Take the masks off the AVX-512 instructions that the passes want, so that they
 * look like AVX. The other lanes get harmless inputs, so they neither fault nor
 * raise an exception:
 *
 *	vaddpd zmm0{k1}, zmm1, [rdi]	vmovupd zmm15{k1}{z}, [rdi]
 *					vmovupd zmm14{k1}{z}, zmm1
 *					vaddpd  zmm14, zmm14, zmm15
 *					vmovupd zmm0{k1}, zmm14
 *
 * A comparison into a k register goes by way of a vector in the same manner.
 */
#include "rewrite/x86/flow/temporaries.h"
#include "rewrite/x86/passes/list.h"

#define M(name) ZYDIS_MNEMONIC_##name
#define FLOAT_ONE 0x3f800000
#define DOUBLE_ONE 0x3ff0000000000000

struct unmasking {
	struct rewrite *rewrite;
	struct temporaries temporaries;
	/* Of the instruction at hand. */
	uint32_t at;
	const struct instruction *instruction;
	const struct fp_instruction *row;
	unsigned int lanes;
};

static struct operand borrow(struct unmasking *state, unsigned int size)
{
	return temporaries_borrow(&state->temporaries, state->at, size, 0,
				  false);
}

static struct simd lanes_of(const struct unmasking *state, unsigned int element)
{
	return (struct simd){ .shape = element == 4 ? SHAPE_PS : SHAPE_PD,
			      .size = state->lanes * element };
}

/* A scalar from a register takes its other lanes from @upper. */
static void emit_masked_move(const struct unmasking *state, struct evex evex,
			     unsigned int element, struct operand to,
			     struct operand upper, struct operand from)
{
	struct rewrite *rewrite = state->rewrite;
	bool single = element == 4;

	if (from.broadcast)
		emit_masked(rewrite, evex,
			    single ? M(VPBROADCASTD) : M(VPBROADCASTQ), to,
			    op_part(from, 0, element));
	else if (state->row->is_packed)
		emit_masked(rewrite, evex, single ? M(VMOVUPS) : M(VMOVUPD), to,
			    op_part(from, 0, to.size));
	else if (from.kind == OPERAND_MEMORY)
		emit_masked(rewrite, evex, single ? M(VMOVSS) : M(VMOVSD), to,
			    from);
	else
		emit_masked(rewrite, evex, single ? M(VMOVSS) : M(VMOVSD), to,
			    upper, from);
}

/* Two floats are half a register, and the mask may have any bits beyond them. */
static uint8_t mask_for_two_lanes(struct unmasking *state, uint8_t mask)
{
	struct operand two =
		temporaries_borrow_mask(&state->temporaries, state->at);

	emit(state->rewrite, KSHIFTLB, two,
	     op_register(ZYDIS_REGISTER_K0 + mask), op_immediate(6));
	emit(state->rewrite, KSHIFTRB, two, two, op_immediate(6));
	return two.reg - ZYDIS_REGISTER_K0;
}

/* A copy of @input, with zero in the other lanes, or one if it is a divisor. */
static struct operand masked_input(struct unmasking *state,
				   struct operand input, bool is_divisor)
{
	unsigned int element = state->row->input;
	struct simd lanes = lanes_of(state, element);
	struct evex evex = { .mask = state->instruction->evex.mask,
			     .zeroes = !is_divisor };
	struct operand copy = borrow(state, lanes.size);

	if (state->row->is_packed && lanes.size < XMM_SIZE)
		evex.mask = mask_for_two_lanes(state, evex.mask);
	if (is_divisor)
		emit_move(state->rewrite, true, copy,
			  op_lanes(state->rewrite, lanes,
				   element == 4 ? FLOAT_ONE : DOUBLE_ONE));
	emit_masked_move(state, evex, element, copy, input, input);
	return copy;
}

/* From the last, so that an access that faults does so before anything else. */
static struct operand mask_inputs(struct unmasking *state,
				  struct operand *operands)
{
	unsigned int i = state->instruction->operand_count - 1;
	bool is_divisor = state->row->kind == FP_DIVIDE;
	unsigned int first = !fp_is(state->row, FP_FUSED);

	i -= operands[i].kind == OPERAND_IMMEDIATE;
	if (fp_is(state->row, FP_UNARY))
		first = i;
	for (i++; i-- > first; is_divisor = false)
		operands[i] = masked_input(state, operands[i], is_divisor);
	return operands[first];
}

static void deliver_mask(const struct unmasking *state, struct operand result)
{
	const struct instruction *instruction = state->instruction;
	struct operand wanted = result;

	if (!state->row->is_packed)
		wanted = op_lanes(state->rewrite,
				  lanes_of(state, state->row->input), 1);
	emit_masked(state->rewrite,
		    (struct evex){ .mask = instruction->evex.mask },
		    state->row->input == 4 ? M(VPTESTMD) : M(VPTESTMQ),
		    instruction->operands[0], result, wanted);
}

static void deliver_lanes(const struct unmasking *state, struct operand result)
{
	const struct operand *target = state->instruction->operands;
	struct evex evex = state->instruction->evex;

	evex.rounding = EMBEDDED_NONE;
	emit_masked_move(state, evex, state->row->result, *target,
			 target[!fp_is(state->row, FP_FUSED)], result);
	if (state->row->is_packed &&
	    state->lanes * state->row->result < XMM_SIZE)
		emit(state->rewrite, VMOVQ, *target, *target);
}

static void unmask_one(struct unmasking *state)
{
	const struct instruction *instruction = state->instruction;
	const struct fp_instruction *row = state->row;
	struct operand operands[OPERANDS_MAX], result;
	unsigned int widest = XMM_SIZE;

	memcpy(operands, instruction->operands, sizeof(operands));
	for (unsigned int i = 0; i < instruction->operand_count; i++)
		widest = MAX(widest, operands[i].size);
	state->lanes = row->is_packed ? widest / MAX(row->input, row->result) :
					1;

	edit_replace(state->rewrite, instruction);
	result = instruction->evex.mask ? mask_inputs(state, operands) :
					  borrow(state, widest);
	operands[0] = op_part(result, 0, state->lanes * row->result);
	emit_operands(state->rewrite, instruction->mnemonic, operands,
		      instruction->operand_count);
	if (row->kind == FP_MASK)
		deliver_mask(state, operands[0]);
	else
		deliver_lanes(state, operands[0]);
	temporaries_return(&state->temporaries);
}

static int unmask(struct rewrite *rewrite)
{
	struct unmasking state = { .rewrite = rewrite };
	/* No pass changes a conversion to half precision, and trace has its traps. */
	uint64_t kinds = rewrite_kinds(rewrite) & ~FP_KIND(FP_TO_HALF);

	array_for_each(instruction, &rewrite->code->instructions) {
		state.at = instruction - rewrite->code->instructions.items;
		state.instruction = instruction;
		state.row = fp_row_unmasked(instruction);
		if (!instruction->is_opaque || !fp_is(state.row, kinds) ||
		    !__builtin_cpu_supports("avx512f") ||
		    !rewrite_allows(rewrite, instruction))
			continue;
		if (!rewrite->has_evex)
			return rewrite_refuse(
				rewrite,
				"has AVX-512 code, and this processor lacks its VL, DQ and BW parts");
		if (!state.temporaries.rewrite &&
		    temporaries_init(&state.temporaries, rewrite,
				     SCRATCH(unmask)))
			return -ENOMEM;
		unmask_one(&state);
	}
	temporaries_finish(&state.temporaries);
	return 0;
}

const struct pass unmask_pass = {
	.name = "unmask",
	.states_requirements = true,
	.run = unmask,
};
