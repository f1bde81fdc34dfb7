// SPDX-License-Identifier: LGPL-2.1-or-later
/* Tells the user of failures and escapes, and kills what cannot go on. */
#include <stdarg.h>
#include <stdio.h>

#include "base/hash.h"
#include "supervisor/core/core.h"

#define FILES_NAMED 2

/* Hashes keep the memory bounded however long a tree runs. */
static bool is_new_escape(struct supervisor *supervisor, uint64_t seed,
			  const char *text)
{
	uint64_t hash = hash_bytes(seed, text, strlen(text));

	for (unsigned int i = 0; i < MIN(supervisor->escape_count, ESCAPES_MAX);
	     i++)
		if (supervisor->escapes[i] == hash)
			return false;
	supervisor->escapes[supervisor->escape_count++ % ESCAPES_MAX] = hash;
	return true;
}

void task_notice(const struct task *task, enum notice_kind kind,
		 const char *format, ...)
{
	struct supervisor *supervisor = task->supervisor;
	char text[8192];
	struct notice notice = { kind, task->process->pid, text };
	va_list args;

	if (!supervisor->options.notice)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (kind != NOTICE_ESCAPE || is_new_escape(supervisor, 0, text))
		supervisor->options.notice(&notice,
					   supervisor->options.context);
}

void task_notice_file(const struct task *task, const char *path,
		      const char *text)
{
	if (!is_new_escape(task->supervisor, hash_bytes(0, path, strlen(path)),
			   text))
		return;
	for (unsigned int turn = 1; turn <= FILES_NAMED; turn++)
		if (is_new_escape(task->supervisor, turn, text)) {
			task_notice(task, NOTICE_ESCAPE, "%s %s", path, text);
			return;
		}
	task_notice(task, NOTICE_ESCAPE,
		    "at least one more file, which -v names, %s", text);
	task_notice(task, NOTICE_DETAIL, "%s %s", path, text);
}

int task_fail(const struct task *task, int code, const char *format, ...)
{
	struct error *failure = &task->supervisor->failure;
	va_list args;

	va_start(args, format);
	vsnprintf(failure->text, sizeof(failure->text), format, args);
	va_end(args);
	return code;
}

/* For a task that was stopped: nothing else ends a stop but its tracer. */
bool task_was_killed(const struct task *task)
{
	return task_event_message(task) < 0;
}

void task_kill(struct task *task, const char *reason)
{
	task_notice(task, NOTICE_FAILURE,
		    "%s: %s; killed it rather than let it compute wrongly",
		    task->process->executable, reason);
	kill(task->process->pid, SIGKILL);
}

static int deal_with_failure(struct task *task, const struct agent *agent,
			     const char *reason)
{
	/* Whatever went wrong with a task that has been killed is no failure. */
	if (task_was_killed(task))
		return -ESRCH;
	if (agent ? agent->essential : agents_are_essential(task->supervisor)) {
		task_kill(task, reason);
		return -ESRCH;
	}
	task_notice(task, NOTICE_FAILURE, "%s: %s", task->process->executable,
		    reason);
	return 0;
}

/* A hook's @result, once a failure has been dealt with. No @agent is the core. */
int check_hook(struct task *task, const struct agent *agent, int result)
{
	char *reason = task->supervisor->failure.text;

	if (result < 0 && result != -ESRCH)
		result = deal_with_failure(
			task, agent, *reason ? reason : strerror(-result));
	*reason = '\0';
	return result;
}
