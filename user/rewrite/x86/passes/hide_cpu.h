/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_PASSES_HIDE_CPU_H
#define FPMODE_REWRITE_X86_PASSES_HIDE_CPU_H

#include <stdbool.h>
#include <stdint.h>

struct cpuid_answer {
	uint32_t eax, ecx, edx, ebx;
};

/* Do to @answer what hide_cpu_pass makes a program do. */
void cpuid_hide(struct cpuid_answer *answer, uint32_t leaf, uint32_t subleaf,
		uint32_t features, bool is_i386);

#endif
