// SPDX-License-Identifier: LGPL-2.1-or-later
/* Divides a file's code into functions, with every table that describes it. */
#include "binary/elf/functions.h"

#include <string.h>

#include "base/order.h"
#include "base/sorted.h"
#include "base/util.h"
#include "binary/source/go_table.h"
#include "isa/x86.h"

#define PADDING_MAX 15
#define ALIGNMENT_MAX 4096
/* In a file up to this size, symbols are searched for what the index lacks. */
#define SMALL_FILE (1 << 20)

static int add(function_list *functions, uint64_t address, uint64_t size,
	       uint8_t flags)
{
	struct function function = { address, size, .flags = flags };

	if (!size || size > UINT32_MAX)
		return 0;
	return array_append(functions, function);
}

/* Of two that start together, prefer the one from the unwind table. */
DEFINE_ORDER(by_address, struct function,
	     BY(address) ?: !a->link_order - !b->link_order)

static bool is_code(const struct binary *binary, uint64_t address,
		    uint64_t size)
{
	return size && binary_is_code(binary, address) &&
	       binary_bytes(binary, address, size);
}

/* Most are in order already, so sort only the others and merge them in. */
static void sort(function_list *functions)
{
	struct function *all = functions->items,
			*strays = malloc(functions->count * sizeof(*all));
	size_t ordered = 1, stray_count = 0;

	if (!strays) {
		qsort(all, functions->count, sizeof(*all), by_address);
		return;
	}
	for (size_t i = 1; i < functions->count; i++) {
		/* Either of the two may be the one that is out of place. */
		if (ordered && by_address(&all[i], &all[ordered - 1]) < 0) {
			strays[stray_count++] = all[--ordered];
			strays[stray_count++] = all[i];
		} else {
			all[ordered++] = all[i];
		}
	}
	qsort(strays, stray_count, sizeof(*strays), by_address);
	while (stray_count) {
		struct function *last = &all[ordered + stray_count - 1];

		if (ordered &&
		    by_address(&all[ordered - 1], &strays[stray_count - 1]) > 0)
			*last = all[--ordered];
		else
			*last = strays[--stray_count];
	}
	free(strays);
}

void functions_tidy(const struct binary *binary, function_list *functions)
{
	uint64_t end = 0;
	size_t kept = 0;

	if (!functions->count)
		return;
	sort(functions);
	array_for_each(function, functions) {
		if (function->address < end ||
		    !is_code(binary, function->address, function->size))
			continue;
		end = function->address + function->size;
		functions->items[kept++] = *function;
	}
	functions->count = kept;
}

static int add_go_functions(const struct binary *binary,
			    function_list *functions)
{
	symbol_list symbols CLEANUP_ARRAY = { 0 };
	int ret = go_table_read(binary, &symbols);

	array_for_each(symbol, &symbols)
		if (!ret)
			ret = add(functions, symbol->address, symbol->size,
				  FUNCTION_GO);
	return ret;
}

/* How many of the bytes at @address, up to @end, only align what follows. */
static uint64_t filler_size(const struct binary *binary, uint64_t address,
			    uint64_t end)
{
	const uint8_t *bytes = binary_bytes(binary, address, end - address);
	uint64_t size = 0, limit = MIN(end - address, ALIGNMENT_MAX);
	ZydisDecodedInstruction decoded;

	if (!bytes || binary->header.e_machine != EM_X86_64)
		return 0;
	while (size < limit &&
	       x86_decode(bytes + size, limit - size, false, &decoded) &&
	       (decoded.mnemonic == ZYDIS_MNEMONIC_NOP ||
		decoded.mnemonic == ZYDIS_MNEMONIC_INT3))
		size += decoded.length;
	return size;
}

/* Decoding every short gap would be most of the work for a large library. */
static bool is_alignment(const struct binary *binary, uint64_t address,
			 uint64_t end)
{
	const uint8_t *first = binary_bytes(binary, address, 1);

	if (end - address > PADDING_MAX)
		return filler_size(binary, address, end) == end - address;
	return first && (*first == 0x90 || *first == 0x66 || *first == 0xcc ||
			 *first == 0x0f || *first == 0x00);
}

/* Append to @gaps the parts of a range of code that @known leaves out. */
static int find_gaps_in(const struct binary *binary, const function_list *known,
			uint64_t at, uint64_t size, function_list *gaps)
{
	size_t index = count_up_to(known, address, at);
	uint64_t end = at + size, released = at;
	int ret = 0;

	if (!is_code(binary, at, size))
		return 0;
	for (index -= index > 0; !ret && at < end; index++) {
		const struct function *next =
			index < known->count ? &known->items[index] : NULL;
		uint64_t stop = next ? MIN(next->address, end) : end;

		if (stop > at && !is_alignment(binary, at, stop))
			ret = add(gaps, at, stop - at,
				  FUNCTION_UNLISTED | FUNCTION_FRAGMENT);
		at = next ? MAX(at, next->address + next->size) : end;
		binary_release_behind(binary, &released, at);
	}
	return ret;
}

static int find_gaps(const struct binary *binary, const function_list *known,
		     function_list *gaps)
{
	bool has_sections = false;
	int ret = 0;

	gaps->count = 0;
	for_each_section(section, binary->elf) {
		if (ret || !(section.header.sh_flags & SHF_EXECINSTR))
			continue;
		has_sections = true;
		ret = find_gaps_in(binary, known, section.header.sh_addr,
				   section.header.sh_size, gaps);
	}
	array_for_each(segment, &binary->segments)
		if (!ret && !has_sections)
			ret = find_gaps_in(binary, known, segment->address,
					   segment->file_size, gaps);
	functions_tidy(binary, gaps);
	return ret;
}

static int add_symbols_in(const struct binary *binary,
			  const function_list *gaps, function_list *functions)
{
	symbol_list symbols CLEANUP_ARRAY = { 0 };
	int ret = symbols_read(binary, &symbols);

	array_for_each(symbol, &symbols) {
		const struct function *gap =
			functions_find(gaps, symbol->address);
		bool is_cold = gap && strstr(symbol->name, ".cold");

		if (!ret && gap &&
		    symbol->size <= gap->address + gap->size - symbol->address)
			ret = add(functions, symbol->address, symbol->size,
				  is_cold ? FUNCTION_FRAGMENT : 0);
	}
	functions_tidy(binary, functions);
	return ret;
}

/* The start-up files leave a few hundred bytes unlisted in every program. */
static bool worth_reading_symbols(const function_list *gaps, size_t listed)
{
	uint64_t size = 0;

	array_for_each(gap, gaps)
		size += gap->size;
	return size > listed / 16;
}

int functions_read(const struct binary *binary, function_list *functions)
{
	function_list gaps CLEANUP_ARRAY = { 0 };
	int ret = eh_frame_read(binary, functions);

	ret = ret ?: add_go_functions(binary, functions);
	functions_tidy(binary, functions);
	ret = ret ?: find_gaps(binary, functions, &gaps);
	if (!ret && worth_reading_symbols(&gaps, functions->count)) {
		ret = add_symbols_in(binary, &gaps, functions);
		ret = ret ?: find_gaps(binary, functions, &gaps);
	}
	array_for_each(gap, &gaps)
		ret = ret ?: array_append(functions, *gap);
	functions_tidy(binary, functions);
	return ret;
}

struct function *functions_find(const function_list *functions,
				uint64_t address)
{
	size_t after = count_up_to(functions, address, address);
	struct function *function = after ? &functions->items[after - 1] : NULL;

	if (!function || address - function->address >= function->size)
		return NULL;
	return function;
}

struct function function_around(struct function_finder *finder,
				uint64_t address)
{
	const struct binary *binary = finder->binary;
	const struct function *listed;
	struct function function = { 0 };
	GElf_Shdr unused;
	int ret = eh_frame_find(binary, address, &function);

	if (!ret)
		return function;
	if (!finder->list.count &&
	    (ret == -ENODATA || binary->end - binary->start < SMALL_FILE ||
	     binary_section(binary, ".gopclntab", &unused)) &&
	    functions_read(binary, &finder->list))
		array_free(&finder->list);
	listed = functions_find(&finder->list, address);
	if (!listed || listed->flags & FUNCTION_UNLISTED)
		return (struct function){ 0 };
	return *listed;
}

unsigned int function_padding(const struct binary *binary,
			      const function_list *functions,
			      const struct function *function)
{
	uint64_t end = function->address + function->size;

	if (function + 1 == functions->items + functions->count)
		return 0;
	return filler_size(binary, end,
			   MIN(function[1].address, end + PADDING_MAX));
}
