// SPDX-License-Identifier: LGPL-2.1-or-later
/* Chooses the modes that `compare` tries, and spots those that are equal. */
#include <string.h>

#include "analysis/compare/compare.h"
#include "base/util.h"

/*
 * Where several modes give a report, the first is advised. The x87 changes the
 * most, libm's code path included, and so is the likeliest to match by chance.
 */
static const struct {
	const char *options;
	bool ambiguous;
} everything[] = {
	{ "--like=arm64-linux", true },
	{ "--like=x86-64-v2", false },
	{ "--like=i386-linux", true },
	{ NULL, false }, /* the other platforms */
	{ "--like=arm64-linux --convert=unsigned", true },
	{ "--like=arm64-linux --fma-tie=first", false },
	{ "--like=arm64-linux --fma-tie=second", false },
	{ "--x87-ext --float-store", false },
	{ "--x87-double --float-store", false },
	{ "--fma=split", false },
	{ "--hide-cpu=fma,avx2", false },
	{ "--fma=split --hide-cpu=fma,avx2", false },
	{ "--convert=wrap", false },
	{ "--libm=up", true },
	{ "--libm=down", true },
	{ "--libm=random", false },
	{ "--x87-precision=24", false },
	{ "--ftz", false },
	{ "--daz", false },
	{ "--no-flush", false },
	{ "--round=zero", false },
	{ "--round=down", false },
	{ "--round=up", false },
	{ "--trap=invalid,divide,overflow", false },
};

int mode_count_settings(const struct mode *mode)
{
	return __builtin_popcountll(mode->named &
				    (SETTING_BIT(SETTING_ONLY) - 1));
}

/* --only and --skip mean nothing to a mode that rewrites no code. */
static void drop_idle_scope(struct mode *mode)
{
	struct mode bare = *mode;
	struct plan plan;

	mode_unset(&bare, SETTING_ONLY);
	mode_unset(&bare, SETTING_SKIP);
	if (!plan_for_host(&bare, &plan, NULL) && !plan_rewrites(&plan))
		*mode = bare;
}

/* All candidates have the same scope. */
static bool same_effect(const struct plan *a, const struct plan *b)
{
	struct fp_state x = fp_state_initial(HOST_ARCH), y = x;

	fp_state_apply(&x, &a->registers);
	fp_state_apply(&y, &b->registers);
	return !memcmp(&x, &y, sizeof(x)) &&
	       !memcmp(a->held, b->held, sizeof(a->held)) &&
	       !memcmp(&a->arithmetic, &b->arithmetic, sizeof(a->arithmetic));
}

struct candidate *candidate_add(candidate_list *list, const struct mode *mode)
{
	struct candidate *new = calloc(1, sizeof(*new));

	if (!new || array_append(list, new)) {
		free(new);
		return NULL;
	}
	new->same_as = new;
	new->mode = *mode;
	drop_idle_scope(&new->mode);
	new->resolves = !plan_for_host(&new->mode, &new->plan, NULL);
	for (struct candidate **old = list->items; *old != new; old++)
		if (new->resolves && (*old)->resolves &&
		    same_effect(&new->plan, &(*old)->plan))
			new->same_as = (*old)->same_as;
	return new;
}

struct choosing {
	candidate_list *list;
	const struct mode *common;
	bool required;
	struct error *error;
};

static char *name_of(const struct mode *mode)
{
	if (mode->named == SETTING_BIT(SETTING_LIKE))
		return strdup(platform_table[mode->value[SETTING_LIKE]].name);
	return mode_format(mode);
}

static int lay_over(const char *option, void *mode)
{
	char *word = (char *)option;

	return mode_parse_words(mode, &word, 1, NULL);
}

static int add_mode(struct choosing *c, struct mode *mode, bool ambiguous)
{
	struct candidate *new;
	struct plan common;
	struct mode shown;
	char *name;

	mode_for_each_option(c->common, lay_over, mode);
	mode_settle_seed(mode);
	shown = *mode;
	for (enum setting_id id = SETTING_ONLY; id < SETTING_COUNT; id++)
		mode_unset(&shown, id);
	name = name_of(&shown);
	array_for_each(old, c->list) {
		if (name && !strcmp((*old)->name, name)) {
			free(name);
			return 0;
		}
	}
	new = name ? candidate_add(c->list, mode) : NULL;
	if (!new) {
		free(name);
		return error_no_memory(c->error);
	}
	/* Flushing and rounding that the user named keep their places, as under run. */
	if (!plan_for_host(c->common, &common, NULL) &&
	    plan_can_be_local(&common))
		new->mode = *mode;
	new->name = name;
	new->required = c->required;
	new->ambiguous = ambiguous;
	return 0;
}

static int add_options(struct choosing *c, const char *options, bool ambiguous)
{
	struct mode mode;

	mode_init(&mode);
	if (mode_parse(&mode, options, c->error))
		return -EINVAL;
	return add_mode(c, &mode, ambiguous);
}

static int add_platform(struct choosing *c, const char *name)
{
	struct mode mode;

	mode_init(&mode);
	if (mode_parse_option(&mode, "like", name, c->error))
		return -EINVAL;
	return add_mode(c, &mode, c->required);
}

static int add_platforms(struct choosing *c, const char *names)
{
	char *copy = strdup(names), *rest = copy, *name;
	int ret = copy ? 0 : error_no_memory(c->error);

	while (!ret && (name = strsep(&rest, ", \t\r\n")))
		if (*name)
			ret = add_platform(c, name);
	free(copy);
	/* For the refusal that lists the platforms. */
	return ret || c->list->count ? ret : add_platform(c, "");
}

static int add_everything(struct choosing *c)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(everything); i++) {
		if (everything[i].options)
			ret = add_options(c, everything[i].options,
					  everything[i].ambiguous);
		else
			for_each_choice(platform, platform_table)
				if (!ret && *platform->options)
					ret = add_platform(c, platform->name);
	}
	return ret;
}

static int add_usual(struct choosing *c)
{
	int ret;

	if (HOST_ARCH == ARCH_X86)
		return add_platforms(c, "i386-linux,arm64-linux");
	ret = add_platforms(c, "arm64-linux,arm64-flush");
	/* The report must still say that this one was not tried. */
	c->required = false;
	return ret ?: add_platform(c, "i386-linux");
}

int candidates_choose(candidate_list *list, const char *names, bool all,
		      const struct mode *common, struct error *error)
{
	struct choosing choosing = { list, common, true, error };
	int ret = names ? add_platforms(&choosing, names) : 0;

	if (ret || (names && !all))
		return ret;
	if (!all && mode_count_settings(common))
		return add_options(&choosing, "", true);
	if (!all)
		return add_usual(&choosing);
	choosing.required = false;
	return add_everything(&choosing);
}

int candidates_add_choices(candidate_list *list, struct error *error)
{
	struct mode none;
	struct choosing choosing = { list, &none, false, error };
	int ret = 0;

	mode_init(&none);
	for (size_t i = 0, count = list->count; i < count; i++) {
		const struct candidate *old = list->items[i];

		for_each_guess(guess, old->ambiguous ? old->trial.guesses : 0)
			for (unsigned int j = 0; j < GUESS_OTHERS_MAX; j++) {
				struct mode mode = old->mode;

				if (!ret && mode_add_choice(&mode, guess, j))
					ret = add_mode(&choosing, &mode, false);
			}
	}
	return ret;
}

void candidates_free(candidate_list *list)
{
	array_for_each(candidate, list) {
		trial_free(&(*candidate)->trial);
		free((*candidate)->name);
		free(*candidate);
	}
	array_free(list);
}
