// SPDX-License-Identifier: LGPL-2.1-or-later
/* Prints the source location of an address, as text and as JSON. */
#include <inttypes.h>
#include <limits.h>

#include "base/util.h"
#include "cli/print/location.h"

#define SOURCE_INDENT 4

const char *short_path(const char *path)
{
	char folder[PATH_MAX];
	size_t length = getcwd(folder, sizeof(folder)) ? strlen(folder) : 0;

	if (length && !strncmp(path, folder, length) && path[length] == '/')
		return path + length + 1;
	return path;
}

static void print_frame(const struct source_frame *frame, int indent)
{
	char *text CLEANUP_FREE = source_text(frame->file, frame->line);

	print_line(stdout, "%s:%d%s%s", short_path(frame->file ?: "?"),
		   frame->line, frame->function ? " in " : "",
		   frame->function ?: "");
	if (text)
		print_line(stdout, "%*s%s", indent, "", text);
}

static void print_innermost(const struct source_location *location,
			    const char *object, uint64_t address, int indent)
{
	if (location->frames.items[0].file)
		print_frame(location->frames.items, indent);
	else if (location->symbol)
		print_line(stdout, "%s+0x%" PRIx64 " in %s+0x%" PRIx64,
			   short_path(object), address, location->symbol,
			   location->offset);
	else
		print_line(stdout, "%s+0x%" PRIx64, short_path(object),
			   address);
}

void print_location(const struct source_location *location, const char *object,
		    uint64_t address)
{
	const struct source_frame *frames = location->frames.items;

	print_innermost(location, object, address, SOURCE_INDENT);
	for (size_t i = 1; frames[0].file && i < location->frames.count; i++) {
		fputs("  inlined at ", stdout);
		print_frame(&frames[i], SOURCE_INDENT + 2);
	}
}

void print_line_of(const struct source_location *location, const char *object,
		   uint64_t address)
{
	print_innermost(location, object, address, SOURCE_INDENT + 2);
}

static json_t *json_frame(const struct source_frame *frame)
{
	return json_of(
		{ "file", json_text(frame->file) },
		{ "line", json_if(frame->file, json_integer(frame->line)) },
		{ "function", json_text(frame->function) },
		{ "source",
		  json_take_text(source_text(frame->file, frame->line)) });
}

json_t *json_location(const struct source_location *location,
		      const char *object, uint64_t address)
{
	json_t *value = json_frame(&location->frames.items[0]);
	json_t *callers = json_array();

	for (size_t i = 1; i < location->frames.count; i++)
		json_add(callers, json_frame(&location->frames.items[i]));
	json_put(value, "inlined_at", callers);
	json_put(value, "object", json_text(object));
	json_put(value, "address", json_sprintf("0x%" PRIx64, address));
	json_put(value, "symbol", json_text(location->symbol));
	json_put(value, "offset",
		 json_if(location->symbol, json_integer(location->offset)));
	return value;
}
