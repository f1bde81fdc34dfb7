// SPDX-License-Identifier: LGPL-2.1-or-later
#include "cli/commands/trace/trace.h"

#include <elf.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/util.h"
#include "binary/elf/traits.h"
#include "cli/command.h"
#include "control/launch.h"
#include "control/spawn.h"

#define DURATION_MAX (366 * 24 * 3600)

struct session {
	struct trace_outcome outcome;
	struct trace_log log;
	struct supervisor *supervisor;
	const char *output; /* the pattern, or NULL for standard error */
	char path[PATH_MAX];
	unsigned int duration;
	bool json, failed, nested;
};

/* Signal handlers need it. */
static struct session session;

static unsigned int parse_events(const char *text)
{
	static const struct choice choices[] = {
		{ .name = "subnormal", .value = EVENTS_SUBNORMAL },
		{ .name = "denormal", .value = EVENTS_SUBNORMAL },
		{ .name = "invalid", .value = BIT(EVENT_INVALID) },
		{ .name = "nan", .value = BIT(EVENT_INVALID) },
		{ .name = "divide", .value = BIT(EVENT_DIVIDE) },
		{ .name = "overflow", .value = BIT(EVENT_OVERFLOW) },
		{ .name = "convert", .value = BIT(EVENT_CONVERT) },
		{ .name = "all", .value = EVENTS_ALL },
		{},
	};
	char *copy = must(strdup(text)), *rest = copy, *word;
	unsigned int events = 0;

	while ((word = strsep(&rest, ", \t\r\n"))) {
		const struct choice *choice = choices;

		while (choice->name && strcasecmp(choice->name, word) != 0)
			choice++;
		events |= choice->value;
		if (!choice->name && (*word || (!rest && !events)))
			die_usage(
				"--events: '%s' is none of subnormal, invalid, divide, overflow, convert and all",
				word);
	}
	free(copy);
	return events;
}

static void expand_output(pid_t pid)
{
	FILE *path = must(fmemopen(session.path, sizeof(session.path), "w"));
	struct utsname host;

	uname(&host);
	for (const char *at = session.output; *at; at++) {
		if (*at != '%' || *++at == '%')
			fputc(*at, path);
		else if (*at == 'p')
			fprintf(path, "%d", pid);
		else if (*at == 'h')
			fputs(host.nodename, path);
		else
			die_usage(
				"--output: after %% comes p (the pid), h (the host) or another %%");
	}
	if (!*session.output)
		die_usage("--output: the name is empty");
	if (ftell(path) >= PATH_MAX - 1)
		die_usage("--output: the name is too long");
	fclose(path);
}

/* Before the program starts, and without touching an earlier report. */
static void check_output(pid_t pid)
{
	char copy[PATH_MAX];
	const char *writable = session.path;
	struct stat file;

	if (!session.output || !strcmp(session.output, "-"))
		return;
	expand_output(pid);
	if (stat(session.path, &file))
		writable = dirname(memcpy(copy, session.path, sizeof(copy)));
	else if (S_ISDIR(file.st_mode))
		die("cannot write %s: %s", session.path, strerror(EISDIR));
	if (eaccess(writable, W_OK))
		die("cannot write %s: %m", session.path);
}

static FILE *open_report(void)
{
	static char buffer[BUFSIZ];
	FILE *stream;

	if (session.output && !strcmp(session.output, "-"))
		return stdout;
	if (session.output) {
		expand_output(session.outcome.pid);
		stream = fopen(session.path, "we");
		if (stream)
			return stream;
		say("cannot write %s: %m; here is the report", session.path);
		session.failed = true;
	}
	/* A table is written a byte at a time. */
	setvbuf(stderr, buffer, _IOFBF, sizeof(buffer));
	return stderr;
}

/* Now, since this process may be about to end by the program's signal. */
static void close_report(FILE *stream)
{
	if (stream == stderr)
		fflush(stream);
	else if (stream == stdout)
		finish_output(0);
	else if (fflush(stream) || ferror(stream) || fclose(stream))
		die("cannot write %s: %m", session.path);
}

static void write_report(void)
{
	struct trace_outcome *outcome = &session.outcome;
	FILE *stream;

	must_succeed(trace_report_build(&outcome->report, &session.log));
	add_coverage_notes(outcome);
	stream = open_report();
	if (session.json)
		print_trace_json(outcome, stream);
	else
		print_trace(outcome, stream);
	close_report(stream);
	trace_report_free(&outcome->report);
	log_free(&session.log);
}

static void take_notice(const struct notice *notice,
			void *context __attribute__((unused)))
{
	if (notice->kind == NOTICE_APPLIED &&
	    !strcmp(strrchr(notice->text, '/') ?: "", "/fpmode") &&
	    !session.nested) {
		add_note(
			&session.outcome,
			"what an inner fpmode starts is not traced; give the mode to trace itself");
		session.nested = true;
	}
	if (notice->kind == NOTICE_DUMP)
		say("%s", notice->text);
	if (notice->kind != NOTICE_ESCAPE && notice->kind != NOTICE_FAILURE)
		return;
	add_note(&session.outcome, "%s", notice->text);
	session.failed |= notice->kind == NOTICE_FAILURE;
	if (session.output)
		say("%s", notice->text);
}

static const char *find_obstacle(const struct launch *launch)
{
	const struct trace_options *options = &session.outcome.options;
	struct program_traits traits;
	bool is_i386;

	program_traits_read(&traits, launch->path, launch->path);
	is_i386 = HOST_ARCH == ARCH_X86 && traits.machine == EM_386;
	if (traits.is_emulator ||
	    (traits.machine && !is_i386 &&
	     traits.machine !=
		     (HOST_ARCH == ARCH_X86 ? EM_X86_64 : EM_AARCH64)))
		return "does not compute on this processor, so it cannot be traced";
	if (traits.machine && file_grants_privileges(launch->path))
		return "is privileged, so it cannot be traced; gain the privileges first, as in 'sudo fpmode trace ...'";
	if (traits.uses_ptrace)
		return "uses ptrace itself, so it cannot be traced; start it, and attach with --pid";
	if (traits.checks_leaks &&
	    !strstr(getenv("ASAN_OPTIONS") ?: "", LEAK_CHECK_OFF) &&
	    !strstr(getenv("LSAN_OPTIONS") ?: "", LEAK_CHECK_OFF))
		return "checks for leaks with ptrace, so it cannot be traced; set ASAN_OPTIONS=" LEAK_CHECK_OFF;
	if (options->count && is_i386)
		return "is an i386 program, and --count rewrites only x86-64 code; trace it without";
	return NULL;
}

static void check_count(const struct plan *plan)
{
#ifdef __x86_64__
	if (plan_rewrites(plan))
		die_usage(
			"--count cannot go with arithmetic settings; use register settings, or trace without it");
	if (!__builtin_cpu_supports("avx2") &&
	    (__builtin_cpu_supports("avx") ||
	     !__builtin_cpu_supports("sse4.2")))
		die("--count needs a processor with AVX2, or with SSE4.2 and no AVX; trace without it");
#else
	(void)plan;
	die("--count rewrites x86-64 code, and this is an AArch64 machine; trace without it");
#endif
}

static int add_agents(struct launch *launch, struct error *error)
{
	struct trace_options *options = &session.outcome.options;
	const char *obstacle = find_obstacle(launch);
	struct agent_list *list = &launch->agents;
	struct agent *tracer;
	int ret;

	if (obstacle)
		return error_set(error, -EOPNOTSUPP, "%s %s", launch->path,
				 obstacle);
	if (options->count)
		check_count(&launch->plan);
	else if (!plan_rewrites(&launch->plan) &&
		 (launch->plan.only.count || launch->plan.skip.count))
		die_usage(
			"--only and --skip limit rewriting, so they need --count or an arithmetic setting");
	options->plan = &launch->plan;
	ret = trace_agent_create(&tracer, options, &session.log, error);
	if (!ret && options->count) {
		trace_agent_rewrite_options(tracer, &launch->rewrite);
		ret = rewrite_agent_create(&list->agents[list->count++],
					   &launch->plan, &launch->rewrite,
					   error);
	}
	ret = ret ?: launch_add_agents(launch, error);
	if (ret)
		return ret;
	if (options->count || plan_rewrites(&launch->plan))
		trace_agent_follow(tracer, list->agents[0]);
	list->agents[list->count++] = tracer;
	return 0;
}

/* The terminal's signals have reached the program by themselves. */
static void pass_on_signal(int signal, siginfo_t *info,
			   void *context __attribute__((unused)))
{
	int saved = errno;

	if (supervisor_exit_status(session.supervisor) != -1)
		raise(SIGALRM);
	else if (info->si_code != SI_KERNEL || signal == SIGHUP)
		kill(session.outcome.pid, signal);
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

/* As the program did, so that a shell reports the same. */
static int end_like(int status)
{
	sigset_t all;

	if (session.failed)
		return EXIT_LAUNCHER_FAILED;
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&all);
	sigaddset(&all, WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &all, NULL);
	raise(WTERMSIG(status));
	return 128 + WTERMSIG(status);
}

static int trace_program(struct arguments *args)
{
	static struct launch launch;
	struct error error;
	sigset_t stop;
	int ret, status;

	launch.mode = &args->mode;
	launch.argv = args->operands;
	launch.backend = args->backend;
	launch.notice = take_notice;
	check_output(getpid());
	ret = launch_prepare(&launch, &error) ?: add_agents(&launch, &error);
	ret = ret ?: launch_child(&launch, &session.supervisor, &error);
	if (ret < 0) {
		say("%s", error.text);
		return launch_exit_status(&launch, ret);
	}
	session.outcome.pid = ret;
	sigemptyset(&stop);
	sigaddset(&stop, SIGALRM);
	pass_on_signals(true);
	signal(SIGPIPE, SIG_IGN);
	/* An alarm that was set for the program is passed on too. */
	while (supervisor_run(session.supervisor, &stop) &&
	       supervisor_exit_status(session.supervisor) == -1)
		kill(session.outcome.pid, SIGALRM);
	supervisor_detach(session.supervisor);
	pass_on_signals(false);
	status = supervisor_exit_status(session.supervisor);
	supervisor_destroy(session.supervisor);
	write_report();
	return end_like(status);
}

static int trace_process(void)
{
	static const int harmless[] = { SIGWINCH, SIGURG,  SIGCONT, SIGTSTP,
					SIGTTIN,  SIGTTOU, SIGPIPE };
	struct supervisor_options options = { .agents.count = 1,
					      .notice = take_notice };
	pid_t pid = session.outcome.pid;
	struct error error = { "out of memory" };
	sigset_t stop;

	check_output(pid);
	/* To die or be suspended now would do the same to the process. */
	sigfillset(&stop);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		sigdelset(&stop, harmless[i]);
	if (trace_agent_create(options.agents.agents, &session.outcome.options,
			       &session.log, &error) ||
	    supervisor_create(&session.supervisor, &options) ||
	    supervisor_adopt(session.supervisor, pid, &error))
		die("%d: %s", pid, error.text);
	if (!session.duration && (session.output || isatty(STDERR_FILENO)))
		say("tracing process %d; Ctrl-C detaches and reports", pid);
	alarm(session.duration);
	supervisor_run(session.supervisor, &stop);
	supervisor_detach(session.supervisor);
	supervisor_destroy(session.supervisor);
	write_report();
	return session.failed ? EXIT_LAUNCHER_FAILED : 0;
}

static void check_usage(const struct arguments *args)
{
	const struct trace_options *options = &session.outcome.options;

	if (options->attached && args->operand_count)
		die_usage("give a program or --pid, not both");
	if (!options->attached && !args->operand_count)
		die_usage("no program or --pid given");
	if (options->attached && args->mode.named)
		die_usage(
			"--pid leaves the process in its mode; change that with 'fpmode set'");
	if (options->attached && options->count)
		die_usage(
			"--count rewrites a program as it starts, so it cannot go with --pid");
	if (!options->attached && session.duration)
		die_usage(
			"--duration goes with --pid; a program is traced until it ends");
	if (options->count && !(options->events & EVENTS_SUBNORMAL))
		die_usage(
			"--count counts subnormals, so --events must include them");
}

static int trace_main(struct arguments *args)
{
	struct trace_options *options = &session.outcome.options;
	int key;

	while ((key = next_option(args)) != -1) {
		if (key == 'e')
			options->events |= parse_events(args->value);
		else if (key == 'o')
			session.output = args->value;
		else if (key == 'd')
			session.duration = option_number(
				"--duration", args->value, 1, DURATION_MAX);
		else if (key == 'p' && options->attached)
			die_usage("--pid takes one process");
		else if (key == 'p')
			session.outcome.pid = (pid_t)option_number(
				"--pid", args->value, 1, INT_MAX);
		options->attached |= key == 'p';
		options->count |= key == 'c';
		session.json |= key == 'J';
	}
	options->events = options->events ?: EVENTS_SUBNORMAL;
	check_usage(args);
	return options->attached ? trace_process() : trace_program(args);
}

const struct command trace_command = {
	.name = "trace",
	.summary = "find subnormals, NaNs and changes of mode, by source line",
	.usage = "[OPTION...] [MODE] [--] PROG [ARG...]\n"
		 "[OPTION...] --pid PID",
	.description =
		"Rare events are all seen and dense ones are sampled; the report says which, and\n"
		"names whatever changed the mode for good. It goes to standard error when the\n"
		"program ends. The exit status is the program's, or 125, 126 or 127 as for run.\n"
		"With --pid, Ctrl-C detaches and leaves the process as it was.",
	.examples = "fpmode trace ./synth\n"
		    "fpmode trace --count ./synth\n"
		    "fpmode trace --events=invalid ./solver\n"
		    "fpmode trace python3 -c 'import gevent'\n"
		    "fpmode trace --json -o trace.%p.json ./rank\n"
		    "fpmode trace --pid 1234 --duration 10",
	.options =
		(const struct command_option[]){
			{ "events", 'e', "LIST",
			  "subnormal (default), invalid, divide, overflow, convert, all" },
			{ "count", 'c', NULL,
			  "count every subnormal operation, by rewriting" },
			{ "pid", 'p', "PID",
			  "trace a process that is running" },
			{ "duration", 'd', "SECONDS",
			  "with --pid, detach after this long" },
			{ "output", 'o', "FILE",
			  "write the report there; %p is the pid, %h the host" },
			OPTION_JSON,
			{},
		},
	.flags = TAKES_MODE | TAKES_BACKEND | TAKES_PROGRAM,
	.failure_status = EXIT_LAUNCHER_FAILED,
	.main = trace_main,
};
