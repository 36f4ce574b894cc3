/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The wait log has a small entry, without a stack, for every wait however short. Only an unbroken
 * log shows who handed work to whom, so over its budget it stops altogether.
 */
#ifndef PP_SCHED_LOG_H
#define PP_SCHED_LOG_H

#include "sched/budget.h"

struct pp_logged_wait {
	uint64_t time; /* of its end */
	uint32_t blocked, runnable;
	uint32_t thread;
	/* The rest is 0 for a thread that was only preempted. */
	uint32_t
		waker; /* the member on the waking CPU, which may only have been interrupted there */
	uint32_t
		site; /* the same for the waits of one process that enter the kernel at one place */
	uint32_t object; /* the low half of the system call's first argument */
};

/* A CPU logs 5,000 waits a second for good, and up to 40,000 until it is 80,000 ahead of that. */
#define PP_LOG_PEAK_COST 25000ULL
#define PP_LOG_PEAK_BACKLOG (1000 * PP_LOG_PEAK_COST)
#define PP_LOG_COST 200000ULL
#define PP_LOG_BACKLOG (80000 * PP_LOG_COST)

struct pp_log_budget {
	struct pp_budget peak, steady;
};

/* Waits that are refused count too, so the log stays off for as long as the rate is too high. */
static inline bool pp_log_admits(struct pp_log_budget *budget, uint64_t now)
{
	pp_budget_charge(&budget->peak, now, PP_LOG_PEAK_COST, 2 * PP_LOG_PEAK_BACKLOG);
	if (budget->peak.paid_at - now > PP_LOG_PEAK_BACKLOG)
		return false;
	pp_budget_charge(&budget->steady, now, PP_LOG_COST, PP_LOG_BACKLOG + PP_LOG_PEAK_BACKLOG);
	return budget->steady.paid_at - now <= PP_LOG_BACKLOG;
}

#endif
