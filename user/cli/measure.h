/* SPDX-License-Identifier: GPL-2.0-only */
/* What the commands that measure a live target have in common. */
#ifndef PP_CLI_MEASURE_H
#define PP_CLI_MEASURE_H

#include "cli/command.h"
#include "record/counter/counter.h"
#include "record/run.h"
#include "record/source/source.h"

/* clang-format off */
#define PP_TARGET_OPTIONS \
	{ 'p', "pid", "PID[,PID]", "running processes, and all that they start" }, \
	{ 't', "tid", "TID[,TID]", "running threads, and all that they start" }, \
	{ 'u', "uid", "USER", "a user's processes, and all that they start" }, \
	{ 'G', "cgroup", "CGROUP", "a cgroup and those below it, by name or path" }, \
	{ 'a', "all-cpus", NULL, "the whole system" }, \
	{ 'C', "cpu", "CPU[,CPU]", "whatever runs on these CPUs, such as 0,2-3" }
#define PP_DELAY_OPTION \
	{ 'D', "delay", "MS[-MS]", "start measuring after this long, and stop at the second time" }
/* clang-format on */

/* "auto" is first; each of the others is that of pp_sources[index - 1]. Both end with NULL. */
extern const char *const pp_source_names[];
extern const struct pp_source_ops *const pp_sources[];
/* Those that can count without sampling. */
extern const char *const pp_counter_names[];

extern const struct pp_source_options pp_default_source_options;

/*
 * Takes one of PP_TARGET_OPTIONS from pp_next_option(), and after -p or -t any further numbers in
 * @argv. Returns false after telling the user.
 */
bool pp_take_target_option(const struct pp_command *command, struct pp_target *target, int key,
			   char *const *argv);
/* Takes the argument of PP_DELAY_OPTION. Returns false after telling the user. */
bool pp_take_delay(const struct pp_command *command, struct pp_window *window, const char *typed);

/* Returns false after telling the user if there is neither a target nor a command in @argv. */
bool pp_check_target(const struct pp_command *command, struct pp_target *target, char *const *argv);

/* What is amiss with a module that works, for g_free(); or NULL. */
char *pp_module_remark(void);

/* @choice indexes the names. Says why it passed over a source, or why it returns NULL. */
struct pp_source *pp_open_source(int choice, const struct pp_target *target,
				 const struct pp_source_options *options);
/* Likewise. With "auto", it sets @choice to what worked. */
struct pp_counter *pp_open_counter(int *choice, const struct pp_target *target);

#endif
