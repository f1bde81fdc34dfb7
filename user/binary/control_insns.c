// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Finds the instructions that touch a control register. They are rare, and this
 * runs for every library of a program. So the bytes are searched first, and only
 * a function in which they look promising is decoded.
 */
#include "binary/control_insns.h"

#include <string.h>

#include "base/order.h"
#include "base/util.h"
#include "binary/elf/symbols.h"
#include "isa/arm64.h"
#include "binary/libc/c_library.h"
#include "binary/libc/entries.h"
#include "isa/operation.h"
#include "isa/x86.h"

#define RUN_UP 96
/* Kinds of clue, besides those of enum control_kind. */
#define COMPUTES_X87 0x100
#define IS_QUIET 0x200

/* The rest of libm always puts back what it has changed. */
static const char *const fenv_functions[] = {
	"fegetenv",	   "fegetmode",	    "feholdexcept",    "fesetround",
	"fesetenv",	   "feupdateenv",   "fesetmode",       "feenableexcept",
	"fedisableexcept", "feclearexcept", "fesetexceptflag",
};

/* So many at the start of that list give their caller a copy of MXCSR. */
#define FENV_COPIERS 3

struct control_search {
	const struct binary *binary;
	struct function_finder *finder;
	unsigned int kinds;
	control_insn_list *found;
	uint64_t fenv[ARRAY_SIZE(fenv_functions)];
	bool fenv_known;
};

static void find_fenv(struct control_search *search)
{
	if (!search->fenv_known &&
	    (!search->binary->has_dependencies || is_libm(search->binary)))
		symbol_addresses(search->binary, fenv_functions, search->fenv,
				 ARRAY_SIZE(fenv_functions));
	search->fenv_known = true;
}

static int add_insn(struct control_search *search,
		    const struct function *function, uint64_t address,
		    enum control_kind kind)
{
	struct control_insn insn = { .address = address,
				     .function = function->address,
				     .kind = kind,
				     .keeps_copy = kind == CONTROL_READS };

	if (!(kind & search->kinds))
		return 0;
	find_fenv(search);
	for (size_t i = 0; i < ARRAY_SIZE(search->fenv); i++)
		if (search->fenv[i] == function->address) {
			insn.for_caller = true;
			insn.keeps_copy &= i < FENV_COPIERS;
		}
	return array_append(search->found, insn);
}

static enum control_kind x86_kind(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_LDMXCSR:
	case ZYDIS_MNEMONIC_VLDMXCSR:
		return CONTROL_WRITES;
	case ZYDIS_MNEMONIC_STMXCSR:
	case ZYDIS_MNEMONIC_VSTMXCSR:
		return CONTROL_READS;
	case ZYDIS_MNEMONIC_FLDCW:
	case ZYDIS_MNEMONIC_FLDENV:
	case ZYDIS_MNEMONIC_FNSTENV: /* which masks every trap */
	case ZYDIS_MNEMONIC_FNINIT:
		return CONTROL_WRITES_X87;
	default:
		return 0;
	}
}

static bool rounds_to_integer(const ZydisDecodedInstruction *decoded)
{
	return decoded->mnemonic == ZYDIS_MNEMONIC_FRNDINT ||
	       x86_operation(decoded) == OPERATION_TO_INTEGER;
}

/* A cast is fldcw, fistp and fldcw, with no other x87 instruction between. */
static int decode_x86(struct control_search *search,
		      const struct function *function, const uint8_t *code)
{
	bool i386_code = search->binary->header.e_machine == EM_386;
	ZydisDecodedInstruction decoded;
	uint64_t undecided = 0;
	bool in_cast = false;
	int ret = 0;

	for (size_t at = 0; !ret && x86_decode(code + at, function->size - at,
					       i386_code, &decoded);
	     at += decoded.length) {
		enum control_kind kind = x86_kind(&decoded);
		bool after_cast = in_cast;

		if (x86_is_x87(&decoded)) {
			in_cast = undecided && rounds_to_integer(&decoded);
			if (undecided && !in_cast)
				ret = add_insn(search, function, undecided,
					       CONTROL_WRITES_X87);
			undecided = 0;
		}
		if (!ret && decoded.mnemonic != ZYDIS_MNEMONIC_FLDCW)
			ret = add_insn(search, function, function->address + at,
				       kind);
		else if (!after_cast)
			undecided = function->address + at;
	}
	if (!ret && undecided)
		ret = add_insn(search, function, undecided, CONTROL_WRITES_X87);
	return ret;
}

static bool is_msr_fpcr(const uint8_t *code)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return (word & ~31) == MSR_FPCR;
}

static int decode_function(struct control_search *search,
			   const struct function *function)
{
	const struct binary *binary = search->binary;
	const uint8_t *code =
		binary_bytes(binary, function->address, function->size);
	int ret = 0;

	if (!code)
		return 0;
	if (binary->header.e_machine != EM_AARCH64)
		return decode_x86(search, function, code);
	for (size_t at = 0; !ret && at + 4 <= function->size; at += 4)
		if (is_msr_fpcr(code + at))
			ret = add_insn(search, function, function->address + at,
				       CONTROL_WRITES);
	return ret;
}

/* Each of these is given a byte that has three before it and five after. */
typedef bool promising_fn(const uint8_t *byte);

/* @regs has a bit for each value that the middle field may have. */
static bool is_memory_form(uint8_t modrm, unsigned int regs)
{
	return modrm < 0xc0 && regs & BIT(modrm >> 3 & 7);
}

static bool seems_mxcsr_access(const uint8_t *byte)
{
	return is_memory_form(byte[1], BIT(2) | BIT(3)) &&
	       (byte[-1] == 0x0f || ((byte[-1] & 0x7f) == 0x78 &&
				     (byte[-2] == 0xc5 || byte[-3] == 0xc4)));
}

/* Not the end of "mov %ebx, %ecx"; and through a SIB byte, only the stack. */
static bool is_plausible_x87(const uint8_t *byte)
{
	return byte[-1] != 0x89 && byte[-1] != 0x85 && byte[-1] != 0x31 &&
	       ((byte[1] & 7) != 4 || byte[2] == 0x24);
}

static bool seems_fninit(const uint8_t *byte)
{
	return byte[1] == 0xe3;
}

/* An EVEX prefix, with {sae} on registers or before an opcode that implies it. */
static bool seems_quiet(const uint8_t *byte)
{
	unsigned int map = byte[1] & 0xf, opcode = byte[4];

	if (!map || map > ZYDIS_OPCODE_MAP_MAP6 || !(byte[2] & 0x04))
		return false;
	return (byte[3] & 0x10 && byte[5] >= 0xc0) ||
	       (map == ZYDIS_OPCODE_MAP_0F38 &&
		(opcode / 4 == 0x4c / 4 || opcode == 0x52 || opcode == 0x72));
}

static bool seems_msr_fpcr(const uint8_t *byte)
{
	return is_msr_fpcr(byte - 2);
}

static const struct clue {
	unsigned int machine; /* EM_NONE for both kinds of x86 */
	unsigned int kinds;
	uint8_t byte;
	uint8_t regs; /* if set, such a memory form must follow the byte */
	promising_fn *is_promising;
} clues[] = {
	{ EM_NONE, CONTROL_WRITES | CONTROL_READS, 0xae, 0,
	  seems_mxcsr_access },
	{ EM_NONE, CONTROL_WRITES_X87, 0xd9, BIT(4) | BIT(5),
	  is_plausible_x87 },
	{ EM_NONE, CONTROL_WRITES_X87, 0xdb, 0, seems_fninit },
	{ EM_NONE, COMPUTES_X87, 0xdb, BIT(5), is_plausible_x87 },
	{ EM_386, COMPUTES_X87, 0xd9, BIT(0), is_plausible_x87 },
	{ EM_386, COMPUTES_X87, 0xdd, BIT(0), is_plausible_x87 },
	{ EM_NONE, IS_QUIET, 0x62, 0, seems_quiet },
	{ EM_AARCH64, CONTROL_WRITES, 0x1b, 0, seems_msr_fpcr },
};

/*
 * Decoding from some way before a clue soon falls into step with the real
 * instructions, and shows most clues to be parts of others.
 */
static bool decode_clue(const uint8_t *code, size_t size, size_t clue,
			bool i386_code, ZydisDecodedInstruction *decoded)
{
	for (size_t at = clue - MIN(clue, RUN_UP); at <= clue;) {
		if (!x86_decode(code + at, size - at, i386_code, decoded)) {
			at++;
			continue;
		}
		at += decoded->length;
		if (at > clue)
			return true;
	}
	return false;
}

static bool is_borne_out(const struct control_search *search,
			 const struct function *function, uint64_t address)
{
	const struct binary *binary = search->binary;
	const uint8_t *code =
		binary_bytes(binary, function->address, function->size);
	unsigned int machine = binary->header.e_machine;
	ZydisDecodedInstruction decoded;

	if (machine == EM_AARCH64)
		return true;
	return decode_clue(code, function->size, address - function->address,
			   machine == EM_386, &decoded) &&
	       (search->kinds == IS_QUIET ?
			x86_ignores(&decoded) :
			x86_is_x87(&decoded) || x86_kind(&decoded));
}

static int choose(struct control_search *search, function_list *chosen,
		  uint64_t address, bool certain)
{
	struct function function = { 0 };

	if (address)
		function = function_around(search->finder, address);
	if (!function.size ||
	    (chosen->count &&
	     chosen->items[chosen->count - 1].address == function.address) ||
	    !(certain || is_borne_out(search, &function, address)))
		return 0;
	return array_append(chosen, function);
}

static int follow_clue(struct control_search *search, const struct clue *clue,
		       const struct segment *segment, function_list *chosen)
{
	const uint8_t *start = search->binary->image + segment->offset;
	const uint8_t *end = start + segment->file_size - 5;
	int ret = 0;

	for (const uint8_t *at = start + 3;
	     !ret && at < end && (at = memchr(at, clue->byte, end - at)); at++)
		if ((!clue->regs || is_memory_form(at[1], clue->regs)) &&
		    clue->is_promising(at))
			ret = choose(search, chosen,
				     segment->address + (at - start), false);
	return ret;
}

static int choose_by_clues(struct control_search *search, function_list *chosen)
{
	const struct binary *binary = search->binary;
	unsigned int machine = binary->header.e_machine;
	bool is_x86 = machine == EM_386 || machine == EM_X86_64;
	int ret = 0;

	for (const struct clue *clue = clues; clue < clues + ARRAY_SIZE(clues);
	     clue++) {
		if (!(clue->kinds & search->kinds) ||
		    (clue->machine ? clue->machine != machine : !is_x86))
			continue;
		array_for_each(segment, &binary->segments)
			if (!ret && segment->flags & PF_X &&
			    segment->file_size > 8)
				ret = follow_clue(search, clue, segment,
						  chosen);
	}
	return ret;
}

bool code_writes_control(unsigned int machine, const uint8_t *code, size_t size)
{
	bool is_arm = machine == EM_AARCH64;
	ZydisDecodedInstruction decoded;

	for (size_t at = 0; is_arm && at + 4 <= size; at += 4)
		if (is_msr_fpcr(code + at))
			return true;
	for (size_t at = 3; !is_arm && at + 3 < size; at++)
		if (code[at] == 0xae && seems_mxcsr_access(code + at) &&
		    decode_clue(code, size, at, machine == EM_386, &decoded) &&
		    x86_kind(&decoded) == CONTROL_WRITES)
			return true;
	return false;
}

DEFINE_ORDER(by_address, struct control_insn, BY(address))

int x87_functions_find(struct function_finder *finder, function_list *functions)
{
	struct control_search search = { .binary = finder->binary,
					 .finder = finder,
					 .kinds = COMPUTES_X87 };
	int ret = is_c_library(finder->binary) ?
			  0 :
			  choose_by_clues(&search, functions);

	functions_tidy(finder->binary, functions);
	return ret;
}

int quiet_functions_find(struct function_finder *finder,
			 function_list *functions)
{
	struct control_search search = { .binary = finder->binary,
					 .finder = finder,
					 .kinds = IS_QUIET };
	int ret = choose_by_clues(&search, functions);

	functions_tidy(finder->binary, functions);
	return ret;
}

int control_insns_find(struct function_finder *finder, unsigned int kinds,
		       control_insn_list *insns)
{
	const struct binary *binary = finder->binary;
	struct control_search search = { .binary = binary,
					 .finder = finder,
					 .kinds = kinds,
					 .found = insns };
	function_list chosen CLEANUP_ARRAY = { 0 };
	int ret = 0;

	if (!kinds || is_dynamic_loader(binary))
		return 0;
	if (is_libm(binary)) {
		find_fenv(&search);
		for (size_t i = 0; !ret && i < ARRAY_SIZE(search.fenv); i++)
			ret = choose(&search, &chosen, search.fenv[i], true);
	} else {
		ret = choose_by_clues(&search, &chosen);
	}
	functions_tidy(binary, &chosen);
	array_for_each(function, &chosen)
		ret = ret ?: decode_function(&search, function);
	array_sort(insns, by_address);
	return ret;
}
