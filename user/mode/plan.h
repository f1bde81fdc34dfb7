/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_MODE_PLAN_H
#define FPMODE_MODE_PLAN_H

#include "base/error.h"
#include "mode/names.h"
#include "mode/settings.h"

/* What a mode comes to on one processor: the back ends see only this. */
struct plan {
	struct register_change registers;
	/* The bits of @registers to keep against the program (--hold). */
	uint32_t held[FPREG_COUNT];
	/* Those of them that are held only for restating a default. */
	uint32_t restated[FPREG_COUNT];
	struct arithmetic arithmetic;
	bool names_arithmetic; /* and has it not only from a platform */
	bool whole_platform; /* --like: no arithmetic is inherited */
	struct name_list only;
	struct name_list skip;
	struct name_list programs; /* empty: all but the known compilers */
};

/* A live thread, as either back end reports it. */
struct thread_state {
	int32_t pid;
	int32_t tid;
	struct fp_state registers;
	struct register_change policy; /* empty if it has none */
	struct arithmetic arithmetic; /* of the supervisor that has it */
	bool dormant; /* --program does not select its executable */
};

/* A plan that changes nothing. */
void plan_init(struct plan *plan);
void plan_copy(struct plan *to, const struct plan *from);

bool plan_rewrites(const struct plan *plan);
/* Does it need more than an i386 program gets from the x87's control word? */
bool arithmetic_exceeds_x87(const struct arithmetic *arithmetic);
bool plan_holds(const struct plan *plan);
bool plan_is_empty(const struct plan *plan);

/* Whether it rewrites nothing, and sets flushing or rounding on x86. */
bool plan_can_be_local(const struct plan *plan);
/* If so, have those hold only in the code that is rewritten, and not in threads. */
void plan_make_local(struct plan *plan);

/* Refuse settings that cannot be in force together. */
int plan_check(const struct plan *plan, struct error *error);

/* Refuse a @change to a process under @plan that its rewritten code would not obey. */
int plan_check_change(const struct plan *plan,
		      const struct register_change *change,
		      struct error *error);

/* Add to @inner the settings of @outer that it does not override. */
void arithmetic_inherit(struct arithmetic *inner,
			const struct arithmetic *outer);

/* Add to @plan the settings of an enclosing run that it does not name. */
int plan_nest(struct plan *plan, const struct plan *outer, struct error *error);

#endif
