// SPDX-License-Identifier: LGPL-2.1-or-later
/* library BACKEND: libfpmode through its public header and shared object. */
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <fpmode.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../programs/mode.h"

#define EXPECT(condition) expect(condition, #condition, __LINE__)

static unsigned int backend;

static void expect(bool holds, const char *condition, int line)
{
	if (holds)
		return;
	fprintf(stderr, "line %d: %s; last error: %s\n", line, condition,
		fpmode_last_error());
	exit(1);
}

static struct fpmode *parse(const char *text)
{
	struct fpmode *mode;

	EXPECT(!fpmode_parse(text, &mode));
	return mode;
}

/* Frees @mode. */
static bool prints_as(struct fpmode *mode, const char *expected)
{
	char *text;
	bool same;

	EXPECT(!fpmode_format(mode, &text));
	same = !strcmp(text, expected);
	free(text);
	fpmode_free(mode);
	return same;
}

static void check_text(void)
{
	struct fpmode *mode;

	EXPECT(prints_as(parse("--ROUND up\r\n--flush\r\n"),
			 "--flush --round=up"));
	EXPECT(fpmode_parse("--round=sideways", &mode) == -EINVAL && !mode);
	EXPECT(strstr(fpmode_last_error(), "nearest, up, down, zero"));
}

static void check_spawn(const struct fpmode *mode)
{
	char *probe[] = { "probe", "handler", NULL },
	     *missing[] = { "no-such-program", NULL };
	int ends[2], stdio[3] = { -1, -1, -1 }, status;
	char output[32] = "";
	pid_t pid;

	EXPECT(!pipe2(ends, O_CLOEXEC));
	stdio[1] = ends[1];
	EXPECT(!fpmode_spawn(mode, probe, NULL, stdio, backend, &pid));
	close(ends[1]);
	EXPECT(read(ends[0], output, sizeof(output) - 1) > 0 &&
	       !strcmp(output, "flush\n"));
	close(ends[0]);
	EXPECT(waitpid(pid, &status, 0) == pid && !status);
	EXPECT(fpmode_spawn(mode, missing, NULL, NULL, backend, &pid) ==
	       -ENOENT);
	EXPECT(strstr(fpmode_last_error(), "no-such-program"));
}

static void check_child(const struct fpmode *flush)
{
	struct fpmode_threads *threads;
	struct fpmode *seen;
	uint32_t value;
	pid_t pid = fork();

	if (!pid)
		_exit(pause());
	EXPECT(fpmode_set(pid, 0, flush, backend) ==
	       (backend != FPMODE_USE_MODULE ? FPMODE_UNTIL_EXEC : 0));
	EXPECT(!fpmode_get(pid, 0, backend, &threads));
	kill(pid, SIGKILL);
	EXPECT(waitpid(pid, NULL, 0) == pid);

	EXPECT(fpmode_threads_count(threads) == 1 &&
	       fpmode_threads_tid(threads, 0) == pid);
	EXPECT(!fpmode_threads_mode(threads, 0, &seen) &&
	       prints_as(seen, "--flush"));
	EXPECT(!fpmode_threads_policy(threads, 0, &seen) &&
	       prints_as(seen, backend != FPMODE_USE_MODULE ? "" : "--flush"));
	EXPECT(fpmode_threads_register(threads, 0, "mxcsr", &value) ?
		       !fpmode_threads_register(threads, 0, "fpcr", &value) &&
			       value == 0x1000000 :
		       value == 0x9fc0);
	EXPECT(fpmode_threads_raised(threads, 1) == -ERANGE);
	fpmode_threads_free(threads);
	EXPECT(fpmode_get(pid, 0, backend, &threads) == -ESRCH);
}

static void check_stubborn_child(const struct fpmode *flush)
{
	pid_t pid = fork();
	int ret;

	if (!pid)
		for (;;)
			fesetenv(FE_DFL_ENV);
	ret = fpmode_set(pid, 0, flush, backend);
	kill(pid, SIGKILL);
	EXPECT(waitpid(pid, NULL, 0) == pid);
	EXPECT(ret == -ECANCELED);
	EXPECT(strstr(fpmode_last_error(), "does not stay"));
}

static void check_self(void)
{
	struct fpmode_threads *threads;

	EXPECT(!fpmode_get(getpid(), gettid(), backend, &threads));
	EXPECT(fpmode_threads_tid(threads, 0) == gettid());
	fpmode_threads_free(threads);
}

static void *check_all(void *flush)
{
	for (int i = 0; i < 3; i++) {
		check_text();
		check_spawn(flush);
		check_child(flush);
		check_self();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct fpmode *flush = parse("--flush");
	pthread_t threads[4];

	backend = argc > 1 && !strcmp(argv[1], "module") ? FPMODE_USE_MODULE :
							   FPMODE_USE_PTRACE;
	/* For where the module cannot be used. */
	if (argc > 1 && !strcmp(argv[1], "either"))
		backend = 0;
	for (int i = 0; i < 4; i++)
		EXPECT(!pthread_create(&threads[i], NULL, check_all, flush));
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	check_stubborn_child(flush);
	EXPECT(wait(NULL) < 0 && errno == ECHILD);

	EXPECT(fpmode_set(getpid(), 0, flush, backend) >= 0);
	EXPECT(!strcmp(observed_mode(), "flush"));
	fpmode_free(flush);
	return puts("ok") < 0;
}
