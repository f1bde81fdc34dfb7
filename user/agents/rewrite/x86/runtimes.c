// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Java, JavaScript and WebAssembly fix their arithmetic, and their runtimes are
 * built to keep to that on every platform. So native is right for them.
 */
#include <fnmatch.h>

#include "agents/rewrite/x86/rewriter.h"

/* By name, since a program that embeds an engine has arithmetic of its own. */
static const char *const runtimes[] = {
	"libjvm.so",  "libjava.so",   "node",
	"nodejs",     "libnode.so*",  "libv8.so*",
	"deno",	      "bun",	      "libjavascriptcoregtk-*",
	"libmozjs-*", "wasmtime",     "libwasmtime.so",
	"wasmer",     "libwasmer.so",
};

/*
 * An x87 platform without --as-built stands for one compiler, as java-x87 does,
 * and one that hides AVX for a processor. Either is as good as a named setting.
 */
static bool imitates_a_build(const struct plan *plan)
{
	const uint32_t *value = plan->arithmetic.of;

	return !plan->names_arithmetic &&
	       (!value[SETTING_X87] || value[SETTING_AS_BUILT]) &&
	       !(value[SETTING_HIDE_CPU] & ~FEATURE_AVX512);
}

bool runtime_is_spared(const struct rewriter *rewriter,
		       const struct binary *binary)
{
	if (rewriter->options.pass || !imitates_a_build(rewriter->plan))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (!fnmatch(runtimes[i], basename(binary->path), 0))
			return true;
	return false;
}
