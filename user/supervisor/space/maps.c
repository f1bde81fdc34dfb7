// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reads what the kernel tells of a process's memory, in /proc/PID. */
#include "supervisor/space/maps.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "base/proc.h"
#include "base/sorted.h"

#define PART_SIZE (64 << 10)

#define PAGE_IS_FILE (1ULL << 61)
#define PAGE_IS_SWAPPED (1ULL << 62)
#define PAGE_IS_PRESENT (1ULL << 63)
#define PAGE_IS_IN_USE (PAGE_IS_PRESENT | PAGE_IS_SWAPPED)

static char *skip_field(char *text)
{
	text += strspn(text, " ");
	return text + strcspn(text, " ");
}

/* The kernel writes a newline as \012, and those four characters as they are. */
static char *restore_newlines(char *path)
{
	char *at = strstr(path, "\\012");

	if (!at || !access(path, F_OK))
		return path;
	for (; at; at = strstr(at, "\\012")) {
		*at++ = '\n';
		memmove(at, at + 3, strlen(at + 3) + 1);
	}
	return path;
}

/* "START-END rwxp OFFSET DEVICE INODE PATH" */
static void parse_line(struct mapping *mapping, char *text)
{
	mapping->start = strtoull(text, &text, 16);
	mapping->end = strtoull(text + (*text == '-'), &text, 16);
	mapping->writable = strnlen(text, 3) == 3 && text[2] == 'w';
	mapping->executable = strnlen(text, 4) == 4 && text[3] == 'x';
	mapping->shared = strnlen(text, 5) == 5 && text[4] == 's';
	mapping->offset = strtoull(skip_field(text), &text, 16);
	mapping->inode = strtoull(skip_field(text), &text, 10);
	mapping->path = restore_newlines(text + strspn(text, " "));
}

/* The start of the last mapping in @text. */
static uint64_t last_start(const char *text, size_t length)
{
	const char *newline = memrchr(text, '\n', length - 1);

	return strtoull(newline ? newline + 1 : text, NULL, 16);
}

/* NULL if it is empty, as that of a dead process is. */
static char *read_text(int fd, uint64_t limit)
{
	size_t length = 0, room = PART_SIZE;
	char *text = malloc(room), *larger;
	ssize_t got;

	while (text && (got = pread(fd, text + length, room - length - 1,
				    (off_t)length)) > 0) {
		length += got;
		text[length] = '\0';
		if (text[length - 1] == '\n' &&
		    last_start(text, length) >= limit)
			break;
		if (length < room / 2)
			continue;
		larger = realloc(text, room *= 2);
		if (!larger)
			free(text);
		text = larger;
	}
	if (length)
		return text;
	free(text);
	return NULL;
}

/* From @fd, if that is open. */
static int read_map(struct memory_map *map, pid_t tid, int fd, uint64_t limit)
{
	int opened CLEANUP_CLOSE = -1;
	char *line, *rest;

	*map = (struct memory_map){ 0 };
	if (fd < 0) {
		opened = proc_open(tid, "maps", O_RDONLY);
		fd = opened;
	}
	if (fd < 0)
		return fd;
	rest = map->text = read_text(fd, limit);
	if (!rest)
		return -ESRCH;
	while ((line = strsep(&rest, "\n")) && *line) {
		struct mapping *mapping = array_push(&map->all);

		if (!mapping) {
			memory_map_free(map);
			return -ENOMEM;
		}
		parse_line(mapping, line);
	}
	return 0;
}

int memory_map_of(struct memory_map *map, pid_t pid)
{
	return read_map(map, pid, -1, UINT64_MAX);
}

int memory_map_read_below(struct memory_map *map, const struct task *task,
			  uint64_t limit)
{
	return read_map(map, task->tid, task->process->maps_fd, limit);
}

int memory_map_read(struct memory_map *map, const struct task *task)
{
	return memory_map_read_below(map, task, UINT64_MAX);
}

void memory_map_free(struct memory_map *map)
{
	array_free(&map->all);
	free(map->text);
	map->text = NULL;
}

struct mapping *memory_map_at(const struct memory_map *map, uint64_t address)
{
	struct mapping *mapping = sorted_last_up_to(&map->all, start, address);

	return mapping && address < mapping->end ? mapping : NULL;
}

/* Opening a device or a FIFO may have effects, so look first. */
static int open_regular(const char *path, uint64_t inode)
{
	struct stat status;
	int fd;

	if (stat(path, &status))
		return last_error();
	if (!S_ISREG(status.st_mode) || (inode && status.st_ino != inode))
		return -ENOENT;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? last_error() : fd;
}

/* Through a descriptor that @pid has of it. */
static int open_held(const struct mapping *mapping, pid_t pid)
{
	char folder[PROC_PATH_MAX], path[PROC_PATH_MAX + NAME_MAX + 1];
	DIR *descriptors = opendir(proc_path(folder, pid, "fd"));
	const struct dirent *entry;
	int fd = -ENOENT;

	if (!descriptors)
		return last_error();
	while (fd < 0 && (entry = readdir(descriptors))) {
		char target[PATH_MAX];
		ssize_t length = readlinkat(dirfd(descriptors), entry->d_name,
					    target, sizeof(target) - 1);

		target[MAX(length, 0)] = '\0';
		snprintf(path, sizeof(path), "%s/%s", folder, entry->d_name);
		if (!strcmp(target, mapping->path))
			fd = open_regular(path, mapping->inode);
	}
	closedir(descriptors);
	return fd;
}

/* A memfd, or a file that has been deleted. */
static int open_nameless(const struct mapping *mapping, const struct task *task)
{
	char path[PROC_PATH_MAX], name[64];
	struct proc_status status;
	int fd =
		open_regular(proc_path(path, task->tid, "exe"), mapping->inode);

	/* This way needs privileges. */
	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64,
		 mapping->start, mapping->end);
	if (fd < 0)
		fd = open_regular(proc_path(path, task->tid, name), 0);
	/* A JIT may have many shared mappings; a loader makes none. */
	if (fd >= 0 || mapping->shared)
		return fd;
	/* The loader can only have been given it as /proc/PID/fd/N. */
	fd = open_held(mapping, task->tid);
	if (fd < 0 && !proc_status(task->tid, &status))
		fd = open_held(mapping, status.parent);
	return fd;
}

#define ROOTED_PATH_MAX (PROC_PATH_MAX + PATH_MAX)

/* The process may have another root than ours. */
static const char *rooted_path(char *path, const struct mapping *mapping,
			       const struct task *task)
{
	size_t length = strlen(proc_path(path, task->tid, "root"));

	snprintf(path + length, ROOTED_PATH_MAX - length, "%s", mapping->path);
	return path;
}

int mapping_stat(const struct mapping *mapping, const struct task *task,
		 struct stat *status)
{
	char path[ROOTED_PATH_MAX];

	return stat(rooted_path(path, mapping, task), status) ? last_error() :
								0;
}

int mapping_open(const struct mapping *mapping, const struct task *task)
{
	char path[ROOTED_PATH_MAX];
	int fd;

	/* No inode is asked for: an overlay may show another than the map. */
	fd = open_regular(rooted_path(path, mapping, task), 0);
	if (fd < 0)
		fd = open_regular(mapping->path, mapping->inode);
	return fd < 0 ? open_nameless(mapping, task) : fd;
}

bool mapping_is_generated(const struct mapping *mapping)
{
	const char *path = mapping->path;

	/* Names in brackets are the kernel's, except those given by prctl(). */
	if (!mapping->executable || (*path == '[' && !strstr(path, "[anon")))
		return false;
	return !mapping->inode || *path == '[' || strstr(path, "/memfd:") ||
	       strstr(path, "/dev/zero");
}

int pagemap_open(struct pagemap *pagemap, const struct task *task)
{
	pagemap->fd = proc_open(task->tid, "pagemap", O_RDONLY);
	pagemap->first = UINT64_MAX / 2;
	return MIN(pagemap->fd, 0);
}

static uint64_t pagemap_entry(struct pagemap *pagemap, uint64_t address)
{
	uint64_t page = address / getpagesize();

	if (page - pagemap->first >= ARRAY_SIZE(pagemap->entries)) {
		if (pread(pagemap->fd, pagemap->entries,
			  sizeof(pagemap->entries),
			  (off_t)(page * sizeof(uint64_t))) !=
		    sizeof(pagemap->entries))
			return PAGE_IS_PRESENT;
		pagemap->first = page;
	}
	return pagemap->entries[page - pagemap->first];
}

bool pagemap_is_private(struct pagemap *pagemap, uint64_t address)
{
	uint64_t entry = pagemap_entry(pagemap, address);

	return entry & PAGE_IS_IN_USE && !(entry & PAGE_IS_FILE);
}

bool mapping_is_untouched(const struct mapping *mapping,
			  const struct task *task)
{
	uint64_t at = mapping->start;
	struct pagemap pagemap;

	if (pagemap_open(&pagemap, task))
		return false;
	while (at < mapping->end &&
	       !(pagemap_entry(&pagemap, at) & PAGE_IS_IN_USE))
		at += getpagesize();
	close(pagemap.fd);
	return at >= mapping->end;
}
