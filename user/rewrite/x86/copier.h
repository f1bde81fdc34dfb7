/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_COPIER_H
#define FPMODE_REWRITE_X86_COPIER_H

/*
 * The copier turns one function into a changed copy, and patches for the
 * original that lead into it. docs/rewriting.md describes the scheme.
 */
#include "binary/source/source.h"
#include "rewrite/copy.h"
#include "rewrite/x86/pass.h"

/* In the order in which they run. */
struct pass_list {
	unsigned int count;
	const struct pass *passes[PASSES_MAX];
	/* If set, they run before and after those, in a function with AVX-512 code. */
	const struct pass *before_evex, *after_evex;
};

/* What the copier asks of the process. Addresses of sites are as linked. */
struct copier_host {
	/* @callee is as from rewrite_note_callee(), or NULL. */
	bool (*allows)(struct copier_host *host, uint64_t site,
		       const char *callee);
	void (*changed)(struct copier_host *host,
			const struct changed_site *site);
	void (*notice)(struct copier_host *host, const char *text);
	/* One line of a listing, if the job asks for those. */
	void (*show)(struct copier_host *host, const char *line);
	/* Memory within 2 GB of all of the file; zero if there is none. */
	uint64_t (*allocate)(struct copier_host *host, size_t size,
			     bool executable);
};

struct copier_job {
	struct rewrite subject; /* all but its @pass and @code */
	const function_list *functions;
	const struct pass_list *passes;
	struct copier_host *host;
	/* If set: the file's debug information, opened on demand and left open. */
	struct source **source;
	/* Offsets in the function that control has been seen to arrive at. */
	const offset_list *arrivals;
	/* From the end of a patch to its trampoline; every byte must trap. */
	int32_t trampoline;
	/* If set, the passes fill this in for a debugger, and no copy is made. */
	displaced_list *displaced;
	bool dumps; /* list the function after each stage */
};

/* For a job's subject. The copier looks further where a setting depends on it. */
static inline enum compiler compiler_presumed(const struct function *function)
{
	return function->flags & FUNCTION_GO ? COMPILER_GO : COMPILER_GCC;
}

#define COPIER_BUG (-ENOTRECOVERABLE)

/*
 * Gives zero with no bytes in @copy if there is nothing to change, -ENOTSUP with
 * the reason in *@refusal if the function has to be left whole, and COPIER_BUG
 * with the invariant there that does not hold. The caller frees @copy in every
 * case.
 */
int copy_function(const struct copier_job *job, struct copy *copy,
		  const char **refusal);

/*
 * Make @copy what it would have been at @address, for a process that has the
 * function at @original. False if something is then out of reach; it can still
 * be moved again. Not for one that has used rewrite_allocate().
 */
bool copy_move(struct copy *copy, uint64_t address, uint64_t original,
	       int32_t trampoline);

#endif
