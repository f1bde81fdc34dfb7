// SPDX-License-Identifier: LGPL-2.1-or-later
/* Learn what an instruction does to lanes, by running it on random ones. */
#include "lanes.h"

#include <err.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/mman.h>

#include "base/util.h"

#define TRIALS 48
#define CACHE_SIZE 65521 /* a prime, and far more than the forms in use */
#define RETURN 0xc3

/* Each operand has a row: its memory, or what its register starts with. */
struct rows {
	_Alignas(64) uint32_t of[LANE_OPERANDS][LANES];
};

/* An instruction on zmm0 to zmm3, %rax and the rows at %rdi. */
struct form {
	ZydisEncoderRequest request;
	uint8_t rows[LANE_OPERANDS]; /* operands that are one register share */
	uint8_t integer_row;
	bool has_mask; /* as the second operand of @request */
};

typedef unsigned __int128 source_set;

bool lanes_can_be_probed(void)
{
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

unsigned int lanes_present(void)
{
	return __builtin_cpu_supports("avx512f") ? LANES : LANES / 2;
}

static bool is_vector(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operand->reg.value >= ZYDIS_REGISTER_XMM0 &&
	       operand->reg.value <= ZYDIS_REGISTER_ZMM31;
}

static bool is_integer(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operand->reg.value >= ZYDIS_REGISTER_EAX &&
	       operand->reg.value <= ZYDIS_REGISTER_R15;
}

static bool is_plain(const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return operand->mem.type == ZYDIS_MEMOP_TYPE_MEM;
	return is_vector(operand) || is_integer(operand) ||
	       operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

static bool is_common_avx512(const ZydisDecodedInstruction *decoded)
{
	return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
	       __builtin_cpu_supports("avx512vl") &&
	       !fnmatch("AVX512@(F|DQ|BW)_*",
			ZydisISASetGetString(decoded->meta.isa_set),
			FNM_EXTMATCH);
}

static bool can_probe(const ZydisDecodedInstruction *decoded,
		      const ZydisDecodedOperand *operands, unsigned int count)
{
	static const bool extensions[ZYDIS_ISA_EXT_MAX_VALUE + 1] = {
		[ZYDIS_ISA_EXT_SSE] = true,  [ZYDIS_ISA_EXT_SSE2] = true,
		[ZYDIS_ISA_EXT_SSE3] = true, [ZYDIS_ISA_EXT_SSSE3] = true,
		[ZYDIS_ISA_EXT_SSE4] = true, [ZYDIS_ISA_EXT_AVX] = true,
		[ZYDIS_ISA_EXT_AVX2] = true, [ZYDIS_ISA_EXT_FMA] = true,
	};
	bool any = false;

	if ((!extensions[decoded->meta.isa_ext] &&
	     !is_common_avx512(decoded)) ||
	    count > LANE_OPERANDS ||
	    decoded->operand_count != decoded->operand_count_visible)
		return false;
	for (unsigned int i = 0; i < count; i++) {
		if (!is_plain(&operands[i]))
			return false;
		any |= is_vector(&operands[i]);
	}
	return any;
}

/* The first operand that is the same vector register as operand @i. */
static unsigned int row_of(const ZydisDecodedOperand *operands, unsigned int i)
{
	for (unsigned int k = 0; is_vector(&operands[i]) && k < i; k++)
		if (is_vector(&operands[k]) &&
		    (operands[k].reg.value - operands[i].reg.value) % 32 == 0)
			return k;
	return i;
}

static uint64_t key_of(const ZydisDecodedInstruction *decoded,
		       const ZydisDecodedOperand *operands, unsigned int count)
{
	uint64_t key = decoded->mnemonic;

	for (unsigned int i = 0; i < count; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		unsigned int detail = operand->size / 8;

		if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			detail = (uint8_t)operand->imm.value.u;
		else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			detail = ZydisRegisterGetClass(operand->reg.value)
					 << 2 |
				 row_of(operands, i);
		key = key << 11 | operand->type << 8 | detail;
	}
	return key << 3 | count;
}

static void simplify(struct form *form, const ZydisDecodedOperand *operands,
		     unsigned int i)
{
	ZydisEncoderOperand *operand =
		&form->request.operands[i + (i && form->has_mask)];
	ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);

	form->rows[i] = row_of(operands, i);
	if (is_vector(&operands[i])) {
		operand->reg.value = ZydisRegisterEncode(class, form->rows[i]);
	} else if (is_integer(&operands[i])) {
		operand->reg.value = ZydisRegisterEncode(class, 0);
		form->integer_row = i;
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		operand->mem = (typeof(operand->mem)){
			.base = ZYDIS_REGISTER_RDI,
			.displacement = (int64_t)(i * LANES * sizeof(uint32_t)),
			.size = operand->mem.size
		};
	}
}

#define RUN_ON(mm)                                                      \
	__asm__ volatile(".irp n, 0, 1, 2, 3\n"                         \
			 "vmovaps 64 * \\n(%%rdi), %%" mm "\\n\n"       \
			 ".endr\n"                                      \
			 "sub $128, %%rsp; call *%2; add $128, %%rsp\n" \
			 "vmovaps %%" mm "0, (%3); vzeroupper"          \
			 : "+a"(integer)                                \
			 : "D"(rows), "c"(code), "d"(vector)            \
			 : "memory", "cc", "xmm0", "xmm1", "xmm2", "xmm3")

/* Leaves the first operand's new value in its row. */
static void execute(const struct form *form, const uint8_t *code,
		    const ZydisDecodedOperand *target, struct rows *rows)
{
	_Alignas(64) uint32_t vector[LANES] = { 0 };
	uint64_t integer;

	memcpy(&integer, rows->of[form->integer_row], sizeof(integer));
	/* Lanes that this processor lacks: SSE would keep them, and AVX clear them. */
	if (form->request.allowed_encodings == ZYDIS_ENCODABLE_ENCODING_LEGACY)
		memcpy(vector, rows->of[0], sizeof(vector));
	if (lanes_present() == LANES)
		RUN_ON("zmm");
	else
		RUN_ON("ymm");
	if (is_vector(target))
		memcpy(rows->of[0], vector, sizeof(vector));
	else if (is_integer(target))
		memcpy(rows->of[0], &integer, sizeof(integer));
}

/*
 * With random bits alone, "equal" would seem always false, a conversion to integer
 * always zero, and x + x half a copy. So some trials have equal operands, some small
 * numbers, and some subnormals.
 */
static void fill(struct rows *rows, unsigned int trial)
{
	for (unsigned int row = 0; row < LANE_OPERANDS; row++) {
		for (unsigned int lane = 0; lane < LANES; lane++) {
			uint32_t bits = (uint32_t)mrand48();

			if (trial & 1)
				bits = (bits & 0x81ffffff) | 0x40000000;
			else if (trial & 4)
				bits &= 0x800fffff;
			rows->of[row][lane] =
				row && trial & 2 ? rows->of[0][lane] : bits;
		}
	}
}

/* The sources that could have given @value, as bits. */
static source_set explanations(const struct rows *before, uint32_t value,
			       uint32_t first_value)
{
	source_set set = (source_set)!value << FROM_ZERO |
			 (source_set)(value == first_value) << FROM_CONSTANT;

	for (unsigned int from = 0; from < FROM_ZERO; from++)
		if (before->of[from / LANES][from % LANES] == value)
			set |= (source_set)1 << from;
	return set | (source_set)1 << FROM_COMPUTATION;
}

static const uint8_t *assemble_form(const struct form *form)
{
	static uint8_t *code;
	ZyanUSize size = ZYDIS_MAX_INSTRUCTION_LENGTH;

	if (!code)
		code = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (code == MAP_FAILED)
		err(2, "cannot map a page for code");
	if (ZYAN_FAILED(
		    ZydisEncoderEncodeInstruction(&form->request, code, &size)))
		errx(2, "cannot encode %s",
		     ZydisMnemonicGetString(form->request.mnemonic));
	code[size] = RETURN;
	return code;
}

/* @operands are @all but the mask. */
static void probe(struct lanes *lanes, const ZydisDecodedInstruction *decoded,
		  const ZydisDecodedOperand *all,
		  const ZydisDecodedOperand *operands, unsigned int count)
{
	struct form form = { .has_mask = count < decoded->operand_count };
	source_set sets[LANES];
	uint32_t first[LANES];
	const uint8_t *code;

	ZydisEncoderDecodedInstructionToEncoderRequest(
		decoded, all, decoded->operand_count, &form.request);
	form.request.prefixes = 0;
	form.request.address_size_hint = ZYDIS_ADDRESS_SIZE_HINT_NONE;
	for (unsigned int i = 0; i < count; i++)
		simplify(&form, operands, i);
	code = assemble_form(&form);
	memset(sets, 0xff, sizeof(sets));
	for (unsigned int trial = 0; trial < TRIALS; trial++) {
		struct rows before, after;

		fill(&before, trial);
		after = before;
		execute(&form, code, operands, &after);
		if (!trial)
			memcpy(first, after.of[0], sizeof(first));
		for (unsigned int lane = 0; lane < LANES; lane++)
			sets[lane] &= explanations(&before, after.of[0][lane],
						   first[lane]);
	}
	for (unsigned int lane = 0; lane < LANES; lane++)
		for (lanes->from[lane] = 0;
		     !(sets[lane] >> lanes->from[lane] & 1);)
			lanes->from[lane]++;
}

const struct lanes *lanes_of(const ZydisDecodedInstruction *decoded,
			     const ZydisDecodedOperand *all)
{
	static struct {
		uint64_t key;
		struct lanes lanes;
	} cache[CACHE_SIZE];
	static size_t forms;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	unsigned int count = 0;
	uint64_t key;
	size_t at;

	for (unsigned int i = 0; i < decoded->operand_count; i++)
		if (!is_absent_mask(&all[i]))
			operands[count++] = all[i];
	if (!can_probe(decoded, operands, count))
		return NULL;
	key = key_of(decoded, operands, count);
	at = key % CACHE_SIZE;
	while (cache[at].key && cache[at].key != key)
		at = (at + 1) % CACHE_SIZE;
	if (!cache[at].key) {
		if (++forms == CACHE_SIZE)
			errx(2, "too many forms of instruction");
		cache[at].key = key;
		probe(&cache[at].lanes, decoded, all, operands, count);
	}
	return &cache[at].lanes;
}
