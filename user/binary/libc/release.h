/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_LIBC_RELEASE_H
#define FPMODE_BINARY_LIBC_RELEASE_H

#include "binary/elf/binary.h"

/*
 * The release of glibc in a dynamic loader or a static program: 36 for 2.36.
 * Zero for another C library, and for a static glibc that has not been checked.
 */
unsigned int glibc_release(const struct binary *binary);

/* Do the tests compare this release's maths with that of other platforms? */
bool glibc_is_checked(unsigned int release);

#endif
