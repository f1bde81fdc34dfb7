// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Learns when a program changes the action of SIGTRAP or SIGFPE. Programs call
 * sigaction() often, and seldom for those. So on x86-64 it is made to jump to a
 * filter, in the unused end of its last page of code:
 *
 *	cmp $SIGTRAP, %edi
 *	je 1f
 *	cmp $SIGFPE, %edi
 *	jne 2f
 * 1:	nop			(with a breakpoint)
 * 2:	the instructions that made way for the jump
 *	jmp back
 */
#include "supervisor/space/space.h"

#define FILTER "\x83\xff\x05\x74\x05\x83\xff\x08\x75\x01\x90"
#define FILTER_SIZE (sizeof(FILTER) - 1)
#define DISPLACED_MAX (JUMP_SIZE - 1 + INSTRUCTION_MAX)

static int at_sigaction(struct agent *agent __attribute__((unused)),
			struct task *task,
			uint64_t address __attribute__((unused)))
{
	struct function_call call;
	int ret = abi_read_call(task, &call);

	if (!ret && call.args[1] &&
	    ((int)call.args[0] == SIGFPE || (int)call.args[0] == SIGTRAP))
		task->in_sigaction = true;
	return ret;
}

static const struct breakpoint_ops sigaction_ops = { .before = at_sigaction };

/* Copy what a jump at @start would cover, and give its size; zero if it cannot. */
static size_t displace(const struct task *task, uint64_t start, uint8_t *copy)
{
	struct instruction_bytes code;
	size_t size = 0;

	while (size < JUMP_SIZE) {
		if (breakpoint_is_known(task, start + size) ||
		    task_read_instruction(task, start + size, &code) ||
		    !abi_is_movable(task, &code))
			return 0;
		memcpy(copy + size, code.bytes, code.size);
		size += code.size;
	}
	return size;
}

static bool install_filter(struct task *task, const struct object *object)
{
	const struct binary *binary = object_binary(object);
	uint64_t address = object->file->libc[LIBC_SIGACTION];
	const struct segment *segment = binary_segment(binary, address);
	uint8_t code[FILTER_SIZE + DISPLACED_MAX + JUMP_SIZE] = FILTER;
	uint64_t start = object->bias + address, filter;
	uint8_t jump[JUMP_SIZE];
	size_t displaced, size;

	if (!segment || binary->header.e_machine != EM_X86_64)
		return false;
	filter = object->bias + segment->address + segment->memory_size;
	/* Another agent has asked for it. */
	if (breakpoint_is_known(task, filter + FILTER_SIZE - 1))
		return true;
	displaced = displace(task, start, code + FILTER_SIZE);
	size = FILTER_SIZE + displaced;
	return displaced && -filter % getpagesize() >= size + JUMP_SIZE &&
	       encode_jump(code + size, filter + size, start + displaced) &&
	       encode_jump(jump, start, filter) &&
	       !task_patch(task, filter, code, size + JUMP_SIZE) &&
	       !breakpoint_set(task, filter + FILTER_SIZE - 1, NULL,
			       &sigaction_ops) &&
	       !task_patch(task, start, jump, sizeof(jump));
}

void dispositions_follow(struct task *task, const struct object *object,
			 unsigned int means)
{
	struct dispositions *known = &task->process->dispositions;

	if (known->reported || !object->file->libc[LIBC_SIGACTION])
		return;
	if ((means & FOLLOW_BY_FILTER && install_filter(task, object)) ||
	    (means & FOLLOW_BY_BREAKPOINT &&
	     !object_break_at(task, object, LIBC_SIGACTION, NULL,
			      &sigaction_ops)))
		known->followed = true;
}
