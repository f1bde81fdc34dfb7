// SPDX-License-Identifier: LGPL-2.1-or-later
/* --count: the counters that rewritten code keeps in each thread's area. */
#include "agents/trace/tracer.h"
#include "rewrite/x86/passes/count.h"

#define COUNTERS_PER_READ 512

struct counter_source {
	struct tracer *tracer;
	struct count_sink sink;
	struct pass pass;
};

static long assign_counter(struct count_sink *sink, const struct binary *binary,
			   uint64_t address, enum operation operation)
{
	struct tracer *tracer =
		container_of(sink, struct counter_source, sink)->tracer;
	struct code_address at = { log_object(tracer->log, binary->path),
				   address };
	struct trace_insn *insn = NULL;

	if (at.object)
		insn = log_insn(tracer->log, at);
	if (!insn)
		return -ENOMEM;
	if (!insn->counted) {
		if (tracer->counted.count == COUNTERS_MAX)
			return -ENOSPC;
		if (array_append(&tracer->counted, insn))
			return -ENOMEM;
		insn->counter = tracer->counted.count - 1;
	}
	insn->counted = true;
	insn->operation = operation;
	return insn->counter;
}

int trace_agent_rewrite_options(struct agent *agent,
				struct rewrite_options *options)
{
	struct counter_source *counting = calloc(1, sizeof(*counting));

	if (!counting)
		return -ENOMEM;
	tracer_of(agent)->counting = counting;
	counting->tracer = tracer_of(agent);
	counting->sink.assign = assign_counter;
	counting->pass = count_pass(&counting->sink);
	options->pass = &counting->pass;
	options->thread_size = COUNTERS_MAX * sizeof(struct counter);
	return 0;
}

static void add_counter(struct trace_insn *insn, const struct counter *counter,
			pid_t pid)
{
	insn->pid = insn->pid ?: pid;
	insn->counts.operations += counter->inputs + counter->only_results;
	insn->counts.events[EVENT_INPUT] += counter->inputs;
	insn->counts.events[EVENT_RESULT] +=
		counter->only_results + counter->both;
}

/* The next @count counters from number @first. */
static int harvest_some(struct traced_thread *thread, uint64_t area,
			size_t first, size_t count, bool keep)
{
	struct counter counters[COUNTERS_PER_READ];
	uint64_t address = area + first * sizeof(*counters);
	size_t size = count * sizeof(*counters);
	bool any = false;

	if (task_read(thread->task, address, counters, size))
		return 0;
	for (size_t i = 0; i < count; i++) {
		if (!counters[i].inputs && !counters[i].only_results)
			continue;
		if (keep)
			add_counter(thread->tracer->counted.items[first + i],
				    &counters[i], thread->task->process->pid);
		counters[i] = (struct counter){ 0 };
		any = true;
	}
	return any ? task_write(thread->task, address, counters, size) : 0;
}

/* Clear the thread's counters; unless @keep is set, they were another's. */
int counters_harvest(struct traced_thread *thread, bool keep)
{
	size_t count = thread->tracer->counted.count;
	struct user_regs_struct regs;
	int ret;

	if (!count || thread->task->process->compat)
		return 0;
	ret = task_get_registers(thread->task, &regs);
	for (size_t first = 0; !ret && regs.gs_base && first < count;
	     first += COUNTERS_PER_READ)
		ret = harvest_some(thread, regs.gs_base + THREAD_EXTRA, first,
				   MIN(count - first, COUNTERS_PER_READ), keep);
	return ret;
}
