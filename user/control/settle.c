// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A thread may have saved a register just before a change, and put it back
 * afterwards: the lazy resolver, libm and swapcontext() all do. So the threads
 * that run are watched for a while, and the change is repeated where it is lost.
 * A process that sleeps throughout is not looked at again.
 */
#include "control/settle.h"

#include "base/clock.h"
#include "base/proc.h"
#include "base/util.h"
#include "binary/elf/traits.h"
#include "control/process.h"

#define MS 1000000ULL

#define LOOK_US 1000
#define PROGRESS_NS 100000 /* a look tells nothing new before that */

/* A change has stayed once it has lasted so long, and for so many looks. */
#define WATCH_NS (20 * MS)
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

struct watched {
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

struct watch {
	const struct live_request *request;
	enum backend backend;
	live_fn *serve;
	struct error *error;
	ARRAY(struct watched) threads;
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
	pid_list tids = { 0 };
	int ret = request->tid ? array_append(&tids, request->tid) :
				 proc_threads(request->pid, &tids);

	array_for_each(tid, &tids) {
		thread.tid = *tid;
		if (!ret && is_awake(proc_state(*tid)))
			ret = array_append(awake, thread);
	}
	array_free(&tids);
	return ret == -ENOMEM ? ret : 0;
}

static struct watched *find_thread(const struct watch *watch, pid_t tid)
{
	if (!watch->sorted)
		return NULL;
	return bsearch(&tid, watch->threads.items, watch->sorted,
		       sizeof(struct watched), compare_tids);
}

static void sort_watched(struct watch *watch)
{
	if (watch->sorted == watch->threads.count)
		return;
	watch->sorted = watch->threads.count;
	qsort(watch->threads.items, watch->sorted, sizeof(struct watched),
	      compare_tids);
}

static void start_anew(struct watched *thread)
{
	thread->set_at_ns = monotonic_ns();
	thread->cpu_at_set_ns = thread->cpu_at_look_ns =
		proc_cpu_ns(thread->tid);
	thread->looks = thread->misses = 0;
	thread->to_repeat = thread->settled = false;
}

static struct watched *add_thread(struct watch *watch, pid_t tid)
{
	struct watched *thread = array_push(&watch->threads);

	if (thread) {
		thread->tid = tid;
		start_anew(thread);
	}
	return thread;
}

static bool is_back_at_nearest(const struct watch *watch,
			       const struct fp_state *state, enum fp_register r)
{
	uint32_t rounding = setting_table[SETTING_ROUND].mask[r];

	return watch->request->change.value[r] & rounding &&
	       !(state->control[r] & rounding);
}

/*
 * libm and casts borrow the rounding direction, the precision and the traps for
 * a moment, so one look without the mode proves nothing, and to repeat the
 * change then would spoil their result. But they leave flushing alone, and on
 * x86 they round to nearest in only one of the two units.
 */
static bool may_be_borrowed(const struct watch *watch,
			    const struct fp_state *state)
{
	static const uint32_t borrowed[FPREG_COUNT] = {
		[FPREG_X87_CW] = 0x0f3f,
		[FPREG_MXCSR] = 0x7f80,
		[FPREG_FPCR] = 0xc09f00,
	};
	struct register_change kept = watch->request->change;

	for_each_register(r)
		kept.mask[r] &= ~borrowed[r];
	return !watch->switches_contexts && fp_state_has(state, &kept) &&
	       !(is_back_at_nearest(watch, state, FPREG_X87_CW) &&
		 is_back_at_nearest(watch, state, FPREG_MXCSR));
}

/* A later `set` or an exec may have ended ours, and has the last word. */
static bool is_as_wanted(const struct watch *watch,
			 const struct thread_state *seen)
{
	const struct register_change *change = &watch->request->change;
	struct register_change policy = seen->policy;

	register_change_merge(&policy, change);
	return fp_state_has(&seen->registers, change) ||
	       (watch->has_policy &&
		(seen->dormant ||
		 memcmp(&policy, &seen->policy, sizeof(policy)) != 0));
}

static bool has_stayed(const struct watched *thread)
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
		return age >= WATCH_NS;
	return cpu >= WATCH_NS && thread->looks >= LOOKS;
}

static void judge(struct watch *watch, struct watched *thread,
		  const struct thread_state *seen)
{
	unsigned int limit = thread->repeats && !thread->borrows ?
				     BORROWED_LOOKS_AGAIN :
				     BORROWED_LOOKS;
	bool lost;

	thread->looks++;
	if (is_as_wanted(watch, seen)) {
		thread->borrows |= thread->misses > 0;
		thread->misses = 0;
		thread->settled = has_stayed(thread);
		return;
	}
	lost = !may_be_borrowed(watch, &seen->registers);
	watch->culprit = thread->tid;
	thread->has_lost_it |= lost;
	thread->to_repeat = ++thread->misses >= limit || lost;
}

/*
 * A thread may be gone, out of reach since an exec, or held by another `get`.
 * The change itself has been made, so none of that is a failure.
 */
static int ask(struct watch *watch, pid_t tid, bool repeat, thread_list *seen)
{
	struct live_request request = { .pid = watch->request->pid,
					.tid = tid,
					.past_handlers = true };
	int ret;

	if (repeat)
		request.change = watch->request->change;
	ret = watch->serve(&request, watch->backend, seen, watch->error);
	return ret == -ENOMEM || (repeat && ret < 0 && ret != -ESRCH) ? ret : 0;
}

static bool one_request_is_cheaper(const struct watch *watch, size_t count)
{
	/* Through ptrace, each request to our own process costs a fork(). */
	return count >
	       (watch->request->pid == getpid() ? 1 : SINGLE_REQUESTS_MAX);
}

static void check_progress(struct watch *watch, struct watched *thread)
{
	char state = proc_state(thread->tid);
	uint64_t cpu = proc_cpu_ns(thread->tid);

	if (state == 'X' || state == 'Z') {
		/* It may have passed the old mode on to a new thread. */
		watch->repeat_all |= thread->misses > 0;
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

static int look_at_watched(struct watch *watch)
{
	thread_list seen = { 0 };
	size_t count = 0;
	int ret = 0;

	array_for_each(thread, &watch->threads) {
		if (!thread->settled)
			check_progress(watch, thread);
		count += thread->to_look;
	}
	if (one_request_is_cheaper(watch, count))
		ret = ask(watch, watch->request->tid, false, &seen);
	else
		array_for_each(thread, &watch->threads)
			if (!ret && thread->to_look)
				ret = ask(watch, thread->tid, false, &seen);
	array_for_each(state, &seen) {
		struct watched *thread = find_thread(watch, state->tid);

		if (thread && thread->to_look) {
			thread->to_look = false;
			judge(watch, thread, state);
		}
	}
	array_for_each(thread, &watch->threads) {
		/* It could not be read. */
		if (thread->to_look)
			thread->settled = ++thread->looks >= CROWDED_LOOKS &&
					  !thread->misses;
		thread->to_look = false;
	}
	array_free(&seen);
	return ret;
}

/* For the threads that have woken or been started since the change. */
static int look_at_others(struct watch *watch)
{
	thread_list seen = { 0 };
	int ret = ask(watch, watch->request->tid, false, &seen);

	array_for_each(state, &seen) {
		struct watched *thread;

		if (ret || is_as_wanted(watch, state) ||
		    find_thread(watch, state->tid))
			continue;
		thread = add_thread(watch, state->tid);
		if (!thread) {
			ret = error_no_memory(watch->error);
			continue;
		}
		judge(watch, thread, state);
		watch->repeat_all |= thread->to_repeat;
	}
	sort_watched(watch);
	array_free(&seen);
	return ret;
}

static int give_up(const struct watch *watch, pid_t tid)
{
	return error_set(
		watch->error, -ECANCELED,
		"the mode does not stay in thread %d, which keeps loading a register that it has saved or chosen itself; start the program with 'fpmode run', and --hold if it chooses",
		tid);
}

static int repeat_where_lost(struct watch *watch)
{
	bool slow = monotonic_ns() - watch->started_ns > PATIENCE_NS;
	unsigned int limit = slow ? SLOW_REPEATS_MAX : REPEATS_MAX;
	thread_list unused = { 0 };
	size_t count = 0;
	int ret = 0;

	array_for_each(thread, &watch->threads) {
		count += thread->to_repeat;
		if (thread->to_repeat && ++thread->repeats > limit)
			return give_up(watch, thread->tid);
	}
	if (watch->repeat_all && ++watch->repeats > limit)
		return give_up(watch, watch->culprit);
	watch->repeat_all |= one_request_is_cheaper(watch, count);
	if (watch->repeat_all)
		ret = ask(watch, watch->request->tid, true, &unused);
	array_for_each(thread, &watch->threads) {
		if (!ret && thread->to_repeat && !watch->repeat_all)
			ret = ask(watch, thread->tid, true, &unused);
		if (thread->to_repeat)
			start_anew(thread);
	}
	if (count || watch->repeat_all)
		watch->set_at_ns = monotonic_ns();
	watch->repeat_all = false;
	array_free(&unused);
	return ret;
}

static bool all_have_settled(const struct watch *watch)
{
	array_for_each(thread, &watch->threads)
		if (!thread->settled)
			return false;
	return monotonic_ns() - watch->set_at_ns >= WATCH_NS;
}

/* A thread that has had no processor time is as good as asleep. */
static bool is_in_doubt(const struct watched *thread)
{
	if (thread->has_lost_it)
		return thread->looks < LOOKS;
	return thread->looks == thread->misses &&
	       (thread->misses || thread->repeats);
}

static int judge_at_deadline(const struct watch *watch)
{
	array_for_each(thread, &watch->threads)
		if (!thread->settled && is_in_doubt(thread))
			return give_up(watch, thread->tid);
	return 0;
}

static int watch_until_settled(struct watch *watch)
{
	for (;;) {
		int ret;

		if (monotonic_ns() - watch->set_at_ns > PATIENCE_NS)
			return judge_at_deadline(watch);
		usleep(LOOK_US);
		ret = look_at_watched(watch) ?: repeat_where_lost(watch);
		if (!ret && all_have_settled(watch))
			ret = look_at_others(watch) ?: repeat_where_lost(watch);
		if (ret || all_have_settled(watch))
			return ret;
	}
}

static int settle(struct watch *watch, const thread_list *awake)
{
	struct program_traits traits;
	char path[PROC_PATH_MAX];
	int ret = 0;

	program_traits_read(&traits,
			    proc_path(path, watch->request->pid, "exe"), "");
	watch->switches_contexts = traits.switches_contexts;
	watch->started_ns = watch->set_at_ns = monotonic_ns();
	array_for_each(thread, awake)
		if (!ret && thread->tid != gettid() &&
		    !add_thread(watch, thread->tid))
			ret = error_no_memory(watch->error);
	sort_watched(watch);
	ret = ret ?: watch_until_settled(watch);
	array_free(&watch->threads);
	return ret;
}

int set_and_settle(const struct live_request *request, enum backend backend,
		   live_fn *serve, struct error *error)
{
	struct watch watch = { .request = request,
			       .backend = backend,
			       .serve = serve,
			       .error = error };
	struct idle_test test = idle_test_start(request->pid);
	struct live_request first = *request;
	thread_list awake = { 0 };
	int ret;

	first.idle = &test;
	ret = serve(&first, backend, &awake, error);
	watch.has_policy = ret != SET_UNTIL_EXEC;
	idle_test_finish(&test);
	if (ret >= 0 && (awake.count || !test.idle))
		ret = settle(&watch, &awake) ?: ret;
	array_free(&awake);
	return ret;
}
