// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode bench: its options, and its tables, JSON and CSV. */
#include <math.h>
#include <string.h>

#include "analysis/bench/bench.h"
#include "base/text.h"
#include "base/util.h"
#include "cli/command.h"
#include "cli/print/chart.h"
#include "cli/print/formats.h"
#include "cli/print/output.h"

static unsigned int rounds;
static uint32_t words;
static struct bench_report report;

/* A figure with a wider spread than this is marked. */
#define UNSTEADY 0.25

static void penalty_cell(struct text_table *table,
			 const struct bench_figure *figure)
{
	if (figure->measured)
		table_cell(table, "%s%.*f",
			   figure->spread > UNSTEADY ? "~" : "",
			   figure->penalty < 9.95, figure->penalty);
	else
		table_cell(table, "-");
}

static void add_line(struct text_table *table, const struct bench_row *row,
		     enum metric metric)
{
	const struct bench_figure *plain = row->figures[metric][FLUSHING_OFF];
	double cycles = plain[SUBNORMAL_NONE].cycles.middle, spread = 0;

	table_cell(table, "%s", operation_names[row->op]);
	table_cell(table, "%s", row->unit->name);
	table_cell(table, "%s", number_type_names[row->type]);
	table_cell(table, "%.*f", metric == METRIC_LATENCY ? 1 : 2, cycles);
	for (enum subnormal kind = 1; kind < SUBNORMAL_COUNT; kind++)
		penalty_cell(table, &plain[kind]);
	for (enum flushing mode = 1; mode < FLUSHING_COUNT; mode++) {
		const struct bench_figure *worst =
			bench_worst(row, metric, mode);

		penalty_cell(table, worst);
		spread = fmax(spread, worst->spread);
	}
	for (enum subnormal kind = 0; kind < SUBNORMAL_COUNT; kind++)
		spread = fmax(spread, plain[kind].spread);
	table_cell(table, "%.0f%%", 100 * spread);
}

static void print_table(enum metric metric, const char *title)
{
	static const struct column columns[] = {
		{ "OP", 0 },
		{ "UNIT", 0 },
		{ "TYPE", 0 },
		{ "CYCLES", SCOLS_FL_RIGHT },
		{ "INPUT", SCOLS_FL_RIGHT },
		{ "RESULT", SCOLS_FL_RIGHT },
		{ "BOTH", SCOLS_FL_RIGHT },
		{ "PRODUCT", SCOLS_FL_RIGHT },
		{ "FTZ", SCOLS_FL_RIGHT },
		{ "DAZ", SCOLS_FL_RIGHT },
		{ "FLUSH", SCOLS_FL_RIGHT },
		{ "SPREAD", SCOLS_FL_RIGHT },
		{ 0 },
	};
	struct text_table table = table_create(columns);

	printf("\n%s\n", title);
	array_for_each(row, &report.rows)
		add_line(&table, row, metric);
	table_print(&table, stdout);
}

/* The x87 is apart: few programs use it, and no mode makes it flush. */
static void print_worst(const char *title, enum flushing flushing, bool x87)
{
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		const struct bench_figure *worst = NULL;
		const struct bench_row *where = NULL;

		array_for_each(row, &report.rows) {
			const struct bench_figure *figure =
				bench_worst(row, metric, flushing);

			if ((row->unit->type == TYPE_EXTENDED) == x87 &&
			    (!worst || figure->penalty > worst->penalty)) {
				worst = figure;
				where = row;
			}
		}
		if (!worst || !worst->measured)
			return;
		printf("%-19s %-10s %5.1fx", metric ? "" : title,
		       metric_names[metric], worst->penalty);
		if (worst->penalty >= 1.05)
			printf("  %+.1f cycles: %s %s %s",
			       worst->cycles.middle * (1 - 1 / worst->penalty),
			       where->unit->name,
			       number_type_names[where->type],
			       operation_names[where->op]);
		putchar('\n');
	}
}

static void print_report(void)
{
	print_worst("Worst penalty", FLUSHING_OFF, false);
	print_worst("Worst with --flush", FLUSHING_BOTH, false);
	print_worst("Worst on the x87", FLUSHING_OFF, true);
	print_wrapped("", "%s", report.processor);
	printf("Core %d at %.2f GHz, median of %u round%s\n", report.core,
	       report.gigahertz, report.rounds, report.rounds == 1 ? "" : "s");
	print_table(METRIC_LATENCY,
		    "Latency: each operation waits for the one before");
	print_table(METRIC_THROUGHPUT,
		    "Throughput: the operations are independent");
	puts("\nCYCLES is one operation on normal numbers. INPUT to PRODUCT say how many times\n"
	     "as long it takes when that number is subnormal, and FTZ to FLUSH give the worst\n"
	     "of them in that mode. SPREAD is the row's widest interquartile range; ~ marks\n"
	     "a figure where that is over a quarter of the median.");
}

static void add_figures(json_t *list, const struct bench_row *row,
			enum metric metric, enum flushing flushing)
{
	for (enum subnormal kind = 0; kind < SUBNORMAL_COUNT; kind++) {
		const struct bench_figure *figure =
			&row->figures[metric][flushing][kind];

		if (!figure->measured)
			continue;
		/* clang-format off */
		json_add(list, json_pack(
			"{ss ss ss si ss ss ss sf sf sf sf sf sf}",
			"operation", operation_names[row->op],
			"unit", row->unit->name,
			"type", number_type_names[row->type],
			"lanes", row->unit->lanes,
			"metric", metric_names[metric],
			"mode", flushing_names[flushing] + strlen("--"),
			"subnormal", subnormal_names[kind],
			"cycles", figure->cycles.middle,
			"cycles_q1", figure->cycles.low,
			"cycles_q3", figure->cycles.high,
			"nanoseconds", figure->nanoseconds,
			"penalty", figure->penalty,
			"spread", figure->spread));
		/* clang-format on */
	}
}

static json_t *figures_json(void)
{
	json_t *list = json_array();

	array_for_each(row, &report.rows)
		for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
			for (enum flushing f = 0; f < FLUSHING_COUNT; f++)
				add_figures(list, row, metric, f);
	return list;
}

static void print_json(void)
{
	json_print(json_pack("{so si sf si so}", "processor",
			     json_text(report.processor), "core", report.core,
			     "gigahertz", report.gigahertz, "rounds",
			     report.rounds, "figures", figures_json()),
		   ANSWER_DONE, stdout);
}

/* The JSON's figures, each with the processor so that files can be joined. */
static void print_csv(void)
{
	json_t *figures = figures_json(), *figure;
	size_t i;

	json_array_foreach(figures, i, figure)
		json_put(figure, "processor", json_text(report.processor));
	csv_print(figures);
}

static void print_svg(void)
{
	print_chart(&report);
}

/* A message has one line, and a newline cannot be quoted without another. */
static noreturn void refuse_operand(const char *operand, bool is_output)
{
	char *word = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&word, &size));

	text_write_quoted(stream, strchr(operand, '\n') ? "NAME" : operand);
	fclose(stream);
	word = must(text_pasteable(must(word)));
	if (is_output)
		die_usage("bench prints to standard output; write: >%s", word);
	die_usage(
		"bench measures the processor; for a program, use: fpmode time %s%s",
		*operand == '-' ? "-- " : "", word);
}

static int bench_main(struct arguments *args)
{
	static const struct printers printers = { { print_report, print_json,
						    print_csv, print_svg } };
	enum format format = formats_check(&printers);
	struct error error;

	if (args->operand_count)
		refuse_operand(args->operands[0], format != FORMAT_TEXT);
	if (bench_run(words, rounds, &report, &error))
		die("%s", error.text);
	formats_print(&printers);
	array_free(&report.rows);
	return 0;
}

static void take_rows(const char *list)
{
	words |= option_choices("--rows", list, bench_word);
}

static const struct command_option options[] = {
	{ "rows", 0, "LIST", "only these operations, units and types",
	  .take = take_rows, .choice = bench_word },
	{ "rounds", 'r', "N", "time each loop N times (default: up to 75)",
	  .number = &rounds, 1, BENCH_ROUNDS_MAX },
	OPTION_JSON,
	OPTION_CSV("print CSV"),
	OPTION_SVG,
	OPTION_OUTPUT(".txt, .json, .csv or .svg"),
	{},
};

const struct command bench_command = {
	.name = "bench",
	.summary = "measure what subnormal numbers cost on this processor",
	.usage = "[OPTION...]",
	.description =
		"Times arithmetic and conversions, scalar and vector, with normal and subnormal\n"
		"numbers and in each flush mode. It takes a few seconds, on the core where it\n"
		"starts; choose another with taskset.",
	.examples = "fpmode bench\n"
		    "fpmode bench --rows=mul,fma,double\n"
		    "fpmode bench -o penalties.csv -o penalties.svg",
	.options = options,
	.failure_status = EXIT_TROUBLE,
	.main = bench_main,
};
