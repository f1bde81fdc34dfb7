// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The places are watched in two runs, with them rewritten and without. Each thread's
 * records are then read side by side, for as long as they tell of the same work.
 */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>

#include "agents/witness/agent.h"
#include "analysis/bisect/bisect.h"
#include "base/util.h"

/* Watching is slow, and most differences come early. So look a little way first. */
static const size_t reaches[] = { 200, 10000 };
#define SECONDS_PER_OPERATION 0.003 /* ample, also on a busy machine */
#define SPARE_ROOM \
	16 /* the agent stops when an instruction's lanes might not fit */

struct inquiry {
	struct bisection *bisection;
	site_list sites; /* of all the places, sorted */
	ARRAY(struct watched_site) watched; /* in the same order */
	struct witness_log *native, *rewritten;
};

static bool reads_back(const char *text, const struct seen_number *number)
{
	long double read = number->size == sizeof(float) ? strtof(text, NULL) :
							   strtod(text, NULL);

	return !islessgreater(read, number->value);
}

static bool is_long(const struct seen_number *number)
{
	long double rounded = number->size == sizeof(float) ?
				      (float)number->value :
				      (double)number->value;

	return !number->is_integer && islessgreater(rounded, number->value);
}

/* With the fewest digits that name it, unless it @needs_all. */
static void format_number(const struct seen_number *number, bool needs_all,
			  char text[SHOWN_NUMBER_MAX])
{
	bool is_narrow = number->size == sizeof(float);
	uint64_t payload = number->bits % (1ULL << (is_narrow ? 22 : 51));
	int digits = needs_all || is_long(number) ? LDBL_DECIMAL_DIG : FLT_DIG;

	if (!number->size)
		snprintf(text, SHOWN_NUMBER_MAX, "?");
	else if (number->is_integer)
		snprintf(text, SHOWN_NUMBER_MAX, "%" PRId64,
			 is_narrow ? (int32_t)number->bits :
				     (int64_t)number->bits);
	else if (isnan(number->value) && payload)
		snprintf(text, SHOWN_NUMBER_MAX, "%Lg(0x%" PRIx64 ")",
			 number->value, payload);
	else
		do
			snprintf(text, SHOWN_NUMBER_MAX, "%.*Lg", digits,
				 number->value);
		while (digits++ < DBL_DECIMAL_DIG && !reads_back(text, number));
}

/* Which operand of a sum is the product that has been fused into it. */
struct fused_product {
	int operand; /* -1 for none */
	bool is_negated;
};

static long double multiply_add(const struct seen_number *factors, int sign,
				long double addend)
{
	long double first = sign * factors[0].value;

	if (factors[0].size == sizeof(float))
		return fmaf((float)first, (float)factors[1].value,
			    (float)addend);
	return fma((double)first, (double)factors[1].value, (double)addend);
}

/* If the sum cancels, both operands equal the product, and only the result tells. */
static struct fused_product find_product(const struct seen_operation *native,
					 const struct seen_operation *rewritten)
{
	const int signs[] = { 1, strchr(native->form, '-') ? -1 : 1 };
	const struct seen_number *factors = native->factors;
	long double product = multiply_add(factors, 1, 0);
	struct fused_product found = { -1, false };

	for (int i = 0; factors[0].size && factors[1].size && i < 2; i++) {
		long double own = native->operands[i].value;
		long double other = signs[!i] * native->operands[!i].value;
		bool is_negated = own != product;

		if (fabsl(own) == fabsl(product) &&
		    (found.operand < 0 ||
		     multiply_add(factors, is_negated ? -signs[i] : signs[i],
				  other) == rewritten->result.value))
			found = (struct fused_product){ i, is_negated };
	}
	return found;
}

/* Where the copy has not kept a number, the native one stands for it. */
static void append_number(struct error *text, const struct seen_number *own,
			  const struct seen_number *native)
{
	char digits[SHOWN_NUMBER_MAX];

	format_number(own->size ? own : native, false, digits);
	error_append(text, "%s", digits);
}

static void describe(const struct seen_operation *own,
		     const struct seen_operation *native,
		     struct fused_product product, bool needs_all_digits,
		     struct computation *computation)
{
	struct error text = { "" };
	int operand = 0;

	for (const char *at = own->form; *at; at++) {
		if (*at != '#') {
			error_append(&text, "%c", *at);
		} else if (operand++ != product.operand) {
			append_number(&text, &own->operands[operand - 1],
				      &native->operands[operand - 1]);
		} else {
			error_append(&text, "%s",
				     product.is_negated ? "-(" : "");
			append_number(&text, &own->factors[0],
				      &native->factors[0]);
			error_append(&text, " * ");
			append_number(&text, &own->factors[1],
				      &native->factors[1]);
			error_append(&text, "%s",
				     product.is_negated ? ")" : "");
		}
	}
	snprintf(computation->expression, sizeof(computation->expression),
		 "%.*s", (int)sizeof(computation->expression) - 1, text.text);
	format_number(&own->result, needs_all_digits, computation->result);
}

static bool numbers_differ(const struct seen_number *a,
			   const struct seen_number *b)
{
	return a->size && b->size &&
	       (a->bits != b->bits || is_long(a) || is_long(b));
}

static bool operands_differ(const struct seen_operation *a,
			    const struct seen_operation *b)
{
	for (size_t i = 0; i < ARRAY_SIZE(a->operands); i++)
		if (a->operands[i].size && b->operands[i].size &&
		    a->operands[i].bits != b->operands[i].bits)
			return true;
	return false;
}

static struct first_difference *difference_at(const struct inquiry *inquiry,
					      size_t site)
{
	array_for_each(place, &inquiry->bisection->found)
		array_for_each(own, &place->sites)
			if (!site_order(own, &inquiry->sites.items[site]))
				return &place->first_difference;
	return NULL;
}

static void note(const struct inquiry *inquiry,
		 const struct seen_operation *native,
		 const struct seen_operation *rewritten)
{
	struct first_difference *first = difference_at(inquiry, native->site);
	bool needs_all_digits = is_long(&rewritten->result);
	struct fused_product product = find_product(native, rewritten);

	if (first->execution)
		return;
	first->execution = native->execution;
	describe(native, native, product, needs_all_digits, &first->native);
	describe(rewritten, native, product, needs_all_digits,
		 &first->rewritten);
}

/* How far a thread's records have been read in the native log. */
struct thread_reading {
	uint64_t thread;
	size_t next;
	bool has_differed, is_lost;
};

static const struct seen_operation *next_of(const struct witness_log *log,
					    struct thread_reading *reading)
{
	while (reading->next < log->count)
		if (log->seen[reading->next++].thread == reading->thread)
			return &log->seen[reading->next - 1];
	return NULL;
}

static int compare_logs(const struct inquiry *inquiry)
{
	ARRAY(struct thread_reading) readings CLEANUP_ARRAY = {};

	for (size_t i = 0; i < inquiry->rewritten->count; i++) {
		const struct seen_operation *own = &inquiry->rewritten->seen[i];
		const struct seen_operation *native;
		struct thread_reading *reading = NULL;

		array_for_each(each, &readings)
			if (each->thread == own->thread)
				reading = each;
		reading = reading ?: array_push(&readings);
		if (!reading)
			return -ENOMEM;
		reading->thread = own->thread;
		native = next_of(inquiry->native, reading);
		/* It has taken another path, or the program has handed out other work. */
		reading->is_lost |= !native || native->site != own->site ||
				    (!reading->has_differed &&
				     operands_differ(native, own));
		if (reading->is_lost ||
		    !numbers_differ(&native->result, &own->result))
			continue;
		reading->has_differed = true;
		note(inquiry, native, own);
	}
	return 0;
}

static int record(struct inquiry *inquiry, struct witness_log *log,
		  size_t reach, const site_list *only)
{
	struct trial trial CLEANUP(trial_free) = {
		.mode = inquiry->bisection->mode, .only = only, .witness = log
	};
	struct baseline *baseline = inquiry->bisection->baseline;
	double timeout = baseline->subject.timeout;
	int ret;

	*log = (struct witness_log){ .sites = inquiry->watched.items,
				     .site_count = inquiry->watched.count,
				     .object_id = site_object_id,
				     .room = reach + SPARE_ROOM - 1 };
	baseline->subject.timeout += (double)reach * SECONDS_PER_OPERATION;
	ret = baseline_run(baseline, &trial);
	baseline->subject.timeout = timeout;
	return ret;
}

/* Gives 1 if it would be worth looking further. */
static int look(struct inquiry *inquiry, size_t reach)
{
	static const site_list none;
	int ret = record(inquiry, inquiry->rewritten, reach, &inquiry->sites);
	bool is_missing = false;

	if (ret || !inquiry->rewritten->count)
		return ret;
	ret = record(inquiry, inquiry->native, reach, &none) ?:
		      compare_logs(inquiry);
	array_for_each(place, &inquiry->bisection->found) {
		struct first_difference *first = &place->first_difference;

		first->given_up_after =
			!first->execution &&
					inquiry->rewritten->count >= reach ?
				reach :
				0;
		is_missing |= first->given_up_after;
	}
	return ret ?: is_missing;
}

static int list_sites(struct inquiry *inquiry)
{
	array_for_each(place, &inquiry->bisection->found)
		array_for_each(site, &place->sites)
			if (array_append(&inquiry->sites, *site))
				return -ENOMEM;
	array_sort(&inquiry->sites, site_order);
	array_for_each(site, &inquiry->sites)
		if (array_append(&inquiry->watched,
				 (struct watched_site){ site->object,
							site->address,
							site->product }))
			return -ENOMEM;
	return 0;
}

int witness_places(struct bisection *bisection)
{
	size_t size = sizeof(struct witness_log) +
		      (reaches[ARRAY_SIZE(reaches) - 1] + SPARE_ROOM) *
			      sizeof(struct seen_operation);
	struct inquiry inquiry = { .bisection = bisection };
	char *logs = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int ret;

	if (logs == MAP_FAILED)
		return error_no_memory(&bisection->baseline->error);
	inquiry.native = (void *)logs;
	inquiry.rewritten = (void *)(logs + size);
	ret = list_sites(&inquiry) ?: inquiry.sites.count > 0;
	for (size_t i = 0; ret > 0 && i < ARRAY_SIZE(reaches); i++)
		ret = look(&inquiry, reaches[i]);
	munmap(logs, 2 * size);
	array_free(&inquiry.sites);
	array_free(&inquiry.watched);
	return ret == -ENOMEM ? error_no_memory(&bisection->baseline->error) :
				MIN(ret, 0);
}
