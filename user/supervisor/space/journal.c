// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The journal of an address space says where and when its code was written to.
 * The other records take those writes for granted, but two things can undo them:
 * a fork that has copied the memory just before, and a system call that brings
 * back a file's own pages.
 */
#include "base/order.h"
#include "supervisor/core/core.h"
#include "supervisor/space/remote.h"

#define PART_SIZE 4096 /* which divides the size of any page */
#define UNMERGED_MIN 256

/* Some patched bytes within one page. */
struct saved_part {
	uint64_t address;
	size_t size;
	uint8_t *bytes;
};

typedef ARRAY(struct saved_part) saved_list;

static size_t part_size(uint64_t at, uint64_t end)
{
	return MIN(end - at, PART_SIZE - at % PART_SIZE);
}

#define for_each_part(at, start, end) \
	for (uint64_t at = (start); at < (end); at += part_size(at, end))

static struct journal *journal_of(const struct task *task)
{
	return &task_space(task)->journal;
}

DEFINE_ORDER(by_start, struct journal_entry, BY(start))

/* Afterwards the entries ascend, and none touches another. */
static void merge(struct journal *journal)
{
	struct journal_entry *last = journal->entries.items;

	if (!journal->entries.count)
		return;
	qsort(last, journal->entries.count, sizeof(*last), by_start);
	array_for_each(entry, &journal->entries) {
		if (entry->start > last->end)
			*++last = *entry;
		last->end = MAX(last->end, entry->end);
		last->time = MAX(last->time, entry->time);
	}
	journal->merged = last + 1 - journal->entries.items;
	journal->entries.count = journal->merged;
}

int journal_write(const struct task *task, uint64_t address, const void *code,
		  size_t size)
{
	struct journal *journal = journal_of(task);
	int ret;

	if (journal->entries.count >= 2 * journal->merged + UNMERGED_MIN)
		merge(journal);
	journal->time = ++task->supervisor->clock;
	if (array_append(&journal->entries,
			 (struct journal_entry){ address, address + size,
						 journal->time }))
		return -ENOMEM;
	ret = task_write(task, address, code, size);
	if (ret)
		journal->entries.count--;
	return ret;
}

void journal_drop(const struct task *task, uint64_t start, uint64_t end)
{
	struct journal *journal = journal_of(task);

	array_for_each(entry, &journal->entries) {
		if (entry->start >= start && entry->start < end)
			entry->start = end;
		if (entry->end > start && entry->end <= end)
			entry->end = start;
	}
	array_filter(entry, &journal->entries, entry->start < entry->end);
}

static bool is_ahead(const struct task *parent)
{
	return journal_of(parent)->time > parent->resumed_at;
}

bool journal_may_lead_child(const struct task *parent)
{
	return is_ahead(parent) ||
	       LIST_NEXT(LIST_FIRST(&parent->process->tasks), thread_link);
}

static bool has_same_source(const struct mapping *a, const struct mapping *b)
{
	return a->inode == b->inode &&
	       (!a->inode || a->start - a->offset == b->start - b->offset);
}

/* The map of an adopted parent that has become undumpable is empty. */
static bool has_same_code(const struct memory_map *parent,
			  const struct memory_map *child, uint64_t address)
{
	const struct mapping *now = memory_map_at(parent, address);
	const struct mapping *then = memory_map_at(child, address);

	if (!then || !then->executable || then->shared)
		return false;
	return now ? has_same_source(now, then) : !parent->all.count;
}

static int copy_part(const struct task *from, const struct task *to,
		     uint64_t address, size_t size)
{
	uint8_t bytes[PART_SIZE];

	return task_read(from, address, bytes, size) ?:
		       task_write(to, address, bytes, size);
}

int journal_catch_up(const struct task *parent, const struct task *child)
{
	struct memory_map now CLEANUP_MAP = {}, then CLEANUP_MAP = {};
	int ret;

	if (!is_ahead(parent))
		return 0;
	memory_map_read(&now, parent);
	ret = memory_map_read(&then, child);
	array_for_each(entry, &journal_of(parent)->entries) {
		if (entry->time <= parent->resumed_at)
			continue;
		for_each_part(at, entry->start, entry->end)
			if (!ret && has_same_code(&now, &then, at))
				ret = copy_part(parent, child, at,
						part_size(at, entry->end));
	}
	return ret;
}

static int save_part(const struct task *task, uint64_t address, size_t size,
		     saved_list *saved)
{
	struct saved_part *part = array_push(saved);

	if (!part)
		return -ENOMEM;
	*part = (struct saved_part){ address, size, malloc(size) };
	if (!part->bytes)
		return -ENOMEM;
	return task_read(task, address, part->bytes, size);
}

/* Code need not be executable while the program is working on it. */
static bool is_private_file(const struct mapping *mapping)
{
	return mapping && mapping->inode && !mapping->shared;
}

static int save(const struct task *task, const struct memory_map *map,
		uint64_t start, uint64_t end, saved_list *saved)
{
	int ret = 0;

	array_for_each(entry, &journal_of(task)->entries) {
		uint64_t stop = MIN(end, entry->end);

		for_each_part(at, MAX(start, entry->start), stop)
			if (!ret && is_private_file(memory_map_at(map, at)))
				ret = save_part(task, at, part_size(at, stop),
						saved);
	}
	return ret;
}

/* As after a program has read its code into huge pages, and moved those here. */
static bool reads_like_file(const struct task *task,
			    const struct mapping *mapping, uint64_t address)
{
	int fd CLEANUP_CLOSE = mapping_open(mapping, task);
	uint8_t memory[PART_SIZE], file[PART_SIZE];
	ssize_t size;

	address -= address % PART_SIZE;
	size = pread(fd, file, sizeof(file),
		     (off_t)(address - mapping->start + mapping->offset));
	return size > 0 && !task_read(task, address, memory, size) &&
	       !memcmp(memory, file, size);
}

/* Whether the code that was at @address is there again, as its file has it. */
static bool has_come_back(const struct task *task,
			  const struct memory_map *before,
			  const struct memory_map *after, uint64_t address)
{
	const struct mapping *old = memory_map_at(before, address);
	const struct mapping *new = memory_map_at(after, address);

	/* A write to a shared mapping would reach the file. */
	return old && new && !new->shared &&
	       (has_same_source(old, new) ||
		reads_like_file(task, old, address));
}

static int restore(const struct task *task, const struct memory_map *before,
		   const saved_list *saved)
{
	struct memory_map after CLEANUP_MAP = {};
	int ret = memory_map_read(&after, task);
	uint64_t judged = 0;
	bool is_back = false;

	array_for_each(part, saved) {
		uint64_t page = part->address - part->address % PART_SIZE;

		if (page != judged)
			is_back = has_come_back(task, before, &after, page);
		judged = page;
		if (!ret && is_back)
			ret = task_write(task, part->address, part->bytes,
					 part->size);
	}
	return ret;
}

bool journal_overlaps(const struct task *task, uint64_t start, uint64_t end)
{
	array_for_each(entry, &journal_of(task)->entries)
		if (entry->start < end && start < entry->end)
			return true;
	return false;
}

int journal_keep_across(struct task *task, uint64_t start, uint64_t end)
{
	struct journal *journal = journal_of(task);
	saved_list saved CLEANUP_ARRAY = {};
	struct memory_map before CLEANUP_MAP = {};
	int ret;

	if (!journal_overlaps(task, start, end))
		return 0;
	/* They would run the code as it is in between. */
	task_stop_siblings(task);
	merge(journal);
	ret = memory_map_read(&before, task);
	ret = ret ?: save(task, &before, start, end, &saved);
	/* Whether the call succeeds is the program's business. */
	if (!ret && saved.count)
		ret = remote_step_call(task) == -ESRCH ?
			      -ESRCH :
			      restore(task, &before, &saved);
	array_for_each(part, &saved)
		free(part->bytes);
	return ret;
}

void journal_report_loss(const struct task *task, const char *path)
{
	task_notice(
		task, NOTICE_ESCAPE,
		"%s discarded the patched code of %s, which from then on ran as it does natively",
		task->process->executable, path);
}

static bool is_file_code(const struct mapping *mapping)
{
	return is_private_file(mapping) && mapping->executable;
}

/* A page that has been written to is the process's own, and no longer the file's. */
void journal_audit(const struct task *task)
{
	struct journal *journal = journal_of(task);
	struct pagemap pagemap;
	struct memory_map map CLEANUP_MAP = {};
	const struct mapping *lost = NULL;

	if (!journal->entries.count || pagemap_open(&pagemap, task))
		return;
	merge(journal);
	array_for_each(entry, &journal->entries)
		for_each_part(at, entry->start, entry->end) {
			if (is_file_code(lost) ||
			    pagemap_is_private(&pagemap, at))
				continue;
			if (map.text || !memory_map_read(&map, task))
				lost = memory_map_at(&map, at);
		}
	if (is_file_code(lost))
		journal_report_loss(task, lost->path);
	close(pagemap.fd);
}
