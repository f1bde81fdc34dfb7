// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Find glibc's ifunc resolvers, and so the variants of exp() and its kin, which
 * nothing else refers to. A program may have resolvers of its own.
 */
#include "base/util.h"
#include "binary/libc/division.h"

#define RESOLVER_SIZE_MAX 256

typedef ARRAY(uint64_t) address_list;

void find_resolvers(struct division *division)
{
	GElf_Rela entry;

	for_each_section(section, division->binary->elf) {
		Elf_Data *data = section.header.sh_type == SHT_RELA ?
					 elf_getdata(section.scn, NULL) :
					 NULL;

		for (int i = 0; gelf_getrela(data, i, &entry); i++) {
			struct function *resolver;

			if (GELF_R_TYPE(entry.r_info) != R_X86_64_IRELATIVE)
				continue;
			division->has_resolvers = true;
			resolver = functions_find(division->functions,
						  entry.r_addend);
			if (resolver &&
			    array_append(&division->resolvers, resolver))
				division->error = -ENOMEM;
		}
	}
}

/* A test of one bit may read only a byte of its word. */
static bool holds(const address_list *list, uint64_t address)
{
	array_for_each(item, list)
		if (*item / sizeof(uint32_t) == address / sizeof(uint32_t))
			return true;
	return false;
}

static bool is_variable(const struct binary *binary, uint64_t address)
{
	array_for_each(segment, &binary->segments)
		if (address - segment->address < segment->memory_size)
			return segment->flags & PF_W;
	return false;
}

/* libc.a's own resolvers show where it keeps what it knows of the processor. */
static void find_features(struct division *division, address_list *features)
{
	array_for_each(resolver, &division->resolvers) {
		if (!((*resolver)->flags & FUNCTION_C_LIBRARY))
			continue;
		for_each_instruction(walk, division->binary, *resolver)
			if (is_variable(division->binary, walk.target) &&
			    !holds(features, walk.target) &&
			    array_append(features, walk.target))
				division->error = -ENOMEM;
	}
}

static bool has_reserved_name(const struct division *division,
			      const struct function *function)
{
	const struct symbol *symbol =
		symbols_find(&division->symbols, function->address);

	for (; symbol && symbol >= division->symbols.items &&
	       symbol->address == function->address;
	     symbol--)
		if (is_reserved_name(symbol->name))
			return true;
	return false;
}

static bool reads_any(const struct binary *binary,
		      const struct function *function,
		      const address_list *addresses)
{
	for_each_instruction(walk, binary, function)
		if (walk.target && holds(addresses, walk.target))
			return true;
	return false;
}

/* If it is not position-independent, its variants are constants in it. */
static void mark_resolver(struct division *division, struct function *resolver)
{
	division_mark(division, resolver);
	for_each_instruction(walk, division->binary, resolver)
		division_mark(division, division_named(division, &walk));
}

/* An old glibc gives atan() no alias, but calls a variant __atan_sse2(). */
static bool is_named_as_glibcs(const struct division *division,
			       const struct function *resolver)
{
	for_each_instruction(walk, division->binary, resolver) {
		const struct function *variant =
			division_named(division, &walk);

		if (variant && walk.decoded.mnemonic != ZYDIS_MNEMONIC_CALL &&
		    has_reserved_name(division, variant))
			return true;
	}
	return has_reserved_name(division, resolver);
}

void mark_resolvers_by_name(struct division *division)
{
	array_for_each(resolver, &division->resolvers)
		if ((*resolver)->flags & FUNCTION_C_LIBRARY ||
		    is_named_as_glibcs(division, *resolver))
			mark_resolver(division, *resolver);
}

/* One that the program never calls has no relocation. */
void mark_resolvers_by_code(struct division *division)
{
	address_list features CLEANUP_ARRAY = { 0 };

	find_features(division, &features);
	array_for_each(function, division->functions)
		if (features.count && !is_marked(function) &&
		    function->link_order &&
		    function->size < RESOLVER_SIZE_MAX &&
		    reads_any(division->binary, function, &features))
			mark_resolver(division, function);
}

/* Those that a compiler writes call __cpu_indicator_init() first. */
static bool only_reads_variables(const struct binary *binary,
				 const struct function *resolver)
{
	bool reads = false;

	for_each_instruction(walk, binary, resolver) {
		if (walk.decoded.mnemonic == ZYDIS_MNEMONIC_CALL)
			return false;
		reads |= is_variable(binary, walk.target);
	}
	return reads;
}

/* libm may ask about a feature of the processor that libc.a never does. */
void mark_doubtful_resolvers(struct division *division)
{
	array_for_each(resolver, &division->resolvers)
		if (!is_marked(*resolver) &&
		    only_reads_variables(division->binary, *resolver))
			division_mark(division, *resolver);
}
