// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The view that gdb has of one thread, and its changes to it. gdb calls a function by
 * sending the thread elsewhere and then putting its registers back, so the view of
 * the place that it left is kept until then.
 */
#include "supervisor/debug/session.h"
#include "supervisor/debug/x86/view.h"

#define X87_PENDING 0x80ff
#define SUSPENDED_MAX 16

struct shown_registers {
	struct view *view; /* NULL until gdb asks */
	struct cpu_state shown;
	bool is_changed;
	/* Where gdb has sent the thread away from, perhaps to call a function. */
	struct view *suspended[SUSPENDED_MAX];
	unsigned int next_suspended;
};

struct cpu_state *view_get(struct debugged *thread, bool writes)
{
	struct shown_registers *registers;
	struct user_regs_struct regs;

	thread->registers = thread->registers ?: calloc(1, sizeof(*registers));
	registers = thread->registers;
	if (!registers || !thread->task->held)
		return NULL;
	if (!registers->view) {
		if (!task_get_registers(thread->task, &regs))
			registers->view = view_read(
				thread->task, thread_place(thread, regs.rip));
		if (!registers->view)
			return NULL;
		view_show(registers->view, &registers->shown);
	}
	registers->is_changed |= writes;
	return &registers->shown;
}

/* After a call that gdb has made: the stop that it has put the thread back to. */
static struct view *take_suspended(struct shown_registers *registers)
{
	struct cpu_state *wanted = &registers->shown;

	for (unsigned int age = 1; age <= SUSPENDED_MAX; age++) {
		struct view **slot =
			&registers->suspended[(registers->next_suspended - age) %
					      SUSPENDED_MAX];
		struct view *view = *slot;

		if (!view || view->copy.pc != wanted->regs.rip ||
		    view->copy.sp != wanted->regs.rsp)
			continue;
		*slot = NULL;
		/* gdb puts these back after a call, but not for `jump`. */
		xsave_part(wanted, PART_X87, true);
		wanted->fpu.control.sw = view->real.fpu.control.sw;
		wanted->fpu.control.tags = view->real.fpu.control.tags;
		memcpy(wanted->fpu.x87, view->real.fpu.x87,
		       sizeof(wanted->fpu.x87));
		return view;
	}
	return NULL;
}

/* The code that the thread is sent to needs the x87, and overwrites the area. */
static void suspend(const struct task *task, struct shown_registers *registers)
{
	struct view **slot = &registers->suspended[registers->next_suspended++ %
						   SUSPENDED_MAX];

	if (task_copy_at(task, registers->view->real.regs.rip)) {
		registers->shown.fpu.control.tags = 0;
		if (registers->shown.fpu.control.sw & X87_ERROR_SUMMARY)
			registers->shown.fpu.control.sw &= ~X87_PENDING;
	}
	view_free(slot);
	*slot = registers->view;
	registers->view = NULL;
}

static void commit_changes(struct debugged *thread)
{
	struct shown_registers *registers = thread->registers;
	struct view *view = registers->view;

	if (registers->shown.regs.rip != view->copy.pc) {
		view = take_suspended(registers);
		if (view)
			view_free(&registers->view);
		else
			suspend(thread->task, registers);
		registers->view = view;
	}
	thread->place = view ? view->copy.pc : 0;
	if (view)
		view_apply(view, &registers->shown);
	if (view && view->has_area)
		task_write(thread->task, view->real.regs.gs_base, view->area,
			   sizeof(view->area));
	state_write(thread->task, &registers->shown);
}

void registers_commit(struct debugged *thread)
{
	if (!thread->registers)
		return;
	if (thread->registers->is_changed)
		commit_changes(thread);
	thread->registers->is_changed = false;
	view_free(&thread->registers->view);
}

void registers_free(struct debugged *thread)
{
	if (!thread->registers)
		return;
	view_free(&thread->registers->view);
	for (size_t i = 0; i < SUSPENDED_MAX; i++)
		view_free(&thread->registers->suspended[i]);
	free(thread->registers);
	thread->registers = NULL;
}

int registers_tell_precise(struct debugged *thread, struct packet *text)
{
	registers_commit(thread);
	if (!view_get(thread, false))
		return -ESRCH;
	view_tell_precise(thread->registers->view, text);
	return 0;
}
