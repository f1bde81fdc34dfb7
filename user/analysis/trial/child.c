// SPDX-License-Identifier: LGPL-2.1-or-later
/* Turns the monitor's child into the program, and records what happens to it. */
#include <string.h>

#include "agents/quiet/agent.h"
#include "agents/witness/agent.h"
#include "analysis/trial/monitor.h"
#include "base/clock.h"
#include "base/util.h"
#include "binary/elf/traits.h"

static void record_notice(const struct notice *notice, void *context)
{
	struct monitor *monitor = context;

	if (notice->kind == NOTICE_APPLIED) {
		monitor->applied = true;
	} else if (notice->kind == NOTICE_HELD) {
		monitor->trial.overruled = true;
	} else if (notice->kind == NOTICE_ESCAPE &&
		   monitor->escape_count < ESCAPES_MAX) {
		error_format(&monitor->escapes[monitor->escape_count++], "%s",
			     notice->text);
	} else if (notice->kind == NOTICE_FAILURE && !monitor->failed) {
		error_format(&monitor->trial.failure, "%s", notice->text);
		monitor->failed = true;
	}
}

static bool allow_site(const struct rewrite_site *offered, void *context)
{
	const site_list *only = ((struct monitor *)context)->trial.only;
	struct site_id site = { .address = offered->address };

	if (only->count)
		site.object = site_object_id(offered->object);
	return array_search(only, &site, site_order);
}

/* Every program runs some of libc's floating point, so that alone says nothing. */
static bool is_telling(const struct monitor *monitor,
		       const struct rewrite_site *site)
{
	return monitor->hides_features ||
	       !strncmp(basename(site->object), "libm", 4);
}

static void record_site(const struct rewrite_site *site, void *context)
{
	struct monitor *monitor = context;

	if (!site->c_library)
		monitor->trial.changed_program = true;
	else if (is_telling(monitor, site))
		monitor->trial.changed_libc = true;
	monitor->trial.guesses |= site->guesses;
	if (monitor->log)
		site_log_add(monitor->log, site);
}

static bool leaves_defaults(const struct plan *plan)
{
	struct fp_state initial = fp_state_initial(HOST_ARCH);

	return fp_state_has(&initial, &plan->registers);
}

static void make_placebo(struct launch *launch)
{
	struct register_change *registers = &launch->plan.registers;

	for_each_register(r)
		registers->value[r] = register_table[r].initial &
				      registers->mask[r];
	memset(launch->plan.held, 0, sizeof(launch->plan.held));
	launch->rewrite.is_placebo = true;
}

/* Some of AVX-512 names its own rounding, and never traps. */
static int add_quiet_agent(struct launch *launch, struct error *error)
{
	const struct register_change *change = &launch->plan.registers;
	uint32_t changed = change->mask[FPREG_MXCSR] &
			   (change->value[FPREG_MXCSR] ^
			    register_table[FPREG_MXCSR].initial);
	struct quiet_options quiet = {
		.consequence =
			"obey neither --round nor --trap; try --hide-cpu=avx512 as well",
	};

	if (launch->plan.arithmetic.of[SETTING_HIDE_CPU] & FEATURE_AVX512)
		quiet.consequence = "obey neither --round nor --trap";
	if (changed & setting_table[SETTING_ROUND].mask[FPREG_MXCSR])
		quiet.ignored |= IGNORES_ROUNDING;
	if (changed & setting_table[SETTING_TRAP].mask[FPREG_MXCSR])
		quiet.ignored |= IGNORES_TRAPS;
	return quiet_agent_add(&launch->agents, quiet, error);
}

static int prepare(struct monitor *monitor, struct launch *launch,
		   struct error *error)
{
	int ret = launch_prepare(launch, error);

	if (ret)
		return ret;
	if (launch->nested)
		return error_set(
			error, -EBUSY,
			"this process is already under 'fpmode run', whose mode every run would share; start it outside");
	monitor->trial.rewrites = plan_rewrites(&launch->plan);
	/* Most platforms hide AVX-512, which the C library's maths does not use. */
	monitor->hides_features = mode_names(launch->mode, SETTING_HIDE_CPU) ||
				  launch->plan.arithmetic.of[SETTING_HIDE_CPU] &
					  ~FEATURE_AVX512;
	monitor->trial.sets_registers = !leaves_defaults(&launch->plan);
	if (monitor->trial.placebo)
		make_placebo(launch);
	/* Only a supervisor sees what escapes the mode, such as a JVM. */
	launch->always_supervise = launch->backend != BACKEND_MODULE;
	/* No supervisor will confirm it, but the module takes the policy or fails. */
	monitor->applied = !launch->always_supervise &&
			   !launch_needs_agents(launch);
	ret = launch_add_agents(launch, error);
	if (!ret && monitor->trial.witness)
		ret = witness_agent_add(&launch->agents, monitor->trial.witness,
					error);
	return ret || monitor->applied ? ret : add_quiet_agent(launch, error);
}

static void launch_in_mode(struct monitor *monitor)
{
	static struct launch launch;
	int ret;

	launch.mode = monitor->trial.mode;
	launch.argv = monitor->subject.argv;
	launch.backend = monitor->subject.backend;
	launch.is_local = monitor->trial.is_local || monitor->trial.only;
	launch.notice = record_notice;
	launch.context = monitor;
	launch.rewrite.allow = monitor->trial.only ? allow_site : NULL;
	launch.rewrite.changed = record_site;
	launch.rewrite.context = monitor;
	launch.keep_fd = monitor->log ? site_log_fd(monitor->log) : 0;
	ret = prepare(monitor, &launch, &monitor->trial.failure);
	monitor->refused = ret;
	if (!ret) {
		monitor->start = clock_seconds();
		ret = launch_exec(&launch, &monitor->trial.failure);
		monitor->failed = true;
	}
	if (launch.exec_failed)
		monitor->ret = ret;
}

/* execvp() would have a shell read a foreign binary as a script. */
static void execute(const char *name, char *const *argv)
{
	struct program_traits traits = {};

	if (strchr(name, '/'))
		program_traits_read(&traits, name, name);
	if (traits.machine)
		execv(name, argv);
	else
		execvp(name, argv);
}

static void launch_natively(struct monitor *monitor)
{
	const char *name = monitor->subject.argv[0];

	monitor->applied = true;
	monitor->start = clock_seconds();
	execute(name, monitor->subject.argv);
	monitor->ret = error_set(&monitor->trial.failure, last_error(),
				 "cannot run %s: %m", name);
	if (monitor->ret == -ENOENT && !strchr(name, '/') &&
	    !access(name, X_OK))
		error_append(&monitor->trial.failure,
			     "; put ./ before a name in this folder");
	else if (monitor->ret == -ENOEXEC)
		error_append(&monitor->trial.failure,
			     "; use a build for this machine");
}

void monitor_launch(struct monitor *monitor)
{
	if (monitor->trial.mode)
		launch_in_mode(monitor);
	else
		launch_natively(monitor);
	_exit(EXIT_FAILURE);
}
