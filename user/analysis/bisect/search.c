// SPDX-License-Identifier: LGPL-2.1-or-later
/* Searches the subsets of a list for a small one that passes a test. */
#include <string.h>

#include "analysis/bisect/search.h"
#include "base/array.h"
#include "base/util.h"

/* Items that matter together are often neighbours, so look that near first. */
static const size_t nearby[] = { 1, 8 };

#define OTHER_SETS_MAX 2

struct reduction {
	struct subset_search *search;
	size_t *suspects; /* items, in order */
	size_t count;
	bool *kept;
	size_t kept_count;
	bool *scratch;
};

struct climb {
	struct subset_search *search;
	size_t tries;
	bool *best;
	struct score score; /* of @best */
	bool *scratch;
};

unsigned int search_depth(size_t count)
{
	return count > 1 ? 64 - __builtin_clzll(count - 1) : 0;
}

static int passes(struct subset_search *search, const bool *chosen)
{
	struct score score = {};

	return search->try(chosen, &score, search->context) ?: score.passes;
}

/* Whether the kept items pass with the first @count suspects. */
static int prefix_passes(struct reduction *r, size_t count)
{
	memcpy(r->scratch, r->kept, r->search->count);
	for (size_t i = 0; i < count; i++)
		r->scratch[r->suspects[i]] = true;
	return passes(r->search, r->scratch);
}

/* Keep the suspect that ends the shortest passing prefix; clear those after. */
static int keep_next(struct reduction *r)
{
	size_t failing = 0, passing = r->count;
	size_t probe = r->kept_count ? 0 : ARRAY_SIZE(nearby);

	while (passing - failing > 1) {
		size_t length = failing + (passing - failing) / 2;
		int result;

		if (probe < ARRAY_SIZE(nearby) && !failing &&
		    nearby[probe] < passing / 2)
			length = passing - nearby[probe++];
		r->search->suspects = passing - failing;
		result = prefix_passes(r, length);
		if (result < 0)
			return result;
		if (result)
			passing = length;
		else
			failing = length;
	}
	r->count = passing - 1;
	r->kept[r->suspects[r->count]] = true;
	r->kept_count++;
	return 0;
}

/* One item can undo another, so what was needed once may be no longer. */
static int drop_spares(struct reduction *r)
{
	size_t before = 0;

	while (r->kept_count > 1 && r->kept_count != before) {
		before = r->kept_count;
		for (size_t i = 0; i < r->search->count && r->kept_count > 1;
		     i++) {
			int result;

			if (!r->kept[i])
				continue;
			r->kept[i] = false;
			result = passes(r->search, r->kept);
			if (result < 0)
				return result;
			r->kept[i] = !result;
			r->kept_count -= result;
		}
	}
	return 0;
}

/* Find in @pool, which passes, a set that can spare nothing: r->kept. */
static int reduce(struct reduction *r, const bool *pool)
{
	int result = 0;

	memset(r->kept, 0, r->search->count);
	r->count = r->kept_count = 0;
	for (size_t i = 0; i < r->search->count; i++)
		if (pool[i])
			r->suspects[r->count++] = i;
	while (!result && r->count) {
		result = keep_next(r);
		if (!result && r->count)
			result = prefix_passes(r, 0);
	}
	return result < 0 ? result : drop_spares(r);
}

/* The first set found may not be the smallest: see what passes without it. */
int search_minimise(struct subset_search *search, bool *chosen)
{
	size_t count = search->count, smallest = SIZE_MAX;
	size_t *suspects CLEANUP_FREE = array_alloc(count, sizeof(*suspects));
	bool *pool CLEANUP_FREE = array_alloc(count, 3);
	struct reduction r = { .search = search, .suspects = suspects };

	if (!pool || !suspects)
		return -ENOMEM;
	r.kept = pool + count;
	r.scratch = pool + 2 * count;
	memcpy(pool, chosen, count);
	for (int round = 0;; round++) {
		int result = reduce(&r, pool);

		if (result)
			return result;
		if (r.kept_count < smallest) {
			smallest = r.kept_count;
			memcpy(chosen, r.kept, count);
		}
		for (size_t i = 0; i < count; i++)
			pool[i] &= !r.kept[i];
		if (smallest <= 1 || round == OTHER_SETS_MAX ||
		    !memchr(pool, true, count))
			return 0;
		result = passes(search, pool);
		if (result <= 0)
			return result;
	}
}

enum climb_move {
	STEP_BETTER,
	STEP_SAME,
	STEP_OTHER,
};

static bool climb_is_over(const struct climb *c)
{
	return c->score.passes || !c->tries;
}

/* Try c->scratch, and move there if it is better: enum climb_move, or -errno. */
static int step(struct climb *c)
{
	struct score score = {};
	int ret = c->search->try(c->scratch, &score, c->search->context);

	c->tries--;
	if (ret)
		return ret;
	if (!score.passes && score.distance >= c->score.distance)
		return score.hash == c->score.hash ? STEP_SAME : STEP_OTHER;
	c->score = score;
	memcpy(c->best, c->scratch, c->search->count);
	return STEP_BETTER;
}

/*
 * Set blocks of items to @value wherever that gets nearer. A block that changes
 * the result for the worse may still hold a good item, and is halved.
 */
static int sweep(struct climb *c, bool value)
{
	struct stretch {
		size_t start, end;
	} stack[2 * 64] = { { 0, c->search->count } };
	size_t depth = 1;

	while (depth && !climb_is_over(c)) {
		struct stretch block = stack[--depth];
		size_t size = block.end - block.start;
		int result = STEP_OTHER;

		if (!memchr(c->best + block.start, !value, size))
			continue;
		memcpy(c->scratch, c->best, c->search->count);
		memset(c->scratch + block.start, value, size);
		if (size < c->search->count)
			result = step(c);
		if (result < 0)
			return result;
		if (result != STEP_OTHER || size == 1)
			continue;
		stack[depth++] =
			(struct stretch){ block.start + size / 2, block.end };
		stack[depth++] =
			(struct stretch){ block.start, block.start + size / 2 };
	}
	return 0;
}

static int ascend(struct climb *c)
{
	double before;
	int ret;

	do {
		before = c->score.distance;
		ret = sweep(c, true) ?: sweep(c, false);
	} while (!ret && c->score.distance < before && !climb_is_over(c));
	return ret;
}

/*
 * Two items may hide each other, as when a program compares their results. The
 * choices by each bit of the index, and their opposites, part every pair.
 */
static int part_pairs(struct climb *c)
{
	size_t count = c->search->count;

	for (unsigned int i = 2 * search_depth(count);
	     i-- && !climb_is_over(c);) {
		int result;

		for (size_t item = 0; item < count; item++)
			c->scratch[item] = (item >> (i / 2) & 1) != i % 2;
		result = step(c);
		if (result < 0)
			return result;
	}
	return 0;
}

int search_passing(struct subset_search *search, const struct score *none,
		   const struct score *all, size_t tries, bool *chosen)
{
	bool from_all = all->distance < none->distance;
	size_t reserved = MIN(tries, 2 * (size_t)search_depth(search->count));
	struct climb climb = { .search = search,
			       .tries = tries - reserved,
			       .best = chosen,
			       .score = from_all ? *all : *none,
			       .scratch = malloc(search->count + 1) };
	double before;
	int ret = climb.scratch ? 0 : -ENOMEM;

	search->suspects = search->count;
	memset(chosen, from_all, search->count);
	if (!ret && none->hash != all->hash)
		ret = ascend(&climb);
	before = climb.score.distance;
	climb.tries += reserved;
	ret = ret ?: part_pairs(&climb);
	if (!ret && climb.score.distance < before)
		ret = ascend(&climb);
	free(climb.scratch);
	return ret ?: climb.score.passes;
}
