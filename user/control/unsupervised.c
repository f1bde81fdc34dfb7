// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The module sees no further than the registers. So the launcher judges from
 * the command line what will get round the mode.
 */
#include <stdio.h>

#include "base/util.h"
#include "binary/elf/traits.h"
#include "control/launch.h"
#include "mode/programs.h"

static void tell_of_escape(const struct launch *launch, const char *program,
			   const char *escape)
{
	char text[PATH_MAX + 256];
	struct notice notice = { NOTICE_ESCAPE, getpid(), text };

	if (!escape || !launch->notice)
		return;
	snprintf(text, sizeof(text), "%s %s", program, escape);
	launch->notice(&notice, launch->context);
}

/* Any word may be a command, as in `timeout 60 gradle`. */
static const char *find_jvm(const struct launch *launch)
{
	for (char *const *word = launch->argv; *word; word++)
		if (program_starts_jvm(*word))
			return *word;
	return NULL;
}

void launch_foretell_escapes(const struct launch *launch)
{
	static const struct program_traits jvm = { .is_jvm = true };
	const char *java = find_jvm(launch);

	if (launch->escape)
		tell_of_escape(launch, launch->path, launch->escape);
	else if (java)
		tell_of_escape(launch, java,
			       program_escape(&jvm, &launch->plan));
}
