// SPDX-License-Identifier: LGPL-2.1-or-later
/* The processes that get and set are given: parsing them, and serving each. */
#include <limits.h>

#include "base/util.h"
#include "cli/print/threads.h"

unsigned int target_tid;
bool target_tree;
static pid_list pids;
static enum backend backend;
static bool failed;

/* pidof separates its numbers with blanks, and pgrep -d, with commas. */
void targets_add(const char *text)
{
	char *copy CLEANUP_FREE = must(strdup(text)), *rest = copy, *word;
	size_t before = pids.count;

	while ((word = strsep(&rest, ", \t\r\n")))
		if (*word || (!rest && pids.count == before))
			*(pid_t *)must(array_push(&pids)) =
				(pid_t)option_number("a process id", word, 1,
						     INT_MAX);
}

void targets_parse(const struct arguments *args)
{
	struct proc_status thread;

	for (int i = 0; i < args->operand_count; i++)
		targets_add(args->operands[i]);
	backend = args->backend;

	if (target_tid && (target_tree || pids.count > 1))
		die_usage(
			"--tid names one thread, so it takes one process and no --tree");
	if (target_tid && !pids.count) {
		if (proc_status(target_tid, &thread))
			die("%u: no such thread", target_tid);
		must_succeed(array_append(&pids, thread.tgid));
	}
	if (!pids.count)
		die_usage("no process id given");
}

static bool serve_one(target_fn *serve, pid_t pid, bool named)
{
	struct process_target target = { pid, target_tid, backend };
	struct error error = { "out of memory" };
	int ret = serve(&target, &error);

	/* A descendant may well have ended since it was found. */
	if (ret < 0 && (named || ret != -ESRCH)) {
		say("%d: %s", pid, error.text);
		failed = true;
	}
	return ret != -ESRCH;
}

static void serve_descendant(pid_t pid, void *serve)
{
	if (pid != getpid())
		serve_one(serve, pid, false);
}

bool targets_serve(target_fn *serve)
{
	array_for_each(pid, &pids) {
		int ret = 0;

		if (serve_one(serve, *pid, true) && target_tree)
			ret = process_for_each_descendant(
				*pid, serve_descendant, serve);
		if (ret)
			die("cannot list the descendants of %d: %s", *pid,
			    strerror(-ret));
	}
	array_free(&pids);
	return !failed;
}
