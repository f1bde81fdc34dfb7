// SPDX-License-Identifier: GPL-2.0-only
/* Keeps a set of probes attached for as long as something needs it. */
#include <linux/mutex.h>
#include <linux/tracepoint.h>

#include "hooks.h"

static DEFINE_MUTEX(attach_mutex);

/* Attaching just after a detach waits for a grace period, so both linger. */
struct fpmode_hooks fpmode_task_hooks = { .linger = 5 * HZ };
struct fpmode_hooks fpmode_syscall_hooks = { .linger = HZ / 2 };

static struct fpmode_hooks *const all_hooks[] = {
	&fpmode_task_hooks,
	&fpmode_syscall_hooks,
};

static void detach_probes(struct fpmode_probe *probes, unsigned int count)
{
	while (count--)
		tracepoint_probe_unregister(probes[count].tracepoint,
					    probes[count].function, NULL);
}

static int attach(struct fpmode_hooks *hooks)
{
	for (unsigned int i = 0; i < hooks->count; i++) {
		struct fpmode_probe *probe = &hooks->probes[i];
		int err = tracepoint_probe_register(probe->tracepoint,
						    probe->function, NULL);

		if (err) {
			detach_probes(hooks->probes, i);
			return err;
		}
	}
	hooks->attached = true;
	return 0;
}

static void detach(struct fpmode_hooks *hooks)
{
	if (hooks->attached)
		detach_probes(hooks->probes, hooks->count);
	hooks->attached = false;
}

static void detach_if_unused(struct work_struct *work)
{
	struct fpmode_hooks *hooks = container_of(to_delayed_work(work),
						  struct fpmode_hooks, detach);

	mutex_lock(&attach_mutex);
	if (!atomic_read(&hooks->users))
		detach(hooks);
	mutex_unlock(&attach_mutex);
}

int fpmode_hooks_get(struct fpmode_hooks *hooks)
{
	int err = 0;

	mutex_lock(&attach_mutex);
	if (!hooks->attached)
		err = attach(hooks);
	if (!err)
		fpmode_hooks_hold(hooks);
	mutex_unlock(&attach_mutex);
	return err;
}

void fpmode_hooks_hold(struct fpmode_hooks *hooks)
{
	atomic_inc(&hooks->users);
}

void fpmode_hooks_put(struct fpmode_hooks *hooks)
{
	if (atomic_dec_and_test(&hooks->users))
		mod_delayed_work(system_dfl_wq, &hooks->detach, hooks->linger);
}

/* Most of these tracepoints are not exported, but all can be listed. */
static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct fpmode_probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name))
		probe->tracepoint = tracepoint;
}

int __init fpmode_hooks_init(struct fpmode_hooks *hooks,
			     struct fpmode_probe *probes, unsigned int count)
{
	hooks->probes = probes;
	hooks->count = count;
	INIT_DELAYED_WORK(&hooks->detach, detach_if_unused);
	for (unsigned int i = 0; i < hooks->count; i++) {
		struct fpmode_probe *probe = &hooks->probes[i];

		for_each_kernel_tracepoint(match_tracepoint, probe);
		if (!probe->tracepoint) {
			pr_err("no tracepoint %s\n", probe->name);
			return -ENOENT;
		}
	}
	return 0;
}

void fpmode_hooks_stop(void)
{
	mutex_lock(&attach_mutex);
	for (int i = 0; i < ARRAY_SIZE(all_hooks); i++)
		detach(all_hooks[i]);
	mutex_unlock(&attach_mutex);
	tracepoint_synchronize_unregister();
}

void fpmode_hooks_exit(void)
{
	for (int i = 0; i < ARRAY_SIZE(all_hooks); i++) {
		cancel_delayed_work_sync(&all_hooks[i]->detach);
		WARN_ON(atomic_read(&all_hooks[i]->users));
	}
}
