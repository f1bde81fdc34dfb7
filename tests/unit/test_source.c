// SPDX-License-Identifier: LGPL-2.1-or-later
/* This program looks itself up. */
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/util.h"
#include "binary/source/source.h"
#include "unit.h"

static int first_bias(struct dl_phdr_info *info, size_t size, void *bias)
{
	(void)size;
	*(uint64_t *)bias = info->dlpi_addr;
	return 1;
}

static __attribute__((noinline)) uint64_t caller_address(void)
{
	uint64_t bias = 0;

	dl_iterate_phdr(first_bias, &bias);
	return (uintptr_t)__builtin_return_address(0) - 1 - bias;
}

static inline __attribute__((always_inline)) uint64_t inlined(int *line)
{
	return *line = __LINE__, caller_address();
}

static bool take_holds(source_ranges *ranges, uint64_t address)
{
	bool holds = false;

	array_for_each(range, ranges)
		holds |= address >= range->start && address < range->end;
	array_free(ranges);
	return holds;
}

START_TEST(an_address_and_its_lines_lead_to_each_other)
{
	int lines[2];
	uint64_t address = (lines[1] = __LINE__, inlined(&lines[0]));
	struct source_location location;
	source_ranges ranges = {};
	struct source *source = source_open(-1, "/proc/self/exe");

	ck_assert_ptr_nonnull(source);
	ck_assert_int_eq(source_locate(source, address, &location), 0);
	ck_assert_uint_eq(location.frames.count, 2);
	ck_assert_str_eq(location.frames.items[0].function, "inlined");
	for (int i = 0; i < 2; i++) {
		ck_assert_int_eq(location.frames.items[i].line, lines[i]);
		source_find_line(source, "unit/test_source.c", lines[i],
				 &ranges);
		ck_assert(take_holds(&ranges, address));
		source_find_line(source, "source.c", lines[i], &ranges);
		ck_assert(!take_holds(&ranges, address));
	}
	source_find_function(source, "inl*d", &ranges);
	ck_assert(take_holds(&ranges, address));
	source_location_free(&location);
	source_close(source);
}

static const char *const paths[][3] = {
	{ "/a/build", "../src/./x.c", "/a/src/x.c" },
	{ "/a", "/b//x.c", "/b/x.c" },
	{ "./math", "../../s/../x.c", "../../x.c" },
	{ NULL, "a/b/../../../x.c", "../x.c" },
};

START_TEST(paths_are_tidied)
{
	char *path = source_path(paths[_i][0], paths[_i][1]);

	ck_assert_str_eq(path, paths[_i][2]);
	ck_assert(source_path_is(paths[_i][0], paths[_i][1], "x.c"));
	ck_assert(!source_path_is(paths[_i][0], paths[_i][1], "y.c"));
	free(path);
}

START_TEST(lines_of_text_come_in_any_order)
{
	static const char text[] = "one\n\n\t three\tand \r\nfour";
	static const char *const lines[] = { NULL,   "one", "",	 "three and",
					     "four", NULL,  NULL };
	int fd = memfd_create("source", 0);
	uint64_t seed = 0;
	char path[32];

	ck_assert_int_eq(write(fd, text, strlen(text)), strlen(text));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	for (int i = 0; i < 50; i++) {
		int line = (int)(next_random(&seed) % ARRAY_SIZE(lines));
		char *found = source_text(path, line);

		ck_assert_pstr_eq(found, lines[line]);
		free(found);
	}
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, lines_of_text_come_in_any_order);
	tcase_add_test(tests, an_address_and_its_lines_lead_to_each_other);
	tcase_add_loop_test(tests, paths_are_tidied, 0, ARRAY_SIZE(paths));
}
