// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Keeps results from passing between modes through Python's and Go's caches.
 * Only the environment reaches every descendant with no supervisor to watch it,
 * and a program that is neither of the two does not care about it.
 */
#include <limits.h>

#include "base/file.h"
#include "base/text.h"
#include "control/launch.h"

#define GO_SETTING "GOFLAGS="

static const char *go_settings(char path[PATH_MAX])
{
	const char *file = getenv("GOENV"), *folder = getenv("XDG_CONFIG_HOME");

	if (file && *file)
		return file;
	if (folder && *folder)
		snprintf(path, PATH_MAX, "%s/go/env", folder);
	else
		snprintf(path, PATH_MAX, "%s/.config/go/env",
			 getenv("HOME") ?: "");
	return path;
}

/* With any -count, `go test` neither replays a result nor keeps one. */
static int add_go_count(const char *old)
{
	text_list flags CLEANUP(text_list_free) = {};

	return text_list_add(&flags, "-count=1%s%s", *old ? " " : "", old) ?:
		       setenv("GOFLAGS", *flags.items, true);
}

static int guard_go(void)
{
	const char *old = getenv("GOFLAGS") ?: "";
	size_t start = strlen(GO_SETTING);
	char path[PATH_MAX];

	if (*old)
		return strncmp(old, "-count=", strlen("-count=")) ?
			       add_go_count(old) :
			       0;
	/* Our variable would hide what `go env -w` has stored. */
	for_each_line(stored, go_settings(path), '\n') {
		stored.line[strcspn(stored.line, "\r\n")] = '\0';
		if (!strncmp(stored.line, GO_SETTING, start))
			return add_go_count(stored.line + start);
	}
	return add_go_count("");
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
