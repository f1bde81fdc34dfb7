/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_THREAD_AREA_H
#define FPMODE_REWRITE_X86_THREAD_AREA_H

/*
 * Rewritten code leaves the stack and its red zone alone. Each thread has an
 * area at %gs instead, aligned to a page and laid out as follows.
 */
enum {
	/* For any pass. Calls overwrite it; signal handlers do not. */
	THREAD_SCRATCH = 0,
	THREAD_SCRATCH_SIZE = 2304,
	/* The same for the x87 pass, which works on the others' output. */
	THREAD_X87 = THREAD_SCRATCH + THREAD_SCRATCH_SIZE,
	/* Its first word: nonzero while a function's result is waiting there. */
	THREAD_RESULT_PENDING = THREAD_X87,
	THREAD_X87_SIZE = 6144,
	/* For system_calls.c: the signal mask, or all ones, and four registers. */
	THREAD_BLOCKED = THREAD_X87 + THREAD_X87_SIZE,
	THREAD_CALL_REGISTERS = THREAD_BLOCKED + 8,
	/* Everything up to here is put back after a signal handler. */
	THREAD_SAVED_SIZE = THREAD_CALL_REGISTERS + 4 * 8,
	THREAD_BLOCKED_ADDRESS = THREAD_SAVED_SIZE,
	/* For memory_calls.c: the address of a list that all threads share. */
	THREAD_CODE_RANGES = THREAD_BLOCKED_ADDRESS + 8,
	/* For values that prove their own validity. It may hold anything. */
	THREAD_CACHE = THREAD_BLOCKED + 64,
	THREAD_CACHE_SIZE = 16384,
	/* As many bytes as rewrite_options.thread_size asks for. */
	THREAD_EXTRA = THREAD_CACHE + THREAD_CACHE_SIZE,
};

#endif
