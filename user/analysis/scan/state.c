// SPDX-License-Identifier: LGPL-2.1-or-later
/* An abstract processor, which tracks each bit as known or unknown. */
#include <string.h>

#include "analysis/scan/state.h"
#include "base/hash.h"
#include "base/util.h"

/* Any address will do that no file has. */
#define STACK_TOP 0xf0000000

/* Where <fenv.h> has a field in its arguments, and where a register has it. */
struct fenv_field {
	enum import import;
	enum fp_register reg;
	uint8_t from, to, width;
};

static const struct fenv_field fenv_fields[] = {
	{ IMPORT_SET_ROUND, FPREG_X87_CW, 10, 10, 2 },
	{ IMPORT_SET_ROUND, FPREG_MXCSR, 10, 13, 2 },
	{ IMPORT_SET_ROUND, FPREG_FPCR, 22, 22, 2 },
	{ IMPORT_ENABLE_TRAPS, FPREG_X87_CW, 0, 0, 6 },
	{ IMPORT_ENABLE_TRAPS, FPREG_MXCSR, 0, 7, 6 },
	{ IMPORT_ENABLE_TRAPS, FPREG_FPCR, 0, 8, 5 },
};

/* x86's FE_ALL_EXCEPT lacks it, and glibc drops what is not in that. */
#define X86_DENORMAL_BIT 1

static struct word constant(uint32_t value)
{
	struct word word;

	for (int i = 0; i < 32; i++)
		word.bits[i] = value >> i & 1 ? BIT_ONE : BIT_ZERO;
	return word;
}

static uint32_t bits_equal_to(const struct word *word, uint8_t bit)
{
	uint32_t mask = 0;

	for (int i = 0; i < 32; i++)
		mask |= (uint32_t)(word->bits[i] == bit) << i;
	return mask;
}

static bool is_constant(const struct word *word, uint32_t *value)
{
	*value = bits_equal_to(word, BIT_ONE);
	return *value == ~bits_equal_to(word, BIT_ZERO);
}

static void inherit_mode(struct scan_state *state)
{
	for_each_register(r)
		for (int i = 0; i < 32; i++)
			state->control[r].bits[i] = BIT_INHERITED + 32 * r + i;
}

void state_init(struct scan_state *state, const struct binary *binary,
		const struct links *links, const struct isa *isa)
{
	*state = (struct scan_state){ .binary = binary,
				      .links = links,
				      .isa = isa };
	state->registers[isa->stack_pointer] = constant(STACK_TOP);
	inherit_mode(state);
}

static bool address_of(const struct scan_state *state, const struct ref *ref,
		       uint32_t *address)
{
	*address = 0;
	if (ref->number != NO_BASE &&
	    !is_constant(&state->registers[ref->number], address))
		return false;
	*address += ref->value;
	return true;
}

static int find_cell(const struct scan_state *state, uint32_t address)
{
	int i = (int)state->cell_count;

	while (i-- && state->cells[i].address != address)
		;
	return i;
}

/*
 * While a file is being loaded, its variables still have their first values. A
 * pointer into another file is null here, and so points at the ELF header.
 */
static void load_byte(const struct scan_state *state, uint32_t address,
		      uint8_t bits[8])
{
	const uint8_t *byte = binary_bytes(state->binary, address, 1);
	uint64_t link = links_follow(state->links, address & ~3U).target;
	int cell = find_cell(state, address);

	if (cell >= 0)
		memcpy(bits, state->cells[cell].bits, 8);
	else if (link)
		memcpy(bits, constant(link).bits + 8 * (address % 4), 8);
	else if (byte && address >= sizeof(Elf64_Ehdr))
		memcpy(bits, constant(*byte).bits, 8);
	else
		memset(bits, BIT_UNKNOWN, 8);
}

static void store_byte(struct scan_state *state, uint32_t address,
		       const uint8_t bits[8])
{
	static const uint8_t unknown[8];
	int cell = find_cell(state, address);

	if (cell < 0) {
		if (!memcmp(bits, unknown, 8) &&
		    !binary_bytes(state->binary, address, 1))
			return;
		if (state->cell_count == CELLS_MAX)
			memmove(state->cells, state->cells + 1,
				--state->cell_count * sizeof(struct cell));
		cell = (int)state->cell_count++;
	}
	state->cells[cell].address = address;
	memcpy(state->cells[cell].bits, bits, 8);
}

static struct word read_ref(const struct scan_state *state,
			    const struct ref *ref)
{
	struct word word = constant(ref->kind == REF_CONSTANT ? ref->value : 0);
	unsigned int size = MIN(ref->size, 4);
	uint32_t address;

	if (ref->kind == REF_CONTROL)
		return state->control[ref->number];
	if (ref->kind == REF_REGISTER)
		memcpy(word.bits,
		       state->registers[ref->number].bits + 8 * ref->first_byte,
		       8 * size);
	else if (ref->kind == REF_MEMORY && address_of(state, ref, &address))
		for (unsigned int i = 0; i < size; i++)
			load_byte(state, address + i, word.bits + 8 * i);
	else if (ref->kind != REF_CONSTANT)
		return (struct word){};
	return word;
}

static void write_ref(struct scan_state *state, const struct ref *ref,
		      const struct word *word)
{
	static const struct word unknown;
	uint32_t address;

	if (ref->kind == REF_CONTROL)
		state->control[ref->number] = *word;
	else if (ref->kind == REF_REGISTER)
		memcpy(state->registers[ref->number].bits + 8 * ref->first_byte,
		       word->bits, 8 * ref->size);
	else if (ref->kind == REF_MEMORY && address_of(state, ref, &address))
		for (unsigned int i = 0; i < ref->size; i++)
			store_byte(state, address + i,
				   i < 4 ? word->bits + 8 * i : unknown.bits);
}

static uint8_t combine_bits(enum action_kind kind, uint8_t a, uint8_t b)
{
	uint8_t neutral = kind == ACTION_AND ? BIT_ONE : BIT_ZERO;
	uint8_t decisive = kind == ACTION_AND ? BIT_ZERO : BIT_ONE;

	if (a == neutral || b == neutral)
		return a == neutral ? b : a;
	if (kind == ACTION_XOR)
		return a == b && a != BIT_UNKNOWN ? BIT_ZERO : BIT_UNKNOWN;
	if (a == decisive || b == decisive)
		return decisive;
	return a == b ? a : BIT_UNKNOWN;
}

static struct word shift(const struct word *word, int left)
{
	struct word result = constant(0);

	for (int i = MAX(left, 0); i < MIN(32, 32 + left); i++)
		result.bits[i] = word->bits[i - left];
	return result;
}

static struct word combine(enum action_kind kind, const struct word *a,
			   const struct word *b)
{
	struct word result = {};
	uint32_t x, y;

	if (kind == ACTION_SHIFT_LEFT || kind == ACTION_SHIFT_RIGHT) {
		if (!is_constant(b, &y) || y > 63)
			return result;
		return shift(a, kind == ACTION_SHIFT_LEFT ? (int)y : -(int)y);
	}
	if (kind == ACTION_ADD && is_constant(a, &x) && is_constant(b, &y))
		return constant(x + y);
	/* Compilers add where they know that nothing carries. */
	if (kind == ACTION_ADD &&
	    ~(bits_equal_to(a, BIT_ZERO) | bits_equal_to(b, BIT_ZERO)))
		return result;
	for (int i = 0; i < 32; i++)
		result.bits[i] = combine_bits(kind, a->bits[i], b->bits[i]);
	return result;
}

void state_act(struct scan_state *state, const struct action *action)
{
	struct word result = read_ref(state, &action->a), second;

	if (action->kind != ACTION_MOVE) {
		second = read_ref(state, &action->b);
		result = combine(action->kind, &result, &second);
	}
	write_ref(state, &action->to, &result);
}

static bool is_own_register(const struct scan_state *state, enum fp_register r)
{
	return (r == FPREG_FPCR) == (state->isa == &arm64_isa);
}

/* x86 has masks where AArch64 has enables. */
static uint8_t enable_trap(enum fp_register r, uint8_t old, uint8_t wanted)
{
	if (wanted == BIT_ONE)
		return r == FPREG_FPCR ? BIT_ONE : BIT_ZERO;
	return wanted == BIT_ZERO ? old : BIT_UNKNOWN;
}

static void apply_field(struct scan_state *state,
			const struct fenv_field *field, enum import import,
			const struct word *argument)
{
	uint8_t *bits = state->control[field->reg].bits + field->to;
	const uint8_t *given = argument->bits + field->from;

	if (import == IMPORT_GET_ROUND && field->import == IMPORT_SET_ROUND) {
		state->registers[0] = constant(0);
		memcpy(state->registers[0].bits + field->from, bits,
		       field->width);
	} else if (import == field->import && import == IMPORT_SET_ROUND) {
		memcpy(bits, given, field->width);
	} else if (import == field->import) {
		for (int i = 0; i < field->width; i++)
			if (field->reg == FPREG_FPCR || i != X86_DENORMAL_BIT)
				bits[i] = enable_trap(field->reg, bits[i],
						      given[i]);
	}
}

void state_call(struct scan_state *state, enum import import, bool is_tail)
{
	struct ref where = state->isa->argument;
	struct word argument;

	where.value += is_tail ? state->isa->return_size : 0;
	argument = read_ref(state, &where);
	for (int i = 0; i < GENERAL_REGISTERS; i++)
		if (state->isa->scratch & BIT(i))
			state->registers[i] = (struct word){};
	if (import == IMPORT_RESTORE)
		inherit_mode(state);
	for (size_t i = 0; i < ARRAY_SIZE(fenv_fields); i++)
		if (is_own_register(state, fenv_fields[i].reg))
			apply_field(state, &fenv_fields[i], import, &argument);
}

static uint64_t hash_copies(uint64_t hash, const uint8_t *bits, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (bits[i] >= BIT_INHERITED)
			return hash_bytes(hash, (const char *)bits, count);
	return hash;
}

uint64_t state_hash(const struct scan_state *state)
{
	uint64_t hash = hash_bytes(0, (const char *)state->control,
				   sizeof(state->control));

	for (int i = 0; i < GENERAL_REGISTERS; i++)
		hash = hash_copies(hash, state->registers[i].bits, 32);
	for (unsigned int i = 0; i < state->cell_count; i++)
		hash = hash_copies(hash, state->cells[i].bits, 8);
	return hash;
}

void state_read_mode(const struct scan_state *state,
		     struct register_change *known,
		     uint32_t unknown[FPREG_COUNT])
{
	for_each_register(r) {
		const struct word *word = &state->control[r];
		uint32_t control = register_table[r].control;

		known->value[r] = bits_equal_to(word, BIT_ONE) & control;
		known->mask[r] = known->value[r] |
				 (bits_equal_to(word, BIT_ZERO) & control);
		unknown[r] = bits_equal_to(word, BIT_UNKNOWN) & control;
	}
}
