// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Finds the mode that loading a file sets. A file may write a control register
 * many times and still leave the mode alone, as libm does. So its
 * constructors are followed along every path, to see what they leave behind.
 * The call graph first tells which functions can reach a write at all; the
 * others are stepped over.
 */
#include "analysis/scan/scan.h"
#include "analysis/scan/state.h"
#include "base/hash.h"
#include "base/util.h"

#define CALL_DEPTH_MAX 8
#define STEPS_MAX 200000 /* for one constructor */
#define SEEN_SIZE (1 << 14)

struct call_node {
	bool reached;
	bool writes; /* itself, or through a call */
};

struct call {
	uint32_t from, to;
};

struct path {
	struct scan_state state;
	uint64_t address;
	unsigned int depth;
	struct frame {
		uint64_t address;
		struct word stack_pointer;
	} frames[CALL_DEPTH_MAX];
};

struct study {
	const struct binary *binary;
	const function_list *functions;
	const struct isa *isa;
	struct links links;
	struct call_node *nodes; /* for each function */
	ARRAY(uint32_t) queue;
	ARRAY(struct call) calls;

	/* Of the function that is being followed. */
	ARRAY(struct path) forks;
	uint64_t seen[SEEN_SIZE]; /* hashes of the states at branches */
	bool returned;
	struct register_change always; /* what every path sets */
	struct register_change odd; /* what any sets to a non-default */
	bool undecided; /* on some path */
	bool decided; /* likewise */
};

static struct call_node *node_at(const struct study *s, uint64_t address)
{
	const struct function *function =
		address ? functions_find(s->functions, address) : NULL;

	return function ? &s->nodes[function - s->functions->items] : NULL;
}

/* Fills in the target of a call through the linker's tables. */
static bool lift_instruction(const struct study *s, uint64_t address,
			     struct lift *lift, enum import *import)
{
	struct slot_link link = {};

	if (!s->isa->lift_instruction(s->binary, s->links.table, address, lift))
		return false;
	if (lift->slot)
		link = links_follow(&s->links, lift->slot);
	*import = link.import;
	if (link.target && !link.import)
		lift->target = link.target;
	return true;
}

static int reach(struct study *s, const struct call_node *from,
		 uint64_t address)
{
	struct call_node *to = node_at(s, address);

	if (!to || to == from)
		return 0;
	if (from && array_append(&s->calls, (struct call){ from - s->nodes,
							   to - s->nodes }))
		return -ENOMEM;
	if (to->reached)
		return 0;
	to->reached = true;
	return array_append(&s->queue, to - s->nodes);
}

static int read_function(struct study *s, uint32_t index)
{
	const struct function *function = &s->functions->items[index];
	uint64_t address = function->address, end = address + function->size;
	struct call_node *node = &s->nodes[index];
	int ret = 0;

	while (!ret && address < end) {
		enum import import;
		struct lift lift;

		if (!lift_instruction(s, address, &lift, &import)) {
			address += s->isa == &arm64_isa ? 4 : 1;
			continue;
		}
		node->writes |= import >= IMPORT_RESTORE;
		for (unsigned int i = 0; i < lift.action_count; i++)
			node->writes |= lift.actions[i].to.kind == REF_CONTROL;
		ret = reach(s, node, lift.target);
		address += lift.length;
	}
	return ret;
}

static bool may_write(const struct study *s, uint64_t address)
{
	const struct call_node *node = node_at(s, address);

	return node && node->writes;
}

/* Whether another path has been here in the same state. */
static bool is_known(struct study *s, const struct path *path)
{
	uint64_t hash = hash_word(state_hash(&path->state), path->address);
	uint64_t *slot;

	for (unsigned int i = 0; i < path->depth; i++)
		hash = hash_word(hash, path->frames[i].address);
	slot = &s->seen[hash % SEEN_SIZE];
	if (*slot == hash)
		return true;
	*slot = hash;
	return false;
}

static void note_outcome(struct study *s, const struct scan_state *state)
{
	uint32_t unknown[FPREG_COUNT];
	struct register_change known;
	bool undecided = false;

	state_read_mode(state, &known, unknown);
	if (!s->returned)
		s->always = known;
	s->returned = true;
	for_each_register(r) {
		uint32_t odd = (known.value[r] ^ register_table[r].initial) &
			       known.mask[r];

		s->always.mask[r] &= known.mask[r];
		s->always.value[r] &= known.mask[r];
		s->odd.mask[r] |= odd;
		s->odd.value[r] |= known.value[r] & odd;
		undecided |= unknown[r];
	}
	s->undecided |= undecided;
	s->decided |= !undecided;
}

/* Recursion is followed once, since the arguments may differ. */
static bool has_recursed(const struct study *s, const struct path *path,
			 uint64_t target)
{
	const struct call_node *callee = node_at(s, target);
	unsigned int active = node_at(s, path->address) == callee;

	for (unsigned int i = 0; i < path->depth; i++)
		active += node_at(s, path->frames[i].address) == callee;
	return active > 1;
}

/* The next three give whether the path goes on. */

static bool take_return(struct study *s, struct path *path)
{
	const struct frame *frame;

	if (!path->depth) {
		note_outcome(s, &path->state);
		return false;
	}
	frame = &path->frames[--path->depth];
	path->address = frame->address;
	path->state.registers[s->isa->stack_pointer] = frame->stack_pointer;
	return true;
}

static bool take_call(struct study *s, struct path *path, uint64_t target,
		      enum import import)
{
	const struct function *next =
		functions_find(s->functions, path->address);
	unsigned int sp = s->isa->stack_pointer;
	struct lift push = {};
	bool enter;

	/* A call that ends a function does not return. */
	if (!next || next->address == path->address)
		return false;
	enter = may_write(s, target) && !has_recursed(s, path, target);
	if (!enter || path->depth == CALL_DEPTH_MAX) {
		s->undecided |= enter;
		state_call(&path->state, import, false);
		return true;
	}
	path->frames[path->depth++] =
		(struct frame){ path->address, path->state.registers[sp] };
	lift_adjust(&push, sp, -s->isa->return_size);
	state_act(&path->state, &push.actions[0]);
	path->address = target;
	return true;
}

static bool take_jump(struct study *s, struct path *path, uint64_t target,
		      enum import import)
{
	if (may_write(s, target)) {
		path->address = target;
		return !is_known(s, path);
	}
	state_call(&path->state, import, true);
	return take_return(s, path);
}

static int take_branch(struct study *s, struct path *path, uint64_t target)
{
	struct path *fork;

	if (is_known(s, path))
		return false;
	/* A branch to code without writes leads to a cold part or a tail call. */
	if (!may_write(s, target))
		return true;
	fork = array_push(&s->forks);
	if (!fork)
		return -ENOMEM;
	*fork = *path;
	fork->address = target;
	return true;
}

/* One if the path goes on, zero if it has ended, or -errno. */
static int advance(struct study *s, struct path *path)
{
	enum import import;
	struct lift lift;

	if (!lift_instruction(s, path->address, &lift, &import))
		return false;
	path->address += lift.length;
	for (unsigned int i = 0; i < lift.action_count; i++)
		state_act(&path->state, &lift.actions[i]);
	switch (lift.flow) {
	case FLOW_NEXT:
		return true;
	case FLOW_BRANCH:
		return take_branch(s, path, lift.target);
	case FLOW_CALL:
		return take_call(s, path, lift.target, import);
	case FLOW_JUMP:
		/* Through a register, it is a switch more often than a call. */
		return (lift.target || lift.slot) &&
		       take_jump(s, path, lift.target, import);
	case FLOW_RETURN:
		return take_return(s, path);
	default:
		return false;
	}
}

static int follow(struct study *s, uint64_t start)
{
	struct path path = { .address = start };

	memset(s->seen, 0, sizeof(s->seen));
	s->always = s->odd = (struct register_change){};
	s->returned = s->undecided = s->decided = false;
	s->forks.count = 0;
	state_init(&path.state, s->binary, &s->links, s->isa);
	for (unsigned int steps = 0; steps < STEPS_MAX; steps++) {
		int result = advance(s, &path);

		if (result < 0 || (!result && !s->forks.count))
			return result;
		if (!result)
			path = s->forks.items[--s->forks.count];
	}
	s->undecided = true;
	s->decided = false;
	return 0;
}

static bool left_a_mark(const struct study *s)
{
	return s->undecided || !register_change_is_empty(&s->always) ||
	       !register_change_is_empty(&s->odd);
}

/* Most writes are undone at once: the x87 needs two for every cast. */
static int clear_tidy_functions(struct study *s)
{
	for (size_t i = s->queue.count; i--;) {
		uint32_t index = s->queue.items[i];
		int ret;

		if (!s->nodes[index].writes)
			continue;
		ret = follow(s, s->functions->items[index].address);
		if (ret)
			return ret;
		s->nodes[index].writes = left_a_mark(s) ||
					 s->functions->items[index].flags &
						 FUNCTION_UNLISTED;
	}
	return 0;
}

static int find_writers(struct study *s)
{
	bool changed = true;
	int ret = 0;

	array_for_each(constructor, &s->links.constructors)
		ret = ret ?: reach(s, NULL, *constructor);
	for (size_t i = 0; !ret && i < s->queue.count; i++)
		ret = read_function(s, s->queue.items[i]);
	ret = ret ?: clear_tidy_functions(s);
	while (changed) {
		changed = false;
		/* Callees were found after their callers. */
		for (size_t i = s->calls.count; i--;) {
			struct call_node *from =
				&s->nodes[s->calls.items[i].from];

			if (!from->writes &&
			    s->nodes[s->calls.items[i].to].writes)
				changed = from->writes = true;
		}
	}
	return ret;
}

static int examine(struct study *s, struct startup *startup)
{
	int ret = links_read(&s->links, s->binary) ?: find_writers(s);

	array_for_each(constructor, &s->links.constructors) {
		if (ret || !may_write(s, *constructor))
			continue;
		ret = follow(s, *constructor);
		register_change_merge(&s->always, &s->odd);
		register_change_merge(&startup->change, &s->always);
		/* Run-time libraries have one undecided path, taken only on request. */
		s->undecided &= !s->decided;
		startup->undecided |= s->undecided;
		if (!register_change_is_empty(&s->always) ||
		    (s->undecided && !startup->constructor))
			startup->constructor = *constructor;
	}
	return ret;
}

static const struct isa *isa_of(const struct binary *binary)
{
	if (binary->header.e_machine == EM_AARCH64)
		return &arm64_isa;
	return binary->header.e_machine == EM_386 ? &i386_isa : &x86_64_isa;
}

int startup_examine(struct startup *startup, const struct binary *binary,
		    const function_list *functions)
{
	struct study *s CLEANUP_FREE = array_alloc(1, sizeof(*s));
	int ret = -ENOMEM;

	*startup = (struct startup){};
	if (!s)
		return ret;
	s->binary = binary;
	s->functions = functions;
	s->isa = isa_of(binary);
	s->nodes = calloc(functions->count + 1, sizeof(*s->nodes));
	if (s->nodes)
		ret = examine(s, startup);
	links_free(&s->links);
	array_free(&s->queue);
	array_free(&s->calls);
	array_free(&s->forks);
	free(s->nodes);
	return ret;
}
