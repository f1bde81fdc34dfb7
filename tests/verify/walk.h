/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_VERIFY_WALK_H
#define FPMODE_TESTS_VERIFY_WALK_H

/* The instructions of a function and of its copy, matched with each other. */
#include "state.h"

#define NO_NODE UINT32_MAX

/* An instruction of the original where it lies, and then those of the copy. */
struct node {
	const struct effects *effects;
	uint32_t origin; /* the original instruction that it stands for */
	uint32_t entry; /* of an original one: the node that its patch leads to */
	bool is_original; /* it is that very instruction */
	bool is_kept; /* of an original one: the copy has it too */
	bool is_join, is_queued;
	struct state *state; /* before it, if it is a join */
};

struct walk {
	struct layout layout;
	struct subject *subject;
	const struct copy *copy;
	uint32_t originals; /* how many */
	effects_list copied;
	ARRAY(struct node) nodes;
	uint32_t *node_at; /* by offset in the copy */
	struct effects end; /* one more, for whatever follows the function */
	ARRAY(uint32_t) queue;
};

void walk_init(struct walk *walk, struct subject *subject);
void walk_free(struct walk *walk);

/* The node of the original instruction at @address, or -1. */
long origin_at(const struct walk *walk, uint64_t address);

static inline const struct effects *original_of(const struct walk *walk,
						uint32_t node)
{
	return walk->nodes.items[walk->nodes.items[node].origin].effects;
}

static inline bool is_in_copy(const struct walk *walk, uint64_t address)
{
	return address - walk->copy->address < walk->copy->bytes.count;
}

static inline uint32_t node_in_copy(const struct walk *walk, uint64_t address)
{
	if (!is_in_copy(walk, address))
		return NO_NODE;
	return walk->node_at[address - walk->copy->address];
}

#endif
