// SPDX-License-Identifier: LGPL-2.1-or-later
/* Stops and starts all of a debugger's threads, and tells gdb why they stopped. */
#include <inttypes.h>

#include "supervisor/debug/session.h"

/* Those that sleep uninterruptibly will be held before they run again. */
void threads_stop(struct debugger *debugger)
{
	struct supervisor *supervisor = debugger->supervisor;
	struct debugged *thread;
	struct task *task;

	debugger->state = DEBUGGER_STOPPING;
	do {
		while ((task = TAILQ_FIRST(&supervisor->stops)))
			serve_stop(task);
		for_each_debugged(thread, debugger)
			if (thread->task ==
			    LIST_FIRST(&thread->task->process->tasks))
				process_stop(thread->task->process, NULL, 0);
	} while (!TAILQ_EMPTY(&supervisor->stops));
}

/* A step's end comes first, or a busy breakpoint could put it off for ever. */
static struct debugged *next_to_report(const struct debugger *debugger)
{
	struct debugged *thread, *oldest = NULL;

	for_each_debugged(thread, debugger) {
		if (!thread->event || thread->pace == PACE_STOP ||
		    !thread->task->held)
			continue;
		if (thread->event == DEBUG_STEPPED)
			return thread;
		if (!oldest || thread->event_time < oldest->event_time)
			oldest = thread;
	}
	return oldest;
}

static void start_each(struct debugger *debugger, enum pace pace)
{
	struct debugged *thread;

	for_each_debugged(thread, debugger) {
		int signal = thread->signal;

		if (thread->pace != pace || thread->event)
			continue;
		thread->passing = signal ?: thread->passing;
		thread->signal = 0;
		thread->is_signal_passed = false;
		task_unhold(thread->task, signal, &thread->info);
	}
}

/* A step may be over at once, but the others must get their turn even so. */
void threads_start(struct debugger *debugger)
{
	struct debugged *thread;

	debugger->state = DEBUGGER_RUNNING;
	for_each_debugged(thread, debugger)
		registers_commit(thread);
	if (next_to_report(debugger))
		return;
	start_each(debugger, PACE_CONTINUE);
	start_each(debugger, PACE_STEP);
}

void describe_stop(struct debugged *thread, int signal, struct packet *answer)
{
	thread->debugger->selected =
		(struct thread_id){ pid_of(thread), thread->task->tid };
	packet_printf(answer, "T%02xthread:p%x.%x;", signal_to_gdb(signal),
		      pid_of(thread), thread->task->tid);
	registers_list_frame(thread, answer);
}

static void announce_child(struct debugged *parent, struct packet *answer)
{
	pid_t pid = (pid_t)parent->event_value;
	struct debugged *child;

	for_each_debugged(child, parent->debugger)
		if (pid_of(child) == pid)
			child->is_unannounced = false;
	packet_printf(answer, "%s:p%x.%x;",
		      parent->event == DEBUG_VFORK ? "vfork" : "fork", pid,
		      pid);
}

static void describe_event(struct debugged *thread, struct packet *answer)
{
	const char *path = thread->task->process->executable;

	/* The new program may have other registers than gdb yet knows of. */
	if (thread->event == DEBUG_EXEC) {
		thread->debugger->selected =
			(struct thread_id){ pid_of(thread), 0 };
		packet_printf(answer, "T05thread:p%x.%x;exec:", pid_of(thread),
			      thread->task->tid);
		packet_add_hex(answer, path, strlen(path));
		packet_printf(answer, ";");
	} else {
		describe_stop(thread,
			      thread->event == DEBUG_SIGNAL ? thread->signal :
							      SIGTRAP,
			      answer);
	}
	if (thread->event == DEBUG_BREAKPOINT)
		packet_printf(answer, "swbreak:;");
	if (thread->event == DEBUG_WATCHPOINT)
		packet_printf(answer, "watch:%" PRIx64 ";",
			      thread->event_value);
	if (thread->event == DEBUG_FORK || thread->event == DEBUG_VFORK)
		announce_child(thread, answer);
	if (thread->event == DEBUG_VFORK_DONE)
		packet_printf(answer, "vforkdone:;");
	thread->event = DEBUG_NONE;
}

static void describe_end(struct debugger *debugger, struct packet *answer)
{
	struct ended_process *ended = debugger->ended.items;

	if (WIFEXITED(ended->status))
		packet_printf(answer, "W%02x", WEXITSTATUS(ended->status));
	else
		packet_printf(answer, "X%02x",
			      signal_to_gdb(WTERMSIG(ended->status)));
	packet_printf(answer, ";process:%x", ended->pid);
	array_remove(&debugger->ended, ended);
}

/* The threads that gdb let run have ended, and it holds the others. */
static bool is_stuck(const struct debugger *debugger)
{
	struct debugged *thread;
	bool holds_any = false;

	for_each_debugged(thread, debugger) {
		if (thread->pace != PACE_STOP && !thread->task->exiting)
			return false;
		holds_any |= thread->task->held;
	}
	for_each_debugged(thread, debugger)
		if (thread->task->process->ending)
			return false;
	return holds_any;
}

static bool describe_news(struct debugger *debugger, struct packet *answer)
{
	struct debugged *thread = next_to_report(debugger);

	if (debugger->ended.count)
		describe_end(debugger, answer);
	else if (thread)
		describe_event(thread, answer);
	else if (debugger->is_interrupted &&
		 (thread = thread_at_work(debugger)))
		describe_stop(thread, SIGINT, answer);
	else if (is_stuck(debugger))
		packet_printf(answer, "N");
	return answer->size;
}

struct debugged *thread_at_work(const struct debugger *debugger)
{
	struct user_regs_struct regs;
	struct debugged *thread;

	for_each_debugged(thread, debugger)
		if (!thread->is_unannounced && thread->task->held &&
		    !task_get_registers(thread->task, &regs) &&
		    !is_amid_system_call(&regs))
			return thread;
	return thread_find(debugger, (struct thread_id){ 0 });
}

void threads_report(struct debugger *debugger)
{
	struct debugged *thread;
	struct packet answer;

	if (!debugger->ended.count && !debugger->is_interrupted &&
	    !next_to_report(debugger) && !is_stuck(debugger))
		return;
	threads_stop(debugger);
	answer = (struct packet){ 0 };
	/* The thread that had news may have been killed meanwhile. */
	if (!describe_news(debugger, &answer)) {
		threads_start(debugger);
		return;
	}
	debugger->state = DEBUGGER_STOPPED;
	debugger->is_interrupted = false;
	for_each_debugged(thread, debugger) {
		thread->pace = PACE_STOP;
		if (thread->event <= DEBUG_BREAKPOINT)
			thread->event = DEBUG_NONE;
	}
	debugger_send(debugger, &answer);
}
