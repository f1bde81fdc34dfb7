/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_ARCH_ABI_H
#define FPMODE_SUPERVISOR_ARCH_ABI_H

/* What differs between x86-64, i386 and AArch64 when a task is steered. */
#include "supervisor/task.h"

#define USER_STACK_SEGMENT 0x2b /* on x86-64 */

#ifdef __x86_64__
#define REGS_PC(regs) ((regs)->rip)
#define REGS_SP(regs) ((regs)->rsp)
#define REGS_CAN_RUN(regs) ((regs)->ss == USER_STACK_SEGMENT)
#define INSTRUCTION_MAX 15
#define TRAP_INSTRUCTION "\xcc" /* int3 */
#define TRAP_SIZE 1
#define TRAP_PC_OFFSET 1
#define TRAP_CODE SI_KERNEL
#define SYSCALL_SIZE 2
#else
#define REGS_PC(regs) ((regs)->pc)
#define REGS_SP(regs) ((regs)->sp)
#define REGS_CAN_RUN(regs) true
#define INSTRUCTION_MAX 4
#define TRAP_INSTRUCTION "\x00\x00\x20\xd4" /* brk #0 */
#define TRAP_SIZE 4
#define TRAP_PC_OFFSET 0
#define TRAP_CODE TRAP_BRKPT
#define SYSCALL_SIZE 4
#endif

#define RED_ZONE 128 /* below the stack pointer, and not to be touched */

struct instruction_bytes {
	uint8_t bytes[INSTRUCTION_MAX];
	unsigned int size;
};

/* A call, as it looks at the first instruction of the function. */
struct function_call {
	uint64_t args[2];
	uint64_t return_address;
	uint64_t return_sp; /* the stack pointer once it has returned */
};

int abi_read_call(const struct task *task, struct function_call *call);

/*
 * Whether the first instruction of @code does the same at any address. If so,
 * @code is cut down to it.
 */
bool abi_is_movable(const struct task *task, struct instruction_bytes *code);

/* What the first instruction of @code does, as "multiply (mulsd)". */
void abi_name_operation(const struct task *task,
			const struct instruction_bytes *code, char *name,
			size_t size);

/* Whether it is in exit() or exit_group(). */
bool abi_is_exiting(const struct task *task);

/*
 * If the first instruction of @code is a simple one that functions often begin
 * with, do to @regs what it would do, and give true.
 */
bool abi_emulate(const struct task *task, const struct instruction_bytes *code,
		 struct user_regs_struct *regs);

#endif
