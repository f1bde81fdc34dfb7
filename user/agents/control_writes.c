// SPDX-License-Identifier: LGPL-2.1-or-later
#include "agents/control_writes.h"

#include <string.h>

#include "base/order.h"
#include "base/util.h"
#include "supervisor/arch/abi.h"
#include "supervisor/space/journal.h"

/* A function has this many hits in hand, and earns one more so often. */
#define HITS_MAX 128
#define HIT_EARNED_NS 5000000
/* Each rest is twice as long as the one before, so many times. */
#define FIRST_REST_NS 40000000ULL
#define REST_DOUBLINGS 5
#define HITS_AFTER_REST 16
/* Each costs some system calls to set, whether or not it is ever hit. */
#define COMPUTE_SITES_MAX 8192

static const struct breakpoint_ops loader_ops;

static struct watcher *watcher_of(struct agent *agent)
{
	return container_of(agent, struct watcher, agent);
}

static int load_file(struct file_cache *cache, struct cached_file *cached)
{
	struct watched_file *file =
		container_of(cached, struct watched_file, cached);

	return landmarks_read(
		&file->landmarks, cached->binary,
		container_of(cache, struct watcher, files)->kinds);
}

static void unload_file(struct file_cache *cache __attribute__((unused)),
			struct cached_file *cached)
{
	landmarks_free(
		&container_of(cached, struct watched_file, cached)->landmarks);
}

static const struct file_kind watched_files = { sizeof(struct watched_file),
						load_file, unload_file };

/* The rewriter may have patched it. Traps that wait for a first run will go. */
static bool is_intact(const struct task *task, uint64_t address,
		      const struct site *site)
{
	uint8_t now[sizeof(site->context)];

	if (task_read(task, address - SITE_CONTEXT, now, sizeof(now)))
		return false;
	breakpoints_hide(task, address - SITE_CONTEXT, now, sizeof(now));
	for (size_t i = 0; i < sizeof(now); i += TRAP_SIZE)
		if (memcmp(now + i, site->context + i, TRAP_SIZE) != 0 &&
		    (memcmp(now + i, TRAP_INSTRUCTION, TRAP_SIZE) != 0 ||
		     task_code_use(task, address - SITE_CONTEXT + i) !=
			     CODE_PENDING))
			return false;
	return true;
}

static void plant_site(struct watcher *watcher, struct task *task,
		       const struct site *site, uint64_t bias)
{
	bool computes = site->kind == SITE_COMPUTES_X87;
	const struct breakpoint_ops *ops = watcher->control_ops;
	uint64_t address = bias + site->address;
	bool planted = false;

	if (computes)
		ops = watcher->compute_ops;
	if (breakpoint_is_known(task, address) ||
	    is_intact(task, address, site))
		planted = !breakpoint_set(task, address, &watcher->agent, ops);
	if (!planted && !computes)
		watch_of(&watcher->agent, task)->has_gaps = true;
}

static bool is_wanted(const struct landmarks *landmarks,
		      const struct site *site)
{
	return site->kind != SITE_COMPUTES_X87 ||
	       landmarks->sites.count <= COMPUTE_SITES_MAX;
}

/* Only for speed: plant_site() does without, should memory be short. */
static void prepare_sites(struct task *task,
			  const struct watched_object *object)
{
	const struct landmarks *landmarks = &object->file->landmarks;
	ARRAY(uint64_t) addresses = {};

	array_for_each(site, &landmarks->sites) {
		uint64_t address = object->bias + site->address;

		if (is_wanted(landmarks, site) &&
		    (!addresses.count ||
		     address > addresses.items[addresses.count - 1]) &&
		    !breakpoint_is_known(task, address) &&
		    is_intact(task, address, site) &&
		    array_append(&addresses, address))
			break;
	}
	if (addresses.count)
		breakpoints_prepare(task, addresses.items, addresses.count);
	array_free(&addresses);
}

static int plant_object(struct watcher *watcher, struct task *task,
			const struct watched_object *object)
{
	const struct landmarks *landmarks = &object->file->landmarks;
	struct watch *watch = watch_of(&watcher->agent, task);
	struct watched_function *function = NULL;

	if (landmarks->loader.hook)
		breakpoint_set(task, object->bias + landmarks->loader.hook,
			       &watcher->agent, &loader_ops);
	prepare_sites(task, object);
	array_for_each(site, &landmarks->sites) {
		if (is_wanted(landmarks, site))
			plant_site(watcher, task, site, object->bias);
		if (site->kind == SITE_COMPUTES_X87)
			continue;
		if (!function || function->sites->function != site->function) {
			function = array_push(&watch->functions);
			if (!function)
				return -ENOMEM;
			*function = (struct watched_function){
				.start = object->bias + site->function,
				.bias = object->bias,
				.sites = site,
				.hits_left = HITS_MAX,
			};
		}
		function->site_count = site - function->sites + 1;
	}
	return watcher->loaded(&watcher->agent, task, object);
}

static int add_object(struct watcher *watcher, struct task *task,
		      const struct mapping *mapping)
{
	struct watch *watch = watch_of(&watcher->agent, task);
	struct watched_object object = { .inode = mapping->inode };
	struct cached_file *cached;
	uint64_t linked;

	/* It is not ELF, or cannot be read. */
	if (file_cache_get(&watcher->files, task, mapping, &cached))
		return 0;
	object.file = container_of(cached, struct watched_file, cached);
	if (landmarks_code_address(&object.file->landmarks, mapping->offset,
				   &linked)) {
		cached->references--;
		return 0;
	}
	object.bias = mapping->start - linked;
	if (array_append(&watch->objects, object)) {
		cached->references--;
		return -ENOMEM;
	}
	watch->generation = ++watcher->generation;
	return plant_object(watcher, task, &object);
}

static bool object_holds(const struct watched_object *object, uint64_t address)
{
	const struct landmarks *landmarks = &object->file->landmarks;

	return address - object->bias - landmarks->binary->start <
	       landmarks->binary->end - landmarks->binary->start;
}

/* Any part will do: some programs move their code to huge pages. */
static bool find_in_map(const struct watched_object *object,
			struct memory_map *map)
{
	const struct binary *binary = object->file->landmarks.binary;
	bool found = false;

	for_each_mapping(mapping, map, object->bias + binary->start,
			 object->bias + binary->end) {
		mapping->known |= mapping->inode == object->inode &&
				  object_holds(object, mapping->start);
		found |= mapping->known && mapping->inode == object->inode;
	}
	return found;
}

static bool keeps_copy(const struct watched_function *function)
{
	for (unsigned int i = 0; i < function->site_count; i++)
		if (function->sites[i].keeps_copy)
			return true;
	return false;
}

static void set_resting(struct watch *watch, struct watched_function *function,
			bool resting)
{
	int step = resting - function->resting;

	function->resting = resting;
	watch->resting += step;
	watch->resting_copiers += keeps_copy(function) ? step : 0;
}

static void drop_object(struct watcher *watcher, struct task *task,
			struct watched_object *object)
{
	const struct landmarks *landmarks = &object->file->landmarks;
	struct watch *watch = watch_of(&watcher->agent, task);
	size_t kept = 0;

	task_settle_forks(task);
	breakpoints_drop(task, object->bias + landmarks->binary->start,
			 object->bias + landmarks->binary->end);
	array_for_each(function, &watch->functions) {
		if (object_holds(object, function->start))
			set_resting(watch, function, false);
		else
			watch->functions.items[kept++] = *function;
	}
	watch->functions.count = kept;
	object->file->cached.references--;
	*object = watch->objects.items[--watch->objects.count];
	watch->generation = ++watcher->generation;
}

static void drop_unmapped(struct agent *agent, struct task *task,
			  struct memory_map *map)
{
	struct watch *watch = watch_of(agent, task);

	for (size_t i = watch->objects.count; i--;)
		if (!find_in_map(&watch->objects.items[i], map))
			drop_object(watcher_of(agent), task,
				    &watch->objects.items[i]);
}

int watch_refresh(struct agent *agent, struct task *task)
{
	struct watch *watch = watch_of(agent, task);
	struct memory_map map;
	int ret = memory_map_read(&map, task);

	/* An adopted program may have made itself undumpable since. */
	if (ret)
		return ret == -EACCES ? 0 : ret;
	drop_unmapped(agent, task, &map);
	array_for_each(mapping, &map.all)
		if (!ret && mapping->executable && mapping->inode &&
		    !mapping->known && !watch_object(watch, mapping->start))
			ret = add_object(watcher_of(agent), task, mapping);
	memory_map_free(&map);
	return ret;
}

static int serve_loader(struct agent *agent, struct task *task,
			uint64_t address)
{
	const struct watched_object *loader =
		watch_object(watch_of(agent, task), address);

	if (loader &&
	    loader_begins_change(task, &loader->file->landmarks.loader,
				 loader->bias))
		return 0;
	return watch_refresh(agent, task);
}

static const struct breakpoint_ops loader_ops = { .before = serve_loader };

static struct watch *create_watch(struct agent *agent, struct task *task)
{
	struct watch *watch = calloc(1, sizeof(*watch));

	if (watch)
		watch->references = 1;
	task->process->data[agent->slot] = watch;
	return watch;
}

int watch_start(struct agent *agent, struct task *task)
{
	watcher_of(agent)->files.kind = &watched_files;
	return create_watch(agent, task) ? watch_refresh(agent, task) : -ENOMEM;
}

int watch_inherit(struct agent *agent, struct task *parent, struct task *child,
		  bool shares_memory)
{
	struct watch *watch = watch_of(agent, parent), *copy;
	struct memory_map map;

	if (child->process == parent->process || !watch)
		return 0;
	if (shares_memory) {
		watch->references++;
		child->process->data[agent->slot] = watch;
		return 0;
	}
	copy = create_watch(agent, child);
	if (!copy)
		return -ENOMEM;
	if (array_copy(&copy->functions, &watch->functions) ||
	    array_copy(&copy->objects, &watch->objects))
		return -ENOMEM;
	array_for_each(object, &copy->objects)
		object->file->cached.references++;
	copy->generation = ++watcher_of(agent)->generation;
	copy->resting = watch->resting;
	copy->resting_copiers = watch->resting_copiers;
	copy->has_rested = watch->has_rested;
	copy->has_gaps = watch->has_gaps;
	/* Another thread may have loaded a library since the memory was copied. */
	if (journal_may_lead_child(parent) && !memory_map_read(&map, child)) {
		drop_unmapped(agent, child, &map);
		memory_map_free(&map);
	}
	return 0;
}

void watch_forget(struct agent *agent, struct process *process)
{
	struct watch *watch = process->data[agent->slot];

	if (--watch->references)
		return;
	array_for_each(object, &watch->objects)
		object->file->cached.references--;
	array_free(&watch->objects);
	array_free(&watch->functions);
	free(watch);
}

void watcher_release(struct watcher *watcher)
{
	file_cache_trim(&watcher->files, 0);
}

const struct watched_object *watch_object(const struct watch *watch,
					  uint64_t address)
{
	array_for_each(object, &watch->objects)
		if (object_holds(object, address))
			return object;
	return NULL;
}

static int compare_site(const void *address, const void *element)
{
	const struct site *site = element;

	return compare_numbers(*(const uint64_t *)address, site->address);
}

struct site *watch_site(const struct watch *watch, uint64_t address)
{
	const struct watched_object *object = watch_object(watch, address);
	const struct landmarks *landmarks;

	if (!object || !object->file->landmarks.sites.count)
		return NULL;
	landmarks = &object->file->landmarks;
	address -= object->bias;
	return bsearch(&address, landmarks->sites.items, landmarks->sites.count,
		       sizeof(struct site), compare_site);
}

static void start_rest(struct agent *agent, struct task *task,
		       struct watched_function *function)
{
	struct watch *watch = watch_of(agent, task);

	if (keeps_copy(function) && watcher_of(agent)->before_copier_rests)
		watcher_of(agent)->before_copier_rests(agent, task);
	for (unsigned int i = 0; i < function->site_count; i++)
		breakpoint_clear(task,
				 function->bias + function->sites[i].address,
				 watcher_of(agent)->control_ops);
	function->until_ns += FIRST_REST_NS << function->rests;
	/* While one of these rests, so may the tracing of an adopted process. */
	if (!keeps_copy(function))
		function->rests = MIN(function->rests + 1, REST_DOUBLINGS);
	set_resting(watch, function, true);
	watch->has_gaps = watch->has_rested = true;
}

bool watch_charge(struct agent *agent, struct task *task, uint64_t address)
{
	struct watch *watch = watch_of(agent, task);
	const struct site *site = watch_site(watch, address);

	array_for_each(function, &watch->functions) {
		uint64_t now, earned;

		if (!site || function->resting ||
		    function->start != address - site->address + site->function)
			continue;
		now = monotonic_ns();
		earned = (now - function->until_ns) / HIT_EARNED_NS;
		function->hits_left =
			MIN(function->hits_left + earned, HITS_MAX);
		if (earned)
			function->until_ns = now;
		if (!--function->hits_left)
			start_rest(agent, task, function);
		return function->resting;
	}
	return false;
}

void watch_wake(struct agent *agent, struct task *task, bool all)
{
	struct watch *watch = watch_of(agent, task);
	uint64_t now = watch->resting ? monotonic_ns() : 0;

	array_for_each(function, &watch->functions) {
		if (!function->resting || (!all && now < function->until_ns))
			continue;
		for (unsigned int i = 0; i < function->site_count; i++)
			if (function->sites[i].kind != SITE_COMPUTES_X87)
				plant_site(watcher_of(agent), task,
					   &function->sites[i], function->bias);
		function->until_ns = now;
		function->hits_left = HITS_AFTER_REST;
		set_resting(watch, function, false);
	}
}
