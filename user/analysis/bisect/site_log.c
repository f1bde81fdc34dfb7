// SPDX-License-Identifier: LGPL-2.1-or-later
/* Tells the caller of a run which sites its supervisor has rewritten. */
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
#define OBJECTS_MAX 16384
#define SITES_PER_OBJECT 1024 /* on average */
/* Under `ulimit -v`, the tables shrink to at most this part of the limit. */
#define ADDRESS_SPACE_SHARE 16

/* No file is built anew and started in less time than this. */
#define RECHECK_SECONDS 0.001

/* All of it lies in one mapping, which the writer and the reader share. */
struct site_log {
	int sockets[2]; /* carry a descriptor of each object */
	void *seen; /* the writer's tree of the sites */
	uint64_t last_object;
	bool full;
	struct site_id *sites; /* after the objects */
	size_t site_count, object_count, objects_max;
	struct logged_object {
		uint64_t id;
		char path[PATH_MAX];
	} objects[];
};

union control_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

int site_order(const void *first, const void *second)
{
	const struct site_id *a = first, *b = second;

	return BY(object) ?: BY(address);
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
	return hash ?: hash_bytes(0, path, strlen(path));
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

static size_t mapping_size(size_t objects)
{
	return sizeof(struct site_log) +
	       objects * (sizeof(struct logged_object) +
			  SITES_PER_OBJECT * sizeof(struct site_id));
}

int site_log_create(struct site_log **log)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	size_t objects = OBJECTS_MAX;
	struct site_log *new;

	getrlimit(RLIMIT_AS, &limit);
	while (objects > 1 &&
	       mapping_size(objects) > limit.rlim_cur / ADDRESS_SPACE_SHARE)
		objects /= 2;
	new = mmap(NULL, mapping_size(objects), PROT_READ | PROT_WRITE,
		   MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (new == MAP_FAILED)
		return last_error();
	*new = (struct site_log){ .sockets = { -1, -1 },
				  .sites = (void *)(new->objects + objects),
				  .objects_max = objects };
	*log = new;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC,
		       0, new->sockets))
		return last_error();
	return 0;
}

void site_log_free(struct site_log *log)
{
	if (!log)
		return;
	close(log->sockets[0]);
	close(log->sockets[1]);
	munmap(log, mapping_size(log->objects_max));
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
	size_t index = log->object_count;

	log->last_object = id;
	for (size_t i = 0; i < index; i++)
		if (log->objects[i].id == id)
			return;
	log->objects[index].id = id;
	snprintf(log->objects[index].path, PATH_MAX, "%s", path);
	log->object_count++;
	send_object(log->sockets[1], index, path);
}

void site_log_add(struct site_log *log, const struct rewrite_site *changed)
{
	const char *path = changed->object;
	struct site_id *site = &log->sites[log->site_count], **found = NULL;

	if (log->site_count < log->objects_max * SITES_PER_OBJECT &&
	    log->object_count < log->objects_max) {
		*site = (struct site_id){ .object = site_object_id(path),
					  .address = changed->address,
					  .product = changed->product,
					  .guesses = changed->guesses,
					  .c_library = changed->c_library,
					  .is_cpuid = changed->is_cpuid };
		if (changed->callee)
			snprintf(site->callee, sizeof(site->callee), "%s",
				 changed->callee);
		found = tsearch(site, &log->seen, site_order);
	}
	if (!found) {
		log->full = true;
	} else if (*found == site) {
		if (site->object != log->last_object)
			add_object(log, site->object, path);
		log->site_count++;
	}
}

int site_log_read(struct site_log *log, site_list *sites, site_objects *objects)
{
	if (log->full)
		return -E2BIG;
	for (size_t i = 0; i < log->site_count; i++)
		if (array_append(sites, log->sites[i]))
			return -ENOMEM;
	array_sort(sites, site_order);
	for (size_t i = 0; i < log->object_count; i++) {
		struct site_object *object = array_push(objects);

		if (!object)
			return -ENOMEM;
		*object = (struct site_object){ log->objects[i].id,
						strdup(log->objects[i].path),
						-1, NULL };
		if (!object->path)
			return -ENOMEM;
	}
	receive_objects(log->sockets[0], objects);
	return 0;
}

void site_objects_free(site_objects *objects)
{
	array_for_each(object, objects) {
		source_close(object->source);
		free(object->path);
		if (object->fd >= 0)
			close(object->fd);
	}
	array_free(objects);
}
