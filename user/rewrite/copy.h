/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_COPY_H
#define FPMODE_REWRITE_COPY_H

/* What the copier makes of one function. The supervisor needs no more than this. */
#include "base/array.h"
#include "isa/x86_jump.h"

typedef ARRAY(uint32_t) offset_list;

/* An instruction that a pass has changed. Addresses are as linked. */
struct changed_site {
	uint64_t address;
	uint64_t product; /* the multiplication that was fused into it, or zero */
	uint32_t guesses; /* BIT(enum guess) for each that the change rests on */
	const char *callee; /* the function whose result changes there, or NULL */
};

/* The instructions of a copy from @offset on stand for the one at @original. */
struct copy_point {
	uint32_t offset;
	uint32_t original;
	/* The registers are all the state: the original could take over. */
	bool is_entry;
	/* Amid an imitated call, where the original's unwind rules are wrong. */
	bool in_call;
};

/*
 * Control is at @offset whenever the instruction at @original is next to run.
 * One that needs no code starts where the following one does.
 */
struct copy_start {
	uint32_t offset;
	uint32_t original;
};

enum whereabouts {
	NOT_KEPT,
	ON_X87_STACK,
	IN_THREAD_AREA,
};

/* At the start of an instruction: a number that the original has in a register. */
struct displaced {
	uint32_t original;
	uint8_t vector, offset, size; /* where the original has it */
	uint8_t whereabouts, kept_size;
	bool is_stale; /* the register lacks it */
	uint16_t at; /* so far below the top, or into the area */
};

/* In the order of the instructions. */
typedef ARRAY(struct displaced) displaced_list;

struct copy_entry {
	uint32_t original;
	uint32_t offset;
	bool is_jump; /* or else a trap */
	bool by_trampoline;
};

/*
 * A field in a copy that refers to the file: the halves of an address or, if
 * @high is zero, a 32-bit distance.
 */
struct copy_reference {
	uint32_t low, high;
};

/* Offsets count from the start of the copy, or of the original function. */
struct copy {
	uint64_t address;
	uint64_t original; /* the function's address in the process */
	ARRAY(uint8_t) bytes;
	ARRAY(uint8_t) patched; /* in place of the original */
	ARRAY(struct copy_point) points;
	ARRAY(struct copy_start)
	starts; /* none for a call that is made in place */
	ARRAY(struct copy_entry) entries;
	ARRAY(struct copy_reference) references;
	unsigned int sites;
};

static inline void copy_free(struct copy *copy)
{
	array_free(&copy->bytes);
	array_free(&copy->patched);
	array_free(&copy->points);
	array_free(&copy->starts);
	array_free(&copy->entries);
	array_free(&copy->references);
}

#endif
