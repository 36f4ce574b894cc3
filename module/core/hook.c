// SPDX-License-Identifier: GPL-2.0-only
#include "core/hook.h"

#include <linux/mutex.h>
#include <linux/printk.h>
#include <linux/string.h>
#include <linux/tracepoint.h>

/* Ahead of BPF programs, whose reads then find the counts settled and often need no clock. */
#define PP_HOOK_PRIORITY (TRACEPOINT_DEFAULT_PRIO + 1)

static DEFINE_MUTEX(pp_hooks_mutex);

/* The tracepoints that we need are not exported, but the list of them is. */
static void pp_hook_match(struct tracepoint *tracepoint, void *data)
{
	struct pp_hook *hook = data;

	if (!strcmp(tracepoint->name, hook->name))
		hook->tracepoint = tracepoint;
}

static int pp_hook_register(struct pp_hook *hook)
{
	lockdep_assert_held(&pp_hooks_mutex);
	if (!hook->tracepoint)
		for_each_kernel_tracepoint(pp_hook_match, hook);
	if (!hook->tracepoint) {
		pr_err_once("parprof: this kernel lacks the tracepoint %s\n", hook->name);
		return -EOPNOTSUPP;
	}
	return tracepoint_probe_register_prio(hook->tracepoint, hook->probe, NULL,
					      PP_HOOK_PRIORITY);
}

static void pp_hook_put(struct pp_hook *hook)
{
	lockdep_assert_held(&pp_hooks_mutex);
	if (atomic_dec_and_test(&hook->users))
		tracepoint_probe_unregister(hook->tracepoint, hook->probe, NULL);
}

int pp_hooks_get(struct pp_hook *const *hooks)
{
	int i, err = 0;

	mutex_lock(&pp_hooks_mutex);
	for (i = 0; hooks[i]; i++) {
		if (!atomic_read(&hooks[i]->users))
			err = pp_hook_register(hooks[i]);
		if (err)
			break;
		atomic_inc(&hooks[i]->users);
	}
	while (err && i--)
		pp_hook_put(hooks[i]);
	mutex_unlock(&pp_hooks_mutex);
	return err;
}

void pp_hooks_hold(struct pp_hook *const *hooks)
{
	for (; *hooks; hooks++)
		WARN_ON_ONCE(atomic_inc_return(&(*hooks)->users) == 1);
}

void pp_hooks_put(struct pp_hook *const *hooks)
{
	mutex_lock(&pp_hooks_mutex);
	while (*hooks)
		pp_hook_put(*hooks++);
	mutex_unlock(&pp_hooks_mutex);
}
