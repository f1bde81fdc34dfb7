// SPDX-License-Identifier: LGPL-2.1-or-later
/* Plants and lifts breakpoints, and serves a task that has hit one. */
#include "base/sorted.h"
#include "supervisor/core/core.h"
#include "supervisor/debug/debugger.h"
#include "supervisor/space/remote.h"

static breakpoint_list *list_of(const struct task *task)
{
	return &task_space(task)->breakpoints;
}

static size_t first_from(const breakpoint_list *list, uint64_t address)
{
	return address ? count_up_to(list, address, address - 1) : 0;
}

/* Each whose trap lies wholly within those bytes. None may be added meanwhile. */
#define for_each_breakpoint_in(each, task, start, size)                       \
	for (size_t index_ = first_from(list_of(task), start);                \
	     index_ < list_of(task)->count &&                                 \
	     ((each) = &list_of(task)->items[index_])->address + TRAP_SIZE <= \
		     (start) + (size);                                        \
	     index_++)

static struct breakpoint *find(const struct task *task, uint64_t address)
{
	return sorted_find(list_of(task), address, address);
}

static struct breakpoint *find_or_create(const struct task *task,
					 uint64_t address)
{
	struct breakpoint *breakpoint = find(task, address);

	if (breakpoint)
		return breakpoint;
	breakpoint = sorted_insert(list_of(task), address, address);
	if (breakpoint)
		*breakpoint = (struct breakpoint){ .address = address };
	return breakpoint;
}

/* The one whose users a trap in a copy serves besides its own, or NULL. */
static struct breakpoint *origin_of(const struct task *task,
				    const struct breakpoint *breakpoint)
{
	uint64_t start = 0;

	while (breakpoint->is_in_copy &&
	       (start = task_next_start(task, breakpoint->address, start))) {
		struct breakpoint *origin = find(task, start);

		if (origin && origin->user_count)
			return origin;
	}
	return NULL;
}

static bool is_wanted(const struct task *task,
		      const struct breakpoint *breakpoint)
{
	return breakpoint->user_count ||
	       (origin_of(task, breakpoint) && !breakpoint->replaced);
}

uint64_t breakpoint_hits(const struct task *task, uint64_t address)
{
	const struct breakpoint *breakpoint = find(task, address);

	return breakpoint ? breakpoint->hits : 0;
}

bool breakpoint_is_known(const struct task *task, uint64_t address)
{
	return find(task, address);
}

bool breakpoint_is_planted(const struct task *task, uint64_t address)
{
	const struct breakpoint *breakpoint = find(task, address);

	return breakpoint && breakpoint->planted;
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
	const struct breakpoint *first = list_of(task)->items;

	for (const struct breakpoint *other = breakpoint;
	     other-- > first &&
	     breakpoint->address - other->address < INSTRUCTION_MAX;)
		if (breakpoint->address - other->address < other->replaced)
			return true;
	return false;
}

/* The trap that it covers is the program's or the rewriter's, and comes first. */
static bool covers_trap(const struct breakpoint *breakpoint)
{
	return !memcmp(breakpoint->beneath, TRAP_INSTRUCTION, TRAP_SIZE);
}

static int plant(const struct task *task, struct breakpoint *breakpoint)
{
	uint64_t address = breakpoint->address;
	int ret;

	if (breakpoint->planted)
		return 0;
	if (is_within_replacement(task, breakpoint))
		return -ENOSPC;
	ret = task_read(task, address, breakpoint->beneath, TRAP_SIZE);
	if (ret)
		return ret;
	/* The rewriter's will make way, when its function first runs. */
	if (covers_trap(breakpoint) &&
	    !journal_overlaps(task, address, address + TRAP_SIZE))
		return -EEXIST;
	ret = journal_write(task, address, TRAP_INSTRUCTION, TRAP_SIZE);
	breakpoint->planted = !ret;
	if (ret && ret != -ESRCH)
		task_notice(
			task, NOTICE_ESCAPE,
			"%s has code that cannot be patched, so some of what it does goes unseen",
			task->process->executable);
	return ret;
}

/* Unless the program has replaced the code since. */
static int lift(const struct task *task, struct breakpoint *breakpoint)
{
	int ret = 0;

	if (breakpoint->planted &&
	    memory_holds(task, breakpoint->address, TRAP_INSTRUCTION))
		ret = journal_write(task, breakpoint->address,
				    breakpoint->beneath, TRAP_SIZE);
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

static int plant_in_copy(const struct task *task,
			 const struct installed_copy *installed,
			 uint64_t origin)
{
	uint64_t address = copy_address_of(installed, origin);
	struct breakpoint *breakpoint;

	if (!address)
		return copy_entry_over(installed, origin) ? -EEXIST : 0;
	breakpoint = find_or_create(task, address);
	if (!breakpoint)
		return -ENOMEM;
	breakpoint->is_in_copy = true;
	return plant(task, breakpoint);
}

/* Control may pass through the original too, unless a patch covers it. */
static int plant_everywhere(const struct task *task, uint64_t address)
{
	const struct installed_copy *installed = task_copy_of(task, address);
	int ret = installed ? plant_in_copy(task, installed, address) : 0;

	if (ret || (installed && copy_entry_over(installed, address)))
		return ret;
	return plant(task, find(task, address));
}

static const struct breakpoint_user *
user_of(const struct task *task, const struct breakpoint *breakpoint,
	unsigned int index)
{
	return &task->supervisor->breakpoint_users
			.items[breakpoint->users[index]];
}

/* There are few kinds of user and many breakpoints, so those hold only a number. */
static int number_user(struct supervisor *supervisor,
		       struct breakpoint_user user)
{
	typeof(supervisor->breakpoint_users) *users =
		&supervisor->breakpoint_users;

	for (size_t i = 0; i < users->count; i++)
		if (users->items[i].ops == user.ops &&
		    users->items[i].agent == user.agent)
			return (int)i;
	return array_append(users, user) ?: (int)users->count - 1;
}

int breakpoint_set(struct task *task, uint64_t address, struct agent *agent,
		   const struct breakpoint_ops *ops)
{
	int user = number_user(task->supervisor,
			       (struct breakpoint_user){ agent, ops });
	struct breakpoint *breakpoint = find_or_create(task, address);
	int ret;

	if (!breakpoint || user < 0)
		return -ENOMEM;
	if (memchr(breakpoint->users, user, breakpoint->user_count))
		return 0;
	if (breakpoint->user_count == BREAKPOINT_USERS_MAX)
		return -ENOSPC;
	ret = breakpoint->user_count ? 0 : plant_everywhere(task, address);
	breakpoint = find(task, address);
	if (!ret)
		breakpoint->users[breakpoint->user_count++] = user;
	return ret;
}

/* If this fails, it is tried again at a hit and on detaching. */
static void lift_if_unwanted(const struct task *task, uint64_t address)
{
	struct breakpoint *breakpoint = find(task, address);

	if (breakpoint && !is_wanted(task, breakpoint))
		lift(task, breakpoint);
}

void breakpoint_clear(struct task *task, uint64_t address,
		      const struct breakpoint_ops *ops)
{
	const struct installed_copy *installed = task_copy_of(task, address);
	struct breakpoint *breakpoint = find(task, address);
	unsigned int kept = 0;

	if (!breakpoint || !breakpoint->user_count)
		return;
	for (unsigned int i = 0; i < breakpoint->user_count; i++)
		if (user_of(task, breakpoint, i)->ops != ops)
			breakpoint->users[kept++] = breakpoint->users[i];
	breakpoint->user_count = kept;
	lift_if_unwanted(task, address);
	if (installed)
		lift_if_unwanted(task, copy_address_of(installed, address));
}

void breakpoints_clear(struct task *task, const struct breakpoint_ops *ops)
{
	array_for_each(breakpoint, list_of(task))
		if (breakpoint_is_set(task, breakpoint->address, ops))
			breakpoint_clear(task, breakpoint->address, ops);
}

bool breakpoint_is_set(const struct task *task, uint64_t address,
		       const struct breakpoint_ops *ops)
{
	const struct breakpoint *breakpoint = find(task, address);

	for (unsigned int i = 0; breakpoint && i < breakpoint->user_count; i++)
		if (user_of(task, breakpoint, i)->ops == ops)
			return true;
	return false;
}

int breakpoint_replace(struct task *task, uint64_t address, const uint8_t *code,
		       size_t size)
{
	struct breakpoint *breakpoint = find(task, address), *other;
	int ret = breakpoint && breakpoint->planted ? 0 : -ENOENT;

	for_each_breakpoint_in(other, task, address, size)
		if (other != breakpoint && (other->planted || other->replaced))
			return -EBUSY;
	ret = ret ?: task_patch(task, address, code, size);
	if (ret)
		return ret;
	breakpoint->replaced = size;
	lift_if_unwanted(task, address);
	return 0;
}

int task_patch(const struct task *task, uint64_t address, const void *code,
	       size_t size)
{
	struct breakpoint *breakpoint;
	uint8_t *merged CLEANUP_FREE = NULL;

	for_each_breakpoint_in(breakpoint, task, address, size) {
		size_t offset = breakpoint->address - address;

		if (!breakpoint->planted)
			continue;
		if (!merged) {
			merged = array_alloc(size, 1);
			if (!merged)
				return -ENOMEM;
			memcpy(merged, code, size);
		}
		memcpy(breakpoint->beneath, merged + offset, TRAP_SIZE);
		/* NOLINTNEXTLINE(bugprone-not-null-terminated-result): it is code. */
		memcpy(merged + offset, TRAP_INSTRUCTION, TRAP_SIZE);
	}
	return journal_write(task, address, merged ?: code, size);
}

int breakpoints_follow_copy(struct task *task,
			    const struct installed_copy *installed)
{
	uint64_t end = installed->original + installed->function->size;

	/* Planting moves the list, so each is looked for anew. */
	for (uint64_t at = installed->original; at < end; at++) {
		size_t index = first_from(list_of(task), at);
		struct breakpoint *breakpoint;

		if (index == list_of(task)->count)
			break;
		breakpoint = &list_of(task)->items[index];
		at = breakpoint->address;
		if (at >= end)
			break;
		/* The patch is about to take the place of its trap. */
		if (copy_entry_over(installed, at))
			breakpoint->planted = false;
		if (breakpoint->user_count &&
		    plant_in_copy(task, installed, at) == -ENOMEM)
			return -ENOMEM;
	}
	return 0;
}

void breakpoints_drop(struct task *task, uint64_t start, uint64_t end)
{
	array_filter(each, list_of(task),
		     each->address < start || each->address >= end);
}

void breakpoints_hide(const struct task *task, uint64_t address, void *code,
		      size_t size)
{
	const struct breakpoint *breakpoint;

	for_each_breakpoint_in(breakpoint, task, address, size)
		if (breakpoint->planted)
			memcpy((char *)code + (breakpoint->address - address),
			       breakpoint->beneath, TRAP_SIZE);
}

int task_read_instruction(const struct task *task, uint64_t address,
			  struct instruction_bytes *code)
{
	uint64_t page = getpagesize();
	int ret;

	code->size = INSTRUCTION_MAX;
	ret = task_read(task, address, code->bytes, code->size);
	if (ret) {
		code->size = MIN(code->size, page - address % page);
		ret = task_read(task, address, code->bytes, code->size);
	}
	breakpoints_hide(task, address, code->bytes, code->size);
	return ret;
}

/* Where it can, this leaves the breakpoint in, for the other threads to hit. */
static int step_over(struct task *task, struct breakpoint *breakpoint)
{
	const struct agent *agent = agent_at(task->supervisor, 0);
	struct instruction_bytes code;
	int ret = task_read_instruction(task, breakpoint->address, &code);

	if (ret)
		return ret;
	if (agent && agent->is_movable(task, &code))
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
	if (breakpoint && breakpoint->planted)
		ret = pass_or_kill(task, step_over(task, breakpoint));
	else
		ret = remote_step(task);
	return ret ?: dispositions_put_back(task, SIGTRAP, false);
}

static int call_users(struct task *task, const struct breakpoint *breakpoint,
		      bool after)
{
	int ret = 0;

	for (unsigned int i = 0; !ret && i < breakpoint->user_count; i++) {
		struct breakpoint_user user = *user_of(task, breakpoint, i);
		breakpoint_fn *hook = after ? user.ops->after :
					      user.ops->before;

		if (hook)
			ret = check_hook(task, user.agent,
					 hook(user.agent, task,
					      breakpoint->address));
	}
	return ret;
}

static bool has_after_hook(const struct task *task,
			   const struct breakpoint *breakpoint)
{
	for (unsigned int i = 0; i < breakpoint->user_count; i++)
		if (user_of(task, breakpoint, i)->ops->after)
			return true;
	return false;
}

/* This saves a second stop, at the hooks that every program passes. */
static bool emulate(struct task *task, struct user_regs_struct *regs)
{
	struct instruction_bytes code;

	return !task_read_instruction(task, REGS_PC(regs), &code) &&
	       abi_emulate(task, &code, regs) &&
	       !task_set_registers(task, regs);
}

/* These are copies of the breakpoints, since their users may change them. */
static int serve_hit(struct task *task, const struct breakpoint *own,
		     const struct breakpoint *origin)
{
	struct user_regs_struct regs;
	struct breakpoint *breakpoint;
	int ret = call_users(task, own, false) ?:
						 call_users(task, origin, false);

	ret = ret ?: task_get_registers(task, &regs);
	breakpoint = find(task, own->address);
	if (ret || !breakpoint || REGS_PC(&regs) != breakpoint->address)
		return ret;
	if (!has_after_hook(task, own) && !has_after_hook(task, origin) &&
	    (!breakpoint->planted || emulate(task, &regs)))
		return 0;

	ret = breakpoints_step(task);
	if (ret > 0)
		remote_defer_signal(task, ret);
	if (ret < 0)
		return ret;
	return call_users(task, own, true) ?: call_users(task, origin, true);
}

/*
 * A breakpoint that has just been lifted may still be hit. But a trap that stays
 * without it is not its own, and neither is any where the rewriter has patched.
 */
static bool is_anothers_trap(const struct task *task,
			     const struct breakpoint *breakpoint)
{
	const struct installed_copy *installed;

	if (breakpoint->planted)
		return covers_trap(breakpoint);
	installed = task_copy_of(task, breakpoint->address);
	return (installed && copy_entry_over(installed, breakpoint->address)) ||
	       memory_holds(task, breakpoint->address, TRAP_INSTRUCTION);
}

int breakpoints_serve(struct task *task, const siginfo_t *info)
{
	struct breakpoint *breakpoint, *origin, own, original = { 0 };
	struct user_regs_struct regs;
	int ret;

	if (info->si_signo != SIGTRAP || info->si_code != TRAP_CODE ||
	    task_get_registers(task, &regs))
		return SIGNAL_DELIVER;
	REGS_PC(&regs) -= TRAP_PC_OFFSET;
	breakpoint = find(task, REGS_PC(&regs));
	if (!breakpoint || is_anothers_trap(task, breakpoint))
		return SIGNAL_DELIVER;
	if (!is_wanted(task, breakpoint) &&
	    pass_or_kill(task, lift(task, breakpoint)))
		return -ESRCH;
	breakpoint->hits++;
	own = *breakpoint;
	origin = origin_of(task, breakpoint);
	if (origin) {
		origin->hits++;
		original = *origin;
	}

	ret = task_set_registers(task, &regs);
	ret = ret ?: dispositions_repair(task, SIGTRAP);
	/* The others are served once the debugger lets it pass. */
	if (ret != -ESRCH && !(task->debugged && debugger_takes_hit(task)))
		ret = serve_hit(task, &own, &original);
	return ret == -ESRCH ? ret : SIGNAL_CONSUMED;
}

void breakpoints_detach(struct task *task)
{
	size_t left = 0;

	array_for_each(breakpoint, list_of(task)) {
		int ret = lift(task, breakpoint);

		left += ret && ret != -ESRCH;
	}
	if (left)
		task_notice(
			task, NOTICE_FAILURE,
			"%s: cannot take %zu breakpoints out of its code; it will get SIGTRAP if it reaches one",
			task->process->executable, left);
	array_free(list_of(task));
}
