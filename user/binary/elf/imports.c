// SPDX-License-Identifier: LGPL-2.1-or-later
/* Names the function of another file that a call leads to. */
#include "binary/elf/linking.h"

#include "base/order.h"
#include "base/util.h"
#include "isa/x86.h"

#define STUB_SIZE 8 /* the smallest */

uint64_t import_slot(const struct binary *binary, uint64_t address)
{
	ZydisDecodedInstruction decoded;

	do {
		const uint8_t *bytes = binary_bytes(binary, address, STUB_SIZE);

		if (!bytes || !x86_decode(bytes, STUB_SIZE, false, &decoded))
			return 0;
		address += decoded.length;
	} while (decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64);

	if (decoded.mnemonic != ZYDIS_MNEMONIC_JMP ||
	    !(decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE) ||
	    !decoded.raw.disp.size)
		return 0;
	return address + decoded.raw.disp.value;
}

static const char *undefined_name(Elf *elf, size_t table, uint64_t index)
{
	Elf_Scn *section = elf_getscn(elf, table);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getshdr(section, &header) ||
	    !gelf_getsym(elf_getdata(section, NULL), (int)index, &symbol) ||
	    symbol.st_shndx != SHN_UNDEF)
		return "";
	return elf_strptr(elf, header.sh_link, symbol.st_name) ?: "";
}

/* Linkers list the slots of the PLT in order, so one look finds any of them. */
static bool guess_entry(Elf_Data *data, uint64_t slot, GElf_Rela *entry)
{
	return gelf_getrela(data, 0, entry) &&
	       gelf_getrela(data, (int)((slot - entry->r_offset) / 8), entry) &&
	       entry->r_offset == slot;
}

/* They put the many relative entries first. */
static bool search_entry(Elf_Data *data, uint64_t slot, GElf_Rela *entry)
{
	int count = data ? (int)(data->d_size / sizeof(Elf64_Rela)) : 0;

	while (count-- > 0 && gelf_getrela(data, count, entry) &&
	       GELF_R_TYPE(entry->r_info) != R_X86_64_RELATIVE)
		if (entry->r_offset == slot)
			return true;
	return false;
}

/* The name is empty if the slot is found, but is for a function of this file. */
static const char *find_name(Elf *elf, uint64_t slot,
			     bool (*find)(Elf_Data *, uint64_t, GElf_Rela *))
{
	GElf_Rela entry;

	for_each_section(section, elf)
		if (slot && section.header.sh_type == SHT_RELA &&
		    find(elf_getdata(section.scn, NULL), slot, &entry))
			return undefined_name(elf, section.header.sh_link,
					      GELF_R_SYM(entry.r_info));
	return NULL;
}

const char *import_name(const struct binary *binary, uint64_t slot)
{
	const char *name = find_name(binary->elf, slot, guess_entry) ?:
				   find_name(binary->elf, slot, search_entry);

	return name && *name ? name : NULL;
}

static const char *const stub_sections[] = { ".plt", ".plt.sec", ".plt.got" };

bool is_in_stubs(const struct binary *binary, uint64_t address)
{
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(stub_sections); i++)
		if (binary_section(binary, stub_sections[i], &header) &&
		    address - header.sh_addr < header.sh_size)
			return true;
	return false;
}

DEFINE_ORDER(by_value, uint64_t, compare_numbers(*a, *b))

bool imports_hold(const import_list *imports, uint64_t address)
{
	return array_search(imports, &address, by_value);
}

static int find_slots(Elf *elf, bool (*wanted)(const char *name),
		      import_list *slots)
{
	GElf_Rela entry;

	for_each_section(section, elf) {
		Elf_Data *data = section.header.sh_type == SHT_RELA ?
					 elf_getdata(section.scn, NULL) :
					 NULL;

		for (int i = 0; gelf_getrela(data, i, &entry); i++)
			if (GELF_R_SYM(entry.r_info) &&
			    wanted(undefined_name(elf, section.header.sh_link,
						  GELF_R_SYM(entry.r_info))) &&
			    array_append(slots, entry.r_offset))
				return -ENOMEM;
	}
	array_sort(slots, by_value);
	return 0;
}

int imports_find(const struct binary *binary, bool (*wanted)(const char *name),
		 import_list *imports)
{
	import_list slots CLEANUP_ARRAY = {};
	int ret = find_slots(binary->elf, wanted, &slots) ?:
			  array_copy(imports, &slots);
	GElf_Shdr header;

	for (size_t i = 0; slots.count && i < ARRAY_SIZE(stub_sections); i++) {
		if (!binary_section_bytes(binary, stub_sections[i], &header))
			continue;
		for (uint64_t at = 0; !ret && at < header.sh_size;
		     at += STUB_SIZE)
			if (imports_hold(&slots,
					 import_slot(binary,
						     header.sh_addr + at)))
				ret = array_append(imports,
						   header.sh_addr + at);
	}
	array_sort(imports, by_value);
	return ret;
}
