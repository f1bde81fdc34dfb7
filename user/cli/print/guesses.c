// SPDX-License-Identifier: LGPL-2.1-or-later
/* Tells what a finding owes to guesses, as caveats and as JSON. */
#include "cli/experiment.h"

/* Not by another comparison: such a build may give the platform's result natively. */
static struct error remedy_for(enum guess guess)
{
	struct error text = { "To settle it, read the line that bisect names." };

	if (guess_table[guess].rebuild)
		error_format(
			&text,
			"To settle it, rebuild with %s and see what that prints in the mode.",
			guess_table[guess].rebuild);
	return text;
}

static void list_choices(struct error *text, const struct weighing *weighing,
			 enum guess guess, enum choice_result result)
{
	*text = (struct error){};
	for (unsigned int i = 0; i < GUESS_OTHERS_MAX; i++)
		if (weighing->choices[guess][i] == result)
			error_append(text, "%s%s", *text->text ? " or " : "",
				     guess_table[guess].others[i]);
}

void caveat_guesses(const struct weighing *weighing, const char *finding)
{
	for_each_guess(guess, weighing->guesses) {
		const struct guess_kind *kind = &guess_table[guess];
		struct error holds, overturns, tried = {};

		if (weighing_settles(weighing, guess))
			continue;
		list_choices(&holds, weighing, guess, CHOICE_HOLDS);
		list_choices(&overturns, weighing, guess, CHOICE_OVERTURNS);
		if (*holds.text)
			error_format(&tried,
				     " It holds with %s, but not with %s.",
				     holds.text, overturns.text);
		else if (*overturns.text)
			error_format(&tried, " It does not hold with %s.",
				     overturns.text);
		caveat("%s rests on a guess: %s.%s %s", finding, kind->question,
		       tried.text, remedy_for(guess).text);
	}
}

void caveat_choice(const struct mode *mode)
{
	for_each_guess(guess, UINT32_MAX) {
		for (unsigned int i = 0; i < GUESS_OTHERS_MAX; i++) {
			if (!mode_has_choice(mode, guess, i))
				continue;
			caveat("The match needs %s, and so rests on a guess: %s. %s",
			       guess_table[guess].others[i],
			       guess_table[guess].question,
			       remedy_for(guess).text);
			return;
		}
	}
}

static json_t *json_choices(const struct weighing *weighing, enum guess guess)
{
	const enum choice_result *results = weighing->choices[guess];
	json_t *list = json_array();

	for (unsigned int i = 0; i < GUESS_OTHERS_MAX; i++)
		if (results[i] != CHOICE_UNTRIED)
			json_add(list,
				 json_of({ "options",
					   json_string(guess_table[guess]
							       .others[i]) },
					 { "holds",
					   json_boolean(results[i] ==
							CHOICE_HOLDS) }));
	return list;
}

json_t *json_guesses(const struct weighing *weighing)
{
	json_t *list = json_array();

	for_each_guess(guess, weighing->guesses) {
		const struct guess_kind *kind = &guess_table[guess];

		json_add(list,
			 json_of({ "kind", json_string(kind->name) },
				 { "choices", json_choices(weighing, guess) },
				 { "rebuild", json_text(kind->rebuild) }));
	}
	return list;
}
