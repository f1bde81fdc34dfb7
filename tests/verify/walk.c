// SPDX-License-Identifier: LGPL-2.1-or-later
/* Decode a copy, and tell the original's instructions in it from emitted ones. */
#include "walk.h"

#include "base/sorted.h"

#define M(name) ZYDIS_MNEMONIC_##name

long origin_at(const struct walk *walk, uint64_t address)
{
	if (address == walk->copy->original + walk->subject->function->size)
		return walk->originals - 1;
	return effects_find(walk->subject->original, address);
}

static bool is_same(const struct effects *a, const struct effects *b)
{
	size_t split = a->displacement_offset;

	if (a->length != b->length || a->target != b->target)
		return false;
	if (!a->is_relative)
		return !memcmp(a->bytes, b->bytes, a->length);
	return !memcmp(a->bytes, b->bytes, split) &&
	       !memcmp(a->bytes + split + 4, b->bytes + split + 4,
		       a->length - split - 4);
}

static bool stands_in(const struct effects *copied,
		      const struct effects *original)
{
	if (copied->control == BRANCHES && original->control == BRANCHES)
		return copied->condition >> 1 == original->condition >> 1;
	return copied->arguments[0].kind != IS_IMMEDIATE &&
	       is_same(copied, original);
}

static void give_cells(struct layout *layout, const struct effects *effects)
{
	uint32_t first = (uint32_t)effects->displacement / 4;
	uint32_t end = first + (effects->arguments[0].size + 3) / 4;

	if (!effects->stores || effects->arguments[0].kind != IS_SCRATCH)
		return;
	for (uint32_t cell = first; cell < MIN(end, SCRATCH_CELLS); cell++)
		if (!layout->cells[cell])
			layout->cells[cell] = layout->locations++;
}

/* A broadcast under a constant mask, which @load has just set, fills those lanes. */
static void apply_constant_mask(const struct walk *walk,
				const struct effects *load,
				struct effects *broadcast)
{
	static struct lanes from_memory[2];
	unsigned int width = broadcast->arguments[1].size / 4;
	uint16_t mask, written = 0;

	if (load->mnemonic != M(KMOVW) || !is_in_copy(walk, load->target) ||
	    (broadcast->mnemonic != M(VPBROADCASTD) &&
	     broadcast->mnemonic != M(VPBROADCASTQ)))
		return;
	memcpy(&mask,
	       walk->copy->bytes.items + (load->target - walk->copy->address),
	       sizeof(mask));
	for (unsigned int lane = 0; lane < LANES; lane++) {
		written |= (mask >> lane / width & 1) << lane;
		from_memory[width - 1].from[lane] = LANES + lane % width;
	}
	broadcast->lanes = &from_memory[width - 1];
	broadcast->lanes_written[broadcast->arguments[0].number] = written;
}

/* Only what control can reach: constants and padding lie in the copy too. */
static void decode_from(struct walk *walk, uint32_t offset)
{
	const struct copy *copy = walk->copy;

	while (offset < copy->bytes.count && walk->node_at[offset] == NO_NODE) {
		struct effects *next = must(array_push(&walk->copied));

		if (!effects_decode(next, copy->bytes.items + offset,
				    copy->bytes.count - offset,
				    copy->address + offset)) {
			walk->copied.count--;
			return;
		}
		if (walk->copied.count > 1)
			apply_constant_mask(walk, next - 1, next);
		walk->node_at[offset] =
			walk->originals + walk->copied.count - 1;
		if (next->control >= JUMPS && next->control != TRAPS)
			return;
		offset += next->length;
	}
}

static bool leads_into_copy(const struct walk *walk,
			    const struct effects *effects)
{
	return effects->arguments[0].kind == IS_IMMEDIATE &&
	       effects->is_relative && is_in_copy(walk, effects->target);
}

static void add_copied_node(struct walk *walk, const struct effects *effects)
{
	const struct copy *copy = walk->copy;
	size_t after = count_up_to(&copy->points, offset,
				   effects->address - copy->address);
	long origin = origin_at(
		walk, copy->original + copy->points.items[after - 1].original);
	struct node *node = must(array_push(&walk->nodes));

	*node = (struct node){ .effects = effects, .origin = MAX(origin, 0) };
	if (origin < 0)
		report(walk->subject, copy->original,
		       "the copy stands for no instruction");
	node->is_original =
		stands_in(effects, walk->nodes.items[node->origin].effects);
	/* The x87 pass may pop its own numbers just before the program pops. */
	for (struct node *earlier = node - 1;
	     node->is_original && effects->mnemonic == M(FSTP) &&
	     earlier >= walk->nodes.items + walk->originals &&
	     earlier->origin == node->origin;
	     earlier--)
		earlier->is_original = false;
	walk->nodes.items[node->origin].is_kept |= node->is_original;
	if (node->is_original)
		return;
	give_cells(&walk->layout, effects);
	walk->layout.borrowed |= effects->vectors;
}

/*
 * A comparison into a mask is replaced by way of a borrowed one, which may happen
 * to be the same. The test that follows it gives that away.
 */
static void disown_comparisons(struct walk *walk)
{
	struct node *nodes = walk->nodes.items,
		    *end = nodes + walk->nodes.count;

	for (struct node *node = nodes + walk->originals; node < end; node++)
		if (!node->is_original &&
		    (node->effects->mnemonic == M(VPTESTMD) ||
		     node->effects->mnemonic == M(VPTESTMQ)) &&
		    nodes[node->origin].effects->integers_written >> FIRST_MASK)
			nodes[node->origin].is_kept = false;
	for (struct node *node = nodes + walk->originals; node < end; node++)
		node->is_original &= nodes[node->origin].is_kept;
}

static void mark_join(struct walk *walk, long node)
{
	if (node >= 0 && node != NO_NODE)
		walk->nodes.items[node].is_join = true;
}

static void build_nodes(struct walk *walk)
{
	const effects_list *original = walk->subject->original;

	for (uint32_t i = 0; i < walk->originals; i++) {
		const struct effects *effects =
			i < original->count ? &original->items[i] : &walk->end;

		*(struct node *)must(array_push(&walk->nodes)) =
			(struct node){ effects, i, NO_NODE,
				       .is_original = true };
		walk->layout.lanes = MAX(walk->layout.lanes,
					 MIN(effects->widest, lanes_present()));
	}
	array_for_each(entry, &walk->copy->entries)
		decode_from(walk, entry->offset);
	for (size_t i = 0; i < walk->copied.count; i++)
		if (leads_into_copy(walk, &walk->copied.items[i]))
			decode_from(walk, walk->copied.items[i].target -
						  walk->copy->address);
	array_for_each(effects, &walk->copied)
		add_copied_node(walk, effects);
	disown_comparisons(walk);
	array_for_each(effects, &walk->copied)
		if (leads_into_copy(walk, effects))
			mark_join(walk, node_in_copy(walk, effects->target));
}

static void link_entries(struct walk *walk)
{
	const struct copy *copy = walk->copy;

	array_for_each(entry, &copy->entries) {
		long origin = origin_at(walk, copy->original + entry->original);
		uint32_t node = walk->node_at[entry->offset];

		if (origin < 0 || (size_t)origin >= walk->nodes.count ||
		    node == NO_NODE) {
			report(walk->subject, copy->original + entry->original,
			       "an entry leads to no code");
			continue;
		}
		walk->nodes.items[origin].entry = node;
		mark_join(walk, node);
	}
}

void walk_init(struct walk *walk, struct subject *subject)
{
	const struct copy *copy = subject->copy;
	uint64_t after = copy->original + subject->function->size;
	size_t size = copy->bytes.count * sizeof(*walk->node_at);

	*walk = (struct walk){
		.layout = { .subject = subject,
			    .locations = FIRST_CELL,
			    .lanes = XMM_LANES },
		.subject = subject,
		.copy = copy,
		.originals = subject->original->count + 1,
		.node_at = memset(must(malloc(size)), 0xff, size),
		.end = { .address = after, .target = after, .control = JUMPS },
	};
	build_nodes(walk);
	link_entries(walk);
}

void walk_free(struct walk *walk)
{
	array_for_each(node, &walk->nodes)
		free(node->state);
	array_free(&walk->nodes);
	array_free(&walk->copied);
	array_free(&walk->queue);
	free(walk->node_at);
}
