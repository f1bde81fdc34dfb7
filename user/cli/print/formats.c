// SPDX-License-Identifier: LGPL-2.1-or-later
/* Sends one measurement to standard output and to files, each in its format. */
#include "cli/print/formats.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/util.h"
#include "cli/command.h"

static const char *const suffixes[FORMAT_COUNT] = { ".txt", ".json", ".csv",
						    ".svg" };

bool formats_wanted[FORMAT_COUNT];
static enum format on_stdout;
static ARRAY(const char *) files;

void formats_add_file(const char *path)
{
	must_succeed(array_append(&files, path));
}

/* FORMAT_COUNT if it has none. */
static enum format format_of(const char *path)
{
	const char *suffix = strrchr(path, '.') ?: "";
	enum format format = 0;

	while (format < FORMAT_COUNT && strcasecmp(suffix, suffixes[format]))
		format++;
	return format;
}

void check_writable(const char *path)
{
	char *copy CLEANUP_FREE = must(strdup(path));
	const char *writable = path;
	struct stat file;

	if (stat(path, &file))
		writable = errno == ENOENT ? dirname(copy) : path;
	else if (S_ISDIR(file.st_mode))
		die("cannot write %s: %s", path, strerror(EISDIR));
	if (eaccess(writable, W_OK))
		die("cannot write %s: %m", path);
}

enum format formats_check(const struct printers *printers)
{
	struct error known = { "" };

	formats_wanted[FORMAT_JSON] = json_wanted;
	for (enum format format = 0; format < FORMAT_COUNT; format++) {
		if (printers->of[format])
			error_append(&known, " %s", suffixes[format]);
		if (!formats_wanted[format])
			continue;
		if (on_stdout)
			die_usage(
				"choose one of --%s and --%s, and add --output=NAME%s for the other",
				suffixes[on_stdout] + 1, suffixes[format] + 1,
				suffixes[format]);
		on_stdout = format;
	}
	array_for_each(path, &files) {
		enum format format = format_of(*path);

		if (format == FORMAT_COUNT || !printers->of[format])
			die_usage(
				"--output: '%s' names no format; end it in one of%s",
				*path, known.text);
		check_writable(*path);
	}
	return on_stdout;
}

/* Standard output is lent to the file meanwhile. */
static bool print_to_file(void (*print)(void), const char *path)
{
	int own CLEANUP_CLOSE = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	int file CLEANUP_CLOSE =
		open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	bool written = own >= 0 && file >= 0 && dup2(file, STDOUT_FILENO) >= 0;

	if (written) {
		clearerr(stdout);
		print();
		written = !fflush(stdout) && !ferror(stdout);
	}
	if (!written)
		say("cannot write %s: %m", path);
	clearerr(stdout);
	dup2(own, STDOUT_FILENO);
	return written;
}

void formats_print(const struct printers *printers)
{
	/* A reader that stops early must not cost the files. */
	sigset_t before = mask_signal(SIG_BLOCK, SIGPIPE);
	bool written = true;
	int lost = 0;

	for (enum format format = 0; format < FORMAT_COUNT; format++) {
		if (format == on_stdout) {
			printers->of[format]();
			if (fflush(stdout) || ferror(stdout))
				lost = -last_error();
		}
		array_for_each(path, &files)
			if (format_of(*path) == format)
				written &= print_to_file(printers->of[format],
							 *path);
	}
	array_free(&files);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (lost)
		die("cannot write the output: %s", strerror(lost));
	if (!written)
		exit_failure(false);
}

static void print_field(const json_t *value)
{
	const char *text = json_string_value(value);

	if (json_is_integer(value)) {
		printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	} else if (!text) {
		printf("%.6g", json_real_value(value));
	} else if (!strpbrk(text, ",\"\r\n")) {
		fputs(text, stdout);
	} else {
		putchar('"');
		for (; *text; text++)
			printf(*text == '"' ? "\"%c" : "%c", *text);
		putchar('"');
	}
}

static void print_record(json_t *record, bool keys)
{
	const char *key, *separator = "";
	json_t *value;

	json_object_foreach(record, key, value) {
		printf("%s%s", separator, keys ? key : "");
		if (!keys)
			print_field(value);
		separator = ",";
	}
	putchar('\n');
}

void csv_print(json_t *records)
{
	json_t *record;
	size_t i;

	json_array_foreach(records, i, record) {
		if (!i)
			print_record(record, true);
		print_record(record, false);
	}
	json_decref(records);
}
