// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Random bits for rewritten code. A generator is 128 bits, and its step is one round
 * of AES: a permutation that takes one instruction and leaves the flags alone.
 * Each thread has several, so that an operation need not wait for the last one's.
 */
#include "base/hash.h"
#include "rewrite/x86/passes/rounding/random.h"

#define GENERATORS (THREAD_RANDOM_SIZE / XMM_SIZE)

enum purpose {
	KEY_IN_MEMORY,
	KEY_IN_REGISTER,
	MULTIPLIERS,
};

/* Odd numbers with no pattern, 32 bits each. */
static struct operand op_arbitrary(struct rewrite *rewrite,
				   enum purpose purpose, unsigned int size)
{
	uint32_t words[ZMM_SIZE / sizeof(uint32_t)];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = (uint32_t)random_word(purpose, i) | 1;
	return op_constant(rewrite, words, size);
}

void generator_draw(struct rewrite *rewrite, unsigned int draw,
		    struct operand to)
{
	struct operand home = op_thread(
		THREAD_RANDOM + draw % GENERATORS * XMM_SIZE, XMM_SIZE);
	struct operand low = op_vector(vector_number(&to), XMM_SIZE);
	unsigned int size = vector_size(&to);

	emit(rewrite, VMOVUPS, low, home);
	emit(rewrite, VAESENC, low, low,
	     op_arbitrary(rewrite, KEY_IN_MEMORY, XMM_SIZE));
	emit(rewrite, VMOVUPS, home, low);
	if (size == XMM_SIZE)
		return;
	/* The high bits of a word's multiples are as good as independent. */
	if (size == YMM_SIZE)
		emit(rewrite, VBROADCASTF128, to, home);
	else
		emit(rewrite, VBROADCASTF32X4, to, home);
	emit(rewrite, VPMULLD, to, to,
	     op_arbitrary(rewrite, MULTIPLIERS, size));
}

/* It goes its own way by its other key, so it never has to be stored. */
void generator_split(struct rewrite *rewrite, struct operand generator)
{
	generator_draw(rewrite, GENERATORS - 1, generator);
}

void generator_step(struct rewrite *rewrite, struct operand generator)
{
	emit(rewrite, VAESENC, generator, generator,
	     op_arbitrary(rewrite, KEY_IN_REGISTER, XMM_SIZE));
}
