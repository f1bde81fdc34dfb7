// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Gives every run the same standard input. A pipe is not read to its end
 * beforehand, as it may have none: `yes`, or a CI runner that never closes it.
 * It is recorded as the runs ask for it.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "analysis/trial/monitor.h"
#include "base/tempfile.h"
#include "base/util.h"

#define CHUNK 65536

/* A description of its own, so that runs do not share an offset. */
static int reopen(const struct replayed_input *input)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", input->source);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return last_error();
	lseek(fd, input->start, SEEK_SET);
	return fd;
}

int input_open(struct replayed_input *input, int source, struct error *error)
{
	struct stat status;

	*input = (struct replayed_input){ .source = -1, .spool = -1 };
	if (source < 0 || isatty(source) || fstat(source, &status))
		return 0;
	input->source = source;
	if (S_ISREG(status.st_mode) || S_ISCHR(status.st_mode)) {
		int fd CLEANUP_CLOSE = reopen(input);

		input->start = lseek(source, 0, SEEK_CUR);
		/* Of the devices, only /dev/null reads alike each time. */
		if (fd >= 0 && (S_ISREG(status.st_mode) ||
				status.st_rdev == makedev(1, 3)))
			return 0;
	}
	input->spool = tempfile_create(error);
	return MIN(input->spool, 0);
}

void input_close(struct replayed_input *input)
{
	close_at_scope_end(&input->spool);
	input->spool = -1;
}

int feed_start(struct feed *feed, const struct replayed_input *input)
{
	int ends[2];

	*feed = (struct feed){ .input = input, .pipe = -1 };
	if (input->source < 0) {
		int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);

		return fd < 0 ? last_error() : fd;
	}
	if (input->spool < 0)
		return reopen(input);
	if (pipe2(ends, O_CLOEXEC))
		return last_error();
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	feed->pipe = ends[1];
	return ends[0];
}

/* The next bytes for @feed: their number, zero at the end, or -EAGAIN. */
static ssize_t fetch(const struct feed *feed, char buffer[CHUNK])
{
	const struct replayed_input *input = feed->input;
	struct pollfd source = { .fd = input->source, .events = POLLIN };
	ssize_t count = pread(input->spool, buffer, CHUNK, feed->offset);

	if (count)
		return count < 0 ? last_error() : count;
	if (poll(&source, 1, 0) <= 0)
		return -EAGAIN;
	count = read(input->source, buffer, CHUNK);
	if (count < 0)
		return errno == EAGAIN ? -EAGAIN : 0;
	return tempfile_append(input->spool, buffer, count) ?: count;
}

static ssize_t fetch_locked(const struct feed *feed, char buffer[CHUNK])
{
	struct flock lock = { .l_type = F_WRLCK };
	ssize_t count;

	fcntl(feed->input->spool, F_SETLKW, &lock);
	count = fetch(feed, buffer);
	lock.l_type = F_UNLCK;
	fcntl(feed->input->spool, F_SETLK, &lock);
	return count;
}

int feed_advance(struct feed *feed, struct pollfd *wait)
{
	char buffer[CHUNK];
	ssize_t count;

	*wait = (struct pollfd){ .fd = feed->pipe, .events = POLLOUT };
	if (feed->pipe < 0)
		return 0;
	count = fetch_locked(feed, buffer);
	if (count == -EAGAIN) {
		*wait = (struct pollfd){ feed->input->source, POLLIN, 0 };
		return 0;
	}
	if (count < 0)
		return (int)count;
	if (count)
		count = write(feed->pipe, buffer, count);
	if (count > 0) {
		feed->offset += count;
	} else if (!count || errno != EAGAIN) {
		close(feed->pipe);
		wait->fd = feed->pipe = -1;
	}
	return 0;
}
