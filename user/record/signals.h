/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The signals that end a measurement. A set of them has PP_SIGNAL_BIT() for each.
 *
 * Nothing tells a process whether a signal was sent to it or to its group, though only in the first
 * case does the command still need it. So an idle helper process stays in our group with the
 * signals blocked: what is pending there went to the group.
 */
#ifndef PP_RECORD_SIGNALS_H
#define PP_RECORD_SIGNALS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define PP_SIGNAL_BIT(number) (1U << ((number)-1))

struct pp_signals {
	int fd; /* readable when a signal has come or a child has ended */
	uint32_t ignored; /* by our caller's wish; we heed them, but do not die of them */
	pid_t helper; /* or 0 */

	/* Private. */
	int helper_fd;
	uint32_t from_keyboard;
};

/* Blocks the signals for good. Returns false with errno set. Close @signals either way. */
bool pp_signals_open(struct pp_signals *signals);
void pp_signals_close(struct pp_signals *signals);

/* Those that have come since the last call. */
uint32_t pp_signals_read(struct pp_signals *signals);
/* Those that went to our whole process group since the last call. */
uint32_t pp_signals_sent_to_group(struct pp_signals *signals);

/* Ends this process as the signal would have, but without a core dump. */
void pp_signals_die_of(int number) __attribute__((noreturn));

#endif
