/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_VERIFY_SURVEY_H
#define FPMODE_TESTS_VERIFY_SURVEY_H

/*
 * What a file's functions really expect of each other. The passes see one function
 * at a time and trust the calling convention, which compilers may depart from.
 */
#include "effects.h"

/* A set has a bit for each vector register, and then one for each flag. */
#define SET_OF_FLAGS(flags) ((uint64_t)(flags) << REGISTERS)
#define FLAGS_IN(set) ((uint8_t)((set) >> REGISTERS))

struct contract {
	uint64_t arguments; /* that the function reads before it writes them */
	uint64_t results; /* that some caller reads afterwards */
	uint64_t changes; /* that it or its callees write */
};

/* An address in the code that an instruction of the file names. */
struct mention {
	uint64_t address;
	bool is_data; /* or else a branch leads there */
};

struct survey {
	const function_list *functions;
	struct contract *contracts; /* for each function */
	ARRAY(struct mention) mentions; /* by address, as linked */
};

void survey_file(struct survey *survey, const struct binary *binary,
		 const function_list *functions);
void survey_free(struct survey *survey);

/* That of the function which starts at @address, or NULL. */
struct contract *contract_at(const struct survey *survey, uint64_t address);

#endif
