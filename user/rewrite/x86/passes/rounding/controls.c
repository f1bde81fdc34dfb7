// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Change the control registers from within a copy. A signal may come anywhere, so
 * the mask in the thread's area is set after the program's value has been stored,
 * and cleared after that is back in the register.
 */
#include "rewrite/x86/passes/rounding/controls.h"

#define MXCSR_TRAP_MASKS 0x1f80
#define MXCSR_ALL 0xffff
#define X87_ROUNDING 0x0c00
#define ROUNDING_SHIFT 3 /* from MXCSR's bits to those */

#define op_control(member)          \
	op_thread(CONTROLS(member), \
		  sizeof((struct thread_controls){ 0 }.member))

/* Loading the register is slow, and few programs enable a trap. */
void controls_hush(struct rewrite *rewrite, struct operand temporary)
{
	const uint32_t bits[4] = { MXCSR_TRAP_MASKS };
	struct operand masks = op_constant(rewrite, bits, sizeof(bits));
	struct operand word = op_vector(vector_number(&temporary), XMM_SIZE);
	uint32_t hushed = label_new(rewrite);

	emit(rewrite, VSTMXCSR, op_control(mxcsr));
	emit(rewrite, MOV, op_control(mxcsr_mask), op_immediate(MXCSR_ALL));
	emit(rewrite, VMOVD, word, op_control(mxcsr));
	emit(rewrite, VPTEST, word, masks);
	emit(rewrite, JB, op_label(hushed));
	emit(rewrite, VPOR, word, word, masks);
	emit(rewrite, VMOVD, op_control(next), word);
	emit(rewrite, VLDMXCSR, op_control(next));
	label_place(rewrite, hushed);
}

void controls_unhush(struct rewrite *rewrite)
{
	emit(rewrite, VLDMXCSR, op_control(mxcsr));
	emit(rewrite, MOV, op_control(mxcsr_mask), op_immediate(0));
}

static void borrow_rax(struct rewrite *rewrite, uint16_t live)
{
	flags_save(rewrite, live);
	emit(rewrite, MOV, op_thread(SCRATCH(controls_rax), 8), REG(RAX));
}

/* It leaves what it held in CONTROLS(next). */
static void return_rax(struct rewrite *rewrite, uint16_t live)
{
	emit(rewrite, MOV, op_control(next), REG(EAX));
	emit(rewrite, MOV, REG(RAX), op_thread(SCRATCH(controls_rax), 8));
	flags_restore(rewrite, live);
}

static void put_bits(struct rewrite *rewrite, int mask, int value)
{
	if (rewrite->is_placebo)
		return;
	emit(rewrite, AND, REG(EAX), op_immediate(~mask));
	emit(rewrite, OR, REG(EAX), op_immediate(value & mask));
}

void controls_switch(struct rewrite *rewrite, struct local_controls local,
		     uint16_t live)
{
	emit(rewrite, STMXCSR, op_control(mxcsr));
	emit(rewrite, MOV, op_control(mxcsr_mask), op_immediate(local.mask));
	borrow_rax(rewrite, live);
	emit(rewrite, MOV, REG(EAX), op_control(mxcsr));
	put_bits(rewrite, local.mask, local.value);
	return_rax(rewrite, live);
	emit(rewrite, LDMXCSR, op_control(next));
}

/* The flags that have been raised in between must stay. */
void controls_switch_back(struct rewrite *rewrite, struct local_controls local,
			  uint16_t live)
{
	emit(rewrite, STMXCSR, op_control(next));
	borrow_rax(rewrite, live);
	emit(rewrite, MOV, REG(EAX), op_control(next));
	emit(rewrite, XOR, REG(EAX), op_control(mxcsr));
	emit(rewrite, AND, REG(EAX), op_immediate(local.mask));
	emit(rewrite, XOR, REG(EAX), op_control(next));
	return_rax(rewrite, live);
	emit(rewrite, LDMXCSR, op_control(next));
	emit(rewrite, MOV, op_control(mxcsr_mask), op_immediate(0));
}

void controls_switch_x87(struct rewrite *rewrite, struct local_controls local,
			 uint16_t live)
{
	emit(rewrite, FNSTCW, op_control(control_word));
	emit(rewrite, MOV, op_control(control_word_mask),
	     op_immediate(X87_ROUNDING));
	borrow_rax(rewrite, live);
	emit(rewrite, MOVZX, REG(EAX), op_control(control_word));
	put_bits(rewrite, X87_ROUNDING, local.value >> ROUNDING_SHIFT);
	return_rax(rewrite, live);
	emit(rewrite, FLDCW, op_part(op_control(next), 0, 2));
}

void controls_switch_x87_back(struct rewrite *rewrite)
{
	emit(rewrite, FLDCW, op_control(control_word));
	emit(rewrite, MOV, op_control(control_word_mask), op_immediate(0));
}
