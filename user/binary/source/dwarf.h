/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the files that read DWARF share. */
#ifndef FPMODE_BINARY_SOURCE_DWARF_H
#define FPMODE_BINARY_SOURCE_DWARF_H

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "base/spans.h"
#include "binary/source/build.h"
#include "binary/source/go_table.h"
#include "binary/source/outline.h"
#include "binary/source/source.h"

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
	bool indexed, knows_build, knows_constants;
	struct build build;
	named_constants constants; /* those outside its functions */
	ARRAY(struct function_scope) scopes; /* parents first */
	struct spans scope_code;
};

struct source {
	Dwfl *session;
	Dwfl_Module *module;
	time_t written; /* when the file last changed */
	bool units_indexed, symbols_indexed, knows_build;
	struct build build; /* of the code that no unit describes */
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
	Dwarf_Die *entry;
};

/* Finds separate debug files by build id or .gnu_debuglink, on this machine. */
extern const Dwfl_Callbacks local_debug_files;

int source_ranges_add(source_ranges *ranges, uint64_t start, uint64_t end);
int die_add_ranges(source_ranges *ranges, Dwarf_Die *entry);
int die_index_ranges(struct spans *index, Dwarf_Die *entry, uint64_t item);
int source_index_units(struct source *source);
/* Each gives NULL if there is none. The function is not an inlined one. */
struct compile_unit *source_unit_at(struct source *source, uint64_t address);
Dwarf_Die *unit_function_at(struct compile_unit *unit, uint64_t address);
/* The innermost of its scopes, or NO_SCOPE. */
size_t unit_scope_at(struct compile_unit *unit, uint64_t address);
int statements_read(struct outline *outline, const struct function *function);

Dwarf_Die *die_walk_next(struct die_walk *walk);
#define for_each_die(walk, unit)                                      \
	for (struct die_walk walk = { { (unit)->entries }, 0, NULL }; \
	     ((walk).entry = die_walk_next(&(walk)));)

bool die_is_function(Dwarf_Die *entry);
const char *die_text(Dwarf_Die *entry, unsigned int name);
const char *die_linkage_name(Dwarf_Die *function);

/* NULL unless @symbol is a mangled name. */
char *symbol_demangle(const char *symbol);

/* The line of the call that @inlined stands for, or zero. */
int unit_call_line(struct compile_unit *unit, Dwarf_Die *inlined,
		   const char **file);
const char *unit_folder(struct compile_unit *unit);

#endif
