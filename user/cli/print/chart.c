// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Draws bench's penalties as SVG. Four panels of bars on one logarithmic scale:
 * latency and throughput, each for float and half, and for the wider types. Only
 * plain attributes are used, which survive conversion to PDF.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/print/chart.h"

#define WIDTH 720
#define MARGIN 10
#define PANELS (2 * METRIC_COUNT)
#define PANEL_LEFT 140
#define PANEL_WIDTH 128
#define PANEL_PITCH 146
#define PANEL_TOP 112
#define BAR_HEIGHT 3.5
#define LINE_GAP 4
#define GROUP_GAP 6

/* Told apart with any colour vision, and by lightness in grey print. */
static const struct {
	const char *colour, *label;
} series[SUBNORMAL_COUNT] = {
	[SUBNORMAL_INPUT] = { "#56b4e9", "input" },
	[SUBNORMAL_RESULT] = { "#d55e00", "result" },
	[SUBNORMAL_BOTH] = { "#004c7a", "both" },
	[SUBNORMAL_PRODUCT] = { "#f0c929", "product only" },
};

struct chart {
	const struct bench_report *report;
	double largest; /* the penalty at a panel's right edge */
	double bottom;
};

static void text(double x, double y, const char *attributes, const char *words)
{
	printf("<text x=\"%.1f\" y=\"%.1f\"%s>", x, y, attributes);
	for (; *words; words++) {
		if (*words == '&' || *words == '<' || *words == '>')
			printf("&#%d;", *words);
		else
			putchar(*words >= ' ' && *words <= '~' ? *words : '?');
	}
	puts("</text>");
}

#define BOLD " font-weight=\"bold\""
#define CENTRED " text-anchor=\"middle\""
#define TO_RIGHT " text-anchor=\"end\""

static void line(double x1, double y1, double x2, double y2, const char *colour)
{
	printf("<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\"/>\n", x1, y1, x2,
	       y2, colour);
}

static void box(double x, double y, double width, double height,
		const char *colour)
{
	printf("<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"/>\n",
	       x, y, width, height, colour);
}

static void ring(double x, double y)
{
	printf("<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.2\" fill=\"white\" stroke=\"black\"/>\n",
	       x, y);
}

/* Bars start a little below 1, so that "no penalty" is seen to be measured. */
#define STUB 6

static double position(const struct chart *chart, int panel, double penalty)
{
	double x = (PANEL_WIDTH - STUB) * log(penalty) / log(chart->largest);

	return PANEL_LEFT + panel * PANEL_PITCH + fmax(STUB + x, 0);
}

static double bars_height(enum bench_op op)
{
	double height = 0;

	for (enum subnormal kind = 1; kind < SUBNORMAL_COUNT; kind++)
		height += operands_exist(op, kind) ? BAR_HEIGHT : 0;
	return height;
}

static double line_height(enum bench_op op)
{
	return fmax(bars_height(op), 3 * BAR_HEIGHT) + LINE_GAP;
}

static bool has_own_line(const struct bench_row *row)
{
	return row->type != TYPE_FLOAT && row->type != TYPE_DOUBLE;
}

/* The floats and doubles of one unit share a line. */
static bool starts_line(const struct bench_report *report,
			const struct bench_row *row)
{
	return row == report->rows.items || row[-1].op != row->op ||
	       has_own_line(row) || has_own_line(row - 1) ||
	       strcmp(row[-1].unit->name, row->unit->name) != 0;
}

static bool starts_group(const struct bench_report *report,
			 const struct bench_row *row)
{
	return row == report->rows.items || row[-1].op != row->op;
}

/* The top of the line that @row is drawn on. */
static double line_top(const struct bench_report *report,
		       const struct bench_row *row)
{
	double y = PANEL_TOP + GROUP_GAP / 2.0;

	for (; row > report->rows.items; row--) {
		if (starts_line(report, row))
			y += line_height(row[-1].op);
		if (starts_group(report, row))
			y += GROUP_GAP;
	}
	return y;
}

static void draw_bars(const struct chart *chart, const struct bench_row *row,
		      enum metric metric, double middle)
{
	const struct bench_figure *figures = row->figures[metric][FLUSHING_OFF];
	const struct bench_figure *flushed =
		bench_worst(row, metric, FLUSHING_BOTH);
	int panel = 2 * metric + (row->type > TYPE_FLOAT);
	double normal = figures[SUBNORMAL_NONE].cycles.middle;
	double left = PANEL_LEFT + panel * PANEL_PITCH;
	double y = middle - bars_height(row->op) / 2;

	for (enum subnormal kind = 1; kind < SUBNORMAL_COUNT; kind++) {
		const struct bench_figure *figure = &figures[kind];
		double low, high;

		if (!figure->measured)
			continue;
		box(left, y, position(chart, panel, figure->penalty) - left,
		    BAR_HEIGHT, series[kind].colour);
		low = position(chart, panel, figure->cycles.low / normal);
		high = position(chart, panel, figure->cycles.high / normal);
		if (high - low >= 1)
			line(low, y + BAR_HEIGHT / 2, high, y + BAR_HEIGHT / 2,
			     "black");
		y += BAR_HEIGHT;
	}
	if (flushed->measured)
		ring(position(chart, panel, flushed->penalty), middle);
}

static void draw_row(const struct chart *chart, const struct bench_row *row)
{
	double top = line_top(chart->report, row);
	double middle = top + line_height(row->op) / 2;
	double baseline = middle + 3.5;
	char label[32];

	snprintf(label, sizeof(label), has_own_line(row) ? "%s %s" : "%s",
		 row->unit->name, number_type_names[row->type]);
	if (starts_group(chart->report, row)) {
		line(MARGIN, top - GROUP_GAP / 2.0, WIDTH - MARGIN,
		     top - GROUP_GAP / 2.0, "#888");
		text(MARGIN, baseline, BOLD, operation_names[row->op]);
	}
	if (starts_line(chart->report, row))
		text(PANEL_LEFT - 8, baseline, TO_RIGHT, label);
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		draw_bars(chart, row, metric, middle);
}

static void draw_panel(const struct chart *chart, int panel)
{
	double left = PANEL_LEFT + panel * PANEL_PITCH;
	long factor = chart->largest > 64 ? 10 : 2;
	char label[24];

	if (panel % 2 == 0)
		text(left + (PANEL_PITCH + PANEL_WIDTH) / 2.0, PANEL_TOP - 34,
		     BOLD CENTRED, panel ? "Throughput" : "Latency");
	text(left + PANEL_WIDTH / 2.0, PANEL_TOP - 20, CENTRED,
	     panel % 2 ? "double" : "float");
	for (long tick = 1; tick <= (long)chart->largest; tick *= factor) {
		double x = position(chart, panel, (double)tick);

		line(x, PANEL_TOP, x, chart->bottom,
		     tick == 1 ? "#888" : "#ddd");
		snprintf(label, sizeof(label), "%ld", tick);
		text(x, PANEL_TOP - 4, CENTRED, label);
		text(x, chart->bottom + 12, CENTRED, label);
	}
}

static void draw_heading(const struct bench_report *report)
{
	double x = MARGIN + 64, y = 56;
	char words[sizeof(report->processor) + 64];

	text(MARGIN, 20, BOLD " font-size=\"14\"",
	     "What subnormal numbers cost");
	snprintf(words, sizeof(words), "%s at %.2f GHz; median of %u rounds",
		 report->processor, report->gigahertz, report->rounds);
	text(MARGIN, 36, "", words);

	text(MARGIN, y, "", "Subnormal:");
	for (enum subnormal kind = 1; kind < SUBNORMAL_COUNT; kind++) {
		box(x, y - 7, 14, 7, series[kind].colour);
		text(x + 18, y, "", series[kind].label);
		x += 34 + 5.0 * (double)strlen(series[kind].label);
	}
	line(x + 14, y - 3.5, x + 30, y - 3.5, "black");
	text(x + 34, y, "", "interquartile range");
	ring(x + 146, y - 3.5);
	text(x + 154, y, "", "worst case with flushing");
}

/* A round number that is no smaller than anything drawn. */
static double largest_penalty(const struct bench_report *report)
{
	double largest = 4;

	array_for_each(row, &report->rows) {
		for (enum metric m = 0; m < METRIC_COUNT; m++) {
			const struct bench_figure *figures =
				row->figures[m][FLUSHING_OFF];

			largest = fmax(
				largest,
				bench_worst(row, m, FLUSHING_BOTH)->penalty);
			for (enum subnormal k = 1; k < SUBNORMAL_COUNT; k++)
				largest = fmax(largest,
					       figures[k].cycles.high /
						       figures->cycles.middle);
		}
	}
	if (largest > 64)
		return pow(10, ceil(log10(largest)));
	return exp2(ceil(log2(largest)));
}

void print_chart(const struct bench_report *report)
{
	const struct bench_row *last =
		&report->rows.items[report->rows.count - 1];
	struct chart chart = {
		.report = report,
		.largest = largest_penalty(report),
		.bottom = line_top(report, last) + line_height(last->op) +
			  GROUP_GAP / 2.0,
	};
	int height = (int)chart.bottom + 38;

	printf("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\""
	       " font-family=\"Helvetica, Arial, sans-serif\" font-size=\"11\" stroke-width=\"0.7\">\n"
	       "<title>What subnormal numbers cost</title>\n",
	       WIDTH, height, WIDTH, height);
	box(0, 0, WIDTH, height, "white");
	draw_heading(report);
	for (int panel = 0; panel < PANELS; panel++)
		draw_panel(&chart, panel);
	array_for_each(row, &report->rows)
		draw_row(&chart, row);
	line(MARGIN, chart.bottom, WIDTH - MARGIN, chart.bottom, "#888");
	text((PANEL_LEFT + WIDTH) / 2.0, chart.bottom + 29, CENTRED,
	     "Time relative to normal numbers (logarithmic; 1 is no penalty)");
	puts("</svg>");
}
