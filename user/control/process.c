// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reads and changes running processes, through either back end. */
#include <elf.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/util.h"
#include "control/process.h"
#include "control/settle.h"
#include "base/order.h"
#include "module/module.h"
#include "supervisor/space/reloads.h"

static int append_thread(const struct thread_state *thread, void *threads)
{
	return array_append((thread_list *)threads, *thread);
}

DEFINE_ORDER(compare_threads, struct thread_state, BY(pid) ?: BY(tid))

static void sort_threads(thread_list *threads, size_t first)
{
	if (threads->count > first)
		qsort(threads->items + first, threads->count - first,
		      sizeof(*threads->items), compare_threads);
}

struct outcome {
	int ret;
	struct error error;
};

static void visit_parent(const struct live_request *request, int start,
			 int file, struct outcome *outcome)
{
	thread_list threads = { 0 };
	eventfd_t go;

	if (eventfd_read(start, &go))
		_exit(1);
	outcome->ret =
		live_attach(request, &threads, &outcome->error) ?:
			thread_list_write(&threads, file, &outcome->error);
	_exit(0);
}

/* No thread can trace its own process, so a child does it. */
static int attach_to_self(const struct live_request *request,
			  thread_list *threads, struct error *error)
{
	struct outcome *outcome = mmap(NULL, sizeof(*outcome),
				       PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int file CLEANUP_CLOSE = memfd_create("fpmode-threads", MFD_CLOEXEC);
	int start CLEANUP_CLOSE = eventfd(0, EFD_CLOEXEC), ret;
	pid_t child;

	if (outcome == MAP_FAILED)
		return error_set(error, last_error(),
				 "cannot start a helper: %m");
	*outcome = (struct outcome){ -ECHILD,
				     { "cannot start a helper process" } };
	child = file < 0 || start < 0 ? -1 : fork();
	if (!child)
		visit_parent(request, start, file, outcome);
	if (child > 0) {
		prctl(PR_SET_PTRACER, child);
		eventfd_write(start, 1);
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	}
	ret = outcome->ret ? error_set(error, outcome->ret, "%s",
				       outcome->error.text) :
			     thread_list_read(threads, file);
	munmap(outcome, sizeof(*outcome));
	return ret;
}

static int ask_module(struct module *module, const struct live_request *request,
		      thread_list *threads, struct error *error)
{
	int ret;

	if (register_change_is_empty(&request->change))
		return module_get(module, request->pid, request->tid,
				  append_thread, threads, error);
	ret = module_set(module, request->pid, request->tid, &request->change,
			 error);
	if (!ret && request->idle && list_awake_threads(request, threads))
		return error_no_memory(error);
	return ret;
}

static int ask_ptrace(const struct live_request *request, thread_list *threads,
		      struct error *error)
{
	/* A process has one tracer, and can name only one to Yama. */
	static pthread_mutex_t own_process = PTHREAD_MUTEX_INITIALIZER;
	int ret;

	if (request->pid == getpid()) {
		pthread_mutex_lock(&own_process);
		ret = attach_to_self(request, threads, error);
		pthread_mutex_unlock(&own_process);
	} else {
		ret = live_attach(request, threads, error);
	}
	if (ret || register_change_is_empty(&request->change))
		return ret;
	return SET_UNTIL_EXEC;
}

/*
 * The module's test of permission is not quite ptrace's: CAP_SYS_PTRACE alone
 * does not pass it, for one. If both refuse, the module's reason is given.
 */
static int ask_either(struct module *module, const struct live_request *request,
		      thread_list *threads, struct error *error)
{
	size_t first = threads->count;
	int refusal = ask_module(module, request, threads, error), ret;
	struct error unused;

	if (refusal >= 0 || refusal == -ESRCH)
		return refusal;
	threads->count = first;
	ret = ask_ptrace(request, threads, &unused);
	return ret < 0 ? refusal : ret;
}

/* A supervisor has made the change, and the module has a policy to match. */
static int update_policy(const struct live_request *request,
			 enum backend backend, thread_list *threads,
			 struct error *error)
{
	struct module *module CLEANUP_MODULE = NULL;
	int ret = module_open(&module, error) ?:
			  ask_module(module, request, threads, error);

	/* At exec and in handlers the supervisor's settings come last anyway. */
	return backend == BACKEND_MODULE ? ret : 0;
}

/*
 * A supervisor would undo a change that it had not heard of, so it is asked
 * first, and the module as well if that holds a policy for the process.
 */
static int serve(const struct live_request *request, enum backend backend,
		 thread_list *threads, struct error *error)
{
	bool reading = register_change_is_empty(&request->change),
	     beside_module = false;
	struct module *module CLEANUP_MODULE = NULL;
	int ret = backend_open(backend, &module, error);

	if (ret)
		return ret;
	ret = live_ask_supervisor(request, threads, &beside_module, error);
	if (!ret && beside_module && !reading)
		return update_policy(request, backend, threads, error);
	if (ret != -ENOTCONN)
		return ret;
	if (backend == BACKEND_MODULE)
		return ask_module(module, request, threads, error);
	return module ? ask_either(module, request, threads, error) :
			ask_ptrace(request, threads, error);
}

static int check_target(const struct process_target *target,
			struct error *error)
{
	struct proc_status status;

	if (target->pid <= 0 || target->tid < 0)
		return error_set(error, -EINVAL,
				 "a process id must be above zero");
	if (!proc_status(target->pid, &status) && status.tgid != target->pid)
		return error_set(
			error, -ESRCH,
			"it is a thread of process %d; name that, with --tid for just this thread",
			status.tgid);
	return 0;
}

int process_get(const struct process_target *target, thread_list *threads,
		struct error *error)
{
	struct live_request request = { .pid = target->pid,
					.tid = target->tid };
	size_t first = threads->count;
	int ret = check_target(target, error) ?:
			  serve(&request, target->backend, threads, error);

	if (ret)
		threads->count = first;
	sort_threads(threads, first);
	return ret;
}

int process_resolve_mode(const struct mode *mode, struct plan *plan,
			 struct error *error)
{
	int ret = plan_for_host(mode, plan, error);

	if (ret)
		return ret;
	for (enum setting_id id = SETTING_ONLY; id <= SETTING_HOLD; id++)
		if (mode_names(mode, id))
			return error_set(
				error, -EINVAL,
				"--%s works only from the start; use 'fpmode run'",
				setting_table[id].name);
	if (arithmetic_exceeds_x87(&plan->arithmetic) ||
	    mode_names(mode, SETTING_HIDE_CPU) ||
	    mode_names(mode, SETTING_LIBM))
		return error_set(
			error, -EINVAL,
			"a running process takes only register settings; use 'fpmode run' for arithmetic ones");
	if (register_change_is_empty(&plan->registers))
		return error_set(
			error, -EINVAL,
			"nothing to change; name a register setting such as --flush");
	return 0;
}

/* The reloads that would undo a change: see reloads.h. */
static void find_reloads(reload_list *reloads,
			 const struct process_target *target, bool compat)
{
	thread_list threads CLEANUP_ARRAY = {};
	struct error unused;

	reloads_find(reloads, target->pid, compat);
	if (!reloads->count ||
	    reloads_keep(reloads, register_table[FPREG_MXCSR].initial))
		return;
	/* An earlier change has given them its mode. */
	process_get(target, &threads, &unused);
	array_for_each(thread, &threads)
		if (reloads_keep(reloads,
				 thread->registers.control[FPREG_MXCSR]))
			return;
	reloads->count = 0;
}

unsigned int process_caveats(pid_t pid, const struct plan *plan)
{
	struct program_traits traits = process_traits(pid);
	unsigned int caveats = traits.switches_contexts ? CAVEAT_CONTEXTS : 0;

	if (traits.is_jvm && change_concerns_reloads(&plan->registers) &&
	    !reloads_have(pid, traits.machine == EM_386, &plan->registers))
		caveats |= CAVEAT_JVM;
	return caveats;
}

int process_set(const struct process_target *target, const struct mode *mode,
		struct error *error)
{
	struct live_request request = { .pid = target->pid,
					.tid = target->tid };
	static const struct register_change none;
	reload_list reloads CLEANUP_ARRAY = {};
	struct program_traits traits;
	struct plan plan = { 0 };
	int ret = process_resolve_mode(mode, &plan, error) ?:
			  check_target(target, error);

	if (ret)
		return ret;
	traits = process_traits(target->pid);
	if (traits.is_jvm && change_enables_traps(&plan.registers))
		return error_set(error, -EOPNOTSUPP, "it " JVM_REFUSES_TRAPS);
	if (plan.arithmetic.of[SETTING_X87] && traits.machine == EM_X86_64)
		return error_set(
			error, -EINVAL,
			"it is an x86-64 program, whose SSE code only 'fpmode run' can move to the x87; --x87-precision sets the register alone");
	request.change = plan.registers;
	if (!target->tid && request.change.mask[FPREG_MXCSR])
		find_reloads(&reloads, target, traits.machine == EM_386);
	/* First, or a thread could lose the mode before it has settled. */
	reloads_change(&reloads, target->pid, &request.change);
	ret = set_and_settle(&request, target->backend, serve, error);
	if (ret < 0)
		reloads_change(&reloads, target->pid, &none);
	return ret;
}

int process_list(bool all, thread_list *threads, struct error *error)
{
	struct module *module CLEANUP_MODULE = NULL;
	struct error why;
	int ret = module_open(&module, &why);

	if (ret)
		return error_set(
			error, ret,
			"only the module can read every process without stopping it, and 'fpmode get PID' reads one; %s",
			why.text);
	ret = module_dump(module, all, append_thread, threads, error);
	sort_threads(threads, 0);
	return ret;
}
