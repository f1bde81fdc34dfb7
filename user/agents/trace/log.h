/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_TRACE_LOG_H
#define FPMODE_AGENTS_TRACE_LOG_H

/* What a trace has found, by address. It grows with instructions, not with events. */
#include <sys/stat.h>

#include "base/array.h"
#include "isa/operation.h"
#include "mode/registers.h"

enum trace_event {
	EVENT_INPUT, /* a subnormal operand */
	EVENT_RESULT, /* a result too small to be normal */
	EVENT_INVALID,
	EVENT_DIVIDE,
	EVENT_OVERFLOW,
	EVENT_CONVERT, /* to an integer, out of range */
	EVENT_COUNT,
};

#define for_each_event(e) for (enum trace_event e = 0; e < EVENT_COUNT; e++)

/* Sets of events are BIT(enum trace_event). */
#define EVENTS_SUBNORMAL 0x03
#define EVENTS_ALL 0x3f

/* The enum fp_exception behind @events, and the other way round. */
uint32_t exceptions_of_events(unsigned int events);
unsigned int events_of_exceptions(uint32_t exceptions,
				  enum operation operation);

/* An ELF file. It is kept open, since the program may delete it. */
struct trace_object {
	char *path;
	int fd; /* may be negative */
	struct stat status;
};

struct code_address {
	const struct trace_object *object; /* NULL for code from no file */
	uint64_t address; /* as linked, if there is an object */
};

#define BACKTRACE_MAX 32

/* The instruction itself, then return addresses. */
struct backtrace {
	unsigned int count;
	struct code_address frames[BACKTRACE_MAX];
};

struct event_counts {
	uint64_t operations; /* those with any of the events */
	uint64_t events[EVENT_COUNT];
};

struct trace_insn {
	struct code_address at;
	enum operation operation;
	struct event_counts counts;
	pid_t pid; /* of the first to get here */
	bool sampled; /* its events are known to be too many to see them all */
	bool by_flags; /* it cannot trap, so it was found by looking */
	bool counted; /* by the rewritten code itself */
	unsigned int counter; /* if so, its number */
	bool made_nan;
};

struct trace_nan {
	pid_t pid;
	enum operation operation;
	struct backtrace backtrace;
};

struct mode_change {
	struct backtrace backtrace; /* empty if its origin is unknown */
	struct fp_state before, after;
	uint64_t count; /* of the times that it has lasted */
	pid_t pid; /* of the first to make it */
	bool in_constructor; /* its backtrace then ends before the loader */
	bool brief; /* its own function has been seen to undo it */
};

#define NANS_MAX 32
#define CHANGES_MAX 1024

struct trace_log {
	ARRAY(struct trace_object *) objects;
	ARRAY(struct trace_insn *) insns;
	void *insns_by_address; /* for tsearch() */
	ARRAY(struct trace_nan) nans; /* each instruction's first, in order */
	ARRAY(struct mode_change) changes;

	/* Each of these is a set of enum fp_exception. */
	uint32_t sampled; /* were too dense, so their traps were off at times */
	uint32_t masked; /* the program turned their traps off at times */
	uint32_t flagged; /* raised by instructions that cannot trap */
	uint32_t raised; /* by any */
	bool uncounted; /* a subnormal was found, other than by a counter */
	bool changes_missed; /* there were too many to stop at them all */
};

/* These give NULL without memory. */
const struct trace_object *log_object(struct trace_log *log, const char *path);
struct trace_insn *log_insn(struct trace_log *log, struct code_address at);

void log_free(struct trace_log *log);

static inline bool is_same_address(struct code_address a, struct code_address b)
{
	return a.object == b.object && a.address == b.address;
}

#endif
