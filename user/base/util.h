/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Small macros that every layer uses. */
#ifndef FPMODE_BASE_UTIL_H
#define FPMODE_BASE_UTIL_H

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN, MAX */
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (1U << (n))
#define container_of(pointer, type, member) \
	((type *)((char *)(pointer)-offsetof(type, member)))

/* sigprocmask() for one signal. Gives the mask as it was. */
static inline sigset_t mask_signal(int how, int signal)
{
	sigset_t one, before;

	sigemptyset(&one);
	sigaddset(&one, signal);
	sigprocmask(how, &one, &before);
	return before;
}

static inline void close_at_scope_end(const int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

static inline void free_at_scope_end(void *pointer_address)
{
	void *pointer;

	__builtin_memcpy(&pointer, pointer_address, sizeof(pointer));
	free(pointer);
}

/*
 * These release a variable when its block is left, so it needs a first value:
 *
 *	struct trial trial CLEANUP(trial_free) = {};
 *	int fd CLEANUP_CLOSE = open(...);
 *	char *text CLEANUP_FREE = mode_format(...);
 *	pid_list pids CLEANUP_ARRAY = {};
 *
 * clang-tidy does not know the attribute, and reports a leak if it has seen the
 * call of malloc(). So take such memory from array_alloc().
 */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define CLEANUP_CLOSE CLEANUP(close_at_scope_end)
#define CLEANUP_FREE CLEANUP(free_at_scope_end)
#define CLEANUP_ARRAY CLEANUP_FREE /* an ARRAY starts with its pointer */

#endif
