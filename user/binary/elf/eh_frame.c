// SPDX-License-Identifier: LGPL-2.1-or-later
/* libdw splits .eh_frame into entries, but leaves their addresses encoded. */
#include "binary/elf/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#define FORMAT_MASK 0x0f
#define BASE_MASK 0x70

struct reader {
	const struct binary *binary;
	Elf_Data data;
	uint64_t address; /* of data.d_buf */
	/* What the last common entry says. */
	Dwarf_Off cie;
	uint8_t encoding;
	bool has_augmentation;
	bool is_signal_frame;
};

struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

static uint64_t take(struct cursor *cursor, unsigned int size)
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

static uint64_t take_pointer(const struct reader *reader, struct cursor *cursor,
			     uint8_t encoding)
{
	bool wide = reader->binary->header.e_ident[EI_CLASS] == ELFCLASS64;
	uint64_t base = 0;

	if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
		base = reader->address +
		       (cursor->at - (const uint8_t *)reader->data.d_buf);
	else if (encoding & BASE_MASK)
		cursor->failed = true;

	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return base + take(cursor, wide ? 8 : 4);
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

static bool next_entry(struct reader *reader, Dwarf_Off *offset,
		       Dwarf_CFI_Entry *entry)
{
	Dwarf_Off at = *offset;

	return at < reader->data.d_size &&
	       !dwarf_next_cfi(reader->binary->header.e_ident, &reader->data,
			       true, at, offset, entry) &&
	       *offset > at;
}

static bool select_cie(struct reader *reader, Dwarf_Off offset)
{
	Dwarf_Off next = offset;
	Dwarf_CFI_Entry entry;
	struct cursor cursor;

	if (reader->cie == offset)
		return true;
	if (!next_entry(reader, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return false;
	reader->has_augmentation = *entry.cie.augmentation == 'z';
	reader->is_signal_frame = strchr(entry.cie.augmentation, 'S');
	reader->encoding = DW_EH_PE_absptr;
	cursor = (struct cursor){ .at = entry.cie.augmentation_data,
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
static bool starts_in_a_frame(struct cursor *cursor)
{
	uint8_t rule = take(cursor, 1);

	return rule > DW_CFA_advance_loc4 &&
	       (rule & 0xc0) != DW_CFA_advance_loc;
}

static bool read_fde(struct reader *reader, const Dwarf_FDE *fde,
		     struct function *function)
{
	struct cursor cursor = { .at = fde->start, .end = fde->end };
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

static bool set_range(struct reader *reader, uint64_t address, uint64_t size)
{
	reader->address = address;
	reader->data = (Elf_Data){
		.d_buf = (void *)binary_bytes(reader->binary, address, size),
		.d_size = size,
	};
	return reader->data.d_buf;
}

/* A file without sections still has the header that the unwinder starts from. */
static bool locate(struct reader *reader)
{
	const struct segment *segment;
	struct cursor cursor = { 0 };
	GElf_Shdr section;
	GElf_Phdr header;
	uint64_t address;
	uint8_t encoding;

	if (binary_section(reader->binary, ".eh_frame", &section))
		return set_range(reader, section.sh_addr, section.sh_size);
	if (!binary_program_header(reader->binary, PT_GNU_EH_FRAME, &header) ||
	    !set_range(reader, header.p_vaddr, header.p_filesz))
		return false;
	cursor.at = reader->data.d_buf;
	cursor.end = cursor.at + reader->data.d_size;
	encoding = take(&cursor, 4) >> 8;
	address = take_pointer(reader, &cursor, encoding);
	segment = binary_segment(reader->binary, address);
	return !cursor.failed && segment &&
	       set_range(reader, address,
			 segment->address + segment->file_size - address);
}

int eh_frame_read(const struct binary *binary, function_list *functions)
{
	struct reader reader = { .binary = binary, .cie = DW_CIE_ID_64 };
	struct function found = { 0 };
	uint64_t previous = 0;
	Dwarf_CFI_Entry entry;
	Dwarf_Off offset = 0;

	if (binary->header.e_ident[EI_DATA] != ELFDATA2LSB || !locate(&reader))
		return 0;
	while (next_entry(&reader, &offset, &entry)) {
		if (dwarf_cfi_cie_p(&entry) ||
		    !read_fde(&reader, &entry.fde, &found))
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
	binary_release(binary, reader.address, reader.data.d_size);
	return 0;
}
