// SPDX-License-Identifier: LGPL-2.1-or-later
/* How two operations stand to each other in the source, through inlined calls. */
#include "base/order.h"
#include "binary/source/dwarf.h"

#define CALLS_MAX 64

/* The way from a function to an operation: each inlined call, and then itself. */
struct call_path {
	Dwarf_Die *scopes[CALLS_MAX];
	uint64_t positions[CALLS_MAX]; /* within each of those */
	unsigned int count;
};

static uint64_t call_position(Dwarf_Die *inlined)
{
	Dwarf_Word line = 0, column = 0;
	Dwarf_Attribute attribute;

	dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute),
			&line);
	dwarf_formudata(dwarf_attr(inlined, DW_AT_call_column, &attribute),
			&column);
	return line << 32 | (uint32_t)column;
}

/* The innermost step comes first. False if the operation has no position. */
static bool find_path(struct source *source, uint64_t address,
		      struct call_path *path)
{
	struct compile_unit *unit = source_unit_at(source, address);
	uint64_t position = source_position(source, address);

	path->count = 0;
	for (size_t i = position ? unit_scope_at(unit, address) : NO_SCOPE;
	     i != NO_SCOPE && path->count < CALLS_MAX;
	     i = unit->scopes.items[i].parent) {
		Dwarf_Die *entry = &unit->scopes.items[i].entry;

		path->scopes[path->count] = entry;
		path->positions[path->count++] = position;
		if (dwarf_tag(entry) == DW_TAG_subprogram)
			return true;
		position = call_position(entry);
	}
	return false;
}

/* How many functions two paths share, from the outermost on. */
static unsigned int shared_depth(const struct call_path *a,
				 const struct call_path *b)
{
	unsigned int depth = 0;

	while (depth < a->count && depth < b->count &&
	       a->scopes[a->count - 1 - depth] ==
		       b->scopes[b->count - 1 - depth])
		depth++;
	return depth;
}

static int compare_paths(const struct call_path *a, const struct call_path *b)
{
	unsigned int depth = shared_depth(a, b);

	if (!depth)
		return 0;
	return compare_numbers(a->positions[a->count - depth],
			       b->positions[b->count - depth]);
}

/* gcc marks where each inlined call begins, and never moves one mark past another. */
static int compare_entries(Dwarf_Die *a, Dwarf_Die *b)
{
	Dwarf_Die *calls[] = { a, b };
	Dwarf_Addr addresses[2];
	Dwarf_Word views[2] = { 0 };
	Dwarf_Attribute attribute;

	for (int i = 0; i < 2; i++) {
		if (dwarf_formaddr(dwarf_attr(calls[i], DW_AT_entry_pc,
					      &attribute),
				   &addresses[i]))
			return 0;
		dwarf_formudata(dwarf_attr(calls[i], DW_AT_GNU_entry_view,
					   &attribute),
				&views[i]);
	}
	return compare_numbers(addresses[0], addresses[1]) ?:
		       compare_numbers(views[0], views[1]);
}

/*
 * All calls within one macro, or among the arguments of another call, have the same
 * position. gcc takes an operator's operands from the left for every target, but
 * arguments from the right for x86 alone.
 */
static int compare_calls(const struct call_path *user,
			 const struct call_path *a, const struct call_path *b)
{
	unsigned int depth = shared_depth(a, b);
	bool is_operator;
	int order;

	if (!depth || depth == a->count || depth == b->count)
		return 0;
	order = compare_entries(a->scopes[a->count - 1 - depth],
				b->scopes[b->count - 1 - depth]);
	is_operator = user->count == depth &&
		      user->positions[0] >> 32 ==
			      a->positions[a->count - depth] >> 32;
	return is_operator ? order : -order;
}

int source_operand_order(struct source *source, uint64_t operation,
			 uint64_t left, uint64_t right)
{
	struct call_path user, a, b;

	if (!find_path(source, left, &a) || !find_path(source, right, &b))
		return 0;
	if (!find_path(source, operation, &user))
		return compare_paths(&a, &b);
	/* An argument is computed before the body that it is passed to. */
	if (shared_depth(&user, &a) != shared_depth(&user, &b))
		return compare_numbers(shared_depth(&user, &a),
				       shared_depth(&user, &b));
	return compare_paths(&a, &b) ?: compare_calls(&user, &a, &b);
}

bool source_line_precedes(struct source *source, uint64_t first,
			  uint64_t second)
{
	struct call_path a, b;
	unsigned int depth;

	if (!find_path(source, first, &a) || !find_path(source, second, &b))
		return false;
	depth = shared_depth(&a, &b);
	return depth && a.positions[a.count - depth] >> 32 <
				b.positions[b.count - depth] >> 32;
}
