/* SPDX-License-Identifier: GPL-2.0-only */
/* A snapshot of /proc/kallsyms, or of a copy of it. */
#ifndef PP_STACK_SYMBOLS_KALLSYMS_H
#define PP_STACK_SYMBOLS_KALLSYMS_H

#include <stdbool.h>
#include <stdint.h>

struct pp_kernel_symbol {
	uint64_t start;
	const char *name;
	const char *module; /* "[name]", or NULL in the kernel proper */
};

struct pp_kallsyms;

/* The table is empty if the file is unreadable or hides its addresses. */
struct pp_kallsyms *pp_kallsyms_read(const char *path);
void pp_kallsyms_free(struct pp_kallsyms *table);

/* The address of "_text", "_stext" or "_etext", by which perf records where the kernel was, or 0. */
uint64_t pp_kallsyms_anchor(const struct pp_kallsyms *table, const char *name);
/* Whether @addr is in the kernel proper, whose symbols never change. */
bool pp_kallsyms_is_core(const struct pp_kallsyms *table, uint64_t addr);
bool pp_kallsyms_find(const struct pp_kallsyms *table, uint64_t addr,
		      struct pp_kernel_symbol *symbol);

#endif
