// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds the record of how a function was built, in DWARF or in its file. */
#include <string.h>

#include "base/util.h"
#include "binary/source/dwarf.h"

/*
 * LLVM as a library fuses only what the language has allowed it to, and then does
 * so on x86-64 too. On i386 it compiles for the processor at hand, which has SSE2.
 */
#define JIT_OPTIONS " -ffp-contract=off -mfpmath=sse"

/* What is left of a section of strings. */
struct string_walk {
	const char *next, *end;
};

static struct string_walk strings_of(const struct binary *binary,
				     const char *section)
{
	GElf_Shdr header;
	Elf_Data *data =
		elf_rawdata(binary_section(binary, section, &header), NULL);
	const char *text = data ? data->d_buf : NULL;

	return (struct string_walk){ text, text ? text + data->d_size : NULL };
}

/* The next that is not empty, or NULL. */
static const char *strings_next(struct string_walk *walk)
{
	while (walk->next != walk->end) {
		const char *text = walk->next;
		const char *end = memchr(text, 0, walk->end - text);

		walk->next = end ? end + 1 : walk->end;
		if (end && *text)
			return text;
	}
	return NULL;
}

/* The start-up files may be an older gcc's, so the newest version counts. */
static void read_comments(struct build *build, const struct binary *binary)
{
	struct string_walk walk = strings_of(binary, ".comment");

	for (const char *text; (text = strings_next(&walk));) {
		struct build named = { .compiler = COMPILER_GCC };
		const char *version = strstr(text, ") ");

		if (!strncmp(text, "GCC: (", 6) && version)
			named.version = strtoul(version + 1, NULL, 10);
		else
			build_parse(&named, text);
		if (named.compiler == build->compiler)
			build->version = MAX(build->version, named.version);
	}
}

static void keep_common(struct build *build, const struct build *unit)
{
	if (unit->language != build->language)
		build->language = LANGUAGE_UNKNOWN;
	build->has_flags &= unit->compiler == build->compiler;
	for (enum build_flag flag = 0; flag < BUILD_FLAG_COUNT; flag++) {
		if (unit->flags[flag] == build->flags[flag])
			continue;
		build->flags[flag] = 0;
		build->has_flags = false;
	}
}

/* The linker does not keep which unit a command line is for, so all must agree. */
static struct build read_file(const struct binary *binary)
{
	struct string_walk walk = strings_of(binary, ".GCC.command.line");
	struct build known = { .compiler = binary_compiler(binary) }, build;
	const char *text = strings_next(&walk);

	if (known.compiler == COMPILER_RUST)
		known.language = LANGUAGE_RUST;
	if (binary->is_snapshot)
		build_parse(&known, JIT_OPTIONS);
	read_comments(&known, binary);
	/* Such a file's command lines are those of the C that it links. */
	if (!text || known.compiler == COMPILER_RUST)
		return known;
	build = known;
	build_parse(&build, text);
	while ((text = strings_next(&walk))) {
		struct build unit = known;

		build_parse(&unit, text);
		keep_common(&build, &unit);
	}
	return build;
}

/* Since Go 1.18 the section holds the version and the settings as text. */
static struct build read_go(const struct binary *binary)
{
	struct build build = { .compiler = COMPILER_GO,
			       .language = LANGUAGE_GO };
	const char *version, *level, *text;
	GElf_Shdr header;
	size_t size;

	text = (const char *)binary_section_bytes(binary, ".go.buildinfo",
						  &header);
	if (!text || header.sh_size < 8)
		return build;
	size = header.sh_size - 2;
	version = memmem(text, size, "go1.", 4);
	if (version)
		build.version = (version[4] - '0') * 10 + version[5] - '0';
	level = memmem(text, size, "\tGOAMD64=v", 10);
	build.has_flags = level;
	if (level)
		build.flags[BUILD_ARCH_FMA] = level[10] >= '3' ? BUILD_YES :
								 BUILD_NO;
	return build;
}

/* clang's producer does not name the language. */
static enum language language_of(Dwarf_Die *unit)
{
	switch (dwarf_srclang(unit)) {
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
		return LANGUAGE_C;
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
		return LANGUAGE_CXX;
	case DW_LANG_Mips_Assembler:
		return LANGUAGE_ASSEMBLY;
	default:
		return LANGUAGE_UNKNOWN;
	}
}

/* @file lends its flags, since clang records its own apart from the DWARF. */
static struct build read_unit(Dwarf_Die *unit, const struct build *file)
{
	const char *producer = die_text(unit, DW_AT_producer) ?: "";
	struct build build = { .compiler = file->compiler };

	/* Julia's system image holds what its JIT would have generated. */
	build_parse(&build, strcmp(producer, "julia") ? producer : JIT_OPTIONS);
	build.language = build.language ?: language_of(unit);
	if (!build.has_flags && build.compiler == file->compiler) {
		build.has_flags = file->has_flags;
		memcpy(build.flags, file->flags, sizeof(build.flags));
	}
	return build;
}

/*
 * Link-time optimisation puts the code in a unit of its own making. Each function
 * keeps the options of the unit that it came from.
 */
static bool find_origin(struct compile_unit *unit, uint64_t address,
			Dwarf_Die *origin)
{
	const char *producer = die_text(&unit->entries, DW_AT_producer);
	Dwarf_Die *function, declaration;
	Dwarf_Attribute attribute;

	if (!producer || strncmp(producer, "GNU GIMPLE", 10) != 0)
		return false;
	function = unit_function_at(unit, address);
	return function &&
	       dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin,
					    &attribute),
				 &declaration) &&
	       dwarf_diecu(&declaration, origin, NULL, NULL);
}

struct build build_read(struct source *source, const struct binary *binary,
			const struct function *function)
{
	struct compile_unit *unit;
	Dwarf_Die origin;

	if (function->flags & FUNCTION_GO)
		return read_go(binary);
	if (!source)
		return read_file(binary);
	if (!source->knows_build)
		source->build = read_file(binary);
	source->knows_build = true;

	unit = source_unit_at(source, function->address);
	if (!unit)
		return source->build;
	if (find_origin(unit, function->address, &origin))
		return read_unit(&origin, &source->build);
	if (!unit->knows_build)
		unit->build = read_unit(&unit->entries, &source->build);
	unit->knows_build = true;
	return unit->build;
}
