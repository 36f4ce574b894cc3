/* SPDX-License-Identifier: GPL-2.0-only */
/* Small facts about the running system. */
#ifndef PP_RECORD_TARGET_SYSTEM_H
#define PP_RECORD_TARGET_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The number that the file @path begins with. */
int64_t pp_read_number(const char *path, int64_t otherwise);
/* The number after @key at the start of a line of @path, as in /proc/PID/status or cpu.stat. */
int64_t pp_read_field(const char *path, const char *key, int64_t otherwise);
/* Whether we have the capability @cap, or CAP_SYS_ADMIN. */
bool pp_capable(int cap);

#endif
