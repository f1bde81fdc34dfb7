// SPDX-License-Identifier: LGPL-2.1-or-later
/* What the program's own instructions need of a state, and do to it. */
#include "state.h"

void state_init(const struct layout *layout, struct state *state)
{
	memset(state, 0, sizeof(*state));
	for (unsigned int at = 0; at < layout->locations; at++)
		state->tags[at] = MIN(at, TAG_OTHER);
}

bool state_leave_copy(const struct layout *layout, struct state *state)
{
	bool is_sound = true;

	for (unsigned int at = FIRST_CELL; at < layout->locations; at++)
		state->tags[at] = TAG_OTHER;
	for (unsigned int at = 0; at < FIRST_CELL; at++)
		is_sound &= state->tags[at] == at;
	return is_sound;
}

static uint16_t meet(unsigned int at, uint16_t a, uint16_t b)
{
	if (a >= TAG_FLAGS && b >= TAG_FLAGS)
		return a & b;
	if ((a == TAG_OWED || a == at) && (b == TAG_OWED || b == at))
		return TAG_OWED;
	return TAG_OTHER;
}

bool state_meet(const struct layout *layout, struct state *known,
		const struct state *other)
{
	bool changed = known->upper_zeros & ~other->upper_zeros;

	known->upper_zeros &= other->upper_zeros;
	if (!memcmp(known->tags, other->tags,
		    layout->locations * sizeof(*known->tags)))
		return changed;
	for (unsigned int at = 0; at < layout->locations; at++) {
		uint16_t tag = known->tags[at];

		if (tag == other->tags[at])
			continue;
		known->tags[at] = meet(at, tag, other->tags[at]);
		changed |= known->tags[at] != tag;
	}
	return changed;
}

static void complain(const struct layout *layout, const struct state *state,
		     uint64_t address, unsigned int at, const char *purpose)
{
	static const char *const flags[] = {
		"CF", "PF", "AF", "ZF", "SF", "OF"
	};
	const char *fault = state->tags[at] == TAG_OWED ? "stale" : "spoiled";

	if (at >= FIRST_LANE)
		report(layout->subject, address,
		       "lane %u of xmm%u is %s, and %s", at % LANES,
		       (at - FIRST_LANE) / LANES, fault, purpose);
	else if (at >= FIRST_MASK && at < FIRST_FLAG)
		report(layout->subject, address, "k%u is %s, and %s",
		       at - FIRST_MASK, fault, purpose);
	else
		report(layout->subject, address, "%s is %s, and %s",
		       at >= FIRST_FLAG ?
			       flags[at - FIRST_FLAG] :
			       ZydisRegisterGetString(ZYDIS_REGISTER_RAX + at),
		       fault, purpose);
}

/* For each location from @first on that has its bit in @set. */
static void require(const struct layout *layout, const struct state *state,
		    uint64_t address, unsigned int first, unsigned int set,
		    const char *purpose)
{
	for_each_bit(bit, set)
		if (state->tags[first + bit] != first + bit)
			complain(layout, state, address, first + bit, purpose);
}

void state_require(const struct layout *layout, const struct state *state,
		   uint64_t address, uint64_t set, const char *purpose)
{
	require(layout, state, address, 0, BIT(INTEGERS) - 1, purpose);
	require(layout, state, address, FIRST_FLAG, FLAGS_IN(set), purpose);
	for_each_bit(number, set)
		require(layout, state, address, lane_at(number, 0),
			BIT(layout->lanes) - 1, purpose);
	if (state->x87_depth)
		report(layout->subject, address,
		       "numbers are left on the x87 stack");
}

static void outdate_among(uint16_t *restrict tags, size_t size, uint16_t first,
			  uint16_t count)
{
	for (size_t at = 0; at < size; at++)
		tags[at] = (uint16_t)(tags[at] - first) < count ? TAG_OTHER :
								  tags[at];
}

/* The program's value of some locations changes, so copies of them are old. */
static void outdate(const struct layout *layout, struct state *state,
		    uint16_t first, uint16_t count)
{
	outdate_among(state->tags, FIRST_LANE, first, count);
	for_each_bit(number, first < FIRST_LANE ? 0 : layout->borrowed)
		outdate_among(state->tags + lane_at(number, 0), LANES, first,
			      count);
	outdate_among(state->tags + FIRST_CELL, layout->locations - FIRST_CELL,
		      first, count);
}

static void outdate_set(const struct layout *layout, struct state *state,
			unsigned int first, unsigned int set)
{
	while (set) {
		unsigned int low = __builtin_ctz(set);
		unsigned int count = __builtin_ctz(~(set >> low));

		outdate(layout, state, first + low, count);
		set &= ~0U << (low + count);
	}
}

static void outdate_flags(const struct layout *layout, struct state *state,
			  uint8_t flags)
{
	uint16_t *restrict tags = state->tags;
	size_t end = flags ? layout->locations : 0;

	for (size_t at = 0; at < end;
	     at = at == FIRST_FLAG ? FIRST_CELL : at + 1)
		tags[at] &= tags[at] >= TAG_FLAGS ? ~flags : UINT16_MAX;
}

static void write_set(struct state *state, unsigned int first, unsigned int set,
		      bool is_skipped)
{
	for_each_bit(bit, set)
		state->tags[first + bit] = is_skipped ? TAG_OWED : first + bit;
}

void state_renew(const struct layout *layout, struct state *state, uint64_t set)
{
	write_set(state, FIRST_FLAG, FLAGS_IN(set), false);
	for_each_bit(number, set) {
		outdate(layout, state, lane_at(number, 0), LANES);
		write_set(state, lane_at(number, 0), BIT(LANES) - 1, false);
	}
	state->upper_zeros = 0;
}

/* What a lane becomes when the program copies the lane at @from into @to. */
static uint16_t passed_on(const struct state *state, unsigned int from,
			  unsigned int to, bool is_skipped)
{
	uint16_t tag = state->tags[from];

	if (tag == from)
		return is_skipped ? TAG_OWED : to;
	return tag == TAG_OWED ? tag : TAG_OTHER;
}

/* Above the lowest lane, a mask of zeros may well hide one that is stale. */
static uint16_t combined(const struct state *state,
			 const struct effects *original, unsigned int lane)
{
	const struct argument *all = original->arguments;
	uint16_t result = lane_at(all->number, lane);

	for (unsigned int i = all[2].kind != IS_OTHER && original->lanes;
	     i < LANE_OPERANDS; i++) {
		unsigned int from = lane_at(all[i].number, lane);

		if (all[i].kind != IS_VECTOR || state->tags[from] == from)
			continue;
		if (state->tags[from] != TAG_OWED)
			return TAG_OTHER;
		if (!lane)
			result = TAG_OWED;
	}
	return result;
}

static uint16_t new_lane(const struct state *state,
			 const struct effects *original, unsigned int to,
			 bool is_skipped)
{
	unsigned int lane = to % LANES;
	unsigned int from = original->lanes ? original->lanes->from[lane] :
					      FROM_COMPUTATION;
	const struct argument *source = &original->arguments[from / LANES % 4];

	if (from < FROM_ZERO && source->kind == IS_VECTOR)
		return passed_on(state, lane_at(source->number, from % LANES),
				 to, is_skipped);
	if (from == FROM_COMPUTATION && original->is_logic &&
	    (lane || !is_skipped))
		return combined(state, original, lane);
	return is_skipped ? TAG_OWED : to;
}

static bool zeroes_lanes(const struct effects *original, unsigned int first)
{
	if (!original->lanes)
		return original->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER;
	return original->lanes->from[first] == FROM_ZERO &&
	       original->lanes->from[2 * first - 1] == FROM_ZERO;
}

static void write_vector(const struct layout *layout, struct state *state,
			 const struct effects *original, unsigned int number,
			 bool is_skipped)
{
	unsigned int lanes = original->lanes_written[number] &
			     (BIT(layout->lanes) - 1);
	unsigned int first = lane_at(number, 0);
	uint16_t tags[LANES];

	for_each_bit(lane, lanes)
		tags[lane] =
			new_lane(state, original, first + lane, is_skipped);
	outdate_set(layout, state, first, lanes);
	for_each_bit(lane, lanes)
		state->tags[first + lane] = tags[lane];
	if (lanes & 1 && leaves_half_a_double(original) &&
	    state->tags[first + 1] == TAG_OWED)
		state->tags[first + 1] = first + 1;
	for (unsigned int lane = XMM_LANES; lanes >> lane; lane *= 2) {
		state->upper_zeros &= ~upper_part(number, lane);
		if (zeroes_lanes(original, lane))
			state->upper_zeros |= upper_part(number, lane);
	}
}

static void write_results(const struct layout *layout, struct state *state,
			  const struct effects *original, bool is_skipped)
{
	for_each_bit(number, original->vectors)
		write_vector(layout, state, original, number, is_skipped);
	outdate_set(layout, state, 0, original->integers_written);
	write_set(state, 0, original->integers_written, is_skipped);
	outdate_flags(layout, state, original->flags_written);
	write_set(state, FIRST_FLAG, original->flags_written, is_skipped);
}

static bool uses_x87_stack(const struct effects *original)
{
	return original->is_x87 && original->mnemonic != ZYDIS_MNEMONIC_FLDCW &&
	       original->mnemonic != ZYDIS_MNEMONIC_FNSTCW;
}

void state_run(const struct layout *layout, struct state *state,
	       const struct effects *original)
{
	const char *purpose = "the instruction reads it";
	uint64_t address = original->address;

	require(layout, state, address, 0,
		original->integers_read | original->address_registers, purpose);
	require(layout, state, address, FIRST_FLAG, original->flags_read,
		purpose);
	for_each_bit(number, original->vectors)
		require(layout, state, address, lane_at(number, 0),
			original->lanes_read[number] & (BIT(layout->lanes) - 1),
			purpose);
	if (uses_x87_stack(original) && state->x87_depth)
		report(layout->subject, address,
		       "the program uses the x87 while numbers are left there");
	write_results(layout, state, original, false);
}

void state_skip(const struct layout *layout, struct state *state,
		const struct effects *original)
{
	write_results(layout, state, original, true);
}
