// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds the registers and the constant values of floating-point variables. */
#include <math.h>
#include <string.h>

#include "base/order.h"
#include "base/sorted.h"
#include "base/util.h"
#include "binary/source/dwarf.h"

#define DWARF_XMM0 17 /* the x86-64 psABI's number; xmm1 to xmm15 follow */
#define TYPE_DEPTH_MAX 8
/* A compiler copies elements out of a larger table only by unrolling a loop. */
#define TABLE_BYTES_MAX 512

/* The size of the numbers that @variable is, or is an array of; or zero. */
static int number_size(Dwarf_Die *variable, Dwarf_Word *whole)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type = *variable;
	Dwarf_Word encoding;

	for (int depth = 0; depth < TYPE_DEPTH_MAX; depth++) {
		if (!dwarf_formref_die(dwarf_attr_integrate(&type, DW_AT_type,
							    &attribute),
				       &type) ||
		    dwarf_peel_type(&type, &type) ||
		    (!depth && dwarf_aggregate_size(&type, whole)))
			return 0;
		if (dwarf_tag(&type) != DW_TAG_array_type)
			break;
	}
	if (dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute),
			    &encoding) ||
	    encoding != DW_ATE_float)
		return 0;
	return dwarf_bytesize(&type);
}

static int add_constants(named_constants *constants, const void *bytes,
			 size_t length, size_t size)
{
	int ret = 0;

	for (size_t at = 0; !ret && bytes && at + size <= length; at += size) {
		union {
			float narrow;
			double wide;
		} number = { .wide = 0 };

		memcpy(&number, (const char *)bytes + at, size);
		ret = array_append(constants,
				   fabs(size == sizeof(float) ? number.narrow :
								number.wide));
	}
	return ret;
}

/* The first contents of a static variable. */
static const void *static_bytes(struct source *source, Dwarf_Addr address,
				size_t length)
{
	Dwarf_Addr bias;
	Elf *elf = dwfl_module_getelf(source->module, &bias);

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_flags & (SHF_ALLOC | SHF_WRITE)) != SHF_ALLOC ||
		    address - header.sh_addr >= header.sh_size)
			continue;
		data = elf_rawdata(section, NULL);
		address -= header.sh_addr;
		return data && data->d_buf && address + length <= data->d_size ?
			       (const char *)data->d_buf + address :
			       NULL;
	}
	return NULL;
}

static bool is_volatile(Dwarf_Die *variable)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type = *variable;

	for (int depth = 0;
	     depth < TYPE_DEPTH_MAX &&
	     dwarf_formref_die(dwarf_attr_integrate(&type, DW_AT_type,
						    &attribute),
			       &type);
	     depth++)
		if (dwarf_tag(&type) == DW_TAG_volatile_type)
			return true;
	return false;
}

struct variable {
	Dwarf_Attribute location;
	Dwarf_Word whole;
	int size; /* of each of its numbers */
	bool is_volatile;
};

static int add_place(struct outline *outline, named_constants *constants,
		     struct variable *variable, struct source_range range,
		     Dwarf_Op *place)
{
	unsigned int vector = (place->atom == DW_OP_regx ?
				       place->number :
				       place->atom - (uint64_t)DW_OP_reg0) -
			      DWARF_XMM0;
	Dwarf_Block block;

	if (place->atom == DW_OP_implicit_value &&
	    !dwarf_getlocation_implicit_value(&variable->location, place,
					      &block))
		return add_constants(constants, block.data, block.length,
				     variable->size);
	if (place->atom == DW_OP_addr && variable->whole <= TABLE_BYTES_MAX)
		return add_constants(constants,
				     static_bytes(outline->source,
						  place->number,
						  variable->whole),
				     variable->whole, variable->size);
	if (place->atom == DW_OP_fbreg && variable->is_volatile)
		return array_append(&outline->volatile_offsets,
				    (int64_t)place->number);
	if (place->atom != DW_OP_regx &&
	    (place->atom < DW_OP_reg17 || place->atom > DW_OP_reg31))
		return 0;
	return array_append(&outline->homes,
			    (struct variable_home){ range.start, range.end,
						    vector });
}

static int add_variable(struct outline *outline, named_constants *constants,
			Dwarf_Die *entry)
{
	int tag = dwarf_tag(entry), ret = 0;
	struct variable variable;
	struct source_range range;
	Dwarf_Attribute value;
	ptrdiff_t next = 0;
	Dwarf_Block block;
	Dwarf_Op *places;
	Dwarf_Addr base;
	size_t count;

	if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter &&
	    tag != DW_TAG_member)
		return 0;
	variable.size = number_size(entry, &variable.whole);
	if (variable.size != sizeof(float) && variable.size != sizeof(double))
		return 0;
	variable.is_volatile = constants == &outline->constants &&
			       is_volatile(entry);
	outline->has_volatile |= variable.is_volatile;
	if (dwarf_attr_integrate(entry, DW_AT_const_value, &value) &&
	    !dwarf_formblock(&value, &block))
		return add_constants(constants, block.data, block.length,
				     variable.size);
	if (!dwarf_attr(entry, DW_AT_location, &variable.location))
		return 0;
	while (!ret && (next = dwarf_getlocations(
				&variable.location, next, &base, &range.start,
				&range.end, &places, &count)) > 0)
		if (count == 1)
			ret = add_place(outline, constants, &variable, range,
					places);
	return ret;
}

/* The variables within @top, and with @is_unit only those outside functions. */
static int add_variables(struct outline *outline, named_constants *constants,
			 Dwarf_Die *top, bool is_unit)
{
	struct die_walk walk = { { *top }, 0, NULL };
	int function_depth = NESTING_MAX, ret = 0;

	while (!ret && (walk.entry = die_walk_next(&walk))) {
		if (walk.depth > function_depth)
			continue;
		function_depth = is_unit && die_is_function(walk.entry) ?
					 walk.depth :
					 NESTING_MAX;
		ret = add_variable(outline, constants, walk.entry);
	}
	return ret;
}

/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): -0 is not 0 here. */
DEFINE_ORDER(by_value, double, memcmp(a, b, sizeof(*a)))
DEFINE_ORDER(by_vector, struct variable_home, BY(vector) ?: BY(start))

/* So that the last home to start before an address tells all about it. */
static void merge_homes(struct outline *outline)
{
	array_sort(&outline->homes, by_vector);
	array_for_each(home, &outline->homes)
		if (home > outline->homes.items &&
		    home[-1].vector == home->vector)
			home->end = MAX(home->end, home[-1].end);
}

int outline_read(struct outline *outline, struct source *source,
		 const struct function *function)
{
	struct compile_unit *unit = source_unit_at(source, function->address);
	Dwarf_Die *entry;
	int ret = 0;

	*outline = (struct outline){ .source = source, .unit = unit };
	if (!unit)
		return 0;
	if (!unit->knows_constants) {
		unit->knows_constants = true;
		ret = add_variables(outline, &unit->constants, &unit->entries,
				    true);
		array_sort(&unit->constants, by_value);
	}
	entry = unit_function_at(unit, function->address);
	if (!ret && entry)
		ret = add_variables(outline, &outline->constants, entry, false);
	array_sort(&outline->constants, by_value);
	merge_homes(outline);
	return ret ?: statements_read(outline, function);
}

void outline_free(struct outline *outline)
{
	array_free(&outline->by_address);
	array_free(&outline->by_position);
	array_free(&outline->homes);
	array_free(&outline->constants);
	array_free(&outline->volatile_offsets);
}

bool outline_has_variable(const struct outline *outline, uint64_t address,
			  unsigned int vector)
{
	const struct variable_home *homes = outline->homes.items;
	const struct variable_home here = { address, address, vector };
	size_t next;

	search_first(next, outline->homes.count,
		     by_vector(&homes[next], &here) > 0);
	return next && homes[next - 1].vector == vector &&
	       address < homes[next - 1].end;
}

bool outline_names(const struct outline *outline, double number)
{
	double size = fabs(number);

	return outline->unit &&
	       (array_search(&outline->constants, &size, by_value) ||
		array_search(&outline->unit->constants, &size, by_value));
}
