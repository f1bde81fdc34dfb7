// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds the functions of the C library at which the supervisor stops a program. */
#include "binary/libc/entries.h"

#include "binary/elf/symbols.h"

static bool has_soname(const struct binary *binary, const char *prefix)
{
	return binary->soname &&
	       !strncmp(binary->soname, prefix, strlen(prefix));
}

bool is_libc(const struct binary *binary)
{
	return has_soname(binary, "libc.so");
}

bool is_libm(const struct binary *binary)
{
	return has_soname(binary, "libm.so");
}

bool is_libmvec(const struct binary *binary)
{
	return has_soname(binary, "libmvec.so");
}

bool is_dynamic_loader(const struct binary *binary)
{
	return has_soname(binary, "ld-");
}

void libc_find_functions(const struct binary *binary,
			 uint64_t addresses[LIBC_FUNCTIONS])
{
	static const char *const names[LIBC_FUNCTIONS] = {
		[LIBC_DLOPEN] = "dlopen",
		[LIBC_DLMOPEN] = "dlmopen",
		[LIBC_EXECVE] = "execve",
		[LIBC_MPROTECT] = "mprotect",
		[LIBC_MUNMAP] = "munmap",
		[LIBC_REGISTER_FRAME] = "__register_frame",
		[LIBC_SIGACTION] = "sigaction",
	};

	memset(addresses, 0, LIBC_FUNCTIONS * sizeof(*addresses));
	/* Other files may have functions of these names, but not the real ones. */
	if (!binary->has_dependencies || has_soname(binary, "libc.") ||
	    has_soname(binary, "libdl.") || has_soname(binary, "libgcc_s."))
		symbol_addresses(binary, names, addresses, LIBC_FUNCTIONS);
}

static uint64_t find_text(const struct binary *binary, const char *text)
{
	GElf_Shdr header;
	const uint8_t *data = binary_section_bytes(binary, ".rodata", &header);
	const uint8_t *found;

	if (!data)
		return 0;
	found = memmem(data, header.sh_size, text, strlen(text) + 1);
	return found ? header.sh_addr + (found - data) : 0;
}

/* A stripped static program has glibc's _dl_open() where its message is used. */
uint64_t libc_find_unnamed_dlopen(struct function_finder *finder)
{
	const struct binary *binary = finder->binary;
	uint64_t message, base = 0;
	const uint8_t *code;
	GElf_Shdr text, table;

	if (binary->has_dependencies || binary->soname ||
	    binary->header.e_machine == EM_AARCH64)
		return 0;
	message = find_text(binary, "invalid mode for dlopen()");
	code = binary_section_bytes(binary, ".text", &text);
	if (!message || !code)
		return 0;
	/* i386 code counts from that table, and x86-64 code from itself. */
	if (binary_word_size(binary) == 4 &&
	    binary_section(binary, ".got.plt", &table))
		base = table.sh_addr;
	for (uint64_t at = 0; at + 6 <= text.sh_size; at++) {
		int32_t displacement;

		if (code[at] != 0x8d) /* lea */
			continue;
		memcpy(&displacement, code + at + 2, sizeof(displacement));
		if ((base ?: text.sh_addr + at + 6) + displacement == message)
			return function_around(finder, text.sh_addr + at)
				.address;
	}
	return 0;
}
