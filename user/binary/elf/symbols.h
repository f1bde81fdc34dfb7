/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_ELF_SYMBOLS_H
#define FPMODE_BINARY_ELF_SYMBOLS_H

#include "binary/elf/binary.h"

/* A name for code. It lasts as long as its binary is open. */
struct symbol {
	const char *name; /* not demangled */
	uint64_t address;
	uint64_t size; /* may be zero */
	bool is_local;
	bool is_ifunc; /* the code only chooses the function */
};

/* Sorted by address. Aliases and repeats are kept. */
typedef ARRAY(struct symbol) symbol_list;

/* From .symtab, .dynsym and Go's table, which stripping leaves. */
int symbols_read(const struct binary *binary, symbol_list *symbols);

/* A symbol that holds @address, or NULL. */
const struct symbol *symbols_find(const symbol_list *symbols, uint64_t address);

/* symtab.c: a walk over the entries of ELF's own tables, of any type. */
struct symbol_walk {
	Elf *elf;
	bool only_dynamic;
	GElf_Sym entry;
	const char *name;
	/* The rest is private. */
	Elf_Scn *section;
	Elf_Data *data;
	const char *names, *names_end;
	int index;
};

bool symbol_walk_next(struct symbol_walk *walk);
#define for_each_symbol(walk, elf, dynamic)                                \
	for (struct symbol_walk walk = { elf, .only_dynamic = (dynamic) }; \
	     symbol_walk_next(&(walk));)

/* Append the functions that they name, unsorted. */
int symtab_read(const struct binary *binary, symbol_list *symbols);

/* The address of the function that ELF's tables call @name, or zero. */
uint64_t symbol_address(const struct binary *binary, const char *name);

/* The same for each of @count names, in one walk through the tables. */
void symbol_addresses(const struct binary *binary, const char *const *names,
		      uint64_t *addresses, size_t count);

#endif
