// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Passes emit AVX instructions on any register and at any width, but AVX-512 has
 * dropped some of them in favour of masks. Turn those into what it does have.
 */
#include "rewrite/x86/flow/temporaries.h"
#include "rewrite/x86/passes/list.h"

#define M(name) ZYDIS_MNEMONIC_##name

struct legaliser {
	struct rewrite *rewrite;
	struct temporaries temporaries;
	/* Of the instruction at hand. */
	uint32_t at;
	ZydisMnemonic mnemonic;
	struct operand operands[OPERANDS_MAX];
	unsigned int count;
};

static struct operand borrow_mask(struct legaliser *state)
{
	return temporaries_borrow_mask(&state->temporaries, state->at);
}

/* Lanes to write, in a borrowed mask. */
static struct evex only_lanes(struct legaliser *state, uint16_t lanes)
{
	struct operand mask = borrow_mask(state);

	emit(state->rewrite, KMOVW, mask,
	     op_constant(state->rewrite, &lanes, sizeof(lanes)));
	return (struct evex){ .mask = mask.reg - ZYDIS_REGISTER_K0 };
}

static void emit_signs(struct rewrite *rewrite, unsigned int element,
		       struct operand mask, struct operand vector)
{
	emit_mnemonic(rewrite, element == 4 ? M(VPMOVD2M) : M(VPMOVQ2M), mask,
		      vector);
}

static void compare(struct legaliser *state, unsigned int element)
{
	struct operand result = state->operands[0];
	struct operand lanes = result;
	bool is_scalar = is_scalar_of(instruction_at(state->rewrite, state->at),
				      FP_KIND(FP_MASK));

	if (is_scalar)
		lanes = temporaries_borrow(&state->temporaries, state->at,
					   XMM_SIZE, 0, false);
	state->operands[0] = borrow_mask(state);
	emit_operands(state->rewrite, state->mnemonic, state->operands,
		      state->count);
	emit_mnemonic(state->rewrite, element == 4 ? M(VPMOVM2D) : M(VPMOVM2Q),
		      op_vector(vector_number(&lanes), vector_size(&lanes)),
		      state->operands[0]);
	if (is_scalar)
		emit_mnemonic(state->rewrite,
			      element == 4 ? M(VMOVSS) : M(VMOVSD), result,
			      state->operands[1], lanes);
}

/* These two set ZF as they should, and not CF. */
static void test_bits(struct legaliser *state, unsigned int element)
{
	struct operand mask = borrow_mask(state);

	(void)element;
	emit(state->rewrite, VPTESTMD, mask, state->operands[0],
	     state->operands[1]);
	emit(state->rewrite, KORTESTW, mask, mask);
}

static void test_signs(struct legaliser *state, unsigned int element)
{
	struct operand both = state->operands[0], mask = borrow_mask(state);

	if (!op_equal(&both, &state->operands[1])) {
		both = temporaries_borrow(&state->temporaries, state->at,
					  both.size, 0, false);
		emit(state->rewrite, VANDPS, both, state->operands[0],
		     state->operands[1]);
	}
	emit_signs(state->rewrite, element, mask, both);
	emit(state->rewrite, KORTESTW, mask, mask);
}

static void gather_signs(struct legaliser *state, unsigned int element)
{
	struct operand mask = borrow_mask(state);

	emit_signs(state->rewrite, element, mask, state->operands[1]);
	emit(state->rewrite, KMOVW,
	     op_integer(integer_number(state->operands), 4), mask);
}

static void add_alternating(struct legaliser *state, unsigned int element)
{
	struct evex evex = only_lanes(state, 0x5555);
	struct operand mask = op_register(ZYDIS_REGISTER_K0 + evex.mask);

	evex.rounding =
		instruction_at(state->rewrite, state->at)->evex.rounding;
	emit_evex(state->rewrite, element == 4 ? M(VSUBPS) : M(VSUBPD),
		  state->operands, state->count, evex);
	emit(state->rewrite, KNOTW, mask, mask);
	emit_evex(state->rewrite, element == 4 ? M(VADDPS) : M(VADDPD),
		  state->operands, state->count, evex);
}

/* Memory goes into any one lane of a whole register, whose others stay. */
static void insert_lane(struct legaliser *state, unsigned int element)
{
	struct evex evex = only_lanes(state, BIT(state->operands[3].value));

	emit_masked(state->rewrite, evex,
		    element == 4 ? M(VPBROADCASTD) : M(VPBROADCASTQ),
		    state->operands[0], state->operands[2]);
}

static const struct expansion {
	void (*expand)(struct legaliser *state, unsigned int element);
	ZydisMnemonic of_4_bytes, of_8_bytes;
} expansions[] = {
	{ compare, M(VCMPPS), M(VCMPPD) },
	{ compare, M(VCMPSS), M(VCMPSD) },
	{ compare, M(VPCMPEQD), M(VPCMPEQQ) },
	{ compare, M(VPCMPGTD), M(VPCMPGTQ) },
	{ test_bits, M(VPTEST), M(VPTEST) },
	{ test_signs, M(VTESTPS), M(VTESTPD) },
	{ gather_signs, M(VMOVMSKPS), M(VMOVMSKPD) },
	{ add_alternating, M(VADDSUBPS), M(VADDSUBPD) },
	{ insert_lane, M(VPINSRD), M(VPINSRQ) },
};

/* Embedded rounding takes no memory, and a broadcast must fit the lanes. */
static void load_operand(struct legaliser *state)
{
	const struct instruction *abstract =
		instruction_at(state->rewrite, state->at);

	for (unsigned int i = 0; i < state->count; i++) {
		struct operand *operand = &state->operands[i];

		if (operand->kind == OPERAND_MEMORY &&
		    (operand->broadcast || abstract->evex.rounding))
			*operand = temporaries_load(&state->temporaries,
						    state->at, *operand, true,
						    0);
	}
}

/* What is still abstract after this is refused when it is assembled. */
static void legalise_one(struct legaliser *state)
{
	load_operand(state);
	for (size_t i = 0; i < ARRAY_SIZE(expansions); i++) {
		const struct expansion *row = &expansions[i];

		if (state->mnemonic == row->of_4_bytes ||
		    state->mnemonic == row->of_8_bytes) {
			row->expand(state,
				    state->mnemonic == row->of_4_bytes ? 4 : 8);
			return;
		}
	}
	emit_operands(state->rewrite, state->mnemonic, state->operands,
		      state->count);
}

static int legalise(struct rewrite *rewrite)
{
	struct legaliser state = { .rewrite = rewrite };

	array_for_each(instruction, &rewrite->code->instructions) {
		if (!instruction->is_abstract)
			continue;
		if (!state.temporaries.rewrite &&
		    temporaries_init(&state.temporaries, rewrite,
				     SCRATCH(legalise)))
			return -ENOMEM;
		state.at = instruction - rewrite->code->instructions.items;
		state.mnemonic = instruction->mnemonic;
		state.count = instruction->operand_count;
		memcpy(state.operands, instruction->operands,
		       sizeof(state.operands));
		edit_replace(rewrite, instruction);
		legalise_one(&state);
		temporaries_return(&state.temporaries);
	}
	temporaries_finish(&state.temporaries);
	return 0;
}

const struct pass legalise_pass = {
	.name = "legalise",
	.states_requirements = true,
	.run = legalise,
};
