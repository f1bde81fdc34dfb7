// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Tell, without running them, which functions the passes may change. All patterns
 * are matched at once, with a bit for each step ("shift-and"). With AVX2 that is
 * needed only where the nibbles of a few bytes fit the start of a pattern.
 */
#include "rewrite/x86/copier/prefilter.h"

#include <immintrin.h>

#include "isa/x86.h"

#define STEPS_MAX 64
#define PATTERN_MAX 8 /* bytes */
#define BLOCK sizeof(__m256i)
#define ESCAPE 0x0f
#define VEX2 0xc5
#define VEX3 0xc4
#define EVEX 0x62
#define IN(name) BIT(ZYDIS_INSTRUCTION_ENCODING_##name)
/* One byte in every few instructions of random data is no instruction. */
#define INSTRUCTIONS_PER_FAULT 200

static uint64_t new_step(struct scanner *scanner)
{
	scanner->matches_all |= scanner->step_count == STEPS_MAX;
	return scanner->matches_all ? 0 : 1ULL << scanner->step_count++;
}

/* A step for the bytes that equal @value in the bits of @mask. */
static uint64_t add_step(struct scanner *scanner, uint8_t value, uint8_t mask)
{
	uint64_t step = new_step(scanner);
	uint8_t others = 0;

	/* Count through the bits outside the mask. */
	do
		scanner->allowed[value | others] |= step;
	while ((others = ((others | mask) + 1) & ~mask));
	return step;
}

static void begin_pattern(struct scanner *scanner, uint8_t byte)
{
	scanner->first_steps |= add_step(scanner, byte, UINT8_MAX);
}

/* For each opcode of one map, the encodings in which it is sought, as bits. */
typedef uint8_t opcode_set[UINT8_MAX + 1];

static void end_pattern(struct scanner *scanner, const opcode_set opcodes,
			unsigned int encoding)
{
	uint64_t step = new_step(scanner);

	for (unsigned int byte = 0; byte <= UINT8_MAX; byte++)
		if (opcodes[byte] & encoding)
			scanner->allowed[byte] |= step;
	scanner->last_steps |= step;
}

/* @map is the number that VEX and EVEX prefixes give it, as Zydis does. */
static void add_map(struct scanner *scanner, unsigned int map,
		    const opcode_set opcodes, unsigned int encodings)
{
	if (encodings & IN(LEGACY)) {
		begin_pattern(scanner, ESCAPE);
		if (map != ZYDIS_OPCODE_MAP_0F)
			add_step(scanner,
				 map == ZYDIS_OPCODE_MAP_0F38 ? 0x38 : 0x3a,
				 UINT8_MAX);
		end_pattern(scanner, opcodes, IN(LEGACY));
	}
	if (encodings & IN(VEX) && map == ZYDIS_OPCODE_MAP_0F) {
		begin_pattern(scanner, VEX2);
		add_step(scanner, 0, 0);
		end_pattern(scanner, opcodes, IN(VEX));
	}
	if (encodings & IN(VEX)) {
		begin_pattern(scanner, VEX3);
		add_step(scanner, map, 0x1f);
		add_step(scanner, 0, 0);
		end_pattern(scanner, opcodes, IN(VEX));
	}
	begin_pattern(scanner, EVEX);
	add_step(scanner, map, 0x0f);
	add_step(scanner, 0x04, 0x04);
	add_step(scanner, 0, 0);
	end_pattern(scanner, opcodes, IN(VEX) | IN(EVEX));
}

static void add_kinds(struct scanner *scanner, uint64_t kinds)
{
	opcode_set opcodes[ZYDIS_OPCODE_MAP_MAX_VALUE + 1] = { 0 };
	uint8_t encodings[ZYDIS_OPCODE_MAP_MAX_VALUE + 1] = { 0 };

	for (const struct fp_instruction *row = fp_table;
	     row < fp_table + ARRAY_SIZE(fp_table); row++) {
		if (!fp_is(row, kinds))
			continue;
		opcodes[row->map][row->opcode] |= BIT(row->encoding);
		encodings[row->map] |= BIT(row->encoding);
	}
	for (unsigned int map = 0; map < ARRAY_SIZE(encodings); map++)
		if (encodings[map])
			add_map(scanner, map, opcodes[map], encodings[map]);
}

static void add_sequence(struct scanner *scanner, struct byte_list sequence)
{
	scanner->matches_all |= sequence.count > PATTERN_MAX;
	for (size_t i = 0; i < sequence.count; i++) {
		uint64_t step = add_step(scanner, sequence.bytes[i],
					 sequence.masks ? sequence.masks[i] :
							  UINT8_MAX);

		scanner->first_steps |= i ? 0 : step;
		scanner->last_steps |= i + 1 < sequence.count ? 0 : step;
	}
}

static void add_sequences(struct scanner *scanner, const struct pass *pass)
{
	const struct byte_list x87[] = {
		/* Loads and stores of a long double, and loads of a double. */
		MASKED_BYTES((0xdb, 0x28), (0xff, 0xa8)),
		MASKED_BYTES((0xdb, 0xa8), (0xff, 0xe8)),
		MASKED_BYTES((0xdd, 0x00), (0xff, 0xb8)),
		/* Loads of a float or an integer, from the stack. */
		MASKED_BYTES((0xd9, 0x04, 0x24), (0xf9, 0x3f, 0xff)),
		MASKED_BYTES((0xdf, 0x2c, 0x24), (0xff, 0x3f, 0xff)),
		/* Or through a pointer, before another x87 instruction. */
		MASKED_BYTES((0xd9, 0x00, 0xd8), (0xf9, 0xd0, 0xf8)),
		MASKED_BYTES((0xd9, 0x40, 0x00, 0xd8),
			     (0xf9, 0xf8, 0x00, 0xf8)),
		MASKED_BYTES((0xd9, 0x04, 0x00, 0xd8),
			     (0xf9, 0xd7, 0x00, 0xf8)),
	};

	scanner->matches_all |= pass->every_function;
	for (size_t i = 0; i < ARRAY_SIZE(pass->sequences); i++)
		add_sequence(scanner, pass->sequences[i]);
	if (!pass->seeks_x87 || scanner->seeks_x87)
		return;
	scanner->seeks_x87 = true;
	for (size_t i = 0; i < ARRAY_SIZE(x87); i++)
		add_sequence(scanner, x87[i]);
}

/* Patterns share the eight bits, and one that has ended fits anything. */
static void fill_nibbles(struct scanner *scanner)
{
	for (unsigned int first = 0, count = 0; first < scanner->step_count;
	     first++) {
		uint64_t step = scanner->first_steps & 1ULL << first;
		uint8_t bit = step ? BIT(count++ % 8) : 0;

		for (unsigned int k = 0; bit && k < SCANNER_LEAD; k++) {
			for (unsigned int byte = 0; byte <= UINT8_MAX; byte++) {
				if (step && !(scanner->allowed[byte] & step))
					continue;
				scanner->nibbles[k][0][byte % 16] |= bit;
				scanner->nibbles[k][1][byte / 16] |= bit;
			}
			step = (step & ~scanner->last_steps) << 1;
		}
	}
}

void scanner_add_sequence(struct scanner *scanner, struct byte_list sequence)
{
	add_sequence(scanner, sequence);
	fill_nibbles(scanner);
}

void scanner_init(struct scanner *scanner, const struct pass_list *passes,
		  bool c_library)
{
	uint64_t kinds = 0;

	*scanner = (struct scanner){ 0 };
	for (unsigned int i = 0; i < passes->count; i++) {
		const struct pass *pass = passes->passes[i];

		if (pass->is_candidate ||
		    (c_library && !pass->reaches_c_library))
			continue;
		kinds |= pass->kinds;
		add_sequences(scanner, pass);
	}
	add_kinds(scanner, kinds);
	fill_nibbles(scanner);
}

static bool has_pattern(const struct scanner *scanner, const uint8_t *bytes,
			size_t size)
{
	uint64_t state = 0, seen = 0;

	for (size_t i = 0; i < size; i++) {
		state = (state << 1 | scanner->first_steps) &
			scanner->allowed[bytes[i]];
		seen |= state;
	}
	return seen & scanner->last_steps;
}

/* A bit for each of BLOCK bytes at which a pattern may start. */
__attribute__((target("avx2"))) static inline uint32_t
find_starts(const struct scanner *scanner, const uint8_t *bytes)
{
	const __m256i low = _mm256_set1_epi8(0xf);
	__m256i fits = _mm256_set1_epi8(-1);

#pragma GCC unroll 3
	for (unsigned int k = 0; k < SCANNER_LEAD; k++) {
		__m256i next = _mm256_loadu_si256((const void *)(bytes + k));

#pragma GCC unroll 2
		for (int half = 0; half < 2; half++)
			fits &= _mm256_shuffle_epi8(
				_mm256_broadcastsi128_si256(_mm_loadu_si128(
					(const void *)
						scanner->nibbles[k][half])),
				_mm256_srli_epi16(next, 4 * half) & low);
	}
	return ~_mm256_movemask_epi8(
		_mm256_cmpeq_epi8(fits, _mm256_setzero_si256()));
}

__attribute__((target("avx2"))) static bool
has_pattern_quickly(const struct scanner *scanner, const uint8_t *bytes,
		    size_t size)
{
	size_t at = 0;

	for (; at + BLOCK + PATTERN_MAX <= size; at += BLOCK)
		for (uint32_t starts = find_starts(scanner, bytes + at); starts;
		     starts &= starts - 1)
			if (has_pattern(scanner,
					bytes + at + __builtin_ctz(starts),
					PATTERN_MAX))
				return true;
	return has_pattern(scanner, bytes + at, size - at);
}

bool scanner_matches(const struct scanner *scanner, const uint8_t *bytes,
		     size_t size)
{
	if (scanner->matches_all || !scanner->step_count)
		return scanner->matches_all;
	if (__builtin_cpu_supports("avx2"))
		return has_pattern_quickly(scanner, bytes, size);
	return has_pattern(scanner, bytes, size);
}

static bool is_exception_of(const struct pass *pass,
			    const struct binary *binary,
			    const struct function *function)
{
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	const struct byte_list *code = &pass->c_library_exception;
	const uint8_t *bytes =
		binary_bytes(binary, function->address, function->size);
	size_t skipped = function->size - code->count;

	return code->count &&
	       (!skipped || (skipped == sizeof(endbr64) &&
			     !memcmp(bytes, endbr64, skipped))) &&
	       !memcmp(bytes + skipped, code->bytes, code->count);
}

bool pass_reaches(const struct pass *pass, const struct binary *binary,
		  const struct function *function)
{
	return pass->reaches_c_library ||
	       !(function->flags & FUNCTION_C_LIBRARY) ||
	       is_exception_of(pass, binary, function);
}

bool passes_make_exception(const struct pass_list *passes,
			   const struct binary *binary,
			   const struct function *function)
{
	for (unsigned int i = 0; i < passes->count; i++)
		if (is_exception_of(passes->passes[i], binary, function))
			return true;
	return false;
}

static uint64_t kinds_of(const struct pass_list *passes)
{
	uint64_t kinds = 0;

	for (unsigned int i = 0; i < passes->count; i++)
		kinds |= passes->passes[i]->kinds;
	return kinds;
}

bool prefilter_holds(const struct pass_list *passes, const uint8_t *bytes,
		     size_t size, bool i386_code, bool may_be_data)
{
	size_t instructions = 0, faults = 0;
	uint64_t kinds = kinds_of(passes);
	ZydisDecodedInstruction decoded;
	bool listed = false;

	for (size_t at = 0; at < size && (may_be_data || !listed);) {
		if (!x86_decode(bytes + at, size - at, i386_code, &decoded)) {
			faults++;
			at++;
			continue;
		}
		instructions++;
		at += decoded.length;
		listed |= fp_is(fp_find(decoded.mnemonic, decoded.opcode_map),
				kinds);
	}
	return listed && (!may_be_data ||
			  faults * INSTRUCTIONS_PER_FAULT <= instructions);
}

/* A sequence may start at any prefix of an instruction, or at its opcode. */
static bool starts_sequence(const struct scanner *scanner, const uint8_t *bytes,
			    size_t size, const ZydisDecodedInstruction *decoded)
{
	uint64_t state = 0, seen = 0;

	for (size_t i = 0;
	     i < size && (state || i <= decoded->raw.prefix_count); i++) {
		state = state << 1 |
			(i <= decoded->raw.prefix_count ? scanner->first_steps :
							  0);
		seen |= state &= scanner->allowed[bytes[i]];
	}
	return seen & scanner->last_steps;
}

bool prefilter_rejects(const struct pass_list *passes, const uint8_t *bytes,
		       size_t size)
{
	ZydisDecoder decoder = x86_decoder(false);
	uint64_t kinds = kinds_of(passes);
	ZydisDecodedInstruction decoded;
	struct scanner sequences = { 0 };

	for (unsigned int i = 0; i < passes->count; i++)
		add_sequences(&sequences, passes->passes[i]);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, true);
	for (size_t at = 0; at < size; at += decoded.length)
		if (sequences.matches_all ||
		    ZYAN_FAILED(ZydisDecoderDecodeInstruction(
			    &decoder, NULL, bytes + at, size - at, &decoded)) ||
		    fp_is(fp_find(decoded.mnemonic, decoded.opcode_map),
			  kinds) ||
		    starts_sequence(&sequences, bytes + at, size - at,
				    &decoded))
			return false;
	return true;
}
