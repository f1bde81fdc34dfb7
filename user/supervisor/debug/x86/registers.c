// SPDX-License-Identifier: LGPL-2.1-or-later
/* x86's registers as gdb names and numbers them. */
#include <stdio.h>

#include "supervisor/debug/session.h"
#include "supervisor/debug/x86/view.h"

#define GENERAL (-1) /* not a part of the XSAVE image */
#define REGISTER_SIZE_MAX 32

const char *const debugger_obstacle;

/* A register, or a series of them. gdb knows each feature by its name. */
struct register_row {
	const char *feature;
	const char *name; /* with %u for the number in a series */
	const char *type;
	uint8_t size, stored_size;
	int8_t part;
	uint16_t offset, stride;
	uint8_t first, count;
};

#define ONE(feature, name, type, size, stored_size, part, offset)             \
	{                                                                     \
		feature, name, type, size, stored_size, part, offset, 0, 0, 1 \
	}
#define REGS(feature, name, field, type, size)        \
	ONE(feature, name, type, size, size, GENERAL, \
	    offsetof(struct user_regs_struct, field))
#define WIDE(name) REGS("core", #name, name, "int64", 8)
#define NARROW(name) REGS("core", "e" #name, r##name, "int32", 4)
#define SEGMENT(name) REGS("core", #name, name, "int32", 4)
#define X87(name, stored_size, offset) \
	ONE("core", name, "int", 4, stored_size, PART_X87, offset)

#define FLAGS_SEGMENTS_AND_X87                                                \
	REGS("core", "eflags", eflags, "i386_eflags", 4), SEGMENT(cs),        \
		SEGMENT(ss), SEGMENT(ds), SEGMENT(es), SEGMENT(fs),           \
		SEGMENT(gs), { "core",	 "st%u", "i387_ext", 10, 10,          \
			       PART_X87, 32,	 16,	     0,	 8 },         \
		X87("fctrl", 2, 0), X87("fstat", 2, 2), X87("ftag", 1, 4),    \
		X87("fiseg", 4, 12), X87("fioff", 4, 8), X87("foseg", 4, 20), \
		X87("fooff", 4, 16), X87("fop", 2, 6)

#define SSE(count)                                                         \
	{ "sse", "xmm%u", "vec128", 16, 16, PART_SSE, 160, 16, 0, count }, \
		ONE("sse", "mxcsr", "i386_mxcsr", 4, 4, PART_SSE, 24)

static const struct register_row wide_rows[] = {
	WIDE(rax),
	WIDE(rbx),
	WIDE(rcx),
	WIDE(rdx),
	WIDE(rsi),
	WIDE(rdi),
	REGS("core", "rbp", rbp, "data_ptr", 8),
	REGS("core", "rsp", rsp, "data_ptr", 8),
	WIDE(r8),
	WIDE(r9),
	WIDE(r10),
	WIDE(r11),
	WIDE(r12),
	WIDE(r13),
	WIDE(r14),
	WIDE(r15),
	REGS("core", "rip", rip, "code_ptr", 8),
	FLAGS_SEGMENTS_AND_X87,
	SSE(16),
	REGS("linux", "orig_rax", orig_rax, "int", 8),
	REGS("segments", "fs_base", fs_base, "int", 8),
	REGS("segments", "gs_base", gs_base, "int", 8),
	{ "avx", "ymm%uh", "uint128", 16, 16, PART_YMM_HIGH, 0, 16, 0, 16 },
	{ "avx512", "xmm%u", "vec128", 16, 16, PART_ZMM_MORE, 0, 64, 16, 16 },
	{ "avx512", "ymm%uh", "uint128", 16, 16, PART_ZMM_MORE, 16, 64, 16,
	  16 },
	{ "avx512", "k%u", "uint64", 8, 8, PART_MASKS, 0, 8, 0, 8 },
	{ "avx512", "zmm%uh", "v2ui128", 32, 32, PART_ZMM_HIGH, 0, 32, 0, 16 },
	{ "avx512", "zmm%uh", "v2ui128", 32, 32, PART_ZMM_MORE, 32, 64, 16,
	  16 },
	{},
};

static const struct register_row compat_rows[] = {
	NARROW(ax),
	NARROW(cx),
	NARROW(dx),
	NARROW(bx),
	REGS("core", "esp", rsp, "data_ptr", 4),
	REGS("core", "ebp", rbp, "data_ptr", 4),
	NARROW(si),
	NARROW(di),
	REGS("core", "eip", rip, "code_ptr", 4),
	FLAGS_SEGMENTS_AND_X87,
	SSE(8),
	REGS("linux", "orig_eax", orig_rax, "int", 4),
	{ "avx", "ymm%uh", "uint128", 16, 16, PART_YMM_HIGH, 0, 16, 0, 8 },
	{},
};

/* Each register that this processor has, in the order of gdb's numbers. */
#define for_each_gdb_register(row, index, task)                         \
	for (const struct register_row *row =                           \
		     (task)->process->compat ? compat_rows : wide_rows; \
	     row->name; row++)                                          \
		for (unsigned int index = 0;                            \
		     index < row->count &&                              \
		     (row->part == GENERAL || xsave_has(row->part));    \
		     index++)

static void describe_flags(struct packet *xml, const char *type,
			   const char *const names[16])
{
	packet_printf(xml, "<flags id='%s' size='4'>", type);
	for (int bit = 0; bit < 16; bit++)
		if (names[bit])
			packet_printf(xml,
				      "<field name='%s' start='%d' end='%d'/>",
				      names[bit], bit, bit);
	packet_printf(xml, "</flags>");
}

static void describe_vectors(struct packet *xml)
{
	static const struct {
		const char *name, *type;
		int count;
	} lanes[] = {
		{ "float", "ieee_single", 4 }, { "double", "ieee_double", 2 },
		{ "int8", "int8", 16 },	       { "int16", "int16", 8 },
		{ "int32", "int32", 4 },       { "int64", "int64", 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lanes); i++)
		packet_printf(xml, "<vector id='v%s' type='%s' count='%d'/>",
			      lanes[i].name, lanes[i].type, lanes[i].count);
	packet_printf(xml, "<vector id='v2ui128' type='uint128' count='2'/>"
			   "<union id='vec128'>");
	for (size_t i = 0; i < ARRAY_SIZE(lanes); i++)
		packet_printf(xml, "<field name='v%d_%s' type='v%s'/>",
			      lanes[i].count, lanes[i].name, lanes[i].name);
	packet_printf(xml, "<field name='uint128' type='uint128'/></union>");
}

/* A feature sees only its own types. */
static void begin_feature(struct packet *xml, const char *feature)
{
	static const char *const eflags[16] = { "CF", NULL, "PF", NULL,
						"AF", NULL, "ZF", "SF",
						"TF", "IF", "DF", "OF" };
	static const char *const mxcsr[16] = { "IE", "DE", "ZE",  "OE",
					       "UE", "PE", "DAZ", "IM",
					       "DM", "ZM", "OM",  "UM",
					       "PM", NULL, NULL,  "FZ" };

	packet_printf(xml, "<feature name='org.gnu.gdb.i386.%s'>", feature);
	if (!strcmp(feature, "core"))
		describe_flags(xml, "i386_eflags", eflags);
	if (!strcmp(feature, "sse"))
		describe_flags(xml, "i386_mxcsr", mxcsr);
	if (!strcmp(feature, "sse") || !strcmp(feature, "avx512"))
		describe_vectors(xml);
}

void registers_describe(const struct task *task, struct packet *xml)
{
	const char *feature = NULL;

	packet_printf(xml,
		      "<?xml version='1.0'?><target><architecture>%s"
		      "</architecture><osabi>GNU/Linux</osabi>",
		      task->process->compat ? "i386" : "i386:x86-64");
	for_each_gdb_register(row, index, task) {
		if (!feature || strcmp(feature, row->feature) != 0) {
			packet_printf(xml, "%s", feature ? "</feature>" : "");
			feature = row->feature;
			begin_feature(xml, feature);
		}
		packet_printf(xml, "<reg name='");
		packet_printf(xml, row->name, row->first + index);
		packet_printf(xml, "' bitsize='%d' type='%s'/>", row->size * 8,
			      row->type);
	}
	packet_printf(xml, "</feature></target>");
}

static uint8_t *stored_at(struct cpu_state *state,
			  const struct register_row *row, unsigned int index,
			  bool writes)
{
	uint8_t *part = row->part == GENERAL ?
				(uint8_t *)&state->regs :
				xsave_part(state, row->part, writes);

	return part + row->offset + (size_t)index * row->stride;
}

/* The image has a bit for each x87 register in use; gdb has two, set if it is not. */
static bool is_tag_word(const struct register_row *row)
{
	return row->stored_size == 1;
}

static void add_register(struct cpu_state *state,
			 const struct register_row *row, unsigned int index,
			 struct packet *answer)
{
	const uint8_t *stored = stored_at(state, row, index, false);
	uint8_t bytes[REGISTER_SIZE_MAX] = { 0 };

	if (!is_tag_word(row))
		memcpy(bytes, stored, row->stored_size);
	for (int i = 0; is_tag_word(row) && i < 8; i++)
		bytes[i / 4] |= *stored & BIT(i) ? 0 : 3 << i % 4 * 2;
	packet_add_hex(answer, bytes, row->size);
}

int registers_list(struct debugged *thread, struct packet *answer)
{
	struct cpu_state *state = view_get(thread, false);

	for_each_gdb_register(row, index, thread->task) {
		if (state)
			add_register(state, row, index, answer);
		for (int i = 0; !state && i < row->size; i++)
			packet_printf(answer, "xx");
	}
	return 0;
}

void registers_list_frame(struct debugged *thread, struct packet *answer)
{
	struct cpu_state *state = view_get(thread, false);
	unsigned int number = 0;

	for_each_gdb_register(row, index, thread->task) {
		if (state && strstr(row->type, "_ptr")) {
			packet_printf(answer, "%02x:", number);
			add_register(state, row, index, answer);
			packet_printf(answer, ";");
		}
		number++;
	}
}

static int store_register(struct cpu_state *state,
			  const struct register_row *row, unsigned int index,
			  const char *hex)
{
	uint8_t bytes[REGISTER_SIZE_MAX], *stored;

	if (!state || hex_decode(hex, bytes, sizeof(bytes)) != row->size)
		return -EINVAL;
	stored = stored_at(state, row, index, true);
	memcpy(stored, bytes, row->stored_size);
	for (int i = 0; is_tag_word(row) && i < 8; i++) {
		*stored &= ~BIT(i);
		*stored |= ((bytes[i / 4] >> i % 4 * 2 & 3) != 3) << i;
	}
	return 0;
}

int register_store(struct debugged *thread, uint64_t number, const char *hex)
{
	for_each_gdb_register(row, index, thread->task)
		if (!number--)
			return store_register(view_get(thread, true), row,
					      index, hex);
	return -EINVAL;
}
