/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells whether a file has changed. */
#ifndef PP_STACK_MAPS_VERSION_H
#define PP_STACK_MAPS_VERSION_H

#include <stdbool.h>
#include <sys/stat.h>

#include "base/clock.h"

/* Whether two looks at a file show that it was neither replaced nor written in between. */
static inline bool pp_same_version(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       pp_timespec_ns(a->st_mtim) == pp_timespec_ns(b->st_mtim);
}

#endif
