// SPDX-License-Identifier: LGPL-2.1-or-later
/* Say what was rewritten, and what was not. */
#include <inttypes.h>

#include "agents/rewrite/x86/rewriter.h"
#include "binary/elf/symbols.h"

static const char *plural(unsigned int count)
{
	return count == 1 ? "" : "s";
}

void report_object(const struct rewriter *rewriter, const struct task *task,
		   const struct object *object)
{
	const struct tally *tally = tally_of(rewriter, object);
	const char *path = object_binary(object)->path;

	/* That nothing was rewritten is said only of a program, and only once. */
	if (!tally || (!tally->rewritten && !tally->refused &&
		       (space_of(rewriter, task)->forked ||
			strcmp(path, task->process->executable) != 0)))
		return;
	task_notice(
		task, NOTICE_DETAIL,
		"%s: rewrote %u instruction%s in %u function%s, left %u whole",
		path, tally->sites, plural(tally->sites), tally->rewritten,
		plural(tally->rewritten), tally->refused);
}

void report_objects(const struct rewriter *rewriter, const struct task *task)
{
	if (space_of(rewriter, task)->is_reported)
		return;
	space_of(rewriter, task)->is_reported = true;
	array_for_each(object, &task_space(task)->objects)
		report_object(rewriter, task, object);
}

/* Text that no table describes may be data, and opcodes may be seen in error. */
static bool refusal_matters(const struct rewriter *rewriter,
			    const struct image *image,
			    const struct function *function)
{
	return routine_in(image, function).pass ||
	       prefilter_holds(&rewriter->passes,
			       function_bytes(image, function), function->size,
			       false, function->flags & FUNCTION_UNLISTED);
}

bool report_unlisted(const struct rewriter *rewriter, const struct task *task,
		     const struct image *image, const struct function *function)
{
	if (!refusal_matters(rewriter, image, function))
		return false;
	task_notice(
		task, NOTICE_ESCAPE,
		"%s: %u bytes of code at 0x%" PRIx64
		" compute as they do natively, since their functions cannot be told apart; keep its symbols or unwind tables",
		image->binary->path, function->size, function->address);
	return true;
}

void report_refusal(const struct rewrite_target *target, const char *reason)
{
	const struct binary *binary = target->image->binary;
	uint64_t address = target->function->address;
	const struct symbol *symbol;
	symbol_list symbols CLEANUP_ARRAY = {};

	/* It is refused when it is loaded, and may never run. */
	if (target->function->flags & FUNCTION_UNLISTED) {
		if (!footprints_await(target))
			report_unlisted(target->rewriter, target->task,
					target->image, target->function);
		if (target->image->awaited.count)
			task_notice(target->task, NOTICE_DETAIL,
				    "%s: the text at 0x%" PRIx64 " %s",
				    binary->path, address, reason);
		return;
	}
	if (!refusal_matters(target->rewriter, target->image, target->function))
		return;
	if (tally_of(target->rewriter, target->object)->refused++) {
		task_notice(target->task, NOTICE_DETAIL,
			    "%s: the function at 0x%" PRIx64 " %s",
			    binary->path, address, reason);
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
}

int report_bug(const struct rewrite_target *target, const char *invariant)
{
	return task_fail(
		target->task, COPIER_BUG,
		"fpmode has a bug, and cannot rewrite the function at 0x%" PRIx64
		" of %s (%s); please report that, and --skip the function meanwhile",
		target->function->address, target->image->binary->path,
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

void report_unmatched_places(struct agent *agent, const struct task *task)
{
	const struct rewriter *rewriter = rewriter_of(agent);

	if (!rewriter->has_had_program)
		return;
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
