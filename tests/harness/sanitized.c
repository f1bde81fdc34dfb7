// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Linked into the sanitized fpmode, so that tests/run gets every report. A
 * detached supervisor has no standard error, and nobody sees its exit status.
 */
#include <fcntl.h>
#include <limits.h>
#include <sanitizer/asan_interface.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

int real_sigfillset(sigset_t *set) __asm__("__real_sigfillset");
int fill_all_but_faults(sigset_t *set) __asm__("__wrap_sigfillset");
const char *ubsan_options(void) __asm__("__ubsan_default_options");

static char report_path[PATH_MAX] = "stderr";

/* UBSan starts up at its first report, and then chooses the file anew. */
const char *ubsan_options(void)
{
	static char options[PATH_MAX + 64];

	snprintf(options, sizeof(options), "print_stacktrace=1:log_path='%s'",
		 report_path);
	return options;
}

/* LeakSanitizer needs ptrace, which an enclosing run may have taken. */
const char *__asan_default_options(void)
{
	return "detect_leaks=0:handle_abort=1:handle_sigill=1";
}

/* A fault whose signal is blocked would kill the process without a report. */
int fill_all_but_faults(sigset_t *set)
{
	return real_sigfillset(set) || sigdelset(set, SIGSEGV) ||
	       sigdelset(set, SIGBUS) || sigdelset(set, SIGFPE) ||
	       sigdelset(set, SIGILL);
}

/*
 * tests/run waits for this lock before it reads the reports. A mapping keeps it
 * in every copy of this process, until that exits or executes a program.
 */
static void hold_lock(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	flock(fd, LOCK_SH);
	(void)mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);
	close(fd);
}

__attribute__((constructor)) static void direct_reports(void)
{
	const char *folder = getenv("FPMODE_REPORTS");
	char path[PATH_MAX];

	if (!folder)
		return;
	snprintf(report_path, sizeof(report_path), "%s/report", folder);
	__sanitizer_set_report_path(report_path);
	snprintf(path, sizeof(path), "%s/../lock", folder);
	hold_lock(path);
}
