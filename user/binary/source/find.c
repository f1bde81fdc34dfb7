// SPDX-License-Identifier: LGPL-2.1-or-later
/* From a place, which is a source line or a function, to its addresses. */
#include <fnmatch.h>

#include "base/util.h"
#include "binary/source/dwarf.h"

static bool unit_has_file(struct compile_unit *unit, const char *wanted)
{
	Dwarf_Files *files;
	size_t count;

	if (dwarf_getsrcfiles(&unit->lines, &files, &count))
		return false;
	for (size_t i = 0; i < count; i++)
		if (source_path_is(unit_folder(unit),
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
		    source_path_is(unit_folder(unit),
				   dwarf_linesrc(row, NULL, NULL), file) &&
		    !dwarf_lineaddr(row, &start) &&
		    !dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &end))
			ret = source_ranges_add(ranges, start, end);
	}
	return ret;
}

static int find_calls(struct compile_unit *unit, const char *file, int line,
		      source_ranges *ranges)
{
	const char *caller;
	int ret = 0;

	for_each_die(walk, unit)
		if (dwarf_tag(walk.entry) == DW_TAG_inlined_subroutine &&
		    unit_call_line(unit, walk.entry, &caller) == line &&
		    source_path_is(unit_folder(unit), caller, file))
			ret = ret ?: die_add_ranges(ranges, walk.entry);
	return ret;
}

static int find_go_rows(const struct go_table *table, const char *file,
			int line, source_ranges *ranges)
{
	int ret = 0;

	for (uint64_t i = 0; !ret && i < table->count; i++)
		for (struct go_walk walk = go_walk_start(table, i);
		     !ret && go_walk_next(&walk);)
			if (walk.row.line == line &&
			    source_path_is(NULL, walk.row.file, file))
				ret = source_ranges_add(ranges, walk.row.start,
							walk.row.end);
	return ret;
}

int source_find_line(struct source *source, const char *file, int line,
		     source_ranges *ranges)
{
	char *wanted CLEANUP_FREE = source_path(NULL, file);
	int ret = wanted ? source_index_units(source) : -ENOMEM;

	array_for_each(unit, &source->units) {
		if (ret || !unit_has_file(unit, wanted))
			continue;
		ret = find_rows(unit, wanted, line, ranges);
		ret = ret ?: find_calls(unit, wanted, line, ranges);
	}
	if (!ret && source->go && !source->unit_code.all.count)
		ret = find_go_rows(&source->go_table, wanted, line, ranges);
	return ret;
}

static bool name_matches(const char *pattern, const char *name)
{
	return name && (!strcmp(pattern, name) || !fnmatch(pattern, name, 0));
}

static bool function_matches(Dwarf_Die *function, const char *pattern)
{
	const char *mangled = die_linkage_name(function);
	char *demangled CLEANUP_FREE = NULL;

	if (name_matches(pattern, die_text(function, DW_AT_name)) ||
	    name_matches(pattern, mangled))
		return true;
	demangled = symbol_demangle(mangled);
	return name_matches(pattern, demangled);
}

int source_find_function(struct source *source, const char *pattern,
			 source_ranges *ranges)
{
	int ret = source_index_units(source);

	array_for_each(unit, &source->units)
		for_each_die(walk, unit)
			if (die_is_function(walk.entry) &&
			    !dwarf_hasattr(walk.entry, DW_AT_declaration) &&
			    function_matches(walk.entry, pattern))
				ret = ret ?: die_add_ranges(ranges, walk.entry);
	return ret;
}
