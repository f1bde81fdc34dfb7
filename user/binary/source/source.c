// SPDX-License-Identifier: LGPL-2.1-or-later
/* Opens a file with libdw, and has the helpers for reading its DWARF. */
#include <fcntl.h>
#include <libiberty/demangle.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binary/source/dwarf.h"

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

struct source *source_open(int open_fd, const char *path)
{
	struct source *new = calloc(1, sizeof(*new));
	char by_descriptor[32];
	struct stat status;
	int fd;

	if (!new)
		return NULL;
	snprintf(by_descriptor, sizeof(by_descriptor), "/proc/self/fd/%d",
		 open_fd);
	path = path ?: by_descriptor;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0 && !fstat(fd, &status))
		new->written = status.st_mtime;
	new->session = dwfl_begin(&local_debug_files);
	if (fd >= 0 && new->session)
		new->module =
			dwfl_report_elf(new->session, path, path, fd, 0, true);
	if (!new->module) {
		if (fd >= 0)
			close(fd);
		source_close(new);
		return NULL;
	}
	dwfl_report_end(new->session, NULL, NULL);
	open_go_table(new, path);
	return new;
}

void source_close(struct source *source)
{
	if (!source)
		return;
	dwfl_end(source->session);
	binary_close(source->go);
	array_for_each(unit, &source->units) {
		array_free(&unit->constants);
		array_free(&unit->scopes);
		spans_free(&unit->scope_code);
	}
	array_free(&source->units);
	spans_free(&source->unit_code);
	spans_free(&source->symbols);
	free(source);
}

int source_ranges_add(source_ranges *ranges, uint64_t start, uint64_t end)
{
	/* The linker leaves code that it has discarded at address zero. */
	if (!start || start >= end)
		return 0;
	return array_append(ranges, (struct source_range){ start, end });
}

int die_add_ranges(source_ranges *ranges, Dwarf_Die *entry)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;
	int ret = 0;

	while (!ret &&
	       (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0)
		ret = source_ranges_add(ranges, start, end);
	return ret;
}

int die_index_ranges(struct spans *index, Dwarf_Die *entry, uint64_t item)
{
	source_ranges ranges = {};
	int ret = die_add_ranges(&ranges, entry);

	array_for_each(range, &ranges)
		ret = ret ?: spans_add(index, range->start, range->end, item);
	array_free(&ranges);
	return ret;
}

/* libdw's own index needs .debug_aranges, which clang and Go do not write. */
int source_index_units(struct source *source)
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
	       !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &top,
				&split)) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		ret = array_append(&source->units, (struct compile_unit){ top, .entries = split.addr ? split : top }) ?:
			      die_index_ranges(&source->unit_code, &top,
					       source->units.count - 1);
	}
	return ret;
}

Dwarf_Die *die_walk_next(struct die_walk *walk)
{
	Dwarf_Die *entry = &walk->path[walk->depth];

	if (walk->depth + 1 < NESTING_MAX && !dwarf_child(entry, entry + 1))
		return &walk->path[++walk->depth];
	for (; walk->depth > 0; walk->depth--, entry--)
		if (!dwarf_siblingof(entry, entry))
			return entry;
	return NULL;
}

bool die_is_function(Dwarf_Die *entry)
{
	int tag = dwarf_tag(entry);

	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

const char *die_text(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

const char *die_linkage_name(Dwarf_Die *function)
{
	const char *name = die_text(function, DW_AT_linkage_name);

	return name ?: die_text(function, DW_AT_MIPS_linkage_name);
}

char *symbol_demangle(const char *symbol)
{
	if (!symbol || *symbol != '_')
		return NULL;
	return cplus_demangle(symbol, DMGL_AUTO);
}

char *source_demangle(const char *symbol)
{
	return symbol_demangle(symbol) ?: strdup(symbol);
}

int unit_call_line(struct compile_unit *unit, Dwarf_Die *inlined,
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

const char *unit_folder(struct compile_unit *unit)
{
	return unit ? die_text(&unit->lines, DW_AT_comp_dir) : NULL;
}
