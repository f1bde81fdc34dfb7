// SPDX-License-Identifier: LGPL-2.1-or-later
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "analysis/trace/report.h"
#include "base/util.h"
#include "isa/arm64.h"
#include "binary/control_insns.h"
#include "binary/elf/linking.h"
#include "binary/loops.h"
#include "isa/x86.h"
#include "unit.h"

START_TEST(x86_operations)
{
	static const struct {
		uint8_t code[8];
		enum operation operation;
	} cases[] = {
		{ { 0xf2, 0x0f, 0x5c, 0xc1 }, OPERATION_ADD }, /* subsd */
		{ { 0xc5, 0xfc, 0x59, 0xc1 }, OPERATION_MULTIPLY }, /* vmulps */
		{ { 0xc4, 0xe2, 0xf1, 0xaf, 0xc2 },
		  OPERATION_FMA }, /* vfnmsub213sd */
		{ { 0x66, 0x0f, 0x2e, 0xc1 }, OPERATION_COMPARE }, /* ucomisd */
		{ { 0xf2, 0x0f, 0x2c, 0xc0 },
		  OPERATION_TO_INTEGER }, /* cvttsd2si */
		{ { 0xf3, 0x0f, 0x5b, 0xc0 },
		  OPERATION_TO_INTEGER }, /* cvttps2dq */
		{ { 0x0f, 0x5a, 0xc0 }, OPERATION_CONVERT }, /* cvtps2pd */
		{ { 0xf2, 0x0f, 0x2a, 0xc0 }, OPERATION_NONE }, /* cvtsi2sd */
		{ { 0xa7 }, OPERATION_NONE }, /* the other cmpsd */
		{ { 0xde, 0xf1 }, OPERATION_DIVIDE }, /* fdivrp */
		{ { 0xd9, 0x18 }, OPERATION_CONVERT }, /* fstps (%rax) */
		{ { 0xdd, 0xd8 }, OPERATION_NONE }, /* fstp %st */
		{ { 0xdb, 0x28 }, OPERATION_NONE }, /* fldt (%rax) */
		{ { 0xdf, 0xe9 }, OPERATION_COMPARE }, /* fucomip */
	};
	ZydisDecodedInstruction decoded;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ck_assert(x86_decode(cases[i].code, sizeof(cases[i].code),
				     false, &decoded));
		ck_assert_msg(x86_operation(&decoded) == cases[i].operation,
			      "case %zu", i);
	}
}
END_TEST

/* The words are GNU as's. */
START_TEST(arm64_operations)
{
	static const struct {
		uint32_t word;
		enum operation operation;
		unsigned int inputs, size, lanes;
	} cases[] = {
		/* fnmul s1, s2, s3 */
		{ 0x1e238841, OPERATION_MULTIPLY, 2, 4, 1 },
		/* fdiv d1, d2, d3 */
		{ 0x1e631841, OPERATION_DIVIDE, 2, 8, 1 },
		/* fsub d1, d2, d3 */
		{ 0x1e633841, OPERATION_ADD, 2, 8, 1 },
		/* fabd s1, s2, s3 */
		{ 0x7ea3d441, OPERATION_ADD, 2, 4, 1 },
		/* fminnm d1, d2, d3 */
		{ 0x1e637841, OPERATION_COMPARE, 2, 8, 1 },
		/* fnmsub d1, d2, d3, d4 */
		{ 0x1f639041, OPERATION_FMA, 3, 8, 1 },
		/* fsqrt s1, s2 */
		{ 0x1e21c041, OPERATION_SQRT, 1, 4, 1 },
		/* fcvt d1, s2 */
		{ 0x1e22c041, OPERATION_CONVERT, 1, 4, 1 },
		/* fcvt s1, d2 */
		{ 0x1e624041, OPERATION_CONVERT, 1, 8, 1 },
		/* frintx d1, d2 */
		{ 0x1e674041, OPERATION_OTHER, 1, 8, 1 },
		/* fcmpe d1, d2 */
		{ 0x1e622030, OPERATION_COMPARE, 2, 8, 1 },
		/* fcmp s1, #0.0 */
		{ 0x1e202028, OPERATION_COMPARE, 1, 4, 1 },
		/* fcvtzu x1, d2 */
		{ 0x9e790041, OPERATION_TO_INTEGER, 1, 8, 1 },
		/* fcvtas w1, s2 */
		{ 0x1e240041, OPERATION_TO_INTEGER, 1, 4, 1 },
		/* fcvtzs d1, d2 */
		{ 0x5ee1b841, OPERATION_TO_INTEGER, 1, 8, 1 },
		/* fsub v1.4s, v2.4s, v3.4s */
		{ 0x4ea3d441, OPERATION_ADD, 2, 4, 4 },
		/* fmul v1.2s, v2.2s, v3.2s */
		{ 0x2e23dc41, OPERATION_MULTIPLY, 2, 4, 2 },
		/* fmls v1.2d, v2.2d, v3.2d */
		{ 0x4ee3cc41, OPERATION_FMA, 3, 8, 2 },
		/* fmax v1.4s, v2.4s, v3.4s */
		{ 0x4e23f441, OPERATION_COMPARE, 2, 4, 4 },
		/* fcmgt v1.2d, v2.2d, v3.2d */
		{ 0x6ee3e441, OPERATION_COMPARE, 2, 8, 2 },
		/* fsqrt v1.2d, v2.2d */
		{ 0x6ee1f841, OPERATION_SQRT, 1, 8, 2 },
		/* fcvtzs v1.4s, v2.4s */
		{ 0x4ea1b841, OPERATION_TO_INTEGER, 1, 4, 4 },
		/* fmul v1.4s, v2.4s, v3.s[3] */
		{ 0x4fa39841, OPERATION_MULTIPLY, 2, 4, 4 },
		/* fmla d1, d2, v3.d[1] */
		{ 0x5fc31841, OPERATION_FMA, 3, 8, 1 },
		/* fmov d1, d2 */
		{ 0x1e604041, OPERATION_NONE, 0, 0, 0 },
		/* fneg d1, d2 */
		{ 0x1e614041, OPERATION_NONE, 0, 0, 0 },
		/* fcsel d1, d2, d3, eq */
		{ 0x1e630c41, OPERATION_NONE, 0, 0, 0 },
		/* scvtf d1, x2 */
		{ 0x9e620041, OPERATION_NONE, 0, 0, 0 },
		/* fmov x1, d2 */
		{ 0x9e660041, OPERATION_NONE, 0, 0, 0 },
		/* add v1.4s, v2.4s, v3.4s */
		{ 0x4ea38441, OPERATION_NONE, 0, 0, 0 },
	};
	struct arm64_instruction decoded;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		arm64_decode(cases[i].word, &decoded);
		ck_assert_msg(decoded.operation == cases[i].operation &&
				      decoded.input_count == cases[i].inputs &&
				      decoded.inputs[0].size == cases[i].size &&
				      decoded.inputs[0].lanes == cases[i].lanes,
			      "%08x", cases[i].word);
	}
}
END_TEST

START_TEST(arm64_events_from_values)
{
	static const struct {
		double a, b;
		uint32_t raised;
	} cases[] = {
		{ 1, 3, 0 },
		{ 0, 3, 0 },
		{ __builtin_inf(), 3, 0 },
		{ __builtin_nan(""), 0, 0 },
		{ 0x1p-1030, 0x1p-100, EXCEPTION_DENORMAL },
		{ 0x1p-1022, 4, EXCEPTION_UNDERFLOW },
		{ 0x1p-1000, 0x1p1000, EXCEPTION_UNDERFLOW },
		{ 0x1p1000, 0x1p-1000, EXCEPTION_OVERFLOW },
		{ 1, 0, EXCEPTION_DIVIDE },
		{ 0, 0, EXCEPTION_INVALID },
	};
	struct arm64_instruction decoded;

	arm64_decode(0x6e63fc41, &decoded); /* fdiv v1.2d, v2.2d, v3.2d */
	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		double before[32][2] = { [2] = { 1, 1 }, { 1, 1 } },
		       after[32][2] = { [1] = { 1, 1 } };

		before[2][i % 2] = cases[i / 2].a;
		before[3][i % 2] = cases[i / 2].b;
		after[1][i % 2] = cases[i / 2].a / cases[i / 2].b;
		ck_assert_uint_eq(arm64_exceptions(&decoded, before, after),
				  cases[i / 2].raised);
	}
}
END_TEST

START_TEST(arm64_operands_stay_within_their_registers)
{
	static const uint8_t vectors[32 * 16];
	struct arm64_instruction decoded;
	unsigned int known = 0;
	uint64_t seed = 1;

	for (int i = 0; i < 500000; i++) {
		arm64_decode(next_random(&seed), &decoded);
		known += decoded.operation != OPERATION_NONE;
		arm64_exceptions(&decoded, vectors, vectors);
		for (const struct arm64_operand *in = decoded.inputs;
		     in < decoded.inputs + decoded.input_count; in++)
			ck_assert_uint_le(
				(in->first_lane + in->lanes) * in->size, 16);
	}
	ck_assert_uint_gt(known, 100);
}
END_TEST

__attribute__((used, noinline)) static void writes_the_mode(unsigned long value)
{
#ifdef __x86_64__
	__asm__ volatile(".globl the_write; the_write: ldmxcsr %0"
			 :
			 : "m"(value));
#else
	__asm__ volatile(".globl the_write; the_write: msr fpcr, %0"
			 :
			 : "r"(value));
#endif
}

START_TEST(a_write_of_the_mode_is_found)
{
	extern const char the_write[];
	uint64_t offset = (uintptr_t)the_write - (uintptr_t)writes_the_mode;
	struct function_finder finder = { 0 };
	control_insn_list insns = { 0 };
	struct binary *binary;
	unsigned int found = 0;

	ck_assert_int_eq(binary_open(&binary, "/proc/self/exe", NULL), 0);
	finder.binary = binary;
	ck_assert_int_eq(control_insns_find(&finder, CONTROL_WRITES, &insns),
			 0);
	array_for_each(insn, &insns)
		found += insn->address - insn->function == offset &&
			 !memcmp(binary_bytes(binary, insn->address, 4),
				 the_write, 4);
	ck_assert_uint_eq(found, 1);
	ck_assert(last_constructor(binary).slot);
	array_free(&insns);
	array_free(&finder.list);
	binary_close(binary);
}
END_TEST

START_TEST(damaged_files_are_survived)
{
	static uint8_t image[1 << 16], copy[sizeof(image)];
	int original CLEANUP_CLOSE = open("/bin/true", O_RDONLY);
	int fd CLEANUP_CLOSE = memfd_create("damaged", 0);
	ssize_t size = read(original, image, sizeof(image));
	uint64_t seed = 2, exits[4];
	struct function_finder finder = { 0 };
	control_insn_list insns = { 0 };
	struct binary *binary;

	ck_assert_int_gt(size, 4096);
	for (int round = 0; round < 300; round++) {
		memcpy(copy, image, size);
		for (int i = 0; i < 200; i++)
			copy[next_random(&seed) % (i < 2 ? 800 : size)] =
				next_random(&seed);
		ck_assert_int_eq(pwrite(fd, copy, size, 0), size);
		if (binary_open_fd(&binary, fd, "damaged", NULL))
			continue;
		finder.binary = binary;
		ck_assert_int_eq(control_insns_find(&finder, ~0U, &insns), 0);
		for (uint64_t address = 0; address < (uint64_t)size;
		     address += 1499)
			ck_assert_int_le(loops_find_exits(&finder, address,
							  exits, 4),
					 4);
		last_constructor(binary);
		array_free(&insns);
		array_free(&finder.list);
		binary_close(binary);
	}
}
END_TEST

START_TEST(the_log_grows_with_instructions_and_the_report_keeps_every_event)
{
	struct trace_report report = { .by = BY_ADDRESS };
	uint64_t seed = 3, total = 0, previous = UINT64_MAX;
	struct trace_log log = {};

	for (int i = 0; i < 20000; i++) {
		uint64_t address = next_random(&seed) % 100;
		struct trace_insn *insn =
			log_insn(&log, (struct code_address){ NULL, address });

		insn->sampled = address % 2;
		insn->counts.operations++;
		insn->counts.events[address % 2 ? EVENT_INVALID : EVENT_INPUT]++;
	}
	ck_assert_uint_eq(log.insns.count, 100);
	ck_assert_int_eq(trace_report_build(&report, &log), 0);
	array_for_each(row, &report.rows) {
		ck_assert_uint_le(row->total.operations, previous);
		ck_assert_int_eq(row->coverage, row->at.address % 2 ?
							COVERAGE_SAMPLED :
							COVERAGE_ALL);
		total += previous = row->total.operations;
	}
	ck_assert_uint_eq(total, 20000);
	trace_report_free(&report);
	log_free(&log);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, x86_operations);
	tcase_add_test(tests, arm64_operations);
	tcase_add_test(tests, arm64_events_from_values);
	tcase_add_test(tests, arm64_operands_stay_within_their_registers);
	tcase_add_test(tests, a_write_of_the_mode_is_found);
	tcase_add_test(tests, damaged_files_are_survived);
	tcase_add_test(
		tests,
		the_log_grows_with_instructions_and_the_report_keeps_every_event);
}
