// SPDX-License-Identifier: LGPL-2.1-or-later
/* Decode instructions into the form that passes work on, and make operands. */
#include "rewrite/x86/ir/instruction.h"

#include <string.h>

#include "isa/x86.h"

#define MODE ZYDIS_MACHINE_MODE_LONG_64

static int vector_of(ZydisRegister reg)
{
	if (reg < ZYDIS_REGISTER_XMM0 || reg > ZYDIS_REGISTER_ZMM31)
		return -1;
	return (int)(reg - ZYDIS_REGISTER_XMM0) % 32;
}

static int integer_of(ZydisRegister reg)
{
	if (reg < ZYDIS_REGISTER_AL || reg > ZYDIS_REGISTER_R15)
		return -1;
	if (reg < ZYDIS_REGISTER_RAX)
		reg = ZydisRegisterGetLargestEnclosing(MODE, reg);
	return (int)(reg - ZYDIS_REGISTER_RAX);
}

int vector_number(const struct operand *operand)
{
	return vector_of(operand->reg);
}

int integer_number(const struct operand *operand)
{
	return integer_of(operand->reg);
}

uint32_t integer_bit(ZydisRegister reg)
{
	return integer_of(reg) < 0 ? 0 : BIT(integer_of(reg));
}

static bool is_mask(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_K0 && reg <= ZYDIS_REGISTER_K7;
}

static void note_register(struct instruction *instruction, ZydisRegister reg,
			  bool read, bool written)
{
	int vector = vector_of(reg), integer = integer_of(reg);

	if (vector >= 0) {
		instruction->vectors_read |= (uint32_t)read << vector;
		instruction->vectors_written |= (uint32_t)written << vector;
	} else if (integer >= 0) {
		instruction->integers_read |= read << integer;
		instruction->integers_written |= written << integer;
	} else if (is_mask(reg)) {
		instruction->masks_named |= BIT(reg - ZYDIS_REGISTER_K0);
	}
}

static struct operand convert_operand(struct instruction *instruction,
				      const ZydisDecodedOperand *from)
{
	uint64_t end = instruction->address + instruction->length;
	/* What is written only sometimes may keep its value. */
	struct operand to = {
		.size = from->size / 8,
		.read = from->actions & (ZYDIS_OPERAND_ACTION_MASK_READ |
					 ZYDIS_OPERAND_ACTION_CONDWRITE),
		.written = from->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
	};

	if (from->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		to.kind = OPERAND_REGISTER;
		to.reg = from->reg.value;
		note_register(instruction, to.reg, to.read, to.written);
		if (to.reg == ZYDIS_REGISTER_RFLAGS &&
		    from->actions & ZYDIS_OPERAND_ACTION_CONDWRITE)
			instruction->flags_read |= instruction->flags_written;
	} else if (from->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		to.kind = OPERAND_MEMORY;
		to.base = from->mem.base;
		to.index = from->mem.index;
		to.scale = from->mem.scale;
		to.value = from->mem.disp.value;
		if (to.base == ZYDIS_REGISTER_RIP)
			to.value = (int64_t)(end + to.value);
		if (from->mem.segment == ZYDIS_REGISTER_FS ||
		    from->mem.segment == ZYDIS_REGISTER_GS)
			to.segment = from->mem.segment;
		note_register(instruction, to.base, true, false);
		note_register(instruction, to.index, true, false);
	} else if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		to.kind = OPERAND_IMMEDIATE;
		to.value = from->imm.value.s;
		if (from->imm.is_relative) {
			to.kind = OPERAND_ADDRESS;
			to.value = (int64_t)(end + to.value);
		}
	}
	return to;
}

static enum control_flow flow_of(const ZydisDecodedInstruction *decoded)
{
	bool is_relative = decoded->raw.imm[0].is_relative;

	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return is_relative ? FLOW_JUMP : FLOW_INDIRECT;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
		return FLOW_STOP;
	case ZYDIS_MNEMONIC_INT:
		return decoded->raw.imm[0].value.u == 3 ? FLOW_STOP : FLOW_NEXT;
	default:
		return is_relative ? FLOW_BRANCH : FLOW_NEXT;
	}
}

static bool is_exotic(const ZydisDecodedInstruction *decoded)
{
	/* Zeros decode as "add %al, (%rax)". */
	if (decoded->mnemonic == ZYDIS_MNEMONIC_ADD)
		return !decoded->opcode && decoded->length == 2 &&
		       !decoded->raw.modrm.mod && !decoded->raw.modrm.reg &&
		       !decoded->raw.modrm.rm;
	return decoded->meta.category == ZYDIS_CATEGORY_IO ||
	       decoded->meta.category == ZYDIS_CATEGORY_IOSTRINGOP ||
	       decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	       (decoded->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED &&
		decoded->mnemonic != ZYDIS_MNEMONIC_HLT);
}

/* These touch whole files of registers, and Zydis lists none. */
static void note_whole_register_file(struct instruction *instruction,
				     const ZydisDecodedInstruction *decoded)
{
	uint32_t vectors = 0;

	if (decoded->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER ||
	    decoded->mnemonic == ZYDIS_MNEMONIC_VZEROALL ||
	    decoded->meta.isa_set == ZYDIS_ISA_SET_FXSAVE ||
	    decoded->meta.isa_set == ZYDIS_ISA_SET_FXSAVE64)
		vectors = LOW_VECTORS;
	if (decoded->meta.category == ZYDIS_CATEGORY_XSAVE ||
	    decoded->meta.category == ZYDIS_CATEGORY_XSAVEOPT) {
		vectors = UINT32_MAX;
		instruction->masks_named = UINT8_MAX;
	}
	instruction->vectors_read |= vectors;
	instruction->vectors_written |= vectors;
}

bool host_has_avx512(void)
{
	return __builtin_cpu_supports("avx512vl") &&
	       __builtin_cpu_supports("avx512dq") &&
	       __builtin_cpu_supports("avx512bw");
}

static void note_evex(struct instruction *instruction,
		      const ZydisDecodedInstructionAvx *avx)
{
	struct evex *evex = &instruction->evex;

	if (is_mask(avx->mask.reg))
		evex->mask = avx->mask.reg - ZYDIS_REGISTER_K0;
	evex->zeroes = evex->mask && avx->mask.mode == ZYDIS_MASK_MODE_ZEROING;
	if (avx->has_sae)
		evex->rounding = (uint8_t)avx->rounding.mode ?: EMBEDDED_QUIET;
	instruction->is_opaque = evex->mask || !host_has_avx512() ||
				 is_mask(instruction->operands[0].reg);
	for (unsigned int i = 0; i < instruction->operand_count; i++) {
		struct operand *operand = &instruction->operands[i];

		if (operand->kind != OPERAND_MEMORY || !avx->broadcast.mode ||
		    avx->broadcast.is_static)
			continue;
		/* The modes start with one element in 2, 4, 8... lanes. */
		operand->broadcast = operand->size;
		operand->size <<= avx->broadcast.mode;
	}
}

bool instruction_decode(struct instruction *instruction, const uint8_t *bytes,
			size_t size, uint64_t address)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	const ZydisAccessedFlags *flags;

	if (!x86_decode_operands(bytes, size, &decoded, operands))
		return false;
	flags = decoded.cpu_flags;
	*instruction = (struct instruction){
		.address = address,
		.mnemonic = decoded.mnemonic,
		.flags_read = flags->tested & STATUS_FLAGS,
		.flags_written = (flags->modified | flags->set_0 |
				  flags->set_1 | flags->undefined) &
				 STATUS_FLAGS,
		.flow = flow_of(&decoded),
		.encoding = decoded.encoding,
		.opcode_map = decoded.opcode_map,
		.opcode = decoded.opcode,
		.is_exotic = is_exotic(&decoded),
		.displacement_offset = decoded.raw.disp.offset,
		.length = decoded.length,
	};
	memcpy(instruction->bytes, bytes, decoded.length);
	for (unsigned int i = 0; i < decoded.operand_count; i++) {
		struct operand operand =
			convert_operand(instruction, &operands[i]);

		if (i < decoded.operand_count_visible &&
		    operands[i].encoding != ZYDIS_OPERAND_ENCODING_MASK)
			instruction->operands[instruction->operand_count++] =
				operand;
	}
	if (is_evex(instruction))
		note_evex(instruction, &decoded.avx);
	note_whole_register_file(instruction, &decoded);
	if (instruction->flow == FLOW_CALL)
		instruction->flags_written = STATUS_FLAGS;
	return true;
}

const struct operand *instruction_memory(const struct instruction *instruction)
{
	for (unsigned int i = 0; i < instruction->operand_count; i++)
		if (instruction->operands[i].kind == OPERAND_MEMORY)
			return &instruction->operands[i];
	return NULL;
}

bool op_equal(const struct operand *a, const struct operand *b)
{
	return a->reg == b->reg && a->base == b->base && a->index == b->index &&
	       a->scale == b->scale && a->segment == b->segment &&
	       a->value == b->value && a->pooled == b->pooled &&
	       a->broadcast == b->broadcast;
}

struct operand op_register(ZydisRegister reg)
{
	return (struct operand){ .kind = OPERAND_REGISTER,
				 .reg = reg,
				 .size = ZydisRegisterGetWidth(MODE, reg) / 8 };
}

struct operand op_integer(unsigned int number, unsigned int size)
{
	return op_register(
		(size == 8 ? ZYDIS_REGISTER_RAX : ZYDIS_REGISTER_EAX) + number);
}

struct operand op_stack(unsigned int below_top)
{
	return op_register(ZYDIS_REGISTER_ST0 + below_top);
}

struct operand op_vector(unsigned int number, unsigned int size)
{
	if (size <= XMM_SIZE)
		return op_register(ZYDIS_REGISTER_XMM0 + number);
	if (size <= YMM_SIZE)
		return op_register(ZYDIS_REGISTER_YMM0 + number);
	return op_register(ZYDIS_REGISTER_ZMM0 + number);
}

struct operand op_immediate(int64_t value)
{
	return (struct operand){ .kind = OPERAND_IMMEDIATE, .value = value };
}

struct operand op_memory(ZydisRegister base, int64_t displacement,
			 unsigned int size)
{
	return (struct operand){ .kind = OPERAND_MEMORY,
				 .base = base,
				 .value = displacement,
				 .size = size };
}

struct operand op_part(struct operand whole, int offset, unsigned int size)
{
	if (vector_bit(&whole))
		return op_vector(vector_number(&whole), size);
	whole.value += whole.broadcast ? offset % whole.broadcast : offset;
	if (size <= whole.broadcast)
		whole.broadcast = 0;
	whole.size = size;
	return whole;
}

struct operand op_thread(unsigned int offset, unsigned int size)
{
	struct operand operand = op_memory(ZYDIS_REGISTER_NONE, offset, size);

	operand.segment = ZYDIS_REGISTER_GS;
	return operand;
}

struct operand op_label(uint32_t label)
{
	return (struct operand){ .kind = OPERAND_LABEL, .value = label };
}

struct operand op_address(uint64_t address)
{
	return (struct operand){ .kind = OPERAND_ADDRESS,
				 .value = (int64_t)address };
}
