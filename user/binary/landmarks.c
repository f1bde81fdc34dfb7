// SPDX-License-Identifier: LGPL-2.1-or-later
#include "binary/landmarks.h"

#include <string.h>

#include "base/util.h"
#include "binary/control_insns.h"
#include "binary/elf/symbols.h"
#include "isa/x86.h"

#define LOOP_SEARCH_BYTES 4096
/* In a file up to this size, symbols are searched for what the index lacks. */
#define SMALL_FILE (1 << 20)

static bool is_32_bit(const struct binary *binary)
{
	return binary->header.e_ident[EI_CLASS] == ELFCLASS32;
}

static bool has_soname(const struct binary *binary, const char *prefix)
{
	return binary->soname &&
	       !strncmp(binary->soname, prefix, strlen(prefix));
}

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

static void find_start_up(struct landmarks *landmarks)
{
	const struct binary *binary = landmarks->binary;
	size_t word = is_32_bit(binary) ? 4 : 8;
	const uint8_t *slot;
	GElf_Shdr array;

	landmarks->entry = binary->header.e_entry;
	if (!binary_section(binary, ".init_array", &array) ||
	    array.sh_size < word)
		return;
	slot = binary_bytes(binary, array.sh_addr + array.sh_size - word, word);
	if (!slot)
		return;
	landmarks->last_constructor_slot = array.sh_addr + array.sh_size - word;
	memcpy(&landmarks->last_constructor, slot, word);
	if (!landmarks->last_constructor && !binary->has_interpreter)
		landmarks->last_constructor = relocation_addend(
			binary, landmarks->last_constructor_slot);
}

/* Other files may have functions of these names too, but not the real ones. */
static void find_functions(struct landmarks *landmarks)
{
	const struct binary *binary = landmarks->binary;

	landmarks->loader = loader_find(binary);
	if (binary->has_dependencies && !has_soname(binary, "libc.") &&
	    !has_soname(binary, "libdl."))
		return;
	landmarks->dlopen = symbol_address(binary, "dlopen");
	landmarks->dlmopen = symbol_address(binary, "dlmopen");
	landmarks->sigaction = symbol_address(binary, "sigaction");
	landmarks->execve = symbol_address(binary, "execve");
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
static uint64_t find_unnamed_dlopen(struct landmarks *landmarks)
{
	const struct binary *binary = landmarks->binary;
	uint64_t message = find_text(binary, "invalid mode for dlopen()"),
		 base = 0;
	const uint8_t *code;
	GElf_Shdr text, table;

	code = binary_section_bytes(binary, ".text", &text);
	if (!message || !code)
		return 0;
	/* i386 code counts from that table, and x86-64 code from itself. */
	if (is_32_bit(binary) && binary_section(binary, ".got.plt", &table))
		base = table.sh_addr;
	for (uint64_t at = 0; at + 6 <= text.sh_size; at++) {
		int32_t displacement;

		if (code[at] != 0x8d) /* lea */
			continue;
		memcpy(&displacement, code + at + 2, sizeof(displacement));
		if ((base ?: text.sh_addr + at + 6) + displacement == message)
			return landmarks_function(landmarks, text.sh_addr + at)
				.address;
	}
	return 0;
}

uint64_t landmarks_dlopen(struct landmarks *landmarks)
{
	const struct binary *binary = landmarks->binary;

	if (!landmarks->dlopen && !binary->has_dependencies &&
	    !binary->soname && binary->header.e_machine != EM_AARCH64)
		landmarks->dlopen = find_unnamed_dlopen(landmarks);
	return landmarks->dlopen;
}

static void find_index(struct landmarks *landmarks)
{
	/* Version 1, with 32-bit fields and offsets from the header. */
	static const uint8_t usual[4] = { 0x01, 0x1b, 0x03, 0x3b };
	const uint8_t *bytes;
	GElf_Phdr header;
	uint32_t count;

	if (!binary_program_header(landmarks->binary, PT_GNU_EH_FRAME, &header))
		return;
	bytes = binary_bytes(landmarks->binary, header.p_vaddr, 12);
	if (!bytes || (uintptr_t)bytes % 4 ||
	    memcmp(bytes, usual, sizeof(usual)) != 0)
		return;
	memcpy(&count, bytes + 8, sizeof(count));
	if (binary_bytes(landmarks->binary, header.p_vaddr,
			 12 + 8ULL * count) != bytes)
		return;
	landmarks->index = (const void *)(bytes + 12);
	landmarks->index_size = count;
	landmarks->index_base = header.p_vaddr;
}

int landmarks_read(struct landmarks *landmarks, const struct binary *binary,
		   unsigned int kinds)
{
	*landmarks = (struct landmarks){ .binary = binary };
	landmarks->is_loader = has_soname(binary, "ld-");
	landmarks->is_libm = has_soname(binary, "libm.so");
	if (!binary->soname &&
	    (binary->has_interpreter || !binary->has_dependencies))
		find_start_up(landmarks);
	find_functions(landmarks);
	find_index(landmarks);
	if (landmarks->is_loader)
		return 0;
	if (landmarks->is_libm || has_soname(binary, "libc."))
		kinds &= ~SITE_COMPUTES_X87;
	return kinds ? sites_find(landmarks, kinds) : 0;
}

void landmarks_free(struct landmarks *landmarks)
{
	array_free(&landmarks->sites);
	array_free(&landmarks->functions);
}

int landmarks_code_address(const struct landmarks *landmarks, uint64_t offset,
			   uint64_t *address)
{
	uint64_t page = sysconf(_SC_PAGESIZE);

	array_for_each(segment, &landmarks->binary->segments)
		if (segment->flags & PF_X &&
		    offset >= (segment->offset & -page) &&
		    offset < segment->offset + segment->file_size) {
			*address = segment->address + offset - segment->offset;
			return 0;
		}
	return -ENOENT;
}

/* A few look-ups are far quicker than reading the whole table. */
static bool find_indexed(const struct landmarks *landmarks, uint64_t address,
			 struct function *function)
{
	int64_t wanted = (int64_t)(address - landmarks->index_base);
	size_t low = 0, high = landmarks->index_size;
	struct {
		uint32_t length, common;
		int32_t start;
		uint32_t size;
	} entry;
	const uint8_t *bytes;
	uint64_t place;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (landmarks->index[middle][0] <= wanted)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	place = landmarks->index_base + landmarks->index[low - 1][1];
	bytes = binary_bytes(landmarks->binary, place, sizeof(entry));
	if (!bytes)
		return false;
	memcpy(&entry, bytes, sizeof(entry));
	*function = (struct function){ .address = landmarks->index_base +
						  landmarks->index[low - 1][0],
				       .size = entry.size };
	/* The start agrees only if the entry has the usual encoding. */
	return place + 8 + entry.start == function->address &&
	       address - function->address < entry.size &&
	       binary_bytes(landmarks->binary, function->address, entry.size);
}

struct function landmarks_function(struct landmarks *landmarks,
				   uint64_t address)
{
	const struct binary *binary = landmarks->binary;
	const struct function *listed;
	struct function function;
	GElf_Shdr unused;

	if (find_indexed(landmarks, address, &function))
		return function;
	if (!landmarks->functions.count &&
	    (!landmarks->index_size ||
	     binary->end - binary->start < SMALL_FILE ||
	     binary_section(binary, ".gopclntab", &unused)) &&
	    functions_read(binary, &landmarks->functions))
		array_free(&landmarks->functions);
	listed = functions_find(&landmarks->functions, address);
	if (!listed || listed->flags & FUNCTION_UNLISTED)
		return (struct function){ 0 };
	return *listed;
}

bool landmarks_is_fenv(struct landmarks *landmarks, uint64_t address)
{
	uint64_t function = landmarks_function(landmarks, address).address;

	array_for_each(site, &landmarks->sites)
		if (site->function == function)
			return site->for_caller;
	return false;
}

bool landmarks_decode(const struct landmarks *landmarks,
		      const struct function *function, uint64_t address,
		      ZydisDecodedInstruction *decoded)
{
	size_t size = function->address + function->size - address;
	const uint8_t *code = binary_bytes(landmarks->binary, address, size);

	return code &&
	       x86_decode(code, size, is_32_bit(landmarks->binary), decoded);
}

bool landmarks_starts_instruction(struct landmarks *landmarks, uint64_t address)
{
	struct function function = landmarks_function(landmarks, address);
	ZydisDecodedInstruction decoded;
	uint64_t at;

	for (at = function.address; function.size && at < address;
	     at += decoded.length)
		if (!landmarks_decode(landmarks, &function, at, &decoded))
			break;
	return function.size && at == address;
}

/*
 * A loop is left by falling through a branch back, or by a branch forward past
 * one. @address starts an instruction.
 */
size_t landmarks_loop_exits(struct landmarks *landmarks, uint64_t address,
			    uint64_t *exits, size_t room)
{
	struct function function = landmarks_function(landmarks, address);
	uint64_t end = function.address + function.size;
	uint64_t forward[16], at = address;
	ZydisDecodedInstruction decoded;
	size_t count = 0, waiting = 0;

	for (; at < MIN(end, address + LOOP_SEARCH_BYTES);
	     at += decoded.length) {
		uint64_t target;
		bool conditional;

		if (!landmarks_decode(landmarks, &function, at, &decoded))
			break;
		conditional = decoded.meta.category == ZYDIS_CATEGORY_COND_BR;
		if (!decoded.raw.imm[0].is_relative ||
		    decoded.meta.category == ZYDIS_CATEGORY_CALL)
			continue;
		target = at + decoded.length + decoded.raw.imm[0].value.s;
		if (target > at && target < end && conditional &&
		    waiting < ARRAY_SIZE(forward))
			forward[waiting++] = target;
		if (target > address || target < function.address)
			continue;
		if (conditional && count < room && at + decoded.length < end)
			exits[count++] = at + decoded.length;
		for (; waiting; waiting--)
			if (forward[waiting - 1] > at && count < room)
				exits[count++] = forward[waiting - 1];
	}
	return count;
}
