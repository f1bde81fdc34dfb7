/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_MODE_PROGRAMS_H
#define FPMODE_MODE_PROGRAMS_H

#include "mode/plan.h"

#define PROGRAM_RULES_MAX 64
#define PROGRAM_RULES_BYTES 4096

/*
 * Which executables get a mode. The first rule that matches decides; if none
 * does, the program does not get it. No rules at all select every program.
 */
struct program_rules {
	unsigned int count;
	struct program_rule {
		const char *glob;
		bool include;
	} rules[PROGRAM_RULES_MAX];
	bool exempt_first; /* the next exec, of PROG, is selected regardless */
};

/* The rules of --program or its default. They point into @plan. */
void program_rules_from_plan(struct program_rules *rules,
			     const struct plan *plan);

/*
 * A glob with a slash is matched against a whole path and one without against
 * its last part, for both the name that execve() was given and the executable.
 */
bool program_rules_select(const struct program_rules *rules,
			  const char *invoked, const char *executable);

/* Whether a word of a command or a script is java, or a tool that starts it. */
bool text_names_jvm(const char *text);

#endif
