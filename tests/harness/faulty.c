// SPDX-License-Identifier: LGPL-2.1-or-later
/* faulty heap|overflow|fault|abort|none: goes wrong unseen, as a supervisor may. */
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void go_wrong(const char *how)
{
	static volatile int width = 32;
	char *block = calloc(1, width);

	if (!strcmp(how, "heap"))
		width = (unsigned char)block[width];
	else if (!strcmp(how, "overflow"))
		width += INT_MAX;
	else if (!strcmp(how, "fault"))
		raise(SIGSEGV);
	else if (!strcmp(how, "abort"))
		abort();
	free(block);
}

int main(int argc, char **argv)
{
	sigset_t all;

	if (argc != 2 || fork())
		return argc != 2;
	setsid();
	closefrom(0);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	/* By now the test is likely to be over. */
	usleep(200000);
	go_wrong(argv[1]);
	_exit(0);
}
