// SPDX-License-Identifier: LGPL-2.1-or-later
/* gdb's questions about the program and the server, and the monitor's commands. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/proc.h"
#include "supervisor/debug/session.h"

#define THREADS_PER_ANSWER 512
#define PART_MAX (PACKET_MAX / 4) /* of a file: each byte may need an escape */

/* glibc tells debuggers through this where a library's number is kept. */
#define MODULE_ID_SYMBOL "_thread_db_link_map_l_tls_modid"

static int list_features(struct gdb_request *request)
{
	request->debugger->follows_forks =
		strstr(request->text, ";fork-events+") &&
		strstr(request->text, ";vfork-events+");
	packet_printf(
		&request->answer,
		"PacketSize=%x;QStartNoAckMode+;QPassSignals+;multiprocess+;"
		"swbreak+;hwbreak+;fork-events+;vfork-events+;exec-events+;"
		"no-resumed+;vContSupported+;qXfer:features:read+;"
		"qXfer:auxv:read+;qXfer:exec-file:read+;qXfer:siginfo:read+",
		PACKET_MAX);
	return ANSWER_GIVEN;
}

static int skip_acks(struct gdb_request *request)
{
	request->debugger->skips_acks = true;
	return ANSWER_OK;
}

static int pass_signals(struct gdb_request *request)
{
	uint64_t *passed = &request->debugger->passed_signals, number;

	for (*passed = 0; take_number(&request->text, &number, 0);
	     request->text += *request->text == ';')
		if (signal_from_gdb(number))
			*passed |= SIGNAL_BIT(signal_from_gdb(number));
	return ANSWER_OK;
}

static int tell_attached(struct gdb_request *request)
{
	packet_printf(&request->answer, "%d", !request->debugger->has_launched);
	return ANSWER_GIVEN;
}

static int list_more_threads(struct gdb_request *request)
{
	struct debugger *debugger = request->debugger;
	size_t index = 0, first = debugger->threads_listed;
	struct debugged *thread;

	for_each_debugged(thread, debugger) {
		if (thread->is_unannounced || !thread_is_alive(thread) ||
		    index++ < first || index > first + THREADS_PER_ANSWER)
			continue;
		packet_printf(&request->answer, "%cp%x.%x",
			      request->answer.size ? ',' : 'm', pid_of(thread),
			      thread->task->tid);
		debugger->threads_listed++;
	}
	if (!request->answer.size)
		packet_printf(&request->answer, "l");
	return ANSWER_GIVEN;
}

static int list_threads(struct gdb_request *request)
{
	request->debugger->threads_listed = 0;
	return list_more_threads(request);
}

static struct debugged *take_thread(struct gdb_request *request)
{
	struct thread_id id;

	if (!take_thread_id(&request->text, &id))
		return NULL;
	return thread_find(request->debugger, id);
}

static int tell_thread_name(struct gdb_request *request)
{
	const struct debugged *thread = take_thread(request);
	struct proc_status status;

	if (thread && !proc_status(thread->task->tid, &status))
		packet_add_hex(&request->answer, status.name,
			       strlen(status.name));
	return ANSWER_GIVEN;
}

/* The request ends in ":OFFSET,LENGTH". */
static int give_part(struct gdb_request *request, const void *whole,
		     ssize_t size)
{
	const char *range = strrchr(request->text, ':');
	uint64_t offset, length;

	if (size < 0)
		return (int)size;
	if (!range++ || !take_number(&range, &offset, ',') ||
	    !take_number(&range, &length, 0))
		return -EINVAL;
	offset = MIN(offset, (uint64_t)size);
	length = MIN(MIN(length, PART_MAX), size - offset);
	packet_printf(&request->answer,
		      offset + length < (uint64_t)size ? "m" : "l");
	packet_add(&request->answer, (const char *)whole + offset, length);
	return ANSWER_GIVEN;
}

static int read_description(struct gdb_request *request)
{
	struct packet xml = { 0 };

	registers_describe(request->thread->task, &xml);
	return give_part(request, xml.text, (ssize_t)xml.size);
}

static int read_auxv(struct gdb_request *request)
{
	char vector[1024];

	return give_part(request, vector,
			 proc_read(request->thread->task->tid, "auxv", vector,
				   sizeof(vector)));
}

static int read_executable(struct gdb_request *request)
{
	const struct debugged *thread = request->thread;
	const char *text = request->text;
	struct thread_id id;

	if (take_thread_id(&text, &id))
		thread = thread_find(request->debugger,
				     (struct thread_id){ .pid = id.tid });
	if (!thread)
		return -ESRCH;
	text = thread->task->process->executable;
	return give_part(request, text, (ssize_t)strlen(text));
}

static int read_siginfo(struct gdb_request *request)
{
	/* The supervisor has it in the 64-bit layout. */
	if (request->thread->task->process->compat)
		return -ENODATA;
	return give_part(request, &request->thread->info, sizeof(siginfo_t));
}

/* gdb offers to look symbols up whenever it has read new ones. */
static int take_symbol(struct gdb_request *request)
{
	uint32_t *offset = &request->debugger->module_id_offset;
	uint64_t address;

	if (!*offset && !strcmp(request->text, ":")) {
		packet_printf(&request->answer, "qSymbol:");
		packet_add_hex(&request->answer, MODULE_ID_SYMBOL,
			       strlen(MODULE_ID_SYMBOL));
		return ANSWER_GIVEN;
	}
	/* It has three words: the field's size, its count and its offset. */
	if (request->thread && take_number(&request->text, &address, ':'))
		task_read(request->thread->task, address + 2 * sizeof(*offset),
			  offset, sizeof(*offset));
	return ANSWER_OK;
}

static int find_thread_local(struct gdb_request *request)
{
	const struct debugged *thread = take_thread(request);
	uint32_t id_offset = request->debugger->module_id_offset;
	uint64_t offset, link_map, block, module = 1;

	if (!thread || *request->text++ != ',' ||
	    !take_number(&request->text, &offset, ',') ||
	    !take_number(&request->text, &link_map, 0))
		return -EINVAL;
	/* A static program has no link map, and is the first module. */
	if (link_map &&
	    (!id_offset ||
	     task_read_word(thread->task, link_map + id_offset, &module)))
		return -ENODATA;
	block = thread_local_block(thread->task, module);
	if (!block)
		return -ENODATA;
	packet_printf(&request->answer, "%" PRIx64, block + offset);
	return ANSWER_GIVEN;
}

/*
 * gdb reads the program and its libraries itself. The supervisor may be more
 * privileged than its client, so it opens only these, and only the process's own.
 */
static int open_in_proc(const struct debugger *debugger, const char *path)
{
	static const char *const names[] = { "maps",	"smaps",
					     "cmdline", "status",
					     "stat",	"coredump_filter" };
	const struct debugged *thread;
	char folder[PROC_PATH_MAX];

	for_each_debugged(thread, debugger) {
		int length = sprintf(folder, "/proc/%d/", pid_of(thread));

		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			if (!strncmp(path, folder, length) &&
			    !strcmp(basename(path), names[i]) &&
			    thread_is_alive(thread))
				return proc_open(thread->task->tid, names[i],
						 O_RDONLY);
	}
	return -1;
}

static int close_file(struct gdb_request *request)
{
	close_at_scope_end(&request->debugger->file);
	request->debugger->file = -1;
	packet_printf(&request->answer, "F0");
	return ANSWER_GIVEN;
}

/* gdb has one of them open at a time. */
static int open_file(struct gdb_request *request)
{
	char *hex CLEANUP_FREE =
		strndup(request->text, strcspn(request->text, ","));
	struct debugger *debugger = request->debugger;
	char path[PROC_PATH_MAX] = "";

	close_at_scope_end(&debugger->file);
	debugger->file = -1;
	if (hex && hex_decode(hex, path, sizeof(path) - 1) > 0)
		debugger->file = open_in_proc(debugger, path);
	packet_printf(&request->answer, debugger->file < 0 ? "F-1,2" : "F1");
	return ANSWER_GIVEN;
}

static int read_file(struct gdb_request *request)
{
	uint64_t fd, length, offset;
	char bytes[PART_MAX];
	ssize_t size = -1;

	if (take_number(&request->text, &fd, ',') &&
	    take_number(&request->text, &length, ',') &&
	    take_number(&request->text, &offset, 0))
		size = pread(request->debugger->file, bytes,
			     MIN(length, sizeof(bytes)), (off_t)offset);
	if (size < 0) {
		packet_printf(&request->answer, "F-1,9");
		return ANSWER_GIVEN;
	}
	packet_printf(&request->answer, "F%zx;", size);
	packet_add(&request->answer, bytes, size);
	return ANSWER_GIVEN;
}

static int run_monitor_command(struct gdb_request *request)
{
	struct packet text = { 0 };
	char command[64] = "";
	int ret = 0;

	hex_decode(request->text, command, sizeof(command) - 1);
	if (!strcasecmp(command, "x87"))
		ret = registers_tell_precise(request->thread, &text);
	else
		packet_printf(
			&text,
			"%smonitor x87: show the vector registers' numbers with their excess precision\n",
			*command && strcasecmp(command, "help") != 0 ?
				"fpmode has no such command.\n" :
				"");
	if (ret)
		return ret;
	debugger_print(request->debugger, text.text);
	return ANSWER_OK;
}

const struct gdb_command gdb_queries[] = {
	{ "qSupported", list_features, false },
	{ "QStartNoAckMode", skip_acks, false },
	{ "QPassSignals:", pass_signals, false },
	{ "qAttached", tell_attached, false },
	{ "qfThreadInfo", list_threads, false },
	{ "qsThreadInfo", list_more_threads, false },
	{ "qThreadExtraInfo,", tell_thread_name, false },
	{ "qXfer:features:read:target.xml", read_description, true },
	{ "qXfer:auxv:read:", read_auxv, true },
	{ "qXfer:exec-file:read:", read_executable, true },
	{ "qXfer:siginfo:read:", read_siginfo, true },
	{ "qSymbol:", take_symbol, false },
	{ "qGetTLSAddr:", find_thread_local, false },
	{ "vFile:open:", open_file, false },
	{ "vFile:pread:", read_file, false },
	{ "vFile:close:", close_file, false },
	{ "qRcmd,", run_monitor_command, true },
	{},
};
