// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reads the functions in ELF's own symbol tables, .symtab and .dynsym. */
#include "binary/elf/symbols.h"

struct symbol_walk {
	const struct binary *binary;
	Elf_Scn *section;
	GElf_Shdr header;
	Elf_Data *data;
	int index;
};

static bool next_table(struct symbol_walk *walk)
{
	while ((walk->section =
			elf_nextscn(walk->binary->elf, walk->section)) &&
	       gelf_getshdr(walk->section, &walk->header)) {
		if (walk->header.sh_type != SHT_SYMTAB &&
		    walk->header.sh_type != SHT_DYNSYM)
			continue;
		walk->data = elf_getdata(walk->section, NULL);
		walk->index = 0;
		return true;
	}
	return false;
}

static bool next_symbol(struct symbol_walk *walk, struct symbol *symbol)
{
	GElf_Sym entry;

	do {
		while (gelf_getsym(walk->data, walk->index++, &entry)) {
			int type = GELF_ST_TYPE(entry.st_info);

			if ((type != STT_FUNC && type != STT_GNU_IFUNC) ||
			    entry.st_shndx == SHN_UNDEF)
				continue;
			symbol->name = elf_strptr(walk->binary->elf,
						  walk->header.sh_link,
						  entry.st_name);
			symbol->address = entry.st_value;
			symbol->size = entry.st_size;
			symbol->is_local = GELF_ST_BIND(entry.st_info) ==
					   STB_LOCAL;
			if (symbol->name)
				return true;
		}
	} while (next_table(walk));
	return false;
}

int symtab_read(const struct binary *binary, symbol_list *symbols)
{
	struct symbol_walk walk = { .binary = binary };
	struct symbol found;
	int ret = 0;

	while (!ret && next_symbol(&walk, &found))
		ret = array_append(symbols, found);
	return ret;
}

void symbol_addresses(const struct binary *binary, const char *const *names,
		      uint64_t *addresses, size_t count)
{
	struct symbol_walk walk = { .binary = binary };
	struct symbol symbol;
	size_t missing = count;

	memset(addresses, 0, count * sizeof(*addresses));
	while (missing && next_symbol(&walk, &symbol))
		for (size_t i = 0; i < count; i++) {
			if (addresses[i] || *symbol.name != *names[i] ||
			    strcmp(symbol.name, names[i]) != 0)
				continue;
			addresses[i] = symbol.address;
			missing--;
		}
}

uint64_t symbol_address(const struct binary *binary, const char *name)
{
	uint64_t address;

	symbol_addresses(binary, &name, &address, 1);
	return address;
}
