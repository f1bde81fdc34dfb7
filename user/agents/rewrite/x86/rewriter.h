/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_REWRITE_X86_REWRITER_H
#define FPMODE_AGENTS_REWRITE_X86_REWRITER_H

/* What the files of the rewriting agent share. */
#include "agents/rewrite/agent.h"
#include "agents/rewrite/x86/frame.h"
#include "agents/rewrite/x86/scope.h"
#include "rewrite/x86/copier.h"
#include "rewrite/x86/copier/prefilter.h"
#include "rewrite/x86/passes/hide_cpu.h"
#include "rewrite/x86/passes/list.h"
#include "rewrite/x86/passes/system_calls.h"
#include "supervisor/space/remote.h"
#include "supervisor/space/space.h"

/* Why a function is looked at when it first runs. */
enum interest {
	INTEREST_PASS = 1,
	INTEREST_GS = 2, /* it may take %gs for the program */
	INTEREST_GS_SPENT = 4, /* it has been found not to */
	INTEREST_SPENT = 8, /* some process has found nothing in it to change */
};

/* A page with arithmetic, in text that no table lists and that has been refused. */
struct awaited_page {
	const struct function *function;
	uint64_t address;
};

/* The agent's data for a file. */
struct image {
	const struct binary *binary; /* NULL until it has been read */
	function_list functions;
	uint8_t *interests; /* for each function */
	struct routine *routines; /* the same, or NULL if there are none */
	struct shared_copy **kept; /* the same: its copy for later processes */
	unsigned int loads; /* by how many processes, or how often by one */
	uint64_t interesting_size; /* of those that are not spent */
	uint64_t close_hook; /* where a loader has just closed a library; or zero */
	unsigned int release; /* as in struct library */
	ARRAY(struct awaited_page) awaited;
	struct scope scope;
	struct source *source; /* once a pass has asked for it */
	bool is_damaged, is_llvm;
	bool names_arch_prctl, knows_arch_prctl;
};

/* Its data for an object that can be rewritten: what this process has done to it. */
struct tally {
	unsigned int rewritten, sites, refused;
};

/* A signal handler that has not returned. Processes share it after fork(). */
struct interruption {
	unsigned int references;
	uint16_t mark;
	int signal;
	bool is_fault; /* of the instruction at @pc */
	uint64_t frame; /* the stack pointer at its first instruction */
	uint64_t sp, pc;
	uint64_t shown_pc; /* what the handler was told */
	uint8_t vectors[sizeof((struct fxsave){ 0 }.vectors)]; /* at a fault */
	struct thread_controls controls; /* with the copy's bits, if it had any */
	uint8_t saved[THREAD_SAVED_SIZE];
};

struct interruptions {
	ARRAY(struct interruption *) all; /* oldest first */
	size_t survivors; /* of the last search for dead ones */
	unsigned int serial;
};

/* Its data for an address space. */
struct rewritten_space {
	ARRAY(uint64_t) spare_areas; /* for threads */
	uint64_t code_ranges; /* the address of that list */
	size_t code_range_count;
	ARRAY(uint64_t) excused; /* starts of mappings that are no escapes */
	struct interruptions interruptions;
	unsigned int protections_seen, modules;
	bool has_llvm;
	bool knows_jit; /* it has been reported, or need not be */
	bool forked;
	bool is_reported;
	bool is_ready_for_sandbox;
	bool has_tried_faulting, faults_at_cpuid;
	bool is_native; /* it is i386 code, or all its code has been put back */
};

struct random_stream {
	uint64_t seed, draws;
};

struct rewritten_thread {
	uint64_t area;
	struct random_stream stream;
	bool has_faulted; /* for the signal that is being delivered */
	bool faults_at_cpuid;
	/* The reasons to stop at its system calls; the numbers count stops. */
	bool in_loader;
	unsigned int gs_stops, return_stops;
};

#define BATCH_SIZE (64 << 10)

/* In the order in which they must reach the process. */
enum write_kind {
	WRITE_COPY,
	WRITE_TRAMPOLINE,
	WRITE_PATCH,
	WRITE_KINDS
};

/* Writes that lie close together, and the bytes between them. */
struct write_batch {
	uint64_t start, end;
	uint8_t bytes[BATCH_SIZE];
};

struct rewriter {
	struct agent agent;
	const struct plan *plan;
	struct rewrite_options options;
	struct pass_list passes;
	struct scanner scanner, c_library_scanner, gs_scanner;
	bool follows_loader; /* for a pass that precedes relocation */
	bool forbids_shadow_stacks;
	size_t kept_size; /* of all the kept copies */
	struct scope_search search;
	struct write_batch batches[WRITE_KINDS];
	struct random_stream first_stream;
	/* Of the thread that was last forgotten, which may be executing a program. */
	struct random_stream ended_stream;
	pid_t ended_pid;
	bool has_had_program, has_dumped;
};

static inline struct rewriter *rewriter_of(const struct agent *agent)
{
	return container_of(agent, struct rewriter, agent);
}

static inline struct rewritten_thread *
thread_of(const struct rewriter *rewriter, const struct task *task)
{
	return task->data[rewriter->agent.slot];
}

static inline struct rewritten_space *space_of(const struct rewriter *rewriter,
					       const struct task *task)
{
	return task_space(task)->data[rewriter->agent.slot];
}

static inline struct tally *tally_of(const struct rewriter *rewriter,
				     const struct object *object)
{
	return object->data[rewriter->agent.slot];
}

/* NULL unless there is an object, and it can be rewritten. */
static inline struct image *image_of(const struct rewriter *rewriter,
				     const struct object *object)
{
	if (!object || !tally_of(rewriter, object))
		return NULL;
	return object->file->data[rewriter->agent.slot];
}

/* Turn system call stops on or off, as the thread's state asks. */
void update_syscall_stops(struct rewriter *rewriter, struct task *task);

/* image.c */
/* What is known of @file, which is read on the first call. NULL without memory. */
struct image *image_get(struct rewriter *rewriter, const struct task *task,
			struct mapped_file *file);
void image_forget(struct agent *agent, struct mapped_file *file);
/* Count a load of it. */
void image_note_load(const struct rewriter *rewriter, struct image *image);
void image_mark_spent(struct image *image, const struct function *function);
/* If there is room. It takes the place of an older one. */
void image_keep_copy(struct rewriter *rewriter, struct image *image,
		     const struct function *function,
		     struct shared_copy *shared);

static inline uint8_t interest_in(const struct image *image,
				  const struct function *function)
{
	return image->interests[function - image->functions.items];
}

static inline struct routine routine_in(const struct image *image,
					const struct function *function)
{
	if (!image->routines)
		return (struct routine){};
	return image->routines[function - image->functions.items];
}

static inline bool is_cold_part(const struct function *function)
{
	return function->flags & FUNCTION_FRAGMENT &&
	       !(function->flags & FUNCTION_UNLISTED);
}

/* How many of its first bytes are traps, until it first runs. */
static inline size_t trapped_size(const struct function *function)
{
	return is_cold_part(function) ? function->size : 1;
}

static inline struct shared_copy *kept_copy(const struct image *image,
					    const struct function *function)
{
	return image->kept[function - image->functions.items];
}

static inline const uint8_t *function_bytes(const struct image *image,
					    const struct function *function)
{
	return binary_bytes(image->binary, function->address, function->size);
}

static inline bool makes_followed_calls(const struct image *image,
					const struct function *function)
{
	return signal_calls_pass.is_candidate(function_bytes(image, function),
					      function->size);
}

/* routines.c */
int routines_pick(const struct rewriter *rewriter, const struct task *task,
		  struct image *image);
void report_unchecked_maths(const struct rewriter *rewriter,
			    const struct task *task, const struct image *image);

/* loading.c */
int object_loaded(struct agent *agent, struct task *task,
		  struct object *object);
/* Whether the task is stopped in a dynamic loader that is no C library too. */
bool is_in_loader(const struct task *task);
int loader_syscall(struct rewriter *rewriter, struct task *task,
		   const struct user_regs_struct *regs);

/* arming.c */
int object_arm(struct rewriter *rewriter, struct task *task,
	       struct object *object);
/* Put back all of its own code. The other threads must not be running it. */
int object_restore(struct rewriter *rewriter, struct task *task,
		   struct object *object);

/* areas.c */
/* Map the areas of threads to come, once, while the program still may. */
int reserve_thread_areas(struct rewriter *rewriter, struct task *task);
int thread_give_area(struct rewriter *rewriter, struct task *task);

/* streams.c */
/* Seed the generators of a thread that has just started, or executed a program. */
int stream_start(struct rewriter *rewriter, struct task *task,
		 struct task *parent);
void stream_end(struct rewriter *rewriter, const struct task *task);

/* controls.c: the handler of @at is about to start, or has returned to the copy. */
int controls_hide(const struct task *task, uint64_t area, uint64_t fpu,
		  struct interruption *at);
int controls_resume(const struct task *task, uint64_t area,
		    const struct interruption *at);

/* discards.c */
int code_ranges_create(struct task *task, struct rewritten_space *space);
int code_ranges_add(const struct task *task, struct rewritten_space *space,
		    const struct object *object);
/* Write the list anew, without @gone, which may be NULL. */
int code_ranges_renew(const struct task *task, struct rewritten_space *space,
		      const struct object *gone);
/* The task's next instruction is a call that may discard code. */
int serve_discard(struct rewriter *rewriter, struct task *task,
		  const struct user_regs_struct *regs);

/* locking.c: the task's next instruction calls mlockall(). */
int serve_mlockall(struct task *task, int flags);

/* install.c */
struct rewrite_target {
	struct rewriter *rewriter;
	struct task *task;
	struct object *object;
	struct image *image;
	const struct function *function;
	bool is_unused; /* its file has only just been mapped */
	bool task_must_rest; /* it is where it cannot make a system call */
};

static inline uint64_t target_start(const struct rewrite_target *target)
{
	return target->object->bias + target->function->address;
}

/* The newest copy of the function, or NULL. */
static inline const struct installed_copy *
target_copy(const struct rewrite_target *target)
{
	return task_copy_of(target->task, target_start(target));
}

bool target_find(struct rewrite_target *target, uint64_t address);
/* Whether the site at that linked @address may be changed. */
bool target_allows(const struct rewrite_target *target, uint64_t address,
		   const char *callee);
/* What makes @shared, but for the host. */
struct copier_job target_job(const struct rewrite_target *target,
			     const struct shared_copy *shared);
/* Rewrite the function, knowing that control arrives @offset bytes into it. */
int install_function(const struct rewrite_target *target, uint32_t offset);
int restore_function(const struct rewrite_target *target);

/* batches.c: task_patch(), but for an object that is unused it may wait for a flush. */
int target_write(const struct rewrite_target *target, enum write_kind kind,
		 uint64_t address, const uint8_t *bytes, size_t size);
int target_flush(const struct rewrite_target *target, enum write_kind kind);

/* describe.c */
int describe_copy(struct agent *agent, struct task *task,
		  struct copy_state *state);

/* traps.c */
int serve_trap(struct rewriter *rewriter, struct task *task,
	       const siginfo_t *info, struct user_regs_struct *regs);
/* Let a task that must not run yet go on from @pc, where a jump may be in the way. */
int arrive_at(struct rewriter *rewriter, struct task *task, uint64_t pc);

/* signals.c */
int prepare_signal(struct rewriter *rewriter, struct task *task,
		   const siginfo_t *info, struct user_regs_struct *regs);
int enter_handler(struct agent *agent, struct task *task, int signal);
/* If a handler has just returned. Like agent_ops.signal, and comes first. */
int serve_return(struct rewriter *rewriter, struct task *task,
		 const siginfo_t *info);
int handler_syscall(struct rewriter *rewriter, struct task *task,
		    struct user_regs_struct *regs);

/* interruptions.c */
/* With nothing but its mark filled in. NULL without memory. */
struct interruption *interruption_add(struct interruptions *list,
				      const struct task *task);
/* The one that a thread with these registers has returned from, or NULL. */
struct interruption *interruption_find(const struct interruptions *list,
				       uint16_t mark, uint64_t sp, uint64_t pc);
void interruption_remove(struct interruptions *list, struct interruption *at);
int interruptions_copy(struct interruptions *to,
		       const struct interruptions *from);
void interruptions_free(struct interruptions *list);

/* diversions.c: the handler of @at, which interrupted a copy, has returned. */
int divert(struct rewriter *rewriter, struct task *task,
	   const struct interruption *at, struct user_regs_struct *regs);
int check_retry(struct rewriter *rewriter, struct task *task,
		const struct interruption *at);

/* calls.c: the supervisor's side of signal_calls_pass. */
int calls_follow(struct rewriter *rewriter, struct task *task);
/* Like agent_ops.signal. */
int serve_call_trap(struct rewriter *rewriter, struct task *task,
		    const siginfo_t *info, const struct user_regs_struct *regs);

/* cpuid.c. The first is for code that is about to run without being rewritten. */
int cpuid_start_faulting(struct rewriter *rewriter, struct task *task);
int cpuid_follow_thread(struct agent *agent, struct task *task);
int cpuid_stop_faulting(struct rewriter *rewriter, struct task *task);
/* Like agent_ops.signal. */
int serve_cpuid(struct rewriter *rewriter, struct task *task,
		const siginfo_t *info);

/* generated.c */
bool is_llvm(const struct binary *binary);
void generated_follow(struct rewriter *rewriter, struct task *task,
		      const struct object *object);
/* That memory is about to hold code no longer. */
int generated_withdraw(struct rewriter *rewriter, struct task *task,
		       uint64_t start, uint64_t size, bool stays_mapped);

/* runtimes.c: it runs a language that computes alike on every platform. */
bool runtime_is_spared(const struct rewriter *rewriter,
		       const struct binary *binary);

/* gs.c */
void gs_scanner_init(struct scanner *scanner);
int gs_examine(const struct rewrite_target *target);
int gs_check(struct rewriter *rewriter, struct task *task,
	     const struct user_regs_struct *regs);
int gs_syscall(struct rewriter *rewriter, struct task *task,
	       const struct user_regs_struct *regs);

/* untold.c */
/* Does --only take @function out of the C library? */
bool only_reaches(const struct scope *scope, const struct binary *binary,
		  const struct function *function);
void report_untold(const struct rewrite_target *target);

/* shadow_stack.c */
bool kernel_has_shadow_stacks(void);
/* For a program that has yet to run its first instruction. */
int shadow_stack_forbid(struct task *task);

/* report.c */
void report_object(const struct rewriter *rewriter, const struct task *task,
		   const struct object *object);
/* All of them, unless that has been done. */
void report_objects(const struct rewriter *rewriter, const struct task *task);
void report_refusal(const struct rewrite_target *target, const char *reason);
/* Of refused text that may have run. False if it has nothing to change. */
bool report_unlisted(const struct rewriter *rewriter, const struct task *task,
		     const struct image *image,
		     const struct function *function);
/* Gives the failure for a hook to return. */
int report_bug(const struct rewrite_target *target, const char *invariant);
void report_unmatched_places(struct agent *agent, const struct task *task);

/* footprints.c. The first is false if the refusal must be reported at once. */
bool footprints_await(const struct rewrite_target *target);
/* An object that is mapped no longer may have run anything. */
void footprints_report(struct rewriter *rewriter, struct task *task,
		       const struct object *object, bool is_mapped);
void footprints_report_all(struct rewriter *rewriter, struct task *task);

/* escapes.c */
/* Whether a pass of the rewriter @context would change any of @bytes. */
bool holds_changed_code(const uint8_t *bytes, size_t size, const void *context);
void escapes_check_generated(const struct rewriter *rewriter, struct task *task,
			     uint64_t start, uint64_t size);
int escapes_excuse_inherited(struct rewritten_space *space,
			     const struct task *child);
/* For each thread, as it ends. */
void escapes_report_thread(const struct rewriter *rewriter,
			   const struct task *task);
void escapes_report(struct rewriter *rewriter, struct task *task);

#endif
