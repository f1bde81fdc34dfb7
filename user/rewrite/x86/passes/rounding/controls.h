/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Give a copy controls of its own for a while; see struct thread_controls. */
#ifndef FPMODE_REWRITE_X86_PASSES_ROUNDING_CONTROLS_H
#define FPMODE_REWRITE_X86_PASSES_ROUNDING_CONTROLS_H

#include "rewrite/x86/pass.h"

/*
 * Between these, arithmetic neither traps nor leaves a flag behind. The first
 * overwrites the status flags and @temporary, one of the first 16 vector registers.
 */
void controls_hush(struct rewrite *rewrite, struct operand temporary);
void controls_unhush(struct rewrite *rewrite);

/* Between these, MXCSR has @local. Of the status flags, those that are @live stay. */
void controls_switch(struct rewrite *rewrite, struct local_controls local,
		     uint16_t live);
void controls_switch_back(struct rewrite *rewrite, struct local_controls local,
			  uint16_t live);

/* The same for the x87, which takes only the rounding direction of @local. */
void controls_switch_x87(struct rewrite *rewrite, struct local_controls local,
			 uint16_t live);
void controls_switch_x87_back(struct rewrite *rewrite);

#endif
