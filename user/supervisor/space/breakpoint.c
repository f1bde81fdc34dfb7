// SPDX-License-Identifier: LGPL-2.1-or-later
#include "supervisor/space/breakpoint.h"

#include "base/sorted.h"
#include "supervisor/core/core.h"
#include "supervisor/space/remote.h"

#define USERS_MAX 6

/* It outlives its users, since a thread may have hit it just before the end. */
struct breakpoint {
	uint64_t address;
	uint64_t name; /* the address that its users know it by */
	uint64_t moved_to; /* by breakpoints_cover() */
	uint64_t hits;
	uint8_t original[TRAP_SIZE];
	uint8_t replaced; /* so many bytes, which may take no other breakpoint */
	bool planted; /* while it has users, and after a failure to lift it */
	unsigned int user_count;
	struct breakpoint_user {
		struct agent *agent;
		const struct breakpoint_ops *ops;
	} users[USERS_MAX];
};

/* Of one address space, in the order of their addresses. */
struct breakpoint_table {
	ARRAY(struct breakpoint) all;
	unsigned int references;
};

static size_t first_from(const struct breakpoint_table *table, uint64_t address)
{
	return address ? count_up_to(&table->all, address, address - 1) : 0;
}

static struct breakpoint_table *table_of(const struct task *task)
{
	return task->process->breakpoints;
}

static struct breakpoint *find(const struct task *task, uint64_t address)
{
	const struct breakpoint_table *table = table_of(task);
	size_t index = table ? first_from(table, address) : 0;

	if (!table || index == table->all.count ||
	    table->all.items[index].address != address)
		return NULL;
	return &table->all.items[index];
}

static struct breakpoint *find_named(const struct task *task, uint64_t name)
{
	struct breakpoint *breakpoint = find(task, name);

	if (breakpoint && breakpoint->moved_to)
		return find(task, breakpoint->moved_to);
	return breakpoint;
}

uint64_t breakpoint_hits(const struct task *task, uint64_t address)
{
	const struct breakpoint *breakpoint = find_named(task, address);

	return breakpoint ? breakpoint->hits : 0;
}

bool breakpoint_is_known(const struct task *task, uint64_t address)
{
	return find(task, address);
}

static struct breakpoint_table *create_table(struct process *process)
{
	process->breakpoints = calloc(1, sizeof(*process->breakpoints));
	if (process->breakpoints)
		process->breakpoints->references = 1;
	return process->breakpoints;
}

static struct breakpoint *create(struct task *task, uint64_t address)
{
	struct breakpoint_table *table = table_of(task);
	struct breakpoint *place;
	size_t index;

	table = table ?: create_table(task->process);
	if (!table)
		return NULL;
	index = first_from(table, address);
	if (!array_push(&table->all))
		return NULL;
	place = &table->all.items[index];
	memmove(place + 1, place,
		(table->all.count - index - 1) * sizeof(*place));
	*place = (struct breakpoint){ .address = address, .name = address };
	return place;
}

int breakpoints_prepare(struct task *task, const uint64_t *addresses,
			size_t count)
{
	struct breakpoint_table *table = table_of(task) ?:
						 create_table(task->process);
	struct breakpoint *items;
	size_t old;

	if (!table)
		return -ENOMEM;
	old = table->all.count;
	while (table->all.count < old + count) {
		if (!array_push(&table->all)) {
			table->all.count = old;
			return -ENOMEM;
		}
	}
	/* Merge from the end. */
	for (items = table->all.items; count; count--) {
		uint64_t address = addresses[count - 1];

		for (; old && items[old - 1].address > address; old--)
			items[old + count - 1] = items[old - 1];
		items[old + count - 1] =
			(struct breakpoint){ .address = address,
					     .name = address };
	}
	return 0;
}

static bool memory_holds(const struct task *task, uint64_t address,
			 const void *bytes)
{
	uint8_t now[TRAP_SIZE];

	return !task_read(task, address, now, TRAP_SIZE) &&
	       !memcmp(now, bytes, TRAP_SIZE);
}

static bool is_within_replacement(const struct task *task,
				  const struct breakpoint *breakpoint)
{
	const struct breakpoint *first = table_of(task)->all.items;

	for (const struct breakpoint *other = breakpoint;
	     other-- > first &&
	     breakpoint->address - other->address < INSTRUCTION_MAX;)
		if (breakpoint->address - other->address < other->replaced)
			return true;
	return false;
}

/* Such a trap is the program's or another agent's, and comes first. */
static bool is_beneath_trap(const struct breakpoint *breakpoint)
{
	return !memcmp(breakpoint->original, TRAP_INSTRUCTION, TRAP_SIZE);
}

static int plant(const struct task *task, struct breakpoint *breakpoint)
{
	int ret = task_read(task, breakpoint->address, breakpoint->original,
			    TRAP_SIZE);

	if (ret)
		return ret;
	if (is_beneath_trap(breakpoint) &&
	    task_code_use(task, breakpoint->address) != CODE_PENDING)
		return -EEXIST;
	ret = task_patch(task, breakpoint->address, TRAP_INSTRUCTION,
			 TRAP_SIZE);
	breakpoint->planted = !ret;
	if (ret && ret != -ESRCH)
		task_notice(
			task, NOTICE_ESCAPE,
			"%s has code that cannot be patched, so some of what it does goes unseen",
			task->process->executable);
	return ret;
}

/* Unless the code has been patched since. */
static int lift(const struct task *task, struct breakpoint *breakpoint)
{
	int ret = 0;

	if (memory_holds(task, breakpoint->address, TRAP_INSTRUCTION))
		ret = task_patch(task, breakpoint->address,
				 breakpoint->original, TRAP_SIZE);
	breakpoint->planted = ret;
	return ret;
}

/* After an error, the task would come back to the same trap for ever. */
static int pass_or_kill(struct task *task, int result)
{
	if (result >= 0)
		return result;
	if (result != -ESRCH && !task_was_killed(task))
		task_kill(task, "cannot get it past a breakpoint");
	return -ESRCH;
}

int breakpoint_set(struct task *task, uint64_t address, struct agent *agent,
		   const struct breakpoint_ops *ops)
{
	struct breakpoint *breakpoint = find_named(task, address);
	int ret;

	breakpoint = breakpoint ?: create(task, address);
	if (!breakpoint)
		return -ENOMEM;
	for (unsigned int i = 0; i < breakpoint->user_count; i++)
		if (breakpoint->users[i].ops == ops &&
		    breakpoint->users[i].agent == agent)
			return 0;
	if (breakpoint->user_count == USERS_MAX ||
	    is_within_replacement(task, breakpoint))
		return -ENOSPC;
	ret = breakpoint->user_count ? 0 : plant(task, breakpoint);
	if (!ret)
		breakpoint->users[breakpoint->user_count++] =
			(struct breakpoint_user){ agent, ops };
	return ret;
}

void breakpoint_clear(struct task *task, uint64_t address,
		      const struct breakpoint_ops *ops)
{
	struct breakpoint *breakpoint = find_named(task, address);
	unsigned int kept = 0;

	if (!breakpoint || !breakpoint->user_count)
		return;
	for (unsigned int i = 0; i < breakpoint->user_count; i++)
		if (breakpoint->users[i].ops != ops)
			breakpoint->users[kept++] = breakpoint->users[i];
	breakpoint->user_count = kept;
	/* If this fails, it is tried again at a hit and on detaching. */
	if (!kept)
		lift(task, breakpoint);
}

int breakpoint_replace(struct task *task, uint64_t address, const uint8_t *code,
		       size_t size)
{
	struct breakpoint *breakpoint = find(task, address);
	int ret = breakpoint && breakpoint->user_count ? 0 : -ENOENT;

	for (size_t i = TRAP_SIZE; !ret && i < size; i++) {
		const struct breakpoint *other = find(task, address + i);

		if (other && (other->user_count || other->replaced))
			return -EBUSY;
	}
	if (!ret && size > TRAP_SIZE)
		ret = task_patch(task, address + TRAP_SIZE, code + TRAP_SIZE,
				 size - TRAP_SIZE);
	if (ret)
		return ret;
	memcpy(breakpoint->original, code, TRAP_SIZE);
	breakpoint->replaced = size;
	return 0;
}

/* A function may be copied again, so the breakpoint may have moved before. */
static void move(struct task *task, uint64_t from, uint64_t to)
{
	struct breakpoint *copy = find(task, to) ?: create(task, to);
	const struct breakpoint *current = find_named(task, from);

	if (!copy || !current || copy->user_count)
		return;
	*copy = *current;
	copy->address = to;
	copy->planted = false;
	find(task, from)->moved_to = to;
	if (copy->user_count && plant(task, copy))
		copy->user_count = 0;
}

void breakpoints_cover(struct task *task, uint64_t address, uint8_t *code,
		       size_t size,
		       uint64_t (*place_of)(uint64_t address,
					    const void *context),
		       const void *context)
{
	struct breakpoint_table *table = table_of(task);

	for (uint64_t at = address; table; at++) {
		size_t index = first_from(table, at);
		struct breakpoint *breakpoint;
		uint64_t place;

		if (index == table->all.count)
			break;
		at = table->all.items[index].address;
		if (at - address + TRAP_SIZE > size)
			break;
		place = place_of(at, context);
		if (place && place != at)
			move(task, at, place);
		breakpoint = &table->all.items[first_from(table, at)];
		if (place != at)
			breakpoint->user_count = 0;
		breakpoint->planted = breakpoint->user_count;
		memcpy(breakpoint->original, code + (at - address), TRAP_SIZE);
		for (size_t i = 0; breakpoint->user_count && i < TRAP_SIZE; i++)
			code[at - address + i] = TRAP_INSTRUCTION[i];
	}
}

void breakpoints_drop(struct task *task, uint64_t start, uint64_t end)
{
	struct breakpoint_table *table = table_of(task);
	size_t first, last;

	journal_drop(task, start, end);
	if (!table || !table->all.count)
		return;
	first = first_from(table, start);
	last = first_from(table, end);
	memmove(&table->all.items[first], &table->all.items[last],
		(table->all.count - last) * sizeof(struct breakpoint));
	table->all.count -= last - first;
}

void breakpoints_hide(const struct task *task, uint64_t address, void *code,
		      size_t size)
{
	const struct breakpoint_table *table = table_of(task);

	for (size_t i = table ? first_from(table, address) : 0;
	     table && i < table->all.count; i++) {
		const struct breakpoint *breakpoint = &table->all.items[i];
		uint64_t offset = breakpoint->address - address;

		if (offset + TRAP_SIZE > size)
			break;
		if (breakpoint->planted)
			memcpy((char *)code + offset, breakpoint->original,
			       TRAP_SIZE);
	}
}

/* Where it can, this leaves the breakpoint in, for the other threads to hit. */
static int step_over(struct task *task, struct breakpoint *breakpoint)
{
	struct instruction_bytes code;
	int ret = abi_read_instruction(task, breakpoint->address, &code);

	if (ret)
		return ret;
	breakpoints_hide(task, breakpoint->address, code.bytes, code.size);
	if (abi_is_movable(task, &code))
		return remote_step_instead(task, &code);
	task_stop_siblings(task);
	ret = lift(task, breakpoint);
	if (ret)
		return ret;
	ret = remote_step(task);
	return plant(task, breakpoint) ?: ret;
}

int breakpoints_step(struct task *task)
{
	struct user_regs_struct regs;
	struct breakpoint *breakpoint;
	int ret = task_get_registers(task, &regs);

	if (ret)
		return ret;
	breakpoint = find(task, REGS_PC(&regs));
	if (breakpoint && breakpoint->user_count)
		ret = pass_or_kill(task, step_over(task, breakpoint));
	else
		ret = remote_step(task);
	return ret ?: dispositions_repair_step(task, SIGTRAP);
}

static int call_users(struct task *task, const struct breakpoint *hit,
		      bool after)
{
	int ret = 0;

	for (unsigned int i = 0; !ret && i < hit->user_count; i++) {
		const struct breakpoint_user *user = &hit->users[i];
		const struct breakpoint_ops *ops = user->ops;
		breakpoint_fn *hook = after ? ops->after : ops->before;

		if (hook)
			ret = check_hook(task, user->agent,
					 hook(user->agent, task, hit->name));
	}
	return ret;
}

/* @hit is a copy, because its users may set and clear breakpoints. */
static int serve_hit(struct task *task, struct breakpoint hit)
{
	struct user_regs_struct regs;
	struct breakpoint *breakpoint;
	bool needs_step;
	int ret = call_users(task, &hit, false);

	ret = ret ?: task_get_registers(task, &regs);
	breakpoint = find(task, hit.address);
	if (ret || !breakpoint || REGS_PC(&regs) != hit.address)
		return ret;
	needs_step = breakpoint->user_count;
	for (unsigned int i = 0; i < hit.user_count; i++)
		needs_step |= hit.users[i].ops->after != NULL;
	if (!needs_step)
		return 0;

	ret = breakpoints_step(task);
	if (ret > 0)
		remote_defer_signal(task, ret);
	return ret < 0 ? ret : call_users(task, &hit, true);
}

int breakpoints_serve(struct task *task, const siginfo_t *info)
{
	struct user_regs_struct regs;
	struct breakpoint *breakpoint;
	int ret;

	if (info->si_signo != SIGTRAP || info->si_code != TRAP_CODE ||
	    task_get_registers(task, &regs))
		return SIGNAL_DELIVER;
	REGS_PC(&regs) -= TRAP_PC_OFFSET;
	breakpoint = find(task, REGS_PC(&regs));
	if (!breakpoint || is_beneath_trap(breakpoint))
		return SIGNAL_DELIVER;
	if (!breakpoint->user_count &&
	    pass_or_kill(task, lift(task, breakpoint)))
		return -ESRCH;
	breakpoint->hits++;

	ret = task_set_registers(task, &regs);
	ret = ret ?: dispositions_repair(task, SIGTRAP);
	if (ret != -ESRCH)
		ret = serve_hit(task, *breakpoint);
	return ret == -ESRCH ? ret : SIGNAL_CONSUMED;
}

int breakpoints_inherit(struct task *parent, struct task *child,
			bool shares_memory)
{
	struct breakpoint_table *table = table_of(parent), *copy;

	if (shares_memory) {
		table->references++;
		child->process->breakpoints = table;
		return 0;
	}
	copy = create_table(child->process);
	return copy ? array_copy(&copy->all, &table->all) : -ENOMEM;
}

void breakpoints_detach(struct task *task)
{
	struct breakpoint_table *table = table_of(task);
	size_t left = 0;

	array_for_each(breakpoint, &table->all) {
		int ret = breakpoint->planted ? lift(task, breakpoint) : 0;

		left += ret && ret != -ESRCH;
	}
	if (left)
		task_notice(
			task, NOTICE_FAILURE,
			"%s: cannot take %zu breakpoints out of its code; it will get SIGTRAP if it reaches one",
			task->process->executable, left);
	array_free(&table->all);
}

void breakpoints_forget(struct process *process)
{
	struct breakpoint_table *table = process->breakpoints;

	if (!--table->references) {
		array_free(&table->all);
		free(table);
	}
	process->breakpoints = NULL;
}
