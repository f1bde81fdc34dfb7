// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds the constructor that a program runs last, just before main(). */
#include "binary/elf/linking.h"

/* Some linkers leave the word zero, and have the value only here. */
static uint64_t relocation_addend(const struct binary *binary, uint64_t address)
{
	GElf_Shdr header;
	Elf_Data *data =
		elf_getdata(binary_section(binary, ".rela.dyn", &header), NULL);
	GElf_Rela relocation;

	for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
		if (relocation.r_offset == address)
			return relocation.r_addend;
	return 0;
}

struct constructor last_constructor(const struct binary *binary)
{
	size_t word = binary_word_size(binary);
	struct constructor last = { 0 };
	GElf_Shdr array;
	const uint8_t *bytes =
		binary_section_bytes(binary, ".init_array", &array);

	if (!bytes || array.sh_size < word)
		return last;
	last.slot = array.sh_addr + array.sh_size - word;
	memcpy(&last.address, bytes + array.sh_size - word, word);
	if (!last.address && !binary->has_interpreter)
		last.address = relocation_addend(binary, last.slot);
	return last;
}
