// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * ISO C gives excess precision to the inside of an expression, its constants
 * included, and takes it away at each assignment, argument and return. x86-64 code
 * shows none of that. So a result stays long only if its own statement goes on to
 * compute with it, which the debug information tells. Without that, a result with
 * one use is taken to be inside an expression.
 */
#include <fenv.h>
#include <math.h>
#include <string.h>

#include "binary/source/outline.h"
#include "rewrite/x86/flow/values.h"
#include "rewrite/x86/passes/x87/flow.h"

/* How many moves and choices are followed from a use back to its results. */
#define TRACE_MAX 16

/* What becomes of the result of a step. */
struct result_fate {
	uint32_t user; /* the last, plus one */
	bool has_other_users;
	bool is_inner; /* to an expression */
	bool is_argument;
	bool is_spilled;
};

struct expressions {
	struct flow_facts *facts;
	struct values values;
	struct outline outline;
	struct result_fate *fates;
	uint32_t *calls_before; /* each step */
	bool has_long_constants;
};

/* A cell that a step reads. For a double it is the high one, with the sign. */
struct origin {
	uint32_t step;
	unsigned int source;
	bool is_changed; /* on its way to the use, by more than moves */
	bool is_argument; /* of fabs() */
};

struct use {
	uint32_t step;
	unsigned int lane, input;
};

static uint64_t address_of(const struct expressions *e, uint32_t step)
{
	return e->facts->steps[step].instruction->address -
	       e->facts->rewrite->bias;
}

static uint64_t position_of(const struct expressions *e, uint32_t step)
{
	return source_position(e->outline.source, address_of(e, step));
}

static unsigned int offset_of(unsigned int source)
{
	return is_in_memory(source) ? source - IN_MEMORY :
				      source % VECTOR_CELLS;
}

/* The step that wrote what @at reads, after plain copies; or a higher number. */
static uint32_t writer_of(const struct expressions *e, const struct origin *at)
{
	const struct instruction *reader =
		e->facts->steps[at->step].instruction;

	if (at->source >= FIRST_INTEGER_CELL && !is_in_memory(at->source))
		return NO_VALUE;
	for (unsigned int k = 0; k < MIN(reader->operand_count, SOURCES_MAX);
	     k++) {
		uint32_t value = values_source(&e->values, at->step, k);

		if (value != NO_VALUE &&
		    cell_of(&reader->operands[k]) ==
			    at->source - offset_of(at->source))
			return value;
	}
	return NO_VALUE;
}

static struct long_input *long_input_of(struct expressions *e, struct use use)
{
	struct x87_step *step = &e->facts->steps[use.step];

	if (!step->long_inputs) {
		if (!step_rounds(step) &&
		    !rewrite_claim(e->facts->rewrite, step->instruction))
			return NULL;
		step->long_inputs = rewrite_calloc(e->facts->rewrite,
						   step->lanes,
						   sizeof(*step->long_inputs));
	}
	return step->long_inputs ? &step->long_inputs[use.lane][use.input] :
				   NULL;
}

static bool read_number(const struct expressions *e, const struct origin *at,
			unsigned int width, double *number)
{
	uint32_t cells[DOUBLE];
	float narrow;

	if (!is_in_memory(at->source) || offset_of(at->source) + 1 < width)
		return false;
	for (unsigned int i = 0; i < width; i++)
		if (!cell_read_constant(e->facts->rewrite,
					&e->facts->steps[at->step],
					at->source + 1 - width + i, &cells[i]))
			return false;
	memcpy(width == FLOAT ? (void *)&narrow : number, cells,
	       width * CELL_SIZE);
	if (width == FLOAT)
		*number = narrow;
	return true;
}

/* A constant that has been assigned to a variable is rounded like the rest. */
static void use_constant(struct expressions *e, struct use use,
			 const struct origin *at)
{
	const struct x87_step *step = &e->facts->steps[use.step];
	struct long_input *input;
	long double literal;
	double number = 0;

	if (!e->has_long_constants || at->is_changed ||
	    (at->step != use.step && e->fates[at->step].is_spilled) ||
	    !read_number(e, at, step->input_width, &number) ||
	    outline_names(&e->outline, number))
		return;
	literal = literal_guess(number, step->input_width);
	/* The system's precision of 53 bits holds for its constants too. */
	if (e->facts->rewrite->arithmetic->of[SETTING_X87] == 53)
		literal = (double)literal;
	if (!islessgreater(literal, number))
		return;
	input = long_input_of(e, use);
	if (!input)
		return;
	input->constant = e->facts->rewrite->is_placebo ? number : literal;
	rewrite_guess(e->facts->rewrite, step->instruction, GUESS_CONSTANT);
}

static bool is_one_expression(const struct expressions *e, uint32_t result,
			      uint32_t user)
{
	uint64_t from = address_of(e, result), to = address_of(e, user);

	if (outline_statement(&e->outline, from) !=
	    outline_statement(&e->outline, to))
		return false;
	/* All of a macro has one position, as has each turn of an unrolled loop. */
	return position_of(e, result) != position_of(e, user) ||
	       !outline_begins_between(&e->outline, from, to);
}

/* Is it put aside for a call in the middle of its expression? */
static bool waits_for_call(const struct expressions *e, uint32_t result,
			   uint32_t user)
{
	uint64_t line = position_of(e, result) >> 32;

	return e->fates[result].is_spilled &&
	       e->calls_before[result] != e->calls_before[user] &&
	       (e->outline.by_address.count ||
		(line && line == position_of(e, user) >> 32));
}

static void use_result(struct expressions *e, struct use use,
		       const struct origin *at, uint32_t result)
{
	struct x87_step *steps = e->facts->steps;
	struct result_fate *fate = &e->fates[result];
	struct long_input *input;

	fate->has_other_users |= fate->user && fate->user != use.step + 1;
	fate->user = use.step + 1;
	fate->is_argument |= at->is_argument || steps[use.step].kind == FP_ROOT;
	if (!is_one_expression(e, result, use.step))
		return;
	fate->is_inner = true;
	if (at->is_changed || steps[result].lanes > 1 ||
	    steps[use.step].lanes > 1 || !waits_for_call(e, result, use.step))
		return;
	input = long_input_of(e, use);
	if (input) {
		input->spilled = &steps[result];
		steps[result].is_spilled_long = true;
	}
}

static void trace_use(struct expressions *e, struct use use)
{
	const struct x87_step *user = &e->facts->steps[use.step];
	struct origin pending[2 * TRACE_MAX] = {
		{ .step = (user->store ?: user) - e->facts->steps,
		  .source = user->inputs[use.lane][use.input] +
			    user->input_width - 1 }
	};

	for (unsigned int i = 0, count = 1; i < MIN(count, TRACE_MAX); i++) {
		struct origin at = pending[i];
		unsigned int cell = offset_of(at.source);
		uint32_t index = writer_of(e, &at);
		const struct x87_step *writer;

		if (index >= e->values.count) {
			use_constant(e, use, &at);
			continue;
		}
		writer = &e->facts->steps[index];
		if (cell >= writer->target_cells)
			continue;
		at.step = index;
		at.source = writer->from[cell];
		at.is_changed |= writer->effects[cell];
		at.is_argument |= writer->effects[cell] >= EFFECT_CLEAR_SIGN;
		if (at.source != COMPUTED) {
			pending[count++] = at;
		} else if (writer->kind == STEP_BITWISE) {
			at.is_changed = true;
			for (unsigned int side = 0; side < 2; side++) {
				at.source = writer->inputs[cell][side];
				pending[count++] = at;
			}
		} else if (step_takes_numbers(writer)) {
			use_result(e, use, &at, index);
		}
	}
}

static void find_spills(struct expressions *e)
{
	for (uint32_t i = 0; i < e->values.count; i++) {
		const struct x87_step *step = &e->facts->steps[i];
		uint32_t stored;

		e->calls_before[i + 1] = e->calls_before[i] +
					 (step->instruction->flow == FLOW_CALL);
		if (step->kind != STEP_STORE || !e->values.of[i].read)
			continue;
		stored = values_source(&e->values, i, 1);
		if (stored < e->values.count)
			e->fates[stored].is_spilled = true;
	}
}

static bool is_assigned(const struct expressions *e, uint32_t index)
{
	const struct x87_step *step = &e->facts->steps[index];
	const struct result_fate *fate = &e->fates[index];

	if (!fate->is_inner || fate->is_argument)
		return true;
	if (!e->outline.by_address.count)
		return fate->has_other_users || e->values.of[index].escapes;
	return outline_has_variable(
		&e->outline, address_of(e, index) + step->instruction->length,
		step->target / VECTOR_CELLS);
}

static void settle_step(struct expressions *e, uint32_t index)
{
	struct x87_step *step = &e->facts->steps[index];

	/*
	 * A root is a call of the library, whose sqrt() is correctly rounded and
	 * whose sqrtf() is not rounded at all.
	 */
	if (step->kind == FP_ROOT)
		step->is_excluded |= step->width == DOUBLE;
	else if (step->kind <= FP_WIDEN)
		step->is_rounded |= is_assigned(e, index);
	step->is_spilled_long &= !step->is_rounded;
}

static void follow_expressions(struct expressions *e)
{
	const struct x87_step *steps = e->facts->steps;
	struct use use;

	find_spills(e);
	for (use.step = 0; use.step < e->values.count; use.step++) {
		const struct x87_step *step = &steps[use.step];

		if (!(step_takes_numbers(step) || step->store) ||
		    step->is_excluded || step->kind == FP_FROM_INTEGER)
			continue;
		for (use.lane = 0; use.lane < step->lanes; use.lane++)
			for (use.input = 0; use.input < step->input_count;
			     use.input++)
				trace_use(e, use);
	}
	for (uint32_t i = 0; i < e->values.count; i++)
		if (step_takes_numbers(&steps[i]))
			settle_step(e, i);
}

int expressions_find(struct flow_facts *facts, enum excess_precision rules)
{
	struct rewrite *rewrite = facts->rewrite;
	size_t count = facts->code->instructions.count;
	struct expressions e = {
		.facts = facts,
		.fates = rewrite_array(rewrite, count, struct result_fate),
		.calls_before = rewrite_array(rewrite, count + 1, uint32_t),
		.has_long_constants = rules == EXCESS_STANDARD,
	};
	int ret = e.fates && e.calls_before ? 0 : -ENOMEM;
	fenv_t inherited;

	/* This computes with constants, and fpmode may itself be in a mode. */
	fegetenv(&inherited);
	fesetenv(FE_DFL_ENV);
	ret = ret ?: values_find(&e.values, rewrite);
	ret = ret   ?:
		      outline_read(&e.outline, rewrite_source(rewrite),
				   rewrite->function);
	if (!ret)
		follow_expressions(&e);
	outline_free(&e.outline);
	fesetenv(&inherited);
	return ret;
}
