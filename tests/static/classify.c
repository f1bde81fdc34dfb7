// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * classify PROGRAM <SECTIONS: hold c_library_mark() to the linker's map, of which
 * each line of the input gives "ADDRESS SIZE FILE". It prints each function that
 * is wrong, which fails, and each that computes and is left untold.
 */
#include <inttypes.h>
#include <stdio.h>

#include "binary/elf/walk.h"
#include "binary/libc/c_library.h"

enum owner {
	OWNER_PROGRAM,
	OWNER_LIBRARY,
	OWNER_EITHER, /* libgcc serves both, and the start-up files neither */
};

struct linked_section {
	struct function code;
	enum owner owner;
	char file[64];
};

static struct binary *binary;
static function_list functions;
static bool *reached;

static enum owner owner_of(const char *file)
{
	if (!strncmp(file, "libc.a(", 7) || !strncmp(file, "libm.a(", 7) ||
	    !strncmp(file, "libm-2.", 7) || !strncmp(file, "libmvec.a(", 10))
		return OWNER_LIBRARY;
	if (!strncmp(file, "libgcc", 6) || strstr(file, "crt"))
		return OWNER_EITHER;
	return OWNER_PROGRAM;
}

static bool doubles(const ZydisDecodedInstruction *decoded)
{
	return decoded->mnemonic == ZYDIS_MNEMONIC_ADDSD &&
	       decoded->raw.modrm.mod == 3 &&
	       decoded->raw.modrm.reg == decoded->raw.modrm.rm;
}

/*
 * SSE arithmetic and conversions, and cpuid for --hide-cpu. A function of the
 * library that only compares its arguments, converts an integer that fits, or
 * adds a NaN to itself, gives the same in any mode.
 */
static bool matters(const struct function *code)
{
	static const uint8_t opcodes[] = { 0x2c, 0x2d, 0x51, 0x58, 0x59, 0x5a,
					   0x5b, 0x5c, 0x5e, 0xa2, 0xe6 };

	for_each_instruction(walk, binary, code)
		if (walk.decoded.meta.category == ZYDIS_CATEGORY_VFMA ||
		    (walk.decoded.opcode_map == ZYDIS_OPCODE_MAP_0F &&
		     memchr(opcodes, walk.decoded.opcode, sizeof(opcodes)) &&
		     !doubles(&walk.decoded)))
			return true;
	return false;
}

static void reach(uint64_t address)
{
	ARRAY(uint64_t) pending = { 0 };

	if (array_append(&pending, address))
		abort();
	while (pending.count) {
		const struct function *function = functions_find(
			&functions, pending.items[--pending.count]);

		if (!function || reached[function - functions.items])
			continue;
		reached[function - functions.items] = true;
		for_each_instruction(walk, binary, function)
			if (array_append(&pending, walk_address(&walk)))
				abort();
	}
	array_free(&pending);
}

/* An archive's member may hold functions that nothing leads to. */
static void reach_all(void)
{
	array_for_each(segment, &binary->segments) {
		const uint8_t *bytes = binary->image + segment->offset;
		uint64_t address;

		for (size_t at = 0; at + 8 <= segment->file_size; at += 8) {
			const struct function *function;

			memcpy(&address, bytes + at, sizeof(address));
			function = functions_find(&functions, address);
			if (function && function->address == address)
				reach(address);
		}
	}
}

static bool is_reached(const struct function *function)
{
	static bool has_searched;

	if (!has_searched)
		reach_all();
	has_searched = true;
	return reached[function - functions.items];
}

/* @part is as much of @function as lies in @section. */
static bool is_wrong(const struct function *function,
		     const struct function *part,
		     const struct linked_section *section)
{
	if (function->flags & FUNCTION_UNTOLD)
		return false;
	if (function->flags & FUNCTION_C_LIBRARY)
		return section->owner == OWNER_PROGRAM;
	return section->owner == OWNER_LIBRARY && matters(part) &&
	       is_reached(function);
}

static unsigned int check(const struct linked_section *section)
{
	uint64_t start = section->code.address,
		 end = start + section->code.size;
	unsigned int wrong = 0;

	array_for_each(function, &functions) {
		uint64_t from = function->address, to = from + function->size;
		struct function part = { .address = from > start ? from :
								   start };

		if (to <= start || from >= end || start == end)
			continue;
		part.size = (to < end ? to : end) - part.address;
		if (function->flags & FUNCTION_UNTOLD && matters(&part))
			printf("untold: %#" PRIx64 " of %s\n", part.address,
			       section->file);
		if (is_wrong(function, &part, section)) {
			printf("wrong: %#" PRIx64 " of %s\n", part.address,
			       section->file);
			wrong++;
		}
	}
	return wrong;
}

int main(int argc, char **argv)
{
	unsigned int wrong = 0, owners = 0;
	char line[4096];

	if (argc != 2 || binary_open(&binary, argv[1], NULL) ||
	    functions_read(binary, &functions) ||
	    c_library_mark(binary, &functions) ||
	    !(reached = calloc(functions.count + 1, sizeof(*reached))))
		return 2;
	while (fgets(line, sizeof(line), stdin)) {
		struct linked_section section;
		char *at = line, *member;

		section.code.address = strtoull(at, &at, 16);
		section.code.size = strtoul(at, &at, 16);
		at[strcspn(at, "\n")] = '\0';
		member = memrchr(at, '/', strcspn(at, "("));
		snprintf(section.file, sizeof(section.file), "%s",
			 (member ?: at) + 1);
		section.owner = owner_of(section.file);
		owners |= 1 << section.owner;
		wrong += check(&section);
	}
	if (!(owners & 1 << OWNER_PROGRAM) || !(owners & 1 << OWNER_LIBRARY)) {
		puts("the map lacks the program or the library");
		return 2;
	}
	return wrong != 0;
}
