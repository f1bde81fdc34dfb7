// SPDX-License-Identifier: LGPL-2.1-or-later
/* Prints what happened at a place that bisect has found. */
#include "cli/print/witness.h"

#include <string.h>

void print_first_difference(const struct first_difference *first)
{
	if (first->given_up_after)
		printf("  No difference was seen in the first %zu operations.\n",
		       first->given_up_after);
	if (!first->execution)
		return;
	printf("  first differs at execution %u:\n", first->execution);
	print_wrapped("    ", "%s", first->native.expression);
	printf("      native     %s\n", first->native.result);
	if (strcmp(first->native.expression, first->rewritten.expression) != 0)
		print_wrapped("    ", "%s", first->rewritten.expression);
	printf("      rewritten  %s\n", first->rewritten.result);
}

static json_t *json_computation(const struct computation *computation)
{
	return json_of({ "expression", json_text(computation->expression) },
		       { "result", json_text(computation->result) });
}

json_t *json_first_difference(const struct first_difference *first)
{
	return json_if(
		first->execution,
		json_of({ "execution", json_integer(first->execution) },
			{ "native", json_computation(&first->native) },
			{ "rewritten", json_computation(&first->rewritten) }));
}
