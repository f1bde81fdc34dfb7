// SPDX-License-Identifier: LGPL-2.1-or-later
/* Wraps generated code in an ELF file, so that it can be read as any other is. */
#include "binary/elf/snapshot.h"

#include <sys/mman.h>

#include "base/util.h"

enum {
	SECTION_NAMES = 1,
	SECTION_SYMBOLS,
	SECTION_CODE,
	SECTIONS
};

/* The symbols come after this, and then the code. They have no names. */
struct front {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Shdr sections[SECTIONS];
	char names[8];
	Elf64_Sym symbols[];
};

static void describe(struct front *front, const struct snapshot *snapshot,
		     size_t code_offset)
{
	front->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
			     ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_phoff = offsetof(struct front, segment),
		.e_shoff = offsetof(struct front, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = 1,
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = SECTIONS,
		.e_shstrndx = SECTION_NAMES,
	};
	front->segment = (Elf64_Phdr){ .p_type = PT_LOAD,
				       .p_flags = PF_R | PF_X,
				       .p_offset = code_offset,
				       .p_vaddr = snapshot->start,
				       .p_filesz = snapshot->size,
				       .p_memsz = snapshot->size };
	front->sections[SECTION_NAMES] =
		(Elf64_Shdr){ .sh_type = SHT_STRTAB,
			      .sh_offset = offsetof(struct front, names),
			      .sh_size = sizeof(front->names) };
	front->sections[SECTION_SYMBOLS] =
		(Elf64_Shdr){ .sh_type = SHT_SYMTAB,
			      .sh_offset = sizeof(*front),
			      .sh_size = code_offset - sizeof(*front),
			      .sh_link = SECTION_NAMES,
			      .sh_entsize = sizeof(Elf64_Sym) };
	front->sections[SECTION_CODE] =
		(Elf64_Shdr){ .sh_type = SHT_PROGBITS,
			      .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
			      .sh_addr = snapshot->start,
			      .sh_offset = code_offset,
			      .sh_size = snapshot->size };
}

int snapshot_write(const struct snapshot *snapshot)
{
	size_t code_offset = sizeof(struct front) +
			     snapshot->functions.count * sizeof(Elf64_Sym);
	size_t size = code_offset + snapshot->size;
	struct front *front CLEANUP_FREE = array_alloc(size, 1);
	Elf64_Sym *symbol;
	int fd;

	if (!front)
		return -ENOMEM;
	describe(front, snapshot, code_offset);
	symbol = front->symbols;
	array_for_each(function, &snapshot->functions)
		*symbol++ = (Elf64_Sym){ .st_info = ELF64_ST_INFO(STB_GLOBAL,
								  STT_FUNC),
					 .st_shndx = SECTION_CODE,
					 .st_value = function->address,
					 .st_size = function->size };
	memcpy(symbol, snapshot->code, snapshot->size);
	fd = memfd_create("fpmode-snapshot", MFD_CLOEXEC);
	if (fd < 0)
		return last_error();
	if (write(fd, front, size) == (ssize_t)size)
		return fd;
	close(fd);
	return -ENOMEM;
}
