// SPDX-License-Identifier: LGPL-2.1-or-later
#include "supervisor/space/file_cache.h"

#include "base/file.h"
#include "base/util.h"

#define SPARE_FILES_MAX 64

static void discard(struct file_cache *cache, struct cached_file *file)
{
	cache->kind->unload(cache, file);
	binary_close(file->binary);
	free(file);
}

static int load(struct file_cache *cache, int fd, const char *path,
		struct cached_file **result)
{
	struct cached_file *file = calloc(1, cache->kind->size);
	int ret;

	if (!file)
		return -ENOMEM;
	ret = binary_open_fd(&file->binary, fd, path, NULL);
	ret = ret ?: cache->kind->load(cache, file);
	if (ret)
		discard(cache, file);
	else
		*result = file;
	return ret;
}

int file_cache_get(struct file_cache *cache, const struct task *task,
		   const struct mapping *mapping, struct cached_file **result)
{
	int fd CLEANUP_CLOSE = mapping_open(mapping, task);
	struct cached_file *file;
	struct stat identity;
	int ret;

	if (fd < 0 || fstat(fd, &identity))
		return -ENOENT;
	LIST_FOREACH(file, &cache->files, link)
		if (file_is_unchanged(&file->identity, &identity) &&
		    !strcmp(file->binary->path, mapping->path))
			break;
	if (file) {
		LIST_REMOVE(file, link);
	} else {
		file_cache_trim(cache, SPARE_FILES_MAX);
		ret = load(cache, fd, mapping->path, &file);
		if (ret)
			return ret;
		file->identity = identity;
	}
	LIST_INSERT_HEAD(&cache->files, file, link);
	file->references++;
	*result = file;
	return 0;
}

void file_cache_trim(struct file_cache *cache, unsigned int kept)
{
	struct cached_file *next;

	for (struct cached_file *file = LIST_FIRST(&cache->files); file;
	     file = next) {
		next = LIST_NEXT(file, link);
		if (file->references)
			continue;
		if (kept) {
			kept--;
			continue;
		}
		LIST_REMOVE(file, link);
		discard(cache, file);
	}
}
