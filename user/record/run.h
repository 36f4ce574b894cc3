/* SPDX-License-Identifier: GPL-2.0-only */
/* How long a measurement lasts: until its command or its target ends, or the user says so. */
#ifndef PP_RECORD_RUN_H
#define PP_RECORD_RUN_H

#include "record/signals.h"
#include "record/target/target.h"

/* A status of this plus N tells main() to die of signal N, so that a shell's loop ends too. */
#define PP_DIE_OF_SIGNAL 256

/* The part of a run to measure, from its start. @to is 0 for its end. */
struct pp_window {
	uint64_t from, to;
};

struct pp_run {
	pid_t child; /* 0 if there is no command */
	bool exited;
	struct pp_signals signals;

	/* Private. */
	struct pp_target *target;
	struct pp_window window;
	const char *program;
	int gate, status;
	uint32_t received, unsent, fatal; /* sets of signals */
	uint64_t send_at, end, next_check;
};

/*
 * Forks the command @argv, if it is not empty, and holds it before its exec. It becomes the target
 * if @target has none. Call this before changing anything that a child would inherit, and after
 * anything that may block: it takes over the signals and raises our limits. Returns false after
 * telling the user.
 */
bool pp_run_prepare(struct pp_run *run, struct pp_target *target, char *const *argv,
		    struct pp_window window);
/*
 * Lets the command go, and calls @start when the window opens. Returns false if the run is over
 * before that, after telling the user.
 */
bool pp_run_begin(struct pp_run *run, void (*start)(void *data), void *data);
/* Sleeps until @deadline, or until @fd (unless it is -1) is readable. False: the run is over. */
bool pp_run_wait(struct pp_run *run, int fd, uint64_t deadline);
/* Sleeps until @fd takes data. False: a signal has come, and the reader still does not read. */
bool pp_run_wait_writable(struct pp_run *run, int fd);
/* For a run that is over: tells the user if the command is still running, and returns that. */
bool pp_run_command_runs_on(const struct pp_run *run);
/*
 * Waits for the command; a held one never runs. Returns the status for main(): @failure unless that
 * is 0, else the command's as a shell or env would give it, but before both PP_DIE_OF_SIGNAL.
 */
int pp_run_finish(struct pp_run *run, int failure);

#endif
