// SPDX-License-Identifier: LGPL-2.1-or-later
/* Opens an ELF file, and reads its segments and sections safely. */
#include "binary/elf/binary.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/util.h"

/* No address space is this large, so sums of addresses cannot overflow. */
#define ADDRESS_LIMIT (1ULL << 60)
#define SEARCH_STEP (4UL << 20)

bool binary_program_header(const struct binary *binary, uint32_t type,
			   GElf_Phdr *header)
{
	for (int i = 0; gelf_getphdr(binary->elf, i, header); i++)
		if (header->p_type == type)
			return true;
	return false;
}

static int read_segments(struct binary *binary)
{
	GElf_Phdr header;

	binary->start = UINT64_MAX;
	for (int i = 0; gelf_getphdr(binary->elf, i, &header); i++) {
		struct segment *segment;

		binary->has_interpreter |= header.p_type == PT_INTERP;
		if (header.p_type != PT_LOAD)
			continue;
		if (header.p_vaddr > ADDRESS_LIMIT ||
		    header.p_memsz > ADDRESS_LIMIT ||
		    header.p_filesz > header.p_memsz ||
		    (header.p_filesz &&
		     (header.p_offset > binary->size ||
		      header.p_filesz > binary->size - header.p_offset)))
			return -ENOEXEC;
		segment = array_push(&binary->segments);
		if (!segment)
			return -ENOMEM;
		*segment = (struct segment){ header.p_vaddr, header.p_offset,
					     header.p_filesz, header.p_memsz,
					     header.p_flags };
		binary->start = MIN(binary->start, header.p_vaddr);
		binary->end = MAX(binary->end, header.p_vaddr + header.p_memsz);
	}
	return binary->segments.count ? 0 : -ENOEXEC;
}

const char *binary_string(const struct binary *binary, uint64_t address)
{
	const struct segment *segment = binary_segment(binary, address);
	const uint8_t *text = binary_bytes(binary, address, 1);

	if (!segment || !text ||
	    !memchr(text, 0, segment->address + segment->file_size - address))
		return NULL;
	return (const char *)text;
}

static void read_dynamic(struct binary *binary)
{
	uint64_t strings = 0, soname = 0;
	GElf_Phdr header;
	Elf_Data *data;
	GElf_Dyn entry;

	if (!binary_program_header(binary, PT_DYNAMIC, &header) ||
	    !binary_bytes(binary, header.p_vaddr, header.p_filesz))
		return;
	data = elf_getdata_rawchunk(binary->elf, (int64_t)header.p_offset,
				    header.p_filesz, ELF_T_DYN);
	for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag; i++) {
		binary->has_dependencies |= entry.d_tag == DT_NEEDED;
		binary->has_text_relocations |= entry.d_tag == DT_TEXTREL ||
						(entry.d_tag == DT_FLAGS &&
						 entry.d_un.d_val & DF_TEXTREL);
		if (entry.d_tag == DT_STRTAB)
			strings = entry.d_un.d_ptr;
		if (entry.d_tag == DT_SONAME)
			soname = entry.d_un.d_val;
	}
	if (strings && soname)
		binary->soname = binary_string(binary, strings + soname);
}

static int load(struct binary *binary, int fd, struct error *error)
{
	const char *path = binary->path;
	struct stat status;
	void *image;
	int ret;

	if (fstat(fd, &status))
		return error_set(error, last_error(), "%s: %m", path);
	if (!S_ISREG(status.st_mode) || status.st_size < EI_NIDENT)
		return error_set(error, -ENOEXEC, "%s is not an ELF file",
				 path);
	/* libelf may write to what it is given. */
	image = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_NORESERVE, fd, 0);
	if (image == MAP_FAILED)
		return error_set(error, last_error(), "%s: %m", path);
	binary->image = image;
	binary->size = status.st_size;

	elf_version(EV_CURRENT);
	binary->elf = elf_memory(image, binary->size);
	if (!binary->elf || !gelf_getehdr(binary->elf, &binary->header))
		return error_set(error, -ENOEXEC, "%s is not an ELF file",
				 path);
	if (binary->header.e_type != ET_EXEC && binary->header.e_type != ET_DYN)
		return error_set(error, -ENOEXEC,
				 "%s is no executable or shared library", path);
	ret = read_segments(binary);
	if (ret == -ENOEXEC)
		return error_set(error, ret, "%s is truncated or damaged",
				 path);
	if (ret)
		return error_no_memory(error);
	read_dynamic(binary);
	return 0;
}

int binary_open_fd(struct binary **result, int fd, const char *path,
		   struct error *error)
{
	struct binary *binary = calloc(1, sizeof(*binary));
	int ret;

	if (binary)
		binary->path = strdup(path);
	if (binary && binary->path)
		ret = load(binary, fd, error);
	else
		ret = error_no_memory(error);
	if (ret)
		binary_close(binary);
	*result = ret ? NULL : binary;
	return ret;
}

int binary_open(struct binary **binary, const char *path, struct error *error)
{
	int fd CLEANUP_CLOSE = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	*binary = NULL;
	if (fd < 0)
		return error_set(error, last_error(), "%s: %m", path);
	return binary_open_fd(binary, fd, path, error);
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	elf_end(binary->elf);
	if (binary->image)
		munmap((void *)binary->image, binary->size);
	array_free(&binary->segments);
	free(binary->path);
	free(binary);
}

const struct segment *binary_segment(const struct binary *binary,
				     uint64_t address)
{
	array_for_each(segment, &binary->segments)
		if (address - segment->address < segment->file_size)
			return segment;
	return NULL;
}

const uint8_t *binary_bytes(const struct binary *binary, uint64_t address,
			    uint64_t size)
{
	const struct segment *segment = binary_segment(binary, address);

	if (!segment || size > segment->address + segment->file_size - address)
		return NULL;
	return binary->image + segment->offset + (address - segment->address);
}

void binary_release(const struct binary *binary, uint64_t address,
		    uint64_t size)
{
	const uint8_t *bytes = binary_bytes(binary, address, size);
	size_t slack = (uintptr_t)bytes % getpagesize();

	if (bytes)
		madvise((void *)(bytes - slack), size + slack, MADV_DONTNEED);
}

void binary_release_behind(const struct binary *binary, uint64_t *mark,
			   uint64_t address)
{
	if (address - *mark < SEARCH_STEP)
		return;
	binary_release(binary, *mark, address - *mark);
	*mark = address;
}

Elf_Scn *binary_section(const struct binary *binary, const char *name,
			GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(binary->elf, &names))
		return NULL;
	for_each_section(section, binary->elf) {
		const char *its =
			elf_strptr(binary->elf, names, section.header.sh_name);

		*header = section.header;
		if (its && !strcmp(its, name))
			return section.scn;
	}
	return NULL;
}

const uint8_t *binary_section_bytes(const struct binary *binary,
				    const char *name, GElf_Shdr *header)
{
	if (!binary_section(binary, name, header))
		return NULL;
	return binary_bytes(binary, header->sh_addr, header->sh_size);
}

bool binary_section_has(const struct binary *binary, const char *name,
			const void *bytes, size_t length)
{
	GElf_Shdr header = { 0 };
	Elf_Data *data =
		elf_rawdata(binary_section(binary, name, &header), NULL);

	for (size_t at = 0; data && data->d_buf && at < data->d_size;
	     at += SEARCH_STEP) {
		size_t size = MIN(data->d_size - at, SEARCH_STEP + length);
		bool found =
			memmem((char *)data->d_buf + at, size, bytes, length);

		if (header.sh_flags & SHF_ALLOC)
			binary_release(binary, header.sh_addr + at, size);
		if (found)
			return true;
	}
	return false;
}

static bool section_has(const struct binary *binary, const char *name,
			const char *text)
{
	return binary_section_has(binary, name, text, strlen(text));
}

bool binary_needs_fma(const struct binary *binary)
{
	const uint32_t name[] = { GNU_PROPERTY_X86_ISA_1_NEEDED,
				  sizeof(uint32_t) };
	const uint8_t *note, *property;
	GElf_Phdr header;

	if (!binary_program_header(binary, PT_GNU_PROPERTY, &header))
		return false;
	note = binary_bytes(binary, header.p_vaddr, header.p_filesz);
	if (!note || !header.p_filesz)
		return false;
	property = memmem(note, header.p_filesz - 1, name, sizeof(name));
	return property && property[sizeof(name)] >= GNU_PROPERTY_X86_ISA_1_V3;
}

/* The start-up files are gcc's whatever compiled the rest, so it comes last. */
enum compiler binary_compiler(const struct binary *binary)
{
	/* Older rustc leaves no comment, but names itself in panic messages. */
	if (section_has(binary, ".comment", "rustc") ||
	    section_has(binary, ".rodata", "library/core/src/"))
		return COMPILER_RUST;
	if (section_has(binary, ".comment", "clang"))
		return COMPILER_CLANG;
	return COMPILER_GCC;
}
