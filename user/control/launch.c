// SPDX-License-Identifier: LGPL-2.1-or-later
/* Starting a program, once launch_prepare() has agreed to it. */
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/util.h"
#include "control/caches.h"
#include "control/launch.h"
#include "module/module.h"
#include "supervisor/core/daemon.h"
#include "supervisor/requests/nesting.h"

bool launch_needs_agents(const struct launch *launch)
{
	return plan_rewrites(&launch->plan) || plan_holds(&launch->plan);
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
	struct module *module;
	int ret = module_open(&module, error);

	if (ret)
		return ret;
	ret = module_set_policy(module, registers, rules, error);
	module_close(module);
	return ret;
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
		launch_foretell_escapes(launch);
	if (!ret && (!plan_is_empty(&launch->plan) || launch->agents.count))
		ret = caches_guard(error);
	return ret ?: execute(launch, error);
}

/* Each side sends one of these when it has done its part. */
struct progress {
	int ret;
	bool exec_failed;
	struct error error;
};

static bool exchange(int channel, struct progress *progress)
{
	return send(channel, progress, sizeof(*progress), MSG_NOSIGNAL) > 0 &&
	       TEMP_FAILURE_RETRY(
		       recv(channel, progress, sizeof(*progress), 0)) > 0;
}

static void run_child(struct launch *launch, int channel)
{
	struct progress progress = { 0 };

	if (launch->nested)
		nesting_leave();
	drop_module_policy(launch);
	/* Without a mode too: a replayed test would show an agent nothing. */
	progress.ret = caches_guard(&progress.error);
	if (!exchange(channel, &progress) || progress.ret)
		_exit(125);
	progress.ret = execute(launch, &progress.error);
	progress.exec_failed = true;
	send(channel, &progress, sizeof(progress), MSG_NOSIGNAL);
	_exit(launch_exit_status(launch, progress.ret));
}

static int seize_child(struct launch *launch, struct supervisor *supervisor,
		       pid_t pid, int channel, struct error *error)
{
	struct progress progress = { .ret = -ECHILD,
				     .error = { "the launcher died" } };
	int ret;

	if (TEMP_FAILURE_RETRY(recv(channel, &progress, sizeof(progress), 0)) >
		    0 &&
	    !progress.ret) {
		ret = supervisor_seize_launcher(supervisor, pid);
		if (ret)
			return supervisor_explain_refusal(ret, error);
		/* A successful exec closes the channel, and leaves this as it is. */
		send(channel, &progress, sizeof(progress), MSG_NOSIGNAL);
		supervisor_await_exec(supervisor);
		recv(channel, &progress, sizeof(progress), MSG_DONTWAIT);
	}
	launch->exec_failed = progress.exec_failed;
	return progress.ret ? error_set(error, progress.ret, "%s",
					progress.error.text) :
			      0;
}

pid_t launch_child(struct launch *launch, struct supervisor **supervisor,
		   struct error *error)
{
	struct supervisor_options options = supervisor_options(launch, false);
	int channel[2], ret;
	pid_t pid;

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
