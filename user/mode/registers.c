// SPDX-License-Identifier: LGPL-2.1-or-later
/* The control registers of both architectures, and changes to their bits. */
#include "mode/registers.h"

const struct register_info register_table[FPREG_COUNT] = {
	[FPREG_X87_CW] = {
		.name = "x87-cw",
		.title = "x87 control word",
		.arch = ARCH_X86,
		.initial = 0x037f,
		.control = 0x0f3f,
		/* Bit 6 always reads as one; only the 287 heeded bit 12. */
		.ignored = 0x1040,
	},
	[FPREG_MXCSR] = {
		.name = "mxcsr",
		.title = "MXCSR",
		.arch = ARCH_X86,
		.initial = 0x1f80,
		.control = 0xffc0,
		.ignored = 0x003f,
	},
	[FPREG_FPCR] = {
		.name = "fpcr",
		.title = "FPCR",
		.arch = ARCH_ARM64,
		.control = 0x07c8bf07,
	},
};

struct fp_state fp_state_initial(enum architecture arch)
{
	struct fp_state state = { 0 };

	for_each_register(r)
		if (register_table[r].arch == arch)
			state.control[r] = register_table[r].initial;
	return state;
}

void fp_state_apply(struct fp_state *state,
		    const struct register_change *change)
{
	for_each_register(r) {
		state->control[r] &= ~change->mask[r];
		state->control[r] |= change->value[r] & change->mask[r];
	}
}

bool fp_state_has(const struct fp_state *state,
		  const struct register_change *change)
{
	for_each_register(r)
		if ((state->control[r] ^ change->value[r]) & change->mask[r])
			return false;
	return true;
}

struct register_change fp_state_difference(const struct fp_state *from,
					   const struct fp_state *to)
{
	struct register_change change;

	for_each_register(r) {
		change.mask[r] = (from->control[r] ^ to->control[r]) &
				 register_table[r].control;
		change.value[r] = to->control[r] & change.mask[r];
	}
	return change;
}

uint32_t exceptions_from_fpsr(uint32_t fpsr)
{
	/* Divide, overflow, underflow and inexact are in the same order. */
	return (fpsr & 0x01 ? EXCEPTION_INVALID : 0) | (fpsr & 0x1e) << 1 |
	       (fpsr & 0x80 ? EXCEPTION_DENORMAL : 0);
}

bool register_change_is_empty(const struct register_change *change)
{
	for_each_register(r)
		if (change->mask[r])
			return false;
	return true;
}

void register_change_merge(struct register_change *change,
			   const struct register_change *inner)
{
	for_each_register(r) {
		change->mask[r] |= inner->mask[r];
		change->value[r] &= ~inner->mask[r];
		change->value[r] |= inner->value[r] & inner->mask[r];
	}
}
