/* SPDX-License-Identifier: GPL-2.0-only */
/* The user's BPF program that computes a value for each sample. */
#ifndef PP_RECORD_PROBES_USER_PROGRAM_H
#define PP_RECORD_PROBES_USER_PROGRAM_H

/*
 * Puts the one program of the object file @path into the program array @slot_map, which then keeps
 * it alive. Returns NULL, or "cause; remedy" for g_free().
 */
char *pp_user_program_load(const char *path, int slot_map);

#endif
