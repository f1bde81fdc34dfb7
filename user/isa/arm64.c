// SPDX-License-Identifier: LGPL-2.1-or-later
/* Decode AArch64's floating-point instructions, and tell what they raised. */
#include "isa/arm64.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "mode/registers.h"

/* The registers that an AArch64 instruction reads and writes. */
enum {
	READS_N = 0x01,
	READS_M = 0x02,
	READS_A = 0x04,
	READS_D = 0x08,
	WRITES_D = 0x10,
	UNARY = READS_N | WRITES_D,
	BINARY = READS_N | READS_M | WRITES_D,
};

enum arm64_shape {
	SCALAR,
	VECTOR,
	BY_ELEMENT, /* a vector, but one lane of the second operand */
	SCALAR_BY_ELEMENT,
	SCALAR_RESIZE, /* the result has the other size */
};

/* Bit 22 gives the size in all of these. The first match decides. */
static const struct arm64_encoding {
	uint32_t mask, value;
	enum operation operation;
	enum arm64_shape shape;
	unsigned int registers;
} encodings[] = {
	{ 0xffa07c00, 0x1e200800, OPERATION_MULTIPLY, SCALAR, BINARY },
	{ 0xffa0fc00, 0x1e201800, OPERATION_DIVIDE, SCALAR, BINARY },
	{ 0xffa0ec00, 0x1e202800, OPERATION_ADD, SCALAR, BINARY },
	{ 0xffa0cc00, 0x1e204800, OPERATION_COMPARE, SCALAR, BINARY },
	{ 0xffa0fc00, 0x7ea0d400, OPERATION_ADD, SCALAR, BINARY }, /* fabd */
	{ 0xff800000, 0x1f000000, OPERATION_FMA, SCALAR, BINARY | READS_A },
	{ 0xffbffc00, 0x1e21c000, OPERATION_SQRT, SCALAR, UNARY },
	{ 0xffbf7c00, 0x1e224000, OPERATION_CONVERT, SCALAR_RESIZE, UNARY },
	{ 0xffbc7c00, 0x1e244000, OPERATION_OTHER, SCALAR, UNARY }, /* frint */
	{ 0xffa0fc0f, 0x1e202000, OPERATION_COMPARE, SCALAR,
	  READS_N | READS_M },
	{ 0xffa0fc0f, 0x1e202008, OPERATION_COMPARE, SCALAR, READS_N },
	{ 0x7fa6fc00, 0x1e200000, OPERATION_TO_INTEGER, SCALAR, READS_N },
	{ 0x7fbefc00, 0x1e240000, OPERATION_TO_INTEGER, SCALAR, READS_N },
	{ 0xdf3fec00, 0x5e21a800, OPERATION_TO_INTEGER, SCALAR, READS_N },
	{ 0x9f20fc00, 0x0e20d400, OPERATION_ADD, VECTOR, BINARY },
	{ 0xbfa0fc00, 0x2e20dc00, OPERATION_MULTIPLY, VECTOR, BINARY },
	{ 0xbfa0fc00, 0x2e20fc00, OPERATION_DIVIDE, VECTOR, BINARY },
	{ 0xbf20fc00, 0x0e20cc00, OPERATION_FMA, VECTOR, BINARY | READS_D },
	{ 0x9f20fc00, 0x0e20c400, OPERATION_COMPARE, VECTOR, BINARY },
	{ 0x9f20fc00, 0x0e20f400, OPERATION_COMPARE, VECTOR, BINARY },
	{ 0x9f20fc00, 0x0e20e400, OPERATION_COMPARE, VECTOR,
	  READS_N | READS_M },
	{ 0xbfbffc00, 0x2ea1f800, OPERATION_SQRT, VECTOR, UNARY },
	{ 0x9f3fec00, 0x0e21a800, OPERATION_TO_INTEGER, VECTOR, READS_N },
	{ 0xbf80f400, 0x0f809000, OPERATION_MULTIPLY, BY_ELEMENT, BINARY },
	{ 0xbf80b400, 0x0f801000, OPERATION_FMA, BY_ELEMENT, BINARY | READS_D },
	{ 0xff80f400, 0x5f809000, OPERATION_MULTIPLY, SCALAR_BY_ELEMENT,
	  BINARY },
	{ 0xff80b400, 0x5f801000, OPERATION_FMA, SCALAR_BY_ELEMENT,
	  BINARY | READS_D },
};

static struct arm64_operand operand_at(uint32_t word, unsigned int bit,
				       enum arm64_shape shape)
{
	struct arm64_operand operand = { .number = word >> bit & 31,
					 .size = word & BIT(22) ? 8 : 4,
					 .lanes = 1 };
	unsigned int high = word >> 11 & 1, low = word >> 21 & 1;

	if (bit == 16 && (shape == BY_ELEMENT || shape == SCALAR_BY_ELEMENT))
		operand.first_lane = operand.size == 8 ? high : 2 * high + low;
	else if (shape == VECTOR || shape == BY_ELEMENT)
		operand.lanes = (word & BIT(30) ? 16 : 8) / operand.size;
	else if (shape == SCALAR_RESIZE && bit == 0)
		operand.size = word & BIT(15) ? 8 : 4;
	return operand;
}

void arm64_decode(uint32_t word, struct arm64_instruction *instruction)
{
	static const unsigned int field_bits[] = { 5, 16, 10, 0 };
	const struct arm64_encoding *encoding = encodings;

	memset(instruction, 0, sizeof(*instruction));
	while ((word & encoding->mask) != encoding->value)
		if (++encoding == encodings + ARRAY_SIZE(encodings))
			return;
	instruction->operation = encoding->operation;
	for (size_t i = 0; i < ARRAY_SIZE(field_bits); i++)
		if (encoding->registers & BIT(i))
			instruction->inputs[instruction->input_count++] =
				operand_at(word, field_bits[i],
					   encoding->shape);
	if (encoding->registers & WRITES_D)
		instruction->result = operand_at(word, 0, encoding->shape);
}

/* Told from the bits, which no mode of our own can affect. */
static int lane_class(const struct arm64_operand *operand, unsigned int lane,
		      const uint8_t *vectors)
{
	unsigned int fraction_bits = operand->size == 8 ? 52 : 23;
	uint64_t bits = 0, fraction, exponent,
		 highest = operand->size == 8 ? 0x7ff : 0xff;

	lane = operand->first_lane + MIN(lane, operand->lanes - 1U);
	memcpy(&bits, vectors + 16 * operand->number + lane * operand->size,
	       operand->size);
	fraction = bits & ((1ULL << fraction_bits) - 1);
	exponent = bits >> fraction_bits & highest;
	if (exponent == highest)
		return fraction ? FP_NAN : FP_INFINITE;
	if (exponent)
		return FP_NORMAL;
	return fraction ? FP_SUBNORMAL : FP_ZERO;
}

static uint32_t lane_exceptions(const struct arm64_instruction *instruction,
				unsigned int lane, const void *before,
				const void *after)
{
	enum operation operation = instruction->operation;
	unsigned int inputs = 0;
	uint32_t raised = 0;
	int last = FP_NORMAL, result;

	for (unsigned int i = 0; i < instruction->input_count; i++) {
		last = lane_class(&instruction->inputs[i], lane, before);
		inputs |= BIT(last);
	}
	if (operation == OPERATION_TO_INTEGER) {
		bool has_no_value = last == FP_NAN || last == FP_INFINITE;

		return has_no_value ? EXCEPTION_INVALID : 0;
	}
	if (inputs & BIT(FP_SUBNORMAL))
		raised = EXCEPTION_DENORMAL;
	if (!instruction->result.lanes || operation == OPERATION_COMPARE ||
	    inputs & BIT(FP_NAN))
		return raised;

	result = lane_class(&instruction->result, lane, after);
	if (result == FP_NAN)
		return raised | EXCEPTION_INVALID;
	if (result == FP_INFINITE && !(inputs & BIT(FP_INFINITE))) {
		bool by_zero = operation == OPERATION_DIVIDE && last == FP_ZERO;

		raised |= by_zero ? EXCEPTION_DIVIDE : EXCEPTION_OVERFLOW;
	}
	if (result == FP_SUBNORMAL ||
	    (result == FP_ZERO &&
	     !(inputs & (BIT(FP_ZERO) | BIT(FP_INFINITE))) &&
	     (operation == OPERATION_MULTIPLY ||
	      operation == OPERATION_DIVIDE || operation == OPERATION_CONVERT)))
		raised |= EXCEPTION_UNDERFLOW;
	return raised;
}

uint32_t arm64_exceptions(const struct arm64_instruction *instruction,
			  const void *before, const void *after)
{
	uint32_t raised = 0;

	for (unsigned int lane = 0; lane < instruction->inputs[0].lanes; lane++)
		raised |= lane_exceptions(instruction, lane, before, after);
	return raised;
}
