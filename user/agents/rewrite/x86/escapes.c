// SPDX-License-Identifier: LGPL-2.1-or-later
/* Looks for code that the rewriting has not reached, and tells the user of it. */
#include "agents/rewrite/x86/rewriter.h"

#define COMPARED_SIZE 65536

static bool has_spared_runtime(const struct rewriter *rewriter,
			       const struct task *task)
{
	array_for_each(object, &task_space(task)->objects)
		if (runtime_is_spared(rewriter, object_binary(object)))
			return true;
	return false;
}

static void report_jit(const struct rewriter *rewriter, const struct task *task)
{
	struct rewritten_space *space = space_of(rewriter, task);

	if (!space->knows_jit && !has_spared_runtime(rewriter, task))
		task_notice(
			task, NOTICE_ESCAPE,
			"%s makes code as it runs (JIT), which computes as it does natively",
			task->process->executable);
	space->knows_jit = true;
}

/*
 * A fork catches the other threads wherever they are: a library may be half
 * loaded, or the memory for its copies half mapped. None of that has run, and
 * whatever else is there is the parent's to report.
 */
int escapes_excuse_inherited(struct rewritten_space *space,
			     const struct task *child)
{
	struct memory_map map CLEANUP_MAP = {};
	int ret = memory_map_read(&map, child);

	array_for_each(mapping, &map.all)
		if (!ret && mapping->executable && !mapping->writable)
			ret = array_append(&space->excused, mapping->start);
	return ret;
}

/* A memfd that is mapped privately is a library's, as any other file would be. */
static bool is_jit_code(const struct mapping *mapping)
{
	return mapping_is_generated(mapping) &&
	       (mapping->shared || !strstr(mapping->path, "/memfd:"));
}

/*
 * Whether the loader had yet to announce @mapping, and so to run it. It maps a
 * file before it says that it is busy, and is done a moment before its hook.
 */
static bool is_being_loaded(struct task *task, const struct mapping *mapping)
{
	const struct task *thread;

	if (!task_loader(task))
		return false;
	task_stop_siblings(task);
	for_each_thread(thread, task->process)
		if (is_in_loader(thread))
			return true;
	return task_space(task)->load_was_cut_short ||
	       task_space(task)->change || mapping_is_untouched(mapping, task);
}

static bool is_excused(const struct rewritten_space *space, struct task *task,
		       const struct mapping *mapping)
{
	array_for_each(start, &space->excused)
		if (*start == mapping->start)
			return true;
	return !is_jit_code(mapping) && is_being_loaded(task, mapping);
}

bool holds_changed_code(const uint8_t *bytes, size_t size, const void *context)
{
	const struct rewriter *rewriter = context;

	return scanner_matches(&rewriter->scanner, bytes, size) &&
	       prefilter_holds(&rewriter->passes, bytes, size, false, false);
}

/* A search for features begins with leaf 0: xor %eax, %eax; cpuid. */
static bool holds_cpuid(const uint8_t *bytes, size_t size,
			const void *context __attribute__((unused)))
{
	return memmem(bytes, size, "\x31\xc0\x0f\xa2", 4) ||
	       memmem(bytes, size, "\x33\xc0\x0f\xa2", 4);
}

void escapes_check_generated(const struct rewriter *rewriter, struct task *task,
			     uint64_t start, uint64_t size)
{
	const struct rewritten_space *space = space_of(rewriter, task);
	struct mapping range = { .start = start, .end = start + size };
	bool shows_features = !space->faults_at_cpuid &&
			      rewriter->plan->arithmetic.of[SETTING_HIDE_CPU];

	if (!space->knows_jit &&
	    (space_search_unknown(task, &range, holds_changed_code, rewriter) ||
	     (shows_features &&
	      space_search_unknown(task, &range, holds_cpuid, NULL))))
		report_jit(rewriter, task);
}

/* Of code that has been moved to huge pages, say, by reading the file again. */
static bool has_lost_patches(const struct task *task,
			     const struct object *object,
			     const struct image *image,
			     const struct mapping *mapping)
{
	bool lost = false;

	array_for_each(function, &image->functions) {
		uint64_t start = object->bias + function->address;
		uint8_t code[COMPARED_SIZE];
		size_t size = MIN(function->size, sizeof(code));

		if (interest_in(image, function) != INTEREST_PASS ||
		    start < mapping->start || start >= mapping->end)
			continue;
		if (task_read(task, start, code, size) ||
		    memcmp(code, function_bytes(image, function), size))
			return false;
		lost = true;
	}
	return lost;
}

static void check_x86_64_mapping(const struct rewriter *rewriter,
				 struct task *task,
				 const struct mapping *mapping)
{
	const struct object *object = task_object_at(task, mapping->start);
	const struct image *image = image_of(rewriter, object);

	if (image && mapping->inode != object->inode &&
	    has_lost_patches(task, object, image, mapping))
		journal_report_loss(task, image->binary->path);
	if ((object && object->inode && mapping->inode == object->inode) ||
	    is_excused(space_of(rewriter, task), task, mapping))
		return;
	if (is_jit_code(mapping))
		escapes_check_generated(rewriter, task, mapping->start,
					mapping->end - mapping->start);
	else if (space_search_unknown(task, mapping, holds_changed_code,
				      rewriter))
		task_notice(
			task, NOTICE_ESCAPE,
			"%s could not be read or was not loaded in the usual way, so it computed as it does natively",
			mapping->path);
}

static void check_i386_mapping(struct rewriter *rewriter,
			       const struct task *task,
			       const struct mapping *mapping)
{
	struct mapped_file *file;
	const struct image *image;
	bool found = false;

	if (!mapping->inode || file_get(task, mapping, &file))
		return;
	image = image_get(rewriter, task, file);
	for (size_t i = 0; image && !image->is_damaged && !found &&
			   i < image->functions.count;
	     i++) {
		const struct function *function = &image->functions.items[i];

		found = interest_in(image, function) & INTEREST_PASS &&
			prefilter_holds(&rewriter->passes,
					function_bytes(image, function),
					function->size, true, true);
	}
	file_put(task->supervisor, file);
	if (found)
		task_notice(
			task, NOTICE_ESCAPE,
			"%s is i386 code that uses SSE, which computes as it does natively",
			mapping->path);
}

void escapes_report_thread(const struct rewriter *rewriter,
			   const struct task *task)
{
	const uint32_t *value = rewriter->plan->arithmetic.of;
	uint64_t area = thread_of(rewriter, task)->area;
	uint8_t has_run;

	if ((value[SETTING_ROUND] || value[SETTING_PRECISION]) && area &&
	    !task_read(task, area + THREAD_RAN_UNREACHED, &has_run, 1) &&
	    has_run)
		task_notice(
			task, NOTICE_ESCAPE,
			"%s or one of its libraries ran long double, dot product or FMA4 instructions, which round as they do natively",
			task->process->executable);
}

void escapes_report(struct rewriter *rewriter, struct task *task)
{
	footprints_report_all(rewriter, task);
	if (space_of(rewriter, task)->is_native && !task->process->compat)
		return;
	for_each_mapping(mapping, task) {
		if (!mapping_is_generated(mapping) &&
		    !(mapping->executable && mapping->inode))
			continue;
		if (task->process->compat)
			check_i386_mapping(rewriter, task, mapping);
		else
			check_x86_64_mapping(rewriter, task, mapping);
	}
}
