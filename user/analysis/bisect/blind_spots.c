// SPDX-License-Identifier: LGPL-2.1-or-later
/* Finds what a place's source may say to a platform, but not to x86-64. */
#include <fcntl.h>
#include <regex.h>
#include <sys/stat.h>

#include "analysis/bisect/blind_spots.h"
#include "analysis/output/lines.h"

#define DIRECTIVE_BYTES 256
#define DEPTH_MAX 64
/* A condition that does not enclose the place may still declare its variables. */
#define NEARBY_LINES 30

/* Group 1 is the directive, and group 3 any macro that tells platforms apart. */
static const char directives[] =
	"^\\s*#\\s*(if|el|endif)(.*\\b(__(i[3-6]86|x86_64|amd64|aarch64|arm|ARM_|"
	"powerpc|ppc|PPC|s390|riscv|APPLE|SSE2?_|FMA)\\w*|"
	"\\w*(FLT_EVAL_METHOD|FP_FAST_FMA)\\w*))?";

struct condition_found {
	int line; /* or zero */
	char macro[32];
};

struct condition_search {
	regex_t pattern;
	int place; /* its line */
	struct condition_found open[DEPTH_MAX], nearest;
	unsigned int depth; /* of the conditions that are open at the place */
};

int blind_spot_of_conversion(const struct source_frame *frame, text_list *notes)
{
	if (!frame->file)
		return 0;
	return text_list_add(
		notes,
		"Go does not fuse a product inside float64() or float32(), but that leaves no trace in an amd64 binary. If the source has it, or once you add it, give fpmode --skip=%s:%d.",
		basename(frame->file), frame->line);
}

static void take_line(struct condition_search *search, const struct line *line)
{
	struct condition_found found = {};
	int number = (int)line->number;
	char text[DIRECTIVE_BYTES];
	regmatch_t groups[4];

	line_plain(line, text, sizeof(text));
	if (regexec(&search->pattern, text, ARRAY_SIZE(groups), groups, 0))
		return;
	if (!strncmp(text + groups[1].rm_so, "endif", strlen("endif"))) {
		search->depth -= search->depth > 0;
		return;
	}
	if (groups[3].rm_so >= 0) {
		found.line = number;
		snprintf(found.macro, sizeof(found.macro), "%.*s",
			 groups[3].rm_eo - groups[3].rm_so,
			 text + groups[3].rm_so);
	}
	if (found.line && number >= search->place - NEARBY_LINES)
		search->nearest = found;
	if (text[groups[1].rm_so] == 'i' && search->depth < DEPTH_MAX)
		search->open[search->depth++] = found;
	else if (found.line && search->depth)
		search->open[search->depth - 1] = found;
}

int blind_spot_of_conditions(const struct source_frame *frame, text_list *notes)
{
	const char *path = frame->file ?: "";
	int fd CLEANUP_CLOSE = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct lines lines CLEANUP_LINES = lines_open(fd);
	struct condition_search search = { .place = frame->line };
	struct condition_found *found = &search.nearest;
	struct stat status;
	struct line line;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return 0;
	if (regcomp(&search.pattern, directives, REG_EXTENDED))
		return -ENOMEM;
	while (lines_next(&lines, &line) && line.number < (uint64_t)frame->line)
		take_line(&search, &line);
	regfree(&search.pattern);
	for (unsigned int i = 0; i < search.depth; i++)
		if (search.open[i].line)
			found = &search.open[i];
	if (!found->line)
		return 0;
	return text_list_add(
		notes,
		"%s:%d tests %s. This binary holds only the code for x86-64, so a fix for another platform there cannot show; build with that code turned on.",
		basename(path), found->line, found->macro);
}
