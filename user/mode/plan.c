// SPDX-License-Identifier: LGPL-2.1-or-later
/* Ask what a plan does, check it, and nest it within that of an enclosing run. */
#include "mode/plan.h"

void plan_init(struct plan *plan)
{
	memset(plan, 0, offsetof(struct plan, only));
	plan->only.count = plan->only.size = 0;
	plan->skip.count = plan->skip.size = 0;
	plan->programs.count = plan->programs.size = 0;
}

void plan_copy(struct plan *to, const struct plan *from)
{
	memmove(to, from, offsetof(struct plan, only));
	name_list_copy(&to->only, &from->only);
	name_list_copy(&to->skip, &from->skip);
	name_list_copy(&to->programs, &from->programs);
}

static bool arithmetic_rewrites(const struct arithmetic *arithmetic)
{
	for_each_setting(id)
		if (id != SETTING_AS_BUILT && arithmetic->of[id])
			return true;
	return false;
}

bool arithmetic_exceeds_x87(const struct arithmetic *arithmetic)
{
	struct arithmetic rest = *arithmetic;

	if (rest.of[SETTING_X87] && rest.of[SETTING_AS_BUILT])
		rest.of[SETTING_HIDE_CPU] &= ~FEATURE_AVX512;
	if (rest.of[SETTING_LIBM] == LIBM_X87)
		rest.of[SETTING_LIBM] = 0;
	rest.of[SETTING_X87] = 0;
	return arithmetic_rewrites(&rest);
}

bool plan_rewrites(const struct plan *plan)
{
	return arithmetic_rewrites(&plan->arithmetic);
}

bool plan_holds(const struct plan *plan)
{
	for_each_register(r)
		if (plan->held[r])
			return true;
	return false;
}

bool plan_is_empty(const struct plan *plan)
{
	return register_change_is_empty(&plan->registers) &&
	       !plan_rewrites(plan);
}

/* The controls that each instruction obeys by itself. */
static uint32_t localisable_bits(const struct plan *plan)
{
	uint32_t rounding = setting_table[SETTING_ROUND].mask[FPREG_MXCSR];
	uint32_t named = plan->registers.mask[FPREG_MXCSR];
	uint32_t value = plan->registers.value[FPREG_MXCSR];

	/* A platform's defaults must not override what the program sets for itself. */
	if (plan->whole_platform)
		named &= value & rounding ? value | rounding : value;
	return named &
	       (setting_table[SETTING_FLUSH].mask[FPREG_MXCSR] | rounding);
}

bool plan_can_be_local(const struct plan *plan)
{
	return !plan_rewrites(plan) && localisable_bits(plan);
}

void plan_make_local(struct plan *plan)
{
	uint32_t moved[FPREG_COUNT] = { [FPREG_MXCSR] =
						localisable_bits(plan) };
	const uint32_t *rounding = setting_table[SETTING_ROUND].mask;

	if (!plan_can_be_local(plan))
		return;
	arithmetic_set_local_controls(
		&plan->arithmetic,
		(struct local_controls){ moved[FPREG_MXCSR],
					 plan->registers.value[FPREG_MXCSR] });
	plan->names_arithmetic = true;
	if (moved[FPREG_MXCSR] & rounding[FPREG_MXCSR])
		moved[FPREG_X87_CW] = rounding[FPREG_X87_CW];
	for_each_register(r) {
		plan->registers.mask[r] &= ~moved[r];
		plan->registers.value[r] &= ~moved[r];
		plan->held[r] &= ~moved[r];
		plan->restated[r] &= ~moved[r];
	}
}

/* Random rounding reads each result, and would then take a subnormal for zero. */
static bool has_daz_alone(uint32_t mxcsr)
{
	return (mxcsr & setting_table[SETTING_FLUSH].mask[FPREG_MXCSR]) ==
	       setting_table[SETTING_DAZ].mask[FPREG_MXCSR];
}

/* Each of these decides how a result is rounded, in a way of its own. */
static int check_roundings(const struct plan *plan, struct error *error)
{
	const uint32_t *value = plan->arithmetic.of;
	bool is_directed = plan->registers.value[FPREG_MXCSR] &
			   setting_table[SETTING_ROUND].mask[FPREG_MXCSR];

	if (value[SETTING_ROUND] == ROUND_RANDOM &&
	    has_daz_alone(plan->registers.value[FPREG_MXCSR]))
		return error_set(
			error, -EINVAL,
			"--round=random cannot keep subnormal results under --daz; use --flush, or --round=stochastic");
	if (value[SETTING_PRECISION] && (value[SETTING_ROUND] || is_directed))
		return error_set(
			error, -EINVAL,
			"--precision rounds to nearest; drop it, or the other rounding");
	if (value[SETTING_X87] &&
	    (value[SETTING_ROUND] || value[SETTING_PRECISION] ||
	     value[SETTING_MXCSR]))
		return error_set(
			error, -EINVAL,
			"an x87 cannot go with random rounding, --precision or a register setting for some places alone; drop one of them");
	if (value[SETTING_MXCSR] &&
	    (value[SETTING_ROUND] || value[SETTING_PRECISION]))
		return error_set(
			error, -EINVAL,
			"a register setting for some places alone cannot go with random rounding or --precision; drop one of them");
	if (value[SETTING_SEED] && !values_are_random(value))
		return error_set(error, -EINVAL, "--seed needs %s",
				 setting_table[SETTING_SEED].needs);
	return 0;
}

int plan_check(const struct plan *plan, struct error *error)
{
	const uint32_t *value = plan->arithmetic.of;
	uint32_t flushing = plan->registers.value[FPREG_MXCSR] &
			    setting_table[SETTING_FLUSH].mask[FPREG_MXCSR];

	if (value[SETTING_X87] && flushing)
		return error_set(
			error, -EINVAL,
			"an x87 cannot flush subnormals; drop the flushing, or use --x87-precision in place of --x87-ext, --x87-double or --x87-single");
	if (value[SETTING_X87] && value[SETTING_FMA] == FMA_FUSE)
		return error_set(
			error, -EINVAL,
			"an x87 has no fused multiply-add; drop --fma=fuse or the x87 setting");
	for_each_setting(id)
		if (value[id] && !setting_is_meaningful(id, value))
			return error_set(error, -EINVAL, "--%s needs %s",
					 setting_table[id].name,
					 setting_table[id].needs);
	return check_roundings(plan, error);
}

static const char *why_disobeyed(const struct arithmetic *arithmetic,
				 const struct register_change *change)
{
	uint32_t flush = setting_table[SETTING_FLUSH].mask[FPREG_MXCSR];
	uint32_t round = setting_table[SETTING_ROUND].mask[FPREG_MXCSR];
	uint32_t named = change->mask[FPREG_MXCSR];
	uint32_t value = change->value[FPREG_MXCSR] & named;
	struct local_controls local = arithmetic_local_controls(arithmetic);

	if (arithmetic->of[SETTING_X87] && value & flush)
		return "it computes as an x87, which cannot flush subnormals";
	if (arithmetic->of[SETTING_PRECISION] && value & round)
		return "it runs with --precision, which rounds to nearest";
	if (arithmetic->of[SETTING_ROUND] && named & round)
		return "it was rewritten to round at random";
	if (arithmetic->of[SETTING_ROUND] == ROUND_RANDOM &&
	    has_daz_alone(value))
		return "it rounds at random, and would lose subnormal results under --daz";
	/* Even the same value is lost when a thread leaves such a place. */
	if (local.mask & named)
		return "some places in it were rewritten to switch that themselves";
	return NULL;
}

int plan_check_change(const struct plan *plan,
		      const struct register_change *change, struct error *error)
{
	const char *why = why_disobeyed(&plan->arithmetic, change);

	return why ? error_set(error, -EINVAL,
			       "%s; start it without that setting", why) :
		     0;
}

static void nest_registers(struct plan *plan, const struct plan *outer)
{
	struct register_change inner = plan->registers;

	plan->registers = outer->registers;
	register_change_merge(&plan->registers, &inner);
	for_each_register(r) {
		/* Undoing the outer run's setting is more than restating. */
		uint32_t undone = outer->registers.mask[r] &
				  (outer->registers.value[r] ^ inner.value[r]);

		if (undone & plan->restated[r]) {
			plan->held[r] &= ~plan->restated[r];
			plan->restated[r] = 0;
		}
		plan->held[r] |= outer->held[r] &
				 ~(outer->restated[r] & inner.mask[r]);
		plan->restated[r] |= outer->restated[r] & ~inner.mask[r];
	}
}

void arithmetic_inherit(struct arithmetic *inner,
			const struct arithmetic *outer)
{
	const struct arithmetic named = *inner;

	for_each_setting(id)
		if (setting_is_inherited(id, named.of, inner->of))
			inner->of[id] =
				setting_merge(id, inner->of[id], outer->of[id]);
}

/* The arithmetic of @outer, less what the register settings of @plan override. */
static struct arithmetic left_by_registers(const struct plan *plan,
					   const struct plan *outer)
{
	uint32_t named = plan->registers.mask[FPREG_MXCSR];
	struct arithmetic left = outer->arithmetic;
	struct local_controls local = arithmetic_local_controls(&left);

	local.mask &= ~named;
	arithmetic_set_local_controls(&left, local);
	if (left.of[SETTING_ROUND] &&
	    named & setting_table[SETTING_ROUND].mask[FPREG_MXCSR]) {
		left.of[SETTING_ROUND] = 0;
		if (left.of[SETTING_LIBM] == LIBM_RANDOM)
			left.of[SETTING_LIBM] = 0;
	}
	return left;
}

int plan_nest(struct plan *plan, const struct plan *outer, struct error *error)
{
	struct arithmetic inherited = left_by_registers(plan, outer);
	int ret;

	nest_registers(plan, outer);
	if (!plan->whole_platform) {
		arithmetic_inherit(&plan->arithmetic, &inherited);
		plan->names_arithmetic |= outer->names_arithmetic;
	}
	if (!plan->only.count)
		name_list_copy(&plan->only, &outer->only);
	if (!plan->skip.count)
		name_list_copy(&plan->skip, &outer->skip);
	if (!plan->programs.count)
		name_list_copy(&plan->programs, &outer->programs);

	ret = plan_check(plan, error);
	if (ret && !plan_is_empty(outer))
		error_append(error,
			     " (an enclosing fpmode run adds its settings)");
	return ret;
}
