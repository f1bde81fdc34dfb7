/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_CONTROL_INSNS_H
#define FPMODE_BINARY_CONTROL_INSNS_H

#include "binary/elf/functions.h"

enum control_kind {
	CONTROL_WRITES = 0x1, /* MXCSR or FPCR */
	CONTROL_READS = 0x2, /* MXCSR */
	CONTROL_WRITES_X87 =
		0x4, /* its control word, and not just for a cast */
};

/* An instruction that touches a floating-point control register. */
struct control_insn {
	uint64_t address;
	uint64_t function;
	enum control_kind kind;
	bool for_caller; /* it is in fesetround() or the like */
	bool keeps_copy; /* of MXCSR, perhaps after its function has returned */
	bool marked; /* for the user of the list */
};

/* In the order of their addresses. */
typedef ARRAY(struct control_insn) control_insn_list;

/* Those of @kinds in a file. Code that no table describes is left out. */
int control_insns_find(struct function_finder *finder, unsigned int kinds,
		       control_insn_list *insns);

/* The functions that seem to compute on the x87, outside the C library; sorted. */
int x87_functions_find(struct function_finder *finder,
		       function_list *functions);

/* Those that seem to have an instruction for which x86_ignores() holds; sorted. */
int quiet_functions_find(struct function_finder *finder,
			 function_list *functions);

/* Whether @code, which is in no file, seems to write MXCSR or FPCR. */
bool code_writes_control(unsigned int machine, const uint8_t *code,
			 size_t size);

#endif
