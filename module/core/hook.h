/* SPDX-License-Identifier: GPL-2.0-only */
/* Tracepoint probes that are registered only while they have users. */
#ifndef PP_HOOK_H
#define PP_HOOK_H

#include <linux/atomic.h>

struct tracepoint;

struct pp_hook {
	const char *name;
	void *probe;
	struct tracepoint *tracepoint;
	atomic_t users;
};

/* Each takes a list that ends with NULL. The first two may sleep. */
int pp_hooks_get(struct pp_hook *const *hooks);
void pp_hooks_put(struct pp_hook *const *hooks);
/* Another use of hooks that the caller has got already. */
void pp_hooks_hold(struct pp_hook *const *hooks);

#endif
