// SPDX-License-Identifier: LGPL-2.1-or-later
/* Keep the settings of a mode, and find those that describe a thread's state. */
#include "base/util.h"
#include "mode/mode.h"

void mode_init(struct mode *mode)
{
	for_each_setting(id)
		mode_unset(mode, id);
	mode->named = 0;
}

bool mode_names(const struct mode *mode, enum setting_id id)
{
	return mode->named & SETTING_BIT(id);
}

bool mode_is_arithmetic(const struct mode *mode, enum setting_id id)
{
	return setting_table[id].group == GROUP_ARITHMETIC ||
	       (id == SETTING_ROUND && mode->value[id] >= ROUND_RANDOM);
}

void mode_put(struct mode *mode, enum setting_id id, uint32_t value)
{
	mode->named |= SETTING_BIT(id);
	mode->value[id] = value;
}

void mode_unset(struct mode *mode, enum setting_id id)
{
	struct name_list *list = mode_list(mode, id);

	mode->named &= ~SETTING_BIT(id);
	mode->value[id] = 0;
	if (list)
		list->count = list->size = 0;
}

struct name_list *mode_list(const struct mode *mode, enum setting_id id)
{
	switch (id) {
	case SETTING_ONLY:
		return (struct name_list *)&mode->only;
	case SETTING_SKIP:
		return (struct name_list *)&mode->skip;
	case SETTING_PROGRAM:
		return (struct name_list *)&mode->programs;
	default:
		return NULL;
	}
}

void mode_expand_platform(struct mode *mode)
{
	uint32_t named[SETTING_COUNT];
	struct mode platform;

	if (!mode_names(mode, SETTING_LIKE))
		return;
	mode_init(&platform);
	mode_parse(&platform, platform_table[mode->value[SETTING_LIKE]].options,
		   NULL);
	mode_unset(mode, SETTING_LIKE);
	memcpy(named, mode->value, sizeof(named));
	for_each_setting(id)
		if (mode_names(&platform, id) &&
		    (!mode_names(mode, id) || setting_table[id].additive) &&
		    setting_is_inherited(id, named, mode->value))
			mode_put(mode, id,
				 setting_merge(id, mode->value[id],
					       platform.value[id]));
}

void mode_remove(struct mode *mode, enum setting_id id)
{
	mode_unset(mode, id);
	for_each_setting(other)
		if (!setting_is_meaningful(other, mode->value))
			mode_unset(mode, other);
}

void mode_settle_seed(struct mode *mode)
{
	if (!values_are_random(mode->value))
		mode_unset(mode, SETTING_SEED);
	else if (!mode_names(mode, SETTING_SEED))
		mode_put(mode, SETTING_SEED,
			 1 + setting_table[SETTING_SEED].bias);
}

/* The bits of a state that are known, and those that still want a name. */
struct description {
	const struct fp_state *state;
	enum architecture arch;
	uint32_t known[FPREG_COUNT];
	uint32_t unnamed[FPREG_COUNT];
};

static bool try_value(struct mode *mode, struct description *description,
		      enum setting_id id, uint32_t value)
{
	struct register_change change =
		setting_change(&setting_table[id], value, description->arch);
	bool useful = false;

	for_each_register(r) {
		if (change.mask[r] & ~description->known[r] ||
		    (description->state->control[r] & change.mask[r]) !=
			    change.value[r])
			return false;
		useful |= change.mask[r] & description->unnamed[r];
	}
	if (!useful)
		return false;
	for_each_register(r)
		description->unnamed[r] &= ~change.mask[r];
	mode_put(mode, id, value);
	return true;
}

static uint32_t largest_value(const struct setting *setting)
{
	uint32_t largest = 1;

	if (setting->syntax == SYNTAX_SET)
		return EXCEPTION_ALL;
	for_each_choice(choice, setting->choices)
		largest = MAX(largest, choice->value);
	return largest;
}

static void describe(struct mode *mode, struct description *description)
{
	mode_init(mode);
	for (enum setting_id id = SETTING_X87_PRECISION; id <= SETTING_EBF;
	     id++) {
		const struct setting *setting = &setting_table[id];
		uint32_t last = largest_value(setting);

		/* AArch64 has its own names for these two. */
		if (description->arch == ARCH_ARM64 &&
		    (id == SETTING_FTZ || id == SETTING_DAZ))
			continue;
		for (uint32_t value = 0; value <= last; value++)
			if ((setting->syntax != SYNTAX_CHOICE ||
			     setting_choice(setting, value)) &&
			    try_value(mode, description, id, value))
				break;
	}
	/* What is left has no option: the two x86 units may round differently. */
	for_each_register(r)
		if (description->unnamed[r])
			mode_put(mode, SETTING_X87_CW + r,
				 description->state->control[r]);
}

void mode_from_change(struct mode *mode, const struct register_change *change,
		      enum architecture arch)
{
	struct fp_state state = fp_state_initial(arch);
	struct description description = { .state = &state, .arch = arch };

	fp_state_apply(&state, change);
	for_each_register(r)
		description.known[r] = description.unnamed[r] = change->mask[r];
	describe(mode, &description);
}

void mode_from_state(struct mode *mode, const struct fp_state *state,
		     enum architecture arch)
{
	struct fp_state initial = fp_state_initial(arch);
	struct register_change change = fp_state_difference(&initial, state);
	struct description description = { .state = state, .arch = arch };

	for_each_register(r) {
		description.known[r] = UINT32_MAX;
		description.unnamed[r] = change.mask[r];
	}
	describe(mode, &description);
}

static void add_local_controls(struct mode *mode, struct local_controls local)
{
	for (enum setting_id id = SETTING_FLUSH; id <= SETTING_ROUND; id++) {
		const struct setting *setting = &setting_table[id];
		uint32_t mask = setting->mask[FPREG_MXCSR];

		for (uint32_t value = 0; value <= largest_value(setting);
		     value++) {
			struct register_change change =
				setting_change(setting, value, ARCH_X86);

			if (mask & ~local.mask ||
			    change.value[FPREG_MXCSR] != (local.value & mask))
				continue;
			mode_put(mode, id, value);
			local.mask &= ~mask;
		}
	}
}

static void add_arithmetic(struct mode *mode,
			   const struct arithmetic *arithmetic)
{
	add_local_controls(mode, arithmetic_local_controls(arithmetic));
	for_each_setting(id)
		if (arithmetic->of[id] && id != SETTING_MXCSR)
			mode_put(mode, id, arithmetic->of[id]);
	if (!arithmetic->of[SETTING_X87])
		return;
	mode_put(mode, SETTING_X87, mode->value[SETTING_X87_PRECISION] ?: 64);
	mode_unset(mode, SETTING_X87_PRECISION);
}

void mode_of_thread(struct mode *mode, const struct thread_state *thread)
{
	mode_from_state(mode, &thread->registers, HOST_ARCH);
	if (!thread->dormant)
		add_arithmetic(mode, &thread->arithmetic);
}

void policy_of_thread(struct mode *mode, const struct thread_state *thread)
{
	mode_from_change(mode, &thread->policy, HOST_ARCH);
	add_arithmetic(mode, &thread->arithmetic);
}

void local_mode_of_thread(struct mode *mode, const struct thread_state *thread)
{
	mode_init(mode);
	add_local_controls(mode,
			   arithmetic_local_controls(&thread->arithmetic));
}
