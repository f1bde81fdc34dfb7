// SPDX-License-Identifier: LGPL-2.1-or-later
/* Say what was rewritten, and what was not. */
#include <inttypes.h>
#include <sys/mman.h>

#include "agents/rewrite/registers.h"
#include "agents/rewrite/rewriter.h"
#include "binary/elf/symbols.h"
#include "supervisor/space/breakpoint.h"

#define PROTECTIONS_WATCHED 200
#define COMPARED_SIZE 65536

static const char *plural(unsigned int count)
{
	return count == 1 ? "" : "s";
}

void report_object(const struct task *task, const struct space *space,
		   const struct object *object)
{
	const char *path = object->image ? object->image->binary->path : NULL;

	/* That nothing was rewritten is said only of a program, and only once. */
	if (!path ||
	    (!object->rewritten && !object->refused &&
	     (space->forked || strcmp(path, task->process->executable) != 0)))
		return;
	task_notice(
		task, NOTICE_DETAIL,
		"%s: rewrote %u instruction%s in %u function%s, left %u whole",
		path, object->sites, plural(object->sites), object->rewritten,
		plural(object->rewritten), object->refused);
}

void report_objects(const struct task *task, struct space *space)
{
	if (space->owner != task->process->pid)
		return;
	space->owner = 0;
	array_for_each(object, &space->objects)
		report_object(task, space, object);
}

/* Text that no table describes may be data, and opcodes may be seen in error. */
static bool refusal_matters(const struct target *target)
{
	const struct image *image = target->object->image;
	const struct function *function = target->function;

	return holds_listed_code(&target->rewriter->passes,
				 function_bytes(image, function),
				 function->size, false,
				 function->flags & FUNCTION_UNLISTED);
}

void report_refusal(const struct target *target, const char *reason)
{
	const struct binary *binary = target->object->image->binary;
	uint64_t address = target->function->address;
	const struct symbol *symbol;
	symbol_list symbols = { 0 };

	if (!refusal_matters(target))
		return;
	if (target->object->refused++) {
		task_notice(target->task, NOTICE_DETAIL,
			    "%s: the function at 0x%" PRIx64 " %s",
			    binary->path, address, reason);
		return;
	}
	if (target->function->flags & FUNCTION_UNLISTED) {
		task_notice(
			target->task, NOTICE_ESCAPE,
			"%s: %u bytes of code at 0x%" PRIx64
			" compute as they do natively, since their functions cannot be told apart; keep its symbols or unwind tables",
			binary->path, target->function->size, address);
		return;
	}
	symbols_read(binary, &symbols);
	symbol = symbols_find(&symbols, address);
	task_notice(
		target->task, NOTICE_ESCAPE,
		"%s: %s at 0x%" PRIx64
		" %s, so it computes as it does natively; 'fpmode run -v' lists any others",
		binary->path, symbol ? symbol->name : "the function", address,
		reason);
	array_free(&symbols);
}

static void report_jit(const struct task *task)
{
	task_notice(
		task, NOTICE_ESCAPE,
		"%s makes code as it runs (JIT), which computes as it does natively",
		task->process->executable);
}

static int on_mprotect(struct agent *agent, struct task *task,
		       uint64_t address);

static const struct breakpoint_ops mprotect_ops = { .before = on_mprotect };

static int on_mprotect(struct agent *agent, struct task *task, uint64_t address)
{
	struct space *space =
		space_of(container_of(agent, struct rewriter, agent), task);
	struct user_regs_struct regs;
	int ret = task_get_registers(task, &regs);
	bool is_jit = !ret && REGS_THIRD_ARGUMENT(&regs) & PROT_EXEC &&
		      !object_at(space, REGS_ARGUMENT(&regs));

	if (is_jit)
		report_jit(task);
	if (is_jit || ++space->protections_seen >= PROTECTIONS_WATCHED)
		breakpoint_clear(task, address, &mprotect_ops);
	return ret;
}

/* When the kernel tells of an exec, the old program's memory is gone. */
static int on_execve(struct agent *agent, struct task *task,
		     uint64_t address __attribute__((unused)))
{
	struct rewriter *rewriter = container_of(agent, struct rewriter, agent);
	const struct space *space = space_of(rewriter, task);

	/* After vfork() the memory stays, for the parent to report on. */
	if (space->owner == task->process->pid && !space->abandoned) {
		report_escapes(rewriter, task);
		journal_audit(task);
	}
	return 0;
}

static const struct breakpoint_ops execve_ops = { .before = on_execve };

/*
 * Generated code may be gone again when the process ends. Most compilers start
 * early, so watching the first calls of mprotect() finds them at a fixed cost.
 */
void watch_for_jit(struct rewriter *rewriter, struct task *task,
		   const struct object *object)
{
	if (object->image->mprotect)
		breakpoint_set(task, object->bias + object->image->mprotect,
			       &rewriter->agent, &mprotect_ops);
	if (object->image->execve)
		breakpoint_set(task, object->bias + object->image->execve,
			       &rewriter->agent, &execve_ops);
}

/*
 * A fork catches the other threads wherever they are: a library may be half
 * loaded, or the memory for its copies half mapped. None of that has run, and
 * whatever else is there is the parent's to report.
 */
int excuse_inherited_code(struct space *space, const struct memory_map *map)
{
	int ret = 0;

	array_for_each(mapping, &map->all)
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
static bool is_being_loaded(const struct space *space, struct task *task,
			    const struct mapping *mapping)
{
	const struct object *loader = NULL;
	const struct task *thread;

	array_for_each(object, &space->objects)
		if (object->image && object->image->loader.hook)
			loader = object;
	if (!loader || object_at(space, mapping->start))
		return false;
	task_stop_siblings(task);
	for_each_thread(thread, task->process)
		if (is_in_loader(space, thread))
			return true;
	return space->load_was_cut_short ||
	       loader_is_busy(task, &loader->image->loader, loader->bias) ||
	       mapping_is_untouched(mapping, task);
}

static bool is_excused(const struct space *space, struct task *task,
		       const struct mapping *mapping)
{
	array_for_each(start, &space->excused)
		if (*start == mapping->start)
			return true;
	return !is_jit_code(mapping) && is_being_loaded(space, task, mapping);
}

static bool holds_changed_code(uint64_t address __attribute__((unused)),
			       const uint8_t *bytes, size_t size,
			       const void *context)
{
	const struct rewriter *rewriter = context;

	return scanner_matches(&rewriter->scanner, bytes, size) &&
	       holds_listed_code(&rewriter->passes, bytes, size, false, false);
}

/* Of code that has been moved to huge pages, say, by reading the file again. */
static bool has_lost_patches(const struct task *task,
			     const struct object *object,
			     const struct mapping *mapping)
{
	bool lost = false;

	array_for_each(function, &object->image->functions) {
		uint64_t start = object->bias + function->address;
		uint8_t code[COMPARED_SIZE];
		size_t size = MIN(function->size, sizeof(code));

		if (interest_in(object->image, function) != INTEREST_PASS ||
		    start < mapping->start || start >= mapping->end)
			continue;
		if (task_read(task, start, code, size) ||
		    memcmp(code, function_bytes(object->image, function), size))
			return false;
		lost = true;
	}
	return lost;
}

static void check_x86_64_mapping(const struct rewriter *rewriter,
				 struct task *task,
				 const struct mapping *mapping)
{
	const struct space *space = space_of(rewriter, task);
	const struct object *object = object_at(space, mapping->start);

	if (object && object->image && mapping->inode != object->inode &&
	    has_lost_patches(task, object, mapping))
		journal_report_loss(task, object->image->binary->path);
	if ((object && (object->image || object->is_reported)) ||
	    region_owner(space, mapping->start) ||
	    is_excused(space, task, mapping) ||
	    !mapping_search(mapping, task, holds_changed_code, rewriter))
		return;
	if (is_jit_code(mapping))
		report_jit(task);
	else
		task_notice(
			task, NOTICE_ESCAPE,
			"%s could not be read or was not loaded in the usual way, so it computed as it does natively",
			mapping->path);
}

static void check_i386_mapping(struct rewriter *rewriter,
			       const struct task *task,
			       const struct mapping *mapping)
{
	struct image *image;
	bool found = false;

	if (!mapping->inode || image_get(rewriter, task, mapping, &image))
		return;
	array_for_each(function, &image->functions)
		if (!found && interest_in(image, function) & INTEREST_PASS)
			found = holds_listed_code(&rewriter->passes,
						  function_bytes(image,
								 function),
						  function->size, true, true);
	image_put(image);
	if (found)
		task_notice(
			task, NOTICE_ESCAPE,
			"%s is i386 code that uses SSE, which computes as it does natively",
			mapping->path);
}

void report_escapes(struct rewriter *rewriter, struct task *task)
{
	struct memory_map map;

	if (memory_map_read(&map, task))
		return;
	array_for_each(mapping, &map.all) {
		if (!mapping_is_generated(mapping) &&
		    !(mapping->executable && mapping->inode))
			continue;
		if (task->process->compat)
			check_i386_mapping(rewriter, task, mapping);
		else
			check_x86_64_mapping(rewriter, task, mapping);
	}
	memory_map_free(&map);
}

int report_bug(const struct target *target, const char *invariant)
{
	return task_fail(
		target->task, COPIER_BUG,
		"fpmode has a bug, and cannot rewrite the function at 0x%" PRIx64
		" of %s (%s); please report that, and --skip the function meanwhile",
		target->function->address, target->object->image->binary->path,
		invariant);
}

static void report_places(const struct task *task, const char *option,
			  const struct name_list *places, const bool *matched)
{
	name_list_for_each(place, places)
		if (!matched[place - places->text])
			task_notice(
				task, NOTICE_ESCAPE,
				"--%s=%s matched no library, function or line; functions need symbols, and lines need -g",
				option, place);
}

void report_unmatched_places(const struct rewriter *rewriter,
			     const struct task *task)
{
	report_places(task, "only", &rewriter->plan->only,
		      rewriter->search.only);
	report_places(task, "skip", &rewriter->plan->skip,
		      rewriter->search.skip);
	if (rewriter->search.dump && !rewriter->has_dumped)
		task_notice(
			task, NOTICE_DUMP,
			"FPMODE_DUMP=%s names no function that ran and had anything to rewrite",
			rewriter->search.dump);
}
