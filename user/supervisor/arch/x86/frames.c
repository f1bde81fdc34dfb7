// SPDX-License-Identifier: LGPL-2.1-or-later
/* The signal frames of x86-64 and i386 programs: see <asm/sigcontext.h>. */
#include "supervisor/arch/arch.h"
#include "supervisor/arch/x86/fxsave.h"

#define FSAVE_SIZE 112 /* comes before the FXSAVE image of a 32-bit frame */
#define CONTEXT_WORDS 24
#define STACK_WORDS 3 /* a stack_t comes just before the context */

/* From a frame's start to its context. */
#define TO_CONTEXT 48
#define TO_CONTEXT_I386 8
#define TO_CONTEXT_I386_RT 164

/* Which words of a struct sigcontext hold what, natively and for i386. */
static const struct context_layout {
	uint8_t registers[17]; /* by DWARF's numbers, which end with the pc */
	unsigned int count, sp_number;
	unsigned int fp_pointer;
} layouts[] = {
	{ { 13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16 },
	  17,
	  7,
	  23 },
	{ { 11, 10, 9, 8, 7, 6, 5, 4, 14 }, 9, 4, 19 },
};

/* What C libraries, runtimes and the vDSO have a handler return to. */
static const struct sigreturn {
	bool compat;
	const char *code;
	size_t size;
	unsigned int number;
	unsigned int frame_size; /* without the floating-point part */
	unsigned int to_context;
	unsigned int popped; /* of the frame, when the call is made */
} sigreturns[] = {
	{ false, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9, 15, 440, TO_CONTEXT, 8 },
	{ false, "\xb8\x0f\0\0\0\x0f\x05", 7, 15, 440, TO_CONTEXT, 8 },
	{ true, "\x58\xb8\x77\0\0\0\xcd\x80", 8, 119, 732, TO_CONTEXT_I386, 8 },
	{ true, "\xb8\xad\0\0\0\xcd\x80", 7, 173, 268, TO_CONTEXT_I386_RT, 4 },
};

/* The kernel writes it with or without XSAVE. */
const struct frame_mark arch_frame_mark = { FP_XSTATE_MAGIC1, 464, 64 };

static int read_words(const struct task *task, uint64_t address,
		      uint64_t *words, size_t count)
{
	uint8_t bytes[(STACK_WORDS + CONTEXT_WORDS) * sizeof(*words)];
	size_t size = task_word_size(task);
	int ret = task_read(task, address, bytes, count * size);

	memset(words, 0, count * sizeof(*words));
	for (size_t i = 0; !ret && i < count; i++)
		memcpy(&words[i], bytes + i * size, size);
	return ret;
}

static size_t legacy_size(const struct task *task)
{
	return task->process->compat ? FSAVE_SIZE : 0;
}

/* Only an XSAVE image has a mark at its end. */
static bool read_image(const struct task *task, uint64_t address,
		       struct fx_control *fx)
{
	uint32_t end_mark = FP_XSTATE_MAGIC2;
	struct _fpx_sw_bytes software;

	if (task_read(task, address, fx, sizeof(*fx)) ||
	    task_read(task, address + arch_frame_mark.offset, &software,
		      sizeof(software)) ||
	    software.magic1 != FP_XSTATE_MAGIC1)
		return false;
	if (software.xstate_size > sizeof(struct fxsave) &&
	    task_read(task, address + software.xstate_size, &end_mark,
		      sizeof(end_mark)))
		return false;
	return end_mark == FP_XSTATE_MAGIC2;
}

bool arch_read_frame(const struct task *task, uint64_t context,
		     struct signal_frame *frame)
{
	const struct context_layout *layout = &layouts[task->process->compat];
	uint64_t stack[STACK_WORDS + CONTEXT_WORDS], *words;
	struct fx_control fx;

	if (read_words(task, context - STACK_WORDS * task_word_size(task),
		       stack, ARRAY_SIZE(stack)))
		return false;
	words = stack + STACK_WORDS;
	/* A plain i386 frame has the signal's number there: too small a size. */
	*frame = (struct signal_frame){
		.context = context,
		.fp_image = words[layout->fp_pointer] + legacy_size(task),
		.interrupted_sp = words[layout->registers[layout->sp_number]],
		.alternate_start = stack[0],
		.alternate_size = stack[2],
	};
	if (!read_image(task, frame->fp_image, &fx))
		return false;
	frame->state = fx_state(&fx);
	return true;
}

/* As get_sigframe() has it: aligned as at the start of a function. */
static uint64_t frame_start(const struct task *task,
			    const struct sigreturn *kind, uint64_t fp_image)
{
	uint64_t lowest = fp_image - legacy_size(task) - kind->frame_size;

	if (kind->compat)
		return ((lowest + 4) & -16ULL) - 4;
	return (lowest & -16ULL) - 8;
}

/*
 * The kernel puts the rest of a frame just below the image, at a distance that
 * depends only on the frame's kind.
 */
bool arch_find_frame(const struct task *task, uint64_t fp_image,
		     struct signal_frame *frame)
{
	for (size_t i = 0; i < ARRAY_SIZE(sigreturns); i++) {
		const struct sigreturn *kind = &sigreturns[i];

		if (kind->compat == task->process->compat &&
		    arch_read_frame(task,
				    frame_start(task, kind, fp_image) +
					    kind->to_context,
				    frame) &&
		    frame->fp_image == fp_image)
			return true;
	}
	return false;
}

void arch_change_frame(const struct task *task,
		       const struct signal_frame *frame,
		       const struct register_change *change)
{
	uint64_t legacy = frame->fp_image - legacy_size(task);
	struct fx_control fx;

	if (fp_state_has(&frame->state, change) ||
	    task_read(task, frame->fp_image, &fx, sizeof(fx)))
		return;
	fx_change(&fx, change);
	task_write(task, frame->fp_image, &fx, sizeof(fx));
	if (task->process->compat) {
		/* The kernel takes the x87 words from this older copy. */
		task_write(task, legacy, &fx.cw, sizeof(fx.cw));
		task_write(task, legacy + 4, &fx.sw, sizeof(fx.sw));
	}
}

uint64_t arch_context_at_handler(const struct task *task)
{
	struct user_regs_struct regs;

	if (task_get_registers(task, &regs))
		return 0;
	if (!task->process->compat)
		return regs.rsp + TO_CONTEXT;
	/* Only the handler of an rt frame gets a third argument. */
	return regs.rsp + (regs.rcx ? TO_CONTEXT_I386_RT : TO_CONTEXT_I386);
}

uint64_t arch_context_at_return(const struct task *task,
				const struct call_frame *call)
{
	char code[16];
	ssize_t size = task_read_some(task, call->pc, code, sizeof(code));

	for (size_t i = 0; i < ARRAY_SIZE(sigreturns); i++) {
		const struct sigreturn *kind = &sigreturns[i];

		if (kind->compat == task->process->compat &&
		    size >= (ssize_t)kind->size &&
		    !memcmp(code, kind->code, kind->size))
			return call_frame_sp(call) - task_word_size(task) +
			       kind->to_context;
	}
	return 0;
}

uint64_t arch_context_of_sigreturn(const struct task *task, uint64_t number,
				   uint64_t sp)
{
	for (size_t i = 0; i < ARRAY_SIZE(sigreturns); i++)
		if (sigreturns[i].compat == task->process->compat &&
		    sigreturns[i].number == number)
			return sp - sigreturns[i].popped +
			       sigreturns[i].to_context;
	return 0;
}

static void start_call(const struct task *task, struct call_frame *call)
{
	const struct context_layout *layout = &layouts[task->process->compat];

	call->count = layout->count;
	call->sp_number = layout->sp_number;
	call->pc = call->registers[call->count - 1];
	call->interrupted = true;
}

int arch_innermost_call(const struct task *task, struct call_frame *call)
{
	struct user_regs_struct r;
	int ret = task_get_registers(task, &r);

	if (ret)
		return ret;
	if (task->process->compat)
		*call = (struct call_frame){
			.registers = { r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp,
				       r.rsi, r.rdi, r.rip }
		};
	else
		*call = (struct call_frame){
			.registers = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi,
				       r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11,
				       r.r12, r.r13, r.r14, r.r15, r.rip }
		};
	call->thread_pointer = r.fs_base;
	start_call(task, call);
	return 0;
}

int arch_interrupted_call_frame(const struct task *task,
				const struct signal_frame *frame,
				struct call_frame *call)
{
	const struct context_layout *layout = &layouts[task->process->compat];
	uint64_t words[CONTEXT_WORDS];
	int ret = read_words(task, frame->context, words, ARRAY_SIZE(words));

	if (ret)
		return ret;
	for (unsigned int i = 0; i < layout->count; i++)
		call->registers[i] = words[layout->registers[i]];
	start_call(task, call);
	return 0;
}

uint64_t arch_code_address(const struct task *task __attribute__((unused)),
			   uint64_t address)
{
	return address;
}
