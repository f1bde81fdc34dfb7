// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Decode every opcode in every encoding. The table of floating-point instructions
 * must agree with Zydis, and the prefilter must pass whatever a pass would change.
 */
#include "../unit.h"
#include "host.h"
#include "isa/x86.h"
#include "rewrite/x86/copier/prefilter.h"
#include "rewrite/x86/passes/count.h"
#include "rewrite/x86/passes/list.h"

#define ENCODING(name) ZYDIS_INSTRUCTION_ENCODING_##name
#define MODRM_REGISTERS 0xc0
#define MODRM_AT_RDI 0x07

struct sample {
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	const char *name;
};

typedef void visitor(const struct sample *sample);

/* Only in these does the ModRM byte choose an instruction that matters here. */
static bool is_group(unsigned int map, unsigned int opcode)
{
	return map ? map == 1 && opcode == 0xae : (opcode & 0xf8) == 0xd8;
}

static void visit_opcodes(const uint8_t *start, size_t size, unsigned int map,
			  visitor *visit)
{
	for (unsigned int i = 0; i <= UINT16_MAX; i++) {
		unsigned int opcode = i >> 8, modrm = i & UINT8_MAX;
		struct sample sample;

		if (!is_group(map, opcode) &&
		    (!map ||
		     (modrm != MODRM_REGISTERS && modrm != MODRM_AT_RDI)))
			continue;
		if (modrm < MODRM_REGISTERS && (modrm & 0xc7) != MODRM_AT_RDI)
			continue;
		memset(sample.bytes, 0, sizeof(sample.bytes));
		memcpy(sample.bytes, start, size);
		sample.bytes[size] = opcode;
		sample.bytes[size + 1] = modrm;
		if (!x86_decode_operands(sample.bytes, sizeof(sample.bytes),
					 &sample.decoded, sample.operands))
			continue;
		sample.name = ZydisMnemonicGetString(sample.decoded.mnemonic);
		visit(&sample);
	}
}

static void visit_all(visitor *visit)
{
	static const uint8_t prefixes[] = { 0x3e, 0x66, 0xf3, 0xf2 };
	static const uint8_t escapes[] = { 0, 0, 0x38, 0x3a };

	visit_opcodes(prefixes, 0, 0, visit);
	for (unsigned int i = 0; i < 16 * 6; i++) {
		uint8_t prefix = i & 3, wide = i >> 2 & 1, ymm = i >> 3 & 1;
		uint8_t map = 1 + i / 16, vex = wide << 7 | 0x78 | prefix;

		if (map <= 3 && !ymm)
			visit_opcodes((uint8_t[]){ prefixes[prefix],
						   0x40 | wide << 3, 0x0f,
						   escapes[map] },
				      3 + (map > 1), map, visit);
		if (map == 1 && wide)
			visit_opcodes((uint8_t[]){ 0xc5, vex | ymm << 2 }, 2,
				      map, visit);
		if (map <= 3)
			visit_opcodes((uint8_t[]){ 0xc4, 0xe0 | map,
						   vex | ymm << 2 },
				      3, map, visit);
		visit_opcodes((uint8_t[]){ 0x62, 0xf0 | map, vex | 4,
					   8 | ymm << 6 },
			      4, map, visit);
	}
}

static bool was_seen[ARRAY_SIZE(fp_table)];

/* The size of a lane, if the operand holds floating-point numbers. */
static unsigned int float_size(const ZydisDecodedOperand *operand)
{
	if (operand->element_type == ZYDIS_ELEMENT_TYPE_FLOAT32)
		return 4;
	return operand->element_type == ZYDIS_ELEMENT_TYPE_FLOAT64 ? 8 : 0;
}

static void check_lanes(const struct sample *sample,
			const struct fp_instruction *row)
{
	const ZydisDecodedOperand *result = sample->operands;
	const ZydisDecodedOperand *input =
		result + sample->decoded.operand_count_visible - 1;

	input -= input->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	ck_assert_msg(row->input == (float_size(input) ?: row->input), "%s",
		      sample->name);
	ck_assert_msg(row->result == (float_size(result) ?: row->result), "%s",
		      sample->name);
	if (input->type == ZYDIS_OPERAND_TYPE_MEMORY && float_size(input))
		ck_assert_msg(row->is_packed == (input->element_count > 1),
			      "%s", sample->name);
}

static void check_row(const struct sample *sample)
{
	const ZydisDecodedInstruction *decoded = &sample->decoded;
	const struct fp_instruction *row = &fp_table[decoded->mnemonic];
	unsigned int encoding = decoded->encoding;

	if (!row->kind && !row->pushes)
		return;
	ck_assert_msg(row->map == decoded->opcode_map, "%s", sample->name);
	if (row->map && row->kind != FP_MOVE)
		ck_assert_msg(row->opcode == decoded->opcode, "%s",
			      sample->name);
	if (encoding == ENCODING(EVEX) && row->encoding == ENCODING(VEX))
		encoding = ENCODING(VEX);
	ck_assert_msg(row->encoding == encoding, "%s", sample->name);
	if (fp_is(row, FP_KINDS(FP_ADD, FP_OTHER)))
		check_lanes(sample, row);
	if (fp_is(row, FP_ARITHMETIC))
		ck_assert_int_eq(fp_mnemonic(row->kind, fp_shape(row),
					     row->order,
					     encoding == ENCODING(VEX)),
				 decoded->mnemonic);
	was_seen[decoded->mnemonic] |= !row->map ||
				       row->opcode == decoded->opcode;
}

START_TEST(each_row_agrees_with_zydis)
{
	visit_all(check_row);
	for (size_t i = 0; i < ARRAY_SIZE(fp_table); i++)
		ck_assert_msg(was_seen[i] ==
				      (fp_table[i].kind || fp_table[i].pushes),
			      "%s", ZydisMnemonicGetString(i));
}
END_TEST

static uint64_t allocate(struct copier_host *host, size_t size, bool executable)
{
	(void)host, (void)size, (void)executable;
	return 1 << 20;
}

static long assign_counter(struct count_sink *sink, const struct binary *binary,
			   uint64_t address, enum operation operation)
{
	(void)sink, (void)binary, (void)address, (void)operation;
	return 0;
}

static struct {
	struct pass pass;
	struct scanner scanner;
	unsigned int changes;
} tried;

/* The sample gets a callee's result. For fusing, a sum takes its own. */
static bool is_rewritten(const struct sample *sample)
{
	static const uint8_t call[] = { 0xff, 0xd0 };
	static const uint8_t add[] = { 0xf2, 0x0f, 0x58, 0xc8 };
	static const uint8_t end[] = { 0x0f, 0x57, 0xc0, 0xc3 };
	uint8_t code[64] = { 0 }, *at = mempcpy(code, call, sizeof(call));
	struct segment all = { 0, 0, sizeof(code), sizeof(code), PF_R | PF_X };
	struct binary binary = { .image = code, .segments = { &all, 1, 1 } };
	struct function function = { .link_order = 1 };
	struct pass unfiltered = tried.pass;
	struct copier_job job = {
		.subject = { .arithmetic = &(struct arithmetic){ .of = { 0 } },
			     .binary = &binary,
			     .function = &function,
			     .compiler = COMPILER_GCC },
		.functions = &(function_list){ &function, 1, 1 },
		.passes = &(struct pass_list){ .count = 1,
					       .passes = { &unfiltered } },
		.host = &(struct copier_host){ .allows = allow,
					       .changed = ignore_site,
					       .notice = ignore_notice,
					       .allocate = allocate },
		.arrivals = &(offset_list){ 0 },
	};
	const char *refusal;
	struct copy copy;
	bool is_changed;

	at = mempcpy(at, sample->bytes, sample->decoded.length);
	if (!strcmp(unfiltered.name, "fuse"))
		at = mempcpy(at, add, sizeof(add));
	function.size = (uint8_t *)mempcpy(at, end, sizeof(end)) - code;
	unfiltered.every_function = true;
	is_changed = !copy_function(&job, &copy, &refusal) && copy.bytes.count;
	copy_free(&copy);
	return is_changed;
}

/* Long code is scanned in blocks, so it lies at each offset in turn. */
static bool is_found_in_long_code(const struct sample *sample)
{
	uint8_t code[100];
	size_t size = sample->decoded.length;

	for (size_t at = 0; at + size <= sizeof(code); at++) {
		memset(code, 0x90, sizeof(code));
		memcpy(code + at, sample->bytes, size);
		if (!scanner_matches(&tried.scanner, code, sizeof(code)))
			return false;
	}
	return true;
}

static void check_prefilter(const struct sample *sample)
{
	const struct pass_list passes = { .count = 1,
					  .passes = { &tried.pass } };
	size_t size = sample->decoded.length;

	if (!is_rewritten(sample))
		return;
	tried.changes++;
	ck_assert_msg(scanner_matches(&tried.scanner, sample->bytes, size) &&
			      is_found_in_long_code(sample) &&
			      !prefilter_rejects(&passes, sample->bytes, size),
		      "the pass %s would miss %s", tried.pass.name,
		      sample->name);
}

/* nan_x87_pass is not among them: it is found by the loads of its operands. */
START_TEST(the_prefilter_passes_all_that_a_pass_changes)
{
	static struct count_sink sink = { assign_counter };
	const struct pass passes[] = {
		hide_cpu_pass, split_pass,	  fuse_pass, convert_pass,
		nan_pass,      x87_rounding_pass, x87_pass,  count_pass(&sink),
	};

	for (size_t i = 0; i < ARRAY_SIZE(passes); i++) {
		tried.pass = passes[i];
		tried.changes = 0;
		scanner_init(&tried.scanner,
			     &(struct pass_list){ .count = 1,
						  .passes = { &tried.pass } },
			     false);
		ck_assert(!tried.scanner.matches_all);
		visit_all(check_prefilter);
		ck_assert_msg(tried.changes, "%s changes nothing",
			      tried.pass.name);
	}
}
END_TEST

START_TEST(scanner_finds_every_encoding)
{
	static const char *const found[] = {
		"\x90\xf2\x0f\x58\xc1", "\x90\xc5\xfb\x58\xc1",
		"\xc4\xc1\x7b\x58\xc1", "\xc4\xe2\xf1\xb9\xc2",
		"\x62\xf1\xff\x08\x58",
	};
	struct pass_list passes = { .count = 1, .passes = { &x87_pass } };
	struct scanner scanner;

	scanner_init(&scanner, &passes, false);
	for (size_t i = 0; i < ARRAY_SIZE(found); i++)
		ck_assert(scanner_matches(&scanner, (const uint8_t *)found[i],
					  5));
	ck_assert(!scanner_matches(&scanner,
				   (const uint8_t *)"\x58\x0f\x28\xc1\x59", 5));
	scanner_init(&scanner, &passes, true);
	ck_assert(!scanner_matches(&scanner, (const uint8_t *)found[0], 5));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, scanner_finds_every_encoding);
	tcase_add_test(tests, each_row_agrees_with_zydis);
	tcase_add_test(tests, the_prefilter_passes_all_that_a_pass_changes);
}
