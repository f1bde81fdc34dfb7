// SPDX-License-Identifier: LGPL-2.1-or-later
/* List a function after each stage of the copier, for FPMODE_DUMP. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "isa/x86.h"
#include "rewrite/x86/copier/session.h"

#define TEXT_MAX 160

__attribute__((format(printf, 2, 3))) static void
show(const struct session *session, const char *format, ...)
{
	char line[2 * TEXT_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	session->job->host->show(session->job->host, line);
}

static uint64_t as_linked(const struct session *session, uint64_t address)
{
	return address - session->rewrite.bias;
}

/* Its bytes do not hold its address yet: that comes when it is assembled. */
static void format_bytes(const struct instruction *instruction,
			 uint64_t address, char text[TEXT_MAX])
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisFormatter formatter;

	x86_decode_operands(instruction->bytes, instruction->length, &decoded,
			    operands);
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	formatter.force_memory_size = true;
	formatter.hex_uppercase = false;
	formatter.addr_padding_absolute = ZYDIS_PADDING_DISABLED;
	ZydisFormatterFormatInstruction(
		&formatter, &decoded, operands, decoded.operand_count_visible,
		text, TEXT_MAX,
		address - decoded.length - decoded.raw.disp.value, NULL);
}

static void format_abstract(const struct instruction *instruction,
			    char text[TEXT_MAX])
{
	int length = snprintf(text, TEXT_MAX, "%s",
			      ZydisMnemonicGetString(instruction->mnemonic));

	for (unsigned int i = 0; i < instruction->operand_count; i++) {
		const struct operand *operand = &instruction->operands[i];

		length += snprintf(
			text + length, TEXT_MAX - length, "%s %s", i ? "," : "",
			operand->reg ? ZydisRegisterGetString(operand->reg) :
				       "...");
	}
}

static void format_instruction(const struct session *session,
			       const struct instruction *instruction,
			       char text[TEXT_MAX])
{
	const char *name = ZydisMnemonicGetString(instruction->mnemonic);
	const struct operand *memory = instruction_memory(instruction);
	const struct operand *target = instruction->operands;
	uint64_t constant = 0;

	if (instruction->is_abstract) {
		format_abstract(instruction, text);
	} else if (target->kind == OPERAND_LABEL) {
		snprintf(text, TEXT_MAX, "%s block%u", name,
			 block_at_label(session->rewrite.code, target->value));
	} else if (target->kind == OPERAND_ADDRESS) {
		snprintf(text, TEXT_MAX, "%s %#" PRIx64, name,
			 as_linked(session, target->value));
	} else if (memory && memory->pooled) {
		format_bytes(instruction, memory->value, text);
		memcpy(&constant,
		       rewrite_read_constant(&session->rewrite, memory),
		       MIN(memory->size, sizeof(constant)));
		snprintf(text + strlen(text), TEXT_MAX - strlen(text),
			 " ; the copy's constant %#" PRIx64, constant);
	} else {
		format_bytes(instruction,
			     memory ? as_linked(session, memory->value) : 0,
			     text);
	}
}

void code_dump(const struct session *session, const struct pass *after)
{
	static const char *const entries[] = {
		[ENTRY_NONE] = "",
		[ENTRY_POSSIBLE] = " ; a possible entry",
		[ENTRY_CERTAIN] = " ; an entry",
	};
	const struct code *code = session->rewrite.code;
	char text[TEXT_MAX];

	if (!session->job->dumps)
		return;
	show(session, "the function at %#" PRIx64 ", %s%s:",
	     session->rewrite.function->address,
	     after ? "after the pass " : "as compiled",
	     after ? after->name : "");
	array_for_each(block, &code->blocks) {
		if (!block->reachable)
			continue;
		show(session, "block%td:%s", block - code->blocks.items,
		     entries[block->entry]);
		for (uint32_t i = block->first; i < block->end; i++) {
			const struct instruction *instruction =
				&code->instructions.items[i];

			format_instruction(session, instruction, text);
			show(session, "%8" PRIx64 " %c %s",
			     as_linked(session, instruction->address),
			     instruction->emitted ? '+' : ' ', text);
		}
	}
}

void patches_dump(const struct session *session, const struct copy *copy)
{
	uint64_t start = session->rewrite.function->address;

	if (!session->job->dumps)
		return;
	if (!copy->bytes.count) {
		show(session, "the function at %#" PRIx64 " %s", start,
		     session->refusal ?: "needs no change");
		return;
	}
	show(session,
	     "the function at %#" PRIx64
	     " enters its copy of %zu bytes at %#" PRIx64 " by:",
	     start, copy->bytes.count, copy->address);
	array_for_each(entry, &copy->entries)
		show(session, "%8" PRIx64 "   a %s%s to offset %#x",
		     start + entry->original, entry->is_jump ? "jump" : "trap",
		     entry->by_trampoline ? " through a trampoline" : "",
		     entry->offset);
}
