// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * What emitted instructions do to a state. Moves carry tags along, so a register
 * that is saved and restored is sound again. Anything else that they write is
 * spoiled, unless it is a result that the copy owes the program.
 */
#include "state.h"

#define M(name) ZYDIS_MNEMONIC_##name
#define RAX 0
#define RCX 1
#define R11 11
#define X87_REGISTERS 8

struct step {
	const struct layout *layout;
	struct state *state;
	const struct effects *emitted, *original;
	bool replaces;
};

static int x87_pushes(ZydisMnemonic mnemonic)
{
	static const int8_t pushes[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
		[M(FLD)] = 1,	   [M(FILD)] = 1,    [M(FLD1)] = 1,
		[M(FLDZ)] = 1,	   [M(FLDLN2)] = 1,  [M(FLDLG2)] = 1,
		[M(FSTP)] = -1,	   [M(FISTP)] = -1,  [M(FISTTP)] = -1,
		[M(FADDP)] = -1,   [M(FSUBP)] = -1,  [M(FSUBRP)] = -1,
		[M(FMULP)] = -1,   [M(FDIVP)] = -1,  [M(FDIVRP)] = -1,
		[M(FUCOMIP)] = -1, [M(FCOMIP)] = -1, [M(FYL2X)] = -1,
		[M(FPATAN)] = -1,
	};

	return pushes[mnemonic];
}

/* The location of four bytes of the instruction's scratch space, or zero. */
static unsigned int cell_at(const struct step *step, unsigned int lane)
{
	uint32_t cell = (uint32_t)step->emitted->displacement / 4 + lane;

	return cell < SCRATCH_CELLS ? step->layout->cells[cell] : 0;
}

/* A pass may change what an instruction computes, even one that it keeps. */
static bool is_result(const struct step *step, unsigned int at)
{
	const struct effects *original = step->original;
	bool may_change = step->replaces || original->converts ||
			  original->is_fma4 || original->mnemonic == M(CPUID) ||
			  (original->lanes && !original->is_logic &&
			   original->lanes->from[0] == FROM_COMPUTATION);

	if (at >= FIRST_LANE)
		return may_change &&
		       original->lanes_written[(at - FIRST_LANE) / LANES] &
			       BIT(at % LANES);
	if (at >= FIRST_FLAG)
		return (step->replaces ||
			(step->emitted->is_x87 && original->vectors)) &&
		       original->flags_written & BIT(at - FIRST_FLAG);
	return may_change && original->integers_written & BIT(at);
}

/* Neither zero nor one of its own inputs is what an instruction computes. */
static bool can_be_result(const struct step *step, unsigned int at,
			  uint16_t tag)
{
	const struct effects *original = step->original;
	unsigned int from = FROM_COMPUTATION;

	if (at >= FIRST_LANE && original->lanes)
		from = original->lanes->from[at % LANES];
	if (from < FROM_ZERO &&
	    original->arguments[from / LANES].kind != IS_VECTOR)
		from = FROM_COMPUTATION;
	if (from != FROM_COMPUTATION)
		return true;
	if (tag >= FIRST_LANE && tag < FIRST_CELL)
		return !(original->vectors & BIT((tag - FIRST_LANE) / LANES));
	return tag != TAG_ZERO;
}

/* Fusing may put a multiplication off until after its sum. */
static bool is_late_product(const struct step *step, unsigned int at)
{
	ZydisMnemonic mnemonic = step->emitted->mnemonic;

	return step->original->vectors & BIT((at - FIRST_LANE) / LANES) &&
	       (mnemonic == M(VMULSS) || mnemonic == M(VMULSD) ||
		mnemonic == M(VMULPS) || mnemonic == M(VMULPD));
}

/* The tag of register location @at once emitted code has put @tag there. */
static uint16_t delivered(const struct step *step, unsigned int at,
			  uint16_t tag)
{
	bool is_lane = at >= FIRST_LANE;

	if (is_lane && at % LANES == 1 && is_result(step, at) &&
	    leaves_half_a_double(step->original))
		return at;
	if (tag == at || tag >= TAG_TABLE)
		return tag;
	/* The x87 may hold a number that its register has as well. */
	if (is_lane && (tag == TAG_ROUNDED || is_late_product(step, at)))
		return at;
	if (is_lane && tag == TAG_ZERO &&
	    step->state->upper_zeros &
		    upper_part((at - FIRST_LANE) / LANES, at % LANES))
		return at;
	if (!is_result(step, at))
		return tag;
	return can_be_result(step, at, tag) ? at : TAG_OWED;
}

static uint16_t lane_source(const struct step *step, unsigned int lane)
{
	const struct effects *emitted = step->emitted;
	unsigned int from = emitted->lanes ? emitted->lanes->from[lane] :
					     FROM_COMPUTATION;
	const struct argument *source = &emitted->arguments[from / LANES % 4];

	if (from >= FROM_ZERO)
		return from == FROM_ZERO ? TAG_ZERO : TAG_OTHER;
	if (source->kind == IS_VECTOR && from % LANES < step->layout->lanes)
		return step->state->tags[lane_at(source->number, from % LANES)];
	if (source->kind == IS_SCRATCH && cell_at(step, from % LANES))
		return step->state->tags[cell_at(step, from % LANES)];
	return TAG_OTHER;
}

/* The NaN pass changes a sign in place, some way after the operation. */
static bool flips_signs(const struct effects *emitted)
{
	const struct argument *all = emitted->arguments;

	if (emitted->mnemonic == M(VPXOR) || emitted->mnemonic == M(VPXORD))
		return all[0].number == all[1].number &&
		       all[1].number != all[2].number;
	return emitted->mnemonic == M(PXOR) && all[0].number != all[1].number;
}

/* --convert lets a number that is out of range go past the subtraction of 2^63. */
static bool skips_subtraction(const struct step *step)
{
	const struct effects *emitted = step->emitted,
			     *original = step->original;
	bool is_avx = original->mnemonic == M(VSUBSS) ||
		      original->mnemonic == M(VSUBSD);

	return (is_avx || original->mnemonic == M(SUBSS) ||
		original->mnemonic == M(SUBSD)) &&
	       emitted->mnemonic == (is_avx ? M(VMOVUPS) : M(MOVUPS)) &&
	       emitted->arguments[1].kind == IS_VECTOR &&
	       emitted->arguments[0].number == original->arguments[0].number &&
	       emitted->arguments[1].number ==
		       original->arguments[is_avx].number;
}

static void deliver_result(const struct step *step, unsigned int number)
{
	for (unsigned int lane = 0; lane < XMM_LANES; lane++)
		if (is_result(step, lane_at(number, lane)))
			step->state->tags[lane_at(number, lane)] =
				lane_at(number, lane);
}

static void write_vector(const struct step *step, unsigned int number)
{
	unsigned int lanes = step->emitted->lanes_written[number] &
			     (BIT(step->layout->lanes) - 1);
	uint16_t tags[LANES];

	for_each_bit(lane, lanes) {
		unsigned int at = lane_at(number, lane);
		uint16_t tag = lane_source(step, lane);

		if (tag == TAG_OTHER && flips_signs(step->emitted))
			tags[lane] = step->state->tags[at];
		else
			tags[lane] = delivered(step, at, tag);
	}
	for_each_bit(lane, lanes)
		step->state->tags[lane_at(number, lane)] = tags[lane];
}

/* The tag that a mov carries. Only 64 bits carry a whole register. */
static uint16_t moved(const struct step *step)
{
	const struct argument *source = &step->emitted->arguments[1];
	const uint16_t *tags = step->state->tags;
	uint16_t tag = TAG_OTHER;

	if (step->emitted->mnemonic != M(MOV) &&
	    step->emitted->mnemonic != M(KMOVQ))
		return TAG_OTHER;
	if (source->kind == IS_INTEGER)
		tag = tags[source->number];
	else if (source->kind == IS_SCRATCH && cell_at(step, 0))
		tag = tags[cell_at(step, 0)];
	if (source->kind == IS_SCRATCH && source->size == 8 &&
	    tag != tags[cell_at(step, 1)])
		return TAG_OTHER;
	return source->size == 8 || tag == TAG_ROUNDED ? tag : TAG_OTHER;
}

static void write_scratch(const struct step *step)
{
	const struct effects *emitted = step->emitted;
	unsigned int count = (emitted->arguments[0].size + 3) / 4;

	for (unsigned int lane = 0; lane < count; lane++) {
		uint16_t tag = emitted->is_x87 ? TAG_ROUNDED : moved(step);

		if (lane < LANES && (emitted->lanes || emitted->vectors))
			tag = lane_source(step, lane);
		if (cell_at(step, lane))
			step->state->tags[cell_at(step, lane)] = tag;
	}
}

static uint8_t sound_flags(const struct state *state)
{
	uint8_t set = 0;

	for (unsigned int flag = 0; flag < FLAGS; flag++)
		set |= (state->tags[FIRST_FLAG + flag] == FIRST_FLAG + flag)
		       << flag;
	return set;
}

/* lahf and seto put the flags into %rax; add and sahf bring them back. */
static bool moves_flags(const struct step *step)
{
	const struct effects *emitted = step->emitted;
	const struct argument *target = emitted->arguments;
	uint16_t *tags = step->state->tags, sound = sound_flags(step->state);
	bool on_al = target->kind == IS_INTEGER && target->number == RAX &&
		     target->size == 1;
	uint16_t restored = tags[RAX];

	if (emitted->mnemonic == M(LAHF)) {
		tags[RAX] = TAG_FLAGS | (sound & ~OVERFLOW_FLAG);
		return true;
	}
	if (tags[RAX] < TAG_FLAGS)
		return false;
	if (emitted->mnemonic == M(SETO) && on_al) {
		tags[RAX] |= sound & OVERFLOW_FLAG;
		return true;
	}
	if (emitted->mnemonic == M(ADD) && on_al &&
	    emitted->immediate == 0x7f) {
		restored &= OVERFLOW_FLAG;
		tags[RAX] &= ~OVERFLOW_FLAG;
	} else if (emitted->mnemonic != M(SAHF)) {
		return false;
	}
	for_each_bit(flag, emitted->flags_written)
		tags[FIRST_FLAG + flag] =
			restored & BIT(flag) ? FIRST_FLAG + flag : TAG_OTHER;
	return true;
}

static void check_memory(const struct step *step)
{
	const struct effects *emitted = step->emitted;
	struct subject *subject = step->layout->subject;
	uint64_t address = step->original->address;

	if (emitted->has_thread_memory || !(emitted->loads || emitted->stores))
		return;
	for_each_bit(number, emitted->address_registers) {
		uint16_t tag = step->state->tags[number];

		if (tag == TAG_TABLE)
			return;
		if (tag != number && tag != TAG_OWED)
			report(subject, address,
			       "an address is made from a spoiled register");
	}
	if (emitted->stores && !(step->replaces && step->original->stores))
		report(subject, address,
		       "emitted code writes to the program's memory");
}

/* Go's cache of factors is found by a constant, the list of code by a word. */
static uint16_t integer_tag(const struct step *step, unsigned int number)
{
	const struct effects *emitted = step->emitted;

	if (emitted->mnemonic == M(ADD) &&
	    (emitted->is_relative || step->state->tags[number] == TAG_TABLE))
		return TAG_TABLE;
	if (emitted->arguments[1].kind == IS_SCRATCH &&
	    emitted->displacement == THREAD_CODE_RANGES)
		return TAG_TABLE;
	return moved(step);
}

void state_run_emitted(const struct layout *layout, struct state *state,
		       const struct effects *emitted,
		       const struct effects *original, bool replaces)
{
	const struct step step = { layout, state, emitted, original, replaces };

	check_memory(&step);
	state->x87_depth += x87_pushes(emitted->mnemonic);
	if (state->x87_depth < 0 || state->x87_depth > X87_REGISTERS)
		report(layout->subject, original->address,
		       "the x87 stack overflows or underflows");
	if (moves_flags(&step))
		return;
	/* It is made in place of the program's, which overwrites these too. */
	if (emitted->mnemonic == M(SYSCALL)) {
		state->tags[RCX] = RCX;
		state->tags[R11] = R11;
		return;
	}
	if (emitted->stores && emitted->arguments[0].kind == IS_SCRATCH)
		write_scratch(&step);
	for_each_bit(number, emitted->vectors)
		write_vector(&step, number);
	if (skips_subtraction(&step))
		deliver_result(&step, original->arguments[0].number);
	for_each_bit(number, emitted->integers_written)
		state->tags[number] =
			delivered(&step, number, integer_tag(&step, number));
	for_each_bit(flag, emitted->flags_written)
		state->tags[FIRST_FLAG + flag] =
			delivered(&step, FIRST_FLAG + flag, TAG_OTHER);
}
