// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Does what a JVM does to MXCSR, where there is no JVM. It generates one function
 * that loads the default and one that rounds toward zero, starts a thread, and
 * prints the register as each function leaves it. With an argument it waits first.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "cue.h"

typedef uint32_t stub(void);

static stub *generate(uint8_t *at, const uint32_t *constant)
{
	static const uint8_t code[] = {
		0x49, 0xba, 0,	  0,	0,
		0,    0,    0,	  0,	0, /* movabs $constant, %r10 */
		0x41, 0x0f, 0xae, 0x12, /* ldmxcsr (%r10) */
		0x0f, 0xae, 0x5c, 0x24, 0xfc, /* stmxcsr -4(%rsp) */
		0x8b, 0x44, 0x24, 0xfc, /* mov -4(%rsp), %eax */
		0xc3,
	};

	memcpy(at, code, sizeof(code));
	memcpy(at + 2, &constant, sizeof(constant));
	return (stub *)at;
}

static void *idle(void *unused)
{
	return unused;
}

int main(int argc, char **argv __attribute__((unused)))
{
	static uint32_t standard = 0x1f80, toward_zero = 0x7f80;
	uint8_t *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	stub *enter = generate(page, &standard);
	stub *truncate = generate(page + 64, &toward_zero);
	uint32_t truncating;
	pthread_t thread;

	pthread_create(&thread, NULL, idle, NULL);
	pthread_join(thread, NULL);
	if (argc > 1)
		wait_for_go();
	truncating = truncate();
	printf("%x %x\n", enter(), truncating);
	return 0;
}
