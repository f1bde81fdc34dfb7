// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Choose the instructions that may be rounded in another way. Some code uses
 * rounding to nearest as a tool, and would be wrong by far more than an ULP:
 *
 * - x + 2^52 - 2^52 is rint(), as gcc and Rust write it;
 * - vector maths adds 1.5 * 2^k, and reads an integer from the sum's last bits;
 * - round() adds the number just below a half, and truncates;
 * - an unsigned integer is converted by putting its halves behind 2^52 and 2^84,
 *   taking those away, and adding the two.
 */
#include "rewrite/x86/passes/rounding/sites.h"

#include "rewrite/x86/passes/x87/flow.h"

/* How far apart the compiler may schedule the parts of an idiom. */
#define WINDOW 64

enum magic {
	MAGIC_NONE,
	MAGIC_POWER, /* 2^52, which might also be an ordinary number */
	MAGIC_SURE,
	MAGIC_UPPER_HALF,
};

/* By a constant's highest 32 bits, without the sign. */
static const struct magic_number {
	uint8_t width;
	uint32_t least, greatest, mask, bits;
	enum magic magic;
} magic_numbers[] = {
	{ DOUBLE, 0x43300000, 0x43300000, 0, 0, MAGIC_POWER },
	{ FLOAT, 0x4b000000, 0x4b000000, 0, 0, MAGIC_POWER },
	/* 1.5 * 2^k, which may have a bias for an exponent in its last bits. */
	{ DOUBLE, 0x42300000, 0x433fffff, 0xfffff, 0x80000, MAGIC_SURE },
	{ FLOAT, 0x47000000, 0x4b7fffff, 0x7fff00, 0x400000, MAGIC_SURE },
	{ DOUBLE, 0x3fdfffff, 0x3fdfffff, 0, 0, MAGIC_SURE },
	{ FLOAT, 0x3effffff, 0x3effffff, 0, 0, MAGIC_SURE },
	{ DOUBLE, 0x45300000, 0x45300000, 0, 0, MAGIC_UPPER_HALF },
	{ FLOAT, 0x53000080, 0x53000080, 0, 0, MAGIC_UPPER_HALF },
};

static enum magic magic_at(const struct known_bits *known,
			   const struct x87_step *step, unsigned int source)
{
	uint32_t high = known_at(known, step, source + step->width - 1) &
			~SIGN_BIT;

	for (size_t i = 0; i < ARRAY_SIZE(magic_numbers); i++) {
		const struct magic_number *row = &magic_numbers[i];

		if (row->width == step->width && high >= row->least &&
		    high <= row->greatest && (high & row->mask) == row->bits)
			return row->magic;
	}
	return MAGIC_NONE;
}

/* What @step adds or subtracts, in either of its first two lanes. */
static enum magic magic_of(const struct known_bits *known,
			   const struct x87_step *step)
{
	enum magic magic = MAGIC_NONE;

	if (step->kind != FP_ADD && step->kind != FP_SUBTRACT &&
	    step->kind != FP_FMA)
		return MAGIC_NONE;
	for (unsigned int lane = 0; lane < MIN(step->lanes, 2); lane++)
		for (unsigned int i = step->kind == FP_FMA ? 2 : 0;
		     i < step->input_count; i++)
			magic = MAX(magic, magic_at(known, step,
						    step->inputs[lane][i]));
	return magic;
}

struct sighting {
	uint8_t kind; /* as in struct x87_step */
	uint8_t magic;
	bool is_idiom;
};

/* The next step after @start that is of @kind and has @magic, if one is near. */
static struct sighting *find_partner(const struct rewrite *rewrite,
				     struct sighting *seen, uint32_t start,
				     enum fp_kind kind, enum magic magic)
{
	uint32_t end =
		block_of(rewrite->code, instruction_at(rewrite, start))->end;

	for (uint32_t i = start + 1; i < MIN(end, start + WINDOW); i++)
		if (seen[i].kind == kind && seen[i].magic >= magic)
			return &seen[i];
	return NULL;
}

static void judge_sighting(const struct rewrite *rewrite, struct sighting *seen,
			   uint32_t at)
{
	struct sighting *sum;

	if (seen[at].magic == MAGIC_POWER && seen[at].kind != FP_SUBTRACT &&
	    !find_partner(rewrite, seen, at, FP_SUBTRACT, MAGIC_POWER))
		return;
	seen[at].is_idiom = true;
	if (seen[at].magic != MAGIC_UPPER_HALF)
		return;
	sum = find_partner(rewrite, seen, at, FP_ADD, MAGIC_NONE);
	if (sum)
		sum->is_idiom = true;
}

/* One for each instruction, or NULL. */
static const struct sighting *find_idioms(const struct rewrite *rewrite)
{
	uint32_t count = rewrite->code->instructions.count;
	struct known_bits *known = rewrite_array(rewrite, 1, struct known_bits);
	struct sighting *seen = rewrite_array(rewrite, count, struct sighting);

	if (!known || !seen)
		return NULL;
	known->rewrite = rewrite;
	for (uint32_t i = 0; i < count; i++) {
		struct x87_step step =
			step_describe(instruction_at(rewrite, i));

		seen[i].kind = step.kind;
		seen[i].magic = magic_of(known, &step);
		known_step_forward(known, &step);
	}
	for (uint32_t i = 0; i < count; i++)
		if (seen[i].magic)
			judge_sighting(rewrite, seen, i);
	return seen;
}

/* Libraries have such code in functions whose other paths are all that runs. */
static void mark_unreached(struct rewrite *rewrite,
			   const struct instruction *instruction)
{
	if ((!is_x87_of(instruction, FP_ARITHMETIC) &&
	     !has_kind(instruction, FP_UNREACHED)) ||
	    !rewrite_allows(rewrite, instruction))
		return;
	edit_require(rewrite, instruction);
	edit_after(rewrite, instruction);
	emit(rewrite, MOV, op_thread(THREAD_RAN_UNREACHED, 1),
	     op_immediate(true));
}

bool *sites_claim(struct rewrite *rewrite,
		  bool (*is_wanted)(const struct rewrite *rewrite,
				    const struct instruction *instruction))
{
	uint32_t count = rewrite->code->instructions.count;
	const struct sighting *seen = find_idioms(rewrite);
	bool *is_site = seen ? rewrite_array(rewrite, count, bool) : NULL;

	for (uint32_t i = 0; is_site && i < count; i++) {
		const struct instruction *instruction =
			instruction_at(rewrite, i);

		mark_unreached(rewrite, instruction);
		/* An instruction that names its own rounding means it. */
		is_site[i] = !seen[i].is_idiom && !instruction->evex.rounding &&
			     is_wanted(rewrite, instruction) &&
			     rewrite_claim(rewrite, instruction);
		if (is_site[i])
			edit_require(rewrite, instruction);
	}
	return is_site;
}
