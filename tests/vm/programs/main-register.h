/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_VM_PROGRAMS_MAIN_REGISTER_H
#define FPMODE_TESTS_VM_PROGRAMS_MAIN_REGISTER_H

#include <stdint.h>

/* The register that holds rounding and flushing, and where. */
#ifdef __aarch64__
#define MAIN_REGISTER FPREG_FPCR
#define ROUNDING_SHIFT 22
#define FLUSH_SHIFT 24
#else
#define MAIN_REGISTER FPREG_MXCSR
#define ROUNDING_SHIFT 13
#define FLUSH_SHIFT 15
#endif

static inline uint32_t read_main_register(void)
{
#ifdef __aarch64__
	uint64_t value;

	__asm__ volatile("mrs %0, fpcr" : "=r"(value) : : "memory");
#else
	uint32_t value;

	__asm__ volatile("stmxcsr %0" : "=m"(value) : : "memory");
#endif
	return value;
}

#endif
