// SPDX-License-Identifier: LGPL-2.1-or-later
/* Let the passes that imitate another C library pick their functions of a file. */
#include "agents/rewrite/x86/rewriter.h"
#include "binary/libc/c_library.h"
#include "binary/libc/entries.h"
#include "binary/libc/release.h"

static bool holds_c_library(const struct image *image)
{
	array_for_each(function, &image->functions)
		if (function->flags & FUNCTION_C_LIBRARY)
			return true;
	return false;
}

static bool is_static(const struct image *image)
{
	return !is_c_library(image->binary) &&
	       !image->binary->has_dependencies && holds_c_library(image);
}

/* musl's loader is all of its C library. */
static bool holds_maths(const struct image *image)
{
	const struct binary *binary = image->binary;

	return is_libm(binary) || is_static(image) ||
	       (is_c_library(binary) && !binary->has_dependencies &&
		!is_dynamic_loader(binary));
}

/* The parts of a shared glibc work only with each other. */
static unsigned int release_of(const struct image *image,
			       const struct task *task)
{
	const struct object *loader = task_loader(task);

	if (is_c_library(image->binary))
		return loader ? glibc_release(object_binary(loader)) : 0;
	return is_static(image) ? glibc_release(image->binary) : 0;
}

static bool picks_routines(const struct pass_list *passes)
{
	for (unsigned int i = 0; i < passes->count; i++)
		if (passes->passes[i]->pick)
			return true;
	return false;
}

int routines_pick(const struct rewriter *rewriter, const struct task *task,
		  struct image *image)
{
	const struct pass_list *passes = &rewriter->passes;
	struct library library = { .arithmetic = &rewriter->plan->arithmetic,
				   .binary = image->binary,
				   .functions = &image->functions };

	if (!picks_routines(passes) || !image->functions.count)
		return 0;
	library.is_static = is_static(image);
	library.release = image->release = release_of(image, task);
	library.has_checked_maths = holds_maths(image) &&
				    glibc_is_checked(library.release);
	for (unsigned int i = 0; i < passes->count; i++) {
		library.pass = passes->passes[i];
		if (library.pass->pick)
			library.pass->pick(&library);
	}
	image->routines = library.routines;
	array_free(&library.symbols);
	return library.error;
}

void report_unchecked_maths(const struct rewriter *rewriter,
			    const struct task *task, const struct image *image)
{
	uint32_t libm = rewriter->plan->arithmetic.of[SETTING_LIBM];
	const char *path = image->binary->path;

	if (!libm_is_a_platforms(libm) || !holds_maths(image))
		return;
	if (!image->release)
		task_notice(
			task, NOTICE_DETAIL,
			"%s: its maths library is not a release of glibc that fpmode has checked, so --libm leaves it alone",
			path);
	else if (!glibc_is_checked(image->release))
		task_notice(
			task, NOTICE_DETAIL,
			"%s: fpmode has not checked the maths of glibc 2.%u, so --libm leaves it alone",
			path, image->release);
	else if (libm == LIBM_X87 && c_library_may_be_untold(image->binary))
		task_notice(
			task, NOTICE_DETAIL,
			"%s: --libm=x87 cannot find maths functions without symbols, so it only keeps them from using FMA",
			path);
}
