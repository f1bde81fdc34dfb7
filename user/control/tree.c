// SPDX-License-Identifier: LGPL-2.1-or-later
/* Walks the descendants of a process, while they may be forking. */

#include "base/sorted.h"
#include "base/order.h"
#include "base/util.h"
#include "control/process.h"

/* The kernel's limit. Only the pages of flags that are written take memory. */
#define PID_MAX_LIMIT (1 << 22)

struct parent_link {
	pid_t parent;
	pid_t child;
};

typedef ARRAY(struct parent_link) link_list;

DEFINE_ORDER(compare_links, struct parent_link, BY(parent) ?: BY(child))

/* Every process, sorted by its parent. */
static int read_links(link_list *links)
{
	pid_list pids CLEANUP_ARRAY = {};
	int ret = proc_processes(&pids);

	links->count = 0;
	array_for_each(pid, &pids) {
		struct proc_status status;

		if (!ret && !proc_status(*pid, &status))
			ret = array_append(links,
					   (struct parent_link){ status.parent,
								 *pid });
	}
	array_sort(links, compare_links);
	return ret;
}

/* Append to @found the unseen descendants of its items from @first on. */
static int add_descendants(const link_list *links, pid_list *found,
			   size_t first, bool *seen)
{
	for (size_t i = first; i < found->count; i++) {
		pid_t parent = found->items[i];

		for (size_t at = count_up_to(links, parent, parent - 1);
		     at < links->count && links->items[at].parent == parent;
		     at++) {
			pid_t child = links->items[at].child;

			if (!seen[child] && array_append(found, child))
				return -ENOMEM;
			seen[child] = true;
		}
	}
	return 0;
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
	pid_list found CLEANUP_ARRAY = {};
	link_list links CLEANUP_ARRAY = {};
	bool *seen CLEANUP_FREE = array_alloc(PID_MAX_LIMIT, sizeof(*seen));
	int ret = seen ? array_append(&found, pid) : -ENOMEM;

	for (size_t first = 0, end; !ret && first < found.count; first = end) {
		end = found.count;
		ret = read_links(&links) ?:
			      add_descendants(&links, &found, first, seen);
		for (size_t i = end; i < found.count; i++)
			visit(found.items[i], context);
	}
	return ret;
}
