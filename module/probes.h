/* SPDX-License-Identifier: GPL-2.0-only */
/* The scheduler probes, which keep each CPU counted in the contexts of the task that it runs. */
#ifndef PP_PROBES_H
#define PP_PROBES_H

struct pp_context;

int pp_probes_init(void);
void pp_probes_exit(void);

/* Both may sleep. After the second, no CPU has the context counted in. */
int pp_probes_attach(struct pp_context *context);
void pp_probes_detach(struct pp_context *context);

/* For when the current task has joined or left @context. Starts it, if need be. */
void pp_count_current(struct pp_context *context);
/* For when other tasks have joined or left any context. May sleep. */
void pp_recount_all_cpus(void);

#endif
