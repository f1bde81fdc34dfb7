// SPDX-License-Identifier: LGPL-2.1-or-later
/* From a live address to an entry in the log. */
#include "agents/trace/tracer.h"

struct code_address trace_locate(struct traced_thread *thread, uint64_t address)
{
	const struct object *object = task_object_at(thread->task, address);
	struct traced_file *file =
		object ? file_of(thread_agent(thread), object) : NULL;

	if (file && !file->logged)
		file->logged = log_object(thread->tracer->log,
					  object_binary(object)->path);
	if (!file || !file->logged)
		return (struct code_address){ NULL, address };
	return (struct code_address){ file->logged, address - object->bias };
}

bool trace_decode(const struct task *task, uint64_t address,
		  ZydisDecodedInstruction *decoded)
{
	const struct object *object = task_object_at(task, address);
	const uint8_t *code = NULL;
	size_t size = INSTRUCTION_MAX + 1;

	while (object && !code && --size)
		code = binary_bytes(object_binary(object),
				    address - object->bias, size);
	return code && x86_decode(code, size, task->process->compat, decoded);
}

/* Comparisons and conversions to integers only consume a NaN. */
static void note_nan(struct traced_thread *thread, struct trace_insn *insn,
		     uint64_t pc)
{
	struct trace_log *log = thread->tracer->log;
	uint64_t frames[BACKTRACE_MAX];
	struct trace_nan *nan;

	if (insn->made_nan || insn->operation == OPERATION_COMPARE ||
	    log->nans.count == NANS_MAX)
		return;
	insn->made_nan = true;
	nan = array_push(&log->nans);
	if (!nan)
		return;
	nan->pid = thread->task->process->pid;
	nan->operation = insn->operation;
	nan->backtrace.count = trace_unwind(thread, pc, frames, BACKTRACE_MAX);
	for (unsigned int i = 0; i < nan->backtrace.count; i++)
		nan->backtrace.frames[i] = trace_locate(thread, frames[i]);
}

/* Rewritten code has comparisons of its own, which are not the program's. */
static bool compares(const struct task *task, uint64_t pc)
{
	ZydisDecodedInstruction decoded;

	return !trace_decode(task, pc, &decoded) ||
	       x86_operation(&decoded) == OPERATION_COMPARE;
}

struct trace_insn *trace_record(struct traced_thread *thread, uint64_t pc,
				enum operation operation, uint32_t exceptions)
{
	struct tracer *tracer = thread->tracer;
	unsigned int events = events_of_exceptions(exceptions, operation) &
			      tracer->options.events;
	struct trace_insn *insn;

	if (!events)
		return NULL;
	pc = task_original_address(thread->task, pc);
	if (tracer->is_beside_rewriter && operation == OPERATION_COMPARE &&
	    !compares(thread->task, pc))
		return NULL;
	insn = log_insn(tracer->log, trace_locate(thread, pc));
	if (insn && insn->counted)
		events &= ~EVENTS_SUBNORMAL;
	if (!insn || !events)
		return NULL;
	tracer->log->uncounted |= events & EVENTS_SUBNORMAL;
	insn->operation = operation ?: OPERATION_OTHER;
	insn->pid = insn->pid ?: thread->task->process->pid;
	insn->counts.operations++;
	for_each_event(e)
		insn->counts.events[e] += events >> e & 1;
	if (events & BIT(EVENT_INVALID))
		note_nan(thread, insn, pc);
	return insn;
}
