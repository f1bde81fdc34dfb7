// SPDX-License-Identifier: LGPL-2.1-or-later
/* The normal and subnormal numbers that the timed loops compute with. */
#include <float.h>
#include <math.h>

#include "analysis/bench/operands.h"
#include "base/util.h"

#define HALF_MIN 0x1p-14L

struct bench_operand {
	long double value;
	bool tiny; /* the value counts smallest normal numbers */
};

#define PLAIN(value)            \
	{                       \
		value##L, false \
	}
#define TINY(value)            \
	{                      \
		value##L, true \
	}

/* No round numbers: some dividers finish early on short significands. */
static const struct bench_operand operand_table[OP_COUNT][SUBNORMAL_COUNT][3] = {
	[OP_ADD] = {
		[SUBNORMAL_NONE] = { PLAIN(1.37), PLAIN(1.61) },
		[SUBNORMAL_INPUT] = { TINY(0.37), TINY(16.1) },
		[SUBNORMAL_RESULT] = { TINY(1.61), TINY(-1.37) },
		[SUBNORMAL_BOTH] = { TINY(0.37), TINY(0.21) },
	},
	[OP_MUL] = {
		[SUBNORMAL_NONE] = { PLAIN(1.37), PLAIN(1.61) },
		[SUBNORMAL_INPUT] = { TINY(0.37), PLAIN(161.3) },
		[SUBNORMAL_RESULT] = { TINY(1.37), PLAIN(0.161) },
		[SUBNORMAL_BOTH] = { TINY(0.37), PLAIN(0.61) },
	},
	[OP_DIV] = {
		[SUBNORMAL_NONE] = { PLAIN(1.37), PLAIN(1.61) },
		[SUBNORMAL_INPUT] = { TINY(0.37), PLAIN(0.0161) },
		[SUBNORMAL_RESULT] = { TINY(1.37), PLAIN(16.1) },
		[SUBNORMAL_BOTH] = { TINY(0.37), PLAIN(1.61) },
	},
	[OP_SQRT] = {
		[SUBNORMAL_NONE] = { PLAIN(1.37) },
		[SUBNORMAL_INPUT] = { TINY(0.37) },
	},
	[OP_FMA] = {
		[SUBNORMAL_NONE] = { PLAIN(1.37), PLAIN(1.61), PLAIN(1.23) },
		[SUBNORMAL_INPUT] = { TINY(0.37), PLAIN(161.3), TINY(12.3) },
		[SUBNORMAL_RESULT] = { TINY(1.37), PLAIN(1.61), TINY(-1.93) },
		[SUBNORMAL_BOTH] = { TINY(0.37), PLAIN(0.61), TINY(0.21) },
		[SUBNORMAL_PRODUCT] = { TINY(1.37), PLAIN(0.161), TINY(12.3) },
	},
	[OP_WIDEN] = {
		[SUBNORMAL_NONE] = { PLAIN(1.37) },
		[SUBNORMAL_INPUT] = { TINY(0.37) },
	},
	[OP_NARROW] = {
		[SUBNORMAL_NONE] = { PLAIN(1.37) },
		[SUBNORMAL_RESULT] = { TINY(0.37) },
	},
};

static const struct bench_operand *operands_of(enum bench_op op,
					       enum subnormal kind)
{
	return operand_table[op == OP_MUL_ADD ? OP_FMA : op][kind];
}

bool operands_exist(enum bench_op op, enum subnormal kind)
{
	return operands_of(op, kind)->value != 0;
}

/* Not every compiler has a type for it. */
static uint16_t half_bits(long double value)
{
	int exponent = ilogbl(fmaxl(fabsl(value), HALF_MIN));
	long significand = lrintl(ldexpl(fabsl(value), 10 - exponent));

	/* A normal number's leading bit adds the last one to its exponent. */
	return (value < 0 ? 0x8000 : 0) + ((exponent + 14) << 10) + significand;
}

static void fill(union vector *vector, enum number_type type, long double value)
{
	switch (type) {
	case TYPE_HALF:
		vector->halves[0] = half_bits(value);
		for (size_t i = 1; i < ARRAY_SIZE(vector->halves); i++)
			vector->halves[i] = vector->halves[0];
		break;
	case TYPE_FLOAT:
		for (size_t i = 0; i < ARRAY_SIZE(vector->floats); i++)
			vector->floats[i] = (float)value;
		break;
	case TYPE_DOUBLE:
		for (size_t i = 0; i < ARRAY_SIZE(vector->doubles); i++)
			vector->doubles[i] = (double)value;
		break;
	default:
		vector->extended = value;
		break;
	}
}

void operands_fill(struct loop_data *data, const struct bench_unit *unit,
		   enum bench_op op, enum subnormal kind)
{
	static const long double smallest_normal[TYPE_COUNT] = {
		HALF_MIN, FLT_MIN, DBL_MIN, LDBL_MIN
	};
	const struct bench_operand *operands = operands_of(op, kind);
	union vector *vectors[] = { &data->a, &data->b, &data->c };
	enum number_type timed = timed_type(unit, op);

	*data = (struct loop_data){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(vectors); i++)
		fill(vectors[i], op == OP_WIDEN ? timed : unit->type,
		     operands[i].value *
			     (operands[i].tiny ? smallest_normal[timed] : 1));
}

void operands_make_neutral(struct loop_data *data, enum number_type type)
{
	fill(&data->b, type, 1);
}

void operands_find_undo(struct loop_data *data, const struct bench_unit *unit,
			enum bench_op op)
{
	unit->loops[op][METRIC_THROUGHPUT](data, 1);
	for (size_t i = 0; i < VECTOR_BYTES; i++)
		data->undo.bytes[i] = data->last.bytes[i] ^ data->a.bytes[i];
}
