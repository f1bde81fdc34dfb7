// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Random AVX-512 code is run on this processor before and after the passes. Where
 * nothing rounds, and in a placebo, all 32 registers, the masks and memory must
 * come out the same. Lanes that are masked off may raise no flag and no fault.
 */
#include <asm/prctl.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../unit.h"
#include "host.h"
#include "rewrite/x86/passes/count.h"
#include "rewrite/x86/passes/list.h"

#define PROGRAMS 250
#define PART 0x100000 /* the function, its copy, a page to end at, a hole */
#define CELLS 8
#define MASKS 8
#define EDGE_MASK 7 /* its first lane, and some that no instruction has */

struct machine {
	uint8_t vectors[VECTOR_REGISTERS + CELLS][ZMM_SIZE];
	uint64_t masks[MASKS];
};

struct generator {
	uint64_t seed;
	size_t size;
	unsigned int element, registers, masks;
	uint32_t written;
	bool is_placebo;
};

/*
 * In a name, % stands for the type's letter (s or d), @ for the
 * integer of its size (d or q) and $ for its bits. The operands are a vector
 * (v), half of one (h), an xmm (x) or a general register (r), a mask (k) and an
 * immediate. A capital may be memory instead, as may a scalar (S).
 */
static const struct form {
	const char *name, *operands;
} forms[][2] = {
	{ { "addp%", "vvV" } },
	{ { "subp%", "vvV" } },
	{ { "mulp%", "vvV" } },
	{ { "divp%", "vvV" } },
	{ { "minp%", "vvV" } },
	{ { "sqrtp%", "vV" } },
	{ { "adds%", "xxS" } },
	{ { "subs%", "xxS" } },
	{ { "muls%", "xxS" } },
	{ { "divs%", "xxS" } },
	{ { "maxs%", "xxS" } },
	{ { "sqrts%", "xxS" } },
	{ { "mulp%", "vvV" }, { "addp%", "vvV" } },
	{ { "mulp%", "vvV" }, { "subp%", "vvV" } },
	{ { "muls%", "xxS" }, { "adds%", "xxS" } },
	{ { "fmadd231p%", "vvV" } },
	{ { "fmsub132p%", "vvV" } },
	{ { "fnmadd213p%", "vvV" } },
	{ { "fnmsub231p%", "vvV" } },
	{ { "fmaddsub213p%", "vvV" } },
	{ { "fmsubadd231p%", "vvV" } },
	{ { "fmadd213s%", "xxS" } },
	{ { "fnmadd231s%", "xxS" } },
	{ { "cmpp%", "kvVi" } },
	{ { "cmps%", "kxSi" } },
	{ { "ucomis%", "xS" } },
	{ { "getexpp%", "vV" } },
	{ { "scalefs%", "xxS" } },
	{ { "rndscalep%", "vVi" } },
	{ { "movup%", "vV" } },
	{ { "movup%", "Vv" } },
	{ { "movdqu$", "vV" } },
	{ { "movs%", "xxx" } },
	{ { "movs%", "xS" } },
	{ { "blendmp%", "vvV" } },
	{ { "broadcasts%", "vS" } },
	{ { "broadcastf32x4", "vX" } },
	{ { "unpcklp%", "vvV" } },
	{ { "unpckhp%", "vvV" } },
	{ { "shufp%", "vvVi" } },
	{ { "permilp%", "vVi" } },
	{ { "movddup", "vV" } },
	{ { "permpd", "vVi" } },
	{ { "shuff64x2", "vvVi" } },
	{ { "align@", "vvVi" } },
	{ { "extractf64x2", "Xvi" } },
	{ { "extractf64x4", "Hvi" } },
	{ { "insertf64x2", "vvXi" } },
	{ { "insertf64x4", "vvHi" } },
	/* The second of these takes the first's result, and makes it a number again. */
	{ { "cvttp%2@q", "vV" }, { "cvt@q2p%", "vV" } },
	{ { "cvtp%2u@q", "vV" }, { "cvtu@q2p%", "vV" } },
	{ { "cvtts%2usi", "rS" }, { "cvtusi2s%", "xxr" } },
	{ { "cvts%2si", "rS" }, { "cvtsi2s%", "xxr" } },
	{ { "cvtsd2ss", "xxS" }, { "cvtss2sd", "xxx" } },
	{ { "cvtpd2ps", "hV" }, { "cvtps2pd", "vH" } },
	{ { "cvttpd2udq", "hV" }, { "cvtudq2pd", "vH" } },
};

static uint8_t *memory;

static unsigned int below(struct generator *g, unsigned int limit)
{
	return next_random(&g->seed) % limit;
}

static void put_bytes(struct generator *g, const void *bytes, size_t size)
{
	memcpy(memory + g->size, bytes, size);
	g->size += size;
}

static ZydisMnemonic mnemonic_of(const struct generator *g,
				 const struct form *form)
{
	static const char *const letters[2][3] = { { "s", "d", "32" },
						   { "d", "q", "64" } };
	static const char marks[] = "%@$";
	static uint16_t known[2 * ARRAY_SIZE(forms)][2];
	uint16_t *found = &known[form - forms[0]][g->element == 8];
	char name[32] = "v", *end = name + 1;

	for (const char *at = form->name, *mark; *at; at++)
		if ((mark = strchr(marks, *at)))
			end = stpcpy(end,
				     letters[g->element == 8][mark - marks]);
		else
			*end++ = *at;
	while (strcmp(ZydisMnemonicGetString(*found), name) != 0)
		ck_assert_msg(++*found <= ZYDIS_MNEMONIC_MAX_VALUE, "%s", name);
	return *found;
}

/* The registers in use lie on both sides of number 16. */
static unsigned int any_register(struct generator *g)
{
	return (32 + 16 - g->registers / 2 + below(g, g->registers)) % 32;
}

static struct operand in_machine(unsigned int vector, unsigned int size)
{
	return op_memory(ZYDIS_REGISTER_RDI, ZMM_SIZE * vector, size);
}

static struct operand any_operand(struct generator *g, char kind,
				  unsigned int size)
{
	struct operand cell;

	if (kind == 'i')
		return op_immediate(below(g, 32));
	if (kind == 'r')
		return op_integer(0, g->element);
	if (kind == 'k')
		return op_register(ZYDIS_REGISTER_K0 + below(g, g->masks));
	if (strchr("hH", kind))
		size /= 2;
	if (strchr("xXS", kind))
		size = kind == 'S' ? g->element : XMM_SIZE;
	if (kind >= 'a' || below(g, 2))
		return op_vector(any_register(g), size);
	cell = in_machine(VECTOR_REGISTERS + below(g, CELLS), size);
	cell.broadcast = kind == 'V' && !below(g, 3) ? g->element : 0;
	return cell;
}

/* False, with nothing put, for a combination that has no encoding. */
static bool put(struct generator *g, ZydisMnemonic mnemonic,
		const struct operand *operands, unsigned int count,
		struct evex evex)
{
	struct instruction built;

	if (!instruction_build_evex(&built, mnemonic, operands, count, evex) ||
	    built.is_abstract)
		return false;
	put_bytes(g, built.bytes, built.length);
	g->written |= built.vectors_written;
	return true;
}

/* Its last source is *@link if that is set, and its result goes there. */
static bool put_form(struct generator *g, const struct form *form,
		     unsigned int size, struct operand *link)
{
	ZydisMnemonic mnemonic = mnemonic_of(g, form);
	unsigned int count = strlen(form->operands);
	struct operand operands[OPERANDS_MAX] = { 0 };
	struct operand *last = &operands[count - 1];
	/* What a conversion left in the other lanes would be of the wrong type. */
	bool converts = form->name[0] == 'c' && form->name[1] == 'v';
	struct evex evex = { .mask = below(g, 2) * below(g, g->masks) };

	for (unsigned int i = 0; i < count; i++)
		operands[i] = any_operand(g, form->operands[i], size);
	if (link->kind)
		*last = *link;
	if (vector_bit(link))
		operands[0] = op_part(*link, 0, operands[0].size);
	if (g->is_placebo && !below(g, 3))
		evex.rounding = EMBEDDED_NEAREST + below(g, 5);
	/* Only the first lane lies before a page that cannot be read. */
	if (g->masks == MASKS && last->kind == OPERAND_MEMORY &&
	    !last->broadcast && last->size == size && !below(g, 4) &&
	    fp_is(&fp_table[mnemonic], FP_ARITHMETIC)) {
		*last = op_memory(ZYDIS_REGISTER_RSI, -(int)g->element, size);
		evex.mask = EDGE_MASK;
	}
	evex.zeroes = evex.mask && vector_bit(operands) &&
		      (converts || below(g, 2));
	*link = operands[0];
	return operands[0].reg != ZYDIS_REGISTER_K0 + EDGE_MASK &&
	       put(g, mnemonic, operands, count, evex);
}

static void put_run(struct generator *g)
{
	for (unsigned int left = below(g, 7); left; left--) {
		const struct form *pair = forms[below(g, ARRAY_SIZE(forms))];
		unsigned int size = below(g, 2) ? ZMM_SIZE : 16 << below(g, 2);
		struct operand link = { 0 };
		struct generator before = *g;

		if ((strstr(pair->name, "d2") && g->element == 4) ||
		    !put_form(g, pair, size, &link) ||
		    (pair[1].name && !put_form(g, pair + 1, size, &link)))
			g->size = before.size, g->written = before.written;
	}
}

/* A loop, whose body goes twice round a part that the flags may skip. */
static void generate(struct generator *g)
{
	size_t loop, branch;
	int32_t distance;

	put_bytes(g, "\xb9\x02\x00\x00\x00\x85\xc9",
		  7); /* mov $2, %ecx; test */
	loop = g->size;
	put_run(g);
	put_bytes(g, "\x0f\x82\0\0\0\0", 6); /* jb */
	branch = g->size;
	put_run(g);
	distance = (int32_t)(g->size - branch);
	memcpy(memory + branch - 4, &distance, 4);
	put_run(g);
	put_bytes(g, "\xff\xc9\x0f\x85", 4); /* dec %ecx; jnz */
	distance = (int32_t)(loop - g->size - 4);
	put_bytes(g, &distance, 4);
	/* Some are left dead, and some are not even named. */
	for (unsigned int left = below(g, 3 * g->registers); left; left--) {
		unsigned int number = any_register(g);

		put(g, ZYDIS_MNEMONIC_VMOVUPS,
		    (struct operand[]){ in_machine(number, ZMM_SIZE),
					op_vector(number, ZMM_SIZE) },
		    2, (struct evex){ 0 });
	}
	put_bytes(g, "\xc3", 1);
}

static void fill(struct generator *g, struct machine *machine)
{
	static const double values[2][8] = {
		{ 1, -1, 2, 4, 0.25, 1, 4, 0 },
		{ 0.1, -1.0 / 3, 1e30, 0.7, INFINITY, 0, -5e9, 1e-39 },
	};

	for (size_t at = 0; at < sizeof(machine->vectors); at += g->element) {
		double value = values[g->is_placebo][below(g, 8)];

		memcpy(machine->vectors[at / ZMM_SIZE] + at % ZMM_SIZE,
		       g->element == 8 ? (void *)&value :
					 &(float){ (float)value },
		       g->element);
	}
	for (unsigned int i = 0; i < MASKS; i++)
		machine->masks[i] = next_random(&g->seed);
	machine->masks[EDGE_MASK] = 1 | UINT64_MAX << ZMM_SIZE / g->element;
}

#define EACH_MASK ".irp n,0,1,2,3,4,5,6,7\n"
#define EACH_VECTOR                                                       \
	".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21," \
	"22,23,24,25,26,27,28,29,30,31\n"

/* Gives the flags. Of the registers that it writes, only two are results. */
static __attribute__((noinline)) int
execute(const struct generator *g, const void *code, struct machine *machine)
{
	uint8_t after[VECTOR_REGISTERS][ZMM_SIZE];
	int flags;

	feclearexcept(FE_ALL_EXCEPT);
	asm volatile(EACH_VECTOR
		     "vmovups 64*\\n(%0), %%zmm\\n\n.endr\n" //
		     EACH_MASK "kmovq %c4+8*\\n(%0), %%k\\n\n.endr\n"
		     "sub $128, %%rsp; call *%2; add $128, %%rsp\n" //
		     EACH_VECTOR "vmovups %%zmm\\n, 64*\\n(%3)\n.endr\n" //
		     EACH_MASK "kmovq %%k\\n, %c4+8*\\n(%0)\n.endr\n"
		     "vzeroupper"
		     :
		     : "D"(machine), "S"(memory + 3 * PART), "d"(code),
		       "b"(after), "i"(offsetof(struct machine, masks))
		     : "memory", "cc", "rax", "rcx", "xmm0", "xmm1", "xmm2",
		       "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",
		       "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
	flags = fetestexcept(FE_ALL_EXCEPT);
	for_each_bit(number, ~g->written | 0x3)
		memcpy(machine->vectors[number], after[number], ZMM_SIZE);
	return flags;
}

static uint64_t allocate(struct copier_host *host, size_t size, bool executable)
{
	(void)host, (void)executable;
	return size < PART ? (uintptr_t)memory + PART : 0;
}

static void show(struct copier_host *host, const char *line)
{
	(void)host;
	puts(line);
}

static long assign_counter(struct count_sink *sink, const struct binary *binary,
			   uint64_t address, enum operation operation)
{
	(void)sink, (void)binary, (void)address, (void)operation;
	return 0;
}

/* Gives where to enter the result, and adds to *@sites. */
static const void *rewrite(const struct generator *g,
			   const struct arithmetic *arithmetic,
			   unsigned int *sites)
{
	struct segment all = { 0, 0, PART, PART, PF_R | PF_X };
	struct binary binary = { .image = memory, .segments = { &all, 1, 1 } };
	struct function function = { .size = g->size, .link_order = 1 };
	struct count_sink sink = { assign_counter };
	struct pass counting = count_pass(&sink);
	struct pass_list passes = { 0 };
	struct copier_job job = {
		.subject = { .arithmetic = arithmetic,
			     .binary = &binary,
			     .function = &function,
			     .bias = (uintptr_t)memory,
			     .compiler = COMPILER_GCC,
			     .is_placebo = g->is_placebo },
		.functions = &(function_list){ &function, 1, 1 },
		.passes = &passes,
		.host = &(struct copier_host){ .allows = allow,
					       .changed = ignore_site,
					       .show = show,
					       .allocate = allocate },
		.arrivals = &(offset_list){ 0 },
		.dumps = getenv("FPMODE_DUMP"),
	};
	const uint8_t *entry = memory;
	const char *refusal;
	struct copy copy;

	passes_select(&passes, arithmetic);
	if (!passes.count)
		passes.passes[passes.count++] = &counting;
	ck_assert_msg(!copy_function(&job, &copy, &refusal), "it %s", refusal);
	if (copy.entries.count) {
		memcpy(memory + PART, copy.bytes.items, copy.bytes.count);
		entry += PART + copy.entries.items[0].offset;
	}
	*sites += copy.sites;
	copy_free(&copy);
	return entry;
}

static const struct arithmetic modes[] = {
	{ .of = { 0 } }, /* counting */
	{ .of[SETTING_FMA] = FMA_SPLIT },
	{ .of[SETTING_FMA] = FMA_FUSE },
	{ .of[SETTING_NAN] = true, .of[SETTING_CONVERT] = CONVERT_SATURATE },
	{ .of[SETTING_X87] = true },
	{ .of[SETTING_X87] = true,
	  .of[SETTING_FMA] = FMA_SPLIT,
	  .of[SETTING_NAN] = true,
	  .of[SETTING_CONVERT] = CONVERT_SATURATE },
};

static void check_program(const struct arithmetic *mode, uint64_t seed,
			  unsigned int *sites)
{
	struct generator g = { .seed = seed, .is_placebo = seed % 2 };
	struct machine native, rewritten;
	int flags;

	g.element = 4 << below(&g, 2);
	g.registers = 2 << below(&g, 5);
	g.masks = 2 << below(&g, 3);
	fill(&g, &native);
	generate(&g);
	rewritten = native;
	if (execute(&g, memory, &native) && !g.is_placebo)
		return;
	flags = execute(&g, rewrite(&g, mode, sites), &rewritten);
	/* A product alone may round, where its FMA did not. */
	if (!g.is_placebo && flags == FE_INEXACT &&
	    (mode->of[SETTING_FMA] == FMA_SPLIT || mode->of[SETTING_X87]))
		return;
	ck_assert_msg(g.is_placebo || !flags, "program %lu raises %#x", seed,
		      flags);
	ck_assert_msg(!memcmp(&native, &rewritten, sizeof(native)),
		      "program %lu differs", seed);
}

START_TEST(passes_change_only_what_they_should)
{
	static _Alignas(4096)
		uint8_t area[THREAD_EXTRA + sizeof(struct counter)];
	const char *wanted = getenv("FPMODE_TEST_PROGRAMS");
	unsigned long count = wanted ? strtoul(wanted, NULL, 10) : PROGRAMS;
	unsigned int sites = 0;

	memory = mmap(NULL, 4 * PART, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
		      -1, 0);
	ck_assert(!mprotect(memory, 3 * PART,
			    PROT_READ | PROT_WRITE | PROT_EXEC));
	ck_assert(!syscall(SYS_arch_prctl, ARCH_SET_GS, area));
	for (uint64_t seed = 0; seed < count; seed++)
		check_program(&modes[_i], seed, &sites);
	ck_assert_uint_gt(sites, count / 50);
}
END_TEST

void add_tests(TCase *tests)
{
	if (host_has_avx512())
		tcase_add_loop_test(tests, passes_change_only_what_they_should,
				    0, ARRAY_SIZE(modes));
	else
		puts("ok - evex # SKIP this processor has no AVX-512");
}
