// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Count the operations that have a subnormal operand or result. The tests are
 * on the bits: twice a value, as an integer, is subnormal if it lies between
 * zero and twice the smallest normal. Reading MXCSR would cost far more.
 *
 * One general register is borrowed for the whole function. Its own value stays
 * in the thread's area, and is loaded only for the instructions that need it.
 */
#include "rewrite/x86/passes/count.h"

#include "rewrite/x86/flow/temporaries.h"

/* The hardware takes no notice of a subnormal in the others. */
#define COUNTED                                          \
	(FP_ARITHMETIC | FP_KINDS(FP_MINIMUM, FP_MASK) | \
	 FP_KINDS(FP_FMA4, FP_ESTIMATE))

struct counts {
	struct rewrite *rewrite;
	struct count_sink *sink;
	unsigned int borrowed; /* the number of the general register */
	struct temporaries temporaries;
};

/* What to test for one instruction. */
struct tested {
	const struct instruction *instruction;
	unsigned int input_size, result_size; /* of a lane; no result: zero */
	unsigned int lanes;
	struct operand vector, bias; /* borrowed, if there are several lanes */
	unsigned int counter; /* its offset in the thread's area */
};

static enum operation operation_of(const struct instruction *instruction)
{
	if (!has_kind(instruction, COUNTED))
		return OPERATION_NONE;
	return fp_operation(fp_row(instruction));
}

static void keep_register(struct counts *counting, enum keeping way)
{
	temporaries_keep_integers(&counting->temporaries, way,
				  BIT(counting->borrowed));
}

static bool uses_borrowed(const struct counts *counting,
			  const struct instruction *instruction)
{
	return (instruction->integers_read | instruction->integers_written) &
	       BIT(counting->borrowed);
}

static void test_scalar(struct counts *counting, const struct tested *tested,
			struct operand value, unsigned int size, uint32_t label)
{
	struct rewrite *rewrite = counting->rewrite;
	struct operand reg = op_integer(counting->borrowed, size);
	struct operand doubled =
		op_memory(ZYDIS_REGISTER_RAX + counting->borrowed, -1, 8);
	const uint64_t limit = (1ULL << (size == 8 ? 53 : 24)) - 1;

	emit_bits(rewrite, is_vex(tested->instruction), reg, value);
	doubled.index = doubled.base;
	doubled.scale = 1;
	emit(rewrite, LEA, reg, doubled);
	if (size == 8)
		emit(rewrite, CMP, reg, op_quad(rewrite, limit));
	else
		emit(rewrite, CMP, reg, op_immediate((int64_t)limit));
	emit(rewrite, JB, op_label(label));
}

/* Adding this to twice a lane leaves only a subnormal greater than it. */
static void load_bias(struct rewrite *rewrite, const struct tested *tested,
		      unsigned int size)
{
	struct simd lanes = { .shape = size == 8 ? SHAPE_PD : SHAPE_PS,
			      .size = MAX(tested->lanes * size, 16) };
	uint64_t bias = size == 8 ? 0x7fe0000000000000 : 0x7f000000;

	if (tested->lanes > 1)
		emit_simd_unary(rewrite, is_vex(tested->instruction), MOVDQU,
				op_part(tested->bias, 0, lanes.size),
				op_lanes(rewrite, lanes, bias));
}

static void test_packed(struct counts *counting, const struct tested *tested,
			struct operand value, unsigned int size, uint32_t label)
{
	struct rewrite *rewrite = counting->rewrite;
	unsigned int bytes = tested->lanes * size;
	struct operand own = op_part(tested->vector, 0, bytes);
	struct operand bias = op_part(tested->bias, 0, bytes);
	struct operand reg = op_integer(counting->borrowed, 4);
	bool vex = is_vex(tested->instruction);

	emit_move(rewrite, vex, own, op_part(value, 0, bytes));
	if (size == 4) {
		emit_simd(rewrite, vex, PADDD, own, own);
		emit_simd(rewrite, vex, PADDD, own, bias);
		emit_simd(rewrite, vex, PCMPGTD, own, bias);
		emit_simd_unary(rewrite, vex, MOVMSKPS, reg, own);
	} else {
		emit_simd(rewrite, vex, PADDQ, own, own);
		emit_simd(rewrite, vex, PADDQ, own, bias);
		emit_simd(rewrite, vex, PCMPGTQ, own, bias);
		emit_simd_unary(rewrite, vex, MOVMSKPD, reg, own);
	}
	emit(rewrite, TEST, reg, op_immediate(BIT(tested->lanes) - 1));
	emit(rewrite, JNZ, op_label(label));
}

/* Branch to @label if a lane of @value is subnormal. */
static void test_value(struct counts *counting, const struct tested *tested,
		       struct operand value, unsigned int size, uint32_t label)
{
	if (value.kind == OPERAND_MEMORY &&
	    uses_borrowed(counting, tested->instruction))
		keep_register(counting, RESTORE);
	if (tested->lanes == 1)
		test_scalar(counting, tested, value, size, label);
	else
		test_packed(counting, tested, value, size, label);
}

/* From the last, so that an access that faults does so before anything else. */
static void test_inputs(struct counts *counting, const struct tested *tested,
			uint32_t label)
{
	const struct instruction *instruction = tested->instruction;
	uint32_t done = 0;

	for (unsigned int i = instruction->operand_count; i--;) {
		const struct operand *operand = &instruction->operands[i];

		if (!operand->read || operand->kind == OPERAND_IMMEDIATE ||
		    done & vector_bit(operand))
			continue;
		done |= vector_bit(operand);
		test_value(counting, tested, *operand, tested->input_size,
			   label);
		if (has_kind(instruction, FP_UNARY))
			break;
	}
}

static void run_and_test(struct counts *counting, const struct tested *tested,
			 uint32_t label)
{
	if (uses_borrowed(counting, tested->instruction))
		keep_register(counting, RESTORE);
	emit_copy(counting->rewrite, tested->instruction);
	if (tested->result_size && tested->result_size != tested->input_size)
		load_bias(counting->rewrite, tested, tested->result_size);
	if (tested->result_size)
		test_value(counting, tested, tested->instruction->operands[0],
			   tested->result_size, label);
}

static void increment(struct rewrite *rewrite, const struct tested *tested,
		      size_t field)
{
	emit(rewrite, ADD, op_thread(tested->counter + field, 8),
	     op_immediate(1));
}

static void instrument(struct counts *counting, struct tested *tested)
{
	struct rewrite *rewrite = counting->rewrite;
	const struct instruction *instruction = tested->instruction;
	uint32_t input = label_new(rewrite), both = label_new(rewrite);
	uint32_t result = label_new(rewrite), done = label_new(rewrite);
	uint16_t flags = flags_live_before(instruction);

	edit_replace(rewrite, instruction);
	flags_save(rewrite, flags);
	if (tested->lanes > 1) {
		uint32_t at = instruction - rewrite->code->instructions.items;

		tested->vector = temporaries_borrow(&counting->temporaries, at,
						    16, 0, false);
		tested->bias = temporaries_borrow(&counting->temporaries, at,
						  16, 0, false);
	}
	load_bias(rewrite, tested, tested->input_size);
	test_inputs(counting, tested, input);
	run_and_test(counting, tested, result);
	label_place(rewrite, done);
	temporaries_return(&counting->temporaries);
	flags_restore(rewrite, flags);

	edit_cold_begin(rewrite, input);
	increment(rewrite, tested, offsetof(struct counter, inputs));
	run_and_test(counting, tested, both);
	emit(rewrite, JMP, op_label(done));
	label_place(rewrite, both);
	increment(rewrite, tested, offsetof(struct counter, both));
	emit(rewrite, JMP, op_label(done));
	label_place(rewrite, result);
	increment(rewrite, tested, offsetof(struct counter, only_results));
	edit_cold_end(rewrite, op_label(done));
}

static void read_format(struct tested *tested, enum operation operation)
{
	const struct instruction *instruction = tested->instruction;
	const struct fp_instruction *row = fp_row(instruction);
	unsigned int width = 16;

	tested->input_size = row->input;
	if (operation != OPERATION_COMPARE && row->kind != FP_TO_HALF)
		tested->result_size = row->result;
	for (unsigned int i = 0; i < instruction->operand_count; i++)
		if (instruction->operands[i].kind != OPERAND_IMMEDIATE)
			width = MAX(width, instruction->operands[i].size);
	tested->lanes = row->is_packed ? width / MAX(row->input, row->result) :
					 1;
}

static int count_instruction(struct counts *counting,
			     const struct instruction *instruction,
			     enum operation operation)
{
	struct rewrite *rewrite = counting->rewrite;
	struct tested tested = { .instruction = instruction };
	long counter = counting->sink->assign(
		counting->sink, rewrite->binary,
		instruction->address - rewrite->bias, operation);

	if (counter == -ENOSPC)
		return rewrite_refuse(
			rewrite,
			"has more operations than there are counters left");
	if (counter < 0)
		return (int)counter;
	tested.counter = THREAD_EXTRA + counter * sizeof(struct counter);
	read_format(&tested, operation);
	instrument(counting, &tested);
	return 0;
}

/* False if there is nothing to count. */
static bool survey(struct counts *counting)
{
	/* Neither rax nor any that calls preserve. */
	static const uint8_t candidates[] = { 11, 10, 9, 8, 7, 6, 2 };
	size_t uses[16] = { 0 };
	bool any = false;

	array_for_each(instruction, &counting->rewrite->code->instructions) {
		for_each_bit(i, instruction->integers_read |
					instruction->integers_written)
			uses[i]++;
		any |= operation_of(instruction) &&
		       rewrite_allows(counting->rewrite, instruction);
	}
	counting->borrowed = candidates[0];
	for (size_t i = 1; i < ARRAY_SIZE(candidates); i++)
		if (uses[candidates[i]] < uses[counting->borrowed])
			counting->borrowed = candidates[i];
	return any;
}

static bool may_leave(const struct instruction *instruction)
{
	if (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP)
		return !branches_to_label(instruction);
	return instruction->flow != FLOW_NEXT ||
	       instruction->mnemonic == ZYDIS_MNEMONIC_SYSCALL;
}

static void lend_register(struct counts *counting,
			  const struct instruction *instruction)
{
	if (may_leave(instruction) || uses_borrowed(counting, instruction)) {
		edit_before(counting->rewrite, instruction);
		keep_register(counting, RESTORE);
	}
	if (instruction->flow == FLOW_NEXT &&
	    instruction->integers_written & BIT(counting->borrowed)) {
		edit_after(counting->rewrite, instruction);
		keep_register(counting, SAVE);
	}
}

static int count_function(struct rewrite *rewrite)
{
	struct counts counting = { .rewrite = rewrite,
				   .sink = rewrite->pass->context };
	int ret;

	if (!survey(&counting))
		return 0;
	/* No other pass runs beside this one, so any area will do. */
	ret = temporaries_init(&counting.temporaries, rewrite, SCRATCH(fma));
	if (ret)
		return ret;
	array_for_each(block, &rewrite->code->blocks)
		if (block->entry != ENTRY_NONE) {
			edit_entry(rewrite, block);
			keep_register(&counting, SAVE);
		}
	array_for_each(instruction, &rewrite->code->instructions) {
		enum operation operation = operation_of(instruction);

		if (!ret && operation && rewrite_claim(rewrite, instruction))
			ret = count_instruction(&counting, instruction,
						operation);
		else
			lend_register(&counting, instruction);
	}
	temporaries_finish(&counting.temporaries);
	return ret;
}

struct pass count_pass(struct count_sink *sink)
{
	return (struct pass){
		.name = "count",
		.kinds = COUNTED,
		.reaches_c_library = true,
		.run = count_function,
		.context = sink,
	};
}
