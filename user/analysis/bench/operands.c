// SPDX-License-Identifier: LGPL-2.1-or-later
/* The normal and subnormal numbers that the timed loops compute with. */
#include <float.h>

#include "analysis/bench/operands.h"
#include "base/util.h"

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

static void fill(union vector *vector, enum number_type type,
		 struct bench_operand operand)
{
	static const long double smallest_normal[] = {
		[TYPE_FLOAT] = FLT_MIN,
		[TYPE_DOUBLE] = DBL_MIN,
		[TYPE_EXTENDED] = LDBL_MIN,
	};
	long double value = operand.value;

	if (operand.tiny)
		value *= smallest_normal[type];
	switch (type) {
	case TYPE_FLOAT:
		for (size_t i = 0; i < ARRAY_SIZE(vector->floats); i++)
			vector->floats[i] = (float)value;
		break;
	case TYPE_DOUBLE:
		for (size_t i = 0; i < ARRAY_SIZE(vector->doubles); i++)
			vector->doubles[i] = (double)value;
		break;
	case TYPE_EXTENDED:
		vector->extended = value;
		break;
	}
}

void operands_fill(struct loop_data *data, enum number_type type,
		   enum bench_op op, enum subnormal kind)
{
	const struct bench_operand *operands = operands_of(op, kind);

	*data = (struct loop_data){ 0 };
	fill(&data->a, type, operands[0]);
	fill(&data->b, type, operands[1]);
	fill(&data->c, type, operands[2]);
}

void operands_make_neutral(struct loop_data *data, enum number_type type)
{
	fill(&data->b, type, (struct bench_operand)PLAIN(1.0));
}

void operands_find_undo(struct loop_data *data, const struct bench_unit *unit,
			enum bench_op op)
{
	unit->loops[op][METRIC_THROUGHPUT](data, 1);
	for (size_t i = 0; i < VECTOR_BYTES; i++)
		data->undo.bytes[i] = data->last.bytes[i] ^ data->a.bytes[i];
}
