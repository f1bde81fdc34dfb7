// SPDX-License-Identifier: LGPL-2.1-or-later
/* Decode a function, and refuse one that could not be copied safely. */
#include "base/sorted.h"
#include "binary/elf/linking.h"
#include "rewrite/x86/copier/session.h"

#define FUNCTION_SIZE_MAX (4 << 20)
#define SECTION_ALIGNMENT 16

size_t original_index(const struct session *session, uint64_t address)
{
	const struct code *code = &session->original;
	size_t after = count_up_to(&code->instructions, address, address);

	if (!after || code->instructions.items[after - 1].address != address)
		return NO_INDEX;
	return after - 1;
}

bool entry_mark(struct session *session, uint64_t address)
{
	size_t index = original_index(session, address);

	if (index != NO_INDEX)
		session->fates[index].entry = ENTRY_CERTAIN;
	return index != NO_INDEX;
}

static struct instruction *append(struct code *code)
{
	if (array_append(&code->labels, code->instructions.count))
		return NULL;
	return array_push(&code->instructions);
}

/*
 * Free Pascal pads its functions with zeros, and a JIT its sections. One of those
 * may end with a call that does not return.
 */
static bool starts_padding(const struct session *session,
			   const struct instruction *last, const uint8_t *bytes,
			   uint32_t at)
{
	static const uint8_t zeros[SECTION_ALIGNMENT];
	size_t size =
		SECTION_ALIGNMENT - (session->start + at) % SECTION_ALIGNMENT;

	if (last && !goes_on(last))
		return true;
	return session->rewrite.binary->is_snapshot &&
	       (!last || last->flow == FLOW_CALL) &&
	       !memcmp(bytes + at, zeros,
		       MIN(size, session->rewrite.function->size - at));
}

static int decode_instructions(struct session *session)
{
	const struct function *function = session->rewrite.function;
	const uint8_t *bytes = binary_bytes(session->rewrite.binary,
					    function->address, function->size);
	struct operand end = op_address(session->start + function->size);
	struct code *code = &session->original;
	struct instruction *last = NULL;
	static const uint8_t nop = 0x90; /* for each zero of padding */
	bool is_padding = false;

	for (uint32_t at = 0; !last || at < function->size;
	     at += last->length) {
		is_padding = function->flags & FUNCTION_UNLISTED &&
			     !bytes[at] &&
			     (is_padding ||
			      starts_padding(session, last, bytes, at));
		last = append(code);
		if (!last)
			return -ENOMEM;
		if (!instruction_decode(last, is_padding ? &nop : bytes + at,
					is_padding ? 1 : function->size - at,
					session->start + at))
			return rewrite_refuse(&session->rewrite,
					      "holds bytes that are not code");
		last->origin = code->instructions.count - 1;
	}
	session->room = function->size;
	if (!falls_through(last)) {
		session->room += function_padding(session->rewrite.binary,
						  session->job->functions,
						  function);
		return 0;
	}
	/* It runs off its end, so the copy must go on from there. */
	last = append(code);
	if (!last || !instruction_build(last, ZYDIS_MNEMONIC_JMP, &end, 1))
		return -ENOMEM;
	last->address = end.value;
	last->origin = code->instructions.count - 1;
	return 0;
}

static const char *resolve_target(struct session *session,
				  struct instruction *instruction)
{
	struct operand *target = &instruction->operands[0];
	size_t index;

	if (target->kind != OPERAND_ADDRESS ||
	    !is_inside(session, target->value))
		return NULL;
	index = original_index(session, target->value);
	if (index == NO_INDEX)
		return "branches into the middle of an instruction";
	/* Go's scheduler must be able to take a goroutine out of any loop. */
	if (instruction->flow == FLOW_CALL ||
	    (session->rewrite.compiler == COMPILER_GO &&
	     index <= instruction->origin))
		session->fates[index].entry = ENTRY_CERTAIN;
	if (instruction->flow != FLOW_CALL)
		*target = op_label(index);
	return NULL;
}

/* Patches would spoil any data that lies among the instructions. */
static const char *check_memory(struct session *session,
				const struct instruction *instruction)
{
	const struct operand *memory = instruction_memory(instruction);
	bool may_be_label = session->original.has_indirect_jump ||
			    session->rewrite.function->flags &
				    FUNCTION_UNLISTED;

	if (!memory || instruction->mnemonic == ZYDIS_MNEMONIC_NOP)
		return NULL;
	if (memory->segment == ZYDIS_REGISTER_GS)
		return "uses %gs";
	if (memory->base == ZYDIS_REGISTER_EIP)
		return "uses 32-bit addresses";
	if (memory->base != ZYDIS_REGISTER_RIP ||
	    !is_inside(session, memory->value))
		return NULL;
	if (instruction->mnemonic == ZYDIS_MNEMONIC_LEA &&
	    (may_be_label || (uint64_t)memory->value == session->start) &&
	    entry_mark(session, memory->value))
		return NULL;
	return "holds data among its code";
}

static bool is_in_section(const struct binary *binary, const char *name,
			  uint64_t address)
{
	GElf_Shdr header;

	return binary_section(binary, name, &header) &&
	       address - header.sh_addr < header.sh_size;
}

/* Any other variable may hold a label, as after Fortran's ASSIGN. */
static bool is_linker_slot(const struct session *session,
			   const struct operand *memory)
{
	const struct binary *binary = session->rewrite.binary;
	uint64_t address = memory->value - session->rewrite.bias;

	return memory->base == ZYDIS_REGISTER_RIP &&
	       (is_in_section(binary, ".got", address) ||
		is_in_section(binary, ".got.plt", address));
}

/* As opposed to a jump to another part of the same function. */
static bool is_tail_call(const struct session *session,
			 const struct instruction *jump)
{
	uint64_t target = jump->operands[0].value - session->rewrite.bias;
	const struct function *callee;

	if (jump->flow == FLOW_INDIRECT)
		return is_linker_slot(session, &jump->operands[0]);
	if (jump->flow != FLOW_JUMP || jump->emitted || branches_to_label(jump))
		return false;
	callee = functions_find(session->job->functions, target);
	return (callee && callee->address == target &&
		!(callee->flags & FUNCTION_FRAGMENT)) ||
	       import_slot(session->rewrite.binary, target);
}

static int resolve_operands(struct session *session)
{
	struct code *code = &session->original;

	array_for_each(instruction, &code->instructions)
		code->has_indirect_jump |= instruction->flow == FLOW_INDIRECT &&
					   !is_tail_call(session, instruction);
	array_for_each(instruction, &code->instructions) {
		const char *reason = resolve_target(session, instruction);

		reason = reason ?: check_memory(session, instruction);
		if (reason)
			return rewrite_refuse(&session->rewrite, reason);
		if (is_tail_call(session, instruction))
			instruction->flags_written = STATUS_FLAGS;
		if (instruction->flow == FLOW_CALL)
			entry_mark(session,
				   instruction->address + instruction->length);
	}
	return 0;
}

static bool is_plausible(const struct session *session,
			 const struct instruction *instruction)
{
	const struct operand *target = instruction->operands;

	/* The one that leads on from the end follows only padding, in real code. */
	if (instruction->emitted) {
		while (instruction->origin && is_filler(instruction - 1))
			instruction--;
		return instruction->origin && !falls_through(instruction - 1);
	}
	if (target->kind == OPERAND_ADDRESS)
		return binary_is_code(session->rewrite.binary,
				      target->value - session->rewrite.bias);
	return !instruction->is_exotic;
}

/* Text that no table lists may be data that happens to decode. */
static int check_unlisted(struct session *session)
{
	if (!(session->rewrite.function->flags & FUNCTION_UNLISTED) ||
	    session->rewrite.binary->is_snapshot)
		return 0;
	array_for_each(instruction, &session->original.instructions)
		if (!is_plausible(session, instruction))
			return rewrite_refuse(
				&session->rewrite,
				"has no unwind table and may be data");
	return 0;
}

int session_decode(struct session *session)
{
	struct code *code = &session->original;
	int ret;

	if (session->rewrite.function->size > FUNCTION_SIZE_MAX)
		return rewrite_refuse(&session->rewrite, "is larger than 4 MB");
	ret = decode_instructions(session);
	if (ret)
		return ret;
	session->fates =
		calloc(code->instructions.count + 1, sizeof(*session->fates));
	if (!session->fates)
		return -ENOMEM;
	session->fates[0].entry = ENTRY_CERTAIN;
	array_for_each(offset, session->job->arrivals)
		if (!entry_mark(session, session->start + *offset))
			return rewrite_refuse(
				&session->rewrite,
				"is entered in the middle of an instruction");
	return resolve_operands(session) ?: check_unlisted(session);
}
