// SPDX-License-Identifier: LGPL-2.1-or-later
/* The kinds of guess that a pass may make, and the options that overrule each. */
#include "mode/guesses.h"

const struct guess_kind guess_table[GUESS_COUNT] = {
	[GUESS_CONTRACTION] = {
		.name = "contraction",
		.question = "whether the build's flags allow fusing, as they are not recorded",
		.rebuild = "-g",
	},
	[GUESS_TIE] = {
		.name = "tie",
		.question = "which of two products in a sum the compiler fuses",
		.others = { "--fma-tie=first", "--fma-tie=second" },
		.rebuild = "-g -mfma",
	},
	[GUESS_EXPRESSION] = {
		.name = "expression",
		.question = "whether the product is written in the same expression as the sum",
		.rebuild = "clang -g -mfma",
	},
	[GUESS_CONVERSION] = {
		.name = "conversion",
		.question = "whether the Go source has float64() or float32() round the product, which leaves no trace on amd64",
	},
	[GUESS_PARENTHESES] = {
		.name = "parentheses",
		.question = "whether the Fortran source has the product in parentheses",
		.rebuild = "-g -mfma",
	},
	[GUESS_EXCESS] = {
		.name = "excess-precision",
		.question = "whether assignments round, as the build's flags are not recorded",
		.others = { "--excess-precision=standard", "--float-store" },
		.rebuild = "-g",
	},
	[GUESS_TWO_SUM] = {
		.name = "two-sum",
		.question = "whether assignments round beside a volatile two-sum, as the build's flags are not recorded",
		.others = { "--excess-precision=fast", "--excess-precision=standard" },
		.rebuild = "-g",
	},
	[GUESS_SPILL] = {
		.name = "spill",
		.question = "which values the compiler spills to memory, and so rounds",
		.others = { "--float-store" },
		.rebuild = "-m32",
	},
	[GUESS_CONSTANT] = {
		.name = "constant",
		.question = "which digits a constant had in the source",
		.others = { "--excess-precision=assignments" },
		.rebuild = "-g -std=c11 -mfpmath=387",
	},
	[GUESS_VOLATILE] = {
		.name = "volatile",
		.question = "whether a number went through a volatile variable on its way to long double",
		.rebuild = "-g",
	},
};
