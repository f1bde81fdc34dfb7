// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Makes objects of the code that LLVM generates, which is then rewritten as a
 * file's is. LLVM puts no data among its code, and never touches it again once it
 * has published it. Other JITs read and patch theirs, so they are only reported.
 */
#include <stdio.h>

#include "agents/rewrite/x86/rewriter.h"
#include "binary/elf/snapshot.h"

#define PUBLISHED_SIZE_MAX (256 << 20)
#define LINKED_START 0x1000
#define INSTRUCTION_ROOM 16

/* Most JITs start early, so these many calls find them at a fixed cost. */
#define PROTECTIONS_FOLLOWED 200

#define REGISTER_FRAME "__register_frame"

/* Or a client that manages its memory. Few files pass the first, quick test. */
bool is_llvm(const struct binary *binary)
{
	return binary_section_has(binary, ".dynstr", REGISTER_FRAME,
				  sizeof(REGISTER_FRAME)) &&
	       (binary_section_has(binary, ".dynstr", "_ZN4llvm", 8) ||
		binary_section_has(binary, ".rodata", "LLVM ERROR", 10));
}

static struct object *generated_in(const struct task *task, uint64_t start,
				   uint64_t size)
{
	array_for_each(object, &task_space(task)->objects)
		if (object_is_generated(object) &&
		    object->start < start + size && start < object->end)
			return object;
	return NULL;
}

int generated_withdraw(struct rewriter *rewriter, struct task *task,
		       uint64_t start, uint64_t size, bool stays_mapped)
{
	struct object *object;
	int ret = 0;

	while (!ret && space_of(rewriter, task)->has_llvm &&
	       (object = generated_in(task, start, size))) {
		if (stays_mapped || object->start < start ||
		    object->end > start + size)
			ret = object_restore(rewriter, task, object);
		ret = ret ?: object_unload(task, object);
	}
	return ret;
}

/* The name must be the same in every run, for bisect. */
static int adopt(struct rewriter *rewriter, struct task *task, uint64_t address,
		 const struct snapshot *snapshot)
{
	int fd CLEANUP_CLOSE = -1;
	char name[64];

	if (!scanner_matches(&rewriter->scanner, snapshot->code,
			     snapshot->size))
		return 0;
	fd = snapshot_write(snapshot);
	if (fd < 0)
		return fd;
	snprintf(name, sizeof(name), "[JIT module %u]",
		 ++space_of(rewriter, task)->modules);
	return object_add_generated(task, fd, name, address - snapshot->start);
}

static uint8_t *read_published(const struct task *task, uint64_t address,
			       uint64_t size)
{
	uint8_t *bytes = size > PUBLISHED_SIZE_MAX ? NULL : malloc(size + 1);

	if (bytes && !task_read(task, address, bytes, size))
		return bytes;
	free(bytes);
	return NULL;
}

/* A write to a shared mapping would reach other processes, if it were allowed. */
static bool is_private_memory(const struct task *task, uint64_t address,
			      uint64_t size)
{
	struct memory_map map CLEANUP_MAP = {};
	const struct mapping *mapping;

	if (memory_map_read_below(&map, task, address + 1))
		return false;
	mapping = memory_map_at(&map, address);
	return mapping && !mapping->inode && !mapping->shared &&
	       size <= mapping->end - address;
}

static int adopt_gap(struct rewriter *rewriter, struct task *task,
		     uint64_t address, uint64_t size)
{
	uint8_t *code CLEANUP_FREE = read_published(task, address, size);
	struct snapshot snapshot = { code, size, .start = LINKED_START };

	while (code && snapshot.size && !code[snapshot.size - 1])
		snapshot.size--;
	if (!code || !snapshot.size)
		return 0;
	/* The last instruction may end with zeroes of its own. */
	snapshot.size = MIN(snapshot.size + INSTRUCTION_ROOM, size);
	return adopt(rewriter, task, address, &snapshot);
}

/* Functions that throw nothing may have no unwind entry, and are found here. */
static int adopt_pages(struct rewriter *rewriter, struct task *task,
		       uint64_t at, uint64_t size)
{
	uint64_t end = at + size;
	int ret = 0;

	if (!is_private_memory(task, at, size))
		return 0;
	while (!ret && at < end) {
		const struct object *known = generated_in(task, at, end - at);
		uint64_t stop = known ? known->start : end;
		uint64_t next = known ? known->end : end;

		if (at < stop)
			ret = adopt_gap(rewriter, task, at, stop - at);
		at = next;
	}
	return ret;
}

static bool is_called_by_llvm(const struct rewriter *rewriter,
			      const struct task *task,
			      const struct user_regs_struct *regs)
{
	const struct image *image;
	uint64_t caller;

	if (task_read_word(task, regs->rsp, &caller))
		return false;
	image = image_of(rewriter, task_object_at(task, caller));
	return image && image->is_llvm;
}

static breakpoint_fn on_mprotect;
static const struct breakpoint_ops mprotect_ops = { .before = on_mprotect };

static int on_mprotect(struct agent *agent, struct task *task, uint64_t address)
{
	struct rewriter *rewriter = rewriter_of(agent);
	struct rewritten_space *space = space_of(rewriter, task);
	struct user_regs_struct regs;
	int ret = task_get_registers(task, &regs);
	uint64_t size = roundup(regs.rsi, getpagesize());
	const struct object *object;

	if (++space->protections_seen >= PROTECTIONS_FOLLOWED &&
	    !space->has_llvm)
		breakpoint_clear(task, address, &mprotect_ops);
	if (ret || space->is_native)
		return ret;
	if (!(regs.rdx & PROT_EXEC))
		return generated_withdraw(rewriter, task, regs.rdi, size, true);
	object = task_object_at(task, regs.rdi);
	if (object && !object_is_generated(object))
		return 0;
	if (!(regs.rdx & PROT_WRITE) &&
	    is_called_by_llvm(rewriter, task, &regs))
		ret = adopt_pages(rewriter, task, regs.rdi, size);
	else
		ret = cpuid_start_faulting(rewriter, task);
	/* Now, since it may be gone when the process ends. */
	if (!ret)
		escapes_check_generated(rewriter, task, regs.rdi, size);
	return ret;
}

static int on_munmap(struct agent *agent, struct task *task,
		     uint64_t address __attribute__((unused)))
{
	struct user_regs_struct regs;

	return task_get_registers(task, &regs) ?:
		       generated_withdraw(rewriter_of(agent), task, regs.rdi,
					  roundup(regs.rsi, getpagesize()),
					  false);
}

/* Each entry begins with its length, and the last has none. */
static void read_unwind_table(const struct task *task, uint64_t address,
			      function_list *functions)
{
	uint8_t *table CLEANUP_FREE = NULL;
	uint64_t size = 0;
	uint32_t length;

	while (size <= PUBLISHED_SIZE_MAX &&
	       !task_read(task, address + size, &length, sizeof(length)) &&
	       length)
		size += sizeof(length) + length;
	table = read_published(task, address, size);
	if (table && eh_frame_parse(table, size, address, functions))
		functions->count = 0;
}

/* The code is finished by now. Julia writes it to pages that are executable already. */
static int on_register_frame(struct agent *agent, struct task *task,
			     uint64_t address __attribute__((unused)))
{
	function_list functions CLEANUP_ARRAY = {};
	struct snapshot snapshot = { .start = LINKED_START };
	uint64_t start = UINT64_MAX, end = 0;
	uint8_t *code CLEANUP_FREE = NULL;
	struct user_regs_struct regs;
	int ret = task_get_registers(task, &regs);

	if (ret || space_of(rewriter_of(agent), task)->is_native ||
	    !is_called_by_llvm(rewriter_of(agent), task, &regs))
		return ret;
	read_unwind_table(task, regs.rdi, &functions);
	array_for_each(function, &functions) {
		start = MIN(start, function->address);
		end = MAX(end, function->address + function->size);
	}
	if (start >= end || generated_in(task, start, end - start) ||
	    !is_private_memory(task, start, end - start))
		return 0;
	array_for_each(function, &functions)
		function->address += LINKED_START - start;
	snapshot.functions = functions;
	snapshot.size = end - start;
	snapshot.code = code = read_published(task, start, snapshot.size);
	return code ? adopt(rewriter_of(agent), task, start, &snapshot) : 0;
}

static void follow_object(struct rewriter *rewriter, struct task *task,
			  const struct object *object)
{
	static const struct breakpoint_ops munmap_ops = { .before = on_munmap };
	static const struct breakpoint_ops frame_ops = {
		.before = on_register_frame
	};

	object_break_at(task, object, LIBC_MPROTECT, &rewriter->agent,
			&mprotect_ops);
	if (!space_of(rewriter, task)->has_llvm)
		return;
	object_break_at(task, object, LIBC_MUNMAP, &rewriter->agent,
			&munmap_ops);
	object_break_at(task, object, LIBC_REGISTER_FRAME, &rewriter->agent,
			&frame_ops);
}

void generated_follow(struct rewriter *rewriter, struct task *task,
		      const struct object *object)
{
	if (!image_of(rewriter, object)->is_llvm) {
		follow_object(rewriter, task, object);
		return;
	}
	space_of(rewriter, task)->has_llvm = true;
	array_for_each(each, &task_space(task)->objects)
		follow_object(rewriter, task, each);
}
