/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BASE_TEMPFILE_H
#define FPMODE_BASE_TEMPFILE_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* A descriptor of a new file in $TMPDIR that has no name to clean up. */
int tempfile_create(struct error *error);

/* The bytes that are free there, or UINT64_MAX if that is not known. */
uint64_t tempfile_room(void);

int tempfile_append(int fd, const void *bytes, size_t size);

#endif
