// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * What each signal handler that has not returned is to go back to. A handler may
 * return late, on another thread, or never, so the records belong to the address
 * space, and only the state of a frame itself shows that it is dead.
 */
#include "agents/rewrite/x86/rewriter.h"

/* So many last even without their frames, which a program may have moved. */
#define NEWEST_KEPT 1024

static void interruption_put(struct interruption *interruption)
{
	if (!--interruption->references)
		free(interruption);
}

static bool has_frame(const struct task *task, const struct interruption *at)
{
	uint16_t segment;

	return !task_read(task, at->frame + FRAME_STACK_SEGMENT, &segment,
			  sizeof(segment)) &&
	       segment == at->mark;
}

/* The frames of handlers that were left by longjmp() get overwritten in time. */
static void drop_overwritten(struct interruptions *list,
			     const struct task *task)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->all.count; i++) {
		struct interruption *at = list->all.items[i];

		if (i + NEWEST_KEPT >= list->all.count || has_frame(task, at))
			list->all.items[kept++] = at;
		else
			interruption_put(at);
	}
	list->all.count = list->survivors = kept;
}

struct interruption *interruption_add(struct interruptions *list,
				      const struct task *task)
{
	struct interruption *new = calloc(1, sizeof(*new));

	if (list->all.count >= 2 * MAX(list->survivors, NEWEST_KEPT))
		drop_overwritten(list, task);
	if (!new || array_append(&list->all, new)) {
		free(new);
		return NULL;
	}
	new->references = 1;
	new->mark = mark_of(list->serial++);
	return new;
}

void interruption_remove(struct interruptions *list, struct interruption *at)
{
	size_t index = list->all.count - 1;

	while (list->all.items[index] != at)
		index--;
	array_remove(&list->all, &list->all.items[index]);
	interruption_put(at);
}

/*
 * Marks come round again, and a scheduler may move a context to another frame
 * with its mark or without, so the registers count as well.
 */
struct interruption *interruption_find(const struct interruptions *list,
				       uint16_t mark, uint64_t sp, uint64_t pc)
{
	struct interruption *diverted = NULL, *moved = NULL, *marked = NULL;

	for (size_t i = list->all.count; i--;) {
		struct interruption *at = list->all.items[i];
		bool is_same_place = at->sp == sp && at->shown_pc == pc;

		if (at->mark != mark)
			moved = moved ?: is_same_place ? at : NULL;
		else if (is_same_place)
			return at;
		else if (at->sp == sp)
			diverted = diverted ?: at;
		else
			marked = marked ?: at;
	}
	return diverted ?: moved ?: marked;
}

int interruptions_copy(struct interruptions *to,
		       const struct interruptions *from)
{
	to->serial = from->serial;
	to->survivors = from->survivors;
	array_for_each(at, &from->all) {
		if (array_append(&to->all, *at))
			return -ENOMEM;
		(*at)->references++;
	}
	return 0;
}

void interruptions_free(struct interruptions *list)
{
	array_for_each(at, &list->all)
		interruption_put(*at);
	array_free(&list->all);
}
