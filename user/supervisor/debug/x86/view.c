// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The registers of a thread in a copy, as the original would have them. They are
 * only a view: the thread goes on with its real ones, and with just those changes
 * that gdb has made to the view.
 */
#include "supervisor/debug/x86/view.h"

#include <cpuid.h>
#include <sys/uio.h>

#include "supervisor/core/core.h"
#include "supervisor/debug/death.h"

#define CPUID_XSAVE 0xd
#define XSAVE_IN_USE 512 /* the offset of that word of the header */
#define LOW_SIZE 16 /* of an xmm register */
#define LANE_SIZE 4
#define EXTENDED_SIZE 10

/* A quiet NaN in either width, for a number that the copy does not have. */
static const uint32_t not_kept = 0x7ff8dead;

bool xsave_has(enum xsave_part part)
{
	static uint32_t enabled;
	uint32_t a, b, c = 0, d;

	if (!enabled && __get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE)
		__asm__("xgetbv" : "=a"(enabled), "=d"(d) : "c"(0));
	enabled |= BIT(PART_X87) | BIT(PART_SSE);
	return enabled & BIT(part);
}

uint8_t *xsave_part(struct cpu_state *state, enum xsave_part part, bool writes)
{
	/* cpuid is very slow in a virtual machine. */
	static uint32_t offsets[PART_ZMM_MORE + 1];
	uint32_t a, c, d;

	if (part > PART_SSE && !offsets[part])
		__cpuid_count(CPUID_XSAVE, part, a, offsets[part], c, d);
	if (writes)
		state->xsave[XSAVE_IN_USE] |= BIT(part);
	return state->xsave + offsets[part];
}

/* The byte at @offset in a vector register, or NULL if there is none such. */
static uint8_t *vector_at(struct cpu_state *state, unsigned int vector,
			  unsigned int offset, bool writes)
{
	enum xsave_part part = PART_ZMM_HIGH;
	size_t at = vector * YMM_SIZE + offset - YMM_SIZE;

	if (vector >= 16) {
		part = PART_ZMM_MORE;
		at = (vector - 16) * ZMM_SIZE + offset;
	} else if (offset < LOW_SIZE) {
		part = PART_SSE;
		at = offsetof(struct fxsave, vectors) + vector * LOW_SIZE +
		     offset;
	} else if (offset < YMM_SIZE) {
		part = PART_YMM_HIGH;
		at = vector * LOW_SIZE + offset - LOW_SIZE;
	}
	return xsave_has(part) ? xsave_part(state, part, writes) + at : NULL;
}

static int state_read(const struct task *task, struct cpu_state *state)
{
	struct iovec image = { state->xsave, sizeof(state->xsave) };
	int ret = task_get_registers(task, &state->regs);

	if (ret || trace_request(PTRACE_GETREGSET, task->tid, NT_X86_XSTATE,
				 (uintptr_t)&image))
		return ret ?: fxsave_get(task, &state->fpu);
	state->xsave_size = image.iov_len;
	return 0;
}

int state_write(const struct task *task, struct cpu_state *state)
{
	int ret = task_set_registers(task, &state->regs);

	if (ret || !state->xsave_size)
		return ret ?: fxsave_set(task, &state->fpu);
	return task_transfer(task, PTRACE_SETREGSET, NT_X86_XSTATE,
			     state->xsave, state->xsave_size);
}

void view_free(struct view **view)
{
	if (*view)
		array_free(&(*view)->copy.displaced);
	free(*view);
	*view = NULL;
}

struct view *view_read(struct task *task, uint64_t place)
{
	struct view *view = calloc(1, sizeof(*view));
	const struct installed_copy *installed;
	const struct user_regs_struct *regs;

	if (!view || state_read(task, &view->real)) {
		free(view);
		return NULL;
	}
	regs = &view->real.regs;
	view->copy.sp = regs->rsp;
	view->copy.pc = place ?: task_original_address(task, regs->rip);
	view->has_area =
		task_region_at(task, regs->gs_base) &&
		!task_read(task, regs->gs_base, view->area, sizeof(view->area));
	installed = task_copy_at(task, regs->rip);
	if (installed && copy_point_at(installed, regs->rip)->in_call)
		view->copy.sp += sizeof(uint64_t);
	for_each_agent(agent, task->supervisor)
		if (view && agent->ops->describe && task_has_agents(task) &&
		    agent->ops->describe(agent, task, &view->copy))
			view_free(&view);
	return view;
}

/* @state has the x87 stack of @view. NULL if the number is not kept. */
static uint8_t *kept_at(struct view *view, struct cpu_state *state,
			const struct displaced *number)
{
	if (number->whereabouts == ON_X87_STACK)
		return (uint8_t *)state->fpu.x87 +
		       number->at % 8 * X87_REGISTER_STRIDE;
	if (number->whereabouts == IN_THREAD_AREA && view->has_area)
		return view->area + number->at;
	return NULL;
}

long double number_load(const uint8_t *bytes, size_t size)
{
	union {
		float single;
		double twice;
		long double extended;
	} number = { .extended = 0 };

	memcpy(&number, bytes, size);
	if (size == EXTENDED_SIZE)
		return number.extended;
	return size == sizeof(float) ? number.single : number.twice;
}

static void number_convert(uint8_t *to, size_t to_size, const uint8_t *from,
			   size_t from_size)
{
	long double extended;
	double twice;
	float single;

	if (to_size == from_size) {
		memcpy(to, from, to_size);
		return;
	}
	extended = number_load(from, from_size);
	twice = (double)extended;
	single = (float)extended;
	memcpy(to,
	       to_size == sizeof(single) ? (void *)&single :
	       to_size == sizeof(twice)	 ? (void *)&twice :
					   (void *)&extended,
	       to_size);
}

#define for_each_lane(offset, number)                \
	for (unsigned int offset = (number)->offset; \
	     offset < (number)->offset + (number)->size; offset += LANE_SIZE)

void view_show(struct view *view, struct cpu_state *shown)
{
	*shown = view->real;
	shown->regs.rip = view->copy.pc;
	shown->regs.rsp = view->copy.sp;
	array_for_each(number, &view->copy.displaced) {
		const uint8_t *kept = kept_at(view, &view->real, number);

		if (number->is_stale && kept)
			number_convert(vector_at(shown, number->vector,
						 number->offset, true),
				       number->size, kept, number->kept_size);
		for_each_lane(offset, number) {
			uint8_t *lane = vector_at(shown, number->vector, offset,
						  number->is_stale);

			if (number->is_stale && !kept && lane)
				memcpy(lane, &not_kept, LANE_SIZE);
		}
	}
}

int registers_make_original(struct task *task)
{
	struct view *view CLEANUP(view_free) = view_read(task, 0);
	struct cpu_state shown;

	if (!view)
		return -ESRCH;
	view_show(view, &shown);
	return state_write(task, &shown);
}

static bool differs(struct cpu_state *a, struct cpu_state *b,
		    unsigned int vector, unsigned int offset, size_t size)
{
	const uint8_t *bytes = vector_at(a, vector, offset, false);

	return bytes &&
	       memcmp(bytes, vector_at(b, vector, offset, false), size) != 0;
}

void view_apply(struct view *view, struct cpu_state *wanted)
{
	struct cpu_state shown;

	view_show(view, &shown);
	array_for_each(number, &view->copy.displaced) {
		uint8_t *kept = kept_at(view, wanted, number);

		if (kept && differs(wanted, &shown, number->vector,
				    number->offset, number->size))
			number_convert(kept, number->kept_size,
				       vector_at(wanted, number->vector,
						 number->offset, false),
				       number->size);
	}
	/* A stale register may hold something that the copy does need. */
	array_for_each(number, &view->copy.displaced)
		for_each_lane(offset, number) {
			uint8_t *lane = vector_at(wanted, number->vector,
						  offset, false);

			if (lane && !differs(wanted, &shown, number->vector,
					     offset, LANE_SIZE))
				memcpy(lane,
				       vector_at(&view->real, number->vector,
						 offset, false),
				       LANE_SIZE);
		}
	wanted->regs.rip = view->real.regs.rip;
	wanted->regs.rsp += view->real.regs.rsp - view->copy.sp;
}

static void tell_number(struct view *view, const struct displaced *number,
			struct packet *text)
{
	const uint8_t *kept = kept_at(view, &view->real, number);
	bool is_float = number->size == sizeof(float);
	long double precise = number_load(kept, number->kept_size);
	long double rounded = is_float ? (float)precise : (double)precise;
	unsigned int bytes = number->offset < LOW_SIZE ? LOW_SIZE :
			     number->offset < YMM_SIZE ? YMM_SIZE :
							 ZMM_SIZE;

	packet_printf(text, "$%cmm%u.v%u_%s[%u] = %.21Lg",
		      'x' + (int)bytes / YMM_SIZE, number->vector,
		      bytes / number->size, is_float ? "float" : "double",
		      number->offset / number->size, precise);
	if (rounded < precise || rounded > precise)
		packet_printf(text, ", shown as %.*Lg", is_float ? 9 : 17,
			      rounded);
	packet_printf(text, "\n");
}

void view_tell_precise(struct view *view, struct packet *text)
{
	const struct displaced *last = NULL;

	array_for_each(number, &view->copy.displaced) {
		/* One that is kept in two places is listed twice in a row. */
		if (number->size > sizeof(double) ||
		    !kept_at(view, &view->real, number) ||
		    (last && last->vector == number->vector &&
		     last->offset == number->offset))
			continue;
		tell_number(view, number, text);
		last = number;
	}
	if (!last)
		packet_printf(text,
			      "No register's number is on the x87 here.\n");
}

static const struct displaced *note_on(const struct view *view,
				       unsigned int vector, unsigned int offset)
{
	array_for_each(number, &view->copy.displaced)
		if (number->vector == vector &&
		    offset - number->offset < number->size)
			return number;
	return NULL;
}

bool view_skips_lane(const struct view *view, unsigned int vector,
		     unsigned int offset)
{
	array_for_each(number, &view->copy.displaced)
		if (number->vector == vector)
			return !note_on(view, vector, offset);
	return false;
}

bool view_number(struct view *view, unsigned int vector, unsigned int offset,
		 size_t size, uint64_t *bits, long double *value)
{
	const struct displaced *number = note_on(view, vector, offset);
	const uint8_t *kept = vector_at(&view->real, vector, offset, false);
	size_t kept_size = size;

	if (number && number->size == size) {
		kept = kept_at(view, &view->real, number);
		kept_size = number->kept_size;
	} else if (number && number->is_stale) {
		return false;
	}
	if (!kept)
		return false;
	*bits = 0;
	number_convert((uint8_t *)bits, size, kept, kept_size);
	*value = number_load(kept, kept_size);
	return true;
}
