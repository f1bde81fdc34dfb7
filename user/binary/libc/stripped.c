// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Divides a stripped static program from its C library. Without symbols, some
 * functions show that they are the library's, and most others that they cannot
 * be. The rest are FUNCTION_UNTOLD.
 */
#include <string.h>

#include "base/util.h"
#include "binary/libc/division.h"

#define REGISTER_COUNT 16
#define MODRM_REGISTER 3
#define MODRM_SIB 4

/* What is known of a function that is not marked. */
struct libc_evidence {
	bool is_used;
	bool may_be_from_archive;
	bool classifies; /* it asks what kind of number it has */
	bool is_programs;
};

/*
 * The offset from %fs that the instruction stores to, or zero. @registers keeps
 * track of the constants that have been loaded.
 */
static int32_t thread_store(int32_t registers[REGISTER_COUNT],
			    const ZydisDecodedInstruction *decoded)
{
	int32_t *base =
		&registers[decoded->raw.modrm.rm | decoded->raw.rex.B << 3];

	if (decoded->mnemonic != ZYDIS_MNEMONIC_MOV ||
	    (decoded->opcode != 0xc7 && decoded->opcode != 0x89))
		return 0;
	if (decoded->raw.modrm.mod == MODRM_REGISTER) {
		*base = (int32_t)decoded->raw.imm[0].value.s;
		return 0;
	}
	if (!(decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS))
		return 0;
	if (decoded->raw.modrm.rm == MODRM_SIB && decoded->raw.disp.size)
		return (int32_t)decoded->raw.disp.value;
	return *base;
}

/* Where @function stores @value, or else anything if that is zero. */
static int32_t find_store(const struct binary *binary,
			  const struct function *function, uint64_t value,
			  int32_t offset)
{
	int32_t registers[REGISTER_COUNT] = { 0 };

	for_each_instruction(walk, binary, function) {
		int32_t found = thread_store(registers, &walk.decoded);

		if (found < 0 && (!offset || found == offset) &&
		    (!value || walk.decoded.raw.imm[0].value.u == value))
			return found;
	}
	return 0;
}

static bool may_use_fs(const struct binary *binary,
		       const struct function *function)
{
	return memchr(binary_bytes(binary, function->address, function->size),
		      0x64, function->size);
}

/* Only glibc stores straight into errno; a program must ask where it is. */
static void mark_by_errno(struct division *division)
{
	const struct binary *binary = division->binary;
	int32_t offset = 0;

	array_for_each(function, division->functions)
		if (!offset && function->flags & FUNCTION_C_LIBRARY)
			offset = find_store(binary, function, EINVAL, 0);
	array_for_each(function, division->functions) {
		if (!offset || is_marked(function) || !function->link_order ||
		    !may_use_fs(binary, function) ||
		    !find_store(binary, function, 0, offset))
			continue;
		division_mark(division, function);
		division_follow(division, function < division->start ?
						  0 :
						  division->start->address);
	}
}

/* It looks at a number's bits, for a NaN, or at the floating-point state. */
static bool classifies(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_MOVD:
	case ZYDIS_MNEMONIC_MOVQ:
	case ZYDIS_MNEMONIC_VMOVD:
	case ZYDIS_MNEMONIC_VMOVQ:
		return decoded->opcode == 0x7e &&
		       decoded->raw.modrm.mod == MODRM_REGISTER;
	case ZYDIS_MNEMONIC_JP:
	case ZYDIS_MNEMONIC_JNP:
	case ZYDIS_MNEMONIC_FXAM:
	case ZYDIS_MNEMONIC_FNSTENV:
	case ZYDIS_MNEMONIC_CVTSS2SI:
	case ZYDIS_MNEMONIC_CVTSD2SI:
	case ZYDIS_MNEMONIC_VCVTSS2SI:
	case ZYDIS_MNEMONIC_VCVTSD2SI:
		return true;
	default:
		return false;
	}
}

static bool is_in_bss(const struct binary *binary, uint64_t address)
{
	array_for_each(segment, &binary->segments)
		if (address >= segment->address + segment->file_size &&
		    address < segment->address + segment->memory_size)
			return true;
	return false;
}

/*
 * A member is taken from an archive for the sake of what was linked before it.
 * The unwind table has that order, as far as __libc_start_main(), except that
 * mold keeps the order of the command line.
 */
static bool may_precede(const struct division *division,
			const struct function *from, const struct function *to)
{
	return division->is_by_mold || from->link_order < to->link_order ||
	       from->link_order > division->start->link_order;
}

static void examine(const struct division *division,
		    const struct function *from, struct libc_evidence *all)
{
	const function_list *functions = division->functions;
	struct libc_evidence *own = &all[from - functions->items];

	own->is_programs = from->address == division->entry.main;
	for_each_instruction(walk, division->binary, from) {
		uint64_t address = walk_address(&walk);
		const struct function *to =
			address ? functions_find(functions, address) : NULL;

		own->classifies |= classifies(&walk.decoded);
		own->is_programs |= division->entry.is_recent_glibc &&
				    from < division->start &&
				    is_in_bss(division->binary, walk.target);
		if (!to || to == from)
			continue;
		all[to - functions->items].is_used = true;
		all[to - functions->items].may_be_from_archive |=
			to->address == address &&
			may_precede(division, from, to);
	}
}

/* In a PIE the pointers are among the relocations, which are loaded too. */
static void find_pointers(const struct division *division,
			  struct libc_evidence *all)
{
	const function_list *functions = division->functions;

	array_for_each(segment, &division->binary->segments) {
		const uint8_t *bytes =
			division->binary->image + segment->offset;
		uint64_t address;

		for (uint64_t at = -segment->address % sizeof(address);
		     at + sizeof(address) <= segment->file_size;
		     at += sizeof(address)) {
			const struct function *to;

			memcpy(&address, bytes + at, sizeof(address));
			if (address >= division->binary->end)
				continue;
			to = functions_find(functions, address);
			if (!to || to->address != address)
				continue;
			all[to - functions->items].is_used = true;
			all[to - functions->items].may_be_from_archive = true;
		}
	}
}

/*
 * Each function of a recent glibc's libm that computes in SSE must first deal
 * with NaNs and infinities, or else is called by one that does. None keeps any
 * state. Other libraries are less regular.
 */
static bool may_be_librarys(const struct division *division,
			    const struct function *function,
			    const struct libc_evidence *evidence)
{
	if (evidence->is_programs || !function->link_order)
		return false;
	if (function > division->start)
		return evidence->is_used;
	return evidence->may_be_from_archive &&
	       (evidence->classifies || !division->entry.is_recent_glibc);
}

static void leave_untold(struct function *function)
{
	if (!is_marked(function))
		function->flags |= FUNCTION_C_LIBRARY | FUNCTION_UNTOLD;
}

/* Whatever a function of the library refers to is the library's as well. */
static void spread_doubt(struct division *division,
			 const struct libc_evidence *all)
{
	const function_list *functions = division->functions;

	while (division->pending.count) {
		struct function *from =
			division->pending.items[--division->pending.count];

		from->flags |= FUNCTION_UNTOLD;
		for_each_instruction(walk, division->binary, from) {
			struct function *to =
				functions_find(functions, walk.target) ?:
					division_named(division, &walk);

			if (to && !all[to - functions->items].is_programs)
				division_mark(division, to);
		}
	}
}

static void weigh_evidence(struct division *division)
{
	const function_list *functions = division->functions;
	struct libc_evidence *all CLEANUP_FREE =
		array_alloc(functions->count, sizeof(*all));

	if (!all) {
		division->error = -ENOMEM;
		return;
	}
	array_for_each(function, functions)
		if (!is_marked(function))
			examine(division, function, all);
	find_pointers(division, all);
	array_for_each(function, functions)
		if (may_be_librarys(division, function,
				    &all[function - functions->items]))
			division_mark(division, function);
	mark_doubtful_resolvers(division);
	spread_doubt(division, all);
}

/* A library without unwind tables, like musl, has no part in what has one. */
static void divide_by_unwind_table(struct division *division)
{
	struct function *main =
		functions_find(division->functions, division->entry.main);

	if (main && !main->link_order && main->flags & FUNCTION_C_LIBRARY)
		main->flags |= FUNCTION_UNTOLD;
	array_for_each(function, division->functions)
		if (!function->link_order)
			leave_untold(function);
}

void mark_stripped(struct division *division)
{
	if (division->start && division->start->link_order) {
		mark_resolvers_by_code(division);
		division_follow(division, 0);
		mark_by_errno(division);
		weigh_evidence(division);
	} else if (division->start) {
		divide_by_unwind_table(division);
	} else if (division->entry.main || division->has_resolvers) {
		/* There is a C library, but no sign of where it begins. */
		array_for_each(function, division->functions)
			leave_untold(function);
	}
}
