// SPDX-License-Identifier: LGPL-2.1-or-later
/* Record the edits of a pass, and apply them when it returns. */
#include <string.h>

#include "rewrite/x86/copier/session.h"

/* Each instruction has three gaps for edits; those out of line follow. */
enum {
	BEFORE,
	INSTEAD,
	AFTER,
	GAPS
};

static size_t index_of(const struct rewrite *rewrite,
		       const struct instruction *instruction)
{
	return instruction - rewrite->code->instructions.items;
}

void edit_require(struct rewrite *rewrite, const struct instruction *at)
{
	session_of(rewrite)->fates[at->origin].required = true;
}

void edit_prefer(struct rewrite *rewrite, const struct instruction *at)
{
	session_of(rewrite)->fates[at->origin].leads_on = true;
}

static void move_cursor(struct rewrite *rewrite, const struct instruction *at,
			unsigned int gap)
{
	struct session *session = session_of(rewrite);

	session->depth = 0;
	session->cursors[0] =
		(struct edit_cursor){ index_of(rewrite, at) * GAPS + gap, at,
				      gap == BEFORE ? EMBEDDED_NONE :
						      at->evex.rounding };
	if (!rewrite->pass->states_requirements)
		edit_require(rewrite, at);
}

void edit_before(struct rewrite *rewrite, const struct instruction *at)
{
	move_cursor(rewrite, at, BEFORE);
}

void edit_replace(struct rewrite *rewrite, const struct instruction *at)
{
	move_cursor(rewrite, at, INSTEAD);
	session_of(rewrite)->replaced[index_of(rewrite, at)] = true;
}

void edit_after(struct rewrite *rewrite, const struct instruction *at)
{
	move_cursor(rewrite, at, AFTER);
}

static void fail(struct session *session, int error)
{
	session->error = session->error ?: error;
}

static void refuse_edit(struct rewrite *rewrite)
{
	fail(session_of(rewrite),
	     rewrite_refuse(rewrite, "needs code that fpmode cannot encode"));
}

/* @index is that of an instruction in the old code, or NO_LABEL for now. */
static uint32_t label_at(struct session *session, uint32_t index)
{
	if (array_append(&session->labels, index))
		fail(session, -ENOMEM);
	return session->labels.count - 1;
}

void edit_cold_begin(struct rewrite *rewrite, uint32_t label)
{
	struct session *session = session_of(rewrite);
	struct edit_cursor cursor = session->cursors[session->depth];

	if (session->depth + 1 == COLD_DEPTH_MAX) {
		refuse_edit(rewrite);
		return;
	}
	cursor.gap = session->gap_count++;
	session->cursors[++session->depth] = cursor;
	label_place(rewrite, label);
}

void edit_cold_end(struct rewrite *rewrite, struct operand exit)
{
	struct session *session = session_of(rewrite);

	emit(rewrite, JMP, exit);
	session->depth -= session->depth > 0;
}

void edit_entry(struct rewrite *rewrite, const struct block *block)
{
	struct session *session = session_of(rewrite);
	uint32_t *entry = &session->entry_labels[block->first];
	uint32_t gap = session->gap_count;

	/* The second of two new gaps holds the jump that ends the first. */
	session->gap_count += 2;
	session->depth = 0;
	session->cursors[0] =
		(struct edit_cursor){ .gap = gap + 1,
				      .at = block_first(rewrite->code, block) };
	emit(rewrite, JMP, op_label(*entry ?: label_at(session, block->first)));
	session->cursors[0].gap = gap;
	*entry = label_new(rewrite);
	label_place(rewrite, *entry);
}

static struct edit *new_edit(struct session *session)
{
	struct edit *edit = array_push(&session->edits);

	if (!edit) {
		fail(session, -ENOMEM);
		return NULL;
	}
	edit->gap = session->cursors[session->depth].gap;
	edit->label = NO_LABEL;
	return edit;
}

void emit_copy(struct rewrite *rewrite, const struct instruction *instruction)
{
	struct edit *edit = new_edit(session_of(rewrite));

	if (edit)
		edit->instruction = *instruction;
}

void emit_evex(struct rewrite *rewrite, ZydisMnemonic mnemonic,
	       const struct operand *operands, unsigned int count,
	       struct evex evex)
{
	struct session *session = session_of(rewrite);
	const struct instruction *at = session->cursors[session->depth].at;
	struct instruction instruction;

	if (!at || !instruction_build_evex(&instruction, mnemonic, operands,
					   count, evex)) {
		refuse_edit(rewrite);
		return;
	}
	instruction.address = at->address;
	instruction.origin = at->origin;
	emit_copy(rewrite, &instruction);
}

void emit_operands(struct rewrite *rewrite, ZydisMnemonic mnemonic,
		   const struct operand *operands, unsigned int count)
{
	const struct session *session = session_of(rewrite);
	struct evex evex = { 0 };

	if (fp_is(&fp_table[mnemonic], FP_KINDS(FP_ADD, FP_OTHER)))
		evex.rounding = session->cursors[session->depth].rounding;
	emit_evex(rewrite, mnemonic, operands, count, evex);
}

/* A later pass may work between an earlier one's brackets. */
static struct operand op_flags(struct rewrite *rewrite)
{
	return op_thread(SCRATCH(flags) + 8 * session_of(rewrite)->stage, 8);
}

/* pushf would overwrite the red zone. */
void flags_save(struct rewrite *rewrite, uint16_t live)
{
	if (!live)
		return;
	emit(rewrite, MOV, op_thread(SCRATCH(rax), 8), REG(RAX));
	emit(rewrite, LAHF);
	emit(rewrite, SETO, REG(AL));
	emit(rewrite, MOV, op_flags(rewrite), REG(RAX));
	emit(rewrite, MOV, REG(RAX), op_thread(SCRATCH(rax), 8));
}

void flags_restore(struct rewrite *rewrite, uint16_t live)
{
	if (!live)
		return;
	emit(rewrite, MOV, op_thread(SCRATCH(rax), 8), REG(RAX));
	emit(rewrite, MOV, REG(RAX), op_flags(rewrite));
	/* This overflows if seto left a 1; sahf brings back the rest. */
	emit(rewrite, ADD, REG(AL), op_immediate(0x7f));
	emit(rewrite, SAHF);
	emit(rewrite, MOV, REG(RAX), op_thread(SCRATCH(rax), 8));
}

uint32_t label_new(struct rewrite *rewrite)
{
	return label_at(session_of(rewrite), NO_LABEL);
}

void label_place(struct rewrite *rewrite, uint32_t label)
{
	struct edit *edit = new_edit(session_of(rewrite));

	if (edit)
		edit->label = label;
}

static struct operand op_pooled(struct rewrite *rewrite,
				const struct constant *wanted,
				unsigned int size)
{
	struct session *session = session_of(rewrite);
	struct operand operand = op_memory(ZYDIS_REGISTER_RIP, 0, size);

	operand.pooled = true;
	array_for_each(constant, &session->pool) {
		if (!memcmp(constant, wanted, sizeof(*wanted)))
			return operand;
		operand.value += CONSTANT_SIZE;
	}
	if (!array_append(&session->pool, *wanted))
		return operand;
	fail(session, -ENOMEM);
	return op_memory(ZYDIS_REGISTER_RSP, 0, size);
}

struct operand op_constant(struct rewrite *rewrite, const void *bytes,
			   unsigned int size)
{
	struct constant wanted = { 0 };

	memcpy(wanted.bytes, bytes, MIN(size, CONSTANT_SIZE));
	return op_pooled(rewrite, &wanted, size);
}

struct operand op_pointer(struct rewrite *rewrite, uint64_t address)
{
	struct constant wanted = { .is_pointer = true };

	memcpy(wanted.bytes, &address, sizeof(address));
	return op_pooled(rewrite, &wanted, sizeof(address));
}

/*
 * Give each gap the index of its first instruction in the new code, and
 * return how many instructions that has.
 */
static size_t measure_gaps(const struct session *session, uint32_t *starts)
{
	size_t old_count = session->rewrite.code->instructions.count, total = 0;

	array_for_each(edit, &session->edits)
		starts[edit->gap] += edit->label == NO_LABEL;
	for (size_t i = 0; i < old_count; i++)
		starts[i * GAPS + INSTEAD] += !session->replaced[i];
	for (size_t gap = 0; gap < session->gap_count; gap++) {
		uint32_t size = starts[gap];

		starts[gap] = total;
		total += size;
	}
	return total;
}

static void redirect_entries(struct session *session, struct code *code)
{
	const struct code *old = session->rewrite.code;

	array_for_each(entry, &code->entries) {
		uint32_t index = old->labels.items[entry->label];

		if (session->entry_labels[index])
			entry->label = session->entry_labels[index];
	}
}

static void fill_gaps(struct session *session, struct code *code,
		      uint32_t *next)
{
	const struct code *old = session->rewrite.code;
	struct instruction *all = code->instructions.items;

	array_for_each(label, &session->labels)
		if (*label != NO_LABEL)
			*label = next[*label * GAPS + BEFORE];
	for (size_t i = 0; i < old->instructions.count; i++)
		if (!session->replaced[i])
			all[next[i * GAPS + INSTEAD]] =
				old->instructions.items[i];
	array_for_each(edit, &session->edits) {
		if (edit->label == NO_LABEL)
			all[next[edit->gap]++] = edit->instruction;
		else
			session->labels.items[edit->label] = next[edit->gap];
	}
}

static int build_code(struct session *session, struct code *code)
{
	uint32_t *starts =
		rewrite_array(&session->rewrite, session->gap_count, uint32_t);
	size_t total;

	if (!starts)
		return -ENOMEM;
	total = measure_gaps(session, starts);
	code->instructions.items =
		calloc(total + 1, sizeof(struct instruction));
	if (!code->instructions.items)
		return -ENOMEM;
	code->instructions.count = code->instructions.capacity = total;
	fill_gaps(session, code, starts);
	if (array_copy(&code->labels, &session->labels) ||
	    array_copy(&code->entries, &session->rewrite.code->entries))
		return -ENOMEM;
	redirect_entries(session, code);
	return code_check(session, code) ?: code_analyse(code);
}

/* A block ends in an instruction of its own, where a breakpoint can be. */
static int keep_block_ends(struct session *session)
{
	struct rewrite *rewrite = &session->rewrite;
	bool *has_code = rewrite_array(rewrite, session->gap_count, bool);

	if (!has_code)
		return -ENOMEM;
	array_for_each(edit, &session->edits)
		has_code[edit->gap] |= edit->label == NO_LABEL;
	array_for_each(block, &rewrite->code->blocks) {
		size_t last = block->end - 1;

		if (!session->replaced[last] ||
		    has_code[last * GAPS + INSTEAD] ||
		    has_code[last * GAPS + AFTER])
			continue;
		edit_replace(rewrite, instruction_at(rewrite, last));
		emit(rewrite, NOP);
	}
	return session->error;
}

static int apply_edits(struct session *session)
{
	struct code code = { .has_indirect_jump =
				     session->original.has_indirect_jump };
	int ret = build_code(session, &code);

	code_free(&session->edited);
	session->edited = code;
	session->rewrite.code = &session->edited;
	session->stage++;
	if (!ret)
		code_dump(session, session->rewrite.pass);
	return ret;
}

int pass_run(struct session *session, const struct pass *pass)
{
	struct rewrite *rewrite = &session->rewrite;
	const struct code *code = rewrite->code;
	size_t count = code->instructions.count;
	int ret = array_copy(&session->labels, &code->labels);

	rewrite->pass = pass;
	session->gap_count = count * GAPS;
	session->depth = 0;
	session->cursors[0] = (struct edit_cursor){ 0 };
	session->replaced = rewrite_array(rewrite, count, bool);
	session->entry_labels = rewrite_array(rewrite, count, uint32_t);
	if (!session->replaced || !session->entry_labels)
		ret = -ENOMEM;
	ret = ret ?: pass->run(rewrite) ?: session->error;
	if (!ret && session->cursors[0].at)
		ret = keep_block_ends(session) ?: apply_edits(session);
	session_free_memory(session);
	array_free(&session->edits);
	array_free(&session->labels);
	return ret;
}
