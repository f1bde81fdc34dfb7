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
	return 0;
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

int plan_nest(struct plan *plan, const struct plan *outer, struct error *error)
{
	int ret;

	nest_registers(plan, outer);
	if (!plan->whole_platform) {
		arithmetic_inherit(&plan->arithmetic, &outer->arithmetic);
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
