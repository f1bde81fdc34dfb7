// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Starts a program for fpmode_spawn(), by way of `fpmode run`. A supervisor is a
 * copy of whatever starts it, and must not be a copy of the library's caller.
 */
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/text.h"
#include "base/util.h"
#include "control/launch.h"
#include "libfpmode/spawn.h"

static int add_word(const char *word, void *words)
{
	return text_list_add(words, "%s", word);
}

static int build_command(const struct spawn *spawn, int report,
			 text_list *words)
{
	static const char *const backends[] = {
		[BACKEND_MODULE] = "--backend=module",
		[BACKEND_PTRACE] = "--backend=ptrace",
	};
	int ret = add_word("fpmode", words) ?: add_word("run", words);

	ret = ret ?: text_list_add(words, "--" REPORT_OPTION "=%d", report);
	ret = ret ?: mode_for_each_option(spawn->mode, add_word, words);
	if (!ret && spawn->backend != BACKEND_AUTO)
		ret = add_word(backends[spawn->backend], words);
	ret = ret ?: add_word("--", words);
	for (char *const *word = spawn->argv; !ret && *word; word++)
		ret = add_word(*word, words);
	return ret ?: array_append(words, NULL);
}

static int start_launcher(const struct spawn *spawn, int report, pid_t *pid,
			  const char *path)
{
	posix_spawn_file_actions_t actions;
	int copies[3] = { -1, -1, -1 };
	text_list words CLEANUP(text_list_free) = {};
	int ret = build_command(spawn, report, &words);

	posix_spawn_file_actions_init(&actions);
	if (!ret)
		ret = -posix_spawn_file_actions_adddup2(&actions, report,
							report);
	/* By way of copies, since the caller may be swapping 1 and 2. */
	for (int fd = 0; !ret && spawn->stdio && fd < 3; fd++) {
		if (spawn->stdio[fd] == -1)
			continue;
		copies[fd] = fcntl(spawn->stdio[fd], F_DUPFD_CLOEXEC, 3);
		ret = copies[fd] < 0 ?
			      last_error() :
			      -posix_spawn_file_actions_adddup2(&actions,
								copies[fd], fd);
	}
	if (!ret)
		ret = -posix_spawn(pid, path, &actions, NULL, words.items,
				   spawn->envp ?: environ);

	for (int fd = 0; fd < 3; fd++)
		close_at_scope_end(&copies[fd]);
	posix_spawn_file_actions_destroy(&actions);
	return ret;
}

static int read_report(int fd, pid_t pid, struct error *error)
{
	char report[sizeof(error->text) + 16] = "", *text;
	long ret;

	if (TEMP_FAILURE_RETRY(read(fd, report, sizeof(report) - 1)) <= 0)
		return 0;
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	ret = strtol(report, &text, 10);
	return error_set(error, ret < 0 ? (int)ret : -EPROTO, "%s",
			 text + (*text == ' '));
}

int spawn_program(const struct spawn *spawn, pid_t *pid, struct error *error)
{
	int ends[2], report, ret;
	char *path CLEANUP_FREE = NULL;

	if (!spawn->argv || !spawn->argv[0])
		return error_set(error, -EINVAL, "no program given");
	if (pipe2(ends, O_CLOEXEC))
		return error_set(error, last_error(), "cannot make a pipe: %m");
	/* Above the child's standard descriptors, which the caller may lack. */
	report = fcntl(ends[1], F_DUPFD_CLOEXEC, 3);
	ret = report < 0 ? last_error() : 0;
	close(ends[1]);

	path = tools_path();
	if (!ret)
		ret = path ? start_launcher(spawn, report, pid, path) : -ENOMEM;
	close_at_scope_end(&report);
	if (ret)
		error_format(error, "cannot start %s: %s", path ?: "fpmode",
			     strerror(-ret));
	else
		ret = read_report(ends[0], *pid, error);
	close(ends[0]);
	return ret;
}
