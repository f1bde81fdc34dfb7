// SPDX-License-Identifier: LGPL-2.1-or-later
/* Build an instruction from its operands, in the shortest encoding that has them. */
#include <string.h>

#include "rewrite/x86/ir/instruction.h"

#define M(name) ZYDIS_MNEMONIC_##name
#define RECENT_BITS 9
#define KEY_WORDS (1 + 3 * OPERANDS_MAX)

struct wanted_form {
	ZydisMnemonic mnemonic;
	const struct operand *operands;
	unsigned int count;
	struct evex evex;
};

static void request_memory(ZydisEncoderRequest *request,
			   ZydisEncoderOperand *to, const struct operand *from)
{
	to->type = ZYDIS_OPERAND_TYPE_MEMORY;
	to->mem.base = from->base;
	to->mem.index = from->index;
	to->mem.scale = from->index ? from->scale : 0;
	to->mem.size = from->broadcast ?: from->size;
	if (from->base != ZYDIS_REGISTER_RIP)
		to->mem.displacement = from->value;
	if (from->segment == ZYDIS_REGISTER_FS)
		request->prefixes |= ZYDIS_ATTRIB_HAS_SEGMENT_FS;
	if (from->segment == ZYDIS_REGISTER_GS)
		request->prefixes |= ZYDIS_ATTRIB_HAS_SEGMENT_GS;
	if (from->broadcast)
		request->evex.broadcast =
			__builtin_ctz(from->size / from->broadcast);
}

static void request_operand(ZydisEncoderRequest *request, struct operand from)
{
	ZydisEncoderOperand *to = &request->operands[request->operand_count++];

	switch (from.kind) {
	case OPERAND_REGISTER:
		to->type = ZYDIS_OPERAND_TYPE_REGISTER;
		to->reg.value = from.reg;
		break;
	case OPERAND_MEMORY:
		request_memory(request, to, &from);
		break;
	default:
		to->type = ZYDIS_OPERAND_TYPE_IMMEDIATE;
		if (from.kind == OPERAND_IMMEDIATE)
			to->imm.s = from.value;
	}
}

static bool needs_evex(const struct wanted_form *what)
{
	for (unsigned int i = 0; i < what->count; i++) {
		const struct operand *operand = &what->operands[i];

		if (vector_bit(operand) > LOW_VECTORS || operand->broadcast ||
		    vector_size(operand) == ZMM_SIZE)
			return true;
	}
	return what->evex.mask || what->evex.rounding;
}

/* To Zydis the mask is the second operand of every form that may have one. */
static bool encode_form(struct instruction *instruction,
			const struct wanted_form *what, bool takes_mask)
{
	ZydisEncoderRequest request = {
		.machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
		/* Left to choose, it drops a rounding for VEX, or takes MVEX. */
		.allowed_encodings = needs_evex(what) || takes_mask ?
					     ZYDIS_ENCODABLE_ENCODING_EVEX :
					     ZYDIS_ENCODABLE_ENCODING_DEFAULT,
		.mnemonic = what->mnemonic,
		.evex = { .rounding = what->evex.rounding % EMBEDDED_QUIET,
			  .sae = what->evex.rounding != EMBEDDED_NONE,
			  .zeroing_mask = what->evex.zeroes },
	};
	ZydisEncoderOperand *fourth = &request.operands[3];
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	ZyanUSize size = sizeof(bytes);

	if (what->count + takes_mask > ZYDIS_ENCODER_MAX_OPERANDS)
		return false;
	for (unsigned int i = 0; i < what->count; i++) {
		request_operand(&request, what->operands[i]);
		if (!i && takes_mask)
			request_operand(&request,
					op_register(ZYDIS_REGISTER_K0 +
						    what->evex.mask));
	}
	/* Zydis has to be told that a fourth register goes in the immediate byte. */
	fourth->reg.is4 = !takes_mask &&
			  fourth->type == ZYDIS_OPERAND_TYPE_REGISTER;
	return ZYAN_SUCCESS(
		       ZydisEncoderEncodeInstruction(&request, bytes, &size)) &&
	       instruction_decode(instruction, bytes, size, 0);
}

static bool encode_exactly(struct instruction *instruction,
			   const struct wanted_form *what)
{
	return (!what->evex.mask && encode_form(instruction, what, false)) ||
	       encode_form(instruction, what, true);
}

/* In AVX-512 these also name the size of a lane, which matters only to a mask. */
static ZydisMnemonic evex_name(ZydisMnemonic mnemonic)
{
	static const uint16_t names[][2] = {
		{ M(VPAND), M(VPANDD) },
		{ M(VPANDN), M(VPANDND) },
		{ M(VPOR), M(VPORD) },
		{ M(VPXOR), M(VPXORD) },
		{ M(VMOVDQA), M(VMOVDQA32) },
		{ M(VMOVDQU), M(VMOVDQU32) },
		{ M(VEXTRACTF128), M(VEXTRACTF32X4) },
		{ M(VINSERTF128), M(VINSERTF32X4) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i][0] == mnemonic)
			return names[i][1];
	return mnemonic;
}

/* The same instruction on the first xmm registers shows what it reads and writes. */
static bool describe_abstract(struct instruction *instruction,
			      const struct wanted_form *what)
{
	struct operand narrow[OPERANDS_MAX];
	struct wanted_form stand_in = {
		what->mnemonic, narrow, what->count, { 0 }
	};

	for (unsigned int i = 0; i < what->count; i++) {
		narrow[i] = what->operands[i];
		narrow[i].broadcast = 0;
		narrow[i].size = MIN(narrow[i].size, XMM_SIZE);
		if (vector_bit(&narrow[i]))
			narrow[i] = op_vector(i, XMM_SIZE);
	}
	if (what->evex.mask || !encode_exactly(instruction, &stand_in))
		return false;
	instruction->is_abstract = true;
	instruction->evex = what->evex;
	instruction->vectors_read = instruction->vectors_written = 0;
	for (unsigned int i = 0; i < what->count; i++) {
		struct operand *to = &instruction->operands[i];
		uint32_t bit = vector_bit(&what->operands[i]);

		to->reg = what->operands[i].reg;
		to->broadcast = what->operands[i].broadcast;
		if (what->operands[i].size > XMM_SIZE)
			to->size = what->operands[i].size;
		instruction->vectors_read |= to->read ? bit : 0;
		instruction->vectors_written |= to->written ? bit : 0;
	}
	return true;
}

static bool encode(struct instruction *instruction,
		   const struct wanted_form *what)
{
	struct wanted_form wide = *what;

	if (!needs_evex(what))
		return encode_exactly(instruction, what);
	wide.mnemonic = evex_name(what->mnemonic);
	if (encode_exactly(instruction, &wide))
		return true;
	/* A comparison does not round, so it can only be quiet. */
	wide.evex.rounding = EMBEDDED_QUIET;
	return (what->evex.rounding && encode_exactly(instruction, &wide)) ||
	       describe_abstract(instruction, what);
}

/* Its value is no part of the bytes until the code is assembled. */
static bool is_relative(const struct operand *operand)
{
	return operand->kind >= OPERAND_LABEL ||
	       operand->base == ZYDIS_REGISTER_RIP;
}

/* Encoding is slow, and passes emit the same few instructions over and over. */
static const struct instruction *encode_cached(const struct wanted_form *what)
{
	static struct recent_instruction {
		uint64_t key[KEY_WORDS];
		struct instruction instruction;
	} recent[1 << RECENT_BITS];
	uint64_t key[KEY_WORDS] = { (uint64_t)what->mnemonic << 32 |
				    what->evex.mask << 24 |
				    what->evex.zeroes << 16 |
				    what->evex.rounding << 8 | what->count };
	struct recent_instruction *slot;
	struct instruction built;
	uint64_t hash = 0;

	for (unsigned int i = 0; i < what->count; i++) {
		const struct operand *o = &what->operands[i];

		key[3 * i + 1] = is_relative(o) ? 0 : o->value;
		key[3 * i + 2] = (uint64_t)o->broadcast << 48 |
				 (uint64_t)o->reg << 32 | o->base << 16 |
				 o->index;
		key[3 * i + 3] = (uint64_t)o->segment << 32 | o->size << 16 |
				 o->kind << 8 | o->scale;
	}
	for (unsigned int i = 0; i <= 3 * what->count; i++)
		hash = (hash + key[i]) * 0x9e3779b97f4a7c15;
	slot = &recent[hash >> (64 - RECENT_BITS)];
	if (slot->instruction.length && !memcmp(slot->key, key, sizeof(key)))
		return &slot->instruction;
	if (!encode(&built, what))
		return NULL;
	slot->instruction = built;
	memcpy(slot->key, key, sizeof(key));
	return &slot->instruction;
}

bool instruction_build_evex(struct instruction *instruction,
			    ZydisMnemonic mnemonic,
			    const struct operand *operands, unsigned int count,
			    struct evex evex)
{
	const struct wanted_form what = { mnemonic, operands, count, evex };
	const struct instruction *built =
		count > OPERANDS_MAX ? NULL : encode_cached(&what);

	if (!built)
		return false;
	*instruction = *built;
	for (unsigned int i = 0; i < count; i++) {
		struct operand *operand = &instruction->operands[i];

		if (!is_relative(operand))
			continue;
		operand->kind = operands[i].kind;
		operand->value = operands[i].value;
		operand->pooled = operands[i].pooled;
	}
	instruction->emitted = true;
	return true;
}
