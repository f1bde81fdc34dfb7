// SPDX-License-Identifier: LGPL-2.1-or-later
#include "effects.h"

#include <err.h>

#include "base/sorted.h"
#include "base/util.h"
#include "isa/x86.h"

#define MODE ZYDIS_MACHINE_MODE_LONG_64
#define M(name) ZYDIS_MNEMONIC_##name
#define WHOLE 0xffff
#define LOW_REGISTERS 16
#define SYSCALL_ARGUMENTS 0x7c5 /* rax, rdx, rsi, rdi and r8 to r10 */
#define NO_CONDITION 0xff

void *must(void *memory)
{
	if (!memory)
		errx(2, "out of memory");
	return memory;
}

/* CF, PF, AF, ZF and SF, which lahf saves, and then OF. */
static uint8_t compact_flags(uint32_t flags)
{
	return (flags & 1) | (flags >> 1 & 2) | (flags >> 2 & 4) |
	       (flags >> 3 & 0x18) | (flags >> 6 & OVERFLOW_FLAG);
}

static int integer_of(ZydisRegister reg)
{
	if (reg >= ZYDIS_REGISTER_K0 && reg <= ZYDIS_REGISTER_K7)
		return FIRST_MASK + (int)(reg - ZYDIS_REGISTER_K0);
	if (reg < ZYDIS_REGISTER_AL || reg > ZYDIS_REGISTER_R15)
		return -1;
	return ZydisRegisterGetId(ZydisRegisterGetLargestEnclosing(MODE, reg));
}

static int vector_of(ZydisRegister reg)
{
	if (reg < ZYDIS_REGISTER_XMM0 || reg > ZYDIS_REGISTER_ZMM31)
		return -1;
	return (int)(reg - ZYDIS_REGISTER_XMM0) % REGISTERS;
}

static uint16_t lanes_in(unsigned int size)
{
	return BIT(MIN((size + 3) / 4, lanes_present())) - 1;
}

static struct argument describe_memory(struct effects *effects,
				       const ZydisDecodedOperand *operand)
{
	struct argument argument = { IS_MEMORY, 0, operand->size / 8 };
	const ZydisRegister parts[] = { operand->mem.base, operand->mem.index };
	bool in_thread = operand->mem.segment == ZYDIS_REGISTER_GS;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (integer_of(parts[i]) >= 0)
			effects->address_registers |= BIT(integer_of(parts[i]));
		if (vector_of(parts[i]) >= 0)
			effects->lanes_read[vector_of(parts[i])] = WHOLE;
	}
	effects->displacement = (int32_t)operand->mem.disp.value;
	if (operand->mem.base == ZYDIS_REGISTER_RIP) {
		effects->is_relative = true;
		effects->target = effects->address + effects->length +
				  operand->mem.disp.value;
	}
	effects->has_thread_memory |= in_thread;
	if (in_thread && !operand->mem.base && !operand->mem.index)
		argument.kind = IS_SCRATCH;
	effects->loads |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
	effects->stores |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	return argument;
}

static struct argument describe_register(struct effects *effects,
					 const ZydisDecodedOperand *operand)
{
	bool read = operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ |
					ZYDIS_OPERAND_ACTION_CONDWRITE);
	bool written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	int integer = integer_of(operand->reg.value);
	int vector = vector_of(operand->reg.value);
	uint8_t size = operand->size / 8;

	if (integer >= 0) {
		/* Writing a byte or a word keeps the rest. */
		effects->integers_read |=
			(read || (size < 4 && integer < FIRST_MASK)) << integer;
		effects->integers_written |= written << integer;
		return (struct argument){ IS_INTEGER, integer, size };
	}
	if (vector >= 0) {
		effects->lanes_read[vector] |= read ? lanes_in(size) : 0;
		effects->lanes_written[vector] |= written ? lanes_in(size) : 0;
		effects->widest = MAX(
			effects->widest,
			ZydisRegisterGetWidth(MODE, operand->reg.value) / 32);
		return (struct argument){ IS_VECTOR, vector, size };
	}
	/* A shift by %cl leaves the flags alone if that is zero. */
	if (operand->reg.value == ZYDIS_REGISTER_RFLAGS &&
	    operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE)
		effects->flags_written = 0;
	return (struct argument){ IS_OTHER, 0, size };
}

static struct argument describe(struct effects *effects,
				const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return describe_memory(effects, operand);
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return describe_register(effects, operand);
	effects->immediate = operand->imm.value.s;
	if (operand->imm.is_relative) {
		effects->is_relative = true;
		effects->target = effects->address + effects->length +
				  operand->imm.value.s;
	}
	return (struct argument){ .kind = IS_IMMEDIATE };
}

#define BOTH(name) M(name), M(V##name)

/* The operand that only supplies the upper lanes of the result, or NULL. */
static const struct argument *merged_operand(const struct effects *effects)
{
	static const uint16_t only_evex[] = {
		M(VCVTUSI2SS), M(VCVTUSI2SD), M(VRNDSCALESS), M(VRNDSCALESD),
		M(VGETEXPSS),  M(VGETEXPSD),  M(VGETMANTSS),  M(VGETMANTSD),
		M(VRCP14SS),   M(VRCP14SD),   M(VRSQRT14SS),  M(VRSQRT14SD),
	};
	static const uint16_t unary[] = {
		BOTH(CVTSI2SS), BOTH(CVTSI2SD), BOTH(CVTSS2SD), BOTH(CVTSD2SS),
		BOTH(SQRTSS),	BOTH(SQRTSD),	BOTH(ROUNDSS),	BOTH(ROUNDSD),
		BOTH(RCPSS),	BOTH(RSQRTSS),
	};

	for (size_t i = 0; i < ARRAY_SIZE(unary); i++)
		if (unary[i] == effects->mnemonic)
			return &effects->arguments[i % 2];
	for (size_t i = 0; i < ARRAY_SIZE(only_evex); i++)
		if (only_evex[i] == effects->mnemonic)
			return &effects->arguments[1];
	return NULL;
}

/* Zydis knows only which operands are read, and the probe which lanes move. */
static void apply_lanes(struct effects *effects)
{
	const struct argument *all = effects->arguments;
	const struct argument *merged = merged_operand(effects);
	bool to_vector = all->kind == IS_VECTOR, computes = false;
	unsigned int count = to_vector ? LANES : (all->size + 3) / 4;
	uint16_t passed[REGISTERS] = { 0 }, written = 0, computed = 0;

	for (unsigned int lane = 0; lane < count; lane++) {
		unsigned int from = effects->lanes->from[lane];

		computed |= (from == FROM_COMPUTATION) << lane;
		written |= (from != lane) << lane;
		if (from < FROM_ZERO && all[from / LANES].kind == IS_VECTOR)
			passed[all[from / LANES].number] |= BIT(from % LANES);
	}
	computes = computed && !effects->is_logic;
	for (unsigned int i = 0; i < REGISTERS; i++) {
		if (!computes)
			effects->lanes_read[i] = to_vector ? 0 : passed[i];
		else if (to_vector && passed[i])
			effects->lanes_read[i] &= ~passed[i] | computed;
	}
	if (merged)
		effects->lanes_read[merged->number] = 0;
	if (merged && merged[1].kind == IS_VECTOR)
		effects->lanes_read[merged[1].number] =
			lanes_in(merged[1].size);
	if (to_vector)
		effects->lanes_written[all->number] = written;
}

static enum control control_of(const ZydisDecodedInstruction *decoded)
{
	bool is_direct = decoded->raw.imm[0].is_relative;

	switch (decoded->mnemonic) {
	case M(CALL):
		return CALLS;
	case M(RET):
		return RETURNS;
	case M(JMP):
		return is_direct ? JUMPS : JUMPS_INDIRECTLY;
	case M(INT):
		return decoded->raw.imm[0].value.u == 3 ? TRAPS : GOES_ON;
	case M(INT1):
	case M(INT3):
	case M(UD0):
	case M(UD1):
	case M(UD2):
	case M(HLT):
		return TRAPS;
	default:
		return is_direct ? BRANCHES : GOES_ON;
	}
}

/* The four bits of a conditional jump; the lowest negates it. */
static uint8_t condition_of(const ZydisDecodedInstruction *decoded)
{
	unsigned int family =
		decoded->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70;

	if ((decoded->opcode & 0xf0) != family)
		return NO_CONDITION;
	return decoded->opcode & 0xf;
}

static bool is_logic(const ZydisDecodedInstruction *decoded)
{
	return decoded->meta.category == ZYDIS_CATEGORY_LOGICAL ||
	       decoded->meta.category == ZYDIS_CATEGORY_LOGICAL_FP ||
	       decoded->mnemonic == M(BLENDVPS) ||
	       decoded->mnemonic == M(BLENDVPD) ||
	       decoded->mnemonic == M(VBLENDVPS) ||
	       decoded->mnemonic == M(VBLENDVPD);
}

static void set_low_registers(uint16_t *of, uint16_t lanes)
{
	for (unsigned int i = 0; i < LOW_REGISTERS; i++)
		of[i] = lanes;
}

/* What Zydis leaves out of an instruction's operands, or gets wrong. */
static void add_unlisted(struct effects *effects,
			 const ZydisDecodedInstruction *decoded)
{
	bool has_whole_state = decoded->meta.category == ZYDIS_CATEGORY_XSAVE ||
			       decoded->meta.category ==
				       ZYDIS_CATEGORY_XSAVEOPT ||
			       decoded->meta.isa_set == ZYDIS_ISA_SET_FXSAVE ||
			       decoded->meta.isa_set == ZYDIS_ISA_SET_FXSAVE64;

	if (decoded->mnemonic == M(SYSCALL))
		effects->integers_read |= SYSCALL_ARGUMENTS;
	/* Zydis 4.0 has these two read all of their first register. */
	if (decoded->mnemonic == M(VUCOMISS) ||
	    decoded->mnemonic == M(VUCOMISD))
		effects->lanes_read[effects->arguments[0].number] =
			lanes_in(effects->arguments[1].size);
	if (decoded->mnemonic == M(VZEROUPPER))
		set_low_registers(effects->lanes_written,
				  WHOLE & WHOLE << XMM_LANES);
	if (decoded->mnemonic == M(VZEROALL))
		set_low_registers(effects->lanes_written, WHOLE);
	if (has_whole_state && effects->stores)
		set_low_registers(effects->lanes_read, WHOLE);
	else if (has_whole_state && effects->loads)
		set_low_registers(effects->lanes_written, WHOLE);
}

static void add_operands(struct effects *effects,
			 const ZydisDecodedInstruction *decoded,
			 const ZydisDecodedOperand *operands)
{
	const struct argument *first = effects->arguments;

	for (unsigned int i = 0, count = 0; i < decoded->operand_count; i++) {
		struct argument argument;

		if (is_absent_mask(&operands[i]))
			continue;
		argument = describe(effects, &operands[i]);
		if (count < LANE_OPERANDS &&
		    operands[i].encoding != ZYDIS_OPERAND_ENCODING_MASK)
			effects->arguments[count++] = argument;
	}
	effects->is_fma4 = decoded->meta.isa_ext == ZYDIS_ISA_EXT_FMA4;
	effects->lanes = lanes_of(decoded, operands);
	if (effects->lanes)
		apply_lanes(effects);
	else if (first->kind == IS_VECTOR &&
		 effects->lanes_written[first->number] &&
		 decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		effects->lanes_written[first->number] = WHOLE;
	/* Legacy blendv has a hidden mask, so it is not probed. */
	if (!effects->lanes && effects->is_logic && first->kind == IS_VECTOR &&
	    decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		set_low_registers(effects->lanes_read, 0);
	add_unlisted(effects, decoded);
	for (unsigned int i = 0; i < REGISTERS; i++)
		if (effects->lanes_read[i] | effects->lanes_written[i])
			effects->vectors |= BIT(i);
}

bool effects_decode(struct effects *effects, const uint8_t *bytes, size_t size,
		    uint64_t address)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	const ZydisAccessedFlags *flags;

	if (!x86_decode_operands(bytes, size, &decoded, operands))
		return false;
	flags = decoded.cpu_flags;
	*effects = (struct effects){
		.address = address,
		.bytes = bytes,
		.mnemonic = decoded.mnemonic,
		.flags_read = compact_flags(flags->tested),
		.flags_written = compact_flags(flags->modified | flags->set_0 |
					       flags->set_1 | flags->undefined),
		.control = control_of(&decoded),
		.condition = condition_of(&decoded),
		.length = decoded.length,
		.displacement_offset = decoded.raw.disp.offset,
		.is_logic = is_logic(&decoded),
		.converts = decoded.meta.category == ZYDIS_CATEGORY_CONVERT,
		.is_x87 = decoded.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
			  (decoded.opcode & 0xf8) == 0xd8,
	};
	if (decoded.mnemonic != M(NOP))
		add_operands(effects, &decoded, operands);
	return true;
}

void effects_of_function(effects_list *list, const struct binary *binary,
			 const struct function *function, uint64_t bias)
{
	static const uint8_t nop = 0x90;
	const uint8_t *bytes =
		binary_bytes(binary, function->address, function->size);
	bool may_be_padding = false;

	list->count = 0;
	for (uint32_t at = 0; at < function->size;) {
		struct effects *next = must(array_push(list));
		bool is_padding = may_be_padding && !bytes[at];

		if (!effects_decode(next, is_padding ? &nop : bytes + at,
				    is_padding ? 1 : function->size - at,
				    function->address + bias + at)) {
			list->count--;
			return;
		}
		at += next->length;
		/* Text without a table may have zeros between its functions. */
		may_be_padding = function->flags & FUNCTION_UNLISTED &&
				 (is_padding || (next->control > BRANCHES &&
						 next->control != CALLS));
	}
}

long effects_find(const effects_list *list, uint64_t address)
{
	size_t after = count_up_to(list, address, address);

	if (!after || list->items[after - 1].address != address)
		return -1;
	return (long)after - 1;
}
