// SPDX-License-Identifier: LGPL-2.1-or-later
/* Find main() and __libc_start_main() from the entry point, without symbols. */
#include <string.h>

#include "base/util.h"
#include "binary/libc/division.h"

#define SIGNATURE_REACH 32
/* musl's start-up code for a static PIE relocates the file first. */
#define START_UP_SIZE_MAX 1024
#define RDI 7

/* xor %ebp, %ebp; mov %rdx, %r9; pop %rsi */
static const char glibc_entry[] = "\x31\xed\x49\x89\xd1\x5e";
/* push %rsp; xor %r8d, %r8d; xor %ecx, %ecx: it has no __libc_csu_init(). */
static const char recent_glibc_entry[] = "\x54\x45\x31\xc0\x31\xc9";
/* xor %rbp, %rbp; mov %rsp, %rdi; lea _DYNAMIC(%rip), %rsi */
static const char musl_entry[] = "\x31\xed\x48\x89\xe7\x48\x8d\x35";

static bool starts_with(const struct binary *binary, const char *signature)
{
	const uint8_t *bytes =
		binary_bytes(binary, binary->header.e_entry, SIGNATURE_REACH);

	return bytes &&
	       memmem(bytes, SIGNATURE_REACH, signature, strlen(signature));
}

/* The code that an instruction names, perhaps through the GOT; or zero. */
static uint64_t code_named(const struct walk *walk)
{
	uint64_t address = walk_address(walk);
	const uint8_t *slot = binary_bytes(walk->binary, address, 8);

	if (slot && !(address && binary_is_code(walk->binary, address)))
		memcpy(&address, slot, sizeof(address));
	return binary_is_code(walk->binary, address) ? address : 0;
}

static bool loads_first_argument(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->opcode_map ? 0 : decoded->opcode) {
	case 0x8b:
	case 0x8d:
		return decoded->raw.modrm.reg == RDI && !decoded->raw.rex.R;
	case 0xc7:
		return decoded->raw.modrm.mod == 3 &&
		       decoded->raw.modrm.rm == RDI && !decoded->raw.rex.B;
	case 0xb8 + RDI:
		return !decoded->raw.rex.B;
	default:
		return false;
	}
}

static struct walk walk_from(const struct binary *binary, uint64_t address)
{
	const struct segment *segment = binary_segment(binary, address);
	uint64_t left =
		segment ? segment->address + segment->file_size - address : 0;

	return walk_start(binary, address, MIN(left, START_UP_SIZE_MAX));
}

/* Both libraries pass main() as the first argument. */
struct entry_point entry_read(const struct binary *binary)
{
	struct entry_point entry = { .is_glibc =
					     starts_with(binary, glibc_entry) };
	struct walk walk = walk_from(binary, binary->header.e_entry);
	bool may_call = !entry.is_glibc;

	if (!entry.is_glibc && !starts_with(binary, musl_entry))
		return entry;
	entry.is_recent_glibc = starts_with(binary, recent_glibc_entry);
	while (walk_next(&walk)) {
		bool calls = walk.decoded.mnemonic == ZYDIS_MNEMONIC_CALL;

		if (loads_first_argument(&walk.decoded)) {
			entry.main = code_named(&walk);
		} else if (entry.main &&
			   (calls ||
			    walk.decoded.mnemonic == ZYDIS_MNEMONIC_JMP)) {
			entry.libc_start_main = code_named(&walk);
			break;
		} else if (calls && may_call) {
			walk = walk_from(binary, walk.target);
			may_call = false;
		}
	}
	return entry;
}
