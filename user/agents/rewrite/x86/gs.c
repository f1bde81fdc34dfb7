// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A program that points %gs at its own data, as Wine does, would have that
 * overwritten by rewritten code. It is caught in the act and gets its original
 * code back.
 */
#include "agents/rewrite/x86/rewriter.h"
#include "isa/x86.h"

#define SET_GS 0x1001
#define FOLLOWED_STOPS 64

void gs_scanner_init(struct scanner *scanner)
{
	const struct byte_list signs[] = {
		/* ARCH_SET_GS into %edi for arch_prctl(), %esi for syscall(). */
		BYTES(0xbf, 0x01, 0x10, 0, 0),
		BYTES(0xbe, 0x01, 0x10, 0, 0),
		/* The group of wrgsbase. */
		BYTES(0xf3, 0x48, 0x0f, 0xae),
		BYTES(0xf3, 0x49, 0x0f, 0xae),
	};

	*scanner = (struct scanner){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		scanner_add_sequence(scanner, signs[i]);
}

static int abandon(struct rewriter *rewriter, struct task *task)
{
	struct rewritten_space *space = space_of(rewriter, task);
	int ret = 0;

	if (space->is_native)
		return 0;
	space->is_native = true;
	task->process->dispositions.reported = false;
	task->process->dispositions.followed = false;
	task_notice(
		task, NOTICE_ESCAPE,
		"%s uses %%gs, which rewritten code needs, so from there on it computes as it does natively",
		task->process->executable);
	task_stop_siblings(task);
	array_for_each(object, &task_space(task)->objects)
		ret = ret ?: object_restore(rewriter, task, object);
	return ret;
}

/* The constant is also PATH_MAX + 1, so the file must name the call as well. */
static bool names_arch_prctl(const struct binary *binary)
{
	GElf_Shdr header;

	/* Its number goes into %eax, or into %edi for syscall(). */
	return !binary_section(binary, ".text", &header) ||
	       binary_section_has(binary, ".dynstr", "arch_prctl", 10) ||
	       binary_section_has(binary, ".text", "\xb8\x9e\0\0", 5) ||
	       binary_section_has(binary, ".text", "\xbf\x9e\0\0", 5);
}

int gs_examine(const struct rewrite_target *target)
{
	const struct function *function = target->function;
	struct image *image = target->image;
	const uint8_t *bytes = function_bytes(image, function);
	struct rewritten_thread *thread =
		thread_of(target->rewriter, target->task);
	ZydisDecodedInstruction decoded;
	bool has_constant = false;

	for (uint32_t at = 0;
	     x86_decode(bytes + at, function->size - at, false, &decoded);
	     at += decoded.length) {
		if (decoded.mnemonic == ZYDIS_MNEMONIC_WRGSBASE)
			return abandon(target->rewriter, target->task);
		has_constant |= decoded.raw.imm[0].value.u == SET_GS;
	}
	if (has_constant && !image->knows_arch_prctl) {
		image->names_arch_prctl = names_arch_prctl(image->binary);
		image->knows_arch_prctl = true;
	}
	if (has_constant && image->names_arch_prctl)
		thread->gs_stops = FOLLOWED_STOPS;
	else
		image->interests[function - image->functions.items] |=
			INTEREST_GS_SPENT;
	update_syscall_stops(target->rewriter, target->task);
	return 0;
}

int gs_check(struct rewriter *rewriter, struct task *task,
	     const struct user_regs_struct *regs)
{
	if (regs->gs_base == thread_of(rewriter, task)->area)
		return 0;
	return abandon(rewriter, task);
}

int gs_syscall(struct rewriter *rewriter, struct task *task,
	       const struct user_regs_struct *regs)
{
	thread_of(rewriter, task)->gs_stops--;
	if (regs->orig_rax == SYS_arch_prctl && (uint32_t)regs->rdi == SET_GS)
		return abandon(rewriter, task);
	return 0;
}
