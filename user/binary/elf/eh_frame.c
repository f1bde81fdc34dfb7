// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Finds functions by their unwind tables. libdw splits .eh_frame into entries,
 * but leaves their addresses encoded.
 */
#include "binary/elf/functions.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "base/sorted.h"

#define FORMAT_MASK 0x0f
#define BASE_MASK 0x70

struct frame_reader {
	const struct binary *binary;
	Elf_Data data;
	uint64_t address; /* of data.d_buf */
	/* What the last common entry says. */
	Dwarf_Off cie;
	uint8_t encoding;
	bool has_augmentation;
	bool is_signal_frame;
};

struct frame_cursor {
	const uint8_t *at, *end;
	bool failed;
};

static uint64_t take(struct frame_cursor *cursor, unsigned int size)
{
	uint64_t value = 0;

	if (cursor->end - cursor->at < (ptrdiff_t)size) {
		cursor->failed = true;
		return 0;
	}
	memcpy(&value, cursor->at, size);
	cursor->at += size;
	return value;
}

static uint64_t take_pointer(const struct frame_reader *reader,
			     struct frame_cursor *cursor, uint8_t encoding)
{
	uint64_t base = 0;

	if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
		base = reader->address +
		       (cursor->at - (const uint8_t *)reader->data.d_buf);
	else if (encoding & BASE_MASK)
		cursor->failed = true;

	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return base + take(cursor, binary_word_size(reader->binary));
	case DW_EH_PE_udata4:
		return base + take(cursor, 4);
	case DW_EH_PE_sdata4:
		return base + (int32_t)take(cursor, 4);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + take(cursor, 8);
	default:
		cursor->failed = true;
		return 0;
	}
}

static bool next_entry(struct frame_reader *reader, Dwarf_Off *offset,
		       Dwarf_CFI_Entry *entry)
{
	Dwarf_Off at = *offset;

	return at < reader->data.d_size &&
	       !dwarf_next_cfi(reader->binary->header.e_ident, &reader->data,
			       true, at, offset, entry) &&
	       *offset > at;
}

static bool select_cie(struct frame_reader *reader, Dwarf_Off offset)
{
	Dwarf_Off next = offset;
	Dwarf_CFI_Entry entry;
	struct frame_cursor cursor;

	if (reader->cie == offset)
		return true;
	if (!next_entry(reader, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return false;
	reader->has_augmentation = *entry.cie.augmentation == 'z';
	reader->is_signal_frame = strchr(entry.cie.augmentation, 'S');
	reader->encoding = DW_EH_PE_absptr;
	cursor = (struct frame_cursor){ .at = entry.cie.augmentation_data,
					.end = entry.cie.initial_instructions };
	for (const char *letter = entry.cie.augmentation;
	     reader->has_augmentation && *letter; letter++) {
		if (*letter == 'R')
			reader->encoding = take(&cursor, 1);
		else if (*letter == 'L')
			take(&cursor, 1);
		else if (*letter == 'P')
			take_pointer(reader, &cursor, take(&cursor, 1));
	}
	reader->cie = cursor.failed ? DW_CIE_ID_64 : offset;
	return !cursor.failed;
}

/* A true function has no frame yet, so its first rule is for a later byte. */
static bool starts_in_a_frame(struct frame_cursor *cursor)
{
	uint8_t rule = take(cursor, 1);

	return rule > DW_CFA_advance_loc4 &&
	       (rule & 0xc0) != DW_CFA_advance_loc;
}

static bool read_fde(struct frame_reader *reader, const Dwarf_FDE *fde,
		     struct function *function)
{
	struct frame_cursor cursor = { .at = fde->start, .end = fde->end };
	uint64_t size;

	if (fde->CIE_pointer == DW_CIE_ID_64 ||
	    !select_cie(reader, fde->CIE_pointer))
		return false;
	function->address = take_pointer(reader, &cursor, reader->encoding);
	size = take_pointer(reader, &cursor, reader->encoding & FORMAT_MASK);
	if (cursor.failed || size > UINT32_MAX)
		return false;
	function->size = size;
	if (reader->has_augmentation)
		for (uint8_t left = take(&cursor, 1); left; left--)
			take(&cursor, 1);
	function->flags = starts_in_a_frame(&cursor) ? FUNCTION_FRAGMENT : 0;
	if (reader->is_signal_frame)
		function->flags |= FUNCTION_SIGNAL_RETURN;
	return true;
}

static bool set_range(struct frame_reader *reader, uint64_t address,
		      uint64_t size)
{
	reader->address = address;
	reader->data = (Elf_Data){
		.d_buf = (void *)binary_bytes(reader->binary, address, size),
		.d_size = size,
	};
	return reader->data.d_buf;
}

/* The sorted table in .eh_frame_hdr. Its offsets count from @base. */
struct frame_index {
	uint64_t base;
	const struct {
		int32_t function, entry;
	} __attribute__((packed)) * items;
	size_t count;
};

/* Point @reader at what the header leads to. Few files have no usable @index. */
static bool follow_header(struct frame_reader *reader,
			  struct frame_index *index)
{
	const struct segment *segment;
	struct frame_cursor cursor = { 0 };
	GElf_Phdr header;
	uint64_t address, encodings, count;

	if (!binary_program_header(reader->binary, PT_GNU_EH_FRAME, &header) ||
	    !set_range(reader, header.p_vaddr, header.p_filesz))
		return false;
	cursor.at = reader->data.d_buf;
	cursor.end = cursor.at + reader->data.d_size;
	encodings = take(&cursor, 4);
	address = take_pointer(reader, &cursor, encodings >> 8);
	segment = binary_segment(reader->binary, address);
	if (cursor.failed || !segment)
		return false;

	count = take_pointer(reader, &cursor, encodings >> 16);
	if (!cursor.failed &&
	    encodings >> 24 == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
	    count <= (cursor.end - cursor.at) / sizeof(*index->items))
		*index = (struct frame_index){ header.p_vaddr,
					       (const void *)cursor.at, count };
	return set_range(reader, address,
			 segment->address + segment->file_size - address);
}

/* A file without sections still has the header that the unwinder starts from. */
static bool locate(struct frame_reader *reader)
{
	struct frame_index unused;
	GElf_Shdr section;

	if (binary_section(reader->binary, ".eh_frame", &section))
		return set_range(reader, section.sh_addr, section.sh_size);
	return follow_header(reader, &unused);
}

int eh_frame_find(const struct binary *binary, uint64_t address,
		  struct function *function)
{
	struct frame_reader reader = { .binary = binary, .cie = DW_CIE_ID_64 };
	struct frame_index index = { 0 };
	Dwarf_CFI_Entry entry;
	Dwarf_Off offset;
	size_t after;

	if (binary->header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    !follow_header(&reader, &index) || !index.count)
		return -ENODATA;
	after = count_up_to(&index, function, (int64_t)(address - index.base));
	if (!after)
		return -ENOENT;
	offset = index.base + index.items[after - 1].entry - reader.address;
	if (!next_entry(&reader, &offset, &entry) || dwarf_cfi_cie_p(&entry) ||
	    !read_fde(&reader, &entry.fde, function) ||
	    address - function->address >= function->size ||
	    !binary_bytes(binary, function->address, function->size))
		return -ENOENT;
	return 0;
}

static int read_all(struct frame_reader *reader, function_list *functions)
{
	struct function found = { 0 };
	uint64_t previous = 0;
	Dwarf_CFI_Entry entry;
	Dwarf_Off offset = 0;

	while (next_entry(reader, &offset, &entry)) {
		if (dwarf_cfi_cie_p(&entry) ||
		    !read_fde(reader, &entry.fde, &found))
			continue;
		/*
		 * The cold part of a function without a frame shows only by
		 * being listed after the rest but placed before it.
		 */
		if (found.address < previous)
			found.flags |= FUNCTION_FRAGMENT;
		previous = found.address;
		found.link_order++;
		if (array_append(functions, found))
			return -ENOMEM;
	}
	return 0;
}

int eh_frame_read(const struct binary *binary, function_list *functions)
{
	struct frame_reader reader = { .binary = binary, .cie = DW_CIE_ID_64 };
	int ret;

	if (binary->header.e_ident[EI_DATA] != ELFDATA2LSB || !locate(&reader))
		return 0;
	ret = read_all(&reader, functions);
	binary_release(binary, reader.address, reader.data.d_size);
	return ret;
}

int eh_frame_parse(const void *table, size_t size, uint64_t address,
		   function_list *functions)
{
	static const struct binary x86_64 = {
		.header.e_ident = { [EI_CLASS] = ELFCLASS64,
				    [EI_DATA] = ELFDATA2LSB }
	};
	struct frame_reader reader = {
		.binary = &x86_64,
		.data = { .d_buf = (void *)table, .d_size = size },
		.address = address,
		.cie = DW_CIE_ID_64,
	};

	return read_all(&reader, functions);
}
