// SPDX-License-Identifier: LGPL-2.1-or-later
/* A debugger's life: its connection, and the threads that come and go. */
#include "supervisor/debug/session.h"

#include <sys/socket.h>

#include "base/proc.h"

static void send_bytes(struct debugger *debugger, const char *bytes,
		       size_t size)
{
	/* gdb reads each answer before it asks again, so there is always room. */
	if (send(debugger->fd, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT) !=
	    (ssize_t)size)
		debugger->is_over = true;
}

void debugger_send(struct debugger *debugger, const struct packet *packet)
{
	char frame[FRAME_MAX];

	send_bytes(debugger, frame, packet_frame(packet, frame));
}

void debugger_print(struct debugger *debugger, const char *text)
{
	struct packet output = { 1, false, "O" };

	packet_add_hex(&output, text, strlen(text));
	debugger_send(debugger, &output);
}

bool thread_is_alive(const struct debugged *thread)
{
	return thread->task->held ||
	       (!thread->task->exiting && task_is_alive(thread->task));
}

struct debugged *thread_find(const struct debugger *debugger,
			     struct thread_id id)
{
	struct debugged *thread;

	for_each_debugged(thread, debugger)
		if (id_names(id, thread) && thread_is_alive(thread))
			return thread;
	return NULL;
}

static struct debugged *thread_add(struct debugger *debugger, struct task *task)
{
	struct debugged *thread = calloc(1, sizeof(*thread));

	if (!thread) {
		debugger->is_over = true;
		return NULL;
	}
	thread->debugger = debugger;
	thread->task = task;
	thread->pace = PACE_CONTINUE;
	TAILQ_INSERT_TAIL(&debugger->threads, thread, link);
	return task->debugged = thread;
}

static void thread_remove(struct debugged *thread)
{
	TAILQ_REMOVE(&thread->debugger->threads, thread, link);
	thread->task->debugged = NULL;
	registers_free(thread);
	free(thread);
}

/* The kernel gives it to root when only root may debug the process. */
static uid_t memory_owner(const struct task *task)
{
	char path[PROC_PATH_MAX];
	struct stat memory = { 0 };

	stat(proc_path(path, task->tid, "mem"), &memory);
	return memory.st_uid;
}

/* Breakpoints need a record of the memory, also where no agent does. */
static int reach_memory(struct task *task)
{
	if (task_space(task))
		return 0;
	dispositions_init(task);
	return process_open_files(task->process) ?: space_create_bare(task);
}

static int check_attaching(struct task *task, bool is_launcher,
			   struct error *error)
{
	if (debugger_obstacle)
		return error_set(error, -EOPNOTSUPP, "%s", debugger_obstacle);
	if (task->debugged)
		return error_set(
			error, -EBUSY,
			"it is being debugged already; detach that gdb first");
	if (!is_launcher && reach_memory(task))
		return error_set(error, -EACCES,
				 "its supervisor cannot reach its memory");
	return 0;
}

int debugger_attach(struct task *task, int fd, pid_t client,
		    struct error *error)
{
	struct supervisor *supervisor = task->supervisor;
	bool is_launcher = supervisor->root_is_launcher;
	int ret = check_attaching(task, is_launcher, error);
	struct debugger *debugger = ret ? NULL : calloc(1, sizeof(*debugger));
	struct task *thread;

	if (!debugger) {
		close(fd);
		return ret ?: error_no_memory(error);
	}
	debugger->supervisor = supervisor;
	debugger->fd = fd;
	debugger->file = -1;
	debugger->has_launched = is_launcher;
	debugger->owner = memory_owner(task);
	debugger->terminal_group = client ? getpgid(client) : -1;
	TAILQ_INIT(&debugger->threads);
	LIST_INSERT_HEAD(&supervisor->debuggers, debugger, link);
	signal_when_ready(fd);
	/* The process lists its newest thread first. */
	for_each_thread(thread, task->process) {
		if (!thread_add(debugger, thread))
			continue;
		TAILQ_REMOVE(&debugger->threads, thread->debugged, link);
		TAILQ_INSERT_HEAD(&debugger->threads, thread->debugged, link);
	}
	return 0;
}

void debugger_note_spawn(struct task *parent, struct task *child)
{
	struct debugger *debugger = parent->debugged->debugger;
	bool is_fork = child->process != parent->process;
	bool is_vfork = stop_event(parent->status) == PTRACE_EVENT_VFORK;
	struct debugged *thread;

	if (!task_space(child) || (is_fork && !debugger->follows_forks))
		return;
	thread = thread_add(debugger, child);
	if (!thread || !is_fork)
		return;
	thread->pace = PACE_STOP;
	thread->is_unannounced = true;
	parent->debugged->in_vfork = is_vfork;
	thread_set_event(parent->debugged, is_vfork ? DEBUG_VFORK : DEBUG_FORK,
			 child->tid);
}

void debugger_note_exec(struct task *task)
{
	struct debugged *thread = task->debugged;
	struct debugger *debugger = thread->debugger;

	registers_free(thread);
	thread->place = 0;
	thread->pace = PACE_CONTINUE;
	thread->is_watching = thread->in_vfork = false;
	debugger->module_id_offset = 0;
	for (size_t i = 0; i < WATCHPOINTS_MAX; i++)
		if (debugger->watchpoints[i].pid == task->process->pid)
			debugger->watchpoints[i].pid = 0;
	thread_set_event(thread, DEBUG_EXEC, 0);
	if (memory_owner(task) == debugger->owner && !reach_memory(task))
		return;
	task_notice(task, NOTICE_FAILURE,
		    "%s may not be read, so it cannot be debugged",
		    task->process->executable);
	debugger->is_over = true;
}

void debugger_forget(struct task *task)
{
	struct debugged *thread = task->debugged;
	struct debugger *debugger = thread->debugger;
	struct ended_process ended = { task->process->pid, task->status };
	bool is_last = LIST_FIRST(&task->process->tasks) == task &&
		       !LIST_NEXT(task, thread_link);

	/* One that is still stopped has been let go, and is beyond gdb's reach. */
	if (is_last && !thread->is_unannounced &&
	    (WIFSTOPPED(task->status) || array_append(&debugger->ended, ended)))
		debugger->is_over = true;
	thread_remove(thread);
}

static void thread_detach(struct debugged *thread)
{
	struct task *task = thread->task;
	siginfo_t info = thread->info;
	int signal = thread->signal;

	/* gdb keeps these from a program unless it is told otherwise. */
	if (thread->event != DEBUG_SIGNAL &&
	    (signal == SIGINT || signal == SIGTRAP))
		signal = 0;
	registers_commit(thread);
	watchpoints_load(thread, false);
	task->is_stepped = false;
	thread_remove(thread);
	/* If job control has stopped its process, it reports that now, and obeys. */
	task_request_stop(task);
	task_unhold(task, signal, &info);
}

static void leave_threads(struct debugger *debugger, pid_t pid, bool kills)
{
	struct debugged *next;

	for (struct debugged *thread = TAILQ_FIRST(&debugger->threads); thread;
	     thread = next) {
		next = TAILQ_NEXT(thread, link);
		if (pid && pid_of(thread) != pid)
			continue;
		if (kills) {
			kill(pid_of(thread), SIGKILL);
			thread_remove(thread);
		} else {
			thread_detach(thread);
		}
	}
}

void debugger_detach(struct debugger *debugger, pid_t pid)
{
	leave_threads(debugger, pid, false);
}

void debugger_kill(struct debugger *debugger, pid_t pid)
{
	leave_threads(debugger, pid, true);
}

/* gdb has gone, and may have left everything as it was. */
static void debugger_end(struct debugger *debugger)
{
	struct debugged *thread;

	if (debugger->has_launched)
		debugger_kill(debugger, 0);
	threads_stop(debugger);
	for_each_debugged(thread, debugger)
		if (task_space(thread->task) &&
		    thread->task == LIST_FIRST(&thread->task->process->tasks))
			breakpoints_clear(thread->task, &debugger_breakpoint);
	debugger_detach(debugger, 0);
	LIST_REMOVE(debugger, link);
	close(debugger->fd);
	close_at_scope_end(&debugger->file);
	array_free(&debugger->ended);
	free(debugger);
}

static void take_byte(struct debugger *debugger, char byte)
{
	enum packet_news news = packet_read(&debugger->reader, byte);

	if (news == PACKET_INTERRUPT)
		debugger->is_interrupted = debugger->state == DEBUGGER_RUNNING;
	else if (news && !debugger->skips_acks)
		send_bytes(debugger, news == PACKET_READY ? "+" : "-", 1);
	if (news == PACKET_READY)
		command_serve(debugger, debugger->reader.packet.text);
}

static void take_input(struct debugger *debugger)
{
	char bytes[PACKET_MAX];
	ssize_t size = recv(debugger->fd, bytes, sizeof(bytes), MSG_DONTWAIT);

	if (!size || (size < 0 && errno != EAGAIN))
		debugger->is_over = true;
	for (ssize_t i = 0; i < size && !debugger->is_over; i++)
		take_byte(debugger, bytes[i]);
	/* There may be more, or the end, but the program's own stops come first. */
	if (size > 0 &&
	    recv(debugger->fd, bytes, 1, MSG_DONTWAIT | MSG_PEEK) >= 0)
		raise(SIGIO);
}

/* gdb asks for the first stop itself. It is shown a thread that is at work. */
static void greet(struct debugger *debugger)
{
	struct debugged *thread = TAILQ_FIRST(&debugger->threads);

	debugger->is_over |= !thread;
	if (debugger->is_over || (debugger->has_launched && !thread->event))
		return;
	threads_stop(debugger);
	debugger->state = DEBUGGER_STOPPED;
	for_each_debugged(thread, debugger) {
		thread->pace = PACE_STOP;
		if (thread->event == DEBUG_EXEC)
			thread->event = DEBUG_NONE;
	}
	send_bytes(debugger, "+", 1);
}

void debuggers_serve(struct supervisor *supervisor)
{
	struct debugger *next;

	for (struct debugger *debugger = LIST_FIRST(&supervisor->debuggers);
	     debugger; debugger = next) {
		next = LIST_NEXT(debugger, link);
		if (debugger->state == DEBUGGER_LAUNCHING)
			greet(debugger);
		if (debugger->state != DEBUGGER_LAUNCHING)
			take_input(debugger);
		if (debugger->state == DEBUGGER_RUNNING && !debugger->is_over)
			threads_report(debugger);
		if (debugger->is_over)
			debugger_end(debugger);
	}
}

void debuggers_end(struct supervisor *supervisor)
{
	struct debugger *debugger;

	/* It has yet to be told how the last process ended. */
	debuggers_serve(supervisor);
	LIST_FOREACH(debugger, &supervisor->debuggers, link)
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): freed ones have left the list. */
		debugger->is_over = true;
	debuggers_serve(supervisor);
}
