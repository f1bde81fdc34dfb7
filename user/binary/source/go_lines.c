// SPDX-License-Identifier: LGPL-2.1-or-later
#include "binary/source/go_lines.h"

#include "base/util.h"

/* The 32-bit fields that follow the start in a function's record. */
enum {
	FIELD_NAME,
	FIELD_FILES = 4,
	FIELD_LINES,
	FIELD_UNIT = 7,
};

/* A value that depends on the PC, coded as steps of both. */
struct series {
	uint64_t next;
	uint32_t value;
	uint64_t end; /* the PC up to which it holds */
};

static uint64_t pair_field(const struct go_table *table, uint64_t index)
{
	return go_table_number(table->binary,
			       table->pairs + index * table->field_size,
			       table->field_size);
}

static uint64_t function_start(const struct go_table *table, uint64_t function)
{
	return table->text + pair_field(table, 2 * function);
}

static uint32_t record_field(const struct go_table *table, uint64_t function,
			     unsigned int field)
{
	uint64_t record = table->records + pair_field(table, 2 * function + 1);

	return go_table_number(table->binary,
			       record + table->field_size + 4 * field, 4);
}

static uint32_t take_varint(const struct go_table *table, uint64_t *address)
{
	uint32_t value = 0, byte = 0x80;

	for (int shift = 0; byte & 0x80 && shift < 32; shift += 7) {
		byte = go_table_number(table->binary, (*address)++, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

/* Move on until the value holds at @pc. False if the series ends first. */
static bool seek(const struct go_table *table, struct series *series,
		 uint64_t pc)
{
	while (series->end <= pc) {
		uint32_t change = take_varint(table, &series->next);
		uint32_t steps = take_varint(table, &series->next);

		if (!steps || !table->pc_step)
			return false;
		series->value += (change >> 1) ^ -(change & 1);
		series->end += (uint64_t)steps * table->pc_step;
	}
	return true;
}

static const char *file_name(const struct go_table *table, uint32_t index)
{
	uint64_t offset =
		go_table_number(table->binary, table->units + 4ULL * index, 4);

	return binary_string(table->binary, table->files + offset);
}

static int visit_function(const struct go_table *table, uint64_t function,
			  int (*visit)(const struct go_row *, void *),
			  void *context)
{
	uint64_t start = function_start(table, function);
	uint64_t end = function_start(table, function + 1);
	uint32_t first_file = record_field(table, function, FIELD_UNIT);
	struct series files = { record_field(table, function, FIELD_FILES), -1,
				start };
	struct series lines = { record_field(table, function, FIELD_LINES), -1,
				start };
	struct go_row row = { .start = start, .function_start = start };
	int result = 0;

	if (!table->values || !files.next || !lines.next)
		return 0;
	files.next += table->values;
	lines.next += table->values;
	row.function = binary_string(
		table->binary,
		table->names + record_field(table, function, FIELD_NAME));
	for (; !result && row.start < end && seek(table, &files, row.start) &&
	       seek(table, &lines, row.start);
	     row.start = row.end) {
		row.end = MIN(files.end, lines.end);
		row.file = file_name(table, first_file + files.value);
		row.line = (int)lines.value;
		if (row.file && row.function && row.line > 0)
			result = visit(&row, context);
	}
	return result;
}

int go_for_each_row(const struct go_table *table,
		    int (*visit)(const struct go_row *row, void *context),
		    void *context)
{
	int result = 0;

	for (uint64_t i = 0; !result && i < table->count; i++)
		result = visit_function(table, i, visit, context);
	return result;
}

static int take_if_holds(const struct go_row *row, void *context)
{
	struct go_row *wanted = context;

	if (wanted->start < row->start || wanted->start >= row->end)
		return 0;
	*wanted = *row;
	return 1;
}

bool go_row_at(const struct go_table *table, uint64_t address,
	       struct go_row *row)
{
	uint64_t low = 0, high = table->count;

	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		if (function_start(table, middle) <= address)
			low = middle;
		else
			high = middle;
	}
	row->start = address;
	return table->count && visit_function(table, low, take_if_holds, row);
}
