// SPDX-License-Identifier: LGPL-2.1-or-later
/* Runs the supervisor with the tracing agent, on a new or a running process. */
#include "agents/quiet/agent.h"
#include "analysis/trace/session.h"
#include "base/util.h"

/* The signal handler needs these two. */
static struct supervisor *supervisor;
static pid_t program;

static void take_notice(const struct notice *notice, void *context)
{
	struct trace_session *session = context;

	if (notice->kind == NOTICE_APPLIED && !session->nested &&
	    !strcmp(strrchr(notice->text, '/') ?: "", "/fpmode")) {
		trace_note(
			session,
			"what an inner fpmode starts is not traced; give the mode to trace itself");
		session->nested = true;
	}
	if (notice->kind == NOTICE_ESCAPE || notice->kind == NOTICE_FAILURE)
		trace_note(session, "%s", notice->text);
	session->failed |= notice->kind == NOTICE_FAILURE;
	session->notice(notice, NULL);
}

static const char *find_misuse(const struct plan *plan, bool count)
{
	if (count && HOST_ARCH == ARCH_X86 && plan_changes_arithmetic(plan))
		return "--count cannot go with arithmetic settings other than --hide-cpu; use register settings, or trace without it";
	if (!count && !plan_rewrites(plan) &&
	    (plan->only.count || plan->skip.count))
		return "--only and --skip limit rewriting, so they need --count or an arithmetic setting";
	return NULL;
}

static const char *why_count_fails(void)
{
#ifdef __x86_64__
	if (!__builtin_cpu_supports("avx2") &&
	    (__builtin_cpu_supports("avx") ||
	     !__builtin_cpu_supports("sse4.2")))
		return "--count needs a processor with AVX2, or with SSE4.2 and no AVX; trace without it";
	return NULL;
#else
	return "--count rewrites x86-64 code, and this is an AArch64 machine; trace without it";
#endif
}

static int check_launch(struct trace_session *session, struct error *error)
{
	bool count = session->options.count;
	const char *why = find_misuse(&session->launch.plan, count);

	session->is_misuse = why;
	if (!why && count)
		why = why_count_fails();
	return why ? error_set(error, -EINVAL, "%s", why) : 0;
}

/* Counters see subnormals in what raises no exception, but nothing else. */
static int add_quiet_agent(struct agent_list *list,
			   const struct trace_options *options,
			   struct error *error)
{
	struct quiet_options quiet = {
		.ignored = IGNORES_TRAPS,
		.consequence =
			"raise no exceptions, so their events were not seen; try --hide-cpu=avx512, or --count for subnormals",
		.attached = options->attached,
	};

	if (options->count && !(options->events & ~EVENTS_SUBNORMAL))
		return 0;
	return quiet_agent_add(list, quiet, error);
}

static int add_agents(struct trace_session *session, struct error *error)
{
	struct trace_options *options = &session->options;
	struct launch *launch = &session->launch;
	struct agent_list *list = &launch->agents;
	struct agent *tracer;
	int ret;

	options->plan = &launch->plan;
	ret = trace_agent_create(&tracer, options, &session->log, error);
	if (!ret && options->count) {
		if (trace_agent_rewrite_options(tracer, &launch->rewrite))
			return error_no_memory(error);
		if (!plan_rewrites(&launch->plan))
			ret = rewrite_agent_create(&list->agents[list->count++],
						   &launch->plan,
						   &launch->rewrite, error);
	}
	ret = ret ?: launch_add_agents(launch, error);
	if (!ret)
		list->agents[list->count++] = tracer;
	return ret ?: add_quiet_agent(list, options, error);
}

/* The terminal's signals have reached the program by themselves. */
static void pass_on_signal(int signal, siginfo_t *info,
			   void *context __attribute__((unused)))
{
	int saved = errno;

	if (supervisor_exit_status(supervisor) != -1)
		raise(SIGALRM);
	else if (info->si_code != SI_KERNEL || signal == SIGHUP)
		kill(program, signal);
	errno = saved;
}

static void pass_on_signals(bool on)
{
	static const int signals[] = { SIGHUP,	SIGINT,	 SIGQUIT,
				       SIGTERM, SIGUSR1, SIGUSR2 };
	struct sigaction action = { .sa_sigaction = pass_on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	if (!on)
		action = (struct sigaction){ .sa_handler = SIG_DFL };
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &action, NULL);
}

static int trace_program(struct trace_session *session, struct error *error)
{
	struct launch *launch = &session->launch;
	sigset_t stop;
	int ret;

	launch->is_traced = true;
	launch->is_counted = session->options.count;
	launch->notice = take_notice;
	launch->context = session;
	ret = launch_prepare(launch, error) ?: check_launch(session, error);
	ret = ret ?: add_agents(session, error);
	ret = ret ?: launch_child(launch, &supervisor, error);
	if (ret < 0)
		return ret;
	session->pid = program = ret;
	sigemptyset(&stop);
	sigaddset(&stop, SIGALRM);
	pass_on_signals(true);
	signal(SIGPIPE, SIG_IGN);
	/* An alarm that was set for the program is passed on too. */
	while ((ret = supervisor_run(supervisor, &stop)) &&
	       supervisor_exit_status(supervisor) == -1)
		kill(program, SIGALRM);
	if (ret)
		trace_note(
			session,
			"some of the program's descendants were still running when the trace was stopped");
	supervisor_detach(supervisor);
	pass_on_signals(false);
	session->status = supervisor_exit_status(supervisor);
	return 0;
}

static int trace_process(struct trace_session *session, struct error *error)
{
	static const int harmless[] = { SIGWINCH, SIGURG,  SIGCONT, SIGTSTP,
					SIGTTIN,  SIGTTOU, SIGPIPE };
	struct supervisor_options options = { .agents.count = 1,
					      .notice = take_notice,
					      .context = session };
	struct error why = { "out of memory" };
	sigset_t stop;
	int ret;

	/* If this process died or was suspended now, so would the traced one. */
	sigfillset(&stop);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		sigdelset(&stop, harmless[i]);
	ret = trace_agent_create(options.agents.agents, &session->options,
				 &session->log, &why);
	ret = ret ?: add_quiet_agent(&options.agents, &session->options, &why);
	ret = ret ?: supervisor_create(&supervisor, &options);
	ret = ret ?: supervisor_adopt(supervisor, session->pid, &why);
	if (ret)
		return error_set(error, ret, "%d: %s", session->pid, why.text);
	session->on_attach();
	alarm(session->duration);
	supervisor_run(supervisor, &stop);
	supervisor_detach(supervisor);
	return 0;
}

int trace_session_run(struct trace_session *session, struct error *error)
{
	int ret = session->options.attached ? trace_process(session, error) :
					      trace_program(session, error);

	if (ret)
		return ret;
	supervisor_destroy(supervisor);
	trace_note_coverage(session);
	if (trace_report_build(&session->report, &session->log) ||
	    session->lost_a_note)
		return error_no_memory(error);
	return 0;
}

void trace_session_free(struct trace_session *session)
{
	trace_report_free(&session->report);
	log_free(&session->log);
	text_list_free(&session->notes);
}
