// SPDX-License-Identifier: LGPL-2.1-or-later
#include <stdio.h>

#include "base/text.h"
#include "base/util.h"
#include "mode/mode.h"
#include "mode/programs.h"
#include "unit.h"

#define ROUNDS 2000

static const struct cpu x86 = { .arch = ARCH_X86,
				.writable = { 0x0f3f, 0xffc0, 0 } };
static const struct cpu plain_arm = { .arch = ARCH_ARM64,
				      .writable = { 0, 0, 0x07c00000 } };
static const struct cpu full_arm = { .arch = ARCH_ARM64,
				     .writable = { 0, 0, 0x07c8bf07 } };

static struct error error;
static struct plan plan;

static int resolve(const char *text, const struct cpu *cpu, struct plan *result)
{
	struct mode mode;

	mode_init(&mode);
	return mode_parse(&mode, text, &error) ?:
		       mode_resolve(&mode, cpu, result, &error);
}

/* The values are the vendors', and what each platform's start-up code loads. */
static const struct {
	const char *text;
	const struct cpu *cpu;
	uint32_t control[FPREG_COUNT];
} known[] = {
	{ "--flush", &x86, { 0x037f, 0x9fc0 } },
	{ "--flush --no-daz", &x86, { 0x037f, 0x9f80 } },
	{ "--no-ftz --flush", &x86, { 0x037f, 0x1fc0 } },
	{ "--round=down", &x86, { 0x077f, 0x3f80 } },
	{ "--like=windows-x64", &x86, { 0x027f, 0x1f80 } },
	{ "--like=d3d9", &x86, { 0x007f, 0x1f80 } },
	{ "--like=delphi", &x86, { 0x0372, 0x1900 } },
	{ "--trap=none --like=delphi", &x86, { 0x037f, 0x1f80 } },
	{ "--x87-cw=$1332 --round=zero", &x86, { 0x0f72, 0x7f80 } },
	{ "--round=down --flush", &plain_arm, { 0, 0, 0x01800000 } },
	{ "--like=arm64-flush --trap=none", &plain_arm, { 0, 0, 0x01000000 } },
	{ "--like=AArch64 --round=up", &plain_arm, { 0, 0, 0x00400000 } },
	{ "--convert=saturate,unsigned", &plain_arm, { 0 } },
	{ "--trap=invalid,denormal", &full_arm, { 0, 0, 0x8100 } },
	{ "--ftz", &full_arm, { 0, 0, 0x01000002 } },
	{ "--flush --no-ftz", &full_arm, { 0, 0, 0x00000001 } },
};

START_TEST(settings_give_known_registers)
{
	struct fp_state state = fp_state_initial(known[_i].cpu->arch);

	ck_assert_int_eq(resolve(known[_i].text, known[_i].cpu, &plan), 0);
	fp_state_apply(&state, &plan.registers);
	for_each_register(r)
		ck_assert_uint_eq(state.control[r], known[_i].control[r]);
}
END_TEST

START_TEST(what_a_processor_lacks_is_refused)
{
	static const char *const lacking[] = { "--ftz",
					       "--no-daz",
					       "--fz16",
					       "--trap=divide",
					       "--fpcr=0x2",
					       "--x87-ext",
					       "--like=x86-64-linux",
					       "--like=ppc64el",
					       "--like=apple-silicon",
					       "--hide-cpu=fma",
					       "--convert=wrap" };
	const struct cpu old = { .arch = ARCH_X86,
				 .writable = { 0x0f3f, 0xff80, 0 },
				 .lacks_fma = true };

	for (size_t i = 0; i < ARRAY_SIZE(lacking); i++)
		ck_assert_int_eq(resolve(lacking[i], &plain_arm, &plan),
				 -EOPNOTSUPP);
	ck_assert_int_eq(resolve("--flush", &old, &plan), -EOPNOTSUPP);
	ck_assert_int_eq(resolve("--like=arm64-linux", &old, &plan),
			 -EOPNOTSUPP);
	ck_assert_int_eq(resolve("--ftz --like=windows-x64", &old, &plan), 0);
}
END_TEST

static void assert_names_platform(const char *word, uint32_t index)
{
	struct mode mode;

	mode_init(&mode);
	ck_assert_int_eq(mode_parse_option(&mode, "like", word, &error), 0);
	ck_assert_uint_eq(mode.value[SETTING_LIKE], index);
	ck_assert_int_eq(mode_resolve(&mode, &x86, &plan, &error), 0);
	ck_assert_int_eq(plan_check(&plan, &error), 0);
}

START_TEST(each_spelling_names_its_own_platform)
{
	for_each_choice(platform, platform_table) {
		uint32_t index = platform - platform_table;

		assert_names_platform(platform->name, index);
		for (size_t i = 0; i < ARRAY_SIZE(platform->aliases); i++)
			if (platform->aliases[i])
				assert_names_platform(platform->aliases[i],
						      index);
	}
}
END_TEST

START_TEST(as_built_yields_to_the_setting_that_it_refines)
{
	static const struct {
		const char *options;
		bool is_as_built;
	} modes[] = {
		{ "--like=i386-linux", true },
		{ "--like=i386-linux --fma=split --float-store", true },
		{ "--like=i386-linux --x87-ext", false },
		{ "--like=i386-linux --x87-double --as-built", true },
		{ "--like=arm64-linux --fma-tie=first", true },
		{ "--like=arm64-linux --fma=fuse", false },
		{ "--like=arm64-linux --fma=split", false },
		{ "--x87-ext", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct mode mode;

		mode_init(&mode);
		ck_assert_int_eq(mode_parse(&mode, modes[i].options, &error),
				 0);
		ck_assert_int_eq(mode_resolve(&mode, &x86, &plan, &error), 0);
		ck_assert_int_eq(plan_check(&plan, &error), 0);
		ck_assert_uint_eq(plan.arithmetic.of[SETTING_AS_BUILT],
				  modes[i].is_as_built);
		mode_expand_platform(&mode);
		ck_assert_uint_eq(mode_names(&mode, SETTING_AS_BUILT),
				  modes[i].is_as_built);
	}
}
END_TEST

static uint32_t held(const char *text, const char *outer_text)
{
	static struct plan outer;

	ck_assert_int_eq(resolve(outer_text, &x86, &outer), 0);
	ck_assert_int_eq(resolve(text, &x86, &plan), 0);
	ck_assert_int_eq(plan_nest(&plan, &outer, &error), 0);
	return plan.held[FPREG_MXCSR];
}

START_TEST(only_a_restatement_implies_hold)
{
	ck_assert_uint_eq(held("--no-flush --round=up", ""), 0x8040);
	ck_assert_uint_eq(held("--flush --hold", ""), 0x8040);
	ck_assert_uint_eq(held("--like=x86-64-linux", ""), 0);
	ck_assert_uint_eq(held("--like=fast-math --no-daz", ""), 0);
	ck_assert_uint_eq(held("--no-flush", "--flush"), 0);
	ck_assert_uint_eq(held("--round=up", "--no-flush"), 0x8040);
	ck_assert_uint_eq(held("--flush", "--no-flush"), 0);
}
END_TEST

START_TEST(hiding_a_feature_hides_those_that_need_it)
{
	ck_assert_int_eq(resolve("--hide-cpu=FMA", &x86, &plan), 0);
	ck_assert_uint_eq(plan.arithmetic.of[SETTING_HIDE_CPU],
			  FEATURE_FMA | FEATURE_AVX512);
	ck_assert_int_eq(resolve("--hide-cpu=sse4_2", &x86, &plan), 0);
	ck_assert_uint_eq(plan.arithmetic.of[SETTING_HIDE_CPU], 0x3f8);
}
END_TEST

static uint32_t conversions(const char *text)
{
	struct mode expanded;

	ck_assert_int_eq(resolve(text, &x86, &plan), 0);
	mode_init(&expanded);
	mode_parse(&expanded, text, &error);
	mode_expand_platform(&expanded);
	ck_assert_uint_eq(expanded.value[SETTING_CONVERT],
			  plan.arithmetic.of[SETTING_CONVERT]);
	return plan.arithmetic.of[SETTING_CONVERT];
}

START_TEST(only_unsigned_adds_to_the_conversions_of_a_platform)
{
	ck_assert_uint_eq(conversions("--like=s390x --convert=unsigned"),
			  conversions("--like=s390x") | CONVERT_UNSIGNED);
	ck_assert_uint_eq(conversions("--like=s390x --convert=saturate"),
			  CONVERT_SATURATE);
	ck_assert_int_eq(resolve("--convert=nan-lowest,nan-highest", &x86,
				 &plan),
			 -EINVAL);
}
END_TEST

static void random_text(uint64_t *seed, char *text, size_t size)
{
	static const char awkward[] = " '\"\\-=,*\r\n\t$\xff\xc3\xa9xa0";
	size_t length = 1 + next_random(seed) % (size - 1);

	for (size_t i = 0; i < length; i++)
		text[i] = awkward[next_random(seed) % (sizeof(awkward) - 1)];
	text[length] = '\0';
}

static void random_mode(uint64_t *seed, struct mode *mode)
{
	struct spelling spellings[SPELLINGS_MAX];
	size_t count = setting_spellings(spellings);

	mode_init(mode);
	for (int i = 0; i < 6; i++) {
		const struct spelling *spelling =
			&spellings[next_random(seed) % count];
		const struct setting *setting = &setting_table[spelling->id];
		char text[24];

		random_text(seed, text, sizeof(text));
		if (setting->syntax == SYNTAX_REGISTER)
			sprintf(text, "0x%x",
				(unsigned int)next_random(seed) &
					register_table[spelling->id -
						       SETTING_X87_CW]
						.control);
		for_each_choice(choice, setting->choices)
			if (next_random(seed) % 3 == 0)
				sprintf(text, "%s", choice->name);
		mode_parse_option(mode, spelling->name,
				  spelling->has_arg ? text : NULL, NULL);
	}
}

START_TEST(a_printed_mode_parses_to_itself)
{
	uint64_t seed = 1;

	for (int round = 0; round < ROUNDS; round++) {
		struct mode mode, again;
		char *text;

		random_mode(&seed, &mode);
		text = mode_format(&mode);
		mode_init(&again);
		ck_assert_msg(!mode_parse(&again, text, &error), "%s: %s", text,
			      error.text);
		ck_assert_uint_eq(again.named, mode.named);
		ck_assert_mem_eq(again.value, mode.value, sizeof(mode.value));
		ck_assert_uint_eq(again.skip.size, mode.skip.size);
		ck_assert_mem_eq(again.skip.text, mode.skip.text,
				 mode.skip.size);
		free(text);
	}
}
END_TEST

START_TEST(any_state_has_options_that_give_it)
{
	uint64_t seed = 2;

	for (int round = 0; round < ROUNDS; round++) {
		const struct cpu *cpu = round % 2 ? &x86 : &full_arm;
		struct fp_state state = fp_state_initial(cpu->arch),
				again = state;
		struct mode mode;

		for_each_register(r) {
			uint64_t bits = next_random(&seed);

			state.control[r] ^= bits & bits >> 32 &
					    cpu->writable[r];
		}
		mode_from_state(&mode, &state, cpu->arch);
		ck_assert_int_eq(mode_resolve(&mode, cpu, &plan, &error), 0);
		fp_state_apply(&again, &plan.registers);
		ck_assert_mem_eq(again.control, state.control,
				 sizeof(state.control));
	}
}
END_TEST

START_TEST(noise_is_refused_with_a_reason)
{
	uint64_t seed = 3;

	for (int round = 0; round < ROUNDS; round++) {
		char noise[16], text[64];

		random_text(&seed, noise, sizeof(noise));
		sprintf(text, "--%s=%s",
			setting_table[round % SETTING_COUNT].name, noise);
		*error.text = '\0';
		ck_assert(!resolve(text, &x86, &plan) || *error.text);
	}
}
END_TEST

START_TEST(lists_are_refused_past_their_limits)
{
	struct mode mode;

	mode_init(&mode);
	for (int i = 0; i < PROGRAM_RULES_MAX; i++)
		ck_assert_int_eq(mode_parse(&mode, "--program=x", &error), 0);
	ck_assert_int_eq(mode_parse(&mode, "--program=x", &error), -E2BIG);
	for (int i = 0; i < NAME_LIST_BYTES / 4; i++)
		ck_assert_int_eq(mode_parse(&mode, "--skip=abc", &error), 0);
	ck_assert_int_eq(mode_parse(&mode, "--skip=a", &error), -E2BIG);
}
END_TEST

START_TEST(printable_text_is_stable)
{
	uint64_t seed = 4;

	for (int round = 0; round < ROUNDS; round++) {
		char text[24], *once, *twice;

		random_text(&seed, text, sizeof(text));
		once = text_printable(text, false);
		twice = text_printable(once, false);
		ck_assert_str_eq(once, twice);
		ck_assert_ptr_null(strpbrk(once, "\r\n\t\xff"));
		free(once);
		free(twice);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, settings_give_known_registers, 0,
			    ARRAY_SIZE(known));
	tcase_add_test(tests, what_a_processor_lacks_is_refused);
	tcase_add_test(tests, each_spelling_names_its_own_platform);
	tcase_add_test(tests, as_built_yields_to_the_setting_that_it_refines);
	tcase_add_test(tests, only_a_restatement_implies_hold);
	tcase_add_test(tests, hiding_a_feature_hides_those_that_need_it);
	tcase_add_test(tests,
		       only_unsigned_adds_to_the_conversions_of_a_platform);
	tcase_add_test(tests, a_printed_mode_parses_to_itself);
	tcase_add_test(tests, any_state_has_options_that_give_it);
	tcase_add_test(tests, noise_is_refused_with_a_reason);
	tcase_add_test(tests, lists_are_refused_past_their_limits);
	tcase_add_test(tests, printable_text_is_stable);
}
