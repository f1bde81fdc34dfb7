/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_OUTPUT_NOISE_H
#define FPMODE_ANALYSIS_OUTPUT_NOISE_H

#include "analysis/output/token.h"
#include "analysis/trial/trial.h"

/* The parts of a program's output that vary by themselves. */
struct noise;

int noise_create(struct noise **noise);
void noise_free(struct noise *noise);

/* Also leave out the lines that match an extended regular expression. */
int noise_ignore(struct noise *noise, const char *pattern, struct error *error);

/* Also forgive numbers whose relative difference is at most @tolerance. */
void noise_tolerate(struct noise *noise, double tolerance);

/* The output is a log of these runners, whose own lines are read apart. */
void noise_set_runners(struct noise *noise, uint32_t runners);

/* From best to worst. */
enum repeatability {
	REPEATS_EXACTLY,
	REPEATS_BUT_FOR_TIMINGS,
	REPEATS_WITH_NOISE, /* what is left is still worth comparing */
	REPEATS_NOT,
};

/* Learn from two runs in the same mode: enum repeatability, or -errno. */
int noise_learn(struct noise *noise, const struct trial *first,
		const struct trial *second);

/* In these, @noise may be NULL. */

/* The next line that is not ignored. */
bool noise_next_line(const struct noise *noise, struct lines *lines,
		     struct line *line);

/* The same, but no test runner's either. */
bool noise_next_plain_line(const struct noise *noise, struct lines *lines,
			   struct line *line);

bool noise_tolerates(const struct noise *noise, const struct token *a,
		     const struct token *b);

/* The line varies in more than its values. */
#define NOISE_WHOLE_LINE UINT64_MAX

/* The bit for a value in its line, or zero. The later values share the last bit. */
static inline uint64_t noise_bit(const struct token *token)
{
	return (uint64_t)token_is_value(token)
	       << (token->index < 62 ? token->index : 62);
}

/* The values that vary in every line of this shape. */
uint64_t noise_of_shape(const struct noise *noise, const struct line *line);

/* Those, and the ones that vary at this line of the output. */
uint64_t noise_of_line(const struct noise *noise, enum stream stream,
		       const struct line *line);

#endif
