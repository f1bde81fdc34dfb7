/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libfpmode: run and change processes under another floating-point mode.
 *
 * Calls that can fail return a negative errno; fpmode_last_error() then has the
 * cause in words. None prints or exits. All may be called from several threads,
 * and an object may be shared as long as no thread frees it.
 *
 * Link with `pkg-config --cflags --libs libfpmode`.
 */
#ifndef FPMODE_H
#define FPMODE_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Why the calling thread's last failed call failed. Never NULL. */
const char *fpmode_last_error(void);

/* A set of settings. Those that it does not name are left alone. */
struct fpmode;

/*
 * Read the options that the command takes, as in "--flush --round=up". Whether
 * this machine can give the mode is checked when it is used.
 */
int fpmode_parse(const char *text, struct fpmode **mode);

/* Those options again, in a fixed order. The caller frees *@text. */
int fpmode_format(const struct fpmode *mode, char **text);

/* Takes NULL too. */
void fpmode_free(struct fpmode *mode);

/* Without one of these, ptrace is used where the module cannot be. */
#define FPMODE_USE_MODULE 0x1u
#define FPMODE_USE_PTRACE 0x2u

/*
 * Start @argv as `fpmode run` does, as a child for the caller to wait for.
 *
 * argv[0] is looked up in the PATH of @envp, which is the caller's environment
 * if it is NULL. @stdio, unless NULL, has the descriptors for the child's 0, 1
 * and 2; -1 leaves one as it is. If the mode is refused or the program cannot
 * be executed, the call fails and leaves no child.
 */
int fpmode_spawn(const struct fpmode *mode, char *const argv[],
		 char *const envp[], const int stdio[3], unsigned int flags,
		 pid_t *pid);

/*
 * fpmode_set() succeeded through ptrace, so the mode ends at the next exec, and
 * on x86 signal handlers start in the default mode.
 */
#define FPMODE_UNTIL_EXEC 1

/*
 * Give the register settings of @mode to thread @tid of process @pid, or to all
 * its threads if @tid is zero. Returns zero or FPMODE_UNTIL_EXEC; -ESRCH if the
 * target is gone, -EPERM if the caller may not debug it.
 *
 * A running thread is watched for a while, and changed again if it loads a
 * register that it had saved; -ECANCELED if the mode will not stay.
 *
 * Without the module, this and fpmode_get() trace the target for a moment. No
 * other thread of the caller may wait for that process, or for any child, at the
 * time. A target that is the caller's own process costs a fork().
 */
int fpmode_set(pid_t pid, pid_t tid, const struct fpmode *mode,
	       unsigned int flags);

/* What fpmode_get() saw, a thread at each index, in the order of their tids. */
struct fpmode_threads;

int fpmode_get(pid_t pid, pid_t tid, unsigned int flags,
	       struct fpmode_threads **threads);

/* Takes NULL too. */
void fpmode_threads_free(struct fpmode_threads *threads);

size_t fpmode_threads_count(const struct fpmode_threads *threads);

/* The rest return -ERANGE for an @index that is not below the count. */

pid_t fpmode_threads_tid(const struct fpmode_threads *threads, size_t index);

/* The settings in which it differs from the default. Free *@mode. */
int fpmode_threads_mode(const struct fpmode_threads *threads, size_t index,
			struct fpmode **mode);

/* The settings that it will get at exec. Free *@mode. */
int fpmode_threads_policy(const struct fpmode_threads *threads, size_t index,
			  struct fpmode **mode);

/* Its sticky exception flags, from all units. */
#define FPMODE_INVALID 0x01
#define FPMODE_DENORMAL 0x02
#define FPMODE_DIVIDE 0x04
#define FPMODE_OVERFLOW 0x08
#define FPMODE_UNDERFLOW 0x10
#define FPMODE_INEXACT 0x20

int fpmode_threads_raised(const struct fpmode_threads *threads, size_t index);

/*
 * The control bits of the register @name: "x87-cw", "mxcsr" or "fpcr". -ENOENT
 * if this architecture has none of that name.
 */
int fpmode_threads_register(const struct fpmode_threads *threads, size_t index,
			    const char *name, uint32_t *value);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
