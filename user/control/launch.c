// SPDX-License-Identifier: LGPL-2.1-or-later
/* Starting a program, once launch_prepare() has agreed to it. */
#include <sys/socket.h>
#include <stdnoreturn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/util.h"
#include "control/launch.h"
#include "module/module.h"
#include "supervisor/core/daemon.h"
#include "supervisor/requests/nesting.h"
#include "supervisor/space/reloads.h"

bool launch_needs_agents(const struct launch *launch)
{
	return plan_rewrites(&launch->plan) || plan_holds(&launch->plan);
}

bool launch_may_trap(const struct launch *launch)
{
	return change_enables_traps(&launch->plan.registers) &&
	       (!launch->has_module || launch->backend == BACKEND_PTRACE ||
		launch->always_supervise || launch_needs_agents(launch));
}

int launch_exec_error(struct launch *launch, int ret, struct error *error)
{
	bool found = *launch->path && !access(launch->path, F_OK);

	launch->exec_failed = true;
	return error_set(error, ret, "cannot run '%s': %s", launch->argv[0],
			 ret == -ENOENT && found ?
				 "its interpreter is missing" :
				 strerror(-ret));
}

int launch_exit_status(const struct launch *launch, int ret)
{
	if (!launch->exec_failed)
		return 125;
	return ret == -ENOENT ? 127 : 126;
}

static int set_module_policy(const struct register_change *registers,
			     const struct program_rules *rules,
			     struct error *error)
{
	struct module *module CLEANUP_MODULE = NULL;

	return module_open(&module, error) ?:
		       module_set_policy(module, registers, rules, error);
}

/*
 * An inherited policy has been merged into the plan. If the module will not let
 * go of it, the supervisor's settings still come last, and win.
 */
static void drop_module_policy(const struct launch *launch)
{
	static const struct register_change none;
	static const struct program_rules no_rules;

	if (launch->has_module)
		set_module_policy(&none, &no_rules, NULL);
}

/* 1 if the module has taken the register settings, and 0 if it has none. */
static int offer_to_module(const struct launch *launch, struct error *error)
{
	const struct register_change *registers = &launch->plan.registers;
	struct program_rules rules;
	int ret;

	if (launch->has_module && launch->backend != BACKEND_PTRACE &&
	    !register_change_is_empty(registers)) {
		program_rules_from_plan(&rules, &launch->plan);
		ret = set_module_policy(registers, &rules, error);
		if (!ret || launch->backend == BACKEND_MODULE)
			return ret ?: 1;
	}
	drop_module_policy(launch);
	return 0;
}

static struct supervisor_options supervisor_options(const struct launch *launch,
						    bool use_module)
{
	return (struct supervisor_options){
		.plan = &launch->plan,
		.beside_module = use_module,
		.agents = launch->agents,
		.debugger_fd = launch->is_debugged ? launch->keep_fd : 0,
		.report_trap = launch->report_trap,
		.notice = launch->notice,
		.context = launch->context,
	};
}

static int execute(struct launch *launch, struct error *error)
{
	execvp(launch->argv[0], launch->argv);
	return launch_exec_error(launch, last_error(), error);
}

static int start_supervisor(const struct launch *launch, bool use_module,
			    struct error *error)
{
	struct supervisor_options options =
		supervisor_options(launch, use_module);
	int ret = supervisor_start_daemon(&options, launch->keep_fd, error);

	if (ret && !launch->has_module)
		backend_explain_fallback(error);
	return ret;
}

/* As `timeout 60 gradle` and `sh -c "java Main"` do, or a script of theirs. */
static bool may_start_jvm(const struct launch *launch)
{
	bool is_script = false;

	for (char *const *word = launch->argv; *word; word++)
		if (text_names_jvm(*word))
			return true;
	for_each_line(script, launch->path, '\n') {
		is_script |= !strncmp(script.line, "#!", 2);
		if (!is_script)
			break;
		if (text_names_jvm(script.line))
			return true;
	}
	return launch->is_jvm;
}

/* The module sees no further than the registers, and a JVM reloads MXCSR. */
static void supervise_if_jvm(const struct launch *launch)
{
	char text[sizeof(struct error) + 64];
	struct error why;

	if (!change_concerns_reloads(&launch->plan.registers) ||
	    !may_start_jvm(launch) || !start_supervisor(launch, true, &why) ||
	    !launch->notice)
		return;
	snprintf(text, sizeof(text), "Java code will lose the mode: %s",
		 why.text);
	launch->notice(&(struct notice){ NOTICE_ESCAPE, getpid(), text },
		       launch->context);
}

int launch_exec(struct launch *launch, struct error *error)
{
	bool sets_registers =
		!register_change_is_empty(&launch->plan.registers);
	int use_module = offer_to_module(launch, error), ret = 0;

	if (use_module < 0)
		return use_module;
	if (launch->nested)
		nesting_leave();
	if (launch->always_supervise || launch->agents.count ||
	    (sets_registers && !use_module))
		ret = start_supervisor(launch, use_module, error);
	else if (use_module)
		supervise_if_jvm(launch);
	if (!ret && (!plan_is_empty(&launch->plan) || launch->agents.count))
		ret = caches_guard(error);
	return ret ?: execute(launch, error);
}

static bool send_word(int channel, int word)
{
	return send(channel, &word, sizeof(word), MSG_NOSIGNAL) > 0;
}

static bool receive_word(int channel, int *word, int flags)
{
	return TEMP_FAILURE_RETRY(recv(channel, word, sizeof(*word), flags)) >
	       0;
}

/*
 * The child says that it can be seized, and waits until it has been. After that
 * it speaks only if its exec fails, and then sends the errno.
 */
static noreturn void run_child(struct launch *launch, int channel)
{
	int ret = 0;

	if (launch->nested)
		nesting_leave();
	drop_module_policy(launch);
	if (!send_word(channel, ret) || !receive_word(channel, &ret, 0))
		_exit(125);
	ret = execute(launch, NULL);
	send_word(channel, ret);
	_exit(launch_exit_status(launch, ret));
}

static int seize_child(struct launch *launch, struct supervisor *supervisor,
		       pid_t pid, int channel, struct error *error)
{
	int ret;

	if (!receive_word(channel, &ret, 0))
		return error_set(error, -ECHILD, "the launcher died");
	ret = supervisor_seize_launcher(supervisor, pid);
	if (ret)
		return supervisor_explain_refusal(ret, error);
	send_word(channel, ret);
	supervisor_await_exec(supervisor);
	if (receive_word(channel, &ret, MSG_DONTWAIT))
		return launch_exec_error(launch, ret, error);
	return 0;
}

pid_t launch_child(struct launch *launch, struct supervisor **supervisor,
		   struct error *error)
{
	struct supervisor_options options = supervisor_options(launch, false);
	int channel[2], ret;
	pid_t pid;

	/* Without a mode too: a replayed test would show an agent nothing. */
	if (caches_guard(error))
		return -ENOMEM;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel))
		return error_set(error, last_error(),
				 "cannot start the program: %m");
	pid = fork();
	if (!pid) {
		close(channel[0]);
		run_child(launch, channel[1]);
	}
	*supervisor = NULL;
	ret = pid < 0 ? last_error() : supervisor_create(supervisor, &options);
	close(channel[1]);
	if (ret)
		error_format(error, "cannot start the program: %s",
			     strerror(-ret));
	else
		ret = seize_child(launch, *supervisor, pid, channel[0], error);
	close(channel[0]);
	if (!ret)
		return pid;
	if (pid > 0)
		waitpid(pid, NULL, 0);
	if (*supervisor)
		supervisor_destroy(*supervisor);
	*supervisor = NULL;
	return ret;
}
