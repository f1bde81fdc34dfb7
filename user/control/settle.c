// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Makes a change to a running process stay. A thread may have saved a register
 * just before a change, and put it back afterwards: the lazy resolver, libm and
 * swapcontext() all do. So the threads that run are checked for a while, and
 * the change is repeated where it is lost. A process that sleeps throughout is
 * not looked at again.
 */
#include "control/settle.h"

#include "base/clock.h"
#include "base/proc.h"
#include "base/util.h"
#include "control/process.h"

#define MS 1000000ULL

#define LOOK_US 1000
#define PROGRESS_NS 100000 /* a look tells nothing new before that */

/* A change has stayed once it has lasted so long, and for so many looks. */
#define SETTLE_NS (20 * MS)
#define LOOKS 16
#define LOOKS_MAX 256
/* On a crowded machine, this is enough for a thread that has never lost it. */
#define CROWDED_NS (1000 * MS)
#define CROWDED_LOOKS 2

/* So many looks without the mode show that it is not just borrowed. */
#define BORROWED_LOOKS 32
#define BORROWED_LOOKS_AGAIN 4

#define REPEATS_MAX 256
#define SLOW_REPEATS_MAX 64 /* if they take longer than our patience */
#define PATIENCE_NS (10000 * MS)

/* More threads than this are served in one request for all. */
#define SINGLE_REQUESTS_MAX 8

struct settling_thread {
	pid_t tid;
	uint64_t set_at_ns;
	uint64_t cpu_at_set_ns, cpu_at_look_ns;
	unsigned int looks; /* since the last change */
	unsigned int misses; /* the last so many looks did not show the mode */
	unsigned int repeats;
	bool has_lost_it; /* beyond doubt, at some time */
	bool borrows; /* the mode has come back by itself */
	bool runnable;
	bool to_look, to_repeat, settled;
};

struct settling {
	const struct live_request *request;
	enum backend backend;
	live_fn *serve;
	struct error *error;
	ARRAY(struct settling_thread) threads;
	size_t sorted; /* so many of them are in the order of their tids */
	uint64_t started_ns, set_at_ns;
	unsigned int repeats; /* for all threads at once */
	pid_t culprit; /* the last that was seen without the mode */
	bool repeat_all;
	bool has_policy;
	bool switches_contexts;
};

/* One that waits for a page, as the lazy resolver may, is about to go on. */
static bool is_awake(char state)
{
	return state == 'R' || state == 'D';
}

int list_awake_threads(const struct live_request *request, thread_list *awake)
{
	struct thread_state thread = { .pid = request->pid };
	pid_list tids CLEANUP_ARRAY = {};
	int ret = request->tid ? array_append(&tids, request->tid) :
				 proc_threads(request->pid, &tids);

	array_for_each(tid, &tids) {
		thread.tid = *tid;
		if (!ret && is_awake(proc_state(*tid)))
			ret = array_append(awake, thread);
	}
	return ret == -ENOMEM ? ret : 0;
}

static struct settling_thread *find_thread(const struct settling *settling,
					   pid_t tid)
{
	if (!settling->sorted)
		return NULL;
	return bsearch(&tid, settling->threads.items, settling->sorted,
		       sizeof(struct settling_thread), compare_tids);
}

static void sort_threads(struct settling *settling)
{
	if (settling->sorted != settling->threads.count)
		array_sort(&settling->threads, compare_tids);
	settling->sorted = settling->threads.count;
}

static void start_anew(struct settling_thread *thread)
{
	thread->set_at_ns = monotonic_ns();
	thread->cpu_at_set_ns = thread->cpu_at_look_ns =
		proc_cpu_ns(thread->tid);
	thread->looks = thread->misses = 0;
	thread->to_repeat = thread->settled = false;
}

static struct settling_thread *add_thread(struct settling *settling, pid_t tid)
{
	struct settling_thread *thread = array_push(&settling->threads);

	if (thread) {
		thread->tid = tid;
		start_anew(thread);
	}
	return thread;
}

static bool is_back_at_nearest(const struct settling *settling,
			       const struct fp_state *state, enum fp_register r)
{
	uint32_t rounding = setting_table[SETTING_ROUND].mask[r];

	return settling->request->change.value[r] & rounding &&
	       !(state->control[r] & rounding);
}

/*
 * libm and casts borrow the rounding direction, the precision and the traps for
 * a moment, so one look without the mode proves nothing, and to repeat the
 * change then would spoil their result. But they leave flushing alone, and on
 * x86 they round to nearest in only one of the two units.
 */
static bool may_be_borrowed(const struct settling *settling,
			    const struct fp_state *state)
{
	static const uint32_t borrowed[FPREG_COUNT] = {
		[FPREG_X87_CW] = 0x0f3f,
		[FPREG_MXCSR] = 0x7f80,
		[FPREG_FPCR] = 0xc09f00,
	};
	struct register_change kept = settling->request->change;

	for_each_register(r)
		kept.mask[r] &= ~borrowed[r];
	return !settling->switches_contexts && fp_state_has(state, &kept) &&
	       !(is_back_at_nearest(settling, state, FPREG_X87_CW) &&
		 is_back_at_nearest(settling, state, FPREG_MXCSR));
}

/* A later `set` or an exec may have replaced this change, and then that stands. */
static bool is_as_wanted(const struct settling *settling,
			 const struct thread_state *seen)
{
	const struct register_change *change = &settling->request->change;
	struct register_change policy = seen->policy;

	register_change_merge(&policy, change);
	return fp_state_has(&seen->registers, change) ||
	       (settling->has_policy &&
		(seen->dormant ||
		 memcmp(&policy, &seen->policy, sizeof(policy)) != 0));
}

static bool has_stayed(const struct settling_thread *thread)
{
	uint64_t age = monotonic_ns() - thread->set_at_ns;
	uint64_t cpu = thread->cpu_at_look_ns - thread->cpu_at_set_ns;

	/* Each repeat may have mended one of several contexts that take turns. */
	if (thread->has_lost_it &&
	    thread->looks < MIN(LOOKS * (thread->repeats + 1), LOOKS_MAX))
		return false;
	if (age >= CROWDED_NS && thread->looks >= CROWDED_LOOKS)
		return true;
	if (!thread->runnable)
		return age >= SETTLE_NS;
	return cpu >= SETTLE_NS && thread->looks >= LOOKS;
}

static void judge(struct settling *settling, struct settling_thread *thread,
		  const struct thread_state *seen)
{
	unsigned int limit = thread->repeats && !thread->borrows ?
				     BORROWED_LOOKS_AGAIN :
				     BORROWED_LOOKS;
	bool lost;

	thread->looks++;
	if (is_as_wanted(settling, seen)) {
		thread->borrows |= thread->misses > 0;
		thread->misses = 0;
		thread->settled = has_stayed(thread);
		return;
	}
	lost = !may_be_borrowed(settling, &seen->registers);
	settling->culprit = thread->tid;
	thread->has_lost_it |= lost;
	thread->to_repeat = ++thread->misses >= limit || lost;
}

/*
 * A thread may be gone, out of reach since an exec, or held by another `get`.
 * The change itself has been made, so none of that is a failure.
 */
static int ask(struct settling *settling, pid_t tid, bool repeat,
	       thread_list *seen)
{
	struct live_request request = { .pid = settling->request->pid,
					.tid = tid,
					.past_handlers = true };
	int ret;

	if (repeat)
		request.change = settling->request->change;
	ret = settling->serve(&request, settling->backend, seen,
			      settling->error);
	return ret == -ENOMEM || (repeat && ret < 0 && ret != -ESRCH) ? ret : 0;
}

static bool one_request_is_cheaper(const struct settling *settling,
				   size_t count)
{
	/* Through ptrace, each request to our own process costs a fork(). */
	return count >
	       (settling->request->pid == getpid() ? 1 : SINGLE_REQUESTS_MAX);
}

static void check_progress(struct settling *settling,
			   struct settling_thread *thread)
{
	char state = proc_state(thread->tid);
	uint64_t cpu = proc_cpu_ns(thread->tid);

	if (state == 'X' || state == 'Z') {
		/* It may have passed the old mode on to a new thread. */
		settling->repeat_all |= thread->misses > 0;
		thread->settled = true;
		return;
	}
	/* Uninterruptible sleep may also last for ever. */
	thread->runnable = monotonic_ns() - thread->set_at_ns < CROWDED_NS ?
				   is_awake(state) :
				   state == 'R';
	thread->to_look = !thread->runnable ||
			  cpu - thread->cpu_at_look_ns >= PROGRESS_NS;
	if (thread->to_look)
		thread->cpu_at_look_ns = cpu;
}

static int look_at_unsettled(struct settling *settling)
{
	thread_list seen CLEANUP_ARRAY = {};
	size_t count = 0;
	int ret = 0;

	array_for_each(thread, &settling->threads) {
		if (!thread->settled)
			check_progress(settling, thread);
		count += thread->to_look;
	}
	if (one_request_is_cheaper(settling, count))
		ret = ask(settling, settling->request->tid, false, &seen);
	else
		array_for_each(thread, &settling->threads)
			if (!ret && thread->to_look)
				ret = ask(settling, thread->tid, false, &seen);
	array_for_each(state, &seen) {
		struct settling_thread *thread =
			find_thread(settling, state->tid);

		if (thread && thread->to_look) {
			thread->to_look = false;
			judge(settling, thread, state);
		}
	}
	array_for_each(thread, &settling->threads) {
		/* It could not be read. */
		if (thread->to_look)
			thread->settled = ++thread->looks >= CROWDED_LOOKS &&
					  !thread->misses;
		thread->to_look = false;
	}
	return ret;
}

/* For the threads that have woken or been started since the change. */
static int look_at_others(struct settling *settling)
{
	thread_list seen CLEANUP_ARRAY = {};
	int ret = ask(settling, settling->request->tid, false, &seen);

	array_for_each(state, &seen) {
		struct settling_thread *thread;

		if (ret || is_as_wanted(settling, state) ||
		    find_thread(settling, state->tid))
			continue;
		thread = add_thread(settling, state->tid);
		if (!thread)
			return error_no_memory(settling->error);
		judge(settling, thread, state);
		settling->repeat_all |= thread->to_repeat;
	}
	sort_threads(settling);
	return ret;
}

static int give_up(const struct settling *settling, pid_t tid)
{
	return error_set(
		settling->error, -ECANCELED,
		"the mode does not stay in thread %d, which keeps loading a register that it has saved or chosen itself; start the program with 'fpmode run', and --hold if it chooses",
		tid);
}

static int repeat_where_lost(struct settling *settling)
{
	bool slow = monotonic_ns() - settling->started_ns > PATIENCE_NS;
	unsigned int limit = slow ? SLOW_REPEATS_MAX : REPEATS_MAX;
	thread_list unused CLEANUP_ARRAY = {};
	size_t count = 0;
	int ret = 0;

	array_for_each(thread, &settling->threads) {
		count += thread->to_repeat;
		if (thread->to_repeat && ++thread->repeats > limit)
			return give_up(settling, thread->tid);
	}
	if (settling->repeat_all && ++settling->repeats > limit)
		return give_up(settling, settling->culprit);
	settling->repeat_all |= one_request_is_cheaper(settling, count);
	if (settling->repeat_all)
		ret = ask(settling, settling->request->tid, true, &unused);
	array_for_each(thread, &settling->threads) {
		if (!ret && thread->to_repeat && !settling->repeat_all)
			ret = ask(settling, thread->tid, true, &unused);
		if (thread->to_repeat)
			start_anew(thread);
	}
	if (count || settling->repeat_all)
		settling->set_at_ns = monotonic_ns();
	settling->repeat_all = false;
	return ret;
}

static bool all_have_settled(const struct settling *settling)
{
	array_for_each(thread, &settling->threads)
		if (!thread->settled)
			return false;
	return monotonic_ns() - settling->set_at_ns >= SETTLE_NS;
}

/* A thread that has had no processor time is as good as asleep. */
static bool is_in_doubt(const struct settling_thread *thread)
{
	if (thread->has_lost_it)
		return thread->looks < LOOKS;
	return thread->looks == thread->misses &&
	       (thread->misses || thread->repeats);
}

static int judge_at_deadline(const struct settling *settling)
{
	array_for_each(thread, &settling->threads)
		if (!thread->settled && is_in_doubt(thread))
			return give_up(settling, thread->tid);
	return 0;
}

static int look_until_settled(struct settling *settling)
{
	for (;;) {
		int ret;

		if (monotonic_ns() - settling->set_at_ns > PATIENCE_NS)
			return judge_at_deadline(settling);
		usleep(LOOK_US);
		ret = look_at_unsettled(settling) ?:
						    repeat_where_lost(settling);
		if (!ret && all_have_settled(settling))
			ret = look_at_others(settling) ?:
				      repeat_where_lost(settling);
		if (ret || all_have_settled(settling))
			return ret;
	}
}

struct program_traits process_traits(pid_t pid)
{
	struct program_traits traits;
	char path[PROC_PATH_MAX];

	program_traits_read(&traits, proc_path(path, pid, "exe"), "");
	return traits;
}

static int settle(struct settling *settling, const thread_list *awake)
{
	int ret = 0;

	settling->switches_contexts =
		process_traits(settling->request->pid).switches_contexts;
	settling->started_ns = settling->set_at_ns = monotonic_ns();
	array_for_each(thread, awake)
		if (!ret && thread->tid != gettid() &&
		    !add_thread(settling, thread->tid))
			ret = error_no_memory(settling->error);
	sort_threads(settling);
	ret = ret ?: look_until_settled(settling);
	array_free(&settling->threads);
	return ret;
}

int set_and_settle(const struct live_request *request, enum backend backend,
		   live_fn *serve, struct error *error)
{
	struct settling settling = { .request = request,
				     .backend = backend,
				     .serve = serve,
				     .error = error };
	struct idle_test test = idle_test_start(request->pid);
	struct live_request first = *request;
	thread_list awake CLEANUP_ARRAY = {};
	int ret;

	first.idle = &test;
	ret = serve(&first, backend, &awake, error);
	settling.has_policy = ret != SET_UNTIL_EXEC;
	idle_test_finish(&test);
	if (ret >= 0 && (awake.count || !test.idle))
		ret = settle(&settling, &awake) ?: ret;
	return ret;
}
