/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_LANDMARKS_H
#define FPMODE_BINARY_LANDMARKS_H

/* The places in an ELF file where holding and tracing set breakpoints. */
#include "binary/elf/functions.h"
#include "binary/elf/loader.h"
#include "isa/x86.h"

enum site_kind {
	SITE_WRITES = 0x1, /* MXCSR or FPCR */
	SITE_READS = 0x2, /* MXCSR */
	SITE_WRITES_X87 = 0x4, /* its control word, and not just for a cast */
	SITE_COMPUTES_X87 = 0x8, /* outside the C library and its maths */
};

/* A site's bytes are known from this far before it to as far after. */
#define SITE_CONTEXT 4

struct site {
	uint64_t address;
	uint64_t function;
	enum site_kind kind;
	bool for_caller; /* it is in fesetround() or the like */
	bool keeps_copy; /* of MXCSR, perhaps after its function has returned */
	bool marked; /* for the user of the list */
	uint8_t context[2 * SITE_CONTEXT];
};

/* Addresses are as linked, and zero for what the file lacks. */
struct landmarks {
	const struct binary *binary;
	function_list functions; /* read only where the index fails */
	const int32_t (*index)[2]; /* of .eh_frame_hdr: a function, its entry */
	uint32_t index_size;
	uint64_t index_base;
	uint64_t entry; /* of a program */
	uint64_t last_constructor;
	uint64_t last_constructor_slot; /* in .init_array */
	struct loader loader;
	uint64_t dlopen, dlmopen, sigaction, execve;
	bool is_loader, is_libm;
	ARRAY(struct site) sites; /* in the order of their addresses */
};

/* @kinds is the enum site_kind to look for. @binary must stay open. */
int landmarks_read(struct landmarks *landmarks, const struct binary *binary,
		   unsigned int kinds);
void landmarks_free(struct landmarks *landmarks);

/* The address of the code at @offset in the file, where a mapping starts. */
int landmarks_code_address(const struct landmarks *landmarks, uint64_t offset,
			   uint64_t *address);

/* landmarks->dlopen, searched for if a static x86 program has no symbols. */
uint64_t landmarks_dlopen(struct landmarks *landmarks);

/* The function that holds @address. It is empty if no table describes one. */
struct function landmarks_function(struct landmarks *landmarks,
				   uint64_t address);

/* Whether that function is fesetround() or the like. */
bool landmarks_is_fenv(struct landmarks *landmarks, uint64_t address);

/* The x86 instruction at @address, if it ends within @function. */
bool landmarks_decode(const struct landmarks *landmarks,
		      const struct function *function, uint64_t address,
		      ZydisDecodedInstruction *decoded);

/* Whether decoding that function from its start arrives at @address. x86 only. */
bool landmarks_starts_instruction(struct landmarks *landmarks,
				  uint64_t address);

/* Where the loops around @address may be left, innermost first. x86 only. */
size_t landmarks_loop_exits(struct landmarks *landmarks, uint64_t address,
			    uint64_t *exits, size_t room);

#endif
