// SPDX-License-Identifier: LGPL-2.1-or-later
/* From a live address to a place in the log. */
#include "agents/trace/tracer.h"

struct code_address locate(struct traced_thread *thread, uint64_t address)
{
	const struct watched_object *object =
		watch_object(thread_watch(thread), address);

	if (object && !object->file->data)
		object->file->data =
			log_object(thread->tracer->log,
				   object->file->landmarks.binary->path);
	if (!object || !object->file->data)
		return (struct code_address){ NULL, address };
	return (struct code_address){ object->file->data,
				      address - object->bias };
}

int read_next_instruction(const struct task *task,
			  struct user_regs_struct *regs,
			  struct instruction_bytes *code)
{
	int ret = task_get_registers(task, regs);

	return ret ?: abi_read_instruction(task, REGS_PC(regs), code);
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
	take_backtrace(thread, pc, &nan->backtrace);
}

/* Rewritten code has comparisons of its own, which are not the program's. */
static bool compares(struct traced_thread *thread, uint64_t pc)
{
	const struct watched_object *object =
		watch_object(thread_watch(thread), pc);
	struct function around = { .address = object ? pc - object->bias : 0,
				   .size = INSTRUCTION_MAX };
	ZydisDecodedInstruction decoded;

	return !object ||
	       !landmarks_decode(&object->file->landmarks, &around,
				 around.address, &decoded) ||
	       x86_operation(&decoded) == OPERATION_COMPARE;
}

struct trace_place *record(struct traced_thread *thread, uint64_t pc,
			   enum operation operation, uint32_t exceptions)
{
	struct tracer *tracer = thread->tracer;
	unsigned int events = events_of_exceptions(exceptions, operation) &
			      tracer->options.events;
	struct trace_place *place;

	if (!events)
		return NULL;
	if (tracer->rewriter)
		pc = rewrite_agent_original(tracer->rewriter, thread->task, pc);
	if (tracer->rewriter && operation == OPERATION_COMPARE &&
	    !compares(thread, pc))
		return NULL;
	place = log_place(tracer->log, locate(thread, pc));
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
