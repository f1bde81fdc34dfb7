// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Measures what subnormal numbers cost on this processor. The machine may be
 * busy and its clock may wander. So a sample is far shorter than a time slice,
 * the samples of one loop are spread over the whole run, and each is divided by
 * the length of a cycle as measured next to it.
 */
#include <fenv.h>
#include <limits.h>
#include <math.h>
#include <sched.h>

#include "analysis/bench/bench.h"
#include "base/clock.h"
#include "base/util.h"
#include "control/backend.h"
#include "mode/mode.h"

#define DEFAULT_ROUNDS 75
#define FEWEST_ROUNDS 5
#define TIME_LIMIT_NS 7e9
#define SAMPLE_NS 20e3
/* For the clock rate to settle after a change in the width of vectors. */
#define WARM_UP_NS 1e6

const char *const operation_names[OP_COUNT] = {
	[OP_ADD] = "add",     [OP_MUL] = "mul",	      [OP_DIV] = "div",
	[OP_SQRT] = "sqrt",   [OP_FMA] = "fma",	      [OP_MUL_ADD] = "mul+add",
	[OP_WIDEN] = "widen", [OP_NARROW] = "narrow",
};

const char *const metric_names[METRIC_COUNT] = { "latency", "throughput" };

const char *const subnormal_names[SUBNORMAL_COUNT] = {
	"none", "input", "result", "both", "product",
};

const char *const flushing_names[FLUSHING_COUNT] = {
	"--no-flush",
	"--ftz",
	"--daz",
	"--flush",
};

const char *const number_type_names[TYPE_COUNT] = { "half", "float", "double",
						    "80-bit" };

/*
 * A row's first two probes time one chain without and with the step that restores
 * the operand. The difference is taken off the row's latencies.
 */
enum role {
	ROLE_FIGURE,
	ROLE_BARE,
	ROLE_RESTORING,
};

/* A loop with its operands, and what it took in each round. */
struct probe {
	loop_fn *loop;
	struct bench_row *row;
	enum role role;
	enum bench_op op;
	enum metric metric;
	enum flushing flushing;
	enum subnormal kind;
	unsigned long turns;
	double *cycles;
};

struct bench {
	struct bench_report *report;
	uint32_t words;
	struct fp_state states[FLUSHING_COUNT];
	ARRAY(struct probe) probes; /* by unit, then by row */
	double clock_ns; /* what reading the clock costs */
	unsigned long cycle_turns;
	unsigned int seed;
	double *cycle_ns; /* by round; the probes' arrays follow it */
};

static double now_ns(void)
{
	return clock_seconds() * 1e9;
}

static void enter_state(const struct fp_state *state)
{
#ifdef __x86_64__
	__asm__ volatile("ldmxcsr %0" ::"m"(state->control[FPREG_MXCSR])
			 : "memory");
#else
	__asm__ volatile("msr fpcr, %x0" ::"r"(state->control[FPREG_FPCR])
			 : "memory");
#endif
}

static double time_turns(const struct bench *bench, loop_fn *loop,
			 struct loop_data *data, unsigned long turns)
{
	double start;

	loop(data, 1); /* fetch the code, and raise any sticky flag */
	start = now_ns();
	loop(data, turns);
	return fmax(now_ns() - start - bench->clock_ns, 1);
}

/* How many turns make a sample. */
static unsigned long fit_turns(const struct bench *bench, loop_fn *loop,
			       struct loop_data *data)
{
	double wanted = fmax(SAMPLE_NS, 50 * bench->clock_ns);

	for (unsigned long turns = 1;; turns *= 4) {
		double took = INFINITY;

		for (int i = 0; i < 3; i++)
			took = fmin(took, time_turns(bench, loop, data, turns));
		if (took > wanted / 4)
			return (unsigned long)ceil(turns * wanted / took);
	}
}

static double time_step(const struct bench *bench, loop_fn *loop,
			struct loop_data *data, unsigned long *turns)
{
	if (!*turns)
		*turns = fit_turns(bench, loop, data);
	return time_turns(bench, loop, data, *turns) / (*turns * LOOP_STEPS);
}

static double time_probe(const struct bench *bench, struct probe *probe)
{
	const struct bench_row *row = probe->row;
	struct loop_data data;
	double ns;

	operands_fill(&data, row->unit, probe->op, probe->kind);
	if (probe->role == ROLE_BARE)
		operands_make_neutral(&data, row->unit->type);
	enter_state(&bench->states[probe->flushing]);
	operands_find_undo(&data, row->unit, probe->op);
	ns = time_step(bench, probe->loop, &data, &probe->turns);
	enter_state(&bench->states[FLUSHING_OFF]);
	return ns;
}

static double time_cycle(struct bench *bench)
{
	return time_step(bench, cycle_chain, NULL, &bench->cycle_turns);
}

static void warm_up(const struct bench *bench, struct probe *probe)
{
	double end = now_ns() + WARM_UP_NS;

	while (now_ns() < end)
		time_probe(bench, probe);
}

/*
 * Time the @count probes of one row, and give the length of a cycle. The order
 * is random because some multipliers adapt to the numbers that they last saw.
 */
static double time_row(struct bench *bench, struct probe *probes, size_t count,
		       unsigned int round)
{
	size_t order[METRIC_COUNT * FLUSHING_COUNT * SUBNORMAL_COUNT + 2] = {
		0
	};
	double cycle_ns = time_cycle(bench);

	for (size_t i = 0; i < count; i++) {
		size_t other = rand_r(&bench->seed) % (i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	for (size_t i = 0; i < count; i++)
		probes[order[i]].cycles[round] =
			time_probe(bench, &probes[order[i]]);

	/* An interruption can only have made one of the two longer. */
	cycle_ns = fmin(cycle_ns, time_cycle(bench));
	for (size_t i = 0; i < count; i++)
		probes[i].cycles[round] /= cycle_ns;
	return cycle_ns;
}

static void run_round(struct bench *bench, unsigned int round)
{
	struct probe *probes = bench->probes.items;

	for (size_t first = 0, end = 0; end < bench->probes.count;
	     first = end) {
		const struct bench_row *row = probes[first].row;
		double cycle_ns;

		while (end < bench->probes.count && probes[end].row == row)
			end++;
		if (!first || probes[first - 1].row->unit != row->unit)
			warm_up(bench, &probes[first]);
		cycle_ns = time_row(bench, &probes[first], end - first, round);
		if (!first)
			bench->cycle_ns[round] = cycle_ns;
	}
}

static void find_states(struct bench *bench)
{
	struct cpu cpu = host_cpu();

	for (enum flushing flushing = 0; flushing < FLUSHING_COUNT;
	     flushing++) {
		struct mode mode;
		struct plan plan;

		mode_init(&mode);
		if (mode_parse(&mode, flushing_names[flushing], NULL) ||
		    mode_resolve(&mode, &cpu, &plan, NULL))
			continue;
		bench->states[flushing] = fp_state_initial(cpu.arch);
		fp_state_apply(&bench->states[flushing], &plan.registers);
		bench->report->has_flushing[flushing] = true;
	}
}

const char *bench_word(unsigned int index)
{
	if (index < OP_COUNT)
		return operation_names[index];
	index -= OP_COUNT;
	if (index < TYPE_COUNT)
		return number_type_names[index];
	index -= TYPE_COUNT;
	for (const struct bench_unit *unit = unit_table; unit->name; unit++) {
		const struct bench_unit *first = unit_table;

		while (strcmp(first->name, unit->name) != 0)
			first++;
		if (first == unit && !index--)
			return unit->name;
	}
	return NULL;
}

/* Whether @words hold @name, or none of those from @first up to @end. */
static bool allows(uint32_t words, unsigned int first, unsigned int end,
		   const char *name)
{
	bool restricted = false;

	for (unsigned int i = first; i < end && bench_word(i); i++) {
		if (words & BIT(i) && !strcmp(bench_word(i), name))
			return true;
		restricted |= words & BIT(i);
	}
	return !restricted;
}

static bool is_selected(uint32_t words, const struct bench_row *row)
{
	const unsigned int units = OP_COUNT + TYPE_COUNT;

	return allows(words, 0, OP_COUNT, operation_names[row->op]) &&
	       allows(words, OP_COUNT, units, number_type_names[row->type]) &&
	       allows(words, units, UINT_MAX, row->unit->name);
}

static int add_rows(struct bench *bench)
{
	struct bench_row row = {};

	for (row.op = 0; row.op < OP_COUNT; row.op++) {
		for (row.unit = unit_table; row.unit->name; row.unit++) {
			if (!unit_can(row.unit, row.op))
				continue;
			row.type = timed_type(row.unit, row.op);
			if (is_selected(bench->words, &row) &&
			    array_append(&bench->report->rows, row))
				return -ENOMEM;
		}
	}
	return 0;
}

/* Addition has a chain of its own, as many adders have a short cut to themselves. */
static int add_undo_probes(struct bench *bench, struct bench_row *row)
{
	enum bench_op op = row->op == OP_ADD ? OP_ADD : OP_MUL;
	struct probe bare = { .loop = row->unit->bare_chains[op],
			      .row = row,
			      .role = ROLE_BARE,
			      .op = op };
	struct probe restoring = bare;

	restoring.loop = row->unit->loops[op][METRIC_LATENCY];
	restoring.role = ROLE_RESTORING;
	if (array_append(&bench->probes, bare))
		return -ENOMEM;
	return array_append(&bench->probes, restoring);
}

static int add_row_probes(struct bench *bench, struct bench_row *row)
{
	struct probe p = { .row = row, .op = row->op };

	if (add_undo_probes(bench, row))
		return -ENOMEM;
	for (p.metric = 0; p.metric < METRIC_COUNT; p.metric++) {
		p.loop = row->unit->loops[row->op][p.metric];
		for (p.flushing = 0; p.flushing < FLUSHING_COUNT; p.flushing++)
			for (p.kind = 0; p.kind < SUBNORMAL_COUNT; p.kind++)
				if (bench->report->has_flushing[p.flushing] &&
				    operands_exist(row->op, p.kind) &&
				    array_append(&bench->probes, p))
					return -ENOMEM;
	}
	return 0;
}

static int add_probes(struct bench *bench, unsigned int rounds)
{
	double *next;

	for (const struct bench_unit *unit = unit_table; unit->name; unit++)
		array_for_each(row, &bench->report->rows)
			if (row->unit == unit && add_row_probes(bench, row))
				return -ENOMEM;

	next = calloc(bench->probes.count + 1, rounds * sizeof(*next));
	if (!next)
		return -ENOMEM;
	bench->cycle_ns = next;
	array_for_each(probe, &bench->probes)
		probe->cycles = next += rounds;
	return 0;
}

static void summarize(struct bench *bench)
{
	struct bench_report *report = bench->report;
	double undo = 0;

	report->gigahertz = 1 / samples_median(bench->cycle_ns, report->rounds);
	array_for_each(probe, &bench->probes) {
		struct bench_figure *figures =
			probe->row->figures[probe->metric][probe->flushing];
		struct bench_figure *figure = &figures[probe->kind];
		struct interval cycles;

		if (probe->role == ROLE_BARE)
			undo = samples_median(probe[1].cycles, report->rounds) -
			       samples_median(probe->cycles, report->rounds);
		if (probe->role != ROLE_FIGURE)
			continue;

		cycles = samples_quartiles(probe->cycles, report->rounds);
		/* Under an emulator the correction is mostly noise. */
		if (probe->metric == METRIC_LATENCY && undo < cycles.low) {
			cycles.low -= undo;
			cycles.middle -= undo;
			cycles.high -= undo;
		}
		figure->measured = true;
		figure->cycles = cycles;
		figure->nanoseconds = cycles.middle / report->gigahertz;
		figure->spread = (cycles.high - cycles.low) / cycles.middle;
		figure->penalty =
			cycles.middle / figures[SUBNORMAL_NONE].cycles.middle;
	}
}

static int check_clock(struct bench *bench, struct error *error)
{
	struct timespec step;
	double costs[101];

	clock_getres(CLOCK_MONOTONIC, &step);
	if (step.tv_sec || step.tv_nsec > 1000)
		return error_set(
			error, -ENOTSUP,
			"this system's clock is too coarse; bench needs a kernel with high-resolution timers");
	for (size_t i = 0; i < ARRAY_SIZE(costs); i++) {
		double start = now_ns();

		costs[i] = now_ns() - start;
	}
	bench->clock_ns = samples_median(costs, ARRAY_SIZE(costs));
	return 0;
}

static int measure(struct bench *bench, unsigned int rounds,
		   struct error *error)
{
	struct bench_report *report = bench->report;
	double deadline = rounds ? INFINITY : now_ns() + TIME_LIMIT_NS;
	int ret = check_clock(bench, error);

	if (ret)
		return ret;
	rounds = rounds ?: DEFAULT_ROUNDS;
	describe_processor(report->processor, sizeof(report->processor));
	find_states(bench);
	if (add_rows(bench) || add_probes(bench, rounds))
		return error_no_memory(error);
	if (!report->rows.count)
		return error_set(
			error, -ENOENT,
			"this processor has no such row; 'fpmode bench -r1' lists them all");

	while (report->rounds < rounds &&
	       (report->rounds < FEWEST_ROUNDS || now_ns() < deadline))
		run_round(bench, report->rounds++);
	summarize(bench);
	return 0;
}

int bench_run(uint32_t words, unsigned int rounds, struct bench_report *report,
	      struct error *error)
{
	struct bench bench = { .report = report, .words = words };
	cpu_set_t allowed, here;
	fenv_t environment;
	bool pinned;
	int ret;

	/* One processor's cores may be of several designs. */
	*report = (struct bench_report){ .core = sched_getcpu() };
	CPU_ZERO(&here);
	CPU_SET(report->core, &here);
	pinned = !sched_getaffinity(0, sizeof(allowed), &allowed) &&
		 !sched_setaffinity(0, sizeof(here), &here);
	fegetenv(&environment);
	fesetenv(FE_DFL_ENV);

	ret = measure(&bench, rounds, error);

	fesetenv(&environment);
	if (pinned)
		sched_setaffinity(0, sizeof(allowed), &allowed);
	array_free(&bench.probes);
	free(bench.cycle_ns);
	if (ret)
		array_free(&report->rows);
	return ret;
}

const struct bench_figure *bench_worst(const struct bench_row *row,
				       enum metric metric,
				       enum flushing flushing)
{
	const struct bench_figure *figures = row->figures[metric][flushing];
	enum subnormal worst = SUBNORMAL_INPUT;

	for (enum subnormal kind = worst + 1; kind < SUBNORMAL_COUNT; kind++)
		if (figures[kind].penalty > figures[worst].penalty)
			worst = kind;
	return &figures[worst];
}
