// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Liveness across a whole file. It follows only direct branches and calls, and only
 * a register's lowest lane, so whatever it finds is evidence of a real use.
 */
#include "survey.h"

#include "base/order.h"
#include "rewrite/x86/ir/instruction.h"

#define EVERYTHING (SET_OF_FLAGS(BIT(FLAGS)) - 1)
#define RETURNED 0xf /* LLVM returns up to four values */
#define NO_RUN UINT32_MAX

/* Instructions that run one after another. */
struct run {
	uint64_t reads, writes;
	uint32_t taken; /* the run that its branch leads to */
	uint64_t arguments, results; /* live before it, for either purpose */
	uint8_t control;
	bool leaves; /* for another function... */
	struct contract *callee; /* ...which may be known */
};

struct graph {
	struct survey *survey;
	ARRAY(struct run) runs;
	size_t *first_runs; /* of each function, and past the last */
};

struct contract *contract_at(const struct survey *survey, uint64_t address)
{
	const struct function *function =
		functions_find(survey->functions, address);

	if (!function || function->address != address ||
	    function->flags & FUNCTION_UNLISTED)
		return NULL;
	return &survey->contracts[function - survey->functions->items];
}

/* The register that an instruction copies whole, as a bit; or zero. */
static uint32_t copied_register(const struct effects *effects)
{
	const struct argument *source = &effects->arguments[1];

	for (unsigned int lane = 0; lane < XMM_LANES; lane++)
		if (effects->lanes->from[lane] != LANES + lane)
			return 0;
	return source->kind == IS_VECTOR ? BIT(source->number) : 0;
}

/*
 * clang shuffles registers that hold nothing, where any value will do in a lane.
 * So a shuffle is no evidence of a use, and to write one lane defines them all.
 */
static void add_to_run(struct run *run, const struct effects *effects)
{
	uint64_t reads = SET_OF_FLAGS(effects->flags_read);
	uint64_t writes = SET_OF_FLAGS(effects->flags_written);

	for_each_bit(i, effects->vectors) {
		reads |= effects->lanes && effects->lanes_read[i] & 1 ? BIT(i) :
									0;
		writes |= effects->lanes_written[i] & 0xf ? BIT(i) : 0;
	}
	if (effects->lanes)
		reads |= copied_register(effects);
	run->reads |= reads & ~run->writes;
	run->writes |= writes;
	run->control = effects->control;
}

static void note_mention(struct survey *survey, const struct effects *effects,
			 bool stays_inside)
{
	bool is_direct = effects->arguments[0].kind == IS_IMMEDIATE;
	struct mention mention = { effects->target, !is_direct };

	if (effects->is_relative && !stays_inside &&
	    (is_direct ? !contract_at(survey, effects->target) :
			 effects->loads) &&
	    functions_find(survey->functions, effects->target))
		*(struct mention *)must(array_push(&survey->mentions)) =
			mention;
}

/* The index of the instruction that a branch within the function leads to. */
static long inner_target(const effects_list *code, const struct effects *branch)
{
	if (branch->control != BRANCHES && branch->control != JUMPS)
		return -1;
	return effects_find(code, branch->target);
}

static void end_run(struct graph *graph, struct run *run,
		    const struct effects *last, uint32_t taken)
{
	run->taken = taken;
	run->leaves = taken == NO_RUN && last->control != GOES_ON &&
		      last->control < RETURNS;
	if (run->leaves && last->arguments[0].kind == IS_IMMEDIATE)
		run->callee = contract_at(graph->survey, last->target);
}

static void add_function(struct graph *graph, const effects_list *code,
			 bool is_certain_code)
{
	uint32_t *runs = must(calloc(code->count + 1, sizeof(*runs)));
	uint32_t count = graph->runs.count;

	/* At first it says only whether a run starts there. */
	runs[0] = true;
	for (size_t i = 0; i < code->count; i++) {
		long target = inner_target(code, &code->items[i]);

		runs[i + 1] |= code->items[i].control != GOES_ON;
		if (target >= 0)
			runs[target] = true;
	}
	for (size_t i = 0; i < code->count; i++) {
		count += runs[i];
		runs[i] = count - 1;
	}
	for (size_t i = 0; i < code->count; i++) {
		const struct effects *effects = &code->items[i];
		long target = inner_target(code, effects);

		if (runs[i] == graph->runs.count)
			must(array_push(&graph->runs));
		add_to_run(&graph->runs.items[runs[i]], effects);
		end_run(graph, &graph->runs.items[runs[i]], effects,
			target < 0 ? NO_RUN : runs[target]);
		if (is_certain_code)
			note_mention(graph->survey, effects, target >= 0);
	}
	free(runs);
}

static bool grow(uint64_t *set, uint64_t news)
{
	news &= ~*set;
	*set |= news;
	return news;
}

static bool find_changes(struct contract *own, const struct run *run)
{
	uint64_t changes = run->writes;

	if (run->leaves)
		changes |= run->callee ? run->callee->changes : EVERYTHING;
	return grow(&own->changes, changes);
}

/* Of what its callers read, a function leaves to its callees what it may keep. */
static uint64_t handed_on(const struct contract *own)
{
	return own->results & (~own->changes | RETURNED);
}

/*
 * On some path, a caller may read a variable that it never set. So any other value
 * of the callee's own counts only if it is read at once.
 */
static uint64_t read_after_call(const struct contract *callee,
				const struct run *next)
{
	return (next->results & (~callee->changes | RETURNED)) | next->reads;
}

static bool find_liveness(struct graph *graph, struct contract *own,
			  struct run *run, const struct run *next)
{
	uint64_t arguments = 0, results = 0, returned = handed_on(own);
	bool changed = false;

	if (run->control == RETURNS)
		results = returned;
	if (run->callee) {
		uint64_t after = returned;

		if (run->control == CALLS)
			after = next ? read_after_call(run->callee, next) : 0;
		else
			arguments = run->callee->arguments;
		changed = grow(&run->callee->results, after);
		results = after & ~run->callee->changes;
	}
	if (next && run->control <= BRANCHES) {
		arguments |= next->arguments;
		results |= next->results;
	}
	if (run->taken != NO_RUN) {
		arguments |= graph->runs.items[run->taken].arguments;
		results |= graph->runs.items[run->taken].results;
	}
	changed |=
		grow(&run->arguments, (arguments & ~run->writes) | run->reads);
	changed |= grow(&run->results, (results & ~run->writes) | run->reads);
	return changed;
}

static bool sweep(struct graph *graph, bool for_liveness)
{
	bool changed = false;

	if (!graph->runs.items)
		return false;
	for (size_t f = 0; f < graph->survey->functions->count; f++) {
		struct contract *own = &graph->survey->contracts[f];
		size_t first = graph->first_runs[f];
		size_t end = graph->first_runs[f + 1];

		for (size_t i = end; i-- > first;) {
			struct run *run = &graph->runs.items[i];

			if (!for_liveness)
				changed |= find_changes(own, run);
			else
				changed |= find_liveness(graph, own, run,
							 i + 1 < end ? run + 1 :
								       NULL);
			if (i == first)
				changed |=
					grow(&own->arguments, run->arguments);
		}
	}
	return changed;
}

static int by_address(const void *left, const void *right)
{
	const struct mention *a = left, *b = right;

	return compare_numbers(a->address, b->address);
}

void survey_file(struct survey *survey, const struct binary *binary,
		 const function_list *functions)
{
	struct graph graph = { .survey = survey };
	size_t count = functions->count;
	effects_list code = { 0 };

	*survey = (struct survey){ .functions = functions };
	survey->contracts = must(calloc(count + 1, sizeof(struct contract)));
	graph.first_runs = must(calloc(count + 1, sizeof(*graph.first_runs)));
	for (size_t f = 0; f < count; f++) {
		const struct function *function = &functions->items[f];

		effects_of_function(&code, binary, function, 0);
		add_function(&graph, &code,
			     !(function->flags & FUNCTION_UNLISTED));
		graph.first_runs[f + 1] = graph.runs.count;
	}
	while (sweep(&graph, false))
		;
	while (sweep(&graph, true))
		;
	if (survey->mentions.count)
		qsort(survey->mentions.items, survey->mentions.count,
		      sizeof(struct mention), by_address);
	array_free(&code);
	array_free(&graph.runs);
	free(graph.first_runs);
}

void survey_free(struct survey *survey)
{
	free(survey->contracts);
	array_free(&survey->mentions);
}
