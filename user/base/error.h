/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BASE_ERROR_H
#define FPMODE_BASE_ERROR_H

#include <errno.h>

/* Why a call failed, in words for the user: the cause, then the remedy. */
struct error {
	char text[1024];
};

void error_format(struct error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/*
 * Fill in @error, which may be NULL, and give the negative errno @ret:
 *
 *	return error_set(error, -EINVAL, "%s is not a number", text);
 *
 * The format may use %m.
 */
#define error_set(error, ret, ...)                \
	({                                        \
		int ret_ = (ret);                 \
		error_format(error, __VA_ARGS__); \
		ret_;                             \
	})

#define error_no_memory(error) error_set(error, -ENOMEM, "out of memory")

/* Add to the text that is already there. */
void error_append(struct error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* -errno after a failed call; never zero, which static analysis cannot know. */
static inline int last_error(void)
{
	int ret = -errno;

	return ret < 0 ? ret : -EIO;
}

#endif
