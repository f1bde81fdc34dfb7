// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Count the events that trace's traps would report: a subnormal operand that is
 * not taken for zero, and a result that is too small to be normal.
 *
 * Reading MXCSR is slow, so the tests are on the bits. Twice a value, as an
 * integer, has no sign, and is small if it lies between zero and a limit. Only a
 * small operand or a large divisor can lead to an event, so only that is tested
 * in line. The rest is out of line:
 *
 *	if (an operand is subnormal && !DAZ)
 *		count an input
 *	operate
 *	if (the result is subnormal || (it is zero && it underflowed))
 *		count a result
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
#define SUMS (FP_KINDS(FP_ADD, FP_SUBTRACT) | FP_MIXED_SUMS)

struct counts {
	struct rewrite *rewrite;
	struct count_sink *sink;
	unsigned int borrowed; /* the number of the general register */
	struct temporaries temporaries;
};

#define MXCSR_UNDERFLOW 0x10
#define MXCSR_MASKS 0x1f80
#define MXCSR_FTZ 0x8000
#define ROUND_UP_QUIETLY 0x0a

/* What to test for one instruction. */
struct tested {
	const struct instruction *instruction;
	const struct fp_instruction *row;
	unsigned int lanes;
	struct operand vector, bias; /* borrowed, if there are several lanes */
	unsigned int counter; /* its offset in the thread's area */
};

/* The values of @size bytes whose double lies between zero and @limit... */
struct range {
	unsigned int size;
	uint64_t limit;
	int64_t offset; /* ...once this has been added to their bits */
	bool inverted; /* or once those are, which makes large values small */
};

static unsigned int fraction_bits(unsigned int size)
{
	return size == 8 ? 52 : 23;
}

/* The values whose exponent field is below @exponent. */
static struct range below(unsigned int size, unsigned int exponent)
{
	return (struct range){ .size = size,
			       .limit = (uint64_t)exponent
					<< (fraction_bits(size) + 1) };
}

static struct range subnormals(unsigned int size)
{
	return below(size, 1);
}

/* What a tiny result may have become, if not a subnormal: zero or the least normal. */
static struct range rounded_away(unsigned int size)
{
	return (struct range){ size, subnormals(size).limit + 4, 1, false };
}

static struct range without_subnormals(struct range range)
{
	range.offset = 1 - (INT64_C(1) << fraction_bits(range.size));
	range.limit += 2 * range.offset;
	return range;
}

/* vrange, which shares its kind with vscalef, only picks an operand. */
static bool scales(const struct fp_instruction *row)
{
	return row->kind == FP_SCALE && row->map == ZYDIS_OPCODE_MAP_0F38;
}

/* Unless an operand is among these, or a divisor among their inverses, there is no event. */
static struct range small_operands(const struct fp_instruction *row)
{
	unsigned int size = row->input, fraction = fraction_bits(size);
	unsigned int bias = size == 8 ? 1023 : 127, root = bias / 2 + 3;
	struct range half = below(size, bias - 14);

	if (fp_is(row, SUMS))
		return below(size, fraction + 1);
	if (fp_is(row, FP_KINDS(FP_MULTIPLY, FP_DIVIDE) | FP_KIND(FP_ESTIMATE)))
		return below(size, root);
	/* A sum may cancel all of a product but its last bit. */
	if (fp_is(row, FP_FUSED | FP_KINDS(FP_FMA4, FP_DOT_PRODUCT)))
		return below(size, root + fraction);
	/* Any exponent may be too low. These and their inverses are all numbers. */
	if (scales(row))
		return below(size, bias + 1);
	if (row->kind == FP_NARROW)
		return below(size, bias - 126);
	/* These are exactly the ones that do not round up to a normal half. */
	half.limit -= UINT64_C(1) << (fraction - 10);
	return row->kind == FP_TO_HALF ? half : subnormals(size);
}

static bool can_underflow(const struct fp_instruction *row)
{
	return small_operands(row).limit > subnormals(row->input).limit;
}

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
			struct operand value, struct range range,
			uint32_t label)
{
	struct rewrite *rewrite = counting->rewrite;
	struct operand reg = op_integer(counting->borrowed, range.size);
	struct operand doubled =
		op_memory(ZYDIS_REGISTER_RAX + counting->borrowed, -1, 8);

	emit_bits(rewrite, is_vex(tested->instruction), reg, value);
	if (range.inverted)
		emit(rewrite, NOT, reg);
	if (range.offset)
		emit(rewrite, ADD, reg,
		     op_constant(rewrite, &range.offset, range.size));
	doubled.index = doubled.base;
	doubled.scale = 1;
	emit(rewrite, LEA, reg, doubled);
	if (range.size == 8)
		emit(rewrite, CMP, reg, op_quad(rewrite, range.limit - 1));
	else
		emit(rewrite, CMP, reg, op_immediate((int64_t)range.limit - 1));
	emit(rewrite, JB, op_label(label));
}

static struct operand in_each_lane(struct rewrite *rewrite,
				   const struct tested *tested,
				   unsigned int size, uint64_t bits)
{
	struct simd lanes = { .shape = size == 8 ? SHAPE_PD : SHAPE_PS,
			      .size = MAX(tested->lanes * size, 16) };

	return op_lanes(rewrite, lanes, bits);
}

/* Adding this to twice a lane leaves only those in @range greater than it. */
static void load_bias(struct rewrite *rewrite, const struct tested *tested,
		      struct range range)
{
	uint64_t bias = (UINT64_C(1) << (8 * range.size - 1)) - range.limit;

	if (tested->lanes > 1)
		emit_simd_unary(
			rewrite, is_vex(tested->instruction), MOVDQU,
			op_part(tested->bias, 0, tested->lanes * range.size),
			in_each_lane(rewrite, tested, range.size, bias));
}

static void test_packed(struct counts *counting, const struct tested *tested,
			struct operand value, struct range range,
			uint32_t label)
{
	struct rewrite *rewrite = counting->rewrite;
	unsigned int size = range.size, bytes = tested->lanes * size;
	struct operand own = op_part(tested->vector, 0, bytes);
	struct operand bias = op_part(tested->bias, 0, bytes);
	struct operand reg = op_integer(counting->borrowed, 4);
	bool vex = is_vex(tested->instruction);

	emit_move(rewrite, vex, own, op_part(value, 0, bytes));
	if (range.inverted)
		emit_simd(rewrite, vex, XORPS, own,
			  in_each_lane(rewrite, tested, size, UINT64_MAX));
	if (size == 4) {
		if (range.offset)
			emit_simd(rewrite, vex, PADDD, own,
				  in_each_lane(rewrite, tested, size,
					       range.offset));
		emit_simd(rewrite, vex, PADDD, own, own);
		emit_simd(rewrite, vex, PADDD, own, bias);
		emit_simd(rewrite, vex, PCMPGTD, own, bias);
		emit_simd_unary(rewrite, vex, MOVMSKPS, reg, own);
	} else {
		if (range.offset)
			emit_simd(rewrite, vex, PADDQ, own,
				  in_each_lane(rewrite, tested, size,
					       range.offset));
		emit_simd(rewrite, vex, PADDQ, own, own);
		emit_simd(rewrite, vex, PADDQ, own, bias);
		emit_simd(rewrite, vex, PCMPGTQ, own, bias);
		emit_simd_unary(rewrite, vex, MOVMSKPD, reg, own);
	}
	emit(rewrite, TEST, reg, op_immediate(BIT(tested->lanes) - 1));
	emit(rewrite, JNZ, op_label(label));
}

static void give_back_register(struct counts *counting,
			       const struct tested *tested)
{
	if (uses_borrowed(counting, tested->instruction))
		keep_register(counting, RESTORE);
}

/* Branch to @label if a lane of @value is in @range, whose bias is loaded. */
static void test_value(struct counts *counting, const struct tested *tested,
		       struct operand value, struct range range, uint32_t label)
{
	if (value.kind == OPERAND_MEMORY)
		give_back_register(counting, tested);
	if (tested->lanes == 1)
		test_scalar(counting, tested, value, range, label);
	else
		test_packed(counting, tested, value, range, label);
}

/* From the last, so that an access that faults does so before anything else. */
static void test_inputs(struct counts *counting, const struct tested *tested,
			struct range range, uint32_t label)
{
	const struct instruction *instruction = tested->instruction;
	uint32_t done = 0;

	load_bias(counting->rewrite, tested, range);
	for (unsigned int i = instruction->operand_count; i--;) {
		const struct operand *operand = &instruction->operands[i];

		if (!operand->read || operand->kind == OPERAND_IMMEDIATE ||
		    done & vector_bit(operand))
			continue;
		done |= vector_bit(operand);
		test_value(counting, tested, *operand, range, label);
		if (has_kind(instruction, FP_UNARY))
			break;
	}
}

static void test_operand(struct counts *counting, const struct tested *tested,
			 unsigned int index, struct range range, uint32_t label)
{
	load_bias(counting->rewrite, tested, range);
	test_value(counting, tested, tested->instruction->operands[index],
		   range, label);
}

static void operate(struct counts *counting, const struct tested *tested)
{
	give_back_register(counting, tested);
	emit_copy(counting->rewrite, tested->instruction);
}

/* Branch to @label under DAZ. Rounding a subnormal up tells, and sets no flag. */
static void test_daz(struct counts *counting, const struct tested *tested,
		     uint32_t label)
{
	struct rewrite *rewrite = counting->rewrite;
	const struct instruction *instruction = tested->instruction;
	struct operand reg = op_integer(counting->borrowed, 4);
	struct operand own =
		tested->lanes > 1 ?
			op_part(tested->vector, 0, XMM_SIZE) :
			temporaries_borrow(
				&counting->temporaries,
				instruction - rewrite->code->instructions.items,
				XMM_SIZE, 0, true);
	struct operand operands[] = {
		own,
		in_each_lane(rewrite, &(struct tested){ .lanes = 4 }, 4, 1),
		op_immediate(ROUND_UP_QUIETLY)
	};
	ZydisMnemonic round = !is_vex(instruction) ? ZYDIS_MNEMONIC_ROUNDPS :
			      vector_bit(&own) & LOW_VECTORS ?
						     ZYDIS_MNEMONIC_VROUNDPS :
						     ZYDIS_MNEMONIC_VRNDSCALEPS;

	emit_evex(rewrite, round, operands, ARRAY_SIZE(operands),
		  (struct evex){ 0 });
	emit_bits(rewrite, is_vex(instruction), reg, own);
	if (tested->lanes == 1)
		temporaries_return(&counting->temporaries);
	emit(rewrite, TEST, reg, reg);
	emit(rewrite, JZ, op_label(label));
}

/* An operand that the result overwrites. */
static void keep_destination(struct counts *counting,
			     const struct tested *tested, enum keeping way)
{
	const struct instruction *instruction = tested->instruction;
	const struct operand *destination = instruction->operands;
	struct operand reg, memory;
	unsigned int size = 0;

	if (!(instruction->vectors_read & vector_bit(destination)))
		return;
	for (unsigned int i = 0; i < instruction->operand_count; i++)
		if (vector_bit(destination + i) == vector_bit(destination))
			size = MAX(size, vector_size(destination + i));
	reg = op_vector(vector_number(destination), size);
	memory = op_thread(SCRATCH(count.operand), size);
	emit_move(counting->rewrite, is_vex(instruction),
		  way == SAVE ? memory : reg, way == SAVE ? reg : memory);
}

/*
 * Branch to @label unless the operation has underflowed. Only the processor can
 * tell a zero of that kind from an exact one, so it is done again, for its flag.
 */
static void test_underflow(struct counts *counting, const struct tested *tested,
			   uint32_t label)
{
	struct rewrite *rewrite = counting->rewrite;
	const struct instruction *instruction = tested->instruction;
	struct operand own = op_thread(SCRATCH(count.mxcsr), 4);
	struct operand trial = op_thread(SCRATCH(count.trial), 4);
	bool is_sum = fp_is(tested->row, SUMS);
	struct operand reg = op_integer(counting->borrowed, 4);

	emit(rewrite, STMXCSR, own);
	/* A tiny sum is exact unless it is flushed, and flags are sticky. */
	if (is_sum || !instruction->evex.rounding) {
		emit(rewrite, TEST, own,
		     op_immediate(is_sum ? MXCSR_FTZ : MXCSR_UNDERFLOW));
		emit(rewrite, JZ, op_label(label));
	}
	keep_destination(counting, tested, RESTORE);
	emit(rewrite, MOV, reg, own);
	emit(rewrite, AND, reg, op_immediate(~MXCSR_UNDERFLOW));
	emit(rewrite, OR, reg, op_immediate(MXCSR_MASKS));
	emit(rewrite, MOV, trial, reg);
	emit(rewrite, LDMXCSR, trial);
	give_back_register(counting, tested);
	if (instruction->evex.rounding)
		emit_evex(rewrite, instruction->mnemonic, instruction->operands,
			  instruction->operand_count, (struct evex){ 0 });
	else
		emit_copy(rewrite, instruction);
	emit(rewrite, STMXCSR, trial);
	emit(rewrite, LDMXCSR, own);
	/* That result was rounded as MXCSR says. */
	if (instruction->evex.rounding) {
		keep_destination(counting, tested, RESTORE);
		operate(counting, tested);
	}
	emit(rewrite, TEST, trial, op_immediate(MXCSR_UNDERFLOW));
	emit(rewrite, JZ, op_label(label));
}

static void increment(struct rewrite *rewrite, const struct tested *tested,
		      size_t field)
{
	emit(rewrite, ADD, op_thread(tested->counter + field, 8),
	     op_immediate(1));
}

/* Falls through to count a result; goes to @done if there is none. */
static void find_tiny_result(struct counts *counting,
			     const struct tested *tested, uint32_t done)
{
	struct rewrite *rewrite = counting->rewrite;
	uint32_t tiny = label_new(rewrite), doubtful = label_new(rewrite);

	keep_destination(counting, tested, SAVE);
	operate(counting, tested);
	test_operand(counting, tested, 0, subnormals(tested->row->result),
		     tiny);
	test_operand(counting, tested, 0, rounded_away(tested->row->result),
		     doubtful);
	emit(rewrite, JMP, op_label(done));
	label_place(rewrite, doubtful);
	test_underflow(counting, tested, done);
	label_place(rewrite, tiny);
}

/* For an operation that can underflow. It goes on at @again, or at @done once made. */
static void look_closely(struct counts *counting, const struct tested *tested,
			 uint32_t again, uint32_t done)
{
	struct rewrite *rewrite = counting->rewrite;
	struct operand had_input = op_thread(SCRATCH(count.had_input), 4);
	uint32_t input = label_new(rewrite), known = label_new(rewrite);
	uint32_t both = label_new(rewrite), zeroed = label_new(rewrite);
	struct range subnormal = subnormals(tested->row->input);
	bool to_half = tested->row->kind == FP_TO_HALF;

	emit(rewrite, MOV, had_input, op_immediate(0));
	/* The processor takes no notice of a subnormal exponent. */
	if (scales(tested->row))
		test_operand(counting, tested, 1, subnormal, input);
	else
		test_inputs(counting, tested, subnormal, input);
	emit(rewrite, JMP, op_label(known));
	/* No flag tells of a subnormal half, but the operand does. */
	label_place(rewrite, zeroed);
	if (to_half) {
		test_inputs(counting, tested,
			    without_subnormals(small_operands(tested->row)),
			    known);
		emit(rewrite, JMP, op_label(again));
	}
	label_place(rewrite, input);
	test_daz(counting, tested, to_half ? zeroed : known);
	increment(rewrite, tested, offsetof(struct counter, inputs));
	emit(rewrite, MOV, had_input, op_immediate(1));
	label_place(rewrite, known);
	if (to_half)
		operate(counting, tested);
	else
		find_tiny_result(counting, tested, done);
	emit(rewrite, CMP, had_input, op_immediate(0));
	emit(rewrite, JNZ, op_label(both));
	increment(rewrite, tested, offsetof(struct counter, only_results));
	emit(rewrite, JMP, op_label(done));
	label_place(rewrite, both);
	increment(rewrite, tested, offsetof(struct counter, both));
}

static void instrument(struct counts *counting, struct tested *tested)
{
	struct rewrite *rewrite = counting->rewrite;
	const struct instruction *instruction = tested->instruction;
	uint32_t small = label_new(rewrite), plain = label_new(rewrite);
	uint32_t done = label_new(rewrite);
	uint16_t flags = flags_live_before(instruction);
	struct range range = small_operands(tested->row);

	edit_replace(rewrite, instruction);
	flags_save(rewrite, flags);
	if (tested->lanes > 1) {
		uint32_t at = instruction - rewrite->code->instructions.items;

		tested->vector = temporaries_borrow(&counting->temporaries, at,
						    16, 0, false);
		tested->bias = temporaries_borrow(&counting->temporaries, at,
						  16, 0, false);
	}
	test_inputs(counting, tested, range, small);
	range.inverted = true;
	if (scales(tested->row) ||
	    has_kind(instruction, FP_KIND(FP_DIVIDE) | FP_KIND(FP_ESTIMATE)))
		test_value(counting, tested, *last_operand(instruction), range,
			   small);
	label_place(rewrite, plain);
	operate(counting, tested);
	label_place(rewrite, done);

	edit_cold_begin(rewrite, small);
	if (can_underflow(tested->row)) {
		look_closely(counting, tested, plain, done);
	} else {
		test_daz(counting, tested, plain);
		increment(rewrite, tested, offsetof(struct counter, inputs));
	}
	edit_cold_end(rewrite,
		      op_label(can_underflow(tested->row) ? done : plain));
	temporaries_return(&counting->temporaries);
	flags_restore(rewrite, flags);
}

static unsigned int lanes_of(const struct instruction *instruction)
{
	const struct fp_instruction *row = fp_row(instruction);
	unsigned int width = 16;

	for (unsigned int i = 0; i < instruction->operand_count; i++)
		if (instruction->operands[i].kind != OPERAND_IMMEDIATE)
			width = MAX(width, instruction->operands[i].size);
	return row->is_packed ? width / MAX(row->input, row->result) : 1;
}

static int count_instruction(struct counts *counting,
			     const struct instruction *instruction,
			     enum operation operation)
{
	struct rewrite *rewrite = counting->rewrite;
	struct tested tested = { .instruction = instruction,
				 .row = fp_row(instruction),
				 .lanes = lanes_of(instruction) };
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
