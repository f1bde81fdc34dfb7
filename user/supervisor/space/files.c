// SPDX-License-Identifier: LGPL-2.1-or-later
/* Keeps the files that processes map, so that each is read only once. */
#include <search.h>

#include "base/order.h"
#include "supervisor/core/core.h"

#define SPARE_FILES_MAX 64

/* The time of modification would not do: cp -p puts it back. */
DEFINE_ORDER(compare_files, struct mapped_file,
	     BY(identity.st_ino)		  ?:
		     BY(identity.st_dev)	  ?:
		     BY(identity.st_size)	  ?:
		     BY(identity.st_ctim.tv_sec)  ?:
		     BY(identity.st_ctim.tv_nsec) ?:
		     strcmp(a->binary->path, b->binary->path))

static int open_file(struct supervisor *supervisor, int fd,
		     const struct mapped_file *key, struct mapped_file **result)
{
	struct mapped_file *file =
		record_create(supervisor, DATA_OF_FILE, sizeof(*file),
			      offsetof(struct mapped_file, data));
	int ret;

	if (!file)
		return -ENOMEM;
	file->identity = key->identity;
	ret = binary_open_fd(&file->binary, fd, key->binary->path, NULL);
	if (!ret &&
	    !tsearch(file, &supervisor->files.by_identity, compare_files))
		ret = -ENOMEM;
	if (ret) {
		binary_close(file->binary);
		free(file);
		return ret;
	}
	file->loader = loader_find(file->binary);
	libc_find_functions(file->binary, file->libc);
	file->references = 1;
	*result = file;
	return 0;
}

int file_of_snapshot(struct supervisor *supervisor, int fd, const char *name,
		     struct mapped_file **file)
{
	struct binary named = { .path = (char *)name };
	struct mapped_file key = { .binary = &named };
	int ret = fstat(fd, &key.identity) ?
			  last_error() :
			  open_file(supervisor, fd, &key, file);

	files_trim(supervisor, SPARE_FILES_MAX);
	if (!ret)
		(*file)->binary->is_snapshot = true;
	return ret;
}

int file_get(const struct task *task, const struct mapping *mapping,
	     struct mapped_file **file)
{
	struct file_cache *cache = &task->supervisor->files;
	struct binary name = { .path = (char *)mapping->path };
	struct mapped_file key = { .binary = &name }, **node = NULL;
	int fd CLEANUP_CLOSE = -1;

	if (!mapping_stat(mapping, task, &key.identity))
		node = tfind(&key, &cache->by_identity, compare_files);
	if (!node) {
		fd = mapping_open(mapping, task);
		if (fd < 0 || fstat(fd, &key.identity))
			return -ENOENT;
		node = tfind(&key, &cache->by_identity, compare_files);
	}
	if (!node) {
		files_trim(task->supervisor, SPARE_FILES_MAX);
		return open_file(task->supervisor, fd, &key, file);
	}
	*file = *node;
	if (!(*file)->references++) {
		TAILQ_REMOVE(&cache->spares, *file, spare_link);
		cache->spare_count--;
	}
	return 0;
}

void file_put(struct supervisor *supervisor, struct mapped_file *file)
{
	if (--file->references)
		return;
	TAILQ_INSERT_TAIL(&supervisor->files.spares, file, spare_link);
	supervisor->files.spare_count++;
}

void file_release_pages(struct mapped_file *file)
{
	array_for_each(segment, &file->binary->segments)
		if (!file->is_released && !(segment->flags & PF_W))
			binary_release(file->binary, segment->address,
				       segment->file_size);
	file->is_released = true;
}

void files_trim(struct supervisor *supervisor, unsigned int kept)
{
	struct file_cache *cache = &supervisor->files;

	for (; cache->spare_count > kept; cache->spare_count--) {
		struct mapped_file *file = TAILQ_FIRST(&cache->spares);

		TAILQ_REMOVE(&cache->spares, file, spare_link);
		tdelete(file, &cache->by_identity, compare_files);
		for_each_agent(agent, supervisor)
			if (agent->ops->forget_file)
				agent->ops->forget_file(agent, file);
		binary_close(file->binary);
		free(file);
	}
}
