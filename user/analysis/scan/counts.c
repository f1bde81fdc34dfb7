// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Counts a file's x86 instructions by kind. An instruction's length and kind
 * follow from the bytes before its displacement and immediate, and compilers
 * use few such beginnings. So the decoder's answers are kept in a trie, and it
 * is asked once for each.
 */

#include "analysis/scan/scan.h"
#include "base/util.h"
#include "binary/libc/c_library.h"
#include "isa/operation.h"
#include "isa/x86.h"

/* An entry is empty, the index of a node, or an answer. */
#define NODES_MAX 0x8000
#define ANSWER 0x8000
#define LENGTH_MASK 0xf
#define TALLY_SHIFT 4

/* Kept from file to file. The first two nodes are the roots: x86-64 and i386. */
static uint16_t (*nodes)[256];
static size_t node_count = 2;

static unsigned int x87_tallies(const ZydisDecodedInstruction *instruction,
				enum operation operation)
{
	bool in_memory = instruction->raw.modrm.mod != 3;
	uint8_t form = instruction->raw.modrm.reg;

	if (instruction->opcode == 0xdb && in_memory &&
	    (form == 5 || form == 7))
		return BIT(TALLY_LONG_DOUBLE);
	if (operation == OPERATION_NONE || operation == OPERATION_CONVERT)
		return 0;
	return BIT(TALLY_X87);
}

static unsigned int tallies_of(const ZydisDecodedInstruction *instruction)
{
	enum operation operation = x86_operation(instruction);
	unsigned int tallies =
		(operation == OPERATION_FMA ? BIT(TALLY_FMA) : 0) |
		(operation == OPERATION_TO_INTEGER ? BIT(TALLY_TO_INTEGER) : 0);

	if (x86_is_x87(instruction))
		return tallies | x87_tallies(instruction, operation);
	if (operation == OPERATION_NONE)
		return 0;
	if (instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return tallies | BIT(TALLY_SSE);
	if (instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
		return tallies | BIT(TALLY_AVX512);
	return tallies | BIT(TALLY_AVX);
}

static void remember(bool i386_code, const uint8_t *code,
		     const ZydisDecodedInstruction *instruction,
		     uint16_t answer)
{
	size_t length = instruction->length, node = i386_code;

	/* 3DNow! has its opcode at the end. */
	if (instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		return;
	if (instruction->raw.disp.size)
		length = instruction->raw.disp.offset;
	else if (instruction->raw.imm[0].size)
		length = instruction->raw.imm[0].offset;
	for (; length > 1; length--) {
		uint16_t *entry = &nodes[node][*code++];

		if (!*entry && node_count < NODES_MAX)
			*entry = node_count++;
		if (!*entry || *entry & ANSWER)
			return;
		node = *entry;
	}
	nodes[node][*code] = answer;
}

/* Zero if there is no instruction at @code. */
static uint16_t decode(bool i386_code, const uint8_t *code, const uint8_t *end)
{
	ZydisDecodedInstruction instruction;
	uint16_t answer;

	if (!x86_decode(code, end - code, i386_code, &instruction))
		return 0;
	answer = ANSWER | tallies_of(&instruction) << TALLY_SHIFT |
		 instruction.length;
	remember(i386_code, code, &instruction, answer);
	return answer;
}

/* False if some bytes are no instruction. */
static bool count_code(bool i386_code, const uint8_t *code, const uint8_t *end,
		       uint64_t counts[TALLY_COUNT])
{
	while (code < end) {
		const uint8_t *next = code;
		unsigned int entry = i386_code;

		do
			entry = nodes[entry][*next++];
		while (entry - 1 < ANSWER - 1 && next < end);
		if (!(entry & ANSWER))
			entry = decode(i386_code, code, end);
		if (!entry)
			return false;
		code += entry & LENGTH_MASK;
		for (entry = (entry & ~ANSWER) >> TALLY_SHIFT; entry;
		     entry &= entry - 1)
			counts[__builtin_ctz(entry)]++;
	}
	return true;
}

int counts_add(const struct binary *binary, const function_list *functions,
	       uint64_t counts[TALLY_COUNT])
{
	bool i386_code = binary->header.e_machine == EM_386;
	/* A static program's printf() is not what the program computes with. */
	unsigned int skipped = is_c_library(binary) ? 0 : FUNCTION_C_LIBRARY;

	nodes = nodes ?: calloc(NODES_MAX, sizeof(*nodes));
	if (!nodes)
		return -ENOMEM;
	array_for_each(function, functions) {
		const uint8_t *code =
			binary_bytes(binary, function->address, function->size);
		uint64_t found[TALLY_COUNT] = {};

		/* What does not decode is a table that lies among the code. */
		if (!code || function->flags & skipped ||
		    !count_code(i386_code, code, code + function->size, found))
			continue;
		for (int i = 0; i < TALLY_COUNT; i++)
			counts[i] += found[i];
	}
	return 0;
}
