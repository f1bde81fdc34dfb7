// SPDX-License-Identifier: LGPL-2.1-or-later
/* Have one function copied, and put the result into the process. */
#include "agents/rewrite/x86/rewriter.h"

struct host {
	struct copier_host base;
	const struct rewrite_target *target;
	bool has_data; /* which ties the copy to this process */
};

static const struct rewrite_target *target_of(struct copier_host *host)
{
	return container_of(host, struct host, base)->target;
}

static struct rewrite_site site_at(const struct rewrite_target *target,
				   uint64_t address)
{
	return (struct rewrite_site){
		.object = target->image->binary->path,
		.address = address,
		.c_library = target->function->flags & FUNCTION_C_LIBRARY,
	};
}

bool target_allows(const struct rewrite_target *target, uint64_t address,
		   const char *callee)
{
	const struct rewrite_options *options = &target->rewriter->options;
	struct rewrite_site site = site_at(target, address);

	return scope_allows_call(&target->image->scope, target->rewriter->plan,
				 address, callee) &&
	       (!options->allow || options->allow(&site, options->context));
}

static bool host_allows(struct copier_host *host, uint64_t address,
			const char *callee)
{
	return target_allows(target_of(host), address, callee);
}

static void host_changed(struct copier_host *host,
			 const struct changed_site *changed)
{
	const struct rewrite_target *target = target_of(host);
	const struct rewrite_options *options = &target->rewriter->options;
	struct rewrite_site site = site_at(target, changed->address);
	const uint8_t *code =
		binary_bytes(target->image->binary, changed->address, 2);

	site.is_cpuid = code && code[0] == 0x0f && code[1] == 0xa2;
	site.product = changed->product;
	site.guesses = changed->guesses;
	site.callee = changed->callee;
	if (options->changed)
		options->changed(&site, options->context);
}

static void host_notice(struct copier_host *host, const char *text)
{
	const struct rewrite_target *target = target_of(host);

	task_notice_file(target->task, target->image->binary->path, text);
}

static void host_show(struct copier_host *host, const char *line)
{
	const struct rewrite_target *target = target_of(host);

	target->rewriter->has_dumped = true;
	task_notice(target->task, NOTICE_DUMP, "%s", line);
}

static uint64_t allocate(const struct rewrite_target *target, size_t size,
			 bool executable)
{
	return object_allocate(target->task, target->object, size, executable,
			       !target->task_must_rest);
}

static uint64_t host_allocate(struct copier_host *host, size_t size,
			      bool executable)
{
	container_of(host, struct host, base)->has_data |= !executable;
	return allocate(target_of(host), size, executable);
}

bool target_find(struct rewrite_target *target, uint64_t address)
{
	target->object = task_object_at(target->task, address);
	target->image = image_of(target->rewriter, target->object);
	target->function = NULL;
	if (target->image)
		target->function =
			functions_find(&target->image->functions,
				       address - target->object->bias);
	return target->function;
}

/* The displacement of a punned jump, or zero. */
static int32_t trampoline_distance(const struct rewrite_target *target)
{
	int64_t offset = target->object->mirror_offset;

	return offset ? (int32_t)(offset - JUMP_SIZE) : 0;
}

/*
 * The first byte goes last. While it is still a trap, no other thread can get
 * into a function that has not run before, unless that is a cold part.
 */
static int write_function(const struct rewrite_target *target,
			  const uint8_t *code, size_t size)
{
	uint64_t start = target_start(target);
	int ret = 0;

	if (target->is_unused)
		return target_write(target, WRITE_PATCH, start, code, size);
	if (is_cold_part(target->function))
		task_stop_siblings(target->task);
	if (size > 1)
		ret = task_patch(target->task, start + 1, code + 1, size - 1);
	return ret ?: task_patch(target->task, start, code, 1);
}

int restore_function(const struct rewrite_target *target)
{
	const struct installed_copy *old = target_copy(target);
	size_t size = trapped_size(target->function);

	if (old)
		size = old->shared->copy.patched.count;
	return write_function(
		target, function_bytes(target->image, target->function), size);
}

/*
 * In one write, which costs far more than the bytes between them. Those of an
 * earlier copy must stay, since a thread may be at one.
 */
static int write_trampolines(const struct rewrite_target *target,
			     const struct copy *copy, bool is_first)
{
	uint64_t mirror = target_start(target) + target->object->mirror_offset;
	uint8_t *bytes CLEANUP_FREE = array_alloc(copy->patched.count, 1);
	uint32_t first = UINT32_MAX, end = 0;
	int ret = 0;

	if (!bytes)
		return -ENOMEM;
	if (!is_first && target->object->mirror_offset)
		ret = task_read(target->task, mirror, bytes,
				copy->patched.count);
	array_for_each(entry, &copy->entries) {
		if (!entry->by_trampoline)
			continue;
		encode_jump(bytes + entry->original, mirror + entry->original,
			    copy->address + entry->offset);
		first = MIN(first, entry->original);
		end = entry->original + JUMP_SIZE;
	}
	if (!ret && end)
		ret = target_write(target, WRITE_TRAMPOLINE, mirror + first,
				   bytes + first, end - first);
	return ret;
}

static void count_copy(const struct rewrite_target *target,
		       const struct copy *copy)
{
	struct tally *tally = tally_of(target->rewriter, target->object);

	tally->rewritten +=
		copy->sites ||
		!makes_followed_calls(target->image, target->function);
	tally->sites += copy->sites;
}

static int write_copy(const struct rewrite_target *target,
		      struct shared_copy *shared, bool is_first)
{
	const struct copy *copy = &shared->copy;
	int ret = target_write(target, WRITE_COPY, copy->address,
			       copy->bytes.items, copy->bytes.count);

	if (is_first)
		count_copy(target, copy);
	ret = ret ?: write_trampolines(target, copy, is_first);
	ret = ret   ?:
		      object_add_copy(target->task, target->object,
				      target->function, shared);
	return ret   ?:
		       write_function(target, copy->patched.items,
				      copy->patched.count);
}

static const char *check_trampolines(const struct rewrite_target *target,
				     const struct copy *copy)
{
	uint64_t mirror = target_start(target) + target->object->mirror_offset;
	uint8_t jump[JUMP_SIZE];

	array_for_each(entry, &copy->entries)
		if (entry->by_trampoline &&
		    (!target->object->mirror_offset ||
		     !encode_jump(jump, mirror + entry->original,
				  copy->address + entry->offset)))
			return "has no free memory within reach";
	return NULL;
}

/* A debugger, or the program itself, may have patched it. */
static bool is_as_in_file(const struct rewrite_target *target)
{
	const struct function *function = target->function;
	const uint8_t *expected = function_bytes(target->image, function);
	size_t trapped = trapped_size(function);
	uint64_t start = target_start(target) + trapped;
	size_t size = function->size - trapped;
	uint8_t *found CLEANUP_FREE = array_alloc(size, 1);

	if (!found || (size && task_read(target->task, start, found, size)))
		return false;
	breakpoints_hide(target->task, start, found, size);
	return !memcmp(found, expected + trapped, size);
}

struct copier_job target_job(const struct rewrite_target *target,
			     const struct shared_copy *shared)
{
	const struct rewriter *rewriter = target->rewriter;
	struct image *image = target->image;

	return (struct copier_job){
		.subject = { .arithmetic = &rewriter->plan->arithmetic,
			     .binary = image->binary,
			     .function = target->function,
			     .routine = routine_in(image, target->function),
			     .bias = target->object->bias,
			     .compiler = compiler_presumed(target->function),
			     .is_placebo = rewriter->options.is_placebo },
		.functions = &image->functions,
		.passes = &rewriter->passes,
		.source = &image->source,
		.arrivals = &shared->arrivals,
		.trampoline = trampoline_distance(target),
	};
}

/* Zero with no bytes in the copy if it is refused, or has nothing to change. */
static int make_copy(const struct rewrite_target *target,
		     struct shared_copy *shared, const char **refusal)
{
	struct rewriter *rewriter = target->rewriter;
	struct image *image = target->image;
	struct host host = { .base = { .allows = host_allows,
				       .changed = host_changed,
				       .notice = host_notice,
				       .show = host_show,
				       .allocate = host_allocate },
			     .target = target };
	struct copier_job job = target_job(target, shared);
	int ret;

	job.host = &host.base;
	job.dumps = ranges_overlap(&image->scope.dump,
				   target->function->address,
				   target->function->size);
	ret = copy_function(&job, &shared->copy, refusal);
	if (ret) {
		array_free(&shared->copy.bytes);
		if (ret == COPIER_BUG)
			return report_bug(target, *refusal);
		return ret == -ENOTSUP ? 0 : ret;
	}
	if (!shared->copy.bytes.count && !shared->arrivals.count)
		image_mark_spent(image, target->function);
	if (shared->copy.bytes.count && !host.has_data)
		image_keep_copy(rewriter, image, target->function, shared);
	return 0;
}

/* The copy that was made for an earlier process, fitted to this one; or NULL. */
static struct shared_copy *reuse_copy(const struct rewrite_target *target)
{
	struct shared_copy *shared = kept_copy(target->image, target->function);
	uint64_t address;

	if (!shared)
		return NULL;
	address = allocate(target, shared->copy.bytes.count, true);
	if (!address || !copy_move(&shared->copy, address, target_start(target),
				   trampoline_distance(target)))
		return NULL;
	shared->references++;
	return shared;
}

/* It knows the arrivals of @old, and the one at @offset. NULL without memory. */
static struct shared_copy *create_copy(const struct installed_copy *old,
				       uint32_t offset)
{
	struct shared_copy *shared = calloc(1, sizeof(*shared));

	if (!shared)
		return NULL;
	shared->references = 1;
	if (old && offset &&
	    (array_copy(&shared->arrivals, &old->shared->arrivals) ||
	     array_append(&shared->arrivals, offset))) {
		shared_copy_put(shared);
		return NULL;
	}
	return shared;
}

static int install_copy(const struct rewrite_target *target,
			struct shared_copy *shared, const char *refusal)
{
	const struct copy *copy = &shared->copy;
	bool is_first = !target_copy(target);

	if (copy->bytes.count && is_first && !target->is_unused &&
	    !is_as_in_file(target))
		refusal = "has been patched in memory";
	else if (copy->bytes.count)
		refusal = check_trampolines(target, copy);
	if (!is_first)
		task_stop_siblings(target->task);
	if (refusal)
		report_refusal(target, refusal);
	/* At load it has no trap yet, and a write would bring its page in. */
	if (refusal || !copy->bytes.count)
		return target->is_unused ? 0 : restore_function(target);
	return write_copy(target, shared, is_first);
}

int install_function(const struct rewrite_target *target, uint32_t offset)
{
	const struct installed_copy *old = target_copy(target);
	struct shared_copy *shared = old ? NULL : reuse_copy(target);
	const char *refusal = NULL;
	int ret = 0;

	report_untold(target);
	if (!shared) {
		shared = create_copy(old, offset);
		if (!shared)
			return -ENOMEM;
		ret = make_copy(target, shared, &refusal);
	}
	shared->uses += !target->is_unused;
	ret = ret ?: install_copy(target, shared, refusal);
	if (shared != kept_copy(target->image, target->function))
		array_free(&shared->copy.bytes);
	shared_copy_put(shared);
	return ret;
}
