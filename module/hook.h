/* SPDX-License-Identifier: GPL-2.0-only */
/* Tracepoint probes that are registered only while they have users. */
#ifndef PP_HOOK_H
#define PP_HOOK_H

struct tracepoint;

struct pp_hook {
	const char *name;
	void *probe;
	struct tracepoint *tracepoint;
	unsigned int users;
};

/* Both take a list that ends with NULL, and may sleep. */
int pp_hooks_get(struct pp_hook *const *hooks);
void pp_hooks_put(struct pp_hook *const *hooks);

#endif
