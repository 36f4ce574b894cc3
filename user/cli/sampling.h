/* SPDX-License-Identifier: GPL-2.0-only */
/* perf's ways to say what to sample, and how often. All return false after telling the user. */
#ifndef PP_CLI_SAMPLING_H
#define PP_CLI_SAMPLING_H

#include "cli/command.h"
#include "record/source/source.h"

/* -e: such as cycles, cycles:upp, r1c2, cpu/cycles/u or page-faults/period=10/ */
bool pp_take_event(const struct pp_command *command, struct pp_source_options *options,
		   const char *typed);
/* -F: a number, or "max" */
bool pp_take_frequency(const struct pp_command *command, struct pp_source_options *options,
		       const char *typed);
/* -c */
bool pp_take_period(const struct pp_command *command, struct pp_source_options *options,
		    const char *typed);

#endif
