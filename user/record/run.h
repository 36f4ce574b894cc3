/* SPDX-License-Identifier: GPL-2.0-only */
/* How long a measurement lasts: until its command or its target ends, or the user says so. */
#ifndef PP_RECORD_RUN_H
#define PP_RECORD_RUN_H

#include "record/target.h"

struct pp_run {
	pid_t child; /* 0 if there is no command */
	bool exited;

	/* Private. */
	const struct pp_target *target;
	const char *program;
	int gate, signals, status;
	uint64_t give_up, next_check;
};

/*
 * Forks the command @argv, if it is not empty, and holds it before its exec. It becomes the target
 * if @target has none. Call this before changing anything that a child would inherit: only then
 * does it take over the signals and raise our limits. Returns false after telling the user.
 */
bool pp_run_prepare(struct pp_run *run, struct pp_target *target, char *const *argv);
/* Lets the command go. Returns 0, or 126 or 127 as env does after telling the user. */
int pp_run_release(struct pp_run *run);
/* Sleeps until @deadline, or until @fd (unless it is -1) is readable. False: the run is over. */
bool pp_run_wait(struct pp_run *run, int fd, uint64_t deadline);
/* Waits for the command, and returns its status as a shell would. A held one never runs. */
int pp_run_finish(struct pp_run *run);

#endif
