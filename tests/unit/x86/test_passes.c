// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Random SSE and AVX code is run before and after the passes. Where arithmetic
 * is exact, fusing and splitting must change nothing: no lane, no flag, and no
 * register that the caller could be keeping.
 */
#include <asm/prctl.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../unit.h"
#include "host.h"
#include "rewrite/x86/ir/simd.h"
#include "rewrite/x86/passes/list.h"

#define M(name) ZYDIS_MNEMONIC_##name
#define ARENA_SIZE (1 << 21)
#define SIGNS_AT 2048 /* the original code lies before this */
#define COPY_AT 4096
#define REGISTERS 16
#define CELLS 8
#define PROGRAMS 1500

union vector {
	float floats[8];
	double doubles[4];
	uint8_t bytes[32];
};

struct machine {
	union vector registers[REGISTERS], cells[CELLS];
	uint8_t conditions[32];
} __attribute__((aligned(32)));

struct program {
	uint64_t seed;
	uint8_t *code;
	size_t size;
	bool vex, single, with_fma, only_grows, negates;
	unsigned int registers, width, conditions, packed_eighths;
	uint32_t written;
};

static uint8_t *arena;
static size_t arena_used;

static unsigned int below(struct program *program, unsigned int limit)
{
	return next_random(&program->seed) % limit;
}

#define put(program, mnemonic, ...)                                        \
	put_operands(program, mnemonic, (struct operand[]){ __VA_ARGS__ }, \
		     ARRAY_SIZE(((struct operand[]){ __VA_ARGS__ })))

static void put_operands(struct program *program, ZydisMnemonic mnemonic,
			 const struct operand *operands, unsigned int count)
{
	struct instruction built;

	ck_assert(instruction_build(&built, mnemonic, operands, count));
	memcpy(program->code + program->size, built.bytes, built.length);
	program->size += built.length;
	program->written |= built.vectors_written;
	if (instruction_memory(&built) &&
	    instruction_memory(&built)->base == ZYDIS_REGISTER_RIP) {
		int32_t distance = SIGNS_AT - program->size;

		memcpy(program->code + program->size - 4, &distance, 4);
	}
}

static struct operand any_register(struct program *program, unsigned int size)
{
	return op_vector(below(program, program->registers), size);
}

static struct operand any_cell(struct program *program, unsigned int size)
{
	return op_memory(ZYDIS_REGISTER_RDI,
			 offsetof(struct machine, cells) +
				 32 * below(program, CELLS),
			 size);
}

static void put_arithmetic(struct program *program)
{
#define SHAPES_OF(stem)                                            \
	{                                                          \
		M(stem##SS), M(stem##SD), M(stem##PS), M(stem##PD) \
	}
	static const ZydisMnemonic legacy[][SHAPES] = {
		[FP_ADD] = SHAPES_OF(ADD),
		[FP_SUBTRACT] = SHAPES_OF(SUB),
		[FP_MULTIPLY] = SHAPES_OF(MUL)
	};
	bool packed = below(program, 8) < program->packed_eighths;
	struct simd simd = { .kind = FP_ADD + below(program, 3),
			     .shape = 2 * packed + !program->single,
			     .order = below(program, ORDERS) };
	unsigned int size = packed ? program->width : simd_element_size(simd);
	struct operand target = any_register(program, size);
	struct operand source = below(program, 3) ?
					any_register(program, size) :
					any_cell(program, size);
	ZydisMnemonic mnemonic;

	if (program->only_grows && simd.kind == FP_SUBTRACT)
		simd.kind = FP_ADD;
	if (program->with_fma && below(program, 2))
		simd.kind = FP_FMA + below(program, 3 + program->negates);
	mnemonic = simd_mnemonic(simd, simd.kind);
	if (simd_is_fma(simd) && packed && program->negates &&
	    !below(program, 3))
		mnemonic = (const ZydisMnemonic[]){
			M(VFMADDSUB132PD), M(VFMSUBADD213PD), M(VFMSUBADD231PD),
			M(VFMSUBADD132PS), M(VFMADDSUB213PS), M(VFMADDSUB231PS)
		}[3 * program->single + simd.order];
	if (program->vex)
		put(program, mnemonic, target, any_register(program, size),
		    source);
	else
		put(program, legacy[simd.kind][simd.shape], target, source);
}

static void put_condition(struct program *program, ZydisMnemonic set)
{
	size_t offset =
		offsetof(struct machine, conditions) + program->conditions++;

	put(program, set, op_memory(ZYDIS_REGISTER_RDI, (int64_t)offset, 1));
}

static void put_step(struct program *program)
{
	unsigned int width = program->width, kind = below(program, 16);
	ZydisMnemonic move = program->vex ? M(VMOVUPS) : M(MOVUPS);
	struct operand reg = any_register(program, width);
	struct operand signs = op_memory(ZYDIS_REGISTER_RIP, 0, width);
	struct operand slot = op_memory(ZYDIS_REGISTER_RSP, -32, width);

	if (kind == 0) {
		put(program, move, reg, any_register(program, width));
	} else if (kind == 1) {
		put(program, move, reg, any_cell(program, width));
	} else if (kind <= 3) {
		put(program, move, any_cell(program, width), reg);
	} else if (kind == 4) {
		put(program, move, slot, reg);
		put(program, move, any_register(program, width), slot);
	} else if (kind == 5 && program->conditions < 32) {
		/* The flags live across some arithmetic. */
		put(program, M(CMP), op_register(ZYDIS_REGISTER_RDI),
		    op_immediate(below(program, 2) - 1L));
		put_arithmetic(program);
		put_condition(program, below(program, 2) ? M(SETB) : M(SETLE));
	} else if (kind == 7 && program->conditions < 32) {
		static const ZydisMnemonic comparisons[2][2] = {
			{ M(UCOMISD), M(UCOMISS) },
			{ M(VUCOMISD), M(VUCOMISS) },
		};

		put_arithmetic(program);
		put(program, comparisons[program->vex][program->single],
		    any_register(program, 16), any_register(program, 16));
		put_condition(program, below(program, 2) ? M(SETB) : M(SETP));
	} else if (kind == 6 && program->negates) {
		if (program->vex)
			put(program, M(VXORPS), reg,
			    any_register(program, width), signs);
		else
			put(program, M(XORPS), reg, signs);
	} else {
		put_arithmetic(program);
	}
}

static void fill(struct program *program, union vector *vector,
		 const double *values, unsigned int count)
{
	for (int lane = 0; lane < 8; lane++) {
		double value = values[below(program, count)];

		if (program->single)
			vector->floats[lane] = (float)value;
		else
			vector->doubles[lane / 2] = value;
	}
}

static void generate(struct program *program)
{
	program->code = arena;
	program->vex = program->with_fma || below(program, 2);
	program->single = below(program, 2);
	program->packed_eighths = below(program, 2) ? 1 : 7;
	program->width = program->vex && below(program, 2) ? 32 : 16;
	program->registers =
		(const unsigned int[]){ 2, 4, 8, 16 }[below(program, 4)];
	fill(program, (union vector *)(arena + SIGNS_AT), (double[]){ -0.0 },
	     1);
	for (unsigned int steps = 4 + below(program, 28); steps; steps--)
		put_step(program);
	/* Half the programs leave no register unused. */
	for (unsigned int i = below(program, 2) * program->registers; i--;)
		put(program, program->vex ? M(VMOVUPS) : M(MOVUPS),
		    op_memory(ZYDIS_REGISTER_RDI, 32 * i, program->width),
		    op_vector(i, program->width));
	program->code[program->size++] = 0xc3;
}

/* Registers that the program writes are undefined afterwards, but for two. */
static void execute(const struct program *program, struct machine *machine)
{
	union vector after[REGISTERS];

	asm volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
		     "vmovups 32*\\n(%0), %%ymm\\n\n.endr\n"
		     "sub $128, %%rsp; call *%1; add $128, %%rsp\n"
		     ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
		     "vmovups %%ymm\\n, 32*\\n(%2)\n.endr\n"
		     "vzeroupper"
		     :
		     : "D"(machine), "a"(program->code), "c"(after)
		     : "memory", "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",
		       "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
		       "xmm12", "xmm13", "xmm14", "xmm15");
	for (unsigned int i = 0; i < REGISTERS; i++)
		if (i < 2 || !(program->written & BIT(i)))
			memcpy(&machine->registers[i], &after[i],
			       program->vex ? 32 : 16);
}

static uint64_t allocate(struct copier_host *host, size_t size, bool executable)
{
	(void)host, (void)executable;
	size = roundup(size, 64);
	arena_used += size;
	ck_assert_uint_le(arena_used, ARENA_SIZE);
	return (uintptr_t)arena + arena_used - size;
}

/* Gives the number of instructions that were changed. */
static unsigned int apply(struct program *program, struct arithmetic arithmetic,
			  bool is_placebo)
{
	struct segment segment = { .file_size = COPY_AT,
				   .memory_size = COPY_AT,
				   .flags = PF_R | PF_X };
	struct binary binary = { .image = arena,
				 .size = COPY_AT,
				 .segments = { &segment, 1, 1 },
				 .end = COPY_AT };
	struct function function = { .size = program->size, .link_order = 1 };
	struct copier_host host = { .allows = allow,
				    .changed = ignore_site,
				    .allocate = allocate };
	struct pass_list passes = { 0 };
	struct copier_job job = {
		.subject = { .arithmetic = &arithmetic,
			     .binary = &binary,
			     .function = &function,
			     .bias = (uintptr_t)arena,
			     .compiler = below(program, 2) ? COMPILER_GCC :
							     COMPILER_GO,
			     .is_placebo = is_placebo },
		.functions = &(function_list){ &function, 1, 1 },
		.passes = &passes,
		.host = &host,
		.arrivals = &(offset_list){ 0 },
	};
	const char *refusal;
	struct copy copy;
	unsigned int sites;

	arena_used = COPY_AT;
	passes_select(&passes, &arithmetic);
	ck_assert_msg(!copy_function(&job, &copy, &refusal), "%s", refusal);
	if (copy.bytes.count) {
		memcpy(arena + (copy.address - (uintptr_t)arena),
		       copy.bytes.items, copy.bytes.count);
		program->code += copy.address - (uintptr_t)arena +
				 copy.entries.items[0].offset;
	}
	sites = copy.sites;
	copy_free(&copy);
	return sites;
}

enum inputs {
	EXACT,
	INVALID,
	NEGATIVE_NAN,
	ANY /* for a placebo, which must change nothing at all */
};

static const double input_values[][5] = {
	[EXACT] = { 1, -1, 2, 3, 0.5 },
	/* A NaN that is made from these is positive... */
	[INVALID] = { 0, 1, -2, INFINITY, -INFINITY },
	/* ...and one that is only passed on keeps its sign. */
	[NEGATIVE_NAN] = { 1, 2, 1, 0.5, -NAN },
	[ANY] = { 0.1, -1.0 / 3, 1e30, 0.7, INFINITY },
};

static const struct property {
	enum inputs inputs;
	struct arithmetic arithmetic;
} properties[] = {
	{ EXACT, { .of[SETTING_FMA] = FMA_FUSE } },
	{ EXACT,
	  { .of[SETTING_FMA] = FMA_FUSE,
	    .of[SETTING_FMA_TIE] = FMA_TIE_SECOND,
	    .of[SETTING_NAN] = true } },
	{ EXACT, { .of[SETTING_FMA] = FMA_SPLIT } },
	{ INVALID, { .of[SETTING_NAN] = true } },
	{ INVALID, { .of[SETTING_NAN] = true, .of[SETTING_FMA] = FMA_FUSE } },
	{ INVALID, { .of[SETTING_NAN] = true, .of[SETTING_FMA] = FMA_SPLIT } },
	{ NEGATIVE_NAN, { .of[SETTING_NAN] = true } },
	{ NEGATIVE_NAN,
	  { .of[SETTING_NAN] = true, .of[SETTING_FMA] = FMA_FUSE } },
	{ ANY, { .of[SETTING_NAN] = true, .of[SETTING_FMA] = FMA_FUSE } },
	{ ANY, { .of[SETTING_NAN] = true, .of[SETTING_FMA] = FMA_SPLIT } },
};

static void clear_nan_signs(const struct program *program, union vector *vector)
{
	for (int lane = 0; lane < 8; lane++) {
		if (program->single && isnan(vector->floats[lane]))
			vector->floats[lane] = NAN;
		if (!program->single && isnan(vector->doubles[lane / 2]))
			vector->doubles[lane / 2] = NAN;
	}
}

static unsigned int check_program(const struct property *property,
				  uint64_t seed)
{
	bool is_placebo = property->inputs == ANY;
	struct program program = {
		.seed = seed,
		.with_fma = property->arithmetic.of[SETTING_FMA] == FMA_SPLIT,
		.negates = property->inputs == EXACT || is_placebo,
		.only_grows = property->inputs == NEGATIVE_NAN
	};
	struct machine expected = { 0 }, actual;
	union vector *vectors = (union vector *)&expected;
	unsigned int sites;

	generate(&program);
	for (int i = 0; i < REGISTERS + CELLS; i++)
		fill(&program, &vectors[i], input_values[property->inputs], 5);
	actual = expected;
	feclearexcept(FE_ALL_EXCEPT);
	execute(&program, &expected);
	if (!is_placebo && fetestexcept(FE_INEXACT))
		return 0;
	for (int i = 0; i < REGISTERS + CELLS && property->inputs == INVALID;
	     i++)
		clear_nan_signs(&program, &vectors[i]);

	sites = apply(&program, property->arithmetic, is_placebo);
	execute(&program, &actual);
	/* The product alone may need rounding. */
	if (!is_placebo && program.with_fma && fetestexcept(FE_INEXACT))
		return 0;
	ck_assert_msg(!memcmp((uint8_t *)&expected, (uint8_t *)&actual,
			      offsetof(struct machine, conditions) + 32),
		      "the program of seed %lu changed", (unsigned long)seed);
	return sites;
}

START_TEST(passes_change_only_what_they_should)
{
	static uint8_t thread_area[THREAD_EXTRA] __attribute__((aligned(4096)));
	unsigned int sites = 0;

	arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ck_assert(arena != MAP_FAILED);
	ck_assert(!syscall(SYS_arch_prctl, ARCH_SET_GS, thread_area));
	for (uint64_t seed = 0; seed < PROGRAMS; seed++)
		sites += check_program(&properties[_i], seed);
	ck_assert_uint_gt(sites, PROGRAMS / 4);
}
END_TEST

void add_tests(TCase *tests)
{
	if (__builtin_cpu_supports("fma") && __builtin_cpu_supports("avx2"))
		tcase_add_loop_test(tests, passes_change_only_what_they_should,
				    0, ARRAY_SIZE(properties));
	else
		puts("ok - passes # SKIP this processor has no FMA or AVX2");
}
