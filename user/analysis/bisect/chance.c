// SPDX-License-Identifier: LGPL-2.1-or-later
/* Under random rounding, one quiet run clears no place. This says how many do. */
#include <math.h>

#include "analysis/bisect/chance.h"
#include "base/util.h"

#define FIRST_TRIES 20
#define TRIES_MAX 64
#define ENOUGH_PASSES 4
#define RISK 0.02 /* of clearing the culprit, at each step of a search */

struct chance chance_of(struct mode *mode)
{
	if (!values_are_random(mode->value))
		return (struct chance){};
	mode_settle_seed(mode);
	return (struct chance){ mode->value[SETTING_SEED], FIRST_TRIES };
}

int chance_measure(struct chance *chance,
		   int (*try)(uint32_t seed, void *context), void *context)
{
	unsigned int runs = 0, passes = 0;
	double rate;

	while (runs < chance->tries && passes < ENOUGH_PASSES) {
		int ret = try(seed_after(chance->first_seed, runs++), context);

		if (ret < 0)
			return ret;
		passes += ret;
	}
	if (!passes)
		return 0;
	/* One place may show half as often as all do: it rounds only two ways. */
	rate = 0.5 * passes / runs;
	chance->tries =
		(unsigned int)fmin(ceil(log(RISK) / log1p(-rate)), TRIES_MAX);
	return 0;
}
