// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --convert: each conversion to integer runs as it is. If its result shows that
 * the input may have been out of range, code out of line converts it again.
 */
#include "rewrite/x86/flow/liveness.h"
#include "rewrite/x86/flow/temporaries.h"
#include "rewrite/x86/passes/convert/recognise.h"
#include "rewrite/x86/passes/list.h"

/* The range of each kind, and what it gives outside that. */
static const struct range {
	int64_t min, max;
	int64_t below, above, nan;
} ranges[] = {
	[TO_INT32] = { INT32_MIN, INT32_MAX, INT32_MIN, INT32_MAX, 0 },
	[TO_INT64] = { INT64_MIN + 1, INT64_MAX, INT64_MIN, INT64_MAX, 0 },
	[TO_UINT31] = { 0, INT32_MAX, 0, INT32_MAX, 0 },
	[TO_UINT32] = { 0, UINT32_MAX, 0, UINT32_MAX, 0 },
	[TO_UINT64] = { 0, INT64_MAX, 0, -1, 0 },
	[TO_WRAPPED32] = { INT64_MIN + 1, INT64_MAX, 0, 0, 0 },
	/* The program then flips bit 63. */
	[TO_UINT64_TOP] = { 0, INT64_MAX, INT64_MIN, INT64_MAX, INT64_MIN },
};

/* With flags from a comparison: rax = @value and leave, if @condition. */
static void emit_exit(struct rewrite *rewrite, ZydisMnemonic condition,
		      int64_t value, uint32_t done)
{
	emit(rewrite, MOV, REG(RAX), op_quad(rewrite, value));
	emit_mnemonic(rewrite, condition, op_label(done));
}

/* A double of 2^63 or more is its significand, shifted left by 11 or more. */
static void emit_wrapping(struct rewrite *rewrite, struct operand input,
			  uint32_t done)
{
	emit(rewrite, SHR, REG(RCX), op_immediate(52));
	emit(rewrite, AND, REG(ECX), op_immediate(0x7ff));
	emit(rewrite, SUB, REG(ECX), op_immediate(1075));
	emit(rewrite, CMP, REG(ECX), op_immediate(32));
	emit_exit(rewrite, ZYDIS_MNEMONIC_JNB, 0, done);
	emit(rewrite, MOV, REG(RAX), input);
	emit(rewrite, SHL, REG(RAX), REG(CL));
	emit(rewrite, CMP, input, op_immediate(0));
	emit(rewrite, JNS, op_label(done));
	emit(rewrite, NEG, REG(RAX));
}

/* rax = what @input gives when it is out of range. Uses rcx. */
static void emit_out_of_range(struct rewrite *rewrite,
			      enum conversion_kind kind, struct operand input,
			      uint32_t done)
{
	const struct range *range = &ranges[kind];
	bool single = input.size == 4;
	/* Either type is looked at in the top bits of rcx. */
	uint64_t infinity = single ? 0x7f80000000000000 : 0x7ff0000000000000;
	uint64_t two_64 = single ? 0x5f80000000000000 : 0x43f0000000000000;

	emit(rewrite, MOV, op_integer(1, input.size), input);
	if (single)
		emit(rewrite, SHL, REG(RCX), op_immediate(32));
	if (kind == TO_WRAPPED32 && !single) {
		emit_wrapping(rewrite, input, done);
		return;
	}
	/* LLVM puts in the other bits of a value from 2^63 to 2^64. */
	if (kind == TO_UINT64) {
		emit(rewrite, CMP, REG(RCX), op_quad(rewrite, two_64));
		emit_exit(rewrite, ZYDIS_MNEMONIC_JB, INT64_MIN, done);
	}
	emit(rewrite, CMP, REG(RCX), op_quad(rewrite, infinity));
	emit_exit(rewrite, ZYDIS_MNEMONIC_JBE, range->above, done);
	emit(rewrite, CMP, REG(RCX), op_quad(rewrite, infinity | INT64_MIN));
	emit_exit(rewrite, ZYDIS_MNEMONIC_JLE, range->below, done);
	emit(rewrite, MOV, REG(RAX), op_quad(rewrite, range->nan));
}

/* rax = @input as a uint64_t; and leave, unless it is out of range. */
static void emit_unsigned(struct rewrite *rewrite, enum fp_kind kind,
			  struct operand input, uint32_t done)
{
	static const ZydisMnemonic mnemonics[2][2] = {
		{ ZYDIS_MNEMONIC_VCVTSS2USI, ZYDIS_MNEMONIC_VCVTSD2USI },
		{ ZYDIS_MNEMONIC_VCVTTSS2USI, ZYDIS_MNEMONIC_VCVTTSD2USI },
	};

	emit_mnemonic(rewrite, mnemonics[kind == FP_TRUNCATE][input.size == 8],
		      REG(RAX), input);
	emit(rewrite, CMP, REG(RAX), op_immediate(-1));
	emit(rewrite, JNZ, op_label(done));
}

/* rax = the conversion of @input. */
static void emit_lane(struct rewrite *rewrite, bool vex,
		      const struct conversion *conversion, struct operand input)
{
	const struct range *range = &ranges[conversion->kind];
	uint32_t outside = label_new(rewrite), done = label_new(rewrite);

	if (conversion->is_unsigned && conversion->kind == TO_UINT64) {
		emit_unsigned(rewrite, conversion->source.kind, input, done);
	} else {
		emit_mnemonic(rewrite,
			      fp_mnemonic(conversion->source.kind,
					  input.size == 4 ? SHAPE_SS : SHAPE_SD,
					  0, vex),
			      REG(RAX), input);
		emit(rewrite, CMP, REG(RAX), op_quad(rewrite, range->min));
		emit(rewrite, JL, op_label(outside));
		emit(rewrite, CMP, REG(RAX), op_quad(rewrite, range->max));
		emit(rewrite, JLE, op_label(done));
	}
	label_place(rewrite, outside);
	emit_out_of_range(rewrite, conversion->kind, input, done);
	label_place(rewrite, done);
}

/* From convert_input to the result of @original, one lane at a time. */
static void emit_slow(struct temporaries *temporaries,
		      const struct conversion *conversion,
		      const struct instruction *original)
{
	struct rewrite *rewrite = temporaries->rewrite;
	struct operand result = original->operands[0];
	unsigned int element = simd_element_size(conversion->source);
	unsigned int lanes = conversion->source.size / element;
	unsigned int size = fp_row(original)->result ?: result.size;
	struct operand output =
		op_thread(SCRATCH(convert_output), size * lanes);

	temporaries_keep_integers(temporaries, SAVE, RAX_BIT | RCX_BIT);
	for (unsigned int lane = 0; lane < lanes; lane++) {
		struct operand part = op_part(output, (int)(size * lane), size);

		emit_lane(rewrite, is_vex(original), conversion,
			  op_thread(SCRATCH(convert_input) + element * lane,
				    element));
		emit(rewrite, MOV, part, op_integer(0, part.size));
	}
	temporaries_keep_integers(temporaries, RESTORE, RAX_BIT | RCX_BIT);
	if (rewrite->is_placebo)
		return;
	if (lanes > 1)
		emit_move(rewrite, is_vex(original), result, output);
	else
		emit(rewrite, MOV, result, output);
}

static void emit_input_save(struct temporaries *temporaries,
			    const struct conversion *conversion, uint32_t at)
{
	struct rewrite *rewrite = temporaries->rewrite;
	const struct instruction *original = instruction_at(rewrite, at);
	struct operand input = original->operands[1];

	if (input.kind == OPERAND_MEMORY) {
		input = temporaries_borrow(temporaries, at, input.size, 0,
					   true);
		emit_move(rewrite, is_vex(original), input,
			  original->operands[1]);
	}
	emit_move(rewrite, is_vex(original),
		  op_thread(SCRATCH(convert_input), conversion->source.size),
		  input);
	temporaries_return(temporaries);
}

/* Clear ZF if a lane of the result may not be the right one. */
static void emit_packed_test(struct temporaries *temporaries,
			     const struct conversion *conversion, uint32_t at)
{
	struct rewrite *rewrite = temporaries->rewrite;
	const struct instruction *original = instruction_at(rewrite, at);
	struct operand result = original->operands[0], found = result, suspect;
	struct simd lanes = { .shape = fp_row(original)->result == 8 ?
					       SHAPE_PD :
					       SHAPE_PS,
			      .size = vector_size(&result) };
	bool vex = is_vex(original);

	suspect = op_lanes(rewrite, lanes,
			   conversion->is_unsigned ? UINT64_MAX :
						     simd_sign_bit(lanes));
	if (conversion->is_unsigned || ranges[conversion->kind].min) {
		found = temporaries_borrow(temporaries, at, lanes.size, 0,
					   false);
		emit_move(rewrite, vex, found, result);
		if (lanes.shape == SHAPE_PD)
			emit_simd(rewrite, vex, PCMPEQQ, found, suspect);
		else
			emit_simd(rewrite, vex, PCMPEQD, found, suspect);
	}
	emit_simd_unary(rewrite, vex, PTEST, found, suspect);
	temporaries_return(temporaries);
}

/* Branch to @slow if the result may not be the right one. */
static void emit_test(struct temporaries *temporaries,
		      const struct conversion *conversion, uint32_t at,
		      uint32_t slow)
{
	struct rewrite *rewrite = temporaries->rewrite;
	struct operand result = instruction_at(rewrite, at)->operands[0];
	bool is_unsigned = ranges[conversion->kind].min == 0;

	if (!simd_is_scalar(conversion->source)) {
		emit_packed_test(temporaries, conversion, at);
		emit(rewrite, JNZ, op_label(slow));
	} else if (conversion->is_unsigned) {
		emit(rewrite, CMP, result, op_immediate(-1));
		emit(rewrite, JZ, op_label(slow));
	} else if (conversion->kind == TO_UINT32 && result.size == 8) {
		emit(rewrite, CMP, result, op_quad(rewrite, UINT32_MAX));
		emit(rewrite, JNBE, op_label(slow));
	} else if (is_unsigned) {
		emit(rewrite, TEST, result, result);
		emit(rewrite, JS, op_label(slow));
	} else {
		/* Only the lowest integer overflows when it loses one. */
		emit(rewrite, CMP, result, op_immediate(1));
		emit(rewrite, JO, op_label(slow));
	}
}

/*
 * Compare the two numbers as unsigned integers instead, so that negative ones
 * and NaN take the branch for large values too. The other branch's conversion
 * cannot be changed: the compiler may share it with a signed one.
 */
static void redirect_to_top(struct temporaries *temporaries,
			    const struct conversion *conversion)
{
	struct rewrite *rewrite = temporaries->rewrite;
	const struct instruction *items = rewrite->code->instructions.items;
	const struct instruction *comparison = &items[conversion->comparison];
	unsigned int size = conversion->source.size;
	struct operand bits[] = { op_integer(0, size), op_integer(1, size) };

	edit_replace(rewrite, comparison);
	temporaries_keep_integers(temporaries, SAVE, RAX_BIT | RCX_BIT);
	/* The second comes first, as its address may need either register. */
	for (int k = 1; k >= 0; k--)
		emit_bits(rewrite, is_vex(comparison), bits[k],
			  comparison->operands[k]);
	emit(rewrite, CMP, bits[0], bits[1]);
	temporaries_keep_integers(temporaries, RESTORE, RAX_BIT | RCX_BIT);
	if (rewrite->is_placebo) {
		emit_copy(rewrite, comparison);
		return;
	}

	/* Go sets bit 63 where others flip it. */
	if (conversion->top_bit != NO_VALUE) {
		const struct instruction *set = &items[conversion->top_bit];

		edit_replace(rewrite, set);
		if (set->mnemonic == ZYDIS_MNEMONIC_BTS)
			emit(rewrite, BTC, set->operands[0], set->operands[1]);
		else
			emit(rewrite, XOR, set->operands[0], set->operands[1]);
	}
}

static void convert_one(struct temporaries *temporaries,
			const struct conversion *conversion, uint32_t at)
{
	struct rewrite *rewrite = temporaries->rewrite;
	const struct instruction *original = instruction_at(rewrite, at);
	bool input_lasts =
		operand_survives(rewrite, &original->operands[1], at, at + 1);
	uint32_t slow = label_new(rewrite), done = label_new(rewrite);

	if (conversion->kind == TO_UINT64_TOP)
		redirect_to_top(temporaries, conversion);
	if (!input_lasts) {
		edit_before(rewrite, original);
		emit_input_save(temporaries, conversion, at);
	}
	edit_after(rewrite, original);
	flags_save(rewrite, original->flags_live);
	emit_test(temporaries, conversion, at, slow);
	label_place(rewrite, done);
	flags_restore(rewrite, original->flags_live);

	edit_cold_begin(rewrite, slow);
	if (input_lasts)
		emit_input_save(temporaries, conversion, at);
	emit_slow(temporaries, conversion, original);
	edit_cold_end(rewrite, op_label(done));
}

static int convert(struct rewrite *rewrite)
{
	const struct instruction *items = rewrite->code->instructions.items;
	struct temporaries temporaries;
	struct values values;

	if (values_find(&values, rewrite) ||
	    temporaries_init(&temporaries, rewrite, SCRATCH(convert)))
		return -ENOMEM;
	for (uint32_t i = 0; i < values.count; i++) {
		struct conversion conversion = conversion_recognise(&values, i);

		if (conversion.kind != TO_X86_INTEGER &&
		    rewrite_claim(rewrite, &items[i]))
			convert_one(&temporaries, &conversion, i);
	}
	temporaries_finish(&temporaries);
	return 0;
}

const struct pass convert_pass = {
	.name = "convert",
	.kinds = FP_TO_INTEGER,
	.reaches_c_library = true,
	.run = convert,
};
