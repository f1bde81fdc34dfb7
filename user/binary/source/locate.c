// SPDX-License-Identifier: LGPL-2.1-or-later
/* From an address to its source line, its inlined calls and its symbol. */
#include <sys/param.h>

#include "base/order.h"
#include "binary/source/dwarf.h"

struct compile_unit *source_unit_at(struct source *source, uint64_t address)
{
	const struct address_span *found;

	if (!source)
		return NULL;
	source_index_units(source);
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
	struct compile_unit *unit = source_unit_at(source, address);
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
	Dwarf_Line *row = row_at(source_unit_at(source, address), address);
	int line, column;

	if (dwarf_lineno(row, &line) || dwarf_linecol(row, &column) ||
	    line <= 0 || column <= 0)
		return 0;
	return (uint64_t)line << 32 | column;
}

/* The mangled name is the one that includes namespaces and classes. */
static char *function_name(Dwarf_Die *function)
{
	const char *plain = die_text(function, DW_AT_name);
	char *name = symbol_demangle(die_linkage_name(function));

	return name || !plain ? name : strdup(plain);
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
	frame->file = file ? source_path(unit_folder(unit), file) : NULL;
	return file && !frame->file ? -ENOMEM : 0;
}

/* An item for a span: the highest @rank wins, and then the lowest @index. */
static uint64_t ranked(uint64_t rank, uint32_t index)
{
	return rank << 32 | ~index;
}

static uint32_t index_in(const struct address_span *span)
{
	return ~(uint32_t)span->item;
}

/*
 * Entries without code are entered too: lambdas and Fortran's contained
 * procedures lie outside the code of their parents.
 */
static int index_scopes(struct compile_unit *unit)
{
	/* The innermost function at each depth of the walk. */
	size_t scope_at[NESTING_MAX] = { NO_SCOPE };

	if (unit->indexed)
		return 0;
	unit->indexed = true;
	for_each_die(walk, unit) {
		size_t parent = scope_at[walk.depth - 1];

		scope_at[walk.depth] = parent;
		if (!die_is_function(walk.entry))
			continue;
		if (die_index_ranges(&unit->scope_code, walk.entry,
				     ranked(walk.depth, unit->scopes.count)) ||
		    array_append(&unit->scopes, (struct function_scope){
							*walk.entry, parent }))
			return -ENOMEM;
		scope_at[walk.depth] = unit->scopes.count - 1;
	}
	return 0;
}

size_t unit_scope_at(struct compile_unit *unit, uint64_t address)
{
	const struct address_span *innermost;

	index_scopes(unit);
	innermost = spans_find(&unit->scope_code, address);
	return innermost ? index_in(innermost) : NO_SCOPE;
}

Dwarf_Die *unit_function_at(struct compile_unit *unit, uint64_t address)
{
	for (size_t i = unit_scope_at(unit, address); i != NO_SCOPE;
	     i = unit->scopes.items[i].parent)
		if (dwarf_tag(&unit->scopes.items[i].entry) ==
		    DW_TAG_subprogram)
			return &unit->scopes.items[i].entry;
	return NULL;
}

static int add_functions(struct source_location *location,
			 struct compile_unit *unit, uint64_t address)
{
	int ret = index_scopes(unit);

	for (size_t i = unit_scope_at(unit, address); !ret && i != NO_SCOPE;
	     i = unit->scopes.items[i].parent) {
		Dwarf_Die *entry = &unit->scopes.items[i].entry;
		const char *file;
		int line;

		outermost_frame(location)->function = function_name(entry);
		if (dwarf_tag(entry) == DW_TAG_subprogram)
			break;
		line = unit_call_line(unit, entry, &file);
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
	const struct address_span *found =
		spans_find(&source->symbols, address);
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
	struct compile_unit *unit = source_unit_at(source, address);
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

static int compare_frames(const struct source_frame *a,
			  const struct source_frame *b)
{
	int order = strcmp(a->file ?: "", b->file ?: "");

	order = order ?: BY(line);
	return order ?: strcmp(a->function ?: "", b->function ?: "");
}

int source_location_compare(const struct source_location *a,
			    const struct source_location *b)
{
	int order = compare_numbers(a->frames.count, b->frames.count);

	for (size_t i = 0; !order && i < a->frames.count; i++)
		order = compare_frames(&a->frames.items[i],
				       &b->frames.items[i]);
	return order;
}
