// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode trace: its options, where its report goes, and its exit status. */
#include "cli/commands/trace/trace.h"

#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/util.h"
#include "cli/command.h"
#include "cli/print/formats.h"

#define DURATION_MAX (366 * 24 * 3600)
#define TOP_ROWS 10

static struct trace_session session;
static bool has_grouping;
static size_t top; /* zero unless given */

static struct {
	const char *pattern; /* of --output; NULL for standard error */
	char path[PATH_MAX];
	bool failed; /* so the report went to standard error after all */
} output;

static const struct {
	const char *name;
	unsigned int events;
} event_names[] = {
	{ "subnormal", EVENTS_SUBNORMAL },
	{ "denormal", EVENTS_SUBNORMAL },
	{ "invalid", BIT(EVENT_INVALID) },
	{ "nan", BIT(EVENT_INVALID) },
	{ "divide", BIT(EVENT_DIVIDE) },
	{ "overflow", BIT(EVENT_OVERFLOW) },
	{ "convert", BIT(EVENT_CONVERT) },
	{ "all", EVENTS_ALL },
	{},
};

static const char *event_name(unsigned int index)
{
	return event_names[index].name;
}

static void take_events(const char *text)
{
	uint32_t chosen = option_choices("--events", text, event_name);

	for (unsigned int i = 0; event_name(i); i++)
		if (chosen & BIT(i))
			session.options.events |= event_names[i].events;
}

static const char *grouping_name(unsigned int index)
{
	static const char *const names[] = {
		[BY_LINE] = "line",
		[BY_FUNCTION] = "function",
		[BY_OBJECT] = "object",
		[BY_ADDRESS] = "address",
		NULL,
	};

	return names[index];
}

static void take_grouping(const char *text)
{
	uint32_t chosen = option_choices("--by", text, grouping_name);

	if (chosen & (chosen - 1))
		die_usage("--by takes one word, not '%s'", text);
	session.report.by = __builtin_ctz(chosen);
	has_grouping = true;
}

static void take_top(const char *text)
{
	top = strcasecmp(text, "all") ?
		      (size_t)option_number("--top, unless it is 'all',", text,
					    1, INT_MAX) :
		      SIZE_MAX;
}

static void take_pid(const char *text)
{
	if (session.options.attached)
		die_usage("--pid takes one process");
	session.pid = (pid_t)option_number("--pid", text, 1, INT_MAX);
	session.options.attached = true;
}

static void expand_output(pid_t pid)
{
	FILE *path = must(fmemopen(output.path, sizeof(output.path), "w"));
	struct utsname host;

	uname(&host);
	for (const char *at = output.pattern; *at; at++) {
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
	if (!*output.pattern)
		die_usage("--output: the name is empty");
	if (ftell(path) >= PATH_MAX - 1)
		die_usage("--output: the name is too long");
	fclose(path);
}

/* Before the program starts, and without touching an earlier report. */
static void check_output(pid_t pid)
{
	if (!output.pattern || !strcmp(output.pattern, "-"))
		return;
	expand_output(pid);
	check_writable(output.path);
}

static FILE *open_report(void)
{
	static char buffer[BUFSIZ];
	FILE *stream;

	if (output.pattern && !strcmp(output.pattern, "-"))
		return stdout;
	if (output.pattern) {
		expand_output(session.pid);
		stream = fopen(output.path, "we");
		if (stream)
			return stream;
		say("cannot write %s: %m; here is the report", output.path);
		output.failed = true;
	}
	/* A table is written a byte at a time. */
	setvbuf(stderr, buffer, _IOFBF, sizeof(buffer));
	return stderr;
}

static void write_report(void)
{
	FILE *stream = open_report();

	if (json_wanted)
		print_trace_json(&session, top ?: SIZE_MAX, stream);
	else
		print_trace(&session, top ?: TOP_ROWS, stream);
	/* Now, since this process may be about to end by the program's signal. */
	if (stream == stderr)
		fflush(stream);
	else if (stream == stdout)
		finish_output(0);
	else if (fflush(stream) || ferror(stream) || fclose(stream))
		die("cannot write %s: %m", output.path);
}

/* Trouble is a note in the report, which nobody may be reading if it is a file. */
static void print_notice(const struct notice *notice,
			 void *context __attribute__((unused)))
{
	if (notice->kind == NOTICE_DUMP ||
	    (output.pattern &&
	     (notice->kind == NOTICE_ESCAPE || notice->kind == NOTICE_FAILURE)))
		say("%s", notice->text);
}

static void tell_of_attaching(void)
{
	if (!session.duration && (output.pattern || isatty(STDERR_FILENO)))
		say("tracing process %d; Ctrl-C detaches and reports",
		    session.pid);
}

/* As the program did, so that a shell reports the same. */
static int end_like(int status)
{
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	signal(WTERMSIG(status), SIG_DFL);
	mask_signal(SIG_UNBLOCK, WTERMSIG(status));
	raise(WTERMSIG(status));
	return 128 + WTERMSIG(status);
}

static void check_usage(const struct arguments *args)
{
	const struct trace_options *options = &session.options;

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
	struct error error;
	int ret;

	session.options.events = session.options.events ?: EVENTS_SUBNORMAL;
	/* A script can add up for itself, so it gets the detail. */
	if (json_wanted && !has_grouping)
		session.report.by = BY_LINE_OR_ADDRESS;
	check_usage(args);
	session.launch.mode = &args->mode;
	session.launch.argv = args->operands;
	session.launch.backend = args->backend;
	session.notice = print_notice;
	session.on_attach = tell_of_attaching;
	check_output(session.pid ?: getpid());
	ret = trace_session_run(&session, &error);
	if (ret && session.is_misuse)
		die_usage("%s", error.text);
	if (ret) {
		say("%s", error.text);
		return launch_exit_status(&session.launch, ret);
	}
	write_report();
	trace_session_free(&session);
	if (session.failed || output.failed)
		return EXIT_LAUNCHER_FAILED;
	return end_like(session.status);
}

static const struct command_option options[] = {
	{ "events", 'e', "LIST",
	  "subnormal (default), invalid, divide, overflow, convert, all",
	  .take = take_events, .choice = event_name },
	{ "count", 'c', NULL, "count every subnormal operation, by rewriting",
	  .flag = &session.options.count },
	{ "by", 0, "WHAT",
	  "a row for each line (default), function, object or address",
	  .take = take_grouping, .choice = grouping_name },
	{ "top", 0, "N", "show N rows, or all (default: 10; all in JSON)",
	  .take = take_top },
	{ "pid", 'p', "PID", "trace a process that is running",
	  .take = take_pid },
	{ "duration", 'd', "SECONDS", "with --pid, detach after this long",
	  .number = &session.duration, 1, DURATION_MAX },
	{ "output", 'o', "FILE",
	  "write the report there; %p is the pid, %h the host",
	  .text = &output.pattern },
	OPTION_JSON,
	{},
};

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
		    "fpmode trace --count --by=object python3 train.py\n"
		    "fpmode trace --events=invalid ./solver\n"
		    "fpmode trace python3 -c 'import gevent'\n"
		    "fpmode trace --json -o trace.%p.json ./rank\n"
		    "fpmode trace --pid 1234 --duration 10",
	.options = options,
	.flags = TAKES_MODE | TAKES_BACKEND | TAKES_PROGRAM,
	.failure_status = EXIT_LAUNCHER_FAILED,
	.main = trace_main,
};
