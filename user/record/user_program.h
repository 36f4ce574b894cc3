/* SPDX-License-Identifier: GPL-2.0-only */
/* The user's BPF program that computes a value for each sample. */
#ifndef PP_RECORD_USER_PROGRAM_H
#define PP_RECORD_USER_PROGRAM_H

struct pp_user_program;

/*
 * Loads the one program in the object file @path as a part of the program @host. Returns NULL with
 * "cause; remedy" in @why, for g_free().
 */
struct pp_user_program *pp_user_program_load(const char *path, int host, char **why);
void pp_user_program_free(struct pp_user_program *program);

#endif
