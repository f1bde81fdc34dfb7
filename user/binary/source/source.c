// SPDX-License-Identifier: LGPL-2.1-or-later
#include <dwarf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libiberty/demangle.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/spans.h"
#include "binary/source/debugfile.h"
#include "binary/source/go_lines.h"
#include "binary/source/source.h"
#include "binary/source/source_file.h"

#define NESTING_MAX 256

#define NO_SCOPE SIZE_MAX

/* A function, or a call that was inlined. */
struct function_scope {
	Dwarf_Die entry;
	size_t parent;
};

/* Each index is made when it is first needed. */
struct compile_unit {
	Dwarf_Die lines;
	Dwarf_Die entries; /* differs from @lines under -gsplit-dwarf */
	bool indexed;
	ARRAY(struct function_scope) scopes; /* parents first */
	struct spans scope_code;
};

struct source {
	Dwfl *session;
	Dwfl_Module *module;
	bool units_indexed, symbols_indexed;
	ARRAY(struct compile_unit) units;
	struct spans unit_code;
	struct spans symbols;
	struct binary *go; /* if it is a Go program */
	struct go_table go_table;
};

/* A walk over the entries of a unit, parents first. */
struct die_walk {
	Dwarf_Die path[NESTING_MAX];
	int depth; /* path[depth] is the current entry; 0 is the unit */
};

static void open_go_table(struct source *source, const char *path)
{
	if (binary_open(&source->go, path, NULL))
		return;
	source->go_table.binary = source->go;
	if (go_table_locate(&source->go_table))
		return;
	binary_close(source->go);
	source->go = NULL;
}

int source_open(struct source **source, const char *path, struct error *error)
{
	struct source *new = calloc(1, sizeof(*new));
	int fd;

	if (!new)
		return error_no_memory(error);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0) {
		int ret = error_set(error, last_error(), "%s: %m", path);

		free(new);
		return ret;
	}
	new->session = dwfl_begin(&local_debug_files);
	if (new->session)
		new->module =
			dwfl_report_elf(new->session, path, path, fd, 0, true);
	if (!new->module) {
		close(fd);
		source_close(new);
		return error_set(error, -ENOEXEC, "%s: %s", path,
				 dwfl_errmsg(-1));
	}
	dwfl_report_end(new->session, NULL, NULL);
	open_go_table(new, path);
	*source = new;
	return 0;
}

struct source *source_reopen(int fd, const char *path)
{
	struct source *source = NULL;
	char by_descriptor[32];

	snprintf(by_descriptor, sizeof(by_descriptor), "/proc/self/fd/%d", fd);
	source_open(&source, path ?: by_descriptor, NULL);
	return source;
}

void source_close(struct source *source)
{
	if (!source)
		return;
	dwfl_end(source->session);
	binary_close(source->go);
	array_for_each(unit, &source->units) {
		array_free(&unit->scopes);
		spans_free(&unit->scope_code);
	}
	array_free(&source->units);
	spans_free(&source->unit_code);
	spans_free(&source->symbols);
	free(source);
}

static int add_range(source_ranges *ranges, uint64_t start, uint64_t end)
{
	struct source_range *range;

	/* The linker leaves code that it has discarded at address zero. */
	if (!start || start >= end)
		return 0;
	range = array_push(ranges);
	if (!range)
		return -ENOMEM;
	*range = (struct source_range){ start, end };
	return 0;
}

static int add_code_of(source_ranges *ranges, Dwarf_Die *entry)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;
	int ret = 0;

	while (!ret &&
	       (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0)
		ret = add_range(ranges, start, end);
	return ret;
}

static int index_code_of(struct spans *index, Dwarf_Die *entry, uint64_t item)
{
	source_ranges ranges = {};
	int ret = add_code_of(&ranges, entry);

	for (size_t i = 0; !ret && i < ranges.count; i++)
		ret = spans_add(index, ranges.items[i].start,
				ranges.items[i].end, item);
	array_free(&ranges);
	return ret;
}

static int add_unit(struct source *source, Dwarf_Die *lines, Dwarf_Die *entries)
{
	struct compile_unit *unit = array_push(&source->units);

	if (!unit)
		return -ENOMEM;
	unit->lines = *lines;
	unit->entries = *entries;
	return index_code_of(&source->unit_code, lines,
			     source->units.count - 1);
}

/* libdw's own index needs .debug_aranges, which clang and Go do not write. */
static int index_units(struct source *source)
{
	Dwarf_Die top, split;
	Dwarf_CU *unit = NULL;
	Dwarf_Addr bias;
	Dwarf *dwarf;
	uint8_t type;
	int ret = 0;

	if (source->units_indexed)
		return 0;
	source->units_indexed = true;
	dwarf = dwfl_module_getdwarf(source->module, &bias);
	while (dwarf && !ret &&
	       !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &top, &split))
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			ret = add_unit(source, &top,
				       split.addr ? &split : &top);
	return ret;
}

static struct compile_unit *unit_at(struct source *source, uint64_t address)
{
	const struct span *found;

	if (!source)
		return NULL;
	index_units(source);
	found = spans_find(&source->unit_code, address);
	return found ? &source->units.items[found->item] : NULL;
}

static bool find_in_go(struct source *source, uint64_t address,
		       struct go_row *row)
{
	return source && source->go &&
	       go_row_at(&source->go_table, address, row);
}

static Dwarf_Line *row_at(struct compile_unit *unit, uint64_t address)
{
	return unit ? dwarf_getsrc_die(&unit->lines, address) : NULL;
}

int source_line(struct source *source, uint64_t address, const char **file)
{
	struct compile_unit *unit = unit_at(source, address);
	Dwarf_Line *row = row_at(unit, address);
	struct go_row go_row;
	int line = 0;

	if (!unit && find_in_go(source, address, &go_row)) {
		*file = go_row.file;
		return go_row.line;
	}
	*file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
	if (*file)
		dwarf_lineno(row, &line);
	if (line <= 0)
		*file = NULL;
	return MAX(line, 0);
}

uint64_t source_position(struct source *source, uint64_t address)
{
	Dwarf_Line *row = row_at(unit_at(source, address), address);
	int line, column;

	if (dwarf_lineno(row, &line) || dwarf_linecol(row, &column) ||
	    line <= 0 || column <= 0)
		return 0;
	return (uint64_t)line << 32 | column;
}

static Dwarf_Die *walk_next(struct die_walk *walk)
{
	Dwarf_Die *entry = &walk->path[walk->depth];

	if (walk->depth + 1 < NESTING_MAX && !dwarf_child(entry, entry + 1))
		return &walk->path[++walk->depth];
	for (; walk->depth > 0; walk->depth--, entry--)
		if (!dwarf_siblingof(entry, entry))
			return entry;
	return NULL;
}

static Dwarf_Die *walk_start(struct die_walk *walk,
			     const struct compile_unit *unit)
{
	walk->path[0] = unit->entries;
	walk->depth = 0;
	return walk_next(walk);
}

static bool is_function(Dwarf_Die *entry)
{
	int tag = dwarf_tag(entry);

	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

static const char *text_attribute(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static const char *linkage_name(Dwarf_Die *function)
{
	const char *name = text_attribute(function, DW_AT_linkage_name);

	return name ?: text_attribute(function, DW_AT_MIPS_linkage_name);
}

static char *demangle(const char *symbol)
{
	if (!symbol || *symbol != '_')
		return NULL;
	return cplus_demangle(symbol, DMGL_AUTO);
}

char *source_demangle(const char *symbol)
{
	return demangle(symbol) ?: strdup(symbol);
}

/* The mangled name is the one that includes namespaces and classes. */
static char *function_name(Dwarf_Die *function)
{
	const char *plain = text_attribute(function, DW_AT_name);
	char *name = demangle(linkage_name(function));

	return name || !plain ? name : strdup(plain);
}

/* The line of the call that @inlined stands for, or zero. */
static int call_line(struct compile_unit *unit, Dwarf_Die *inlined,
		     const char **file)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index, line;
	Dwarf_Files *files;

	*file = NULL;
	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute),
			    &index) ||
	    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute),
			    &line) ||
	    line > INT_MAX || dwarf_getsrcfiles(&unit->lines, &files, NULL))
		return 0;
	*file = dwarf_filesrc(files, index, NULL, NULL);
	return *file ? (int)line : 0;
}

static const char *folder_of(struct compile_unit *unit)
{
	return unit ? text_attribute(&unit->lines, DW_AT_comp_dir) : NULL;
}

static struct source_frame *outermost_frame(struct source_location *location)
{
	return &location->frames.items[location->frames.count - 1];
}

static int add_frame(struct source_location *location,
		     struct compile_unit *unit, const char *file, int line)
{
	struct source_frame *frame = array_push(&location->frames);

	if (!frame)
		return -ENOMEM;
	frame->line = line;
	frame->file = file ? source_path(folder_of(unit), file) : NULL;
	return file && !frame->file ? -ENOMEM : 0;
}

/* An item for a span: the highest @rank wins, and then the lowest @index. */
static uint64_t ranked(uint64_t rank, uint32_t index)
{
	return rank << 32 | ~index;
}

static uint32_t index_in(const struct span *span)
{
	return ~(uint32_t)span->item;
}

/*
 * Entries without code are entered too: lambdas and Fortran's contained
 * procedures lie outside the code of their parents.
 */
static int index_scopes(struct compile_unit *unit)
{
	size_t scope_at[NESTING_MAX] = {
		NO_SCOPE
	}; /* the innermost, by depth */
	struct die_walk walk;

	if (unit->indexed)
		return 0;
	unit->indexed = true;
	for (Dwarf_Die *entry = walk_start(&walk, unit); entry;
	     entry = walk_next(&walk)) {
		size_t parent = scope_at[walk.depth - 1];
		struct function_scope *scope;

		scope_at[walk.depth] = parent;
		if (!is_function(entry))
			continue;
		if (index_code_of(&unit->scope_code, entry,
				  ranked(walk.depth, unit->scopes.count)))
			return -ENOMEM;
		scope = array_push(&unit->scopes);
		if (!scope)
			return -ENOMEM;
		*scope = (struct function_scope){ *entry, parent };
		scope_at[walk.depth] = unit->scopes.count - 1;
	}
	return 0;
}

static int add_functions(struct source_location *location,
			 struct compile_unit *unit, uint64_t address)
{
	int ret = index_scopes(unit);
	const struct span *innermost = spans_find(&unit->scope_code, address);

	for (size_t i = innermost ? index_in(innermost) : NO_SCOPE;
	     !ret && i != NO_SCOPE; i = unit->scopes.items[i].parent) {
		Dwarf_Die *entry = &unit->scopes.items[i].entry;
		const char *file;
		int line;

		outermost_frame(location)->function = function_name(entry);
		if (dwarf_tag(entry) == DW_TAG_subprogram)
			break;
		line = call_line(unit, entry, &file);
		ret = add_frame(location, unit, file, line);
	}
	return ret;
}

/* Of several names, a global one is best, and then a weak one. */
static int symbol_rank(const GElf_Sym *symbol)
{
	int binding = GELF_ST_BIND(symbol->st_info);

	return (binding != STB_LOCAL) + (binding == STB_GLOBAL);
}

/* libdw's own search reads the whole table for each address. */
static int index_symbols(struct source *source)
{
	int count, ret = 0;

	if (source->symbols_indexed)
		return 0;
	source->symbols_indexed = true;
	count = dwfl_module_getsymtab(source->module);
	for (int i = 1; !ret && i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr start;
		const char *name = dwfl_module_getsym_info(
			source->module, i, &symbol, &start, NULL, NULL, NULL);

		if (name && *name && symbol.st_shndx != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) != STT_TLS)
			ret = spans_add(&source->symbols, start,
					start + symbol.st_size,
					ranked(symbol_rank(&symbol), i));
	}
	return ret;
}

static const char *symbol_at(struct source *source, uint64_t address,
			     uint64_t *offset)
{
	const struct span *found = spans_find(&source->symbols, address);
	struct go_row row;
	GElf_Sym unused;

	if (found) {
		*offset = address - found->start;
		return dwfl_module_getsym(source->module, index_in(found),
					  &unused, NULL);
	}
	if (!find_in_go(source, address, &row))
		return NULL;
	*offset = address - row.function_start;
	return row.function;
}

static int add_symbol(struct source_location *location, struct source *source,
		      uint64_t address)
{
	struct source_frame *outermost = outermost_frame(location);
	int ret = index_symbols(source);
	const char *name = symbol_at(source, address, &location->offset);

	if (ret || !name)
		return ret;
	location->symbol = source_demangle(name);
	if (location->symbol && !outermost->function)
		outermost->function = strdup(location->symbol);
	return location->symbol && outermost->function ? 0 : -ENOMEM;
}

int source_locate(struct source *source, uint64_t address,
		  struct source_location *location)
{
	struct compile_unit *unit = unit_at(source, address);
	const char *file;
	int line = source_line(source, address, &file);
	int ret;

	*location = (struct source_location){};
	ret = add_frame(location, unit, file, line);
	if (!ret && unit)
		ret = add_functions(location, unit, address);
	if (!ret && source)
		ret = add_symbol(location, source, address);
	if (ret)
		source_location_free(location);
	return ret;
}

void source_location_free(struct source_location *location)
{
	array_for_each(frame, &location->frames) {
		free(frame->function);
		free(frame->file);
	}
	array_free(&location->frames);
	free(location->symbol);
	location->symbol = NULL;
}

static bool unit_has_file(struct compile_unit *unit, const char *wanted)
{
	Dwarf_Files *files;
	size_t count;

	if (dwarf_getsrcfiles(&unit->lines, &files, &count))
		return false;
	for (size_t i = 0; i < count; i++)
		if (source_path_is(folder_of(unit),
				   dwarf_filesrc(files, i, NULL, NULL), wanted))
			return true;
	return false;
}

static int find_rows(struct compile_unit *unit, const char *file, int line,
		     source_ranges *ranges)
{
	Dwarf_Lines *rows;
	size_t count;
	int ret = 0;

	if (dwarf_getsrclines(&unit->lines, &rows, &count))
		return 0;
	for (size_t i = 0; i + 1 < count && !ret; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		Dwarf_Addr start, end;
		bool last;
		int number;

		if (!dwarf_lineno(row, &number) && number == line &&
		    !dwarf_lineendsequence(row, &last) && !last &&
		    source_path_is(folder_of(unit),
				   dwarf_linesrc(row, NULL, NULL), file) &&
		    !dwarf_lineaddr(row, &start) &&
		    !dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &end))
			ret = add_range(ranges, start, end);
	}
	return ret;
}

static int find_calls(struct compile_unit *unit, const char *file, int line,
		      source_ranges *ranges)
{
	struct die_walk walk;
	const char *caller;
	int ret = 0;

	for (Dwarf_Die *entry = walk_start(&walk, unit); entry && !ret;
	     entry = walk_next(&walk))
		if (dwarf_tag(entry) == DW_TAG_inlined_subroutine &&
		    call_line(unit, entry, &caller) == line &&
		    source_path_is(folder_of(unit), caller, file))
			ret = add_code_of(ranges, entry);
	return ret;
}

struct go_query {
	const char *file;
	int line;
	source_ranges *ranges;
};

static int find_go_row(const struct go_row *row, void *context)
{
	const struct go_query *query = context;

	if (row->line != query->line ||
	    !source_path_is(NULL, row->file, query->file))
		return 0;
	return add_range(query->ranges, row->start, row->end);
}

int source_find_line(struct source *source, const char *file, int line,
		     source_ranges *ranges)
{
	char *wanted = source_path(NULL, file);
	struct go_query query = { wanted, line, ranges };
	int ret = wanted ? index_units(source) : -ENOMEM;

	array_for_each(unit, &source->units) {
		if (ret || !unit_has_file(unit, wanted))
			continue;
		ret = find_rows(unit, wanted, line, ranges);
		ret = ret ?: find_calls(unit, wanted, line, ranges);
	}
	if (!ret && source->go && !source->unit_code.all.count)
		ret = go_for_each_row(&source->go_table, find_go_row, &query);
	free(wanted);
	return ret;
}

static bool name_matches(const char *pattern, const char *name)
{
	return name && (!strcmp(pattern, name) || !fnmatch(pattern, name, 0));
}

static bool function_matches(Dwarf_Die *function, const char *pattern)
{
	const char *mangled = linkage_name(function);
	char *demangled;
	bool matches;

	if (name_matches(pattern, text_attribute(function, DW_AT_name)) ||
	    name_matches(pattern, mangled))
		return true;
	demangled = demangle(mangled);
	matches = name_matches(pattern, demangled);
	free(demangled);
	return matches;
}

int source_find_function(struct source *source, const char *pattern,
			 source_ranges *ranges)
{
	int ret = index_units(source);
	struct die_walk walk;

	array_for_each(unit, &source->units)
		for (Dwarf_Die *entry = walk_start(&walk, unit); entry && !ret;
		     entry = walk_next(&walk))
			if (is_function(entry) &&
			    !dwarf_hasattr(entry, DW_AT_declaration) &&
			    function_matches(entry, pattern))
				ret = add_code_of(ranges, entry);
	return ret;
}
