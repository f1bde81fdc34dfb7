// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --convert: each conversion to integer runs as it is, beside a test for an input
 * that is out of range. Code out of line converts such an input again.
 */
#include "rewrite/x86/flow/liveness.h"
#include "rewrite/x86/flow/temporaries.h"
#include "rewrite/x86/passes/convert/results.h"
#include "rewrite/x86/passes/list.h"

/* A float or a double, as it lies in the top bits of a 64-bit integer. */
struct float_layout {
	int exponent_bits, bias;
};

static struct float_layout format_of(unsigned int size)
{
	return size == 4 ? (struct float_layout){ 8, 127 } :
			   (struct float_layout){ 11, 1023 };
}

/* Those bits of two to the @power, or of infinity if that is too large. */
static uint64_t power_of_two(unsigned int size, int power)
{
	struct float_layout format = format_of(size);

	return (uint64_t)(format.bias + MIN(power, format.bias + 1))
	       << (63 - format.exponent_bits);
}

static uint64_t infinity(unsigned int size)
{
	return power_of_two(size, format_of(size).bias + 1);
}

/* With flags from a comparison: rax = @value and leave, if @condition. */
static void emit_exit(struct rewrite *rewrite, ZydisMnemonic condition,
		      int64_t value, uint32_t done)
{
	emit(rewrite, MOV, REG(RAX), op_quad(rewrite, value));
	emit_mnemonic(rewrite, condition, op_label(done));
}

/* rax = the low bits of the number in rcx, whose magnitude is 2^63 or more. */
static void emit_wrapping(struct rewrite *rewrite,
			  const struct results *results, struct operand input,
			  uint32_t done)
{
	struct float_layout format = format_of(input.size);
	uint32_t too_large = label_new(rewrite);

	emit(rewrite, MOV, REG(RAX), REG(RCX));
	emit(rewrite, BTR, REG(RAX), op_immediate(63));
	emit(rewrite, CMP, REG(RAX),
	     op_quad(rewrite, power_of_two(input.size, MIN(results->wraps_below,
							   63 + 64))));
	emit(rewrite, JNB, op_label(too_large));
	emit(rewrite, MOV, REG(RCX), REG(RAX));
	emit(rewrite, SHR, REG(RCX), op_immediate(63 - format.exponent_bits));
	emit(rewrite, SUB, REG(ECX), op_immediate(format.bias + 63));
	emit(rewrite, SHL, REG(RAX), op_immediate(format.exponent_bits));
	emit(rewrite, BTS, REG(RAX), op_immediate(63));
	emit(rewrite, SHL, REG(RAX), REG(CL));
	emit(rewrite, CMP, input, op_immediate(0));
	emit(rewrite, JNS, op_label(done));
	emit(rewrite, NEG, REG(RAX));
	emit(rewrite, JMP, op_label(done));
	label_place(rewrite, too_large);
}

/* rax = what the number in rcx gives, which is out of range. */
static void emit_outside(struct rewrite *rewrite, const struct results *results,
			 unsigned int size, uint32_t done)
{
	emit(rewrite, CMP, REG(RCX), op_quad(rewrite, infinity(size)));
	emit_exit(rewrite, ZYDIS_MNEMONIC_JBE, results->above, done);
	emit(rewrite, CMP, REG(RCX),
	     op_quad(rewrite, infinity(size) | INT64_MIN));
	emit_exit(rewrite, ZYDIS_MNEMONIC_JLE, results->below, done);
	if (results->negative_nan != results->nan) {
		emit(rewrite, TEST, REG(RCX), REG(RCX));
		emit_exit(rewrite, ZYDIS_MNEMONIC_JS, results->negative_nan,
			  done);
	}
	emit(rewrite, MOV, REG(RAX), op_quad(rewrite, results->nan));
}

/* Convert with AVX-512's own instruction, and leave unless that gives all ones. */
static void emit_unsigned(struct rewrite *rewrite, enum fp_kind kind,
			  struct operand result, struct operand input,
			  uint32_t done)
{
	static const ZydisMnemonic mnemonics[2][2] = {
		{ ZYDIS_MNEMONIC_VCVTSS2USI, ZYDIS_MNEMONIC_VCVTSD2USI },
		{ ZYDIS_MNEMONIC_VCVTTSS2USI, ZYDIS_MNEMONIC_VCVTTSD2USI },
	};

	emit_mnemonic(rewrite, mnemonics[kind == FP_TRUNCATE][input.size == 8],
		      result, input);
	emit(rewrite, CMP, result, op_immediate(-1));
	emit(rewrite, JNZ, op_label(done));
}

/*
 * The same with a signed instruction, and the input's bits in rcx. As on the
 * platform, an input that is out of range raises the invalid exception, and not
 * the inexact one.
 */
static void emit_signed(struct rewrite *rewrite, ZydisMnemonic convert,
			const struct results *results, struct operand input,
			uint32_t done)
{
	struct operand result =
		op_integer(0, results->is_unsigned ? 8 : results->bits / 8);
	uint32_t outside = label_new(rewrite);

	if (results->is_unsigned) {
		uint32_t inside = label_new(rewrite);

		emit(rewrite, CMP, REG(RCX),
		     op_quad(rewrite, power_of_two(input.size, results->bits)));
		emit(rewrite, JB, op_label(inside));
		emit(rewrite, CMP, REG(RCX),
		     op_quad(rewrite, power_of_two(input.size, 0) | INT64_MIN));
		emit(rewrite, JL, op_label(inside));
		if (!rewrite->is_placebo)
			emit_mnemonic(rewrite, convert, result,
				      op_part(op_quad(rewrite, UINT64_MAX), 0,
					      input.size));
		emit(rewrite, JMP, op_label(outside));
		label_place(rewrite, inside);
	}
	emit_mnemonic(rewrite, convert, result, input);
	emit(rewrite, CMP, result, op_immediate(1));
	emit(rewrite, JNO, op_label(done));
	if (results->wraps_below)
		emit_wrapping(rewrite, results, input, done);
	label_place(rewrite, outside);
}

/* rax = the conversion of @input. Uses rcx. */
static void emit_lane(struct rewrite *rewrite, bool vex,
		      const struct conversion *conversion, struct operand input)
{
	struct results results = conversion_results(rewrite, conversion->kind);
	enum fp_kind kind = conversion->source.kind;
	uint32_t done = label_new(rewrite);

	emit(rewrite, MOV, op_integer(1, input.size), input);
	if (input.size == 4)
		emit(rewrite, SHL, REG(RCX), op_immediate(32));
	if (conversion->is_avx512_unsigned && results.is_unsigned)
		emit_unsigned(rewrite, kind, op_integer(0, results.bits / 8),
			      input, done);
	else
		emit_signed(rewrite,
			    fp_mnemonic(kind,
					input.size == 4 ? SHAPE_SS : SHAPE_SD,
					0, vex),
			    &results, input, done);
	emit_outside(rewrite, &results, input.size, done);
	label_place(rewrite, done);
	/* The program will flip it back. */
	if (conversion->kind == TO_UINT64_TOP)
		emit(rewrite, BTC, REG(RAX), op_immediate(63));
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

/* Branch to @slow if a lane of the result may not be the right one. */
static void emit_packed_test(struct temporaries *temporaries,
			     const struct conversion *conversion, uint32_t at,
			     uint32_t slow)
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
			   conversion->is_avx512_unsigned ?
				   UINT64_MAX :
				   simd_sign_bit(lanes));
	if (conversion->is_avx512_unsigned ||
	    !conversion_is_unsigned(conversion)) {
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
	emit(rewrite, JNZ, op_label(slow));
}

/*
 * Subtract 2^63 only where that is exact. Any other input reaches the conversion
 * as it is, so that it raises no inexact exception on the way.
 */
static void guard_subtraction(struct rewrite *rewrite,
			      const struct instruction *subtraction)
{
	struct simd simd = simd_classify(subtraction);
	struct operand input = subtraction->operands[simd.first];
	uint32_t outside = label_new(rewrite), done = label_new(rewrite);

	edit_before(rewrite, subtraction);
	flags_save(rewrite, subtraction->flags_live);
	for (int power = 63; power <= 64; power++) {
		emit_comparison(
			rewrite, is_vex(subtraction), simd, input,
			op_part(op_quad(rewrite,
					power_of_two(simd.size, power) >>
						(64 - 8 * simd.size)),
				0, simd.size));
		emit_mnemonic(rewrite,
			      power == 63 ? ZYDIS_MNEMONIC_JB :
					    ZYDIS_MNEMONIC_JNB,
			      op_label(outside));
	}
	flags_restore(rewrite, subtraction->flags_live);

	edit_cold_begin(rewrite, outside);
	flags_restore(rewrite, subtraction->flags_live);
	if (rewrite->is_placebo)
		emit_copy(rewrite, subtraction);
	else
		emit_move(rewrite, is_vex(subtraction),
			  subtraction->operands[0], input);
	edit_cold_end(rewrite, op_label(done));
	edit_after(rewrite, subtraction);
	label_place(rewrite, done);
}

/*
 * Compare the two numbers as unsigned integers instead, so that negative ones
 * and NaN take the branch for large values too. The other branch's conversion
 * cannot be changed: the compiler may share it with a signed one.
 */
static void redirect_to_top(struct temporaries *temporaries,
			    const struct instruction *comparison)
{
	struct rewrite *rewrite = temporaries->rewrite;
	unsigned int size = fp_row(comparison)->input;
	struct operand bits[] = { op_integer(0, size), op_integer(1, size) };

	edit_replace(rewrite, comparison);
	temporaries_keep_integers(temporaries, SAVE, RAX_BIT | RCX_BIT);
	/* The second comes first, as its address may need either register. */
	for (int k = 1; k >= 0; k--)
		emit_bits(rewrite, is_vex(comparison), bits[k],
			  comparison->operands[k]);
	emit(rewrite, CMP, bits[0], bits[1]);
	temporaries_keep_integers(temporaries, RESTORE, RAX_BIT | RCX_BIT);
	if (rewrite->is_placebo)
		emit_copy(rewrite, comparison);
}

/* Bring every input that a uint64_t cannot hold to the conversion, unchanged. */
static void adapt_top_half(struct temporaries *temporaries,
			   const struct conversion *conversion)
{
	struct rewrite *rewrite = temporaries->rewrite;
	const struct instruction *set;

	for (uint32_t i = 0; i < conversion->comparison_count; i++)
		redirect_to_top(temporaries,
				instruction_at(rewrite,
					       conversion->comparisons[i]));
	guard_subtraction(rewrite,
			  instruction_at(rewrite, conversion->subtraction));
	if (conversion->top_bit == NO_VALUE || rewrite->is_placebo)
		return;

	/* Go sets bit 63 where others flip it. */
	set = instruction_at(rewrite, conversion->top_bit);
	edit_replace(rewrite, set);
	if (set->mnemonic == ZYDIS_MNEMONIC_BTS)
		emit(rewrite, BTC, set->operands[0], set->operands[1]);
	else
		emit(rewrite, XOR, set->operands[0], set->operands[1]);
}

/*
 * x86 converts a negative number without complaint, and may raise the inexact
 * exception for it. So a conversion to unsigned tests its input's bits first.
 */
static void test_input(struct temporaries *temporaries,
		       const struct conversion *conversion, uint32_t at)
{
	struct rewrite *rewrite = temporaries->rewrite;
	const struct instruction *original = instruction_at(rewrite, at);
	struct operand result = original->operands[0],
		       bits = original->operands[1];
	unsigned int size = conversion->source.size;
	uint64_t limit = power_of_two(
		size, MIN(conversion_results(rewrite, conversion->kind).bits,
			  8 * result.size - 1));
	uint32_t slow = label_new(rewrite), done = label_new(rewrite);

	edit_before(rewrite, original);
	flags_save(rewrite, original->flags_live);
	if (bits.kind == OPERAND_MEMORY) {
		emit(rewrite, CMP, op_part(bits, size - 4, 4),
		     op_immediate(limit >> 32));
	} else {
		bits = op_integer(integer_number(&result), size);
		emit_bits(rewrite, is_vex(original), bits,
			  original->operands[1]);
		emit(rewrite, CMP, bits,
		     size == 4 ? op_immediate(limit >> 32) :
				 op_quad(rewrite, limit));
	}
	emit(rewrite, JNB, op_label(slow));

	edit_cold_begin(rewrite, slow);
	emit_input_save(temporaries, conversion, at);
	emit_slow(temporaries, conversion, original);
	if (rewrite->is_placebo)
		emit_copy(rewrite, original);
	edit_cold_end(rewrite, op_label(done));
	edit_after(rewrite, original);
	label_place(rewrite, done);
	flags_restore(rewrite, original->flags_live);
}

static void test_result(struct temporaries *temporaries,
			const struct conversion *conversion, uint32_t at)
{
	struct rewrite *rewrite = temporaries->rewrite;
	const struct instruction *original = instruction_at(rewrite, at);
	bool input_lasts =
		operand_survives(rewrite, &original->operands[1], at, at + 1);
	uint32_t slow = label_new(rewrite), done = label_new(rewrite);

	if (!input_lasts) {
		edit_before(rewrite, original);
		emit_input_save(temporaries, conversion, at);
	}
	edit_after(rewrite, original);
	flags_save(rewrite, original->flags_live);
	if (!simd_is_scalar(conversion->source)) {
		emit_packed_test(temporaries, conversion, at, slow);
	} else if (conversion->is_avx512_unsigned) {
		emit(rewrite, CMP, original->operands[0], op_immediate(-1));
		emit(rewrite, JZ, op_label(slow));
	} else {
		/* Only the lowest integer overflows when it loses one. */
		emit(rewrite, CMP, original->operands[0], op_immediate(1));
		emit(rewrite, JO, op_label(slow));
	}
	label_place(rewrite, done);
	flags_restore(rewrite, original->flags_live);

	edit_cold_begin(rewrite, slow);
	if (input_lasts)
		emit_input_save(temporaries, conversion, at);
	emit_slow(temporaries, conversion, original);
	edit_cold_end(rewrite, op_label(done));
}

static void convert_one(struct temporaries *temporaries,
			const struct conversion *conversion, uint32_t at)
{
	if (conversion->kind == TO_UINT64_TOP)
		adapt_top_half(temporaries, conversion);
	if (conversion_is_unsigned(conversion) &&
	    !conversion->is_avx512_unsigned &&
	    simd_is_scalar(conversion->source))
		test_input(temporaries, conversion, at);
	else
		test_result(temporaries, conversion, at);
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
