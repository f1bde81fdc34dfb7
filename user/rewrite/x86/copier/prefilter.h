/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_COPIER_PREFILTER_H
#define FPMODE_REWRITE_X86_COPIER_PREFILTER_H

#include "rewrite/x86/copier.h"

#define SCANNER_LEAD 3

/*
 * Finds the opcodes of some passes in bytes that have not been decoded, many
 * times faster than decoding. It misses none, but may see ones that are not
 * there.
 */
struct scanner {
	uint64_t allowed[256]; /* the steps of all patterns that a byte fits */
	uint64_t first_steps, last_steps;
	/* For their first bytes, by low and high nibble: the patterns that fit. */
	uint8_t nibbles[SCANNER_LEAD][2][16];
	unsigned int step_count;
	bool matches_all;
	bool seeks_x87;
};

/* For the passes that reach the C library, or else for all. */
void scanner_init(struct scanner *scanner, const struct pass_list *passes,
		  bool c_library);
void scanner_add_sequence(struct scanner *scanner, struct byte_list sequence);
bool scanner_matches(const struct scanner *scanner, const uint8_t *bytes,
		     size_t size);

bool pass_reaches(const struct pass *pass, const struct binary *binary,
		  const struct function *function);
/* Does one of @passes reach this function of the C library by exception? */
bool passes_make_exception(const struct pass_list *passes,
			   const struct binary *binary,
			   const struct function *function);

/*
 * Decode @bytes, stepping over any that are no instruction: is an opcode of the
 * passes there? With @may_be_data, they must also look like code.
 */
bool prefilter_holds(const struct pass_list *passes, const uint8_t *bytes,
		     size_t size, bool i386_code, bool may_be_data);

/*
 * Whether a function is sound code in which the scanner can only have matched
 * parts of operands. About half of its matches are, and this tells them ten
 * times faster than the passes would.
 */
bool prefilter_rejects(const struct pass_list *passes, const uint8_t *bytes,
		       size_t size);

#endif
