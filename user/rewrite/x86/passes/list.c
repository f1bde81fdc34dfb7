// SPDX-License-Identifier: LGPL-2.1-or-later
#include "rewrite/x86/passes/list.h"

#include <string.h>

/*
 * Fusion needs the compiler's own blocks, and the NaN passes must see the
 * arithmetic that it makes. The x87 pass is last, since the others do not
 * understand its output.
 */
static const struct {
	const struct pass *pass;
	struct condition when;
} all_passes[] = {
	{ &hide_cpu_pass, { .id = SETTING_HIDE_CPU } },
	{ &plain_libm_pass, { .id = SETTING_X87 } },
	{ &split_pass, { SETTING_FMA, FMA_SPLIT } },
	{ &fuse_pass, { SETTING_FMA, FMA_FUSE } },
	{ &convert_pass, { .id = SETTING_CONVERT } },
	{ &nan_pass, { .id = SETTING_NAN } },
	{ &nan_x87_pass, { .id = SETTING_NAN } },
	{ &x87_rounding_pass, { .id = SETTING_X87 } },
	{ &x87_pass, { .id = SETTING_X87 } },
};

_Static_assert(ARRAY_SIZE(all_passes) + 2 <= PASSES_MAX,
	       "leave room for two more");

void passes_select(struct pass_list *list, const struct arithmetic *arithmetic)
{
	for (size_t i = 0; i < ARRAY_SIZE(all_passes); i++)
		if (arithmetic_meets(arithmetic, all_passes[i].when))
			list->passes[list->count++] = all_passes[i].pass;
}

static bool is_exception_of(const struct pass *pass,
			    const struct binary *binary,
			    const struct function *function)
{
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	const struct byte_list *code = &pass->c_library_exception;
	const uint8_t *bytes =
		binary_bytes(binary, function->address, function->size);
	size_t skipped = function->size - code->count;

	return code->count &&
	       (!skipped || (skipped == sizeof(endbr64) &&
			     !memcmp(bytes, endbr64, skipped))) &&
	       !memcmp(bytes + skipped, code->bytes, code->count);
}

bool pass_reaches(const struct pass *pass, const struct binary *binary,
		  const struct function *function)
{
	return pass->reaches_c_library ||
	       !(function->flags & FUNCTION_C_LIBRARY) ||
	       is_exception_of(pass, binary, function);
}

bool is_c_library_exception(const struct pass_list *passes,
			    const struct binary *binary,
			    const struct function *function)
{
	for (unsigned int i = 0; i < passes->count; i++)
		if (is_exception_of(passes->passes[i], binary, function))
			return true;
	return false;
}

static int copy_everything(struct rewrite *rewrite)
{
	array_for_each(block, &rewrite->code->blocks) {
		const struct instruction *first =
			block_first(rewrite->code, block);

		/* No real pass changes a block too short for a jump. */
		if (block_last(rewrite->code, block)->address >=
		    first->address + 4)
			edit_before(rewrite, first);
	}
	return 0;
}

const struct pass copy_pass = {
	.name = "copy",
	.every_function = true,
	.reaches_c_library = true,
	.run = copy_everything,
};
