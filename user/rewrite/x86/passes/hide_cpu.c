// SPDX-License-Identifier: LGPL-2.1-or-later
/* --hide-cpu: each cpuid is followed by code that clears the features' bits. */
#include "rewrite/x86/passes/hide_cpu.h"

#include "binary/libc/release.h"
#include "rewrite/x86/passes/list.h"

#define ANY_SUBLEAF UINT32_MAX

/* A feature takes with it the small extensions that have no name here. */
static const struct cpuid_bits {
	enum cpu_feature feature;
	uint32_t leaf, subleaf;
	ZydisRegister reg;
	uint32_t bits;
} table[] = {
	{ FEATURE_SSE2, 1, ANY_SUBLEAF, ZYDIS_REGISTER_EDX, BIT(26) },
	/* PCLMULQDQ and AES, then SHA, then GFNI */
	{ FEATURE_SSE2, 1, ANY_SUBLEAF, ZYDIS_REGISTER_ECX, BIT(1) | BIT(25) },
	{ FEATURE_SSE2, 7, 0, ZYDIS_REGISTER_EBX, BIT(29) },
	{ FEATURE_SSE2, 7, 0, ZYDIS_REGISTER_ECX, BIT(8) },
	{ FEATURE_SSE3, 1, ANY_SUBLEAF, ZYDIS_REGISTER_ECX, BIT(0) },
	{ FEATURE_SSE3, 0x80000001, ANY_SUBLEAF, ZYDIS_REGISTER_ECX, BIT(6) },
	{ FEATURE_SSSE3, 1, ANY_SUBLEAF, ZYDIS_REGISTER_ECX, BIT(9) },
	{ FEATURE_SSE4_1, 1, ANY_SUBLEAF, ZYDIS_REGISTER_ECX, BIT(19) },
	{ FEATURE_SSE4_2, 1, ANY_SUBLEAF, ZYDIS_REGISTER_ECX, BIT(20) },
	{ FEATURE_AVX, 1, ANY_SUBLEAF, ZYDIS_REGISTER_ECX, BIT(28) },
	/* VAES and VPCLMULQDQ */
	{ FEATURE_AVX, 7, 0, ZYDIS_REGISTER_ECX, BIT(9) | BIT(10) },
	{ FEATURE_F16C, 1, ANY_SUBLEAF, ZYDIS_REGISTER_ECX, BIT(29) },
	{ FEATURE_FMA, 1, ANY_SUBLEAF, ZYDIS_REGISTER_ECX, BIT(12) },
	/* XOP and FMA4 */
	{ FEATURE_FMA4, 0x80000001, ANY_SUBLEAF, ZYDIS_REGISTER_ECX,
	  BIT(11) | BIT(16) },
	{ FEATURE_AVX2, 7, 0, ZYDIS_REGISTER_EBX, BIT(5) },
	/* SHA512, SM3, SM4, AVX-VNNI and AVX-IFMA */
	{ FEATURE_AVX2, 7, 1, ZYDIS_REGISTER_EAX, 0x7 | BIT(4) | BIT(23) },
	/* AVX-VNNI-INT8, AVX-NE-CONVERT and AVX-VNNI-INT16 */
	{ FEATURE_AVX2, 7, 1, ZYDIS_REGISTER_EDX, BIT(4) | BIT(5) | BIT(10) },
	/* F, DQ, IFMA, PF, ER, CD, BW and VL */
	{ FEATURE_AVX512, 7, 0, ZYDIS_REGISTER_EBX,
	  BIT(16) | BIT(17) | BIT(21) | BIT(26) | BIT(27) | BIT(28) | BIT(30) |
		  BIT(31) },
	/* VBMI, VBMI2, VNNI, BITALG and VPOPCNTDQ */
	{ FEATURE_AVX512, 7, 0, ZYDIS_REGISTER_ECX,
	  BIT(1) | BIT(6) | BIT(11) | BIT(12) | BIT(14) },
	/* 4VNNIW, 4FMAPS, VP2INTERSECT and FP16 */
	{ FEATURE_AVX512, 7, 0, ZYDIS_REGISTER_EDX,
	  BIT(2) | BIT(3) | BIT(8) | BIT(23) },
	/* BF16, then AVX10 */
	{ FEATURE_AVX512, 7, 1, ZYDIS_REGISTER_EAX, BIT(5) },
	{ FEATURE_AVX512, 7, 1, ZYDIS_REGISTER_EDX, BIT(19) },
};

/* No x86-64 program can run without SSE2, and the C library checks for it. */
static bool is_hidden(const struct cpuid_bits *row, uint32_t features,
		      bool is_i386)
{
	return row->feature & features &&
	       (is_i386 || row->feature != FEATURE_SSE2);
}

void cpuid_hide(struct cpuid_answer *answer, uint32_t leaf, uint32_t subleaf,
		uint32_t features, bool is_i386)
{
	uint32_t *const registers[] = { &answer->eax, &answer->ecx,
					&answer->edx, &answer->ebx };

	for (const struct cpuid_bits *row = table;
	     row < table + ARRAY_SIZE(table); row++)
		if (is_hidden(row, features, is_i386) && row->leaf == leaf &&
		    (row->subleaf == ANY_SUBLEAF || row->subleaf == subleaf))
			*registers[row->reg - ZYDIS_REGISTER_EAX] &= ~row->bits;
}

static void emit_unless(struct rewrite *rewrite, unsigned int offset,
			uint32_t value, uint32_t label)
{
	emit(rewrite, CMP, op_thread(offset, 4), op_immediate((int32_t)value));
	emit(rewrite, JNZ, op_label(label));
}

static void emit_clearing(struct rewrite *rewrite, const struct cpuid_bits *row)
{
	uint32_t bits = rewrite->is_placebo ? 0 : row->bits;
	uint32_t next = label_new(rewrite);

	emit_unless(rewrite, SCRATCH(cpuid_leaf), row->leaf, next);
	if (row->subleaf != ANY_SUBLEAF)
		emit_unless(rewrite, SCRATCH(cpuid_subleaf), row->subleaf,
			    next);
	emit(rewrite, AND, op_register(row->reg), op_immediate((int32_t)~bits));
	label_place(rewrite, next);
}

static int hide_features(struct rewrite *rewrite, uint32_t features)
{
	array_for_each(cpuid, &rewrite->code->instructions) {
		if (cpuid->mnemonic != ZYDIS_MNEMONIC_CPUID ||
		    !rewrite_claim(rewrite, cpuid))
			continue;
		edit_before(rewrite, cpuid);
		emit(rewrite, MOV, op_thread(SCRATCH(cpuid_leaf), 4), REG(EAX));
		emit(rewrite, MOV, op_thread(SCRATCH(cpuid_subleaf), 4),
		     REG(ECX));

		edit_after(rewrite, cpuid);
		flags_save(rewrite, cpuid->flags_live);
		for (size_t i = 0; i < ARRAY_SIZE(table); i++)
			if (is_hidden(&table[i], features, false))
				emit_clearing(rewrite, &table[i]);
		flags_restore(rewrite, cpuid->flags_live);
	}
	return 0;
}

static int hide_cpu(struct rewrite *rewrite)
{
	return hide_features(rewrite,
			     rewrite->arithmetic->of[SETTING_HIDE_CPU]);
}

const struct pass hide_cpu_pass = {
	.name = "hide-cpu",
	.sequences = { BYTES(0x0f, 0xa2) },
	.reaches_c_library = true,
	.precedes_relocation = true,
	.run = hide_cpu,
};

/*
 * No maths library for the x87 or armhf has variants that use FMA, so the C library
 * must not choose its own. One that was built for FMA throughout would refuse to run.
 */
static int hide_fma(struct rewrite *rewrite)
{
	const uint32_t both = FEATURE_FMA | FEATURE_FMA4;

	if (!(rewrite->function->flags & FUNCTION_C_LIBRARY) ||
	    (rewrite->arithmetic->of[SETTING_HIDE_CPU] & both) == both ||
	    binary_needs_fma(rewrite->binary))
		return 0;
	if (!rewrite->arithmetic->of[SETTING_X87] &&
	    !glibc_is_checked(glibc_release(rewrite->binary)))
		return 0;
	return hide_features(rewrite, both);
}

const struct pass plain_libm_pass = {
	.name = "plain-libm",
	.sequences = { BYTES(0x0f, 0xa2) },
	.reaches_c_library = true,
	.run = hide_fma,
};
