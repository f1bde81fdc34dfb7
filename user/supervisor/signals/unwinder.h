/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SIGNALS_UNWINDER_H
#define FPMODE_SUPERVISOR_SIGNALS_UNWINDER_H

#include "supervisor/space/maps.h"

#define DWARF_REGISTERS 32

/* The registers of one function call on a stack, as DWARF numbers them. */
struct call_frame {
	uint64_t registers[DWARF_REGISTERS];
	unsigned int count;
	unsigned int sp_number;
	uint64_t pc;
	uint64_t thread_pointer; /* zero if it is not known */
	bool interrupted; /* @pc is no return address */
};

struct unwind_table;

/* For one process, while it is stopped. All zeroes is a new one. */
struct unwinder {
	struct memory_map map;
	ARRAY(struct unwind_table) tables;
};

static inline uint64_t call_frame_sp(const struct call_frame *frame)
{
	return frame->registers[frame->sp_number];
}

/*
 * Turn @frame into its caller's and give 1; zero if it is the outermost;
 * -ENODATA, leaving it as it is, if the program's tables do not say.
 */
int unwinder_step(struct unwinder *unwinder, const struct task *task,
		  struct call_frame *frame);

/* The mapping of the code at @pc, or NULL. *@linked is the address in its file. */
const struct mapping *unwinder_locate(struct unwinder *unwinder,
				      const struct task *task, uint64_t pc,
				      uint64_t *linked);

void unwinder_free(struct unwinder *unwinder);

#endif
