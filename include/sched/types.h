/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The scheduling core is compiled into the module, the BPF programs, the tool and the tests. So it
 * reads no clock, takes no lock, allocates nothing, and needs no more than this file provides.
 */
#ifndef PP_SCHED_TYPES_H
#define PP_SCHED_TYPES_H

#ifdef __KERNEL__
#include <linux/compiler.h>
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stdint.h>

#define READ_ONCE(x) (*(volatile typeof(x) *)&(x))
#define WRITE_ONCE(x, value) (READ_ONCE(x) = (value))
#endif

static inline uint64_t pp_clamp(uint64_t value, uint64_t low, uint64_t high)
{
	return value < low ? low : value > high ? high : value;
}

#endif
