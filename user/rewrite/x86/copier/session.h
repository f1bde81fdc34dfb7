/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_REWRITE_X86_COPIER_SESSION_H
#define FPMODE_REWRITE_X86_COPIER_SESSION_H

/* What the stages of the copier share while they work on one function. */
#include "rewrite/x86/copier.h"

#define CONSTANT_SIZE ZMM_SIZE
#define COLD_DEPTH_MAX 4
#define NO_LABEL UINT32_MAX
#define NO_INDEX SIZE_MAX

/* What is known about an instruction of the original. */
struct fate {
	uint8_t entry; /* enum entry_kind */
	bool is_case; /* a table of jumps seems to lead here */
	bool required; /* it must run in the copy */
	bool leads_on; /* to one that must, without leaving the function */
	bool native; /* it is left to run where it is */
	bool overwritten;
	bool patched; /* with a jump to the copy */
	bool by_trampoline;
	bool is_site; /* a pass has claimed it */
	uint32_t guesses; /* as in struct changed_site */
	uint64_t product; /* likewise */
	const char *callee; /* likewise */
};

/* An emitted instruction or a placed label, until the pass returns. */
struct edit {
	uint32_t gap; /* edits are ordered by this, then by age */
	uint32_t label;
	struct instruction instruction;
};

struct edit_cursor {
	uint32_t gap;
	const struct instruction *at;
	uint8_t rounding; /* that emitted arithmetic takes over */
};

struct constant {
	uint8_t bytes[CONSTANT_SIZE];
	bool is_pointer; /* into the file, so it changes if the copy is moved */
};

struct session {
	struct rewrite rewrite;
	const struct copier_job *job;
	uint64_t start; /* of the function, in the process */
	uint32_t room; /* its size, with the padding that patches may use */
	struct code original;
	struct code edited;
	struct fate *fates;
	uint32_t guesses; /* that hold for all the sites */
	ARRAY(struct constant) pool;
	struct build build;
	bool knows_build;
	const char *refusal;
	int error;

	/* The rest lasts for one pass. */
	ARRAY(void *) memory; /* from rewrite_calloc() */
	ARRAY(struct edit) edits;
	ARRAY(uint32_t) labels; /* indices in the old code, or NO_LABEL */
	uint32_t *entry_labels; /* by index: from edit_entry(), or zero */
	bool *replaced;
	uint32_t gap_count;
	unsigned int stage; /* how many passes have edited the code before it */
	struct edit_cursor cursors[COLD_DEPTH_MAX];
	unsigned int depth;
};

static inline struct session *session_of(const struct rewrite *rewrite)
{
	return container_of(rewrite, struct session, rewrite);
}

/* Where original instruction @index starts; past the last, the room's end. */
static inline uint32_t original_offset(const struct session *session,
				       size_t index)
{
	if (index >= session->original.instructions.count)
		return session->room;
	return session->original.instructions.items[index].address -
	       session->start;
}

static inline bool is_inside(const struct session *session, uint64_t address)
{
	return address - session->start < session->rewrite.function->size;
}

static inline bool is_filler(const struct instruction *instruction)
{
	return instruction->mnemonic == ZYDIS_MNEMONIC_NOP ||
	       instruction->mnemonic == ZYDIS_MNEMONIC_INT3;
}

/* The original instruction that starts at @address, or NO_INDEX. */
size_t original_index(const struct session *session, uint64_t address);
/* Make that instruction ENTRY_CERTAIN. False if there is none. */
bool entry_mark(struct session *session, uint64_t address);

/* Set is_case. The pass, which runs first, branches to those directly. */
void cases_find(struct session *session);
extern const struct pass switches_pass;

/* The entry or the end that lies too near after @index for a jump, or zero. */
size_t entry_limit(const struct session *session, size_t index);

void session_free_memory(struct session *session);

/* The stages, in order. */
int session_decode(struct session *session);
int entries_find(struct session *session);
int pass_run(struct session *session, const struct pass *pass);
void patches_plan(struct session *session);
int copy_assemble(struct session *session, struct copy *copy);

/* Each gives COPIER_BUG if an invariant does not hold, or another failure. */
int code_check(struct session *session, const struct code *code);
int copy_check(struct session *session, const struct copy *copy);

/* If the job asks for it: list the code as it is @after a pass, or at first. */
void code_dump(const struct session *session, const struct pass *after);
void patches_dump(const struct session *session, const struct copy *copy);

/* Put the jumps into @copy->patched. False if one would be too far. */
bool copy_write_jumps(struct copy *copy, int32_t trampoline);

/* Does the entry at original instruction @index lead into the copy? */
static inline bool enters_copy(const struct session *session, size_t index)
{
	const struct fate *fate = &session->fates[index];

	return fate->patched || (fate->entry == ENTRY_CERTAIN && !fate->native);
}

#endif
