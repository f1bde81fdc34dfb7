// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Most AArch64 processors cannot trap. The x87 can, but only at its next
 * instruction, when those in between may have used an unwritten result.
 * So there, events are found by watching single instructions run: short runs of
 * them now and then, and on the x87 the first few executions of each.
 */
#include "agents/trace/tracer.h"
#include "isa/arm64.h"

#define STEPS_MIN 16
#define STEPS_MAX 64
#define RUN_NS MILLISECOND
/* The pause after a run is this many times its length; more if dull. */
#define PAUSE_FACTOR 16
#define BACKOFF_MAX 3

int steps_sample(struct traced_thread *thread)
{
	struct tracer *tracer = thread->tracer;
	uint32_t flags = steps_flags(thread) & tracer->watched;
	uint64_t start = monotonic_ns(), end;
	bool found = false;
	int ret = 0, steps = 0;

	if (flags & ~tracer->stepped_for)
		tracer->next_steps_ns = 0;
	/* AArch64 has no flag for a subnormal that it does not flush. */
	if ((HOST_ARCH == ARCH_X86 && !flags) || start < tracer->next_steps_ns)
		return 0;
	tracer->stepped_for |= flags;
	do {
		ret = steps_watch_one(thread, &found);
		end = monotonic_ns();
	} while (!ret && ++steps < STEPS_MAX &&
		 (steps < STEPS_MIN || end - start < RUN_NS));
	tracer->steps_backoff =
		found ? 0 : MIN(tracer->steps_backoff + 1, BACKOFF_MAX);
	tracer->next_steps_ns =
		end + ((end - start) * PAUSE_FACTOR << tracer->steps_backoff);
	if (ret > 0)
		remote_defer_signal(thread->task, ret);
	return ret == -ESRCH ? ret : 0;
}

static bool record_sample(struct traced_thread *thread, uint64_t pc,
			  enum operation operation, uint32_t exceptions)
{
	struct trace_place *place = record(thread, pc, operation, exceptions);

	if (place)
		place->sampled = true;
	return place;
}

#ifdef __x86_64__
#include <sys/ptrace.h>

#include "isa/x86.h"

#define PROBES_PER_SITE 8
#define PROBES_PER_PLACE 32
#define X87_BIAS 16383

static int access_fpu(const struct task *task, int request,
		      struct user_fpregs_struct *fpu)
{
	return trace_request(request, task->tid, 0, (uintptr_t)fpu);
}

uint32_t steps_flags(const struct traced_thread *thread)
{
	struct user_fpregs_struct fpu = { 0 };

	access_fpu(thread->task, PTRACE_GETFPREGS, &fpu);
	return fpu.swd & EXCEPTION_ALL;
}

/* A store that is exact raises no flag, however small its result. */
static bool stores_subnormal(const ZydisDecodedInstruction *decoded,
			     const struct user_fpregs_struct *fpu)
{
	int exponent = (int)(fpu->st_space[2] & 0x7fff) - X87_BIAS;

	return (decoded->mnemonic == ZYDIS_MNEMONIC_FST ||
		decoded->mnemonic == ZYDIS_MNEMONIC_FSTP) &&
	       (fpu->st_space[0] || fpu->st_space[1]) &&
	       exponent < (decoded->opcode == 0xd9 ? -126 : -1022);
}

/* Clear the flags that do not trap, so the next instruction's will show. */
static int begin_x87(struct traced_thread *thread,
		     const ZydisDecodedInstruction *decoded)
{
	struct user_fpregs_struct fpu = { 0 };
	int ret = access_fpu(thread->task, PTRACE_GETFPREGS, &fpu);

	thread->x87_flags = fpu.swd & fpu.cwd & EXCEPTION_ALL;
	thread->x87_exact =
		stores_subnormal(decoded, &fpu) ? EXCEPTION_UNDERFLOW : 0;
	thread->x87_operation = x86_operation(decoded);
	fpu.swd &= ~thread->x87_flags;
	return ret ?: access_fpu(thread->task, PTRACE_SETFPREGS, &fpu);
}

static int end_x87(struct traced_thread *thread, uint32_t *raised)
{
	struct user_fpregs_struct fpu = { 0 };
	int ret = access_fpu(thread->task, PTRACE_GETFPREGS, &fpu);

	*raised = (fpu.swd | thread->x87_exact) & EXCEPTION_ALL;
	fpu.swd |= thread->x87_flags;
	return ret ?: access_fpu(thread->task, PTRACE_SETFPREGS, &fpu);
}

/* These could block, or would see the trap flag. Breakpoints are int3. */
static bool can_step(const ZydisDecodedInstruction *decoded)
{
	return decoded->meta.category != ZYDIS_CATEGORY_SYSCALL &&
	       decoded->meta.category != ZYDIS_CATEGORY_INTERRUPT &&
	       (decoded->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT ||
		(decoded->opcode != 0x9c && decoded->opcode != 0x9d));
}

int steps_watch_one(struct traced_thread *thread, bool *found)
{
	struct task *task = thread->task;
	ZydisDecodedInstruction decoded;
	struct user_regs_struct regs;
	struct instruction_bytes code;
	uint32_t raised = 0;
	int ret;

	/* In a system call, a step would restart it. */
	if (read_next_instruction(task, &regs, &code) ||
	    (int)regs.orig_rax >= 0 ||
	    !x86_decode(code.bytes, code.size, task->process->compat,
			&decoded) ||
	    !can_step(&decoded))
		return STEP_REFUSED;
	if (!x86_is_x87(&decoded) || !x86_operation(&decoded))
		return breakpoints_step(task);
	ret = begin_x87(thread, &decoded) ?: breakpoints_step(task);
	if (ret < 0 || end_x87(thread, &raised))
		return -ESRCH;
	if (!ret &&
	    record_sample(thread, regs.rip, thread->x87_operation, raised))
		*found = true;
	return ret;
}

static int before_probe(struct agent *agent, struct task *task,
			uint64_t address)
{
	struct traced_thread *thread = thread_of(agent, task);
	const struct site *site = watch_site(thread_watch(thread), address);
	ZydisDecodedInstruction decoded = { 0 };
	uint8_t code[INSTRUCTION_MAX] = { 0 };

	/* What follows the first bytes is only a displacement. */
	if (site)
		memcpy(code, site->context + SITE_CONTEXT, SITE_CONTEXT);
	x86_decode(code, sizeof(code), task->process->compat, &decoded);
	return begin_x87(thread, &decoded);
}

static int after_probe(struct agent *agent, struct task *task, uint64_t address)
{
	struct traced_thread *thread = thread_of(agent, task);
	struct tracer *tracer = thread->tracer;
	struct trace_place *place = NULL;
	uint32_t raised = 0;
	int ret = end_x87(thread, &raised);

	if (!ret && !task->queued)
		place = record(thread, address, thread->x87_operation, raised);
	if (place)
		place->by_flags = true;
	/* One that has events is worth watching for longer. */
	if (breakpoint_hits(task, address) >=
		    (place ? PROBES_PER_PLACE : PROBES_PER_SITE) ||
	    !tracer->probes_left) {
		breakpoint_clear(task, address, &probe_ops);
		if (place)
			place->sampled = true;
	}
	tracer->probes_left -= tracer->probes_left > 0;
	return ret;
}

const struct breakpoint_ops probe_ops = { before_probe, after_probe };
#else
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

const struct breakpoint_ops probe_ops;

/* They are only ever read: writing them would zero the rest of SVE's. */
static int get_vectors(const struct task *task,
		       struct user_fpsimd_struct *vectors)
{
	struct iovec buffer = { vectors, sizeof(*vectors) };

	return trace_request(PTRACE_GETREGSET, task->tid, NT_PRFPREG,
			     (uintptr_t)&buffer);
}

uint32_t steps_flags(const struct traced_thread *thread)
{
	struct user_fpsimd_struct vectors = { 0 };

	get_vectors(thread->task, &vectors);
	return exceptions_from_fpsr(vectors.fpsr);
}

int steps_watch_one(struct traced_thread *thread, bool *found)
{
	struct user_fpsimd_struct before, after;
	struct arm64_instruction decoded;
	struct user_regs_struct regs;
	struct instruction_bytes code;
	uint32_t word, raised;
	int ret;

	if (read_next_instruction(thread->task, &regs, &code))
		return STEP_REFUSED;
	memcpy(&word, code.bytes, sizeof(word));
	/* svc, brk and the like */
	if (word >> 24 == 0xd4)
		return STEP_REFUSED;
	arm64_decode(word, &decoded);
	if (!decoded.operation)
		return breakpoints_step(thread->task);
	ret = get_vectors(thread->task, &before);
	ret = ret ?: breakpoints_step(thread->task);
	ret = ret ?: get_vectors(thread->task, &after);
	if (ret)
		return ret;
	raised = exceptions_from_fpsr(after.fpsr & ~before.fpsr) |
		 arm64_exceptions(&decoded, before.vregs, after.vregs);
	if (record_sample(thread, regs.pc, decoded.operation, raised))
		*found = true;
	return 0;
}
#endif
