// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Finds a function's caller by the rules in .eh_frame, and by nothing else.
 * libdw reads the rules. Its own unwinder will not do as a proof: where there
 * are none it follows frame pointers, and does not tell that it has.
 */
#include "supervisor/signals/unwinder.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include "supervisor/arch/arch.h"

#define OPERANDS_MAX 8

/* Those of one executable mapping. @rules is NULL if there are none. */
struct unwind_table {
	const struct mapping *mapping;
	char *image;
	Elf *elf;
	Dwarf_CFI *rules;
	uint64_t bias;
};

static bool is_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->inode == b->inode && !strcmp(a->path, b->path);
}

/* For the vDSO, and for a library that an upgrade has replaced. */
static Elf *read_from_memory(struct unwind_table *table,
			     const struct memory_map *map,
			     const struct task *task)
{
	size_t size = 0;

	array_for_each(part, &map->all)
		if (is_same_file(part, table->mapping))
			size = MAX(size,
				   part->offset + part->end - part->start);
	table->image = size ? calloc(1, size) : NULL;
	if (!table->image)
		return NULL;
	array_for_each(part, &map->all)
		if (is_same_file(part, table->mapping) && !part->writable)
			task_read(task, part->start,
				  table->image + part->offset,
				  part->end - part->start);
	return elf_memory(table->image, size);
}

static Elf *read_from_file(const struct mapping *mapping,
			   const struct task *task)
{
	int fd CLEANUP_CLOSE = mapping->inode ? mapping_open(mapping, task) :
						-1;

	return fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
}

/* The static launcher has no other machine's part of libdw. */
static bool is_native(Elf *elf)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header))
		return false;
	if (HOST_ARCH == ARCH_ARM64)
		return header.e_machine == EM_AARCH64;
	return header.e_machine == EM_X86_64 || header.e_machine == EM_386;
}

static bool find_bias(struct unwind_table *table)
{
	const struct mapping *mapping = table->mapping;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(table->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) ||
		    segment.p_offset + segment.p_filesz <= mapping->offset)
			continue;
		table->bias = mapping->start - mapping->offset +
			      segment.p_offset - segment.p_vaddr;
		return true;
	}
	return false;
}

static const struct unwind_table *
find_table(struct unwinder *unwinder, const struct task *task, uint64_t pc)
{
	const struct mapping *mapping;
	struct unwind_table *table;

	if (!unwinder->map.text && memory_map_read(&unwinder->map, task))
		return NULL;
	mapping = memory_map_at(&unwinder->map, pc);
	if (!mapping || !mapping->executable || mapping_is_generated(mapping))
		return NULL;
	array_for_each(known, &unwinder->tables)
		if (known->mapping == mapping)
			return known;
	table = array_push(&unwinder->tables);
	if (!table)
		return NULL;
	table->mapping = mapping;
	elf_version(EV_CURRENT);
	table->elf = read_from_file(mapping, task) ?:
			     read_from_memory(table, &unwinder->map, task);
	if (is_native(table->elf) && find_bias(table))
		table->rules = dwarf_getcfi_elf(table->elf);
	return table;
}

const struct mapping *unwinder_locate(struct unwinder *unwinder,
				      const struct task *task, uint64_t pc,
				      uint64_t *linked)
{
	const struct unwind_table *table = find_table(unwinder, task, pc);

	*linked = table ? pc - table->bias : pc;
	return table ? table->mapping : NULL;
}

void unwinder_free(struct unwinder *unwinder)
{
	array_for_each(table, &unwinder->tables) {
		dwarf_cfi_end(table->rules);
		elf_end(table->elf);
		free(table->image);
	}
	array_free(&unwinder->tables);
	memory_map_free(&unwinder->map);
}

struct evaluation {
	const struct task *task;
	const struct call_frame *frame;
	uint64_t cfa;
	uint64_t operands[OPERANDS_MAX];
	unsigned int depth;
};

static bool push(struct evaluation *state, uint64_t value)
{
	if (state->depth == OPERANDS_MAX)
		return false;
	state->operands[state->depth++] =
		state->task->process->compat ? (uint32_t)value : value;
	return true;
}

static bool push_register(struct evaluation *state, uint64_t number,
			  uint64_t offset)
{
	return number < state->frame->count &&
	       push(state, state->frame->registers[number] + offset);
}

/* Only what compilers emit for a frame, be it realigned or of varying size. */
static bool operate(struct evaluation *state, const Dwarf_Op *op)
{
	uint64_t top;

	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		return push(state, state->cfa);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(state, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(state, op->number, op->number2);
	case DW_OP_regx:
		return push_register(state, op->number, 0);
	case DW_OP_stack_value:
		return true;
	default:
		break;
	}
	if (!state->depth)
		return false;
	top = state->operands[--state->depth];
	if (op->atom == DW_OP_plus_uconst)
		return push(state, top + op->number);
	return op->atom == DW_OP_deref &&
	       !task_read_word(state->task, top, &top) && push(state, top);
}

static bool evaluate(struct evaluation *state, const Dwarf_Op *ops,
		     size_t count, uint64_t *value)
{
	state->depth = 0;
	for (size_t i = 0; i < count; i++)
		if (!operate(state, &ops[i]))
			return false;
	if (state->depth)
		*value = state->operands[state->depth - 1];
	return state->depth;
}

/* Returns as unwinder_step(): zero if the caller has no such register. */
static int recover(struct evaluation *state, Dwarf_Frame *rule,
		   unsigned int number, uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(rule, (int)number, room, &ops, &count))
		return -ENODATA;
	if (!count)
		return !ops;
	if (!evaluate(state, ops, count, value))
		return -ENODATA;
	if (ops[count - 1].atom == DW_OP_stack_value ||
	    ops[count - 1].atom == DW_OP_regx)
		return 1;
	return task_read_word(state->task, *value, value) ? -ENODATA : 1;
}

static int follow_rule(const struct task *task, Dwarf_Frame *rule,
		       struct call_frame *frame)
{
	struct evaluation state = { .task = task, .frame = frame };
	struct call_frame caller = *frame;
	bool is_signal_return;
	int link = dwarf_frame_info(rule, NULL, NULL, &is_signal_return), ret;
	Dwarf_Op *ops;
	size_t count;

	/* To step over a signal frame would be to miss it. */
	if (link < 0 || link >= (int)frame->count || is_signal_return ||
	    dwarf_frame_cfa(rule, &ops, &count) ||
	    !evaluate(&state, ops, count, &state.cfa))
		return -ENODATA;
	ret = recover(&state, rule, link, &caller.registers[link]);
	if (ret <= 0)
		return ret;
	/* The others keep their values unless they were saved. */
	for (unsigned int i = 0; i < frame->count; i++)
		if (i != (unsigned int)link && i != frame->sp_number &&
		    recover(&state, rule, i, &caller.registers[i]) < 0)
			return -ENODATA;
	/* Only a function that has called none can do without stack. */
	if (state.cfa < call_frame_sp(frame) + !frame->interrupted)
		return -ENODATA;
	caller.registers[caller.sp_number] = state.cfa;
	caller.pc = arch_code_address(task, caller.registers[link]);
	caller.interrupted = false;
	*frame = caller;
	return 1;
}

int unwinder_step(struct unwinder *unwinder, const struct task *task,
		  struct call_frame *frame)
{
	/* A call may be the last instruction of its function. */
	uint64_t pc = frame->pc - !frame->interrupted;
	const struct unwind_table *table = find_table(unwinder, task, pc);
	Dwarf_Frame *rule CLEANUP_FREE = NULL;

	if (!table || !table->rules ||
	    dwarf_cfi_addrframe(table->rules, pc - table->bias, &rule))
		return -ENODATA;
	return follow_rule(task, rule, frame);
}
