// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reads an operation's numbers from a stopped thread, wherever the copy has them. */
#include "agents/witness/x86/operation.h"

#include <stdio.h>

#include "binary/elf/linking.h"

/* Those that take and give only real numbers. Each has a twin that ends in f. */
static const char *const maths_functions[] = {
	" acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1"
	" j0 j1 lgamma log log10 log1p log2 sin sinh tan tanh tgamma y0 y1 ",
	" atan2 hypot pow ",
};

static const char *const forms[FP_KIND_COUNT] = {
	[FP_ADD] = "# + #",
	[FP_SUBTRACT] = "# - #",
	[FP_MULTIPLY] = "# * #",
	[FP_DIVIDE] = "# / #",
	[FP_ROOT] = "sqrt(#)",
	[FP_FMA] = "# * # + #",
	[FP_MINIMUM] = "min(#, #)",
	[FP_MAXIMUM] = "max(#, #)",
	[FP_ROUND_TO_INTEGER] = "lrint(#)",
};

/* How many arguments the function with the first @length bytes of @name takes. */
static unsigned int argument_count(const char *name, size_t length)
{
	char word[FORM_MAX];

	snprintf(word, sizeof(word), " %.*s ", (int)length, name);
	for (size_t i = 0; i < ARRAY_SIZE(maths_functions); i++)
		if (strstr(maths_functions[i], word))
			return i + 1;
	return 0;
}

static void describe_call(struct watched_operation *operation,
			  const struct binary *binary)
{
	const struct operand *target = operation->instruction.operands;
	const char *name =
		import_name(binary, target->kind == OPERAND_ADDRESS ?
					    import_slot(binary, target->value) :
					    (uint64_t)target->value);
	size_t length = name ? strlen(name) : 0;
	unsigned int count = length ? argument_count(name, length) : 0;
	unsigned int width = count ? DOUBLE : FLOAT;

	if (!count && length && name[length - 1] == 'f')
		count = argument_count(name, length - 1);
	operation->step =
		(struct x87_step){ .lanes = count > 0,
				   .width = width,
				   .input_width = width,
				   .input_count = count,
				   .inputs = { { 0, VECTOR_CELLS } } };
	if (count)
		snprintf(operation->form, FORM_MAX, "%.16s(#%s)", name,
			 count > 1 ? ", #" : "");
}

void operation_decode(struct watched_operation *operation,
		      const struct binary *binary, uint64_t address)
{
	size_t size = INSTRUCTION_MAX;
	struct x87_step *step = &operation->step;

	*operation = (struct watched_operation){ 0 };
	while (size && !binary_bytes(binary, address, size))
		size--;
	if (!instruction_decode(&operation->instruction,
				binary_bytes(binary, address, size), size,
				address))
		return;
	if (operation->instruction.flow == FLOW_CALL) {
		describe_call(operation, binary);
		return;
	}
	*step = step_describe(&operation->instruction);
	if (!step_takes_numbers(step) || step->kind == FP_COMPARE ||
	    step->kind == FP_MASK)
		step->lanes = 0;
}

static uint64_t integer_register(const struct user_regs_struct *regs,
				 unsigned int number)
{
	const uint64_t all[] = { regs->rax, regs->rcx, regs->rdx, regs->rbx,
				 regs->rsp, regs->rbp, regs->rsi, regs->rdi,
				 regs->r8,  regs->r9,  regs->r10, regs->r11,
				 regs->r12, regs->r13, regs->r14, regs->r15 };

	return all[number];
}

static uint64_t address_part(const struct sight *sight, ZydisRegister reg)
{
	if (reg == ZYDIS_REGISTER_RIP)
		return sight->bias;
	if (!integer_bit(reg))
		return 0;
	return integer_register(&sight->view->real.regs,
				__builtin_ctz(integer_bit(reg)));
}

static uint64_t address_of(const struct sight *sight,
			   const struct operand *memory, unsigned int offset)
{
	uint64_t address = memory->value + address_part(sight, memory->base) +
			   address_part(sight, memory->index) * memory->scale;

	if (memory->segment == ZYDIS_REGISTER_FS)
		address += sight->view->real.regs.fs_base;
	return address + (memory->broadcast ? 0 : offset);
}

static struct seen_number read_cell(const struct watched_operation *operation,
				    const struct sight *sight,
				    unsigned int cell, unsigned int width,
				    bool is_integer)
{
	struct seen_number number = { .size = width * CELL_SIZE,
				      .is_integer = is_integer };
	uint64_t integer;

	if (cell < FIRST_INTEGER_CELL) {
		if (!view_number(sight->view, cell / VECTOR_CELLS,
				 cell % VECTOR_CELLS * CELL_SIZE, number.size,
				 &number.bits, &number.value))
			number.size = 0;
		return number;
	}
	if (is_cell(cell)) {
		integer = integer_register(&sight->view->real.regs,
					   (cell - FIRST_INTEGER_CELL) /
						   INTEGER_CELLS);
		memcpy(&number.bits, &integer, number.size);
	} else if (task_read(sight->task,
			     address_of(sight,
					instruction_memory(
						&operation->instruction),
					(cell - IN_MEMORY) * CELL_SIZE),
			     &number.bits, number.size)) {
		number.size = 0;
	}
	number.value = number_load((const uint8_t *)&number.bits, number.size);
	return number;
}

static void write_form(const struct watched_operation *operation,
		       unsigned int lane, char form[FORM_MAX])
{
	const struct x87_step *step = &operation->step;
	const char *type = step->width == FLOAT ? "float" : "double";
	char *sign;

	if (step->kind == FP_TRUNCATE)
		type = step->width == FLOAT ? "int32_t" : "int64_t";
	if (*operation->form)
		memcpy(form, operation->form, FORM_MAX);
	else if (forms[step->kind])
		snprintf(form, FORM_MAX, "%s%s",
			 step->negates_product ? "-" : "", forms[step->kind]);
	else
		snprintf(form, FORM_MAX, "(%s)#", type);
	sign = strchr(form, '+');
	if (sign && step->subtracting_lanes & BIT(lane))
		*sign = '-';
}

void operation_read_operands(const struct watched_operation *operation,
			     const struct sight *sight,
			     struct seen_operation *lanes)
{
	const struct x87_step *step = &operation->step;

	for (unsigned int lane = 0; lane < step->lanes; lane++) {
		write_form(operation, lane, lanes[lane].form);
		for (unsigned int i = 0; i < step->input_count; i++)
			lanes[lane].operands[i] = read_cell(
				operation, sight, step->inputs[lane][i],
				step->input_width,
				step->kind == FP_FROM_INTEGER);
	}
}

void operation_read_results(const struct watched_operation *operation,
			    const struct sight *sight,
			    struct seen_operation *lanes)
{
	const struct x87_step *step = &operation->step;

	for (unsigned int lane = 0; lane < step->lanes; lane++) {
		unsigned int cell = step->target + lane * step->width;

		if (cell >= FIRST_INTEGER_CELL ||
		    !view_skips_lane(sight->view, cell / VECTOR_CELLS,
				     cell % VECTOR_CELLS * CELL_SIZE))
			lanes[lane].result =
				read_cell(operation, sight, cell, step->width,
					  FP_KIND(step->kind) & FP_TO_INTEGER);
	}
}
