/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where the loaded BPF programs are. They come and go all the time, ours among them, and asking for
 * the new ones takes microseconds where reading /proc/kallsyms again takes a tenth of a second.
 */
#ifndef PP_STACK_SYMBOLS_BPFPROG_H
#define PP_STACK_SYMBOLS_BPFPROG_H

#include "stack/symbols/kallsyms.h"

#define PP_BPF_DSO "[bpf]"

struct pp_bpf_programs;

struct pp_bpf_programs *pp_bpf_programs_new(void);
void pp_bpf_programs_free(struct pp_bpf_programs *programs);
/* Finds nothing without CAP_SYS_ADMIN. The name lasts until the next call. */
bool pp_bpf_programs_find(struct pp_bpf_programs *programs, uint64_t addr,
			  struct pp_kernel_symbol *symbol);

#endif
