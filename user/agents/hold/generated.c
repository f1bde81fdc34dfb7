// SPDX-License-Identifier: LGPL-2.1-or-later
#include "agents/hold/generated.h"

#include "agents/hold/detour.h"
#include "binary/control_insns.h"

static unsigned int machine_of(const struct task *task)
{
	if (HOST_ARCH == ARCH_ARM64)
		return EM_AARCH64;
	return task->process->compat ? EM_386 : EM_X86_64;
}

static bool holds_write(uint64_t address, const uint8_t *code, size_t size,
			const void *task)
{
	unsigned int machine = machine_of(task);

	for (size_t at = 0;
	     (at = sites_next_write(machine, code, size, at)) < size; at++)
		if (!detour_ends_with(code + at, size - at) &&
		    task_code_use(task, address + at) != CODE_OURS)
			return true;
	return false;
}

/* A file's code may have been moved to huge pages. Its gaps are anybody's. */
static bool is_part_of_file(const struct watch *watch, uint64_t address)
{
	const struct watched_object *object = watch_object(watch, address);

	return object && binary_segment(object->file->landmarks.binary,
					address - object->bias);
}

bool generated_code_writes(const struct task *task, const struct watch *watch)
{
	struct memory_map map;
	bool found = false;

	memory_map_read(&map, task);
	array_for_each(mapping, &map.all)
		if (!found && mapping_is_generated(mapping) &&
		    !is_part_of_file(watch, mapping->start))
			found = mapping_search(mapping, task, holds_write,
					       task);
	memory_map_free(&map);
	return found;
}
