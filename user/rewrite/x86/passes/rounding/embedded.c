// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The quick way to --round=random, where the processor has AVX-512. Its instructions
 * can name a rounding direction, and then raise no exception:
 *
 *	mulsd xmm0, xmm1	vmulsd      xmm29, xmm0, xmm1, {rd-sae}
 *				vmulsd      xmm30, xmm0, xmm1, {ru-sae}
 *				vptestmb    k7, xmm28, [a bit of each byte]
 *				vblendmpd   xmm29{k7}, xmm29, xmm30
 *				mulsd       xmm0, xmm1
 *				vfixupimmsd xmm29, xmm0, [keep special results]
 *				vmovaps     xmm0, xmm29
 *
 * Packed forms can do so only on zmm registers, whose other lanes are thrown away.
 */
#include <sys/platform/x86.h>

#include "rewrite/x86/passes/rounding/random.h"

#define M(name) ZYDIS_MNEMONIC_##name
/* A table for vfixupimm: take the source if it is a NaN, a zero or an infinity. */
#define KEEP_SPECIAL_RESULTS 0x00110111
#define LASTING_REGISTERS 4

static bool is_possible(const struct rewrite *rewrite)
{
	const uint32_t *value = rewrite->arithmetic->of;

	return value[SETTING_ROUND] == ROUND_RANDOM &&
	       !(value[SETTING_HIDE_CPU] & FEATURE_AVX512) &&
	       host_has_avx512() && CPU_FEATURE_PRESENT(VAES);
}

int embedded_init(struct random_rounding *state)
{
	struct operand *const wanted[LASTING_REGISTERS] = {
		&state->generator, &state->down, &state->up, &state->loaded
	};
	uint32_t taken;
	unsigned int count = 0;

	if (!is_possible(state->rewrite))
		return 0;
	if (temporaries_init(&state->lasting, state->rewrite,
			     SCRATCH(embedded)))
		return -ENOMEM;
	taken = temporaries_take_upper(&state->lasting, LASTING_REGISTERS);
	for_each_bit(number, taken)
		*wanted[count++] = op_vector(number, XMM_SIZE);
	state->temporaries.usable &= ~taken;
	state->temporaries.spares &= ~taken;
	state->block = NO_BLOCK;
	return 0;
}

static struct evex draw_mask(struct random_rounding *state,
			     const struct instruction *instruction)
{
	uint8_t bytes[XMM_SIZE];

	if (state->block != instruction->block || state->bits_used == 8) {
		generator_step(state->rewrite, state->generator);
		state->block = instruction->block;
		state->bits_used = 0;
	}
	memset(bytes, BIT(state->bits_used++), sizeof(bytes));
	emit(state->rewrite, VPTESTMB, state->mask, state->generator,
	     op_constant(state->rewrite, bytes, sizeof(bytes)));
	return (struct evex){ .mask = state->mask.reg - ZYDIS_REGISTER_K0 };
}

/* Fill in those of its AVX-512 form. */
static unsigned int widen_sources(const struct random_rounding *state,
				  const struct instruction *instruction,
				  struct operand *operands)
{
	const struct fp_instruction *row = fp_row(instruction);
	unsigned int size = row->is_packed ? ZMM_SIZE : XMM_SIZE, count = 1;
	bool target_is_source = is_legacy(instruction) &&
				!(row->is_packed && fp_is(row, FP_UNARY));

	for (unsigned int i = !target_is_source; i < instruction->operand_count;
	     i++) {
		const struct operand *source = &instruction->operands[i];

		if (source->kind == OPERAND_MEMORY) {
			emit_fetch(state->rewrite,
				   op_vector(vector_number(&state->loaded),
					     source->size),
				   *source);
			source = &state->loaded;
		}
		operands[count++] = op_vector(vector_number(source), size);
	}
	return count;
}

/* The two are independent, so that neither waits for the other. */
static void round_both_ways(struct random_rounding *state,
			    const struct instruction *instruction)
{
	struct rewrite *rewrite = state->rewrite;
	const struct fp_instruction *row = fp_row(instruction);
	struct lanes lanes = lanes_of(rewrite, instruction, row->result);
	ZydisMnemonic mnemonic =
		fp_mnemonic(row->kind, fp_shape(row), row->order, true);
	struct operand operands[OPERANDS_MAX];
	unsigned int count = widen_sources(state, instruction, operands);
	unsigned int size =
		row->is_packed ? ZMM_SIZE * row->result / row->input : XMM_SIZE;
	struct operand down = op_resized(lanes, state->down);

	for (int is_up = 0; is_up < 2; is_up++) {
		operands[0] = op_vector(
			vector_number(is_up ? &state->up : &state->down), size);
		if (fp_is(row, FP_FUSED))
			emit_fetch(rewrite, operands[0],
				   instruction->operands[0]);
		emit_evex(rewrite, mnemonic, operands, count,
			  (struct evex){ .rounding = is_up ? EMBEDDED_UP :
							     EMBEDDED_DOWN });
	}
	emit_masked(rewrite, draw_mask(state, instruction),
		    are_floats(lanes) ? M(VBLENDMPS) : M(VBLENDMPD), down, down,
		    op_resized(lanes, state->up));
}

static void take_neighbour(const struct random_rounding *state,
			   const struct instruction *instruction)
{
	static const ZydisMnemonic fix_up[SHAPES] = {
		[SHAPE_SS] = M(VFIXUPIMMSS),
		[SHAPE_SD] = M(VFIXUPIMMSD),
		[SHAPE_PS] = M(VFIXUPIMMPS),
		[SHAPE_PD] = M(VFIXUPIMMPD),
	};
	struct rewrite *rewrite = state->rewrite;
	struct lanes lanes =
		lanes_of(rewrite, instruction, fp_row(instruction)->result);
	struct operand result = op_resized(lanes, instruction->operands[0]);
	struct operand neighbour = op_resized(lanes, state->down);

	emit_mnemonic(rewrite, fix_up[lanes.simd.shape], neighbour, result,
		      op_numbers(lanes, op_each(lanes, KEEP_SPECIAL_RESULTS)),
		      op_immediate(0));
	if (!rewrite->is_placebo)
		emit(rewrite, VMOVAPS, result, neighbour);
}

bool embedded_round(struct random_rounding *state,
		    const struct instruction *instruction)
{
	struct rewrite *rewrite = state->rewrite;

	if (!state->generator.kind || has_kind(instruction, FP_MIXED_SUMS) ||
	    keeps_upper_half(state, instruction))
		return false;
	edit_before(rewrite, instruction);
	state->mask = temporaries_borrow_mask(
		&state->lasting,
		instruction - rewrite->code->instructions.items);
	round_both_ways(state, instruction);
	edit_after(rewrite, instruction);
	take_neighbour(state, instruction);
	temporaries_return(&state->lasting);
	return true;
}

void embedded_finish(struct random_rounding *state)
{
	if (!state->mask.kind)
		return;
	array_for_each(block, &state->rewrite->code->blocks) {
		if (block->entry == ENTRY_NONE)
			continue;
		edit_entry(state->rewrite, block);
		generator_split(state->rewrite, state->generator);
	}
	temporaries_finish(&state->lasting);
}
