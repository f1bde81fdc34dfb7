// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --fma=fuse: each sum that choose.c chooses becomes an FMA, which needs the
 * factors of a multiplication that ran earlier.
 *
 * Where control runs straight from one to the other, the factors wait in
 * registers or scratch slots. Otherwise they wait in a cache. If that loses
 * them, the sum sees that they do not give its operand, and stays unfused.
 */
#include "rewrite/x86/flow/liveness.h"
#include "rewrite/x86/flow/temporaries.h"
#include "rewrite/x86/passes/fma/choose.h"
#include "rewrite/x86/passes/fma/factor_cache.h"
#include "rewrite/x86/passes/list.h"

#define NEAR_MAX 100 /* instructions */
#define FLOAT_ONE 0x3f800000
#define DOUBLE_ONE 0x3ff0000000000000
#define FACTOR_SLOTS ARRAY_SIZE(((struct thread_scratch *)NULL)->factors)

/* How one fusion gets its factors. */
struct supply {
	struct operand factors[2];
	bool cached;
	bool deferred; /* the multiplication itself is taken out */
};

struct factor_slot {
	uint32_t owner; /* twice the multiplication's index, plus the factor */
	uint32_t free_from;
};

struct fuser {
	struct rewrite *rewrite;
	const struct instruction *items;
	struct values values;
	struct temporaries temporaries;
	struct factor_slot slots[FACTOR_SLOTS];
	uint32_t wide;
	uint32_t cached; /* the latest instruction that was given... */
	struct factor_cache cache; /* ...this */
};

/* No way in between the two, and no way out but a branch within the copy. */
static bool runs_straight(const struct fuser *fuser, uint32_t from, uint32_t to)
{
	const struct block *blocks = fuser->rewrite->code->blocks.items;

	if (to < from || to - from > NEAR_MAX)
		return false;
	for (uint32_t b = fuser->items[from].block; b < fuser->items[to].block;
	     b++)
		if (blocks[b].leaves || blocks[b].next != b + 1 ||
		    blocks[b + 1].predecessors != 1 ||
		    blocks[b + 1].entry != ENTRY_NONE)
			return false;
	return true;
}

/* The registers from which @step may copy, extract or negate a product. */
static uint32_t passed_on(const struct instruction *step, unsigned int size)
{
	struct simd simd = simd_classify(step);
	unsigned int offset = 0;
	int source = simd_extracts(step, &offset);

	if (simd.kind == FP_XOR)
		return step->vectors_read;
	if (simd.kind == FP_MOVE && simd.size >= size)
		source = simd.first;
	return source < 0 ? 0 : vector_bit(&step->operands[source]);
}

static bool permutes_only(const struct instruction *step, uint32_t holders)
{
	struct permutation permutation;

	return simd_permutes(step, &permutation) &&
	       vector_bit(&step->operands[permutation.first]) & holders &&
	       vector_bit(&step->operands[permutation.last]) & holders;
}

/* Whether the product provably reaches the sum, by registers alone. */
static bool is_near(const struct fuser *fuser, const struct fusion *fusion)
{
	unsigned int size = simd_classify(&fuser->items[fusion->multiply]).size;
	uint32_t holders =
		vector_bit(&fuser->items[fusion->multiply].operands[0]);

	if (!runs_straight(fuser, fusion->multiply, fusion->sum))
		return false;
	for (uint32_t i = fusion->multiply + 1; i < fusion->sum; i++) {
		const struct instruction *step = &fuser->items[i];
		bool passes = passed_on(step, size) & holders ||
			      permutes_only(step, holders);

		holders &= ~step->vectors_written;
		if (passes)
			holders |= vector_bit(&step->operands[0]);
	}
	return holders &
	       vector_bit(&fuser->items[fusion->sum].operands[fusion->operand]);
}

/* Whether @instruction is SSE, and its result has an upper half to keep. */
static bool keeps_upper_half(const struct fuser *fuser,
			     const struct instruction *instruction)
{
	return is_legacy(instruction) &&
	       fuser->wide & vector_bit(&instruction->operands[0]);
}

/* Whether the product's register can go without it until the sum has run. */
static bool can_defer(const struct fuser *fuser, const struct fusion *fusion)
{
	const struct instruction *multiply = &fuser->items[fusion->multiply];
	const struct instruction *sum = &fuser->items[fusion->sum];
	uint32_t product = vector_bit(&multiply->operands[0]);
	uint32_t result = vector_bit(&sum->operands[0]);

	if (!fusion->only_use || multiply->block != sum->block ||
	    keeps_upper_half(fuser, multiply) ||
	    vector_bit(&sum->operands[fusion->operand]) != product)
		return false;
	for (const struct instruction *step = multiply + 1; step < sum; step++)
		if ((step->vectors_read | step->vectors_written) & product)
			return false;
	/* Upper lanes pass through the product's register. */
	if (is_vex(multiply) && simd_is_scalar(fusion_classify(sum)) &&
	    fusion->operand == 1 &&
	    vector_bit(&multiply->operands[1]) != product)
		return false;
	return result == product || !(result & multiply->vectors_read) ||
	       !(fuser->temporaries.live[fusion->sum] & product);
}

/* The sums of one product share its slots. */
static bool hold_in_slot(struct fuser *fuser, const struct fusion *fusion,
			 struct operand *factor, unsigned int k)
{
	unsigned int size = simd_classify(&fuser->items[fusion->multiply]).size;
	uint32_t owner = 2 * fusion->multiply + k;
	struct factor_slot *chosen = NULL;

	/* The product takes its upper lanes from the first factor. */
	if (!k)
		size = MAX(size, 16);

	for (struct factor_slot *slot = fuser->slots;
	     slot < fuser->slots + FACTOR_SLOTS; slot++) {
		bool is_free = slot->free_from <= fusion->multiply;

		if (is_free ? !chosen : slot->owner == owner)
			chosen = slot;
	}
	if (!chosen)
		return false;
	*chosen = (struct factor_slot){ owner, fusion->sum + 1 };
	*factor = op_thread(
		SCRATCH(factors) + (chosen - fuser->slots) * ZMM_SIZE, size);
	return true;
}

/* Make a factor last until the sum. False if there is no room for it. */
static bool hold(struct fuser *fuser, const struct fusion *fusion,
		 struct supply *supply, unsigned int k)
{
	const struct instruction *multiply = &fuser->items[fusion->multiply];
	struct simd simd = simd_classify(multiply);
	struct operand *factor = &supply->factors[k];
	int number = -1;

	*factor = multiply->operands[simd.first + k];
	if (supply->deferred && factor->reg == multiply->operands[0].reg)
		return true;
	/* Only from memory can any lane be read. */
	if ((!fusion->offset || !vector_bit(factor)) &&
	    temporaries_keep(&fuser->temporaries, factor, fusion->multiply,
			     fusion->sum))
		return true;
	if (!fusion->offset)
		number = temporaries_reserve(&fuser->temporaries,
					     fusion->multiply, fusion->sum);
	if (number >= 0) {
		*factor = op_vector(number, simd.size);
		return true;
	}
	return hold_in_slot(fuser, fusion, factor, k);
}

static struct supply arrange(struct fuser *fuser, const struct fusion *fusion)
{
	struct supply supply = { .cached = true };

	if (fusion->is_merged || !is_near(fuser, fusion))
		return supply;
	supply.deferred = can_defer(fuser, fusion);
	supply.cached = !hold(fuser, fusion, &supply, 0) ||
			!hold(fuser, fusion, &supply, 1);
	supply.deferred &= !supply.cached;
	return supply;
}

static struct operand in_register(struct fuser *fuser, uint32_t at,
				  struct operand operand, uint32_t avoid)
{
	return temporaries_load(&fuser->temporaries, at, operand, true, avoid);
}

/* Keep the factors of the multiplication at @at in @homes. */
static void emit_saves(struct fuser *fuser, uint32_t at,
		       const struct operand homes[2])
{
	const struct instruction *multiply = &fuser->items[at];
	const struct operand *factors =
		&multiply->operands[simd_classify(multiply).first];

	for (unsigned int k = 0; k < 2; k++) {
		struct operand factor = factors[k];

		if (op_equal(&homes[k], &factor))
			continue;
		if (!vector_bit(&homes[k]))
			factor = in_register(fuser, at, factor, 0);
		emit_move(fuser->rewrite, true, homes[k], factor);
	}
	temporaries_return(&fuser->temporaries);
}

/* The part of a factor that the sum takes. */
static struct operand lane_of(const struct fuser *fuser,
			      const struct fusion *fusion,
			      struct operand factor)
{
	unsigned int size = fusion_classify(&fuser->items[fusion->sum]).size;

	return op_part(factor, (int)fusion->offset, size);
}

static struct operand op_even_signs(struct rewrite *rewrite, struct simd simd)
{
	unsigned int element = simd_element_size(simd);
	uint8_t signs[YMM_SIZE] = { 0 };

	for (unsigned int end = element; end < sizeof(signs);
	     end += 2 * element)
		signs[end - 1] = 0x80;
	return op_constant(rewrite, signs, simd.size);
}

/*
 * Copy the factors with their lanes as the sum takes the product's. An FMA cannot
 * subtract its product in every other lane, so that takes the factor's signs.
 */
static void emit_rearranged(struct fuser *fuser, const struct fusion *fusion,
			    const struct operand homes[2],
			    struct operand factors[2])
{
	struct simd sum = fusion_classify(&fuser->items[fusion->sum]);
	uint32_t avoid = vector_bit(&homes[0]) | vector_bit(&homes[1]);
	struct rewrite *rewrite = fuser->rewrite;
	bool alternates = sum.kind == FP_ADD_ALTERNATING &&
			  fusion->operand != sum.first && !rewrite->is_placebo;

	for (unsigned int k = 0; k < 2; k++, alternates = false) {
		struct operand work;

		factors[k] = homes[k];
		if (fusion->selector == SELECTOR_IDENTITY && !alternates)
			continue;
		work = temporaries_borrow(&fuser->temporaries, fusion->sum,
					  sum.size, avoid, false);
		emit_move(rewrite, true, work, homes[k]);
		emit(rewrite, VPERMILPS, work, work,
		     op_immediate(fusion->selector));
		if (alternates)
			emit(rewrite, VXORPS, work, work,
			     op_even_signs(rewrite, sum));
		factors[k] =
			op_thread(SCRATCH(permuted) + k * ZMM_SIZE, sum.size);
		emit_move(rewrite, true, factors[k], work);
		temporaries_return(&fuser->temporaries);
	}
}

/* An FMA instruction. Its factors may be @swapped, against the program's. */
struct fused {
	struct simd simd;
	struct operand operands[3];
	bool swapped;
};

/*
 * The placebo: the program's own product and sum, from the FMA's operands. Their
 * order is the program's too, since that decides which NaN comes out.
 */
static void emit_unfused(struct fuser *fuser, const struct fusion *fusion,
			 const struct fused *fused)
{
	struct simd sum = fusion_classify(&fuser->items[fusion->sum]);
	struct operand whole =
		op_thread(SCRATCH(placebo.fma[0]), MAX(sum.size, 16));
	struct operand product = op_thread(SCRATCH(placebo.fma[1]), sum.size);
	struct operand saved = op_part(whole, 0, sum.size);
	struct operand result = fused->operands[0], inputs[3];
	struct rewrite *rewrite = fuser->rewrite;

	for (unsigned int k = 0; k < ARRAY_SIZE(inputs); k++) {
		inputs[k] = fused->operands[simd_fma_roles(fused->simd)[k]];
		if (inputs[k].reg == result.reg)
			inputs[k] = saved;
	}
	emit_move(rewrite, true, whole, result);
	emit_move(rewrite, true, result, inputs[fused->swapped]);
	emit_as(rewrite, sum, FP_MULTIPLY, result, result,
		inputs[!fused->swapped]);
	if (fusion->negated)
		emit(rewrite, VXORPS, result, result, op_signs(rewrite, sum));
	if (fusion->operand != sum.first) {
		emit_move(rewrite, true, product, result);
		emit_move(rewrite, true, result, inputs[2]);
		inputs[2] = product;
	}
	emit_as(rewrite, sum, sum.kind, result, result, inputs[2]);
	emit_move(rewrite, true, saved, result);
	emit_move(rewrite, true, result, whole);
}

static void emit_fma(struct fuser *fuser, const struct fusion *fusion,
		     const struct operand factors[2])
{
	const struct instruction *sum = &fuser->items[fusion->sum];
	struct rewrite *rewrite = fuser->rewrite;
	struct simd fma = fusion_classify(sum);
	bool left = fusion->operand == fma.first;
	struct operand result = sum->operands[0],
		       upper = sum->operands[fma.first];
	struct operand addend = sum->operands[fma.first + left];
	bool swap = vector_bit(&factors[1]) == vector_bit(&result) ||
		    !vector_bit(&factors[0]);
	struct operand a = lane_of(fuser, fusion, factors[swap]);
	struct operand b = lane_of(fuser, fusion, factors[!swap]),
		       target = result;
	uint32_t avoid = vector_bit(&a) | vector_bit(&b);
	bool in_place = !simd_is_scalar(fma) || upper.reg == result.reg;
	unsigned int signs = fusion->negated ? FMA_MINUS_PRODUCT : 0;
	unsigned int number = vector_number(&result);
	struct fused fused;

	if (fma.kind == FP_SUBTRACT)
		signs ^= left ? FMA_MINUS_ADDEND : FMA_MINUS_PRODUCT;
	fma.kind = fma.kind == FP_ADD_ALTERNATING && left ? FP_FMADDSUB :
							    FP_FMA + signs;
	if (keeps_upper_half(fuser, sum))
		vector_keep(rewrite, SAVE, number, SCRATCH(upper_half),
			    VECTOR_WHOLE);

	if (in_place && a.reg == result.reg && vector_bit(&b)) {
		fma.order = ORDER_213;
		fused = (struct fused){ fma, { a, b, addend }, swap };
	} else if (in_place && a.reg == result.reg) {
		fma.order = ORDER_132;
		addend = in_register(fuser, fusion->sum, addend, avoid);
		fused = (struct fused){ fma, { a, addend, b }, swap };
	} else {
		if (!in_place || addend.reg != result.reg) {
			target = temporaries_borrow(&fuser->temporaries,
						    fusion->sum, fma.size,
						    avoid, false);
			emit_move(rewrite, true, target, addend);
		}
		fma.order = ORDER_231;
		a = in_register(fuser, fusion->sum, a, avoid);
		fused = (struct fused){ fma, { target, a, b }, swap };
	}
	if (rewrite->is_placebo)
		emit_unfused(fuser, fusion, &fused);
	else
		emit_operands(rewrite, simd_mnemonic(fma, fma.kind),
			      fused.operands, ARRAY_SIZE(fused.operands));
	if (target.reg != result.reg)
		emit_result(rewrite, fma, result, upper, target);
	if (keeps_upper_half(fuser, sum)) {
		vector_keep(rewrite, SAVE, number, SCRATCH(upper_half),
			    VECTOR_LOW);
		vector_keep(rewrite, RESTORE, number, SCRATCH(upper_half),
			    VECTOR_WHOLE);
	}
	temporaries_return(&fuser->temporaries);
}

static void emit_sum(struct fuser *fuser, const struct fusion *fusion,
		     const struct operand homes[2])
{
	struct operand factors[2];

	emit_rearranged(fuser, fusion, homes, factors);
	emit_fma(fuser, fusion, factors);
}

/* Gives the register that @homes use, whose value is put aside. */
static unsigned int emit_cache_address(struct fuser *fuser, uint32_t at,
				       struct operand homes[2])
{
	/* An address takes two at most of rax, rcx and rdx. */
	unsigned int key = __builtin_ctz(~fuser->items[at].integers_read);

	flags_save(fuser->rewrite, fuser->items[at].flags_live);
	temporaries_keep_integers(&fuser->temporaries, SAVE, BIT(key));
	factor_cache_emit_address(fuser->rewrite, &fuser->cache,
				  fuser->values.of[at].stack_depth,
				  op_integer(key, 8), homes);
	return key;
}

static void emit_cache_end(struct fuser *fuser, uint32_t at, unsigned int key)
{
	temporaries_keep_integers(&fuser->temporaries, RESTORE, BIT(key));
	flags_restore(fuser->rewrite, fuser->items[at].flags_live);
}

static void emit_cache_store(struct fuser *fuser, const struct fusion *fusion)
{
	uint32_t multiply = fusion->multiply;
	uint32_t owner = fusion->is_merged ? fusion->sum : multiply;
	struct operand homes[2];
	unsigned int key;

	if (fuser->cached == multiply && !fusion->is_merged)
		return;
	fuser->cache =
		factor_cache_create(fuser->rewrite, owner,
				    fusion_classify(&fuser->items[owner]).size);
	fuser->cached = owner;
	edit_before(fuser->rewrite, &fuser->items[multiply]);
	key = emit_cache_address(fuser, multiply, homes);
	for (unsigned int k = 0; k < 2; k++)
		homes[k] = op_part(homes[k], fusion->place,
				   simd_classify(&fuser->items[multiply]).size);
	emit_saves(fuser, multiply, homes);
	emit_cache_end(fuser, multiply, key);
}

/* Move the @homes to a copy, where a lane that has no product is itself times 1. */
static void emit_other_lanes(struct fuser *fuser, const struct fusion *fusion,
			     struct operand homes[2])
{
	const struct instruction *sum = &fuser->items[fusion->sum];
	struct simd simd = fusion_classify(sum);
	struct operand others[] = {
		sum->operands[fusion->operand],
		op_lanes(fuser->rewrite, simd,
			 simd.shape == SHAPE_PS ? FLOAT_ONE : DOUBLE_ONE),
	};
	struct operand work = temporaries_borrow(
		&fuser->temporaries, fusion->sum, simd.size, 0, false);

	for (unsigned int k = 0; k < 2; k++) {
		emit_move(fuser->rewrite, true, work, others[k]);
		emit(fuser->rewrite, VBLENDPS, work, work, homes[k],
		     op_immediate(fusion->lanes));
		homes[k] =
			op_thread(SCRATCH(permuted) + k * ZMM_SIZE, simd.size);
		emit_move(fuser->rewrite, true, homes[k], work);
	}
	temporaries_return(&fuser->temporaries);
}

static void emit_cached_sum(struct fuser *fuser, const struct fusion *fusion)
{
	struct temporaries *temporaries = &fuser->temporaries;
	const struct instruction *sum = &fuser->items[fusion->sum];
	struct rewrite *rewrite = fuser->rewrite;
	struct simd simd = fusion_classify(sum);
	struct operand signs = op_signs(rewrite, simd);
	uint32_t stale = label_new(rewrite), done = label_new(rewrite);
	struct operand homes[2], check;
	unsigned int key;

	edit_replace(rewrite, sum);
	key = emit_cache_address(fuser, fusion->sum, homes);
	if (fusion->lanes)
		emit_other_lanes(fuser, fusion, homes);
	check = temporaries_borrow(temporaries, fusion->sum, simd.size, 0,
				   false);
	emit_move(rewrite, true, check, lane_of(fuser, fusion, homes[0]));
	emit_as(rewrite, simd, FP_MULTIPLY, check, check,
		lane_of(fuser, fusion, homes[1]));
	if (fusion->negated)
		emit(rewrite, VXORPS, check, check, signs);
	if (fusion->selector != SELECTOR_IDENTITY)
		emit(rewrite, VPERMILPS, check, check,
		     op_immediate(fusion->selector));
	emit_as(rewrite, simd, FP_MASK, check, check,
		sum->operands[fusion->operand],
		op_immediate(COMPARE_NOT_EQUAL));
	emit(rewrite, VTESTPS, check, signs);
	temporaries_return(temporaries);
	emit(rewrite, JNZ, op_label(stale));
	emit_sum(fuser, fusion, homes);
	label_place(rewrite, done);
	emit_cache_end(fuser, fusion->sum, key);

	edit_cold_begin(rewrite, stale);
	emit_copy(rewrite, sum);
	edit_cold_end(rewrite, op_label(done));
}

static void emit_near(struct fuser *fuser, const struct fusion *fusion,
		      const struct supply *supply, bool saved)
{
	const struct instruction *multiply = &fuser->items[fusion->multiply];
	const struct instruction *sum = &fuser->items[fusion->sum];
	struct operand product = multiply->operands[0];
	struct rewrite *rewrite = fuser->rewrite;
	uint32_t avoid = vector_bit(&supply->factors[1]);

	if (supply->deferred)
		edit_replace(rewrite, multiply);
	else
		edit_before(rewrite, multiply);
	if (!saved)
		emit_saves(fuser, fusion->multiply, supply->factors);

	edit_replace(rewrite, sum);
	emit_sum(fuser, fusion, supply->factors);

	/* For all that the binary shows, it may be an argument or a result. */
	if (supply->deferred && product.reg != sum->operands[0].reg &&
	    fuser->temporaries.live[fusion->sum] & vector_bit(&product)) {
		emit_as(rewrite, simd_classify(multiply), FP_MULTIPLY, product,
			in_register(fuser, fusion->sum, supply->factors[0],
				    avoid),
			supply->factors[1]);
		temporaries_return(&fuser->temporaries);
	}
}

static bool same_homes(const struct supply *a, const struct supply *b)
{
	return !a->cached && op_equal(&a->factors[0], &b->factors[0]) &&
	       op_equal(&a->factors[1], &b->factors[1]);
}

static int apply(struct fuser *fuser, const fusion_list *fusions)
{
	struct supply *supplies =
		rewrite_array(fuser->rewrite, fusions->count, struct supply);

	if (!supplies ||
	    temporaries_init(&fuser->temporaries, fuser->rewrite, SCRATCH(fma)))
		return -ENOMEM;
	fuser->wide = vectors_wide(fuser->rewrite);
	/* Every register is reserved before any is borrowed. */
	for (size_t i = 0; i < fusions->count; i++)
		supplies[i] = arrange(fuser, &fusions->items[i]);
	for (size_t i = 0; i < fusions->count; i++) {
		const struct fusion *fusion = &fusions->items[i];
		bool saved = i && fusion[-1].multiply == fusion->multiply &&
			     same_homes(&supplies[i - 1], &supplies[i]);

		rewrite_claim(fuser->rewrite, &fuser->items[fusion->sum]);
		rewrite_note_product(fuser->rewrite, &fuser->items[fusion->sum],
				     &fuser->items[fusion->multiply]);
		for_each_guess(guess, fusion->guesses)
			rewrite_guess(fuser->rewrite,
				      &fuser->items[fusion->sum], guess);
		if (!supplies[i].cached) {
			emit_near(fuser, fusion, &supplies[i], saved);
			continue;
		}
		emit_cache_store(fuser, fusion);
		if (!fusion->is_merged || i + 1 == fusions->count ||
		    fusion[1].sum != fusion->sum)
			emit_cached_sum(fuser, fusion);
	}
	temporaries_finish(&fuser->temporaries);
	return 0;
}

static int fuse(struct rewrite *rewrite)
{
	struct fuser fuser = { .rewrite = rewrite,
			       .items = rewrite->code->instructions.items,
			       .cached = NO_VALUE };
	fusion_list fusions CLEANUP_ARRAY = { 0 };
	struct fusing fusing = fusing_find(rewrite);
	int ret;

	if (!fusing.style)
		return 0;
	ret = values_find(&fuser.values, rewrite) ?:
		      fusions_choose(&fusions, rewrite, &fuser.values, fusing);
	return ret || !fusions.count ? ret : apply(&fuser, &fusions);
}

const struct pass fuse_pass = {
	.name = "fuse",
	.kinds = FP_KIND(FP_MULTIPLY),
	.run = fuse,
};
