// SPDX-License-Identifier: LGPL-2.1-or-later
/* Decide by their names which executables get a mode. */
#include <fnmatch.h>

#include "base/util.h"
#include "mode/programs.h"

/*
 * Compilers fold constants in whatever mode they run in, and what they build
 * outlasts the run. Drivers such as gcc and go compute nothing themselves.
 */
static const char *const compilers[] = {
	"cc1",
	"cc1plus",
	"cc1obj",
	"cc1objplus",
	"f951",
	"gnat1",
	"d21",
	"go1",
	"lto1",
	"clang",
	"clang++",
	"clang-[0-9]*",
	"flang",
	"flang-*",
	"llc",
	"ld.lld",
	"lld",
	"rustc",
	"rust-lld",
	"*/pkg/tool/*_*/*",
	"javac",
	"ldc2",
	"dmd",
	"ppcx64",
	"ppca64",
	"ocamlopt",
	"ocamlopt.opt",
	"ocamlc",
	"ocamlc.opt",
	"ghc",
	"ghc-[0-9]*",
	"swift-frontend",
	"cicc",
	"ptxas",
	"build-script-*",
};

static void add_rule(struct program_rules *rules, const char *glob,
		     bool include)
{
	if (rules->count < PROGRAM_RULES_MAX)
		rules->rules[rules->count++] =
			(struct program_rule){ glob, include };
}

void program_rules_from_plan(struct program_rules *rules,
			     const struct plan *plan)
{
	rules->count = 0;
	rules->exempt_first = !plan->programs.count;
	name_list_for_each(glob, &plan->programs)
		add_rule(rules, glob, true);
	if (plan->programs.count)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++)
		add_rule(rules, compilers[i], false);
	add_rule(rules, "*", true);
}

static bool path_matches(const char *glob, const char *path)
{
	return !fnmatch(glob, strchr(glob, '/') ? path : basename(path), 0);
}

bool program_rules_select(const struct program_rules *rules,
			  const char *invoked, const char *executable)
{
	for (unsigned int i = 0; i < rules->count; i++)
		if (path_matches(rules->rules[i].glob, invoked) ||
		    path_matches(rules->rules[i].glob, executable))
			return rules->rules[i].include;
	return !rules->count;
}

bool text_names_jvm(const char *text)
{
	static const char *const launchers[] = {
		"java", "mvn",	"mvnw",	  "gradle", "gradlew", "ant",
		"sbt",	"lein", "kotlin", "scala",  "groovy",  "clojure",
	};

	for (size_t length; *text; text += length ?: 1) {
		length = strspn(text, "abcdefghijklmnopqrstuvwxyz");
		for (size_t i = 0; i < ARRAY_SIZE(launchers); i++)
			if (strlen(launchers[i]) == length &&
			    !strncmp(launchers[i], text, length))
				return true;
	}
	return false;
}
