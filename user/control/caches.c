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
#include "control/caches.h"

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

/* What `go env -w` has stored, which our variable would hide. */
static char *stored_go_flags(void)
{
	FILE *settings = open_go_settings();
	char *line = NULL, *flags = NULL;
	size_t size = 0, start = strlen(GO_SETTING);

	if (!settings)
		return NULL;
	while (!flags && getline(&line, &size, settings) > 0)
		if (!strncmp(line, GO_SETTING, start))
			flags = strndup(line + start,
					strcspn(line + start, "\r\n"));
	free(line);
	fclose(settings);
	return flags;
}

/* With any -count, `go test` neither replays a result nor keeps one. */
static int guard_go(void)
{
	const char *given = getenv("GOFLAGS") ?: "";
	char *old, *flags;
	int ret;

	if (!strncmp(given, "-count=", strlen("-count=")))
		return 0;
	old = *given ? strdup(given) : stored_go_flags();
	ret = asprintf(&flags, "-count=1%s%s", old ? " " : "", old ?: "");
	free(old);
	if (ret < 0)
		return ret;
	ret = setenv("GOFLAGS", flags, true);
	free(flags);
	return ret;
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
	return setenv("PYTHONPYCACHEPREFIX", "/dev/null/fpmode", true) ?
		       -ENOMEM :
		       0;
}
