// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --libm=fused and --libm=unfused. On arm64, ppc64le, s390x, riscv64 and armhf,
 * glibc's maths is compiled from the same C as on x86-64. All but the last have
 * FMA, so there gcc fuses all of it, and not only the few functions of which
 * x86-64 has a variant for FMA. Two functions are written otherwise.
 */
#include "rewrite/x86/passes/libc/routine.h"

#define XMM(number) op_vector(number, 16)

/* Veltkamp's splitting, by 2^27 + 1, works only if nothing is fused. */
#define SPLITTER 0x1.0000002p27
/* Below this hypot() scales its arguments, and no other function has it. */
#define HYPOT_THRESHOLD 0x1p-459

static bool reads_constant(const struct rewrite *rewrite, double wanted)
{
	array_for_each(instruction, &rewrite->code->instructions) {
		const struct operand *memory = instruction_memory(instruction);
		const uint8_t *bytes =
			memory && memory->size >= sizeof(wanted) ?
				rewrite_read_constant(rewrite, memory) :
				NULL;

		/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the very bits. */
		if (bytes && !memcmp(bytes, &wanted, sizeof(wanted)))
			return true;
	}
	return false;
}

/* Leave the bits of the larger magnitude in rax, and of the smaller in rcx. */
static void order_arguments(struct rewrite *rewrite, uint32_t original)
{
	emit(rewrite, MOVQ, REG(RAX), XMM(0));
	emit(rewrite, MOVQ, REG(RCX), XMM(1));
	emit(rewrite, BTR, REG(RAX), op_immediate(63));
	emit(rewrite, BTR, REG(RCX), op_immediate(63));
	emit(rewrite, MOV, REG(RDX), REG(RAX));
	emit(rewrite, CMP, REG(RAX), REG(RCX));
	emit(rewrite, CMOVB, REG(RAX), REG(RCX));
	emit(rewrite, CMOVB, REG(RCX), REG(RDX));

	/* What may overflow, a zero and a negligible term are the same everywhere. */
	emit(rewrite, CMP, REG(RAX), op_double(rewrite, 0x1p1023));
	emit(rewrite, JNB, op_label(original));
	emit(rewrite, TEST, REG(RCX), REG(RCX));
	emit(rewrite, JZ, op_label(original));
	emit(rewrite, MOV, REG(RDX), REG(RAX));
	emit(rewrite, SUB, REG(RDX), REG(RCX));
	emit(rewrite, CMP, REG(RDX), op_quad(rewrite, 54ULL << 52));
	emit(rewrite, JNB, op_label(original));
}

/* Leave in xmm4 a power of two that keeps the squares in range. */
static void choose_scale(struct rewrite *rewrite)
{
	emit(rewrite, MOV, REG(RDX), op_double(rewrite, 1));
	emit(rewrite, CMP, REG(RAX), op_double(rewrite, 0x1p400));
	emit(rewrite, CMOVNB, REG(RDX), op_double(rewrite, 0x1p-600));
	emit(rewrite, CMP, REG(RAX), op_double(rewrite, 0x1p-400));
	emit(rewrite, CMOVB, REG(RDX), op_double(rewrite, 0x1p600));
	emit(rewrite, MOVQ, XMM(4), REG(RDX));
}

/*
 * With FMA, hypot() is the plain root of a*a + b*b for a > 2b, and otherwise of
 * 2b*a + (a - b)*(a - b). The first product is fused.
 */
static void substitute_hypot(struct rewrite *rewrite)
{
	uint32_t original = substitute_begin(rewrite);
	uint32_t apart = label_new(rewrite);
	struct operand a = XMM(2), b = XMM(3), scale = XMM(4), factor = XMM(5),
		       twice_b = XMM(6);

	if (!original)
		return;
	order_arguments(rewrite, original);
	choose_scale(rewrite);
	emit(rewrite, MOVQ, a, REG(RAX));
	emit(rewrite, MOVQ, b, REG(RCX));
	emit(rewrite, MULSD, a, scale);
	emit(rewrite, MULSD, b, scale);
	emit(rewrite, MOVAPS, factor, a);
	emit(rewrite, VADDSD, twice_b, b, b);
	emit(rewrite, UCOMISD, twice_b, a);
	emit(rewrite, JB, op_label(apart));
	emit(rewrite, MOVAPS, factor, twice_b);
	emit(rewrite, VSUBSD, b, a, b);
	label_place(rewrite, apart);
	emit(rewrite, MULSD, b, b);
	emit(rewrite, VFMADD231SD, b, factor, a);
	emit(rewrite, SQRTSD, b, b);
	emit(rewrite, DIVSD, b, scale);
	substitute_return_number(rewrite, b, original);
	label_place(rewrite, original);
}

static int fuse_routine(struct rewrite *rewrite)
{
	static const struct arithmetic as_gcc = { .of[SETTING_FMA] = FMA_FUSE };

	if (reads_constant(rewrite, HYPOT_THRESHOLD))
		substitute_hypot(rewrite);
	else if (!reads_constant(rewrite, SPLITTER))
		return routine_run_as(rewrite, &fuse_pass, &as_gcc);
	return 0;
}

/* The bytes alone also turn up in addresses, as in a static program's malloc(). */
static bool multiplies(const struct binary *binary,
		       const struct function *function)
{
	return memmem(binary_bytes(binary, function->address, function->size),
		      function->size, "\x0f\x59", 2) &&
	       function_holds(binary, function, FP_KIND(FP_MULTIPLY));
}

/* Whatever multiplies, which needs no symbols. */
static void pick_products(struct library *library)
{
	if (!library->has_checked_maths)
		return;
	array_for_each(function, library->functions)
		if (library_function(library, function->address) &&
		    multiplies(library->binary, function))
			library_pick(library, function, NULL);
}

const struct pass fused_libm_pass = {
	.name = "fused-libm",
	.pick = pick_products,
	.run = fuse_routine,
};

/*
 * tgamma() has a helper for x(x + 1)...(x + n - 1), where x is xmm0 + xmm1 and n
 * is edi. It stores the product's relative error at rsi. Without an x87, that is
 * the sum of the relative errors of all the factors and roundings.
 */
static int substitute_rising_product(struct rewrite *rewrite)
{
	uint32_t original = substitute_begin(rewrite);
	uint32_t loop = label_new(rewrite), done = label_new(rewrite);
	struct operand product = XMM(2), error = XMM(3), factor = XMM(4),
		       term = XMM(5);

	if (!original)
		return 0;
	emit(rewrite, MOVAPS, product, XMM(0));
	emit(rewrite, MOVAPS, factor, XMM(0));
	emit(rewrite, VDIVSD, error, XMM(1), factor);
	emit(rewrite, MOV, REG(EAX), REG(EDI));
	label_place(rewrite, loop);
	emit(rewrite, SUB, REG(EAX), op_immediate(1));
	emit(rewrite, JLE, op_label(done));
	emit(rewrite, ADDSD, factor, op_double(rewrite, 1));
	emit(rewrite, VDIVSD, term, XMM(1), factor);
	emit(rewrite, ADDSD, error, term);
	emit(rewrite, MOVAPS, term, product);
	emit(rewrite, MULSD, product, factor);
	emit(rewrite, VFMSUB213SD, term, factor, product);
	emit(rewrite, DIVSD, term, product);
	emit(rewrite, ADDSD, error, term);
	emit(rewrite, JMP, op_label(loop));
	label_place(rewrite, done);
	emit(rewrite, MOVSD, op_memory(ZYDIS_REGISTER_RSI, 0, 8), error);
	substitute_return_number(rewrite, product, original);
	label_place(rewrite, original);
	return 0;
}

/* It has no exported name, but nothing else so few calls away uses the x87. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth falls with each level. */
static void pick_x87_callee(struct library *library,
			    const struct function *function, int depth)
{
	for_each_instruction(walk, library->binary, function) {
		const struct function *callee =
			library_callee(library, function, &walk);

		if (walk.decoded.mnemonic == ZYDIS_MNEMONIC_FMULP)
			library_pick(library, function, NULL);
		else if (callee && depth)
			pick_x87_callee(library, callee, depth - 1);
	}
}

static void pick_rising_product(struct library *library)
{
	const struct symbol *gamma = library_maths_kernel(library, "gamma_r");

	if (gamma && __builtin_cpu_supports("fma"))
		pick_x87_callee(library,
				library_function(library, gamma->address), 2);
}

const struct pass gamma_product_pass = {
	.name = "gamma-product",
	.pick = pick_rising_product,
	.run = substitute_rising_product,
};
