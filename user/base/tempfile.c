// SPDX-License-Identifier: LGPL-2.1-or-later
/* Temporary files that have no name. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/statvfs.h>

#include "base/tempfile.h"
#include "base/util.h"

int tempfile_create(struct error *error)
{
	const char *folder = getenv("TMPDIR");
	char path[PATH_MAX];
	int fd;

	if (!folder || !*folder)
		folder = "/tmp";
	snprintf(path, sizeof(path), "%s/fpmode-XXXXXX", folder);
	fd = mkostemp(path, O_CLOEXEC | O_APPEND);
	if (fd < 0)
		return error_set(
			error, last_error(),
			"cannot make a file in %s: %m; set TMPDIR to another folder",
			folder);
	unlink(path);
	return fd;
}

uint64_t tempfile_room(void)
{
	int fd CLEANUP_CLOSE = tempfile_create(NULL);
	struct statvfs disk;

	if (fd < 0 || fstatvfs(fd, &disk) || !disk.f_blocks)
		return UINT64_MAX;
	return (uint64_t)disk.f_bavail * disk.f_frsize;
}

int tempfile_append(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count =
			write(fd, (const char *)bytes + done, size - done);

		if (count < 0)
			return last_error();
		done += count;
	}
	return 0;
}
