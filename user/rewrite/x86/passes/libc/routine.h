/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the passes that imitate another platform's C library share. */
#ifndef FPMODE_REWRITE_X86_PASSES_LIBC_ROUTINE_H
#define FPMODE_REWRITE_X86_PASSES_LIBC_ROUTINE_H

#include "binary/elf/walk.h"
#include "rewrite/x86/passes/list.h"

/* From this release on, most float functions are the same on every platform. */
#define CORRECTLY_ROUNDED_FLOATS 41

/* The function that starts at @address, if it is surely the C library's; or NULL. */
const struct function *library_function(const struct library *library,
					uint64_t address);

/* The same for what an instruction of @caller calls or jumps to. */
const struct function *library_callee(const struct library *library,
				      const struct function *caller,
				      const struct walk *walk);

/* The symbols of such functions, sorted by name. */
const symbol_list *library_symbols(struct library *library);

/* The first of them that is called @name, or NULL. There is one for each version. */
const struct symbol *library_symbol(struct library *library, const char *name);

#define for_each_symbol_named(symbol, library, wanted)                       \
	for (const struct symbol *symbol = library_symbol(library, wanted);  \
	     symbol &&                                                       \
	     symbol < (library)->symbols.items + (library)->symbols.count && \
	     !strcmp(symbol->name, wanted);                                  \
	     symbol++)

/*
 * The same for what does the work of the maths function @name, behind any wrapper
 * that sets errno. NULL unless the library has_checked_maths.
 */
const struct symbol *library_maths_kernel(struct library *library,
					  const char *name);

/* A function is one pass's at most, and the last pick wins. */
void library_assign(struct library *library, const struct function *function,
		    struct routine routine);

static inline void library_pick(struct library *library,
				const struct function *function,
				const void *row)
{
	library_assign(library, function,
		       (struct routine){ .pass = library->pass, .row = row });
}

static inline bool library_has_picked(const struct library *library,
				      const struct function *function)
{
	return library->routines &&
	       library->routines[function - library->functions->items].pass ==
		       library->pass;
}

/* The function that an instruction of an ifunc's resolver may choose, or NULL. */
const struct function *library_variant(const struct library *library,
				       const struct walk *walk);

/* Pick the function of @symbol, or each variant of an ifunc. It may be NULL. */
void library_pick_symbol(struct library *library, const struct symbol *symbol,
			 const void *row);

/* Run @pass on the routine as if the user had asked for @arithmetic. */
int routine_run_as(struct rewrite *rewrite, const struct pass *pass,
		   const struct arithmetic *arithmetic);

/*
 * Emit a substitute for the function from now on, ahead of its own code. That
 * still runs for whatever jumps to the label that this gives, which the caller
 * must place last. Zero means that the function is to be left alone.
 *
 * A substitute may change the red zone, and any register that a call may but for
 * those that hold its arguments.
 */
uint32_t substitute_begin(struct rewrite *rewrite);

/* Return to the caller with the result; but a placebo goes on to @original. */
void substitute_return(struct rewrite *rewrite, uint32_t original);

/* The same with the number in vector register @result. */
void substitute_return_number(struct rewrite *rewrite, struct operand result,
			      uint32_t original);

/*
 * A substitute may call other functions, from within a frame of @size bytes, a
 * multiple of 16. No unwinder can get past that frame. The arguments on the stack
 * begin FRAME_OVERHEAD bytes after its end.
 */
#define FRAME_OVERHEAD 16
void frame_open(struct rewrite *rewrite, unsigned int size);
void frame_call(struct rewrite *rewrite, struct operand pointer);
void frame_close(struct rewrite *rewrite, unsigned int size);

static inline struct operand op_frame(int offset, unsigned int size)
{
	return op_memory(ZYDIS_REGISTER_RSP, offset, size);
}

/* A pointer to the function that is linked at @address in the same file. */
static inline struct operand op_function(struct rewrite *rewrite,
					 uint64_t address)
{
	return op_pointer(rewrite, address + rewrite->bias);
}

/* Slot @number of the red zone, which is free when a function starts. */
static inline struct operand op_red_zone(int number, unsigned int size)
{
	return op_memory(ZYDIS_REGISTER_RSP, -16 * (number + 1), size);
}

static inline struct operand op_double(struct rewrite *rewrite, double value)
{
	return op_constant(rewrite, &value, sizeof(value));
}

#endif
