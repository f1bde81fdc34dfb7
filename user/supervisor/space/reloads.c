// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Keeps a mode in generated code that reloads MXCSR from a constant, as a JVM
 * does whenever it enters Java. The constant gets the mode, which costs nothing
 * afterwards.
 */
#include "supervisor/space/reloads.h"

#include <fcntl.h>
#include <string.h>

#include "base/error.h"
#include "base/proc.h"
#include "supervisor/space/maps.h"

/* A runtime makes the code that enters it before any other. */
#define SEARCHED_SIZE (256 << 10)
#define LOOKS_AFTER_LOAD 4

#define MXCSR_MASKS 0x1f80
#define MOVABS_SIZE 10
#define LDMXCSR_MAX 9

/*
 * ldmxcsr and vldmxcsr up to their ModRM byte. The launcher has no decoder, and
 * nothing is written unless the operand proves to hold a mode.
 */
static const struct {
	const char *bytes;
	uint8_t rex_b;
} ldmxcsr_forms[] = {
	{ "\x41\x0f\xae", 1 },
	{ "\x0f\xae", 0 },
	{ "\xc4\xc1\x78\xae", 1 },
	{ "\xc5\xf8\xae", 0 },
};

/* The address in its operand, or in the movabs before it; or zero. */
static uint64_t operand_address(const uint8_t *start, size_t size,
				uint8_t rex_b, uint64_t address, bool compat)
{
	const uint8_t *movabs = start - MOVABS_SIZE;
	uint8_t modrm = start[size];
	uint64_t immediate;
	int32_t distance;

	memcpy(&distance, start + size + 1, sizeof(distance));
	memcpy(&immediate, movabs + 2, sizeof(immediate));
	if (modrm == 0x15)
		return compat ?
			       (uint32_t)distance :
			       address + size + 1 + sizeof(distance) + distance;
	if ((modrm & ~7) == 0x10 && movabs[0] == (0x48 | rex_b) &&
	    movabs[1] == (0xb8 | (modrm & 7)))
		return immediate;
	return 0;
}

/* The bytes around @opcode, which is at @address, can all be read. */
static struct reload decode_reload(const uint8_t *opcode, uint64_t address,
				   bool compat)
{
	for (size_t i = 0; i < ARRAY_SIZE(ldmxcsr_forms); i++) {
		size_t size = strlen(ldmxcsr_forms[i].bytes);
		const uint8_t *start = opcode + 1 - size;
		struct reload reload = { .instruction = address + 1 - size };

		if (memcmp(start, ldmxcsr_forms[i].bytes, size) != 0)
			continue;
		reload.constant = operand_address(start, size,
						  ldmxcsr_forms[i].rex_b,
						  reload.instruction, compat);
		return reload;
	}
	return (struct reload){};
}

static void search_mapping(reload_list *reloads, int memory,
			   const struct mapping *mapping, bool compat)
{
	const size_t margin = MOVABS_SIZE + LDMXCSR_MAX;
	uint8_t *buffer CLEANUP_FREE =
		array_alloc(SEARCHED_SIZE + 2 * margin, 1);
	uint8_t *code, *end;
	ssize_t size;

	if (!buffer)
		return;
	code = buffer + margin;
	size = pread(memory, code,
		     MIN(mapping->end - mapping->start, SEARCHED_SIZE),
		     (off_t)mapping->start);
	end = code + MAX(size, 0);
	for (uint8_t *at = code; (at = memchr(at, 0xae, end - at)); at++) {
		struct reload reload =
			decode_reload(at, mapping->start + (at - code), compat);

		if (reload.constant &&
		    pread(memory, &reload.value, sizeof(reload.value),
			  (off_t)reload.constant) == sizeof(reload.value) &&
		    reload.value <= UINT16_MAX)
			array_append(reloads, reload);
	}
}

void reloads_find(reload_list *reloads, pid_t pid, bool compat)
{
	struct memory_map map CLEANUP_MAP = {};
	int memory CLEANUP_CLOSE = -1;

	if (HOST_ARCH != ARCH_X86 || memory_map_of(&map, pid))
		return;
	array_for_each(mapping, &map.all) {
		if (!mapping_is_generated(mapping))
			continue;
		if (memory < 0)
			memory = proc_open(pid, "mem", O_RDONLY);
		search_mapping(reloads, memory, mapping, compat);
	}
}

/* A second constant may hold the same mode by chance, so only the first counts. */
bool reloads_keep(reload_list *reloads, uint32_t mxcsr)
{
	const struct register_info *info = &register_table[FPREG_MXCSR];
	size_t kept = 0;

	array_for_each(reload, reloads)
		if ((reload->value & info->control) == mxcsr &&
		    (!kept || mxcsr == info->initial ||
		     reload->constant == reloads->items->constant))
			reloads->items[kept++] = *reload;
	if (kept)
		reloads->count = kept;
	return kept;
}

/* A runtime takes a SIGFPE in its code for an integer division, or dies of it. */
static uint32_t value_after(uint32_t value,
			    const struct register_change *change)
{
	uint32_t mask = change->mask[FPREG_MXCSR] & ~MXCSR_MASKS;

	return (value & ~mask) | (change->value[FPREG_MXCSR] & mask);
}

int reloads_change(const reload_list *reloads, pid_t pid,
		   const struct register_change *change)
{
	int memory CLEANUP_CLOSE = -1;

	if (!reloads->count)
		return 0;
	memory = proc_open(pid, "mem", O_WRONLY);
	if (memory < 0)
		return memory;
	array_for_each(reload, reloads) {
		uint32_t value = value_after(reload->value, change);

		if (pwrite(memory, &value, sizeof(value),
			   (off_t)reload->constant) < 0)
			return last_error();
	}
	return 0;
}

bool reloads_have(pid_t pid, bool compat, const struct register_change *change)
{
	reload_list reloads CLEANUP_ARRAY = {};

	reloads_find(&reloads, pid, compat);
	array_for_each(reload, &reloads)
		if (value_after(reload->value, change) == reload->value)
			return true;
	return false;
}

bool change_enables_traps(const struct register_change *change)
{
	return change->mask[FPREG_MXCSR] & ~change->value[FPREG_MXCSR] &
	       MXCSR_MASKS;
}

bool change_concerns_reloads(const struct register_change *change)
{
	uint32_t initial = register_table[FPREG_MXCSR].initial;

	return value_after(initial, change) != initial;
}

/*
 * A runtime starts threads between generating that code and running it, and the
 * supervisor stops there anyway. It has loaded a library just before, so a
 * program with many threads pays for only a few looks.
 */
static bool is_time_to_look(struct process *process, pid_t tid)
{
	struct proc_status status;

	if (process->reloads.are_found || proc_status(tid, &status))
		return false;
	if (status.library_size != process->reloads.library_size)
		process->reloads.looks = 0;
	process->reloads.library_size = status.library_size;
	return process->reloads.looks < LOOKS_AFTER_LOAD &&
	       ++process->reloads.looks;
}

void reloads_follow(struct task *task)
{
	struct process *process = task->process;
	reload_list reloads CLEANUP_ARRAY = {};
	bool has_traps = change_enables_traps(&task->in_force);
	int ret;

	if (!(has_traps || change_concerns_reloads(&task->in_force)) ||
	    !is_time_to_look(process, task->tid))
		return;
	reloads_find(&reloads, task->tid, process->compat);
	if (!reloads_keep(&reloads, register_table[FPREG_MXCSR].initial))
		return;
	process->reloads.are_found = true;
	ret = reloads_change(&reloads, task->tid, &task->in_force);
	if (ret && ret != -ESRCH)
		task_notice(
			task, NOTICE_ESCAPE,
			"%s resets MXCSR in code that it makes as it runs, and cannot be kept from that: %s",
			process->executable, strerror(-ret));
	else if (has_traps)
		task_notice(
			task, NOTICE_ESCAPE,
			"%s turns traps off in code that it makes as it runs; 'fpmode trace' finds the exceptions there",
			process->executable);
}
