// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Most AArch64 processors cannot trap. The x87 can, but only at its next
 * instruction, when those in between may have used an unwritten result.
 * So there, events are found by observing single instructions: short runs of
 * them now and then, and on the x87 also those that have a probe (x86/probes.c).
 */
#include "agents/trace/tracer.h"

#define STEPS_MIN 16
#define STEPS_MAX 64
#define RUN_NS MILLISECOND
/* The pause after a run is this many times its length; more if dull. */
#define PAUSE_FACTOR 16
#define BACKOFF_MAX 3

int steps_sample(struct traced_thread *thread)
{
	struct tracer *tracer = thread->tracer;
	uint32_t flags = steps_flags(thread) & tracer->wanted;
	uint64_t start = monotonic_ns(), end;
	bool found = false;
	int ret = 0, steps = 0;

	if (flags & ~tracer->stepped_for)
		tracer->next_steps_ns = 0;
	/* AArch64 has no flag for a subnormal that it does not flush. */
	if ((HOST_ARCH == ARCH_X86 && !flags) || start < tracer->next_steps_ns)
		return 0;
	tracer->stepped_for |= flags;
	do {
		ret = steps_observe_one(thread, &found);
		end = monotonic_ns();
	} while (!ret && ++steps < STEPS_MAX &&
		 (steps < STEPS_MIN || end - start < RUN_NS));
	tracer->steps_backoff =
		found ? 0 : MIN(tracer->steps_backoff + 1, BACKOFF_MAX);
	tracer->next_steps_ns =
		end + ((end - start) * PAUSE_FACTOR << tracer->steps_backoff);
	if (ret > 0)
		remote_defer_signal(thread->task, ret);
	return ret == -ESRCH ? ret : 0;
}

bool steps_record(struct traced_thread *thread, uint64_t pc,
		  enum operation operation, uint32_t exceptions)
{
	struct trace_insn *insn =
		trace_record(thread, pc, operation, exceptions);

	if (insn)
		insn->sampled = true;
	return insn;
}
