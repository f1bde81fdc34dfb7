// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Keeps results from passing between modes through Python's and Go's caches.
 * Only the environment reaches every descendant with no supervisor to watch it,
 * and a program that is neither of the two does not care about it.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "base/text.h"
#include "control/launch.h"

#define GO_SETTING "GOFLAGS="

static FILE *open_go_settings(void)
{
	const char *file = getenv("GOENV"), *folder = getenv("XDG_CONFIG_HOME");
	char path[PATH_MAX];

	if (file && *file)
		return fopen(file, "re");
	if (folder && *folder)
		snprintf(path, sizeof(path), "%s/go/env", folder);
	else
		snprintf(path, sizeof(path), "%s/.config/go/env",
			 getenv("HOME") ?: "");
	return fopen(path, "re");
}

/* What `go env -w` has stored, which our variable would hide. It lies in @line. */
static const char *stored_go_flags(char **line)
{
	FILE *settings = open_go_settings();
	size_t size = 0, start = strlen(GO_SETTING);
	char *flags = NULL;

	if (!settings)
		return NULL;
	while (!flags && getline(line, &size, settings) > 0)
		if (!strncmp(*line, GO_SETTING, start))
			flags = *line + start;
	fclose(settings);
	return strsep(&flags, "\r\n");
}

/* With any -count, `go test` neither replays a result nor keeps one. */
static int guard_go(void)
{
	const char *old = getenv("GOFLAGS") ?: "";
	char *line CLEANUP_FREE = NULL;
	text_list flags CLEANUP(text_list_free) = {};

	if (!strncmp(old, "-count=", strlen("-count=")))
		return 0;
	old = *old ? old : stored_go_flags(&line);
	return text_list_add(&flags, "-count=1%s%s", old ? " " : "", old ?: "") ?:
		       setenv("GOFLAGS", *flags.items, true);
}

int caches_guard(struct error *error)
{
	if (guard_go() || setenv("PYTHONDONTWRITEBYTECODE", "1", true))
		return error_no_memory(error);
	return 0;
}

/* Not even root can make this folder, so no .pyc file is found there. */
int caches_bypass(void)
{
	return setenv("PYTHONPYCACHEPREFIX", "/dev/null/fpmode", true);
}
