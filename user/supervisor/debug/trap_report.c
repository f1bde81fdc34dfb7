// SPDX-License-Identifier: LGPL-2.1-or-later
/* Says which operation a program is dying of, and on which of its lines. */
#include <inttypes.h>

#include "binary/libc/c_library.h"
#include "binary/source/source.h"
#include "supervisor/arch/arch.h"
#include "supervisor/core/core.h"
#include "supervisor/debug/death.h"

#define CALLERS_MAX 32

static const char *exception_name(int code)
{
	static const char *const names[] = {
		[FPE_FLTDIV] = "a division by zero",
		[FPE_FLTOVF] = "an overflow",
		[FPE_FLTUND] = "an underflow or a subnormal operand",
		[FPE_FLTRES] = "an inexact result",
		[FPE_FLTINV] = "an invalid operation",
	};

	return (size_t)code < ARRAY_SIZE(names) ? names[code] :
						  "a floating-point exception";
}

static bool is_in_c_library(int fd, const char *path)
{
	struct binary *binary;
	bool is;

	if (binary_open_fd(&binary, fd, path, NULL))
		return false;
	is = is_c_library(binary);
	binary_close(binary);
	return is;
}

/* How much a place tells the user. */
enum worth {
	PLACE_IN_C_LIBRARY,
	PLACE_WITHOUT_LINE,
	PLACE_WITH_LINE,
};

static enum worth describe_place(struct unwinder *unwinder,
				 const struct task *task, uint64_t pc,
				 struct error *words)
{
	uint64_t linked;
	const struct mapping *mapping =
		unwinder_locate(unwinder, task, pc, &linked);
	int fd CLEANUP_CLOSE = mapping ? mapping_open(mapping, task) : -1;
	struct source *source = fd < 0 ? NULL : source_open(fd, mapping->path);
	struct source_location location CLEANUP(source_location_free) = {};
	const struct source_frame *frame;
	int ret = source_locate(source, linked, &location);

	if (source)
		source_close(source);
	error_format(words, "0x%" PRIx64, pc);
	if (ret || !mapping)
		return PLACE_WITHOUT_LINE;
	frame = location.frames.items;
	if (frame->file)
		error_format(words, "%s:%d", frame->file, frame->line);
	else
		error_format(words, "%s+0x%" PRIx64, mapping->path, linked);
	if (frame->function || location.symbol)
		error_append(words, " in %s",
			     frame->function ?: location.symbol);
	if (is_in_c_library(fd, mapping->path))
		return PLACE_IN_C_LIBRARY;
	return frame->file ? PLACE_WITH_LINE : PLACE_WITHOUT_LINE;
}

/* The nearest of those that tell most, if that is more than @best. */
static void find_caller(struct unwinder *unwinder, const struct task *task,
			enum worth best, struct error *words)
{
	struct call_frame frame;
	struct error each;

	/* Inside a handler, the stack is no longer the one that the trap found. */
	if (arch_innermost_call(task, &frame) || frame.pc != task->trap.pc)
		return;
	for (int i = 0; best < PLACE_WITH_LINE && i < CALLERS_MAX &&
			unwinder_step(unwinder, task, &frame) > 0;
	     i++) {
		enum worth worth =
			describe_place(unwinder, task, frame.pc - 1, &each);

		if (worth > best)
			error_format(words, ", called from %s", each.text);
		best = MAX(best, worth);
	}
}

void trap_report(struct task *task)
{
	struct unwinder unwinder CLEANUP(unwinder_free) = {};
	struct instruction_bytes code = { .size = INSTRUCTION_MAX };
	struct error place, caller = { "" };
	char operation[64];

	task_read_original(task, task->trap.culprit, code.bytes, code.size);
	abi_name_operation(task, &code, operation, sizeof(operation));
	find_caller(&unwinder, task,
		    describe_place(&unwinder, task, task->trap.culprit, &place),
		    &caller);
	task_notice(task, NOTICE_TRAP, "%s dies of %s: %s at %s%s",
		    task->process->executable, exception_name(task->trap.code),
		    operation, place.text, caller.text);
}
