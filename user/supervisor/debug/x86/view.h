/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_DEBUG_X86_VIEW_H
#define FPMODE_SUPERVISOR_DEBUG_X86_VIEW_H

#include "rewrite/x86/thread_area.h"
#include "supervisor/arch/x86/fxsave.h"
#include "supervisor/debug/packet.h"
#include "supervisor/space/copies.h"

#define XSAVE_MAX 12288
#define X87_REGISTER_STRIDE 16

/* The parts of an XSAVE image, by their numbers. */
enum xsave_part {
	PART_X87,
	PART_SSE,
	PART_YMM_HIGH,
	PART_MASKS = 5,
	PART_ZMM_HIGH,
	PART_ZMM_MORE,
};

/* All of a thread's registers. */
struct cpu_state {
	struct user_regs_struct regs;
	size_t xsave_size;
	union {
		struct fxsave fpu;
		uint8_t xsave[XSAVE_MAX];
	};
};

bool xsave_has(enum xsave_part part);
/* The start of that part, which is then no longer in its initial state if @writes. */
uint8_t *xsave_part(struct cpu_state *state, enum xsave_part part, bool writes);

int state_write(const struct task *task, struct cpu_state *state);

/* A float, a double or 80 bits. */
long double number_load(const uint8_t *bytes, size_t size);

/* One stop of a thread. */
struct view {
	struct cpu_state real;
	struct copy_state copy;
	bool has_area;
	uint8_t area[THREAD_SAVED_SIZE];
};

/* @place is the original instruction that it is at, or zero for any. Or NULL. */
struct view *view_read(struct task *task, uint64_t place);
void view_free(struct view **view);

/* The registers as the original would have them, and the way back from those. */
void view_show(struct view *view, struct cpu_state *shown);
void view_apply(struct view *view, struct cpu_state *wanted);

/* A lane of a vector register, rounded and precise. False if it is not kept. */
bool view_number(struct view *view, unsigned int vector, unsigned int offset,
		 size_t size, uint64_t *bits, long double *value);
/* Just after an instruction has written @vector: has the copy left that lane out? */
bool view_skips_lane(const struct view *view, unsigned int vector,
		     unsigned int offset);
void view_tell_precise(struct view *view, struct packet *text);

/* changes.c: what gdb sees and has changed. NULL unless the thread is stopped. */
struct cpu_state *view_get(struct debugged *thread, bool writes);

#endif
