// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * stress TARGET CHANGES SETTERS KIND...
 *
 * Keeps changing TARGET, a build of stress-target.c, which starts two threads of
 * each KIND.
 *
 * Each setter has a field of its own, and counts the changes that it has begun
 * and finished; a thread must see the value of one between those two counts.
 *
 * With no CHANGES it runs until the file "stop" appears, and the module may come
 * and go. Then only corruption and interrupted calls are faults.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common.h"
#include "pin.h"
#include "stress.h"

static pid_t target;

static int judge_report(const struct thread_state *thread, void *context)
{
	const struct counts *finished = context;

	/* Only the first setter reads, and only its own field stands still. */
	judge_field("get",
		    thread->registers.control[MAIN_REGISTER] >> fields[0].shift,
		    0, finished->of[0], finished->of[0]);
	return 0;
}

static int change_once(struct module *module, int setter, struct error *error)
{
	const struct field *field = &fields[setter];
	uint32_t value = ++shared->begun[setter] & field->mask;
	struct register_change change = {
		.mask[MAIN_REGISTER] = field->mask << field->shift,
		.value[MAIN_REGISTER] = value << field->shift,
	};
	int ret;

	if (HOST_ARCH == ARCH_X86 && !setter) {
		change.mask[FPREG_X87_CW] = field->mask << X87_ROUNDING_SHIFT;
		change.value[FPREG_X87_CW] = value << X87_ROUNDING_SHIFT;
	}
	ret = module_set(module, target, 0, &change, error);
	shared->finished[setter]++;
	shared->made += !ret;
	return ret;
}

static void let_target_run(int setter)
{
	char byte;

	usleep(1000);
	if (setter || !shared->wanted[SLEEP])
		return;
	if (write(shared->wake_pipe[1], "", 1) != 1 ||
	    read(shared->awake_pipe[0], &byte, 1) != 1)
		errx(1, "the sleeper has gone");
}

/* Reads the threads as well; they are then settled, unless they are new. */
static int read_back(struct module *module, struct error *error)
{
	struct counts finished = load_counts(shared->finished);
	bool settled = !shared->wanted[THREAD] && !shared->wanted[SIGNAL] &&
		       !shared->wanted[SIGRETURN];
	int ret = module_get(module, target, 0,
			     settled ? judge_report : ignore_thread, &finished,
			     error);

	return ret == -ESRCH && shared->wanted[THREAD] ? 0 : ret;
}

static void run_setter(int setter)
{
	struct module *module = must_open();
	struct error error;

	for (unsigned int i = 0; i < shared->changes; i++) {
		if (change_once(module, setter, &error) ||
		    (!setter && i % 8 == 0 && read_back(module, &error)))
			errx(1, "change %u: %s", i, error.text);
		let_target_run(setter);
	}
}

static void run_setter_until_stopped(int setter)
{
	struct module *module;

	while (access("stop", F_OK)) {
		if (!module_open(&module, NULL)) {
			if (!change_once(module, setter, NULL))
				close(creat("changed", 0644));
			read_back(module, NULL);
			module_close(module);
		}
		let_target_run(setter);
	}
}

static pid_t start_setter(int setter)
{
	pid_t child = fork();

	if (child)
		return child;
	pin(setter);
	setpriority(PRIO_PROCESS, 0, -15);
	if (shared->changes)
		run_setter(setter);
	else
		run_setter_until_stopped(setter);
	exit(0);
}

/* The setters outrank the target, and may finish before some threads have run. */
static void await_last_checks(void)
{
	for (int kind = 0; kind < KINDS; kind++) {
		unsigned int before = shared->checks[kind];

		if (!shared->wanted[kind] || kind == SLEEP)
			continue;
		for (int i = 0; i < 6000 && shared->checks[kind] == before; i++)
			usleep(10000);
	}
}

static bool report(void)
{
	const struct sighting *first = &shared->first_stale;
	bool good = !shared->stale && !shared->corrupt && !shared->interrupted;

	printf("%u changes: %u stale, %u corrupt, %u interrupted; checks:",
	       shared->made, shared->stale, shared->corrupt,
	       shared->interrupted);
	for (int kind = 0; kind < KINDS; kind++) {
		if (shared->wanted[kind])
			printf(" %s %u", kind_names[kind],
			       shared->checks[kind]);
		good &= !shared->wanted[kind] || shared->checks[kind];
	}
	putchar('\n');
	if (shared->stale)
		printf("first stale: %s saw %u after change %u of setter %d\n",
		       first->who, first->value, first->change, first->setter);
	return good;
}

static void await_start(void)
{
	char byte;

	if (read(shared->awake_pipe[0], &byte, 1) != 1)
		errx(1, "the target has not started");
}

static void start_target(const char *program, unsigned int changes,
			 char **kinds)
{
	int fd = memfd_create("stress", 0);

	if (fd < 0 || ftruncate(fd, sizeof(*shared)))
		err(1, "cannot make shared memory");
	map_state(fd);
	shared->changes = changes;
	shared->control_bits = register_table[MAIN_REGISTER].control;
	shared->initial_bits = register_table[MAIN_REGISTER].initial;
	for (; *kinds; kinds++)
		for (int kind = 0; kind < KINDS; kind++)
			shared->wanted[kind] |=
				!strcmp(*kinds, kind_names[kind]);
	if (pipe(shared->wake_pipe) || pipe(shared->awake_pipe))
		err(1, "pipe");

	target = fork();
	if (!target) {
		dup2(fd, STDIN_FILENO);
		execlp(program, program, NULL);
		err(127, "%s", program);
	}
	close(shared->awake_pipe[1]);
	await_start();
}

int main(int argc, char **argv)
{
	pid_t setters[SETTERS_MAX];
	int count, status;
	bool good = true;

	if (argc < 5)
		errx(2, "usage: stress TARGET CHANGES SETTERS KIND...");
	count = MIN(number(argv[3]), SETTERS_MAX);
	start_target(argv[1], number(argv[2]), argv + 4);
	for (int i = 0; i < count; i++)
		setters[i] = start_setter(i);
	for (int i = 0; i < count; i++)
		good &= waitpid(setters[i], &status, 0) > 0 && !status;
	await_last_checks();
	if (waitpid(target, &status, WNOHANG))
		errx(1, "the target has died with status %#x", status);
	kill(target, SIGKILL);
	waitpid(target, NULL, 0);
	return report() && good ? 0 : 1;
}
