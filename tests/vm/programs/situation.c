// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * situation queued|alone
 *
 * Changes a child that the scheduler treats in an unusual way, creates the file
 * "ready", waits for the file "go", and says whether the child has the change.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common.h"
#include "pin.h"

#define CHILD_CPU 1

static volatile struct {
	unsigned long rival_turns;
	bool in_place, released;
} * state;

static int gate[2];

static pid_t fork_to_child_cpu(void)
{
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pin(CHILD_CPU);
	}
	return child;
}

/*
 * From Linux 6.12, a thread that has had more than its share of a CPU stays on
 * the run queue when it goes to sleep, until the others have caught up.
 */
static void sleep_while_queued(void)
{
	unsigned long turns;
	char byte;

	if (!fork_to_child_cpu())
		for (;;)
			state->rival_turns++;
	setpriority(PRIO_PROCESS, 0, 19);
	for (turns = state->rival_turns; state->rival_turns == turns;)
		;
	for (volatile int i = 0; i < 50000; i++)
		;
	state->in_place = true;
	if (read(gate[0], &byte, 1) != 1)
		err(1, "read");
}

/* With nohz_full, such a thread is not even interrupted. */
static void spin_alone(void)
{
	while (!state->released)
		state->in_place = true;
}

static void await_place(void)
{
	while (!state->in_place)
		usleep(1000);
	usleep(5000);
}

static void await_go(void)
{
	close(creat("ready", 0644));
	while (access("go", F_OK))
		usleep(20000);
}

int main(int argc, char **argv)
{
	struct register_change change = flush_change();
	struct module *module = must_open();
	struct error error;
	pid_t child;
	int status;

	state = mmap(NULL, sizeof(*state), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (argc != 2 || state == MAP_FAILED || pipe(gate))
		errx(2, "usage: situation queued|alone");
	pin(!CHILD_CPU);

	/* The first change attaches the probes, which takes too long. */
	if (module_set(module, getpid(), 0,
		       &(struct register_change){
			       .mask = { [MAIN_REGISTER] = BIT(FLUSH_SHIFT) } },
		       &error))
		errx(1, "%s", error.text);

	child = fork_to_child_cpu();
	if (!child) {
		(strcmp(argv[1], "queued") ? spin_alone : sleep_while_queued)();
		_exit(!(read_main_register() & BIT(FLUSH_SHIFT)));
	}
	await_place();
	if (module_set(module, child, 0, &change, &error))
		errx(1, "%s", error.text);
	await_go();
	state->released = true;
	if (write(gate[1], "", 1) != 1 || waitpid(child, &status, 0) < 0)
		err(1, "cannot release the child");
	puts(status ? "default" : "flush");
	return 0;
}
