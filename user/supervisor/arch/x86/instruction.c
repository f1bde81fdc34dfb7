// SPDX-License-Identifier: LGPL-2.1-or-later
/* What an x86 instruction does, and how a task gets past a breakpoint on it. */
#include <stdio.h>
#include <sys/ptrace.h>

#include "isa/operation.h"
#include "isa/x86.h"
#include "supervisor/arch/abi.h"

#define REGSET_SHADOW_STACK 0x204 /* NT_X86_SHSTK, since Linux 6.6 */

bool abi_is_movable(const struct task *task, struct instruction_bytes *code)
{
	ZydisDecodedInstruction decoded;

	if (!x86_decode(code->bytes, code->size, task->process->compat,
			&decoded) ||
	    decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE ||
	    decoded.meta.category == ZYDIS_CATEGORY_CALL)
		return false;
	code->size = decoded.length;
	return true;
}

void abi_name_operation(const struct task *task,
			const struct instruction_bytes *code, char *name,
			size_t size)
{
	ZydisDecodedInstruction decoded;

	*name = '\0';
	if (x86_decode(code->bytes, code->size, task->process->compat,
		       &decoded))
		snprintf(name, size, "%s (%s)",
			 operation_labels[x86_operation(&decoded) ?:
						  OPERATION_OTHER],
			 ZydisMnemonicGetString(decoded.mnemonic));
}

/* Its register set can be read only while it is in use. */
static bool has_shadow_stack(const struct task *task)
{
	uint64_t pointer;

	return !task_transfer(task, PTRACE_GETREGSET, REGSET_SHADOW_STACK,
			      &pointer, sizeof(pointer));
}

bool abi_emulate(const struct task *task, const struct instruction_bytes *code,
		 struct user_regs_struct *regs)
{
	uint64_t value = 0;

	if (code->size < INSTRUCTION_MAX)
		return false;
	switch (code->bytes[0]) {
	case 0x90: /* nop */
		regs->rip++;
		return true;
	case 0xb8: /* mov $NUMBER, %eax, before a system call */
		memcpy(&value, code->bytes + 1, sizeof(uint32_t));
		regs->rax = value;
		regs->rip += 1 + sizeof(uint32_t);
		return true;
	case 0xc3: /* ret, which is all of the loader's hook */
		if (has_shadow_stack(task) ||
		    task_read_word(task, regs->rsp, &value))
			return false;
		regs->rip = value;
		regs->rsp += task_word_size(task);
		return true;
	case 0xf3: /* endbr64 */
		if (memcmp(code->bytes, "\xf3\x0f\x1e\xfa", 4) != 0)
			return false;
		regs->rip += 4;
		return true;
	default:
		return false;
	}
}
