// SPDX-License-Identifier: LGPL-2.1-or-later
/* A task has executed a program: decide what it gets, and give it that. */
#include <fcntl.h>

#include "base/file.h"
#include "base/proc.h"
#include "binary/elf/traits.h"
#include "supervisor/arch/arch.h"
#include "supervisor/core/core.h"

int process_read_executable(struct process *process)
{
	char link[PROC_PATH_MAX], path[PATH_MAX] = "", *copy;

	/* A program that may be executed but not read shows only its name. */
	if (readlink(proc_path(link, process->pid, "exe"), path,
		     sizeof(path) - 1) < 0) {
		proc_read(process->pid, "comm", path, sizeof(path) - 1);
		path[strcspn(path, "\n")] = '\0';
	}
	copy = strdup(path);
	if (!copy)
		return -ENOMEM;
	free(process->executable);
	process->executable = copy;
	return 0;
}

/* Whichever thread executes takes the leader's tid, and the others are gone. */
static void start_image(struct task *task)
{
	struct process *process = task->process;
	long former_tid = task_event_message(task);
	struct task *next;

	for (struct task *other = LIST_FIRST(&process->tasks); other;
	     other = next) {
		next = LIST_NEXT(other, thread_link);
		if (other->tid == former_tid)
			task->policy = other->policy;
		if (other != task)
			task_destroy(other);
	}
	process_forget_image(task);
	task->in_force = task->pending = (struct register_change){ 0 };
	process->reloads = (struct reload_search){ 0 };
	process->compat = arch_is_compat(task);
	process_read_executable(process);
}

static bool is_selected(const struct task *task)
{
	const struct program_rules *rules = &task->supervisor->rules;
	char invoked[PATH_MAX];

	if (task->process->first && rules->exempt_first)
		return true;
	task_read_exec_name(task, invoked);
	return program_rules_select(rules, invoked, task->process->executable);
}

static bool environment_has(const struct process *process, const char *text)
{
	char path[PROC_PATH_MAX];

	for_each_line(variable, proc_path(path, process->pid, "environ"), '\0')
		if (strstr(variable.line, text))
			return true;
	return false;
}

static void report_tracer(const struct task *task, bool sanitized)
{
	const struct supervisor_options *options = &task->supervisor->options;
	const char *why = "uses ptrace itself", *loss, *remedy = "";

	if (sanitized) {
		why = "checks for leaks with ptrace";
		remedy = "; set ASAN_OPTIONS=" LEAK_CHECK_OFF;
	}
	if (options->agents.count && options->beside_module) {
		loss = "only register settings reach it";
	} else if (options->agents.count) {
		loss = "only register settings reach it, and nothing reaches its children";
	} else if (options->beside_module) {
		return;
	} else {
		loss = "its children and signal handlers get the default mode";
		remedy = "; the module has no such limit";
		if (sanitized)
			remedy = "; set ASAN_OPTIONS=" LEAK_CHECK_OFF
				 " or load the module";
	}
	task_notice(task, NOTICE_ESCAPE, "%s %s, so %s%s",
		    task->process->executable, why, loss, remedy);
}

/* A task has only one tracer, so step aside for a program that needs to be one. */
static bool release_if_tracer(struct task *task,
			      const struct program_traits *traits)
{
	bool sanitized = traits->checks_leaks &&
			 !environment_has(task->process, LEAK_CHECK_OFF);

	if (!sanitized && !traits->uses_ptrace)
		return false;
	report_tracer(task, sanitized);
	task_detach(task);
	return true;
}

static int apply_policy(struct task *task, const struct program_traits *traits)
{
	struct process *process = task->process;
	const struct plan *plan = task->supervisor->options.plan;

	if (HOST_ARCH == ARCH_ARM64 && process->compat) {
		task_notice(
			task, NOTICE_ESCAPE,
			"%s is a 32-bit Arm program, and runs in the default mode",
			process->executable);
		return 0;
	}
	process->selected = task->supervisor->anything_selected = true;
	task->in_force = task->policy;
	task_notice(task, NOTICE_APPLIED, "%s", process->executable);
	if (traits->is_emulator && plan && !plan_is_empty(plan))
		task_notice(task, NOTICE_ESCAPE, "%s " EMULATOR_ESCAPE,
			    process->executable);
	return task_change_fp(task, &task->policy);
}

int serve_exec(struct task *task)
{
	struct supervisor *supervisor = task->supervisor;
	struct process *process = task->process;
	struct program_traits traits;
	char path[PROC_PATH_MAX];
	int ret;

	start_image(task);
	process->first = supervisor->root_is_launcher;
	supervisor->root_is_launcher = false;

	ret = release_if_privileged(task);
	if (ret)
		return ret;
	program_traits_read(&traits, proc_path(path, process->pid, "exe"),
			    process->executable);
	if (is_selected(task))
		ret = apply_policy(task, &traits);
	if (ret == -ESRCH)
		return -ESRCH;
	if (release_if_tracer(task, &traits))
		return STOP_DETACHED;

	/* An inner fpmode must be free to leave for a supervisor of its own. */
	if (!process->selected || traits.is_fpmode ||
	    !supervisor->options.agents.count)
		return 0;
	if (process_open_files(process)) {
		task_notice(
			task, NOTICE_ESCAPE,
			"%s cannot be read, so only register settings reach it",
			process->executable);
		return 0;
	}
	dispositions_init(task);
	ret = space_create(task);
	call_agents(task, new_task);
	ret = ret ?: call_agents(task, exec);
	return check_hook(task, NULL, ret ?: space_refresh(task));
}
