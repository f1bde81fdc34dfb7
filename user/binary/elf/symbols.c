// SPDX-License-Identifier: LGPL-2.1-or-later
/* The names of a file's functions, from ELF's tables and Go's together. */
#include "binary/elf/symbols.h"

#include "base/order.h"
#include "base/sorted.h"
#include "binary/source/go_table.h"

/* How far back a symbol that encloses smaller ones is looked for. */
#define NESTING_MAX 16

DEFINE_ORDER(by_address, struct symbol, BY(address))

int symbols_read(const struct binary *binary, symbol_list *symbols)
{
	int ret = go_table_read(binary, symbols);

	ret = ret ?: symtab_read(binary, symbols);
	array_sort(symbols, by_address);
	return ret;
}

const struct symbol *symbols_find(const symbol_list *symbols, uint64_t address)
{
	size_t after = count_up_to(symbols, address, address);

	for (size_t back = 1; back <= after && back <= NESTING_MAX; back++) {
		const struct symbol *symbol = &symbols->items[after - back];

		if (address - symbol->address < (symbol->size ?: 1))
			return symbol;
	}
	return NULL;
}
