/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_COPIER_H
#define FPMODE_REWRITE_X86_COPIER_H

/*
 * The copier turns one function into a changed copy, and patches for the
 * original that lead into it. docs/rewriting.md describes the scheme.
 */
#include "binary/source/source.h"
#include "rewrite/x86/passes/list.h"

#define JUMP_SIZE 5
#define TRAP_BYTE 0xcc

/* What the copier asks of the process. Addresses of sites are as linked. */
struct copier_host {
	bool (*allows)(struct copier_host *host, uint64_t site);
	void (*changed)(struct copier_host *host, uint64_t site);
	void (*notice)(struct copier_host *host, const char *text);
	/* One line of a listing, if the job asks for those. */
	void (*show)(struct copier_host *host, const char *line);
	/* Memory within 2 GB of all of the file; zero if there is none. */
	uint64_t (*allocate)(struct copier_host *host, size_t size,
			     bool executable);
};

typedef ARRAY(uint32_t) offset_list;

struct copier_job {
	struct rewrite subject; /* all but its @pass and @code */
	const function_list *functions;
	const struct pass_list *passes;
	struct copier_host *host;
	/* If set: the file's debug information, opened on demand and left open. */
	struct source **source;
	/* Places in the function that control has been seen to arrive at. */
	const offset_list *arrivals;
	/* From the end of a patch to its trampoline; every byte must trap. */
	int32_t trampoline;
	bool dumps; /* list the function after each stage */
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

struct copy_entry {
	uint32_t original;
	uint32_t offset;
	bool is_jump; /* or else a trap */
	bool by_trampoline;
};

/*
 * A place in a copy that refers to the file: the halves of an address or, if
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
	ARRAY(struct copy_entry) entries;
	ARRAY(struct copy_reference) references;
	unsigned int sites;
};

#define COPIER_BUG (-ENOTRECOVERABLE)

/*
 * Gives zero with no bytes in @copy if there is nothing to change, -ENOTSUP with
 * the reason in *@refusal if the function has to be left whole, and COPIER_BUG
 * with the invariant there that does not hold. The caller frees @copy in every
 * case.
 */
int copy_function(const struct copier_job *job, struct copy *copy,
		  const char **refusal);
void copy_free(struct copy *copy);

/*
 * Make @copy what it would have been at @address, for a process that has the
 * function at @original. False if something is then out of reach; it can still
 * be moved again. Not for one that has used rewrite_allocate().
 */
bool copy_move(struct copy *copy, uint64_t address, uint64_t original,
	       int32_t trampoline);

/* Write at @bytes a jump that will run at @from. False if it is too far. */
bool encode_jump(uint8_t *bytes, uint64_t from, uint64_t to);

#endif
