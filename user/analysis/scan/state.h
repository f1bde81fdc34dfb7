/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_SCAN_STATE_H
#define FPMODE_ANALYSIS_SCAN_STATE_H

#include "analysis/scan/lift.h"
#include "analysis/scan/links.h"
#include "mode/registers.h"

#define CELLS_MAX 256

/* Each bit is one of these. */
enum {
	BIT_UNKNOWN,
	BIT_ZERO,
	BIT_ONE,
	BIT_INHERITED, /* + 32 * register + position: as before loading */
};

struct word {
	uint8_t bits[32];
};

/* A byte of memory that has been written. */
struct cell {
	uint32_t address;
	uint8_t bits[8];
};

struct scan_state {
	const struct binary *binary;
	const struct links *links;
	const struct isa *isa;
	struct word registers[GENERAL_REGISTERS];
	struct word control[FPREG_COUNT];
	unsigned int cell_count;
	struct cell cells[CELLS_MAX]; /* the oldest first */
};

void state_init(struct scan_state *state, const struct binary *binary,
		const struct links *links, const struct isa *isa);
void state_act(struct scan_state *state, const struct action *action);

/* A call that is not followed: of the C library's @import, or of anything. */
void state_call(struct scan_state *state, enum import import, bool is_tail);

/* Equal for states with the same mode, and the same copies of it. */
uint64_t state_hash(const struct scan_state *state);

/* The control bits that are known, and those that may be anything. */
void state_read_mode(const struct scan_state *state,
		     struct register_change *known,
		     uint32_t unknown[FPREG_COUNT]);

#endif
