// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * How an inner run talks to the supervisor of an outer one. It sends itself a
 * marked SIGURG, which a supervisor sees and anything else ignores. That needs
 * no address and no authentication, and crosses every kind of namespace.
 */
#include <sys/syscall.h>

#include "supervisor/core/core.h"
#include "supervisor/requests/nesting.h"

#define NESTING_MARK 0x66706d6f

struct question {
	char version[24];
	uint64_t plan_size;
	uint64_t plan_address; /* zero to be let go */
	int32_t answer;
};

static const struct question blank_question = { VERSION, sizeof(struct plan), 0,
						0 };

static int ask(struct plan *outer)
{
	volatile struct question question = blank_question;
	siginfo_t info = { .si_signo = SIGURG,
			   .si_code = SI_QUEUE,
			   .si_errno = NESTING_MARK };
	sigset_t saved = mask_signal(SIG_UNBLOCK, SIGURG);

	question.plan_address = (uintptr_t)outer;
	info.si_ptr = (void *)&question;
	syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGURG, &info);
	sigprocmask(SIG_SETMASK, &saved, NULL);
	return question.answer;
}

int nesting_query(struct plan *outer, struct error *error)
{
	int answer = ask(outer);

	if (answer < 0)
		return error_set(
			error, -EPROTO,
			"the enclosing run is another version of fpmode; use the same one for both");
	return answer;
}

void nesting_leave(void)
{
	ask(NULL);
}

static int answer(struct task *task, const struct question *question)
{
	const struct plan *plan = task->supervisor->options.plan;
	uint64_t address = question->plan_address;
	int ret;

	if (memcmp(question, &blank_question,
		   offsetof(struct question, plan_address)) != 0)
		return -EPROTO;
	if (!address)
		return 1;
	if (!plan)
		return -EPROTO;
	ret = task_write(task, address, plan, sizeof(*plan));
	if (!ret)
		ret = task_write(task,
				 address + offsetof(struct plan, registers),
				 &task->policy, sizeof(task->policy));
	return ret ?: 1;
}

/* Nonzero if the signal was a question, and the task has been seen to. */
int serve_nesting(struct task *task, const siginfo_t *info)
{
	uint64_t address = (uintptr_t)info->si_ptr;
	struct question question;

	if (info->si_signo != SIGURG || info->si_code != SI_QUEUE ||
	    info->si_errno != NESTING_MARK || task_has_agents(task) ||
	    task_read(task, address, &question, sizeof(question)))
		return 0;
	question.answer = answer(task, &question);
	task_write(task, address, &question, sizeof(question));
	if (question.answer > 0 && !question.plan_address) {
		task->supervisor->has_inner_run = true;
		task_detach(task);
	} else {
		task_resume(task, 0);
	}
	return 1;
}
