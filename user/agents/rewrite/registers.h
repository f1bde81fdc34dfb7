/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_REWRITE_REGISTERS_H
#define FPMODE_AGENTS_REWRITE_REGISTERS_H

#include "supervisor/arch/abi.h"

/* The agent runs only on x86-64. Elsewhere these just let it compile. */
#ifdef __x86_64__
#define REGS_GS(from) ((from)->gs_base)
#define REGS_SYSCALL(from) ((from)->orig_rax)
#define REGS_ARGUMENT(from) ((from)->rdi)
#define REGS_STACK_SEGMENT(from) ((from)->ss)
#define REGS_SECOND_ARGUMENT(from) ((from)->rsi)
#define REGS_THIRD_ARGUMENT(from) ((from)->rdx)
#define REGS_FOURTH_ARGUMENT(from) ((from)->r10)
#define REGS_FIFTH_ARGUMENT(from) ((from)->r8)
#define REGS_RESULT(from) ((from)->rax)
#else
#define REGS_GS(from) ((from)->regs[18])
#define REGS_SYSCALL(from) ((from)->regs[8])
#define REGS_ARGUMENT(from) ((from)->regs[0])
#define REGS_STACK_SEGMENT(from) ((from)->regs[17])
#define REGS_SECOND_ARGUMENT(from) ((from)->regs[1])
#define REGS_THIRD_ARGUMENT(from) ((from)->regs[2])
#define REGS_FOURTH_ARGUMENT(from) ((from)->regs[3])
#define REGS_FIFTH_ARGUMENT(from) ((from)->regs[4])
#define REGS_RESULT(from) ((from)->regs[0])
#endif

enum x86_64_syscall {
	X86_64_CLOSE = 3,
	X86_64_ARCH_PRCTL = 158,
};

#endif
