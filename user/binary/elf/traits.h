/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_ELF_TRAITS_H
#define FPMODE_BINARY_ELF_TRAITS_H

#include <stdbool.h>

/* In a sanitizer's options, this lets its program be traced. */
#define LEAK_CHECK_OFF "detect_leaks=0"

/* To follow the name of such a program. */
#define EMULATOR_ESCAPE \
	"emulates a processor, so the mode does not reach the program inside it"
#define JVM_REFUSES_TRAPS \
	"is a JVM, which takes a trap for a crash of its own; 'fpmode trace' finds the exceptions in Java code"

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

/* Whether executing @path would give this user capabilities; or any privilege. */
bool file_grants_capabilities(const char *path);
bool file_grants_privileges(const char *path);

#endif
