/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BASE_TEXT_H
#define FPMODE_BASE_TEXT_H

#include <stdbool.h>
#include <stdio.h>

#include "base/array.h"

typedef ARRAY(char *) text_list;

/* Append a text that is made as by printf(). Zero or -ENOMEM. */
int text_list_add(text_list *list, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void text_list_free(text_list *list);

/*
 * A copy of @text that is valid UTF-8: other bytes become \xNN, as do control
 * characters unless @keep_controls is set. NULL without memory.
 */
char *text_printable(const char *text, bool keep_controls);

/* Write @word so that a shell would read it back as one word. */
void text_write_quoted(FILE *stream, const char *word);

/*
 * A copy of @command, whose words text_write_quoted() has written, that means
 * the same to a shell and survives a terminal and JSON: it is valid UTF-8, with
 * no control character but newlines. NULL without memory.
 */
char *text_pasteable(const char *command);

#endif
