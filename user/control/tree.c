// SPDX-License-Identifier: LGPL-2.1-or-later
#include <search.h>

#include "control/process.h"

struct parent_link {
	pid_t parent;
	pid_t child;
};

typedef ARRAY(struct parent_link) link_list;

static int compare_links(const void *left, const void *right)
{
	const struct parent_link *a = left, *b = right;

	return a->parent - b->parent ?: a->child - b->child;
}

/* The keys of the tree are the pids themselves. */
static int compare_pids(const void *a, const void *b)
{
	return (int)((intptr_t)a - (intptr_t)b);
}

/* Every process, sorted by its parent. */
static int read_links(link_list *links)
{
	pid_list pids = { 0 };
	int ret = proc_processes(&pids);

	links->count = 0;
	array_for_each(pid, &pids) {
		struct proc_status status;
		struct parent_link *link;

		if (proc_status(*pid, &status))
			continue;
		link = array_push(links);
		if (link)
			*link = (struct parent_link){ status.parent, *pid };
		else
			ret = -ENOMEM;
	}
	array_free(&pids);
	if (links->count)
		qsort(links->items, links->count, sizeof(*links->items),
		      compare_links);
	return ret;
}

static size_t first_child(const link_list *links, pid_t parent)
{
	size_t low = 0, high = links->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (links->items[middle].parent < parent)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Append to @found the unseen descendants of its items from @first on. */
static int add_descendants(const link_list *links, pid_list *found,
			   size_t first, void **seen)
{
	for (size_t i = first; i < found->count; i++) {
		for (size_t at = first_child(links, found->items[i]);
		     at < links->count &&
		     links->items[at].parent == found->items[i];
		     at++) {
			void *key = (void *)(intptr_t)links->items[at].child;
			pid_t *slot;

			if (tfind(key, seen, compare_pids))
				continue;
			slot = array_push(found);
			if (!slot || !tsearch(key, seen, compare_pids))
				return -ENOMEM;
			*slot = links->items[at].child;
		}
	}
	return 0;
}

static void keep_key(void *key __attribute__((unused)))
{
}

/*
 * Each round looks only below the processes of the round before: what an
 * earlier one has started since then has inherited the visit. So a process
 * that forks without end cannot keep this going.
 */
int process_for_each_descendant(pid_t pid,
				void (*visit)(pid_t pid, void *context),
				void *context)
{
	pid_list found = { 0 };
	link_list links = { 0 };
	pid_t *root = array_push(&found);
	int ret = root ? 0 : -ENOMEM;
	void *seen = NULL;

	if (root)
		*root = pid;
	for (size_t first = 0, end; !ret && first < found.count; first = end) {
		end = found.count;
		ret = read_links(&links) ?:
			      add_descendants(&links, &found, first, &seen);
		for (size_t i = end; i < found.count; i++)
			visit(found.items[i], context);
	}
	tdestroy(seen, keep_key);
	array_free(&links);
	array_free(&found);
	return ret;
}
