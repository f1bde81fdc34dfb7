// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reads a file's constructors and linked slots as the dynamic loader would. */
#include <string.h>

#include "analysis/scan/links.h"
#include "base/order.h"
#include "base/util.h"

static const struct {
	const char *name;
	enum import import;
} imports[] = {
	{ "fegetround", IMPORT_GET_ROUND },
	{ "fesetround", IMPORT_SET_ROUND },
	{ "feenableexcept", IMPORT_ENABLE_TRAPS },
	{ "fesetenv", IMPORT_RESTORE },
	{ "fesetmode", IMPORT_RESTORE },
	{ "feupdateenv", IMPORT_RESTORE },
};

struct address_range {
	uint64_t start;
	uint64_t size;
};

struct reading {
	const struct binary *binary;
	struct links *links;
	uint64_t dynamic[DT_NUM];
	struct address_range arrays[3]; /* of constructors */
	Elf_Data *symbols;
};

/* As much of those @bytes as the file holds, as ELF records. */
static Elf_Data *records(const struct binary *binary, uint64_t start,
			 uint64_t bytes, Elf_Type type)
{
	const struct segment *segment = binary_segment(binary, start);
	uint64_t skipped = segment ? start - segment->address : 0;
	size_t size = gelf_fsize(binary->elf, type, 1, EV_CURRENT);

	if (!segment || !start || !size)
		return NULL;
	return elf_getdata_rawchunk(
		binary->elf, (int64_t)(segment->offset + skipped),
		MIN(bytes, segment->file_size - skipped) / size * size, type);
}

static bool read_dynamic(struct reading *r)
{
	GElf_Phdr header;
	Elf_Data *data;
	GElf_Dyn entry;

	if (!binary_program_header(r->binary, PT_DYNAMIC, &header))
		return false;
	data = records(r->binary, header.p_vaddr, header.p_filesz, ELF_T_DYN);
	for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag; i++)
		if (entry.d_tag > 0 && entry.d_tag < DT_NUM)
			r->dynamic[entry.d_tag] = entry.d_un.d_val;
	r->arrays[0] = (struct address_range){ r->dynamic[DT_PREINIT_ARRAY],
					       r->dynamic[DT_PREINIT_ARRAYSZ] };
	r->arrays[1] = (struct address_range){ r->dynamic[DT_INIT_ARRAY],
					       r->dynamic[DT_INIT_ARRAYSZ] };
	r->symbols = records(r->binary, r->dynamic[DT_SYMTAB], UINT64_MAX,
			     ELF_T_SYM);
	return data;
}

static bool read_sections(struct reading *r)
{
	static const char *const names[] = { ".preinit_array", ".init_array",
					     ".ctors" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!r->arrays[i].start &&
		    binary_section(r->binary, names[i], &header))
			r->arrays[i] = (struct address_range){ header.sh_addr,
							       header.sh_size };
	return elf_nextscn(r->binary->elf, NULL);
}

static bool holds_constructor(const struct reading *r, uint64_t slot)
{
	for (size_t i = 0; i < ARRAY_SIZE(r->arrays); i++)
		if (slot - r->arrays[i].start < r->arrays[i].size)
			return true;
	return false;
}

static enum import import_named(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(imports); i++)
		if (!strcmp(name, imports[i].name))
			return imports[i].import;
	return IMPORT_NONE;
}

/* Whatever its type, a relocation to an address is a symbol plus an addend. */
static int add_relocation(struct reading *r, const GElf_Rela *relocation)
{
	struct slot_link link = { relocation->r_offset, relocation->r_addend,
				  0 };
	int index = (int)GELF_R_SYM(relocation->r_info);
	GElf_Sym symbol;

	if (index) {
		if (!gelf_getsym(r->symbols, index, &symbol))
			return 0;
		link.import = import_named(binary_string(
			r->binary, r->dynamic[DT_STRTAB] + symbol.st_name));
		link.target += symbol.st_value;
		if (symbol.st_shndx == SHN_UNDEF)
			link.target = 0;
	} else if (!holds_constructor(r, link.slot)) {
		return 0;
	}
	if (!link.target && !link.import)
		return 0;
	return array_append(&r->links->slots, link);
}

static int read_relocations(struct reading *r, int start_tag, int size_tag,
			    Elf_Type type)
{
	Elf_Data *data = records(r->binary, r->dynamic[start_tag],
				 r->dynamic[size_tag], type);
	GElf_Rela rela;
	GElf_Rel rel;
	int ret = 0;

	/* Each of these calls fails for data of the other type. */
	for (int i = 0; !ret && gelf_getrela(data, i, &rela); i++)
		ret = add_relocation(r, &rela);
	for (int i = 0; !ret && gelf_getrel(data, i, &rel); i++)
		ret = add_relocation(r, &(GElf_Rela){ rel.r_offset, rel.r_info,
						      0 });
	return ret;
}

DEFINE_ORDER(by_slot, struct slot_link, BY(slot))

struct slot_link links_follow(const struct links *links, uint64_t slot)
{
	struct slot_link key = { .slot = slot };
	const struct slot_link *found =
		array_search(&links->slots, &key, by_slot);

	return found ? *found : (struct slot_link){};
}

static int add_constructor(struct reading *r, uint64_t address)
{
	if (!address || !binary_segment(r->binary, address))
		return 0;
	return array_append(&r->links->constructors, address);
}

static int read_array(struct reading *r, struct address_range array)
{
	const uint8_t *bytes = binary_bytes(r->binary, array.start, array.size);
	size_t word = binary_word_size(r->binary);
	int ret = 0;

	for (uint64_t at = 0; bytes && !ret && at + word <= array.size;
	     at += word) {
		uint64_t target =
			links_follow(r->links, array.start + at).target;

		if (!target)
			memcpy(&target, bytes + at, word);
		ret = add_constructor(r, target);
	}
	return ret;
}

int links_read(struct links *links, const struct binary *binary)
{
	struct reading r = { .binary = binary, .links = links };
	bool has_dynamic = read_dynamic(&r);
	Elf_Type plt_type = r.dynamic[DT_PLTREL] == DT_RELA ? ELF_T_RELA :
							      ELF_T_REL;
	int ret;

	*links = (struct links){ .table = r.dynamic[DT_PLTGOT] };
	if (!read_sections(&r) && !has_dynamic)
		return -ENODATA;
	ret = read_relocations(&r, DT_RELA, DT_RELASZ, ELF_T_RELA);
	ret = ret ?: read_relocations(&r, DT_REL, DT_RELSZ, ELF_T_REL);
	ret = ret ?: read_relocations(&r, DT_JMPREL, DT_PLTRELSZ, plt_type);
	array_sort(&links->slots, by_slot);
	ret = ret ?: add_constructor(&r, r.dynamic[DT_INIT]);
	for (size_t i = 0; i < ARRAY_SIZE(r.arrays); i++)
		ret = ret ?: read_array(&r, r.arrays[i]);
	return ret;
}

void links_free(struct links *links)
{
	array_free(&links->constructors);
	array_free(&links->slots);
}
