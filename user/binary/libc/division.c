// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Divide a static program from its C library. This file finds the body of
 * libc.a, and whatever known parts of the library refer to. That leaves libm.a
 * and the odd member of libc.a, for names.c or stripped.c.
 */
#include "binary/libc/division.h"

#include <string.h>

#define OPCODE_SYSCALL 0x05
#define OPCODE_CPUID 0xa2

void division_mark(struct division *division, struct function *function)
{
	if (!function || is_marked(function))
		return;
	function->flags |= FUNCTION_C_LIBRARY;
	if (array_append(&division->pending, function))
		division->error = -ENOMEM;
}

/* The function other than @from that an instruction refers to, or NULL. */
static struct function *referent(const struct division *division,
				 const struct function *from,
				 const struct walk *walk)
{
	if (!walk->target || walk->target - from->address < from->size)
		return NULL;
	return functions_find(division->functions, walk->target);
}

struct function *division_named(const struct division *division,
				const struct walk *walk)
{
	uint64_t address = walk_address(walk);
	struct function *function =
		functions_find(division->functions, address);

	return function && function->address == address ? function : NULL;
}

/* Whether it has an instruction of two bytes, the first being 0x0f. */
static bool has_opcode(const struct binary *binary,
		       const struct function *function, uint8_t opcode)
{
	if (!memmem(binary_bytes(binary, function->address, function->size),
		    function->size, (uint8_t[]){ 0x0f, opcode }, 2))
		return false;
	for_each_instruction(walk, binary, function)
		if (walk.decoded.opcode_map == ZYDIS_OPCODE_MAP_0F &&
		    walk.decoded.opcode == opcode)
			return true;
	return false;
}

/*
 * The library may call the program's own malloc(), or musl's cosh() its own
 * exp(), which is why there is a floor. All that matters of the library below it
 * is cold parts, and glibc's look at the processor.
 */
static void follow(struct division *division, struct function *to,
		   uint64_t floor, const struct walk *walk)
{
	bool is_cold = to->link_order && to->flags & FUNCTION_FRAGMENT &&
		       walk->decoded.mnemonic != ZYDIS_MNEMONIC_CALL;

	if (is_marked(to) || to->address == division->entry.main ||
	    (division->start && !division->start->link_order && to->link_order))
		return;
	if (to->address >= floor || is_cold ||
	    (to->link_order && has_opcode(division->binary, to, OPCODE_CPUID)))
		division_mark(division, to);
}

void division_follow(struct division *division, uint64_t floor)
{
	while (division->pending.count) {
		const struct function *from =
			division->pending.items[--division->pending.count];

		if (from >= division->start && from <= division->last)
			continue;
		for_each_instruction(walk, division->binary, from) {
			struct function *to = referent(division, from, &walk);

			if (to)
				follow(division, to, floor, &walk);
		}
	}
}

/* Could any four of its bytes lead somewhere new? Most need no decoding. */
static bool may_leave_body(const struct division *division,
			   const struct function *from,
			   const struct function *last)
{
	const function_list *functions = division->functions;
	const uint8_t *bytes =
		binary_bytes(division->binary, from->address, from->size);
	uint64_t start = division->start->address,
		 size = last->address + last->size - start;
	const struct function *final = &functions->items[functions->count - 1];
	uint64_t end = final->address + final->size;
	int32_t distance;

	for (size_t at = sizeof(distance); at <= from->size; at++) {
		const struct function *to;
		uint64_t target;

		memcpy(&distance, bytes + at - sizeof(distance),
		       sizeof(distance));
		target = from->address + at + distance;
		if (target - start < size || target >= end)
			continue;
		to = functions_find(functions, target);
		if (to && (to->address == target || !to->link_order) &&
		    (to > last || !is_marked(to)))
			return true;
	}
	return false;
}

/*
 * A linker takes all that it needs from an archive before it goes on, so only
 * libc.a lies between two functions of libc.a if the one calls the other. What
 * follows need not be: there may be libgcc, which makes no system calls, a
 * library that was named after -lc, or the output of link-time optimisation.
 */
static void mark_body(struct division *division)
{
	const struct function *start = division->start, *last = start;

	for (struct function *from = division->start; from <= last; from++) {
		from->flags |= FUNCTION_C_LIBRARY;
		if (!may_leave_body(division, from, last))
			continue;
		for_each_instruction(walk, division->binary, from) {
			struct function *to = referent(division, from, &walk);

			if (!to || (to >= start && to <= last))
				continue;
			if (to > last &&
			    has_opcode(division->binary, to, OPCODE_SYSCALL))
				last = to;
			else
				follow(division, to, start->address, &walk);
		}
	}
	division->last = last;
	division_follow(division, start->address);
}

/* Without symbols, musl is one stretch of code that no table describes. */
static struct function *split_at(struct division *division, uint64_t address)
{
	function_list *functions = division->functions;
	struct function *at = functions_find(functions, address);
	size_t index;

	if (!at || at->address == address)
		return at;
	if (!(at->flags & FUNCTION_UNLISTED))
		return NULL;
	index = at - functions->items;
	if (!array_push(functions)) {
		division->error = -ENOMEM;
		return NULL;
	}
	at = &functions->items[index];
	memmove(at + 1, at, (functions->count - 1 - index) * sizeof(*at));
	at->size = address - at->address;
	at[1].address = address;
	at[1].size -= at->size;
	return at + 1;
}

int divide_static(const struct binary *binary, function_list *functions)
{
	struct division division = { .binary = binary,
				     .functions = functions,
				     .entry = entry_read(binary) };
	uint64_t named = symbol_address(binary, "__libc_start_main");
	bool has_names;

	division.start =
		split_at(&division, named ?: division.entry.libc_start_main);
	division.is_by_mold = binary_section_has(binary, ".comment", "mold ",
						 strlen("mold "));
	/* A program may have an entry point of its own. */
	if (named && symbol_address(binary, "__libc_setup_tls"))
		division.entry.is_glibc = true;
	if (division.start)
		has_names = named &&
			    !(division.start->flags & FUNCTION_UNLISTED);
	else
		has_names = !division.entry.main &&
			    binary_section(binary, ".symtab", &(GElf_Shdr){});
	if (has_names)
		division.error = symbols_read(binary, &division.symbols);
	find_resolvers(&division);
	if (division.start)
		mark_body(&division);
	if (has_names)
		mark_by_names(&division);
	else
		mark_stripped(&division);
	array_free(&division.symbols);
	array_free(&division.pending);
	array_free(&division.resolvers);
	return division.error;
}
