// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Before AVX-512, x86 converts only to signed integers. Compilers build the rest:
 *
 * uint8_t, uint16_t  the low bits of an int32_t
 * uint32_t           the low bits of an int64_t
 * uint64_t           gcc, Go: x < 2^63 ? int(x) : int(x - 2^63) ^ 1 << 63
 *                    LLVM:    int(x) | (int(x - 2^63) & int(x) >> 63)
 *
 * LLVM does packed uint32_t like the last.
 */
#include "rewrite/x86/passes/convert/recognise.h"

#include "binary/source/go_table.h"
#include "rewrite/x86/passes/convert/results.h"

#define M(name) ZYDIS_MNEMONIC_##name
#define LOOK_AHEAD 48 /* instructions */

/* A walk along the instructions that read a result or a copy of it. */
struct readers {
	const struct code *code;
	uint32_t at, steps;
	uint64_t holders; /* from register_bit() */
	unsigned int size; /* of the result */
	bool returned;
};

static uint64_t register_bit(const struct operand *operand)
{
	return integer_bit(operand->reg) | (uint64_t)vector_bit(operand) << 16;
}

static struct readers readers_of(const struct code *code, uint32_t at)
{
	const struct operand *result =
		&code->instructions.items[at].operands[0];

	return (struct readers){ .code = code,
				 .at = at,
				 .holders = register_bit(result),
				 .size = result->size };
}

/* Two conversions of doubles are joined to fill a vector of 32-bit lanes. */
static bool joins_halves(const struct instruction *step)
{
	return step->mnemonic == M(PUNPCKLQDQ) ||
	       step->mnemonic == M(VPUNPCKLQDQ) ||
	       step->mnemonic == M(VINSERTI128) ||
	       step->mnemonic == M(VINSERTF128);
}

static bool copies_holder(const struct readers *readers,
			  const struct instruction *step)
{
	if (joins_halves(step))
		return (uint64_t)step->vectors_read << 16 & readers->holders;
	return (step->mnemonic == M(MOV) ||
		simd_classify(step).kind == FP_MOVE) &&
	       register_bit(&step->operands[1]) & readers->holders &&
	       step->operands[0].kind == OPERAND_REGISTER &&
	       step->operands[0].size >= readers->size &&
	       step->operands[1].size >= readers->size;
}

/* The next one on the path that takes no conditional branch, or NULL. */
static const struct instruction *next_reader(struct readers *readers)
{
	const struct code *code = readers->code;

	while (readers->holders && readers->steps++ < LOOK_AHEAD) {
		const struct instruction *step =
			&code->instructions.items[readers->at];
		uint64_t read, written;
		bool copies;

		if (step->flow == FLOW_JUMP && branches_to_label(step))
			readers->at =
				code->labels.items[step->operands[0].value];
		else if (falls_through(step))
			readers->at++;
		else
			break;
		if (readers->at >= code->instructions.count)
			break;

		step = &code->instructions.items[readers->at];
		readers->returned = step->flow == FLOW_RETURN &&
				    readers->holders & RAX_BIT;
		read = (step->integers_read | (uint64_t)step->vectors_read
						      << 16) &
		       readers->holders;
		written = step->integers_written |
			  (uint64_t)step->vectors_written << 16;
		copies = copies_holder(readers, step);
		readers->holders &= ~written;
		if (copies)
			readers->holders |= register_bit(&step->operands[0]);
		else if (read)
			return step;
	}
	readers->holders = 0;
	return NULL;
}

/* The most bytes of the result that anything is seen to read. */
static unsigned int width_used(const struct code *code, uint32_t at,
			       bool *returned)
{
	struct readers readers = readers_of(code, at);
	uint64_t holders = readers.holders;
	const struct instruction *reader;
	unsigned int width = 0;

	while ((reader = next_reader(&readers))) {
		unsigned int size = 0;

		holders |= readers.holders;
		for (unsigned int k = 0; k < reader->operand_count; k++)
			if (reader->operands[k].read &&
			    register_bit(&reader->operands[k]) & holders)
				size = MAX(size, reader->operands[k].size);
		/* An address or a sign extension treats it as signed. */
		if (!size || reader->mnemonic == M(MOVSX) ||
		    reader->mnemonic == M(MOVSXD))
			size = 8;
		width = MAX(width, size);
	}
	*returned = readers.returned;
	return width;
}

static bool may_be_unsigned(const struct code *code, uint32_t at)
{
	bool returned;
	unsigned int width = width_used(code, at, &returned);

	if (code->instructions.items[at].operands[0].size == 8)
		return width <= 4;
	/* A narrow argument is extended by the caller, a narrow result is not. */
	return width ? width <= 2 : returned;
}

/* Is a 64-bit result seen to be used only for its low half? */
static bool is_halved(const struct code *code, uint32_t at)
{
	bool returned;

	return width_used(code, at, &returned) == 4;
}

static bool is_read_by(const struct code *code, uint32_t at,
		       bool (*test)(const struct instruction *))
{
	struct readers readers = readers_of(code, at);
	const struct instruction *reader;

	while ((reader = next_reader(&readers)))
		if (test(reader))
			return true;
	return false;
}

static bool spreads_sign(const struct instruction *reader)
{
	const struct operand *count = last_operand(reader);

	switch (reader->mnemonic) {
	case M(SAR):
		return count->value == 63;
	case M(PSRAD):
	case M(VPSRAD):
		return count->value == 31;
	default:
		return reader->mnemonic == M(BLENDVPS) ||
		       reader->mnemonic == M(VBLENDVPS);
	}
}

/* Hand-written saturation: it finds or flips x86's 0x80000000. */
static bool mends_overflow(const struct instruction *reader)
{
	if (reader->mnemonic != M(CMP))
		return simd_classify(reader).kind == FP_XOR;
	return reader->operands[1].kind == OPERAND_IMMEDIATE &&
	       reader->operands[1].value == 1 &&
	       reader->flags_live & ZYDIS_CPUFLAG_OF &&
	       !(reader->flags_live & ZYDIS_CPUFLAG_SF);
}

/* Intrinsics compare with x86's 0x80000000 to find the lanes that overflowed. */
static bool seeks_overflow(const struct values *values, uint32_t at)
{
	struct readers readers = readers_of(values->rewrite->code, at);
	const struct simd lanes = { .shape = SHAPE_PS, .size = XMM_SIZE };
	const struct instruction *reader;

	while ((reader = next_reader(&readers))) {
		if (reader->mnemonic != M(PCMPEQD) &&
		    reader->mnemonic != M(VPCMPEQD))
			continue;
		for (unsigned int k = 0; k < 2; k++)
			if (values_constant(values, readers.at,
					    is_vex(reader) + k, lanes,
					    simd_sign_bit(lanes)))
				return true;
	}
	return false;
}

/* If the conversion at @at is of x - 2^63, give x. */
static uint32_t offset_input(const struct values *values, uint32_t at)
{
	uint32_t difference = values_source(values, at, 1);
	int operand;

	if (difference >= values->count)
		return NO_VALUE;
	operand = values_unsigned_offset(values, difference);
	if (operand < 0)
		return NO_VALUE;
	return values_source(values, difference, operand);
}

/* Whether a conversion nearby is of this one's input less 2^63. */
static bool has_top_half(const struct values *values, uint32_t at)
{
	uint32_t input = values_source(values, at, 1);

	for (uint32_t i = at - MIN(at, LOOK_AHEAD);
	     input != NO_VALUE && i < MIN(at + LOOK_AHEAD, values->count); i++)
		if (has_kind(&values->items[i], FP_TO_INTEGER) &&
		    offset_input(values, i) == input)
			return true;
	return false;
}

static bool compares_with_limit(const struct values *values, uint32_t at,
				struct simd source)
{
	const struct instruction *comparison = &values->items[at];
	uint64_t limit = source.shape == SHAPE_SS ? FLOAT_2_63 : DOUBLE_2_63;

	return has_kind(comparison, FP_KIND(FP_COMPARE)) &&
	       (values_constant(values, at, 0, source, limit) ||
		values_constant(values, at, 1, source, limit));
}

static bool add_comparison(struct conversion *conversion,
			   const struct values *values, uint32_t at)
{
	if (conversion->comparison_count ==
		    ARRAY_SIZE(conversion->comparisons) ||
	    !compares_with_limit(values, at, conversion->source))
		return false;
	conversion->comparisons[conversion->comparison_count++] = at;
	return true;
}

/* Find the comparisons with 2^63 that decide if the conversion at @at counts. */
static bool find_comparisons(struct conversion *conversion,
			     const struct values *values, uint32_t at)
{
	const struct code *code = values->rewrite->code;
	const struct instruction *items = code->instructions.items;
	const struct block *own = block_of(code, &items[at]);

	/* Before version 13, LLVM converted both and chose with a cmov. */
	for (uint32_t i = at;
	     i < own->end && !block_last(code, own)->flags_read; i++)
		if (items[i].flags_live &&
		    add_comparison(conversion, values, i))
			return true;
	/* In an unrolled loop, both branches of one conversion lead to the next. */
	array_for_each(block, &code->blocks) {
		uint32_t i = block->end - 1;

		if (block->next != items[at].block &&
		    block->taken != items[at].block)
			continue;
		while (i > block->first && !items[i].flags_written)
			i--;
		if (!add_comparison(conversion, values, i))
			return false;
	}
	return conversion->comparison_count;
}

static enum conversion_kind interpret_top_half(struct conversion *conversion,
					       const struct values *values,
					       uint32_t at)
{
	struct readers readers = readers_of(values->rewrite->code, at);
	const struct instruction *reader;

	if (!find_comparisons(conversion, values, at))
		return TO_X86_INTEGER;
	if (conversion_rules(values->rewrite) & CONVERT_GO_SIGNED)
		return TO_INT64;
	conversion->subtraction = values_source(values, at, 1);
	while ((reader = next_reader(&readers))) {
		conversion->top_bit = readers.at;
		if (reader->mnemonic == M(BTS) || reader->mnemonic == M(OR))
			return TO_UINT64_TOP;
		if (reader->mnemonic == M(BTC) || reader->mnemonic == M(XOR))
			break;
	}
	conversion->top_bit = NO_VALUE;
	return TO_UINT64_TOP;
}

static enum conversion_kind interpret_packed(const struct values *values,
					     uint32_t at)
{
	const struct rewrite *rewrite = values->rewrite;
	uint32_t input = values_source(values, at, 1);
	bool is_mended = is_read_by(rewrite->code, at, mends_overflow);
	bool wraps = conversion_rules(rewrite) & CONVERT_WRAP;

	if (rewrite->function->flags & FUNCTION_C_LIBRARY ||
	    seeks_overflow(values, at))
		return TO_X86_INTEGER;
	if (fp_row(&values->items[at])->result == 8)
		return is_mended ? TO_X86_INTEGER : TO_INT64;
	if (offset_input(values, at) != NO_VALUE && !is_mended)
		return TO_X86_INTEGER;
	if (is_read_by(rewrite->code, at, spreads_sign) &&
	    has_top_half(values, at))
		return TO_UINT32;
	if (!is_mended)
		return wraps ? TO_WRAPPED32 : TO_INT32;
	if (input >= values->count ||
	    simd_classify(instruction_at(rewrite, input)).kind != FP_SUBTRACT)
		return TO_X86_INTEGER;
	/* gcc's packed uint32_t: it takes 2^31 from large lanes, and flips it in. */
	return TO_UINT31;
}

/* lrint() and lround() are one instruction on Arm, and return it. */
static bool is_result(const struct values *values, uint32_t at)
{
	bool returned;

	return !width_used(values->rewrite->code, at, &returned) && returned &&
	       !has_top_half(values, at);
}

static int go_line(const struct rewrite *rewrite,
		   const struct instruction *instruction)
{
	struct go_table table = { .binary = rewrite->binary };
	struct go_row row;

	return go_table_locate(&table) &&
			       go_row_at(&table,
					 instruction->address - rewrite->bias,
					 &row) ?
		       row.line :
		       0;
}

/*
 * Does its own line take the low half, as uint32(x) does? A mask, or a use further
 * on, is as likely to be that of a signed integer.
 */
static bool is_halved_in_place(const struct rewrite *rewrite, uint32_t at)
{
	struct readers readers = readers_of(rewrite->code, at);
	const struct instruction *reader = next_reader(&readers);

	return is_halved(rewrite->code, at) && reader->mnemonic != M(AND) &&
	       reader->mnemonic != M(TEST) &&
	       go_line(rewrite, reader) ==
		       go_line(rewrite, instruction_at(rewrite, at));
}

/* (uint32_t)x and (uint32_t)(int64_t)x are the same code. */
static bool is_taken_as_unsigned(const struct values *values, uint32_t at)
{
	const struct rewrite *rewrite = values->rewrite;
	const struct instruction *instruction = &values->items[at];
	uint32_t rules = conversion_rules(rewrite);

	if (!has_kind(instruction, FP_KIND(FP_TRUNCATE)) ||
	    has_top_half(values, at))
		return false;
	if (rewrite->compiler == COMPILER_GO) {
		/* Elsewhere, and to narrower types, Go converts as signed. */
		if (!(rules & CONVERT_HALVES) ||
		    instruction->operands[0].size != 8)
			return false;
		if (is_halved_in_place(rewrite, at))
			return true;
	}
	return rules & CONVERT_UNSIGNED && may_be_unsigned(rewrite->code, at);
}

static enum conversion_kind interpret_scalar(struct conversion *conversion,
					     const struct values *values,
					     uint32_t at)
{
	const struct rewrite *rewrite = values->rewrite;
	const struct code *code = rewrite->code;
	bool wide = code->instructions.items[at].operands[0].size == 8;

	if (rewrite->function->flags & FUNCTION_C_LIBRARY)
		return wide && is_result(values, at) ? TO_LRINT :
						       TO_X86_INTEGER;
	if (wide && offset_input(values, at) != NO_VALUE)
		return interpret_top_half(conversion, values, at);
	if (wide && is_read_by(code, at, spreads_sign) &&
	    has_top_half(values, at))
		return TO_UINT64;
	if (is_read_by(code, at, mends_overflow))
		return TO_X86_INTEGER;
	if (is_taken_as_unsigned(values, at))
		return TO_UINT32;
	if (conversion_rules(rewrite) & CONVERT_WRAP &&
	    (!wide || is_halved(code, at)))
		return TO_WRAPPED32;
	return wide ? TO_INT64 : TO_INT32;
}

static enum conversion_kind interpret_unsigned(const struct values *values,
					       uint32_t at)
{
	const struct instruction *instruction = &values->items[at];

	if (values->rewrite->function->flags & FUNCTION_C_LIBRARY)
		return TO_X86_INTEGER;
	if ((fp_row(instruction)->result ?: instruction->operands[0].size) == 8)
		return TO_UINT64;
	return conversion_rules(values->rewrite) & CONVERT_WRAP ? TO_WRAPPED32 :
								  TO_UINT32;
}

struct conversion conversion_recognise(const struct values *values, uint32_t at)
{
	const struct instruction *instruction = &values->items[at];
	const struct fp_instruction *row = fp_row(instruction);
	struct conversion conversion = { TO_X86_INTEGER,
					 .source.kind = row->kind,
					 .source.shape = fp_shape(row),
					 .is_avx512_unsigned =
						 row->is_unsigned };

	if (!has_kind(instruction, FP_TO_INTEGER))
		return conversion;
	conversion.source.size =
		row->is_packed ? instruction->operands[1].size : row->input;
	if (row->is_unsigned)
		conversion.kind = interpret_unsigned(values, at);
	else if (row->is_packed)
		conversion.kind = interpret_packed(values, at);
	else
		conversion.kind = interpret_scalar(&conversion, values, at);
	return conversion;
}
