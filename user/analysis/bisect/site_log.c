// SPDX-License-Identifier: LGPL-2.1-or-later
#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "analysis/bisect/site_log.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/order.h"
#include "binary/elf/binary.h"
#include "base/util.h"

/* Only the pages that are written take memory. */
#define SITES_MAX (1 << 24)
#define OBJECTS_MAX 16384
/* Under `ulimit -v`, the tables shrink to at most this part of the limit. */
#define ADDRESS_SPACE_SHARE 16

/* No file is built anew and started in less time than this. */
#define RECHECK_SECONDS 0.001

struct shared {
	size_t site_count;
	size_t object_count;
	bool full;
	struct logged_object {
		uint64_t id;
		char path[PATH_MAX];
	} objects[];
};

struct site_log {
	struct shared *shared;
	struct site_id *sites; /* in the same mapping, after the objects */
	size_t objects_max, sites_max;
	int sockets[2]; /* carry a descriptor of each object */
	void *seen; /* the writer's tree of the sites in @shared */
	uint64_t last_object;
};

union control_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

int site_order(const void *a, const void *b)
{
	const struct site_id *x = a, *y = b;

	if (x->object != y->object)
		return compare_numbers(x->object, y->object);
	return compare_numbers(x->address, y->address);
}

static uint64_t hash_range(uint64_t hash, const struct binary *binary,
			   uint64_t offset, uint64_t size)
{
	if (offset > binary->size || size > binary->size - offset)
		return hash;
	return hash_bytes(hash, (const char *)binary->image + offset, size);
}

/* Build ids and debug information vary with the folder; code does not. */
static uint64_t hash_file(const char *path)
{
	struct binary *binary;
	uint64_t hash = 0;
	GElf_Shdr section;

	if (binary_open(&binary, path, NULL))
		return hash_bytes(0, path, strlen(path));
	for (Elf_Scn *next = NULL; (next = elf_nextscn(binary->elf, next));)
		if (gelf_getshdr(next, &section) &&
		    (section.sh_flags & SHF_EXECINSTR))
			hash = hash_range(hash_word(hash, section.sh_addr),
					  binary, section.sh_offset,
					  section.sh_size);
	array_for_each(segment, &binary->segments)
		if (!hash && (segment->flags & PF_X))
			hash = hash_range(hash, binary, segment->offset,
					  segment->file_size);
	binary_close(binary);
	return hash;
}

static uint64_t file_version(const char *path)
{
	struct stat status = {};
	uint64_t hash = hash_bytes(0, path, strlen(path));

	stat(path, &status);
	hash = hash_word(hash, status.st_ino);
	hash = hash_word(hash, status.st_ctim.tv_sec);
	return hash_word(hash, status.st_ctim.tv_nsec);
}

uint64_t site_object_id(const char *path)
{
	static struct {
		uint64_t version;
		uint64_t id;
	} cache[256], *last;
	static char last_path[PATH_MAX];
	static double checked;
	uint64_t version;

	if (last && !strcmp(path, last_path) &&
	    clock_seconds() - checked < RECHECK_SECONDS)
		return last->id;
	version = file_version(path);
	last = &cache[version % ARRAY_SIZE(cache)];
	if (last->version != version) {
		last->version = version;
		last->id = hash_file(path);
	}
	snprintf(last_path, sizeof(last_path), "%s", path);
	checked = clock_seconds();
	return last->id;
}

static size_t mapping_size(const struct site_log *log)
{
	return sizeof(struct shared) +
	       log->objects_max * sizeof(struct logged_object) +
	       log->sites_max * sizeof(struct site_id);
}

static void choose_capacity(struct site_log *log)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_AS, &limit);
	log->objects_max = OBJECTS_MAX;
	log->sites_max = SITES_MAX;
	while (log->objects_max > 1 &&
	       mapping_size(log) > limit.rlim_cur / ADDRESS_SPACE_SHARE) {
		log->objects_max /= 2;
		log->sites_max /= 2;
	}
}

int site_log_create(struct site_log **log)
{
	struct site_log *new = calloc(1, sizeof(*new));
	int ret;

	if (!new)
		return -ENOMEM;
	choose_capacity(new);
	new->shared = mmap(NULL, mapping_size(new), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (new->shared != MAP_FAILED &&
	    !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC,
			0, new->sockets)) {
		new->sites = (void *)(new->shared->objects + new->objects_max);
		*log = new;
		return 0;
	}
	ret = last_error();
	if (new->shared != MAP_FAILED)
		munmap(new->shared, mapping_size(new));
	free(new);
	return ret;
}

void site_log_free(struct site_log *log)
{
	if (!log)
		return;
	munmap(log->shared, mapping_size(log));
	close(log->sockets[0]);
	close(log->sockets[1]);
	free(log);
}

int site_log_fd(const struct site_log *log)
{
	return log->sockets[1];
}

static struct msghdr message_of(struct iovec *data,
				union control_message *control)
{
	return (struct msghdr){ .msg_iov = data,
				.msg_iovlen = 1,
				.msg_control = control,
				.msg_controllen = sizeof(*control) };
}

/* If the socket is full, the reader makes do with the path. */
static void send_object(int socket, size_t index, const char *path)
{
	int fd CLEANUP_CLOSE = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	union control_message control = {};
	struct iovec data = { &index, sizeof(index) };
	struct msghdr message = message_of(&data, &control);

	control.header.cmsg_len = CMSG_LEN(sizeof(fd));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	sendmsg(socket, &message, MSG_NOSIGNAL);
}

static void receive_objects(int socket, site_objects *objects)
{
	for (;;) {
		union control_message control = {};
		size_t index;
		struct iovec data = { &index, sizeof(index) };
		struct msghdr message = message_of(&data, &control);

		if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) <= 0)
			return;
		if (CMSG_FIRSTHDR(&message) && index < objects->count)
			memcpy(&objects->items[index].fd,
			       CMSG_DATA(&control.header), sizeof(int));
	}
}

static void add_object(struct site_log *log, uint64_t id, const char *path)
{
	struct shared *shared = log->shared;
	size_t index = shared->object_count;

	log->last_object = id;
	for (size_t i = 0; i < index; i++)
		if (shared->objects[i].id == id)
			return;
	shared->objects[index].id = id;
	snprintf(shared->objects[index].path, PATH_MAX, "%s", path);
	shared->object_count++;
	send_object(log->sockets[1], index, path);
}

void site_log_add(struct site_log *log, const char *path, uint64_t address)
{
	struct shared *shared = log->shared;
	struct site_id *site = &log->sites[shared->site_count], **found = NULL;

	if (shared->site_count < log->sites_max &&
	    shared->object_count < log->objects_max) {
		*site = (struct site_id){ site_object_id(path), address };
		found = tsearch(site, &log->seen, site_order);
	}
	if (!found) {
		shared->full = true;
	} else if (*found == site) {
		if (site->object != log->last_object)
			add_object(log, site->object, path);
		shared->site_count++;
	}
}

int site_log_read(struct site_log *log, site_list *sites, site_objects *objects)
{
	const struct shared *shared = log->shared;

	if (shared->full)
		return -E2BIG;
	for (size_t i = 0; i < shared->site_count; i++)
		if (array_append(sites, log->sites[i]))
			return -ENOMEM;
	array_sort(sites, site_order);
	for (size_t i = 0; i < shared->object_count; i++) {
		struct site_object *object = array_push(objects);

		if (!object)
			return -ENOMEM;
		*object = (struct site_object){ shared->objects[i].id,
						strdup(shared->objects[i].path),
						-1 };
		if (!object->path)
			return -ENOMEM;
	}
	receive_objects(log->sockets[0], objects);
	return 0;
}

void site_objects_free(site_objects *objects)
{
	array_for_each(object, objects) {
		free(object->path);
		if (object->fd >= 0)
			close(object->fd);
	}
	array_free(objects);
}
