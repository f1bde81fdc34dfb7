/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A fast 64-bit hash. */
#ifndef FPMODE_BASE_HASH_H
#define FPMODE_BASE_HASH_H

#include <stdint.h>
#include <string.h>

/* Tells texts apart; it is no defence against collisions made on purpose. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
	__uint128_t product = (__uint128_t)(hash ^ word ^ 0x2545f4914f6cdd1d) *
			      0x9e3779b97f4a7c15;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Word @index of the random sequence that @seed stands for. */
static inline uint64_t random_word(uint64_t seed, uint64_t index)
{
	return hash_word(hash_word(hash_word(0, seed), index), 0);
}

static inline uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t size)
{
	uint64_t word;

	hash = hash_word(hash, size);
	for (; size >= sizeof(word); size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = hash_word(hash, word);
		bytes += sizeof(word);
	}
	for (word = 0; size; size--)
		word = word << 8 | (unsigned char)*bytes++;
	return hash_word(hash, word);
}

#endif
