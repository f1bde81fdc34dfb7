/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_PRINT_CHART_H
#define FPMODE_CLI_PRINT_CHART_H

#include "analysis/bench/bench.h"

/* The penalties as an SVG figure, on standard output. */
void print_chart(const struct bench_report *report);

#endif
