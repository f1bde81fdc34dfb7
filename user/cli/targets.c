// SPDX-License-Identifier: LGPL-2.1-or-later
/* The processes that get and set are given: parsing them, and serving each. */
#include <limits.h>

#include "base/util.h"
#include "cli/print/threads.h"

/* pidof separates its numbers with blanks, and pgrep -d, with commas. */
static void add_pids(struct targets *targets, const char *text)
{
	char *copy = must(strdup(text)), *rest = copy, *word;
	size_t before = targets->pids.count;

	while ((word = strsep(&rest, ", \t\r\n")))
		if (*word || (!rest && targets->pids.count == before))
			*(pid_t *)must(array_push(&targets->pids)) =
				(pid_t)option_number("a process id", word, 1,
						     INT_MAX);
	free(copy);
}

void targets_parse(struct targets *targets, struct arguments *args)
{
	struct proc_status thread;
	int key;

	*targets = (struct targets){ 0 };
	while ((key = next_option(args)) != -1) {
		if (key == 'p')
			add_pids(targets, args->value);
		else if (key == 't')
			targets->tid = (pid_t)option_number(
				"--tid", args->value, 1, INT_MAX);
		targets->tree |= key == KEY_TREE;
	}
	for (int i = 0; i < args->operand_count; i++)
		add_pids(targets, args->operands[i]);
	targets->backend = args->backend;

	if (targets->tid && (targets->tree || targets->pids.count > 1))
		die_usage(
			"--tid names one thread, so it takes one process and no --tree");
	if (targets->tid && !targets->pids.count) {
		if (proc_status(targets->tid, &thread))
			die("%d: no such thread", targets->tid);
		*(pid_t *)must(array_push(&targets->pids)) = thread.tgid;
	}
	if (!targets->pids.count)
		die_usage("no process id given");
}

static bool serve_one(struct targets *targets, pid_t pid, bool named)
{
	struct process_target target = { pid, targets->tid, targets->backend };
	struct error error = { "out of memory" };
	int ret = targets->serve(&target, targets->context, &error);

	/* A descendant may well have ended since it was found. */
	if (ret < 0 && (named || ret != -ESRCH)) {
		say("%d: %s", pid, error.text);
		targets->failed = true;
	}
	return ret != -ESRCH;
}

static void serve_descendant(pid_t pid, void *targets)
{
	if (pid != getpid())
		serve_one(targets, pid, false);
}

bool targets_serve(struct targets *targets, target_fn *serve, void *context)
{
	targets->serve = serve;
	targets->context = context;
	array_for_each(pid, &targets->pids) {
		int ret = 0;

		if (serve_one(targets, *pid, true) && targets->tree)
			ret = process_for_each_descendant(
				*pid, serve_descendant, targets);
		if (ret)
			die("cannot list the descendants of %d: %s", *pid,
			    strerror(-ret));
	}
	array_free(&targets->pids);
	return !targets->failed;
}
