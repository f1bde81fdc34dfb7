// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Seeds random rounding. Each thread has a stream of its own, which follows from the
 * seed and from its line of descent, and so not from how the kernel schedules it.
 */
#include "agents/rewrite/x86/rewriter.h"
#include "base/hash.h"

static uint64_t stream_draw(struct random_stream *stream)
{
	return random_word(stream->seed, stream->draws++);
}

/* A process that the mode has not followed so far goes by the order of arrival. */
static struct random_stream *stream_before_exec(struct rewriter *rewriter,
						const struct task *task)
{
	if (rewriter->ended_pid == task->process->pid)
		return &rewriter->ended_stream;
	rewriter->first_stream.seed =
		rewriter->plan->arithmetic.of[SETTING_SEED];
	return &rewriter->first_stream;
}

int stream_start(struct rewriter *rewriter, struct task *task,
		 struct task *parent)
{
	struct rewritten_thread *thread = thread_of(rewriter, task);
	uint64_t states[THREAD_RANDOM_SIZE / sizeof(uint64_t)];

	if (!rewriter->plan->arithmetic.of[SETTING_ROUND])
		return 0;
	thread->stream = (struct random_stream){
		.seed = stream_draw(
			parent ? &thread_of(rewriter, parent)->stream :
				 stream_before_exec(rewriter, task))
	};
	if (!thread->area)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		states[i] = stream_draw(&thread->stream);
	return task_write(task, thread->area + THREAD_RANDOM, states,
			  sizeof(states));
}

void stream_end(struct rewriter *rewriter, const struct task *task)
{
	rewriter->ended_stream = thread_of(rewriter, task)->stream;
	rewriter->ended_pid = rewriter->ended_stream.seed ? task->process->pid :
							    0;
}
