// SPDX-License-Identifier: LGPL-2.1-or-later
/* Turn the edited code into bytes, and write the patches that lead to it. */
#include <string.h>

#include "rewrite/x86/copier/session.h"

#define LOOP_ALIGNMENT 64
#define OPCODE_SHORT_JUMP 0xeb
#define OPCODE_NOP 0x90

/* It runs twice: first only to measure, then with all addresses known. */
struct assembler {
	struct session *session;
	const struct code *code;
	struct copy *copy;
	uint32_t *offsets; /* of each block */
	bool *used; /* each block: is it reached from an entry of the copy? */
	bool *is_loop;
	uint8_t *output; /* NULL while measuring */
	uint32_t size;
	uint32_t pool_offset;
	uint32_t next_origin; /* whose start has yet to be passed */
	int error;
};

static void put(struct assembler *as, const void *bytes, size_t size)
{
	if (as->output)
		memcpy(as->output + as->size, bytes, size);
	as->size += size;
}

static void note_reference(struct assembler *as, uint32_t low, uint32_t high)
{
	if (as->output && array_append(&as->copy->references,
				       (struct copy_reference){ low, high }))
		as->error = -ENOMEM;
}

/* Point the field that starts @back bytes before the end at @target. */
static void aim(struct assembler *as, unsigned int back, uint64_t target)
{
	if (as->output && !store_distance(as->output + as->size - back,
					  as->copy->address + as->size, target))
		as->error = rewrite_refuse(&as->session->rewrite,
					   "refers to memory out of reach");
	if (target - as->copy->address >= as->copy->bytes.count)
		note_reference(as, as->size - back, 0);
}

static void put_jump(struct assembler *as, uint64_t target)
{
	put(as, (uint8_t[JUMP_SIZE]){ OPCODE_JUMP }, JUMP_SIZE);
	aim(as, 4, target);
}

static void put_plain(struct assembler *as, const struct instruction *what)
{
	const struct operand *memory = instruction_memory(what);
	uint64_t pool = as->copy->address + as->pool_offset;

	if (what->is_abstract)
		as->error =
			rewrite_refuse(&as->session->rewrite,
				       "needs code that fpmode cannot encode");
	put(as, what->bytes, what->length);
	if (memory && memory->base == ZYDIS_REGISTER_RIP)
		aim(as, what->length - what->displacement_offset,
		    memory->value + (memory->pooled ? pool : 0));
}

static void note_point(struct assembler *as, const struct instruction *what,
		       bool is_entry, bool in_call)
{
	struct copy_point new = { as->size, what->address - as->session->start,
				  is_entry, in_call };
	struct copy_point *point;

	if (!as->output)
		return;
	if (as->copy->points.count && !is_entry) {
		point = &as->copy->points.items[as->copy->points.count - 1];
		if (point->original == new.original &&
		    point->in_call == in_call)
			return;
	}
	if (array_append(&as->copy->points, new))
		as->error = -ENOMEM;
}

/* The original instructions whose labels are at instruction @index. */
static void note_starts(struct assembler *as, uint32_t index)
{
	const struct code *original = &as->session->original;

	for (; as->output && as->next_origin < original->instructions.count &&
	       as->code->labels.items[as->next_origin] <= index;
	     as->next_origin++) {
		struct copy_start new = {
			as->size, original_offset(as->session, as->next_origin)
		};

		if (as->code->labels.items[as->next_origin] == index &&
		    !original->instructions.items[as->next_origin].emitted &&
		    array_append(&as->copy->starts, new))
			as->error = -ENOMEM;
	}
}

/* From its own address, so that unwinders know the caller. It starts there. */
static void call_in_place(struct assembler *as, const struct instruction *call)
{
	typeof(as->copy->starts) *starts = &as->copy->starts;

	if (starts->count && starts->items[starts->count - 1].original ==
				     original_offset(as->session, call->origin))
		starts->count--;
	put_jump(as, call->address);
}

static uint64_t target_of(const struct assembler *as,
			  const struct instruction *branch)
{
	const struct operand *target = &branch->operands[0];

	if (target->kind == OPERAND_ADDRESS)
		return target->value;
	return as->copy->address +
	       as->offsets[block_at_label(as->code, target->value)];
}

static void put_branch(struct assembler *as, const struct instruction *branch)
{
	bool is_short = branch->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
			branch->mnemonic != ZYDIS_MNEMONIC_XBEGIN;

	if (!is_short) {
		put(as, branch->bytes, branch->length);
	} else if ((branch->opcode & 0xf0) == 0x70) {
		put(as, (uint8_t[6]){ 0x0f, branch->opcode + 0x10 }, 6);
	} else {
		/* loop and jrcxz have no long form, so they hop to a jump. */
		put(as, branch->bytes, branch->length - 1);
		put(as, (uint8_t[]){ 2, OPCODE_SHORT_JUMP, JUMP_SIZE }, 3);
		put(as, (uint8_t[JUMP_SIZE]){ OPCODE_JUMP }, JUMP_SIZE);
	}
	aim(as, 4, target_of(as, branch));
}

static void put_built(struct assembler *as, ZydisMnemonic mnemonic,
		      const struct operand *operands, unsigned int count)
{
	struct instruction built;

	if (instruction_build(&built, mnemonic, operands, count))
		put_plain(as, &built);
	else
		as->error = rewrite_refuse(&as->session->rewrite,
					   "makes an unusual call");
}

/*
 * A patch has overwritten the original call, so push its return address and
 * jump. A real call does the pushing, to keep the processor's stack of
 * predicted returns in step.
 */
static void imitate_call(struct assembler *as, const struct instruction *call)
{
	static const uint8_t call_over_trap[] = { 0xe8, 1, 0, 0, 0, TRAP_BYTE };
	uint64_t back = call->address + call->length;
	struct operand target = call->operands[0];
	uint32_t halves[2];

	put(as, call_over_trap, sizeof(call_over_trap));
	note_point(as, call, false, true);
	for (int half = 0; half < 2; half++) {
		put_built(as, ZYDIS_MNEMONIC_MOV,
			  (struct operand[]){
				  op_memory(ZYDIS_REGISTER_RSP, 4 * half, 4),
				  op_immediate((int32_t)(back >> 32 * half)) },
			  2);
		halves[half] = as->size - 4;
	}
	note_reference(as, halves[0], halves[1]);
	if (target.base == ZYDIS_REGISTER_RSP)
		target.value += 8;
	if (target.kind == OPERAND_ADDRESS)
		put_jump(as, target.value);
	else
		put_built(as, ZYDIS_MNEMONIC_JMP, &target, 1);
}

static void put_instruction(struct assembler *as,
			    const struct instruction *what)
{
	switch (what->flow) {
	case FLOW_CALL:
		if (as->session->fates[what->origin].overwritten)
			imitate_call(as, what);
		else
			call_in_place(as, what);
		break;
	case FLOW_JUMP:
		put_jump(as, target_of(as, what));
		break;
	case FLOW_BRANCH:
		put_branch(as, what);
		break;
	case FLOW_STOP:
		/* A handler may return to what follows. */
		put_plain(as, what);
		put_jump(as, what->address + what->length);
		break;
	default:
		if (what->mnemonic != ZYDIS_MNEMONIC_NOP)
			put_plain(as, what);
		/* Or a branch to the next block would seem to pass through it. */
		else if (what == block_last(as->code, block_of(as->code, what)))
			put(as, (uint8_t[]){ OPCODE_NOP }, 1);
	}
}

static void align(struct assembler *as, unsigned int alignment)
{
	unsigned int size = -as->size % alignment;

	if (as->output && size)
		ZydisEncoderNopFill(as->output + as->size, size);
	as->size += size;
}

static void put_constant(struct assembler *as, const struct constant *constant)
{
	if (constant->is_pointer)
		note_reference(as, as->size, as->size + 4);
	put(as, constant->bytes, CONSTANT_SIZE);
}

static void put_code(struct assembler *as)
{
	const struct instruction *all = as->code->instructions.items;
	const struct session *session = as->session;

	as->size = 0;
	for (size_t index = 0; index < as->code->blocks.count; index++) {
		const struct block *block = &as->code->blocks.items[index];
		uint32_t origin = all[block->first].origin;

		if (!as->used[index])
			continue;
		if (as->is_loop[index])
			align(as, LOOP_ALIGNMENT);
		as->offsets[index] = as->size;
		if (session->fates[origin].entry == ENTRY_CERTAIN &&
		    as->code->labels.items[origin] == block->first)
			note_point(as, &all[block->first], true, false);
		for (uint32_t i = block->first; i < block->end; i++) {
			note_starts(as, i);
			note_point(as, &all[i], false, false);
			put_instruction(as, &all[i]);
		}
	}
	align(as, CONSTANT_SIZE);
	as->pool_offset = as->size;
	array_for_each(constant, &session->pool)
		put_constant(as, constant);
}

/* Jumps back from a pass's out-of-line code do not count. */
static bool closes_loop(const struct assembler *as, const struct block *block)
{
	const struct instruction *last = block_last(as->code, block);
	const struct instruction *original =
		&as->session->original.instructions.items[last->origin];

	return original->flow == FLOW_BRANCH && branches_to_label(original) &&
	       original->operands[0].value <= last->origin &&
	       block->taken ==
		       block_at_label(as->code, original->operands[0].value);
}

/* Not past a call: control comes back from that by an entry. */
static bool spread_use(struct assembler *as, size_t index)
{
	const struct block *block = &as->code->blocks.items[index];
	bool changed = false;

	if (!as->used[index] || ends_in_call(as->code, block))
		return false;
	for_each_successor(next, block) {
		changed |= !as->used[next] && next < index;
		as->used[next] = true;
	}
	if (closes_loop(as, block))
		as->is_loop[block->taken] = true;
	return changed;
}

static int add_entry(struct assembler *as, const struct code_entry *entry)
{
	const struct fate *fate = &as->session->fates[entry->origin];
	struct copy_entry new = {
		.original = original_offset(as->session, entry->origin),
		.offset = as->offsets[block_at_label(as->code, entry->label)],
		.is_jump = fate->patched,
		.by_trampoline = fate->by_trampoline,
	};

	return array_append(&as->copy->entries, new);
}

bool copy_write_jumps(struct copy *copy, int32_t trampoline)
{
	array_for_each(entry, &copy->entries) {
		uint8_t *patch = copy->patched.items + entry->original;
		uint64_t from = copy->original + entry->original;
		uint64_t to = copy->address + entry->offset;

		if (entry->by_trampoline)
			to = from + JUMP_SIZE + trampoline;
		if (entry->is_jump && !encode_jump(patch, from, to))
			return false;
	}
	return true;
}

static int write_patches(struct assembler *as)
{
	const struct session *session = as->session;
	const struct function *function = session->rewrite.function;
	uint8_t *bytes = malloc(session->room);

	if (!bytes)
		return -ENOMEM;
	as->copy->patched.items = bytes;
	as->copy->patched.count = session->room;
	memcpy(bytes,
	       binary_bytes(session->rewrite.binary, function->address,
			    session->room),
	       session->room);
	array_for_each(instruction, &session->original.instructions)
		if (session->fates[instruction->origin].overwritten &&
		    !instruction->emitted)
			memset(bytes + (instruction->address - session->start),
			       TRAP_BYTE, instruction->length);
	array_for_each(entry, &as->code->entries)
		if (enters_copy(session, entry->origin) && add_entry(as, entry))
			return -ENOMEM;
	if (!copy_write_jumps(as->copy, session->job->trampoline))
		return rewrite_refuse(&as->session->rewrite,
				      "has no free memory within reach");
	return 0;
}

static int assemble_twice(struct assembler *as)
{
	struct copier_host *host = as->session->job->host;
	struct copy *copy = as->copy;

	array_for_each(entry, &as->code->entries)
		as->used[block_at_label(as->code, entry->label)] |=
			enters_copy(as->session, entry->origin);
	solve_forwards(as->code->blocks.count, spread_use, as);
	put_code(as);
	if (as->error || !as->size)
		return as->error;
	copy->original = as->session->start;
	copy->address = host->allocate(host, as->size, true);
	if (!copy->address)
		return rewrite_refuse(&as->session->rewrite,
				      "has no free memory within reach");
	copy->bytes.items = as->output = malloc(as->size);
	if (!as->output)
		return -ENOMEM;
	copy->bytes.count = as->size;
	put_code(as);
	rewrite_assert(&as->session->rewrite, as->size == copy->bytes.count);
	return as->error ?: write_patches(as);
}

int copy_assemble(struct session *session, struct copy *copy)
{
	struct rewrite *rewrite = &session->rewrite;
	size_t count = rewrite->code->blocks.count;
	struct assembler as = {
		.session = session,
		.code = rewrite->code,
		.copy = copy,
		.offsets = rewrite_array(rewrite, count, uint32_t),
		.used = rewrite_array(rewrite, count, bool),
		.is_loop = rewrite_array(rewrite, count, bool),
	};

	return as.offsets && as.used && as.is_loop ? assemble_twice(&as) :
						     -ENOMEM;
}
