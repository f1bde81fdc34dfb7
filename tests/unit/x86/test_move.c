// SPDX-License-Identifier: LGPL-2.1-or-later
/* A copy that is moved must be the very one that is made in its new place. */
#include <dlfcn.h>
#include <link.h>

#include "../unit.h"
#include "host.h"
#include "rewrite/x86/copier.h"
#include "rewrite/x86/passes/list.h"

#define FUNCTIONS_TRIED 300
#define FUNCTION_SIZE_MAX 4000

struct place {
	struct copier_host host;
	uint64_t bias, address;
	int32_t trampoline;
};

static uint64_t allocate(struct copier_host *host, size_t size, bool executable)
{
	(void)size;
	ck_assert(executable);
	return container_of(host, struct place, host)->address;
}

static struct place random_place(uint64_t *seed)
{
	uint64_t bias = (1ULL << 46) + (next_random(seed) >> 30 << 12);
	uint64_t distance = (64 << 20) + (next_random(seed) >> 40 << 6);

	return (struct place){
		.host = { .allows = allow,
			  .changed = ignore_site,
			  .notice = ignore_notice,
			  .allocate = allocate },
		.bias = bias,
		.address = next_random(seed) % 2 ? bias + distance :
						   bias - distance,
		.trampoline = (int32_t)next_random(seed) / 2,
	};
}

static bool copy_to(struct copier_job job, struct place *place,
		    struct copy *copy)
{
	const char *refusal;

	job.host = &place->host;
	job.subject.bias = place->bias;
	job.trampoline = place->trampoline;
	return !copy_function(&job, copy, &refusal) && copy->bytes.count;
}

/* Whether the function had anything to change. */
static bool check_function(struct copier_job *job, uint64_t *seed)
{
	struct place from = random_place(seed), to = random_place(seed);
	uint64_t original = to.bias + job->subject.function->address;
	struct copy moved, made;
	bool copied = copy_to(*job, &from, &moved);

	ck_assert(copy_to(*job, &to, &made) == copied);
	if (copied) {
		ck_assert(!copy_move(&moved, original + (1ULL << 32), original,
				     0) ||
			  !moved.references.count);
		ck_assert(
			copy_move(&moved, to.address, original, to.trampoline));
		ck_assert_uint_eq(moved.bytes.count, made.bytes.count);
		ck_assert(!memcmp(moved.bytes.items, made.bytes.items,
				  made.bytes.count));
		ck_assert(!memcmp(moved.patched.items, made.patched.items,
				  made.patched.count));
	}
	copy_free(&moved);
	copy_free(&made);
	return copied;
}

static void check_library(const char *name, const struct arithmetic *arithmetic)
{
	void *handle = dlopen(name, RTLD_LAZY);
	struct pass_list passes = { .count = 1, .passes = { &copy_pass } };
	function_list functions = { 0 };
	struct copier_job job = { .subject.arithmetic = arithmetic,
				  .functions = &functions,
				  .passes = &passes,
				  .arrivals = &(offset_list){ 0 } };
	unsigned int copied = 0;
	struct binary *binary;
	struct link_map *map;
	uint64_t seed = 1;

	ck_assert(handle && !dlinfo(handle, RTLD_DI_LINKMAP, &map));
	ck_assert(!binary_open(&binary, map->l_name, NULL));
	ck_assert(!functions_read(binary, &functions));
	passes_select(&passes, arithmetic);
	job.subject.binary = binary;
	for (int i = 0; i < FUNCTIONS_TRIED; i++) {
		job.subject.function =
			&functions.items[next_random(&seed) % functions.count];
		if (job.subject.function->size <= FUNCTION_SIZE_MAX)
			copied += check_function(&job, &seed);
	}
	ck_assert_uint_gt(copied, FUNCTIONS_TRIED / 2);
	array_free(&functions);
	binary_close(binary);
	dlclose(handle);
}

START_TEST(moved_copies_are_as_if_made_there)
{
	check_library("libc.so.6",
		      &(struct arithmetic){ .of[SETTING_HIDE_CPU] = 1 });
	check_library("libm.so.6",
		      &(struct arithmetic){ .of[SETTING_X87] = true });
	check_library("libm.so.6",
		      &(struct arithmetic){ .of[SETTING_FMA] = FMA_SPLIT });
	check_library("libm.so.6",
		      &(struct arithmetic){ .of[SETTING_FMA] = FMA_FUSE,
					    .of[SETTING_CONVERT] =
						    CONVERT_SATURATE,
					    .of[SETTING_NAN] = true });
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, moved_copies_are_as_if_made_there);
}
