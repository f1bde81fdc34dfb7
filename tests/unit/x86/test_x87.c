// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Random machine code is run as it is, then rewritten and run again. When none of
 * its arithmetic rounds, precision makes no difference, so every register must
 * come out the same. In a placebo that holds however it rounds.
 */
#include <asm/prctl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <xmmintrin.h>

#include "../unit.h"
#include "host.h"
#include "rewrite/x86/passes/list.h"

#define PROGRAMS 400
#define REGISTERS 16
#define PART 0x40000 /* the function, its trampolines, its copy, constants */
#define MXCSR_FLAGS 0x3f

struct state {
	_Alignas(32) uint8_t vectors[2 * REGISTERS][32]; /* half are memory */
};

struct generator {
	uint64_t seed;
	uint8_t *code;
	size_t size;
	unsigned int width; /* of a number, in bytes */
	unsigned int vector_size; /* 32 with AVX */
	unsigned int registers; /* how many it computes with */
	bool is_placebo;
};

static uint8_t *memory;

static unsigned int below(struct generator *g, unsigned int limit)
{
	return next_random(&g->seed) % limit;
}

static void put_bytes(struct generator *g, const void *bytes, size_t size)
{
	memcpy(g->code + g->size, bytes, size);
	g->size += size;
}

static ZydisMnemonic named(const char *prefix, const char *stem,
			   const char *suffix)
{
	char name[32];

	snprintf(name, sizeof(name), "%s%s%s", prefix, stem, suffix);
	for (int i = 1; i <= ZYDIS_MNEMONIC_MAX_VALUE; i++)
		if (!strcmp(ZydisMnemonicGetString(i), name))
			return i;
	return ZYDIS_MNEMONIC_INVALID;
}

/* A combination that has no encoding is left out. */
static void put(struct generator *g, ZydisMnemonic mnemonic,
		const struct operand *operands, unsigned int count)
{
	struct instruction built;
	const struct operand *operand;

	if (!instruction_build(&built, mnemonic, operands, count) ||
	    is_evex(&built))
		return;
	operand = instruction_memory(&built);
	if (operand && operand->base == ZYDIS_REGISTER_RIP) {
		int32_t distance = (int32_t)(operand->value - built.length -
					     (intptr_t)(g->code + g->size));

		memcpy(built.bytes + built.displacement_offset, &distance, 4);
	}
	put_bytes(g, built.bytes, built.length);
}

/* @sources is 1 or 2. Without AVX, the target is the first of two. */
static void put_form(struct generator *g, const char *stem, const char *suffix,
		     struct operand target, int sources, struct operand source,
		     int control)
{
	bool avx = g->vector_size == 32;
	struct operand operands[4] = { target };
	unsigned int count = 1;

	if (avx && sources == 2)
		operands[count++] =
			op_vector(below(g, g->registers), target.size);
	operands[count++] = source;
	if (control >= 0)
		operands[count++] = op_immediate(control);
	put(g, named(avx ? "v" : "", stem, suffix), operands, count);
}

static struct operand any_vector(struct generator *g, unsigned int size)
{
	return op_vector(below(g, g->registers), size);
}

static struct operand any_memory(struct generator *g, unsigned int size)
{
	return op_memory(ZYDIS_REGISTER_RDI, (REGISTERS + below(g, 4)) * 32,
			 size);
}

static struct operand any_source(struct generator *g, unsigned int size)
{
	return below(g, 3) ? any_vector(g, size) : any_memory(g, size);
}

enum constant {
	SIGNS,
	MAGNITUDES,
	TWOS,
};

static struct operand constant(enum constant which, unsigned int size)
{
	return op_memory(ZYDIS_REGISTER_RIP,
			 (intptr_t)(memory + 3 * PART + which * 32), size);
}

static const char *suffix_of(const struct generator *g, bool scalar)
{
	static const char *const suffixes[] = { "ps", "pd", "ss", "sd" };

	return suffixes[2 * scalar + (g->width == 8)];
}

static void put_arithmetic(struct generator *g, unsigned int size)
{
	static const char *const stems[] = {
		"add",	  "sub",      "add",	   "sub",	 "mul",
		"min",	  "max",      "div",	   "hadd",	 "hsub",
		"addsub", "fmsub231", "fnmadd213", "fmaddsub132"
	};
	const char *stem = stems[below(g, ARRAY_SIZE(stems))];
	bool scalar = below(g, 2);
	unsigned int read = scalar ? g->width : size;

	put_form(g, stem, suffix_of(g, scalar),
		 any_vector(g, scalar ? 16 : size), 2,
		 strcmp(stem, "div") ? any_source(g, read) :
				       constant(TWOS, read),
		 -1);
}

static void put_shuffle(struct generator *g, unsigned int size)
{
	static const struct {
		const char *stem, *suffix; /* NULL for that of the width */
		int sources, has_control;
	} forms[] = {
		{ "unpckl", NULL, 2, 0 },
		{ "unpckh", NULL, 2, 0 },
		{ "shuf", NULL, 2, 1 },
		{ "blend", NULL, 2, 1 },
		{ "permil", NULL, 1, 1 },
		{ "movhl", "ps", 2, 0 },
		{ "movlh", "ps", 2, 0 },
		{ "movddup", "", 1, 0 },
		{ "perm2f128", "", 2, 1 },
		{ "perm", "pd", 1, 1 },
		{ "movq", "", 1, 0 },
		{ "mova", NULL, 1, 0 },
		{ "mova", NULL, 1, 0 },
		{ "movsd", "", 2, 0 },
		/* These would tear a double apart. */
		{ "movss", "", 2, 0 },
		{ "movshdup", "", 1, 0 },
		{ "movsldup", "", 1, 0 },
		{ "insert", "ps", 2, 1 },
		{ "pshufd", "", 1, 1 },
	};
	unsigned int which =
		below(g, ARRAY_SIZE(forms) - (g->width == 8 ? 5 : 0));

	put_form(g, forms[which].stem,
		 forms[which].suffix ?: suffix_of(g, false),
		 any_vector(g, size), forms[which].sources, any_source(g, size),
		 forms[which].has_control ? (int)below(g, 256) : -1);
}

static void put_transfer(struct generator *g, unsigned int size)
{
	struct operand rax = op_register(g->width == 8 ? ZYDIS_REGISTER_RAX :
							 ZYDIS_REGISTER_EAX);
	const char *scalar = suffix_of(g, true),
		   *through = g->width == 8 ? "q" : "d";
	struct operand low = any_vector(g, 16), whole = any_vector(g, size);

	switch (below(g, 10)) {
	case 0:
		return put_form(g, "mov", scalar, low, 1,
				any_memory(g, g->width), -1);
	case 1:
		return put_form(g, "mov", scalar, any_memory(g, g->width), 1,
				low, -1);
	case 2:
		return put_form(g, "movu", "ps", any_memory(g, size), 1, whole,
				-1);
	case 3:
		return put_form(g, below(g, 2) ? "movh" : "movl", "ps", low, 2,
				any_memory(g, 8), -1);
	case 4:
		return put_form(g, "movh", "ps", any_memory(g, 8), 1, low, -1);
	case 5:
		put_form(g, "mov", through, rax, 1, any_vector(g, 16), -1);
		return put_form(g, "mov", through, low, 1, rax, -1);
	case 6:
		put_form(g, g->width == 8 ? "cvttsd" : "cvttss", "2si", rax, 1,
			 any_vector(g, 16), -1);
		return put_form(g, "cvtsi2", scalar, low, 2, rax, -1);
	case 7:
		return put_form(g, "broadcast", scalar, whole, 1,
				any_source(g, g->width), -1);
	case 8:
		return put_form(g, "extractf128", "", any_source(g, 16), 1,
				whole, (int)below(g, 2));
	default:
		return put_form(g, "insertf128", "", whole, 2,
				any_source(g, 16), (int)below(g, 2));
	}
}

static void put_bitwise(struct generator *g, const char *stem,
			struct operand to, struct operand from)
{
	bool avx = g->vector_size == 32;

	put(g, named(avx ? "v" : "", stem, "ps"),
	    (struct operand[]){ to, avx ? to : from, from }, 2 + avx);
}

/* The mask is used up at once, since as a number it is a NaN. */
static void put_selection(struct generator *g, struct operand mask)
{
	bool avx = g->vector_size == 32,
	     scalar = mask.size == 16 && below(g, 2);
	unsigned int number = vector_number(&mask), form = below(g, 4);
	struct operand copy = op_vector((number + 1) % REGISTERS, mask.size);
	struct operand a = op_vector((number + 2) % REGISTERS, mask.size);
	struct operand b = op_vector((number + 3) % REGISTERS, mask.size);

	if (!scalar) {
		put_form(g, "cmp", suffix_of(g, false), mask, 2,
			 any_source(g, mask.size), (int)below(g, avx ? 32 : 8));
	} else {
		/* The other lanes of the mask must be clear, not numbers. */
		put_form(g, "movs", g->width == 8 ? "d" : "s", mask, 1,
			 any_memory(g, g->width), -1);
		put(g, named(avx ? "v" : "", "cmp", suffix_of(g, true)),
		    (struct operand[]){ mask, avx ? mask : a,
					avx ? a : op_immediate(1),
					op_immediate(5) },
		    3 + avx);
	}
	if (form == 0 && avx) {
		put(g, named("v", "blendv", suffix_of(g, false)),
		    (struct operand[]){ mask, a, b, mask }, 4);
	} else if (form == 1) {
		put_bitwise(g, below(g, 2) ? "and" : "andn", mask, a);
	} else {
		put_form(g, "mova", "ps", copy, 1, mask, -1);
		put_bitwise(g, "andn", copy, b);
		put_bitwise(g, "and", mask, a);
		put_bitwise(g, "or", form == 2 ? mask : copy,
			    form == 2 ? copy : mask);
	}
}

/* After a trip through memory, the pass cannot tell which mask it is. */
static void put_hidden_mask(struct generator *g, struct operand target)
{
	static const char *const stems[] = { "xor", "and", "or", "and" };
	unsigned int which = below(g, ARRAY_SIZE(stems));
	struct operand mask = op_vector(
		(vector_number(&target) + 1) % REGISTERS, target.size);
	struct operand hideout = op_memory(
		ZYDIS_REGISTER_RDI, (2 * REGISTERS - 1) * 32, target.size);

	put_form(g, "movu", "ps", mask, 1,
		 constant(which == 1 ? MAGNITUDES : SIGNS, mask.size), -1);
	put_form(g, "movu", "ps", hideout, 1, mask, -1);
	put_form(g, "movu", "ps", mask, 1, hideout, -1);
	put_form(g, "add", suffix_of(g, true),
		 op_vector(vector_number(&target), 16), 2,
		 any_memory(g, g->width), -1);
	put_bitwise(g, stems[which], target, mask);
	put_form(g, "movu", "ps", mask, 1, any_memory(g, mask.size), -1);
}

static void put_logic(struct generator *g, unsigned int size)
{
	struct operand target = any_vector(g, size), narrow = any_vector(g, 16);
	bool wide = g->width == 8;

	switch (below(g, 7)) {
	case 0:
		return put_form(g, below(g, 2) ? "xor" : "or", "ps", target, 2,
				constant(SIGNS, size), -1);
	case 1:
		return put_form(g, "and", "ps", target, 2,
				constant(MAGNITUDES, size), -1);
	case 2:
		return put_selection(g, target);
	case 3:
		put_form(g, wide ? "cvtpd2ps" : "cvtps2pd", "", narrow, 1,
			 any_vector(g, 16), -1);
		return put_form(g, wide ? "cvtps2pd" : "cvtpd2ps", "", narrow,
				1, narrow, -1);
	case 4:
		return put_form(g, "round", suffix_of(g, false), target, 1,
				any_vector(g, size), 9);
	case 5:
		return put_hidden_mask(g, target);
	default:
		/* The program fills some of the x87 stack itself. */
		for (int depth = (int)below(g, 9), i = -depth; i <= depth; i++)
			if (i)
				put_bytes(g, i < 0 ? "\xd9\xe8" : "\xdd\xd8",
					  2);
			else
				put_arithmetic(g, size);
	}
}

static void put_run(struct generator *g)
{
	for (unsigned int left = below(g, 8); left; left--) {
		unsigned int size = below(g, 2) ? 16 : g->vector_size;
		unsigned int kind = below(g, 10);

		if (kind < 4)
			put_arithmetic(g, size);
		else if (kind < 6)
			put_shuffle(g, size);
		else if (kind < 9)
			put_transfer(g, size);
		else
			put_logic(g, size);
	}
}

static void put_branch(struct generator *g, const char *opcode, size_t target)
{
	int32_t distance = (int32_t)(target - g->size - strlen(opcode) - 4);

	put_bytes(g, opcode, strlen(opcode));
	put_bytes(g, &distance, sizeof(distance));
}

/* Flags stay live over the code between the comparison and the branch. */
static void put_condition(struct generator *g)
{
	size_t branch, end;

	put_form(g, "ucomi", suffix_of(g, true), any_vector(g, 16), 1,
		 any_source(g, g->width), -1);
	put_run(g);
	branch = g->size;
	g->size += 6;
	put_run(g);
	end = g->size;
	g->size = branch;
	put_branch(g, below(g, 2) ? "\x0f\x87" : "\x0f\x85", end);
	g->size = end;
}

static struct operand in_frame(unsigned int offset, unsigned int size)
{
	return op_memory(ZYDIS_REGISTER_RSP, offset, size);
}

/* A call as for a NaN, with copies saved around it. Some come back changed. */
static void put_repair(struct generator *g)
{
	struct operand saved[] = { any_vector(g, 16), any_vector(g, 16) };
	size_t branch, end;

	put_arithmetic(g, 16);
	put_form(g, "mova", "ps", saved[1], 1, saved[0], -1);
	put_bytes(g, "\x83\xf9\x02", 3); /* cmp $2, %ecx */
	branch = g->size;
	g->size += 6;
	for (unsigned int i = 0; i < 3; i++)
		put_form(g, "movu", "ps", in_frame(16 * i, 16), 1,
			 i < 2 ? saved[i] : any_vector(g, 16), -1);
	if (below(g, 2))
		put_form(g, "mov", suffix_of(g, true),
			 in_frame(8 * below(g, 4), g->width), 1,
			 any_vector(g, 16), -1);
	put_branch(g, "\xe8", 3 * PART - 1);
	for (unsigned int i = 0; i < 2; i++)
		put_form(g, "movu", "ps", saved[i], 1,
			 in_frame(below(g, 4) ? 16 * i : 8 * below(g, 5), 16),
			 -1);
	end = g->size;
	g->size = branch;
	put_branch(g, "\x0f\x8b", end); /* jnp */
	g->size = end;
}

static void put_all_registers(struct generator *g, bool store)
{
	for (unsigned int i = 0; i < REGISTERS; i++) {
		struct operand vector = op_vector(i, g->vector_size);
		struct operand slot =
			op_memory(ZYDIS_REGISTER_RDI, i * 32, vector.size);

		/* Some are left dead, as they are in real code. */
		if (!store || i >= g->registers || below(g, 3))
			put_form(g, "movu", "ps", store ? slot : vector, 1,
				 store ? vector : slot, -1);
	}
}

static void generate(struct generator *g)
{
	put_bytes(g, "\x48\x83\xec\x38", 4); /* sub $56, %rsp */
	put_all_registers(g, false);
	for (int part = 0; part < 3; part++) {
		size_t loop;

		put_bytes(g, "\xb9\x02\x00\x00\x00", 5); /* mov $2, %ecx */
		loop = g->size;
		put_run(g);
		if (!below(g, 3))
			put_repair(g);
		put_condition(g);
		if (!below(g, 4))
			put_branch(g, "\xe8", 3 * PART - 1);
		put_bytes(g, "\x48\x8d\x49\xff\x85\xc9",
			  6); /* lea -1(%rcx); test */
		if (below(g, 2))
			put_branch(g, "\x0f\x85", loop);
	}
	put_all_registers(g, true);
	put_bytes(g, "\x48\x83\xc4\x38\xc3", 5); /* add $56, %rsp; ret */
}

static void store_number(uint8_t *to, unsigned int width, double number)
{
	memcpy(to,
	       width == 8 ? (void *)&number : (void *)&(float){ (float)number },
	       width);
}

static void fill(struct generator *g, struct state *state)
{
	uint8_t *constants = memory + 3 * PART;

	for (size_t at = 0; at < sizeof(state->vectors); at += g->width)
		store_number(state->vectors[at / 32] + at % 32, g->width,
			     ((int)below(g, 7) - 3) *
				     (g->is_placebo ? 0.37 : 1));
	for (size_t at = 0; at < 32; at += g->width) {
		store_number(constants + SIGNS * 32 + at, g->width, -0.0);
		store_number(constants + TWOS * 32 + at, g->width, 2);
	}
	for (size_t at = 0; at < 32; at++)
		constants[MAGNITUDES * 32 + at] = ~constants[SIGNS * 32 + at];
	constants[-1] = 0xc3;
}

static bool allow_most(struct copier_host *host, uint64_t site,
		       const char *callee)
{
	(void)callee;
	(void)host;
	return site % 11;
}

static uint64_t allocate(struct copier_host *host, size_t size, bool executable)
{
	(void)host, (void)executable;
	return size < PART ? (uintptr_t)memory + 2 * PART : 0;
}

static void install(const struct copy *copy)
{
	memcpy(memory + 2 * PART, copy->bytes.items, copy->bytes.count);
	memcpy(memory, copy->patched.items, copy->patched.count);
	array_for_each(entry, &copy->entries) {
		uint8_t *trampoline =
			memory + entry->original + JUMP_SIZE + PART;

		encode_jump(trampoline, (uintptr_t)trampoline,
			    copy->address + entry->offset);
	}
}

static void rewrite(const struct generator *g, enum float_store float_store,
		    bool (*allows)(struct copier_host *, uint64_t,
				   const char *))
{
	struct segment all = { 0, 0, 4 * PART, 4 * PART, PF_R | PF_X };
	struct binary binary = { .image = memory, .segments = { &all, 1, 1 } };
	struct function function = { .size = g->size, .link_order = 1 };
	struct arithmetic arithmetic = {
		.of[SETTING_X87] = true, .of[SETTING_FLOAT_STORE] = float_store
	};
	struct copier_job job = {
		.subject = { .arithmetic = &arithmetic,
			     .binary = &binary,
			     .function = &function,
			     .bias = (uintptr_t)memory,
			     .is_placebo = g->is_placebo },
		.functions = &(function_list){ &function, 1, 1 },
		.passes = &(struct pass_list){ .count = 1,
					       .passes = { &x87_pass } },
		.host = &(struct copier_host){ .allows = allows,
					       .changed = ignore_site,
					       .allocate = allocate },
		.arrivals = &(offset_list){ 0 },
		.trampoline = PART,
	};
	const char *refusal;
	struct copy copy;

	ck_assert_msg(!copy_function(&job, &copy, &refusal), "it %s", refusal);
	if (copy.bytes.count)
		install(&copy);
	copy_free(&copy);
}

/* Gives whether the arithmetic was exact. The x87 stack must end up empty. */
static bool run(struct state *state)
{
	struct {
		uint32_t control, status, tags, rest[4];
	} environment;

	_mm_setcsr(_mm_getcsr() & ~MXCSR_FLAGS);
	((void (*)(struct state *))memory)(state);
	__asm__ volatile("fnstenv %0; fninit" : "=m"(environment));
	ck_assert_uint_eq(environment.tags & 0xffff, 0xffff);
	ck_assert_uint_eq(environment.status & 0x40, 0);
	return !(_mm_getcsr() & MXCSR_FLAGS);
}

static bool check_program(uint64_t seed, bool is_placebo)
{
	struct generator g = { .seed = seed,
			       .code = memory,
			       .is_placebo = is_placebo };
	bool avx = __builtin_cpu_supports("avx2") &&
		   __builtin_cpu_supports("fma");
	struct state native = { 0 }, rewritten;

	g.width = below(&g, 2) ? 4 : 8;
	g.vector_size = avx && below(&g, 2) ? 32 : 16;
	g.registers = 2 + below(&g, REGISTERS - 1);
	fill(&g, &native);
	generate(&g);
	rewritten = native;
	if (!run(&native) && !is_placebo)
		return false;
	rewrite(&g, below(&g, 4) ? 0 : FLOAT_STORE_ALL, allow_most);
	run(&rewritten);
	ck_assert_msg(!memcmp(native.vectors, rewritten.vectors,
			      sizeof(native.vectors)),
		      "program %lu differs", seed);
	return true;
}

/* Four floats in each register, as long as an x87 with enough registers has them. */
typedef long double long_vectors[REGISTERS][4];

static void put_long_operation(struct generator *g, long_vectors expected)
{
	/* Taking away what was added would look like an idiom for rounding. */
	static const char *const stems[] = { "add", "div", "mul", "mova",
					     "shuf" };
	unsigned int to = below(g, REGISTERS), from = below(g, REGISTERS);
	unsigned int kind = below(g, ARRAY_SIZE(stems)),
		     control = below(g, 256);
	const long double *a = expected[to], *b = expected[from];
	long double result[4];

	put_form(g, stems[kind], "ps", op_vector(to, 16), 2,
		 op_vector(from, 16), kind == 4 ? (int)control : -1);
	for (unsigned int i = 0; i < 4; i++) {
		const long double results[] = {
			a[i] + b[i], a[i] / b[i], a[i] * b[i], b[i],
			(i < 2 ? a : b)[control >> 2 * i & 3]
		};

		result[i] = results[kind];
	}
	memcpy(expected[to], result, sizeof(result));
	/* Changing a general register settles all that was put off. */
	if (!below(g, 8))
		put_bytes(g, "\x31\xc9", 2); /* xor %ecx, %ecx */
}

static void check_precision(uint64_t seed)
{
	struct generator g = { .seed = seed,
			       .code = memory,
			       .vector_size = 16 };
	float numbers[2 * REGISTERS][8];
	long_vectors expected;
	struct state state;

	for (size_t i = 0; i < sizeof(numbers) / sizeof(float); i++)
		numbers[i / 8][i % 8] = (float)(1 + below(&g, 1000)) / 997;
	for (unsigned int i = 0; i < REGISTERS * 4; i++)
		expected[i / 4][i % 4] = numbers[i / 4][i % 4];
	memcpy(&state, numbers, sizeof(state));
	put_all_registers(&g, false);
	for (int i = 0; i < 60; i++)
		put_long_operation(&g, expected);
	put_all_registers(&g, true);
	put_bytes(&g, "\xc3", 1);
	rewrite(&g, 0, allow);
	run(&state);
	memcpy(numbers, &state, sizeof(state));
	for (unsigned int i = 0; i < REGISTERS * 4; i++)
		ck_assert_msg(numbers[i / 4][i % 4] ==
				      (float)expected[i / 4][i % 4],
			      "program %lu gives %a for %La", seed,
			      numbers[i / 4][i % 4], expected[i / 4][i % 4]);
}

static void prepare_process(void)
{
	static _Alignas(4096) uint8_t area[THREAD_EXTRA];

	memory = mmap(NULL, 4 * PART, PROT_READ | PROT_WRITE | PROT_EXEC,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ck_assert(memory != MAP_FAILED);
	ck_assert(!syscall(SYS_arch_prctl, ARCH_SET_GS, area));
}

START_TEST(a_full_stack_loses_no_precision)
{
	prepare_process();
	for (uint64_t seed = 0; seed < 30; seed++)
		check_precision(seed);
}
END_TEST

START_TEST(results_are_unchanged)
{
	const char *wanted = getenv("FPMODE_TEST_PROGRAMS");
	unsigned long count = wanted ? strtoul(wanted, NULL, 10) : PROGRAMS,
		      exact = 0;

	prepare_process();
	for (uint64_t seed = 0; seed < count; seed++)
		exact += check_program(seed, _i);
	ck_assert_uint_gt(exact, count / 4);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, results_are_unchanged, false, true + 1);
	tcase_add_test(tests, a_full_stack_loses_no_precision);
}
