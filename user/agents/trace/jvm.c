// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * HotSpot enters Java code through a stub that it generates, which loads its
 * own MXCSR and so turns our traps off. A breakpoint there turns them on again.
 */
#include "agents/trace/tracer.h"

#define SEARCH_BYTES (256 << 10) /* the stub is among the first things made */
#define INSTRUCTIONS_TO_WRITE 8

/* Starting a JVM takes most of the burst. */
static const struct rate stub_hits = { 4096, 2 * MILLISECOND };

static const struct breakpoint_ops stub_ops;

static int after_stub(struct agent *agent, struct task *task, uint64_t address)
{
	struct traced_thread *thread = thread_of(agent, task);

	if (!rate_limit_take(&space_of(agent, task)->jvm_hits, stub_hits, 1)) {
		breakpoint_clear(task, address, &stub_ops);
		thread->tracer->log->masked |= thread->armed;
	}
	return traps_arm(thread);
}

static const struct breakpoint_ops stub_ops = { .after = after_stub };

/* stmxcsr N(%rbp); mov N(%rbp), %eax; and $0xffc0, %eax; and soon ldmxcsr. */
static size_t find_write(const uint8_t *code, size_t size)
{
	ZydisDecodedInstruction decoded;

	for (size_t at = 0; at + 16 < size; at++) {
		const uint8_t *byte = code + at;

		if (memcmp(byte, "\xae\x5d", 2) != 0 ||
		    memcmp(byte + 3, "\x8b\x45", 2) != 0 ||
		    byte[2] != byte[5] ||
		    !memmem(byte + 7, 5, "\xc0\xff\0\0", 4))
			continue;
		at += 3;
		for (int i = 0;
		     i < INSTRUCTIONS_TO_WRITE &&
		     x86_decode(code + at, size - at, false, &decoded);
		     i++, at += decoded.length)
			if (decoded.mnemonic == ZYDIS_MNEMONIC_LDMXCSR ||
			    decoded.mnemonic == ZYDIS_MNEMONIC_VLDMXCSR)
				return at;
	}
	return 0;
}

static uint64_t find_stub(const struct task *task)
{
	uint8_t *code CLEANUP_FREE = array_alloc(SEARCH_BYTES, 1);

	for_each_mapping(mapping, task) {
		size_t size = MIN(mapping->end - mapping->start, SEARCH_BYTES),
		       offset;

		if (!code || !mapping->executable || mapping->inode ||
		    task_read(task, mapping->start, code, size))
			continue;
		offset = find_write(code, size);
		if (offset)
			return mapping->start + offset;
	}
	return 0;
}

void jvm_follow(struct traced_thread *thread)
{
	struct traced_space *space =
		space_of(thread_agent(thread), thread->task);

	if (!space->has_jvm || !thread->tracer->trapped ||
	    thread->task->process->compat)
		return;
	space->jvm_stub = space->jvm_stub ?: find_stub(thread->task);
	if (space->jvm_stub && rate_limit_left(&space->jvm_hits, stub_hits))
		breakpoint_set(thread->task, space->jvm_stub,
			       thread_agent(thread), &stub_ops);
}
