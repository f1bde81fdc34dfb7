// SPDX-License-Identifier: LGPL-2.1-or-later
/* Undoes what a terminal, an editor and a bug tracker do to pasted output. */
#include <fnmatch.h>
#include <iconv.h>
#include <regex.h>

#include "analysis/report/paste.h"
#include "base/hash.h"
#include "base/tempfile.h"
#include "base/util.h"

#define CHUNK 16384
#define UTF8_MARK "\xef\xbb\xbf"

/* As much of a line as the patterns below look at. */
#define HEAD_BYTES 128

#define DATE "2[0-9]{3}-[0-9]{2}-[0-9]{2}T"

/*
 * What builders put before every line of a log: a date; that after a job and a step,
 * as "gh run view" does; or the seconds, as the Open Build Service does. A program's
 * own lines lose it too, so it must not be able to hold a result.
 */
static const char stamps[] = "^(" DATE "[0-9:.]+Z|"
			     "[^\t]*\t[^\t]*\t" DATE "[0-9:]+\\.[0-9]{7}Z|"
			     "\\[ *[0-9]+s])( |$)";

/* How gzip, xz, zstd and zip begin. Builders offer their logs so. */
static const char *const archives[] = { "\x1f\x8b\x08",
					"\xfd"
					"7zXZ",
					"\x28\xb5\x2f\xfd", "PK\x03\x04" };

static const char *const asides[] = {
	"",	    "```*",   "~~~",	      "...",
	"\\[...]",  "(...)",  "\xe2\x80\xa6", "\\[\xe2\x80\xa6]",
	"\\[snip]", "<snip>", "\x1a",
};

#define LOGIN "[[:alnum:]_.-]+@[[:alnum:]_.-]+"

/* With or without a command: bare, of bash and zsh, then of Windows. */
static const char prompts[] = "^([$%]$|\\$ [^0-9 -]|[%#] \\./|"
			      "(\\([^)]*\\) )?(" LOGIN
			      "(:[~/].*[$#]| .* [$#%])|\\[" LOGIN
			      " .*][$#])( |$)|"
			      "(PS )?[A-Z]:\\\\[^:]*>|PS /.*>)";

struct transcoding {
	int to;
	iconv_t from_utf16; /* or NULL */
	bool bare_returns; /* are what ends its lines */
	char bytes[CHUNK];
	size_t count;
};

/* False once nothing is left to copy. */
static bool fill(FILE *from, struct transcoding *copy)
{
	copy->count +=
		fread(copy->bytes + copy->count, 1, CHUNK - copy->count, from);
	return copy->count && !ferror(from);
}

/* PowerShell's > writes UTF-16, and Notepad a mark before UTF-8. */
static int read_mark(struct transcoding *copy)
{
	char *bytes = copy->bytes;

	for (size_t i = 0; i < ARRAY_SIZE(archives); i++)
		if (!strncmp(bytes, archives[i], strlen(archives[i])))
			return -ENOEXEC;
	if (copy->count >= 2 &&
	    (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2))) {
		copy->from_utf16 = iconv_open("UTF-8", "UTF-16");
		if ((intptr_t)copy->from_utf16 != -1)
			return 0;
		copy->from_utf16 = NULL;
		return -EILSEQ;
	}
	if (copy->count >= 3 && !memcmp(bytes, UTF8_MARK, 3))
		memset(bytes, ' ', 3);
	copy->bare_returns = !memchr(bytes, '\n', copy->count);
	return 0;
}

static int drain(struct transcoding *copy)
{
	char converted[2 * CHUNK], *in = copy->bytes, *out = converted;
	size_t room = sizeof(converted), count = copy->count;

	if (!copy->from_utf16) {
		for (size_t i = 0; copy->bare_returns && i < count; i++)
			if (in[i] == '\r')
				in[i] = '\n';
		copy->count = 0;
		return tempfile_append(copy->to, in, count);
	}
	iconv(copy->from_utf16, &in, &copy->count, &out, &room);
	if (copy->count == count)
		return -EILSEQ;
	memmove(copy->bytes, in, copy->count);
	return tempfile_append(copy->to, converted, out - converted);
}

static int copy_text(FILE *from, int to)
{
	struct transcoding copy = { .to = to };
	int ret = fill(from, &copy) ? read_mark(&copy) : 0;

	while (!ret && !ferror(from) && fill(from, &copy))
		ret = drain(&copy);
	if (ferror(from))
		ret = last_error();
	if (copy.from_utf16)
		iconv_close(copy.from_utf16);
	return ret;
}

int paste_load(const char *path, struct error *error)
{
	FILE *from = strcmp(path, "-") ? fopen(path, "re") : stdin;
	int to, ret;

	if (!from)
		return error_set(error, last_error(), "cannot read %s: %m",
				 path);
	to = tempfile_create(error);
	ret = to < 0 ? 0 : copy_text(from, to);
	if (from != stdin)
		fclose(from);
	if (!ret)
		return to;
	close(to);
	if (ret == -ENOEXEC)
		return error_set(
			error, ret,
			"cannot read %s: it is compressed; unpack it first",
			path);
	if (ret == -EILSEQ)
		return error_set(
			error, ret,
			"cannot read %s: it is damaged UTF-16; save it as UTF-8",
			path);
	return error_set(error, ret, "cannot read %s: %s", path,
			 strerror(-ret));
}

/* As much of @text as the patterns look at, in @head. */
static const char *head_of(char head[HEAD_BYTES + 1], const char *text,
			   size_t length)
{
	*(char *)mempcpy(head, text, MIN(length, HEAD_BYTES)) = '\0';
	return head;
}

static void skip(struct line *line, const char *to)
{
	line->length -= to - line->text;
	line->offset += to - line->text;
	line->text = to;
}

static void skip_stamp(struct line *line)
{
	static regex_t compiled;
	static bool ready;
	char head[HEAD_BYTES + 1];
	regmatch_t stamp;

	/* This is asked of millions of lines too. */
	if (!line->length ||
	    (*line->text != '[' && !memchr(line->text, 'Z', line->length)))
		return;
	ready = ready || !regcomp(&compiled, stamps, REG_EXTENDED);
	head_of(head, line->text, line->length);
	head[strcspn(head, "\r\n")] = '\0';
	if (ready && !regexec(&compiled, head, 1, &stamp, 0))
		skip(line, line->text + stamp.rm_eo);
}

static void trim(struct line *line)
{
	struct tokens tokens;
	struct token token;

	skip_stamp(line);
	tokens = tokens_of(line);
	while (tokens_next(&tokens, &token) && *token.text == '>')
		;
	skip(line, token.text);
	while (line->length && line->text[line->length - 1] &&
	       strchr(" \t\r\n", line->text[line->length - 1]))
		line->length--;
}

static bool is_prompt(const char *head)
{
	static regex_t compiled;
	static bool ready;

	ready = ready || !regcomp(&compiled, prompts, REG_EXTENDED | REG_NOSUB);
	return ready && !regexec(&compiled, head, 0, NULL, 0);
}

static bool is_aside(const struct line *line)
{
	char head[HEAD_BYTES + 1];

	/* Most lines cannot be one, and this is asked of millions. */
	if (line->length &&
	    (!*line->text || !strchr("`~.[(<$%#\xe2\x1a", *line->text)) &&
	    !memchr(line->text, '@', line->length) &&
	    !memchr(line->text, '>', line->length))
		return false;
	head_of(head, line->text, line->length);
	for (size_t i = 0; i < ARRAY_SIZE(asides); i++)
		if (!fnmatch(asides[i], head, 0))
			return true;
	return is_prompt(head);
}

bool paste_next_line(const struct noise *noise, struct lines *lines,
		     struct line *line)
{
	while (noise_next_line(noise, lines, line)) {
		trim(line);
		if (!is_aside(line))
			return true;
	}
	return false;
}

uint64_t paste_hash(const struct noise *noise, const struct line *line)
{
	uint64_t noisy = noise_of_shape(noise, line), hash = 0;
	struct tokens tokens = tokens_of(line);
	struct token token;

	while (tokens_next(&tokens, &token))
		hash = hash_word(hash, noisy & noise_bit(&token) ?
					       0 :
					       token_hash(&token));
	return hash;
}
