/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_WITNESS_X86_OPERATION_H
#define FPMODE_AGENTS_WITNESS_X86_OPERATION_H

#include "agents/witness/agent.h"
#include "binary/elf/binary.h"
#include "rewrite/x86/passes/x87/step.h"
#include "supervisor/debug/x86/view.h"
#include "supervisor/space/space.h"

#define LANES_MAX VECTOR_CELLS

/* An instruction that computes numbers, or a call of a maths function. */
struct watched_operation {
	struct instruction instruction; /* at its linked address */
	struct x87_step step; /* it has no lanes if it is neither */
	char form[FORM_MAX]; /* of a call */
};

void operation_decode(struct watched_operation *operation,
		      const struct binary *binary, uint64_t address);

/* A thread that is stopped where an instruction starts. */
struct sight {
	const struct task *task;
	struct view *view;
	uint64_t bias;
};

/* These fill in one record for each lane: before it has run, and after. */
void operation_read_operands(const struct watched_operation *operation,
			     const struct sight *sight,
			     struct seen_operation *lanes);
void operation_read_results(const struct watched_operation *operation,
			    const struct sight *sight,
			    struct seen_operation *lanes);

#endif
