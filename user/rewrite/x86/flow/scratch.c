// SPDX-License-Identifier: LGPL-2.1-or-later
/* Keep the program's flags and registers in the thread's area for a moment. */
#include "rewrite/x86/flow/scratch.h"

#include "rewrite/x86/ir/simd.h"

/* pushf would overwrite the red zone. */
void flags_save(struct rewrite *rewrite, uint16_t live)
{
	if (!live)
		return;
	emit(rewrite, MOV, op_thread(SCRATCH(rax), 8), REG(RAX));
	emit_bare(rewrite, LAHF);
	emit(rewrite, SETO, REG(AL));
	emit(rewrite, MOV, op_thread(SCRATCH(flags), 8), REG(RAX));
	emit(rewrite, MOV, REG(RAX), op_thread(SCRATCH(rax), 8));
}

void flags_restore(struct rewrite *rewrite, uint16_t live)
{
	if (!live)
		return;
	emit(rewrite, MOV, op_thread(SCRATCH(rax), 8), REG(RAX));
	emit(rewrite, MOV, REG(RAX), op_thread(SCRATCH(flags), 8));
	/* This overflows if seto left a 1; sahf brings back the rest. */
	emit(rewrite, ADD, REG(AL), op_immediate(0x7f));
	emit_bare(rewrite, SAHF);
	emit(rewrite, MOV, REG(RAX), op_thread(SCRATCH(rax), 8));
}

static bool host_has_avx512(void)
{
#ifdef __x86_64__
	return __builtin_cpu_supports("avx512f");
#else
	return false;
#endif
}

static unsigned int size_of(enum vector_extent extent)
{
	if (extent != VECTOR_WHOLE)
		return 16;
	return host_has_avx512() ? ZMM_SIZE : YMM_SIZE;
}

static void transfer(struct rewrite *rewrite, enum vector_extent extent,
		     struct operand to, struct operand from)
{
	if (to.size == ZMM_SIZE)
		emit(rewrite, VMOVUPS, to, REG(K0), from);
	else
		emit_move(rewrite, extent != VECTOR_LEGACY, to, from);
}

void vector_save(struct rewrite *rewrite, unsigned int number,
		 unsigned int offset, enum vector_extent extent)
{
	transfer(rewrite, extent, op_thread(offset, size_of(extent)),
		 op_vector(number, size_of(extent)));
}

void vector_restore(struct rewrite *rewrite, unsigned int number,
		    unsigned int offset, enum vector_extent extent)
{
	transfer(rewrite, extent, op_vector(number, size_of(extent)),
		 op_thread(offset, size_of(extent)));
}
