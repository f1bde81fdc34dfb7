// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * In Fortran, (a*b) + c rounds the product. That leaves no trace in x86-64 code,
 * nor in its debug information, so it is read from the source file.
 */
#include "binary/source/fortran.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "binary/source/dwarf.h"

#define LINES_MAX 512 /* each way; a statement has at most 256 */
#define LABEL_COLUMNS 5
#define DEPTH_MAX 64

/* The text within one pair of parentheses, up to a comma or a relation. */
struct bracket_group {
	bool is_plain; /* as against arguments or subscripts */
	bool is_sum;
	/* Its latest term: a product, or else just a product in parentheses. */
	bool multiplies, encloses;
};

struct statement_scan {
	struct bracket_group groups[DEPTH_MAX];
	unsigned int depth;
	char last; /* that was not blank */
	bool in_number; /* the latest word began with a digit or a point */
	char quote; /* of the string that is open */
	struct fortran_products products;
};

static void end_term(struct statement_scan *scanner)
{
	struct bracket_group *group = &scanner->groups[scanner->depth];

	/* What is assigned may be added to in a later statement. */
	if (group->is_sum || !scanner->depth) {
		scanner->products.bare += group->multiplies;
		scanner->products.enclosed += group->encloses;
	}
	group->multiplies = group->encloses = false;
}

static void close_group(struct statement_scan *scanner)
{
	struct bracket_group inner = scanner->groups[scanner->depth], *outer;

	end_term(scanner);
	outer = &scanner->groups[--scanner->depth];
	outer->encloses = inner.is_plain && !inner.is_sum &&
			  (inner.multiplies || inner.encloses) &&
			  !outer->multiplies;
}

static bool is_in_exponent(const struct statement_scan *scanner)
{
	return scanner->in_number && strchr("dDeE", scanner->last);
}

static void scan_character(struct statement_scan *scanner, char next)
{
	struct bracket_group *group = &scanner->groups[scanner->depth];
	bool follows_operand = isalnum((unsigned char)scanner->last) ||
			       scanner->last == '_' || scanner->last == ')';

	if (next == '(' && scanner->depth + 1 < DEPTH_MAX) {
		scanner->groups[++scanner->depth] =
			(struct bracket_group){ .is_plain = !follows_operand };
	} else if (next == ')' && scanner->depth) {
		close_group(scanner);
	} else if (next == '*' || next == '/') {
		/* Squares are products, and so are halves. */
		group->multiplies = true;
		group->encloses = false;
	} else if ((next == '+' || next == '-') && !is_in_exponent(scanner)) {
		group->is_sum |= follows_operand || scanner->last == '.';
		end_term(scanner);
	} else if (strchr(",;=<>:", next)) {
		end_term(scanner);
		group->is_sum = false;
	}
	if (!follows_operand && scanner->last != '.')
		scanner->in_number = isdigit((unsigned char)next) ||
				     next == '.';
	scanner->last = next;
}

static void scan(struct statement_scan *scanner, const char *text)
{
	for (; *text && (scanner->quote || *text != '!'); text++) {
		if (scanner->quote)
			scanner->quote =
				*text == scanner->quote ? 0 : scanner->quote;
		else if (*text == '\'' || *text == '"')
			scanner->quote = *text;
		else if (!isspace((unsigned char)*text) && *text != '&')
			scan_character(scanner, *text);
	}
}

struct fortran_products fortran_count_products(const char *statement)
{
	struct statement_scan scanner = { 0 };

	scan(&scanner, statement);
	end_term(&scanner);
	return scanner.products;
}

/* One line of a file, in either source form. */
struct fortran_line {
	char *text; /* to be freed */
	const char *code; /* NULL for a comment */
	bool continues, is_continued;
};

static struct fortran_line read_line(const char *file, int number)
{
	struct fortran_line line = { .text = source_whole_line(file, number) };
	char *text = line.text, *end;
	bool is_fixed = !fnmatch("*.@(f|for|ftn|fpp|f77)", file,
				 FNM_EXTMATCH | FNM_CASEFOLD);

	if (!text || strchr(is_fixed ? "cC*#" : "#", *text) ||
	    strchr("!", text[strspn(text, " \t\r\n")]))
		return line;
	line.code = text;
	if (is_fixed) {
		line.continues = strspn(text, " ") == LABEL_COLUMNS &&
				 text[LABEL_COLUMNS] != '0';
		line.code += line.continues ? LABEL_COLUMNS + 1 : 0;
		return line;
	}
	end = strrchr(text, '&');
	line.is_continued = end &&
			    strchr("!", end[1 + strspn(end + 1, " \t\r\n")]);
	return line;
}

/* The first line of the statement that goes through line @number. */
static int find_start(const char *file, int number)
{
	bool continues = true;
	int start = number;

	for (int at = number; at > 0 && at > number - LINES_MAX; at--) {
		struct fortran_line line = read_line(file, at);

		free(line.text);
		if (!line.code)
			continue;
		if (!continues && !line.is_continued)
			break;
		start = at;
		continues = line.continues;
	}
	return start;
}

static bool scan_statement(struct statement_scan *scanner, const char *file,
			   int start)
{
	bool is_continued = true, found = false;

	for (int at = start; at < start + LINES_MAX; at++) {
		struct fortran_line line = read_line(file, at);
		char *text CLEANUP_FREE = line.text;

		if (!text || (line.code && !is_continued && !line.continues))
			break;
		if (!line.code)
			continue;
		scan(scanner, line.code);
		is_continued = line.is_continued;
		found = true;
	}
	end_term(scanner);
	return found;
}

bool fortran_read_products(struct source *source, uint64_t address,
			   struct fortran_products *products)
{
	struct statement_scan scanner = { 0 };
	char *path CLEANUP_FREE = NULL;
	struct stat status;
	const char *file;
	int line = source_line(source, address, &file);

	if (line)
		path = source_path(unit_folder(source_unit_at(source, address)),
				   file);
	if (!path || stat(path, &status) || status.st_mtime > source->written ||
	    !scan_statement(&scanner, path, find_start(path, line)))
		return false;
	*products = scanner.products;
	return true;
}
