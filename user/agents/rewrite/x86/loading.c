// SPDX-License-Identifier: LGPL-2.1-or-later
/* Takes on an object that has been mapped, before any of its code can run. */
#include "agents/rewrite/x86/rewriter.h"

#define SAMPLE_SIZE 256

static int on_library_closed(struct agent *agent __attribute__((unused)),
			     struct task *task,
			     uint64_t address __attribute__((unused)))
{
	return space_find_addition(task);
}

/*
 * The loader announces libraries only after it has run their resolvers. But it
 * closes each file as soon as that is mapped. Its system calls are followed until
 * they show where; after that, a breakpoint is enough.
 */
static int follow_loader(struct agent *agent, struct task *task,
			 uint64_t address)
{
	static const struct breakpoint_ops ops = { .before =
							   on_library_closed };
	struct rewriter *rewriter = rewriter_of(agent);
	const struct object *loader = task_object_at(task, address);
	uint64_t hook = image_of(rewriter, loader)->close_hook;

	thread_of(rewriter, task)->in_loader = !hook;
	update_syscall_stops(rewriter, task);
	return hook ? breakpoint_set(task, loader->bias + hook, agent, &ops) :
		      0;
}

static const struct object *object_running(const struct task *task, uint64_t pc)
{
	return task_object_at(task, task_original_address(task, pc));
}

bool is_in_loader(const struct task *task)
{
	struct user_regs_struct regs;
	const struct object *object;

	if (task_get_registers(task, &regs))
		return false;
	object = object_running(task, regs.rip);
	return object && object->file->loader.r_debug;
}

int loader_syscall(struct rewriter *rewriter, struct task *task,
		   const struct user_regs_struct *regs)
{
	struct rewritten_thread *thread = thread_of(rewriter, task);
	struct rewrite_target target = { .rewriter = rewriter, .task = task };
	const struct object *caller = object_running(task, regs->rip);
	size_t known = task_space(task)->objects.count;
	int ret;

	thread->in_loader = caller && caller->file->loader.hook;
	if (!thread->in_loader || regs->orig_rax != SYS_close || regs->rax)
		return 0;
	ret = space_refresh(task);
	if (ret || task_space(task)->objects.count <= known ||
	    !target_find(&target, regs->rip) ||
	    interest_in(target.image, target.function))
		return ret;
	target.image->close_hook = regs->rip - target.object->bias;
	return follow_loader(&rewriter->agent, task, regs->rip);
}

static const char *obstacle(const struct task *task,
			    const struct object *object,
			    const struct image *image)
{
	uint8_t sample[SAMPLE_SIZE];
	const uint8_t *expected;
	uint64_t start;

	if (image->is_damaged)
		return "could not be read";
	if (!image->interesting_size)
		return NULL;
	if (image->binary->has_text_relocations)
		return "has relocations in its code";
	start = image->functions.items[0].address;
	expected = binary_bytes(image->binary, start, sizeof(sample));
	if (expected &&
	    !task_read(task, object->bias + start, sample, sizeof(sample)) &&
	    memcmp(sample, expected, sizeof(sample)) != 0)
		return "is not the file that was mapped";
	return NULL;
}

int object_loaded(struct agent *agent, struct task *task, struct object *object)
{
	static const struct breakpoint_ops hook = { .before = follow_loader };
	struct rewriter *rewriter = rewriter_of(agent);
	struct rewritten_space *space = space_of(rewriter, task);
	const struct image *image;
	const char *reason;
	int ret;

	if (space->is_native)
		return 0;
	image = image_get(rewriter, task, object->file);
	if (!image)
		return -ENOMEM;
	reason = obstacle(task, object, image);
	if (reason) {
		task_notice(task, NOTICE_ESCAPE,
			    "%s %s, so it computes as it does natively",
			    image->binary->path, reason);
		return 0;
	}
	object->data[agent->slot] = calloc(1, sizeof(struct tally));
	if (!object->data[agent->slot])
		return -ENOMEM;
	report_unchecked_maths(rewriter, task, image);
	ret = code_ranges_add(task, space, object) ?:
		      object_arm(rewriter, task, object);
	generated_follow(rewriter, task, object);
	if (ret || !rewriter->follows_loader || !object->file->loader.hook ||
	    !image->binary->soname)
		return ret;
	return breakpoint_set(task, object->bias + object->file->loader.hook,
			      agent, &hook);
}
