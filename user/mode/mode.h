/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_MODE_MODE_H
#define FPMODE_MODE_MODE_H

#include "mode/plan.h"

/* A set of settings as the user named them. It holds no pointer. */
struct mode {
	uint64_t named; /* SETTING_BIT(enum setting_id) */
	uint32_t value[SETTING_COUNT];
	struct name_list only;
	struct name_list skip;
	struct name_list programs;
};

_Static_assert(SETTING_COUNT <= 64, "each needs a bit in struct mode");

void mode_init(struct mode *mode);
bool mode_names(const struct mode *mode, enum setting_id id);
/* Whether setting @id, at the value that it has in @mode, rewrites code. */
bool mode_is_arithmetic(const struct mode *mode, enum setting_id id);
void mode_put(struct mode *mode, enum setting_id id, uint32_t value);
void mode_unset(struct mode *mode, enum setting_id id);
/* The same, along with the settings that only refine it. */
void mode_remove(struct mode *mode, enum setting_id id);

/* The list that a SYNTAX_TEXT setting fills, or NULL for any other. */
struct name_list *mode_list(const struct mode *mode, enum setting_id id);

/* Take the option --@name, with @value or NULL. A later one wins. */
int mode_parse_option(struct mode *mode, const char *name, const char *value,
		      struct error *error);

/* Take options from the @count words of a command line. */
int mode_parse_words(struct mode *mode, char *const *words, size_t count,
		     struct error *error);

/* Take options as mode_format() writes them, or as people paste them. */
int mode_parse(struct mode *mode, const char *text, struct error *error);

/*
 * The options that would set @mode, quoted for a shell where they need it:
 * "--flush --round=up". The caller frees the text; NULL without memory.
 */
char *mode_format(const struct mode *mode);

/* Call @emit with each of those options, unquoted, until one fails. */
int mode_for_each_option(const struct mode *mode,
			 int (*emit)(const char *option, void *context),
			 void *context);

/* Replace --like with the options that the platform stands for. */
void mode_expand_platform(struct mode *mode);

/* For runs that must repeat: --seed=1 if it needs a seed, and none if it does not. */
void mode_settle_seed(struct mode *mode);

/* The value of SETTING_SEED that comes @steps after @seed. */
static inline uint32_t seed_after(uint32_t seed, unsigned int steps)
{
	return (uint32_t)(((uint64_t)seed - 1 + steps) % UINT32_MAX) + 1;
}

/* What @mode comes to on @cpu; fails, with the reason, if it cannot be had. */
int mode_resolve(const struct mode *mode, const struct cpu *cpu,
		 struct plan *plan, struct error *error);

/* The register settings that make @change. */
void mode_from_change(struct mode *mode, const struct register_change *change,
		      enum architecture arch);

/* The settings in which @state differs from the one after exec. */
void mode_from_state(struct mode *mode, const struct fp_state *state,
		     enum architecture arch);

/* What a live thread computes in, and what it will get at exec. */
void mode_of_thread(struct mode *mode, const struct thread_state *thread);
void policy_of_thread(struct mode *mode, const struct thread_state *thread);
/* The register settings among those that hold only in some places. */
void local_mode_of_thread(struct mode *mode, const struct thread_state *thread);

#endif
