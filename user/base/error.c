// SPDX-License-Identifier: LGPL-2.1-or-later
/* Words for the user, to go with an errno. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

void error_format(struct error *error, const char *format, ...)
{
	va_list args;

	if (!error)
		return;
	va_start(args, format);
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
}

void error_append(struct error *error, const char *format, ...)
{
	va_list args;
	size_t used;

	if (!error)
		return;
	used = strlen(error->text);
	va_start(args, format);
	vsnprintf(error->text + used, sizeof(error->text) - used, format, args);
	va_end(args);
}
