// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds the interface that a dynamic loader offers to debuggers. */
#include "binary/elf/loader.h"

#include "binary/elf/symbols.h"

/* _r_debug is data, which symbol_address() does not find. */
static uint64_t find_r_debug(const struct binary *binary)
{
	GElf_Shdr header;
	Elf_Data *data =
		elf_getdata(binary_section(binary, ".dynsym", &header), NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name =
			elf_strptr(binary->elf, header.sh_link, symbol.st_name);

		if (name && symbol.st_shndx && !strcmp(name, "_r_debug"))
			return symbol.st_value;
	}
	return 0;
}

struct loader loader_find(const struct binary *binary)
{
	struct loader loader = { 0 };

	if (!binary->has_dependencies)
		loader.hook = symbol_address(binary, "_dl_debug_state");
	if (loader.hook)
		loader.r_debug = find_r_debug(binary);
	return loader;
}
