// SPDX-License-Identifier: LGPL-2.1-or-later
/* Tell the C library's code from a program's. */
#include "binary/libc/c_library.h"

#include <fnmatch.h>
#include <string.h>

#include "base/util.h"
#include "binary/libc/division.h"

#define SVML "__svml_"

bool is_c_library(const struct binary *binary)
{
	static const char *const names[] = {
		"libc.so*",	  "libm.so*",  "libmvec.so*",
		"libpthread.so*", "ld-linux*", "ld-musl-*",
		"libc.musl-*",	  "libdl.so*", "librt.so*",
	};
	const char *name = binary->soname ?: basename(binary->path);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!fnmatch(names[i], name, 0))
			return true;
	return false;
}

/* A program's own vector functions have such names too, but are no ifuncs. */
bool is_vector_maths(const struct symbol *symbol)
{
	return symbol->is_ifunc && !fnmatch("_ZGV[b-e]N*", symbol->name, 0);
}

static bool is_static(const struct binary *binary)
{
	return !binary->has_interpreter && !binary->has_dependencies &&
	       binary->header.e_machine == EM_X86_64;
}

bool c_library_may_be_untold(const struct binary *binary)
{
	return is_static(binary) && !is_c_library(binary) &&
	       !symbol_address(binary, "__libc_start_main");
}

/* Intel's vector maths, which numpy holds, depends on exact rounding as libm does. */
static int mark_svml(const struct binary *binary, function_list *functions)
{
	symbol_list symbols CLEANUP_ARRAY = {};
	int ret;

	if (!binary_section_has(binary, ".dynstr", SVML, strlen(SVML)))
		return 0;
	ret = symtab_read(binary, &symbols);
	array_for_each(symbol, &symbols) {
		const struct function *found =
			functions_find(functions, symbol->address);

		if (found && !strncmp(symbol->name, SVML, strlen(SVML)))
			functions->items[found - functions->items].flags |=
				FUNCTION_C_LIBRARY;
	}
	return ret;
}

int c_library_mark(const struct binary *binary, function_list *functions)
{
	if (!is_c_library(binary))
		return is_static(binary) ? divide_static(binary, functions) :
					   mark_svml(binary, functions);
	array_for_each(function, functions)
		function->flags |= FUNCTION_C_LIBRARY;
	return 0;
}
