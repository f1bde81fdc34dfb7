/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_MODE_REGISTERS_H
#define FPMODE_MODE_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

enum architecture {
	ARCH_X86,
	ARCH_ARM64,
};

#if defined(__x86_64__)
#define HOST_ARCH ARCH_X86
#elif defined(__aarch64__)
#define HOST_ARCH ARCH_ARM64
#else
#error "fpmode runs on x86-64 and AArch64"
#endif

enum fp_register {
	FPREG_X87_CW,
	FPREG_MXCSR,
	FPREG_FPCR,
	FPREG_COUNT,
};

#define for_each_register(r) for (enum fp_register r = 0; r < FPREG_COUNT; r++)

/*
 * Exceptions, numbered as in the x87 status word and MXCSR. Other layouts are
 * converted to this one.
 */
enum fp_exception {
	EXCEPTION_INVALID = 0x01,
	EXCEPTION_DENORMAL = 0x02,
	EXCEPTION_DIVIDE = 0x04,
	EXCEPTION_OVERFLOW = 0x08,
	EXCEPTION_UNDERFLOW = 0x10,
	EXCEPTION_INEXACT = 0x20,
	EXCEPTION_ALL = 0x3f,
};

/* One thread's registers. Those of the other architecture are zero. */
struct fp_state {
	uint32_t control[FPREG_COUNT]; /* MXCSR without its status flags */
	uint32_t raised; /* sticky flags of all units: enum fp_exception */
};

/* Give the bits in @mask their @value and leave the others alone. */
struct register_change {
	uint32_t mask[FPREG_COUNT];
	uint32_t value[FPREG_COUNT];
};

/* What a processor implements. */
struct cpu {
	enum architecture arch;
	uint32_t writable[FPREG_COUNT];
	bool lacks_fma; /* x86: what rewritten code may use */
	bool lacks_sse4_1, lacks_avx2_or_aes;
};

struct register_info {
	const char *name; /* as its option is spelt: "x87-cw" */
	const char *title; /* as manuals spell it: "MXCSR" */
	enum architecture arch;
	uint32_t initial; /* after exec on Linux */
	uint32_t control; /* the bits that a mode can hold */
	uint32_t ignored; /* status flags and obsolete bits */
};

extern const struct register_info register_table[FPREG_COUNT];

struct fp_state fp_state_initial(enum architecture arch);
void fp_state_apply(struct fp_state *state,
		    const struct register_change *change);

/* Whether @change would leave @state as it is. */
bool fp_state_has(const struct fp_state *state,
		  const struct register_change *change);

/* The change that leads from @from to @to. */
struct register_change fp_state_difference(const struct fp_state *from,
					   const struct fp_state *to);

/* AArch64's FPSR flags as enum fp_exception. */
uint32_t exceptions_from_fpsr(uint32_t fpsr);

bool register_change_is_empty(const struct register_change *change);

/* Lay @inner over @change, bit by bit. */
void register_change_merge(struct register_change *change,
			   const struct register_change *inner);

#endif
