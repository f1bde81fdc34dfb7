/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SPACE_COPIES_H
#define FPMODE_SUPERVISOR_SPACE_COPIES_H

#include "binary/elf/functions.h"
#include "rewrite/copy.h"
#include "supervisor/task.h"

struct object;

/* Of its addresses, only the offsets hold for every process that has it. */
struct shared_copy {
	unsigned int references;
	unsigned int uses; /* how many processes were seen to need it */
	struct copy copy;
	offset_list
		arrivals; /* where control has been seen to enter the function */
	displaced_list displaced; /* once a debugger has asked */
	bool is_described;
};

/* The copy of a function in one address space. */
struct installed_copy {
	const struct function *function;
	uint64_t original; /* where the function is */
	uint64_t start, end; /* where the copy is */
	struct shared_copy *shared;
};

/* A stopped thread, in the terms of the original code. */
struct copy_state {
	uint64_t pc, sp;
	displaced_list displaced;
};

void shared_copy_put(struct shared_copy *shared);

/*
 * Record a copy that has been written, before the patches that lead to it are.
 * Breakpoints in the function then hold in the copy as well.
 */
int object_add_copy(struct task *task, struct object *object,
		    const struct function *function,
		    struct shared_copy *shared);

/* The newest copy of the function that holds @address, or NULL. */
const struct installed_copy *task_copy_of(const struct task *task,
					  uint64_t address);

/* The copy that holds @pc, or NULL. */
const struct installed_copy *task_copy_at(const struct task *task, uint64_t pc);
const struct copy_point *copy_point_at(const struct installed_copy *installed,
				       uint64_t pc);

/* The entry whose patch starts at @address in the original, or covers it. */
const struct copy_entry *copy_entry_over(const struct installed_copy *installed,
					 uint64_t address);

/* Where the copy runs the instruction at @address, or zero. */
uint64_t copy_address_of(const struct installed_copy *installed,
			 uint64_t address);

/* The first original instruction above @after that starts at @pc in a copy, or zero. */
uint64_t task_next_start(const struct task *task, uint64_t pc, uint64_t after);

/* The address in the program's own code that @pc stands for: often itself. */
uint64_t task_original_address(const struct task *task, uint64_t pc);

#endif
