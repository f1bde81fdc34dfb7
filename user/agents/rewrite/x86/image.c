// SPDX-License-Identifier: LGPL-2.1-or-later
/* What is learnt from a file once, however many processes map it. */
#include "agents/rewrite/x86/rewriter.h"
#include "binary/libc/c_library.h"

#define KEPT_SIZE_MAX (32 << 20)
#define LOADS_TO_SIFT 8

static uint8_t interest_of(const struct rewriter *rewriter,
			   const struct image *image,
			   const struct function *function)
{
	const uint8_t *bytes = function_bytes(image, function);
	const struct pass *picker = routine_in(image, function).pass;
	uint8_t interest;

	/* Unwinders know the return from a signal by its bytes. */
	if (function->flags & FUNCTION_SIGNAL_RETURN || *bytes == TRAP_BYTE)
		return 0;
	if (function->flags & FUNCTION_C_LIBRARY &&
	    !(function->flags & FUNCTION_UNTOLD) &&
	    !passes_make_exception(&rewriter->passes, image->binary, function))
		interest = scanner_matches(&rewriter->c_library_scanner, bytes,
					   function->size);
	else
		interest = (scanner_matches(&rewriter->scanner, bytes,
					    function->size) ?
				    INTEREST_PASS :
				    0) |
			   (scanner_matches(&rewriter->gs_scanner, bytes,
					    function->size) ?
				    INTEREST_GS :
				    0);
	if (picker)
		interest |= INTEREST_PASS;
	if (scope_is_empty(&image->scope) && !(picker && picker->ignores_scope))
		interest &= ~INTEREST_PASS;
	if (!(interest & INTEREST_PASS) &&
	    makes_followed_calls(image, function))
		interest |= INTEREST_PASS;
	if (function->flags & FUNCTION_UNLISTED)
		interest &= ~INTEREST_GS;
	return interest;
}

static int scan_functions(const struct rewriter *rewriter, struct image *image)
{
	uint64_t released;

	if (!image->functions.count)
		return 0;
	image->interests = calloc(image->functions.count, 1);
	image->kept =
		calloc(image->functions.count, sizeof(struct shared_copy *));
	if (!image->interests || !image->kept)
		return -ENOMEM;
	released = image->functions.items[0].address;
	array_for_each(function, &image->functions) {
		uint8_t *interest =
			&image->interests[function - image->functions.items];

		/* The C library is left alone only by default. */
		if (only_reaches(&image->scope, image->binary, function) &&
		    !routine_in(image, function).pass)
			function->flags &=
				~(FUNCTION_C_LIBRARY | FUNCTION_UNTOLD);
		*interest = interest_of(rewriter, image, function);
		if (*interest & INTEREST_PASS)
			image->interesting_size += function->size;
		binary_release_behind(image->binary, &released,
				      function->address);
	}
	return 0;
}

struct image *image_get(struct rewriter *rewriter, const struct task *task,
			struct mapped_file *file)
{
	struct image *image = file->data[rewriter->agent.slot];
	int ret;

	if (image->binary)
		return image;
	image->binary = file->binary;
	image->is_llvm = is_llvm(file->binary);
	ret = scope_read(&image->scope, &rewriter->search, file->binary);
	image->scope.restricted |= runtime_is_spared(rewriter, file->binary);
	ret = ret ?: functions_read(file->binary, &image->functions);
	ret = ret ?: c_library_mark(file->binary, &image->functions);
	ret = ret ?: routines_pick(rewriter, task, image);
	ret = ret ?: scan_functions(rewriter, image);
	image->is_damaged = ret;
	return ret == -ENOMEM ? NULL : image;
}

static size_t size_of(const struct copy *copy)
{
	return sizeof(*copy) + copy->bytes.count + copy->patched.count +
	       copy->points.capacity * sizeof(*copy->points.items) +
	       copy->starts.capacity * sizeof(*copy->starts.items) +
	       copy->entries.capacity * sizeof(*copy->entries.items) +
	       copy->references.capacity * sizeof(*copy->references.items);
}

static void drop_kept(struct rewriter *rewriter, struct shared_copy **kept)
{
	if (!*kept)
		return;
	rewriter->kept_size -= size_of(&(*kept)->copy);
	shared_copy_put(*kept);
	*kept = NULL;
}

void image_forget(struct agent *agent, struct mapped_file *file)
{
	struct rewriter *rewriter = rewriter_of(agent);
	struct image *image = file->data[agent->slot];

	for (size_t i = 0; image->kept && i < image->functions.count; i++)
		drop_kept(rewriter, &image->kept[i]);
	scope_free(&image->scope);
	source_close(image->source);
	array_free(&image->awaited);
	array_free(&image->functions);
	free(image->interests);
	free(image->routines);
	free(image->kept);
}

void image_mark_spent(struct image *image, const struct function *function)
{
	uint8_t *interest =
		&image->interests[function - image->functions.items];

	if (!(*interest & INTEREST_SPENT))
		image->interesting_size -= function->size;
	*interest |= INTEREST_SPENT;
}

/*
 * Each trap costs a process a copy of its page. For a file that many load, it pays
 * to decode the functions that the scanner may have matched by mistake.
 */
void image_note_load(const struct rewriter *rewriter, struct image *image)
{
	uint64_t released = 0;

	if (++image->loads != LOADS_TO_SIFT)
		return;
	array_for_each(function, &image->functions) {
		if ((interest_in(image, function) &
		     (INTEREST_PASS | INTEREST_SPENT)) != INTEREST_PASS ||
		    function->flags & FUNCTION_UNLISTED ||
		    routine_in(image, function).pass ||
		    kept_copy(image, function))
			continue;
		if (prefilter_rejects(&rewriter->passes,
				      function_bytes(image, function),
				      function->size))
			image_mark_spent(image, function);
		released = released ?: function->address;
		binary_release_behind(image->binary, &released,
				      function->address);
	}
}

void image_keep_copy(struct rewriter *rewriter, struct image *image,
		     const struct function *function,
		     struct shared_copy *shared)
{
	struct shared_copy **kept =
		&image->kept[function - image->functions.items];
	size_t size = size_of(&shared->copy);

	if (rewriter->kept_size + size > KEPT_SIZE_MAX)
		return;
	drop_kept(rewriter, kept);
	*kept = shared;
	shared->references++;
	rewriter->kept_size += size;
}
