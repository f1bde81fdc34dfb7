/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_ELF_TRAITS_H
#define FPMODE_BINARY_ELF_TRAITS_H

#include "mode/plan.h"

/* In a sanitizer's options, this lets its program be traced. */
#define LEAK_CHECK_OFF "detect_leaks=0"

/* What decides, before a program runs, whether a mode can reach it. */
struct program_traits {
	unsigned int machine; /* EM_NONE if it is not ELF, or cannot be read */
	bool uses_ptrace;
	bool checks_leaks;
	bool switches_contexts; /* each has registers of its own */
	bool is_jvm;
	bool is_emulator;
	bool is_fpmode;
};

/* Look at the file @path, which is known as @name. */
void program_traits_read(struct program_traits *traits, const char *path,
			 const char *name);

/* How the program gets round @plan, to follow its name; NULL if it does not. */
const char *program_escape(const struct program_traits *traits,
			   const struct plan *plan);

/* Whether executing @path would give this user capabilities; or any privilege. */
bool file_grants_capabilities(const char *path);
bool file_grants_privileges(const char *path);

#endif
