// SPDX-License-Identifier: LGPL-2.1-or-later
/* The names and the text of source files. */
#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/order.h"
#include "base/util.h"
#include "binary/source/source.h"

#define TEXT_MAX 400

/* Drop "." and resolve ".." in place, without looking at the file system. */
static void tidy_path(char *path)
{
	char *start = path + (*path == '/'), *out = start, *floor = start;

	for (const char *in = start; *in;) {
		size_t length = strcspn(in, "/");
		size_t step = length + (in[length] == '/');
		bool up = length == 2 && !strncmp(in, "..", 2);

		if (up && out > floor) {
			for (out--; out > floor && out[-1] != '/';)
				out--;
		} else if (length > 1 || (length == 1 && *in != '.')) {
			memmove(out, in, step);
			out += step;
			if (up)
				floor = out;
		}
		in += step;
	}
	*out = '\0';
}

char *source_path(const char *folder, const char *file)
{
	bool join = *file != '/' && folder && *folder == '/';
	char *path;

	if (asprintf(&path, "%s%s%s", join ? folder : "", join ? "/" : "",
		     file) < 0)
		return NULL;
	tidy_path(path);
	return path;
}

static bool ends_with_parts(const char *path, const char *tail)
{
	size_t whole = strlen(path), length;

	while (!strncmp(tail, "../", 3))
		tail += 3;
	length = strlen(tail);
	return length <= whole && !strcmp(path + whole - length, tail) &&
	       (length == whole || path[whole - length - 1] == '/');
}

/* A build may also record less of a path than the user gives. */
bool source_path_is(const char *folder, const char *file, const char *wanted)
{
	char *path CLEANUP_FREE = NULL;

	if (!file || strcmp(basename(file), basename(wanted)) != 0)
		return false;
	path = source_path(folder, file);
	return path &&
	       (ends_with_parts(path, wanted) || ends_with_parts(wanted, path));
}

/* Where the lines of a file start, as far as it has been read. */
struct line_index {
	char *file;
	ARRAY(off_t) starts;
};

DEFINE_ORDER(by_file, struct line_index, strcmp(a->file, b->file))

/* Kept for good: a report may ask for thousands of lines of one file. */
static struct line_index *index_of(const char *file)
{
	static void *indexes;
	struct line_index wanted = { .file = (char *)file }, *new;
	struct line_index **found = tfind(&wanted, &indexes, by_file);

	if (found)
		return *found;
	new = calloc(1, sizeof(*new));
	if (!new)
		return NULL;
	new->file = strdup(file);
	if (new->file && array_push(&new->starts) &&
	    tsearch(new, &indexes, by_file))
		return new;
	array_free(&new->starts);
	free(new->file);
	free(new);
	return NULL;
}

static char *read_line(FILE *stream, struct line_index *index, size_t line)
{
	size_t at = MIN(line, index->starts.count), size = 0;
	off_t offset = index->starts.items[at - 1];
	char *text = NULL;
	ssize_t length;

	fseeko(stream, offset, SEEK_SET);
	while ((length = getline(&text, &size, stream)) >= 0) {
		if (at++ == line)
			return text;
		offset += length;
		if (array_append(&index->starts, offset))
			break;
	}
	free(text);
	return NULL;
}

static char *trim(char *text)
{
	char *start = text + strspn(text, " \t");
	size_t length = strnlen(start, TEXT_MAX);

	while (length && isspace((unsigned char)start[length - 1]))
		length--;
	start[length] = '\0';
	for (char *tab = start; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	return memmove(text, start, length + 1);
}

char *source_whole_line(const char *file, int line)
{
	struct line_index *index;
	struct stat status;
	FILE *stream;
	char *text;

	/* The name comes from the binary, and may be that of a device. */
	if (!file || line < 1 || stat(file, &status) ||
	    !S_ISREG(status.st_mode))
		return NULL;
	index = index_of(file);
	stream = index ? fopen(file, "re") : NULL;
	if (!stream)
		return NULL;
	text = read_line(stream, index, line);
	fclose(stream);
	return text;
}

char *source_text(const char *file, int line)
{
	char *text = source_whole_line(file, line);

	return text ? trim(text) : NULL;
}
