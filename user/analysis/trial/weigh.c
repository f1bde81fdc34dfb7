// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds out whether a finding would stand if the passes had guessed otherwise. */
#include "analysis/trial/weigh.h"

static int matches_alike(struct baseline *baseline, const struct trial *run,
			 const struct trial *trial)
{
	struct match wanted, got;
	int ret = baseline_match(baseline, run, false, &wanted);

	ret = ret ?: baseline_match(baseline, trial, false, &got);
	if (ret || !wanted.grade)
		return ret ?: !got.grade;
	return got.grade && got.numbers >= wanted.numbers;
}

/* One if @trial shows what @run does, zero if not, or -errno. */
static int holds_in(struct baseline *baseline, const struct trial *run,
		    const struct trial *trial)
{
	int before, after;

	if (baseline->expectation)
		return matches_alike(baseline, run, trial);
	if (!baseline_fail_alike(baseline, run, trial))
		return 0;
	before = baseline_compare(baseline, &baseline->run, run, NULL);
	after = baseline_compare(baseline, &baseline->run, trial, NULL);
	return MIN(before, after) < 0 ? MIN(before, after) : before == after;
}

/* Gives an enum choice_result, or -errno. */
static int attempt(struct baseline *baseline, const struct trial *run,
		   const struct mode *mode, const site_list *only)
{
	struct trial trial CLEANUP(trial_free) = { .mode = mode, .only = only };
	int result = baseline_run(baseline, &trial);

	if (!trial_is_result(&trial))
		return CHOICE_UNTRIED;
	result = result ?: holds_in(baseline, run, &trial);
	if (result < 0)
		return result;
	return result ? CHOICE_HOLDS : CHOICE_OVERTURNS;
}

bool mode_add_choice(struct mode *mode, enum guess guess, unsigned int index)
{
	const char *options = guess_table[guess].others[index];
	struct plan plan;

	return options && !mode_parse(mode, options, NULL) &&
	       !plan_for_host(mode, &plan, NULL);
}

bool mode_has_choice(const struct mode *mode, enum guess guess,
		     unsigned int index)
{
	struct mode with = *mode;

	return mode_add_choice(&with, guess, index) &&
	       with.named == mode->named &&
	       !memcmp(with.value, mode->value, sizeof(with.value));
}

int weigh_choices(struct baseline *baseline, const struct trial *run,
		  const struct mode *mode, struct weighing *weighing)
{
	for_each_guess(guess, weighing->guesses) {
		for (unsigned int i = 0; i < GUESS_OTHERS_MAX; i++) {
			struct mode other = *mode;
			int result = CHOICE_UNTRIED;

			if (mode_add_choice(&other, guess, i))
				result = attempt(baseline, run, &other, NULL);
			if (result < 0)
				return result;
			weighing->choices[guess][i] = result;
		}
	}
	return 0;
}

/* A large program has every kind of guess somewhere, far from the finding. */
static int drop_idle_guesses(struct baseline *baseline, const struct trial *run,
			     const struct mode *mode, struct weighing *weighing)
{
	struct trial all CLEANUP(trial_free) = { .mode = mode,
						 .list_sites = true };
	int result = baseline_run(baseline, &all);

	if (result)
		return result == -E2BIG || !trial_is_result(&all) ? 0 : result;
	for_each_guess(guess, weighing->guesses) {
		site_list sure = {};

		if (array_copy(&sure, &all.sites))
			return error_no_memory(&baseline->error);
		array_filter(site, &sure, !(site->guesses & BIT(guess)));
		result = sure.count ? attempt(baseline, run, mode, &sure) : 0;
		array_free(&sure);
		if (result < 0)
			return result;
		if (result == CHOICE_HOLDS)
			weighing->guesses &= ~BIT(guess);
	}
	return 0;
}

int weigh_mode(struct baseline *baseline, const struct trial *run,
	       const struct mode *mode, struct weighing *weighing)
{
	int ret = weighing->guesses ?
			  drop_idle_guesses(baseline, run, mode, weighing) :
			  0;

	return ret ?: weigh_choices(baseline, run, mode, weighing);
}

static bool has_result(const struct weighing *weighing, enum guess guess,
		       enum choice_result result)
{
	for (unsigned int i = 0; i < GUESS_OTHERS_MAX; i++)
		if (weighing->choices[guess][i] == result)
			return true;
	return false;
}

int weigh_absence(struct baseline *baseline, const struct mode *mode,
		  struct weighing *weighing)
{
	int ret = weigh_choices(baseline, &baseline->run, mode, weighing);

	for_each_guess(guess, weighing->guesses)
		if (!has_result(weighing, guess, CHOICE_OVERTURNS))
			weighing->guesses &= ~BIT(guess);
	return ret;
}

bool weighing_settles(const struct weighing *weighing, enum guess guess)
{
	return has_result(weighing, guess, CHOICE_HOLDS) &&
	       !has_result(weighing, guess, CHOICE_OVERTURNS);
}
