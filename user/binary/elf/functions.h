/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_BINARY_ELF_FUNCTIONS_H
#define FPMODE_BINARY_ELF_FUNCTIONS_H

#include "binary/elf/binary.h"

enum function_flag {
	FUNCTION_GO = 0x01,
	/* May be entered anywhere, like the cold part that gcc splits off. */
	FUNCTION_FRAGMENT = 0x02,
	/* Text that no table describes: any number of functions, or data. */
	FUNCTION_UNLISTED = 0x04,
	/* Where signal handlers return to. */
	FUNCTION_SIGNAL_RETURN = 0x08,
	/* Set by c_library_mark(). */
	FUNCTION_C_LIBRARY = 0x10,
	/* Set beside that, in a stripped file, if it may as well be the program's. */
	FUNCTION_UNTOLD = 0x20,
};

struct function {
	uint64_t address;
	uint32_t size;
	uint32_t link_order; /* its place in .eh_frame, from 1; or 0 */
	uint8_t flags;
};

/* Sorted, not overlapping, and wholly inside the file. */
typedef ARRAY(struct function) function_list;

/*
 * All the code in @binary, from .eh_frame, Go's table and the symbols. What a
 * damaged table fails to describe comes out as FUNCTION_UNLISTED.
 */
int functions_read(const struct binary *binary, function_list *functions);

/* Sort, and drop what overlaps another or is not in the file's code. */
void functions_tidy(const struct binary *binary, function_list *functions);

/* The function that holds @address, or NULL. */
struct function *functions_find(const function_list *functions,
				uint64_t address);

/* For a few look-ups, which are far quicker than reading a large file's list. */
struct function_finder {
	const struct binary *binary;
	function_list list; /* read only where the file's own index fails */
};

/* The function that holds @address. It is empty if no table describes one. */
struct function function_around(struct function_finder *finder,
				uint64_t address);

/* How many unused bytes follow an x86-64 function of the list, up to 15. */
unsigned int function_padding(const struct binary *binary,
			      const function_list *functions,
			      const struct function *function);

/* eh_frame.c: append a function for each unwind entry, in the order of linking. */
int eh_frame_read(const struct binary *binary, function_list *functions);

/* The same for an x86-64 table in no file, which a process has at @address. */
int eh_frame_parse(const void *table, size_t size, uint64_t address,
		   function_list *functions);

/* The one that holds @address, or -ENOENT; -ENODATA if the file has no index. */
int eh_frame_find(const struct binary *binary, uint64_t address,
		  struct function *function);

#endif
