/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_VERIFY_VERIFY_H
#define FPMODE_TESTS_VERIFY_VERIFY_H

/*
 * The verifier checks what the copier makes of a function without running it. It
 * reads the bytes of the original, of its patches and of the copy. From the copier
 * it takes only the list of entries, and which instruction each part of the copy
 * stands for.
 */
#include "rewrite/x86/copier.h"
#include "survey.h"

struct subject {
	const struct binary *binary;
	const struct survey *survey;
	const struct function *function;
	const effects_list *original; /* at its addresses in the process */
	const struct copy *copy;
	const char *mode;
	uint64_t bias;
	int32_t trampoline;
	bool has_finding;
};

/* Print the first finding of each copy. It concerns the original's @address. */
void report(struct subject *subject, uint64_t address, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Control may arrive at any instruction: none may be left half patched. */
void verify_patches(struct subject *subject);

/* The copy follows the original's branches, and spoils nothing that is live. */
void verify_flow(struct subject *subject);

#endif
