// SPDX-License-Identifier: LGPL-2.1-or-later
/* Read real ELF files, then damage them at random and rewrite what is left. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "analysis/bisect/site_log.h"
#include "binary/elf/linking.h"
#include "binary/elf/symbols.h"
#include "binary/libc/c_library.h"
#include "binary/source/build.h"
#include "unit.h"

#define ROUNDS 300
#define FUNCTIONS_TRIED 6
#define REWRITTEN_SIZE_MAX 3000

/* The table of a Go 1.20 program with two functions, at .text's start. */
__attribute__((section(".gopclntab"), used, retain)) static const struct {
	uint32_t magic;
	uint8_t padding[2], quantum, word_size;
	uint64_t count, files, text, names, others[3], functions;
	uint32_t pairs[5], records[2][2];
	char strings[20];
} go_table = { 0xfffffff1,
	       { 0 },
	       1,
	       8,
	       2,
	       0,
	       0,
	       108,
	       { 0 },
	       72,
	       { 0, 20, 1, 28, 2 },
	       { { 0, 0 }, { 1, 9 } },
	       "main.one\0main.two" };

static struct binary *open_self(void)
{
	struct binary *binary;

	ck_assert_int_eq(binary_open(&binary, "/proc/self/exe", NULL), 0);
	return binary;
}

START_TEST(functions_agree_with_symbols)
{
	struct binary *binary = open_self();
	uint64_t address = symbol_address(binary, "functions_read");
	const struct function *function;
	function_list functions = { 0 };
	symbol_list symbols = { 0 };
	GElf_Shdr text;

	ck_assert(!functions_read(binary, &functions));
	ck_assert(!symbols_read(binary, &symbols));
	function = functions_find(&functions, address + 1);
	ck_assert(function && function->address == address && !function->flags);
	ck_assert_str_eq(symbols_find(&symbols, address + 1)->name,
			 "functions_read");
	ck_assert_uint_eq(symbols_find(&symbols, address)->size,
			  function->size);
	ck_assert(binary_section(binary, ".text", &text));
	ck_assert_str_eq(symbols_find(&symbols, text.sh_addr + 1)->name,
			 "main.two");
	ck_assert(!is_c_library(binary));
	array_free(&symbols);
	array_free(&functions);
	binary_close(binary);
}
END_TEST

#ifdef __x86_64__
#include "rewrite/x86/passes/list.h"
#include "x86/host.h"

static uint64_t allocate(struct copier_host *host, size_t size, bool executable)
{
	(void)host, (void)size, (void)executable;
	return 1 << 30;
}

static void rewrite(const struct binary *binary, const function_list *functions,
		    const struct function *function)
{
	struct copier_job job = {
		.subject = { .arithmetic =
				     &(struct arithmetic){ .of[SETTING_X87] =
								   true },
			     .binary = binary,
			     .function = function },
		.functions = functions,
		.passes = &(struct pass_list){ .count = 2,
					       .passes = { &copy_pass,
							   &x87_pass } },
		.host = &(struct copier_host){ .allows = allow,
					       .changed = ignore_site,
					       .notice = ignore_notice,
					       .allocate = allocate },
		.arrivals = &(offset_list){ 0 },
	};
	const char *refusal;
	struct copy copy;
	int ret = copy_function(&job, &copy, &refusal);

	ck_assert(!ret || (ret == -ENOTSUP && refusal));
	copy_free(&copy);
}
#else
#define rewrite(binary, functions, function) ((void)0)
#endif

static void read_everything(const struct binary *binary, uint64_t *seed)
{
	function_list functions = { 0 };
	symbol_list symbols = { 0 };
	size_t unsound = 0;
	uint64_t end = 0;

	ck_assert(!functions_read(binary, &functions));
	ck_assert(!c_library_mark(binary, &functions));
	ck_assert(!symbols_read(binary, &symbols));
	build_read(NULL, binary, &(struct function){ 0 });
	build_read(NULL, binary, &(struct function){ .flags = FUNCTION_GO });
	import_name(binary, 1);
	array_for_each(function, &functions) {
		unsound += function->address < end ||
			   !binary_bytes(binary, function->address,
					 function->size);
		end = function->address + function->size;
	}
	array_for_each(symbol, &symbols)
		unsound += strlen(symbol->name) >= binary->size;
	ck_assert_uint_eq(unsound, 0);
	for (int i = 0; functions.count && i < FUNCTIONS_TRIED; i++) {
		const struct function *function =
			&functions.items[next_random(seed) % functions.count];

		if (function->size < REWRITTEN_SIZE_MAX)
			rewrite(binary, &functions, function);
	}
	array_free(&symbols);
	array_free(&functions);
}

/* Damage goes where the parsers look, and often near the start of that. */
static size_t pick_offset(const struct binary *binary, uint64_t *seed)
{
	static const char *const sections[] = { ".eh_frame",  ".eh_frame_hdr",
						".gopclntab", ".dynamic",
						".dynsym",    ".rela.plt",
						".text" };
	size_t which = next_random(seed) % (ARRAY_SIZE(sections) + 2);
	GElf_Shdr part = { .sh_size = 1024 };

	if (which < ARRAY_SIZE(sections))
		ck_assert(binary_section(binary, sections[which], &part));
	else if (which == ARRAY_SIZE(sections))
		part = (GElf_Shdr){ .sh_offset = binary->header.e_shoff,
				    .sh_size = binary->size -
					       binary->header.e_shoff };
	if (next_random(seed) % 2)
		part.sh_size = MIN(part.sh_size, 128);
	return part.sh_offset + next_random(seed) % part.sh_size;
}

static void damage(int fd, const struct binary *intact, uint64_t *seed)
{
	ck_assert(pwrite(fd, intact->image, intact->size, 0) ==
		  (ssize_t)intact->size);
	for (uint64_t left = 1 + next_random(seed) % 40; left; left--) {
		uint64_t choices[] = { 0, UINT64_MAX, next_random(seed) };

		ck_assert(pwrite(fd, &choices[next_random(seed) % 3],
				 1U << next_random(seed) % 4,
				 (off_t)pick_offset(intact, seed)) > 0);
	}
	if (next_random(seed) % 8 == 0)
		ck_assert(!ftruncate(
			fd, (off_t)(next_random(seed) % intact->size)));
}

START_TEST(damaged_files_are_read_or_refused)
{
	const char *wanted = getenv("FPMODE_TEST_ROUNDS");
	unsigned long rounds = wanted ? strtoul(wanted, NULL, 10) : ROUNDS,
		      opened = 0;
	int fd CLEANUP_CLOSE = memfd_create("damaged", 0);
	struct binary *intact = open_self();

	for (uint64_t round = 0; round < rounds; round++) {
		struct error error = { "" };
		struct binary *binary;
		uint64_t seed = round;

		damage(fd, intact, &seed);
		if (binary_open_fd(&binary, fd, "damaged", &error)) {
			ck_assert_ptr_nonnull(strstr(error.text, "damaged"));
			continue;
		}
		/* Every other one is searched for a static C library. */
		binary->has_interpreter = binary->has_dependencies = round % 2;
		read_everything(binary, &seed);
		binary_close(binary);
		opened++;
	}
	ck_assert_uint_gt(opened, rounds / 8);
	binary_close(intact);
}
END_TEST

/* A program may map such a file as code, and zero means that there is no object. */
START_TEST(a_file_that_declares_no_code_has_an_id)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
	} file = { .segment = { .p_type = PT_LOAD, .p_flags = PF_R } };
	struct binary *binary = open_self();
	int fd = memfd_create("data", 0);
	char path[32];

	file.header = binary->header;
	file.header.e_phoff = sizeof(file.header);
	file.header.e_phnum = 1;
	file.header.e_shoff = file.header.e_shnum = file.header.e_shstrndx = 0;
	file.segment.p_filesz = file.segment.p_memsz = sizeof(file);
	binary_close(binary);
	ck_assert_int_eq(write(fd, &file, sizeof(file)), sizeof(file));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	ck_assert_int_eq(binary_open(&binary, path, NULL), 0);
	binary_close(binary);
	ck_assert_uint_ne(site_object_id(path), 0);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_file_that_declares_no_code_has_an_id);
	tcase_add_test(tests, functions_agree_with_symbols);
	tcase_add_test(tests, damaged_files_are_read_or_refused);
}
