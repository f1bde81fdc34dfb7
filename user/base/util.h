/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Small macros that every layer uses. */
#ifndef FPMODE_BASE_UTIL_H
#define FPMODE_BASE_UTIL_H

#include <errno.h>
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

static inline void close_at_scope_end(const int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

/* int fd CLEANUP_CLOSE = open(...); */
#define CLEANUP_CLOSE __attribute__((cleanup(close_at_scope_end)))

#endif
