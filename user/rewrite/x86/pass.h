/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a pass gives the copier, and all that it may ask of it. */
#ifndef FPMODE_REWRITE_X86_PASS_H
#define FPMODE_REWRITE_X86_PASS_H

#include "base/util.h"
#include "binary/source/build.h"
#include "mode/guesses.h"
#include "mode/plan.h"
#include "rewrite/copy.h"
#include "rewrite/x86/ir/code.h"
#include "rewrite/x86/library.h"
#include "rewrite/x86/thread_area.h"

/*
 * A pass changes one behaviour. It reads a function and records edits:
 *
 *	array_for_each(old, &rewrite->code->instructions) {
 *		if (old->mnemonic != ZYDIS_MNEMONIC_ADDSD ||
 *		    !rewrite_claim(rewrite, old))
 *			continue;
 *		edit_replace(rewrite, old);
 *		emit(rewrite, SUBSD, old->operands[0], old->operands[1]);
 *	}
 *
 * The edits are applied when it returns, and the next pass sees the result. A
 * function that no pass edits is not copied.
 *
 * Emitted code must not move the stack pointer, call, or borrow a register
 * that calls preserve: a signal handler may unwind from any point in it.
 *
 * AVX-512 needs no case of its own (see passes/evex/). Masked instructions of the
 * pass's kinds have been made plain, and AVX instructions may be emitted on any of
 * the 32 registers and at 64 bytes. Arithmetic that is emitted in place of an
 * instruction, or after it, takes over its embedded rounding.
 *
 * A copy is moved for later processes. So an address in a relocatable file must
 * be relative to RIP or be an op_pointer(), never an immediate.
 */

/* The function that is being rewritten. */
struct rewrite {
	const struct pass *pass; /* that is running */
	const struct code *code;
	const struct arithmetic *arithmetic;
	const struct binary *binary;
	const struct function *function;
	struct routine routine; /* if a pass has picked the function */
	uint64_t bias; /* an address in the process, less the linked one */
	enum compiler compiler; /* Go or gcc, unless --fma or --convert is set */
	/*
	 * A pass then emits all that it would otherwise, but for the very
	 * instructions that change a result. The program must print what it does
	 * natively, so any difference is a bug of ours.
	 */
	bool is_placebo;
	bool has_evex; /* it has AVX-512 code, which this processor can run */
};

static inline const struct instruction *
instruction_at(const struct rewrite *rewrite, uint32_t index)
{
	return &rewrite->code->instructions.items[index];
}

#define SEQUENCES_MAX 8

/* Machine code to look for, as in BYTES(0x0f, 0xa2). */
struct byte_list {
	const uint8_t *bytes;
	size_t count;
	const uint8_t *masks; /* the bits that count, or NULL */
};

#define BYTES(...)                                          \
	{                                                   \
		.bytes = (const uint8_t[]){ __VA_ARGS__ },  \
		.count = sizeof((uint8_t[]){ __VA_ARGS__ }) \
	}

/* MASKED_BYTES((0xdb, 0x28), (0xff, 0xa8)): only the masks' bits must match. */
#define BYTE_ARRAY(...) ((const uint8_t[]){ __VA_ARGS__ })
#define MASKED_BYTES(values, masks_)                                           \
	{                                                                      \
		.bytes = BYTE_ARRAY values, .count = sizeof BYTE_ARRAY values, \
		.masks = BYTE_ARRAY masks_                                     \
	}

struct pass {
	const char *name; /* for FPMODE_DUMP */
	/*
	 * A function is decoded only if its bytes seem to hold an instruction of
	 * one of these FP_KINDS(), or one of the sequences.
	 */
	uint64_t kinds;
	struct byte_list sequences[SEQUENCES_MAX];
	/* If set, it takes the scanner's place, and the caller must ask it. */
	bool (*is_candidate)(const uint8_t *bytes, size_t size);
	/* If set, it runs on the functions that this picks, and no others. */
	void (*pick)(struct library *library);
	/* The whole code of a function of the C library that it reaches anyway. */
	struct byte_list c_library_exception;
	bool reaches_c_library;
	bool seeks_x87; /* it also takes functions that seem to compute on the x87 */
	bool ignores_scope; /* it needs its functions even where --only leaves them out */
	bool every_function;
	/* It must be in place before a library's ifunc resolvers run. */
	bool precedes_relocation;
	/*
	 * An edited instruction never runs in its original form. With this
	 * set, that holds only for those given to edit_require().
	 */
	bool states_requirements;
	/* Zero, -ENOMEM, or the result of rewrite_refuse(). */
	int (*run)(struct rewrite *rewrite);
	void *context; /* for run(), as rewrite->pass->context */
};

/*
 * Ask before changing what an instruction computes. False means that --only,
 * --skip or a bisection excludes it; true reports it as a changed site.
 */
bool rewrite_claim(struct rewrite *rewrite,
		   const struct instruction *instruction);

/* The same answer, with nothing reported. */
bool rewrite_allows(struct rewrite *rewrite,
		    const struct instruction *instruction);

/*
 * Say that the platform's build may differ from what is done at @instruction.
 * If no pass claims that instruction, or it is NULL, this holds for all of the
 * function's sites. compare and bisect tell the user, and try the other choices.
 */
void rewrite_guess(struct rewrite *rewrite,
		   const struct instruction *instruction, enum guess guess);

/* Say which @product has been fused into the claimed @sum. */
void rewrite_note_product(struct rewrite *rewrite,
			  const struct instruction *sum,
			  const struct instruction *product);

/* Say whose result a claimed @instruction changes. @name lasts as the file does. */
void rewrite_note_callee(struct rewrite *rewrite,
			 const struct instruction *instruction,
			 const char *name);

/*
 * NULL unless the passes are run again for a debugger. One that keeps a register's
 * number elsewhere must then say so, before each instruction @at where it does.
 */
displaced_list *rewrite_displaced(const struct rewrite *rewrite);
void rewrite_note_displaced(struct rewrite *rewrite,
			    const struct instruction *at,
			    struct displaced number);

/* The function before any pass ran. */
const struct code *rewrite_original(const struct rewrite *rewrite);

/* The kinds of all the passes that reach this function. */
uint64_t rewrite_kinds(const struct rewrite *rewrite);

/* For run() to return: leave the function whole, since it "@reason". */
int rewrite_refuse(struct rewrite *rewrite, const char *reason);

/*
 * Gives @condition. If that is false, fpmode has a bug: the copy is not used, and
 * the program is ended with a message.
 */
#define rewrite_assert(rewrite, condition) \
	rewrite_check(rewrite, condition, __FILE__ ": " #condition)
bool rewrite_check(struct rewrite *rewrite, bool holds, const char *invariant);

/* Tell the user, once, "@text" about this function's file. */
void rewrite_notice(struct rewrite *rewrite, const char *text);

/*
 * Where in the source it comes from, as source_position() gives it: zero
 * without debug information, which is slow to load.
 */
uint64_t rewrite_position(const struct rewrite *rewrite,
			  const struct instruction *instruction);

/* Its file's debug information, or NULL. */
struct source *rewrite_source(const struct rewrite *rewrite);

/* How its unit was built. The first call for a file loads its debug information. */
const struct build *rewrite_build(const struct rewrite *rewrite);

/* All the functions of the file. */
const function_list *rewrite_functions(const struct rewrite *rewrite);

/* The bytes of a RIP-relative or absolute operand, if they cannot change. */
const uint8_t *rewrite_read_constant(const struct rewrite *rewrite,
				     const struct operand *operand);

/*
 * New zeroed, writable memory in the process, aligned to 8 bytes and in reach
 * of op_memory(ZYDIS_REGISTER_RIP, address, size). Zero if there is none. It is
 * never unmapped, and fork copies it.
 */
uint64_t rewrite_allocate(struct rewrite *rewrite, size_t size);

/* Zeroed memory of our own, which is freed when the pass returns; or NULL. */
void *rewrite_calloc(const struct rewrite *rewrite, size_t count, size_t size);
#define rewrite_array(rewrite, count, type) \
	((type *)rewrite_calloc(rewrite, count, sizeof(type)))

/*
 * Each of these chooses where emit() writes from now on, and may be called
 * again to add more. A branch to @at arrives before the code put before it.
 * Code after a branch runs only when that falls through, and after a call,
 * never: use edit_entry().
 */
void edit_before(struct rewrite *rewrite, const struct instruction *at);
void edit_replace(struct rewrite *rewrite, const struct instruction *at);
void edit_after(struct rewrite *rewrite, const struct instruction *at);
/* Code that runs only on arrival from outside at @block, which is an entry. */
void edit_entry(struct rewrite *rewrite, const struct block *block);

void edit_require(struct rewrite *rewrite, const struct instruction *at);
/* The same, unless that would cost a trap each time. */
void edit_prefer(struct rewrite *rewrite, const struct instruction *at);

/* Between these, emit() writes out of line: from @label, to a jump to @exit. */
void edit_cold_begin(struct rewrite *rewrite, uint32_t label);
void edit_cold_end(struct rewrite *rewrite, struct operand exit);

/*
 * emit(rewrite, MULSD, op_vector(0, 16), op_thread(THREAD_SCRATCH, 8));
 *
 * Failures are remembered and end the rewriting when the pass returns.
 */
#define emit(rewrite, name, ...) \
	emit_mnemonic(rewrite, ZYDIS_MNEMONIC_##name, __VA_ARGS__)
#define emit_mnemonic(rewrite, mnemonic, ...)                  \
	emit_operands(rewrite, mnemonic,                       \
		      (const struct operand[]){ __VA_ARGS__ }, \
		      ARRAY_SIZE(((const struct operand[]){ __VA_ARGS__ })))

void emit_operands(struct rewrite *rewrite, ZydisMnemonic mnemonic,
		   const struct operand *operands, unsigned int count);
/* The same for the lanes of a mask. */
#define emit_masked(rewrite, evex, mnemonic, ...)                             \
	emit_evex(rewrite, mnemonic, (const struct operand[]){ __VA_ARGS__ }, \
		  ARRAY_SIZE(((const struct operand[]){ __VA_ARGS__ })), evex)
void emit_evex(struct rewrite *rewrite, ZydisMnemonic mnemonic,
	       const struct operand *operands, unsigned int count,
	       struct evex evex);
void emit_copy(struct rewrite *rewrite, const struct instruction *instruction);

/* Bracket code that changes the status flags, of which @live matter. */
void flags_save(struct rewrite *rewrite, uint16_t live);
void flags_restore(struct rewrite *rewrite, uint16_t live);

/* A label for op_label(). Place each exactly once, in the same pass. */
uint32_t label_new(struct rewrite *rewrite);
void label_place(struct rewrite *rewrite, uint32_t label);

/* Read-only memory with a copy of @size bytes, at most 64, aligned to 64. */
struct operand op_constant(struct rewrite *rewrite, const void *bytes,
			   unsigned int size);

/* The same for an @address in the file, as the process sees it. */
struct operand op_pointer(struct rewrite *rewrite, uint64_t address);

static inline struct operand op_quad(struct rewrite *rewrite, uint64_t value)
{
	return op_constant(rewrite, &value, sizeof(value));
}

#endif
