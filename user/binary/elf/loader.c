// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds the interface that a dynamic loader offers to debuggers. */
#include "binary/elf/linking.h"

#include "binary/elf/symbols.h"

struct loader loader_find(const struct binary *binary)
{
	struct loader loader = { 0 };

	if (!binary->has_dependencies)
		loader.hook = symbol_address(binary, "_dl_debug_state");
	if (!loader.hook)
		return loader;
	/* _r_debug is data, which symbol_address() does not find. */
	for_each_symbol(walk, binary->elf, true)
		if (!loader.r_debug && walk.entry.st_shndx &&
		    !strcmp(walk.name, "_r_debug"))
			loader.r_debug = walk.entry.st_value;
	return loader;
}
