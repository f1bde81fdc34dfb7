// SPDX-License-Identifier: LGPL-2.1-or-later
/* Turns the places of --only, --skip and FPMODE_DUMP into ranges of addresses. */
#include "agents/rewrite/x86/scope.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/order.h"
#include "base/sorted.h"
#include "base/util.h"
#include "binary/elf/symbols.h"
#include "binary/elf/walk.h"
#include "binary/libc/c_library.h"

/* The symbols and the debug information are read when first needed. */
struct finder {
	const struct binary *binary;
	const char *directory;
	symbol_list symbols;
	struct source *source;
	bool prepared;
};

static int add_range(source_ranges *ranges, uint64_t start, uint64_t end)
{
	return array_append(ranges, (struct source_range){ start, end });
}

/* Go's names hold characters that mean something else in a pattern. */
static bool name_matches(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || !fnmatch(pattern, name, 0);
}

/* "libfoo" and "libfoo.so" also name libfoo.so.1 and libfoo-1.2.so. */
static bool file_name_matches(const char *place, const char *name)
{
	size_t length = strlen(place);

	return name_matches(place, name) ||
	       (!strncmp(place, name, length) && strstr(name, ".so") &&
		(name[length] == '.' ||
		 (name[length] == '-' && isdigit((uint8_t)name[length + 1]))));
}

static bool names_file(const struct finder *finder, const char *place)
{
	const struct binary *binary = finder->binary;
	char whole[PATH_MAX], resolved[PATH_MAX];

	if (strchr(place, '/'))
		return name_matches(place, binary->path) ||
		       (snprintf(whole, sizeof(whole), "%s/%s",
				 *place == '/' ? "" : finder->directory,
				 place) < (int)sizeof(whole) &&
			realpath(whole, resolved) &&
			!strcmp(resolved, binary->path));
	return file_name_matches(place, basename(binary->path)) ||
	       (binary->soname && file_name_matches(place, binary->soname));
}

/* gcc names the parts and clones of f as "f.cold" or "f.isra.0". */
static size_t length_without_clone_suffix(const char *name)
{
	static const char *const suffixes[] = { ".cold",      ".isra.",
						".part.",     ".constprop.",
						".lto_priv.", ".llvm.",
						".abi0" };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *at = strstr(name, suffixes[i]);

		if (at)
			length = MIN(length, (size_t)(at - name));
	}
	return length;
}

/* Demangling is slow, so first look for the last word of the place. */
static bool may_be_mangled_form(const char *place, const char *name)
{
	const char *word = place + strlen(place);

	while (word > place && (isalnum((uint8_t)word[-1]) || word[-1] == '_'))
		word--;
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') &&
	       strstr(name, word);
}

static bool names_symbol(const char *place, const char *symbol)
{
	size_t length = strlen(place);
	char *name, *plain CLEANUP_FREE = NULL;
	bool matches;

	/* Fortran adds an underscore. */
	if (!strncmp(place, symbol, length) &&
	    (!symbol[length] || !strcmp(symbol + length, "_")))
		return true;
	name = strndup(symbol, length_without_clone_suffix(symbol));
	if (!name)
		return false;
	if (may_be_mangled_form(place, name))
		plain = source_demangle(name);
	matches = name_matches(place, name) ||
		  (plain && name_matches(place, plain));
	free(name);
	return matches;
}

static int prepare(struct finder *finder)
{
	if (finder->prepared)
		return 0;
	finder->prepared = true;
	/* A system's debug files for it are large, and its symbols will do. */
	if (!is_c_library(finder->binary))
		finder->source = source_open(-1, finder->binary->path);
	return symbols_read(finder->binary, &finder->symbols);
}

static int find_line(struct finder *finder, const char *place,
		     const char *colon, source_ranges *ranges)
{
	const char *file = strndupa(place, colon - place);
	long line = strtol(colon + 1, NULL, 10);

	if (!finder->source || line > INT_MAX)
		return 0;
	return source_find_line(finder->source, file, (int)line, ranges);
}

/* "libfoo.so+0x1a2b" names one instruction, as reports of stripped code do. */
static bool names_instruction(const struct finder *finder, const char *place,
			      uint64_t *address)
{
	const char *plus = strrchr(place, '+');
	char *end;

	if (!plus || strncasecmp(plus, "+0x", 3) != 0)
		return false;
	*address = strtoull(plus + 1, &end, 16);
	return !*end && names_file(finder, strndupa(place, plus - place)) &&
	       binary_segment(finder->binary, *address);
}

/* An ifunc's symbol covers only the code that chooses among its variants. */
static int add_symbol(const struct binary *binary, const struct symbol *symbol,
		      source_ranges *ranges)
{
	struct function_finder functions = { .binary = binary };
	int ret = add_range(ranges, symbol->address,
			    symbol->address + symbol->size);

	if (!symbol->is_ifunc)
		return ret;
	for_each_instruction(walk, binary, symbol) {
		struct function variant;

		if (ret || walk.decoded.mnemonic != ZYDIS_MNEMONIC_LEA ||
		    !walk.target)
			continue;
		variant = function_around(&functions, walk.target);
		if (variant.size)
			ret = add_range(ranges, variant.address,
					variant.address + variant.size);
	}
	array_free(&functions.list);
	return ret;
}

static int find_place(struct finder *finder, const char *place,
		      source_ranges *ranges)
{
	const char *colon = strrchr(place, ':');
	uint64_t address;
	int ret;

	if (names_file(finder, place))
		return add_range(ranges, 0, UINT64_MAX);
	if (names_instruction(finder, place, &address))
		return add_range(ranges, address, address + 1);
	ret = prepare(finder);
	if (!ret && colon && colon[1] &&
	    !colon[1 + strspn(colon + 1, "0123456789")])
		return find_line(finder, place, colon, ranges);
	array_for_each(symbol, &finder->symbols)
		if (!ret && names_symbol(place, symbol->name))
			ret = add_symbol(finder->binary, symbol, ranges);
	if (!ret && finder->source)
		ret = source_find_function(finder->source, place, ranges);
	return ret;
}

DEFINE_ORDER(by_start, struct source_range, BY(start))

static void merge(source_ranges *ranges)
{
	struct source_range *last = ranges->items;

	if (!ranges->count)
		return;
	qsort(ranges->items, ranges->count, sizeof(*last), by_start);
	array_for_each(range, ranges) {
		if (range->start <= last->end)
			last->end = MAX(last->end, range->end);
		else
			*++last = *range;
	}
	ranges->count = last + 1 - ranges->items;
}

static int find_places(struct finder *finder, const struct name_list *places,
		       source_ranges *ranges, bool *matched)
{
	name_list_for_each(place, places) {
		size_t before = ranges->count;
		int ret = find_place(finder, place, ranges);

		if (ret)
			return ret;
		matched[place - places->text] |= ranges->count > before;
	}
	merge(ranges);
	return 0;
}

/*
 * Runtimes that read and print numbers without the C library. Like its strtod() and
 * printf(), this code is right only at full precision, and when rounding to nearest.
 */
static bool converts_text(const char *name)
{
	static const char *const prefixes[] = {
		"_Py_dg_",     "strconv.",	   "internal/strconv.",
		"ruby_strtod", "ruby_dtoa",	   "zend_strtod",
		"zend_dtoa",   "_ZSt10from_chars",
	};
	/* Modules of Rust and namespaces of C++, as they are mangled. */
	static const char *const parts[] = { "7dec2flt", "10fast_float",
					     "17double_conversion" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	for (size_t i = 0; *name == '_' && i < ARRAY_SIZE(parts); i++)
		if (strstr(name, parts[i]))
			return true;
	return false;
}

static int skip_text_conversions(const struct binary *binary,
				 source_ranges *skip)
{
	symbol_list symbols CLEANUP_ARRAY = {};
	int ret = symbols_read(binary, &symbols);

	array_for_each(symbol, &symbols)
		if (!ret && converts_text(symbol->name))
			ret = add_range(skip, symbol->address,
					symbol->address + symbol->size);
	merge(skip);
	return ret;
}

void scope_search_init(struct scope_search *search, const struct plan *plan)
{
	const char *dump = getenv("FPMODE_DUMP");

	search->plan = plan;
	search->dump = dump && *dump ? dump : NULL;
	if (!getcwd(search->directory, sizeof(search->directory)))
		*search->directory = '\0';
}

int scope_read(struct scope *scope, struct scope_search *search,
	       const struct binary *binary)
{
	struct finder finder = { .binary = binary,
				 .directory = search->directory };
	const struct plan *plan = search->plan;
	int ret = find_places(&finder, &plan->only, &scope->only, search->only);

	if (!ret)
		ret = find_places(&finder, &plan->skip, &scope->skip,
				  search->skip);
	if (!ret && (plan->arithmetic.of[SETTING_ROUND] ||
		     plan->arithmetic.of[SETTING_PRECISION]))
		ret = skip_text_conversions(binary, &scope->skip);
	if (!ret && search->dump)
		ret = find_place(&finder, search->dump, &scope->dump);
	merge(&scope->dump);
	scope->restricted = plan->only.count;
	array_free(&finder.symbols);
	source_close(finder.source);
	return ret;
}

void scope_free(struct scope *scope)
{
	array_free(&scope->only);
	array_free(&scope->skip);
	array_free(&scope->dump);
}

bool ranges_overlap(const source_ranges *ranges, uint64_t address,
		    uint64_t size)
{
	const struct source_range *last =
		sorted_last_up_to(ranges, start, address + size - 1);

	return last && last->end > address;
}

bool scope_allows(const struct scope *scope, uint64_t address)
{
	return (!scope->restricted ||
		ranges_overlap(&scope->only, address, 1)) &&
	       !ranges_overlap(&scope->skip, address, 1);
}

static bool names_callee(const struct name_list *places, const char *callee)
{
	name_list_for_each(place, places)
		if (callee && name_matches(place, callee))
			return true;
	return false;
}

bool scope_allows_call(const struct scope *scope, const struct plan *plan,
		       uint64_t address, const char *callee)
{
	if (names_callee(&plan->skip, callee))
		return false;
	if (names_callee(&plan->only, callee))
		return !ranges_overlap(&scope->skip, address, 1);
	return scope_allows(scope, address);
}

bool scope_is_empty(const struct scope *scope)
{
	return (scope->restricted && !scope->only.count) ||
	       (scope->skip.count && scope->skip.items[0].end == UINT64_MAX);
}
