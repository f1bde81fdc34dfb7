/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_CLI_PRINT_WITNESS_H
#define FPMODE_CLI_PRINT_WITNESS_H

#include "analysis/bisect/witness.h"
#include "cli/print/output.h"

void print_first_difference(const struct first_difference *first);
json_t *json_first_difference(const struct first_difference *first);

#endif
