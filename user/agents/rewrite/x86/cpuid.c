// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * --hide-cpu for code that is not rewritten: i386 programs and generated code.
 * The processor is told to fault at cpuid, and the supervisor answers for it.
 */
#include <asm/prctl.h>
#include <cpuid.h>
#include <sched.h>

#include "agents/rewrite/x86/rewriter.h"

#define CPUID_BYTES "\x0f\xa2"
#define CPUID_SIZE 2

static uint32_t hidden_features(const struct rewriter *rewriter)
{
	return rewriter->plan->arithmetic.of[SETTING_HIDE_CPU];
}

/* New threads and processes inherit this, and exec ends it. */
static int set_faulting(struct rewriter *rewriter, struct task *task, bool on)
{
	long ret = remote_syscall(
		task, &(struct system_call){ SYS_arch_prctl,
					     { ARCH_SET_CPUID, !on } });

	thread_of(rewriter, task)->faults_at_cpuid = on && !ret;
	task->process->dispositions.expects_faults |= !ret;
	return (int)ret;
}

int cpuid_follow_thread(struct agent *agent, struct task *task)
{
	struct rewriter *rewriter = rewriter_of(agent);

	if (!space_of(rewriter, task)->faults_at_cpuid ||
	    thread_of(rewriter, task)->faults_at_cpuid)
		return 0;
	return set_faulting(rewriter, task, true) == -ESRCH ? -ESRCH : 0;
}

int cpuid_start_faulting(struct rewriter *rewriter, struct task *task)
{
	struct rewritten_space *space = space_of(rewriter, task);
	struct task *sibling;
	int ret;

	if (!hidden_features(rewriter) || space->has_tried_faulting)
		return 0;
	space->has_tried_faulting = true;
	ret = remote_is_sandboxed(task) ? -EPERM :
					  set_faulting(rewriter, task, true);
	space->faults_at_cpuid = !ret;
	if (ret && ret != -ESRCH && task->process->compat &&
	    arithmetic_exceeds_x87(&rewriter->plan->arithmetic))
		task_notice(
			task, NOTICE_ESCAPE,
			"%s is an i386 program, and sees all of the processor's features, since CPUID faulting cannot be had: %s",
			task->process->executable, strerror(-ret));
	for_each_thread(sibling, task->process)
		if (!ret && sibling != task)
			task_interrupt(sibling, &rewriter->agent);
	return ret == -ESRCH ? ret : 0;
}

int cpuid_stop_faulting(struct rewriter *rewriter, struct task *task)
{
	if (!thread_of(rewriter, task)->faults_at_cpuid)
		return 0;
	return set_faulting(rewriter, task, false);
}

/* On one of the task's own processors: it may be asking which that is. */
static void ask_processor(const struct task *task, uint32_t leaf,
			  uint32_t subleaf, struct cpuid_answer *answer)
{
	cpu_set_t ours, its;
	bool moves = !sched_getaffinity(0, sizeof(ours), &ours) &&
		     !sched_getaffinity(task->tid, sizeof(its), &its) &&
		     !CPU_EQUAL(&ours, &its) &&
		     !sched_setaffinity(0, sizeof(its), &its);

	__cpuid_count(leaf, subleaf, answer->eax, answer->ebx, answer->ecx,
		      answer->edx);
	if (moves)
		sched_setaffinity(0, sizeof(ours), &ours);
}

/* In rewritten files the pass hides them, and heeds --only and --skip. */
static uint32_t features_to_hide(const struct rewriter *rewriter,
				 const struct task *task, uint64_t pc)
{
	uint64_t original = task_original_address(task, pc);

	if (rewriter->options.is_placebo ||
	    image_of(rewriter, task_object_at(task, original)))
		return 0;
	return hidden_features(rewriter);
}

int serve_cpuid(struct rewriter *rewriter, struct task *task,
		const siginfo_t *info)
{
	struct user_regs_struct regs;
	struct cpuid_answer answer;
	char code[CPUID_SIZE];

	if (!thread_of(rewriter, task)->faults_at_cpuid ||
	    info->si_signo != SIGSEGV || info->si_code != SI_KERNEL ||
	    task_get_registers(task, &regs) ||
	    task_read(task, regs.rip, code, sizeof(code)) ||
	    memcmp(code, CPUID_BYTES, sizeof(code)) != 0)
		return SIGNAL_DELIVER;
	ask_processor(task, regs.rax, regs.rcx, &answer);
	cpuid_hide(&answer, regs.rax, regs.rcx,
		   features_to_hide(rewriter, task, regs.rip),
		   task->process->compat);
	regs.rax = answer.eax;
	regs.rbx = answer.ebx;
	regs.rcx = answer.ecx;
	regs.rdx = answer.edx;
	regs.rip += CPUID_SIZE;
	if (dispositions_repair(task, SIGSEGV) == -ESRCH)
		return -ESRCH;
	return task_set_registers(task, &regs) ?: SIGNAL_CONSUMED;
}
