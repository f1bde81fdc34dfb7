// SPDX-License-Identifier: LGPL-2.1-or-later
/* What a mode comes to on one processor, or why it cannot be had there. */
#include "base/util.h"
#include "mode/mode.h"

static const char *const architecture_names[] = {
	[ARCH_X86] = "x86",
	[ARCH_ARM64] = "AArch64",
};

/* Name the options here that come nearest to another architecture's register. */
static void suggest_options(enum fp_register r, uint32_t value,
			    struct error *error)
{
	const struct register_info *info = &register_table[r];
	static const enum setting_id shared[] = { SETTING_FLUSH, SETTING_ROUND,
						  SETTING_TRAP };
	struct register_change raw = setting_change(
		&setting_table[SETTING_X87_CW + r], value, info->arch);
	char option[SETTING_TEXT_MAX];
	bool found = false;

	error_append(error, "; the nearest options here are");
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++) {
		const struct setting *setting = &setting_table[shared[i]];
		uint32_t bits = (raw.value[r] ^ setting->inverted[r]) &
				setting->mask[r];
		uint32_t nearest = setting->syntax == SYNTAX_SWITCH;

		if (!bits)
			continue;
		for_each_choice(choice, setting->choices)
			if (setting->syntax == SYNTAX_SET ?
				    choice->bits[r] & bits :
				    choice->bits[r] == bits)
				nearest |= choice->value;
		error_append(error, " %s",
			     setting_option_text(setting, nearest, option));
		found = true;
	}
	if (!found)
		error_append(error, " the defaults");
}

static int refuse_architecture(enum setting_id id, uint32_t value,
			       const struct cpu *cpu, struct error *error)
{
	const struct setting *setting = &setting_table[id];
	char option[SETTING_TEXT_MAX];

	error_format(error, "%s is for %s, and this machine is %s",
		     setting_option_text(setting, value, option),
		     architecture_names[cpu->arch == ARCH_X86],
		     architecture_names[cpu->arch]);
	if (setting->syntax == SYNTAX_REGISTER)
		suggest_options(id - SETTING_X87_CW, value, error);
	else
		error_append(error, "; 'fpmode list' shows what works here");
	return -EOPNOTSUPP;
}

static int refuse_feature(const struct setting *setting, uint32_t value,
			  const struct cpu *cpu, struct error *error)
{
	char option[SETTING_TEXT_MAX];

	setting_option_text(setting, value, option);
	if (setting->syntax == SYNTAX_REGISTER)
		return error_set(
			error, -EOPNOTSUPP,
			"%s sets a bit that this processor lacks; the valid bits are 0x%x",
			option,
			cpu->writable[setting - &setting_table[SETTING_X87_CW]]);
	return error_set(error, -EOPNOTSUPP,
			 "%s needs %s, which this processor lacks; use %s",
			 option, setting->needs,
			 setting->otherwise ?: "what 'fpmode list' shows");
}

static int resolve_bits(enum setting_id id, uint32_t value,
			const struct cpu *cpu, struct register_change *change,
			struct error *error)
{
	const struct setting *setting = &setting_table[id];
	bool is_switch = setting->syntax == SYNTAX_SWITCH;
	/* A switch that cannot be turned on cannot be turned off either. */
	struct register_change needed =
		setting_change(setting, is_switch ? true : value, cpu->arch);

	if (register_change_is_empty(&needed))
		return refuse_architecture(id, value, cpu, error);
	*change = setting_change(setting, value, cpu->arch);
	for_each_register(r) {
		if (needed.value[r] & ~cpu->writable[r])
			return refuse_feature(setting, value, cpu, error);
		change->mask[r] &= cpu->writable[r];
	}
	return 0;
}

/* Note the bits of a setting that says only what would be so anyway. */
static void note_restatement(struct plan *plan,
			     const struct register_change *change,
			     enum architecture arch)
{
	struct fp_state state = fp_state_initial(arch);

	fp_state_apply(&state, &plan->registers);
	for_each_register(r) {
		plan->restated[r] &= ~change->mask[r];
		if (fp_state_has(&state, change))
			plan->restated[r] |= change->mask[r];
	}
}

static int add_registers(const struct mode *mode, const struct cpu *cpu,
			 bool from_user, struct plan *plan, struct error *error)
{
	bool halves = mode_names(mode, SETTING_FTZ) ||
		      mode_names(mode, SETTING_DAZ);

	for (enum setting_id id = SETTING_X87_CW; id <= SETTING_EBF; id++) {
		bool named = mode_names(mode, id);
		uint32_t value = mode->value[id];
		struct register_change change;
		int ret;

		/* On AArch64, half of --flush is not half of its bits. */
		if (halves && mode_names(mode, SETTING_FLUSH) && !named &&
		    (id == SETTING_FTZ || id == SETTING_DAZ))
			value = mode->value[SETTING_FLUSH];
		else if (!named || (halves && id == SETTING_FLUSH))
			continue;

		ret = resolve_bits(id, value, cpu, &change, error);
		if (ret)
			return ret;
		if (from_user && !mode_is_arithmetic(mode, id))
			note_restatement(plan, &change, cpu->arch);
		register_change_merge(&plan->registers, &change);
	}
	return 0;
}

static bool is_arm64s(const struct setting *setting, uint32_t value)
{
	const struct choice *only = setting_choice(setting, value);

	if (setting->syntax != SYNTAX_SET)
		return only && only->is_arm64s;
	for_each_choice(member, setting->choices)
		if (value & member->value && !member->is_arm64s)
			return false;
	return true;
}

static int check_on_arm64(const struct mode *mode, struct error *error)
{
	for_each_setting(id) {
		const struct setting *setting = &setting_table[id];
		bool rewrites = mode_is_arithmetic(mode, id) ||
				id == SETTING_ONLY || id == SETTING_SKIP;

		if (rewrites && mode_names(mode, id) &&
		    id != SETTING_AS_BUILT &&
		    !is_arm64s(setting, mode->value[id]))
			return error_set(
				error, -EOPNOTSUPP,
				"--%s rewrites x86-64 code, and this machine is AArch64; 'fpmode list' shows what works here",
				setting->name);
	}
	return 0;
}

static int add_arithmetic(const struct mode *mode, const struct cpu *cpu,
			  struct arithmetic *arithmetic, struct error *error)
{
	struct arithmetic own = { 0 };

	if (cpu->arch == ARCH_ARM64)
		return check_on_arm64(mode, error);
	for_each_setting(id) {
		if (!mode_is_arithmetic(mode, id))
			continue;
		own.of[id] = mode->value[id];
		for_each_choice(choice, setting_table[id].choices)
			if (own.of[id] & choice->value)
				own.of[id] |= choice->implies;
	}
	if (own.of[SETTING_ROUND] && !own.of[SETTING_LIBM])
		own.of[SETTING_LIBM] = LIBM_RANDOM;
	arithmetic_inherit(&own, arithmetic);
	*arithmetic = own;
	return 0;
}

static int add_settings(const struct mode *mode, const struct cpu *cpu,
			bool from_user, struct plan *plan, struct error *error)
{
	return add_registers(mode, cpu, from_user, plan, error) ?:
		       add_arithmetic(mode, cpu, &plan->arithmetic, error);
}

static int add_platform(uint32_t index, const struct cpu *cpu,
			struct plan *plan, struct error *error)
{
	struct fp_state initial = fp_state_initial(cpu->arch);
	struct mode platform;

	if (platform_table[index].x86_only && cpu->arch != ARCH_X86)
		return error_set(
			error, -EOPNOTSUPP,
			"--like=%s can be imitated only on x86, and this machine is AArch64; 'fpmode list' shows what works here",
			platform_table[index].name);
	plan->whole_platform = true;
	for_each_register(r) {
		plan->registers.mask[r] = cpu->writable[r];
		plan->registers.value[r] = initial.control[r] &
					   cpu->writable[r];
	}
	mode_init(&platform);
	return mode_parse(&platform, platform_table[index].options, error) ?:
		       add_settings(&platform, cpu, false, plan, error);
}

static int check_instructions(const struct arithmetic *arithmetic,
			      const struct cpu *cpu, struct error *error)
{
	if (arithmetic->of[SETTING_FMA] == FMA_FUSE && cpu->lacks_fma)
		return error_set(
			error, -EOPNOTSUPP,
			"--fma=fuse needs FMA, which this processor lacks; name the other settings one by one");
	if ((arithmetic->of[SETTING_ROUND] ||
	     arithmetic->of[SETTING_PRECISION]) &&
	    (cpu->lacks_fma || cpu->lacks_avx2_or_aes))
		return error_set(
			error, -EOPNOTSUPP,
			"random rounding and --precision need AVX2, FMA and AES, and this processor lacks one; use another machine");
	if (arithmetic->of[SETTING_LIBM] == LIBM_FUSED && cpu->lacks_fma)
		return error_set(
			error, -EOPNOTSUPP,
			"--libm=fused needs FMA, which this processor lacks; use --libm=native");
	if ((arithmetic->of[SETTING_CONVERT] || arithmetic->of[SETTING_NAN]) &&
	    cpu->lacks_sse4_1)
		return error_set(
			error, -EOPNOTSUPP,
			"--convert and --nan need SSE4.1, which this processor lacks; use another machine");
	return 0;
}

int mode_resolve(const struct mode *mode, const struct cpu *cpu,
		 struct plan *plan, struct error *error)
{
	bool hold = mode_names(mode, SETTING_HOLD);
	int ret = 0;

	if (mode_names(mode, SETTING_X87) &&
	    mode_names(mode, SETTING_X87_PRECISION) &&
	    mode->value[SETTING_X87] != mode->value[SETTING_X87_PRECISION])
		return error_set(
			error, -EINVAL,
			"--x87-%s and --x87-precision=%u ask for different precisions; give one of them",
			setting_choice(&setting_table[SETTING_X87],
				       mode->value[SETTING_X87])
				->name,
			mode->value[SETTING_X87_PRECISION]);

	plan_init(plan);
	if (mode_names(mode, SETTING_LIKE))
		ret = add_platform(mode->value[SETTING_LIKE], cpu, plan, error);
	ret = ret ?: add_settings(mode, cpu, true, plan, error);
	ret = ret ?: check_instructions(&plan->arithmetic, cpu, error);
	if (ret)
		return ret;

	/* It would only cost time. */
	if (!mode_names(mode, SETTING_MIN_MAX) &&
	    !(plan->registers.value[FPREG_MXCSR] &
	      setting_table[SETTING_DAZ].mask[FPREG_MXCSR]))
		plan->arithmetic.of[SETTING_MIN_MAX] = 0;
	if (hold && register_change_is_empty(&plan->registers))
		return error_set(
			error, -EINVAL,
			"--hold has nothing to keep; add a register setting such as --flush");
	for_each_register(r) {
		if (hold)
			plan->restated[r] = 0;
		plan->held[r] = hold ? plan->registers.mask[r] :
				       plan->restated[r];
	}
	for_each_setting(id)
		plan->names_arithmetic |= mode_is_arithmetic(mode, id) &&
					  mode_names(mode, id);
	name_list_copy(&plan->only, &mode->only);
	name_list_copy(&plan->skip, &mode->skip);
	name_list_copy(&plan->programs, &mode->programs);
	return 0;
}
