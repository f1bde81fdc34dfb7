// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A copy may have control registers of its own when a signal comes. The handler's
 * frame gets the program's, which are then in force wherever the handler goes on.
 * Only if that is where it left off does the copy get its own back.
 */
#include "agents/rewrite/x86/rewriter.h"

/* Exchange the bits in which the program's controls and the copy's may differ. */
static void exchange(struct thread_controls *kept, struct fx_control *live)
{
	uint32_t mxcsr = (kept->mxcsr ^ live->mxcsr) & kept->mxcsr_mask;
	uint16_t word = (kept->control_word ^ live->cw) &
			kept->control_word_mask;

	kept->mxcsr ^= mxcsr;
	live->mxcsr ^= mxcsr;
	kept->control_word ^= word;
	live->cw ^= word;
}

int controls_hide(const struct task *task, uint64_t area, uint64_t fpu,
		  struct interruption *at)
{
	struct thread_controls idle;
	struct fx_control live;
	int ret;

	memcpy(&at->controls, at->saved + THREAD_CONTROLS,
	       sizeof(at->controls));
	if (!at->controls.mxcsr_mask && !at->controls.control_word_mask)
		return 0;
	ret = task_read(task, fpu, &live, sizeof(live));
	if (ret)
		return ret;
	idle = at->controls;
	idle.mxcsr_mask = idle.control_word_mask = 0;
	memcpy(at->saved + THREAD_CONTROLS, &idle, sizeof(idle));
	exchange(&at->controls, &live);
	return task_write(task, fpu, &live, sizeof(live)) ?:
		       task_write(task, area + THREAD_CONTROLS, &idle,
				  sizeof(idle));
}

int controls_resume(const struct task *task, uint64_t area,
		    const struct interruption *at)
{
	struct thread_controls kept = at->controls;
	struct fxsave fpu;
	int ret;

	if (!kept.mxcsr_mask && !kept.control_word_mask)
		return 0;
	ret = fxsave_get(task, &fpu);
	if (ret)
		return ret;
	exchange(&kept, &fpu.control);
	return fxsave_set(task, &fpu) ?:
		       task_write(task, area + THREAD_CONTROLS, &kept,
				  sizeof(kept));
}
