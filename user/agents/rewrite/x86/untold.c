// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A stripped static program may have functions that could be its own or the C
 * library's. Changing one might wreck exp(), and leaving it might hide a result.
 */
#include <inttypes.h>

#include "agents/rewrite/x86/rewriter.h"
#include "binary/elf/walk.h"
#include "binary/libc/c_library.h"

/* Naming a static program means what naming a dynamic one does. */
bool only_reaches(const struct scope *scope, const struct binary *binary,
		  const struct function *function)
{
	return ranges_overlap(&scope->only, function->address,
			      function->size) &&
	       (scope->only.items[0].end != UINT64_MAX || is_c_library(binary));
}

/* The first instruction whose fate depends on whose it is, or zero. */
static uint64_t find_doubt(const struct rewriter *rewriter,
			   const struct scope *scope,
			   const struct binary *binary,
			   const struct function *function)
{
	struct pass_list passes = { 0 };

	if (!(function->flags & FUNCTION_UNTOLD) ||
	    only_reaches(scope, binary, function))
		return 0;
	/* Conversions are changed in the library too, but by other rules. */
	for (unsigned int i = 0; i < rewriter->passes.count; i++) {
		const struct pass *pass = rewriter->passes.passes[i];

		if (!pass->reaches_c_library || pass == &convert_pass)
			passes.passes[passes.count++] = pass;
	}
	for_each_instruction(walk, binary, function) {
		size_t length = walk.decoded.length;

		if (scope_allows(scope, walk.next - length) &&
		    prefilter_holds(&passes, walk.bytes - length, length, false,
				    false))
			return walk.next - length;
	}
	return 0;
}

void report_untold(const struct rewrite_target *target)
{
	const struct image *image = target->image;
	uint64_t address = find_doubt(target->rewriter, &image->scope,
				      image->binary, target->function);

	if (address)
		task_notice(
			target->task, NOTICE_ESCAPE,
			"%s is static and stripped, and some of its arithmetic cannot be told from the C library's, so that computes as it does natively; keep its symbols",
			image->binary->path);
}

static int check_binary(struct rewriter *rewriter, const struct binary *binary,
			uint64_t *address, bool *has_c_library)
{
	function_list functions CLEANUP_ARRAY = {};
	struct scope scope CLEANUP(scope_free) = {};
	int ret = functions_read(binary, &functions);

	ret = ret ?: c_library_mark(binary, &functions);
	ret = ret ?: scope_read(&scope, &rewriter->search, binary);
	array_for_each(function, &functions) {
		if (function->flags & FUNCTION_C_LIBRARY)
			*has_c_library = true;
		if (!ret && !*address)
			*address =
				find_doubt(rewriter, &scope, binary, function);
	}
	return ret;
}

/* Maths functions are found by name. Random rounding does its work without them. */
static bool needs_maths_names(const struct plan *plan)
{
	const uint32_t *value = plan->arithmetic.of;

	return !value[SETTING_ROUND] && (value[SETTING_LIBM] == LIBM_UP ||
					 value[SETTING_LIBM] == LIBM_DOWN ||
					 value[SETTING_LIBM] == LIBM_RANDOM);
}

int rewrite_agent_check(struct agent *agent, const char *path,
			struct error *error)
{
	char real[PATH_MAX];
	struct binary *binary;
	bool has_c_library = false;
	uint64_t address = 0;
	int ret = 0;

	/* It may be a script. */
	if (!realpath(path, real) || binary_open(&binary, real, NULL))
		return 0;
	if (c_library_may_be_untold(binary))
		ret = check_binary(rewriter_of(agent), binary, &address,
				   &has_c_library);
	binary_close(binary);
	if (ret)
		return error_set(error, ret, "cannot examine %s: %s", path,
				 strerror(-ret));
	if (has_c_library && needs_maths_names(rewriter_of(agent)->plan))
		return error_set(
			error, -EOPNOTSUPP,
			"%s is static and stripped, so --libm cannot find its maths functions; keep its symbols, or link it dynamically",
			path);
	if (!address)
		return 0;
	return error_set(
		error, -EOPNOTSUPP,
		"%s is static and stripped, and its arithmetic at 0x%" PRIx64
		" cannot be told from the C library's; keep its symbols, link it dynamically, or name the code to change with --only",
		path, address);
}
