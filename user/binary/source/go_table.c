// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Reads functions and lines from the Go runtime's own table, the pclntab, in the
 * layouts of Go 1.2, 1.16, 1.18 and 1.20. Stripping leaves it, and it is all
 * that `go test` and `go run` write.
 */
#include "binary/source/go_table.h"

#include "base/util.h"

#define MAGIC_1_2 0xfffffffb
#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define HEADER_SIZE 8

/* The little-endian number at @address; zero if it is outside the file. */
static uint64_t number_at(const struct binary *binary, uint64_t address,
			  unsigned int size)
{
	const uint8_t *bytes = binary_bytes(binary, address, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

/* Some linkers leave the header's own word for this to the loader. */
static uint64_t text_start(const struct binary *binary)
{
	uint64_t address = symbol_address(binary, "runtime.text");
	GElf_Shdr header;

	if (!address && binary_section(binary, ".text", &header))
		return header.sh_addr;
	return address;
}

static bool read_header(struct go_table *table, uint64_t start)
{
	const struct binary *binary = table->binary;
	uint64_t magic = number_at(binary, start, 6), words[8];
	unsigned int word = number_at(binary, start + 7, 1);

	if (word != 4 && word != 8)
		return false;
	for (unsigned int i = 0; i < ARRAY_SIZE(words); i++)
		words[i] =
			number_at(binary, start + HEADER_SIZE + i * word, word);
	table->count = words[0];
	table->field_size = word;
	table->pc_step = number_at(binary, start + 6, 1);
	table->text = table->units = table->files = table->values = 0;
	if (magic == MAGIC_1_2) {
		table->pairs = start + HEADER_SIZE + word;
		table->names = table->records = start;
	} else if (magic == MAGIC_1_16 || magic == MAGIC_1_18 ||
		   magic == MAGIC_1_20) {
		const uint64_t *offsets = words + 2;

		/* Go 1.18 put the start of the text before these offsets. */
		if (magic != MAGIC_1_16) {
			table->field_size = 4;
			table->text = *offsets++ ?: text_start(binary);
		}
		table->names = start + offsets[0];
		table->units = start + offsets[1];
		table->files = start + offsets[2];
		table->values = start + offsets[3];
		table->pairs = table->records = start + offsets[4];
	} else {
		return false;
	}
	return table->count && table->count < binary->size &&
	       binary_bytes(binary, table->pairs,
			    (2 * table->count + 1) * table->field_size);
}

/* An external linker merges the table into a section with other data. */
static bool search_data(struct go_table *table)
{
	static const uint8_t magic_end[] = { 0xff, 0xff, 0xff, 0, 0 };
	const uint8_t *data, *at;
	GElf_Shdr header;

	data = binary_section_bytes(table->binary, ".data.rel.ro", &header);
	for (at = data; at && (at = memmem(at, data + header.sh_size - at,
					   magic_end, sizeof(magic_end)));
	     at++)
		if (read_header(table, header.sh_addr + (at - data) - 1))
			return true;
	return false;
}

bool go_table_locate(struct go_table *table)
{
	const struct binary *binary = table->binary;
	GElf_Shdr header;

	if (binary_section(binary, ".gopclntab", &header) ||
	    binary_section(binary, ".data.rel.ro.gopclntab", &header))
		return read_header(table, header.sh_addr);
	return binary_section(binary, ".go.buildinfo", &header) &&
	       search_data(table);
}

/* The 32-bit fields that follow the start in a function's record. */
enum {
	FIELD_NAME,
	FIELD_FILES = 4,
	FIELD_LINES,
	FIELD_UNIT = 7,
};

static uint64_t pair_field(const struct go_table *table, uint64_t index)
{
	return number_at(table->binary,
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

	return number_at(table->binary, record + table->field_size + 4 * field,
			 4);
}

static const char *function_name(const struct go_table *table,
				 uint64_t function)
{
	return binary_string(table->binary,
			     table->names +
				     record_field(table, function, FIELD_NAME));
}

int go_table_read(const struct binary *binary, symbol_list *symbols)
{
	struct go_table table = { .binary = binary };
	int ret = 0;

	if (!go_table_locate(&table))
		return 0;
	for (uint64_t i = 0; !ret && i < table.count; i++) {
		uint64_t start = function_start(&table, i);
		uint64_t end = function_start(&table, i + 1);

		if (end > start)
			ret = array_append(
				symbols,
				(struct symbol){ function_name(&table, i) ?: "",
						 start, end - start,
						 .is_local = false });
	}
	return ret;
}

static uint32_t take_varint(const struct go_table *table, uint64_t *address)
{
	uint32_t value = 0, byte = 0x80;

	for (int shift = 0; byte & 0x80 && shift < 32; shift += 7) {
		byte = number_at(table->binary, (*address)++, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

/* Move on until the value holds at @pc. False if the series ends first. */
static bool seek(const struct go_table *table, struct go_series *series,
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
		number_at(table->binary, table->units + 4ULL * index, 4);

	return binary_string(table->binary, table->files + offset);
}

struct go_walk go_walk_start(const struct go_table *table, uint64_t function)
{
	uint64_t start = function_start(table, function);
	uint32_t files = record_field(table, function, FIELD_FILES);
	uint32_t lines = record_field(table, function, FIELD_LINES);
	struct go_walk walk = {
		.row = { .end = start,
			 .function = function_name(table, function),
			 .function_start = start },
		.table = table,
		.first_file = record_field(table, function, FIELD_UNIT),
		.files = { table->values + files, -1, start },
		.lines = { table->values + lines, -1, start },
	};

	if (table->values && files && lines && walk.row.function)
		walk.end = function_start(table, function + 1);
	return walk;
}

bool go_walk_next(struct go_walk *walk)
{
	struct go_row *row = &walk->row;

	while (row->end < walk->end &&
	       seek(walk->table, &walk->files, row->end) &&
	       seek(walk->table, &walk->lines, row->end)) {
		row->start = row->end;
		row->end = MIN(walk->files.end, walk->lines.end);
		row->file = file_name(walk->table,
				      walk->first_file + walk->files.value);
		row->line = (int)walk->lines.value;
		if (row->file && row->line > 0)
			return true;
	}
	return false;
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
	for (struct go_walk walk = go_walk_start(table, low);
	     table->count && go_walk_next(&walk);) {
		*row = walk.row;
		if (address >= row->start && address < row->end)
			return true;
	}
	return false;
}
