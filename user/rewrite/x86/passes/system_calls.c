// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A trap makes the kernel forget that its signal was blocked, and its handler
 * too, before the supervisor can look. So the system calls that set those are
 * followed. The mask changes often, and is recorded at THREAD_BLOCKED without a
 * stop. The other calls are rare, and get a trap just before them. So do those
 * that memory_calls.c picks out.
 */
#include "rewrite/x86/passes/system_calls.h"

#include <signal.h>
#include <sys/prctl.h>

#include "rewrite/x86/copier.h"

#define OPCODE_MOV_EAX 0xb8 /* the low three bits choose the register */
#define OPCODE_MOV_IMMEDIATE 0xc7
#define OPCODE_MOV 0x89
#define MODRM_REGISTERS 0xc0
#define MOV_SIZE 5
#define CALL_NUMBER_MAX 511
/* Compilers load a call's number among its arguments, so not much sooner. */
#define NUMBER_DISTANCE_MAX 48
#define WRAPPER_SIZE_MAX 4096
#define ANY (-1)
#define RANGE(start, size, flags)                                    \
	{                                                            \
		ZYDIS_REGISTER_##start, ZYDIS_REGISTER_##size, flags \
	}

static const struct trapped_call {
	int number, argument;
	struct call_range ranges[2]; /* if set, these are tested instead */
	int protection; /* if set, a third argument that is trapped as well */
} trapped_calls[] = {
	{ SYS_rt_sigaction, .argument = SIGTRAP },
	{ SYS_rt_sigaction, .argument = SIGILL },
	{ SYS_rt_sigaction, .argument = SIGFPE },
	{ SYS_rt_sigaction, .argument = SIGSEGV },
	{ SYS_prctl, .argument = PR_SET_SECCOMP },
	{ SYS_seccomp, .argument = ANY },
	{ SYS_madvise, .ranges = { RANGE(RDI, RSI, 0) } },
	{ SYS_mmap, .ranges = { RANGE(RDI, RSI, MAP_FIXED) },
	  .protection = PROT_ALL },
	{ SYS_mremap, .ranges = { RANGE(RDI, RSI, MREMAP_DONTUNMAP),
				  RANGE(R8, RDX, MREMAP_FIXED) } },
	{ SYS_mlockall, .argument = ANY },
};

static bool is_followed(int64_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(trapped_calls); i++)
		if (trapped_calls[i].number == number)
			return true;
	return number == SYS_rt_sigprocmask;
}

/* The number that the bytes before @end seem to move to register @reg, or -1. */
static int number_before(const uint8_t *start, const uint8_t *end, int reg)
{
	const uint8_t *opcode = end - MOV_SIZE;
	uint32_t number;

	if (!reg && end - start >= 2 && !memcmp(end - 2, "\x31\xc0", 2))
		return 0; /* xor %eax, %eax */
	if (end - start < MOV_SIZE)
		return -1;
	memcpy(&number, opcode + 1, sizeof(number));
	if (number > CALL_NUMBER_MAX || (reg != ANY && *opcode % 8 != reg))
		return -1;
	if ((*opcode & ~7) == OPCODE_MOV_EAX ||
	    (opcode > start && opcode[-1] == OPCODE_MOV_IMMEDIATE &&
	     (*opcode & ~7) == MODRM_REGISTERS))
		return (int)number;
	return -1;
}

static bool has_followed_number(const uint8_t *bytes, size_t size)
{
	for (size_t end = MOV_SIZE; end <= size; end++)
		if (!bytes[end - 1] &&
		    is_followed(number_before(bytes, bytes + end, ANY)))
			return true;
	return false;
}

/* In %eax, or in the register that is moved there just before a call in a loop. */
static bool has_number_nearby(const uint8_t *start, const uint8_t *call)
{
	int reg = 0;

	if (call - start >= 2 && call[-2] == OPCODE_MOV &&
	    (call[-1] & ~070) == MODRM_REGISTERS)
		reg = call[-1] >> 3 & 7;
	for (int back = 0; back <= MIN(call - start, NUMBER_DISTANCE_MAX);
	     back++)
		if (number_before(start, call - back, reg) >= 0)
			return true;
	return false;
}

/*
 * The C library has hundreds of system calls, and to copy each one that runs would
 * double the time of a launch. So a function must name one of ours, or be a
 * wrapper like syscall(). A call that is missed shows as a record that is out of date.
 */
static bool may_make_followed_call(const uint8_t *bytes, size_t size)
{
	const uint8_t *end = bytes + size;
	bool is_in_doubt = false;

	for (const uint8_t *at = bytes; (at = memchr(at, 0x05, end - at));
	     at++) {
		int number;

		if (at == bytes || at[-1] != 0x0f)
			continue;
		number = number_before(bytes, at - 1, 0);
		if (is_followed(number) || (size <= WRAPPER_SIZE_MAX &&
					    !has_number_nearby(bytes, at - 1)))
			return true;
		is_in_doubt |= number < 0;
	}
	return is_in_doubt && has_followed_number(bytes, size);
}

/* A system call keeps the status flags, but overwrites %rcx. */
static void emit_branch_if(struct rewrite *rewrite, ZydisRegister reg,
			   int value, uint32_t label)
{
	emit(rewrite, LEA, REG(ECX), op_memory(reg, -value, 8));
	emit(rewrite, JRCXZ, op_label(label));
}

static void emit_trap(struct rewrite *rewrite, const struct instruction *call)
{
	struct instruction trap;

	instruction_decode(&trap, &(uint8_t){ TRAP_BYTE }, 1, call->address);
	trap.origin = call->origin;
	trap.emitted = true;
	/* Unlike after a trap of the program's, control stays in the copy. */
	trap.flow = FLOW_NEXT;
	emit_copy(rewrite, &trap);
}

static void trap_before(struct rewrite *rewrite, const struct instruction *call,
			uint32_t done)
{
	int64_t number = code_eax_before(rewrite->code, call);
	uint32_t trap = label_new(rewrite);

	for (size_t i = 0; i < ARRAY_SIZE(trapped_calls); i++) {
		const struct trapped_call *row = &trapped_calls[i];
		uint32_t test, next;

		if (number != ANY && number != row->number)
			continue;
		if (row->argument == ANY) {
			emit_branch_if(rewrite, ZYDIS_REGISTER_RAX, row->number,
				       trap);
			continue;
		}
		test = label_new(rewrite);
		next = label_new(rewrite);
		emit_branch_if(rewrite, ZYDIS_REGISTER_RAX, row->number, test);
		label_place(rewrite, next);
		edit_cold_begin(rewrite, test);
		for (size_t k = 0; k < ARRAY_SIZE(row->ranges); k++)
			if (row->ranges[k].start)
				call_range_test(rewrite, call, &row->ranges[k],
						trap);
		if (row->protection)
			emit_branch_if(rewrite, ZYDIS_REGISTER_RDX,
				       row->protection, trap);
		if (!row->ranges->start)
			emit_branch_if(rewrite, ZYDIS_REGISTER_RDI,
				       row->argument, trap);
		edit_cold_end(rewrite, op_label(next));
	}
	edit_cold_begin(rewrite, trap);
	emit_trap(rewrite, call);
	emit_copy(rewrite, call);
	edit_cold_end(rewrite, op_label(done));
}

/*
 * The kernel is asked for the new mask, since the arguments may be invalid or
 * overwritten. Until it has answered, the record says that it is not known.
 */
static void emit_recording_call(struct rewrite *rewrite)
{
	static const ZydisRegister kept[] = {
		ZYDIS_REGISTER_RAX,
		ZYDIS_REGISTER_RSI,
		ZYDIS_REGISTER_RDX,
		ZYDIS_REGISTER_R10,
	};

	emit(rewrite, MOV, op_thread(THREAD_BLOCKED, 8), op_immediate(-1));
	emit(rewrite, SYSCALL);
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		emit(rewrite, MOV, op_thread(THREAD_CALL_REGISTERS + 8 * i, 8),
		     op_register(kept[i]));
	emit(rewrite, MOV, REG(EAX), op_immediate(SYS_rt_sigprocmask));
	emit(rewrite, MOV, REG(ESI), op_immediate(0));
	emit(rewrite, MOV, REG(R10D), op_immediate(sizeof(uint64_t)));
	emit(rewrite, MOV, REG(RDX), op_thread(THREAD_BLOCKED_ADDRESS, 8));
	emit(rewrite, SYSCALL);
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		emit(rewrite, MOV, op_register(kept[i]),
		     op_thread(THREAD_CALL_REGISTERS + 8 * i, 8));
}

static void follow_call(struct rewrite *rewrite, const struct instruction *call)
{
	uint32_t record = label_new(rewrite), done = label_new(rewrite);

	edit_before(rewrite, call);
	emit_branch_if(rewrite, ZYDIS_REGISTER_RAX, SYS_rt_sigprocmask, record);
	trap_before(rewrite, call, done);

	/* A signal that the call lets in must be shown the next instruction. */
	edit_before(rewrite, call + 1);
	label_place(rewrite, done);
	edit_cold_begin(rewrite, record);
	emit_recording_call(rewrite);
	edit_cold_end(rewrite, op_label(done));
}

static int follow_calls(struct rewrite *rewrite)
{
	array_for_each(call, &rewrite->code->instructions) {
		int64_t number;

		if (call->mnemonic != ZYDIS_MNEMONIC_SYSCALL)
			continue;
		number = code_eax_before(rewrite->code, call);
		if (number == ANY || is_followed(number))
			follow_call(rewrite, call);
	}
	return 0;
}

const struct pass signal_calls_pass = {
	.name = "system-calls",
	.sequences = { BYTES(0x0f, 0x05) },
	.is_candidate = may_make_followed_call,
	.reaches_c_library = true,
	.run = follow_calls,
};
