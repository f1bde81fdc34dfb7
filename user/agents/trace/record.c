// SPDX-License-Identifier: LGPL-2.1-or-later
/* From a live address to a place in the log. */
#include "agents/trace/tracer.h"

struct code_address trace_locate(struct traced_thread *thread, uint64_t address)
{
	const struct object *object = task_object_at(thread->task, address);
	struct intercepted_file *file =
		object ? intercepted_file_of(thread_agent(thread), object) :
			 NULL;

	if (file && !file->data)
		file->data = log_object(thread->tracer->log,
					object_binary(object)->path);
	if (!file || !file->data)
		return (struct code_address){ NULL, address };
	return (struct code_address){ file->data, address - object->bias };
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
static void note_nan(struct traced_thread *thread, struct trace_place *place,
		     uint64_t pc)
{
	struct trace_log *log = thread->tracer->log;
	struct trace_nan *nan;

	if (place->made_nan || place->operation == OPERATION_COMPARE ||
	    log->nans.count == NANS_MAX)
		return;
	place->made_nan = true;
	nan = array_push(&log->nans);
	if (!nan)
		return;
	nan->pid = thread->task->process->pid;
	nan->operation = place->operation;
	trace_backtrace(thread, pc, &nan->backtrace);
}

/* Rewritten code has comparisons of its own, which are not the program's. */
static bool compares(const struct task *task, uint64_t pc)
{
	ZydisDecodedInstruction decoded;

	return !trace_decode(task, pc, &decoded) ||
	       x86_operation(&decoded) == OPERATION_COMPARE;
}

struct trace_place *trace_record(struct traced_thread *thread, uint64_t pc,
				 enum operation operation, uint32_t exceptions)
{
	struct tracer *tracer = thread->tracer;
	unsigned int events = events_of_exceptions(exceptions, operation) &
			      tracer->options.events;
	struct trace_place *place;

	if (!events)
		return NULL;
	pc = task_original_address(thread->task, pc);
	if (tracer->is_beside_rewriter && operation == OPERATION_COMPARE &&
	    !compares(thread->task, pc))
		return NULL;
	place = log_place(tracer->log, trace_locate(thread, pc));
	if (place && place->counted)
		events &= ~EVENTS_SUBNORMAL;
	if (!place || !events)
		return NULL;
	tracer->log->uncounted |= events & EVENTS_SUBNORMAL;
	place->operation = operation ?: OPERATION_OTHER;
	place->pid = place->pid ?: thread->task->process->pid;
	place->counts.operations++;
	for_each_event(e)
		place->counts.events[e] += events >> e & 1;
	if (events & BIT(EVENT_INVALID))
		note_nan(thread, place, pc);
	return place;
}
