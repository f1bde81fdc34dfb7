// SPDX-License-Identifier: LGPL-2.1-or-later
/* Find functions of the C library, and put other code in their place. */
#include "rewrite/x86/passes/libc/routine.h"

#include <stdio.h>

#include "base/order.h"
#include "binary/libc/c_library.h"

#define NAME_SIZE 48

const struct function *library_function(const struct library *library,
					uint64_t address)
{
	const struct function *function =
		functions_find(library->functions, address);

	if (!function || function->address != address ||
	    (function->flags & (FUNCTION_C_LIBRARY | FUNCTION_UNTOLD |
				FUNCTION_UNLISTED)) != FUNCTION_C_LIBRARY)
		return NULL;
	return function;
}

const struct function *library_callee(const struct library *library,
				      const struct function *caller,
				      const struct walk *walk)
{
	if (!walk->decoded.raw.imm[0].is_relative ||
	    walk->target - caller->address < caller->size)
		return NULL;
	return library_function(library, walk->target);
}

const struct function *library_variant(const struct library *library,
				       const struct walk *walk)
{
	if (walk->decoded.raw.imm[0].is_relative)
		return NULL;
	return library_function(library, walk_address(walk));
}

DEFINE_ORDER(by_name, struct symbol, strcmp(a->name, b->name))

const symbol_list *library_symbols(struct library *library)
{
	symbol_list *symbols = &library->symbols;

	if (!library->has_read_symbols &&
	    (library->is_static || is_c_library(library->binary))) {
		if (symtab_read(library->binary, symbols))
			library->error = -ENOMEM;
		array_filter(symbol, symbols,
			     library_function(library, symbol->address));
		array_sort(symbols, by_name);
	}
	library->has_read_symbols = true;
	return symbols;
}

const struct symbol *library_symbol(struct library *library, const char *name)
{
	const symbol_list *symbols = library_symbols(library);
	const struct symbol *found = array_search(
		symbols, &(struct symbol){ .name = name }, by_name);

	while (found && found > symbols->items && !by_name(found - 1, found))
		found--;
	return found;
}

/* libm.so exports these for old programs that were built with -ffast-math. */
const struct symbol *library_maths_kernel(struct library *library,
					  const char *name)
{
	char inner[NAME_SIZE], finite[NAME_SIZE];

	if (!library->has_checked_maths)
		return NULL;
	snprintf(inner, sizeof(inner), "__ieee754_%s", name);
	snprintf(finite, sizeof(finite), "__%s_finite", name);
	return library_symbol(library, inner)	       ?:
		       library_symbol(library, finite) ?:
		       library_symbol(library, name);
}

void library_assign(struct library *library, const struct function *function,
		    struct routine routine)
{
	if (!library->routines)
		library->routines = calloc(library->functions->count,
					   sizeof(struct routine));
	if (library->routines)
		library->routines[function - library->functions->items] =
			routine;
	else
		library->error = -ENOMEM;
}

void library_pick_symbol(struct library *library, const struct symbol *symbol,
			 const void *row)
{
	const struct function *function;

	if (!symbol)
		return;
	function = library_function(library, symbol->address);
	if (!symbol->is_ifunc) {
		library_pick(library, function, row);
		return;
	}
	for_each_instruction(walk, library->binary, function) {
		const struct function *variant =
			library_variant(library, &walk);

		if (variant)
			library_pick(library, variant, row);
	}
}

int routine_run_as(struct rewrite *rewrite, const struct pass *pass,
		   const struct arithmetic *arithmetic)
{
	const struct arithmetic *users = rewrite->arithmetic;
	int ret;

	rewrite->arithmetic = arithmetic;
	ret = pass->run(rewrite);
	rewrite->arithmetic = users;
	return ret;
}

uint32_t substitute_begin(struct rewrite *rewrite)
{
	const struct instruction *first = instruction_at(rewrite, 0);

	if (!rewrite_claim(rewrite, first))
		return 0;
	edit_before(rewrite, first);
	return label_new(rewrite);
}

void substitute_return(struct rewrite *rewrite, uint32_t original)
{
	if (rewrite->is_placebo)
		emit(rewrite, JMP, op_label(original));
	else
		emit(rewrite, RET);
}

void substitute_return_number(struct rewrite *rewrite, struct operand result,
			      uint32_t original)
{
	if (!rewrite->is_placebo)
		emit(rewrite, MOVAPS, REG(XMM0), result);
	substitute_return(rewrite, original);
}

/* The return address has left the stack 8 bytes short of its alignment. */
void frame_open(struct rewrite *rewrite, unsigned int size)
{
	emit(rewrite, SUB, REG(RSP), op_immediate(size + 8));
}

void frame_close(struct rewrite *rewrite, unsigned int size)
{
	emit(rewrite, ADD, REG(RSP), op_immediate(size + 8));
}

/* Unlike one of the original's calls, it comes back to the copy. */
void frame_call(struct rewrite *rewrite, struct operand pointer)
{
	struct instruction call;

	if (!rewrite_assert(rewrite,
			    instruction_build(&call, ZYDIS_MNEMONIC_CALL,
					      &pointer, 1)))
		return;
	call.address = instruction_at(rewrite, 0)->address;
	call.origin = 0;
	call.flow = FLOW_NEXT;
	emit_copy(rewrite, &call);
}
