// SPDX-License-Identifier: LGPL-2.1-or-later
/* Lifts x86-64 and i386 instructions to the actions of lift.h. */
#include "analysis/scan/lift.h"
#include "base/util.h"
#include "isa/x86.h"
#include "mode/registers.h"

enum {
	AX,
	CX,
	DX,
	BX,
	SP,
	BP,
	SI,
	DI
};

struct decoded {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	uint64_t address;
	uint64_t table;
	unsigned int word;
};

static bool decode(const struct binary *binary, uint64_t address,
		   struct decoded *d)
{
	const struct segment *segment = binary_segment(binary, address);
	ZydisDecoder decoder;

	if (!segment || !(segment->flags & PF_X))
		return false;
	d->address = address;
	d->word = binary->header.e_machine == EM_386 ? 4 : 8;
	decoder = x86_decoder(d->word == 4);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(
		&decoder, binary_bytes(binary, address, 1),
		segment->address + segment->file_size - address,
		&d->instruction, d->operands));
}

/* Its number if it is a general register, or -1. */
static int general(ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(
		ZYDIS_MACHINE_MODE_LONG_64, name);

	if (ZydisRegisterGetClass(whole) != ZYDIS_REGCLASS_GPR64)
		return -1;
	return ZydisRegisterGetId(whole);
}

static struct ref memory_of(const struct decoded *d,
			    const ZydisDecodedOperand *operand)
{
	unsigned int size = MIN(operand->size / 8, UINT8_MAX);
	int base = general(operand->mem.base);
	ZyanU64 address;

	if (operand->mem.index || operand->mem.segment == ZYDIS_REGISTER_FS ||
	    operand->mem.segment == ZYDIS_REGISTER_GS)
		return (struct ref){};
	if (base >= 0)
		return ref_memory(base, operand->mem.disp.value, size);
	if (ZYAN_FAILED(ZydisCalcAbsoluteAddress(&d->instruction, operand,
						 d->address, &address)))
		return (struct ref){};
	return ref_memory(NO_BASE, address, size);
}

static struct ref operand(const struct decoded *d, unsigned int index)
{
	const ZydisDecodedOperand *op = &d->operands[index];
	struct ref ref;

	if (op->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return ref_constant(op->imm.value.u);
	if (op->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return memory_of(d, op);
	if (op->type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    general(op->reg.value) < 0)
		return (struct ref){};
	ref = ref_register(general(op->reg.value));
	ref.size = MIN(op->size / 8, 4);
	ref.first_byte = op->reg.value >= ZYDIS_REGISTER_AH &&
			 op->reg.value <= ZYDIS_REGISTER_BH;
	return ref;
}

/* Position-independent i386 code keeps the table's address in a register. */
static uint64_t slot_of(const struct decoded *d)
{
	struct ref ref = operand(d, 0);

	if (ref.kind != REF_MEMORY)
		return 0;
	if (ref.number == NO_BASE)
		return ref.value;
	return d->word == 4 ? (uint32_t)(d->table + ref.value) : 0;
}

/* The slot that a stub in the procedure linkage table jumps through. */
static uint64_t stub_slot(const struct binary *binary, uint64_t table,
			  uint64_t address)
{
	struct decoded d = { .table = table };

	if (!decode(binary, address, &d))
		return 0;
	if ((d.instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
	     d.instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR32) &&
	    !decode(binary, address + d.instruction.length, &d))
		return 0;
	return d.instruction.mnemonic == ZYDIS_MNEMONIC_JMP ? slot_of(&d) : 0;
}

/* i386 code finds its own address by calling "mov (%esp), %reg; ret". */
static bool read_thunk(const struct binary *binary, uint64_t address,
		       uint64_t caller, struct lift *lift)
{
	const uint8_t *code = binary_bytes(binary, address, 4);

	if (!code || code[0] != 0x8b || (code[1] & 0xc7) != 0x04 ||
	    code[2] != 0x24 || code[3] != 0xc3)
		return false;
	lift->flow = FLOW_NEXT;
	lift_move(lift, ref_register(code[1] >> 3), ref_constant(caller));
	return true;
}

static void read_transfer(const struct binary *binary, const struct decoded *d,
			  enum lift_flow flow, struct lift *lift)
{
	ZyanU64 target = 0;

	lift->flow = flow;
	if (d->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		lift->slot = slot_of(d);
		return;
	}
	ZydisCalcAbsoluteAddress(&d->instruction, &d->operands[0], d->address,
				 &target);
	if (flow == FLOW_CALL && target == d->address + lift->length) {
		lift->flow = FLOW_NEXT;
		lift_adjust(lift, SP, -(int)d->word);
		lift_move(lift, ref_memory(SP, 0, d->word),
			  ref_constant(target));
		return;
	}
	if (flow == FLOW_CALL &&
	    read_thunk(binary, target, d->address + lift->length, lift))
		return;
	if (flow != FLOW_BRANCH)
		lift->slot = stub_slot(binary, d->table, target);
	lift->target = lift->slot ? 0 : target;
}

static void read_address(const struct decoded *d, struct lift *lift)
{
	struct ref from = operand(d, 1);

	if (from.kind != REF_MEMORY)
		lift_clobber(lift, operand(d, 0));
	else if (from.number == NO_BASE)
		lift_move(lift, operand(d, 0), ref_constant(from.value));
	else
		lift_add(lift, ACTION_ADD, operand(d, 0),
			 ref_register(from.number), ref_constant(from.value));
}

static void read_pop(const struct decoded *d, struct ref to, struct lift *lift)
{
	lift_move(lift, to, ref_memory(SP, 0, d->word));
	lift_adjust(lift, SP, (int)d->word);
}

static bool read_arithmetic(const struct decoded *d, struct lift *lift)
{
	static const ZydisMnemonic names[] = {
		[ACTION_AND] = ZYDIS_MNEMONIC_AND,
		[ACTION_OR] = ZYDIS_MNEMONIC_OR,
		[ACTION_XOR] = ZYDIS_MNEMONIC_XOR,
		[ACTION_ADD] = ZYDIS_MNEMONIC_ADD,
		[ACTION_SHIFT_LEFT] = ZYDIS_MNEMONIC_SHL,
		[ACTION_SHIFT_RIGHT] = ZYDIS_MNEMONIC_SHR,
	};
	ZydisMnemonic name = d->instruction.mnemonic;
	struct ref to = operand(d, 0), from = operand(d, 1);

	if (name == ZYDIS_MNEMONIC_SUB && from.kind == REF_CONSTANT) {
		name = ZYDIS_MNEMONIC_ADD;
		from.value = -from.value;
	}
	if (name == ZYDIS_MNEMONIC_XOR && to.kind == REF_REGISTER &&
	    from.kind == REF_REGISTER && to.number == from.number &&
	    to.first_byte == from.first_byte) {
		lift_move(lift, to, ref_constant(0));
		return true;
	}
	for (enum action_kind kind = ACTION_AND; kind < ARRAY_SIZE(names);
	     kind++) {
		if (names[kind] == name) {
			lift_add(lift, kind, to, to, from);
			return true;
		}
	}
	return false;
}

static void clobber_results(const struct decoded *d, struct lift *lift)
{
	for (unsigned int i = 0; i < d->instruction.operand_count; i++)
		if (d->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    operand(d, i).kind)
			lift_clobber(lift, operand(d, i));
}

/* Where the x87's environment and FXSAVE's image keep the registers. */
static bool read_control(const struct decoded *d, struct lift *lift)
{
	struct ref x87 = ref_control(FPREG_X87_CW),
		   sse = ref_control(FPREG_MXCSR);
	struct ref word = operand(d, 0), image = word;

	word.size = 2;
	image.size = 4;
	switch (d->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_FXSAVE:
	case ZYDIS_MNEMONIC_FXSAVE64:
		clobber_results(d, lift);
		lift_move(lift, word, x87);
		image.value += 24;
		/* fall through */
	case ZYDIS_MNEMONIC_STMXCSR:
	case ZYDIS_MNEMONIC_VSTMXCSR:
		lift_move(lift, image, sse);
		return true;
	case ZYDIS_MNEMONIC_LDMXCSR:
	case ZYDIS_MNEMONIC_VLDMXCSR:
		lift_move(lift, sse, image);
		return true;
	case ZYDIS_MNEMONIC_FNSTCW:
	case ZYDIS_MNEMONIC_FNSTENV:
		lift_move(lift, word, x87);
		return true;
	case ZYDIS_MNEMONIC_FLDCW:
	case ZYDIS_MNEMONIC_FLDENV:
		lift_move(lift, x87, word);
		return true;
	default:
		return false;
	}
}

static void read_actions(const struct decoded *d, struct lift *lift)
{
	switch (d->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
		lift_move(lift, operand(d, 0), operand(d, 1));
		break;
	case ZYDIS_MNEMONIC_LEA:
		read_address(d, lift);
		break;
	case ZYDIS_MNEMONIC_PUSH:
		lift_move(lift, ref_memory(SP, -d->word, d->word),
			  operand(d, 0));
		/* fall through */
	case ZYDIS_MNEMONIC_PUSHFD:
	case ZYDIS_MNEMONIC_PUSHFQ:
		lift_adjust(lift, SP, -(int)d->word);
		break;
	case ZYDIS_MNEMONIC_POP:
		read_pop(d, operand(d, 0), lift);
		break;
	case ZYDIS_MNEMONIC_POPFD:
	case ZYDIS_MNEMONIC_POPFQ:
		read_pop(d, (struct ref){}, lift);
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		lift_move(lift, ref_register(SP), ref_register(BP));
		read_pop(d, ref_register(BP), lift);
		break;
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
		lift->flow = FLOW_STOP;
		break;
	default:
		if (!read_control(d, lift) && !read_arithmetic(d, lift))
			clobber_results(d, lift);
	}
}

static bool lift_instruction(const struct binary *binary, uint64_t table,
			     uint64_t address, struct lift *lift)
{
	struct decoded d = { .table = table };

	if (!decode(binary, address, &d))
		return false;
	*lift = (struct lift){ .length = d.instruction.length };
	switch (d.instruction.meta.category) {
	case ZYDIS_CATEGORY_CALL:
		read_transfer(binary, &d, FLOW_CALL, lift);
		break;
	case ZYDIS_CATEGORY_UNCOND_BR:
		read_transfer(binary, &d, FLOW_JUMP, lift);
		break;
	case ZYDIS_CATEGORY_COND_BR:
		read_transfer(binary, &d, FLOW_BRANCH, lift);
		break;
	case ZYDIS_CATEGORY_RET:
		lift->flow = FLOW_RETURN;
		break;
	default:
		read_actions(&d, lift);
	}
	return true;
}

const struct isa x86_64_isa = {
	.lift_instruction = lift_instruction,
	.stack_pointer = SP,
	.return_size = 8,
	.scratch = BIT(AX) | BIT(CX) | BIT(DX) | BIT(SI) | BIT(DI) | 0xf00,
	.argument = { REF_REGISTER, DI, 4, 0, 0 },
};

const struct isa i386_isa = {
	.lift_instruction = lift_instruction,
	.stack_pointer = SP,
	.return_size = 4,
	.scratch = BIT(AX) | BIT(CX) | BIT(DX),
	.argument = { REF_MEMORY, SP, 4, 0, 0 },
};
