// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Programs call sigaction() too often for a breakpoint, and seldom for SIGTRAP.
 * So it is made to jump to a filter, in the unused end of its last page of code:
 *
 *	cmp $SIGTRAP, %edi
 *	jne 1f
 *	nop			(with a breakpoint)
 * 1:	the instructions that made way for the jump
 *	jmp back
 */
#include "binary/elf/binary.h"
#include "isa/x86_jump.h"
#include "supervisor/arch/abi.h"
#include "supervisor/space/breakpoint.h"
#include "supervisor/space/journal.h"

#define FILTER "\x83\xff\x05\x75\x01\x90"
#define FILTER_SIZE (sizeof(FILTER) - 1)
#define DISPLACED_MAX (JUMP_SIZE - 1 + INSTRUCTION_MAX)

static int at_filter(struct agent *agent __attribute__((unused)),
		     struct task *task, uint64_t address)
{
	struct user_regs_struct regs;
	int ret = task_get_registers(task, &regs);

	task->in_sigaction = true;
	REGS_PC(&regs) = address + 1;
	return ret ?: task_set_registers(task, &regs);
}

/* Copy what a jump at @start would cover, and give its size; zero if it cannot. */
static size_t displace(const struct task *task, uint64_t start, uint8_t *copy)
{
	struct instruction_bytes code;
	size_t size = 0;

	while (size < JUMP_SIZE) {
		if (breakpoint_is_known(task, start + size) ||
		    abi_read_instruction(task, start + size, &code) ||
		    !abi_is_movable(task, &code))
			return 0;
		memcpy(copy + size, code.bytes, code.size);
		size += code.size;
	}
	return size;
}

void dispositions_follow(struct agent *agent, struct task *task,
			 const struct binary *binary, uint64_t bias,
			 uint64_t address)
{
	static const struct breakpoint_ops ops = { .before = at_filter };
	const struct segment *segment = binary_segment(binary, address);
	uint8_t code[FILTER_SIZE + DISPLACED_MAX + JUMP_SIZE] = FILTER;
	uint64_t start = bias + address, filter;
	uint8_t jump[JUMP_SIZE];
	size_t displaced, size;

	if (task->process->dispositions.reported || !address || !segment ||
	    binary->header.e_machine != EM_X86_64)
		return;
	filter = bias + segment->address + segment->memory_size;
	displaced = displace(task, start, code + FILTER_SIZE);
	size = FILTER_SIZE + displaced;
	if (!displaced || -filter % getpagesize() < size + JUMP_SIZE ||
	    !encode_jump(code + size, filter + size, start + displaced) ||
	    !encode_jump(jump, start, filter))
		return;
	if (!task_patch(task, filter, code, size + JUMP_SIZE) &&
	    !breakpoint_set(task, filter + FILTER_SIZE - 1, agent, &ops) &&
	    !task_patch(task, start, jump, sizeof(jump)))
		task->process->dispositions.followed = true;
}
