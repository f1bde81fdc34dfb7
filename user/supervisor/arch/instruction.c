// SPDX-License-Identifier: LGPL-2.1-or-later
/* The part of abi.h that needs a decoder, which the launcher does not link. */
#include "supervisor/arch/abi.h"

#include <string.h>

#include "base/util.h"

#define SMALLEST_PAGE 4096

int abi_read_instruction(const struct task *task, uint64_t address,
			 struct instruction_bytes *code)
{
	code->size = INSTRUCTION_MAX;
	if (!task_read(task, address, code->bytes, code->size))
		return 0;
	code->size = MIN(code->size, SMALLEST_PAGE - address % SMALLEST_PAGE);
	return task_read(task, address, code->bytes, code->size);
}

#ifdef __x86_64__
#include "isa/x86.h"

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
#else
bool abi_is_movable(const struct task *task, struct instruction_bytes *code)
{
	uint32_t word;

	(void)task;
	memcpy(&word, code->bytes, sizeof(word));
	/* Among the branches are ret, hints and system register moves. */
	if (word == 0xd65f03c0 || (word & 0xffc00000) == 0xd5000000)
		return true;
	return (word & 0x1c000000) != 0x14000000 && /* a branch */
	       (word & 0x1f000000) != 0x10000000 && /* adr, adrp */
	       (word & 0x3b000000) != 0x18000000; /* the load of a literal */
}
#endif
