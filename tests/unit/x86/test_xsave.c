// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The module's editing of saved registers, against this processor's XRSTOR.
 * QEMU has no compacted layout, and never leaves a component's memory stale.
 */
#include <cpuid.h>
#include <stdio.h>

#include "../unit.h"
#include "../../../kmod/xsave.c" /* NOLINT(bugprone-suspicious-include) */

#define COMPONENT_AVX 0x4
#define COMPONENTS (COMPONENT_X87 | COMPONENT_SSE | COMPONENT_AVX)
#define ROUNDS 3000

struct image {
	struct fpmode_fxsave legacy;
	struct fpmode_xsave_header header;
	uint8_t reserved[48];
	uint8_t upper_halves[256];
} __attribute__((aligned(64)));

static uint64_t seed = 1;

/* Loads @in, saves it as @out, and puts the caller's registers back. */
#define PASS_THROUGH(save, in, out)                                      \
	do {                                                             \
		struct image own = { 0 };                                \
		__asm__ volatile("xsave64 %1; xrstor64 %2;" save " %0;"  \
				 "xrstor64 %1"                           \
				 : "+m"(*(out)), "+m"(own)               \
				 : "m"(*(in)), "a"(COMPONENTS), "d"(0)); \
	} while (0)

/* What the registers hold once @image is loaded. */
static struct image loaded(const struct image *image)
{
	struct image registers = { 0 };

	PASS_THROUGH("xsave64 %0; fxsave64", image, &registers);
	if (!(registers.header.present & COMPONENT_AVX))
		memset(registers.upper_halves, 0,
		       sizeof(registers.upper_halves));
	return registers;
}

static void fill(void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = next_random(&seed);
}

/* As the kernel would find it: a component that is absent holds old values. */
static struct image random_image(bool compacted)
{
	struct image source = { 0 }, image = { 0 };

	fill(&source.legacy, sizeof(source.legacy));
	fill(source.upper_halves, sizeof(source.upper_halves));
	source.legacy.control_word = (source.legacy.control_word & 0x0f3f) |
				     0x40;
	source.legacy.mxcsr &= 0xffff;
	image.legacy = source.legacy;
	if (next_random(&seed) & 1)
		source.legacy.mxcsr = FPMODE_MXCSR_DEFAULT;
	source.header.present = next_random(&seed) & COMPONENTS;

	if (compacted)
		PASS_THROUGH("xsavec64", &source, &image);
	else
		PASS_THROUGH("xsaveopt64", &source, &image);
	return image;
}

static struct fpmode_change random_change(void)
{
	static const uint32_t writable[FPMODE_REGISTERS] = { 0x0f3f, 0xffc0 };
	struct fpmode_change change = { 0 };

	fpmode_for_each_register(r)
	{
		if (next_random(&seed) % 4)
			change.mask[r] = next_random(&seed) & writable[r];
		change.value[r] = next_random(&seed) & change.mask[r];
	}
	return change;
}

static void check_reading(const struct image *image, const struct image *real)
{
	struct fpmode_state state;

	fpmode_xsave_read(&image->legacy, &image->header, &state);
	ck_assert_uint_eq(state.control[FPMODE_X87_CW],
			  real->legacy.control_word);
	ck_assert_uint_eq(state.control[FPMODE_MXCSR],
			  real->legacy.mxcsr & 0xffc0);
	ck_assert_uint_eq(state.raised,
			  (real->legacy.mxcsr | real->legacy.status_word) &
				  0x3f);
}

static void check_change(const struct fpmode_change *change,
			 const struct image *before, const struct image *after)
{
	const struct fpmode_fxsave *old = &before->legacy,
				   *new = &after->legacy;
	uint16_t unmasked = old->control_word & ~new->control_word & 0x3f;

	ck_assert_uint_eq(new->control_word,
			  fpmode_change_apply(change, FPMODE_X87_CW,
					      old->control_word));
	ck_assert_uint_eq(new->mxcsr, fpmode_change_apply(change, FPMODE_MXCSR,
							  old->mxcsr));

	/* No trap is pending that was not before, and no other flag is lost. */
	ck_assert(!(new->status_word & ~old->status_word & 0x80));
	ck_assert_uint_eq(new->status_word & 0x7f7f,
			  old->status_word & 0x7f7f & ~unmasked);

	ck_assert_uint_eq(new->tag_word, old->tag_word);
	ck_assert(!memcmp(new->x87_registers, old->x87_registers,
			  sizeof(old->x87_registers)));
	ck_assert(!memcmp(new->xmm_registers, old->xmm_registers,
			  sizeof(old->xmm_registers)));
	ck_assert(!memcmp(after->upper_halves, before->upper_halves,
			  sizeof(before->upper_halves)));
}

static void try_images(bool compacted)
{
	unsigned int absent = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct image image = random_image(compacted);
		struct fpmode_change change = random_change();
		struct image before = loaded(&image), after;

		absent += !(image.header.present & COMPONENT_SSE);
		check_reading(&image, &before);
		fpmode_xsave_change(&image.legacy, &image.header, &change);
		after = loaded(&image);
		check_change(&change, &before, &after);
	}
	ck_assert_uint_gt(absent, 0);
}

START_TEST(standard_layout)
{
	try_images(false);
}
END_TEST

START_TEST(compacted_layout)
{
	try_images(true);
}
END_TEST

static bool has_instructions(void)
{
	unsigned int forms = 0, unused;

	__get_cpuid_count(0xd, 1, &forms, &unused, &unused, &unused);
	return __builtin_cpu_supports("avx") && forms & bit_XSAVEOPT &&
	       forms & bit_XSAVEC;
}

void add_tests(TCase *tests)
{
	if (has_instructions()) {
		tcase_add_test(tests, standard_layout);
		tcase_add_test(tests, compacted_layout);
		return;
	}
	puts("ok - xsave # SKIP this processor has no AVX or XSAVEC");
}
