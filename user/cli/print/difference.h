/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_PRINT_DIFFERENCE_H
#define FPMODE_CLI_PRINT_DIFFERENCE_H

#include "analysis/output/outcome.h"
#include "cli/print/output.h"

/* To standard output, indented, with the two sides under these names. */
void print_difference(const struct difference *difference, const char *first,
		      const char *second);

/* Null if there is no difference. */
json_t *json_difference(const struct difference *difference);

#endif
