// SPDX-License-Identifier: LGPL-2.1-or-later
/* Backtraces, through libdw. */
#include <elfutils/libdwfl.h>

#include "agents/trace/tracer.h"

struct frame_list {
	uint64_t *frames;
	unsigned int count, room;
};

/* The default would ask a debuginfod server, and unwinding needs none. */
static int find_no_debug_file(Dwfl_Module *module, void **data,
			      const char *name, Dwarf_Addr base,
			      const char *file, const char *link, GElf_Word crc,
			      char **found)
{
	(void)module, (void)data, (void)name, (void)base;
	(void)file, (void)link, (void)crc, (void)found;
	return -1;
}

void unwinder_release(struct tracer *tracer)
{
	dwfl_end(tracer->unwinder);
	tracer->unwinder = NULL;
}

static Dwfl *open_unwinder(struct traced_thread *thread)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = dwfl_linux_proc_find_elf,
		.find_debuginfo = find_no_debug_file,
	};
	struct tracer *tracer = thread->tracer;
	uint64_t generation = task_space(thread->task)->generation;
	pid_t pid = thread->task->process->pid;

	if (tracer->unwinder && tracer->unwinder_generation == generation &&
	    dwfl_pid(tracer->unwinder) == pid)
		return tracer->unwinder;
	unwinder_release(tracer);
	tracer->unwinder = dwfl_begin(&callbacks);
	tracer->unwinder_generation = generation;
	if (tracer->unwinder &&
	    (dwfl_linux_proc_report(tracer->unwinder, thread->task->tid) ||
	     dwfl_report_end(tracer->unwinder, NULL, NULL) ||
	     dwfl_linux_proc_attach(tracer->unwinder, pid, true)))
		unwinder_release(tracer);
	return tracer->unwinder;
}

static int visit_frame(Dwfl_Frame *frame, void *context)
{
	struct frame_list *walk = context;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(frame, &pc, NULL) || !pc)
		return DWARF_CB_ABORT;
	walk->frames[walk->count++] = pc;
	return walk->count < walk->room ? DWARF_CB_OK : DWARF_CB_ABORT;
}

unsigned int trace_unwind(struct traced_thread *thread, uint64_t pc,
			  uint64_t *frames, unsigned int room)
{
	struct frame_list walk = { frames, 0, room };
	Dwfl *unwinder = open_unwinder(thread);
	struct user_regs_struct regs, shown;

	frames[0] = pc;
	if (!unwinder || task_get_registers(thread->task, &regs))
		return 1;
	/* libdw reads the registers for itself. */
	shown = regs;
	REGS_PC(&shown) = pc;
	task_set_registers(thread->task, &shown);
	dwfl_getthread_frames(unwinder, thread->task->tid, visit_frame, &walk);
	task_set_registers(thread->task, &regs);
	return MAX(walk.count, 1);
}
