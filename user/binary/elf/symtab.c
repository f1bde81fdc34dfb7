// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reads ELF's own symbol tables, .symtab and .dynsym. */
#include "binary/elf/symbols.h"

static bool next_table(struct symbol_walk *walk)
{
	GElf_Shdr header;

	while ((walk->section = elf_nextscn(walk->elf, walk->section)) &&
	       gelf_getshdr(walk->section, &header)) {
		Elf_Data *names;

		if (header.sh_type != SHT_DYNSYM &&
		    (header.sh_type != SHT_SYMTAB || walk->only_dynamic))
			continue;
		names = elf_getdata(elf_getscn(walk->elf, header.sh_link),
				    NULL);
		if (!names || !names->d_buf)
			continue;
		walk->names = names->d_buf;
		walk->names_end = memrchr(names->d_buf, 0, names->d_size);
		walk->data = elf_getdata(walk->section, NULL);
		walk->index = 0;
		return true;
	}
	return false;
}

bool symbol_walk_next(struct symbol_walk *walk)
{
	do {
		while (walk->names_end &&
		       gelf_getsym(walk->data, walk->index++, &walk->entry)) {
			if (walk->entry.st_name > walk->names_end - walk->names)
				continue;
			walk->name = walk->names + walk->entry.st_name;
			return true;
		}
	} while (next_table(walk));
	return false;
}

static bool is_function(const GElf_Sym *entry)
{
	int type = GELF_ST_TYPE(entry->st_info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC) &&
	       entry->st_shndx != SHN_UNDEF;
}

int symtab_read(const struct binary *binary, symbol_list *symbols)
{
	for_each_symbol(walk, binary->elf, false) {
		unsigned int info = walk.entry.st_info;
		struct symbol found = { walk.name, walk.entry.st_value,
					walk.entry.st_size,
					GELF_ST_BIND(info) == STB_LOCAL,
					GELF_ST_TYPE(info) == STT_GNU_IFUNC };

		if (is_function(&walk.entry) && array_append(symbols, found))
			return -ENOMEM;
	}
	return 0;
}

void symbol_addresses(const struct binary *binary, const char *const *names,
		      uint64_t *addresses, size_t count)
{
	size_t missing = count;

	memset(addresses, 0, count * sizeof(*addresses));
	for_each_symbol(walk, binary->elf, false)
		for (size_t i = 0; is_function(&walk.entry) && i < count; i++) {
			if (addresses[i] || *walk.name != *names[i] ||
			    strcmp(walk.name, names[i]) != 0)
				continue;
			addresses[i] = walk.entry.st_value;
			if (!--missing)
				return;
		}
}

uint64_t symbol_address(const struct binary *binary, const char *name)
{
	uint64_t address;

	symbol_addresses(binary, &name, &address, 1);
	return address;
}
