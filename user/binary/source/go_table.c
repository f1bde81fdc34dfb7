// SPDX-License-Identifier: LGPL-2.1-or-later
/* Go's pclntab, in the layouts of Go 1.2, 1.16, 1.18 and 1.20. */
#include "binary/source/go_table.h"

#include <string.h>

#include "base/util.h"

#define MAGIC_1_2 0xfffffffb
#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define HEADER_SIZE 8

uint64_t go_table_number(const struct binary *binary, uint64_t address,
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
	uint64_t magic = go_table_number(binary, start, 6), words[8];
	unsigned int word = go_table_number(binary, start + 7, 1);

	if (word != 4 && word != 8)
		return false;
	for (unsigned int i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = go_table_number(
			binary, start + HEADER_SIZE + i * word, word);
	table->count = words[0];
	table->field_size = word;
	table->pc_step = go_table_number(binary, start + 6, 1);
	table->text = table->units = table->files = table->values = 0;
	if (magic == MAGIC_1_2) {
		table->pairs = start + HEADER_SIZE + word;
		table->names = table->records = start;
	} else if (magic == MAGIC_1_16) {
		table->names = start + words[2];
		table->units = start + words[3];
		table->files = start + words[4];
		table->values = start + words[5];
		table->pairs = table->records = start + words[6];
	} else if (magic == MAGIC_1_18 || magic == MAGIC_1_20) {
		table->field_size = 4;
		table->text = words[2] ?: text_start(binary);
		table->names = start + words[3];
		table->units = start + words[4];
		table->files = start + words[5];
		table->values = start + words[6];
		table->pairs = table->records = start + words[7];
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

int go_table_read(const struct binary *binary, symbol_list *symbols)
{
	struct go_table table = { .binary = binary };

	if (!go_table_locate(&table))
		return 0;
	for (uint64_t i = 0; i < table.count; i++) {
		unsigned int size = table.field_size;
		uint64_t pair = table.pairs + 2 * i * size;
		uint64_t start = go_table_number(binary, pair, size);
		uint64_t record = go_table_number(binary, pair + size, size);
		uint64_t end = go_table_number(binary, pair + 2 * size, size);
		uint64_t name = go_table_number(
			binary, table.records + record + size, 4);
		struct symbol *symbol;

		if (end <= start)
			continue;
		symbol = array_push(symbols);
		if (!symbol)
			return -ENOMEM;
		symbol->name = binary_string(binary, table.names + name) ?: "";
		symbol->address = table.text + start;
		symbol->size = end - start;
	}
	return 0;
}
