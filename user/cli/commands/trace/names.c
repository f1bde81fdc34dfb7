// SPDX-License-Identifier: LGPL-2.1-or-later
/* The names of code in the report of `fpmode trace`, and how they fit its lines. */
#include <inttypes.h>
#include <stdarg.h>

#include "base/util.h"
#include "cli/command.h"
#include "cli/commands/trace/trace.h"
#include "cli/print/location.h"

#define ELLIPSIS "..."

const char *function_name(const struct source_location *location, size_t frame)
{
	return location->frames.items[frame].function ?: location->symbol;
}

const char *position_text(const struct source_frame *frame,
			  struct code_address at)
{
	static char text[PATH_MAX + 16];
	const char *file = frame->file ? short_path(frame->file) : NULL;

	/* Another machine's folders would only fill the line. */
	if (file && (*file == '/' || *file == '.'))
		file = basename(file);
	if (file)
		snprintf(text, sizeof(text), "%s:%d", file, frame->line);
	else
		snprintf(text, sizeof(text), "%s0x%" PRIx64,
			 at.object ? "+" : "", at.address);
	return text;
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* The end of a path or a C++ name tells the most. */
static void shorten_words(char *text, size_t room)
{
	const char *from = text;

	while (*from) {
		size_t length = strcspn(from, " ") ?: 1;

		if (length > room) {
			size_t head = room / 4;
			size_t gap = length - room + strlen(ELLIPSIS);

			for (; continues_character(from[head]); gap++)
				head--;
			while (continues_character(from[head + gap]))
				gap++;
			memmove(text, from, head);
			text = mempcpy(text + head, ELLIPSIS, strlen(ELLIPSIS));
			from += head + gap;
			length -= head + gap;
		}
		memmove(text, from, length);
		text += length;
		from += length;
	}
	*text = '\0';
}

void write_fitted(FILE *stream, const char *prefix, const char *format, ...)
{
	char *raw CLEANUP_FREE = NULL, *text CLEANUP_FREE = NULL;
	va_list args;

	va_start(args, format);
	must_succeed(vasprintf(&raw, format, args) < 0);
	va_end(args);
	text = text_visible(raw);
	shorten_words(text, LINE_COLUMNS - strlen(prefix));
	write_wrapped(stream, prefix, "%s", text);
}
