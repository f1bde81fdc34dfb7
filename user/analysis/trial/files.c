// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Takes in the files that a run has written. They are the user's, and may be its
 * input too, so none is removed beforehand: its change time tells whether it is
 * this run's work or an earlier one's.
 */
#include <fcntl.h>
#include <float.h>
#include <time.h>

#include "analysis/trial/files.h"
#include "base/tempfile.h"
#include "base/util.h"

#define CHUNK 8192
#define NUMBER_LINE_MAX 32
#define TICK_US 1000
/* FAT's times are this coarse. A file server's clock may be further ahead. */
#define TICKS_MAX 2000

static unsigned int size_for_suffix(const char *colon)
{
	if (colon && !strcasecmp(colon, ":f32"))
		return sizeof(float);
	return colon && !strcasecmp(colon, ":f64") ? sizeof(double) : 0;
}

int files_add(struct written_files *files, const char *argument,
	      struct error *error)
{
	const char *colon = strrchr(argument, ':');
	unsigned int size = size_for_suffix(colon);
	size_t length = size ? (size_t)(colon - argument) : strlen(argument);
	struct written_file *file;

	if (!length)
		return error_set(error, -EINVAL, "--file needs a file's name");
	if (length == 1 && *argument == '-') {
		files->stdout_number_size = size;
		return 0;
	}
	if (files->list.count == STREAMS_MAX - STREAM_FILES)
		return error_set(
			error, -E2BIG,
			"--file may be given %d times; have a script join more files into one",
			STREAMS_MAX - STREAM_FILES);
	file = array_push(&files->list);
	if (file) {
		file->path = strndup(argument, length);
		file->number_size = size;
	}
	return file && file->path ? 0 : error_no_memory(error);
}

void files_free(struct written_files *files)
{
	array_for_each(file, &files->list)
		free(file->path);
	array_free(&files->list);
}

/* Whether a write made now could be given the change time @then. */
static bool is_same_tick(struct timespec then)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	if (!then.tv_nsec)
		return now.tv_sec < then.tv_sec + TICKS_MAX * TICK_US / 1000000;
	return now.tv_sec == then.tv_sec && now.tv_nsec <= then.tv_nsec;
}

void files_prepare(struct written_files *files)
{
	array_for_each(file, &files->list) {
		if (stat(file->path, &file->before))
			file->before = (struct stat){};
		for (int i = 0;
		     i < TICKS_MAX && is_same_tick(file->before.st_ctim); i++)
			usleep(TICK_US);
	}
}

/* With enough digits to tell any two apart. Odd bytes at the end are shown too. */
static size_t format_numbers(char *text, const uint8_t *bytes, size_t count,
			     unsigned int size)
{
	char *end = text;
	double wide;
	float narrow;

	for (; count >= size; bytes += size, count -= size) {
		if (size == sizeof(narrow)) {
			memcpy(&narrow, bytes, size);
			end += sprintf(end, "%.*g\n", FLT_DECIMAL_DIG, narrow);
		} else {
			memcpy(&wide, bytes, size);
			end += sprintf(end, "%.*g\n", DBL_DECIMAL_DIG, wide);
		}
	}
	while (count--)
		end += sprintf(end, "byte %02x\n", *bytes++);
	return end - text;
}

static int copy_output(int from, int to, unsigned int number_size)
{
	static char text[CHUNK / sizeof(float) * NUMBER_LINE_MAX];
	uint8_t bytes[CHUNK];
	ssize_t count;
	int ret = 0;

	for (off_t offset = 0;
	     !ret && (count = pread(from, bytes, sizeof(bytes), offset));
	     offset += count) {
		if (count < 0)
			return last_error();
		if (number_size)
			ret = tempfile_append(to, text,
					      format_numbers(text, bytes, count,
							     number_size));
		else
			ret = tempfile_append(to, bytes, count);
	}
	return ret;
}

/* Make @stream a copy of the file at @from, or empty if that is negative. */
static int fill_stream(struct trial *trial, enum stream stream, int from,
		       const char *name, struct error *error)
{
	int ret = trial->output[stream] = tempfile_create(error);

	if (ret < 0 || from < 0)
		return MIN(ret, 0);
	ret = copy_output(from, ret, trial->number_size[stream]);
	if (ret)
		error_format(error, "cannot keep a copy of %s: %s", name,
			     strerror(-ret));
	return ret;
}

static int collect_file(struct written_file *file, struct trial *trial,
			struct error *error)
{
	int fd CLEANUP_CLOSE =
		open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	enum stream stream = STREAM_FILES + trial->file_count;
	struct stat now = {};

	if (fd < 0 ? errno != ENOENT : fstat(fd, &now) != 0)
		return error_set(error, last_error(), "cannot read %s: %m",
				 file->path);
	if (fd >= 0 && !S_ISREG(now.st_mode))
		return error_set(error, -EINVAL,
				 "--file needs a regular file, and %s is none",
				 file->path);
	file->was_written =
		fd >= 0 &&
		(now.st_ino != file->before.st_ino ||
		 now.st_ctim.tv_sec != file->before.st_ctim.tv_sec ||
		 now.st_ctim.tv_nsec != file->before.st_ctim.tv_nsec);
	trial->number_size[stream] = file->number_size;
	trial->file_count++;
	return fill_stream(trial, stream, file->was_written ? fd : -1,
			   file->path, error);
}

int files_collect(struct written_files *files, struct trial *trial,
		  struct error *error)
{
	int ret = 0;

	if (files->stdout_number_size) {
		int raw CLEANUP_CLOSE = trial->output[STREAM_OUT];

		trial->number_size[STREAM_OUT] = files->stdout_number_size;
		ret = fill_stream(trial, STREAM_OUT, raw, "standard output",
				  error);
	}
	array_for_each(file, &files->list)
		ret = ret ?: collect_file(file, trial, error);
	return ret;
}

int files_check(const struct written_files *files, const char *program,
		const struct trial *trial, struct error *error)
{
	array_for_each(file, &files->list)
		if (!file->was_written)
			return error_set(
				error, -ENOENT,
				"%s did not write %s (%s); --file names a file that every run writes anew",
				program, file->path, trial_end_text(trial));
	return 0;
}

const char *files_stream_name(const struct written_files *files,
			      enum stream stream)
{
	if (stream >= STREAM_FILES)
		return files->list.items[stream - STREAM_FILES].path;
	return stream == STREAM_OUT ? "standard output" : "standard error";
}
