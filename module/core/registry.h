/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes, finds and frees contexts. Each function that returns a context returns a reference. */
#ifndef PP_REGISTRY_H
#define PP_REGISTRY_H

#include "core/context.h"

/* What a context is to hold. */
struct pp_spec {
	enum parprof_scope scope;
	struct cgroup *cgroup; /* for that scope, else NULL */
	struct task_struct *owner;
	bool exclude_owner;
};

int pp_contexts_init(void);
void pp_contexts_exit(void);
unsigned int pp_contexts_count(void);

/* May sleep. An ambient context is counting on return. Any other is empty and has not started. */
struct pp_context *pp_context_create(const struct pp_spec *spec);
/* The context that the calling process's perf events share, made if need be. May sleep. */
struct pp_context *pp_context_implicit(const struct pp_spec *spec);
/*
 * The same for an ambient context, under the scheduler's locks. The caller holds the probes of the
 * scope. A new context starts once interrupts are on. Returns NULL if no spare one is left; a
 * worker then makes more, as pp_contexts_reserve() does, which may sleep.
 */
struct pp_context *pp_context_bind(const struct pp_spec *spec);
void pp_contexts_reserve(void);
/* The context with the lowest id that is at least @id, or NULL. */
struct pp_context *pp_context_next(u64 id);
struct pp_context *pp_context_find(u64 id);
/* One that the calling process made over netlink and has not dropped, or ERR_PTR(-ESRCH). */
struct pp_context *pp_context_named(u64 id);
void pp_context_put(struct pp_context *context);

#endif
