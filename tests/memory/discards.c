// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * discards SCENE: have the kernel bring back some code from the file. It prints
 * (1e16 + 1) - 1e16 before, then from the same function, and from a new one.
 */
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE 4096
#define CODE (PROT_READ | PROT_EXEC)

/* They have a page to themselves, and the first starts 2 bytes before it. */
double first(double large, double small), second(double large, double small);
extern char page[], __executable_start[]; /* NOLINT: the linker's name */
__asm__(".pushsection .text.own, \"ax\"\n"
	".balign 4096\n"
	".skip 4094, 0xcc\n"
	".macro sum name\n"
	".type \\name, @function\n"
	"\\name: .cfi_startproc\n"
	"	addsd %xmm0, %xmm1\n"
	"	subsd %xmm0, %xmm1\n"
	"	movapd %xmm1, %xmm0\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size \\name, . - \\name\n"
	".endm\n"
	"sum first\n"
	"sum second\n"
	".balign 4096\n"
	"page = first + 2\n"
	".popsection");

static void *map_file(void *address, int flags)
{
	return mmap(address, PAGE, CODE, MAP_PRIVATE | flags,
		    open("/proc/self/exe", O_RDONLY),
		    page - __executable_start);
}

/* With the bytes that the file has for the page at @code. */
static int fill(void *memory, const char *code)
{
	return pread(open("/proc/self/exe", O_RDONLY), memory, PAGE,
		     code - __executable_start) != PAGE;
}

static void *map_data(void *address, int flags)
{
	return mmap(address, PAGE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

static int move_here(void *from)
{
	return mremap(from, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page) !=
	       page;
}

static int advise(void)
{
	return madvise(page, 1, MADV_DONTNEED);
}

static int advise_by_number(void)
{
	return (int)syscall(SYS_madvise, page, PAGE, MADV_DONTNEED);
}

static int advise_object(struct dl_phdr_info *object,
			 size_t size __attribute__((unused)),
			 void *unused __attribute__((unused)))
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    !strstr(object->dlpi_name, "vdso") &&
		    syscall(SYS_madvise, start, segment->p_memsz,
			    MADV_DONTNEED))
			return 1;
	}
	return 0;
}

/* That takes the code of madvise() itself too, so see that it is still followed. */
static int advise_everything(void)
{
	return dl_iterate_phdr(advise_object, NULL) || advise();
}

static atomic_int rounds;

static void *keep_advising(void *unused)
{
	for (; rounds < 20; rounds++)
		advise();
	return unused;
}

static int advise_meanwhile(void)
{
	double expected = first(1e16, 1);
	pthread_t thread;
	int wrong = pthread_create(&thread, NULL, keep_advising, NULL);

	while (rounds < 20)
		wrong |= first(1e16, 1) != expected;
	return wrong;
}

static int map_again(void)
{
	return map_file(page, MAP_FIXED) != page;
}

static int move_file_here(void)
{
	return move_here(map_file(NULL, 0));
}

static int move_away(void)
{
	return munmap(mremap(page, PAGE, PAGE,
			     MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL),
		      PAGE);
}

static int move_contents_here(void)
{
	void *memory = map_data(NULL, 0);

	return fill(memory, page) || move_here(memory) ||
	       mprotect(page, PAGE, CODE);
}

/* Other memory must not get the patches. Then the old code is put back. */
static int swap_for_data(void)
{
	static char saved[PAGE], zeroes[PAGE];

	memcpy(saved, page, PAGE);
	if (memcmp(map_data(page, MAP_FIXED), zeroes, PAGE) != 0)
		return 1;
	memcpy(page, saved, PAGE);
	return mprotect(page, PAGE, CODE);
}

/* These two cannot be undone in time. They take all of the first function. */
static int unmap_and_map(void)
{
	return munmap(page - PAGE, 2L * PAGE) ||
	       mmap(page - PAGE, 2L * PAGE, CODE, MAP_PRIVATE | MAP_FIXED,
		    open("/proc/self/exe", O_RDONLY),
		    page - PAGE - __executable_start) == MAP_FAILED;
}

static int read_page_again(char *code)
{
	return fill(map_data(code, MAP_FIXED), code) ||
	       mprotect(code, PAGE, CODE);
}

static int read_again(void)
{
	return read_page_again(page - PAGE) || read_page_again(page);
}

static const struct {
	const char *name;
	int (*run)(void);
} scenes[] = {
	{ "advise", advise },
	{ "by-number", advise_by_number },
	{ "everything", advise_everything },
	{ "meanwhile", advise_meanwhile },
	{ "map", map_again },
	{ "move-file", move_file_here },
	{ "move-away", move_away },
	{ "move-contents", move_contents_here },
	{ "data", swap_for_data },
	{ "unmap", unmap_and_map },
	{ "read", read_again },
};

int main(int argc, char **argv)
{
	printf("%g", first(1e16, 1));
	for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
		if (argc > 1 && !strcmp(scenes[i].name, argv[1]) &&
		    !scenes[i].run())
			return printf("%g%g", first(1e16, 1), second(1e16, 1)) <
			       0;
	return 1;
}
