// SPDX-License-Identifier: LGPL-2.1-or-later
/* The calls of <fpmode.h>. */
#include <fpmode.h>

#include "control/process.h"
#include "libfpmode/spawn.h"

struct fpmode {
	struct mode mode;
};

struct fpmode_threads {
	thread_list list;
};

_Static_assert(FPMODE_UNTIL_EXEC == SET_UNTIL_EXEC &&
		       FPMODE_INEXACT == EXCEPTION_INEXACT &&
		       FPMODE_USE_MODULE == BACKEND_MODULE &&
		       FPMODE_USE_PTRACE == BACKEND_PTRACE,
	       "public values are passed on as they are");

static __thread struct error last;

const char *fpmode_last_error(void)
{
	return last.text;
}

static int check_flags(unsigned int flags)
{
	if (flags > FPMODE_USE_PTRACE)
		return error_set(
			&last, -EINVAL,
			"the flags are 0, FPMODE_USE_MODULE or FPMODE_USE_PTRACE");
	return 0;
}

static int create_mode(struct fpmode **mode)
{
	*mode = calloc(1, sizeof(**mode));
	return *mode ? 0 : error_no_memory(&last);
}

int fpmode_parse(const char *text, struct fpmode **mode)
{
	int ret = create_mode(mode) ?: mode_parse(&(*mode)->mode, text, &last);

	if (ret) {
		free(*mode);
		*mode = NULL;
	}
	return ret;
}

int fpmode_format(const struct fpmode *mode, char **text)
{
	*text = mode_format(&mode->mode);
	return *text ? 0 : error_no_memory(&last);
}

void fpmode_free(struct fpmode *mode)
{
	free(mode);
}

int fpmode_spawn(const struct fpmode *mode, char *const argv[],
		 char *const envp[], const int stdio[3], unsigned int flags,
		 pid_t *pid)
{
	struct spawn spawn = { &mode->mode, flags, argv, envp, stdio };

	return check_flags(flags) ?: spawn_program(&spawn, pid, &last);
}

int fpmode_set(pid_t pid, pid_t tid, const struct fpmode *mode,
	       unsigned int flags)
{
	struct process_target target = { pid, tid, flags };
	struct error error;
	int ret = check_flags(flags);

	if (ret)
		return ret;
	ret = process_set(&target, &mode->mode, &error);
	return ret < 0 ? error_set(&last, ret, "%s", error.text) : ret;
}

int fpmode_get(pid_t pid, pid_t tid, unsigned int flags,
	       struct fpmode_threads **threads)
{
	struct process_target target = { pid, tid, flags };
	struct error error = { "out of memory" };
	int ret = check_flags(flags);

	*threads = NULL;
	if (ret)
		return ret;
	*threads = calloc(1, sizeof(**threads));
	ret = *threads ? process_get(&target, &(*threads)->list, &error) :
			 -ENOMEM;
	if (!ret)
		return 0;
	fpmode_threads_free(*threads);
	*threads = NULL;
	return error_set(&last, ret, "%s", error.text);
}

void fpmode_threads_free(struct fpmode_threads *threads)
{
	if (threads)
		array_free(&threads->list);
	free(threads);
}

size_t fpmode_threads_count(const struct fpmode_threads *threads)
{
	return threads->list.count;
}

static int check_index(const struct fpmode_threads *threads, size_t index)
{
	if (index >= threads->list.count)
		return error_set(&last, -ERANGE,
				 "there is no thread at index %zu", index);
	return 0;
}

pid_t fpmode_threads_tid(const struct fpmode_threads *threads, size_t index)
{
	return check_index(threads, index) ?: threads->list.items[index].tid;
}

int fpmode_threads_mode(const struct fpmode_threads *threads, size_t index,
			struct fpmode **mode)
{
	int ret = check_index(threads, index) ?: create_mode(mode);

	if (!ret)
		mode_of_thread(&(*mode)->mode, &threads->list.items[index]);
	return ret;
}

int fpmode_threads_policy(const struct fpmode_threads *threads, size_t index,
			  struct fpmode **mode)
{
	int ret = check_index(threads, index) ?: create_mode(mode);

	if (!ret)
		policy_of_thread(&(*mode)->mode, &threads->list.items[index]);
	return ret;
}

int fpmode_threads_raised(const struct fpmode_threads *threads, size_t index)
{
	return check_index(threads, index) ?:
		       (int)threads->list.items[index].registers.raised;
}

int fpmode_threads_register(const struct fpmode_threads *threads, size_t index,
			    const char *name, uint32_t *value)
{
	int ret = check_index(threads, index);

	if (ret)
		return ret;
	for_each_register(r) {
		if (register_table[r].arch == HOST_ARCH &&
		    !strcmp(register_table[r].name, name)) {
			*value =
				threads->list.items[index].registers.control[r];
			return 0;
		}
	}
	return error_set(&last, -ENOENT,
			 "this architecture has no register '%s'", name);
}
