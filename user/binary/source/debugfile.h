/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_SOURCE_DEBUGFILE_H
#define FPMODE_BINARY_SOURCE_DEBUGFILE_H

#include <elfutils/libdwfl.h>

/* Find separate debug files by build id or .gnu_debuglink, on this machine. */
extern const Dwfl_Callbacks local_debug_files;

#endif
