// SPDX-License-Identifier: LGPL-2.1-or-later
/* Where each cell comes from in the moves and shuffles that compilers use. */
#include "rewrite/x86/passes/x87/step.h"

enum move_shape {
	COPY = 1,
	ZERO_EXTEND,
	SCALAR,
	LOW_HALF,
	HIGH_HALF,
	HIGH_TO_LOW,
	UNPACK_LOW,
	UNPACK_HIGH,
	SHUFFLE,
	PERMUTE,
	EVEN_LANES,
	ODD_LANES,
	BROADCAST,
	BLEND,
	INSERT_FLOAT,
	EXTRACT,
	INSERT_PART,
	PERMUTE_HALVES,
	PERMUTE_ACROSS,
	SHIFT_DOWN,
	SHUFFLE_QUARTERS,
	ALIGN,
};

#define SSE_AND_AVX(name, ...)                     \
	[ZYDIS_MNEMONIC_##name] = { __VA_ARGS__ }, \
	[ZYDIS_MNEMONIC_V##name] = { __VA_ARGS__ }

/* AVX-512 has each of these for floats, doubles and both sizes of integer. */
#define ANY_TYPE(stem, narrow, wide, ...)                     \
	[ZYDIS_MNEMONIC_##stem##F##narrow] = { __VA_ARGS__ }, \
	[ZYDIS_MNEMONIC_##stem##I##narrow] = { __VA_ARGS__ }, \
	[ZYDIS_MNEMONIC_##stem##F##wide] = { __VA_ARGS__ },   \
	[ZYDIS_MNEMONIC_##stem##I##wide] = { __VA_ARGS__ }
#define QUARTERS(stem, shape) ANY_TYPE(stem, 32X4, 64X2, shape, XMM_CELLS)
#define HALVES(stem, shape) ANY_TYPE(stem, 32X8, 64X4, shape, YMM_CELLS)

static const struct move {
	uint8_t shape;
	uint8_t width; /* of what it moves, in cells */
} moves[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	SSE_AND_AVX(MOVAPS, COPY, 1),
	SSE_AND_AVX(MOVAPD, COPY, 1),
	SSE_AND_AVX(MOVUPS, COPY, 1),
	SSE_AND_AVX(MOVUPD, COPY, 1),
	SSE_AND_AVX(MOVDQA, COPY, 1),
	SSE_AND_AVX(MOVDQU, COPY, 1),
	SSE_AND_AVX(MOVD, ZERO_EXTEND, 1),
	SSE_AND_AVX(MOVQ, ZERO_EXTEND, 2),
	SSE_AND_AVX(MOVSS, SCALAR, 1),
	SSE_AND_AVX(MOVSD, SCALAR, 2),
	SSE_AND_AVX(MOVLPS, LOW_HALF, 2),
	SSE_AND_AVX(MOVLPD, LOW_HALF, 2),
	SSE_AND_AVX(MOVHPS, HIGH_HALF, 2),
	SSE_AND_AVX(MOVHPD, HIGH_HALF, 2),
	SSE_AND_AVX(MOVLHPS, HIGH_HALF, 2),
	SSE_AND_AVX(MOVHLPS, HIGH_TO_LOW, 2),
	SSE_AND_AVX(UNPCKLPS, UNPACK_LOW, 1),
	SSE_AND_AVX(UNPCKLPD, UNPACK_LOW, 2),
	SSE_AND_AVX(PUNPCKLDQ, UNPACK_LOW, 1),
	SSE_AND_AVX(PUNPCKLQDQ, UNPACK_LOW, 2),
	SSE_AND_AVX(UNPCKHPS, UNPACK_HIGH, 1),
	SSE_AND_AVX(UNPCKHPD, UNPACK_HIGH, 2),
	SSE_AND_AVX(PUNPCKHDQ, UNPACK_HIGH, 1),
	SSE_AND_AVX(PUNPCKHQDQ, UNPACK_HIGH, 2),
	SSE_AND_AVX(SHUFPS, SHUFFLE, 1),
	SSE_AND_AVX(SHUFPD, SHUFFLE, 2),
	SSE_AND_AVX(PSHUFD, PERMUTE, 1),
	SSE_AND_AVX(MOVSLDUP, EVEN_LANES, 1),
	SSE_AND_AVX(MOVDDUP, EVEN_LANES, 2),
	SSE_AND_AVX(MOVSHDUP, ODD_LANES, 1),
	SSE_AND_AVX(BLENDPS, BLEND, 1),
	SSE_AND_AVX(BLENDPD, BLEND, 2),
	SSE_AND_AVX(INSERTPS, INSERT_FLOAT, 1),
	SSE_AND_AVX(EXTRACTPS, EXTRACT, 1),
	SSE_AND_AVX(PSRLDQ, SHIFT_DOWN, 1),
	[ZYDIS_MNEMONIC_VPERMILPS] = { PERMUTE, 1 },
	[ZYDIS_MNEMONIC_VPERMILPD] = { PERMUTE, 2 },
	[ZYDIS_MNEMONIC_VBROADCASTSS] = { BROADCAST, 1 },
	[ZYDIS_MNEMONIC_VBROADCASTSD] = { BROADCAST, 2 },
	[ZYDIS_MNEMONIC_VBROADCASTF128] = { BROADCAST, 4 },
	[ZYDIS_MNEMONIC_VPBLENDD] = { BLEND, 1 },
	[ZYDIS_MNEMONIC_VEXTRACTF128] = { EXTRACT, 4 },
	[ZYDIS_MNEMONIC_VEXTRACTI128] = { EXTRACT, 4 },
	[ZYDIS_MNEMONIC_VINSERTF128] = { INSERT_PART, 4 },
	[ZYDIS_MNEMONIC_VINSERTI128] = { INSERT_PART, 4 },
	[ZYDIS_MNEMONIC_VPERM2F128] = { PERMUTE_HALVES, 4 },
	[ZYDIS_MNEMONIC_VPERM2I128] = { PERMUTE_HALVES, 4 },
	[ZYDIS_MNEMONIC_VPERMPD] = { PERMUTE_ACROSS, 2 },
	[ZYDIS_MNEMONIC_VPERMQ] = { PERMUTE_ACROSS, 2 },
	[ZYDIS_MNEMONIC_VMOVDQA32] = { COPY, 1 },
	[ZYDIS_MNEMONIC_VMOVDQA64] = { COPY, 1 },
	[ZYDIS_MNEMONIC_VMOVDQU32] = { COPY, 1 },
	[ZYDIS_MNEMONIC_VMOVDQU64] = { COPY, 1 },
	[ZYDIS_MNEMONIC_VBROADCASTF32X2] = { BROADCAST, 2 },
	QUARTERS(VBROADCAST, BROADCAST),
	HALVES(VBROADCAST, BROADCAST),
	QUARTERS(VEXTRACT, EXTRACT),
	HALVES(VEXTRACT, EXTRACT),
	QUARTERS(VINSERT, INSERT_PART),
	HALVES(VINSERT, INSERT_PART),
	QUARTERS(VSHUF, SHUFFLE_QUARTERS),
	[ZYDIS_MNEMONIC_VALIGND] = { ALIGN, 1 },
	[ZYDIS_MNEMONIC_VALIGNQ] = { ALIGN, 2 },
};

/* A form with one source has it in both @first and @last. */
struct move_sources {
	unsigned int first, last;
	unsigned int control;
	unsigned int width;
	unsigned int cells; /* of the wider of the target and the last source */
	bool stores;
};

static unsigned int quarter_of(unsigned int cell)
{
	return cell - cell % XMM_CELLS;
}

/* The lane of the same 128 bits that @control picks for the one with @cell. */
static unsigned int picked(const struct move_sources *in, unsigned int cell)
{
	unsigned int start = quarter_of(cell);

	if (in->width == FLOAT)
		return start + (in->control >> cell % XMM_CELLS * 2 & 3);
	return start + (in->control >> cell / 2 & 1) * 2 + cell % 2;
}

static unsigned int unpacked(const struct move_sources *in, unsigned int cell,
			     unsigned int start)
{
	unsigned int lane = cell % XMM_CELLS / in->width;

	return (lane % 2 ? in->last : in->first) + quarter_of(cell) + start +
	       lane / 2 * in->width + cell % in->width;
}

static unsigned int inserted_float(const struct move_sources *in,
				   unsigned int cell)
{
	if (in->control & BIT(cell))
		return ALL_ZEROS;
	if (cell != (in->control >> 4 & 3))
		return in->first + cell;
	return in->last + (is_cell(in->last) ? in->control >> 6 : 0);
}

static unsigned int permuted_half(const struct move_sources *in,
				  unsigned int cell)
{
	unsigned int choice = in->control >> (cell & XMM_CELLS);

	if (choice & 8)
		return ALL_ZEROS;
	return (choice & 2 ? in->last : in->first) + (choice & 1) * XMM_CELLS +
	       cell % XMM_CELLS;
}

static unsigned int shuffled_quarter(const struct move_sources *in,
				     unsigned int cell)
{
	unsigned int count = in->cells / XMM_CELLS;
	unsigned int choice = in->control >> cell / XMM_CELLS * (count / 2);

	return (cell < in->cells / 2 ? in->first : in->last) +
	       choice % count * XMM_CELLS + cell % XMM_CELLS;
}

static unsigned int origin_of(enum move_shape shape,
			      const struct move_sources *in, unsigned int cell)
{
	unsigned int width = in->width, lane = cell / width,
		     part = cell % width;
	unsigned int shifted = cell % XMM_CELLS + in->control / CELL_SIZE;

	switch (shape) {
	case COPY:
		return in->last + cell;
	case ZERO_EXTEND:
		return lane ? ALL_ZEROS : in->last + cell;
	case SCALAR:
		if (lane)
			return is_cell(in->last) ? in->first + cell : ALL_ZEROS;
		return in->last + cell;
	case LOW_HALF:
		return (lane ? in->first : in->last) + cell;
	case HIGH_HALF:
		if (in->stores)
			return in->last + width + cell;
		return (lane ? in->last : in->first) + part;
	case HIGH_TO_LOW:
		return (lane ? in->first : in->last) + width + part;
	case UNPACK_LOW:
		return unpacked(in, cell, 0);
	case UNPACK_HIGH:
		return unpacked(in, cell, XMM_CELLS / 2);
	case SHUFFLE:
		return (cell & 2 ? in->last : in->first) + picked(in, cell);
	case PERMUTE:
		return in->last + picked(in, cell);
	case EVEN_LANES:
		return in->last + (cell & ~width);
	case ODD_LANES:
		return in->last + (cell | width);
	case BROADCAST:
		return in->last + part;
	case BLEND:
		return (in->control & BIT(lane) ? in->last : in->first) + cell;
	case INSERT_FLOAT:
		return inserted_float(in, cell);
	case EXTRACT:
		if (lane)
			return ALL_ZEROS;
		return in->last + cell + in->control * width % in->cells;
	case INSERT_PART:
		if (lane == in->control % (in->cells / width))
			return in->last + part;
		return in->first + cell;
	case PERMUTE_HALVES:
		return permuted_half(in, cell);
	case PERMUTE_ACROSS:
		return in->last + (cell & YMM_CELLS) +
		       (in->control >> lane % 4 * 2 & 3) * width + part;
	case SHIFT_DOWN:
		if (shifted >= XMM_CELLS)
			return ALL_ZEROS;
		return in->last + quarter_of(cell) + shifted;
	case SHUFFLE_QUARTERS:
		return shuffled_quarter(in, cell);
	case ALIGN:
		shifted = cell + in->control * width % in->cells;
		return (shifted < in->cells ? in->last : in->first) +
		       shifted % in->cells;
	}
	return ALL_ZEROS;
}

bool move_describe(struct x87_step *step)
{
	const struct move *move = &moves[step->instruction->mnemonic];
	const struct operand *target = step->instruction->operands;
	const struct operand *last = last_operand(step->instruction);
	struct move_sources in = { .width = move->width,
				   .stores = target->kind == OPERAND_MEMORY };
	unsigned int written;

	if (!move->shape)
		return false;
	if (last->kind == OPERAND_IMMEDIATE)
		in.control = (uint8_t)(last--)->value;
	else if (move->shape == PERMUTE || move->shape == PERMUTE_ACROSS)
		return false;
	if (last->broadcast ||
	    (move->shape == SHIFT_DOWN && in.control % CELL_SIZE))
		return false;
	in.cells = MAX(cells_in(target), cells_in(last));
	in.last = cell_of(last);
	in.first = cell_of(last > target ? last - 1 : last);
	step_set_target(step);
	step->kind = in.stores ? STEP_STORE : STEP_MOVE;
	written = vector_bit(target) ? cells_in(target) : step->target_cells;
	for (unsigned int cell = 0; cell < written; cell++)
		step->from[cell] = origin_of(move->shape, &in, cell);
	return true;
}
