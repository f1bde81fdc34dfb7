// SPDX-License-Identifier: LGPL-2.1-or-later
/* gdb's requests to read, change and run the program. */
#include "supervisor/debug/session.h"

#define BYTES_MAX (PACKET_MAX / 2)

static int tell_stop(struct gdb_request *request)
{
	describe_stop(thread_at_work(request->debugger),
		      request->debugger->has_launched ? SIGTRAP : 0,
		      &request->answer);
	return ANSWER_GIVEN;
}

static int select_thread(struct gdb_request *request)
{
	if (!take_thread_id(&request->text, &request->debugger->selected))
		return -EINVAL;
	return ANSWER_OK;
}

static int check_thread(struct gdb_request *request)
{
	struct thread_id id;

	if (!take_thread_id(&request->text, &id))
		return -EINVAL;
	return thread_find(request->debugger, id) ? ANSWER_OK : -ESRCH;
}

static int read_registers(struct gdb_request *request)
{
	return registers_list(request->thread, &request->answer);
}

static int write_register(struct gdb_request *request)
{
	uint64_t number;

	if (!take_number(&request->text, &number, '='))
		return -EINVAL;
	return register_store(request->thread, number, request->text) ?:
									ANSWER_OK;
}

static int read_memory(struct gdb_request *request)
{
	const struct task *task = request->thread->task;
	uint8_t bytes[BYTES_MAX];
	uint64_t address, wanted;
	ssize_t size;

	if (!take_number(&request->text, &address, ',') ||
	    !take_number(&request->text, &wanted, 0))
		return -EINVAL;
	size = task_read_original(task, address, bytes,
				  MIN(wanted, sizeof(bytes)));
	if (size <= 0)
		return -EFAULT;
	packet_add_hex(&request->answer, bytes, size);
	return ANSWER_GIVEN;
}

static int write_memory(struct gdb_request *request)
{
	const struct task *task = request->thread->task;
	uint8_t bytes[BYTES_MAX];
	uint64_t address, size;

	if (!take_number(&request->text, &address, ',') ||
	    !take_number(&request->text, &size, ':') || size > sizeof(bytes) ||
	    hex_decode(request->text, bytes, size) != (ssize_t)size)
		return -EINVAL;
	/* Copies are made from the file, and would not have the change. */
	array_for_each(object, &task_space(task)->objects)
		if (address < object->end && object->start < address + size)
			return -EPERM;
	return task_write(task, address, bytes, size) ?: ANSWER_OK;
}

enum point_type {
	POINT_SOFTWARE,
	POINT_HARDWARE,
	POINT_WRITE,
	POINT_READ, /* x86 has none, so gdb makes it of the next */
	POINT_ACCESS,
};

static int change_breakpoint(struct task *task, uint64_t address, bool sets)
{
	int ret;

	/* Its library may have been unloaded and loaded again unseen. */
	breakpoint_clear(task, address, &debugger_breakpoint);
	ret = sets ? breakpoint_set(task, address, NULL, &debugger_breakpoint) :
		     0;
	/* The program has a trap of its own there, or that code never runs. */
	return ret && ret != -EEXIST ? ret : ANSWER_OK;
}

static int change_point(struct gdb_request *request, bool sets)
{
	struct watchpoint watched = { .pid = pid_of(request->thread) };
	uint64_t type, size;

	if (!take_number(&request->text, &type, ',') ||
	    !take_number(&request->text, &watched.address, ',') ||
	    !take_number(&request->text, &size, 0) || size > UINT16_MAX)
		return -EINVAL;
	if (type <= POINT_HARDWARE)
		return change_breakpoint(request->thread->task, watched.address,
					 sets);
	if (type != POINT_WRITE && type != POINT_ACCESS)
		return ANSWER_GIVEN;
	watched.size = size;
	watched.sees_reads = type == POINT_ACCESS;
	if (sets)
		return watchpoint_set(request->debugger, watched) ?: ANSWER_OK;
	watchpoint_clear(request->debugger, watched);
	return ANSWER_OK;
}

static int set_point(struct gdb_request *request)
{
	return change_point(request, true);
}

static int clear_point(struct gdb_request *request)
{
	return change_point(request, false);
}

struct resumption {
	struct thread_id id;
	enum pace pace;
	uint64_t signal, range_start, range_end;
};

/* "c", "s", "C SIGNAL", "S SIGNAL" or "r START,END", and perhaps ":THREAD". */
static bool take_resumption(const char **text, struct resumption *order)
{
	char letter = **text;

	*order = (struct resumption){ .pace = PACE_STEP };
	if (!letter || !strchr("cCsSr", letter))
		return false;
	++*text;
	if (letter == 'c' || letter == 'C')
		order->pace = PACE_CONTINUE;
	if ((letter == 'C' || letter == 'S') &&
	    !take_number(text, &order->signal, 0))
		return false;
	if (letter == 'r' && !(take_number(text, &order->range_start, ',') &&
			       take_number(text, &order->range_end, 0)))
		return false;
	if (**text != ':')
		return true;
	++*text;
	return take_thread_id(text, &order->id);
}

/* The first order that names a thread is the one that counts. */
static void give_order(struct debugged *thread, const struct resumption *order)
{
	if (thread->pace != PACE_STOP || !id_names(order->id, thread))
		return;
	thread->pace = order->pace;
	thread->range_start = order->range_start;
	thread->range_end = order->range_end;
	thread->has_moved = false;
	/* Only gdb can drop a signal, and only one that it knows of and has not sent. */
	if (thread->event != DEBUG_SIGNAL &&
	    (order->signal || !thread->is_signal_passed))
		thread->signal = signal_from_gdb(order->signal);
	thread->is_signal_passed |= !!order->signal;
}

static int resume(struct gdb_request *request)
{
	struct debugger *debugger = request->debugger;
	struct resumption order;
	struct debugged *thread;

	do {
		if (!take_resumption(&request->text, &order)) {
			for_each_debugged(thread, debugger)
				thread->pace = PACE_STOP;
			return -EINVAL;
		}
		for_each_debugged(thread, debugger)
			give_order(thread, &order);
	} while (*request->text++ == ';');
	threads_start(debugger);
	return ANSWER_LATER;
}

static int list_resumptions(struct gdb_request *request)
{
	packet_printf(&request->answer, "vCont;c;C;s;S;r");
	return ANSWER_GIVEN;
}

/* "", or ";PID". */
static pid_t take_process(const char *text)
{
	struct thread_id id = { 0 };

	if (*text++)
		take_thread_id(&text, &id);
	return id.tid;
}

static int detach(struct gdb_request *request)
{
	debugger_detach(request->debugger, take_process(request->text));
	return ANSWER_OK;
}

static int kill_process(struct gdb_request *request)
{
	debugger_kill(request->debugger, take_process(request->text));
	return ANSWER_OK;
}

static const struct gdb_command gdb_commands[] = {
	{ "?", tell_stop, true },	  { "Hg", select_thread, false },
	{ "T", check_thread, false },	  { "g", read_registers, true },
	{ "P", write_register, true },	  { "m", read_memory, true },
	{ "M", write_memory, true },	  { "Z", set_point, true },
	{ "z", clear_point, true },	  { "vCont?", list_resumptions, false },
	{ "vCont;", resume, false },	  { "D", detach, false },
	{ "vKill", kill_process, false }, {},
};

static const struct gdb_command *find_command(const struct gdb_command *table,
					      const char *text)
{
	for (; table->name; table++)
		if (!strncmp(text, table->name, strlen(table->name)))
			return table;
	return NULL;
}

void command_serve(struct debugger *debugger, const char *text)
{
	const struct gdb_command *command =
		find_command(gdb_commands, text) ?:
			find_command(gdb_queries, text);
	struct gdb_request request = {
		.debugger = debugger,
		.thread = thread_find(debugger, debugger->selected),
	};
	int ret = ANSWER_GIVEN;

	if (debugger->state != DEBUGGER_STOPPED) {
		ret = -EBUSY;
	} else if (command && command->needs_thread && !request.thread) {
		ret = -ESRCH;
	} else if (command) {
		request.text = text + strlen(command->name);
		ret = command->serve(&request);
	}
	if (ret < 0 || ret == ANSWER_OK)
		request.answer.size = 0;
	if (ret < 0)
		packet_printf(&request.answer, "E%02x", -ret);
	if (ret == ANSWER_OK)
		packet_printf(&request.answer, "OK");
	if (ret != ANSWER_LATER)
		debugger_send(debugger, &request.answer);
}
