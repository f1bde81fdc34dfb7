/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_AGENTS_REWRITE_REWRITER_H
#define FPMODE_AGENTS_REWRITE_REWRITER_H

/* What the files of the rewriting agent share. */
#include "agents/rewrite/agent.h"
#include "agents/rewrite/frame.h"
#include "agents/rewrite/scope.h"
#include "rewrite/x86/copier.h"
#include "rewrite/x86/copier/prefilter.h"
#include "rewrite/x86/passes/list.h"
#include "rewrite/x86/passes/memory_calls.h"
#include "rewrite/x86/passes/system_calls.h"
#include "supervisor/space/file_cache.h"
#include "supervisor/space/journal.h"

/* Why a function is looked at when it first runs. */
enum interest {
	INTEREST_PASS = 1,
	INTEREST_GS = 2, /* it may take %gs for the program */
	INTEREST_SPENT = 4, /* some process has found nothing in it to change */
};

/* Of its addresses, only the offsets hold for every process that has it. */
struct shared_copy {
	unsigned int references;
	unsigned int uses; /* how many processes were seen to need it */
	struct copy copy;
	offset_list arrivals;
};

/* An ELF file. All the processes that map it share this. */
struct image {
	struct cached_file cached;
	const struct binary *binary;
	function_list functions;
	uint8_t *interests; /* for each function */
	struct shared_copy **kept; /* the same: its copy for later processes */
	unsigned int loads; /* by how many processes, or how often by one */
	uint64_t interesting_size; /* of those that are not spent */
	uint64_t text_start, text_end;
	struct loader loader;
	/* Each of these may be zero. */
	uint64_t close_hook; /* where the loader has just closed a library */
	uint64_t mprotect, execve; /* the C library's */
	struct scope scope;
	struct source *source; /* once a pass has asked for it */
	enum compiler compiler;
	bool knows_compiler;
	bool names_arch_prctl, knows_arch_prctl;
};

struct installed {
	const struct function *function;
	uint64_t start, end; /* of the copy */
	struct shared_copy *shared;
};

struct region {
	uint64_t start, end;
	uint64_t used; /* the address of its first free byte */
	bool executable;
};

/* An image as one process maps it. */
struct object {
	struct image *image; /* NULL for a file that cannot be rewritten */
	uint64_t start, end; /* of its code */
	uint64_t inode;
	uint64_t bias;
	int32_t trampoline; /* zero if there was no room for any */
	ARRAY(struct region) regions;
	/* By function, then oldest first: finding new entries makes another. */
	ARRAY(struct installed) copies;
	bool is_reported; /* as one that cannot */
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
	uint8_t saved[THREAD_SAVED_SIZE];
};

struct interruptions {
	ARRAY(struct interruption *) all; /* oldest first */
	size_t survivors; /* of the last search for dead ones */
	unsigned int serial;
};

/* An address space. Several processes share one after vfork(). */
struct space {
	unsigned int references;
	ARRAY(struct object) objects;
	ARRAY(struct region) regions; /* that belong to no object */
	ARRAY(uint64_t) spare_areas;
	uint64_t code_ranges; /* the address of that list */
	ARRAY(uint64_t) excused; /* starts of mappings that are no escapes */
	struct interruptions interruptions;
	pid_t owner; /* the process that is to report on it, until it has */
	unsigned int protections_seen;
	bool forked;
	bool is_ready_for_sandbox;
	bool load_was_cut_short; /* by the end of a thread */
	bool abandoned; /* all its code has been put back */
};

struct thread {
	struct space *space;
	uint64_t area;
	bool has_faulted; /* for the signal that is being delivered */
	/* The reasons to stop at its system calls. */
	bool in_loader;
	unsigned int gs_watch,
		return_watch; /* how many more stops to look at */
};

struct rewriter {
	struct agent agent;
	const struct plan *plan;
	struct rewrite_options options;
	struct pass_list passes;
	struct scanner scanner, c_library_scanner, gs_scanner;
	bool follows_loader; /* for a pass that precedes relocation */
	bool forbids_shadow_stacks;
	struct file_cache images;
	size_t kept_size; /* of all their kept copies */
	struct scope_search search;
	bool has_had_program, has_dumped;
};

static inline struct thread *thread_of(const struct rewriter *rewriter,
				       const struct task *task)
{
	return task->data[rewriter->agent.slot];
}

static inline struct space *space_of(const struct rewriter *rewriter,
				     const struct task *task)
{
	return task->process->data[rewriter->agent.slot];
}

/* Turn system call stops on or off, as the thread's state asks. */
void update_syscall_stops(struct rewriter *rewriter, struct task *task);

/* image.c */
extern const struct file_kind image_kind;
int image_get(struct rewriter *rewriter, const struct task *task,
	      const struct mapping *mapping, struct image **image);
void image_put(struct image *image);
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

/* space.c */
struct space *space_create(pid_t owner);
struct space *space_clone(const struct space *space, pid_t owner);
void space_put(struct space *space);
void shared_copy_put(struct shared_copy *shared);
void object_free(struct object *object);
int object_add_copy(struct object *object, const struct function *function,
		    struct shared_copy *shared);
struct object *object_at(const struct space *space, uint64_t address);
/* The object for which we mapped the memory at @address, or NULL. */
const struct object *region_owner(const struct space *space, uint64_t address);
/* The newest copy of @function, and the copy that holds @pc; or NULL. */
const struct installed *copy_of(const struct object *object,
				const struct function *function);
const struct installed *copy_at(const struct space *space, uint64_t pc,
				const struct object **object);
const struct copy_point *point_at(const struct installed *installed,
				  uint64_t pc);
uint64_t original_address(const struct object *object,
			  const struct installed *installed, uint64_t pc);
/* The patch whose trampoline is at @pc, or else @pc. */
uint64_t before_trampoline(const struct space *space, uint64_t pc);

/* loading.c: bring the list of objects up to date with the process. */
int objects_refresh(struct rewriter *rewriter, struct task *task);
/* The same for a child that has got its list from @parent. */
int objects_match_child(struct rewriter *rewriter, const struct task *parent,
			struct task *child);
/* Whether the task is stopped in a dynamic loader that is no C library too. */
bool is_in_loader(const struct space *space, const struct task *task);
int loader_syscall(struct rewriter *rewriter, struct task *task,
		   const struct user_regs_struct *regs);

/* arming.c */
int object_arm(struct rewriter *rewriter, struct task *task,
	       struct object *object);

/* memory.c */
int object_reserve(struct task *task, struct object *object);
/* Map those of its regions that a forked child lacks. */
int object_complete(struct task *child, const struct object *object,
		    const struct memory_map *map);
void object_release(struct task *task, const struct object *object);
/* With no @task it takes only from what is mapped already. Zero if it fails. */
uint64_t object_allocate(struct task *task, struct object *object, size_t size,
			 bool executable);
/* Data that stays for as long as the space does. Its address, or an error. */
long space_map(struct task *task, struct space *space, uint64_t size);
/* Map the areas of threads to come, while the program still may. */
int reserve_thread_areas(struct rewriter *rewriter, struct task *task);
int thread_give_area(struct rewriter *rewriter, struct task *task);

/* discards.c */
int code_ranges_create(struct task *task, struct space *space);
int code_ranges_publish(const struct task *task, const struct space *space);
/* The task's next instruction is a call that may discard code. */
int serve_discard(const struct space *space, struct task *task,
		  const struct user_regs_struct *regs);

/* locking.c */
/* remote_map(), whatever the program has asked of mlockall(). */
long map_unlocked(struct task *task, int64_t address, uint64_t size,
		  bool executable);
/* The task's next instruction calls mlockall(). */
int serve_mlockall(const struct space *space, struct task *task, int flags);

/* install.c */
struct target {
	struct rewriter *rewriter;
	struct task *task;
	struct object *object;
	const struct function *function;
	bool is_unused; /* its file has only just been mapped */
	bool task_must_rest; /* it is where it cannot make a system call */
};

static inline uint64_t target_start(const struct target *target)
{
	return target->object->bias + target->function->address;
}

bool target_find(struct target *target, uint64_t address);
/* Rewrite the function, knowing that control arrives @offset bytes into it. */
int install_function(const struct target *target, uint32_t offset);
int restore_function(const struct target *target);

/* traps.c */
int serve_trap(struct rewriter *rewriter, struct task *task,
	       const siginfo_t *info);
/* Make it safe for a thread to go on from @pc, where a jump may be in the way. */
int cover_arrival(const struct target *target, uint64_t pc);

/* signals.c */
int prepare_signal(struct rewriter *rewriter, struct task *task,
		   const siginfo_t *info);
int enter_handler(struct rewriter *rewriter, struct task *task, int signal);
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
/* cover_arrival(), for any address and a task that must not run. */
int arrive_at(struct rewriter *rewriter, struct task *task, uint64_t pc);

/* calls.c: the supervisor's side of signal_calls_pass. */
int calls_follow(struct rewriter *rewriter, struct task *task);
/* Like agent_ops.signal. */
int serve_call_trap(struct rewriter *rewriter, struct task *task,
		    const siginfo_t *info);

/* gs.c */
void gs_scanner_init(struct scanner *scanner);
int gs_examine(const struct target *target);
int gs_check(struct rewriter *rewriter, struct task *task,
	     const struct user_regs_struct *regs);
int gs_syscall(struct rewriter *rewriter, struct task *task,
	       const struct user_regs_struct *regs);

/* untold.c */
/* Does --only take @function out of the C library? */
bool only_reaches(const struct scope *scope, const struct binary *binary,
		  const struct function *function);
void report_untold(const struct target *target);

/* shadow_stack.c */
bool kernel_has_shadow_stacks(void);
/* For a program that has yet to run its first instruction. */
int shadow_stack_forbid(struct task *task);

/* report.c */
void report_object(const struct task *task, const struct space *space,
		   const struct object *object);
/* All of them, if the task's process owns @space and has not done so. */
void report_objects(const struct task *task, struct space *space);
void report_refusal(const struct target *target, const char *reason);
/* Gives the failure for a hook to return. */
int report_bug(const struct target *target, const char *invariant);
void watch_for_jit(struct rewriter *rewriter, struct task *task,
		   const struct object *object);
int excuse_inherited_code(struct space *space, const struct memory_map *map);
/* Look for code that the rewriting has not reached. */
void report_escapes(struct rewriter *rewriter, struct task *task);
void report_unmatched_places(const struct rewriter *rewriter,
			     const struct task *task);

#endif
