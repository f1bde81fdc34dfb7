// SPDX-License-Identifier: LGPL-2.1-or-later
/* Print what the kernel says to a request for a shadow stack. */
#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARCH_SHSTK_ENABLE 0x5001
#define ARCH_SHSTK_SHSTK 1

/* It must not return from any function that it was in when it got one. */
int main(void)
{
	long result = -EINVAL;

#ifdef __x86_64__
	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "0"(SYS_arch_prctl), "D"(ARCH_SHSTK_ENABLE),
			   "S"(ARCH_SHSTK_SHSTK)
			 : "rcx", "r11", "memory");
#endif
	if (result == -EINVAL)
		puts("unknown");
	else
		puts(result == -EPERM ? "forbidden" : "allowed");
	_exit(fflush(stdout));
}
