/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_REWRITE_X86_FRAME_H
#define FPMODE_AGENTS_REWRITE_X86_FRAME_H

/* x86-64's signal frame, and the marks that signals.c puts in it. */
#include <stdbool.h>
#include <stdint.h>

#include "supervisor/arch/x86/fxsave.h"

/* From the stack pointer that the handler starts with. */
enum {
	FRAME_CONTEXT = 8,
	FRAME_SP = FRAME_CONTEXT + 160,
	FRAME_PC = FRAME_CONTEXT + 168,
	FRAME_STACK_SEGMENT = FRAME_CONTEXT + 190,
	FRAME_FPU = FRAME_CONTEXT + 224, /* points to a struct fxsave */
	FRAME_BLOCKED = FRAME_CONTEXT + 296,
	FRAME_FAULT_ADDRESS = FRAME_CONTEXT + 304 + 16,
	FRAME_SIZE = FRAME_FAULT_ADDRESS + 8, /* as far as it matters here */
};

/* A mark is a selector for user code that lies past the end of Linux's GDT. */
enum {
	GDT_ENTRIES = 16,
	SELECTORS = 8192,
	SELECTOR_SHIFT = 3,
	SELECTOR_USER = 3,
};

static inline uint16_t mark_of(unsigned int serial)
{
	unsigned int index = GDT_ENTRIES + serial % (SELECTORS - GDT_ENTRIES);

	return index << SELECTOR_SHIFT | SELECTOR_USER;
}

static inline bool is_mark(uint16_t selector)
{
	return selector >> SELECTOR_SHIFT >= GDT_ENTRIES &&
	       selector % (1 << SELECTOR_SHIFT) == SELECTOR_USER;
}

#endif
