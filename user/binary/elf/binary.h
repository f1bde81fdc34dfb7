/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_ELF_BINARY_H
#define FPMODE_BINARY_ELF_BINARY_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/error.h"

/* Every address in this layer is as linked. */

/* A loaded segment. Its first @file_size bytes are known to be in the file. */
struct segment {
	uint64_t address;
	uint64_t offset;
	uint64_t file_size;
	uint64_t memory_size;
	uint32_t flags; /* PF_R, PF_W, PF_X */
};

enum compiler {
	COMPILER_GCC, /* also when the file does not say */
	COMPILER_CLANG,
	COMPILER_RUST,
	COMPILER_GO,
};

/* An executable or a shared library, of any architecture. */
struct binary {
	char *path;
	Elf *elf;
	GElf_Ehdr header;
	const uint8_t *image; /* the whole file, mapped */
	size_t size;
	ARRAY(struct segment) segments;
	uint64_t start, end; /* of all the segments */
	bool has_interpreter;
	bool has_dependencies;
	bool has_text_relocations;
	bool is_snapshot; /* of code that LLVM has generated, and holds no data */
	const char *soname; /* may be NULL */
};

/* Of a pointer in the file. */
static inline size_t binary_word_size(const struct binary *binary)
{
	return binary->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

/* -ENOEXEC if it is no ELF executable or library, or a damaged one. */
int binary_open(struct binary **binary, const char *path, struct error *error);
/* The same for an open file, which the caller may then close. */
int binary_open_fd(struct binary **binary, int fd, const char *path,
		   struct error *error);
void binary_close(struct binary *binary);

/* The segment whose part in the file holds @address, or NULL. */
const struct segment *binary_segment(const struct binary *binary,
				     uint64_t address);

static inline bool binary_is_code(const struct binary *binary, uint64_t address)
{
	const struct segment *segment = binary_segment(binary, address);

	return segment && segment->flags & PF_X;
}

/* The @size bytes at @address, or NULL unless all of them are in the file. */
const uint8_t *binary_bytes(const struct binary *binary, uint64_t address,
			    uint64_t size);

/* The string at @address, or NULL unless its end is in the file. */
const char *binary_string(const struct binary *binary, uint64_t address);

/* Let go of the memory that reading these bytes took. They stay readable. */
void binary_release(const struct binary *binary, uint64_t address,
		    uint64_t size);

/* For a walk through a large file: now and then, release from *@mark on. */
void binary_release_behind(const struct binary *binary, uint64_t *mark,
			   uint64_t address);

struct section {
	Elf_Scn *scn;
	GElf_Shdr header;
};

#define for_each_section(section, elf)                            \
	for (struct section section = { 0 };                      \
	     ((section).scn = elf_nextscn(elf, (section).scn)) && \
	     gelf_getshdr((section).scn, &(section).header);)

/* The first section called @name, or NULL. */
Elf_Scn *binary_section(const struct binary *binary, const char *name,
			GElf_Shdr *header);

/* Its bytes, or NULL unless it is there and is loaded from the file. */
const uint8_t *binary_section_bytes(const struct binary *binary,
				    const char *name, GElf_Shdr *header);

/* Whether it holds those bytes anywhere. */
bool binary_section_has(const struct binary *binary, const char *name,
			const void *bytes, size_t length);

/* The first program header of @type. */
bool binary_program_header(const struct binary *binary, uint32_t type,
			   GElf_Phdr *header);

/* Does an x86-64 file say that it needs level v3, with FMA, or higher? */
bool binary_needs_fma(const struct binary *binary);

/* What compiled the functions that are not Go's. */
enum compiler binary_compiler(const struct binary *binary);

#endif
