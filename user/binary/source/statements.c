// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Tells which statement an instruction belongs to. The line table marks where
 * each begins, and gives each instruction the position of its operator, which lies
 * between that mark and the next however the code was reordered.
 */
#include "base/order.h"
#include "base/sorted.h"
#include "binary/source/dwarf.h"

static struct statement_start start_of(Dwarf_Line *row)
{
	struct statement_start start = { 0 };
	int line = 0, column = 0;

	dwarf_lineaddr(row, &start.address);
	dwarf_lineno(row, &line);
	dwarf_linecol(row, &column);
	start.file = dwarf_linesrc(row, NULL, NULL);
	start.position = (uint64_t)line << 32 | (uint32_t)column;
	return start;
}

/* libdw keeps one copy of each file's name. */
DEFINE_ORDER(by_position, struct statement_start,
	     compare_numbers((uintptr_t)a->file, (uintptr_t)b->file) ?:
		     BY(position))

static size_t first_row_from(Dwarf_Lines *rows, size_t count, uint64_t address)
{
	size_t index;

	search_first(index, count,
		     start_of(dwarf_onesrcline(rows, index)).address >=
			     address);
	return index;
}

int statements_read(struct outline *outline, const struct function *function)
{
	bool marks_every_row = true;
	Dwarf_Lines *rows;
	size_t count, end;

	if (dwarf_getsrclines(&outline->unit->lines, &rows, &count))
		return 0;
	end = first_row_from(rows, count, function->address + function->size);
	for (size_t i = first_row_from(rows, count, function->address); i < end;
	     i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		bool begins = false, ends = false;

		dwarf_linebeginstatement(row, &begins);
		dwarf_lineendsequence(row, &ends);
		marks_every_row &= begins || ends;
		if (begins && !ends &&
		    (array_append(&outline->by_address, start_of(row)) ||
		     array_append(&outline->by_position, start_of(row))))
			return -ENOMEM;
	}
	if (marks_every_row)
		outline->by_address.count = outline->by_position.count = 0;
	array_sort(&outline->by_position, by_position);
	return 0;
}

uint64_t outline_statement(const struct outline *outline, uint64_t address)
{
	const struct statement_start *starts = outline->by_position.items;
	struct statement_start here;
	Dwarf_Line *row;
	size_t next;

	if (!outline->by_position.count)
		return 0;
	row = dwarf_getsrc_die(&outline->unit->lines, address);
	if (!row)
		return 0;
	here = start_of(row);
	search_first(next, outline->by_position.count,
		     by_position(&starts[next], &here) > 0);
	if (!next || starts[next - 1].file != here.file)
		return 0;
	return (uint64_t)unit_scope_at(outline->unit, address) << 32 | next;
}

bool outline_begins_between(const struct outline *outline, uint64_t from,
			    uint64_t to)
{
	const struct statement_start *starts = outline->by_address.items;
	size_t next = count_up_to(&outline->by_address, address, from);

	return next < outline->by_address.count && starts[next].address <= to;
}
