// SPDX-License-Identifier: LGPL-2.1-or-later
/* Tell which release of glibc a program runs with. */
#include "binary/libc/release.h"

#include <string.h>

#include "base/util.h"
#include "binary/libc/entries.h"

#define BANNER " release version 2."

/*
 * A static program holds no version, stripped or not. But messages come and go,
 * and these belong to parts of the library that every program links. No other
 * release has the first two without the third.
 */
static const struct {
	unsigned int release;
	const char *has[2], *lacks;
} checked[] = {
	{ 36,
	  { "Fatal glibc error: malloc assertion failure" },
	  "FATAL: kernel too old" },
	{ 41,
	  { "Fatal glibc error: executable stack is not allowed",
	    "malloc_consolidate(): invalid chunk size" },
	  "max tcache size too large" },
};

/* mold keeps strings apart from the rest of .rodata. */
static const char *find_text(const struct binary *binary, const char *text)
{
	for_each_section(section, binary->elf) {
		const GElf_Shdr *header = &section.header;
		const uint8_t *data =
			binary_bytes(binary, header->sh_addr, header->sh_size);
		const char *found = NULL;

		if (data && header->sh_type == SHT_PROGBITS &&
		    (header->sh_flags &
		     (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR)) == SHF_ALLOC)
			found = memmem(data, header->sh_size, text,
				       strlen(text));
		if (found)
			return found;
	}
	return NULL;
}

static unsigned int read_banner(const struct binary *loader)
{
	const char *at = find_text(loader, BANNER);
	const char *end = (const char *)loader->image + loader->size;

	return at && memchr(at, 0, end - at) ?
		       strtoul(at + strlen(BANNER), NULL, 10) :
		       0;
}

unsigned int glibc_release(const struct binary *binary)
{
	if (is_dynamic_loader(binary))
		return read_banner(binary);
	for (size_t i = 0; i < ARRAY_SIZE(checked); i++)
		if (find_text(binary, checked[i].has[0]) &&
		    find_text(binary, checked[i].has[1] ?: "") &&
		    !find_text(binary, checked[i].lacks))
			return checked[i].release;
	return 0;
}

bool glibc_is_checked(unsigned int release)
{
	for (size_t i = 0; i < ARRAY_SIZE(checked); i++)
		if (checked[i].release == release)
			return true;
	return false;
}
