// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Publishes code in each of the ways that LLVM and Julia do, and takes it back in
 * ways that they seldom do. The code gives (x + y) - x or (x - y) - x, which for
 * 1e16 and a half is 0 on SSE.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096UL
#define ADD 0x58
#define SUBTRACT 0x5c
#define CODE_SIZE 17

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __register_frame(const void *table);

const char mark_of_llvm[] = "LLVM ERROR";

static void generate(uint8_t *at, uint8_t operation)
{
	const uint8_t code[CODE_SIZE] = {
		0x66, 0x0f, 0x28,      0xd0, /* movapd %xmm0, %xmm2 */
		0xf2, 0x0f, operation, 0xc1, /* addsd %xmm1, %xmm0 */
		0xf2, 0x0f, SUBTRACT,  0xc2, /* subsd %xmm2, %xmm0 */
		0x90, 0x90, 0x90,      0x90, 0xc3,
	};

	memcpy(at, code, sizeof(code));
}

static double call(const uint8_t *code)
{
	return ((double (*)(double, double))code)(1e16, 0.5);
}

static uint8_t *map(void *at, size_t size, int protection)
{
	return mmap(at, size, protection,
		    MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
}

static uint8_t *publish(uint8_t *page, uint8_t operation)
{
	generate(page, operation);
	mprotect(page, PAGE, PROT_READ | PROT_EXEC);
	return page;
}

static long mapped_pages(void)
{
	char text[64] = "";
	int fd = open("/proc/self/statm", O_RDONLY);

	if (read(fd, text, sizeof(text) - 1) < 0)
		_exit(1);
	close(fd);
	return strtol(text, NULL, 10);
}

/* Each copy would take at least 64 KB of addresses, if none were reused. */
static void churn(void)
{
	long before = 0;
	double sum = 0;

	for (int i = 0; i < 400; i++) {
		uint8_t *page = map(NULL, PAGE, PROT_READ | PROT_WRITE);

		before = i == 10 ? mapped_pages() : before;
		sum += call(publish(page, i % 4 ? ADD : SUBTRACT));
		munmap(page, PAGE);
	}
	printf("%g %s\n", sum, mapped_pages() > before ? "grows" : "steady");
}

static void reopen(void)
{
	uint8_t *page = map(NULL, PAGE, PROT_READ | PROT_WRITE);
	uint8_t original[CODE_SIZE];

	printf("%g ", call(publish(page, ADD)));
	mprotect(page, PAGE, PROT_READ | PROT_WRITE);
	generate(original, ADD);
	printf("%s ", memcmp(page, original, CODE_SIZE) ? "patched" : "intact");
	printf("%g ", call(publish(page, SUBTRACT)));
	map(page, PAGE, PROT_READ | PROT_WRITE);
	printf("%g\n", call(publish(page, ADD)));
}

/* A common entry with absolute pointers, one function, and the end. */
static void describe(const uint8_t *code)
{
	struct table {
		uint32_t common[4], length, distance;
		uint64_t start, size;
		uint32_t end;
	} *table = (struct table *)map(NULL, PAGE, PROT_READ | PROT_WRITE);

	*table = (struct table){ { 12, 0, 0x78010001, 0x08070c10 },
				 20,
				 20,
				 (uintptr_t)code,
				 CODE_SIZE,
				 0 };
	__register_frame(table);
}

static void write_through_proc(void)
{
	uint8_t *page = map(NULL, PAGE, PROT_READ | PROT_EXEC), code[CODE_SIZE];
	int memory = open("/proc/self/mem", O_RDWR);

	for (size_t i = 0; i < 2; i++) {
		generate(code, i ? SUBTRACT : ADD);
		if (pwrite(memory, code, CODE_SIZE, (off_t)(page + 32 * i)) < 0)
			_exit(77);
		describe(page + 32 * i);
		printf("%g ", call(page + 32 * i));
	}
	printf("%g\n", call(page));
}

static void call_in_child(void)
{
	uint8_t *page = publish(map(NULL, PAGE, PROT_READ | PROT_WRITE), ADD);

	if (fork())
		wait(NULL);
	printf("%g\n", call(page));
}

int main(int argc, char **argv)
{
	const char *what = argv[argc - 1];

	if (!strcmp(what, "churn"))
		churn();
	else if (!strcmp(what, "reopen"))
		reopen();
	else if (!strcmp(what, "proc"))
		write_through_proc();
	else
		call_in_child();
	return 0;
}
